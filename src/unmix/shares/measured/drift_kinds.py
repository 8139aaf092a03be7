"""The kinds of drift, and what each does to a group's (cell proportions, mean scores)."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import ndtri

from unmix._checks import Floats
from unmix.scores.reading import margins, softmax
from unmix.shares.measured.moments import Scored


def _kind(mean: float, sd: float, spread: float, skew: float) -> tuple[Floats, Floats]:
    """Return the mean and covariance of the coefficients c of a kind of drift.

    A group's density is multiplied by 1 + Σ c_j He_j(z)/√j!, with z the normal score of a row
    within the group and He the Hermite polynomials. A shift of a normal group by δ standard
    deviations is c_j = δ^j/√j!. Here δ is normal, and c_2 and c_3 vary further by `spread`, `skew`.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(4)
    c = (mean + sd * nodes) ** np.array([[1], [2], [3]]) / np.sqrt([[1], [2], [6]])
    shifts = np.cov(c, aweights=weights, bias=True)
    return c @ weights / weights.sum(), shifts + np.diag([0, spread, skew]) ** 2


_KINDS = [
    _kind(0.0, 0.0, 0.0, 0.0),
    _kind(0.5, 0.13, 0.05, 0.03),  # weaker: towards the other groups
    _kind(0.95, 0.15, 0.08, 0.05),  # much weaker
    _kind(-0.5, 0.15, 0.05, 0.03),  # stronger
    _kind(0.0, 0.05, 0.45, 0.25),  # of another spread or skew
    _kind(0.0, 0.5, 0.2, 0.15),  # any way
    _kind(0.0, 0.5, 0.2, 0.15),  # suspect, beside another group's drift
    _kind(0.0, 0.8, 0.5, 0.4),  # gross
]
# The variance of all other change, in units of one row's variance, as 1/n is for n references.
_ROUGHNESS = np.array([0.0, 0.0, 0.001, 0.0, 0.001, 0.005, 0.015, 0.1])
NONE, WEAKER, MUCH_WEAKER, STRONGER, RESHAPED, ANY, SUSPECT, GROSS = range(8)
# Further kinds: a group slides this many standard deviations towards the others, too far for a
# series. Each slide is uncertain by a third of the distance between its neighbours.
_SLIDES = np.array([0.9, 1.25, 1.6, 2.0, 2.5, 3.0, 3.6])
FAR = range(GROSS + 1, GROSS + len(_SLIDES) - 1)
_MOST_PLACES = 20_000


def weakening(tangents: Floats) -> Floats:
    """Return each group's mean change under the kind WEAKER."""
    return _KINDS[WEAKER][0] @ tangents


def merging(references: list[Scored], moves: Floats) -> Any:
    """Tell which (..., groups, scores) moves take some group most of the way to the others.

    A group that has become like the others could have any share, so no data can speak against it.
    """
    steps = inward(references)
    return ((moves * steps).sum(axis=-1) > 0.6 * (steps**2).sum(axis=-1)).any(axis=-1)


def inward(references: list[Scored]) -> Floats:
    """Return the step from each group's mean scores to the mean of the others."""
    means = np.array([group.rows.weight @ group.scores for group in references])
    return (means.sum(axis=0) - means) / (len(means) - 1) - means


def changes(
    indicators: Floats,
    references: list[Scored],
    mixed: Scored,
    logits: list[Floats],
    tangents: Floats,
) -> tuple[Floats, Floats]:
    """Return the change's mean (kinds, groups, size) and covariance (kinds, groups, size, size).

    `logits` are those of the mixed rows, then of each group's references.
    """
    means, covariances = (np.array(moments) for moments in zip(*_KINDS, strict=True))
    move = np.einsum("hc,kca->hka", means, tangents)
    rough = _rough(indicators, references, mixed, softmax(logits[0]))
    spread = np.swapaxes(tangents, 1, 2) @ covariances[:, None] @ tangents
    spread += _ROUGHNESS[:, None, None, None] * rough
    slid = _slid(indicators, [mixed, *references], logits)
    steps = (slid[2:] - slid[:-2]) / 3
    doubt = steps[..., None] * steps[..., None, :] + 0.03 * rough + 0.1 * spread[ANY]
    return np.concatenate([move, slid[1:-1]]), np.concatenate([spread, doubt])


