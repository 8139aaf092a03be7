"""Many small normal laws, each conditioned on its first coordinates.

The laws run along the last axis of every array, so that the loops over them use vector
instructions. For matrices this small, that is several times as fast as one LAPACK call each.
"""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above

BLOCK = 112  # laws at a time, whose matrices then stay in the processor's cache


@compiled_above(70_000)
def condition(covariance: Floats, loadings: Floats, residual: Floats, count: int) -> Floats:
    """Return the log density of the first `count` residuals, less its constant.

    The laws are centred. Their covariance is (size, size, laws) `covariance` plus that of factors
    with (factors, size, laws) `loadings`. It is factored in place by Cholesky's method as far as
    `count`. The rest of the lower triangle is then the conditional covariance of the further
    coordinates, and the rest of `residual` is measured from their conditional mean.
    """
    size, laws = residual.shape
    logs, scale = np.zeros(laws), np.empty(laws)
    for j in range(size):
        for i in range(j, size):
            for r in range(len(loadings)):
                for n in range(laws):
                    covariance[i, j, n] += loadings[r, i, n] * loadings[r, j, n]
            for k in range(min(j, count)):
                for n in range(laws):
                    covariance[i, j, n] -= covariance[i, k, n] * covariance[j, k, n]
        for k in range(min(j, count)):
            for n in range(laws):
                residual[j, n] -= covariance[j, k, n] * residual[k, n]
        if j < count:
            for n in range(laws):
                scale[n] = 1 / np.sqrt(covariance[j, j, n])
                residual[j, n] *= scale[n]
            for n in range(laws):
                logs[n] += np.log(scale[n]) - residual[j, n] ** 2 / 2
            for i in range(j + 1, size):
                for n in range(laws):
                    covariance[i, j, n] *= scale[n]
    return logs


def log_density(covariance: Floats, residual: Floats) -> Floats:
    """Return the log density, less its constant, with the laws first: (laws, size) residuals."""
    laws, size = residual.shape
    return condition(covariance.T.copy(), np.empty((0, size, laws)), residual.T.copy(), size)
