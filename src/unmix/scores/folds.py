"""Cross-fitting in folds, for a user's classifier and for references that come in clusters.

A reference is read by the fit that did not see its fold. A new row is read by one of the fits too,
so that both have scores of the same law. Folds come from the rows' values, never from their order.

References
----------
Chernozhukov and others (2018), Double/debiased machine learning for treatment and structural
parameters, The Econometrics Journal 21, C1-C68.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import FOLDS
from unmix.scores.training import Training

# With so few, each row or cluster is a fold, and nothing hangs on one split.
_FEW_UNITS = 40
_FEW_ROWS = 2000
Data = TypeVar("Data")


class CrossFitted(Generic[Data]):
    """A model fitted once without each fold.

    Parameters
    ----------
    fit : callable
        Takes some references and their `Training`, and returns a function from rows to their
        (tables, groups, rows) logits.
    data
        The references.
    train : Training
    take : callable
        Picks rows of such data by their places.
    keys : callable
        Gives rows of such data numbers that depend on their values alone.
    """

    def __init__(
        self,
        fit: Callable[[Data, Training], Callable[[Data], Floats]],
        data: Data,
        train: Training,
        take: Callable[[Data, Ints], Data],
        keys: Callable[[Data], Floats],
    ) -> None:
        self._take, self._keys = take, keys
        own = keys(data)
        order, fold = train.in_order(own), assign_folds(train, own)
        self._fits, found, places = [], [], []
        for f in range(fold.max() + 1):
            # A group that lies wholly in one fold cannot be left out.
            outside = np.bincount(train.group, fold != f)[train.group]
            kept = order[((fold != f) | (outside == 0))[order]]
            self._fits.append(fit(take(data, kept), train.take(kept)))
            places.append(np.flatnonzero(fold == f))
            found.append(self._fits[-1](take(data, places[-1])))
        self.held_out = np.concatenate(found, axis=2)[:, :, np.concatenate(places).argsort()]
        # The references with a common value are spread over the folds, so all fits read it.
        distinct, value = np.unique(own, return_inverse=True)
        spread = np.bincount(np.unique(value * len(places) + fold) // len(places))
        self._common = distinct[spread >= min(3, len(places))]

    def __call__(self, data: Data) -> Floats:
        """Return the (tables, groups, rows) logits of new rows."""
        keys, folds = self._keys(data), len(self._fits)
        fold, common = (keys * 4099 // 1 % folds).astype(np.intp), np.isin(keys, self._common)
        logits = np.zeros((*self.held_out.shape[:2], len(keys)))
        for f, fitted in enumerate(self._fits):
            if len(places := np.flatnonzero((fold == f) | common)):
                logits[:, :, places] += fitted(self._take(data, places))
        return logits / np.where(common, folds, 1)


def assign_folds(train: Training, keys: Floats) -> Ints:
    """Deal each group's rows, or whole clusters, to the folds in the order of their keys."""
    unit = np.arange(len(keys))
    if train.cluster is not None:
        unit = np.unique(train.cluster, return_inverse=True)[1]
    rows = np.bincount(unit)
    # Groups are known by their mean keys, since their numbers depend on how they were listed.
    home = np.bincount(train.group, keys * train.weight)[train.group]
    means = [np.round(np.bincount(unit, column) / rows, 9) for column in (keys, home)]
    rank = np.lexsort((np.bincount(unit, train.weight), *means)).argsort()
    if len(rows) <= (_FEW_UNITS if len(keys) <= _FEW_ROWS else FOLDS):
        return rank[unit]
    # Neighbours in the order are alike, and would flatter each other if they never shared a fold.
    lots = np.random.default_rng(0).permutation(len(rows))[rank]
    return np.lexsort((lots, means[1])).argsort()[unit] % FOLDS