def _slid(indicators: Floats, samples: list[Scored], logits: list[Floats]) -> Floats:
    """Return the (slides, groups, size) change as each group's log odds against the others fall.

    A reference row takes the cell and the scores of whichever row, mixed or not, is nearest in
    those odds to where it lands. So a group can slide into a gap that no reference lies in.
    """
    steps = [slice(None, None, len(each) // _MOST_PLACES + 1) for each in logits]
    pool = np.vstack([each[step] for each, step in zip(logits, steps, strict=True)])
    cells = np.concatenate([s.cells[step] for s, step in zip(samples, steps, strict=True)])
    scores = np.vstack([s.scores[step] for s, step in zip(samples, steps, strict=True)])
    found = []
    for k, (group, step) in enumerate(zip(samples[1:], steps[1:], strict=True)):
        odds = margins(pool, np.full(len(pool), k))
        order = np.argsort(odds)
        between = (odds[order[1:]] + odds[order[:-1]]) / 2
        own = margins(logits[k + 1][step], np.full(len(logits[k + 1][step]), k))
        weight = group.rows.weight[step] / group.rows.weight[step].sum()
        sd = np.sqrt(weight @ (own - weight @ own) ** 2)
        landed = order[np.searchsorted(between, own - sd * np.append(0, _SLIDES)[:, None])]
        in_cells = np.array([np.bincount(cells[row], weight, len(indicators)) for row in landed])
        means = np.hstack([in_cells @ indicators, weight @ scores[landed]])
        found.append(means[1:] - means[0])
    return np.stack(found, axis=1)


def tangents_of(indicators: Floats, references: list[Scored]) -> Floats:
    """Return how (cells, scores) move with c_1, c_2, c_3 in each group; c_1 > 0 is weaker."""
    found = []
    for group, step in zip(references, inward(references), strict=True):
        z = _normal_scores(group)
        hermite = np.array([z, (z * z - 1) / 2**0.5, z * (z * z - 3) / 6**0.5])
        tilts = (hermite - (hermite @ group.rows.weight)[:, None]) * group.rows.weight
        in_cells = np.array([np.bincount(group.cells, t, len(indicators)) for t in tilts])
        in_scores = tilts @ group.scores
        sign = -1 if in_scores[0] @ step < 0 else 1
        found.append([[sign], [1], [sign]] * np.hstack([in_cells @ indicators, in_scores]))
    return np.array(found)


def _rough(indicators: Floats, references: list[Scored], mixed: Scored, likeness: Floats) -> Floats:
    """Return the covariance of (cells, scores) over the places to which each group may spread.

    Those are its references, the mixed rows that resemble it, and a little of all mixed rows.
    """
    anywhere = _joint_moments(indicators, mixed, mixed.rows.weight)
    found = []
    for group, like in zip(references, likeness.T, strict=True):
        own = _joint_moments(indicators, group, group.rows.weight)
        near = _joint_moments(indicators, mixed, mixed.rows.weight * (like + 1e-9))
        mean, second = (
            0.45 * (a + b) + 0.1 * c for a, b, c in zip(own, near, anywhere, strict=True)
        )
        found.append(second - np.outer(mean, mean))
    return np.array(found)


def _joint_moments(indicators: Floats, sample: Scored, weight: Floats) -> tuple[Floats, Floats]:
    """Return the first two moments of (cell indicators, scores), without forming the indicators."""
    weight, size = weight / weight.sum(), len(indicators)
    weighted = sample.scores.T * weight
    cells = np.bincount(sample.cells, weight, size) @ indicators
    cross = np.array([np.bincount(sample.cells, row, size) for row in weighted]) @ indicators
    blocks = [[np.diag(cells), cross.T], [cross, weighted @ sample.scores]]
    return np.concatenate([cells, weighted.sum(axis=1)]), np.block(blocks)


def _normal_scores(group: Scored) -> Floats:
    """Return the normal score of each row's mid-rank within its part."""
    assert group.position is not None
    distinct, place = np.unique(group.position, return_inverse=True)
    part = np.zeros(len(distinct), dtype=np.intp)
    if group.part.any():
        keys, place = np.unique(group.part * len(distinct) + place, return_inverse=True)
        part = keys // len(distinct)
    mass = np.bincount(place, group.rows.weight)
    totals = np.bincount(part, mass)
    rank = (np.cumsum(mass) - mass / 2 - (np.cumsum(totals) - totals)[part]) / totals[part]
    return ndtri(np.clip(rank, 1e-4, 1 - 1e-4))[place]
