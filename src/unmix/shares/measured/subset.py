"""References that are a labelled subset of the population itself."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from unmix._checks import Floats, InputError
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows, effective_sizes, error_terms, small_sample_factor
from unmix.scores.choice import learn
from unmix.scores.reading import softmax
from unmix.shares.measured.analysis import Analysis, compact
from unmix.shares.measured.fit import Fit
from unmix.shares.measured.moments import Likelihood
from unmix.shares.measured.parts import Parts

_MOST_MIXED = 20_000  # rows from which to learn how likely a row was to be labelled


def label_counts(study: Dataset) -> Floats:
    """Return how many independent labels of each group a random subset is worth."""
    rows = Rows.joined(study.references).normalised()
    groups = len(study.labels)
    labels = np.repeat(np.eye(groups), [len(group) for group in study.references], axis=0)
    size = effective_sizes(rows, labels, np.zeros(len(rows), dtype=np.intp))[0]
    return size * rows.weight @ labels


def log_frequencies(study: Dataset) -> Floats:
    """Return what turns logits into the log odds of the groups among the labelled rows."""
    return np.log([group.weight.sum() for group in study.references])


def analyse_by_score(study: Dataset, parts: Parts) -> Analysis:
    """Estimate the shares when the markers decided which rows were labelled.

    The groups' densities among such rows are distorted, but each group's probability given the
    markers is not. Its mean over the mixed rows is corrected by the held-out residuals of the
    labelled rows, each weighted by how many mixed rows it stands for. The result is right if either
    the probabilities or those weights are.
    """
    if study.batches or study.has_missing or study.sample is not None:
        raise InputError(
            "sampling='by_score' cannot be combined with by, batches or missing values; "
            "estimate each sample or batch on its own, from rows that have every marker."
        )
    if len(study.mixed) < 2:
        raise InputError(
            "sampling='by_score' needs at least 2 mixed rows; pass all unlabelled rows."
        )
    groups, offset = len(study.labels), log_frequencies(study)
    mixed = compact(study, parts)
    predicted = softmax(mixed.scores + offset)
    labelled = Rows.joined(study.references).normalised()
    labels = np.repeat(np.eye(groups), [len(group) for group in study.references], axis=0)
    fitted = softmax(np.vstack([group.scores for group in parts.references]) + offset)

    standing = labelled.scaled(_density_ratio(study, labelled))
    # Mixed rows unlike any labelled row have nobody to stand for them; their groups are unknown.
    covered = standing.weight.sum()
    unknown = max(1 - covered - np.sqrt(standing.square.sum()), 0)
    standing = standing.scaled(1 / max(covered, 1))
    estimate = mixed.rows.weight @ predicted + standing.weight @ (labels - fitted)
    estimate += unknown * (1 / groups - mixed.rows.weight @ predicted)

    terms = error_terms(standing, labels - fitted)
    seen = terms.T @ terms
    expected = np.diag(standing.square @ fitted) - (fitted.T * standing.square) @ fitted
    # As in `Moments`, allow for a kind of row that the subset happens to lack.
    flat = (np.eye(groups) - 1 / groups) * 2 / (groups - 1)
    unseen = standing.square @ (standing.square / standing.weight) ** 2 / standing.square.sum()
    covariance = seen + np.maximum(np.trace(expected) - np.trace(seen), 0) / 2 * flat / 2
    covariance = covariance * small_sample_factor(standing.units())
    covariance += (unseen + unknown**2 / 8) * flat

    part = study.members[0] / sum(study.members)
    estimate = part * estimate + (1 - part) * labelled.weight @ labels
    size = effective_sizes(mixed.rows, predicted, np.zeros(len(predicted), dtype=np.intp)) / part
    # The estimate is itself a mean score, whose mean in each group is that group's indicator.
    nothing = np.zeros((1, groups, groups - 1, groups - 1))
    constant = np.broadcast_to(part**2 * covariance[:-1, :-1], (groups, *nothing.shape[1:]))
    means = np.eye(groups)[None, :, :-1]
    pooled = Likelihood(
        estimate[None, :-1],
        size,
        np.ones((1, 1)),
        means,
        nothing,
        nothing,
        np.zeros((1, groups)),
        constant,
    )
    empty = np.zeros(0)
    return Analysis(pooled, None, None, Fit(None, 0.0, 0, 0.0, empty, empty, empty), None)


def _density_ratio(study: Dataset, labelled: Rows) -> Floats:
    """Return the density of mixed rows over that of labelled rows, at each labelled row."""
    lone = len(study.markers) == 1
    some = np.arange(len(study.mixed))
    if len(some) > _MOST_MIXED and study.mixed.weight.strides == (0,):
        some = np.random.default_rng(0).choice(len(some), _MOST_MIXED, replace=False)
    mixed = replace(study.mixed.take(some), cluster=None).normalised()
    logits = learn([labelled, mixed], study.categorical, 4, None, lone).held_out.logits
    return np.exp(np.minimum(logits[: len(labelled), 1] - logits[: len(labelled), 0], 10))
