"""Penalised multinomial logistic regression by Newton's method, and its leave-one-out logits.

A design is (features, groups, entries), and the logits are its product with the coefficients.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above


class Multinomial(NamedTuple):
    """A design, the (groups, entries) weight of each label, and a normal prior a coefficient."""

    design: Floats
    targets: Floats
    precision: Floats
    prior_mean: Floats | float = 0.0

    def logits(self, coefficients: Floats) -> Floats:
        """Return the (groups, entries) logits."""
        return (coefficients @ self.design.reshape(len(coefficients), -1)).reshape(
            self.targets.shape
        )

    def loss(self, coefficients: Floats) -> tuple[float, Floats]:
        """Return minus the log posterior, and the fitted probabilities."""
        fitted = self.logits(coefficients)
        penalty = self.precision @ (coefficients - self.prior_mean) ** 2 / 2
        return float(penalty + _cross_entropy(fitted, self.targets)), fitted

    def derivatives(self, coefficients: Floats, fitted: Floats) -> tuple[Floats, Floats]:
        """Return the gradient of the log posterior, and minus its Hessian."""
        flat = self.design.reshape(len(coefficients), -1)
        mass = self.targets.sum(axis=0)
        expected = mass * fitted
        gradient = flat @ (self.targets - expected).ravel()
        average = np.einsum("fkn,kn->fn", self.design, fitted)
        hessian = (flat * expected.ravel()) @ flat.T - (average * mass) @ average.T
        hessian.flat[:: len(hessian) + 1] += self.precision
        return gradient - self.precision * (coefficients - self.prior_mean), hessian

    def fit(self, start: Floats, tolerance: float) -> tuple[Floats, Floats]:
        """Return the coefficients at the mode, and the inverse of minus the Hessian.

        The last step is the first whose squared Newton decrement is under `tolerance`.
        """
        coefficients = start
        loss, fitted = self.loss(coefficients)
        for _ in range(50):
            gradient, hessian = self.derivatives(coefficients, fitted)
            inverse: Floats = (
                np.asarray(np.linalg.inv(hessian)) if len(hessian) > 1 else 1 / hessian
            )
            step = inverse @ gradient
            if gradient @ step < tolerance:
                return coefficients + step, inverse
            for _ in range(30):
                trial_loss, fitted = self.loss(coefficients + step)
                if trial_loss <= loss:
                    break
                step = step / 2
            coefficients, loss = coefficients + step, trial_loss
        return coefficients, inverse


@compiled_above(20_000)
def _cross_entropy(logits: Floats, targets: Floats) -> float:
    """Return minus the log likelihood, and turn the logits into probabilities in place."""
    groups, loss = len(logits), 0.0
    for n in range(logits.shape[1]):
        top, total, mass = -np.inf, 0.0, 0.0
        for k in range(groups):
            top = max(top, logits[k, n])
        for k in range(groups):
            loss -= targets[k, n] * (logits[k, n] - top)
            logits[k, n] = np.exp(logits[k, n] - top) if logits[k, n] != top else 1.0
            total, mass = total + logits[k, n], mass + targets[k, n]
        for k in range(groups):
            logits[k, n] /= total
        loss += mass * np.log(total)
    return loss
