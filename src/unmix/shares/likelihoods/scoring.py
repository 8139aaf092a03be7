"""From the groups' log densities to the most precise scores, and the likelihood of their means."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from unmix._checks import Floats
from unmix.data.rows import Rows, effective_sizes, totals_by
from unmix.numerics.simplex import centres, curvature
from unmix.scores.reading import softmax
from unmix.shares import constants
from unmix.shares.likelihoods.moments import Likelihood, Moments, Scored
from unmix.shares.likelihoods.parts import Readings


@dataclass(frozen=True)
class Scores:
    """Scored rows, in the combinations of the scores in which the groups differ."""

    references: list[Scored]  # each group's weights sum to 1 over all parts
    mixed: Scored  # see `compact`
    moments: Moments
    blend: Floats  # the weight of each part in the mixed sample
    likelihood: Likelihood
    weights: Floats  # of the groups in the score
    shares: Floats  # rough ones


def score(rows: Rows, readings: Readings) -> Scores:
    """Score the mixed `rows` and the references.

    The best score weighs each density by the error that its group brings, which depends on the
    shares. So a first round with equal weights finds rough shares for the second.
    """
    mixed = compact(rows, readings)
    size = np.array([mixed.rows.units()])
    blend = totals_by(mixed.part, mixed.rows.weight, len(readings.parts))

    sizes = np.array([group.merged().units() for group in readings.references]) * len(blend)
    weights = _best_weights(
        _rough_shares(readings.references, mixed, blend, size, sizes), size, sizes
    )
    references = [_weighed(group, weights) for group in readings.references]
    mixed = _weighed(mixed, weights)
    if len(blend) > 1:
        references, mixed = _on_one_scale(references, mixed, blend)
    moments, plain = Moments.of(references, len(blend)), mixed.scores
    informative = moments.informative(blend)
    moments, mixed = moments.projected(informative), replace(mixed, scores=plain @ informative)
    references = [
        replace(each, rows=each.rows.scaled(blend[each.part]), scores=each.scores @ informative)
        for each in references
    ]
    if plain.shape[1] > 1:
        plain = np.column_stack([plain, 1 - plain.sum(axis=1)])
    size = effective_sizes(mixed.rows, plain, np.zeros(len(plain), dtype=np.intp))
    likelihood = Likelihood.of(moments, blend[None], mixed.rows.weight[None] @ mixed.scores, size)
    return Scores(references, mixed, moments, blend, likelihood, weights, likelihood.centre()[0])


def _rough_shares(
    references: list[Scored], mixed: Scored, blend: Floats, size: Floats, sizes: Floats
) -> Floats:
    """Return the shares by scores with equal weights, taken to be as variable in every group."""
    means, spread = [], 1e-6 * np.eye(len(references) - 1)
    for group in references:
        scores, weight = softmax(group.scores)[:, :-1], group.rows.weight * blend[group.part]
        means.append(weight @ scores)
        spread += (scores.T * weight @ scores - np.outer(means[-1], means[-1])) / len(references)
    observed = mixed.rows.weight @ softmax(mixed.scores)[:, :-1]
    noise = spread * (1 / size + (1 / sizes).mean() / len(references))
    return centres(curvature(np.array(means), observed, noise)[None], np.ones(len(references)))[0]


def _best_weights(shares: Floats, size: Floats, sizes: Floats) -> Floats:
    """Return each group's weight in the most precise score that its references can vouch for.

    A tiny weight would make the score rest on a tail of the other groups so thin that their
    references may have missed it.
    """
    weights = shares / size + shares**2 / sizes
    return weights + constants.TAIL_REFERENCES * (weights / sizes).sum()


def is_compact(rows: Rows, readings: Readings) -> bool:
    """Tell whether `compact` has one entry for each bin of a marker, and not for each row."""
    return readings.mixed.index is not None and rows.cluster is None and rows.stratum is None


def compact(rows: Rows, readings: Readings) -> Scored:
    """Return the mixed rows with logits; rows in one bin are merged unless they have a design."""
    logits, index, cells = readings.mixed.logits, readings.mixed.index, readings.cells
    if index is None:
        return Scored(rows.normalised(), logits, cells, readings.part)
    if not is_compact(rows, readings):
        return Scored(rows.normalised(), logits[index], cells[index], readings.part)
    if rows.weight.strides == (0,):
        weight = square = totals_by(index, None, len(logits))
    else:
        weight, square = (totals_by(index, w, len(logits)) for w in (rows.weight, rows.square))
    merged = Rows(np.empty((len(logits), 0)), weight + 1e-100, square + 1e-100).normalised()
    return Scored(merged, logits, cells, np.zeros(len(logits), dtype=np.intp))


def _weighed(scored: Scored, weights: Floats) -> Scored:
    """Turn logits into scores: probabilities for groups of these weights, less the last group."""
    return replace(scored, scores=softmax(scored.scores + np.log(weights))[:, :-1])


def _on_one_scale(
    references: list[Scored], mixed: Scored, blend: Floats
) -> tuple[list[Scored], Scored]:
    """Map each part's scores so that a group has the same means in all parts.

    Only then is the mean over parts right when the shares differ between them. The contrasts of
    a part move towards the common ones as far as their differences may be noise: dividing by a
    noisy contrast would leave a bias that many small batches do not average out.
    """
    moments = Moments.of(references, len(blend))
    groups = len(references)
    centre = moments.means.mean(axis=1)
    contrast = moments.means - centre[:, None]
    noise = np.einsum("kpspt->pst", moments.error) * (1 - 1 / groups)
    common = np.tensordot(blend, contrast, 1)
    scatter = blend @ ((contrast - common) ** 2).sum(axis=(1, 2))
    chance = (blend * (1 - blend)) @ np.einsum("pss->p", noise)
    real = 1 - chance / scatter if scatter > chance else 0.0
    contrast = common + real * (contrast - common)
    turned = np.swapaxes(contrast, 1, 2)
    ridge = real * noise + 1e-3 * np.eye(groups - 1) * ((common**2).sum() + 1e-20)
    maps = np.linalg.solve(turned @ contrast + ridge, turned[:, :, :-1])

    def mapped(scored: Scored) -> Scored:
        scores = np.full(scored.scores.shape, 1 / groups)
        for column in range(groups - 1):
            centred = scored.scores[:, column] - centre[scored.part, column]
            scores += centred[:, None] * maps[scored.part, column]
        return replace(scored, scores=scores)

    return [mapped(group) for group in references], mapped(mixed)
