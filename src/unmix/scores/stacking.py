"""Stacking: a multinomial regression on held-out log densities says how much each model counts.

Models are tried from the simplest on. A later one joins only if it clearly gains, since a flexible
score that gains little on the references extrapolates worse when the groups drift.

References
----------
Wolpert (1992), Stacked generalization, Neural Networks 5, 241-259.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np

from unmix._checks import Floats
from unmix.scores.multinomial import Multinomial
from unmix.scores.training import Training

_TOLERANCE = 2.0  # the weights need only be within about a standard error of the best
_PRECISION = 2.0  # of a coefficient's prior
_LEAST_GAIN = 1.0  # in log likelihood
_LEAST_RELATIVE_GAIN = 0.01
_LEAST_WEIGHT = 0.05  # of the first model, when nothing predicts the labels


class Member(Protocol):
    """A model of the groups, with one or more (groups, rows) tables of logits for any rows."""

    held_out: Floats  # of the references, each from a fit that did not see it

    def __call__(self, features: Floats, /) -> Floats:
        """Return the (tables, groups, rows) logits of new rows."""


class Stack:
    """A weighted sum of the members' logits."""

    def __init__(self, first: Member, train: Training) -> None:
        self._members, self._design = [first], first.held_out
        # A group's only row was not left out, and would vouch for any model.
        self._targets = train.labels * (train.weight * train.worth * (train.leaving > 0))
        self._chance = train.worth * train.groups * np.log(train.groups)
        self._prior = prior = np.full(len(self._design), 1 / len(self._design))
        model = self._model(self._design, prior)
        self._weights = model.fit(prior, _TOLERANCE)[0]
        if self._weights.sum() < _LEAST_WEIGHT:
            self._weights = _LEAST_WEIGHT * prior
        self._loss, self._fitted = model.loss(self._weights)

    def _model(self, design: Floats, prior: Floats) -> Multinomial:
        return Multinomial(design, self._targets, np.full(len(design), _PRECISION), prior)

    def offer(self, member: Member) -> bool:
        """Add a member if it gains enough, and tell whether it did."""
        design = np.concatenate([self._design, member.held_out])
        zeros = np.zeros(len(member.held_out))
        start, prior = np.concatenate([self._weights, zeros]), np.concatenate([self._prior, zeros])
        model = self._model(design, prior)
        needed = max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * self._loss)
        # Rao's score test spares the fit where there is nothing to gain.
        gradient, hessian = model.derivatives(start, self._fitted)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < needed or step[-len(zeros) :].sum() <= 0:
            return False
        weights = model.fit(start, _TOLERANCE)[0]
        loss, fitted = model.loss(weights)
        # Held-out logits that lean away from the labels are an artefact of leaving rows out.
        if loss > self._loss - needed or weights[-len(zeros) :].sum() <= 0:
            return False
        self._members.append(member)
        self._design, self._prior, self._weights = design, prior, weights
        self._loss, self._fitted = loss, fitted
        return True

    @property
    def unexplained(self) -> float:
        """The held-out log loss over that of guessing."""
        return self._loss / self._chance

    @property
    def held_out(self) -> Floats:
        """The references' (rows, groups) logits."""
        return self._sum(self._design)

    def __call__(self, features: Floats) -> Floats:
        """Return the (rows, groups) logits of new rows."""
        return self._sum(np.concatenate([member(features) for member in self._members]))

    def _sum(self, tables: Floats) -> Floats:
        return np.einsum("f,fkn->kn", self._weights, tables).T
