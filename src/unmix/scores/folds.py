"""The score for several markers, a categorical marker or a user's classifier.

Every model is fitted five times, each without one fold of the references. A reference row is read
by the fit that did not see it, and mixed rows by each fit in turn, so both are read alike. A
softmax regression on the held-out opinions decides how much each model counts.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows
from unmix.scores import members
from unmix.scores.bumps import Bumps
from unmix.scores.members import FOLDS
from unmix.scores.reading import (
    Reading,
    fit_softmax,
    leave_out,
    margins,
    on_row_scale,
)

_MOST_TRAINING_ROWS = 6000  # beyond these, further references only measure the score's means
_MOST_STACKING_ROWS = 1500
_BLOCK = 1000
_FEW_VALUES = 24


class FoldScorer:
    """See the module, and `Scorer`."""

    def __init__(
        self,
        rows: Rows,
        group: Ints,
        categorical: Any,
        cell_count: int,
        classifier: Any,
        lone: bool,
    ) -> None:
        """`lone` says that the study has no other marker than the one column given here."""
        self._groups = groups = int(group.max()) + 1
        fold = _folds(rows, group)
        most = len(rows) if classifier is not None or lone else _MOST_TRAINING_ROWS // groups
        used = _some(group, fold, most)
        sample = _balanced(rows.take(used), group[used])
        train = members.Training(sample.values, group[used], sample.weight, fold[used])
        self._encode = members.Encoder(sample.values, categorical)
        self._frequencies = self._classifier = self._normals = self._bumps = self._few = None
        if lone and (categorical[0] or len(np.unique(sample.values)) <= _FEW_VALUES):
            self._few = members.commonest(sample.values[:, 0], _FEW_VALUES)
        if classifier is None and lone:
            self._frequencies = members.Frequencies(train)
        else:
            features = self._encode(sample.values)
            self._normals = members.Normals(features, train)
            if classifier is None:
                self._bumps = Bumps(features, train)
            else:
                plain = self._encode.plain(sample.values)
                self._classifier = members.Classifier(classifier, plain, train)

        blocks = _blocks(fold)
        found = [self._opinions(rows.values[block], f) for f, block in blocks]
        back = np.argsort(np.concatenate([block for _, block in blocks]))
        design = np.concatenate([opinions for opinions, _ in found])[back]
        distances = np.concatenate([distance for _, distance in found])[back]

        used = _some(group, fold, _MOST_STACKING_ROWS // groups)
        sample = _balanced(rows.take(used), group[used])
        targets = np.eye(groups)[group[used]] * sample.weight[:, None]
        size = design.shape[2]
        self._stack, inverse = fit_softmax(
            design[used], targets, np.ones(size), np.ones(size) / size
        )
        logits = design @ self._stack

        self.position = margins(logits, group)
        # Cells: the likeliest group, by how clear a case the row is, or else by lying far from it.
        self._levels = max(cell_count // groups - 1, 1)
        self._cell_count, self._beyond = cell_count, 2 * distances.min(axis=1).max() + 10
        best = logits.argmax(axis=1)
        clear, far = margins(logits, best), distances[np.arange(len(best)), best]
        self._cuts, self._far = np.zeros((groups, self._levels - 1)), np.full(groups, np.inf)
        for k in np.unique(best):
            cuts = np.arange(1, self._levels) / self._levels
            self._cuts[k], self._far[k] = (
                _above(clear[best == k], cuts),
                _above(far[best == k], 0.9),
            )
        # Cells come first: leaving rows out would part values that are tied in the mixed sample.
        cells = self._cells(rows.values, logits, distances)
        logits[used] = leave_out(design[used], group[used], sample, self._stack, inverse)
        self.held_out = Reading(logits, cells)

    def read(self, values: Floats) -> Reading:
        """Read new rows."""
        logits, cells = np.empty((len(values), self._groups)), np.empty(len(values), dtype=np.intp)
        for fold, block in _dealt(values):
            rows = values[block]
            design, distances = self._opinions(rows, fold)
            logits[block] = found = design @ self._stack
            cells[block] = self._cells(rows, found, distances)
        return Reading(logits, cells)

    def _opinions(self, values: Floats, fold: int) -> tuple[Floats, Floats]:
        """Return the (rows, groups, models) opinions and the distances from the groups."""
        if self._frequencies is not None:
            opinions = self._frequencies.opinions(values, fold)
            return np.stack(opinions, axis=2), np.zeros((len(values), self._groups))
        assert self._normals is not None
        features = self._encode(values)
        distances = self._normals.distances(features, fold)
        if self._classifier is not None:
            opinions = self._classifier.opinions(self._encode.plain(values), fold)
        else:
            assert self._bumps is not None
            opinions = self._normals.opinions(features, fold, distances)
            opinions += self._bumps.opinions(features, fold)
        return np.stack(opinions, axis=2), distances

    def _cells(self, values: Floats, logits: Floats, distances: Floats) -> Ints:
        if self._few is not None:
            place = np.minimum(np.searchsorted(self._few, values[:, 0]), len(self._few) - 1)
            found = np.where(self._few[place] == values[:, 0], place, len(self._few))
            return self._cell_count + 2 + found
        best = logits.argmax(axis=1)
        level = (margins(logits, best)[:, None] > self._cuts[best]).sum(axis=1)
        far = distances[np.arange(len(best)), best] > self._far[best]
        cells = 1 + best * (self._levels + 1) + np.where(far, self._levels, level)
        return np.where(distances.T.min(axis=0) > self._beyond, 0, cells)


def _above(values: Floats, shares: Any) -> Any:
    """Return points that a share of new values would lie under, clear of tied values."""
    places = np.arange(1, len(values) + 1) / (len(values) + 1)
    return np.interp(shares, places, np.sort(values)) + 1e-4


def _dealt(values: Floats) -> list[tuple[int, Ints]]:
    """Deal new rows to the folds in turn, and return them in blocks, each with its fold.

    The turn skips a fold now and then, so that it cannot match a cycle in the data such as five
    visits a person. It does not skip within a row's repeats, which should reach every fold.
    """
    count = len(values)
    stretch = min(max(count // FOLDS, 1), _BLOCK)
    skips = np.arange(stretch, count, stretch)
    for _ in range(FOLDS - 1):
        skips = skips[skips < count]
        skips += (values[skips] == values[skips - 1]).all(axis=1)
    fold = (np.arange(count) + np.cumsum(np.bincount(skips, minlength=count))[:count]) % FOLDS
    return _blocks(fold)


def _blocks(fold: Ints) -> list[tuple[int, Ints]]:
    hands = [np.flatnonzero(fold == f) for f in range(FOLDS)]
    return [
        (f, hand[i : i + _BLOCK])
        for f, hand in enumerate(hands)
        for i in range(0, len(hand), _BLOCK)
    ]


def _folds(rows: Rows, group: Ints) -> Ints:
    """Deal each group's rows, or whole clusters, to the folds in turn."""
    fold = np.empty(len(rows), dtype=np.intp)
    for k in range(int(group.max()) + 1):
        mask = group == k
        unit = np.arange(mask.sum())
        if rows.cluster is not None:
            unit = np.unique(rows.cluster[mask], return_inverse=True)[1]
        fold[mask] = unit % FOLDS
    return fold


def _some(group: Ints, fold: Ints, most: int) -> Ints:
    """Return the places of up to about `most` rows of each group, alike from each fold."""
    key = group * FOLDS + fold
    if np.bincount(group).max() <= most:
        return np.arange(len(group))
    return np.concatenate([members.evenly(key == k, most // FOLDS + 1) for k in np.unique(key)])


def _balanced(rows: Rows, group: Ints) -> Rows:
    return on_row_scale(rows.scaled(1 / np.bincount(group, rows.weight)[group]), group)
