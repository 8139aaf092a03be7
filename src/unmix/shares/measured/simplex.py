"""Compiled loops for a Gaussian likelihood on the simplex of shares.

The log likelihood of shares p is ``-p'Ap / 2`` for a positive semi-definite "curvature" A. A linear
term needs no place of its own, because the shares sum to 1.
"""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled
from unmix.numerics.linear import solve_in_place


@compiled
def centres(curvatures: Floats, barrier: Floats) -> Floats:
    """Maximise ``-p'Ap / 2 + Σ barrier log p`` over the simplex, for each A of a stack.

    With a Dirichlet prior's concentrations as the barrier the result is near the posterior mean; as
    they go to 0, it goes to the maximum of the likelihood. The method is primal-dual Newton.
    """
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


@compiled
def draw_shares(
    curvature: Floats,
    start: Floats,
    directions: Floats,
    concentration: Floats,
    size: float,
    draws: Floats,
) -> None:
    """Fill `draws` with a population's shares, given the likelihood of the shares q among its rows.

    With m = `size` rows and a Dirichlet(α) prior, mq is Dirichlet-multinomial and the population's
    shares are Dirichlet(α + mq). Slice sampling moves q along each of `directions` in turn, with mq
    taken as continuous down to -1/2; groups that do not overlap then get the exact posterior.
    """
    np.random.seed(0)  # noqa: NPY002  (Numba's own generator, one a thread)
    groups = len(start)
    q = start.copy()
    bent = np.zeros_like(directions)
    for d in range(len(directions)):
        for i in range(groups):
            for j in range(groups):
                bent[d, i] += curvature[i, j] * directions[d, j]
    edge = -0.5 / size
    for sweep in range(-50, len(draws)):
        for d in range(len(directions)):
            line = directions[d]
            slope, bend, low, high = 0.0, 1e-12, -np.inf, np.inf
            for i in range(groups):
                slope += bent[d, i] * q[i]
                bend += bent[d, i] * line[i]
                if line[i] > 0:
                    low = max(low, (edge - q[i]) / line[i])
                elif line[i] < 0:
                    high = min(high, (edge - q[i]) / line[i])
            drop = -math.log(1 - np.random.random())  # noqa: NPY002
            reach = math.sqrt(slope * slope + 2 * bend * drop)
            low, high = max(low, (-slope - reach) / bend), min(high, (-slope + reach) / bend)
            level = math.log(1 - np.random.random())  # noqa: NPY002
            for _ in range(100):
                t = low + (high - low) * np.random.random()  # noqa: NPY002
                gain = 0.0
                for i in range(groups):
                    if concentration[i] != 1:
                        before = _log_prior(concentration[i], size * q[i])
                        gain += _log_prior(concentration[i], size * (q[i] + t * line[i])) - before
                if gain >= level:
                    for i in range(groups):
                        q[i] += t * line[i]
                    break
                low, high = (t, high) if t < 0 else (low, t)
        if sweep >= 0:
            total = 0.0
            for i in range(groups):
                shape = max(concentration[i] + size * q[i], concentration[i] / 2)
                draws[sweep, i] = np.random.gamma(shape, 1.0)  # noqa: NPY002
                total += draws[sweep, i]
            for i in range(groups):
                draws[sweep, i] /= total


@compiled
def _log_prior(concentration: float, members: float) -> float:
    members = max(members, 0.0)
    return math.lgamma(concentration + members) - math.lgamma(1 + members)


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
