"""No references at all: groups in a known order along one marker.

The parameters are the gaps between neighbours, the ratios of their spreads, their tails and a
Box-Cox power. The whole mixture is then placed by its mean and spread, relative to those of the
rows. The data fix these two whatever the rest is, which straightens the posterior (Kamary, Lee and
Robert 2018).
"""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.numerics.smc import Effort, Singles
from unmix.shares.mixtures import constants
from unmix.shares.mixtures.bins import Bins
from unmix.shares.mixtures.model import Tally, uniform_shares
from unmix.shares.mixtures.shapes import bin_masses, binned, box_cox, distribution

_COMMON = 8  # parameters that do not belong to one group: place, size, power, gap and four tails
_PLACE_SD, _SIZE_LOG_SD = 0.5, 0.4  # wide enough for rows of which most are censored
_END_CORRELATION = 0.5  # between the tails of the lowest group and of the highest


class OrderedMixture:
    """Groups of the family of `shapes`, from the lowest to the highest."""

    def __init__(self, bins: Bins, mixed: Tally, groups: int, sizes: Floats) -> None:
        self._groups, self.sizes = groups, sizes.astype(np.float32)
        self.parameters = _COMMON + (2 if groups == 2 else 3 * groups - 1)
        self.effort = Effort(384, 4, 5) if groups == 2 else Effort(128 * groups, 2 + groups, 3)
        self._proportions = mixed.proportions.astype(np.float32)
        centres = bins.centres()
        mean = mixed.proportions @ centres
        self._spread = float(np.sqrt(mixed.proportions @ (centres - mean) ** 2))
        self._edges = ((bins.edges - mean) / self._spread).astype(np.float32)[:, None]
        self._power = bins.scale.power
        # The rows' mean and spread under each power are tabulated against its parameter.
        self._grid = np.linspace(-5, 5, 81, dtype=np.float32)
        points = ((centres - mean) / self._spread).astype(np.float32)[:, None]
        table = box_cox(points, self._powers(self._grid)).astype(np.float64)
        self._means = mixed.proportions @ table
        self._spreads = np.sqrt(mixed.proportions @ (table - self._means) ** 2)
        along = np.linspace(0, 1, groups)[:, None]
        ends = np.linalg.cholesky([[1, _END_CORRELATION], [_END_CORRELATION, 1]])
        tails = np.hstack([1 - along, along]) @ ends * (constants.SERIES_TAILS if groups > 2 else 1)
        self._tails = tails.astype(np.float32)
        self._sums = np.tri(groups, groups - 1, -1, np.float32)  # cumulative, from 0

    def _powers(self, theta: Singles) -> Singles:
        powers = (self._power + constants.POWER_SD * theta) * self._spread
        return powers.astype(np.float32, copy=False)

    def _layout(self, gap: Singles, own: Singles) -> tuple[Singles, Singles]:
        """Return the groups' places and spreads, with the first at 0 and of spread 1."""
        logs, steps = constants.GAP_LOG_SD * gap, self._groups - 1
        if steps == 1:
            ratios = constants.SPREAD_LOG_SD * own
        else:
            trend = constants.GAP_TREND + constants.GAP_TREND_SD * own[0]
            noise = constants.IRREGULARITY * np.exp(0.7 * own[1]) * own[2:]
            logs = logs + trend * np.arange(steps, dtype=np.float32)[:, None] + noise[:steps]
            ratios = noise[steps:]
        spreads = np.exp(self._sums @ ratios)
        gaps = constants.GAP / 2 * np.exp(logs) * (spreads[1:] + spreads[:-1])
        return self._sums @ gaps, spreads

    def _distributions(self, theta: Singles) -> tuple[Singles, Singles]:
        place, size, power, gap = theta[:4]
        first = _COMMON + self._groups - 1
        shares = uniform_shares(theta[_COMMON:first])
        places, spreads = self._layout(gap, theta[first:])
        places -= (shares * places).sum(axis=0)
        total = np.sqrt((shares * (places * places + spreads * spreads)).sum(axis=0))
        mean, spread = (
            np.interp(power, self._grid, table).astype(np.float32)
            for table in (self._means, self._spreads)
        )
        slope = total * np.exp(_SIZE_LOG_SD * size) / (spread * spreads)
        z = box_cox(self._edges, self._powers(power)) * slope[:, None]
        z -= ((mean + _PLACE_SD * place * spread) * slope + places / spreads)[:, None]
        return shares, distribution(z, self._tails @ theta[4:6], self._tails @ theta[6:8])

    def log_likelihood(self, theta: Singles) -> Singles:
        """Return that of the bins. In a series, a group is seldom far rarer than the next."""
        shares, below = self._distributions(theta)
        logs = binned(self._proportions, self.sizes, shares, below)
        if self._groups > 2:
            steps = np.log(shares[1:] / shares[:-1]) / constants.SHARE_STEP
            logs -= 2.5 * np.log(1 + steps * steps / 4).sum(axis=0)  # Student's, with 4 degrees
        return logs

    def masses(self, theta: Singles, rng: np.random.Generator) -> tuple[Singles, Singles]:
        """Return the shares and each group's bins."""
        shares, below = self._distributions(theta)
        return shares, bin_masses(below)
