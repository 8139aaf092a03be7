"""Intervals for the Bayes error, from counts of mistakes and not from smoothed densities.

No rule errs less than the best one, so mistakes on rows that a rule has not seen bound the Bayes
error from above. A flexible rule flatters itself on the rows that it was fitted to, which bounds it
from below. Smoothing only shapes the rules, so its bias does not enter either count.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri

from unmix._checks import Floats
from unmix.separation._binning import PooledBins
from unmix.separation._smoothing import KERNELS, blur

# The fraction of one more mistake that gives Clopper and Pearson's limit its mid-p length.
_UNSEEN = 2 / 3
_SOFTNESS = 0.7


class Evidence(NamedTuple):
    """Binned rows for each end of an interval. They differ only if a score was fitted to them."""

    held_out: PooledBins
    fitted: PooledBins
    kernel: int
    suspected: int = 0  # a narrower kernel that may be better, though the rows do not prove it
    by_chance: bool = False  # whether the best of several scores could be luck

    def swapped(self) -> Evidence:
        """Return the same counts with the groups in the other order."""
        held_out, fitted = (
            bins._replace(mass=bins.mass[::-1], squares=bins.squares[::-1]) for bins in self[:2]
        )
        return self._replace(held_out=held_out, fitted=fitted)


def error_limits(evidence: Evidence, share: float, level: float) -> tuple[float, float]:
    """Return confidence limits for the Bayes error at a share strictly between 0 and 1."""
    shares, tail = np.array([share, 1 - share]), (1 - level) / 2
    held_out, fitted, kernel, suspected, by_chance = evidence
    low, low_variance = _count(fitted, shares, KERNELS[kernel + 1], hold_out=False)
    high, high_variance = _count(held_out, shares, KERNELS[kernel], hold_out=True)
    # The counts differ as far as the rule depends on chance. The truth lies about midway.
    ceiling = float(shares.min())
    gap = max(min(high, ceiling) - low, 0.0)
    low += gap / 4
    if suspected > kernel:
        # Detail that is too fine to prove from few rows may still separate the groups.
        finer = _count(fitted, shares, KERNELS[suspected + 1], hold_out=False)[0]
        low = min(low, finer + 0.4 * max(min(high, ceiling) - finer, 0.0))
    # A rule that gives every row one label has no variance, but a rule almost as good has.
    low_variance = max(low_variance, high_variance / 2)
    # The heaviest row is the one whose mistakes are most easily missed or overcounted.
    step = float((shares * held_out.squares.sum(axis=1)).max())
    low = _beta_quantile(low, low_variance + (1 - _UNSEEN) * step**2, tail)
    high = _beta_quantile(high + _UNSEEN * step, high_variance + _UNSEEN * step**2, 1 - tail)
    return low, ceiling if by_chance else min(high, ceiling)


def _count(
    bins: PooledBins, shares: Floats, kernel: Floats, *, hold_out: bool
) -> tuple[float, float]:
    """Return the rate of mistakes, and its variance if the rule were fixed."""
    mistakes = _mistakes(bins, shares, kernel, hold_out=hold_out)
    rates = (bins.mass * mistakes).sum(axis=1, keepdims=True)
    spread = (bins.squares * (mistakes * (1 - 2 * rates) + rates**2)).sum(axis=1)
    return float(shares @ rates[:, 0]), max(float(shares**2 @ spread), 0.0)


def _mistakes(bins: PooledBins, shares: Floats, kernel: Floats, *, hold_out: bool) -> Floats:
    """Return the chance that a row of each group and cell gets the wrong label."""
    near = shares[:, None] * _near(bins.mass, bins, kernel)
    if not hold_out:
        return (1 - np.sign(near - near[::-1])) / 2
    # One row seldom flips a sharp rule, so leaving it out would seldom show that the rule is a
    # fluke. This rule draws lots where the lead is within its noise.
    row = bins.squares / np.where(bins.mass > 0, bins.mass, 1)
    own = shares[:, None] * row * np.where(bins.smooth, kernel.max(), 1)
    lead = (near - own) / np.maximum(1 - row, 1e-9) - near[::-1]
    variance = shares**2 @ _near(bins.squares, bins, kernel**2)
    noise = np.sqrt(np.maximum(variance - own**2, 1e-12 * variance + 1e-300))
    return ndtr(-lead / (_SOFTNESS * noise))


def _near(mass: Floats, bins: PooledBins, kernel: Floats) -> Floats:
    near = mass.copy()
    near[:, bins.smooth] = blur(mass.compress(bins.smooth, axis=1), kernel)
    return near


def _beta_quantile(mean: float, variance: float, level: float) -> float:
    """Return a quantile of the beta law with this mean and variance."""
    if not 0 < mean < 1:
        return min(mean, 1.0)
    size = mean * (1 - mean) / variance
    if size > 1e7:
        return max(mean + float(ndtri(level)) * variance**0.5, 0.0)
    return float(betaincinv(mean * size, (1 - mean) * size, level))
