"""The JSON of the commands `counts` and `plan`."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from unmix._checks import InputError
from unmix.report.records import Record, posterior, posteriors

if TYPE_CHECKING:
    from unmix.posterior import Posterior
    from unmix.shares import CountsPosterior, Plan, Predictive, ThresholdPlan


def rates_of_test(result: CountsPosterior) -> dict[str, Posterior]:
    """Return the posteriors of a test's rates. A result it never gives has no predictive value."""
    rates = {"sensitivity": result.sensitivity, "specificity": result.specificity}
    for name in ("positive_predictive_value", "negative_predictive_value"):
        with contextlib.suppress(InputError):
            rates[name] = getattr(result, name)
    return rates


def counts(result: CountsPosterior, level: float) -> Record:
    """Describe the posterior from the counts of one test."""
    intervals = {"equal_tailed": result.interval(level), "normal": result.normal_interval(level)}
    names = ("positives", "total", "pool_size", "apparent", "corrected", "informative")
    return {
        "share": posterior(result, level) | {"median": result.median()} | intervals,
        "level": level,
        "prior": result.prior and result.prior.name,
        **_attributes(result, *names),
        **posteriors(rates_of_test(result), level),
        "notes": result.notes,
    }


def plan(result: Plan) -> Record:
    """Describe the plan for a width."""
    goal = _attributes(result, "width", "level", "share", "reachable", "total", "floor")
    return goal | _attributes(result, "balanced", "current", "next_hundred", "best_next")


def threshold(result: ThresholdPlan) -> Record:
    """Describe the plan for a threshold."""
    goal = _attributes(result, "below", "level", "share")
    return goal | _attributes(result, "reachable", "total", "most_positives", "power")


def predictive(result: Predictive, level: float) -> Record:
    """Describe what a study of a given size is expected to show."""
    interval = result.expected_interval(level)
    return {
        "total": result.total,
        "expected_positives": result.counts @ result.probabilities,
        "bayes_risk": result.bayes_risk,
        "expected_interval": {"low": interval[0], "high": interval[1]},
    }


def _attributes(result: object, *names: str) -> Record:
    return {name: getattr(result, name) for name in names}
