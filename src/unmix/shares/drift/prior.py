"""The prior on drift, as moves of mass between the quantiles of a group.

A group's rows have normal scores z along its axis. Drift takes z to δ + e^ε z, with δ ~ N(0, τ²)
and ε ~ N(0, (STRETCH τ)²). Only ranks enter, so the marker's scale does not matter. Given τ, the
masses that this moves are taken as normal, with the covariance that the model gives them.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss, hermevander
from scipy.special import ndtr

from unmix._checks import Floats, Ints
from unmix.shares import constants

_NORMAL_SCORES = np.concatenate([[-np.inf], np.linspace(-3, 3, 19), [np.inf]])
QUANTILES = ndtr(_NORMAL_SCORES)
# τ is summed over a geometric grid, from negligible drift to drift that leaves no information.
_STEP, _STEPS_BELOW, _LARGEST = 1.7, 5, 4.0
# Where one group has a larger τ than the rest, every other size stands for its neighbours.
_COARSE = np.array([-4, -2, 0, 2])
_BASE, _LARGER = np.array([(0, 2), (1, 2), (0, 3), (1, 3), (2, 3)]).T  # places among those


class DriftPrior(NamedTuple):
    """The law of drift at each of some sizes τ."""

    typical: float
    scales: Floats  # (sizes,): τ
    weights: Floats  # (sizes,)
    total: Floats  # (sizes, bins, bins): the covariance of the masses that a group's bins gain
    common: Floats  # (sizes, factors, bins): loadings of the part that groups on one axis share

    @property
    def excess(self) -> Floats:
        """For each size, 1 if it is above the typical one, 0 if below, and 1/2 if it is that."""
        return (1 + np.sign(np.log(self.scales / self.typical).round(9))) / 2

    def regimes(self, groups: int) -> tuple[Ints, Floats]:
        """Return the (regimes, groups) places in `scales`, and the regimes' probabilities.

        The groups share one τ, but for one that draws its own and takes the larger. Otherwise a
        large group that has plainly not drifted would vouch for a small one, whose drift cannot be
        seen.
        """
        levels, nearest = _levels(len(self.scales), groups)
        mass = np.bincount(nearest, self.weights, len(_COARSE))
        chances = constants.LONE_GROUP * mass[_LARGER]
        shared = self.weights * (1 - np.bincount(_BASE, chances, len(_COARSE))[nearest])
        lone = (chances * mass[_BASE] / groups).repeat(groups)
        return levels, np.concatenate([shared, lone]) + 1e-300


@lru_cache(maxsize=8)
def _levels(sizes: int, groups: int) -> tuple[Ints, Ints]:
    """Return the regimes' places among the sizes, and the place in `_COARSE` nearest each size."""
    coarse = (_STEPS_BELOW + _COARSE).clip(max=sizes - 1)
    lone = np.eye(groups, dtype=bool)
    levels = np.where(lone, coarse[_LARGER, None, None], coarse[_BASE, None, None])
    shared = np.arange(sizes)[:, None].repeat(groups, axis=1)
    return np.vstack([shared, *levels]), np.abs(shared[:, :1] - coarse).argmin(axis=1)


def drift_prior(typical: float) -> DriftPrior:
    """Return the prior whose median size is `typical`."""
    above = max(math.ceil(math.log(_LARGEST / typical, _STEP) - 0.5), 1)
    logs = np.arange(-_STEPS_BELOW, above + 1) * math.log(_STEP)
    freedom = constants.DRIFT_FREEDOM
    weights = (1 + (logs / constants.DRIFT_LOG_SCALE) ** 2 / freedom) ** (-(freedom + 1) / 2)
    scales = typical * np.exp(logs)
    moves = _moves(tuple(scales), constants.COMMON_SHIFT, constants.STRETCH)
    return DriftPrior(typical, scales, weights / weights.sum(), *moves)


@lru_cache(maxsize=8)
def _moves(scales: tuple[float, ...], common: float, stretch: float) -> tuple[Floats, Floats]:
    """Integrate over the common shift, a group's own and its stretch, by Gauss-Hermite."""
    (x, w), (y, v) = hermegauss(9), hermegauss(5)
    w, v = w / w.sum(), v / v.sum()
    tau = np.array(scales)[:, None, None, None, None]
    shift = tau * (common**0.5 * x[:, None, None, None] + (1 - common) ** 0.5 * x[:, None, None])
    masses = np.diff(ndtr((_NORMAL_SCORES - shift) * np.exp(-stretch * tau * y[:, None])))
    weights = w[:, None, None] * w[:, None] * v
    masses -= np.einsum("tcosb,cos->tb", masses, weights)[:, None, None, None]
    terms = (masses * np.sqrt(weights)[..., None]).reshape(len(scales), -1, masses.shape[-1])
    # The common part is expanded in the first three Hermite polynomials of the common shift.
    basis = w[:, None] * hermevander(x, 3)[:, 1:] / np.sqrt([1, 2, 6])
    return terms.swapaxes(1, 2) @ terms, basis.T @ np.einsum("tcosb,o,s->tcb", masses, w, v)
