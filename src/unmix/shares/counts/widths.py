"""The expected width of an interval for a design, quickly, and the size that reaches a width."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from unmix._checks import Ints
from unmix.posterior import priors
from unmix.shares.counts.discrete import binomial_rule, condense
from unmix.shares.counts.model import CountModel
from unmix.shares.counts.pools import PooledModel
from unmix.shares.counts.rates import Rate

# So many rows that their own noise no longer shows.
ENDLESS = 10**10


class Design(NamedTuple):
    """How many mixed rows to test, and how many references of each kind to add to those in hand.

    Examples
    --------
    >>> sum(Design(mixed=1000, positives=50, negatives=200))
    1250
    """

    mixed: int
    positives: int = 0
    negatives: int = 0


def design_sentence(effect: float) -> str:
    """Say how the tests depend on each other."""
    return "for independent tests" if effect == 1 else f"for a design effect of {effect:g}"


def references(rate: Rate) -> float | None:
    """Return how many observations a beta rate is worth; None if references cannot be added."""
    return sum(rate.beta) if not isinstance(rate, float) and rate.beta else None


def _extended(rate: Rate, extra: int) -> Rate:
    """Add references that behave as the rate's mean predicts."""
    if isinstance(rate, float) or not rate.beta or not extra:
        return rate
    return priors.beta.__wrapped__(*(x * (1 + extra / sum(rate.beta)) for x in rate.beta))


class Widths:
    """Expected widths of the shortest interval, at a given share or else under the prior."""

    def __init__(self, model: CountModel, share: float | None, level: float, effect: float) -> None:
        """So many tests are worth 1 / `effect` times as many independent ones."""
        self.model, self.level, self.effect = model, level, effect
        shares, masses = model.prior.law.quadrature() if share is None else np.array([[share], [1]])
        self.pooled = isinstance(model, PooledModel)
        shares, self.masses = condense(shares, masses, 12 if self.pooled else 24)
        self.infected = model.infected(shares)
        self._found: dict[Design, float] = {}

    def __call__(self, design: Design) -> float:
        """Average rough posteriors over a Gauss rule for the law of the count."""
        if design not in self._found:
            model, tests = self.model, math.floor(design.mixed / self.effect + 1e-9)
            if design.positives or design.negatives:
                model = model.with_rates(
                    _extended(model.sensitivity, design.positives),
                    _extended(model.specificity, design.negatives),
                )
            # Large shares all make every pool positive, and one rule could not resolve that spike.
            parts = np.split(np.arange(len(self.masses)), len(self.masses) if self.pooled else 1)
            self._found[design] = sum(self._part(model, tests, part) for part in parts)
        return self._found[design]

    def _part(self, model: CountModel, tests: int, shares: Ints) -> float:
        """Return what some of the shares add to the expected width."""
        f, s, weights = model.pairs(24, depth=12.0)
        chances = f + (s - f) * self.infected[shares, None, None]
        chances, masses = condense(chances, weights * self.masses[shares, None, None], 24)
        counts, given = binomial_rule(tests, chances, 12)
        counts, masses = condense(counts, given * masses[:, None], 24 if model.known else 12)
        kept = masses > 2e-4
        widths = [
            model.fit(count, tests, rough=True).posterior.hpd(self.level).width
            for count in counts[kept].tolist()
        ]
        return float(self.masses[shares].sum() * np.average(widths, weights=masses[kept]))

    def variances(self) -> list[float]:
        """Return the variance that a mixed row, a positive and a negative reference each add."""
        p, f, s = self.infected, self.model.false.mean, self.model.true.mean
        t = f + (s - f) * p
        parts = self.effect * t * (1 - t), p**2 * s * (1 - s), (1 - p) ** 2 * f * (1 - f)
        return [float(self.masses @ part) for part in parts]


def least_size(width: Callable[[int], float], wanted: float, floor: float, guess: float) -> int:
    """Return the least size whose width is at most `wanted`, to about 1 part in 500.

    The width falls towards `floor`, nearly as ``sqrt(floor² + c / size)``, so on a log scale the
    excess is almost a straight line, and each step solves for where that line meets the target.
    """

    def excess(size: int) -> float:
        return math.log(max(width(size) ** 2 - floor**2, 1e-300) / (wanted**2 - floor**2))

    few, enough = 0, ENDLESS
    size, slope = min(max(round(guess), 1), ENDLESS - 1), -1.0
    here = excess(size)
    for attempt in range(80):
        few, enough = (few, size) if here <= 0 else (size, enough)
        step = max(1, size // 600)
        if enough - few <= step:
            break
        aim = size * math.exp(min(max(-here / slope, -4), 4))
        # Overshoot a little, so that the bracket closes from both sides.
        ahead = max(math.ceil(aim), size + step) if here > 0 else min(math.ceil(aim), size - step)
        if not few < ahead < enough or (attempt > 6 and attempt % 2):
            ahead = min(max(round(math.sqrt(max(few, 1) * enough)), few + 1), enough - 1)
        there = excess(ahead)
        slope = min((there - here) / math.log(ahead / size), -0.02)
        size, here = ahead, there
    return enough
