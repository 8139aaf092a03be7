"""Intervals for the Bayes error, from counts of mistakes and not from smoothed densities.

No rule errs less than the best one, so mistakes on rows that a rule has not seen bound the Bayes
error from above. A flexible rule flatters itself on the rows that it was fitted to, which bounds it
from below. Smoothing only shapes the rules, so its bias does not enter either count.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

from unmix._checks import Floats
from unmix.separation._binning import Bins
from unmix.separation._smoothing import KERNELS, blur

# The fraction of one more mistake that gives Clopper and Pearson's limit its mid-p length.
_UNSEEN = 2 / 3


class Evidence(NamedTuple):
    """Binned rows for each end of an interval. They differ only if a score was fitted to them."""

    held_out: Bins
    fitted: Bins
    kernel: int

    def swapped(self) -> Evidence:
        """Return the same counts with the groups in the other order."""
        held_out, fitted = (
            bins._replace(mass=bins.mass[::-1], squares=bins.squares[::-1]) for bins in self[:2]
        )
        return Evidence(held_out, fitted, self.kernel)


def error_limits(evidence: Evidence, share: float, level: float) -> tuple[float, float]:
    """Return confidence limits for the Bayes error at a share strictly between 0 and 1."""
    shares, tail = np.array([share, 1 - share]), (1 - level) / 2
    held_out, fitted, kernel = evidence
    optimistic = _mistakes(fitted, shares, KERNELS[kernel + 1], hold_out=False)
    honest = _mistakes(held_out, shares, KERNELS[kernel], hold_out=True)
    low = _limit(fitted, shares, optimistic, tail)
    high = _limit(held_out, shares, honest, 1 - tail)
    return low, min(high, float(shares.min()))


def _mistakes(bins: Bins, shares: Floats, kernel: Floats, *, hold_out: bool) -> Floats:
    """Return the chance that a row of each group and cell gets the wrong label."""
    near, own = bins.mass.copy(), np.ones(bins.smooth.size)
    if bins.smooth.any():
        near[:, bins.smooth] = blur(bins.mass[:, bins.smooth], kernel)
        own[bins.smooth] = kernel.max()
    rival = shares[::-1, None] * near[::-1]
    if hold_out:
        row = bins.squares / np.where(bins.mass > 0, bins.mass, 1)
        near = (near - own * row) / np.maximum(1 - row, 1e-9)
    margin = shares[:, None] * near - rival
    return np.where(np.abs(margin) <= 1e-12 * (rival + own * bins.mass), 0.5, margin < 0)


def _limit(bins: Bins, shares: Floats, mistakes: Floats, level: float) -> float:
    """Return a quantile of the beta law that has the counted error's mean and variance."""
    rates = (bins.mass * mistakes).sum(axis=1)
    row = bins.squares.sum(axis=1)  # one over each group's effective size
    spread = (bins.squares * (mistakes * (1 - 2 * rates[:, None]) + rates[:, None] ** 2)).sum(1)
    mean, variance = float(shares @ rates), float(shares**2 @ spread)
    # The heaviest row is the one whose mistakes are most easily missed or overcounted.
    step = float((shares * row).max())
    if level > 0.5:
        mean, variance = mean + _UNSEEN * step, variance + _UNSEEN * step**2
    else:
        variance += (1 - _UNSEEN) * step**2
    if not 0 < mean < 1:
        return min(mean, 1.0)
    size = mean * (1 - mean) / variance
    if size > 1e7:
        return max(mean + float(ndtri(level)) * variance**0.5, 0.0)
    return float(betaincinv(mean * size, (1 - mean) * size, level))
