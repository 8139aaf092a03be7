"""Choose the learner that suits the markers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.data.rows import Rows
from unmix.scores.ensemble import ClassifierLearner, EnsembleLearner
from unmix.scores.frequencies import FrequencyLearner
from unmix.scores.reading import Learner
from unmix.scores.spline import SplineLearner
from unmix.scores.training import Training


def fit_learner(
    references: list[Rows], categorical: NDArray[np.bool_], classifier: Any = None
) -> Learner:
    """Fit the learner that suits the markers to each group's rows."""
    group = np.repeat(np.arange(len(references)), [len(rows) for rows in references])
    pooled = Rows.joined(references)
    if pooled.cluster is not None:
        pooled = replace(pooled, cluster=pooled.cluster * len(references) + group)
    values, train = pooled.values, Training.of(pooled, group)
    if classifier is not None:
        return ClassifierLearner(values, train, categorical, classifier)
    if values.shape[1] > 1:
        return EnsembleLearner(values, train, categorical)
    return (FrequencyLearner if categorical[0] else SplineLearner)(values, train)
