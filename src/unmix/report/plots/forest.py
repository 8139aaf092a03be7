"""Estimates with intervals, one a line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from unmix._result import percent
from unmix.report.plots import canvas, ranges, ticks

MOST_NAMES = 40
MOST_VALUES = 24


def lines(ax: Axes, labels: Sequence[Any], xlabel: str, ylabel: str, height: float = 1) -> None:
    """Set up one named line a label, from the top down."""
    canvas.make_room(ax, height * len(labels))
    canvas.name_ticks(ax.yaxis, labels)
    ax.set_ylim(len(labels) - 0.4, -0.7)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color=canvas.PALE, linewidth=0.5)
    ax.set_axisbelow(True)
    canvas.label_axes(ax, xlabel, ylabel)
    ax.spines["left"].set_visible(False)
    ticks.space(ax)


def intervals(ax: Axes, places: Any, rows: Any, index: int = 0, label: Any = None) -> None:
    """Draw horizontal intervals with a point on each; `rows` is (estimates, lows, highs)."""
    estimate, low, high = rows
    colour, marker = canvas.colour(index), canvas.MARKERS[index % len(canvas.MARKERS)]
    ax.hlines(places, low, high, color=colour, linewidth=2)
    ax.plot(estimate, places, marker, color=colour, markersize=5.5, label=label, clip_on=False)


def figures(ax: Axes, rows: Any, sign: str = "%") -> None:
    """Write each line's numbers to the right of the axes."""
    cells = [[percent(v, row[2] - row[1])[:-1] for v in row] for row in zip(*rows, strict=True)]
    beside(ax, [f"{mean}{sign} ({low} to {high})".replace("-", "−") for mean, low, high in cells])


def beside(ax: Axes, texts: Sequence[str]) -> None:
    """Write a text to the right of each line."""
    for place, text in enumerate(texts):
        ax.annotate(
            text,
            (1, place),
            (8, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="center",
            fontsize=canvas.SMALL,
        )


def share_range(low: Any, high: Any) -> tuple[float, float]:
    """Return a range for shares, which starts at 0 unless that would hide their intervals."""
    first, last = ranges.padded(float(np.min(low)), float(np.max(high)), share=0.08)
    return (0.0 if first < 0.6 * last else first), min(last, 1.0)


def value_lines(ax: Axes, names: Sequence[Any], count: int, marker: str, longest: float) -> None:
    """Finish a picture of bars for the commonest of `count` values of a marker."""
    ax.set_xlim(0, min(1.04 * longest, 1))
    canvas.in_percent(ax.xaxis)
    lines(ax, names, "Share of rows", marker, 1.2 if len(names) < 10 else 0.7)
    key_above(ax, len(names))
    if len(names) < count:
        canvas.footnote(ax, f"The {len(names)} commonest of {count:,} values")


def key_above(ax: Axes, count: int) -> None:
    """Put a legend over `count` lines."""
    if figure := canvas.own_figure(ax):
        figure.set_figheight(figure.get_figheight() + 0.4)
    canvas.legend_above(ax, count - 0.4, -0.7)


def bars(ax: Axes, labels: Sequence[Any], table: Any) -> None:
    """Draw one bar a label on each line; `table` has a row for each label."""
    height = 0.76 / len(labels)
    for index, (label, row) in enumerate(zip(labels, table, strict=True)):
        places = np.arange(len(row)) - 0.38 + (index + 0.5) * height
        ax.barh(places, row, height, color=canvas.colour(index))[0].set_label(canvas.short(label))
