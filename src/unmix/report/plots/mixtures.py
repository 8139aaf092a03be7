"""The mixed sample over the mixture of its references, and where the two differ."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba

from unmix._checks import Floats, InputError
from unmix._result import percent
from unmix.density import kde
from unmix.report.plots import canvas, forest, ranges
from unmix.report.plots.canvas import BLUE, COLOURS, GREY, PALE, RED

Column = tuple[Floats, Floats]  # values, and weights that sum to 1

_FEW_VALUES = 12
_MOST_CATEGORIES = 24
_NOTABLE = 2.0  # standard errors


@dataclass(frozen=True)
class Marker:
    """One marker's rows in the mixed sample and in each group."""

    name: str
    mixed: Column
    groups: dict[Hashable, Column]
    categories: tuple[Any, ...] | None

    @classmethod
    def of(cls, result: Any, marker: Any, xlabel: Any) -> Marker:
        """Take a marker from an estimate; by default, the first."""
        markers = result.markers
        if marker is not None and marker not in markers:
            raise InputError(f"marker must be one of {list(markers)}, not {marker!r}.")
        place = 0 if marker is None else markers.index(marker)
        marker = markers[place]
        unnamed = "Value" if len(markers) == 1 else f"Marker {marker}"
        name = marker if isinstance(marker, str) else unnamed
        name = canvas.marker_name(xlabel, name, 0 if isinstance(xlabel, str) else place)
        mixed = result.column(marker)
        groups = {group: result.column(marker, group) for group in result.shares}
        if not all(len(values) for values, _ in (mixed, *groups.values())):
            raise InputError(f"A sample has no value of {marker!r}; pass another marker.")
        return cls(name, mixed, groups, result.categories.get(marker))

    def few_values(self) -> Floats | None:
        """Return the distinct values, if they are categories or few enough to draw one by one."""
        if self.categories is not None:
            return np.arange(len(self.categories), dtype=float)
        columns = [values for values, _ in (self.mixed, *self.groups.values())]
        if len(np.unique(np.concatenate([values[:1000] for values in columns]))) > _FEW_VALUES:
            return None
        found = np.unique(np.concatenate(columns))
        rows = sum(map(len, columns))
        return found if len(found) <= min(_FEW_VALUES, rows / 2) else None

    def frequencies(self, values: Floats) -> tuple[list[Any], Floats]:
        """Return the values' names and their frequencies: the mixed sample's, then each group's."""
        table = np.array(
            [
                np.bincount(values.searchsorted(column), weights, len(values))
                for column, weights in (self.mixed, *self.groups.values())
            ]
        )
        names = list(self.categories or (f"{value:.10g}" for value in values))
        if len(names) <= _MOST_CATEGORIES:
            return names, table
        kept, rest = np.split(np.argsort(-table[0], kind="stable"), [_MOST_CATEGORIES - 1])
        table = np.column_stack([table[:, kept], table[:, rest].sum(axis=1)])
        return [*(names[i] for i in kept), f"{len(rest):,} others"], table


