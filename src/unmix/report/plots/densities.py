"""Pictures of densities of one column, and of the choice of a bandwidth."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from unmix._checks import Floats, InputError
from unmix._result import percent
from unmix.report.plots import canvas, ranges
from unmix.report.plots.canvas import BLUE, GREY, RED

if TYPE_CHECKING:
    from unmix.density import BaseDensity, CrossValidation, Densities, Density, Summary

_CURVE = "density"  # the id of a drawn curve
_MOST_OVERLAID = 6  # groups; more are stacked by default
_RIDGE = 1.6  # the height of the tallest ridge, in rows
_SLIVER = 0.025  # of an axis
_SPIKE = 3.0  # a pile of equal values is cut off at this many times the rest of the curve


class Window:
    """The stretch of an axis that shows some densities of one column, on a linear or log scale."""

    def __init__(self, densities: Sequence[Density], log: bool | None = None) -> None:
        self.times, numeric = densities[0].schema.times.get(0), [d.numeric for d in densities]
        laws, circle = [d.ppf for d in numeric], numeric[0].periodic
        dated = self.times is not None and self.times.kind != "duration"
        if log is None:
            log = not (circle or dated) and (ranges.suits_log(laws) or _is_squeezed(numeric))
            log = log and not any(atom.value <= 0 for d in numeric for atom in d.atoms)
        if log and (circle or dated or min(d.ppf(0.1) for d in numeric) <= 0):
            raise InputError("log needs values above 0 that are not dates or on a circle.")
        self.log = log
        self.low, self.high = numeric[0].bounds
        if log:
            logs = [lambda q, d=d: np.log(d.ppf(np.maximum(q, 2 * d.cdf(0)))) for d in numeric]
            self.low, self.high = np.exp(ranges.padded(*ranges.view(logs), share=0.03))
        elif not circle:
            low, high = ranges.padded(*ranges.view(laws), share=0.03)
            self.low = max(low, min(d.bounds[0] for d in numeric))
            self.high = min(high, max(d.bounds[1] for d in numeric))

    def even(self, size: int) -> Floats:
        """Return points that are evenly spaced on the page."""
        return (np.geomspace if self.log else np.linspace)(self.low, self.high, size)

    def stretch(self, x: Floats) -> Floats:
        """Return the factor that makes a density at `x` one per tenfold step, on a log axis."""
        return x * math.log(10) if self.log else np.ones(x.size)

    def curve(self, density: Density) -> tuple[Floats, Floats, float]:
        """Return points, the heights there, and the greatest height that is worth showing."""
        density = density.numeric
        grid = density.grid()[0]
        x = np.union1d(self.even(400), grid[(grid > self.low) & (grid < self.high)])
        y = density.pdf(x) * self.stretch(x)
        top = float(y.max())
        if 0 < sum(atom.share for atom in density.atoms) < 0.999 or y[[0, -1]].max() > 0.9 * top:
            # Leave out the highest fiftieth of the axis, if a pile or a pole stands there.
            top = min(top, _SPIKE * np.quantile(np.interp(self.even(400), x, y), 0.98)) or top
        return x, y, top

    def beyond(self, density: Density) -> float:
        """Return the mass outside the window."""
        if density.periodic:
            return 0.0
        below, above = density.numeric.cdf([self.low, self.high])
        return float(1 - above + below)

    def apply(self, axis: Any) -> None:
        """Give an axis this scale and range, and ticks in the terms of the data."""
        ax, name = axis.axes, axis.axis_name
        ax.set(**{f"{name}scale": "log" if self.log else "linear"})
        ax.set(**{f"{name}lim": (self.low, self.high)})
        if self.log:
            canvas.plain_log(axis)
        canvas.time_ticks(axis, self.times)

    @property
    def height(self) -> str:
        """What the height of a curve means."""
        unit = "tenfold step" if self.log else self.times and self.times.unit
        return f"Density per {unit}" if unit else "Density"


def _is_squeezed(densities: Sequence[Density]) -> bool:
    """Tell whether half of some positive values would lie in a sliver of a linear axis."""
    least, median, most = np.transpose([d.ppf([0.005, 0.5, 0.995]) for d in densities])
    return bool(least.min() > 0 and median.min() < _SLIVER * most.max())


def name_of(density: BaseDensity, column: int, otherwise: str) -> str:
    """Return the name that a column came with."""
    name = density.names[column]
    return otherwise if isinstance(name, int) else str(name)


def trace(ax: Axes, x: Floats, y: Floats, label: Any, color: Any, fill: bool) -> Any:
    """Draw a curve in the next free style, and return its colour."""
    earlier = sum(line.get_gid() == _CURVE for line in ax.lines)
    style = canvas.stroke(earlier) | ({} if color is None else {"color": color})
    ax.plot(x, y, label=None if label is None else canvas.short(label), gid=_CURVE, **style)
    if fill:
        ax.fill_between(x, y, fc=to_rgba(style["color"], 0.25), lw=0)
    return style["color"]


def density(
    result: Density,
    ax: Axes,
    *,
    level: float,
    xlabel: Any = None,
    band: bool = False,
    fill: bool | None = None,
    log: bool | None = None,
    label: Any = None,
    color: Any = None,
) -> str:
    """Draw a density; a second one on the same axes takes a new colour and the same scale."""
    earlier = any(line.get_gid() == _CURVE for line in ax.lines)
    window = Window([result], ax.get_xscale() == "log" if earlier and log is None else log)
    x, y, top = window.curve(result)
    label = "Estimate" if label is None and band and not earlier else label
    color = trace(ax, x, y, label, color, not band if fill is None else fill)
    caption, notes = "The estimated density.", [ranges.off_axis(window.beyond(result), "the mass")]
    if top < y.max():
        notes.append("The highest peak is cut off")
    if band:
        found = result.numeric.band(level, size=1024)
        first, last = found.points.searchsorted([window.low, window.high])
        near = slice(max(first - 1, 0), last + 1)
        t, stretch = found.points[near], window.stretch(found.points[near])
        name = None if earlier else f"{100 * level:g}% confidence band"
        lower, upper = found.low[near] * stretch, found.high[near] * stretch
        ax.fill_between(t, lower, upper, fc=to_rgba(color, 0.2), lw=0, label=name)
        top = top if top < y.max() else max(top, upper.max())
        notes.append(
            f"The band assumes {'a well-mixed chain' if result.chain else 'independent rows'}"
        )
        caption += (
            f" The band holds the whole true curve with {100 * level:g}% confidence. It assumes "
            f"{found.assumes}."
        )
    write = window.times.text if window.times else "{:g}".format
    for atom in result.numeric.atoms[:3]:
        name = f"{percent(atom.share)} at exactly {write(atom.value)}"
        ax.plot(
            [atom.value] * 2, [0, np.interp(atom.value, x, y)], c=GREY, ls=":", lw=1, label=name
        )
    if earlier:
        left, right = ax.get_xlim()
        window.low, window.high = min(window.low, left), max(window.high, right)
    else:
        canvas.footnote(ax, ". ".join(filter(None, notes)))
    window.apply(ax.xaxis)
    name = canvas.marker_name(xlabel, ax.get_xlabel() or name_of(result, 0, "Value"))
    canvas.label_axes(ax, name, window.height)
    canvas.legend_above(ax, 0, 1.03 * top)
    return caption


def summary(result: Summary, ax: Axes, *, level: float, xlabel: Any = None) -> str:
    """Draw the default density estimate of a streamed column."""
    return density(result.density(), ax, level=level, xlabel=xlabel)


def are_few(result: Densities) -> bool:
    """Tell whether groups are few enough to be told apart when overlaid."""
    return len(result) <= _MOST_OVERLAID


def colours_of(result: Densities, colors: Any) -> list[Any]:
    """Return a colour for each group, from a list, a mapping by label, or the usual ones."""
    if hasattr(colors, "get"):
        return [colors.get(label, canvas.colour(k)) for k, label in enumerate(result)]
    given = [colors] if isinstance(colors, str) else list(colors or canvas.COLOURS)
    return [given[k % len(given)] for k in range(len(result))]


def overlay(
    result: Densities,
    ax: Axes,
    *,
    xlabel: Any = None,
    fill: bool = True,
    log: bool | None = None,
    colors: Any = None,
) -> str:
    """Draw every group's density on the same axes."""
    window, tops = Window(list(result.values()), log), []
    for (label, each), color in zip(result.items(), colours_of(result, colors), strict=True):
        x, y, top = window.curve(each)
        trace(ax, x, y, label, color, fill)
        tops.append(top)
    _finish(result, ax, window, xlabel, window.height)
    canvas.legend_above(ax, 0, 1.03 * max(tops))
    return "The estimated density of each group. Each has area 1, whatever the group's size."


