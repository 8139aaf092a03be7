"""The mixed sample over the mixture of its references, and where the two differ."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from unmix._checks import Floats
from unmix._result import percent
from unmix.report.plots import canvas, forest, ranges, ticks
from unmix.report.plots.canvas import BLUE, COLOURS, GREY, PALE, RED
from unmix.report.plots.markers import Marker, Ruler

if TYPE_CHECKING:
    from unmix.shares import Estimate, Fit

_NOTABLE = 2.0  # standard errors


def mixture(
    result: Estimate, ax: Axes, *, xlabel: Any = None, marker: Any = None, log: bool | None = None
) -> str:
    """Draw the mixed rows, and the references scaled by their estimated shares."""
    data, shares = Marker.of(result, marker, xlabel), result.shares.mean()
    if (values := data.few_values()) is not None:
        return _mixture_of_categories(data, values, shares, ax) + _learnt(result)
    data, piles = data.without_piles()
    ruler = Ruler(data, log, result.effective_size * data.mixed[1].sum())
    places, weights = ruler.place(data.mixed)
    span = ruler.edges[0], ruler.edges[-1]
    mass = np.histogram(places, len(ruler.edges) - 1, span, weights=weights)[0]
    bars, x = mass / ruler.width, ruler.value(ruler.x)
    curves = shares[:, None] * ruler.curves(data)
    total = curves.sum(axis=0)
    for index, name, curve in _parts(list(data.groups), shares, curves):
        ax.plot(x, curve, label=name, **canvas.stroke(index, 2))
    ax.plot(x, total, color=canvas.ink(ax), linewidth=1.1, label="Fitted mixture")
    ax.stairs(bars, ruler.value(ruler.edges), fill=True, color=PALE, label="Mixed sample")
    top = 1.04 * max(bars.max(), total.max())
    misfit = _shade_misfit(ax, result.fit, x[0], x[-1], top)
    ruler.finish(ax, data.name, top)
    notes = [
        f"Not drawn: {percent(pile[0])} of rows at exactly {value:g} "
        f"(fitted: {percent(float(shares @ pile[1:]))})"
        for value, pile in piles.items()
    ]
    notes.append(ranges.off_axis(data.mixed[1].sum() - mass.sum(), "the mixed rows"))
    canvas.footnote(ax, "\n".join(filter(None, notes)))
    return (
        "The mixed sample (bars), each group scaled by its estimated share, and their sum."
        f"{_learnt(result)}{misfit}"
    )


def _learnt(result: Estimate) -> str:
    """Say where the groups' curves come from, if not all are references."""
    sentence = " A group without references is the mixed rows, weighted by their membership."
    return sentence * bool(result.unsampled)


def _parts(labels: list[Any], shares: Floats, parts: Floats) -> list[tuple[int, str, Floats]]:
    """Name each group's part of the mixture; past the colours, the smallest are drawn as one."""
    names = [f"{canvas.short(g, 22)}, {percent(p)}" for g, p in zip(labels, shares, strict=True)]
    if len(labels) <= len(COLOURS):
        return list(zip(range(len(labels)), names, parts, strict=True))
    kept, rest = np.split(np.argsort(-shares, kind="stable"), [len(COLOURS) - 1])
    others = len(kept), f"{len(rest)} others, {percent(shares[rest].sum())}", parts[rest].sum(0)
    return [*((index, names[k], parts[k]) for index, k in enumerate(sorted(kept))), others]


def misfit_runs(fit: Fit) -> list[tuple[float, float, float, float]]:
    """Return (low, high, observed, expected) for each stretch where a failed fit is far out."""
    if fit.ok or fit.edges is None:
        return []
    sizes = np.abs(fit.residuals)
    signs = np.sign(fit.residuals) * (sizes >= min(max(_NOTABLE, 0.4 * sizes.max()), sizes.max()))
    edges = np.array([-np.inf, *fit.edges, np.inf])
    runs = np.split(np.arange(len(signs)), np.flatnonzero(np.diff(signs)) + 1)
    return [
        (edges[run[0]], edges[run[-1] + 1], fit.observed[run].sum(), fit.expected[run].sum())
        for run in runs
        if signs[run[0]]
    ]


