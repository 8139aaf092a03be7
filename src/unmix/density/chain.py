"""How much the rows of a Markov chain are worth."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats

_BINS = 8  # of equal mass: a density is made of such local frequencies, not of the mean
_MOST_ROWS = 2**18  # the stretch of the chain that is read


def autocorrelation_time(x: Floats, mass: Floats | None) -> float:
    """Return how many rows in order are worth one independent row; at least 1.

    It is the longest integrated autocorrelation time of being in one of a few bins, by the initial
    monotone sequence of Geyer (1992).
    """
    x, mass = (
        x[-_MOST_ROWS:],
        np.ones(min(x.size, _MOST_ROWS)) if mass is None else mass[-_MOST_ROWS:],
    )
    bins = np.quantile(x, np.arange(1, _BINS) / _BINS).searchsorted(x)
    shares = np.bincount(bins, mass) / mass.sum()
    longest, length = 1.0, 1 << (2 * x.size).bit_length()
    for k in np.flatnonzero((shares > 0) & (shares < 1 - 1e-12)):
        waves = np.fft.rfft(mass * ((bins == k) - shares[k]), length)
        covariance = np.fft.irfft(np.abs(waves) ** 2)[: x.size // 2 * 2]
        pairs = np.minimum.accumulate(covariance[::2] + covariance[1::2])
        longest = max(longest, 2 * pairs[pairs > 0].sum() / covariance[0] - 1)
    return float(longest)
