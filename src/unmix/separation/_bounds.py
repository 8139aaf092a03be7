"""The formulas that bound the Bayes error, for vectors of shares."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.separation._pair import Pair


def bayes_errors(pair: Pair, shares: Floats) -> Floats:
    """Return ∫min(p f1, (1−p) f2)."""
    first, second = pair.error_rates(shares)
    return np.minimum(shares * first + (1 - shares) * second, np.minimum(shares, 1 - shares))


def power_sums(pair: Pair, shares: Floats, r: float) -> Floats:
    """Return S_r, of which S_1 is the weighted L1 distance."""
    if r == 1:
        return 1 - 2 * bayes_errors(pair, shares)
    return np.clip(pair.power_sums(shares, r), 0, 1)


def lissack_fu_bounds(pair: Pair, shares: Floats, r: float) -> Floats:
    """Return the lower bounds and the upper bounds: (1 − S_r^(1/r))/2 and (1 − S_r)/2, in order."""
    sums = power_sums(pair, shares, r)
    bounds = (1 - np.array([sums ** (1 / r), sums])) / 2
    return bounds if r >= 1 else bounds[::-1]


def bhattacharyya_bounds(coefficient: float, shares: Floats) -> Floats:
    """Return the lower bounds (1 − √(1 − 4u²))/2 and the upper bounds u = ρ √(p(1−p))."""
    upper = coefficient * np.sqrt(shares * (1 - shares))
    return np.array([2 * upper**2 / (1 + np.sqrt(np.maximum(1 - 4 * upper**2, 0))), upper])
