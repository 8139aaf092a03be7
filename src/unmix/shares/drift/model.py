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
from unmix.shares.likelihoods.cell_counts import CellCounts
from unmix.shares.likelihoods.moments import Scored
from unmix.shares.likelihoods.parts import Readings
from unmix.shares.likelihoods.scoring import Scores

_FAINT = 0.02  # of the largest variance of the logits; fainter directions are only their curvature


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

    @classmethod
    def of(
        cls,
        prior: DriftPrior,
        scores: Scores,
        counts: CellCounts,
        readings: Readings,
        drifts: Floats,
    ) -> DriftModel:
        """Carry the prior over to the features. `drifts` is 0 for a known law, and else 1."""
        cells = readings.parts[0].cells
        hats = cells.hats(counts.codes)
        contrasts, groups = counts.ancillary(scores.shares, hats), len(drifts)
        foreign = np.zeros(counts.groups.shape)
        if not cells.has_one_axis(groups):
            elsewhere = (counts.groups @ hats @ hats.T).argmax(axis=0) != np.arange(groups)[:, None]
            foreign = counts.agreed(scores.shares) * elsewhere
        lag = _lag(scores, counts)
        summaries = [
            _summarise(each, counts.places(each.cells), contrasts, own, lag)
            for each, own in zip(scores.references, foreign, strict=True)
        ]
        means, spread, profiles = map(np.array, zip(*summaries, strict=True))
        gaps = means - means.mean(axis=0)
        pooled = spread.mean(axis=0) + gaps.T @ gaps / groups
        roughness = constants.ROUGHNESS
        if cells.kind == "categories":
            # Categories have no order, so a shift of τ is also spread over all other directions.
            roughness += max(len(contrasts) - 2, 0) / len(contrasts) ** 2
        tau = prior.scales[:, None, None, None]
        own = profiles.swapaxes(1, 2) @ prior.total[:, None] @ profiles
        own += roughness * tau**2 * spread + constants.SCATTER * tau**6 * pooled
        common = prior.common[:, None, : None if cells.has_one_axis(groups) else 0] @ profiles
        own -= common.swapaxes(2, 3) @ common
        if cells.kind == "logits" and groups > 2:
            shifts = tau * _discriminant_shifts(readings.references, scores, counts, contrasts)
            common = constants.COMMON_SHIFT**0.5 * shifts
            own += (1 - constants.COMMON_SHIFT) * shifts.swapaxes(2, 3) @ shifts
        # Normal groups with the cells' overlap are so many standard deviations apart.
        apart = -2 * ndtri(min(counts.by_cell.groups.min(axis=0).sum(), 1) / 2)
        slide = ndtr(
            -apart / np.minimum(constants.SLIDE * prior.scales, constants.LONGEST_SLIDE)
        ) * (groups == 2)
        # The common shift, where there is one, may have a size of its own like any group.
        every, weights = prior.regimes(groups + bool(common.size))
        levels = every[:, :groups]
        return cls(
            levels,
            np.maximum(levels, every[:, groups:].max(axis=1, initial=0, keepdims=True)),
            np.log(weights),
            (1 + np.sign(np.log(prior.scales / prior.typical).round(9))) / 2,
            own * drifts[:, None, None],
            common * drifts[:, None, None],
            counts.mixed @ contrasts,
            contrasts,
            slide[levels.min(axis=1), None] * drifts,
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

    def covariance(self, shares: Floats, regimes: Ints) -> Floats:
        """Return that of Σ p_k δ_k plus the contrasts' noise, for each row of shares and regime."""
        total = _weighted_sum(self.own, self.levels[regimes], shares**2)
        if self.common.size:
            loadings = _weighted_sum(self.common, self.common_levels[regimes], shares)
            total += loadings.swapaxes(1, 2) @ loadings
        diagonal = np.einsum("...ii->...i", total)
        diagonal += 1e-9 * diagonal + np.where(
            np.arange(total.shape[1]) < len(self.residual), 1, 1e-30
        )
        return total

    def effect(self, shares: Floats) -> Effect:
        """Return the effect on the scores at (points, groups) shares, (regimes, points) first."""
        count, shape = len(self.residual), (len(self.levels), len(shares))
        regimes, points = np.indices(shape).reshape(2, -1)
        covariance = self.covariance(shares[points], regimes)
        covariance = covariance.reshape(*shape, *covariance.shape[1:])
        residual = np.pad(self.residual, (0, covariance.shape[-1] - count))
        root, white = whiten(covariance, residual)
        white, rest = white[..., :count], root[..., count:, count:]
        return Effect(
            log_density(root[..., :count, :count], white),
            (root[..., count:, :count] @ white[..., None])[..., 0],
            rest @ rest.swapaxes(-1, -2),
        )


def _weighted_sum(terms: Floats, levels: Ints, weights: Floats) -> Floats:
    """Return Σ_k weights[n, k] terms[levels[n, k], k] for each n, as one matrix product."""
    used = np.flatnonzero(np.bincount(levels.ravel()))
    weights = ((levels[:, None] == used[:, None]) * weights[:, None]).reshape(len(levels), -1)
    return np.tensordot(weights, terms[used].reshape(weights.shape[1], *terms.shape[2:]), 1)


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


def _discriminant_shifts(
    logits: list[Scored], scores: Scores, counts: CellCounts, contrasts: Floats
) -> Floats:
    """Return the (groups, directions, features) effect of a shift of 1 sd in the space of logits.

    A group's own margin cannot say which neighbour it moves towards. A small shift is taken as an
    exponential tilt, which moves a feature's mean by its covariance with the direction.
    """
    weights = [group.rows.weight for group in scores.references]
    centred = [group.scores - group.scores.mean(axis=1, keepdims=True) for group in logits]
    centred = [each - w @ each for each, w in zip(centred, weights, strict=True)]
    values, vectors = np.linalg.eigh(
        sum(c.T * w @ c for c, w in zip(centred, weights, strict=True))
    )
    kept = values > _FAINT * values[-1]
    whiten = vectors[:, kept] * np.sqrt(len(logits) / values[kept])
    shifts = []
    for each, group in zip(centred, scores.references, strict=True):
        tilts = each @ whiten * group.rows.weight[:, None]
        in_slices = sums_by(counts.places(group.cells), tilts, len(contrasts))
        shifts.append(np.hstack([in_slices.T @ contrasts, tilts.T @ group.scores]))
    return np.array(shifts)


def _lag(scores: Scores, counts: CellCounts) -> Floats:
    """Return how far the mixed rows' mean scores in each slice are from the references'.

    Rows that drift into a gap between the groups join the nearest slice, but score less clearly.
    """

    def sums(sample: Scored) -> Floats:
        weighted = sample.scores * sample.rows.weight[:, None]
        return sums_by(sample.cells, weighted, counts.codes[-1] + 1)[counts.codes]

    known = sum(map(sums, scores.references)) / (counts.groups.sum(axis=0)[:, None] + 1e-300)
    mass = counts.mixed[:, None]
    return (sums(scores.mixed) - mass * known) / (mass + 1 / counts.size)


def _summarise(
    group: Scored, cells: Ints, contrasts: Floats, foreign: Floats, lag: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the features' mean and covariance in a group, and their mean in each of its bins.

    Few references stray into other groups' cells, and where they happen to is also the noise of the
    contrasts, which would then pass for drift. So strays are spread in the proportions `foreign`.
    """
    assert group.rank is not None
    bins, weight = len(QUANTILES) - 1, group.rows.weight
    count, slot = len(contrasts), QUANTILES[1:-1].searchsorted(group.rank)
    table = totals_by(slot * count + cells, weight, bins * count).reshape(bins, count)
    weighted = group.scores * weight[:, None]
    sums = np.hstack([table @ contrasts, sums_by(slot, weighted, bins)])
    mean, cross = sums.sum(axis=0), contrasts.T @ sums_by(cells, weighted, count)
    top = np.hstack([contrasts.T * table.sum(axis=0) @ contrasts, cross])
    second = np.vstack([top, np.hstack([cross.T, group.scores.T @ weighted])])
    sums[:, contrasts.shape[1] :] += table @ lag
    if foreign.any():
        strays = table * (foreign > 0)
        sums[:, : contrasts.shape[1]] += (
            np.outer(strays.sum(axis=1), foreign) / foreign.sum() - strays
        ) @ contrasts
    # Tied rows share a slot, but their mass reaches over several bins.
    mass = table.sum(axis=1)
    upper = mass.cumsum()
    overlap = np.minimum(QUANTILES[1:, None], upper) - np.maximum(
        QUANTILES[:-1, None], upper - mass
    )
    profile = overlap.clip(0) / np.diff(QUANTILES)[:, None] @ (sums / (mass[:, None] + 1e-300))
    return mean, second - np.outer(mean, mean), profile - sums.sum(axis=0)
