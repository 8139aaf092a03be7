"""Priors from what a person can state. Each is a frozen scipy.stats distribution."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from unmix._checks import InputError, as_fraction, as_number, as_positive


def beta_prior(
    *,
    mode: float | None = None,
    mean: float | None = None,
    std: float | None = None,
    below: float | None = None,
    above: float | None = None,
    probability: float = 0.95,
) -> Any:
    """Return the beta distribution that fits a statement about a share or a rate.

    Give a centre, `mode` or `mean`, and one of `below`, `above` and (with `mean`) `std`.

    Parameters
    ----------
    mode, mean : float
        The most likely value, or the mean.
    std : float
        The standard deviation.
    below, above : float
        A bound that the value is below, or above, with the given probability.
    probability : float
        How sure the bound is. If two betas fit, the narrower is returned.

    Examples
    --------
    "Most likely 10%, 95% sure it is under 30%":

    >>> prior = beta_prior(mode=0.1, below=0.3)
    >>> [round(shape, 2) for shape in prior.args]
    [2.56, 15.03]
    """
    from scipy.stats import beta

    spreads = sum(value is not None for value in (std, below, above))
    if (mode is None) == (mean is None) or spreads != 1 or (std is not None and mean is None):
        raise InputError("Give mode or mean with one of below and above; or mean with std.")
    if mode is None:
        centre, base = as_fraction(mean, "mean", strict=True), 0.0
    else:
        centre, base = as_fraction(mode, "mode"), 1.0
    if std is None:
        size = _size(
            centre, base, below, above, as_fraction(probability, "probability", strict=True)
        )
    else:
        size = centre * (1 - centre) / as_positive(std, "std") ** 2 - 1
        if size <= 0:
            raise InputError(
                f"std must be below {math.sqrt(centre * (1 - centre)):.3g} for a mean of "
                f"{centre:g}, not {std:g}; both are fractions, not percentages."
            )
    return beta(base + size * centre, base + size * (1 - centre))


def _size(centre: float, base: float, below: Any, above: Any, probability: float) -> float:
    """Return the largest k for which Beta(base + k centre, base + k (1 - centre)) fits a bound."""
    from scipy.optimize import brentq
    from scipy.special import betainc

    side = "above" if below is None else "below"
    bound = as_fraction(above if below is None else below, side, strict=True)
    wanted = 1 - probability if below is None else probability

    def miss(log_size: Any) -> Any:
        size = np.exp(log_size)
        return betainc(base + size * centre, base + size * (1 - centre), bound) - wanted

    grid = np.linspace(-15, 32, 471)
    misses = miss(grid)
    crossings = np.flatnonzero(np.diff(misses > 0))
    if not crossings.size:
        reached = (1 - wanted - misses) if below is None else (misses + wanted)
        raise InputError(
            f"No beta with {'mode' if base else 'mean'} {centre:g} is {side} {bound:g} with "
            f"probability {probability:g}; the probability can be from {reached.min():.3g} to "
            f"{reached.max():.3g}. Move the bound, or change the probability."
        )
    return math.exp(brentq(miss, *grid[crossings[-1] : crossings[-1] + 2], xtol=1e-14))


def truncated_exponential(rate: float) -> Any:
    """Return the prior proportional to ``exp(-rate * p)`` on [0, 1], for a rate above 0.

    Examples
    --------
    >>> float(truncated_exponential(5).mean().round(4))
    0.1932
    """
    from scipy.stats import truncexpon

    rate = as_positive(rate, "rate")
    return truncexpon(rate, scale=1 / rate)


def truncated_normal(mean: float, std: float) -> Any:
    """Return a normal distribution with this mean and standard deviation, then cut to [0, 1].

    Examples
    --------
    >>> float(truncated_normal(0.2, 0.1).mean().round(4))
    0.2055
    """
    from scipy.stats import truncnorm

    mean, std = as_number(mean, "mean"), as_positive(std, "std")
    return truncnorm(-mean / std, (1 - mean) / std, loc=mean, scale=std)
