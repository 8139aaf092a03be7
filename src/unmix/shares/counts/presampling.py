"""Before sampling: the law of the count, and averages of the posterior over it."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from unmix._checks import Floats, InputError, Ints, as_choice, as_level, as_numbers
from unmix._result import Result, percent
from unmix.posterior import Interval, Posterior
from unmix.posterior.priors import beta
from unmix.shares.counts import rates
from unmix.shares.counts.discrete import block_rule
from unmix.shares.counts.factors import CountFactor
from unmix.shares.counts.model import CountFit, CountModel
from unmix.shares.counts.result import remarks

_ORDER = 16
_MOST_LISTED = 10**7
_KINDS = {
    "shortest": Posterior.hpd,
    "equal-tailed": Posterior.interval,
    "normal": Posterior.normal_interval,
}


class Predictive(Result):
    """The law of the count of positives before sampling, and what its posterior will look like.

    Sums run over every count for a small total. For a large one, each block of counts is summed by
    a Gauss rule, and split until that is accurate.

    Examples
    --------
    >>> law = predictive(3)
    >>> law.probabilities.round(6), round(law.bayes_risk, 6)
    (array([0.25, 0.25, 0.25, 0.25]), 0.033333)
    """

    def __init__(self, model: CountModel, total: int) -> None:
        self._model, self._total = model, total
        self._fits: dict[float, CountFit] = {}
        self._rtol = 1e-9 if model.known else 1e-6

    @property
    def total(self) -> int:
        """The number of tests."""
        return self._total

    @property
    def prior(self) -> Posterior:
        """The prior of the share."""
        return self._model.prior.law

    def _fit(self, count: float) -> CountFit:
        if count not in self._fits:
            self._fits[count] = self._model.fit(count, self._total)._replace(surface=None)
        return self._fits[count]

    def _first_blocks(self) -> list[tuple[int, int]]:
        """Cover the counts that can occur, with a cut wherever their law may fall steeply."""
        model, n = self._model, self._total
        p, f, s = (factor.window(27) for factor in (model.share, model.false, model.true))
        corners = [(1 - x) * y + x * z for x in p for y in f for z in s]
        least, most = min(corners), max(corners)
        if least == most and least in (0, 1):
            return [(round(n * least), round(n * least) + 1)]
        low = CountFactor(beta.__wrapped__(n * least + 1, n * (1 - least) + 1)).window(27)[0]
        high = CountFactor(beta.__wrapped__(n * most + 1, n * (1 - most) + 1)).window(27)[1]
        start, stop = max(math.floor(n * low) - 1, 0), min(math.ceil(n * high) + 1, n) + 1
        if stop - start <= 4 * _ORDER:
            return list(pairwise([*range(start, stop, _ORDER), stop]))
        cuts = [n * (2 * least - low), n * (2 * most - high), _ORDER, n + 1 - _ORDER]
        for x in self.prior.ppf([0, 0.01, 0.5, 0.99, 1]):
            variance = (1 - x) ** 2 * model.false.variance + x**2 * model.true.variance
            centre = model.false.mean + model.gain * x
            reach = 6 * math.sqrt(variance) if x in (0, 1) else 0
            cuts += [n * (centre - reach), n * (centre + reach)]
        return list(pairwise(sorted({start, stop, *(round(x) for x in cuts if start < x < stop)})))

    def _sum(
        self, statistic: Callable[[Posterior], Any], blocks: list[tuple[int, int]], rtol: float
    ) -> tuple[Any, list[tuple[int, int]]]:
        """Return the average of a statistic of the posterior, and the blocks that it took."""

        def measure(block: tuple[int, int]) -> tuple[Any, Any]:
            nodes, weights, highest = block_rule(block[1] - block[0], _ORDER)
            fits = [self._fit(block[0] + node) for node in nodes.tolist()]
            terms = [math.exp(f.log_probability) * np.ravel(statistic(f.posterior)) for f in fits]
            return weights @ np.array(terms), np.abs(highest @ np.array(terms)).sum(axis=0).max()

        measured = {block: measure(block) for block in blocks}
        while True:
            total = sum(part for part, _ in measured.values())
            limit = rtol * np.abs(total).max()
            failed = [block for block, (_, error) in measured.items() if error > limit]
            if not failed or len(measured) > 400:
                return total, sorted(measured)
            for start, stop in failed:
                del measured[start, stop]
                for half in pairwise((start, (start + stop) // 2, stop)):
                    measured[half] = measure(half)

    @cached_property
    def _blocks(self) -> list[tuple[int, int]]:
        return self._sum(lambda _: 1.0, self._first_blocks(), self._rtol)[1]

    def _average(self, statistic: Callable[[Posterior], Any]) -> Floats:
        # The sum is far more accurate than the polynomials whose last terms measure the error.
        return self._sum(statistic, self._blocks, 30 * self._rtol)[0]

    def pmf(self, count: Any) -> Any:
        """Return the probability of a count, or of each in an array."""
        counts = as_numbers(count, "count")
        found = np.zeros(counts.shape)
        for start, stop in self._blocks:
            inside = (counts >= start) & (counts < stop) & (counts == np.rint(counts))
            if not inside.any():
                continue
            nodes = block_rule(stop - start, _ORDER)[0]
            values = np.exp([self._fit(start + node).log_probability for node in nodes.tolist()])
            if stop - start <= _ORDER:
                found[inside] = values[(counts[inside] - start).astype(np.intp)]
            else:
                curve = legendre.Legendre.fit(nodes, values, _ORDER - 1)
                found[inside] = np.maximum(curve(counts[inside] - start), 0)
        return found if found.ndim else float(found)

    @property
    def counts(self) -> Ints:
        """Every count, from 0 to the total."""
        if self._total > _MOST_LISTED:
            raise InputError(f"A total above {_MOST_LISTED:,} is too many to list; call pmf.")
        return np.arange(self._total + 1)

    @property
    def probabilities(self) -> Floats:
        """The probability of each of `counts`."""
        return self.pmf(self.counts)

    def mean(self) -> float:
        """Return the expected count."""
        return self._total * self._rate_moments[0]

    def var(self) -> float:
        """Return the variance of the count."""
        mean, variance = self._rate_moments
        return self._total * (mean * (1 - mean) + (self._total - 1) * variance)

    @cached_property
    def _rate_moments(self) -> tuple[float, float]:
        f, s, weights = self._model.pairs(64)
        given = f + (s - f) * self._model.share.mean
        mean = float((weights * given).sum())
        spread = (given - mean) ** 2 + (s - f) ** 2 * self._model.share.variance
        return mean, float((weights * spread).sum())

    @cached_property
    def bayes_risk(self) -> float:
        """The expected posterior variance, which is the estimate's mean squared error."""
        return float(self._average(Posterior.var)[0])

    @cached_property
    def expected_mean(self) -> float:
        """The average of the posterior means, which is the prior's mean."""
        return float(self._average(Posterior.mean)[0])

    def expected_pdf(self, t: Any) -> Any:
        """Return the average of the posterior densities, which is the prior's density."""
        points = as_numbers(t, "t")
        found = np.array(self.prior.pdf(points))
        finite = np.isfinite(found)
        if finite.any():
            # One point's posteriors come from a narrow run of counts, which must not be missed.
            rate = self._model.false.mean + self._model.gain * np.clip(points[finite], 0, 1)
            reach = 7 * np.sqrt(self._total * rate * (1 - rate))
            blocks = self._blocks
            if self._total > 4 * _ORDER**2:
                cuts = {*np.ravel(blocks).tolist()}
                extra = np.rint([self._total * rate - reach, self._total * rate + reach]).ravel()
                cuts |= {int(x) for x in extra if blocks[0][0] < x < blocks[-1][1]}
                blocks = list(pairwise(sorted(cuts)))
            found[finite] = self._sum(lambda p: p.pdf(points[finite]), blocks, 30 * self._rtol)[0]
        return found if found.ndim else float(found)

    def expected_interval(self, level: float = 0.95, *, kind: str = "shortest") -> Interval:
        """Return the expected ends of an interval; its `width` is the expected length.

        `kind` is "shortest", "equal-tailed" or "normal".
        """
        level, interval = as_level(level), _KINDS[as_choice(kind, _KINDS, "kind")]
        return Interval(*self._average(lambda posterior: interval(posterior, level)).tolist())

    def table(self) -> dict[str, Any]:
        """Return each count and its probability."""
        return {"count": self.counts, "probability": self.probabilities}

    def __str__(self) -> str:
        ends = self.expected_interval()
        low, high, width = (percent(x, ends.width) for x in (*ends, ends.width))
        lines = [
            f"Of {self._total:,} independent tests, {self.mean():,.1f} are expected to be positive "
            f"(standard deviation {math.sqrt(self.var()):,.1f}).",
            f"On average the shortest 95% interval will run from {low} to {high}, "
            f"{width[:-1]} points.",
            *remarks(self._model),
            f"Prior: {self.prior.name}.",
        ]
        return "\n".join(lines)


def predictive(
    total: int, *, sensitivity: Any = 1.0, specificity: Any = 1.0, prior: Any = None
) -> Predictive:
    """Return what to expect of `total` tests before making them.

    The arguments are those of `from_counts`.

    Examples
    --------
    >>> from scipy.stats import beta
    >>> law = predictive(20, sensitivity=0.7545, specificity=0.8715, prior=beta(4, 16))
    >>> round(law.pmf(5), 4), round(law.expected_interval().width, 4)
    (0.1766, 0.2863)
    """
    return Predictive(CountModel.checked(prior, sensitivity, specificity), rates.as_total(total))
