"""What the three models have in common: a mixture over cells, with standard normal parameters."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtr

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows, effective_sizes, totals_by
from unmix.numerics.smc import Effort, Singles
from unmix.shares.constants import DRIFT_FREEDOM, DRIFT_LOG_SCALE
from unmix.shares.mixtures import constants

_LARGEST_DRIFT = 3.0


class Tally(NamedTuple):
    """A sample's proportion in each cell, and how many independent rows would be as precise."""

    proportions: Floats
    size: float

    @classmethod
    def of(cls, rows: Rows, cell: Ints, cells: int) -> Tally:
        """Count rows. The design's effect is judged on the shares below the three quartiles."""
        proportions = totals_by(cell, rows.weight, cells) / rows.weight.sum()
        quartiles = np.searchsorted(np.cumsum(proportions), [0.25, 0.5, 0.75])
        below = np.arange(cells)[:, None] <= quartiles
        return cls(proportions, effective_size(rows, cell, below.astype(np.float64)))


def effective_size(rows: Rows, cell: Ints, scores: Floats) -> float:
    """Return how many independent rows give the means of some (cells, scores) as precisely."""
    if rows.cluster is None and rows.stratum is None and np.ptp(rows.square / rows.weight) == 0:
        return rows.units()
    alone = np.zeros(len(rows), dtype=np.intp)
    return float(effective_sizes(rows.normalised(), scores[cell], alone)[0])


class Mixture(Protocol):
    """A model of the mixed sample's cells. Groups with references come first."""

    parameters: int
    effort: Effort

    def log_likelihood(self, theta: Singles) -> Singles:
        """Return that of each column, with any factor of the prior beside the standard normal."""

    def masses(self, theta: Singles, rng: np.random.Generator) -> tuple[Singles, Singles]:
        """Return the shares (groups, draws) and each group's cells (groups, cells, draws)."""


def uniform_shares(theta: Singles) -> Singles:
    """Turn K - 1 standard normals into K shares that are uniform, by breaking a stick."""
    shares = np.ones((len(theta) + 1, theta.shape[1]), np.float32)
    for k, tail in enumerate(ndtr(-theta)):
        shares[k + 1] = shares[k] * tail ** (1 / (len(theta) - k))
        shares[k] -= shares[k + 1]
    return np.maximum(shares, np.float32(1e-9))


def drift_size(theta: Singles, typical: Floats) -> Singles:
    """Turn a standard normal into each group's τ, of shape (groups, draws).

    The log of τ has Student's law, taken from the series of its quantiles.
    """
    student = theta * (1 + (theta * theta + 1) * (0.25 / DRIFT_FREEDOM + 0.35 / DRIFT_FREEDOM**2))
    medians = typical.astype(np.float32)[:, None]
    size = medians * np.exp(np.minimum(DRIFT_LOG_SCALE * student, 20))
    return np.minimum(size, np.maximum(medians, _LARGEST_DRIFT), dtype=np.float32)


def shoulder(theta: Singles, tau: Singles, noise: Singles) -> Singles:
    """Return the part of each group that lies halfway to a group without references.

    `noise` is one over the number of references, which so small a part may escape.
    """
    moved = (constants.SHOULDER * tau * tau + noise) * theta * theta
    part: Singles = moved / (1 + 4 * moved)
    return part
