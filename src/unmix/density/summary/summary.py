"""A small stand-in for a column of any length."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError, as_numbers, as_whole, plural
from unmix._chunks import Stream, is_lazy
from unmix._result import Result
from unmix.data.markers import Schema
from unmix.data.reading import read_sample
from unmix.density.summary import sketch
from unmix.density.summary.cells import Cells
from unmix.density.summary.rows import RowSource

if TYPE_CHECKING:
    from unmix.density.univariate import Density

MAX_CELLS = 65_536
FEWEST_CELLS = 256
_ROWS_AT_ONCE = 2**22
_SQUARE_CELLS = 2048  # that show where the squared weights lie
_UNNAMED = Schema((0,))
_STRETCHES = 128  # of the line, in each of which weights are taken to be equally uneven


class Summary(Result):
    """What a density estimate needs of one column, in a bounded number of cells.

    Summaries take chunks and merge in any order, whatever ranges the chunks cover. They cannot be
    changed: `add` and `merge` return new ones. They pickle, to travel between workers that run the
    same version of unmix.

    Parameters
    ----------
    x : array_like, optional
        The first chunk. A Dask array or column, a Polars lazy frame or a memory-mapped array is
        read piece by piece.
    weights, counts : array_like, optional
        As in `unmix.kde`. Weights must be on one scale in all chunks.
    max_cells : int
        The most cells that it keeps, at 40 bytes each. Up to this many distinct values are kept
        exactly. Beyond, much-repeated values stay exact and cells widen first where rows are rare.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> rng = np.random.default_rng(0)
    >>> summary = unmix.Summary()
    >>> for _ in range(10):
    ...     summary = summary.add(rng.normal(size=100_000))
    >>> summary.rows
    1000000
    >>> print(summary.density(bandwidth=0.1).pdf(0).round(2))
    0.4
    """

    def __init__(
        self, x: Any = None, *, weights: Any = None, counts: Any = None, max_cells: int = MAX_CELLS
    ) -> None:
        self._max_cells = as_whole(max_cells, "max_cells", least=FEWEST_CELLS)
        self._sketch, self._rows, self._weighted = sketch.EMPTY, 0, False
        self._extent = math.inf, -math.inf
        self._total = self._norm = 0.0  # the sum of the weights, and the root of that of squares
        self._squares = sketch.EMPTY  # if weighted: the squared weights, scaled to sum to 1
        if is_lazy(x):
            from unmix.density.summary.stream import summarise

            stream = Stream(x, "x", {"weights": weights, "counts": counts})
            if len(stream.types) > 1:
                raise InputError(f"x must be one column of values, but has {len(stream.types):,}.")
            vars(self).update(vars(summarise(stream, self._max_cells)))
            return
        self._schema = _UNNAMED
        if x is None:
            return
        sample = read_sample(x, "x", empty=True, weights=weights, counts=counts)
        x, weights, counts = sample.only("weights", "counts").values, sample.weights, sample.counts
        if not x.size or _all_zero(weights, x.size) or _all_zero(counts, x.size):
            return
        self._schema = sample.schema
        rows = RowSource(x, weights, counts)
        self._rows, self._weighted, self._extent = rows.rows, weights is not None, rows.extent
        self._total = rows.unit * float(rows.rows if rows.mass is None else rows.mass.sum())
        self._norm = self._total / math.sqrt(rows.effective_size)
        for start in range(0, rows.x.size, _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            mass = None if rows.mass is None else rows.mass[part] * rows.unit
            chunk = sketch.of_rows(rows.x[part], mass, self._max_cells)
            self._sketch = sketch.combine([self._sketch, chunk], self._max_cells)
            if mass is not None and rows.weights is not None:
                squares = (mass / self._norm) * (rows.weights[part] * (rows.unit / self._norm))
                chunk = sketch.of_rows(rows.x[part], np.maximum(squares, 1e-100), _SQUARE_CELLS)
                self._squares = sketch.combine([self._squares, chunk], _SQUARE_CELLS)

    @property
    def rows(self) -> int:
        """How many rows count, repeats included."""
        return self._rows

    @property
    def effective_size(self) -> float:
        """``sum(w)**2 / sum(w**2)`` over the rows."""
        return (self._total / self._norm) ** 2 if self._weighted else float(self._rows)

    @property
    def weighted(self) -> bool:
        """Whether any chunk had weights."""
        return self._weighted

    @property
    def extent(self) -> tuple[Any, Any]:
        """The least and the greatest value."""
        self._require_rows()
        return self._schema.decode(self._extent[0]), self._schema.decode(self._extent[1])

    @property
    def schema(self) -> Schema:
        """The name of the column, and how it was coded if it held times."""
        return self._schema

    @property
    def max_cells(self) -> int:
        """The most cells that it keeps."""
        return self._max_cells

    @property
    def cell_count(self) -> int:
        """How many cells and exact values it keeps now."""
        return self._sketch.size

    @property
    def exact(self) -> bool:
        """Whether it still holds every distinct value."""
        return not self._sketch.levels

    def add(self, x: Any, *, weights: Any = None, counts: Any = None) -> Summary:
        """Return a summary of these rows and one more chunk, which may be empty.

        Examples
        --------
        >>> import unmix
        >>> unmix.Summary([1, 2]).add([2, 5], counts=[3, 1]).rows
        6
        """
        return self.merge(Summary(x, weights=weights, counts=counts, max_cells=self._max_cells))

    def merge(self, *others: Summary) -> Summary:
        """Return a summary of the rows of all, within the least `max_cells`. So does ``a + b``.

        Examples
        --------
        >>> import unmix
        >>> unmix.Summary([1, 2]).merge(unmix.Summary([1e9])).extent
        (1.0, 1000000000.0)
        """
        for other in others:
            if not isinstance(other, Summary):
                raise InputError(
                    f"merge takes summaries, not a {type(other).__name__}; pass rows to add."
                )
        parts = [self, *others]
        merged = Summary(max_cells=min(part._max_cells for part in parts))
        merged._sketch = sketch.combine([part._sketch for part in parts], merged._max_cells)
        schemas = [part._schema for part in parts if part._rows] or [_UNNAMED]
        if len(kinds := {str(each.times.get(0, "numbers")) for each in schemas}) > 1:
            raise InputError(
                f"The chunks hold {' and '.join(sorted(kinds))}; pass values of one kind."
            )
        merged._schema = schemas[0]
        merged._rows = sum(part._rows for part in parts)
        merged._weighted = any(part._weighted for part in parts)
        merged._extent = min(p._extent[0] for p in parts), max(p._extent[1] for p in parts)
        merged._total = math.fsum(part._total for part in parts)
        merged._norm = math.hypot(*(part._norm for part in parts))
        if merged._weighted:
            squares = [
                part._squares.scaled(share)
                if part._weighted
                else part._sketch.scaled(share / part._total)
                for part in parts
                if (share := (part._norm / merged._norm) ** 2) > 1e-30
            ]
            merged._squares = sketch.combine(squares, _SQUARE_CELLS)
        return merged

    def __add__(self, other: Summary) -> Summary:
        return self.merge(other) if isinstance(other, Summary) else NotImplemented

    def density(self, **options: Any) -> Density:
        """Return ``unmix.kde(self, **options)``.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.Summary([0.0]).density(bandwidth=1).pdf(0).round(4))
        0.3989
        """
        from unmix.density.api import kde

        return kde(self, **options)

    def bandwidth(self, rule: Any = "auto", **options: Any) -> float:
        """Return the bandwidth that a rule chooses. `options` are those of `unmix.kde`.

        Examples
        --------
        >>> import unmix
        >>> 0.5 < unmix.Summary([1, 2, 3, 4, 5]).bandwidth("scott") < 2
        True
        """
        return self.density(bandwidth=rule, **options).bandwidth

    def representatives(self) -> tuple[Floats, Floats]:
        """Return ascending values, and the count of rows that each stands for.

        They are the data themselves while the summary is `exact`, with times as numbers. Otherwise
        two values stand for each cell. The counts are whole numbers that sum to `rows`, unless the
        summary is `weighted`; then they are sums of weights.

        Examples
        --------
        >>> import unmix
        >>> unmix.Summary([2, 1, 2]).representatives()
        (array([1., 2.]), array([1., 2.]))
        """
        self._require_rows()
        values, mass = self._sketch.points()
        if not self._weighted:
            mass = np.diff(np.rint(np.cumsum(mass)), prepend=0.0)
        return np.clip(values[mass > 0], *self._extent), mass[mass > 0]

    def table(self) -> dict[str, Any]:
        """Return `representatives` as the columns ``value`` and ``count`` or ``weight``."""
        values, mass = self.representatives()
        return {"value": values, "weight" if self._weighted else "count": mass}

    def __sizeof__(self) -> int:
        # Dask weighs by this what it costs to keep and to move a result.
        parts = self._sketch, self._squares
        return object.__sizeof__(self) + sum(40 * p.size - 24 * p.values.size for p in parts)

    def __str__(self) -> str:
        if not self._rows:
            return "Summary of no rows."
        axis = self._schema.times.get(0)
        low, high = map(axis.text if axis else "{:g}".format, self._extent)
        held = plural(self.cell_count, "exact value" if self.exact else "cell")
        return f"Summary of {plural(self._rows, 'row')} from {low} to {high}, in {held}."

    def _require_rows(self) -> None:
        if not self._rows:
            raise InputError(
                "The summary is empty; keep what add returns: summary = summary.add(chunk)."
            )


class StandIns(NamedTuple):
    """Values that each stand for `counts` rows, whose mean weight is `weights`.

    Their mean squared weight is ``weights**2 * unevenness``. Without weights both are None.
    """

    values: Floats
    counts: Floats
    weights: Floats | None = None
    unevenness: Floats | None = None


def stand_ins(summary: Summary) -> StandIns:
    """Return a summary's representatives with what the variance of a mean over them needs."""
    values, mass = summary.representatives()
    if not summary.weighted:
        return StandIns(values, mass)
    mass = mass / mass.sum()
    stretch = np.arange(values.size) * min(_STRETCHES, values.size) // values.size
    places, squares = summary._squares.points()
    nearest = (values[1:] / 2 + values[:-1] / 2).searchsorted(places)
    ratio = np.bincount(stretch[nearest], squares, stretch[-1] + 1) / np.bincount(stretch, mass)
    unevenness = np.where(ratio > 0, ratio, 1)[stretch] * summary.rows / summary.effective_size
    weights = np.full(values.size, summary._total / summary.rows)
    return StandIns(values, mass * summary.rows, weights, unevenness)


