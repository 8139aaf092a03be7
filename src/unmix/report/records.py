"""Results as the JSON that the commands print."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from unmix.posterior import Posterior
    from unmix.shares import Classical, Classification, Estimate, Shares

Record: TypeAlias = dict[str, Any]

FIGURES = ("estimate", "low", "high", "std")  # the keys of a posterior


def to_json(record: Record) -> str:
    """Write strict JSON, in which a number that is not finite is null."""
    return json.dumps(_plain(record), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def posterior(law: Posterior, level: float) -> Record:
    """Return the mean, the standard deviation and the shortest interval."""
    low, high = law.hpd(level)
    return {"estimate": law.mean(), "low": low, "high": high, "std": law.std()}


def posteriors(laws: Mapping[Any, Posterior], level: float) -> Record:
    """Return `posterior` of each."""
    return {label: posterior(law, level) for label, law in laws.items()}


def shares(result: Shares, level: float) -> Record:
    """Describe the joint `Shares` of several groups."""
    return {
        "shares": posteriors(result, level),
        "level": level,
        "prior": result.prior_description,
        "indistinguishable": result.indistinguishable,
        "notes": result.notes,
    }


def estimate(result: Estimate) -> Record:
    """Describe an `Estimate`, without its samples."""
    found = result.findings()
    fit, exact = found.fit, found.without_drift or found.shares
    return shares(found.shares, found.level) | {
        "indistinguishable": exact.indistinguishable,
        "drift": result.drift,
        "without_drift": posteriors(exact, found.level),
        "fit": {
            "pvalue": fit.pvalue,
            "ok": fit.ok,
            "statistic": fit.statistic,
            "dof": fit.dof,
            "drift_probability": fit.drift_probability,
        },
        "rates": {test: posteriors(r._asdict(), found.level) for test, r in found.rates.items()},
        "overlap": result.overlap,
        "unsampled": [str(label) for label in result.unsampled],
        "sampling": result.sampling.replace("_", "-"),
        "effective_size": result.effective_size,
        "notes": [*found.cautions, *found.notes],
    }


def samples(result: Estimate) -> Record:
    """Describe each sample of an `Estimate` that was split."""
    table, found = result.table(), dict[str, Any]()
    for i, (sample, group) in enumerate(zip(table["sample"], table["group"], strict=True)):
        entry = found.setdefault(sample, {"rows": table["rows"][i], "shares": {}})
        entry["shares"][group] = {key: table[key][i] for key in FIGURES}
    return found


def classification(result: Classification) -> Record:
    """Describe a rule with an indeterminate zone."""
    return {
        "threshold": result.threshold,
        "error": result.error,
        "indeterminate": result.indeterminate,
        "zones": [{"low": low, "high": high, "group": group} for low, high, group in result.zones],
    }


def classical(result: Classical) -> Record:
    """Describe the answer from classifying and counting."""
    return {
        "shares": posteriors(result.shares, result.level),
        "counted": result.counted,
        "correct": result.correct,
        "cutoffs": result.cutoffs,
        "width_ratio": result.width_ratio,
    }
