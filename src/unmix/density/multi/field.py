"""What a kernel sum of several columns must offer, for a `Law` to be made of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from unmix._checks import Floats
from unmix._threads import map_threads


class Field(ABC):
    """A kernel sum over rows of d columns. Points are finite, and given as (m, d) arrays."""

    # Whether `signed` is never negative and has mass 1 as it stands.
    proper: bool = True

    @property
    @abstractmethod
    def rows(self) -> tuple[Floats, Floats | None]:
        """The rows, and their shares of the mass unless these are equal."""

    @property
    @abstractmethod
    def extent(self) -> Floats:
        """The least value of each column, and below them the greatest."""

    @abstractmethod
    def signed(self, t: Floats) -> Floats:
        """Return the sum at points."""

    @abstractmethod
    def on_grid(self, axes: Sequence[Floats]) -> Floats:
        """Return the sum at every combination of ascending values."""

    @abstractmethod
    def below(self, offsets: Floats) -> Floats:
        """Return the mass of one kernel below each of some offsets, which may be infinite."""

    @abstractmethod
    def noise(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw from one kernel."""

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw from the sum, without any correction at bounds."""
        x, mass = self.rows
        return x[rng.choice(len(x), count, p=mass)] + self.noise(count, rng)

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the positive part of `signed`."""
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(self.signed(t), 0.0))

    def cdf(self, t: Floats) -> Floats:
        """Return the signed mass below points."""
        x = self.rows[0]
        return self._over_pairs(t, lambda points, rows: self.below(points[:, None] - x[rows]))

    def _over_pairs(self, t: Floats, pairs: Callable[[Floats, slice], Floats]) -> Floats:
        """Average ``pairs(points, rows)`` over the rows, in blocks that fit the cache."""
        x, mass = self.rows
        step = max(2**15 // len(x), 1)

        def work(first: int) -> Floats:
            points = t[first : first + step]
            total = np.zeros(len(points))
            for start in range(0, len(x), 2**15):
                rows = slice(start, start + 2**15)
                values = pairs(points, rows)
                total += values.sum(axis=1) / len(x) if mass is None else values @ mass[rows]
            return total

        return np.concatenate(map_threads(work, range(0, len(t), step)))
