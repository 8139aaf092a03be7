"""How the groups may have drifted from their references.

Whatever in the mixed sample's cells no choice of shares explains is evidence of drift, and tells
how the groups' mean scores have moved.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from unmix._checks import Floats, Ints
from unmix.shares.measured.fit import Counts
from unmix.shares.measured.moments import Likelihood, Scored
from unmix.shares.measured.scores.reading import softmax
from unmix.shares.measured.simplex import centres, contrasts, curvature, precision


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
    _kind(0.5, 0.15, 0.05, 0.03),  # weaker: towards the other groups
    _kind(0.0, 0.5, 0.2, 0.15),  # any way
    _kind(0.0, 0.5, 0.2, 0.15),  # suspect, beside another group's drift
    _kind(0.0, 0.8, 0.5, 0.4),  # gross
]
# The variance of all other change, in units of one row's variance, as 1/n is for n references.
_ROUGHNESS = np.array([0.0, 0.0, 0.005, 0.015, 0.1])
_NONE, _WEAKER, _ANY, _SUSPECT, _GROSS = range(5)
# The prior: (kind of one group, kind of the others, probability shared among the groups).
# Only a modest weakening may come alone: whatever else moved one group may have moved the others.
_PRIOR = (
    (_WEAKER, _NONE, 0.20),
    (_ANY, _ANY, 0.006),
    (_ANY, _SUSPECT, 0.004),
    (_GROSS, _SUSPECT, 0.004),
    (_GROSS, _GROSS, 0.0005),
)
# Drift that the data do not hint at would widen every interval and rescue few. Its weight fades
# to nothing as the p-value of the best hint rises from half of this to all of it. With few
# references the hints are noisier, and the p-value counts (1 + _NOISY / references) times.
_HINT = 0.09
_NOISY = 300


@dataclass(frozen=True)
class Drift:
    """The change in the groups' mean scores, given that they have drifted."""

    probability: float
    shift: Floats  # (groups, scores)
    covariance: Floats  # (groups, groups, scores, scores)

    def applied(self, likelihood: Likelihood) -> Likelihood:
        """Return the likelihood with the groups moved."""
        return replace(likelihood, means=likelihood.means + self.shift, drift=self.covariance)


def infer_drift(
    counts: Counts,
    references: list[Scored],
    mixed: Scored,
    logits: Floats,
    shares: Floats,
    pvalue: float,
) -> Drift | None:
    """Weigh each way of drifting by the counts, and merge those that drift into one Gaussian.

    `logits` are those of the mixed rows. The result is None if nothing hints at drift.
    """
    groups, cells = counts.groups[:, :-1].shape
    indicators = counts.indicators[:, :-1]
    tangents = _tangents(indicators, references)
    sampling, errors = counts.covariances(shares)
    covariance = sampling + np.einsum("k,kab->ab", shares**2, errors)
    hint = min(
        _weaker_pvalue(counts, _KINDS[_WEAKER][0] @ tangents[..., :cells], covariance, shares),
        4 * pvalue,
    )
    fade = min(2 - 2 * hint * (1 + _NOISY / counts.sizes.min()) / _HINT, 1)
    if fade <= 0:
        return None

    kinds, prior = _hypotheses(groups)
    means, covariances = (np.array(moments)[kinds] for moments in zip(*_KINDS, strict=True))
    move = np.einsum("hkc,kca->hka", means, tangents)  # hypotheses, groups, (cells, scores)
    spread = np.swapaxes(tangents, 1, 2) @ covariances @ tangents
    rough = _rough(indicators, references, mixed, softmax(logits))
    spread += _ROUGHNESS[kinds, None, None] * rough
    table = counts.groups[:, :-1] + move[..., :cells]
    errors = errors + spread[..., :cells, :cells]
    p = np.tile(shares, (len(prior), 1))
    for _ in range(4):
        assumed = p
        covariance = sampling + np.einsum("hk,hkab->hab", assumed**2, errors)
        bend = curvature(table, counts.mixed[:-1], covariance)
        p = centres(bend, np.ones(groups))
    sharpness = precision(bend, p)
    # Laplace's approximation to each hypothesis' evidence.
    log_weight = np.log(prior) - 0.5 * (
        np.einsum("hk,hkl,hl->h", p, bend, p)
        + np.linalg.slogdet(covariance)[1]
        + np.linalg.slogdet(sharpness)[1]
    )
    drifting = np.logaddexp.reduce(log_weight[1:])
    probability = fade * np.exp(drifting - np.logaddexp(drifting, log_weight[0]))
    weight = np.append(0, np.exp(log_weight[1:] - drifting))

    # The normal update of the mean scores by the residuals of the cells.
    link = assumed[:, :, None, None] * spread[..., cells:, :cells]
    gain = link @ _unexplained(table, covariance, sharpness)[:, None]
    residual = counts.mixed[:-1] - np.einsum("hk,hka->ha", p, table)
    shift = move[..., cells:] + np.einsum("hksa,ha->hks", gain, residual)
    mean = np.tensordot(weight, shift, 1)
    merged = np.tensordot((shift - mean).T * weight, shift - mean, 1).transpose(1, 2, 0, 3)
    learnt = np.tensordot(gain * weight[:, None, None, None], link, ([0, 3], [0, 3]))
    merged = merged - learnt.transpose(0, 2, 1, 3)
    each = np.arange(groups)
    merged[each, each] += np.tensordot(weight, spread[..., cells:, cells:], 1)
    return Drift(float(probability), mean, merged)


