"""Posteriors of shares, from counts and from measurements, and the planning of studies.

Names load on first use, so that no task pays for importing another.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

_HOMES = {
    "BetaMixture": "counts.closed_forms",
    "Classical": "measured",
    "Classification": "measured",
    "CountsPosterior": "counts.result",
    "Design": "counts.widths",
    "Difference": "measured",
    "Estimate": "measured",
    "Fit": "measured",
    "Plan": "counts.planning",
    "Predictive": "counts.presampling",
    "Sample": "measured",
    "Shares": "joint",
    "Validation": "counts.rates",
    "beta_mixture": "counts.closed_forms",
    "beta_prior": "counts.elicit",
    "estimate": "measured",
    "from_counts": "counts.api",
    "plan": "counts.planning",
    "predictive": "counts.presampling",
    "truncated_exponential": "counts.elicit",
    "truncated_normal": "counts.elicit",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'unmix.shares' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"unmix.shares.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
