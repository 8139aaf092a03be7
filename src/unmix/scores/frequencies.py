"""The score for one categorical marker: each group's smoothed frequencies."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.data.rows import totals_by
from unmix.scores.reading import Reading
from unmix.scores.training import Training

_PRIOR_ROWS = 0.5  # of each group in each category, as in Jeffreys's prior


class FrequencyLearner:
    """A `Learner` that leaves out each reference, or its cluster, exactly."""

    def __init__(self, values: Floats, train: Training) -> None:
        codes = values[:, 0].astype(np.intp)
        # The last row serves every category that the references lack.
        table = np.zeros((codes.max() + 2, train.groups))
        np.add.at(table, (codes, train.group), train.weight)
        prior = _PRIOR_ROWS / train.worth
        self._logits = np.log(table + prior)
        alike = whole = train.single
        if train.cluster is not None:
            unit = train.cluster * train.groups + train.group
            cell = np.unique(unit * len(table) + codes, return_inverse=True)[1]
            alike, whole = (totals_by(c, train.weight)[c] for c in (cell, unit))
        # With so few values nothing can be overfitted, and leaving rows out would make up
        # differences between the groups that the values cannot have.
        leaves = (whole < 1 - 1e-9) & (np.count_nonzero(table.any(axis=1)) > train.groups + 1)
        rest = np.maximum(table[codes, train.group] - alike * leaves, 0) / (1 - whole * leaves)
        logits = self._logits[codes]
        logits[np.arange(len(codes)), train.group] = np.log(rest + prior)
        self.held_out = Reading(logits)

    def read(self, values: Floats) -> Reading:
        """Read new rows."""
        return Reading(
            self._logits[np.minimum(values[:, 0].astype(np.intp), len(self._logits) - 1)]
        )
