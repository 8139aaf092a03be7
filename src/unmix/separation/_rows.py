"""A group given by its rows on one marker."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats, InputError
from unmix.separation._tally import tally

SKETCH_ROWS = 2**11
SORTED_ROWS = 2**13  # up to here all rows are sorted, so their order changes nothing at all
# Steps of the golden ratio spread evenly over the rows and fall in with no period of theirs.
_SPREAD = np.sort(np.arange(SKETCH_ROWS) * 0.6180339887498949 % 1)


class Sketch(NamedTuple):
    """The distinct values of a sample, or of a part of it, with their mass and number of rows."""

    values: Floats
    mass: Floats
    rows: Floats


@dataclass(frozen=True, eq=False)
class Rows:
    """Finite values, each with an optional weight and number of repeats, both above 0."""

    values: Floats
    weights: Floats | None
    counts: Floats | None
    size: float

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, counts: Floats | None, name: str) -> Rows:
        """Drop the rows that do not count, and find the effective size (Σw)²/Σw²."""
        size = float(len(values))
        if weights is not None or counts is not None:
            weights = None if weights is None else weights / weights.max()
            mass = _product(weights, counts)
            if not (kept := mass > 0).all():
                values, mass = values[kept], mass[kept]
                weights, counts = (v if v is None else v[kept] for v in (weights, counts))
            total = size = float(mass.sum())
            if weights is not None and total:
                size = total**2 / float(mass @ weights)
        if size <= 1:
            found = "only one row" if size else "no row"
            raise InputError(f"{name} has {found} that counts; a group needs at least 2.")
        return cls(values, weights, counts, size)

    @classmethod
    def of_summary(cls, values: Floats, mass: Floats, size: float, name: str) -> Rows:
        """Take a summary's points as repeats of equal rows, as many as its effective size."""
        return cls.of(values, None, mass * (size / mass.sum()) if values.size else mass, name)

    @property
    def mass(self) -> Floats:
        """Each row's weight times its repeats."""
        if self.weights is None and self.counts is None:
            return np.ones(len(self.values))
        return _product(self.weights, self.counts)

    def sketch(self) -> Sketch:
        """Sort the rows, or those of a large sample at even steps of weight."""
        values, plain = self.values, self.weights is None and self.counts is None
        if values.size > SORTED_ROWS:
            if plain:
                return _distinct(values[(_SPREAD * values.size).astype(np.intp)])
            total = self.mass.cumsum()
            picked, times = np.unique(total.searchsorted(_SPREAD * total[-1]), return_counts=True)
            rows = np.ones(picked.size) if self.counts is None else self.counts[picked]
            return _merge(values[picked], times, np.minimum(rows, times))
        if plain:
            return _distinct(values)
        return _merge(values, self.mass, self.counts)

    def tally(self, edges: Floats) -> tuple[Floats, Floats]:
        """Return each cell's share of the weight, and the sum of its rows' squared shares."""
        plain = self.weights is None and self.counts is None
        if self.values.size > 1000 and (self.weights is None or self.counts is None):
            mass, squares = tally(self.values, None if plain else self.mass, edges)
        else:
            cell = edges.searchsorted(self.values, side="right")
            mass = squares = np.bincount(cell, None if plain else self.mass, edges.size + 1)
            if self.weights is not None:
                squares = np.bincount(cell, self.mass * self.weights, edges.size + 1)
        total = float(mass.sum())
        if self.weights is None:
            return mass / total, mass / (total * self.size)
        return mass / total, squares / total**2


def _product(weights: Floats | None, counts: Floats | None) -> Floats:
    given = [factor for factor in (weights, counts) if factor is not None]
    return given[0] if len(given) == 1 else given[0] * given[1]


def _distinct(values: Floats) -> Sketch:
    values = values.astype(np.float64)
    values.sort()
    new = np.ones(values.size + 1, dtype=bool)
    np.not_equal(values[1:], values[:-1], out=new[1:-1])
    starts = new.nonzero()[0]
    rows = (starts[1:] - starts[:-1]).astype(float)
    return Sketch(values[starts[:-1]], rows / values.size, rows)


def _merge(values: Floats, mass: np.ndarray, rows: Floats | None) -> Sketch:
    distinct, index = np.unique(values.astype(np.float64), return_inverse=True)
    return Sketch(
        distinct, np.bincount(index, mass) / mass.sum(), np.bincount(index, rows).astype(float)
    )
