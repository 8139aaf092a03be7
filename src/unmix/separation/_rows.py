"""A group given by its rows on one marker."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix._codes import distinct
from unmix.data.rows import Rows, effective_sizes, error_terms, totals_by
from unmix.separation._tally import tally

SKETCH_ROWS = 2**11
SORTED_ROWS = 2**13  # up to here all rows are sorted, so their order changes nothing at all
_COMPILED_ROWS = 2**16  # below this, NumPy is about as quick and has nothing to compile
# Steps of the golden ratio spread evenly over the rows and fall in with no period of theirs.
_SPREAD = np.sort(np.arange(SKETCH_ROWS) * 0.6180339887498949 % 1)


class SortedSample(NamedTuple):
    """The distinct values of a sample, or of a part of it, with their mass and number of rows."""

    values: Floats
    mass: Floats
    rows: Floats


@dataclass(frozen=True, eq=False)
class Observed:
    """Finite values, each with an optional weight and number of repeats, both above 0.

    `values` is (rows, markers) until `at` has placed the rows on a line.
    """

    values: Floats
    weights: Floats | None
    counts: Floats | None
    size: float
    cluster: Ints | None = None

    @classmethod
    def of(
        cls,
        values: Floats,
        weights: Floats | None,
        counts: Floats | None,
        name: str,
        cluster: Ints | None = None,
    ) -> Observed:
        """Drop the rows that do not count, and find the effective size (Σw)²/Σw²."""
        size = float(len(values))
        if weights is not None or counts is not None:
            weights = None if weights is None else weights / weights.max()
            mass = _product(weights, counts)
            if not (kept := mass > 0).all():
                values, mass = values[kept], mass[kept]
                weights, counts = (v if v is None else v[kept] for v in (weights, counts))
                cluster = cluster if cluster is None else cluster[kept]
            total = size = float(mass.sum())
            if weights is not None and total:
                size = total**2 / float(mass @ weights)
        if size <= 1:
            found = "only one row" if size else "no row"
            raise InputError(f"{name} has {found} that counts; a group needs at least 2.")
        return cls(values, weights, counts, size, cluster)

    @classmethod
    def of_summary(cls, values: Floats, mass: Floats, size: float, name: str) -> Observed:
        """Take a summary's points as repeats of equal rows, as many as its effective size."""
        return cls.of(values, None, mass * (size / mass.sum()) if values.size else mass, name)

    @property
    def is_plain(self) -> bool:
        """Whether every row counts once."""
        return self.weights is None and self.counts is None

    @property
    def mass(self) -> Floats:
        """Each row's weight times its repeats."""
        if self.is_plain:
            return np.ones(len(self.values))
        return _product(self.weights, self.counts)

    def as_rows(self) -> Rows:
        """Return the rows with their design, and weights that add up to 1."""
        square = self.mass if self.weights is None else self.mass * self.weights
        values = self.values.reshape(len(square), -1)
        return Rows(values, self.mass, square, self.cluster).normalised()

    def error_terms(self, residuals: Floats) -> Floats:
        """Return Z, one row an independent unit, such that Z'Z is the covariance of a mean."""
        return error_terms(self.as_rows(), residuals)

    def at(self, places: Floats) -> Observed:
        """Return the rows at these places on a line, as many independent ones as they are worth.

        Clusters cost the design effect on the mean rank, which is seldom less than that on the
        share of rows beyond a cut-off.
        """
        if self.cluster is None:
            return replace(self, values=places)
        rows = self.as_rows()
        index = np.unique(places, return_inverse=True)[1]
        mass = np.bincount(index, rows.weight)
        # With the variance of an indicator, for which `effective_sizes` is made.
        ranks = 3**0.5 * (mass.cumsum() - mass / 2)[index, None]
        size = float(np.clip(effective_sizes(rows, ranks, 0 * index)[0], 2, self.size))
        counts = np.full(len(places), size / self.size) * (
            1 if self.counts is None else self.counts
        )
        return replace(self, values=places, counts=counts, size=size)

    def sketch(self) -> SortedSample:
        """Sort the rows, or those of a large sample at even steps of weight."""
        values, plain = self.values, self.is_plain
        if values.size > SORTED_ROWS:
            if plain:
                return _sorted(values[(_SPREAD * values.size).astype(np.intp)])
            total = self.mass.cumsum()
            picked, times = np.unique(total.searchsorted(_SPREAD * total[-1]), return_counts=True)
            rows = np.ones(picked.size) if self.counts is None else self.counts[picked]
            return _merge(values[picked], times, np.minimum(rows, times))
        if plain:
            return _sorted(values)
        return _merge(values, self.mass, self.counts)

    def tally(self, edges: Floats) -> tuple[Floats, Floats]:
        """Return each cell's share of the weight, and the sum of its rows' squared shares."""
        count, one_factor = self.values.size, self.weights is None or self.counts is None
        if self.is_plain and count <= _COMPILED_ROWS:
            ends = np.full(edges.size + 2, count)
            ends[0], ends[1:-1] = 0, np.sort(self.values).searchsorted(edges)
            rows = (ends[1:] - ends[:-1]).astype(np.float64)
            return self._shares(rows, rows)
        if one_factor and count > _COMPILED_ROWS and edges.size > 1:
            return self._shares(*tally(self.values, None if self.is_plain else self.mass, edges))
        return self.tally_cells(edges.searchsorted(self.values, side="right"), edges.size + 1)

    def tally_cells(self, cell: Ints, cells: int) -> tuple[Floats, Floats]:
        """Return what `tally` does, given each row's cell."""
        mass = squares = totals_by(cell, None if self.is_plain else self.mass, cells)
        if self.weights is not None:
            squares = totals_by(cell, self.mass * self.weights, cells)
        return self._shares(mass, squares)

    def _shares(self, mass: Floats, squares: Floats) -> tuple[Floats, Floats]:
        total = float(mass.sum())
        if self.weights is None:
            return mass / total, mass / (total * self.size)
        return mass / total, squares / total**2


def _product(weights: Floats | None, counts: Floats | None) -> Floats:
    given = [factor for factor in (weights, counts) if factor is not None]
    return given[0] if len(given) == 1 else given[0] * given[1]


def _sorted(values: Floats) -> SortedSample:
    found, rows = distinct(values)
    return SortedSample(found, rows / values.size, rows)


def _merge(values: Floats, mass: np.ndarray, rows: Floats | None) -> SortedSample:
    found, index = np.unique(values.astype(np.float64), return_inverse=True)
    return SortedSample(
        found, np.bincount(index, mass) / mass.sum(), np.bincount(index, rows).astype(float)
    )
