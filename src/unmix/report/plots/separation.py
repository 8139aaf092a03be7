"""Pictures of how well groups can be told apart."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from unmix._checks import Floats, InputError
from unmix._result import percent
from unmix.report.comparisons import oriented
from unmix.report.plots import canvas, forest, posteriors, ranges
from unmix.report.plots.canvas import BLUE, PALE, RED

if TYPE_CHECKING:
    from unmix.report.comparisons import Accuracy
    from unmix.separation import Comparison, Comparisons, PriorComparison, RandomShare, Roc, Rule

_MOST_PAIRS = 24
_MOST_CURVES = 5
_ROC_POINTS = 1000


def overlap(result: Comparison, ax: Axes, *, xlabel: Any = None, log: bool | None = None) -> str:
    """Draw two groups with their overlap shaded and the crossings marked."""
    curves = result.curves()
    heights, masses = np.array(curves[1:3]), np.array(curves[4:])
    name = canvas.marker_name(xlabel) if result.regions else "Score that best separates the groups"
    shared = f"Overlap {percent(result.overlap)}"
    if len(curves.x) < 2 and (not result.regions or len(curves.values) <= 8):
        scored = not result.regions and curves.values.dtype.kind == "f"
        return _categories(result, ax, curves, name if scored else canvas.marker_name(xlabel))

    smooth = [ranges.of_curve(curves.x, row) for row in heights if len(row) > 1 and row.any()]
    # Beside a density, a value with little probability of its own is not worth a stem.
    held = masses.max(axis=0, initial=0) > (0.05 if smooth else 0)
    values, masses = curves.values[held], masses[:, held]
    single = [ranges.of_rows(values, row) for row in masses if row.any()]
    log = log if result.has_roc and not result.times else False
    if log and (not smooth or single or curves.x[-1] <= 0):
        raise InputError("log needs positive values that seldom repeat; pass log=False.")
    x, cuts = curves.x, _numbers(result, result.crossings)
    if smooth:  # so that the shading has its corners
        x = np.union1d(x, cuts.clip(x[0], x[-1]))
        heights = np.array([np.interp(x, curves.x, row) for row in heights])
    if log := bool(not single and ranges.suits_log(smooth) if log is None else log):
        x, heights = x[x > 0], heights[:, x > 0] * x[x > 0] * np.log(10)
        laws = [ranges.of_curve(np.log(x), row) for row in heights]
        low, high = np.exp(ranges.padded(*ranges.view(laws), share=0.03))
        ax.set_xscale("log")
    else:
        low, high = ranges.padded(*ranges.view(smooth + single), share=0.03)
    top = 1.04 * _peak(x, heights) if smooth else 1.04 * masses.max()
    heights = np.minimum(heights, top)
    for index, label in enumerate(result.labels):
        ax.plot(x, heights[index], label=canvas.short(label), **canvas.stroke(index))
    ax.fill_between(x, heights.min(axis=0), fc=PALE, lw=0, label=shared)
    if single:
        _stems(ax, values, masses, top / 1.04 if smooth else None, high - low)
    crossings = cuts[(cuts > low) & (cuts < high)]
    if len(crossings):
        at = np.interp(crossings, x, heights.min(axis=0)) if smooth else 0 * crossings
        write = "{:.3g}".format if log else canvas.writer(low, high)
        _crossings(ax, crossings, at, result.times.text if result.times else write)
    ax.set_xlim(low, high)
    canvas.time_ticks(ax.xaxis, result.times)
    per = f" per {result.times.unit}" if result.times else ""
    ylabel = f"Density{per}" if smooth else "Probability"
    if log:
        canvas.plain_log(ax.xaxis)
        name, ylabel = f"{canvas.short(name, 48)} (log scale)", "Density per tenfold step"
    canvas.label_axes(ax, name, ylabel)
    canvas.legend_above(ax, 0, top)
    marks = " The best rule changes its call at each crossing." if len(crossings) else ""
    stems = " Stems are single values with a probability of their own." if single else ""
    return f"The two groups, with the part that they have in common shaded.{marks}{stems}"


def _numbers(result: Comparison | Roc | Rule, places: Any) -> Floats:
    """Return places on the marker, which may be times, as numbers."""
    return result.times.encode(places, "places") if result.times else places


def _peak(x: Floats, heights: Floats) -> float:
    """Return the highest density, short of a spike that holds next to no mass."""
    steps = np.linspace(0.04, 0.96, 24)
    usual = max(np.interp(ranges.of_curve(x, row)(steps), x, row).max() for row in heights)
    return min(heights.max(), 1.5 * usual) or 1.0


def _crossings(ax: Axes, places: Floats, heights: Floats, write: Callable[[float], str]) -> None:
    name = "Crossing" if len(places) == 1 else "Crossings"
    if len(places) < 4:
        name += f" at {'; '.join(map(write, places))}"
    ax.vlines(places, 0, heights, color=canvas.ink(ax), linewidth=0.9)
    ax.plot(places, heights, "o", color=canvas.ink(ax), markersize=4.5, label=name, clip_on=False)


def _stems(ax: Axes, values: Floats, masses: Floats, top: float | None, span: float) -> None:
    """Draw single values' probabilities. Beside densities up to `top`, give their figures."""
    gap = min(np.diff(values).min(initial=span) * 0.17, 0.006 * span)
    scale = 1.0 if top is None else top / max(masses.max(), 0.5)
    if top is None:
        ax.vlines(values, 0, masses.min(axis=0), color=PALE, linewidth=8, zorder=1)
        ax.locator_params(axis="x", integer=bool((values % 1 == 0).all()))
    for index, row in enumerate(masses):
        side, colour = 2 * index - 1, canvas.colour(index)
        ax.vlines(values + side * gap, 0, scale * row, color=colour, linewidth=2)
        for k in np.flatnonzero(row > 0.05) if top else ():
            ax.annotate(
                f"{row[k]:.0%}",
                (values[k] + gap, scale * row[k]),
                (3, 0),
                textcoords="offset points",
                va="top",
                color=colour,
                fontsize=canvas.SMALL,
            )


