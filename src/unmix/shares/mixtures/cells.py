"""Cells for categories and for several markers, in which a group without references shows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from unmix._checks import Floats, Ints
from unmix.data.dataset import Dataset
from unmix.data.rows import totals_by

_MOST_CATEGORIES = 24  # with more, cells are cut from a learnt score
# The references' quantiles of novelty at which cells are cut: fewer where there are many groups.
_CUTS = np.array([0.15, 0.35, 0.55, 0.75, 0.9, 0.97, 1.0])
_FEW_CUTS = np.array([0.4, 0.75, 0.95, 1.0])
_MOST_WITH_ALL_CUTS = 3


@dataclass(frozen=True)
class MixtureCells:
    """The cell of every row, and a way to find that of further rows."""

    mixed: Ints
    references: list[Ints]
    novelty: Floats  # of each cell; see `FrequencyMixture`
    find: Callable[[Floats], Ints]  # -1 for a row like none that was seen
    learnt: bool = False  # whether they are cut from a score


def make_cells(dataset: Dataset, classifier: Any) -> MixtureCells:
    """Return the categories of a lone categorical marker, or else cells of a learnt score."""
    samples = [*dataset.references, dataset.mixed]
    if classifier is None and len(dataset.markers) == 1 and dataset.categories:
        codes = np.unique(np.concatenate([rows.values[:, 0] for rows in samples]))
        if len(codes) <= _MOST_CATEGORIES:
            *references, mixed = (_places(codes, rows.values[:, 0]) for rows in samples)
            return MixtureCells(
                mixed, references, np.zeros(len(codes)), lambda v: _places(codes, v[:, 0])
            )
    return _score_cells(dataset, classifier)


def _places(present: Floats | Ints, codes: Floats | Ints) -> Ints:
    places = np.minimum(np.searchsorted(present, codes), len(present) - 1)
    return np.where(present[places] == codes, places, -1)


def _nearest(logits: Floats) -> tuple[Ints, Floats]:
    """Return the likeliest group with references, and the mixed sample's log odds against it."""
    return logits[:, :-1].argmax(axis=1), logits[:, -1] - logits[:, :-1].max(axis=1)


def _score_cells(dataset: Dataset, classifier: Any) -> MixtureCells:
    """Learn to tell the mixed rows from each group's, and cut by likeliest group and by novelty.

    Every row is read by a fit that did not see it, so chance differences do not look like a group.
    """
    from unmix.scores.choice import fit_learner

    samples, groups = [*dataset.references, dataset.mixed], len(dataset.references)
    learner = fit_learner(samples, dataset.categorical, classifier)
    logits = learner.held_out.by_row().logits
    ends = np.cumsum([len(rows) for rows in dataset.references])
    weights = np.concatenate([rows.normalised().weight for rows in dataset.references])
    nearest, novelty = _nearest(logits[: ends[-1]])
    quantiles = _CUTS if groups <= _MOST_WITH_ALL_CUTS else _FEW_CUTS
    cuts = np.full((groups, len(quantiles)), np.inf)
    for k in np.unique(nearest):
        own = nearest == k
        cuts[k] = np.quantile(novelty[own], quantiles, weights=weights[own], method="inverted_cdf")
    levels = len(quantiles) + 1

    def cut(logits: Floats) -> Ints:
        nearest, novelty = _nearest(logits)
        return np.asarray(nearest * levels + (novelty[:, None] > cuts[nearest]).sum(axis=1))

    present, cell = np.unique(cut(logits), return_inverse=True)
    *references, mixed = np.split(cell, ends)
    # A cell's novelty is the normal score of its middle among the references of its region.
    masses = totals_by(present[cell[: ends[-1]]], weights, groups * levels).reshape(groups, levels)
    masses += 0.002 * masses.sum(axis=1, keepdims=True) + 1e-12
    middles = (np.cumsum(masses, axis=1) - masses / 2) / masses.sum(axis=1, keepdims=True)
    return MixtureCells(
        mixed,
        references,
        ndtri(middles).ravel()[present],
        lambda values: _places(present, cut(learner.read(values).by_row().logits)),
        learnt=True,
    )
