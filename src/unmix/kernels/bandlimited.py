"""Sinc and Pinsker kernels, whose transforms are sums of powers on [−1, 1]."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_number
from unmix.kernels.base import Kernel


@lru_cache(maxsize=256)
def _jacobi_rule(power: float, count: int) -> tuple[Floats, Floats]:
    from scipy.special import roots_sh_jacobi

    return roots_sh_jacobi(count, power + 1, power + 1)


def power_wave(power: float, u: Floats, quarters: int = 0) -> Floats:
    """Integrate w**power cos(uw + quarters π/2) over w in [0, 1], for u >= 0 and power > −1.

    Small u takes Gauss-Jacobi quadrature. Large u integrates by parts, a series that ends for a
    whole power and otherwise reaches rounding error before it diverges.
    """
    whole = power == int(power)
    switch = max(power, 1.0) if whole else max(power, 36.0)
    turn = 1j**quarters
    far = np.maximum(u, switch)
    term = series = -1j * turn / far
    for k in range(int(power) if whole else int(switch)):
        term = term * (1j * (power - k) / far)
        series = series + term
    values = series.real * np.cos(far) - series.imag * np.sin(far)
    corner = (power + 1 + quarters) % 4
    if corner % 2 != 1:
        size = np.exp(math.lgamma(power + 1) - (power + 1) * np.log(far))
        values += math.cos(corner * math.pi / 2) * size
    near = np.flatnonzero(u < switch)
    if near.size:
        close, total = u[near], np.zeros(near.size)
        for node, weight in zip(*_jacobi_rule(power, 8 + int(switch / 2)), strict=True):
            total += weight * np.cos(node * close + quarters * math.pi / 2)
        values[near] = total
    return values


class BandLimited(Kernel):
    """K̂(w) = 1 − |w|**index on [−1, 1]. An infinite index gives sinc."""

    band_limit = departure = 1.0
    inadmissible = False
    powers: tuple[Floats, Floats]

    def __init__(self, name: str, recipe: Any, index: float) -> None:
        sharp = index == math.inf
        signs, exponents = ([1.0], [0.0]) if sharp else ([1.0, -1.0], [0.0, index])
        self._set(
            name=name,
            _recipe=recipe,
            index=index,
            powers=(np.array(signs), np.array(exponents)),
            roughness=(1 - 2 / (index + 1) + 1 / (2 * index + 1)) / math.pi,
            variance=2.0 if index == 2 else 0.0 if index > 2 else math.inf,
            half_frequency=0.5 ** (1 / index),
            decay=1 if sharp else min(2, 1 + index),
            # Up to index 1 the transform is convex, so the kernel is a density (Pólya).
            goes_negative=index > 1,
        )

    def _derivative(self, u: Floats, order: int) -> Floats:
        values = power_wave(order, u, order)
        if self.index < math.inf:
            values -= power_wave(self.index + order, u, order)
        return values / math.pi if order or self.goes_negative else np.abs(values) / math.pi

    def _transform(self, w: Floats) -> Floats:
        if self.index == math.inf:
            return (w <= 1).astype(np.float64)
        return 1 - np.minimum(w, 1) ** self.index

    def _convolution(self, u: Floats) -> Floats:
        values = power_wave(0, u)
        if self.index < math.inf:
            values += power_wave(2 * self.index, u) - 2 * power_wave(self.index, u)
        return values / math.pi

    def _tail(self, u: Floats) -> Floats:
        from scipy.special import sici

        inner = sici(u)[0]
        if self.index < math.inf:
            inner -= power_wave(self.index - 1, u, -1)
        return 0.5 - inner / math.pi


def pinsker(beta: float) -> Kernel:
    """Return Pinsker's kernel, with transform max(0, 1 − |w|**beta).

    It is the best filter for densities with `beta` square-integrable derivatives, and tends to
    sinc as `beta` grows.

    Parameters
    ----------
    beta : float
        The index, from 0.1 to 60.

    Examples
    --------
    >>> from unmix.kernels import pinsker
    >>> pinsker(2)([0, 1, 5]).round(6)
    array([ 0.212207,  0.19173 , -0.012107])
    """
    beta = as_number(beta, "beta")
    if not 0.1 <= beta <= 60:
        raise InputError(f"beta must be between 0.1 and 60, not {beta:g}; its limit is sinc.")
    return BandLimited(f"pinsker({beta:g})", (pinsker, (beta,)), beta)
