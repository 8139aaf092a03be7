"""Pictures and reports, beside the few lines of SciPy and Matplotlib that a user would write."""

import io

import numpy as np
from harness import Case
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

import unmix
from unmix.report.page import page
from unmix.report.plots import figure_bytes


def by_hand(format, curves=(), histogram=None, pictures=1):
    """Draw with Matplotlib alone, at the same size and resolution."""
    for _ in range(pictures):
        figure = Figure(figsize=(5.6, 3.6), layout="constrained")
        ax = figure.subplots()
        if histogram is not None:
            ax.hist(histogram, 40, density=True, histtype="stepfilled", label="Mixed sample")
        for rows in curves:
            x = np.linspace(rows.min(), rows.max(), 500)
            ax.plot(x, gaussian_kde(rows)(x), label="Group")
        ax.set(xlabel="Value", ylabel="Density")
        ax.legend(loc="upper left")
        figure.savefig(io.BytesIO(), format=format, dpi=300)


def beside(name, ours, *args, **options):
    return Case(name, ours, {"by hand": lambda: by_hand(*args, **options)}, yardstick=True)


def density_cases(name, x):
    yield beside(f"Density, {name}, PNG", lambda: figure_bytes(unmix.kde(x), "png"), "png", [x])


def estimate_cases(rng, rows):
    groups = {"a": rng.normal(3, 1, min(rows, 5000)), "b": rng.normal(0, 1, min(rows, 5000))}
    mixed = rng.normal(3 * (rng.random(rows) < 0.2), 1)
    result, drawn = unmix.estimate(mixed, groups), (list(groups.values()), mixed)
    for format in ("png", "svg", "pdf") if rows == 100 else ("png",):
        name = f"Mixture of {rows:,} rows, {format.upper()}"
        yield beside(name, lambda format=format: figure_bytes(result, format), format, *drawn)
    name = f"Report on {rows:,} rows"
    yield beside(name, lambda: page(result, command="unmix"), "svg", *drawn, pictures=2)


def cases():
    rng = np.random.default_rng(0)
    for rows in (100, 10_000, 100_000):
        yield from density_cases(f"{rows:,} normal rows", rng.normal(size=rows))
    yield from density_cases("10,000 Cauchy rows", rng.standard_cauchy(10_000))
    yield from density_cases("10,000 rounded rows", rng.normal(size=10_000).round(1))
    for rows in (100, 100_000, 1_000_000):
        yield from estimate_cases(rng, rows)
