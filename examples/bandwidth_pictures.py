"""Draw the pictures of docs/bandwidth.md: python examples/bandwidth_pictures.py [FOLDER]."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import unmix
from unmix.density import cross_validate
from unmix.risk import marron_wand

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#dddddd"


def panels(count):
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    axes = figure.subplots(1, count)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def draw(ax, title, truth, t, estimates):
    ax.fill_between(t, truth.pdf(t), color=GREY, label="truth")
    for (label, values), colour in zip(estimates.items(), (BLUE, ORANGE, GREEN), strict=False):
        ax.plot(t, values, color=colour, linewidth=1.3, label=label)
    ax.set(title=title, xlabel="value", ylabel="density", xlim=(t[0], t[-1]))
    ax.set_ylim(top=1.3 * ax.get_ylim()[1])
    ax.legend(frameon=False, fontsize=8, ncols=2, loc="upper center")


def rules():
    figure, axes = panels(2)
    t = np.linspace(-3, 3, 600)
    for ax, name in zip(axes, ("gaussian", "claw"), strict=True):
        truth = marron_wand(name)
        x = truth.rvs(2000, rng=0)
        fits = {rule: unmix.kde(x, bandwidth=rule) for rule in ("auto", "scott")}
        lines = {f"{rule}, h = {fit.bandwidth:.2f}": fit.pdf(t) for rule, fit in fits.items()}
        draw(ax, f"{name.capitalize()}, 2,000 rows", truth, t, lines)
        ax.lines[1].set_linestyle("--")
        ax.get_legend().get_lines()[1].set_linestyle("--")
    return figure


def kernels():
    figure, axes = panels(2)
    truth, t = marron_wand("bimodal"), np.linspace(-4.5, 4.5, 900)
    x = truth.rvs(2000, rng=0)
    groups = {
        "Kernels that are densities": ("gaussian", "epanechnikov", "rectangular"),
        "Kernels that go negative": ("silverman", "sinc"),
    }
    for ax, (title, names) in zip(axes, groups.items(), strict=True):
        draw(ax, title, truth, t, {name: unmix.kde(x, kernel=name).signed(t) for name in names})
    return figure


def curve():
    figure, axes = panels(2)
    for ax, (name, rows) in zip(axes, (("bimodal", 2000), ("claw", 200)), strict=True):
        x = marron_wand(name).rvs(rows, rng=0)
        found = cross_validate(x, np.geomspace(0.025, 0.8, 80))
        ax.semilogx(found.bandwidths, found.criterion, color="black", linewidth=1.3)
        ax.set_xticks([0.03, 0.1, 0.3, 0.8], ["0.03", "0.1", "0.3", "0.8"])
        ax.minorticks_off()
        ax.axvline(found.bandwidth, color=ORANGE, label="cv")
        ax.axvline(unmix.kde(x).bandwidth, color=BLUE, linestyle="--", label="auto")
        ax.set(title=f"{name.capitalize()}, {rows:,} rows", xlabel="bandwidth", ylabel="criterion")
        ax.legend(frameon=False, fontsize=8)
    return figure


def adaptive():
    figure, axes = panels(2)
    truth, t = marron_wand("smooth_comb"), np.linspace(-3, 3.3, 1200)
    x = truth.rvs(5000, rng=0)
    lines = {"default": unmix.kde(x).pdf(t), "one bandwidth": unmix.kde(x, adaptive=False).pdf(t)}
    draw(axes[0], "Smooth comb, 5,000 rows", truth, t, lines)
    x, t = np.random.default_rng(0).lognormal(size=2000), np.linspace(0, 20, 1200)
    lines = {"default": unmix.kde(x).pdf(t), "one bandwidth": unmix.kde(x, adaptive=False).pdf(t)}
    draw(axes[1], "Lognormal, 2,000 rows", stats.lognorm(1), t, lines)
    axes[1].set(yscale="log", ylim=(1e-5, 10))
    for ax in axes:
        ax.lines[1].set(linewidth=0.8, zorder=1.5)
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "images"
    folder.mkdir(parents=True, exist_ok=True)
    for picture in (rules, kernels, curve, adaptive):
        picture().savefig(folder / f"bandwidth_{picture.__name__}.png", dpi=110)
