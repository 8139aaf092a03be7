"""Slice sampling on the simplex, and a check that a chain has run long enough.

References
----------
Neal (2003), Slice sampling, Annals of Statistics 31.
Geyer (1992), Practical Markov chain Monte Carlo, Statistical Science 7.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_step

# So many independent draws place the end of a 95% interval to a fifth of a standard deviation.
ENOUGH_DRAWS = 200
_THINNINGS = (1, 4, 16)
NOT_CONVERGED = (
    "The sampler mixed slowly, so the intervals are rough. Merging groups that are alike helps."
)


@compiled_step
def count_of(share: float, size: float) -> float:
    """Return a continuous count: `share` is (count + 1/2) / size, and all up to 1/2 count as 0."""
    return share * size - 0.5 if share * size > 1 else 0.0


@compiled_step
def log_prior(alpha: float, share: float, size: float) -> float:
    """Return one share's term of a Dirichlet prior or, among `size` rows, of its multinomial."""
    if size == math.inf:
        return (alpha - 1) * math.log(share)
    count = count_of(share, size)
    return math.lgamma(alpha + count) - math.lgamma(1 + count)


@compiled_step
def slide(
    w: Floats,
    direction: Floats,
    quadratic: tuple[float, float],
    alpha: Floats,
    size: float,
    table: Floats,
    powers: Floats,
    sums: Floats,
    rng: np.random.Generator,
) -> None:
    """Move w ≥ 0 along a direction, by at most its length, with one step of slice sampling.

    The log density at a step x is quadratic[0] x - quadratic[1] x² / 2, plus `log_prior` of each
    entry, plus a term for each column of `table`. With m = w @ table, that is powers[0] log m or,
    if `powers` has two rows, powers[0] log(m / (1 + m)) - powers[1] log(1 + m). `sums` is room for
    two such rows.
    """
    groups, columns = table.shape
    low = -rng.random()
    high, before = low + 1, 0.0
    for k in range(groups):
        if direction[k] > 0:
            low = max(low, -w[k] / direction[k])
        elif direction[k] < 0:
            high = min(high, -w[k] / direction[k])
        if alpha[k] != 1 and direction[k] != 0:
            before += log_prior(alpha[k], w[k], size)
    # The quadratic term has a slice of its own, whose ends are known.
    slope, curvature = quadratic
    if curvature > 0:
        reach = math.sqrt(slope * slope + 2 * curvature * rng.standard_exponential())
        low, high = max(low, (slope - reach) / curvature), min(high, (slope + reach) / curvature)
        slope = curvature = 0.0
    level = before - rng.standard_exponential()
    for c in range(columns):
        sums[0, c] = sums[1, c] = 0.0
    for k in range(groups):
        for c in range(columns):
            sums[0, c] += w[k] * table[k, c]
            sums[1, c] += direction[k] * table[k, c]
    for _ in range(200):
        x = low + (high - low) * rng.random()
        height = x * (slope - x * curvature / 2)
        for c in range(columns):
            m, step = sums[0, c], x * sums[1, c]
            if len(powers) == 1:
                height += powers[0, c] * math.log1p(step / m)
                continue
            if powers[0, c] > 0:
                height += powers[0, c] * math.log1p(step / (m * (1 + m + step)))
            height -= powers[1, c] * math.log1p(step / (1 + m))
        for k in range(groups):
            if alpha[k] != 1 and direction[k] != 0:
                height += log_prior(alpha[k], w[k] + x * direction[k], size)
        if level < height < math.inf:
            for k in range(groups):
                w[k] = max(w[k] + x * direction[k], 1e-200)
            return
        low, high = (x, high) if x < 0 else (low, x)


def principal_axes(cov: Floats) -> Floats:
    """Return the principal axes of the correlations, each six standard deviations long."""
    scale = np.sqrt(np.diag(cov)) + 1e-150
    values, vectors = np.linalg.eigh(cov / np.outer(scale, scale))
    return np.ascontiguousarray(6 * np.sqrt(np.abs(values))[:, None] * vectors.T * scale)


def effective_draws(chain: Floats) -> float:
    """Return the least effective sample size of the columns of a chain, by batch means.

    A chain that has not settled has batches that disagree, and so a small size.
    """
    batches = 32
    length = len(chain) // batches
    means = chain[: batches * length].reshape(batches, length, -1).mean(axis=1)
    variance, between = chain.var(axis=0), means.var(axis=0, ddof=1)
    return float(((variance + 1e-300) / (between + 1e-300 / length)).min() * batches)


def until_converged(run: Callable[[int], Floats], columns: slice) -> tuple[Floats, bool]:
    """Run a chain with ever more thinning until some `columns` have enough effective draws.

    Returns the chain and whether they have.
    """
    for thinning in _THINNINGS:
        chain = run(thinning)
        if effective_draws(chain[:, columns]) >= ENOUGH_DRAWS:
            return chain, True
    return chain, False
