"""Draw the pictures of docs/density-examples.md. It needs statsmodels, for its data sets."""

from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from statsmodels import datasets

import unmix

HERE = Path(__file__).parent
IMAGES = HERE.parent / "docs" / "images"
PENGUINS = pl.read_csv(HERE / "penguins.csv").drop_nulls(["species", "body_mass_g"])
TUMOURS = load_breast_cancer(as_frame=True).frame


def data(name):
    return getattr(datasets, name).load_pandas().data


def save(name, rows, columns, size, draw):
    figure = Figure(size, layout="constrained")
    draw(figure.subplots(rows, columns))
    figure.savefig(IMAGES / f"density_{name}.png", dpi=100)


def columns(axes):
    named = {
        "Household income, Belgium 1857": data("engel").income,
        "Standard error of a tumour's cell area": TUMOURS["area error"],
        "Visits to a doctor in a year": data("randhie").mdvis,
        "Sunspots in a year": data("sunspots").SUNACTIVITY,
        "Quarterly inflation in the US, %": data("macrodata").infl,
        "Flipper length of penguins, mm": PENGUINS["flipper_length_mm"],
    }
    for ax, (name, column) in zip(axes.flat, named.items(), strict=True):
        unmix.kde(column).plot(ax, xlabel=name, label="Default")
        unmix.kde(column, adaptive=False).plot(ax, label="One bandwidth", fill=False)


def groups(axes):
    unmix.kde(PENGUINS.select("flipper_length_mm", "species"), by="species").plot(axes[0])
    sea = data("elnino").drop(columns="YEAR")
    months = pl.Series(np.tile(sea.columns, len(sea)).tolist(), dtype=pl.Enum(list(sea.columns)))
    unmix.kde(sea.to_numpy().ravel(), by=months).plot(axes[1], xlabel="Pacific sea surface, °C")
    weeks = data("co2").dropna()
    unmix.kde(weeks.index[weeks.co2.diff() < -0.5]).plot(
        axes[2], xlabel="Weeks in which CO₂ fell fast"
    )


def pairs(axes):
    unmix.kde(TUMOURS[["area error", "worst concavity"]]).plot(axes[0])
    measured = PENGUINS.select("body_mass_g", "bill_length_mm", "bill_depth_mm", "species")
    unmix.kde(measured, by="species").plot(axes[1])


if __name__ == "__main__":
    save("columns", 2, 3, (12, 6), columns)
    save("groups", 1, 3, (12, 4), groups)
    save("pairs", 1, 2, (12, 6), pairs)
