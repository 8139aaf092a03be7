"""What an estimator must offer to stand behind a `Density`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix.density.scales import LINEAR, Scale
from unmix.numerics.piecewise.powers import Pieces, fit

LINE = (-math.inf, math.inf)
_FAINT = 1e-6  # the mass that a spline may have beyond each end of its outline
MOST_PIECES = 2**22
# A stretch is one polynomial to 1e-10 if u and the log density change by no more than these.
_LONGEST, _STEEPEST = 0.5, 2.0


class Curve(ABC):
    """A one-dimensional estimate.

    Attributes
    ----------
    support : (float, float)
        Its bounds.
    proper : bool
        Whether `signed` is a density as it stands, but for rounding.
    may_be_negative : bool
        Whether `signed` may be negative, if only by rounding.
    map : Scale
        The scale on which it was smoothed.
    """

    support: tuple[float, float] = LINE
    proper: bool = True
    may_be_negative: bool = True
    map: Scale = Scale()

    @abstractmethod
    def signed(self, t: Floats) -> Floats:
        """Return the estimate at a vector of finite points."""

    @property
    @abstractmethod
    def points(self) -> tuple[Floats, Floats]:
        """Ascending values, with weights summing to 1, that stand for the data."""

    @property
    @abstractmethod
    def pieces(self) -> Pieces:
        """`signed` as a piecewise polynomial, to about 1e-9 of its peak."""

    @cached_property
    def positive(self) -> Pieces:
        """The parts of `pieces` above 0."""
        return self.pieces.above(0.0)

    @property
    def extent(self) -> tuple[float, float]:
        """The least and greatest of the data."""
        values = self.points[0]
        return float(values[0]), float(values[-1])

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the positive part of `signed`."""
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(self.signed(t), 0.0))

    def derivative(self, t: Floats, order: int) -> Floats:
        """Return a derivative of `signed`."""
        pieces = self.pieces
        for _ in range(order):
            pieces = pieces.derivative()
        return pieces(self.fold(t))

    def fold(self, t: Floats) -> Floats:
        """Return the points of `support` that `t` stand for, if the estimate is periodic."""
        return t

    def covers(self, t: Floats) -> Any:
        """Tell which points count towards the density, if a tail too long to integrate is cut."""
        return True


class Spline(Curve):
    """An estimate that is smooth between known knots, however far apart they are."""

    may_be_negative = False

    @property
    @abstractmethod
    def knots(self) -> Floats:
        """Ascending places that trace its shape and enclose its mass."""

    @cached_property
    def outline(self) -> tuple[Floats, Floats]:
        """The knots that enclose all but a faint part of the mass, and `signed` there."""
        knots = self.knots
        values = self.signed(knots)
        heights = np.abs(values)
        below = (knots[1:] - knots[:-1]) * np.maximum(heights[1:], heights[:-1])
        first, last = below.cumsum().searchsorted(_FAINT), below[::-1].cumsum().searchsorted(_FAINT)
        return knots[first : knots.size - last], values[first : knots.size - last]

    @cached_property
    def breaks(self) -> Floats:
        """The knots, and more between them where the density changes fast."""
        x = self.knots
        u, logs = self.map.forward(x).clip(-1e300, 1e300), self.log(x)
        counts = np.abs(np.diff(np.maximum(logs, logs.max() - 100))) / _STEEPEST
        if self.map.kind != LINEAR:
            counts = np.maximum(counts, np.diff(u) / _LONGEST)
        counts = np.ceil(counts.clip(1, 64)).astype(np.intp)
        k, place = ragged_range(counts)
        inner = self.map.backward(u[k] + np.diff(u)[k] * place / counts[k])
        return np.unique(np.append(x, inner[place > 0].clip(x[0], x[-1])))

    @cached_property
    def pieces(self) -> Pieces:
        """One polynomial between each two breaks."""
        return fit(self.signed, self.breaks[:-1], self.breaks[1:])