def _unexplained(table: Floats, covariance: Floats, sharpness: Floats) -> Floats:
    """Return the precision of the cells' residuals, less what other shares would explain."""
    inverse = np.linalg.inv(covariance)
    along = contrasts(table.shape[-2]) @ table @ inverse
    return inverse - np.swapaxes(along, -1, -2) @ np.linalg.solve(sharpness, along)


def _weaker_pvalue(counts: Counts, weaker: Floats, covariance: Floats, shares: Floats) -> float:
    """Test, one-sided and with Bonferroni's correction, whether some group has become weaker."""
    table, observed = counts.groups[:, :-1], counts.mixed[:-1]
    sharpness = precision(curvature(table, observed, covariance), shares)
    aimed = weaker @ _unexplained(table, covariance, sharpness)
    errors = np.sqrt(np.maximum((aimed * weaker).sum(axis=1), 1e-300))
    return len(shares) * float(ndtr(-(aimed @ (observed - shares @ table) / errors).max()))


def _hypotheses(groups: int) -> tuple[Ints, Floats]:
    """Return each hypothesis' kind of drift in each group, and its prior; the first is no drift."""
    kinds, prior = [np.full((1, groups), _NONE)], [[1 - sum(row[2] for row in _PRIOR)]]
    for one, others, probability in _PRIOR:
        count = 1 if one == others else groups
        kinds.append(np.where(np.eye(groups, dtype=bool)[:count], one, others))
        prior.append([probability / count] * count)
    return np.vstack(kinds), np.concatenate(prior)


def _tangents(indicators: Floats, references: list[Scored]) -> Floats:
    """Return how (cells, scores) move with c_1, c_2, c_3 in each group; c_1 > 0 is weaker."""
    means = np.array([group.rows.weight @ group.scores for group in references])
    found = []
    for group, inward in zip(references, means.mean(axis=0) - means, strict=True):
        z = _normal_scores(group)
        hermite = np.array([z, (z * z - 1) / 2**0.5, z * (z * z - 3) / 6**0.5])
        tilts = (hermite - (hermite @ group.rows.weight)[:, None]) * group.rows.weight
        in_cells = np.array([np.bincount(group.cells, t, len(indicators)) for t in tilts])
        in_scores = tilts @ group.scores
        sign = -1 if in_scores[0] @ inward < 0 else 1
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
