"""Simple models whose opinions `FoldScorer` combines. Each is fitted once a left-out fold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix.data.rows import FOLDS
from unmix.scores.reading import softmax

_MOST_CATEGORIES = 100  # of one marker among several; rarer ones are pooled


@dataclass(frozen=True)
class Training:
    """Pooled references. Weights are on the scale of rows, and equal in total for every group."""

    values: Floats
    group: Ints
    weight: Floats
    fold: Ints

    @property
    def groups(self) -> int:
        """The number of groups."""
        return int(self.group.max()) + 1


class Encoder:
    """Markers as comparable numbers: standardised with short tails, or one column a category."""

    def __init__(self, values: Floats, categorical: Any) -> None:
        self._numeric = np.flatnonzero(~categorical)
        numbers = values[:, self._numeric]
        self._centre = np.median(numbers, axis=0)
        distances = np.abs(numbers - self._centre)
        # The mean distance serves markers that are mostly one value; it is capped against outliers.
        scale = np.minimum(distances, np.quantile(distances, 0.99, axis=0)).mean(axis=0)
        scale = np.where(scale > 0, scale, distances.max(axis=0))
        self._scale = 3 * np.where(scale > 0, scale, np.inf)
        spread = np.arcsinh((numbers - self._centre) / self._scale).std(axis=0)
        self._spread = np.where(spread > 0, spread, 1.0)
        self._categories = {
            int(column): commonest(values[:, column], _MOST_CATEGORIES)
            for column in np.flatnonzero(categorical)
        }

    def __call__(self, values: Floats) -> Floats:
        """Return the features of rows."""
        numbers = np.arcsinh((values[:, self._numeric] - self._centre) / self._scale) / self._spread
        return np.hstack([np.clip(numbers, -8, 8), *self._indicators(values)])

    def plain(self, values: Floats) -> Floats:
        """Return the numeric markers unchanged, then one column a category."""
        return np.hstack([values[:, self._numeric], *self._indicators(values)])

    def _indicators(self, values: Floats) -> list[Floats]:
        return [1.0 * (values[:, [j]] == kept) for j, kept in self._categories.items()]


def commonest(column: Floats, most: int) -> Floats:
    """Return up to `most` of the commonest values, in increasing order."""
    values, counts = np.unique(column, return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[:most]])


def _from_logits(logits: Floats) -> Floats:
    """Log probabilities, floored so that one wild opinion cannot outvote the others."""
    return np.log(softmax(logits) + 1e-5) / 3


class Normals:
    """Normal laws for the groups, with one covariance and with one each."""

    def __init__(self, features: Floats, train: Training) -> None:
        groups, size = train.groups, features.shape[1]
        padded = np.column_stack([np.ones(len(features)), features])
        sums = np.empty((FOLDS, groups, size + 1, size + 1))
        for fold, group in np.ndindex(FOLDS, groups):
            chosen = np.flatnonzero((train.fold == fold) & (train.group == group))
            sums[fold, group] = (padded[chosen].T * train.weight[chosen]) @ padded[chosen]
        sums = sums.sum(axis=0) - sums
        sums /= sums[..., :1, :1].copy()
        self._means = means = sums[..., 0, 1:]
        own = sums[..., 1:, 1:] - means[..., None] * means[..., None, :]
        counts = np.bincount(train.group)[:, None, None]
        pooled = own.mean(axis=1, keepdims=True)
        diagonal = np.eye(size) * (pooled + 0.05)
        doubt = max(size / (size + len(features)), 0.002)
        pooled = (1 - doubt) * pooled + doubt * diagonal
        own = (counts * own + size / 2 * pooled) / (counts + size / 2) + doubt * diagonal
        self._slopes = np.linalg.solve(pooled[:, 0], np.swapaxes(means, 1, 2))
        self._offsets = -0.5 * np.einsum("fkd,fdk->fk", means, self._slopes)
        self._whiten = np.swapaxes(np.linalg.inv(np.linalg.cholesky(own)), -1, -2)
        self._log_scale = np.log(np.einsum("fkdd->fkd", self._whiten)).sum(axis=-1)

    def distances(self, features: Floats, fold: int) -> Floats:
        """Return the squared Mahalanobis distance of each row from each group."""
        white = features @ self._whiten[fold]
        white -= self._means[fold][:, None] @ self._whiten[fold]
        return np.einsum("knd,knd->kn", white, white).T

    def opinions(self, features: Floats, fold: int, distances: Floats) -> list[Floats]:
        """Return the linear and the quadratic discriminants."""
        linear = features @ self._slopes[fold] + self._offsets[fold]
        return [_from_logits(linear), _from_logits(self._log_scale[fold] - distances / 2)]


class Frequencies:
    """Each group's frequencies of the categories of one marker."""

    def __init__(self, train: Training) -> None:
        codes = train.values[:, 0].astype(np.intp)
        # The last row serves every category that the references lack.
        table = np.zeros((FOLDS, codes.max() + 2, train.groups))
        np.add.at(table, (train.fold, codes, train.group), train.weight)
        table = table.sum(axis=0) - table
        table /= table.sum(axis=1, keepdims=True)
        self._logs = np.log(table + 0.5 * train.groups / train.weight.sum())

    def opinions(self, values: Floats, fold: int) -> list[Floats]:
        """Return the log frequencies."""
        return [self._logs[fold, np.minimum(values[:, 0].astype(np.intp), self._logs.shape[1] - 1)]]


class Classifier:
    """Copies of a user's scikit-learn classifier."""

    def __init__(self, model: Any, plain: Floats, train: Training) -> None:
        from sklearn.base import clone

        if not hasattr(model, "fit") or not hasattr(model, "get_params"):
            raise InputError(
                "classifier must be a scikit-learn classifier; "
                "to use a model's probabilities, pass them as the markers."
            )
        unseeded = {
            name: 0
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        }
        self._models, self._log_priors = [], []
        for fold in range(FOLDS):
            kept = train.fold != fold
            fitted = clone(model).set_params(**unseeded).fit(plain[kept], train.group[kept])
            self._models.append(fitted)
            self._log_priors.append(np.log(np.bincount(train.group[kept])))

    def opinions(self, plain: Floats, fold: int) -> list[Floats]:
        """Return the classifier's probabilities for equal groups, plain and as logarithms."""
        model, log_prior = self._models[fold], self._log_priors[fold]
        if hasattr(model, "predict_proba"):
            logits = np.log(model.predict_proba(plain) + 1e-9) - log_prior
        elif hasattr(model, "decision_function"):
            logits = model.decision_function(plain)
            logits = logits if logits.ndim == 2 else np.column_stack([-logits, logits]) / 2
        else:
            logits = 3 * np.eye(len(log_prior))[model.predict(plain)]
        return [3 * softmax(logits), _from_logits(logits)]


def evenly(mask: Any, most: int) -> Ints:
    """Return the places of up to `most` true items, spread over the mask and over the folds."""
    places = np.flatnonzero(mask)
    if len(places) <= most:
        return places
    stride = len(places) // most
    return places[np.arange(most) * stride + np.arange(most) % min(stride, FOLDS)]
