"""The adaptive estimate as a curve on the line, and on a circle."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats
from unmix.density.adaptive.logspline import evaluate
from unmix.density.bandwidth import Points
from unmix.density.circle import wrap
from unmix.density.curves.curve import Spline
from unmix.density.scales import LOG, LOG_DOWNWARDS, LOGIT, Scale

_GONE = np.array([12.0, 20.0, 39.0])  # tapers past the last row; floats reach 0 at the last
_BLEND = 1 / 8  # of a period, on each side of the seam


class SplinePart(NamedTuple):
    """A share of the mass, and the arrays of `logspline` that spread it."""

    share: float
    table: Floats
    ends: Floats

    def meets(self, end: int) -> bool:
        """Tell whether its knots reach the bound at `end`, 0 or -1."""
        return abs(self.table.item(end, 0) - self.ends.item(end, 0)) < 1e-3 * self.ends.item(end, 2)


class LogSpline(Spline):
    """A mixture of parts on one scale: the stretches of the data, and their atoms."""

    def __init__(
        self, points: Points, parts: Sequence[SplinePart], scale: Scale, bounds: tuple[float, float]
    ) -> None:
        self._points, self._parts, self.map, self.support = points[:2], parts, scale, bounds

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The data."""
        return self._points

    def _of(self, part: SplinePart, t: Floats, logarithm: bool) -> Floats:
        return evaluate(t, part.table, part.ends, *self.map, *self.support, logarithm)

    def signed(self, t: Floats) -> Floats:
        """Return the density."""
        if len(self._parts) == 1:
            return self._of(self._parts[0], t, False)
        return sum((p.share * self._of(p, t, False) for p in self._parts), np.zeros(t.size))

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the density, which is finite within the bounds."""
        total = np.full(t.size, -np.inf)
        for part in self._parts:
            total = np.logaddexp(total, np.log(part.share) + self._of(part, t, True))
        return total

    @cached_property
    def knots(self) -> Floats:
        """The knots of all the parts and the starts of their tapers."""
        u = [each for part in self._parts for each in (part.table[:, 0], part.ends[:, 1])]
        if len(self._parts) > 1:
            low, high = min(each[0] for each in u), max(each[-1] for each in u)
            tails = (p.ends[:, 1:2] + p.ends[:, 2:] * [-_GONE, _GONE] for p in self._parts)
            u += [tail.clip(low, high) for tail in tails]
        joined = np.concatenate(u, axis=None)
        joined.sort()
        knots = np.minimum(np.maximum(self.map.backward(joined), self.support[0]), self.support[1])
        # Knots that differ by rounding are one knot.
        apart = np.ones(knots.size, bool)
        np.greater(knots[1:] - knots[:-1], 1e-13 * np.abs(knots[1:]), out=apart[1:])
        return knots[apart]

    def open_far_bounds(self, given: tuple[float, float]) -> None:
        """Go back to the `given` bounds on each side where the estimate has died away before."""
        kind, (low, high) = self.map.kind, self.support
        # A logarithm keeps the bound that it is taken from.
        if kind not in (LOG, LOGIT) and not any(part.meets(0) for part in self._parts):
            low = given[0]
        if kind not in (LOG_DOWNWARDS, LOGIT) and not any(part.meets(-1) for part in self._parts):
            high = given[1]
        self.support = low, high


class Wrapped(Spline):
    """The middle turn of a fit to two turns of a circle, blended with itself at the `seam`."""

    proper = False

    def __init__(self, points: Points, turns: LogSpline, seam: float, bounds: tuple[float, float]):
        self._points, self._turns, self._seam, self.support = points[:2], turns, seam, bounds
        self._period = bounds[1] - bounds[0]

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The data."""
        return self._points

    def fold(self, t: Floats) -> Floats:
        """Wrap points into the bounds."""
        return wrap(t, self.support)

    def signed(self, t: Floats) -> Floats:
        """Return the density, up to a factor near 1."""
        return np.exp(self.log(t))

    def log(self, t: Floats) -> Floats:
        """Return its logarithm."""
        reach = _BLEND * self._period
        offset = (t - self._seam + reach) % self._period - reach
        logs = self._turns.log(self._seam + offset)
        near = np.flatnonzero(offset < reach)
        other = np.sin(np.pi / 4 * (1 - offset[near] / reach)) ** 2
        logs[near] += other * (
            self._turns.log(self._seam + self._period + offset[near]) - logs[near]
        )
        return logs + np.log(2)

    @cached_property
    def knots(self) -> Floats:
        """Those of the fit, wrapped, with the ends of the blend and the bounds."""
        blend = self._seam + self._period * np.linspace(-_BLEND, _BLEND, 9)
        return np.unique(self.fold(np.concatenate([self._turns.breaks, blend, self.support])))
