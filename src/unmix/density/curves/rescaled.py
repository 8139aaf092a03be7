"""A kernel sum on another scale, as a density of the values themselves."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from unmix._checks import Floats
from unmix.density.curves.curve import KernelSum, Spline
from unmix.density.scales import Scale

_FARTHEST = 1e300


class Rescaled(Spline):
    """The density of x, given that of u."""

    def __init__(self, inner: KernelSum, scale: Scale, bounds: tuple[float, float]) -> None:
        self._inner, self.map, self.support, self.proper = inner, scale, bounds, inner.proper

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The inner sum's, as values of x."""
        values, mass = self._inner.points
        return self.map.backward(values), mass

    def covers(self, t: Floats) -> Any:
        """Tell where the inner sum counts."""
        return self._inner.covers(self.map.forward(t).clip(-_FARTHEST, _FARTHEST))

    def signed(self, t: Floats) -> Floats:
        """Return the sum times du/dx."""
        u, values = self.map.forward(t), np.zeros(t.size)
        if (inside := np.isfinite(u)).any():
            values[inside] = self._inner.signed(u[inside]) * self.map.slope(t[inside])
        return values

    def log(self, t: Floats) -> Floats:
        """Return the logarithm, as far into the tails as the inner sum does."""
        u, logs = self.map.forward(t), np.full(t.size, -np.inf)
        if (inside := np.isfinite(u)).any():
            logs[inside] = self._inner.log(u[inside]) + np.log(self.map.slope(t[inside]))
        return logs

    @cached_property
    def knots(self) -> Floats:
        """The ends of the inner sum's pieces."""
        pieces = self._inner.pieces
        ends = self.map.backward(np.append(pieces.left, pieces.right))
        return np.unique(ends.clip(-_FARTHEST, _FARTHEST).clip(*self.support))
