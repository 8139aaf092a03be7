"""What every kernel knows."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmix._checks import Floats, InputError, as_number, as_numbers, as_whole

NEGLIGIBLE = 1e-12  # of K(0): what a kernel may be beyond its reach
ROUNDING = 1e-11  # how far a computed transform may stray from [0, 1]


def _even(function: Callable[[Floats], Floats], values: ArrayLike, name: str) -> Any:
    """Apply a function of finite numbers >= 0 that vanishes at infinity to any |values|."""
    array = as_numbers(values, name)
    sizes = np.abs(array.ravel(), dtype=np.float64)
    if sizes.size and not sizes.max() < 1e150:
        near = sizes < 1e150
        sizes[near], sizes[sizes >= 1e150] = function(sizes[near]), 0.0
        return sizes.reshape(array.shape)[()]
    return function(sizes).reshape(array.shape)[()]


class Kernel(ABC):
    """An even function K of integral 1. Call it for its values.

    Get one from the catalogue in `unmix.kernels`; kernels cannot be changed.

    Attributes
    ----------
    name : str
    roughness : float
        The integral of K².
    index : float
        The power β at which the transform leaves 1: 1 − K̂(w) is of the size of ``|w|**β``.
    goes_negative : bool
        Whether K, and so an estimate made with it, can be below 0.
    support : float
        K is 0 beyond this distance.
    reach : float
        K is below 1e-12 of K(0) beyond this distance.
    band_limit : float
        The transform is 0 beyond this frequency.
    decay : float
        The tails of K fall as ``|u|**-decay``; infinite if faster than any power.
    polynomial : tuple of arrays, or None
        Breaks, and for each interval between them the coefficients of 1, u, u², ... in K.
    exponentials : tuple of arrays, or None
        Complex a and r such that K(u) is the real part of ``sum(a * exp(-r * |u|))``.
    powers : tuple of arrays, or None
        c and p such that K̂(w) is ``sum(c * |w|**p)`` on [−1, 1].

    Examples
    --------
    >>> from unmix.kernels import epanechnikov
    >>> epanechnikov([0, 0.5, 2]).round(4)
    array([0.75  , 0.5625, 0.    ])
    >>> epanechnikov.order, round(epanechnikov.roughness, 6), epanechnikov.inadmissible
    (1, 0.6, True)
    """

    name: str
    roughness: float
    index: float
    goes_negative: bool
    support: float = math.inf
    reach: float = math.inf
    band_limit: float = math.inf
    decay: float = math.inf
    polynomial: tuple[Floats, Floats] | None = None
    exponentials: tuple[NDArray[np.complex128], NDArray[np.complex128]] | None = None
    powers: tuple[Floats, Floats] | None = None
    # How to get the same kernel again: a name in the catalogue, or a function and its arguments.
    _recipe: Any

    def _set(self, **facts: Any) -> None:
        for fact in facts.values():
            for array in fact if isinstance(fact, tuple) else ():
                if isinstance(array, np.ndarray):
                    array.flags.writeable = False
        self.__dict__.update(facts)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A kernel cannot be changed.")

    def __reduce__(self) -> Any:
        from unmix.kernels import as_kernel

        return (as_kernel, (self._recipe,)) if isinstance(self._recipe, str) else self._recipe

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self._recipe == other._recipe

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<{self.name} kernel>"

    # A subclass gives these four for a vector of finite numbers >= 0.
    @abstractmethod
    def _derivative(self, u: Floats, order: int) -> Floats: ...

    @abstractmethod
    def _transform(self, w: Floats) -> Floats: ...

    @abstractmethod
    def _convolution(self, u: Floats) -> Floats: ...

    @abstractmethod
    def _tail(self, u: Floats) -> Floats:
        """Return the integral of K beyond u."""

    def __call__(self, u: ArrayLike) -> Any:
        """Return K(u)."""
        return _even(lambda sizes: self._derivative(sizes, 0), u, "u")

    def transform(self, w: ArrayLike) -> Any:
        """Return the Fourier transform K̂(w), the integral of K(u) exp(iwu).

        Examples
        --------
        >>> from unmix.kernels import silverman
        >>> silverman.transform([0, 1])
        array([1. , 0.5])
        """
        return _even(self._transform, w, "w")

    def convolution(self, u: ArrayLike) -> Any:
        """Return the self-convolution (K∗K)(u).

        Examples
        --------
        >>> from unmix.kernels import rectangular
        >>> rectangular.convolution([0, 1]).round(6)
        array([0.5 , 0.25])
        """
        return _even(self._convolution, u, "u")

    def cdf(self, u: ArrayLike) -> Any:
        """Return the integral of K up to u.

        Examples
        --------
        >>> from unmix.kernels import triangular
        >>> triangular.cdf([-0.5, 0, 3]).round(6)
        array([0.125, 0.5  , 1.   ])
        """
        points = as_numbers(u, "u")
        tail = _even(self._tail, points, "u")
        return np.where(points > 0, 1 - tail, tail)[()]

    def derivative(self, u: ArrayLike, order: int = 1) -> Any:
        """Return a derivative of K. Jumps and corners add nothing to it.

        Examples
        --------
        >>> from unmix.kernels import epanechnikov
        >>> epanechnikov.derivative([-0.5, 0.5]).round(6)
        array([ 0.75, -0.75])
        """
        order, points = as_whole(order, "order"), as_numbers(u, "u")
        values = _even(lambda sizes: self._derivative(sizes, order), points, "u")
        return values * np.sign(points) if order % 2 else values

    @property
    def order(self) -> float:
        """The largest l such that moments 1 to l vanish: 1 for a density, 3 for Silverman's.

        Where tails are too long for moments, they are read off the transform at 0.
        """
        return math.ceil(self.index) - 1 if self.index < math.inf else math.inf

    @cached_property
    def variance(self) -> float:
        """The second moment as the bias sees it, −K̂″(0): 0 from order 2 on."""
        if self.index != 2:
            return 0.0 if self.index > 2 else math.inf
        return self._even_moment(2)

    @cached_property
    def departure(self) -> float:
        """The limit at 0 of ``|1 − K̂(w)| / |w|**index``."""
        if self.index % 2 == 0 and self.index < self.decay - 1:
            return abs(self._even_moment(int(self.index))) / math.gamma(self.index + 1)
        w = self.half_frequency * 1e-8 ** (1 / self.index)
        return float(abs(1 - self.transform(w)) / w**self.index)

    def moment(self, power: int) -> float:
        """Return the integral of ``u**power * K(u)``, or NaN unless it converges absolutely.

        Examples
        --------
        >>> from unmix.kernels import gaussian, sinc
        >>> gaussian.moment(4), sinc.moment(2)
        (3.0, nan)
        """
        power = as_whole(power, "power")
        if power == 0:
            return 1.0
        if power >= self.decay - 1:
            return math.nan
        return 0.0 if power % 2 or power < self.index else self._even_moment(power)

    def absolute_moment(self, power: float) -> float:
        """Return the integral of ``|u|**power * |K(u)|``, which may be infinite.

        Examples
        --------
        >>> from unmix.kernels import rectangular
        >>> round(rectangular.absolute_moment(1), 6)
        0.5
        """
        power = as_number(power, "power")
        if power < 0:
            raise InputError(f"power must be 0 or more, not {power:g}.")
        return math.inf if power >= self.decay - 1 else self._absolute_moment(power)

    def _even_moment(self, power: int) -> float:
        return self._integral(lambda u: u**power * self(u))

    def _absolute_moment(self, power: float) -> float:
        if self.decay == math.inf:
            return self._integral(lambda u: u**power * np.abs(self(u)))
        from unmix.numerics.piecewise.legendre import Series
        from unmix.numerics.quadrature import doublings

        # Long tails go on as the power law whose level the last octave shows.
        end = self._power_law_from
        edges = np.union1d(doublings(1 / 64, end), np.linspace(0, end, 513))
        pieces = Series.fit(
            lambda u: u**power * np.abs(self(u)), edges, tolerance=1e-10, limit=100_000
        )
        whole, octave = pieces.remainder()(np.array([0, end / 2]))
        return 2 * float(whole + octave / (2 ** (self.decay - 1 - power) - 1))

    _power_law_from = 256 * math.pi

    def _integral(self, function: Callable[[Floats], Floats]) -> float:
        """Integrate an even function that vanishes where K does."""
        from unmix.numerics.piecewise.legendre import Series
        from unmix.numerics.quadrature import doublings

        end = min(self.support, 4 * self.reach)
        return 2 * Series.fit(function, doublings(min(end, 1), end), tolerance=1e-13).total()

    @cached_property
    def half_frequency(self) -> float:
        """The first frequency at which the transform falls below 1/2."""
        from unmix.numerics.quadrature import bisect

        trials = self.roughness * 2.0 ** np.arange(-40, 12, 0.125)
        first = int(np.argmax(self._transform(trials) < 0.5))
        above, below = trials[first - 1 : first], trials[first : first + 1]
        return float(bisect(lambda w: self._transform(w) >= 0.5, above, below)[0])

    @cached_property
    def scale(self) -> float:
        """The bandwidth that smooths about as much as a Gaussian kernel of bandwidth 1.

        With a positive, finite variance it is the ratio of the asymptotically best bandwidths.
        Otherwise it makes the two transforms fall to 1/2 at the same frequency.
        """
        if 0 < self.variance < math.inf:
            return float((2 * math.sqrt(math.pi) * self.roughness / self.variance**2) ** 0.2)
        return self.half_frequency / math.sqrt(2 * math.log(2))

    @cached_property
    def inadmissible(self) -> bool:
        """Whether the transform leaves [0, 1], so that `clipped` has a lower risk.

        False does not prove that no other kernel is better.
        """
        values = self._transform(self.half_frequency * np.linspace(0, 128, 4097))
        return bool(values.min() < -ROUNDING or values.max() > 1 + ROUNDING)

    def clipped(self) -> Kernel:
        """Return the kernel whose transform is this one's, clipped to [0, 1].

        Its integrated risk is lower, at the price of long tails that go negative. Frequencies
        past 128 times `half_frequency`, and at least 256 for a kernel on [−1, 1], are dropped:
        with them the clipped rectangular kernel would be infinite at 0. A kernel that passes the
        test is returned as it is.

        Examples
        --------
        >>> from unmix.kernels import epanechnikov
        >>> better = epanechnikov.clipped()
        >>> better.inadmissible, better.roughness < epanechnikov.roughness
        (False, True)
        """
        return self._clipped if self.inadmissible else self

    @cached_property
    def _clipped(self) -> Kernel:
        from unmix.kernels.clipped import Clipped

        return Clipped(self)
