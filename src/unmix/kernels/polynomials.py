"""Kernels that are polynomials on [−1, 1], and the families of any order."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import Legendre, Polynomial

from unmix._checks import Floats, InputError, as_number, as_whole
from unmix.kernels.base import ROUNDING, Kernel
from unmix.numerics.piecewise.legendre import Series
from unmix.numerics.quadrature import TERMS, gauss_nodes, gauss_rule

_HIGHEST = 60  # order, and exponent of the weight


class Piecewise(Kernel):
    """A kernel given by `pieces`, its right half."""

    pieces: Series

    def _derivative(self, u: Floats, order: int) -> Floats:
        return (self.pieces.derivative(order) if order else self.pieces)(u)

    def _transform(self, w: Floats) -> Floats:
        return 2 * self.pieces.waves(w).real

    def _tail(self, u: Floats) -> Floats:
        return self._remainder(u)

    def _convolution(self, u: Floats) -> Floats:
        return self._convolved(u)

    def _even_moment(self, power: int) -> float:
        edges, terms = self.pieces.edges, self.pieces.series.shape[1] + power // 2
        u, weights = gauss_nodes(edges[:-1], edges[1:], terms)
        return 2 * float((weights * u**power * self(u)).sum())

    @cached_property
    def _remainder(self) -> Series:
        return self.pieces.remainder()

    @cached_property
    def _convolved(self) -> Series:
        edges, terms = self.pieces.edges, self.pieces.series.shape[1]
        breaks = np.concatenate([-edges[:0:-1], edges])

        def convolve(shift: float) -> float:
            # K(t) K(t − shift) is symmetric about shift/2, and a polynomial between the cuts.
            cuts = np.unique(np.clip(np.append(breaks, breaks + shift), shift / 2, edges[-1]))
            t, weights = gauss_nodes(cuts[:-1], cuts[1:], terms)
            t = t.ravel()
            return 2 * float(weights.ravel() * self.pieces(t) @ self.pieces(np.abs(t - shift)))

        return Series.fit(
            lambda shifts: [convolve(shift) for shift in shifts],
            np.append(edges if self.support == math.inf else [0, edges[-1]], 2 * edges[-1]),
            terms=max(2 * terms if edges.size == 2 else 0, TERMS),
            tolerance=1e-12,
        )


class PolynomialKernel(Piecewise):
    """A polynomial in |u| on [−support, support], given as a NumPy series."""

    def __init__(self, name: str, recipe: Any, shape: Any, index: int, support: float = 1) -> None:
        pieces = Series(np.array([0.0, support]), shape.convert([0, support], Legendre).coef[None])
        right = shape.convert(kind=Polynomial).coef
        if right[1::2].any():
            left = right * (-1.0) ** np.arange(right.size)
            polynomial = support * np.array([-1.0, 0.0, 1.0]), np.array([left, right])
        else:
            polynomial = support * np.array([-1.0, 1.0]), right[None]
        lowest = shape(np.linspace(0, support, 513)).min()
        self._set(
            name=name,
            _recipe=recipe,
            pieces=pieces,
            index=index,
            support=float(support),
            reach=float(support),
            polynomial=polynomial,
            roughness=2 * pieces.total_square(),
            goes_negative=bool(lowest * support < -ROUNDING),
        )

    def _derivative(self, u: Floats, order: int) -> Floats:
        values = super()._derivative(u, order)
        return values if order or self.goes_negative else np.maximum(values, 0.0)


def named_polynomial(name: str) -> Kernel:
    """Build one of the four classic compact kernels."""
    coefficients = {
        "rectangular": [1 / 2],
        "triangular": [1.0, -1.0],
        "epanechnikov": [3 / 4, 0, -3 / 4],
        "biweight": [15 / 16, 0, -15 / 8, 0, 15 / 16],
    }
    return PolynomialKernel(name, name, Polynomial(coefficients[name]), 2)


def legendre(order: int) -> Kernel:
    """Return the polynomial kernel on [−1, 1] of least roughness whose first moments vanish.

    K(u) is the sum over m <= order of (2m + 1)/2 P_m(0) P_m(u). Odd m add nothing, so orders 2k
    and 2k + 1 give one kernel, which reports the higher. Order 0 or 1 is the rectangular kernel.

    Parameters
    ----------
    order : int
        Moments 1 to `order` are 0. At most 60.

    Examples
    --------
    >>> from unmix.kernels import legendre
    >>> kernel = legendre(2)  # (9 − 15u²)/8
    >>> kernel([0, 1]).round(6), kernel.order
    (array([ 1.125, -0.75 ]), 3)
    """
    return gegenbauer(order, 0)


def gegenbauer(order: int, gamma: float = 1) -> Kernel:
    """Return the kernel of a given order that is a polynomial times (1 − u²)**gamma on [−1, 1].

    K(u) is the weight times the sum over m <= order of q_m(0) q_m(u), for the weight's orthonormal
    polynomials q_m. Order 0 or 1 gives Epanechnikov's kernel with ``gamma=1``, the biweight with
    2 and the triweight with 3.

    Parameters
    ----------
    order : int
        Moments 1 to `order` are 0. At most 60.
    gamma : float
        From 0 to 60. Larger is smoother at ±1.

    Examples
    --------
    >>> from unmix.kernels import gegenbauer
    >>> gegenbauer(2)([0, 0.5]).round(6)  # (15/32)(3 − 10u² + 7u⁴)
    array([1.40625 , 0.439453])
    """
    order, gamma = as_whole(order, "order"), as_number(gamma, "gamma")
    if order > _HIGHEST:
        raise InputError(f"order must be at most {_HIGHEST}, not {order}; sinc has every order.")
    if not 0 <= gamma <= _HIGHEST:
        raise InputError(f"gamma must be between 0 and {_HIGHEST}, not {gamma:g}.")
    return _gegenbauer(order - order % 2, gamma)


@lru_cache(maxsize=64)
def _gegenbauer(degree: int, gamma: float) -> Kernel:
    def function(u: Floats) -> Floats:
        # The orthonormal polynomials obey u q_m = b_(m+1) q_(m+1) + b_m q_(m−1).
        points = np.append(u, 0.0)
        first = math.sqrt(math.gamma(gamma + 1.5) / math.gamma(gamma + 1) / math.sqrt(math.pi))
        before, q, step = 0.0 * points, np.full(points.size, first), 0.0
        total = q * q[-1]
        for m in range(1, degree + 1):
            b = math.sqrt(m * (m + 2 * gamma) / (4 * (m + gamma) ** 2 - 1))
            before, q, step = q, (points * q - step * before) / b, b
            total += q * q[-1]
        return total[:-1] * np.maximum(1 - u * u, 0) ** gamma

    name = f"gegenbauer({degree}, {gamma:g})" if gamma else f"legendre({degree})"
    recipe = gegenbauer, (degree, gamma)
    if gamma != int(gamma):
        from unmix.kernels.functions import FunctionKernel

        return FunctionKernel(name, recipe, function, 1.0, index=degree + 2)
    nodes, _, to_series = gauss_rule(degree + 2 * int(gamma) + 1)
    series = function(nodes) @ to_series
    series[1::2] = 0
    return PolynomialKernel(name, recipe, Legendre(series), degree + 2)
