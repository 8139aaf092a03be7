"""Kernel ridge regression of the labels on Nyström features, for curved boundaries.

The kernel is Cauchy's, 1/(1 + d²/v), with v the total variance of the features. Its heavy tail lets
one width serve both broad and fine detail.

References
----------
Williams and Seeger (2001), Using the Nyström method to speed up kernel machines, NIPS 13.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from unmix._checks import Floats
from unmix.scores.training import Training, evenly, row_keys

_LANDMARKS_PER_ROOT = 2.0  # times the square root of the number of rows
_LANDMARKS_PER_COLUMN = 2
_MOST_LANDMARKS = 256
_RIDGE = 0.03
_FLOOR = 0.03  # added to a fitted probability before its logarithm is taken


class KernelRidge:
    """The regression, with each reference left out in closed form. A `Member`."""

    def __init__(self, features: Floats, train: Training) -> None:
        count = features.shape[1]
        _, first, twins = np.unique(row_keys(features), return_index=True, return_counts=True)
        most = min(
            int(_LANDMARKS_PER_ROOT * count**0.5) + _LANDMARKS_PER_COLUMN * len(features),
            _MOST_LANDMARKS,
        )
        picked = evenly(np.arange(len(first)), most)
        chosen = first[picked]
        self._landmarks = landmarks = features[:, chosen].T
        self._rate = 1 / (landmarks.var(axis=0).sum() + 1e-12)
        self._norms = np.vecdot(landmarks, landmarks)[:, None]
        basis = self._basis(features)
        root = np.sqrt(train.weight * train.worth)
        scaled = basis * root
        hessian = scaled @ scaled.T + _RIDGE * basis[:, chosen]
        hessian.flat[:: len(chosen) + 1] += 1e-3 * _RIDGE + 1e-10 * train.worth
        whiten = lapack.dtrtri(lapack.dpotrf(hessian, lower=True)[0], lower=True)[0]
        inverse = whiten.T @ whiten
        targets = train.labels - 1 / train.groups
        self._coefficients = (targets * root) @ scaled.T @ inverse
        fitted = self._coefficients @ basis
        solved = np.matmul(inverse, basis, out=scaled)
        leverage = np.einsum("mn,mn->n", solved, basis)

        # A landmark leaves with its row, which it would otherwise serve better than a new row.
        alone = (twins[picked] == 1) & (train.single[chosen] > 0.75 * train.weight[chosen])
        pull = solved[:, chosen].diagonal()
        ratio = alone * pull / inverse.diagonal()
        fitted[:, chosen] -= ratio * self._coefficients
        leverage[chosen] -= ratio * pull
        leverage *= train.leaving * train.worth
        fitted -= leverage / np.maximum(1 - leverage, 1e-9) * (targets - fitted)
        # The other rows of the group take over the weight of the one that left.
        chances = np.clip(fitted + 1 / train.groups, 0, 1)
        fitted += train.leaving * (chances * train.labels).sum(axis=0) * (train.labels - chances)
        self.held_out = _logits(fitted)

    def __call__(self, features: Floats) -> Floats:
        """Return the fitted probabilities of new rows, plain and as logarithms."""
        return _logits(self._coefficients @ self._basis(features))

    def _basis(self, features: Floats) -> Floats:
        """Return the (landmarks, rows) kernel."""
        found = (-2 * self._rate * self._landmarks) @ features
        found += 1 + self._rate * self._norms
        found += self._rate * np.einsum("dn,dn->n", features, features)
        return np.reciprocal(found, out=found)


def _logits(fitted: Floats) -> Floats:
    chances = fitted + 1 / len(fitted)
    return np.array([3 * chances, np.log(chances.clip(0, 1) + _FLOOR)])
