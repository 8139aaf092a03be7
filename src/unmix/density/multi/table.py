"""The rows of an estimate in several dimensions."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, InputError, Ints, require_finite
from unmix.density.summary.rows import RowSource

MOST_COLUMNS = 100
_SAMPLE = 2048


def spread_picks(size: int, most: int) -> Ints:
    """Pick at most `most` of `size` positions, one in each stretch, in step with no pattern."""
    if size <= most:
        return np.arange(size)
    steps = np.arange(most)
    starts = np.arange(most + 1) * size // most
    return starts[:-1] + (steps * 0.6180339887498949 % 1 * np.diff(starts)).astype(np.intp)


class Table:
    """An (n, d) array with its weights and counts. It may borrow the caller's arrays.

    NaN and infinity are found by whichever pass reads the values first.
    """

    def __init__(self, x: NDArray[Any], weights: Any = None, counts: Any = None) -> None:
        size, self.dimensions = x.shape
        if size == 0:
            raise InputError("x is empty; pass at least one row.")
        if self.dimensions > MOST_COLUMNS:
            raise InputError(f"x has {self.dimensions:,} columns; pass at most {MOST_COLUMNS}.")
        if weights is not None or counts is not None:
            require_finite(x, "x")
        first = RowSource(x[:, 0], weights, counts)
        self.x, self.mass = x if first.kept is None else x[first.kept], first.mass
        self.rows, self.effective_size = first.rows, first.effective_size
        self.total = float(len(x) if self.mass is None else self.mass.sum())

    def pick(self, most: int) -> tuple[Floats, Floats]:
        """Return a copy of at most `most` rows from all over the table, and their masses."""
        picks = spread_picks(len(self.x), most)
        rows = self.x.take(picks, axis=0) if self.x.flags.c_contiguous else self.x[picks]
        if not np.isfinite(rows).all():
            require_finite(self.x, "x")
        mass = np.ones(picks.size) if self.mass is None else self.mass[picks]
        return rows.astype(np.float64, copy=False), mass

    def require_finite(self) -> None:
        """Refuse NaN and infinity."""
        if not np.isfinite(self.extent).all():
            require_finite(self.x, "x")

    @cached_property
    def sample(self) -> tuple[Floats, Floats]:
        """Enough rows, with their masses, to show where the data lie."""
        return self.pick(_SAMPLE)

    @cached_property
    def centre(self) -> Floats:
        """A point amid the data. Measuring from it keeps the digits of data far from 0."""
        rows = self.sample[0]
        return np.partition(rows, len(rows) // 2, axis=0)[len(rows) // 2].copy()

    def own(self) -> None:
        """Check the rows, and replace what is borrowed by a copy."""
        self.x = np.array(self.x, dtype=np.float64, order="C")
        if not -np.inf < self.x.min() <= self.x.max() < np.inf:
            require_finite(self.x, "x")
        if self.mass is not None:
            self.mass, self.total = self.mass / self.total, 1.0

    @cached_property
    def extent(self) -> Floats:
        """The least value of each column, and below them the greatest."""
        # NumPy reduces long lines far faster than short ones, so fold 256 rows into one.
        whole = len(self.x) // 256 * 256
        low = high = self.x[whole:]
        if whole:
            lines = self.x[:whole].reshape(-1, 256 * self.dimensions)
            low = np.vstack([low, lines.min(axis=0).reshape(256, -1)])
            high = np.vstack([high, lines.max(axis=0).reshape(256, -1)])
        return np.array([low.min(axis=0), high.max(axis=0)], dtype=np.float64)


def in_bulk(x: Floats, low: Floats, high: Floats) -> Any:
    """Tell which rows are no gross outliers, given a low and a high quantile of each column."""
    room = np.where(high > low, 10 * (high - low), np.inf)
    return ((x >= low - room) & (x <= high + room)).all(axis=1)


def moments(
    x: NDArray[Any], mass: Floats | None = None, centre: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return the mean and covariance of weighted rows, reading a part at a time.

    Without a `centre` near the mean, from which to measure, a first pass finds one.
    """
    if centre is None:
        centre = moments(x, mass, x[0])[0]
    total, first, second = 0.0, np.zeros(centre.size), np.zeros((centre.size, centre.size))
    for start in range(0, len(x), 2**14):
        part = slice(start, start + 2**14)
        offsets = np.subtract(x[part].T, centre[:, None], order="C")
        weighted = offsets if mass is None else offsets * mass[part]
        total += offsets.shape[1] if mass is None else mass[part].sum()
        with np.errstate(over="ignore", invalid="ignore"):
            first += weighted.sum(axis=1)
            second += weighted @ offsets.T
    if not np.isfinite(second).all():
        require_finite(x, "x")
        raise InputError("x spreads over more than 1e150; rescale it, or remove such values.")
    first /= total
    return centre + first, second / total - first[:, None] * first
