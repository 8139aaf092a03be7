"""A regression's results as JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from unmix.report.records import FIGURES, Record

if TYPE_CHECKING:
    from unmix.shares import Coefficients, Estimate, ForceOfInfection, Predictions


def regression(result: Estimate) -> Record:
    """Describe the regression of an `Estimate` that has one."""
    found = result.findings().regression
    assert found is not None
    return {
        "formula": found.formula,
        "baseline": str(found.coefficients.baseline),
        "coefficients": _coefficients(found.coefficients),
        "without_drift": _coefficients(result.without_drift.coefficients),
        "random_intercept_std": found.unit_scales,
        "notes": found.notes,
    }


def _coefficients(result: Coefficients) -> Record:
    table, found = result.table(), dict[str, Any]()
    for i, (group, term) in enumerate(zip(table["group"], table["term"], strict=True)):
        keys = {"estimate": "odds_ratio", "low": "odds_ratio_low", "high": "odds_ratio_high"}
        ratio = {name: table[key][i] for name, key in keys.items()}
        entry = {key: table[key][i] for key in FIGURES}
        found.setdefault(group, {})[term] = entry | {"odds_ratio": ratio}
    return found


def _value(value: Any) -> Any:
    return value if isinstance(value, int | float) else str(value)


def predictions(result: Predictions) -> Record:
    """Describe the shares at each row of covariates."""
    figures = result.summaries[[0, 2, 3, 1]].transpose(1, 2, 0).tolist()
    rows = [
        {
            "covariates": {name: _value(values[j]) for name, values in result.covariates.items()},
            "shares": {
                group: dict(zip(FIGURES, numbers, strict=True))
                for group, numbers in zip(result.groups, row, strict=True)
            },
        }
        for j, row in enumerate(figures)
    ]
    return {"rows": rows, "notes": result.notes}


def force(result: ForceOfInfection) -> Record:
    """Describe the rate at each age."""
    table = result.table()
    rates = [
        {"at": _value(at)} | {key: table[key][j] for key in FIGURES}
        for j, at in enumerate(result.at)
    ]
    return {"group": str(result.group), "covariate": result.covariate, "rates": rates}
