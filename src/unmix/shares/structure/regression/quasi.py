"""The quasi-likelihood of soft results, and its penalised maximum given the confusion matrix.

This is multinomial regression with misclassified outcomes (Magder and Hughes 1997), read as a
quasi-likelihood (Wedderburn 1974): only the mean m = p'C has to be right. A draw of C may take m
below 0, so the variance function is √(m² + δ²) and not m.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg import helmert

from unmix._checks import Floats
from unmix.shares.structure.regression.matrix import ModelMatrix

_TOLERANCE, _MOST_STEPS, _MOST_HALVINGS = 4e-3, 50, 20


@cache
def group_contrasts(groups: int) -> Floats:
    """Return H, which takes groups - 1 predictors to log shares and favours no group.

    Any two groups' log odds have the variance of one predictor.
    """
    return helmert(groups) / np.sqrt(2)


def shares_at(predictors: Floats) -> Floats:
    """Turn (..., groups - 1, rows) predictors into (..., groups, rows) shares."""
    if predictors.shape[-2] == 1:
        odds = np.exp(predictors.clip(-60, 60))
        other = 1 / (1 + odds)
        return np.concatenate([odds * other, other], axis=-2)
    logs = group_contrasts(predictors.shape[-2] + 1).T @ predictors
    odds = np.exp(logs - logs.max(axis=-2, keepdims=True))
    return odds / odds.sum(axis=-2, keepdims=True)


@dataclass(frozen=True)
class QuasiLikelihood:
    """Rows with results. After the first `mixed` come labelled rows, whose test is perfect."""

    matrix: ModelMatrix
    results: Floats  # (results, rows)
    size: Floats  # how many independent rows each is worth
    floor: Floats  # (results, 1): δ
    mixed: int

    def through(self, confusion: Floats, shares: Floats) -> Floats:
        """Return the (..., results, rows) mean results at (..., groups, rows) shares."""
        mean = confusion.T @ shares
        mean[..., self.mixed :] = shares[..., self.mixed :]
        return mean

    def value(self, mean: Floats) -> Floats:
        """Return the log quasi-likelihood, ∫ (t - m) / V(m) dm."""
        variance = np.sqrt(mean * mean + self.floor**2)
        return (self.results * np.log(mean + variance) - variance).sum(axis=-2) @ self.size


class Point:
    """The log posterior at (groups - 1, columns) coefficients, and its derivatives on demand."""

    def __init__(
        self, likelihood: QuasiLikelihood, confusion: Floats, precision: Floats, beta: Floats
    ) -> None:
        self.likelihood, self.confusion, self.precision = likelihood, confusion, precision
        self.beta, self.predictors = beta, likelihood.matrix.times(beta)
        self.shares = shares_at(self.predictors)
        self.mean = likelihood.through(confusion, self.shares)
        self.value = float(likelihood.value(self.mean) - (beta**2 @ precision).sum() / 2)

    @cached_property
    def weight(self) -> Floats:
        """Each result's size over its variance."""
        return self.likelihood.size / np.sqrt(self.mean**2 + self.likelihood.floor**2)

    @cached_property
    def jacobian(self) -> Floats:
        """The (predictors, results, rows) derivatives of the mean."""
        contrasts, shares = group_contrasts(len(self.shares)), self.shares
        slopes = (contrasts[..., None] - (contrasts @ shares)[:, None]) * shares
        return self.likelihood.through(self.confusion, slopes)

    @cached_property
    def residuals(self) -> Floats:
        """The (results, rows) derivatives of the quasi-likelihood in the mean."""
        return (self.likelihood.results - self.mean) * self.weight

    @cached_property
    def scores(self) -> Floats:
        """Its (predictors, rows) derivatives in the predictors."""
        return (self.jacobian * self.residuals).sum(axis=1)

    @cached_property
    def information(self) -> Floats:
        """The Fisher information on the flattened coefficients."""
        return self.likelihood.matrix.quadratic(self.jacobian, self.weight)

    @cached_property
    def whiten(self) -> Floats:
        """The inverse of the lower Cholesky root of the posterior precision.

        SciPy's solvers would wake a second pool of BLAS threads, which then fights with NumPy's.
        """
        prior = np.diag(np.tile(self.precision, len(self.beta)))
        return np.linalg.inv(np.linalg.cholesky(self.information + prior))

    def solve(self, vectors: Floats) -> Floats:
        """Multiply by the posterior covariance."""
        return self.whiten.T @ (self.whiten @ vectors)

    def pull(self, changes: Floats) -> Floats:
        """Return how the gradient falls with each of some (count, results, rows) changes in m."""
        pulls = [
            self.likelihood.matrix.sums((changes * (slope * self.weight)).sum(axis=1))
            for slope in self.jacobian
        ]
        return np.hstack(pulls)

    def maximised(self) -> Point:
        """Return the mode, by Fisher scoring with step halving."""
        point = self
        for _ in range(_MOST_STEPS):
            gradient = (
                self.likelihood.matrix.sums(point.scores) - point.beta * self.precision
            ).ravel()
            step = point.solve(gradient)
            if step @ gradient < _TOLERANCE:
                break
            for halvings in range(_MOST_HALVINGS):
                beta = point.beta + step.reshape(self.beta.shape) / 2**halvings
                trial = Point(self.likelihood, self.confusion, self.precision, beta)
                if trial.value > point.value + step @ gradient / 2**halvings / 8:
                    break
            else:
                break
            point = trial
        return point


@dataclass(frozen=True)
class Profile:
    """How a mode and its height change with the confusion matrix, to first and second order."""

    mode: Point
    gradient: Floats
    curvature: Floats
    sensitivity: Floats  # (entries of C, coefficients)

    @classmethod
    def of(cls, mode: Point) -> Profile:
        """Differentiate. The entry C_kl changes the mean of result l by p_k."""
        groups, shares = len(mode.shares), mode.shares.copy()
        shares[:, mode.likelihood.mixed :] = 0
        cross = np.empty((groups, groups, *mode.beta.shape))
        own = np.zeros((groups,) * 4)
        for result, weight in enumerate(mode.weight):
            weighted = shares * weight
            own[:, result, :, result] = weighted @ shares.T
            for a, slope in enumerate(mode.jacobian[:, result]):
                cross[:, result, a] = mode.likelihood.matrix.sums(weighted * slope)
        cross = cross.reshape(groups**2, -1)
        sensitivity = -mode.solve(cross.T).T
        curvature = own.reshape(groups**2, -1) + sensitivity @ cross.T
        return cls(mode, (shares @ mode.residuals.T).ravel(), curvature, sensitivity)

    def heights(self, confusion: Floats) -> Floats:
        """Return the height of the mode for (draws, groups, results) matrices."""
        gaps = (confusion - self.mode.confusion).reshape(len(confusion), -1)
        return self.mode.value + ((self.gradient - gaps @ self.curvature / 2) * gaps).sum(axis=1)

    def modes(self, confusion: Floats) -> Floats:
        """Return the (draws, predictors, columns) mode for such matrices."""
        gaps = (confusion - self.mode.confusion).reshape(len(confusion), -1)
        return self.mode.beta + (gaps @ self.sensitivity).reshape(-1, *self.mode.beta.shape)