class KernelSum(Curve):
    """A sum of kernels of one width. A subclass gives `signed`, `points` and three lengths.

    Attributes
    ----------
    scale : float
        The width of its features, as the standard deviation of a Gaussian kernel.
    margin : float
        How far beyond the data a picture should go.
    reach : float
        How far beyond the data it has mass that counts.
    """

    scale: float
    margin: float
    reach: float

    @cached_property
    def below(self) -> Floats:
        """The weight up to and including each of `points`."""
        return np.cumsum(self.points[1])

    def roughly(self, t: Floats) -> Floats:
        """Return `signed`, or something close that is much quicker, to try out a grid."""
        return self.signed(t)

    def beside(self, t: Floats, other: Floats) -> Floats:
        """Return `signed`, whose error need only be small against it or against `other` values."""
        return self.signed(t)

    def even_grid(self, low: float, high: float, size: int) -> tuple[Floats, Floats]:
        """Return equally spaced points that cover a range, and `signed` there."""
        t = evenly(low, high, size)
        return t, self.signed(t)

    @cached_property
    def pieces(self) -> Pieces:
        """`signed` as a piecewise polynomial, to about 1e-9 of its peak."""
        return fit(self.signed, *self.tiles(self.scale), halvings=12)

    def tiles(self, step: float, near: float | None = None) -> tuple[Floats, Floats]:
        """Return the ends of intervals that cover all the mass.

        They are at most `step` long within `near` of the data, by default all of `reach`, and
        double in length from there on.
        """
        values, near = self.points[0], near or self.reach
        first, last = runs(values, 2 * near)
        low, high = values[first] - near, values[last] + near
        counts = np.ceil((high - low) / step)
        require_few_pieces(counts.sum())
        run, place = ragged_range(counts.astype(np.intp))
        length = (high - low)[run] / counts[run]
        left = [low[run] + place * length]
        right = [np.where(place + 1 == counts[run], high[run], low[run] + (place + 1) * length)]
        room = np.minimum(np.r_[np.inf, (low[1:] - high[:-1]) / 2, np.inf], self.reach - near)
        inner = 0.0
        while inner < room.max():
            outer = np.minimum(2 * inner + near, room)
            before, after = room[:-1] > inner, room[1:] > inner
            left += [(low - outer[:-1])[before], high[after] + inner]
            right += [low[before] - inner, (high + outer[1:])[after]]
            inner = 2 * inner + near
        starts, stops = (np.clip(np.concatenate(ends), *self.support) for ends in (left, right))
        return starts[stops > starts], stops[stops > starts]


def fit_between(curve: KernelSum, knots: Floats, terms: int) -> Pieces:
    """Interpolate a curve between knots, given in any order, at which alone it is not smooth."""
    knots = np.sort(knots, axis=None)
    # Knots that differ by rounding are one knot.
    knots = knots[np.diff(knots, prepend=-np.inf) > 1e-9 * curve.scale]
    return fit(curve.signed, knots[:-1], knots[1:], terms=terms)


def evenly(low: float, high: float, size: int) -> Floats:
    """Return what `numpy.linspace` does, in a third of its time."""
    t = np.arange(size, dtype=np.float64)
    t *= (high - low) / (size - 1)
    t += low
    t[-1] = high
    return t


def runs(values: Floats, gap: float) -> tuple[Ints, Ints]:
    """Return the first and last position of each run of ascending values with no wider gap."""
    breaks = (values[1:] - values[:-1] > gap).nonzero()[0]
    return np.concatenate([[0], breaks + 1]), np.concatenate([breaks, [values.size - 1]])


def ragged_range(counts: Ints) -> tuple[Ints, Ints]:
    """Return every pair (k, j) with j under ``counts[k]``, as two columns."""
    owner = np.repeat(np.arange(counts.size), counts)
    return owner, np.arange(owner.size) - (np.cumsum(counts) - counts)[owner]


def require_few_pieces(count: float) -> None:
    """Refuse a table that would take gigabytes."""
    if count > MOST_PIECES:
        raise InputError(
            f"bandwidth is so small that the estimate has {count:,.0f} separate pieces, and at "
            f"most {MOST_PIECES:,} can be integrated; widen the bandwidth."
        )