def _categories(result: Comparison, ax: Axes, curves: Any, name: str) -> str:
    masses = np.array(curves[4:])
    kept = np.sort(np.argsort(-masses.sum(axis=0), kind="stable")[: forest.MOST_VALUES])
    shown = masses[:, kept]
    write = result.times.text if result.times else "{:.10g}".format
    names = [write(v) if isinstance(v, float) else v for v in curves.values[kept].tolist()]
    forest.bars(ax, result.labels, shown)
    shade: dict[str, Any] = {
        "fc": to_rgba("white", 0.55),
        "ec": "#333333",
        "lw": 0,
        "hatch": "////",
    }
    bars = ax.barh(np.arange(len(kept)), shown.min(axis=0), 0.76, **shade)
    bars[0].set_label(f"Overlap {percent(result.overlap)}")
    forest.value_lines(ax, names, len(curves.values), name, shown.max())
    return "How often each value occurs in each group, with the part in common hatched."


def bounds(result: Comparison, ax: Axes, *, r: float = 2) -> str:
    """Draw the Bayes error between its bounds, at every share of the first group."""
    share = np.linspace(0, 1, 201)
    wide, narrow = result.bhattacharyya_bounds(share), result.lissack_fu_bounds(share, r)
    ax.plot(share, result.bayes_error(share), color=canvas.ink(ax), lw=1.8, label="Bayes error")
    name = f"Lissack-Fu bounds, r = {r:g}"
    ax.fill_between(share, *narrow, fc=to_rgba(BLUE, 0.3), ec=BLUE, lw=0.8, label=name)
    ax.plot(share, wide.low, share, wide.high, color=RED, linestyle="--", linewidth=1.2)
    ax.lines[-1].set_label("Bhattacharyya bounds")
    ax.set_xlim(0, 1)
    canvas.in_percent(ax.xaxis)
    canvas.in_percent(ax.yaxis)
    canvas.label_axes(ax, f"Share of {canvas.short(result.labels[0])}", "Rate of mistakes")
    canvas.legend_above(ax, 0, max(1.04 * max(np.max(wide.high), np.max(narrow.high)), 1e-6))
    return (
        "The Bayes error is the least rate of mistakes that any rule can have. It depends on how "
        "common each group is, and lies within both pairs of bounds."
    )


