"""Which pictures each result has.

A picture is a function of the result and the axes. It draws, and returns its caption. Results are
listed by the name of their class, so that drawing one imports no other.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from matplotlib.axes import Axes

from unmix._checks import InputError
from unmix._result import Result
from unmix.report.comparisons import Accuracy
from unmix.report.plots import (
    counts,
    densities,
    joint,
    mixtures,
    posteriors,
    regression,
    risk,
    samples,
    separation,
)

if TYPE_CHECKING:
    from unmix.density import Densities
    from unmix.shares import Estimate

Drawable = Result | Accuracy
Picture = Callable[..., str]


def _shares(result: Estimate, ax: Axes, *, level: float) -> str:
    return posteriors.shares(result.shares, ax, level=level)


def _one_group(
    result: Estimate, ax: Axes, *, level: float, group: Any = None, prior: bool = True
) -> str:
    return posteriors.one_group(result.shares, ax, level=level, group=group, prior=prior)


# The first picture that applies is the default.
_PICTURES: dict[str, dict[str, Picture]] = {
    "Accuracy": {"cutoffs": separation.asked_cutoffs},
    "BetaMixture": {"weights": counts.members},
    "Bound": {"bound": risk.bound},
    "Classical": {"shares": posteriors.classical},
    "Classification": {"probabilities": posteriors.classification},
    "Coefficients": {"odds_ratios": regression.coefficients},
    "Comparison": {
        "overlap": separation.overlap,
        "bounds": separation.bounds,
        "roc": separation.rocs,
    },
    "Comparisons": {
        "pairs": separation.pairs,
        "overlap": separation.closest,
        "bounds": separation.closest_bounds,
        "matrix": separation.matrix,
        "roc": separation.closest_roc,
    },
    "CountsPosterior": {
        "posterior": posteriors.posterior,
        "sensitivity": counts.sensitivity,
        "specificity": counts.specificity,
    },
    "CrossValidation": {"criterion": densities.cross_validation},
    "Densities": {
        "overlay": densities.overlay,
        "ridges": densities.ridges,
        "corner": joint.corner,
        "regions": joint.overlay,
    },
    "Density": {"density": densities.density},
    "Difference": {"difference": posteriors.difference, "posterior": posteriors.one_group},
    "Estimate": {
        "samples": samples.samples,
        "margins": regression.margins,
        "mixture": mixtures.mixture,
        "shares": _shares,
        "posterior": _one_group,
        "references": mixtures.references,
        "residuals": mixtures.residuals,
        "odds_ratios": regression.odds_ratios,
    },
    "Experiments": {"error": risk.experiments},
    "ForceOfInfection": {"rate": regression.force},
    "JointDensity": {"density": joint.regions, "corner": joint.corner},
    "Plan": {"width": counts.plan, "next": counts.next_hundred},
    "ThresholdPlan": {"power": counts.threshold},
    "PointwiseRisk": {"estimate": risk.pointwise, "error": risk.squared_error},
    "Posterior": {"posterior": posteriors.posterior},
    "Predictions": {"shares": regression.predictions},
    "Predictive": {"counts": counts.predictive},
    "PriorComparison": {"bounds": separation.priors},
    "RandomShare": {"imbalance": separation.imbalance, "bounds": separation.expected_bounds},
    "Roc": {"roc": separation.roc, "cutoffs": separation.cutoffs},
    "Rule": {"regions": separation.regions, "errors": separation.errors},
    "Shares": {"shares": posteriors.shares, "posterior": posteriors.one_group},
    "Summary": {"density": densities.summary},
}


def _of_one_column(result: Densities) -> bool:
    return len(next(iter(result.values())).names) == 1


_NEEDS: dict[Picture, Callable[[Any], Any]] = {
    densities.overlay: _of_one_column,
    densities.ridges: _of_one_column,
    joint.corner: lambda result: not hasattr(result, "values") or not _of_one_column(result),
    joint.overlay: lambda result: not _of_one_column(result),
    samples.samples: lambda result: result.samples,
    regression.margins: lambda result: result.covariates,
    regression.odds_ratios: lambda result: result.covariates and result.coefficients.has_ratios,
    mixtures.residuals: lambda result: result.fit.pvalue is not None,
    separation.pairs: lambda result: len(result) > 1,
    separation.rocs: lambda result: result.has_roc,
    separation.closest_roc: lambda result: all(pair.has_roc for pair in result.values()),
    separation.regions: lambda result: len(result.crossings),
}


def pictures(result: Drawable) -> dict[str, Picture]:
    """Return the pictures that can be drawn of this result, by kind."""
    for cls in type(result).__mro__:
        if listed := _PICTURES.get(cls.__name__):
            if "ridges" in listed and not densities.are_few(cast("Densities", result)):
                listed = {"ridges": listed["ridges"]} | listed
            return {
                kind: picture
                for kind, picture in listed.items()
                if picture not in _NEEDS or _NEEDS[picture](result)
            }
    raise InputError(f"result must be one of unmix's results, not a {type(result).__name__}.")