def clipped(summary: Summary, low: float | None, high: float | None) -> Summary:
    """Return the summary with values beyond a limit put at the limit. None is no limit."""
    limits = -math.inf if low is None else low, math.inf if high is None else high
    other = copy.copy(summary)
    other._sketch, other._squares = (s.clipped(*limits) for s in (other._sketch, other._squares))
    least, greatest = np.clip(summary._extent, *limits).tolist()
    other._extent = least, greatest
    return other


def _all_zero(weights: Any, rows: int) -> bool:
    """Tell a chunk in which no row counts, which is no error in a stream."""
    return (
        weights is not None
        and np.size(weights) == rows
        and not as_numbers(weights, "weights").any()
    )


class Summarised:
    """A summary as the engine reads it."""

    def __init__(self, summary: Summary) -> None:
        summary._require_rows()
        self.extent, self._sketch = summary._extent, summary._sketch
        self.rows, self.effective_size = summary.rows, summary.effective_size
        self._weighted = summary.weighted

    def cells(self, width: float) -> Cells:
        """Return the data in cells of one width."""
        return self._sketch.cells(width)

    def values(self, origin: float = 0.0) -> tuple[Floats, Floats]:
        """Return the exact values and the Gauss nodes of the cells, less `origin`."""
        return self._sketch.points(origin)

    borrowed = values

    def exact(self) -> tuple[Floats, None, Floats] | None:
        """Return values, weights and counts, if the rows can still be told."""
        if self._weighted or self._sketch.levels:
            return None
        return self._sketch.values, None, self._sketch.mass

    def subsample(self) -> Floats:
        """Return evenly spaced quantiles."""
        values, mass = self.values()
        below = np.cumsum(mass)
        return values[below.searchsorted(np.linspace(0, below[-1], 1026)[1:-1])]

    def weighing(self) -> None:
        """Say nothing of how weights vary with place, which a summary does not keep."""

    def moved(self, function: Callable[[Floats], Floats]) -> Summarised:
        """Return the same data with each value passed through a function."""
        values, mass = self.values()
        values = function(values)
        other = copy.copy(self)
        other.extent = float(values.min()), float(values.max())
        other._sketch = sketch.of_rows(values, mass, values.size)
        other._weighted = self.exact() is None
        return other

    @property
    def resolution(self) -> float:
        """The width that the cells of all but 1% of the data stay within."""
        levels = self._sketch.levels
        spare = 0.01 * (self._sketch.mass.sum() + sum(level.mass.sum() for level in levels))
        for level in reversed(levels):
            spare -= level.mass.sum()
            if spare < 0:
                return level.width
        return 0.0
