"""What stands behind a `JointDensity`: a proper density of several columns."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from unmix._checks import Floats, InputError
from unmix.density.multi.layout import Layout
from unmix.density.multi.table import moments, spread_picks

_DRAWS = 20_000  # that stand in for a mesh where none is fine enough
_MANY_DRAWS = 2**18
_MOST_POINTS = 2**22  # to which a grid grows by itself
_FAIR_MISS, _WORST_MISS = 0.02, 0.1  # of the mass, by a grid's trapezoid sum
_STARTS = 256  # rows from which modes are sought


class Law(ABC):
    """A density of mass 1. Points are finite rows; `root` shapes its typical kernel."""

    root: Floats
    layout: Layout

    @abstractmethod
    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the density."""

    @abstractmethod
    def cdf(self, t: Floats) -> Floats:
        """Return the mass below points, which may be infinite."""

    @abstractmethod
    def on_grid(self, axes: Sequence[Floats]) -> Floats:
        """Return the density at every combination of ascending values."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return random points as rows."""

    @abstractmethod
    def modes(self, least: float) -> Floats:
        """Return the local maxima over `least` of the highest, highest first."""

    @property
    @abstractmethod
    def rows(self) -> tuple[Floats, Floats | None]:
        """The rows, and their shares of the mass unless these are equal."""

    def pdf(self, t: Floats) -> Floats:
        """Return the density."""
        return np.exp(self.log(t))

    def signed(self, t: Floats) -> Floats:
        """Return the sum before its positive part is taken."""
        return self.pdf(t)

    def axes(self, sizes: list[int]) -> list[Floats]:
        """Return the axes of a grid that resolves the bulk."""
        return self.layout.axes(sizes)

    def span(self) -> tuple[Floats, Floats]:
        """Return the extent of the rows with a margin, within the bounds."""
        return self.layout.span()

    def heights(self, levels: Floats) -> Floats:
        """Return the values of the density above which given shares of its mass lie."""
        return np.quantile(self._at_draws, 1 - levels)

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the covariance."""
        return self.drawn_moments()

    @cached_property
    def draws(self) -> Floats:
        """The same random points every time."""
        return self.draw(_DRAWS, np.random.default_rng(0))

    @cached_property
    def _at_draws(self) -> Floats:
        return self.pdf(self.draws)

    def drawn_moments(self) -> tuple[Floats, Floats]:
        """Return `moments` from draws, with an error of about 0.2% of a standard deviation."""
        return moments(self.draw(_MANY_DRAWS, np.random.default_rng(0)))

    def starts(self) -> Floats:
        """Return some rows from all over the data."""
        rows = self.layout.sample[0]
        return rows[spread_picks(len(rows), _STARTS)]

    def refined(self, axes: Sequence[Floats]) -> tuple[tuple[Floats, ...], Floats]:
        """Return a grid, with more points if a thin ridge or peak slips between these."""
        values, dimensions = self.on_grid(axes), len(axes)
        # The tails of a ringing kernel hold mass beyond any picture.
        while dimensions <= 3 and self.layout.kernel.decay == math.inf:
            miss = abs(reduce(np.trapezoid, axes[::-1], values) - 1)
            largest = values.size * 2**dimensions > _MOST_POINTS
            if miss <= (_WORST_MISS if largest else _FAIR_MISS):
                break
            if largest:
                raise InputError(
                    "the density is too fine for a grid over the range of the rows, as when "
                    "columns are nearly collinear; replace a column by its residual on the others, "
                    "widen the bandwidth, or pass size for the values at points regardless."
                )
            axes = self.axes([2 * axis.size for axis in axes])
            values = self.on_grid(axes)
        return tuple(axes), values
