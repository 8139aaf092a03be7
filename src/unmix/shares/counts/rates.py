"""A test's sensitivity and specificity: known, validated on references, or given as a law."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from unmix._checks import Floats, InputError, as_fraction, as_whole
from unmix.posterior import Posterior, priors
from unmix.posterior.adaptive import end_exponents
from unmix.posterior.priors import Prior

Rate: TypeAlias = float | Prior

# Beyond this, rounding in the log likelihood shows in the posterior.
MOST_ROWS = 10**12


@dataclass(frozen=True)
class Validation:
    """A rate measured on references: `correct` right calls among `total` known cases.

    Under a uniform prior the rate follows Beta(correct + 1, total - correct + 1).

    Examples
    --------
    >>> Validation(correct=103, total=122)
    Validation(correct=103, total=122)
    """

    correct: int
    total: int

    def __post_init__(self) -> None:
        correct, total = as_counts(self.correct, self.total, "correct")
        object.__setattr__(self, "correct", correct)
        object.__setattr__(self, "total", total)


def as_total(total: Any) -> int:
    """Return a number of rows."""
    rows = as_whole(total, "total")
    if rows > MOST_ROWS:
        raise InputError(f"total is {rows:,}, above the limit of {MOST_ROWS:,}.")
    return rows


def as_counts(count: Any, total: Any, name: str) -> tuple[int, int]:
    """Return a count and the total of which it is a part."""
    if isinstance(count, float) and 0 < count < 1:
        raise InputError(f"{name} must be a count, not the fraction {count:g}; multiply by total.")
    part, rows = as_whole(count, name), as_total(total)
    if part > rows:
        raise InputError(f"{name} is {part:,}, more than the total of {rows:,}; check their order.")
    return part, rows


def as_rate(rate: Any, name: str) -> Rate:
    """Return a known rate as a float, and an uncertain one as its law."""
    if isinstance(rate, Validation):
        return priors.beta(rate.correct + 1.0, rate.total - rate.correct + 1.0)
    if isinstance(rate, Posterior) and rate.support().width == 0:
        rate = rate.mean()
    if priors.is_random(rate) or isinstance(rate, Prior):
        return priors.as_prior(rate, name)
    if isinstance(rate, tuple | list | str):
        raise InputError(
            f"{name} must be a number, a scipy.stats distribution or "
            f"unmix.Validation(correct, total), not {rate!r}."
        )
    return as_fraction(rate, name)


@lru_cache(maxsize=32)
def complement(rate: Rate) -> Rate:
    """Return 1 - rate."""
    if isinstance(rate, float):
        return 1 - rate
    if rate.beta:
        return priors.beta(*rate.beta[::-1])
    low, high = rate.support
    with np.errstate(all="ignore"):
        log_density = partial(_mirrored, rate, *end_exponents(rate.log_density, low, high)[1])
    return Prior(
        log_density, (1 - high, 1 - low), 1 - rate.hints, rate.description, None, rate.piecewise
    )


def _mirrored(rate: Prior, exponent: float, gap: float, x: Floats) -> Floats:
    """Return the log density at 1 - x, using its power law near the top to undo the rounding."""
    low, high = rate.support
    point = np.clip(1 - x, np.nextafter(low, 1), high - gap)
    logs = rate.log_density(point)
    return logs + exponent * np.log((x - (1 - high)) / (high - point)) if exponent else logs


def moments(rate: Rate) -> tuple[float, float]:
    """Return the mean and the variance."""
    if isinstance(rate, float):
        return rate, 0.0
    if rate.beta:
        a, b = rate.beta
        return a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))
    return rate.law.mean(), rate.law.var()


def observed(given: Any, rate: Rate) -> float:
    """Return the fraction of right calls in a validation, and the mean of any other rate."""
    if isinstance(given, Validation) and given.total:
        return given.correct / given.total
    return moments(rate)[0]


def describe(given: Any, rate: Rate) -> str:
    """Write a rate as the user gave it."""
    if isinstance(given, Validation):
        return f"{given.correct:,} of {given.total:,} references"
    return f"{100 * rate:.6g}%" if isinstance(rate, float) else rate.description
