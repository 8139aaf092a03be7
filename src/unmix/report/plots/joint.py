"""Pictures of densities of several columns: regions of one pair, and the corner of all pairs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from unmix._checks import Floats, InputError
from unmix.report.plots import canvas
from unmix.report.plots.canvas import BLUE
from unmix.report.plots.densities import Window, colours_of, name_of, trace

if TYPE_CHECKING:
    from unmix.density import Densities, JointDensity

_REGIONS = {0.99: 0.12, 0.95: 0.3, 0.8: 0.6, 0.5: 1.0}  # the mass of each, and its shade
_OVERLAID = {0.95: 0.15, 0.5: 0.4}
_POINTS = 240  # along each axis
_MOST_IN_CORNER = 8  # columns
_DRAWS = 4000  # that show where a density is finer than the page


def regions(
    result: JointDensity,
    ax: Axes,
    *,
    xlabel: Any = None,
    columns: Any = (0, 1),
    log: Any = None,
    color: Any = BLUE,
) -> str:
    """Draw the smallest regions that hold 50% to 99% of the mass of two columns."""
    places = _places(result, columns, pair=True)
    windows = _windows([result], places, log)
    _shade(ax, _pair(result, places), windows, color, _REGIONS)
    for mass, shade in reversed(_REGIONS.items()):
        _key(ax, windows, to_rgba(color, shade), f"{mass:.0%}" + " of the mass" * (mass == 0.5))
    _finish(ax, result, places, windows, xlabel)
    rest = " The other columns are integrated out." if result.dimensions > 2 else ""
    per = " On a log axis, area is measured as drawn." if any(w.log for w in windows) else ""
    return (
        f"The smallest regions that hold 50%, 80%, 95% and 99% of the estimate's mass.{rest}{per}"
    )


def overlay(
    result: Densities,
    ax: Axes,
    *,
    xlabel: Any = None,
    columns: Any = (0, 1),
    log: Any = None,
    colors: Any = None,
) -> str:
    """Draw each group's regions of 50% and 95% for two columns."""
    first = next(iter(result.values()))
    places = _places(first, columns, pair=True)
    windows = _windows(list(result.values()), places, log)
    for (label, each), color in zip(result.items(), colours_of(result, colors), strict=True):
        _shade(ax, _pair(each, places), windows, color, _OVERLAID)
        _key(ax, windows, to_rgba(color, 0.5), canvas.short(label))
    _finish(ax, first, places, windows, xlabel)
    return "The smallest regions that hold 50% and 95% of each group's mass."


def corner(
    result: JointDensity | Densities,
    ax: Axes,
    *,
    xlabel: Any = None,
    columns: Any = None,
    log: Any = None,
    colors: Any = None,
) -> str:
    """Draw each column's density down a diagonal and each pair's regions under it, within `ax`."""
    groups: Any = result if hasattr(result, "items") else {None: result}
    first, shades = next(iter(groups.values())), colours_of(groups, colors)
    every = range(min(first.dimensions, _MOST_IN_CORNER))
    places = _places(first, every if columns is None else columns, pair=False)
    windows, count = _windows(list(groups.values()), places, log), len(places)
    if figure := canvas.own_figure(ax):
        figure.set_size_inches(side := max(1.7 * count + 0.8, 5), side)
    ax.set_axis_off()
    for i, j in zip(*np.tril_indices(count), strict=True):
        panel = ax.inset_axes((j / count, 1 - (i + 1) / count, 0.94 / count, 0.94 / count))
        for (label, each), color in zip(groups.items(), shades, strict=True):
            if i == j:
                trace(panel, *windows[j].curve(each.marginal(places[j]))[:2], label, color, True)
            else:
                pair = _pair(each, [places[j], places[i]])
                _shade(panel, pair, [windows[j], windows[i]], color, _OVERLAID)
        windows[j].apply(panel.xaxis)
        if i == j:
            panel.set(yticks=[], ylim=(0, None))
        else:
            windows[i].apply(panel.yaxis)
        names = [_name(first, places[k], xlabel) for k in (j, i)]
        canvas.label_axes(panel, names[0] * bool(i == count - 1), names[1] * bool(j == 0 < i))
        panel.tick_params(labelbottom=i == count - 1, labelleft=j == 0, labelsize=canvas.SMALL)
        panel.tick_params(axis="x", labelrotation=45)
    if None not in groups:
        keys = [Rectangle((0, 0), 0, 0, fc=to_rgba(color, 0.5)) for color in shades]
        legend = ax.legend(keys, ["-"] * len(keys), loc="upper right", frameon=False)
        for text, label in zip(legend.get_texts(), groups, strict=True):
            text.set(text=canvas.short(label), **canvas.literal())
    return "Each column's density, and for each pair the regions that hold 50% and 95% of the mass."


