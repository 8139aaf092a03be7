"""Pictures of posteriors: one at a time, or several groups' side by side."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from unmix._checks import InputError
from unmix._result import percent
from unmix._terms import capital
from unmix.report.plots import canvas, forest, ranges, ticks
from unmix.report.plots.canvas import BLUE, GREY, RED

if TYPE_CHECKING:
    from unmix.posterior import Posterior
    from unmix.shares import Classical, Classification, Difference, Shares


def posterior(result: Posterior, ax: Axes, *, level: float, prior: bool = True) -> str:
    """Draw a distribution with its mean and shortest interval, over its prior if it has one."""
    before = result.prior if prior else None
    ends, mean = result.hpd(level), result.mean()
    low, high = _view(result, before)
    write = (lambda x: percent(x, ends.width)) if result.is_fraction else canvas.writer(*ends)
    top = 1.0
    if ends.width > 0:
        top = 1.04 * _height(result)
        x = np.union1d(np.linspace(low, high, 300), [*result.grid(300)[0], *ends])
        y = np.minimum(result.pdf(x), top)
        ax.plot(x, y, color=BLUE, linewidth=1.8, label="Posterior" if result.prior else None)
        name = f"{100 * level:g}% interval {write(ends.low)} to {write(ends.high)}"
        inside = (x >= ends.low) & (x <= ends.high)
        ax.fill_between(x[inside], y[inside], fc=to_rgba(BLUE, 0.22), lw=0, label=name)
    if before is not None and before.std() > 0:
        x = np.union1d(np.linspace(low, high, 300), before.grid(300)[0].clip(low, high))
        y = before.pdf(x)
        top = max(top, min(1.04 * _height(before), 1.04 * y.max(), 3 * top))
        ax.plot(x, np.minimum(y, top), color=GREY, linestyle="--", linewidth=1.3, label="Prior")
    reach = min(result.pdf(mean), top) if ends.width > 0 else top
    name = f"{'Mean' if ends.width > 0 else 'Exactly'} {write(mean)}"
    ax.plot([mean, mean], [0, reach], color=canvas.ink(ax), linewidth=1.1, label=name)
    ax.set_xlim(low, high)
    if result.is_fraction:
        canvas.in_percent(ax.xaxis)
    title = str(result.name)
    ticks.space(ax)
    canvas.label_axes(ax, capital(title), "Probability density")
    canvas.legend_above(ax, 0, top)
    # A height per unit of share would mislead beside an axis in percent.
    if result.is_fraction:
        ax.set_yticks([])
    when = "" if before is None else ", before the data (dashed) and after"
    return (
        f"How probable each value of the {title} is{when}. The shaded part is the shortest "
        f"interval with {100 * level:g}% of the probability."
    )


def _view(law: Posterior, prior: Posterior | None) -> tuple[float, float]:
    """Show the posterior, and as much of the prior as leaves the posterior wide enough to read."""
    low, high = ranges.padded(*law.interval(0.999), share=0.12)
    first, last = law.support()
    if prior is not None:
        start, end = prior.interval(0.999)
        first, last = min(first, prior.support().low), max(last, prior.support().high)
        if max(high, end) - min(low, start) < 3 * (high - low):
            low, high = ranges.padded(min(low, start), max(high, end), share=0.02)
    if first == last:
        first, last = (0.0, 1.0) if law.is_fraction and 0 <= first <= 1 else (low, high)
    near = 0.2 * (high - low)
    return (first if low < first + near else low), (last if high > last - near else high)


def _height(law: Posterior) -> float:
    """Return the peak of a density, or a height that shows its shape if it has no bound."""
    low, high = law.interval(0.999)
    edges = np.linspace(low, high, 201)
    if edges[0] == edges[1]:
        return 1.0
    return float(np.diff(law.cdf(edges)).max() / (edges[1] - edges[0]))


def pick(groups: Mapping[Any, Any], group: Any) -> Any:
    """Return a group's label; by default, the first."""
    if group is not None and group not in groups:
        raise InputError(f"group must be one of {list(groups)}, not {group!r}.")
    return next(iter(groups)) if group is None else group


def one_group(
    result: Shares | Difference, ax: Axes, *, level: float, group: Any = None, prior: bool = True
) -> str:
    """Draw one group's posterior."""
    return posterior(result[pick(result, group)], ax, level=level, prior=prior)


