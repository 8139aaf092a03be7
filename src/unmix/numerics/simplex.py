"""A Gaussian likelihood on the simplex of shares.

The log likelihood of shares p is ``-p'Ap / 2`` for a positive semi-definite "curvature" A. A linear
term needs no place of its own, because the shares sum to 1.
"""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above
from unmix.numerics.linear import solve_in_place


def centres(curvatures: Floats, barrier: Floats) -> Floats:
    """Maximise ``-p'Ap / 2 + Σ barrier log p`` over the simplex, for each A of a stack.

    With a Dirichlet prior's concentrations as the barrier the result is near the posterior mean; as
    they go to 0, it goes to the maximum of the likelihood. With two groups each wall is solved for
    by itself, which is exact in that limit and close otherwise.
    """
    if len(barrier) > 2:
        return _newton(curvatures, barrier)
    slopes = curvatures[:, [1, 0], [1, 0]] - curvatures[:, :1, 1]
    roots = slopes + np.sqrt(slopes**2 + 4 * barrier * (slopes.sum(axis=1)[:, None] + 1e-9).clip(0))
    roots = roots.clip(1e-300)
    return roots / roots.sum(axis=1, keepdims=True)


@compiled_above(1000)
def _newton(curvatures: Floats, barrier: Floats) -> Floats:
    """Solve for `centres` by the primal-dual Newton method."""
    count, groups = curvatures.shape[:2]
    last = groups - 1
    result = np.full((count, groups), 1 / groups)
    system = np.empty((last, groups))
    step, slope, dual = np.empty(groups), np.empty(groups), np.empty(groups)
    for index in range(count):
        a, p = curvatures[index], result[index]
        for i in range(groups):
            dual[i] = groups * barrier[i]
        for _ in range(200):
            for i in range(groups):
                slope[i] = barrier[i] / p[i]
                for j in range(groups):
                    slope[i] -= a[i, j] * p[j]
            for i in range(last):
                system[i, last] = slope[i] - slope[last]
                for j in range(last):
                    system[i, j] = a[i, j] - a[i, last] - a[last, j] + a[last, last]
                    system[i, j] += dual[last] / p[last]
                system[i, i] = system[i, i] * (1 + 1e-12) + dual[i] / p[i]
            solve_in_place(system)
            step[last] = 0.0
            for i in range(last):
                step[i] = system[i, last]
                step[last] -= step[i]
            length, change = 1.0, 0.0
            for i in range(groups):
                if step[i] < 0:
                    length = min(length, -0.95 * p[i] / step[i])
                change = max(change, abs(step[i]) / p[i])
            for i in range(groups):
                dual[i] = max((barrier[i] - dual[i] * step[i]) / p[i], 0.05 * dual[i])
                p[i] += length * step[i]
            if change < 1e-7:
                break
    return result


def curvature(means: Floats, observed: Floats, covariance: Floats) -> Floats:
    """Return A for scores with the groups' `means` (..., groups, scores); stacks broadcast."""
    gaps = means - observed[..., None, :]
    return np.ascontiguousarray(gaps @ np.linalg.solve(covariance, np.swapaxes(gaps, -1, -2)))


def contrasts(groups: int) -> Floats:
    """Return (groups - 1, groups) directions in which shares can move and still sum to 1."""
    return np.hstack([np.eye(groups - 1), np.full((groups - 1, 1), -1.0)])


def precision(curvatures: Floats, centre: Floats, barrier: Floats | float = 1.0) -> Floats:
    """Return the posterior's precision along `contrasts` at its centre, the walls included."""
    groups = centre.shape[-1]
    moves = contrasts(groups)
    return moves @ (curvatures + np.eye(groups) * barrier / centre[..., None] ** 2) @ moves.T