def _places(result: JointDensity, columns: Any, *, pair: bool) -> list[int]:
    """Return the places of columns that are given by name or by place."""
    given = list(columns) if np.ndim(columns) == 1 else []
    places = [
        result.names.index(c) if isinstance(c, str) and c in result.names else c for c in given
    ]
    known = len(set(places) & set(range(result.dimensions)))
    if known != len(places) or not 2 <= known <= (2 if pair else _MOST_IN_CORNER):
        raise InputError(
            f"columns must be two{f' to {_MOST_IN_CORNER}' * (not pair)} different places from 0 "
            f"to {result.dimensions - 1}, or names; not {columns!r}."
        )
    return places


def _pair(result: JointDensity, places: list[int]) -> JointDensity:
    whole = places == list(range(result.dimensions))
    return (result if whole else result.marginal(places)).numeric


def _windows(results: Sequence[JointDensity], places: list[int], log: Any) -> list[Window]:
    logs = list(log) if np.ndim(log) else [log] * len(places)
    if len(logs) != len(places):
        raise InputError(
            f"log must be True, False, or one of them for each of {len(places)} columns."
        )
    return [
        Window([each.marginal(j) for each in results], on)
        for j, on in zip(places, logs, strict=True)
    ]


def _shade(
    ax: Axes, pair: JointDensity, windows: list[Window], color: Any, masses: dict[float, float]
) -> None:
    """Fill the regions of each mass, with area measured on the page."""
    draws = pair.rvs(_DRAWS, rng=0)
    # Half of the points follow the mass, so that tight clusters on a wide map are traced.
    axes = [_axis(window, column) for window, column in zip(windows, draws.T, strict=True)]
    values = pair.on_grid(axes) * np.outer(*map(Window.stretch, windows, axes))
    at_draws = pair.pdf(draws) * np.prod(list(map(Window.stretch, windows, draws.T)), axis=0)
    if any(window.log for window in windows):
        heights = np.quantile(at_draws, 1 - np.array(list(masses)))
    else:
        heights = pair.hdr_height(list(masses))
    tops = np.append(heights[1:], np.inf)
    for (mass, shade), height, top in zip(masses.items(), heights, tops, strict=True):
        if height < min(values.max(), top):
            levels = [height, min(top, 2 * values.max())]
            ax.contourf(*axes, values.T, levels, colors=[to_rgba(color, shade)])
            if mass in _OVERLAID:
                ax.contour(*axes, values.T, [height], colors=[color], linewidths=0.7)


def _axis(window: Window, draws: Floats) -> Floats:
    dense = np.quantile(draws, np.linspace(0, 1, _POINTS))
    return np.union1d(window.even(_POINTS), dense[(dense > window.low) & (dense < window.high)])


def _key(ax: Axes, windows: list[Window], shade: Any, name: str) -> None:
    ax.add_artist(Rectangle((windows[0].low, windows[1].low), 0, 0, fc=shade, lw=0, label=name))


def _name(result: JointDensity, column: int, xlabel: Any) -> str:
    return canvas.marker_name(xlabel, name_of(result, column, f"Column {column}"), column)


def _finish(
    ax: Axes, result: JointDensity, places: list[int], windows: list[Window], xlabel: Any
) -> None:
    for window, axis in zip(windows, (ax.xaxis, ax.yaxis), strict=True):
        window.apply(axis)
    canvas.label_axes(ax, *(_name(result, j, xlabel) for j in places))
    canvas.legend_above(ax, windows[1].low, windows[1].high)
