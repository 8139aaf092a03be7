"""How the groups may have drifted from their references.

Whatever in the mixed sample's cells no choice of shares explains is evidence of drift, and tells
how the groups' mean scores have moved.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from unmix._checks import Floats, Ints
from unmix.scores.reading import softmax
from unmix.shares.measured.drift_kinds import (
    ANY,
    FAR,
    GROSS,
    MUCH_WEAKER,
    NONE,
    RESHAPED,
    STRONGER,
    SUSPECT,
    WEAKER,
    changes,
    inward,
    merging,
    tangents_of,
    weakening,
)
from unmix.shares.measured.fit import Counts, Fit
from unmix.shares.measured.moments import Likelihood, Mixture, Scored
from unmix.shares.measured.simplex import centres, contrasts, curvature, precision

# The prior: (kind of one group, kind of the others, probability shared among the groups).
# Only a plain change may come alone: whatever else moved one group may have moved the others.
_PRIOR = (
    (WEAKER, NONE, 0.20),
    (MUCH_WEAKER, NONE, 0.01),
    (STRONGER, NONE, 0.02),
    (RESHAPED, NONE, 0.03),
    (ANY, ANY, 0.006),
    (ANY, SUSPECT, 0.004),
    (GROSS, SUSPECT, 0.004),
    (GROSS, GROSS, 0.0005),
    *((kind, NONE, 0.002 / 2**step) for step, kind in enumerate(FAR)),
    *((kind, SUSPECT, 0.001 / 2**step) for step, kind in enumerate(FAR)),
)
# Drift that the data do not hint at would widen every interval and rescue few. Its weight fades
# to nothing as the p-value of the best hint rises from half of this to all of it. With few
# references the hints are noisier, and the p-value counts (1 + _NOISY / references) times.
_HINT = 0.08
_NOISY = 400
_DOUBT = 0.15
_LEAST_TRUST = 0.3  # the least power to which the ways' evidence is raised
_MOST_WAYS = 8


@dataclass(frozen=True)
class Drift:
    """The likeliest ways in which the groups have drifted, and what each does to the scores."""

    weights: Floats  # (ways,) their probabilities
    shifts: Floats  # (ways, groups, scores)
    covariances: Floats  # (ways, groups, groups, scores, scores)

    @property
    def probability(self) -> float:
        """That of any drift."""
        return min(float(self.weights.sum()), 1.0)

    def mixture(self, likelihood: Likelihood) -> Mixture:
        """Return the likelihood without drift and with each way, and their probabilities."""
        ways = [(1 - self.probability, likelihood)]
        for weight, shift, covariance in zip(
            self.weights, self.shifts, self.covariances, strict=True
        ):
            moved = replace(likelihood, means=likelihood.means + shift)
            ways.append((weight, moved.doubting(covariance)))
        return [way for way in ways if way[0] > 1e-9]


def infer_drift(
    counts: Counts,
    references: list[Scored],
    mixed: Scored,
    logits: list[Floats],
    shares: Floats,
    fit: Fit,
) -> Drift | None:
    """Weigh each way of drifting by the counts, and keep the likeliest.

    `logits` are as in `changes`. The result is None if nothing hints at drift.
    """
    groups, cells = counts.groups[:, :-1].shape
    indicators = counts.indicators[:, :-1]
    tangents = tangents_of(indicators, references)
    sampling, errors = counts.covariances(shares)
    covariance = sampling + np.einsum("k,kab->ab", shares**2, errors)
    hint = min(
        _weaker_pvalue(counts, weakening(tangents)[:, :cells], covariance, shares),
        4 * (fit.pvalue or 0),
    )
    fade = min(2 - 2 * hint * (1 + _NOISY / counts.sizes.min()) / _HINT, 1)
    if fade <= 0:
        return None

    sampling, errors = counts.covariances(shares, fit.chance)
    kinds, prior = _hypotheses(groups)
    each = np.arange(groups)
    moves, spreads = changes(indicators, references, mixed, logits, tangents)
    move, spread = moves[kinds, each], spreads[kinds, each]  # hypotheses, groups, (cells, scores)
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

    # The normal update of the mean scores by the residuals of the cells.
    link = assumed[:, :, None, None] * spread[..., cells:, :cells]
    gain = link @ _unexplained(table, covariance, sharpness)[:, None]
    residual = counts.mixed[:-1] - np.einsum("hk,hka->ha", p, table)
    shifts = move[..., cells:] + np.einsum("hksa,ha->hks", gain, residual)

    ways = 1 + np.flatnonzero(~merging(references, shifts[1:]))
    if not len(ways):
        ways = np.arange(1, len(prior))
    drifting = np.logaddexp.reduce(log_weight[ways])
    probability = fade * np.exp(drifting - np.logaddexp(drifting, log_weight[0]))
    # Under gross misfit no way is near the truth, and their evidence is not to be trusted in full.
    trust = max(min(3 * fit.chance, 1), _LEAST_TRUST)
    top = ways[np.argsort(-log_weight[ways])[:_MOST_WAYS]]
    weights = softmax(trust * log_weight[None, top])[0]
    top, weights = top[weights > 0.005], weights[weights > 0.005]
    shifts = shifts[top]
    left = -gain[top, :, None] @ np.swapaxes(link[top], 2, 3)[:, None]
    left[:, each, each] += spread[top][..., cells:, cells:]
    # The kinds of drift are caricatures: some of the rows that the references fail to explain may
    # still be counted in the wrong group. That doubt goes to the groups that drift most.
    astray = _DOUBT * (1 - fit.chance) * np.abs(fit.observed - fit.expected).sum() / 2
    blame = p[top] * np.einsum("hkkss->hk", left)
    blame /= (blame * p[top]).sum(axis=1, keepdims=True) + 1e-300
    doubt = np.minimum(astray * blame, 0.25)[..., None] * inward(references)
    left[:, each, each] += doubt[..., None] * doubt[..., None, :]
    if groups > 2:
        left[:, each, each] += _whither(references, logits[1:], shifts, astray * blame)
    return Drift(probability * weights / weights.sum(), shifts, left)


def _whither(
    references: list[Scored], logits: list[Floats], shifts: Floats, astray: Floats
) -> Floats:
    """Return the covariance from not knowing which neighbour a group has moved towards."""
    means = np.array([group.rows.weight @ group.scores for group in references])
    steps = means - means[:, None]  # from, to, scores
    near = np.array([g.rows.weight @ softmax(x) for g, x in zip(references, logits, strict=True)])
    near = (near + 1e-6) * (1 - np.eye(len(near)))
    near /= near.sum(axis=1, keepdims=True)
    usual = np.einsum("kl,kls->ks", near, steps)
    around = steps - usual[:, None]
    distance = np.abs((shifts * usual).sum(axis=-1)) / ((usual**2).sum(axis=-1) + 1e-300)
    spread = np.einsum("kl,kls,klt->kst", near, around, around)
    return np.minimum(distance + astray, 0.5)[..., None, None] ** 2 * spread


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
    kinds, prior = [np.full((1, groups), NONE)], [[1 - sum(row[2] for row in _PRIOR)]]
    for one, others, probability in _PRIOR:
        count = 1 if one == others else groups
        kinds.append(np.where(np.eye(groups, dtype=bool)[:count], one, others))
        prior.append([probability / count] * count)
    return np.vstack(kinds), np.concatenate(prior)
