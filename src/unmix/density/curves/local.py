"""The two sides of the equations that fit a polynomial to a density, with a Gaussian weight."""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix.numerics.quadrature import gauss_nodes

NEAR = 9.0  # bandwidths within which the weight counts


def normal_moments(low: Floats, high: Floats, count: int) -> Floats:
    """Return the integrals of ``u**p`` times the normal density between the ends, p by column."""
    u, weights = gauss_nodes(np.clip(low, -10, 10), np.clip(high, -10, 10), 64)
    term = np.exp(-u * u / 2) * weights / math.sqrt(2 * math.pi)
    moments = np.empty((len(u), count))
    for power in range(count):
        moments[:, power] = term.sum(axis=1)
        term *= u
    return moments


def local_moments(values: Floats, mass: Floats, t: Floats, h: float, count: int) -> Floats:
    """Return sums of ``mass * u**p * phi(u) / h`` with ``u = (values - t) / h``, p by column."""
    sums = np.empty((t.size, count))
    starts, stops = values.searchsorted([t - NEAR * h, t + NEAR * h])
    for row, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        u = (values[start:stop] - t[row]) / h
        sums[row] = (mass[start:stop] * np.exp(-u * u / 2)) @ np.vander(u, count, increasing=True)
    return sums / (h * math.sqrt(2 * math.pi))
