"""The whole model of one sample's shares, and what any way of integrating it must give."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats, Ints
from unmix.shares.drift.model import DriftModel
from unmix.shares.drift.unsampled import Unsampled
from unmix.shares.joint import Shares
from unmix.shares.likelihoods.moments import Likelihood

_NEGLIGIBLE = 1e-4


class Offsets(NamedTuple):
    """Alternative normal errors of the mean scores: none, and that of an unsampled group."""

    log_weights: Floats  # (alternatives,)
    shift: Floats  # (alternatives, scores)
    covariance: Floats  # (alternatives, scores, scores)


@dataclass(frozen=True)
class Model:
    """The mean scores are Σ p_k (μ_k + δ_k), plus noise, plus perhaps an unsampled group's."""

    likelihood: Likelihood  # of one sample
    drift: DriftModel
    labels: Floats  # (groups,): counts of a random subset of the population
    unsampled: Unsampled | None = None
    useless: float = 0.0  # the posterior probability that the references say nothing

    @classmethod
    def exact(cls, likelihood: Likelihood, labels: Floats | None = None) -> Model:
        """Return the model without drift."""
        groups, scores = likelihood.means.shape[1:]
        labels = np.zeros(groups) if labels is None else labels
        return cls(likelihood, DriftModel.none(groups, scores), labels)

    def offsets(self) -> Offsets:
        """Return the alternatives that have any weight."""
        means, other = self.likelihood.means[0], self.unsampled
        weights = np.array([1.0, 0.0])
        shift, covariance = np.zeros((2, len(means.T))), np.zeros((2, *(means.T @ means).shape))
        if other is not None:
            weights = np.array([1 - other.probability, other.probability])
            shift[1], covariance[1] = other.shift @ means, means.T @ other.covariance @ means
        kept = weights > _NEGLIGIBLE
        return Offsets(np.log(weights[kept]), shift[kept], covariance[kept])


class States(NamedTuple):
    """Joint draws of the shares and of the model's discrete parts."""

    shares: Floats  # (draws, groups)
    regime: Ints  # of drift
    offset: Ints
    merged: Floats  # 1 where the groups' scores no longer differ


class JointPosterior(ABC):
    """The posterior of a `Model`."""

    shares: Shares

    @abstractmethod
    def states(self, rng: np.random.Generator) -> States:
        """Return `DRAWS` equally weighted draws, in a random order."""

    @abstractmethod
    def regime_weights(self) -> Floats:
        """Return the posterior probability of each regime of drift."""