class Ruler:
    """The axis of a numeric marker: its scale, range and bins, all on the scale that is drawn."""

    def __init__(self, marker: Marker, log: bool | None, size: float) -> None:
        columns = [marker.mixed, *marker.groups.values()]
        laws = [ranges.of_rows(*column) for column in columns]
        self.log = ranges.suits_log(laws) if log is None else log
        if self.log:
            if not all((values > 0).any() for values, _ in columns):
                raise InputError("log needs positive values in every sample; pass log=False.")
            laws = [ranges.of_rows(*self.place(column)) for column in columns]
        low, high = ranges.view(laws)
        narrowest = min(np.ptp(law(np.array([0.25, 0.75]))) for law in laws) or np.inf
        # Freedman and Diaconis' width, for the narrowest group and within legible limits.
        most = np.clip(3 * size**0.5, 12, 70)
        count = np.clip((high - low) * size ** (1 / 3) / (2 * narrowest), most / 2, most)
        self.width = (high - low) / count or 1.0
        start = low - self.width / 2
        # Bins of rounded values each take equally many of them, or they would look like a comb.
        distinct = np.unique(marker.mixed[0][:5000])
        if not self.log and 1 < len(distinct) < 0.8 * len(marker.mixed[0][:5000]):
            step = np.median(np.diff(distinct))
            self.width = step * np.ceil(self.width / step)
            start = low - step / 2
        count = int((high - start) / self.width) + 1
        self.edges = start + self.width * np.arange(count + 1)
        self.x = np.linspace(*ranges.padded(self.edges[0], self.edges[-1], 0.04), 500)

    def place(self, column: Column) -> Column:
        """Return rows on the drawn scale; a logarithmic one has no place for those up to 0."""
        values, weights = column
        return (np.log10(values[values > 0]), weights[values > 0]) if self.log else column

    def value(self, places: Floats) -> Floats:
        """Turn places on the drawn scale into values of the marker."""
        return 10**places if self.log else places

    def curve(self, column: Column) -> Floats:
        """Smooth a group's rows, no more finely than the bins, so that peaks match the bars."""
        values, weights = self.place(column)
        uneven = weights if np.ptp(weights) > 0 else None
        bandwidth = 0.4 * self.width
        if np.ptp(values) > 0:
            fitted = kde(values, weights=uneven)
            if fitted.bandwidth >= bandwidth:
                return weights.sum() * fitted.pdf(self.x)
        return weights.sum() * kde(values, weights=uneven, bandwidth=bandwidth).pdf(self.x)

    def finish(self, ax: Any, name: str, top: float) -> None:
        """Set the axes' scales and names, and add the legend."""
        ax.set_xscale("log" if self.log else "linear")
        ax.set_xlim(*self.value(self.x[[0, -1]]))
        if self.log:
            canvas.plain_log(ax.xaxis)
            name = f"{canvas.short(name, 48)} (log scale)"
        canvas.label_axes(ax, name, "Density per tenfold step" if self.log else "Density")
        canvas.legend_above(ax, 0, top)


def mixture(
    result: Any, ax: Any, *, xlabel: Any = None, marker: Any = None, log: bool | None = None
) -> str:
    """Draw the mixed rows, and the references scaled by their estimated shares."""
    data, shares = Marker.of(result, marker, xlabel), result.shares.mean()
    if (values := data.few_values()) is not None:
        return _mixture_of_categories(data, values, shares, ax)
    ruler = Ruler(data, log, result.effective_size)
    places, weights = ruler.place(data.mixed)
    span = ruler.edges[0], ruler.edges[-1]
    mass = np.histogram(places, len(ruler.edges) - 1, span, weights=weights)[0]
    bars, x = mass / ruler.width, ruler.value(ruler.x)
    curves = shares[:, None] * [ruler.curve(column) for column in data.groups.values()]
    total = curves.sum(axis=0)
    ax.plot(x, total, color=canvas.ink(ax), linewidth=1.1, zorder=3, label="Fitted mixture")
    for index, name, curve in _parts(list(data.groups), shares, curves):
        ax.plot(x, curve, label=name, **canvas.stroke(index) | {"linewidth": 2})
    ax.stairs(bars, ruler.value(ruler.edges), fill=True, color=PALE, label="Mixed sample")
    top = 1.04 * max(bars.max(), total.max())
    misfit = _shade_misfit(ax, result.fit, x[0], x[-1], top)
    ruler.finish(ax, data.name, top)
    canvas.footnote(ax, ranges.off_axis(1 - mass.sum(), "the mixed rows"))
    return (
        "The mixed sample (bars), each group's references scaled by its estimated share, and "
        f"their sum.{misfit}"
    )


def _parts(labels: list[Any], shares: Floats, parts: Floats) -> list[tuple[int, str, Floats]]:
    """Name each group's part of the mixture; past the colours, the smallest are drawn as one."""
    names = [f"{canvas.short(g, 22)}, {percent(p)}" for g, p in zip(labels, shares, strict=True)]
    if len(labels) <= len(COLOURS):
        return list(zip(range(len(labels)), names, parts, strict=True))
    kept, rest = np.split(np.argsort(-shares, kind="stable"), [len(COLOURS) - 1])
    others = len(kept), f"{len(rest)} others, {percent(shares[rest].sum())}", parts[rest].sum(0)
    return [*((index, names[k], parts[k]) for index, k in enumerate(sorted(kept))), others]


