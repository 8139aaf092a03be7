"""The rules of Sheather and Jones (1991) and of Botev, Grotowski and Kroese (2010).

Each puts an estimate of R(f″) in the formula for the asymptotically best Gaussian bandwidth, and
solves for the bandwidth that reproduces itself. Lengths are in the spectrum's unit.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from unmix.density.bandwidth.criteria import WIDEST, raw_signal
from unmix.density.bandwidth.spectrum import Spectrum, damped

_ROOT_PI = math.sqrt(math.pi)
_STAGES = 7
# Stage s smooths for the time (this / (n R(f^(s+1))))^(2 / (3 + 2s)).
_TIMES = {
    s: 2 * (1 + 0.5 ** (s + 0.5)) / 3 * math.prod(range(1, 2 * s, 2)) / math.sqrt(2 * math.pi)
    for s in range(_STAGES - 1, 1, -1)
}

Roughness = Callable[[int, float], float]


def roughness_of(spectrum: Spectrum) -> Roughness:
    """Return the function that gives R of a derivative of the estimate with variance `time`.

    The noise is integrated in closed form, since the spectrum stops short of where it ends.
    """
    signal, spacing, noise = raw_signal(spectrum), spectrum.spacing, spectrum.noise

    def roughness(order: int, time: float) -> float:
        own = noise * math.gamma(order + 0.5) / (2 * math.pi * time ** (order + 0.5))
        return max(damped(signal, spacing, order, time) + own, 1e-6 * own)

    return roughness


def sheather_jones(spectrum: Spectrum, spread: float, floor: float) -> float:
    """Solve the equation, with pilots for a normal density of standard deviation `spread`."""
    roughness, noise = roughness_of(spectrum), spectrum.noise
    # The pilots must fit within the distances that the spectrum knows.
    spread = min(spread, 5 / (1.23 * noise ** (1 / 9)))
    second = roughness(2, (1.24 * spread * noise ** (1 / 7)) ** 2 / 2)
    third = roughness(3, (1.23 * spread * noise ** (1 / 9)) ** 2 / 2)
    pilot = 1.357 * (second / third) ** (1 / 7)

    def implied(h: float) -> float:
        curvature = roughness(2, (pilot * h ** (5 / 7)) ** 2 / 2) / (1 - noise)
        return (noise / (2 * _ROOT_PI * curvature)) ** 0.2

    return fixed_point(implied, floor, WIDEST) or WIDEST


def improved_sheather_jones(spectrum: Spectrum, floor: float) -> float | None:
    """Solve the equation that needs no normal density. Small samples may give no solution."""
    return fixed_point(chain(roughness_of(spectrum), spectrum.noise), floor, WIDEST)


def chain(roughness: Roughness, noise: float) -> Callable[[float], float]:
    """Return the map from a bandwidth, through ever lower derivatives, to the one it implies."""

    def implied(h: float) -> float:
        value = roughness(_STAGES, h * h)
        for order, constant in _TIMES.items():
            value = roughness(order, min(constant * noise / value, 1e100) ** (2 / (3 + 2 * order)))
        return (noise / (2 * _ROOT_PI * value)) ** 0.2

    return implied


def fixed_point(implied: Callable[[float], float], low: float, high: float) -> float | None:
    """Return the least h from `low` to `high` that implies no wider bandwidth, if there is one."""
    excess = math.log(implied(low) / low)
    if excess <= 0:
        return low
    while low < high:
        above = min(max(low * math.exp(excess), 1.4 * low), high)
        shortfall = math.log(implied(above) / above)
        if shortfall <= 0:
            break
        low, excess = above, shortfall
    else:
        return None
    # The equation is nearly a line in logarithms, so false position takes few steps.
    for _ in range(30):
        h = low * (above / low) ** (excess / (excess - shortfall))
        miss = math.log(implied(h) / h)
        if abs(miss) < 1e-7:
            break
        if miss > 0:
            low, excess = h, miss
        else:
            above, shortfall = h, miss
    return h