def _shade_misfit(ax: Axes, fit: Fit, first: float, last: float, top: float) -> str:
    styles = {
        True: {"label": "More rows than expected", "fc": to_rgba("#F0E442", 0.35), "lw": 0},
        False: {"label": "Fewer rows than expected", "fc": "none", "lw": 0, "hatch": "////"},
    }
    runs = misfit_runs(fit)
    for low, high, observed, expected in runs:
        style: dict[str, Any] = styles[bool(observed > expected)]
        ends = np.clip([low, high], first, last)
        ax.fill_between(ends, top, ec=to_rgba(GREY, 0.35), zorder=0.5, **style)
        style["label"] = None
    return " The groups do not explain it in the marked stretches." if runs else ""


def _mixture_of_categories(data: Marker, values: Floats, shares: Floats, ax: Axes) -> str:
    names, table = data.frequencies(values)
    places, left = np.arange(len(names)), np.zeros(len(names))
    ax.barh(places - 0.19, table[0], 0.36, color=GREY)[0].set_label("Mixed sample")
    for index, name, part in _parts(list(data.groups), shares, shares[:, None] * table[1:]):
        ax.barh(places + 0.19, part, 0.36, left, color=canvas.colour(index))[0].set_label(name)
        left = left + part
    forest.value_lines(ax, names, len(values), data.name, max(left.max(), table[0].max()))
    return (
        "For each value, its share of the mixed sample (grey), and below that the share that the "
        "groups predict, split by group."
    )


def references(
    result: Estimate, ax: Axes, *, xlabel: Any = None, marker: Any = None, log: bool | None = None
) -> str:
    """Draw each group's references, and where two or more overlap."""
    data = Marker.of(result, marker, xlabel)
    labels = list(data.groups)[: len(COLOURS)]
    rest = f" The first {len(labels)} groups are drawn." if len(labels) < len(data.groups) else ""
    rest += _learnt(result)
    if (values := data.few_values()) is not None:
        names, table = data.frequencies(values)
        forest.bars(ax, labels, table[1 : len(labels) + 1])
        forest.value_lines(ax, names, len(values), data.name, table[1:].max())
        return f"How often each value occurs in each group's references.{rest}"
    ruler = Ruler(data, log, 1e4)
    x, curves = ruler.value(ruler.x), ruler.curves(data)[: len(labels)]
    for index, (label, curve) in enumerate(zip(labels, curves, strict=True)):
        ax.plot(x, curve, label=canvas.short(label), **canvas.stroke(index))
    ax.fill_between(x, np.sort(curves, axis=0)[-2], fc=PALE, lw=0, label="Overlap")
    ruler.finish(ax, data.name, 1.04 * curves.max())
    return (
        f"The smoothed references of each group. The more they overlap, the less a row tells.{rest}"
    )


def residuals(result: Estimate, ax: Axes, *, xlabel: Any = None) -> str:
    """Draw how far each cell of the test of fit is from what the references predict."""
    fit = result.fit
    places = np.arange(len(fit.residuals))
    far = np.abs(fit.residuals) >= _NOTABLE
    ax.axhspan(-_NOTABLE, _NOTABLE, fc=to_rgba(PALE, 0.5), lw=0, label="Usual range of chance")
    ax.bar(places, fit.residuals, 0.8, color=np.where(far, RED, BLUE))
    ax.axhline(0, color=canvas.ink(ax), linewidth=0.8)
    if fit.edges is None or result.categories:
        ax.set_xticks(places[:: len(places) // 16 + 1], places[:: len(places) // 16 + 1] + 1)
        name = "Cell of the test"
    else:
        ax.set_xticks(*_edge_ticks(fit.edges), fontsize=canvas.SMALL)
        marker = result.markers[0]
        name = canvas.marker_name(xlabel, marker if isinstance(marker, str) else "Value")
        name = f"{canvas.short(name, 36)}, at the cells' edges"
    ticks.space(ax)
    canvas.label_axes(ax, name, "Excess of rows (standard errors)")
    canvas.legend_above(ax, min(1.08 * fit.residuals.min(), -3), max(1.08 * fit.residuals.max(), 3))
    return (
        "The test of fit counts rows in cells. Each bar is the mixed sample's count less that "
        "which the groups predict; one in twenty leaves the grey range by chance."
    )


def _edge_ticks(edges: Floats) -> tuple[Any, list[str]]:
    """Label the cells' edges, with the digits that tell them apart."""
    for digits in range(3, 17):
        texts = [np.format_float_positional(x, digits, fractional=False, trim="-") for x in edges]
        if len(set(texts)) == len(texts):
            break
    return np.arange(len(edges)) + 0.5, texts
