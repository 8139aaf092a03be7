"""Votes of each row's nearest references, for boundaries too intricate for a formula."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats, Ints
from unmix.scores.training import Training, row_keys

MOST_COLUMNS = 20  # a tree of more is no quicker than trying every row
_COUNTS = (32, 8)
_DECAY = 3.0  # the log weight that the last neighbour loses
_PRIOR_ROWS = 0.05


class Neighbours:
    """The groups' kernel sums, with widths that follow the local spacing. A `Member`."""

    def __init__(self, features: Floats, train: Training) -> None:
        from scipy.spatial import KDTree

        # Equal rows are one point, so that no vote depends on which of them the tree finds first.
        _, first, point = np.unique(row_keys(features), return_index=True, return_inverse=True)
        self._tree = KDTree(features.T[first])
        self._mass = np.array([np.bincount(point, w) for w in train.labels * train.weight])
        self._prior = _PRIOR_ROWS / train.worth
        distances, index = self._nearest(features, 1)
        # A row's own point keeps the weight of its twins; without any, the next takes its place.
        own = self._mass[:, point] - train.labels * train.leaving
        alone = own.sum(axis=0) < 1e-9 * train.weight
        distances = np.where(alone[:, None], distances[:, 1:], distances[:, :-1])
        sums = self._sums(distances, np.where(alone[:, None], index[:, 1:], index[:, :-1]))
        sums -= train.labels * (train.leaving * ~alone) * (1 - np.exp(-_DECAY))
        self.held_out = np.log(sums / (1 - train.labels * train.leaving) + self._prior)

    def __call__(self, features: Floats) -> Floats:
        """Return the (widths, groups, rows) logarithms of the sums at new rows."""
        return np.log(self._sums(*self._nearest(features, 0)) + self._prior)

    def _nearest(self, features: Floats, more: int) -> tuple[Floats, Ints]:
        count = min(max(_COUNTS), self._tree.n - 1) + more
        return self._tree.query(features.T, range(1, count + 1))

    def _sums(self, distances: Floats, index: Ints) -> Floats:
        sums = np.empty((len(_COUNTS), len(self._mass), len(index)))
        for out, count in zip(sums, _COUNTS, strict=True):
            near = distances[:, :count]
            # The weight reaches 0 at the last neighbour, so a tie for that place does not matter.
            weights = np.exp(-_DECAY * (near / (near[:, -1:] + 1e-150)) ** 2) - np.exp(-_DECAY)
            out[:] = [np.vecdot(mass[index[:, :count]], weights) for mass in self._mass]
        return sums
