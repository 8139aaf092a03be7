"""What quadrature needs to know about one factor of the joint density: where and how it bends."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache

import numpy as np

from unmix._checks import Floats
from unmix.posterior.adaptive import end_exponents, first_edges, fit
from unmix.posterior.priors import Prior
from unmix.shares.counts.nodes import rules
from unmix.shares.counts.rates import Rate, moments

_MOST_KINKS = 40


class CountFactor:
    """The law of a rate, of the share or of the rate of positives. A known rate is a point."""

    def __init__(self, rate: Rate) -> None:
        self.rate = rate
        self.known = isinstance(rate, float)
        self.support = (rate, rate) if isinstance(rate, float) else rate.support
        self.mean, self.variance = moments(rate)

    def log_density(self, x: Floats) -> Floats:
        """Return the log density, of total mass 1; for a point, 0."""
        if isinstance(self.rate, float):
            return np.zeros(x.shape)
        return self.rate.log_density(x) - self.rate.log_mass

    @cached_property
    def exponents(self) -> tuple[float, float]:
        """The power of the distance from each end that the density follows; 0 if it is smooth."""
        if isinstance(self.rate, float):
            return 0.0, 0.0
        if self.rate.beta:
            low, high = (0.0 if x > 4 or x == round(x) else x - 1 for x in self.rate.beta)
            return low, high
        with np.errstate(all="ignore"):
            ends = end_exponents(self.rate.log_density, *self.support)
        return ends[0][0], ends[1][0]

    @cached_property
    def knots(self) -> list[float]:
        """Inner points at which to cut: kinks, jumps, and the flanks of a peak with long tails."""
        if isinstance(self.rate, float) or self.rate.beta:
            return []
        low, high = self.support
        if self.rate.piecewise and len(self.rate.hints) <= _MOST_KINKS:
            return sorted(x for x in self.rate.hints.tolist() if low < x < high)
        # Refinement homes in on each kink, provided that no edge lies on it from the start.
        start = first_edges(low, high, self.rate.hints)
        start = np.concatenate([[low], start[:-1] + np.diff(start) / math.e, [high]])
        edges = fit(self.rate.log_density, start, 1e-10)[0].edges
        width = np.diff(edges)
        # Those panels are the last four of equal width, after a wider one.
        last = np.flatnonzero(np.abs(width[3:] - width[:-3]) < 0.01 * width[3:])
        around = np.concatenate([[math.inf], width, [math.inf]])
        before, after = around[last] / width[last], around[last + 5] / width[last]
        last = last[(before > 1.5) & (after > 0.9)]
        outer, lower, upper, far = self.rate.law.ppf([1e-7, 0.25, 0.75, 1 - 1e-7])
        last = last[width[last] < 2e-3 * (far - outer)]
        kinks = edges[last[width[last].argsort()[:_MOST_KINKS]] + 2].tolist()
        reach = (upper - lower) * 3.0 * 6.0 ** np.arange(6)
        flanks = [
            *(upper + reach[upper + 3 * reach < far]),
            *(lower - reach[lower - 3 * reach > outer]),
        ]
        return sorted(x for x in kinks + flanks if min(x - low, high - x) > 1e-4 * (far - outer))

    def window(self, depth: float) -> tuple[float, float]:
        """Return the range outside which about ``exp(-depth)`` of the mass lies."""
        if isinstance(self.rate, float):
            return self.support
        if self.rate.beta:
            a, b = self.rate.beta
            low, high = _beta_tail(a, b, depth), 1 - _beta_tail(b, a, depth)
        else:
            points, logs = self._profile
            inside = np.flatnonzero(logs >= logs.max() - depth)
            low, high = points[max(inside[0] - 1, 0)], points[min(inside[-1] + 1, len(points) - 1)]
        # A cut just short of a true end is harder to integrate than the end itself.
        margin = (high - low) / 50
        first, last = self.support
        return first if low - first < margin else low, last if last - high < margin else high

    def rule(
        self, low: Floats, high: float, order: int, knots: list[float]
    ) -> tuple[Floats, Floats]:
        """Return nodes and their masses between each `low` and `high`, one row for each."""
        if self.known:
            return np.full((len(low), 1), self.mean), np.ones((len(low), 1))
        inner = sorted(x for x in self.knots + knots if low.min() < x < high)
        cuts = np.maximum(low[:, None], [-np.inf, *inner, high])
        left = (cuts[:, :-1] == self.support[0]) * 1
        right = (cuts[:, 1:] == self.support[1]) * 2
        table = rules(order, (0.0, *self.exponents), any(self.exponents))
        chosen = table[left, right] if any(self.exponents) else table[0, 0]
        width = np.diff(cuts)[..., None]
        x = (cuts[:, :-1, None] + width * chosen[..., 0, :]).reshape(len(low), -1)
        with np.errstate(all="ignore"):
            masses = np.exp(self.log_density(x)) * (width * chosen[..., 1, :]).reshape(x.shape)
        return x, np.where(np.isfinite(masses), masses, 0)

    @cached_property
    def _profile(self) -> tuple[Floats, Floats]:
        """Points across the support, and the log of the mass on the scale of the distance out."""
        assert isinstance(self.rate, Prior)
        spread = math.sqrt(self.variance)
        points = self.mean + spread * np.sinh(np.linspace(-16, 16, 1001))
        low, high = self.support
        ends = (high - low) * 2.0 ** -np.arange(1, 45)
        points = np.concatenate([points, self.rate.law.breaks(), low + ends, high - ends])
        points = np.unique(points[(points > low) & (points < high)])
        reach = np.minimum(
            np.minimum(points - low, high - points), spread + abs(points - self.mean)
        )
        with np.errstate(all="ignore"):
            logs = self.rate.log_density(points) + np.log(reach)
        return np.concatenate([[low], points, [high]]), np.pad(logs, 1, constant_values=-np.inf)


@lru_cache(maxsize=64)
def factor_of(rate: Rate) -> CountFactor:
    """Return a law's factor, whose knots and profile are then found only once."""
    return CountFactor(rate)


def _beta_tail(a: float, b: float, depth: float) -> float:
    """Return the point below the mean where x^a (1-x)^b has fallen by `depth`.

    The log is concave in the log odds, so Newton's method converges from any start on that side.
    """
    mean = a / (a + b)
    shift = -math.sqrt(2 * depth * (1 / a + 1 / b))
    for _ in range(50):
        scale = mean * math.expm1(shift)
        excess = a * shift - (a + b) * math.log1p(scale) + depth
        x = mean * math.exp(shift) / (1 + scale)
        if abs(excess) < 0.01:
            break
        shift -= excess / (a - (a + b) * x)
    return x
