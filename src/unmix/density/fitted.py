"""The fitted one-dimensional density."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from unmix._checks import (
    Floats,
    InputError,
    Seed,
    as_fraction,
    as_level,
    as_number,
    as_numbers,
    as_whole,
    plural,
)
from unmix._result import Result, percent, printable
from unmix.density import features, grid
from unmix.density._face import as_shape, refuse_nan, worth
from unmix.density.band import Band, confidence_band
from unmix.density.curve import Curve
from unmix.density.pieces import Pieces
from unmix.kernels import Kernel

if TYPE_CHECKING:
    from unmix.density.bandwidth import Atom

_HIGHEST_DERIVATIVE = 4


@dataclass(frozen=True, eq=False, repr=False)
class Density(Result):
    """A kernel density estimate of one variable, made by `unmix.kde`.

    `pdf`, `cdf`, `ppf`, `rvs` and the moments describe one proper density. Methods take a number
    or an array of any shape, and return the same shape.

    Attributes
    ----------
    bandwidth : float
        The h in ``sum(K((x - t) / h)) / (n * h)``.
    rule : str or None
        The name of the rule that chose the bandwidth; None if a number was given.
    kernel : unmix.kernels.Kernel
        The K.
    rows : int
        How many rows count, repeats included.
    effective_size : float
        ``sum(w)**2 / sum(w**2)`` over those rows.
    bounds : (float, float)
        Where the density may be positive; infinite on an open side.
    periodic, adaptive : bool
        As passed to `kde`.
    atoms : tuple of Atom
        Single values that hold much of the data, as found by a bandwidth rule.

    Examples
    --------
    >>> import unmix
    >>> d = unmix.kde([1.0, 2.0, 4.0], bandwidth=1)
    >>> d.pdf([2, 3]).round(4)
    array([0.2316, 0.1793])
    """

    bandwidth: float
    kernel: Kernel
    rows: int
    effective_size: float
    bounds: tuple[float, float]
    periodic: bool
    adaptive: bool
    atoms: tuple[Atom, ...]
    _curve: Curve
    # The curve measures from here, which keeps the digits of data that lie far from 0.
    _origin: float
    # Some values and their weights, which tell the band how the weights vary with place.
    _weighing: tuple[Floats, Floats] | None
    rule: str | None = None

    def signed(self, t: Any) -> Any:
        """Return the kernel sum itself, boundary correction included. It may be negative.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([0.0], kernel="sinc", bandwidth=1).signed([0, 4]).round(4)
        array([ 0.3183, -0.0602])
        """
        return self._map(self._curve.signed, t, 0.0, 0.0)

    def pdf(self, t: Any) -> Any:
        """Return the density: the positive part of `signed`, scaled to mass 1.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([0.0], kernel="epanechnikov", bandwidth=1).pdf([0, 2]).round(4)
        array([0.75, 0.  ])
        """
        return self._map(lambda t: self._scaled(t, self._curve.signed(t)), t, 0.0, 0.0)

    def logpdf(self, t: Any) -> Any:
        """Return the logarithm of `pdf`. With the Gaussian kernel it is finite in far tails.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([0.0], bandwidth=1).logpdf(50).round(3))
        -1250.919
        """

        def log(t: Floats) -> Floats:
            if self._curve.proper:
                return self._curve.log(t)
            return np.where(
                self._curve.covers(t), self._curve.log(t) - math.log(self._mass), -np.inf
            )

        return self._map(log, t, -np.inf, -np.inf)

    def cdf(self, t: Any) -> Any:
        """Return the mass at or below `t`; for periodic data, from the lower bound up to `t`.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([1.0, 3.0], bandwidth=1).cdf(2).round(6))
        0.5
        """
        return self._map(self._positive.cdf, t, 0.0, 1.0)

    def ppf(self, q: Any) -> Any:
        """Return the quantiles, inverting `cdf`.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([0.0], bandwidth=1).ppf(0.975).round(4))
        1.96
        """
        shares = as_numbers(q, "q").astype(np.float64)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise InputError("q must hold numbers between 0 and 1.")
        values = self._quantiles(shares.ravel()).reshape(shares.shape)
        if math.isinf(self.kernel.support) and not self.kernel.goes_negative:
            values[shares == 0], values[shares == 1] = self.bounds
        return values[()]

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = None) -> Any:
        """Draw from `pdf`.

        Parameters
        ----------
        size : int or tuple of int, optional
            The shape of the result. By default, one number.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([1.0, 2.0, 4.0], bandwidth=1).rvs(10, rng=0).shape
        (10,)
        """
        shape = as_shape(size)
        shares = np.random.default_rng(rng).random(math.prod(shape))
        return self._quantiles(shares).reshape(shape)[()]

    def weighted_points(self) -> tuple[Floats, Floats]:
        """Return ascending values, and weights that sum to 1, that stand for the fitted rows."""
        values, mass = self._curve.points
        return values + self._origin, mass.copy()

    def grid(
        self, size: int = 1024, *, low: float | None = None, high: float | None = None
    ) -> tuple[Floats, Floats]:
        """Return ascending points and `pdf` there, to plot or to integrate.

        The points are equally spaced, unless outliers, long tails or far clusters would leave the
        bulk unresolved; then they skip the empty stretches.

        Parameters
        ----------
        size : int
            How many points.
        low, high : float, optional
            The ends. With either, the points are always equally spaced.

        Examples
        --------
        >>> import numpy as np, unmix
        >>> xs, ys = unmix.kde([1.0, 2.0, 1e5], bandwidth=1).grid(512)
        >>> print(np.trapezoid(ys, xs).round(6))
        1.0
        """
        size, curve = as_whole(size, "size", least=2), self._curve
        if size > grid.LARGEST:
            raise InputError(
                f"size is {size:,}, a grid too large for memory; pass at most {grid.LARGEST:,}, "
                "or call pdf on one part at a time."
            )
        first, last = curve.support if self.periodic else grid.span(curve)
        if low is not None or high is not None:
            low = first + self._origin if low is None else as_number(low, "low")
            high = last + self._origin if high is None else as_number(high, "high")
            if low >= high:
                raise InputError(f"low must be below high, but they are {low:g} and {high:g}.")
            t = np.linspace(low, high, size)
            return t, self.pdf(t)
        t, values = grid.plain_grid(curve, size, self._scaled, periodic=self.periodic)
        # A kernel that rings for ever costs too much at each point to try other layouts.
        if last - first > (size - 1) * curve.scale and self.kernel.band_limit == math.inf:
            t, values = grid.mended(curve, (t, values), self._scaled)
        if not self._origin:
            return t, values
        t = np.clip(t + self._origin, *self.bounds)
        return t, self.pdf(t)

    def derivative(self, t: Any, order: int = 1) -> Any:
        """Return a derivative of `pdf`, up to the fourth. At a kink it is that of one side.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([0.0], bandwidth=1).derivative(1).round(4))
        -0.242
        """
        if as_whole(order, "order", least=1) > _HIGHEST_DERIVATIVE:
            raise InputError(f"order must be at most {_HIGHEST_DERIVATIVE}, not {order}.")

        def slopes(t: Floats) -> Floats:
            positive = self._scaled(t, self._curve.signed(t)) > 0
            return np.where(positive, self._curve.derivative(t, int(order)) / self._mass, 0.0)

        return self._map(slopes, t, 0.0, 0.0)

    def moment(self, order: int, *, central: bool = False) -> float:
        """Return the mean of ``t**order`` under `pdf`, or with `central` of ``(t - mean)**order``.

        Examples
        --------
        >>> import unmix
        >>> round(unmix.kde([0.0], bandwidth=1).moment(4), 5)
        3.0
        """
        places, weights = self._positive.quadrature()
        centre = places @ weights if central else -self._origin
        return float((places - centre) ** as_whole(order, "order") @ weights)

    def mean(self) -> float:
        """Return the mean of `pdf`; for periodic data, the mean direction.

        Examples
        --------
        >>> import unmix
        >>> round(unmix.kde([1.0, 2.0, 6.0], bandwidth=1).mean(), 6)
        3.0
        """
        if not self.periodic:
            return self.moment(1)
        places, weights = self._positive.quadrature()
        low, high = self._curve.support
        angle = np.angle(np.exp(2j * np.pi * (places - low) / (high - low)) @ weights)
        return float(self.bounds[0] + (high - low) * (angle / (2 * np.pi) % 1))

    def var(self) -> float:
        """Return the variance of `pdf`, the kernel's included; if periodic, the short way round.

        Examples
        --------
        >>> import unmix
        >>> round(unmix.kde([-1.0, 1.0], bandwidth=1).var(), 6)
        2.0
        """
        if not self.periodic:
            return self.moment(2, central=True)
        places, weights = self._positive.quadrature()
        period = self.bounds[1] - self.bounds[0]
        distance = (places + (self._origin - self.mean()) + period / 2) % period - period / 2
        return float(distance**2 @ weights)

    def std(self) -> float:
        """Return the square root of `var`.

        Examples
        --------
        >>> import unmix
        >>> round(unmix.kde([5.0], bandwidth=2).std(), 6)
        2.0
        """
        return math.sqrt(self.var())

    def median(self) -> float:
        """Return ``ppf(0.5)``.

        Examples
        --------
        >>> import unmix
        >>> round(unmix.kde([1.0, 3.0], bandwidth=1).median(), 6)
        2.0
        """
        return float(self.ppf(0.5))

    def modes(self, *, prominence: float = 1e-6) -> Floats:
        """Return the places of the local maxima of `pdf`, in ascending order.

        Parameters
        ----------
        prominence : float
            Leave out bumps that rise less than this share of the highest peak. Sampling noise
            makes small bumps in the tails; 0.05 usually leaves those that one sees in a picture.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([1.0, 11.0], bandwidth=1).modes().round(3)
        array([ 1., 11.])
        """
        least = max(as_fraction(prominence, "prominence"), 1e-8)
        return features.modes(self._positive, least, periodic=self.periodic) + self._origin

    def hdr(self, level: float = 0.95) -> Floats:
        """Return the highest-density region: the smallest set that holds `level` of the mass.

        Each row of the result is the low and high end of one of its intervals.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([0.0, 20.0], bandwidth=1).hdr(0.95).round(2)
        array([[-1.96,  1.96],
               [18.04, 21.96]])
        """
        return features.highest_region(self._positive, as_level(level)) + self._origin

    def band(self, level: float = 0.95, *, size: int = 512) -> Band:
        """Return a band that holds the true density at all of `size` points at once.

        It allows for the bias of smoothing as well as for noise, provided that the true density
        is smooth on the scale of the bandwidth and that the rows are independent. It does not
        cover peaks that are narrower than the bandwidth, which a small sample cannot reveal.

        Examples
        --------
        >>> import numpy as np, unmix
        >>> band = unmix.kde(np.random.default_rng(0).normal(size=500), bandwidth=0.3).band()
        >>> bool((band.low <= band.high).all())
        True
        """
        level = as_level(level)
        t, estimate = self.grid(size)
        low, high = confidence_band(
            self._curve,
            t - self._origin,
            self.bandwidth / self.kernel.scale,
            self.effective_size,
            self._weighing,
            level,
            periodic=self.periodic,
        )
        return Band(t, np.minimum(low, estimate), np.maximum(high, estimate))

    def table(self) -> dict[str, Any]:
        """Return `grid` as the columns ``value`` and ``density``."""
        return dict(zip(("value", "density"), self.grid(), strict=True))

    def __str__(self) -> str:
        size = plural(self.rows, "row") + worth(self.rows, self.effective_size)
        lines = [
            f"Density of {size}: {printable(self.kernel.name)} kernel, "
            f"bandwidth {self.bandwidth:.4g}{', varying with place' if self.adaptive else ''}."
        ]
        low, high = self.bounds
        if self.periodic:
            lines.append(f"Periodic from {low:g} to {high:g}.")
        elif math.isfinite(low) or math.isfinite(high):
            ends = (("below", low), ("above", high))
            sides = [f"{side} at {end:g}" for side, end in ends if math.isfinite(end)]
            lines.append(f"Bounded {' and '.join(sides)}.")
        lines += [
            f"{percent(atom.share)} of the data are exactly {atom.value:g}, "
            "which a density can only show as a peak."
            for atom in self.atoms
        ]
        return "\n".join(lines)

    @cached_property
    def _positive(self) -> Pieces:
        return self._curve.pieces.above(0.0)

    @property
    def _mass(self) -> float:
        return 1.0 if self._curve.proper else self._positive.mass

    def _scaled(self, t: Floats, signed: Floats) -> Floats:
        """Turn a new array of `signed` into `pdf`."""
        np.maximum(signed, 0.0, out=signed)
        return signed if self._curve.proper else signed * self._curve.covers(t) / self._mass

    def _quantiles(self, shares: Floats) -> Floats:
        return np.clip(self._positive.ppf(shares) + self._origin, *self.bounds)

    def _map(self, function: Callable[[Floats], Floats], t: Any, first: float, last: float) -> Any:
        """Apply a function of finite points, giving `first` and `last` at the two infinities."""
        array = as_numbers(t, "t")
        points = np.subtract(array, self._origin, dtype=np.float64).ravel()
        finite = np.isfinite(points)
        if finite.all():
            values = function(points) if points.size else points
        else:
            refuse_nan(points)
            values = np.where(points < 0, first, last)
            if finite.any():
                values[finite] = function(points[finite])
        return values.reshape(array.shape)[()]
