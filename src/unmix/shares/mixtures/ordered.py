"""No references at all: groups in a known order along one marker.

The parameters are the gaps between neighbours, the ratios of their spreads, their tails and a
Box-Cox power. The whole mixture is then placed by its mean and spread, relative to those of the
rows. The data fix these two whatever the rest is, which straightens the posterior.
"""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.numerics.smc import Effort, Singles
from unmix.shares.mixtures import constants
from unmix.shares.mixtures.bins import Bins
from unmix.shares.mixtures.model import Tally, uniform_shares
from unmix.shares.mixtures.shapes import bin_masses, binned_log_likelihood, box_cox, distribution

_COMMON = 3  # parameters of the whole mixture: its place and size, and the power
_PLACE_SD, _SIZE_LOG_SD = 0.5, 0.4  # wide enough for rows of which most are censored
_TAIL_CORRELATION = 0.5  # between any two groups, or the two ends of a series
_REACH, _FINENESS = 1000, 200  # a table has this many entries each side of 0, and this many a unit


def _correlated(count: int) -> Floats:
    correlations = _TAIL_CORRELATION + (1 - _TAIL_CORRELATION) * np.eye(count)
    return np.asarray(np.linalg.cholesky(correlations), dtype=np.float64)


class OrderedMixture:
    """Groups of the family of `shapes`, from the lowest to the highest, each free of the others."""

    _hyperparameters = 0

    def __init__(self, bins: Bins, mixed: Tally, groups: int, sizes: Floats) -> None:
        self._groups, self._sizes = groups, sizes.astype(np.float32)
        self._tails = self._tail_loadings().astype(np.float32)
        self._first = _COMMON + 2 * self._tails.shape[1]  # of the shares, before the layout
        self.parameters = self._first + 3 * (groups - 1) + self._hyperparameters
        # Larger samples get more particles, which costs little beside reading their rows.
        fewest = 64 * max(groups, 4)
        self.effort = self._effort(int(np.clip(3 * groups * mixed.size**0.5, fewest, 3 * fewest)))
        self._proportions = mixed.proportions.astype(np.float32)
        centres = bins.centres()
        mean = mixed.proportions @ centres
        self._spread = float(np.sqrt(mixed.proportions @ (centres - mean) ** 2))
        self._edges = ((bins.edges - mean) / self._spread).astype(np.float32)[:, None]
        self._power = bins.scale.power
        # The rows' mean and spread under each power are tabulated against its parameter.
        points = ((centres - mean) / self._spread).astype(np.float32)[:, None]
        grid = np.arange(-_REACH, _REACH + 1, dtype=np.float32) / np.float32(_FINENESS)
        table = box_cox(points, self._powers(grid))
        means = self._proportions @ table
        self._moments = np.stack([means, np.sqrt(self._proportions @ (table - means) ** 2)])
        self._sums = np.tri(groups, groups - 1, -1, np.float32)  # cumulative, from 0

    def _effort(self, particles: int) -> Effort:
        if self._groups == 2:
            return Effort(particles, 4, 4)
        if self._groups == 3:
            return Effort(particles, 6, 3)
        return Effort(min(2 * particles, 1024), min(3 * self._groups, 16), 3)

    def _tail_loadings(self) -> Floats:
        return _correlated(self._groups)

    def _powers(self, theta: Singles) -> Singles:
        powers = (self._power + constants.POWER_SD * theta) * self._spread
        return powers.astype(np.float32, copy=False)

    def _steps(self, theta: Singles) -> tuple[Singles, Singles]:
        """Return the logs of the gaps, about their median, and of the ratios of spreads."""
        steps = self._groups - 1
        return constants.GAP_LOG_SD * theta[:steps], constants.SPREAD_LOG_SD * theta[steps:]

    def _distributions(self, theta: Singles) -> tuple[Singles, Singles]:
        place, size, power = theta[:_COMMON]
        layout = self._first + self._groups - 1
        shares = uniform_shares(theta[self._first : layout])
        logs, ratios = self._steps(theta[layout:])
        spreads = np.exp(self._sums @ ratios)
        gaps = constants.LEAST_GAP + constants.GAP * np.exp(logs)
        places = self._sums @ (gaps * (spreads[1:] + spreads[:-1]) / 2)
        places -= (shares * places).sum(axis=0)
        total = np.sqrt((shares * (places * places + spreads * spreads)).sum(axis=0))
        entry = (power * _FINENESS + _REACH).astype(np.intp)
        mean, spread = self._moments.take(entry, axis=1, mode="clip")
        slope = total * np.exp(_SIZE_LOG_SD * size) / (spread * spreads)
        z = box_cox(self._edges, self._powers(power)) * slope[:, None]
        z -= ((mean + _PLACE_SD * place * spread) * slope + places / spreads)[:, None]
        tails = self._tails @ theta[_COMMON : self._first].reshape(2, -1, len(place))
        return shares, distribution(z, tails)

    def log_likelihood(self, theta: Singles) -> Singles:
        """Return that of the bins."""
        return binned_log_likelihood(self._proportions, self._sizes, *self._distributions(theta))

    def masses(self, theta: Singles, rng: np.random.Generator) -> tuple[Singles, Singles]:
        """Return the shares and each group's bins."""
        shares, below = self._distributions(theta)
        return shares, bin_masses(below)


class SeriesMixture(OrderedMixture):
    """Groups such as age classes, whose gaps, spreads, tails and shares change gradually."""

    _hyperparameters = 3  # the first gap, the trend of the gaps, and their irregularity

    def _effort(self, particles: int) -> Effort:
        return Effort(min(particles, 128 * self._groups), self._groups + 1, 2)

    def _tail_loadings(self) -> Floats:
        along = np.linspace(0, 1, self._groups)[:, None]
        return np.hstack([1 - along, along]) @ _correlated(2) * constants.SERIES_TAILS

    def _steps(self, theta: Singles) -> tuple[Singles, Singles]:
        (gap, trend, irregularity), steps = theta[:3], self._groups - 1
        noise = np.exp(constants.IRREGULARITY_LOG_SD * irregularity) * theta[3:]
        noise *= constants.IRREGULARITY
        trend = constants.GAP_TREND + constants.GAP_TREND_SD * trend
        line = constants.GAP_LOG_SD * gap + trend * np.arange(steps, dtype=np.float32)[:, None]
        return line + noise[:steps], noise[steps:]

    def log_likelihood(self, theta: Singles) -> Singles:
        """Return that of the bins, times the prior's factor for neighbours' shares."""
        shares, below = self._distributions(theta)
        steps = np.log(shares[1:] / shares[:-1]) / constants.SHARE_STEP
        student: Singles = 2.5 * np.log(1 + steps * steps / 4).sum(axis=0)  # 4 degrees of freedom
        return binned_log_likelihood(self._proportions, self._sizes, shares, below) - student
