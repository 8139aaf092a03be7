"""Cells of a learner's readings, for a test of fit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows
from unmix.scores.features import Features
from unmix.scores.reading import Learner, Reading, margins
from unmix.scores.training import Training

_FEW_VALUES = 24


class Scorer:
    """A `Learner` whose readings have cells: the likeliest group, by how clear a case a row is."""

    def __init__(self, learner: Learner, rows: list[Rows], categorical: Any, count: int) -> None:
        self._learner, self._count, groups = learner, count, len(rows)
        pooled, group = Rows.joined(rows), np.repeat(np.arange(groups), list(map(len, rows)))
        values, logits = pooled.values, learner.held_out.logits
        self._bins = self._few = None
        lone = values.shape[1] == 1
        if lone and (reading := learner.read(values)).index is not None:
            mass = np.bincount(reading.index, pooled.weight, len(reading.logits)) / groups
            rank = np.cumsum(mass) - mass / 2
            self._bins = 1 + np.minimum(rank * count, count - 1).astype(np.intp)
            self._bins[[0, -1]] = 0, count + 1
            self.position, self.held_out = values[:, 0], Reading(logits, self._bins[reading.index])
            return
        self.position = margins(logits, group)
        if lone and (categorical[0] or len(np.unique(values)) <= _FEW_VALUES):
            distinct, counts = np.unique(values, return_counts=True)
            self._few = np.sort(distinct[np.argsort(-counts, kind="stable")[:_FEW_VALUES]])
        else:
            train = Training.of(pooled, group)
            self._features = Features(values, train.spans, categorical)
            features = self._features(values)
            self._means = features @ (train.labels * train.weight).T
            residuals = features - self._means[:, group]
            self._scale = 1 / (residuals.var(axis=1) + 0.01)
            self._levels = max(count // groups - 1, 1)
            best = logits.argmax(axis=1)
            clear, far = margins(logits, best), self._distances(values, best)
            self._beyond = 2 * far.max() + 10
            self._cuts, self._far = np.zeros((groups, self._levels - 1)), np.full(groups, np.inf)
            for k in np.unique(best):
                self._cuts[k] = _above(clear[best == k], np.arange(1, self._levels) / self._levels)
                self._far[k] = _above(far[best == k], 0.9)
        self.held_out = Reading(logits, self._cells(values, logits))

    def read(self, values: Floats) -> Reading:
        """Read new rows."""
        reading = self._learner.read(values)
        cells = self._cells(values, reading.logits) if self._bins is None else self._bins
        return replace(reading, cells=cells)

    def _distances(self, values: Floats, best: Ints) -> Floats:
        return self._scale @ (self._features(values) - self._means[:, best]) ** 2

    def _cells(self, values: Floats, logits: Floats) -> Ints:
        if self._few is not None:
            place = np.minimum(np.searchsorted(self._few, values[:, 0]), len(self._few) - 1)
            found = np.where(self._few[place] == values[:, 0], place, len(self._few))
            return self._count + 2 + found
        best = logits.argmax(axis=1)
        level = (margins(logits, best)[:, None] > self._cuts[best]).sum(axis=1)
        far = self._distances(values, best)
        cells = 1 + best * (self._levels + 1) + np.where(far > self._far[best], self._levels, level)
        return np.where(far > self._beyond, 0, cells)


def _above(values: Floats, shares: Any) -> Any:
    """Return points that a share of new values would lie under, clear of tied values."""
    places = np.arange(1, len(values) + 1) / (len(values) + 1)
    return np.interp(shares, places, np.sort(values)) + 1e-4
