"""Draws of the population's shares, given draws of how the rows divide, under the user's prior."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from unmix._checks import Floats, InputError, Ints
from unmix._result import printable
from unmix.numerics.smc import resampled
from unmix.shares import priors
from unmix.shares.analysis import DRAWS, Settings

_KEPT = 2 * DRAWS
_CANDIDATES = 64 * DRAWS  # from which a prior that is no Dirichlet picks
_FEWEST = 20  # effective draws that a prior must leave


class ShareDraws(NamedTuple):
    """Draws of the shares, in random order."""

    shares: Floats  # (draws, groups)
    origin: Ints  # the draw of the rows' division behind each
    concentrations: Floats  # of the prior, in the user's order
    description: str


def draw_shares(counts: Floats, settings: Settings) -> ShareDraws:
    """Draw shares from the Dirichlet that each of some (draws, groups) numbers of rows gives.

    The counts were drawn under the uniform prior, so any other prior weights them.
    """
    rng, labels, inside = settings.generator("shares"), settings.labels, np.argsort(settings.order)
    if len(labels) == 2:
        index, prior = priors.as_pair_prior(settings.prior, labels)
        alpha = np.array(prior.beta or (1.0, 1.0))[:: 1 - 2 * index]
    else:
        prior, alpha = None, priors.as_concentrations(settings.prior, labels)
    logs = (gammaln(counts + alpha[inside]) - gammaln(counts + 1)).sum(axis=1)
    general = prior is not None and prior.beta is None
    origin = _picked(np.exp(logs - logs.max()), _CANDIDATES if general else _KEPT, rng)
    shares = rng.standard_gamma(counts[origin] + alpha[inside]) + 1e-300
    shares /= shares.sum(axis=1, keepdims=True)
    description = priors.describe_dirichlet(alpha)
    if prior is not None and prior.beta != (1, 1):
        description = f"{prior.description} for {printable(labels[index])}"
    if prior is None or not general:
        return ShareDraws(shares, origin, alpha, description)
    weights = prior.law.pdf(shares[:, settings.order[index]])
    if weights.sum() ** 2 <= _FEWEST * (weights @ weights):
        raise InputError(
            "prior gives almost no weight to any share that the rows allow; widen it, or pass a "
            "beta distribution."
        )
    kept = _picked(weights, _KEPT, rng)
    return ShareDraws(shares[kept], origin[kept], alpha, description)


def _picked(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    return rng.permutation(resampled(weights, count, rng))
