"""Estimates on a circle."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from unmix._checks import Floats, InputError
from unmix.density.circle import wrap
from unmix.density.curves.curve import KernelSum, fit_between
from unmix.kernels import Kernel
from unmix.numerics.piecewise.powers import Pieces, fit

_MOST_TURNS = 48


def periodic_sum(
    plain: KernelSum, kernel: Kernel, h: float, bounds: tuple[float, float]
) -> KernelSum:
    """Wrap a plain sum of data that lie within the bounds around the circle."""
    return (_Series if kernel.band_limit < math.inf else _Images)(plain, kernel, h, bounds)


class _Periodic(KernelSum):
    def __init__(
        self, plain: KernelSum, kernel: Kernel, h: float, bounds: tuple[float, float]
    ) -> None:
        self._plain, self._kernel, self._h, self.support = plain, kernel, h, bounds
        self._period = bounds[1] - bounds[0]
        self.scale, self.margin, self.reach = plain.scale, plain.margin, plain.reach
        self.proper = not kernel.goes_negative

    @property
    def points(self) -> tuple[Floats, Floats]:
        return self._plain.points

    def fold(self, t: Floats) -> Floats:
        return wrap(t, self.support)


class _Images(_Periodic):
    """The sum over copies of the data one period apart; very distant copies add a constant."""

    @cached_property
    def _copies(self) -> tuple[Floats, float]:
        turns, rest = math.ceil(self.reach / self._period), 0.0
        if turns > _MOST_TURNS:
            turns = _MOST_TURNS
            rest = 2 * self._kernel.cdf(-(turns + 0.5) * self._period / self._h) / self._period
        return np.arange(-turns, turns + 1, dtype=np.float64) * self._period, rest

    def signed(self, t: Floats) -> Floats:
        shifts, rest = self._copies
        t, total = self.fold(t), np.full(t.size, rest)
        low, high = self._plain.extent
        for shift in shifts:
            near = np.flatnonzero(
                (t + shift >= low - self.reach) & (t + shift <= high + self.reach)
            )
            total[near] += self._plain.signed(t[near] + shift)
        return total

    def log(self, t: Floats) -> Floats:
        shifts, rest = self._copies
        if rest or not self.proper:
            return super().log(t)
        t = self.fold(t)
        return np.logaddexp.reduce([self._plain.log(t + shift) for shift in shifts])

    @cached_property
    def pieces(self) -> Pieces:
        plain = self._plain.pieces
        knots = self.fold(np.concatenate([plain.left, plain.right, self.support]))
        return fit_between(self, knots, plain.coef.shape[1])


class _Series(_Periodic):
    """The Fourier series, which ends at the band limit of the kernel."""

    def __init__(
        self, plain: KernelSum, kernel: Kernel, h: float, bounds: tuple[float, float]
    ) -> None:
        super().__init__(plain, kernel, h, bounds)
        values, mass = plain.points
        count = math.floor(kernel.band_limit * self._period / (2 * math.pi * h)) + 1
        if count > 2**14:
            raise InputError(
                f"bandwidth is too small for a periodic estimate with the {kernel.name} kernel; "
                "widen it, or use the Gaussian kernel."
            )
        turn, term = self._phase(values).conj(), mass.astype(complex)
        self._coef = (
            2 / self._period * kernel.transform(np.arange(count) * (2 * math.pi * h / self._period))
            + 0j
        )
        for k in range(count):
            self._coef[k] *= term.sum()
            term *= turn
        self._coef[0] /= 2

    def _phase(self, t: Floats) -> np.ndarray:
        return np.exp(2j * math.pi * (t - self.support[0]) / self._period)

    def signed(self, t: Floats) -> Floats:
        return np.polynomial.polynomial.polyval(self._phase(self.fold(t)), self._coef).real.copy()

    @cached_property
    def pieces(self) -> Pieces:
        edges = np.linspace(*self.support, 3 * self._coef.size)
        return fit(self.signed, edges[:-1], edges[1:])
