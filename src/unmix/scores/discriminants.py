"""Linear and quadratic discriminants, with each reference left out in closed form.

References
----------
Friedman (1989), Regularized discriminant analysis, JASA 84, 165-175.
"""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.scores.training import Training

MOST_QUADRATIC = 100  # columns
_SHRINKAGE = 1.0  # rows a column that speak for uncorrelated markers
_POOLING = 0.5  # rows a column that speak for a common covariance
_LEAST_SHRINKAGE = 1e-3
_LEAST_VARIANCE = 0.2  # of a standardised marker, in the target of shrinkage
_CONFIDENT = 8.0  # log odds beyond which normal tails are not taken at their word


class Discriminant:
    """Normal laws for the groups, with one covariance or with one each. A `Member`."""

    def __init__(self, features: Floats, train: Training, *, quadratic: bool) -> None:
        size, sizes = len(features), train.sizes
        self._means = means = (train.labels * train.weight) @ features.T
        residuals = features - means.T @ train.labels
        weighted = residuals * train.weight
        # A covariance is a blend of the groups' own: `blend` is (covariances, groups).
        freedom = np.maximum(sizes - 1, 1e-9)
        blend = freedom[None] / freedom.sum()
        if quadratic:
            own = np.array([weighted[:, span] @ residuals[:, span].T for span in train.spans])
            trust = (freedom / (freedom + _POOLING * size + 2))[:, None]
            variances = blend[0] @ own.diagonal(axis1=1, axis2=2)
            blend = trust * np.eye(train.groups) + (1 - trust) * blend
            covariance = (blend @ own.reshape(train.groups, -1)).reshape(own.shape)
        else:
            covariance = ((weighted * blend[0, train.group]) @ residuals.T)[None]
            variances = covariance[0].diagonal()
        shrinkage = _SHRINKAGE * size / sizes.sum() + _LEAST_SHRINKAGE
        covariance += np.diag(shrinkage * (variances + _LEAST_VARIANCE))
        self._precision = np.linalg.inv(covariance)
        self._slopes = (self._precision @ means[:, :, None])[:, :, 0]
        self._log_det = np.linalg.slogdet(covariance)[1][:, None] if quadratic else np.zeros((1, 1))
        self._offsets = np.vecdot(self._slopes, means)[:, None] + self._log_det
        self.held_out = _tempered(self._leave_out(residuals, train, blend))

    def __call__(self, features: Floats) -> Floats:
        """Return the (1, groups, rows) log densities of new rows."""
        deviance = self._offsets - 2 * self._slopes @ features
        if len(self._precision) > 1:
            deviance += self._squares(features)
        return _tempered(deviance)

    def _squares(self, vectors: Floats) -> Floats:
        return np.einsum("kdn,dn->kn", self._precision @ vectors, vectors)

    def _leave_out(self, residuals: Floats, train: Training, blend: Floats) -> Floats:
        """Return -2 log densities without each row, by Sherman and Morrison's formula.

        A row with residual r and share w of its group moves that group's mean by -w r/(1 - w), and
        takes a multiple of r r' from each covariance.
        """
        gaps = self._means - self._means[:, None]  # from the group judged to the row's own
        pulls = gaps @ self._precision
        cross = np.hstack([pulls[:, k] @ residuals[:, s] for k, s in enumerate(train.spans)])
        between = np.vecdot(gaps, pulls) @ train.labels
        squares = self._squares(residuals)
        stretch = 1 + train.labels * (train.leaving / (1 - train.leaving))
        lost = (blend @ train.labels) * train.leaving
        downdate = lost / (1 - train.leaving)
        left = np.maximum(1 - downdate * squares, 1e-9)
        along = stretch * squares
        distances = stretch * along + 2 * cross + between + downdate / left * (along + cross) ** 2
        # The other rows of the group take over the weight of the one that left.
        kept = 1 - lost
        return distances * kept + self._log_det + np.log(left) - len(residuals) * np.log(kept)


def _tempered(deviance: Floats) -> Floats:
    """Return log odds against the likeliest group, which grow only slowly once they are large."""
    return -_CONFIDENT * np.arcsinh((deviance - deviance.min(axis=0)) / (2 * _CONFIDENT))[None]
