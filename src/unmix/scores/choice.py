"""Choose the learner that suits the markers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from unmix.data.rows import Rows
from unmix.scores.folds import FoldScorer
from unmix.scores.reading import Scorer
from unmix.scores.spline import SplineScorer


def learn(
    rows: list[Rows], categorical: Any, cell_count: int, classifier: Any, lone: bool
) -> Scorer:
    """Fit the learner that suits the markers to each group's rows, whose weights sum to 1."""
    group = np.repeat(np.arange(len(rows)), [len(r) for r in rows])
    pooled = Rows.joined(rows)
    if pooled.cluster is not None:
        pooled = replace(pooled, cluster=pooled.cluster * len(rows) + group)
    if lone and classifier is None and not categorical[0]:
        return SplineScorer(pooled, group, cell_count)
    return FoldScorer(pooled, group, categorical, cell_count, classifier, lone)
