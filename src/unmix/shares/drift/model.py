"""What drift does to the mean scores, given what it has visibly done to the cells.

The features of a row are its ancillary contrasts, whose means are 0 for any shares unless there is
drift, and then its scores. Given τ, drift adds a normal vector δ_k to each group's mean features.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from unmix._checks import Floats, Ints
from unmix.data.rows import sums_by, totals_by
from unmix.shares import constants
from unmix.shares.drift.prior import QUANTILES, DriftPrior
from unmix.shares.likelihoods.cells import CellCounts, Cells
from unmix.shares.likelihoods.moments import Scored
from unmix.shares.likelihoods.scoring import Scores


class Effect(NamedTuple):
    """The law of Σ p_k δ_k in the scores given the ancillary contrasts, and their log density."""

    log_evidence: Floats
    shift: Floats  # (..., scores)
    covariance: Floats  # (..., scores, scores)


@dataclass(frozen=True)
class DriftModel:
    """The covariance of the groups' δ at each size τ of drift."""

    log_weights: Floats  # (sizes,)
    excess: Floats  # (sizes,): 1 for a size above the typical one, 0 below, and 1/2 at it
    own: Floats  # (sizes, groups, features, features)
    common: Floats  # (sizes, groups, factors, features): loadings on factors shared by the groups
    residual: Floats  # the mixed sample's ancillary contrasts
    contrasts: Floats  # (cells, directions) that give them
    slide: Floats  # (sizes,): with two groups, the chance that a given one has slid onto the other

    @classmethod
    def none(cls, groups: int, scores: int) -> DriftModel:
        """Return the model in which the references represent their groups exactly."""
        own, common = np.zeros((1, groups, scores, scores)), np.zeros((1, groups, 0, scores))
        return cls(
            np.zeros(1), np.zeros(1), own, common, np.zeros(0), np.zeros((0, 0)), np.zeros(1)
        )

    @classmethod
    def of(
        cls, prior: DriftPrior, scores: Scores, counts: CellCounts, cells: Cells, drifts: Floats
    ) -> DriftModel:
        """Carry the prior over to the features. `drifts` is 0 for a known law, and else 1."""
        contrasts, groups = counts.ancillary(scores.shares), len(drifts)
        summaries = [_summarise(each, counts.places, contrasts) for each in scores.references]
        means, spread, profiles = map(np.array, zip(*summaries, strict=True))
        gaps = means - means.mean(axis=0)
        pooled = spread.mean(axis=0) + gaps.T @ gaps / groups
        roughness = constants.ROUGHNESS
        if cells.kind == "categories":
            # Categories have no order, so a shift of τ is also spread over all other directions.
            roughness += max(len(contrasts) - 2, 0) / len(contrasts) ** 2
        tau = prior.scales[:, None, None, None]
        own = profiles.swapaxes(1, 2) @ prior.total[:, None] @ profiles
        own += roughness * tau**2 * spread + constants.SCATTER * tau**4 * pooled
        common = prior.common[:, None, : None if cells.has_one_axis(groups) else 0] @ profiles
        own -= common.swapaxes(2, 3) @ common
        # Normal groups with the cells' overlap are so many standard deviations apart.
        apart = -2 * ndtri(min(counts.groups.min(axis=0).sum(), 1) / 2)
        slide = ndtr(-apart / (constants.SLIDE * prior.scales + 1e-300)) * (groups == 2)
        return cls(
            np.log(prior.weights),
            (1 + np.sign(np.log(prior.scales / prior.typical).round(9))) / 2,
            own * drifts[:, None, None],
            common * drifts[:, None, None],
            counts.mixed @ contrasts,
            contrasts,
            slide * drifts.min(),
        )

    @property
    def is_none(self) -> bool:
        """Whether nothing drifts."""
        return len(self.log_weights) == 1

    def covariance(self, shares: Floats, size: int | slice = slice(None)) -> Floats:
        """Return that of Σ p_k δ_k plus the contrasts' noise, for (points, groups) shares.

        Its shape is (points, features, features) at one size, and has the sizes first at several.
        """
        own, common = self.own[size], self.common[size]
        *first, groups, features, _ = own.shape
        shape = (*first, len(shares))
        total = (shares**2 @ own.reshape(*first, groups, -1)).reshape(*shape, features, features)
        if factors := common.shape[-2]:
            loadings = (shares @ common.reshape(*first, groups, -1)).reshape(*shape, factors, -1)
            total += loadings.swapaxes(-1, -2) @ loadings
        diagonal = np.einsum("...ii->...i", total)
        diagonal += 1e-9 * diagonal + np.where(np.arange(features) < len(self.residual), 1, 1e-30)
        return total

    def effect(self, shares: Floats) -> Effect:
        """Return the effect on the scores, with (sizes, points) first."""
        count, covariance = len(self.residual), self.covariance(shares)
        residual = np.pad(self.residual, (0, covariance.shape[-1] - count))
        root, white = whiten(covariance, residual)
        white, rest = white[..., :count], root[..., count:, count:]
        return Effect(
            log_density(root[..., :count, :count], white),
            (root[..., count:, :count] @ white[..., None])[..., 0],
            rest @ rest.swapaxes(-1, -2),
        )


def whiten(covariance: Floats, residual: Floats) -> tuple[Floats, Floats]:
    """Return the Cholesky roots L of a stack of covariances, and L⁻¹ times the residuals.

    NumPy has no stacked triangular solver, but a bordered matrix gives both in one factorisation.
    """
    size = covariance.shape[-1]
    bordered = np.empty((*covariance.shape[:-2], size + 1, size + 1))
    bordered[..., :size, :size], bordered[..., size, size] = covariance, 1e200
    bordered[..., size, :size] = bordered[..., :size, size] = residual
    root = np.linalg.cholesky(bordered)
    return root[..., :size, :size], root[..., size, :size]


def log_density(root: Floats, white: Floats) -> Floats:
    """Return the normal log density, less its constant, from what `whiten` gives."""
    return -(white**2).sum(axis=-1) / 2 - np.log(np.einsum("...ii->...i", root)).sum(axis=-1)


def _summarise(group: Scored, places: Ints, contrasts: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the features' mean and covariance in a group, and their mean in each of its bins."""
    assert group.rank is not None
    bins, weight = len(QUANTILES) - 1, group.rows.weight
    cells, count = places[group.cells], len(contrasts)
    slot = QUANTILES[1:-1].searchsorted(group.rank)
    table = totals_by(slot * count + cells, weight, bins * count).reshape(bins, count)
    weighted = group.scores * weight[:, None]
    sums = np.hstack([table @ contrasts, sums_by(slot, weighted, bins)])
    mean, cross = sums.sum(axis=0), contrasts.T @ sums_by(cells, weighted, count)
    top = np.hstack([contrasts.T * table.sum(axis=0) @ contrasts, cross])
    second = np.vstack([top, np.hstack([cross.T, group.scores.T @ weighted])])
    # Tied rows share a slot, but their mass reaches over several bins.
    mass = table.sum(axis=1)
    upper = mass.cumsum()
    overlap = np.minimum(QUANTILES[1:, None], upper) - np.maximum(
        QUANTILES[:-1, None], upper - mass
    )
    profile = overlap.clip(0) / np.diff(QUANTILES)[:, None] @ (sums / (mass[:, None] + 1e-300))
    return mean, second - np.outer(mean, mean), profile - mean
