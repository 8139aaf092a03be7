"""One marker of an estimate: its rows, and the axis on which they are best drawn."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from unmix._checks import Floats, InputError
from unmix.density import kde
from unmix.density.bandwidth.choice import NoSpread
from unmix.report.plots import canvas, forest, ranges, ticks

if TYPE_CHECKING:
    from unmix.shares import Estimate

Column = tuple[Floats, Floats]  # values, and each one's share of its sample

_FEW_VALUES = 12
_FEW_ZEROS = 0.01
_PILE = 0.05  # of the mixed sample

_MARGIN = 0.05  # of the histogram's range, on each side


@dataclass(frozen=True)
class Marker:
    """One marker's rows in the mixed sample and in each group."""

    name: str
    mixed: Column
    groups: dict[Hashable, Column]
    categories: tuple[Any, ...] | None

    @classmethod
    def of(cls, result: Estimate, marker: Any, xlabel: Any) -> Marker:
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

    def without_piles(self) -> tuple[Marker, dict[float, Floats]]:
        """Take out rows piled up at a detection limit, whose bar would dwarf all others.

        Also return each pile's share of the mixed sample and then of each group.
        """
        columns, piles = [self.mixed, *self.groups.values()], {}
        for end in (np.min, np.max):
            values, weights = columns[0]
            at = values == end(values)
            if at.all() or at.sum() < 5 or weights[at].sum() < _PILE:
                continue
            if at.sum() > 4 * (values == end(values[~at])).sum():
                limit = float(end(values))
                piles[limit] = np.array([w[v == limit].sum() for v, w in columns])
                columns = [(v[v != limit], w[v != limit]) for v, w in columns]
        groups = dict(zip(self.groups, columns[1:], strict=True))
        return replace(self, mixed=columns[0], groups=groups), piles

    def frequencies(self, values: Floats) -> tuple[list[Any], Floats]:
        """Name the commonest values, and give their frequencies: mixed, then in each group."""
        table: Floats = np.array(
            [
                np.bincount(values.searchsorted(column), weights, len(values))
                for column, weights in (self.mixed, *self.groups.values())
            ]
        )
        names = list(self.categories or (f"{value:.10g}" for value in values))
        kept = np.sort(np.argsort(-table[0], kind="stable")[: forest.MOST_VALUES])
        return [names[i] for i in kept], table[:, kept]


def _suits_log(columns: list[Column]) -> bool:
    """Judge by the positive values, if only a few of the mixed rows, which come first, are not."""
    values, weights = columns[0]
    if weights[values <= 0].sum() < _FEW_ZEROS and all((v > 0).any() for v, _ in columns):
        columns = [(v[v > 0], w[v > 0]) for v, w in columns]
    return ranges.suits_log([ranges.of_rows(*column) for column in columns])


class Ruler:
    """The axis of a numeric marker: its scale, range and bins, all on the scale that is drawn."""

    def __init__(self, marker: Marker, log: bool | None, size: float) -> None:
        columns = [rows for rows in (marker.mixed, *marker.groups.values()) if len(rows[0])]
        laws = [ranges.of_rows(*column) for column in columns]
        self.log = _suits_log(columns) if log is None else log
        if self.log:
            if not all((values > 0).any() for values, _ in columns):
                raise InputError("log needs positive values in every sample; pass log=False.")
            laws = [ranges.of_rows(*self.place(column)) for column in columns]
        low, high = ranges.view(laws)
        narrowest = min(np.ptp(law(np.array([0.25, 0.75]))) for law in laws) or np.inf
        # Freedman and Diaconis' width, for the narrowest group and within legible limits.
        most = np.clip(3 * size**0.5, 12, 70)
        count = np.clip((high - low) * size ** (1 / 3) / (2 * narrowest), most / 3, most)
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
        first, last = self.edges[[0, -1]] + _MARGIN * self.width * count * np.array([-1, 1])
        # Values that press against 0 from above, as waiting times do, are not drawn across it.
        if not self.log and first < 0 and all(values.min() >= 0 for values, _ in columns):
            first, self.edges = 0.0, self.edges - min(start, 0)
        self.x = np.linspace(first, last, 500)

    def place(self, column: Column) -> Column:
        """Return rows on the drawn scale; a logarithmic one has no place for those up to 0."""
        values, weights = column
        return (np.log10(values[values > 0]), weights[values > 0]) if self.log else column

    def value(self, places: Floats) -> Floats:
        """Turn places on the drawn scale into values of the marker."""
        return 10**places if self.log else places

    def curves(self, marker: Marker) -> Floats:
        """Return each group's smoothed rows at `x`."""
        found = np.zeros((len(marker.groups), len(self.x)))
        bounds = (0.0 if self.x[0] == 0 and not self.log else None, None)
        for row, column in zip(found, marker.groups.values(), strict=True):
            values, weights = self.place(column)
            if not len(values):
                continue
            try:
                fitted = kde(values, weights=weights, bounds=bounds)
            except NoSpread:
                fitted = kde(values, weights=weights, bounds=bounds, bandwidth=0.4 * self.width)
            # Averaged over half a bin, a narrow peak is no taller than the eye expects of its bar.
            below = fitted.cdf(self.x[:, None] + self.width * np.array([-0.25, 0.25]))
            room = np.minimum(self.x - fitted.bounds[0], self.width / 4) + self.width / 4
            row[:] = weights.sum() * (below[:, 1] - below[:, 0]) / room
        return found

    def finish(self, ax: Axes, name: str, top: float) -> None:
        """Set the axes' scales and names, and add the legend."""
        ax.set_xscale("log" if self.log else "linear")
        ax.set_xlim(*self.value(self.x[[0, -1]]))
        if self.log:
            canvas.plain_log(ax.xaxis)
            name = f"{canvas.short(name, 48)} (log scale)"
        canvas.label_axes(ax, name, "Density per tenfold step" if self.log else "Density")
        ticks.space(ax)
        canvas.legend_above(ax, 0, top)