def misfit_runs(fit: Any) -> list[tuple[float, float, float, float]]:
    """Return (low, high, observed, expected) for each stretch where a failed fit is far out."""
    if fit.ok or fit.edges is None:
        return []
    sizes = np.abs(fit.residuals)
    signs = np.sign(fit.residuals) * (sizes >= min(_NOTABLE, sizes.max()))
    edges = np.array([-np.inf, *fit.edges, np.inf])
    runs = np.split(np.arange(len(signs)), np.flatnonzero(np.diff(signs)) + 1)
    return [
        (edges[run[0]], edges[run[-1] + 1], fit.observed[run].sum(), fit.expected[run].sum())
        for run in runs
        if signs[run[0]]
    ]


def _shade_misfit(ax: Any, fit: Any, first: float, last: float, top: float) -> str:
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
    return " Shading and hatching mark where the references do not explain it." if runs else ""


def _mixture_of_categories(data: Marker, values: Floats, shares: Floats, ax: Any) -> str:
    names, table = data.frequencies(values)
    places, left = np.arange(len(names)), np.zeros(len(names))
    ax.barh(places - 0.19, table[0], 0.36, color=GREY)[0].set_label("Mixed sample")
    for index, name, part in _parts(list(data.groups), shares, shares[:, None] * table[1:]):
        ax.barh(places + 0.19, part, 0.36, left, color=canvas.colour(index))[0].set_label(name)
        left = left + part
    _finish_categories(ax, names, data.name, 1.04 * max(left.max(), table[0].max()))
    return (
        "For each value, its share of the mixed sample (grey), and below that the share that the "
        "references predict, split by group."
    )


def _finish_categories(ax: Any, names: list[Any], marker: str, most: float) -> None:
    ax.set_xlim(0, min(most, 1))
    canvas.in_percent(ax.xaxis)
    forest.lines(ax, names, "Share of rows", marker, 1.2 if len(names) < 10 else 0.7)
    forest.key_above(ax, len(names))


def references(
    result: Any, ax: Any, *, xlabel: Any = None, marker: Any = None, log: bool | None = None
) -> str:
    """Draw each group's references, and where two or more overlap."""
    data = Marker.of(result, marker, xlabel)
    labels = list(data.groups)[: len(COLOURS)]
    rest = f" The first {len(labels)} groups are drawn." if len(labels) < len(data.groups) else ""
    if (values := data.few_values()) is not None:
        names, table = data.frequencies(values)
        forest.bars(ax, labels, table[1 : len(labels) + 1])
        _finish_categories(ax, names, data.name, 1.04 * table[1:].max())
        return f"How often each value occurs in each group's references.{rest}"
    ruler = Ruler(data, log, 1e4)
    x, curves = ruler.value(ruler.x), np.array([ruler.curve(data.groups[g]) for g in labels])
    for index, (label, curve) in enumerate(zip(labels, curves, strict=True)):
        ax.plot(x, curve, label=canvas.short(label), **canvas.stroke(index))
    ax.fill_between(x, np.sort(curves, axis=0)[-2], fc=PALE, lw=0, label="Overlap")
    ruler.finish(ax, data.name, 1.04 * curves.max())
    return (
        f"The smoothed references of each group. The more they overlap, the less a row tells.{rest}"
    )


def residuals(result: Any, ax: Any, *, xlabel: Any = None) -> str:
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
    canvas.label_axes(ax, name, "Excess of rows (standard errors)")
    canvas.legend_above(ax, min(1.08 * fit.residuals.min(), -3), max(1.08 * fit.residuals.max(), 3))
    return (
        "The test of fit counts rows in cells. Each bar is the mixed sample's count less that "
        "which the references predict; one in twenty leaves the grey range by chance."
    )


def _edge_ticks(edges: Floats) -> tuple[Floats, list[str]]:
    """Label as many of the cells' edges as fit, with the digits that tell them apart."""
    for digits in range(3, 17):
        texts = [np.format_float_positional(x, digits, fractional=False, trim="-") for x in edges]
        if len(set(texts)) == len(texts):
            break
    step = sum(len(text) + 2 for text in texts) // 64 + 1
    return np.arange(len(edges))[::step] + 0.5, texts[::step]