def roc(result: Roc, ax: Axes, *, level: float) -> str:
    """Draw sensitivity against the rate of false positives, with the best cut-off."""
    best = result.best_cutoff(level)
    _roc_curve(result, ax, f"AUC {result.describe(level)}", canvas.stroke(0))
    x, y = 1 - best.specificity, best.sensitivity
    ax.vlines(x, *best.sensitivity_interval, color=RED, linewidth=1.2)
    ax.hlines(y, *(1 - np.array(best.specificity_interval)), color=RED, linewidth=1.2)
    name = f"Best cut-off, {'≤' if result.lower else '≥'} {result.write(best.cutoff)}"
    ax.plot(x, y, "o", color=RED, markersize=5, label=name, clip_on=False)
    _roc_axes(result, ax)
    return (
        "Sensitivity against false positives at every cut-off; the diagonal is guessing. The cross "
        f"gives {100 * level:g}% intervals at the cut-off with the greatest sum of both rates."
    )


def cutoffs(result: Roc, ax: Axes, *, xlabel: Any = None) -> str:
    """Draw sensitivity and specificity against the cut-off."""
    rates = np.array([result.sensitivity, result.specificity])
    x = _numbers(result, result.cutoffs)
    kept = np.flatnonzero(_apart(rates[1] - rates[0]) & np.isfinite(x))
    for index, name in enumerate(("Sensitivity", "Specificity")):
        line = {"label": name, "drawstyle": "steps-mid", **canvas.stroke(index)}
        ax.plot(x[kept], rates[index, kept], **line)
    # Show the cut-offs at which either rate still moves.
    moving = x[kept][np.abs(rates[1] - rates[0])[kept] < 0.98]
    if len(moving) > 1:
        ax.set_xlim(ranges.padded(moving.min(), moving.max(), share=0.03))
    canvas.time_ticks(ax.xaxis, result.times)
    canvas.in_percent(ax.yaxis)
    canvas.label_axes(ax, f"Cut-off: {canvas.marker_name(xlabel)}", "Rows called rightly")
    canvas.legend_above(ax, 0, 1.01)
    side = "below" if result.lower else "above"
    return f"Both rates, if rows at or {side} a cut-off are called positive."


def asked_cutoffs(result: Accuracy, ax: Axes, *, xlabel: Any = None) -> str:
    """Draw the rates of the curve on which a command was asked for cut-offs."""
    return cutoffs(result.roc, ax, xlabel="score" if result.markers else xlabel)


def rocs(result: Comparison, ax: Axes, *, level: float) -> str:
    """Draw a comparison's ROC curve; with several markers, theirs beside that of the score."""
    if not result.markers:
        return roc(oriented(result), ax, level=level)
    together = result.roc()
    line = {"color": canvas.ink(ax), "linewidth": 2, "zorder": 3}
    _roc_curve(together, ax, f"Combined, AUC {together.auc:.3f}", line)
    curves = {name: oriented(result, name) for name in result.markers}
    best = sorted(curves, key=lambda name: -curves[name].auc)[:_MOST_CURVES]
    for index, name in enumerate(best):
        label = f"{canvas.short(name, 14)}{' (low)' * curves[name].lower}, {curves[name].auc:.3f}"
        _roc_curve(curves[name], ax, label, canvas.stroke(index))
    _roc_axes(together, ax)
    if len(best) < len(curves):
        canvas.footnote(ax, f"The best {len(best)} of {len(curves):,} markers")
    return (
        "Sensitivity against false positives at every cut-off, for each marker and for their "
        "combination on held-out rows; the diagonal is guessing."
    )


