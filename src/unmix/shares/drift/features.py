"""Carry the prior on drift over to the features: the ancillary contrasts and the scores."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtr, ndtri

from unmix._checks import Floats, Ints
from unmix.data.rows import sums_by, totals_by
from unmix.shares import constants
from unmix.shares.drift.model import DriftModel
from unmix.shares.drift.prior import QUANTILES, DriftPrior
from unmix.shares.likelihoods.cell_counts import CellCounts
from unmix.shares.likelihoods.moments import Scored
from unmix.shares.likelihoods.parts import Readings
from unmix.shares.likelihoods.scoring import Scores

_FAINT = 0.02  # of the largest variance of the logits; fainter directions are only their curvature
_BIN_MASS = np.diff(QUANTILES)[:, None]


def drift_model(
    prior: DriftPrior, scores: Scores, counts: CellCounts, readings: Readings, drifts: Floats
) -> DriftModel:
    """Return the law of the groups' δ. `drifts` is 0 for a known law, and else 1."""
    cells, groups = readings.parts[0].cells, len(drifts)
    hats = cells.hats(counts.codes)
    contrasts, one_axis = counts.ancillary(scores.shares, hats), cells.has_one_axis(groups)
    foreign = np.zeros(counts.groups.shape) if one_axis else _foreign(counts, scores.shares, hats)
    lag = _lag(scores, counts)
    summaries = [
        _summarise(each, counts.places(each.cells), contrasts, own, lag)
        for each, own in zip(scores.references, foreign, strict=True)
    ]
    means, spread, profiles = map(np.array, zip(*summaries, strict=True))

    # Shift and stretch along each group's axis, and then changes of shape.
    own = profiles.swapaxes(1, 2) @ prior.total[:, None] @ profiles
    own += _reshaping(prior, means, spread, len(contrasts) if cells.kind == "categories" else 0)
    if one_axis:
        common = prior.common[:, None] @ profiles
        own -= common.swapaxes(2, 3) @ common
    elif cells.kind == "logits":
        shifts = _discriminant_shifts(readings.references, scores, counts, contrasts)
        shifts = prior.scales[:, None, None, None] * shifts
        common = constants.COMMON_SHIFT**0.5 * shifts
        own += (1 - constants.COMMON_SHIFT) * shifts.swapaxes(2, 3) @ shifts
    else:
        common = own[:, :, :0]

    # The common shift, where there is one, may have a size of its own like any group.
    every, weights = prior.regimes(groups + bool(common.size))
    levels = every[:, :groups]
    return DriftModel(
        levels,
        np.maximum(levels, every[:, groups:].max(axis=1, initial=0, keepdims=True)),
        np.log(weights),
        prior.excess,
        own * drifts[:, None, None],
        common * drifts[:, None, None],
        counts.mixed @ contrasts,
        contrasts,
        _slide(prior, counts)[levels.min(axis=1), None] * drifts,
    )


def _foreign(counts: CellCounts, shares: Floats, hats: Floats) -> Floats:
    """Return each group's likeliest proportions in the slices where another group prevails."""
    prevailing = (counts.groups @ hats @ hats.T).argmax(axis=0)
    return counts.agreed(shares) * (prevailing != np.arange(len(shares))[:, None])


def _reshaping(prior: DriftPrior, means: Floats, spread: Floats, categories: int) -> Floats:
    """Return the (sizes, groups, features, features) covariance of changes in the groups' shape."""
    gaps = means - means.mean(axis=0)
    pooled = spread.mean(axis=0) + gaps.T @ gaps / len(means)
    roughness = constants.ROUGHNESS
    if categories > 2:
        # Categories have no order, so a shift of τ is also spread over all other directions.
        roughness += (categories - 2) / categories**2
    tau = prior.scales[:, None, None, None]
    return roughness * tau**2 * spread + constants.SCATTER * tau**6 * pooled


def _slide(prior: DriftPrior, counts: CellCounts) -> Floats:
    """Return, for each size, the chance that one of two groups slides onto the other."""
    if len(counts.groups) > 2:
        return np.zeros(len(prior.scales))
    # Normal groups with the cells' overlap are so many standard deviations apart.
    apart = -2 * ndtri(min(counts.by_cell.groups.min(axis=0).sum(), 1) / 2)
    return ndtr(-apart / np.minimum(constants.SLIDE * prior.scales, constants.LONGEST_SLIDE))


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
    profile = overlap.clip(0) / _BIN_MASS @ (sums / (mass[:, None] + 1e-300))
    return mean, second - np.outer(mean, mean), profile - sums.sum(axis=0)
