"""A user's scikit-learn classifier as a model of the groups."""

from __future__ import annotations

from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.scores.reading import softmax
from unmix.scores.training import Training

_FLOOR = 1e-5  # added to a probability, so that one wild verdict cannot outweigh the rest


def check_classifier(model: Any) -> None:
    """Refuse anything but a scikit-learn classifier that grades its verdicts."""
    if isinstance(model, type):
        raise InputError(
            f"classifier is the class {model.__name__}; pass an instance, {model.__name__}()."
        )
    if not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise InputError(
            "classifier must be a scikit-learn classifier; "
            "to use a model's probabilities, pass them as the markers."
        )
    if not hasattr(model, "predict_proba") and not hasattr(model, "decision_function"):
        raise InputError(
            f"classifier {type(model).__name__} gives no probabilities: it has neither "
            "predict_proba nor decision_function. Pass one that has, or wrap it in "
            "CalibratedClassifierCV."
        )


class Classifier:
    """A fitted copy of the classifier, whose probabilities are those for equal groups."""

    def __init__(self, model: Any, data: Any, train: Training) -> None:
        from sklearn.base import clone

        unseeded = {
            name: 0
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        }
        self._model = clone(model).set_params(**unseeded).fit(data, train.group)
        self._log_prior = np.log(np.bincount(train.group))

    def __call__(self, data: Any) -> Floats:
        """Return the (2, groups, rows) probabilities of rows, plain and as logarithms."""
        if hasattr(self._model, "predict_proba"):
            logits = np.log(self._model.predict_proba(data) + 1e-9) - self._log_prior
        else:
            logits = self._model.decision_function(data)
            logits = logits if logits.ndim == 2 else np.column_stack([-logits, logits]) / 2
        chances = softmax(logits).T
        return np.array([3 * chances, np.log(chances + _FLOOR) / 3])
