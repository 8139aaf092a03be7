"""A score from each row's nearest neighbours, for boundaries too intricate for a formula."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats

MAX_MARKERS = 20  # a tree of more is no quicker than trying every row
_COUNTS = (64, 16)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The log ratio of both groups' kernel sums, with a width that follows the local spacing."""

    tree: Any
    mass: Floats  # a row for each group, 0 at the other group's rows
    count: int

    def __call__(self, rows: Floats) -> Floats:
        """Return each row's score."""
        return self.vote(*self.tree.query(rows, self.count), twins=True)

    def vote(self, distances: Floats, index: Any, *, twins: bool) -> Floats:
        """Score rows by their neighbours; without `twins`, leave out those at the same place."""
        distances, index = distances[:, : self.count], index[:, : self.count]
        weights = np.exp(-3 * (distances / (distances[:, -1:] + 1e-150)) ** 2)
        if not twins:
            weights[distances == 0] = 0
        sums = (self.mass[:, index] * weights).sum(axis=2) + 0.1 / self.mass.shape[1]
        return np.log(sums[0] / sums[1])


def fit_neighbours(rows: Floats, mass: Floats) -> Iterator[tuple[Neighbours, Floats]]:
    """Yield a broad and a narrow score, each with its values for the rows when left out."""
    from scipy.spatial import KDTree

    tree = KDTree(rows)
    found = tree.query(rows, min(max(_COUNTS), len(rows)))
    for count in _COUNTS:
        score = Neighbours(tree, mass, min(count, len(rows)))
        yield score, score.vote(*found, twins=False)
