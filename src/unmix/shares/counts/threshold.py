"""How many tests show that a share is under a threshold, as in a survey of freedom from disease.

References
----------
Cameron and Baldock (1998), A new probability formula for surveys to substantiate freedom from
disease, Preventive Veterinary Medicine 34: the same design, with a test in place of the posterior.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import betaincc

from unmix._checks import Floats, InputError, Ints, as_whole, plural
from unmix._result import Result, percent
from unmix.data.rows import totals_by
from unmix.shares.counts.model import CountModel
from unmix.shares.counts.rates import as_total
from unmix.shares.counts.widths import design_sentence

_MOST_TESTS = 10**8
_ORDER, _BINS = 128, 512  # of the rule for the law of the rate of positives


class ThresholdPlan(Result):
    """The fewest tests, and the most positives among them, that show a share to be under a limit.

    Attributes
    ----------
    below, share : float
        The threshold, and the true share planned for.
    level : float
        The posterior probability of a share under the threshold that counts as showing it.
    wanted_power : float
        The least probability of showing it that will do.
    units : str
        What `total` counts: mixed rows, or pools of some size.

    Examples
    --------
    >>> import unmix
    >>> survey = unmix.plan(below=0.02, sensitivity=0.9)
    >>> survey.total, survey.most_positives
    (164, 0)
    """

    def __init__(
        self,
        model: CountModel,
        below: float,
        share: float,
        level: float,
        power: float,
        effect: float,
    ) -> None:
        self.below, self.share, self.level, self.wanted_power = below, share, level, power
        self.units, self._model, self._effect = model.units, model, effect

    @cached_property
    def _chances(self) -> tuple[Floats, Floats]:
        """The law of the rate of positives, in bins of about equal mass."""
        f, s, weights = self._model.pairs(_ORDER, depth=12.0)
        chances = (f + (s - f) * self._model.infected(self.share)).ravel()
        order = chances.argsort()
        chances, weights = chances[order], weights.ravel()[order]
        bins = (weights.cumsum() * _BINS).astype(np.intp)
        mass = totals_by(bins, weights)
        return np.bincount(bins, weights * chances)[mass > 0] / mass[mass > 0], mass[mass > 0]

    def _at_most(self, positives: int, tests: int) -> float:
        """Return the probability of at most so many positives."""
        chances, mass = self._chances
        if positives < 0 or tests <= positives:
            return float(positives >= 0)
        return float(mass @ betaincc(positives + 1, tests - positives, chances))

    def _shows(self, positives: int, tests: int) -> bool:
        try:
            posterior = self._model.fit(positives, tests, rough=True).posterior
        except InputError:  # the count cannot happen
            return False
        return bool(posterior.cdf(self.below) >= self.level)

    def _most_tests(self, positives: int) -> int:
        """Return the most tests that keep the power, if so many positives are allowed."""
        too_many = _first(lambda n: self._at_most(positives, n) < self.wanted_power, _MOST_TESTS)
        return _MOST_TESTS if too_many is None else too_many - 1

    @cached_property
    def _design(self) -> tuple[int, int] | None:
        """The allowed positives and the tests, both counted as independent ones."""
        if self._shows(0, 0):
            return 0, 0

        def settled(positives: int) -> bool:
            tests = self._most_tests(positives)
            return tests == _MOST_TESTS or self._shows(positives, tests)

        allowed = _first(settled, _MOST_TESTS) if self._model.gain > 1e-15 else None
        if allowed is None:
            return None
        tests = _first(
            lambda n: n >= allowed and self._shows(allowed, n), self._most_tests(allowed)
        )
        return None if tests is None else (allowed, tests)

    @property
    def total(self) -> int | None:
        """The tests needed; None if no number is enough."""
        return self._design and math.ceil(self._design[1] * self._effect)

    @property
    def most_positives(self) -> int | None:
        """The most positives among `total` that still show the share to be under the threshold."""
        return self._design and math.floor(self._design[0] * self._effect)

    @property
    def reachable(self) -> bool:
        """Whether any number of tests is enough."""
        return self._design is not None

    @property
    def power(self) -> float | None:
        """The probability that `total` tests give at most `most_positives`."""
        return self._design and self._at_most(*self._design)

    def power_at(self, total: int) -> float:
        """Return the probability that so many tests show the share to be under the threshold."""
        tests = math.floor(as_total(total) / self._effect + 1e-9)
        too_many = _first(lambda positives: not self._shows(positives, tests), tests)
        return 1.0 if too_many is None else self._at_most(too_many - 1, tests)

    def curve(self, points: int = 16) -> tuple[Ints, Floats]:
        """Return numbers of tests around the plan's, and the power at each."""
        middle, reach = (self.total, 4) if self.total else (3000, 100)
        sizes = np.geomspace(middle / reach, middle * reach, as_whole(points, "points", least=2))
        tests = np.unique(np.append(sizes, middle).round().clip(1).astype(np.intp))
        return tests, np.array([self.power_at(n) for n in tests.tolist()])

    def table(self) -> dict[str, Any]:
        """Return the power against the number of tests."""
        return dict(zip(("mixed", "power"), self.curve(), strict=True))

    def verdict(self) -> str:
        """Say how many tests are needed, or why no number is enough."""
        goal = f"a share under {100 * self.below:g}%, with probability {100 * self.level:g}%"
        if self.total == 0:
            return f"The prior alone already gives {goal} or more."
        if self.total is not None:
            allowed = f"at most {plural(self.most_positives or 0, 'positive')}"
            result = allowed if self.most_positives else "no positive"
            return f"{self.total:,} {self.units} with {result} show {goal}."
        if self._model.gain <= 1e-15:
            cause = "the test is no better than chance"
        elif self._model.known:
            cause = f"it would take more than {_MOST_TESTS:,}"
        else:
            cause = "doubt about the test's rates is too great, so it needs more references"
        return f"No number of {self.units} can be relied on to show {goal}: {cause}."

    def assumptions(self) -> str:
        """Say what the plan rests on."""
        chance = f"that happens with probability {percent(self.power or 0)}"
        outcome = chance if self.total else f"the power wanted is {100 * self.wanted_power:g}%"
        return (
            f"If the share is {100 * self.share:g}%, {outcome}, {design_sentence(self._effect)}. "
            f"Prior: {self._model.prior.description}."
        )

    def __str__(self) -> str:
        return f"{self.verdict()}\n{self.assumptions()}"


def _first(holds: Callable[[int], bool], most: int) -> int | None:
    """Return the least whole number up to `most` from which something holds, if there is one."""
    low, high = -1, 0
    while not holds(high):
        if high == most:
            return None
        low, high = high, min(4 * high + 1, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
