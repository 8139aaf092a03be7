"""The data of one estimate, as the engine reads them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, InputError, as_numbers, as_weights, require_finite
from unmix.density.summary.cells import Cells, gather


class Source(Protocol):
    """What `kde` needs from rows in memory or from a summary of them."""

    @property
    def rows(self) -> int:
        """How many rows count."""

    @property
    def effective_size(self) -> float:
        """How many equally weighted rows would be as informative."""

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value."""

    def cells(self, width: float) -> Cells:
        """Return the data in cells of a width that is a power of two."""

    def values(self, origin: float = 0.0) -> tuple[Floats, Floats | None]:
        """Return new arrays of values less `origin`, and their masses unless all are 1."""

    def borrowed(self) -> tuple[NDArray[Any], Floats | None]:
        """Return the same without a copy, to be read and not kept."""

    def subsample(self) -> Floats:
        """Return about a thousand ascending values that show where the data lie."""

    def exact(self) -> tuple[NDArray[Any], Floats | None, Floats | None] | None:
        """Return the values, weights and counts, if they are still known."""

    def weighing(self) -> tuple[Floats, Floats] | None:
        """Return some values with their weights, if there are weights."""

    def moved(self, function: Callable[[Floats], Floats]) -> Source:
        """Return the same data with each value passed through a function."""

    @property
    def resolution(self) -> float:
        """The least Gaussian bandwidth at which the data are known well enough."""


class RowSource:
    """One column with its weights and counts. It borrows the caller's arrays: do not keep it.

    NaN and infinity are found by whichever pass reads the values first.
    """

    resolution = 0.0

    def __init__(self, x: Any, weights: Any = None, counts: Any = None) -> None:
        x = x if type(x) is np.ndarray and x.dtype.kind == "f" else as_numbers(x, "x")
        if x.ndim == 2 and x.shape[1] == 1:
            x = x[:, 0]
        if x.ndim != 1:
            raise InputError(f"x must be one column of values, but has shape {x.shape}.")
        if x.size == 0:
            raise InputError("x is empty; pass at least one value.")
        self.x: NDArray[Any] = x
        self.weights = None if weights is None else as_weights(weights, x.size)
        self.counts = None if counts is None else as_weights(counts, x.size, "counts", whole=True)
        self.mass = self.counts
        self.unit = 1.0  # what the weights have been divided by, lest their squares overflow
        self.kept: NDArray[np.bool_] | None = None  # the given rows that count, unless all do
        self._extent: tuple[float, float] | None = None
        self.rows, self.effective_size = x.size, float(x.size)
        self._finest: Cells | None = None
        if weights is not None or counts is not None:
            self._weigh()

    def _weigh(self) -> None:
        if self.weights is not None:
            largest = self.weights.max()
            if not 1e-50 < largest < 1e50:
                self.weights, self.unit = self.weights / largest, float(largest)
            self.mass = self.weights if self.counts is None else self.weights * self.counts
        assert self.mass is not None
        if self.mass.min() == 0:
            self.kept = kept = self.mass > 0
            if not kept.any():
                raise InputError("weights are 0 wherever counts are not, so no row counts.")
            require_finite(self.x, "x")
            self.x, self.mass = self.x[kept], self.mass[kept]
            self.weights = None if self.weights is None else self.weights[kept]
            self.counts = None if self.counts is None else self.counts[kept]
        self.rows = self.x.size if self.counts is None else int(self.counts.sum())
        self.effective_size = float(self.rows)
        if self.weights is not None:
            squares = np.einsum("i,i", self.mass, self.weights)
            self.effective_size = float(self.mass.sum() ** 2 / squares)

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value."""
        if self._extent is None:
            self._extent = float(self.x.min()), float(self.x.max())
            if not -np.inf < self._extent[0] <= self._extent[1] < np.inf:
                require_finite(self.x, "x")
        return self._extent

    def cells(self, width: float) -> Cells:
        """Return the rows in cells, reading them again only for finer cells than before."""
        if self._finest is None or self._finest.width > width:
            self._finest = gather(self.x, width, self.mass)
        return self._finest.coarsen(width)

    def values(self, origin: float = 0.0) -> tuple[Floats, Floats | None]:
        """Return a copy of the values, less `origin`, and of their masses."""
        values = np.subtract(self.x, origin, dtype=np.float64)
        return values, None if self.mass is None else self.mass.copy()

    def borrowed(self) -> tuple[NDArray[Any], Floats | None]:
        """Return the values and their masses."""
        return self.x, self.mass

    def subsample(self) -> Floats:
        """Return evenly spaced rows, sorted."""
        sample = self.x[:: self.x.size // 1024 | 1].astype(np.float64)
        sample.sort()
        if not -np.inf < sample[0] <= sample[-1] < np.inf:
            require_finite(self.x, "x")
        return sample

    def exact(self) -> tuple[NDArray[Any], Floats | None, Floats | None]:
        """Return the values, weights and counts."""
        return self.x, self.weights, self.counts

    def weighing(self) -> tuple[Floats, Floats] | None:
        """Return a copy of evenly spaced rows and their weights."""
        if self.weights is None:
            return None
        step = self.x.size // 2048 | 1
        return self.x[::step].astype(np.float64), self.weights[::step].copy()

    def moved(self, function: Callable[[Floats], Floats]) -> RowSource:
        """Return the same rows with each value passed through a function."""
        other = copy.copy(self)
        other.x, other._extent, other._finest = function(self.x.astype(np.float64)), None, None
        return other
