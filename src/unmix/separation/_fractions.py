"""A share or a rate that may be known or random."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from unmix._checks import InputError, as_fraction
from unmix.posterior import Posterior
from unmix.separation._law import Law, is_law

_LEVELS = np.array([1e-12, 1e-4, 0.5, 1 - 1e-4, 1 - 1e-12])


def as_fraction_law(value: Any, name: str) -> Posterior:
    """Return the law on [0, 1] of a number, a `Posterior` or a scipy.stats distribution."""
    if isinstance(value, Real):
        return Posterior.certain(as_fraction(value, name))
    if isinstance(value, Posterior) and 0 <= value.support().low <= value.support().high <= 1:
        return value
    law = Law(value, name)
    if not is_law(value) or law.discrete:
        raise InputError(
            f"{name} must be a number, a Posterior or a frozen continuous distribution, such as "
            f"scipy.stats.beta(4, 16), not {type(value).__name__}."
        )
    with np.errstate(all="ignore"):
        knots = law.ppf(_LEVELS)
        if np.diff(value.cdf(np.array([0.0, 1.0])))[0] < 1e-12:
            raise InputError(f"{name} has no mass on [0, 1]; if it is in percent, divide by 100.")
    support = np.clip(law.support(), 0, 1)
    # Knots that hug an end would only split a pole there, which is best left whole.
    room = np.abs(knots[:, None] - support)
    knots = knots[(room > 1e-2 * room[2]).all(axis=1)]
    return Posterior.from_log_density(law.logpdf, support=support, breaks=knots, rtol=1e-10)
