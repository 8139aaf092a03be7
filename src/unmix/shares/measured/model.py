"""All that a call of `estimate` has worked out."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from unmix.data.dataset import Dataset
from unmix.shares.measured.analysis import Analysis
from unmix.shares.measured.moments import Likelihood, Mixture
from unmix.shares.measured.parts import Parts
from unmix.shares.measured.posteriors import Integrator


@dataclass(frozen=True)
class Model:
    """What the estimates of a study and of its samples have in common."""

    study: Dataset
    parts: Parts
    analysis: Analysis
    integrator: Integrator
    level: float
    sampling: str
    known: dict[Hashable, Any]  # the references that are distributions
    design: tuple[str, ...]
    notes: tuple[str, ...]
    pilot: Dataset | None  # a random sample of mixed rows that were only summed

    def mixture(self, likelihood: Likelihood, sample: int | None = None) -> Mixture:
        """Return a likelihood without and with drift, each with its probability."""
        drift = (
            self.analysis.drift
            if sample is None
            else self.analysis.apart.get(sample, self.analysis.drift)
        )
        return [(1.0, likelihood)] if drift is None else drift.mixture(likelihood)
