"""What drift does to the mean scores, given what it has visibly done to the cells.

The features of a row are its ancillary contrasts, whose means are 0 for any shares unless there is
drift, and then its scores. Given τ, drift adds a normal vector δ_k to each group's mean features.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats, Ints
from unmix.shares.drift.conditioning import BLOCK, condition


class Effect(NamedTuple):
    """The law of Σ p_k δ_k in the scores given the ancillary contrasts, and their log density."""

    log_evidence: Floats
    shift: Floats  # (..., scores)
    covariance: Floats  # (..., scores, scores)


@dataclass(frozen=True)
class DriftModel:
    """The covariance of the groups' δ in each regime, which gives every group a size τ."""

    levels: Ints  # (regimes, groups): places among the sizes
    common_levels: Ints  # the same for the groups' loadings on the common shift
    log_weights: Floats  # (regimes,)
    excess: Floats  # (sizes,): 1 for a size above the typical one, 0 below, and 1/2 at it
    own: Floats  # (sizes, groups, features, features)
    common: Floats  # (sizes, groups, factors, features): loadings on factors shared by the groups
    residual: Floats  # the mixed sample's ancillary contrasts
    contrasts: Floats  # (cells, directions) that give them
    slide: Floats  # (regimes, groups): with two groups, the chance of sliding onto the other

    @classmethod
    def none(cls, groups: int, scores: int) -> DriftModel:
        """Return the model in which the references represent their groups exactly."""
        levels, zero = np.zeros((1, groups), dtype=np.intp), np.zeros(1)
        own, common = np.zeros((1, groups, scores, scores)), np.zeros((1, groups, 0, scores))
        return cls(
            levels,
            levels,
            zero,
            zero,
            own,
            common,
            zero[:0],
            np.zeros((0, 0)),
            np.zeros((1, groups)),
        )

    @property
    def is_none(self) -> bool:
        """Whether nothing drifts."""
        return len(self.log_weights) == 1

    def in_regime(self, regime: int) -> tuple[Floats, Floats]:
        """Return the groups' own covariances, and their loadings on the common factors."""
        groups = np.arange(self.levels.shape[1])
        return self.own[self.levels[regime], groups], self.common[
            self.common_levels[regime], groups
        ]

    def covariance(self, shares: Floats, regimes: Ints) -> tuple[Floats, Floats]:
        """Return that of Σ p_k δ_k plus the contrasts' noise, for each row of shares and regime.

        It is the groups' own part and the loadings of the common one, as `condition` takes them.
        """
        own = _weighted_sum(self.own, self.levels[regimes], shares**2)
        diagonal = own.reshape(-1, len(shares))[:: len(own) + 1]
        diagonal *= 1 + 1e-9
        diagonal[: len(self.residual)] += 1
        diagonal[len(self.residual) :] += 1e-30
        return own, _weighted_sum(self.common, self.common_levels[regimes], shares)

    def effect(self, shares: Floats) -> Effect:
        """Return the effect on the scores at (points, groups) shares, (regimes, points) first."""
        count, shape = len(self.residual), (len(self.levels), len(shares))
        regimes, points = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
        covariance, loadings = self.covariance(shares[points], regimes)
        residual = np.zeros(covariance.shape[1:])
        residual[:count] = self.residual[:, None]
        logs, rest = condition(covariance, loadings, residual, count), covariance[count:, count:].T
        rest = np.where(np.tri(len(residual) - count, dtype=bool), rest.swapaxes(1, 2), rest)
        return Effect(
            logs.reshape(shape),
            -residual[count:].T.reshape(*shape, rest.shape[1]),
            rest.reshape(*shape, *rest.shape[1:]),
        )

    def log_likelihood(
        self, shares: Floats, regimes: Ints, residuals: Floats, noise: Floats
    ) -> Floats:
        """Return that of the contrasts and of the scores' `residuals`, for each row of shares.

        The scores also have the (rows, scores, scores) covariance `noise`.
        """
        count, logs, order = len(self.residual), np.empty(len(shares)), np.argsort(regimes)
        for start in range(0, len(order), BLOCK):
            block = order[start : start + BLOCK]
            covariance, loadings = self.covariance(shares[block], regimes[block])
            covariance[count:, count:] += noise[block].T
            residual = np.empty(covariance.shape[1:])
            residual[:count], residual[count:] = self.residual[:, None], residuals[block].T
            logs[block] = condition(covariance, loadings, residual, len(residual))
        return logs


def _weighted_sum(terms: Floats, levels: Ints, weights: Floats) -> Floats:
    """Return Σ_k weights[n, k] terms[levels[n, k], k], with n last, as one matrix product."""
    (count, groups), first, shape = levels.shape, levels.min(), terms.shape[2:]
    used = terms[first : levels.max() + 1]
    spread = np.zeros((len(used) * groups, count))
    spread[(levels - first) * groups + np.arange(groups), np.arange(count)[:, None]] = weights
    return (used.reshape(len(spread), shape[0] * shape[1]).T @ spread).reshape(*shape, count)