def ridges(
    result: Densities,
    ax: Axes,
    *,
    xlabel: Any = None,
    fill: bool = True,
    log: bool | None = None,
    colors: Any = BLUE,
) -> str:
    """Draw the groups' densities one above another, the first at the top."""
    window = Window(list(result.values()), log)
    curves = [window.curve(each) for each in result.values()]
    tops = np.array([top for _, _, top in curves])
    unit = min(tops.max(), 2 * np.median(tops)) / _RIDGE
    for row, ((x, y, _), color) in enumerate(zip(curves, colours_of(result, colors), strict=True)):
        edge = row - np.minimum(y / unit, 2 * _RIDGE)
        if fill:
            ax.fill_between(x, row, edge, fc=to_rgba(color, 0.35), lw=0, zorder=2 + row)
        ax.plot(x, edge, color=color, linewidth=1.2, zorder=2 + row)
    canvas.make_room(ax, len(result) + _RIDGE)
    canvas.name_ticks(ax.yaxis, result)
    highest = np.arange(len(result)) - np.minimum(tops / unit, 2 * _RIDGE)
    ax.set_ylim(len(result) - 0.8, highest.min() - 0.1)
    _finish(result, ax, window, xlabel, None)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    return "The estimated density of each group, all to one scale."


def _finish(result: Densities, ax: Axes, window: Window, xlabel: Any, height: str | None) -> None:
    window.apply(ax.xaxis)
    first = next(iter(result.values()))
    canvas.label_axes(ax, canvas.marker_name(xlabel, name_of(first, 0, "Value")), height)
    canvas.footnote(ax, ranges.off_axis(max(map(window.beyond, result.values())), "a group's mass"))


def cross_validation(result: CrossValidation, ax: Axes) -> str:
    """Draw the cross-validation criterion against the bandwidth."""
    order = np.argsort(result.bandwidths)
    h, criterion = result.bandwidths[order], result.criterion[order]
    ax.plot(h, criterion, color=BLUE, linewidth=1.8, marker="o" if len(h) < 12 else "")
    best = np.interp(result.bandwidth, h, criterion)
    ax.plot(result.bandwidth, best, "o", color=RED, label=f"Chosen: {result.bandwidth:.4g}")
    ax.set_xscale("log")
    canvas.plain_log(ax.xaxis)
    canvas.label_axes(ax, "Bandwidth (log scale)", "Cross-validation criterion")
    canvas.legend_above(ax, *ranges.padded(criterion.min(), criterion.max()))
    return "An unbiased estimate of the integrated squared error, less a constant."
