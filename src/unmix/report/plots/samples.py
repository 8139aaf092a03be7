"""Shares by week or by site."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from unmix.report.plots import canvas, forest, posteriors, ticks

if TYPE_CHECKING:
    from unmix.shares import Estimate


def samples(
    result: Estimate, ax: Axes, *, level: float, group: Any = None, by: str = "Sample"
) -> str:
    """Draw each sample's shares: along an axis for numbers and dates, or else one a line."""
    groups, labels = list(result.shares), list(result.samples)
    if level == result.level:
        tables = [result.table()]
    else:
        tables = [sample.shares.table(level) for sample in result.samples.values()]
    columns = np.array([[table[key] for table in tables] for key in ("estimate", "low", "high")])
    columns = columns.reshape(3, len(labels), len(groups))
    if group is not None or len(groups) == 2:
        shown = [groups.index(posteriors.pick(result.shares, group))]
    else:
        shown = sorted(np.argsort(-result.shares.mean(), kind="stable")[: len(canvas.COLOURS)])
    what = f"Share of {canvas.short(groups[shown[0]], 22)}" if len(shown) == 1 else "Share"
    limits = forest.share_range(columns[1][:, shown], columns[2][:, shown])
    offsets = (np.arange(len(shown)) - (len(shown) - 1) / 2) * 0.6 / len(shown)
    names = [canvas.short(groups[k]) if len(shown) > 1 else None for k in shown]
    caption = f"{what} in each sample, with its {100 * level:g}% interval."
    places, dated = _places(labels)

    if places is None and len(labels) <= forest.MOST_NAMES:
        for k, offset, name in zip(shown, offsets, names, strict=True):
            forest.intervals(ax, np.arange(len(labels)) + offset, columns[:, :, k], k, name)
        ax.set_xlim(*limits)
        canvas.in_percent(ax.xaxis)
        forest.lines(ax, labels, what, by, max(0.7, 0.4 * len(shown)))
        if len(shown) == 1:
            forest.figures(ax, columns[:, :, shown[0]])
        else:
            forest.key_above(ax, len(labels))
        return caption

    if places is None:
        places = 1.0 + np.argsort(np.argsort(columns[0, :, shown[0]]))
        by = f"{by}, ranked by estimate"
    order = np.argsort(places)
    gap = np.median(np.diff(places[order])) if len(labels) > 1 else 1.0
    size = float(np.clip(200 / (len(labels) * len(shown)), 1.5, 5))
    for k, offset, name in zip(shown, offsets, names, strict=True):
        x, (mean, low, high) = places[order] + offset * gap, columns[:, order, k]
        colour, marker = canvas.colour(k), canvas.MARKERS[k % len(canvas.MARKERS)]
        ax.vlines(x, low, high, color=colour, linewidth=0.3 * size, alpha=0.7)
        ax.plot(x, mean, marker, color=colour, markersize=size, label=name, clip_on=False)
    if dated:
        canvas.date_ticks(ax.xaxis)
    else:
        ax.locator_params(axis="x", integer=bool((places % 1 == 0).all()))
        ax.ticklabel_format(axis="x", useOffset=False)
        ticks.space(ax)
    canvas.in_percent(ax.yaxis)
    ax.grid(axis="y", color=canvas.PALE, linewidth=0.5)
    ax.set_axisbelow(True)
    canvas.label_axes(ax, by, what)
    canvas.legend_above(ax, *limits)
    return caption


def _places(labels: list[Any]) -> tuple[Any, bool]:
    """Read all labels as numbers or ISO dates, or give None; also tell whether they are dates."""
    texts = [str(label) for label in labels]
    try:
        places = np.array(texts, dtype=float)
        return (places if np.isfinite(places).all() else None), False
    except ValueError:
        pass
    try:
        return date2num([datetime.datetime.fromisoformat(text) for text in texts]), True
    except ValueError:
        return None, False
