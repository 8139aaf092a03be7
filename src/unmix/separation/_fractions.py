"""A share or a rate that may be known or random."""

from __future__ import annotations

from numbers import Real
from typing import Any

from unmix._checks import as_fraction
from unmix.posterior import Posterior
from unmix.posterior.priors import as_prior


def as_fraction_law(value: Any, name: str) -> Posterior:
    """Return the law on [0, 1] of a number, a `Posterior` or a scipy.stats distribution."""
    if isinstance(value, Real):
        return Posterior.certain(as_fraction(value, name))
    if isinstance(value, Posterior) and 0 <= value.support().low <= value.support().high <= 1:
        return value
    return as_prior(value, name).law
