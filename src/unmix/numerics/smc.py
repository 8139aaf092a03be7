"""Sequential Monte Carlo for a few dozen parameters whose prior is standard normal.

The likelihood is raised from power 0 to power 1 in steps. After each, the particles are resampled
and moved by Metropolis steps (Del Moral, Doucet and Jasra 2006). The proposal is the preconditioned
Crank-Nicolson step about a normal fitted to the particles (Cotter et al. 2013). All particles move
at once, in single precision, so a step costs a few dozen calls of NumPy and nothing is compiled.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints

Singles = NDArray[np.float32]
LogLikelihood = Callable[[Singles], Singles]  # (parameters, particles) -> (particles,)

_KEPT = 0.5  # the effective share of the particles that a rise in power leaves
_ACCEPTED = 0.3  # the acceptance rate at which the step's length aims
# The rises that are tried, as parts of the power that remains.
_RISES = np.geomspace(1e-6, 1, 48, dtype=np.float32)[:, None]
_MOST_STAGES = 200


@dataclass(frozen=True)
class Effort:
    """How long the sampler runs."""

    particles: int
    moves: int  # after each rise in power
    sweeps: int  # at full power: each is `moves` steps, and gives one draw a particle


def sample(
    log_likelihood: LogLikelihood, parameters: int, effort: Effort, rng: np.random.Generator
) -> Singles:
    """Return posterior draws of shape (parameters, particles * sweeps)."""
    particles = _Particles(log_likelihood, parameters, effort, rng)
    for _ in range(_MOST_STAGES):
        if particles.power > 1 - 1e-6:
            break
        particles.temper()
        particles.move()
    draws = []
    for _ in range(effort.sweeps):
        particles.move()
        draws.append(particles.points.copy())
    return np.concatenate(draws, axis=1)


def resampled(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Return indices in proportion to their weights, by systematic resampling."""
    total = np.cumsum(weights)
    return np.searchsorted(total, (np.arange(count) + rng.random()) / count * total[-1])


class _Particles:
    """Particles that follow the prior times a power of the likelihood."""

    def __init__(
        self, target: LogLikelihood, parameters: int, effort: Effort, rng: np.random.Generator
    ) -> None:
        self._target, self._moves, self._rng = target, effort.moves, rng
        self.points = rng.standard_normal((parameters, effort.particles), np.float32)
        self._logs = self._evaluate(self.points)
        self.power, self._step = 0.0, 0.7

    def _evaluate(self, points: Singles) -> Singles:
        with np.errstate(all="ignore"):  # a point so extreme that it overflows is rejected
            return np.fmax(self._target(points), np.float32(-1e30))

    def temper(self) -> None:
        """Raise the power as far as leaves enough of the particles, and resample them."""
        rises = _RISES * (1 - self.power)
        weights = np.exp(np.maximum(rises * (self._logs - self._logs.max()), -40))
        kept = weights.sum(axis=1) ** 2 / (weights * weights).sum(axis=1) / len(self._logs)
        best = max(int((kept >= _KEPT).sum()) - 1, 0)
        self.power += float(rises[best, 0])
        chosen = resampled(weights[best].astype(np.float64), len(self._logs), self._rng)
        self.points, self._logs = self.points[:, chosen], self._logs[chosen]

    def move(self) -> None:
        """Take Metropolis steps, in coordinates that whiten the particles."""
        size, count = self.points.shape
        centre = self.points.mean(axis=1, keepdims=True)
        offsets = (self.points - centre).astype(np.float64)
        root = np.linalg.cholesky(offsets @ offsets.T / count + 1e-8 * np.eye(size))
        white = (np.linalg.inv(root) @ offsets).astype(np.float32)
        factor = root.astype(np.float32)
        ratio = self._log_ratio(self.points, white, self._logs)
        for _ in range(self._moves):
            # Steps of every length are tried, because one normal fits a curved ridge unevenly.
            step = np.minimum(self._step * (0.3 + 1.4 * self._rng.random(count, np.float32)), 1)
            noise = self._rng.standard_normal((size, count), np.float32)
            moved = np.sqrt(1 - step * step) * white + step * noise
            points = centre + factor @ moved
            logs = self._evaluate(points)
            proposed = self._log_ratio(points, moved, logs)
            taken = proposed - ratio > -self._rng.standard_exponential(count, np.float32)
            white, ratio = np.where(taken, moved, white), np.where(taken, proposed, ratio)
            self._logs = np.where(taken, logs, self._logs)
            rate = np.count_nonzero(taken) / count
            self._step = min(self._step * float(np.exp(rate - _ACCEPTED)), 2.0)
        self.points = centre + factor @ white

    def _log_ratio(self, points: Singles, white: Singles, logs: Singles) -> Singles:
        """Return the log of the target's density over that of the fitted normal."""
        ratio: Singles = self.power * logs + 0.5 * (white * white - points * points).sum(axis=0)
        return ratio
