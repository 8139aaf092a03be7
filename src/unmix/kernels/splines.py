"""Spline kernels, with transform 1/(1 + |w|**β). Silverman's kernel has β = 4."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_number
from unmix.kernels.base import NEGLIGIBLE, Kernel
from unmix.numerics.piecewise.legendre import Series
from unmix.numerics.quadrature import doublings


class SplineKernel(Kernel):
    """K̂(w) = 1/(1 + |w|**index).

    Subclasses give K and its tail. Differentiating K̂ shows that K∗K = K − (uK)′/index.
    """

    inadmissible = False
    half_frequency = departure = 1.0

    def __init__(self, name: str, recipe: Any, index: float) -> None:
        self._set(
            name=name,
            _recipe=recipe,
            index=index,
            roughness=(1 - 1 / index) / (index * math.sin(math.pi / index)),
            goes_negative=index > 2,
        )

    def _transform(self, w: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return 1 / (1 + w**self.index)

    def _convolution(self, u: Floats) -> Floats:
        values = self._derivative(u, 0)
        return values - (values + u * self._derivative(u, 1)) / self.index

    def _even_moment(self, power: int) -> float:
        # The series of the transform is 1 − w**index + w**(2 index) − ...
        times, rest = divmod(power, self.index)
        return 0.0 if rest else (-1.0) ** (times + power // 2) * math.factorial(power)


class EvenSpline(SplineKernel):
    """With an even index, K is a sum of damped waves, one for each pole of the transform."""

    exponentials: Any

    def __init__(self, name: str, recipe: Any, index: int) -> None:
        super().__init__(name, recipe, index)
        # Poles come in conjugate pairs, of which one is kept and counted twice.
        steps = np.arange(index // 2 - 1, -1, -2)
        rates = np.exp(1j * math.pi * steps / index)
        amplitudes = np.where(steps > 0, 2, 1) * rates / index
        reach = -math.log(NEGLIGIBLE / 2) / rates.real.min()
        self._set(exponentials=(amplitudes, rates), reach=float(reach))

    def _derivative(self, u: Floats, order: int) -> Floats:
        values = np.zeros(u.size)
        for amplitude, rate in zip(*self.exponentials, strict=True):
            factor = amplitude * (-rate) ** order
            values += (
                abs(factor) * np.exp(-rate.real * u) * np.cos(rate.imag * u - np.angle(factor))
            )
        return values

    def _tail(self, u: Floats) -> Floats:
        return -self._derivative(u, -1)


class FractionalSpline(SplineKernel):
    """Any other index gives tails like a power, and K is tabulated from its transform."""

    _power_law_from = 2.0**14

    def __init__(self, name: str, recipe: Any, index: float) -> None:
        super().__init__(name, recipe, index)
        far = (math.gamma(index + 1) / NEGLIGIBLE / self.roughness) ** (1 / (index + 1))
        damped = -math.log(NEGLIGIBLE / 2) / math.sin(math.pi / max(index, 2))
        self._set(decay=index + 1, reach=max(far, damped))

    def _along_ray(self, u: Floats, order: int) -> Floats:
        """Invert the transform along a ray half-way to its first pole, where the wave dies out."""
        angle = math.pi / (2 * self.index)
        step = angle / 6
        logs = np.arange(-40, 45 / (self.index - 1), step) + 1j * angle
        w = np.exp(logs)
        weights = step / math.pi * w * (1j * w) ** order / (1 + np.exp(self.index * logs))
        return np.array([(np.exp(1j * point * w) @ weights).real for point in u])

    @cached_property
    def _switch(self) -> float:
        return 45 / math.sin(math.pi / max(self.index, 2))

    @cached_property
    def _near(self) -> Series:
        edges = doublings(2.0 ** -(45 / (self.index - 1)), self._switch)
        return Series.fit(lambda u: self._along_ray(u, 0), edges, tolerance=1e-13)

    def _far(self, u: Floats, order: int) -> Floats:
        """Sum the tail's asymptotic series, in powers u**(−k index − 1)."""
        values, logs = np.zeros(u.size), np.log(np.maximum(u, self._switch))
        for k in range(1, max(int(40 / self.index), 1) + 1):
            power = k * self.index + 1 + order
            sign = (-1) ** (k + 1 + order) * math.sin(math.pi * k * self.index / 2)
            values += sign / math.pi * np.exp(math.lgamma(power) - power * logs)
        return values

    def _derivative(self, u: Floats, order: int) -> Floats:
        values = (self._near.derivative(order) if order else self._near)(u)
        far = u > self._switch
        values[far] = self._far(u[far], order)
        return values

    def _tail(self, u: Floats) -> Floats:
        return self._near.remainder()(u) - self._far(u, -1)


def spline(beta: float) -> Kernel:
    """Return the kernel of a smoothing spline, with transform 1/(1 + |w|**beta).

    ``beta=2`` gives the Laplace density and ``beta=4`` Silverman's kernel.

    Parameters
    ----------
    beta : float
        The index, from 1.25 to 20. At 1 and below, the kernel is infinite at 0.

    Examples
    --------
    >>> from unmix.kernels import spline
    >>> spline(2)([0, 1]).round(6)
    array([0.5    , 0.18394])
    """
    beta = as_number(beta, "beta")
    if not 1.25 <= beta <= 20:
        raise InputError(f"beta must be between 1.25 and 20, not {beta:g}; its limit is sinc.")
    return _spline(beta)


@lru_cache(maxsize=64)
def _spline(beta: float) -> Kernel:
    name, recipe = f"spline({beta:g})", (spline, (beta,))
    return FractionalSpline(name, recipe, beta) if beta % 2 else EvenSpline(name, recipe, int(beta))
