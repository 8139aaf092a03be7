"""Pictures of kernel density estimates and of the choice of their bandwidth."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from unmix._checks import InputError
from unmix._result import percent
from unmix.report.plots import canvas, ranges
from unmix.report.plots.canvas import BLUE, GREY, RED

_REGIONS = {0.99: "#DEEBF5", 0.95: "#B1D1E8", 0.8: "#62A5CF", 0.5: BLUE}


def density(
    result: Any,
    ax: Any,
    *,
    level: float,
    xlabel: Any = None,
    band: bool = True,
    label: Any = None,
    color: Any = None,
) -> str:
    """Draw a density with its confidence band; a second one on the same axes takes a new colour."""
    earlier = [line for line in ax.lines if line.get_gid() == "density"]
    style = canvas.stroke(len(earlier)) | ({} if color is None else {"color": color})
    low, high = result.bounds if result.periodic else _density_view(result)
    grid = result.grid()[0]
    x = np.union1d(np.linspace(low, high, 400), grid[(grid > low) & (grid < high)])
    y = result.pdf(x)
    name = None if earlier else "Estimate"
    ax.plot(x, y, label=name if label is None else canvas.short(label), gid="density", **style)
    top, caption = y.max(), "The estimated density."
    if band:
        points, lower, upper = result.band(level, size=1024)
        near = slice(max(points.searchsorted(low) - 1, 0), points.searchsorted(high) + 1)
        name = None if earlier else f"{100 * level:g}% confidence band"
        shade = to_rgba(style["color"], 0.2)
        ax.fill_between(points[near], lower[near], upper[near], fc=shade, lw=0, label=name)
        top = max(top, upper[near].max())
        caption += (
            f" The band holds the whole true curve with {100 * level:g}% confidence, if that "
            "curve is smooth on the scale of the bandwidth."
        )
    for atom in result.atoms[:3]:
        name = f"{percent(atom.share)} at exactly {atom.value:g}"
        ax.plot([atom.value] * 2, [0, result.pdf(atom.value)], c=GREY, ls=":", lw=1, label=name)
    if not result.periodic and not earlier:
        outside = 1 - result.cdf(high) + result.cdf(low)
        canvas.footnote(ax, ranges.off_axis(outside, "the mass"))
    if earlier:
        low, high = min(low, ax.get_xlim()[0]), max(high, ax.get_xlim()[1])
    ax.set_xlim(low, high)
    canvas.label_axes(ax, canvas.marker_name(xlabel, ax.get_xlabel() or "Value"), "Density")
    canvas.legend_above(ax, 0, 1.03 * top)
    return caption


def _density_view(result: Any) -> tuple[float, float]:
    low, high = ranges.padded(*ranges.view([result.ppf]), share=0.03)
    return max(low, result.bounds[0]), min(high, result.bounds[1])


def summary(result: Any, ax: Any, *, level: float, xlabel: Any = None) -> str:
    """Draw the default density estimate of a streamed column."""
    return density(result.density(), ax, level=level, xlabel=xlabel)


def joint(result: Any, ax: Any, *, xlabel: Any = None, columns: Any = (0, 1)) -> str:
    """Draw the smallest regions that hold 50% to 99% of the mass of two columns."""
    every = range(result.dimensions)
    if np.ndim(columns) != 1 or len(set(columns) & set(every)) != 2 or len(columns) != 2:
        raise InputError(
            f"columns must be two different places from 0 to {every[-1]}, not {columns!r}."
        )
    pair = result if list(columns) == list(every) else result.marginal(list(columns))
    low, high = np.transpose([_density_view(pair.marginal(j)) for j in range(2)])
    axes, values = pair.grid(200, low=low, high=high)
    heights = pair.hdr_height(list(_REGIONS))
    for (mass, shade), height in zip(_REGIONS.items(), heights, strict=True):
        if height < values.max():
            ax.contourf(*axes, values.T, [height, 2 * values.max()], colors=[shade])
        if mass == 0.95 and height < values.max():
            ax.contour(*axes, values.T, [height], colors=[BLUE], linewidths=0.7)
    for mass, shade in reversed(_REGIONS.items()):
        name = f"{mass:.0%}" + (" of the mass" if mass == 0.5 else "")
        ax.add_artist(Rectangle(low, 0, 0, fc=shade, lw=0, label=name))
    ax.set_xlim(low[0], high[0])
    canvas.label_axes(ax, *(canvas.marker_name(xlabel, f"Column {j}", j) for j in columns))
    canvas.legend_above(ax, low[1], high[1])
    rest = " The other columns are integrated out." if result.dimensions > 2 else ""
    return f"The smallest regions that hold 50%, 80%, 95% and 99% of the estimate's mass.{rest}"


def cross_validation(result: Any, ax: Any) -> str:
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
