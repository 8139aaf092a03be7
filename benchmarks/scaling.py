"""Draw time against the number of rows: `python benchmarks/scaling.py docs/images/scaling.png`."""

import sys

import matplotlib
import numpy as np
from harness import Case, measure
from KDEpy import FFTKDE
from matplotlib.figure import Figure
from speed_estimate import beside_kdey, large
from statsmodels.nonparametric.kde import KDEUnivariate

import unmix

STYLES = [("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^")]


def density(n):
    x, h = np.random.default_rng(0).normal(size=n), n**-0.2
    peers = {
        "KDEpy": lambda: FFTKDE(bw=h).fit(x).evaluate(2048),
        "statsmodels": lambda: KDEUnivariate(x).fit(bw=h, gridsize=2048),
    }
    return Case("", lambda: unmix.kde(x, bandwidth=h).grid(2048), peers)


def shares(m):
    # KDEyML takes most of a minute at a million rows.
    return beside_kdey("", None, m=m) if m <= 10**5 else Case("", large("", m=m).ours, {})


if __name__ == "__main__":
    matplotlib.rcdefaults()  # importing QuaPy changes the fonts
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = {
        "Gaussian density on 2,048 points": density,
        "Two shares, 1,000 references a group": shares,
    }
    sizes = [10**power for power in range(2, 8)]
    for ax, (title, case) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        times = [measure(case(n))[0] for n in sizes]
        for name, (colour, marker) in zip(times[0], STYLES, strict=False):
            points = [(n, 1e3 * t[name]) for n, t in zip(sizes, times, strict=True) if name in t]
            ax.loglog(*zip(*points, strict=True), color=colour, marker=marker, label=name)
        ax.set(title=title, xlabel="Rows", ylabel="Milliseconds")
        ax.legend(frameon=False, loc="upper left")
    figure.savefig(sys.argv[1], dpi=100)