def shares(result: Shares, ax: Axes, *, level: float) -> str:
    """Draw every group's posterior, mean and interval."""
    low, high = _ridges(result, ax, level, "%")
    ax.set_xlim(*forest.share_range(low, high))
    forest.lines(ax, list(result), f"Share, with {100 * level:g}% interval", "Group", 1.25)
    return (
        f"Each group's share: its posterior distribution, mean and shortest {100 * level:g}% "
        "interval."
    )


def _ridges(
    laws: Mapping[Any, Posterior], ax: Axes, level: float, sign: str
) -> tuple[float, float]:
    """Draw each law on its line, and return the range that they take."""
    rows = np.array([[law.mean(), *law.hpd(level)] for law in laws.values()])
    for index, law in enumerate(laws.values()):
        if law.std() > 0:
            x, y = law.grid(160)
            ridge = index - 0.6 * np.minimum(y / _height(law), 1)
            ax.fill_between(x, index, ridge, fc=to_rgba(canvas.colour(index), 0.25), lw=0)
        forest.intervals(ax, [index], rows[index, :, None], index)
    forest.figures(ax, rows.T, sign=sign)
    canvas.in_percent(ax.xaxis, sign)
    ends = [law.interval(0.995) for law in laws.values()]
    return min(np.min(ends), rows.min()), max(np.max(ends), rows.max())


def difference(result: Difference, ax: Axes, *, level: float) -> str:
    """Draw how much each group's share differs between two samples."""
    low, high = _ridges(result, ax, level, "")
    ax.axvline(0, color=canvas.ink(ax), linewidth=0.9)
    ax.set_xlim(*ranges.padded(min(low, 0), max(high, 0)))
    first, second = (canvas.short(sample, 14) for sample in result.samples)
    forest.lines(ax, list(result), f"{first} less {second}, percentage points", "Group", 1.25)
    return (
        f"Each group's share in {first} less that in {second}, with its {100 * level:g}% interval."
    )


def classical(result: Classical, ax: Axes, *, level: float) -> str:
    """Draw the corrected shares beside the raw counts of a cut-off."""
    table, counted = result.shares.table(level), [result.counted[g] for g in result.shares]
    rows, places = [table[key] for key in ("estimate", "low", "high")], range(len(counted))
    forest.intervals(ax, places, rows, label="Corrected")
    ax.plot(counted, np.add(places, 0.25), "^", color=RED, label="As counted", clip_on=False)
    forest.figures(ax, rows)
    ax.set_xlim(*forest.share_range([*rows[1], *counted], [*rows[2], *counted]))
    canvas.in_percent(ax.xaxis)
    forest.lines(ax, list(result.shares), f"Share, with {100 * level:g}% interval", "Group")
    forest.key_above(ax, len(counted))
    return "The share of rows classified as each group, and that share corrected for mistakes."


def classification(result: Classification, ax: Axes) -> str:
    """Draw how sure the calls are, and which rows are too close to call."""
    known = ~np.isnan(result.probability)
    probability, called = (
        result.probability[known],
        np.not_equal(result.labels[known], np.array(None)),
    )
    edges = np.linspace(min(np.floor(probability.min() * 10) / 10, 0.5), 1, 26)
    left, assigned = (np.histogram(probability[rows], edges)[0] for rows in (~called, called))
    name = f"Too close to call ({percent(result.indeterminate)})"
    ax.stairs(left + assigned, edges, baseline=left, fill=True, color=BLUE, label="Assigned")
    ax.stairs(left, edges, fill=True, color=canvas.COLOURS[4], label=name)
    top = 1.04 * (left + assigned).max()
    if called.any():
        name = f"Threshold {percent(result.threshold)}"
        ax.plot([result.threshold] * 2, [0, top], "--", color=canvas.ink(ax), lw=1, label=name)
    ax.set_xlim(edges[0], 1.002)
    canvas.in_percent(ax.xaxis)
    ax.locator_params(axis="y", integer=True)
    canvas.label_axes(ax, "Probability of the row's likeliest group", "Rows")
    canvas.legend_above(ax, 0, top)
    return "How sure the call for each mixed row is."
