"""The posterior of the share from a count, for any prior and any knowledge of the rates."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError
from unmix.posterior import Posterior, priors
from unmix.posterior.adaptive import NoMassError
from unmix.posterior.panels import gauss
from unmix.posterior.priors import Prior
from unmix.shares.counts import rates
from unmix.shares.counts.factors import CountFactor, factor_of
from unmix.shares.counts.nodes import F, P, S, T
from unmix.shares.counts.rates import Rate
from unmix.shares.counts.surface import Surface

# Each factor is followed until it has fallen by this much, or further if the data surprise.
DEPTH = 19.0
# Windows deeper than this are too wide for the posterior that they hold.
_SURPRISE = 120.0
# Where the order of the quadrature is checked, and how much an error there counts.
CHECKS = np.array([0.001, 0.025, 0.2, 0.5, 0.8, 0.975, 0.999])
STAKES = np.array([0.03, 0.3, 1, 1, 1, 0.3, 0.03])


class CountFit(NamedTuple):
    """A posterior, the log probability of its count, and the quadrature that found it."""

    posterior: Posterior
    log_probability: float
    surface: Surface | None = None


class CountModel:
    """A prior and a test. Uncertain rates are independent, given that the test beats chance."""

    units = "mixed rows"  # what is tested

    def __init__(self, prior: Prior, sensitivity: Rate, specificity: Rate) -> None:
        self.prior, self.sensitivity, self.specificity = prior, sensitivity, specificity
        self.false, self.true = factor_of(rates.complement(specificity)), factor_of(sensitivity)
        self.known = self.false.known and self.true.known
        # Youden's index, of the means.
        self.gain = self.true.mean - self.false.mean
        self.informative = not self.known or abs(self.gain) > 1e-15

    @classmethod
    def checked(cls, prior: Any, sensitivity: Any, specificity: Any) -> CountModel:
        """Build it from what a user passed."""
        model = cls(
            priors.as_prior(prior),
            rates.as_rate(sensitivity, "sensitivity"),
            rates.as_rate(specificity, "specificity"),
        )
        if not model.known and model.better_than_chance < 1e-6:
            raise InputError(
                "sensitivity and specificity add up to less than 1, so the test is worse than "
                "chance. Give the rates of right calls, not of errors, or swap the test's results."
            )
        return model

    def with_rates(self, sensitivity: Rate, specificity: Rate) -> CountModel:
        """Return the model with other rates."""
        return CountModel(self.prior, sensitivity, specificity)

    def infected(self, share: Any) -> Any:
        """Return the probability that what is tested is truly positive."""
        return share

    def share_at(self, infected: float) -> float:
        """Invert `infected`."""
        return infected

    @cached_property
    def share(self) -> CountFactor:
        """The prior, as a factor."""
        return factor_of(self.prior)

    @cached_property
    def better_than_chance(self) -> float:
        """The probability that sensitivity + specificity ≥ 1, before conditioning on it."""
        false, true = self.false, self.true
        if self.known:
            return float(self.gain >= -1e-15)
        if true.window(25)[0] > false.window(25)[1]:
            return 1.0
        if not isinstance(false.rate, Prior):
            assert isinstance(true.rate, Prior)
            return true.rate.law.sf(false.mean)
        if not isinstance(true.rate, Prior):
            return false.rate.law.cdf(true.mean)
        return false.rate.law.expect(true.rate.law.sf, breaks=true.rate.law.breaks())

    def pairs(self, order: int, depth: float = 30.0) -> tuple[Floats, Floats, Floats]:
        """Return a rule for averaging over the rates: f of shape (k, 1), s and weights (k, m)."""
        if self.known:
            return np.array([[self.false.mean]]), np.array([[self.true.mean]]), np.ones((1, 1))
        true_window = self.true.window(depth)
        low, high = self.false.window(depth)
        ends = np.array([low]), min(high, true_window[1])
        f, outer = self.false.rule(*ends, order, [*true_window, *self.true.knots])
        s, inner = self.true.rule(np.maximum(f[0], true_window[0]), true_window[1], order, [])
        weights = outer.T * inner
        return f.T, s, weights / weights.sum()

    def guess(
        self, positives: float, total: float, support: tuple[float, float] | None = None
    ) -> tuple[float, float]:
        """Return the corrected count, cut to the prior's support, and its rough standard error."""
        low, high = support or self.prior.support
        gain = self.gain if self.known else max(self.gain, 1e-3)
        total = max(total, 1)
        rate = (positives + 0.5) / (total + 1)
        corrected = (positives / total - self.false.mean) / gain
        centre = min(max(corrected, low), high)
        variance = rate * (1 - rate) / total
        variance += (1 - centre) ** 2 * self.false.variance + centre**2 * self.true.variance
        return centre, math.sqrt(variance) / abs(gain)

    def fit(self, positives: float, total: float, *, rough: bool = False) -> CountFit:
        """Return the posterior. A rough one is good to about three digits. Counts may be real."""
        if total == 0 and self.known:
            return CountFit(self.prior.law.labelled("share", prior=self.prior.law), 0.0)
        if self.known:
            return self._fit_known(positives, total, 1e-5 if rough else 1e-9)
        count = CountFactor(priors.beta.__wrapped__(positives + 1.0, total - positives + 1.0))
        posterior, log_mean, surface, depth = self._sketch(count, self.guess(positives, total))
        if not rough:
            breaks = self._reach(surface)
            if depth > _SURPRISE:
                surface, depth = surface.focused(self._span(posterior, 10 / total)), 2 * DEPTH
                low, high = surface.windows[P]
                breaks = np.linspace(low, high, 4).tolist()
                posterior = self._weigh(surface, surface.first_order(32), breaks, 3e-3)[0]
            checks = posterior.ppf(CHECKS)
            first = surface.first_order(22 * math.sqrt(min(depth / DEPTH, 4)))
            order, error = surface.settle(checks, STAKES, first, 1e-7)
            if error > 1e-2:
                raise contradiction()
            breaks += checks[::3].tolist()
            posterior, log_mean = self._weigh(surface, order, breaks, max(5e-8, error))
        return CountFit(
            posterior, log_mean - math.log((total + 1) * self.better_than_chance), surface
        )

    def _fit_known(self, positives: float, total: float, rtol: float) -> CountFit:
        """Write the likelihood as a ratio to its largest value, so that nothing cancels."""
        centre, spread = self.guess(positives, total) if self.informative else (0.0, 1.0)
        false, true, negatives = self.false.mean, self.true.mean, total - positives
        rate = (1 - centre) * false + centre * true
        rest = (1 - centre) * (1 - false) + centre * (1 - true)
        # Each result that was seen: its count, its probability, and how fast that grows with p.
        sides = [(positives, rate, self.gain), (negatives, rest, -self.gain)]
        sides = [side for side in sides if side[0]]
        if any(chance == 0 for _, chance, _ in sides):
            raise InputError(
                f"With this sensitivity and specificity every result is the same, so "
                f"{positives:,.0f} positives of {total:,.0f} cannot happen; check the rates."
            )
        a, b = positives + 1, negatives + 1
        log_top = priors.log_beta_peak(a, b) - math.log(total + 1)
        above = rate - a / (a + b) if rate < rest else b / (a + b) - rest
        for n, chance, excess in ((positives, rate, above), (negatives, rest, -above)):
            scale = (a + b) / (n + 1)
            if n:
                near = excess * scale > -0.5
                log_top += n * (math.log1p(excess * scale) if near else math.log(chance * scale))
        if not self.informative:
            return CountFit(self.fit(0, 0).posterior, log_top)

        log_likelihood = partial(_log_ratio, centre, sides)
        slope = abs(sum(n * g / chance for n, chance, g in sides))
        peak = centre, spread if slope * spread < 2.5 else 2.5 / slope
        posterior, log_mean = self.prior.weigh(log_likelihood, peaks=[peak], rtol=rtol)
        # Each result in a long chain of updates would otherwise call all those before it.
        if self.prior.earlier is None:
            formula = partial(_log_posterior, self.prior, log_likelihood, log_mean)
            posterior = replace(posterior, _formula=formula)
        return CountFit(posterior, log_top + log_mean)

    def _sketch(
        self, count: CountFactor, guess: tuple[float, float]
    ) -> tuple[Posterior, float, Surface, float]:
        """Fit roughly, widening the windows until they allow for how surprising the count is."""
        factors = [self.false, count, self.true, self.share]
        centre = [self.false.mean, count.mean, max(self.true.mean, self.false.mean), guess[0]]
        # With one rate known, a deeper window costs next to nothing.
        least = depth = DEPTH + 6 * (self.false.known or self.true.known)
        found = [guess[0] - 2 * guess[1], guess[0] + 2 * guess[1]]
        for _ in range(40):
            windows = [factor.window(depth) for factor in factors[:P]]
            surface = Surface(factors, [*windows, self.prior.support], centre, P)
            order = surface.first_order(14 * math.sqrt(min(depth / DEPTH, 9)))
            try:
                posterior, log_mean = self._weigh(
                    surface, order, self._reach(surface) + found, 3e-3
                )
            except NoMassError:
                depth *= 3
                continue
            # What the windows cut off must be small beside the probability of the count.
            needed = least + max(-log_mean, 0)
            if needed - 2 < depth < needed + 10 or _SURPRISE < needed < depth < 1.01 * needed:
                return posterior, log_mean, surface, depth
            depth = needed + 1 if needed < _SURPRISE else 1.003 * needed + 1
            found = posterior.ppf([1e-6, 0.5, 1 - 1e-6]).tolist()
        raise contradiction()

    def _weigh(
        self, surface: Surface, order: int, breaks: list[float], rtol: float
    ) -> tuple[Posterior, float]:
        return self.prior.weigh(lambda p: surface.log_integral(p, order), breaks=breaks, rtol=rtol)

    def _span(self, posterior: Posterior, least_margin: float = 0.0) -> tuple[float, float]:
        """Return a range of shares that holds next to all of a posterior."""
        low, high = posterior.interval(1 - 1e-8)
        first, last = self.prior.support
        margin = max((high - low) / 20, least_margin)
        return max(low - margin, first), min(high + margin, last)

    @staticmethod
    def _reach(surface: Surface) -> list[float]:
        """Return the least and the greatest share that the windows allow."""
        f, t, s = surface.windows[[F, T, S]].tolist()
        pairs = [(t[0] - f[1], s[1] - f[1]), (t[1] - f[0], s[0] - f[0])]
        return [rise / run for rise, run in pairs if run > 0]

    def joint_nodes(self, fit: CountFit) -> tuple[Floats, Floats]:
        """Return nodes of the joint posterior, with rows F, T, S and P, and their masses."""
        # Crowding the shares into the tails keeps the moments.
        v, weights = gauss(128)
        shares, weights = fit.posterior.ppf(v * v * (3 - 2 * v)), 6 * v * (1 - v) * weights
        if (surface := fit.surface) is None:
            f, s = np.full((2, len(v)), [[self.false.mean], [self.true.mean]])
            return np.array([f, f + (s - f) * self.infected(shares), s, shares]), weights
        flat = self.false.known or self.true.known
        owner, values, logs = surface.nodes(shares, surface.first_order(400 if flat else 48))
        top = np.full(len(shares), -1e300)
        np.maximum.at(top, owner, logs)
        masses = np.exp(logs - top[owner])
        masses *= (weights / np.maximum(np.bincount(owner, masses, len(shares)), 1e-300))[owner]
        return values[:, masses > 1e-15], masses[masses > 1e-15]

    def rate_posterior(self, fit: CountFit, which: int) -> Posterior:
        """Return the posterior of the false-positive rate (F) or of the sensitivity (S)."""
        rate = (self.false if which == F else self.true).rate
        if isinstance(rate, float):
            return Posterior.certain(rate)
        given = fit.surface
        assert given is not None
        windows = [*given.windows[:P].tolist(), self._span(fit.posterior)]
        centre = [*given.centre[:P], fit.posterior.mean()]
        surface = Surface(given.factors, windows, centre, which, given.steep)
        breaks = np.linspace(windows[which][0], windows[which][1], 5)
        order = surface.first_order(32)
        sketch = rate.update(lambda x: surface.log_integral(x, order), breaks=breaks, rtol=3e-3)
        order, error = surface.settle(sketch.ppf(CHECKS), STAKES, order, 1e-6)
        return rate.update(
            lambda x: surface.log_integral(x, order), breaks=breaks, rtol=max(1e-6, error)
        )


def _log_ratio(centre: float, sides: list[tuple[float, float, float]], p: Floats) -> Any:
    step = p - centre
    return sum(n * np.log1p(np.maximum(step * (g / chance), -1)) for n, chance, g in sides)


def _log_posterior(prior: Prior, log_likelihood: Any, log_mean: float, p: Floats) -> Floats:
    return prior.log_density(p) + log_likelihood(p) - (prior.log_mass + log_mean)


def contradiction() -> InputError:
    """Return the error for a count too far out in every tail to be integrated."""
    return InputError(
        "The count is all but impossible under this sensitivity, specificity and prior; "
        "check them, or allow them more spread."
    )