def _closest_pair(result: Comparisons) -> Comparison:
    return max(result.values(), key=lambda pair: pair.overlap)


def closest_roc(result: Comparisons, ax: Axes, *, level: float) -> str:
    """Draw the ROC curve of the two groups that overlap most."""
    return rocs(_closest_pair(result), ax, level=level)


def _roc_curve(result: Roc, ax: Axes, label: str, line: dict[str, Any]) -> None:
    x, y = 1 - result.specificity, result.sensitivity
    kept = _apart(x + y)
    ax.plot(x[kept], y[kept], label=label, clip_on=False, **line)


def _apart(progress: Floats) -> Any:
    """Of points too close along a curve to tell apart, mark the first and the last."""
    moves = np.diff(np.floor(progress * _ROC_POINTS)) != 0
    return np.append(True, moves) | np.append(moves, True)


def _roc_axes(result: Roc, ax: Axes) -> None:
    positive, negative = (canvas.short(label, 14) for label in result.labels)
    ax.plot([0, 1], [0, 1], color=PALE, linewidth=1, zorder=1)
    ax.set_xlim(0, 1)
    canvas.in_percent(ax.xaxis)
    canvas.in_percent(ax.yaxis)
    canvas.label_axes(ax, f"1 − specificity: {negative} called {positive}", "Sensitivity")
    canvas.legend_above(ax, 0, 1)


def pairs(result: Comparisons, ax: Axes, *, level: float) -> str:
    """Draw the overlap of each pair with its interval, from the hardest to tell apart."""
    ranked = sorted(result.values(), key=lambda pair: -pair.overlap)[:_MOST_PAIRS]
    rows = np.transpose([[pair.overlap, *pair.overlap_interval(level)] for pair in ranked])
    forest.intervals(ax, range(len(ranked)), rows)
    forest.figures(ax, rows)
    ax.set_xlim(0, forest.share_range(rows[1], rows[2])[1])
    canvas.in_percent(ax.xaxis)
    names = [" | ".join(canvas.short(label, 12) for label in pair.labels) for pair in ranked]
    forest.lines(ax, names, f"Overlap, with {100 * level:g}% interval", "Pair of groups", 0.8)
    canvas.name_ticks(ax.yaxis, names, 27)
    if len(ranked) < len(result):
        canvas.footnote(ax, f"The {len(ranked)} closest of {len(result):,} pairs")
    return "The overlap of each pair of groups: 0% if they are separate, 100% if they are alike."


def matrix(result: Comparisons, ax: Axes) -> str:
    """Draw the overlaps of all pairs as a table of shades."""
    table, count = result.overlaps, len(result.labels)
    edges = np.arange(count + 1) - 0.5
    shades = np.where(np.eye(count, dtype=bool), np.nan, table)
    mesh = ax.pcolormesh(edges, edges, shades, cmap="Blues", vmin=0, vmax=1, ec="white", lw=1)
    for (i, j), value in np.ndenumerate(table if count <= 10 else []):
        if i != j:
            shade = "white" if value > 0.6 else "black"
            ax.text(j, i, f"{value:.0%}", ha="center", va="center", c=shade, size=canvas.SMALL)
    canvas.make_room(ax, max(count, 8))
    canvas.name_ticks(ax.xaxis, result.labels, 14)
    canvas.name_ticks(ax.yaxis, result.labels, 14)
    if sum(len(text.get_text()) + 2 for text in ax.get_xticklabels()) > 40:
        ax.tick_params(axis="x", labelrotation=90)
    ax.invert_yaxis()
    canvas.in_percent(ax.figure.colorbar(mesh, ax=ax, label="Overlap").ax.yaxis)
    canvas.label_axes(ax, "Group", "Group")
    return "The overlap of each pair of groups; darker pairs are harder to tell apart."


