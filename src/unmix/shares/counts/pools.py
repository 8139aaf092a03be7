"""Tests of pools, each of which is truly positive if any of its members is.

A pool of m is truly positive with probability q = 1 - (1 - p)^m, and tests positive with
probability f + (s - f) q. The rates are those of a test of a pool, whatever its size.

Averaged over the pools, the rate of positives has the form that it has for single tests, with the
mean q in the place of p. So the nodes of `Surface` serve, and only the likelihood at them differs.

References
----------
Tu, Litvak and Pagano (1995), On the informativeness and accuracy of pooled testing in estimating
prevalence of a rare disease, Biometrika 82.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from unmix._checks import Floats
from unmix.posterior import Posterior, priors
from unmix.posterior.adaptive import NoMassError
from unmix.posterior.priors import Prior
from unmix.shares.counts.factors import CountFactor, factor_of
from unmix.shares.counts.model import CHECKS, DEPTH, STAKES, CountFit, CountModel, contradiction
from unmix.shares.counts.nodes import F, P, S
from unmix.shares.counts.pooling import NEARLY_ALL, Pooling
from unmix.shares.counts.rates import Rate
from unmix.shares.counts.surface import Surface

_MOST_DEPTH, _MANY = 400.0, 1000
_SPREADS = np.array([-8.0, -3, 0, 3, 8])  # standard errors from the estimate, at which to cut


class _Counts:
    """The positive and negative pools of each size. `best` is the highest likelihood yet seen."""

    def __init__(self, pooling: Pooling, positives: Floats, total: float) -> None:
        self.pooling, self.positives = pooling, positives
        self.negatives = np.maximum(pooling.fractions * total - positives, 0).round(5)
        self.best = -math.inf

    def log_likelihood(self, share: Floats, f: Any, s: Any) -> Floats:
        """Return the log of its ratio to the likelihood of a free rate for each size."""
        logs = np.zeros(np.broadcast_shapes(share.shape, np.shape(f), np.shape(s)))
        log_clean = np.moveaxis(self.pooling.log_clean(share), -1, 0)
        with np.errstate(divide="ignore"):
            for clean, yes, no in zip(log_clean, self.positives, self.negatives, strict=True):
                if yes:
                    logs += yes * np.log((f - (s - f) * np.expm1(clean)) * ((yes + no) / yes))
                if no:
                    logs += no * np.log((1 - s + (s - f) * np.exp(clean)) * ((yes + no) / no))
        self.best = max(self.best, logs.max(initial=-math.inf, where=~np.isnan(logs)))
        return logs

    def log_saturated(self) -> float:
        """Return the log probability of the counts under a free rate for each size."""
        pairs = zip(self.positives.tolist(), self.negatives.tolist(), strict=True)
        return sum(priors.log_beta_peak(y, n) - math.log(y + n) for y, n in pairs if y and n)


class _PooledSurface(Surface):
    """A surface whose held points are shares. The likelihood replaces the factor of t."""

    def __init__(
        self,
        counts: _Counts,
        factors: Sequence[CountFactor],
        windows: Sequence[tuple[float, float]],
        centre: Sequence[float],
        steep: bool = False,
    ) -> None:
        super().__init__(factors, windows, centre, P, steep)
        self.counts = counts

    def _held_values(self, points: Floats) -> Floats:
        return np.minimum(self.counts.pooling.infected(points), NEARLY_ALL)

    def _with(self, windows: Floats, centre: Floats) -> Surface:
        steep = bool(windows[S, 0] < windows[F, 1])
        return _PooledSurface(self.counts, self.factors, windows.tolist(), centre.tolist(), steep)

    def _log_density(self, points: Floats, v: list[Floats]) -> Floats:
        logs = self.factors[F].log_density(v[F]) + self.factors[S].log_density(v[S])
        return logs + self.counts.log_likelihood(points, v[F], v[S])


class PooledModel(CountModel):
    """A prior, a test, and the pools that it is used on."""

    def __init__(
        self, prior: Prior, sensitivity: Rate, specificity: Rate, pooling: Pooling
    ) -> None:
        super().__init__(prior, sensitivity, specificity)
        self.pooling = pooling
        self.units = str(pooling)

    def with_rates(self, sensitivity: Rate, specificity: Rate) -> CountModel:
        """Return the model with other rates."""
        return PooledModel(self.prior, sensitivity, specificity, self.pooling)

    def infected(self, share: Any) -> Any:
        """Return the probability that what is tested is truly positive."""
        return self.pooling.infected(share)

    def share_at(self, infected: float) -> float:
        """Invert `infected`."""
        return float(self.pooling.share_at(infected))

    def fit(self, positives: float, total: float, *, rough: bool = False) -> CountFit:
        """Return the posterior if the positives fall among the sizes as would be expected."""
        f, s, apparent = self.false.mean, self.true.mean, positives / max(total, 1e-300)
        share = self.share_at(min(max((apparent - f) / (self.gain or 1), 1e-12), 1))
        chances = f - (s - f) * np.expm1(self.pooling.log_clean(share))
        usual = chances @ self.pooling.fractions
        if apparent <= usual:
            chances = chances * (apparent / usual if usual else 0)
        else:
            chances = 1 - (1 - chances) * (1 - apparent) / (1 - usual)
        return self.fit_sizes(chances * self.pooling.fractions * total, total, rough=rough)

    def fit_sizes(self, positives: Floats, total: float, *, rough: bool = False) -> CountFit:
        """Return the posterior, given the positive pools of each size."""
        counts = _Counts(self.pooling, positives, total)
        centre, spread = self.guess(positives.sum(), total, (0, 1)) if self.informative else (0, 1)
        breaks = self.pooling.share_at((centre + spread * _SPREADS).clip(0, 1)).tolist()
        # The rounding of each pool's term sets a limit.
        rtol = 3e-3 if rough else max(1e-10, 1e-15 * total)
        if self.known:
            f, s = self.false.mean, self.true.mean
            try:
                posterior, log_mean = self.prior.weigh(
                    lambda p: counts.log_likelihood(p, f, s), breaks=breaks, rtol=min(rtol, 1e-5)
                )
            except NoMassError:
                raise contradiction() from None
            return CountFit(posterior, log_mean + counts.log_saturated())
        posterior, log_mean, surface = self._sketch_pools(counts, centre, breaks)
        if not rough:
            checks = posterior.ppf(CHECKS)
            order, error = surface.settle(checks, STAKES, surface.first_order(24), 10 * rtol)
            if error > 1e-2:
                raise contradiction()
            posterior, log_mean = self._weigh(surface, order, breaks, max(10 * rtol, error))
        log_mean += counts.log_saturated() - math.log(self.better_than_chance)
        return CountFit(posterior, log_mean, surface)

    def _sketch_pools(
        self, counts: _Counts, infected: float, breaks: list[float]
    ) -> tuple[Posterior, float, Surface]:
        """Fit roughly, widening the windows until what they cut off is small beside what is left.

        By convexity, the likelihood is at most that of the total count, whose window t gets.
        """
        count = CountFactor(
            priors.beta.__wrapped__(counts.positives.sum() + 1, counts.negatives.sum() + 1)
        )
        flat = factor_of(priors.beta(1.0, 1.0))
        centre = [self.false.mean, count.mean, max(self.true.mean, self.false.mean), infected]
        # Many pools of unequal size tell the rates better than their own laws do.
        sharp = len(counts.positives) > 1 and (counts.positives + counts.negatives).sum() > _MANY
        least = DEPTH + 4
        depth, misfit = least + 4, float(len(counts.positives) - 1)
        while depth < _MOST_DEPTH:
            windows = [
                self.false.window(depth),
                count.window(depth + misfit),
                self.true.window(depth),
            ]
            factors = [self.false, flat, self.true, self.share]
            surface: Surface = _PooledSurface(
                counts, factors, [*windows, self.prior.support], centre
            )
            reach = self.pooling.share_at(np.clip(self._reach(surface), 0, 1)).tolist()
            try:
                if sharp:
                    low, high = self.prior.support
                    span = np.clip([min(breaks + reach), max(breaks + reach)], low, high)
                    surface = surface.focused(span if span[0] < span[1] else (low, high))
                    reach = np.linspace(surface.windows[P, 0], surface.windows[P, 1], 4).tolist()
                posterior, log_mean = self._weigh(
                    surface, surface.first_order(16), breaks + reach, 3e-3
                )
            except NoMassError:
                depth *= 3
                continue
            needed = least + counts.best - log_mean
            if sharp or (needed < depth + 2 and least - log_mean < depth + misfit + 2):
                breaks += reach
                return posterior, log_mean, surface
            depth, misfit = max(depth, needed + 1), max(misfit, -counts.best)
        raise contradiction()

    def rate_posterior(self, fit: CountFit, which: int) -> Posterior:
        """Return the posterior of f or s, smoothed from weighted nodes."""
        factor = self.false if which == F else self.true
        if isinstance(factor.rate, float):
            return Posterior.certain(factor.rate)
        values, masses = self.joint_nodes(fit)
        found = Posterior.from_draws(values[which], weights=masses, support=factor.support)
        return found.labelled(prior=factor.rate.law)
