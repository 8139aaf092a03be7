"""The score for several markers or a user's classifier: a stack of models, each cross-fitted."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints
from unmix.scores import neighbours
from unmix.scores.classifier import Classifier, check_classifier
from unmix.scores.discriminants import MOST_QUADRATIC, Discriminant
from unmix.scores.features import Features
from unmix.scores.folds import CrossFitted
from unmix.scores.nystrom import KernelRidge
from unmix.scores.reading import Learner, Reading
from unmix.scores.stacking import Member, Stack
from unmix.scores.training import Training, row_keys

_MOST_TRAINING_ROWS = 2**14  # beyond these, further references only measure the score's means
_MOST_TRIAL_ROWS = 3000
_BLOCK = 2**11
_NEAR_CHANCE = 0.9  # of the log loss of guessing
_CLOSE_ROWS = 8  # of a group along each column

_Model: TypeAlias = Callable[[Floats, Training], Member]
_LINEAR = partial(Discriminant, quadratic=False)


class EnsembleLearner:
    """A `Learner` that stacks discriminants, kernel ridge regression and nearest neighbours."""

    def __init__(self, values: Floats, train: Training, categorical: NDArray[np.bool_]) -> None:
        self.features = Features(values, train.spans, categorical)
        self._stack = _stack(features := self.features(values), train)
        self.held_out = _with_common_values(self, self._stack.held_out, values, features, train)

    def read(self, values: Floats) -> Reading:
        """Read new rows."""
        blocks = [self._stack(self.features(values[block])) for block in _blocks(len(values))]
        return Reading(np.concatenate(blocks))


def _with_common_values(
    learner: Learner, held_out: Floats, values: Floats, features: Floats, train: Training
) -> Reading:
    """Return the held-out reading, but with rows of a common value read as new rows are.

    Leaving one out would part it from its twins in other samples, and make up differences that
    the values cannot have. A value that √n of n rows hold is hardly fitted to any one of them.
    """
    _, first, value = np.unique(row_keys(features), return_index=True, return_inverse=True)
    repeats = train.weight / train.single
    rows = np.bincount(value, repeats)
    common = (rows >= repeats.sum() ** 0.5) | (len(rows) <= train.groups + 1)
    if common.any():
        twins = common[value]
        logits = learner.read(values[first[common]]).logits
        held_out[twins] = logits[common.cumsum()[value[twins]] - 1]
    return Reading(held_out)


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, max(count, 1), _BLOCK)]


class _OnPart:
    """A `Member` fitted to some of very many references, which reads the rest as new rows."""

    def __init__(self, model: _Model, features: Floats, train: Training) -> None:
        used = train.some(row_keys(features), _MOST_TRAINING_ROWS // train.groups)
        self._member = model(features[:, used], train.take(used))
        self.held_out = self(features)
        self.held_out[:, :, used] = self._member.held_out

    def __call__(self, features: Floats) -> Floats:
        blocks = [self._member(features[:, block]) for block in _blocks(features.shape[1])]
        return np.concatenate(blocks, axis=2)


def _stack(features: Floats, train: Training) -> Stack:
    """Choose the models, on a part of the references if they are many, and fit them to all."""
    if len(train.group) <= _MOST_TRIAL_ROWS:
        return _select(features, train)[0]
    some = train.some(row_keys(features), _MOST_TRIAL_ROWS // train.groups + 1)
    stack = Stack(_fit(_LINEAR, features, train), train)
    for model in _select(features[:, some], train.take(some))[1]:
        stack.offer(_fit(model, features, train))
    return stack


def _select(features: Floats, train: Training) -> tuple[Stack, list[_Model]]:
    """Return a stack, and the models that joined the linear discriminant in it."""
    stack, joined = Stack(_fit(_LINEAR, features, train), train), []

    def offer(model: _Model) -> bool:
        if gains := stack.offer(_fit(model, features, train)):
            joined.append(model)
        return gains

    columns = len(features)
    if columns <= MOST_QUADRATIC:
        offer(partial(Discriminant, quadratic=True))
    # Neighbours cost the most. They can gain where the boundary has been seen to bend, or where
    # rows lie so close together that it may be too fine for any other model to see.
    bends = offer(KernelRidge) and columns <= neighbours.MOST_COLUMNS
    if bends or (stack.unexplained > _NEAR_CHANCE and train.worth > _CLOSE_ROWS**columns):
        offer(neighbours.Neighbours)
    return stack, joined


def _fit(model: _Model, features: Floats, train: Training) -> Member:
    if len(train.group) > _MOST_TRAINING_ROWS:
        model = partial(_OnPart, model)
    if train.cluster is None:
        return model(features, train)
    return CrossFitted(model, features, train, _columns, row_keys)


def _columns(features: Floats, places: Ints) -> Floats:
    return features[:, places]


class ClassifierLearner:
    """A `Learner` that recalibrates the cross-fitted probabilities of a user's classifier."""

    def __init__(
        self, values: Floats, train: Training, categorical: NDArray[np.bool_], classifier: Any
    ) -> None:
        check_classifier(classifier)
        self.features = Features(values, train.spans, categorical)
        fit = partial(_OnMarkers, classifier, self.features)
        member = CrossFitted(fit, values, train, _rows, self._keys)
        self._stack = Stack(member, train)
        features = self.features(values)
        self.held_out = _with_common_values(self, self._stack.held_out, values, features, train)

    def _keys(self, values: Floats) -> Floats:
        return row_keys(self.features(values))

    def read(self, values: Floats) -> Reading:
        """Read new rows."""
        return Reading(self._stack(values))


class _OnMarkers(Classifier):
    def __init__(self, model: Any, features: Features, values: Floats, train: Training) -> None:
        self._features = features
        super().__init__(model, features.plain(values), train)

    def __call__(self, values: Floats) -> Floats:
        return super().__call__(self._features.plain(values))


def _rows(values: Floats, places: Ints) -> Floats:
    return values[places]
