"""The adaptive estimate as a curve."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from unmix._checks import Floats
from unmix.density.adaptive.bands import START
from unmix.density.adaptive.warp import Warp
from unmix.density.bandwidth.points import Points
from unmix.density.curve import Curve
from unmix.density.periodic import wrap
from unmix.density.pieces import Pieces, fit


class AdaptiveCurve(Curve):
    """A cubic spline with positive coefficients in the warped variable, of mass 1."""

    def __init__(
        self,
        points: Points,
        h: float,
        warp: Warp,
        ends: tuple[float, float],
        coef: Floats,
        bounds: tuple[float, float],
        periodic: bool,
    ) -> None:
        self._points, self._warp, self._ends, self._periodic = points[:2], warp, ends, periodic
        self._count, self._h = coef.size - 3, h
        self._step = (ends[1] - ends[0]) / self._count
        masses = (coef[:-3] + 11 * (coef[1:-2] + coef[2:-1]) + coef[3:]) / 24
        self._coef = coef / masses.sum()
        self.support, self.scale = bounds, h / 2
        # Pictures go on until a millionth of the mass is left, but not far past a lone outlier.
        faint = np.cumsum(masses).searchsorted(masses.sum() * np.array([1e-6, 1 - 1e-6]))
        outer = warp.backward(ends[0] + self._step * np.array([0, *faint, self._count]))
        first, last = points.values[0], points.values[-1]
        self.margin = float(min(max(first - outer[1], outer[2] - last, h), 30 * h))
        self.reach = float(max(first - outer[0], outer[3] - last, self.margin))

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The data."""
        return self._points

    def fold(self, t: Floats) -> Floats:
        """Wrap periodic points into the bounds."""
        return wrap(t, self.support) if self._periodic else t

    def signed(self, t: Floats) -> Floats:
        """Return the density."""
        spline, stretch, fall = self._factors(t)
        return spline / stretch / self._step * np.exp(fall)

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the density, which is finite within the bounds."""
        spline, stretch, fall = self._factors(t)
        return np.log(spline) - np.log(stretch) - math.log(self._step) + fall

    def _factors(self, t: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the spline, dx/du, and the log of a Gaussian fall beyond the grid."""
        t = self.fold(t)
        u, stretch = self._warp.forward(t)
        place = (u - self._ends[0]) / self._step
        inside = np.clip(place, 0, self._count)
        fall = -0.5 * ((place - inside) * (self._step / (START * self._h))) ** 2
        fall[(t < self.support[0]) | (t > self.support[1])] = -np.inf
        node = np.minimum(inside.astype(np.intp), self._count - 1)
        v, coef = inside - node, self._coef
        a, b, c, d = coef[node], coef[1:][node], coef[2:][node], coef[3:][node]
        cubic = 3 * (c - a) + v * (3 * (a + c) - 6 * b + v * (d - a + 3 * (b - c)))
        return (a + 4 * b + c + v * cubic) / 6, stretch, fall

    @property
    def knots(self) -> Floats:
        """The knots, within the bounds."""
        knots = self._warp.backward(np.linspace(*self._ends, self._count + 1))
        return np.unique(np.clip(knots, *self.support))

    @cached_property
    def pieces(self) -> Pieces:
        """One polynomial between each two knots."""
        knots = self.knots
        return fit(self.signed, knots[:-1], knots[1:])
