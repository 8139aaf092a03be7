"""Pictures of an imperfect test: its rates, the count to expect, and the size of a study."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from unmix._checks import Floats, Ints
from unmix.report.plots import canvas, forest, posteriors, ranges
from unmix.report.plots.canvas import BLUE, GREY, RED

if TYPE_CHECKING:
    from unmix.shares import BetaMixture, CountsPosterior, Plan, Predictive, ThresholdPlan

_MOST_BARS = 120


def sensitivity(result: CountsPosterior, ax: Axes, *, level: float) -> str:
    """Draw the posterior of the test's sensitivity."""
    return posteriors.posterior(result.sensitivity, ax, level=level)


def specificity(result: CountsPosterior, ax: Axes, *, level: float) -> str:
    """Draw the posterior of the test's specificity."""
    return posteriors.posterior(result.specificity, ax, level=level)


def _masses(ax: Axes, counts: Any, probabilities: Floats, name: str, mean: float) -> None:
    """Draw probabilities of whole numbers: as bars, or as a curve if they are many."""
    if len(counts) <= _MOST_BARS:
        ax.bar(counts, probabilities, 0.8, color=BLUE)
    else:
        ax.fill_between(counts, probabilities, color=BLUE, lw=0)
    top = 1.04 * probabilities.max()
    ax.plot([mean] * 2, [0, top], "--", c=canvas.ink(ax), lw=1.1, label=f"Mean {mean:,.1f}")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    canvas.label_axes(ax, name, "Probability")
    canvas.legend_above(ax, 0, top)


def predictive(result: Predictive, ax: Axes) -> str:
    """Draw the law of the number of positives, before any test is made."""
    mean, reach = result.mean(), 5 * math.sqrt(result.var()) + 2
    low, high = max(math.floor(mean - reach), 0), min(math.ceil(mean + reach), result.total)
    counts = np.unique(np.linspace(low, high, 500).round())
    _masses(ax, counts, result.pmf(counts), f"Positives among {result.total:,} tests", mean)
    return "The probability of each number of positives, before any test is made."


def members(result: BetaMixture, ax: Axes) -> str:
    """Draw the weights of a mixture of betas."""
    first, last = np.flatnonzero(result.weights > 1e-4 * result.weights.max())[[0, -1]]
    counts = np.arange(len(result.weights))
    shown = slice(max(first - 1, 0), last + 2)
    name = "True members among the tested rows"
    _masses(ax, counts[shown], result.weights[shown], name, float(counts @ result.weights))
    return "Each number of true members has a beta posterior; these are their weights."


def plan(result: Plan, ax: Axes) -> str:
    """Draw the expected width of the interval against the number of mixed rows."""
    sizes, widths = result.curve()
    ax.plot(sizes, widths, color=BLUE, linewidth=1.8, label="Expected width")
    name = f"Wanted: {100 * result.width:g} points"
    ax.axhline(result.width, color=RED, linestyle="--", linewidth=1.2, label=name)
    if result.floor > 0:
        name = f"With endless rows: {100 * result.floor:.2g} points"
        ax.axhline(result.floor, color=GREY, linestyle=":", linewidth=1.4, label=name)
    if result.total:
        ax.vlines(result.total, 0, result.width, color=canvas.ink(ax), linewidth=0.9)
        ax.plot(result.total, result.width, "o", c=canvas.ink(ax), label=f"{result.total:,} needed")
    _against_size(ax, sizes, result.units, "Interval width (points)")
    canvas.legend_above(ax, 0, 1.06 * max(widths.max(), result.width))
    return (
        f"The expected width of the {100 * result.level:g}% interval, in percentage points, "
        f"against the number of {result.units}, with the references now in hand."
    )


def threshold(result: ThresholdPlan, ax: Axes) -> str:
    """Draw the probability of showing the share to be under a threshold, against the tests."""
    sizes, powers = result.curve(40)
    ax.plot(sizes, powers, color=BLUE, linewidth=1.8, label="Power")
    name = f"Wanted: {100 * result.wanted_power:g}%"
    ax.axhline(result.wanted_power, color=RED, linestyle="--", linewidth=1.2, label=name)
    if result.total and result.power is not None:
        ax.plot(result.total, result.power, "o", c=canvas.ink(ax), label=f"{result.total:,} needed")
    _against_size(ax, sizes, result.units, "Power (%)")
    canvas.legend_above(ax, 0, 1.04)
    return (
        f"The probability of showing a share under {100 * result.below:g}% if it is "
        f"{100 * result.share:g}%. It rises in steps, one for each further positive allowed."
    )


def _against_size(ax: Axes, sizes: Ints, units: str, name: str) -> None:
    ax.set_xscale("log")
    ax.set_xlim(*np.exp(ranges.padded(*np.log(sizes[[0, -1]]), share=0.02)))
    canvas.plain_log(ax.xaxis)
    canvas.in_percent(ax.yaxis, "")
    canvas.label_axes(ax, f"{units.capitalize()} (log scale)", name)


def next_hundred(result: Plan, ax: Axes) -> str:
    """Draw how much a hundred more samples of each kind would narrow the interval."""
    names = {
        "mixed": result.units.capitalize(),
        "positives": "Known positives",
        "negatives": "Known negatives",
    }
    after, now = result.next_hundred, result.expected_width(result.current)
    gains = np.maximum(now - np.array(list(after.values())), 0)
    bars = ax.barh(range(len(after)), gains, 0.6, color=BLUE)
    ax.bar_label(bars, [f"{100 * gain:.2g}" for gain in gains], padding=4, fontsize=canvas.SMALL)
    ax.set_xlim(0, 1.2 * gains.max() or now)
    canvas.in_percent(ax.xaxis, "")
    forest.lines(ax, [names[kind] for kind in after], "Width saved, percentage points", "100 more")
    return (
        "What a hundred more samples of each kind would take off the expected width, "
        f"{100 * now:.3g} points with {result.current:,} {result.units}."
    )
