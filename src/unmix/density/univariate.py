"""The fitted one-dimensional density."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import (
    Floats,
    InputError,
    Seed,
    as_fraction,
    as_level,
    as_numbers,
    as_whole,
)
from unmix._result import percent, printable
from unmix.data.times import DURATION
from unmix.density.bandwidth import Atom, Points, choose
from unmix.density.base import BaseDensity, as_shape, refuse_nan
from unmix.density.circle import cut_of, wrap
from unmix.density.curves import features, grid
from unmix.density.curves.band import Band, confidence_band
from unmix.density.curves.curve import Curve
from unmix.density.scales import ASINH
from unmix.numerics.piecewise.powers import Pieces

_HIGHEST_DERIVATIVE = 4


class Fitted(NamedTuple):
    """What an estimator hands to `Density`. All of it is in numbers, even for times."""

    curve: Curve
    origin: float  # the curve measures from here, which keeps the digits of data far from 0
    bounds: tuple[float, float]
    bandwidth: float | Callable[[], float]
    atoms: tuple[Atom, ...]
    weighing: tuple[Floats, Floats] | None  # some values and their weights, for the band
    noise: float = 0.0  # one over the effective rows, if ties have been found to raise it


@dataclass(frozen=True, eq=False, repr=False)
class Density(BaseDensity):
    """A density estimate of one variable, made by `unmix.kde`.

    `pdf`, `cdf`, `ppf`, `rvs` and the moments describe one proper density. Methods take a number
    or an array of any shape, and return the same shape. For dates, durations and clock times they
    take and give times, and the density is per day, second and hour. `BaseDensity` has further
    attributes.

    Attributes
    ----------
    periodic, chain : bool
        Whether the bounds are joined, and whether the rows were taken as a Markov chain.

    Examples
    --------
    >>> import unmix
    >>> d = unmix.kde([1.0, 2.0, 4.0], bandwidth=1)
    >>> d.pdf([2, 3]).round(4)
    array([0.2316, 0.1793])
    """

    periodic: bool
    chain: bool
    _fitted: Fitted

    @property
    def bandwidth(self) -> Any:
        """The h in ``sum(K((x - t) / h)) / (n * h)``, on the estimate's `scale`.

        An adaptive estimate has no one h. For it, this is what a plain kernel sum would use.
        """
        rescaled = self._curve.map.kind and not self.adaptive
        return self._bandwidth if rescaled else self._length(self._bandwidth)

    @property
    def scale(self) -> str:
        """The scale of the smoothing: "linear", "log", "logit" or "asinh"."""
        return self._curve.map.name

    @property
    def bounds(self) -> tuple[Any, Any]:
        """Where the density may be positive. An open side is infinite, or for times None."""
        if not self.schema.times or self.schema.times[0].period:
            return self._fitted.bounds
        low, high = (self._out(end) if math.isfinite(end) else None for end in self._fitted.bounds)
        return low, high

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """Single values that hold much of the data. A given bandwidth does not look for them."""
        return tuple(atom._replace(value=self._out(atom.value)) for atom in self._fitted.atoms)

    @property
    def cut(self) -> Any:
        """Where `cdf` starts: the lower bound, or on a circle opposite the mean direction."""
        return self._out(self._cut + self._origin) if self.periodic else self.bounds[0]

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
        return self._map(self._density, t, 0.0, 0.0)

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
        """Return the mass at or below `t`; on a circle, from `cut` round to `t`.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([1.0, 3.0], bandwidth=1).cdf(2).round(6))
        0.5
        """
        if self.periodic:
            return self._map(
                lambda t: (self._positive.cdf(self._curve.fold(t)) - self._before_cut) % 1,
                t,
                0.0,
                1.0,
            )
        return self._map(self._positive.cdf, t, 0.0, 1.0)

    def sf(self, t: Any) -> Any:
        """Return the mass above `t`, which is 1 less `cdf`.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([0.0], bandwidth=1).sf(1.96).round(3))
        0.025
        """
        return 1 - self.cdf(t)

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
        if math.isinf(self.kernel.support) and not self.kernel.goes_negative and not self.periodic:
            values[shares == 0], values[shares == 1] = self._fitted.bounds
        return self._out(values[()])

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
        return self._out(self._quantiles(shares).reshape(shape)[()])

    def weighted_points(self) -> tuple[Any, Floats]:
        """Return ascending values, and weights that sum to 1, that stand for the fitted rows."""
        values, mass = self._curve.points
        return self._out(values + self._origin), mass.copy()

    def grid(self, size: int = 1024, *, low: Any = None, high: Any = None) -> tuple[Any, Floats]:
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
        if low is not None or high is not None:
            first, last = curve.support if self.periodic else grid.span(curve)
            low = first + self._origin if low is None else self.schema.encode_one(low, "low")
            high = last + self._origin if high is None else self.schema.encode_one(high, "high")
            if low >= high:
                raise InputError(f"low must be below high, but they are {low:g} and {high:g}.")
            t = np.linspace(low, high, size)
            return self._out(t), self._density(t - self._origin)
        t, values = self._grid(size)
        return self._out(t), values

    def _grid(self, size: int) -> tuple[Floats, Floats]:
        t, values = grid.lay_out(self._curve, size, self._scaled, periodic=self.periodic)
        if not self._origin:
            return t, values
        t = np.clip(t + self._origin, *self._fitted.bounds)
        return t, self._density(t - self._origin)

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

    def mean(self) -> Any:
        """Return the mean of `pdf`; for periodic data, the mean direction.

        Examples
        --------
        >>> import unmix
        >>> round(unmix.kde([1.0, 2.0, 6.0], bandwidth=1).mean(), 6)
        3.0
        """
        if not self.periodic:
            return self._out(self.moment(1))
        low, high = self._curve.support
        return self._out(
            float(wrap(np.array(self._cut + (high - low) / 2), (low, high))) + self._origin
        )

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
        period = self._curve.support[1] - self._curve.support[0]
        distance = (places - self._cut) % period - period / 2
        return float(distance**2 @ weights)

    def std(self) -> Any:
        """Return the square root of `var`.

        Examples
        --------
        >>> import unmix
        >>> round(unmix.kde([5.0], bandwidth=2).std(), 6)
        2.0
        """
        return self._length(math.sqrt(self.var()))

    def median(self) -> Any:
        """Return ``ppf(0.5)``.

        Examples
        --------
        >>> import unmix
        >>> round(unmix.kde([1.0, 3.0], bandwidth=1).median(), 6)
        2.0
        """
        return self._out(float(self._quantiles(np.array([0.5]))[0]))

    def modes(self, *, prominence: float = 1e-6) -> Any:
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
        return self._out(
            features.modes(self._positive, least, periodic=self.periodic) + self._origin
        )

    def hdr(self, level: float = 0.95) -> Any:
        """Return the highest-density region: the smallest set that holds `level` of the mass.

        Each row of the result is the low and high end of one of its intervals.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([0.0, 20.0], bandwidth=1).hdr(0.95).round(2)
        array([[-1.96,  1.96],
               [18.04, 21.96]])
        """
        return self._out(features.highest_region(self._positive, as_level(level)) + self._origin)

    def band(self, level: float = 0.95, *, size: int = 512) -> Band:
        """Return a band that holds the true density at all of `size` points at once.

        It allows for the bias of smoothing as well as for noise, provided that the true density
        is smooth on the scale of the bandwidth and that the rows are independent, unless `chain`
        is true. It does not cover peaks that are narrower than the bandwidth, which a small sample
        cannot reveal.

        Examples
        --------
        >>> import numpy as np, unmix
        >>> band = unmix.kde(np.random.default_rng(0).normal(size=500), bandwidth=0.3).band()
        >>> bool((band.low <= band.high).all())
        True
        """
        level = as_level(level)
        t, estimate = self.numeric.grid(size)
        scale, (values, mass), weighing = self._curve.map, self._curve.points, self._fitted.weighing
        places, bounds = scale.forward(values), scale.of_bounds(self._curve.support)
        rows = min(self.effective_size, 1 / max(self._fitted.noise, 1e-300))
        h = self._bandwidth / self.kernel.scale
        if self.adaptive and self.rule and scale.kind:
            noise = 1 / self.effective_size
            h = choose(Points(places, mass, noise), "auto", self.kernel, bounds, False, 1 / rows)[0]
        if weighing:
            weighing = scale.forward(weighing[0] - self._origin), weighing[1]
        u, stretch = scale.forward(t - self._origin), scale.slope(t - self._origin)
        low, high = confidence_band(
            (places, mass), bounds, u, h, rows, weighing, level, periodic=self.periodic
        )
        band = Band(
            self._out(t), np.minimum(low * stretch, estimate), np.maximum(high * stretch, estimate)
        )
        band.chain = self.chain
        return band

    def table(self) -> dict[str, Any]:
        """Return `grid` as the columns ``value`` and ``density``."""
        return dict(zip(("value", "density"), self.grid(), strict=True))

    def __str__(self) -> str:
        axis, write = self.schema.times.get(0), self._text
        scale = f" on {'an' if self._curve.map.kind == ASINH else 'a'} {self.scale} scale"
        how = f"smoothing varies with place,{scale}"
        if not self.adaptive:
            unit = f" {axis.unit}s" if axis else ""
            width = f"{self._bandwidth:.4g}{scale if self._curve.map.kind else unit}"
            how = f"{printable(self.kernel.name)} kernel, bandwidth {width}"
        opening = (
            self._opening(" of a chain", "independent ones") if self.chain else self._opening()
        )
        lines = [f"{opening}: {how}."]
        low, high = self._fitted.bounds
        if self.periodic:
            clock = axis and axis.period == (low, high)
            lines.append(
                "Round the clock." if clock else f"Periodic from {write(low)} to {write(high)}."
            )
        elif math.isfinite(low) or math.isfinite(high):
            ends = (("below", low), ("above", high))
            sides = [f"{side} at {write(end)}" for side, end in ends if math.isfinite(end)]
            lines.append(f"Bounded {' and '.join(sides)}.")
        return "\n".join([*lines, *self.notes])

    @property
    def notes(self) -> list[str]:
        """Sentences on values that hold too much of the data for a density to show."""
        return [
            f"{percent(atom.share)} of the data are exactly {self._text(atom.value)}, "
            "which a density can only show as a peak."
            for atom in self._fitted.atoms
        ]

    def _text(self, value: float) -> str:
        axis = self.schema.times.get(0)
        return axis.text(value) if axis else f"{value:g}"

    @property
    def _curve(self) -> Curve:
        return self._fitted.curve

    @property
    def _origin(self) -> float:
        return self._fitted.origin

    @property
    def _positive(self) -> Pieces:
        return self._fitted.curve.positive

    @property
    def _mass(self) -> float:
        return 1.0 if self._curve.proper else self._positive.mass

    @cached_property
    def _bandwidth(self) -> float:
        found = self._fitted.bandwidth
        return found() if callable(found) else found

    @cached_property
    def _cut(self) -> float:
        return cut_of(*self._positive.quadrature(), self._curve.support)

    @cached_property
    def _before_cut(self) -> float:
        return float(self._positive.cdf(np.array([self._cut]))[0])

    def _out(self, numbers: Any) -> Any:
        """Return places in the terms of the data."""
        return self.schema.decode(numbers)

    def _length(self, number: float) -> Any:
        """Return a length in the terms of the data."""
        if not self.schema.times:
            return number
        axis = self.schema.times[0]
        return DURATION.decode(number / axis.span(np.timedelta64(1, "s"), "length"))

    def _density(self, t: Floats) -> Floats:
        return self._scaled(t, self._fitted.curve.signed(t))

    def _scaled(self, t: Floats, signed: Floats) -> Floats:
        """Turn a new array of `signed` into `pdf`."""
        if self._curve.may_be_negative:
            np.maximum(signed, 0.0, out=signed)
        return signed if self._fitted.curve.proper else signed * self._curve.covers(t) / self._mass

    def _quantiles(self, shares: Floats) -> Floats:
        if self.periodic:
            shares = (shares + self._before_cut) % 1
        return np.clip(self._positive.ppf(shares) + self._origin, *self._fitted.bounds)

    def _map(self, function: Callable[[Floats], Floats], t: Any, first: float, last: float) -> Any:
        """Apply a function of finite points, giving `first` and `last` at the two infinities."""
        plain = type(t) is np.ndarray and t.dtype.kind == "f" and not self.schema.times
        array = t if plain else self.schema.encode(t, "t")
        points = np.subtract(array, self._fitted.origin, dtype=np.float64).ravel()
        finite = np.isfinite(points)
        if np.count_nonzero(finite) == finite.size:
            values = function(points) if points.size else points
        else:
            refuse_nan(points)
            values = np.where(points < 0, first, last)
            if finite.any():
                values[finite] = function(points[finite])
        return values if array.ndim == 1 else values.reshape(array.shape)[()]
