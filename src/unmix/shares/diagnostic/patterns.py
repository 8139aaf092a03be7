"""The posterior of two latent classes, from counts of the patterns of several tests' results.

Given its class, a row's tests are independent. The rates are common to all populations and the
shares are not. Each test is no worse than chance, which also says which class is the positive one.

Every parameter is a standard normal carried to its range; other priors enter with the likelihood.
By default the populations' shares are each uniform, and joined by a Gaussian copula whose
correlation is uniform, so that many small populations do not drag each other towards one half.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, xlogy

from unmix._checks import Floats, Ints
from unmix._codes import combinations, one_of_each
from unmix.data.rows import totals_by
from unmix.numerics import smc
from unmix.numerics.sampling import until_converged
from unmix.posterior.priors import Prior
from unmix.shares.analysis import DRAWS
from unmix.shares.counts.rates import Rate

_PARTICLES = 512
_MOST_IN_SINGLE = 10_000  # rows whose log likelihood float32 gives to about 0.01
_TINY, _FLOOR = 1e-30, -70.0  # a probability, and its logarithm, that count as none
_BATCH = 2**15  # patterns times particles, evaluated at once
_EDGE = 1e-13  # how near a parameter may come to the end of its range
# The correlation ρ is summed over cells that narrow towards 1.
_CELLS = np.append(0.5 ** np.arange(9), 0)
_UNSHARED, _CELL_MASS = (_CELLS[:-1] + _CELLS[1:])[:, None] / 2, -np.diff(_CELLS)  # 1 - ρ


class Patterns(NamedTuple):
    """The distinct rows of results in each population, and their effective counts."""

    results: Floats  # (patterns, tests): 1, 0 or NaN
    population: Ints
    counts: Floats

    @classmethod
    def of(cls, results: Floats, population: Ints, counts: Floats) -> Patterns:
        """Join equal rows, in an order that theirs does not change."""
        codes = np.nan_to_num(results, nan=2).astype(np.uint8)
        key, span = combinations([population, *codes.T], len(codes))
        example = one_of_each(key, span)
        return cls(results[example], population[example], totals_by(key, counts).round(7))

    @property
    def populations(self) -> int:
        """How many there are."""
        return int(self.population.max()) + 1


class Parameters(NamedTuple):
    """Values of the model, one column each."""

    shares: Floats  # (populations, columns)
    true: Floats  # (tests, columns): sensitivities
    false: Floats  # (tests, columns): one less the specificities


@dataclass(frozen=True)
class LatentModel:
    """The priors. A rate is a number if it is known."""

    true: list[Rate]
    false: list[Rate]
    share: Prior
    borrows: bool  # whether the populations' shares are joined

    def posterior(self, data: Patterns, rng: np.random.Generator) -> tuple[Parameters, bool]:
        """Return `DRAWS` draws, and whether the sampler converged."""
        target, tests = _Target(self, data), len(self.true)
        size = 2 * tests + data.populations

        def run(thinning: int) -> Floats:
            particles = min(_PARTICLES * (1 + (size > 12)) * min(thinning, 2), DRAWS)
            effort = smc.Effort(particles, (2 + size // 6) * thinning, DRAWS // particles)
            points = smc.sample(target, size, effort, rng)
            # Relatives are neighbours, so batches of whole particles are nearly independent.
            points = points.reshape(size, -1, particles).swapaxes(1, 2).reshape(size, -1)
            return np.vstack(target.parameters(points)[0]).T

        chain, converged = until_converged(run, slice(None))
        columns = rng.permutation(chain).T
        return Parameters(*np.split(columns, [data.populations, size - tests])), converged


class _Target:
    """The log likelihood, with what the priors add to standard normals."""

    def __init__(self, model: LatentModel, data: Patterns) -> None:
        self._model, self._data = model, data
        self._type: Any = np.float32 if data.counts.sum() <= _MOST_IN_SINGLE else np.float64
        self._seen = np.hstack([data.results == 1, data.results == 0]).astype(self._type)
        rates = [*model.true, *model.false]
        self._laws = [*[model.share] * data.populations, *rates]
        ranges = np.array([(x, x) if isinstance(x, float) else x.support for x in self._laws])
        self._low, self._high = np.split(ranges, 2, axis=1)
        self._splits = [data.populations, data.populations + len(model.true)]
        self._free = self._high > self._low
        self._top = self._saturated()

    def parameters(self, points: NDArray[np.float32]) -> tuple[Parameters, Floats]:
        """Return the parameters at some points, and the log of their prior over the points'."""
        z = points.astype(np.float64)
        u = ndtr(z).clip(_EDGE, 1 - _EDGE)
        first, second = self._splits
        true, false = slice(first, second), slice(second, None)
        values = self._low + (self._high - self._low) * u
        # A false-positive rate is below its sensitivity's top, and the sensitivity above it.
        top = np.minimum(self._high[false], self._high[true])
        values[false] = self._low[false] + (top - self._low[false]) * u[false]
        bottom = np.maximum(self._low[true], values[false])
        room = self._high[true] - bottom
        values[true] = bottom + room * u[true]
        logs = np.log(np.where(self._free[true], room, 1).prod(axis=0) + 1e-300)
        for law, row in zip(self._laws, values, strict=True):
            if isinstance(law, Prior) and law.beta != (1, 1):
                logs += law.log_density(row)
        if self._model.borrows and first > 1:
            logs += _log_copula(z[:first])
        return Parameters(values[:first], values[true], values[false]), logs

    def __call__(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        (shares, *rates), logs = self.parameters(points)
        sides = (np.vstack([rate, 1 - rate]).astype(self._type) for rate in rates)
        true, false = (np.log(side + _TINY) for side in sides)
        shares, rest = shares.astype(self._type), (1 - shares).astype(self._type)
        step = max(_BATCH // len(logs), 1)
        for start in range(0, len(self._seen), step):
            part = slice(start, start + step)
            seen, own = self._seen[part], self._data.population[part] if len(shares) > 1 else 0
            # Below the floor, floats are denormal and slow.
            chances = shares[own] * np.exp(np.maximum(seen @ true, _FLOOR))
            chances += rest[own] * np.exp(np.maximum(seen @ false, _FLOOR))
            logs += self._data.counts[part].astype(self._type) @ np.log(chances)
        # The sampler's single precision must resolve differences near the top.
        return (logs - self._top).astype(np.float32)

    def _saturated(self) -> float:
        """Return the log likelihood if each pattern had a probability of its own."""
        data = self._data
        kind, _ = combinations(
            [data.population, *np.isnan(data.results).T.astype(np.uint8)], len(data.counts)
        )
        return float(
            xlogy(data.counts, data.counts / (np.bincount(kind, data.counts)[kind] + 1e-300)).sum()
        )


def _log_copula(z: Floats) -> Floats:
    """Return the log density of equally correlated normals over that of independent ones."""
    count, squares = len(z), (z * z).sum(axis=0)
    common = count * z.mean(axis=0) ** 2
    shared = count - (count - 1) * _UNSHARED
    logs = (squares - common) / _UNSHARED + common / shared
    logs = (logs + (count - 1) * np.log(_UNSHARED) + np.log(shared)) / -2
    top = logs.max(axis=0)
    return np.asarray(np.log(_CELL_MASS @ np.exp(logs - top)) + top + squares / 2)