def closest(result: Comparisons, ax: Axes, *, xlabel: Any = None, log: bool | None = None) -> str:
    """Draw the two groups that overlap most."""
    return overlap(_closest_pair(result), ax, xlabel=xlabel, log=log)


def closest_bounds(result: Comparisons, ax: Axes, *, r: float = 2) -> str:
    """Draw the Bayes error of the two groups that overlap most."""
    return bounds(_closest_pair(result), ax, r=r)


def regions(result: Rule, ax: Axes, *, xlabel: Any = None) -> str:
    """Draw which values a rule gives to which group."""
    cuts = _numbers(result, result.crossings)
    low, high = ranges.padded(*(cuts[[0, -1]] if len(cuts) else (0.0, 0.0)), share=0.3)
    for region, (start, end) in zip(result.regions, pairwise([low, *cuts, high]), strict=True):
        index = result.labels.index(region.label)
        ax.barh(index, end - start, 0.6, start, color=canvas.colour(index))
    ax.vlines(cuts, -0.5, 1.5, color=canvas.ink(ax), linewidth=0.9)
    ax.set_xlim(low, high)
    canvas.time_ticks(ax.xaxis, result.times)
    forest.lines(ax, result.labels, canvas.marker_name(xlabel), "Call")
    return "The group that the rule calls at each value."


def errors(result: Rule, ax: Axes) -> str:
    """Draw how often a rule mislabels each group."""
    bars = ax.barh([0, 1], result.error_rates, 0.6, color=[BLUE, RED])
    ax.bar_label(bars, [percent(rate) for rate in result.error_rates], padding=4)
    ax.set_xlim(0, max(1.2 * max(result.error_rates), 0.01))
    canvas.in_percent(ax.xaxis)
    forest.lines(ax, result.labels, "Rows given the other group's label", "True group")
    return "How often the rule mislabels a member of each group."


def imbalance(result: RandomShare, ax: Axes, *, level: float) -> str:
    """Draw the law of W = |1 − 2p|, before and after the data."""
    law = result.imbalance.labelled("imbalance W = |1 − 2 × share|")
    return posteriors.posterior(law, ax, level=level)


def expected_bounds(result: RandomShare, ax: Axes, *, r: float = 2) -> str:
    """Draw the expected Bayes error within its expected bounds."""
    return _expected({f"Mean {percent(result.share.mean())}": result}, ax, r, "Share")


def priors(result: PriorComparison, ax: Axes) -> str:
    """Draw the expected Bayes error and its bounds under each prior."""
    return _expected(result, ax, result.r, "Prior")


def _expected(laws: Mapping[Any, RandomShare], ax: Axes, r: float, ylabel: str) -> str:
    places = np.arange(len(laws))
    wide = np.transpose([law.bhattacharyya_bounds() for law in laws.values()])
    narrow = np.transpose([law.lissack_fu_bounds(r) for law in laws.values()])
    error = [law.bayes_error for law in laws.values()]
    ax.plot(error, places, "|", c=canvas.ink(ax), ms=15, mew=2, label="Bayes error", zorder=3)
    ax.hlines(places - 0.12, *narrow, color=BLUE, linewidth=4, label=f"Lissack-Fu, r = {r:g}")
    ax.hlines(places + 0.12, *wide, color=RED, linewidth=2, label="Bhattacharyya")
    ax.set_xlim(0, max(1.05 * max(wide.max(), narrow.max()), 1e-6))
    canvas.in_percent(ax.xaxis)
    forest.lines(ax, list(laws), "Expected rate of mistakes", ylabel, 1.3)
    forest.key_above(ax, len(laws))
    return "The Bayes error and its two pairs of bounds, averaged over the uncertain share."
