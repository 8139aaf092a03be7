"""From checked rows to the likelihood of the shares: scores, their means and their covariance."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows, effective_sizes, totals_by
from unmix.scores.reading import softmax
from unmix.shares.measured.drift import Drift, infer_drift
from unmix.shares.measured.fit import Counts, Fit, check_fit, outlying_samples, tabulate
from unmix.shares.measured.moments import Likelihood, Moments, Scored
from unmix.shares.measured.parts import Parts

_BACKING = 10  # about how many references lie in the thinnest tail that a score may rest on


@dataclass(frozen=True)
class Analysis:
    """All that the posteriors need."""

    pooled: Likelihood  # of the mixed rows as one sample
    samples: Likelihood | None  # of each sample of `by`
    moments: Moments | None
    fit: Fit
    drift: Drift | None
    weights: Floats | None = None  # of the groups in the score
    strangers: float = 0.0  # the share of mixed rows far beyond every reference
    apart: dict[int, Drift] = field(default_factory=dict)  # samples that drift on their own


def analyse(study: Dataset, parts: Parts, *, may_drift: bool) -> Analysis:
    """Score the rows, test the fit, and learn how the groups may have drifted."""
    groups = len(study.labels)
    mixed = compact(study, parts)
    one = np.zeros(len(mixed.cells), dtype=np.intp)
    size = np.array([mixed.rows.units()])
    blend = totals_by(mixed.part, mixed.rows.weight, parts.count)
    sizes = np.array([group.merged().units() for group in parts.references]) * parts.count

    def score(weights: Floats) -> tuple[list[Scored], Scored, Floats, Moments, Likelihood]:
        """Return the rows with informative scores, the mixed rows' plain ones, and their law."""
        references = [_weighed(group, weights) for group in parts.references]
        scored = _weighed(mixed, weights)
        if parts.count > 1:
            references, scored = _on_one_scale(references, scored, blend)
        moments = Moments.of(references, parts.count)
        informative = moments.informative(blend)
        moments, plain = moments.projected(informative), scored.scores
        scored = replace(scored, scores=plain @ informative)
        references = [
            replace(each, rows=each.rows.scaled(blend[each.part]), scores=each.scores @ informative)
            for each in references
        ]
        return references, scored, plain, moments, Likelihood.of(moments, scored, one, size)

    # The best score weighs each density by the error that its group brings, which depends on the
    # shares. So a first round with equal weights finds rough shares for the second.
    references, scored, _, _, pooled = score(np.ones(groups))
    shares = pooled.centre(rounds=2)[0]
    counts = tabulate(references, scored)
    fit = check_fit(counts, shares)
    # Unequal weights lean on the groups' tails, which drift upsets most; misfit levels them.
    levelling = np.clip(3 * fit.chance - 0.5, 0, 1) if may_drift and not fit.ok else 1
    weights = _best_weights(shares, size, sizes) ** levelling
    references, scored, plain, moments, pooled = score(weights)
    kept = _with_last(plain)
    pooled = replace(pooled, size=effective_sizes(mixed.rows, kept, one))

    # Rows far beyond the references were scored as the nearest group, and may be of none.
    far = mixed.rows.weight[(mixed.cells == 0) | (mixed.cells == parts.cell_count + 1)]
    strangers = float(far.sum())
    strangers = strangers if strangers > 2 / sizes.sum() else 0.0
    if parts.mixed.edges is not None:
        fit = replace(fit, edges=_cell_edges(parts, counts.indicators))

    def drift_of(rows: Scored, places: Any, table: Counts, test: Fit, p: Floats) -> Drift | None:
        if not may_drift or test.pvalue is None or not pooled.observed.size:
            return None
        logits = [mixed.scores[places], *(each.scores for each in parts.references)]
        return infer_drift(table, references, rows, logits, p, test)

    samples, apart = None, {}
    if study.sample is not None and study.by_sample is not None:
        split = replace(scored, rows=study.by_sample)
        sizes = effective_sizes(split.rows, kept, study.sample)
        samples = Likelihood.of(moments, split, study.sample, sizes)
        rows = np.minimum(sizes, 1 / totals_by(study.sample, split.rows.square))
        for index in outlying_samples(counts, split, study.sample, rows):
            places = np.flatnonzero(study.sample == index)
            own = split.take(places)
            table, p = tabulate(references, own), samples.pick(slice(index, index + 1)).centre()[0]
            if (found := drift_of(own, places, table, check_fit(table, p), p)) is not None:
                apart[int(index)] = found
    drift = drift_of(scored, slice(None), counts, fit, shares)
    fit = replace(fit, drift_probability=drift.probability if drift else 0.0)
    if strangers:
        centred = pooled.means[0] - pooled.means[0].mean(axis=0)
        doubt = np.broadcast_to(
            2 * strangers**2 * centred.T @ centred, (groups, *pooled.error.shape[1:])
        )
        pooled, samples = pooled.doubting(doubt), samples and samples.doubting(doubt)
    return Analysis(pooled, samples, moments, fit, drift, weights, strangers, apart)


def _best_weights(shares: Floats, size: Floats, sizes: Floats) -> Floats:
    """Return each group's weight in the most precise score that its references can vouch for.

    A tiny weight would make the score rest on a tail of the other groups so thin that their
    references may have missed it.
    """
    weights = shares / size + shares**2 / sizes
    return weights + _BACKING * (weights / sizes).sum()


def compact(study: Dataset, parts: Parts) -> Scored:
    """Return the mixed rows with logits, merging those that share a reading and have no design."""
    rows, reading = study.mixed, parts.mixed
    plain = rows.cluster is None and rows.stratum is None and study.sample is None
    if reading.index is None or not plain:
        reading = reading.by_row()
        return Scored(rows.normalised(), reading.logits, reading.cells, parts.part)
    if rows.weight.strides == (0,):
        weight = square = totals_by(reading.index, None)
    else:
        weight, square = (totals_by(reading.index, w) for w in (rows.weight, rows.square))
    held = np.flatnonzero(weight)
    merged = Rows(np.empty((len(held), 0)), weight[held], square[held]).normalised()
    return Scored(merged, reading.logits[held], reading.cells[held], np.zeros_like(held))


def _weighed(scored: Scored, weights: Floats) -> Scored:
    """Turn logits into scores: probabilities for groups of these weights, less the last group."""
    return replace(scored, scores=softmax(scored.scores + np.log(weights))[:, :-1])


def _with_last(scores: Floats) -> Floats:
    if scores.shape[1] == 1:
        return scores
    return np.column_stack([scores, 1 - scores.sum(axis=1)])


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


def _cell_edges(parts: Parts, indicators: Floats) -> Floats:
    """Return the values of the one marker that part the cells of the test."""
    assert parts.mixed.edges is not None
    cells: Ints = parts.mixed.cells
    starts = np.searchsorted(cells, np.flatnonzero(indicators.any(axis=1))[1:])
    return parts.mixed.edges[starts - 1]
