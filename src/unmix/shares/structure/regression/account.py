"""What a summary and a paper's methods say of a regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from unmix._checks import Floats
from unmix._result import printable
from unmix._terms import term
from unmix.shares.structure.regression.results import Coefficients

if TYPE_CHECKING:
    from unmix.shares.structure.regression.fitted import FittedRegression

_POINTS, _MOST_CODES, _SEEN = 50, 12, 1000


class RegressionFindings(NamedTuple):
    """The regression's part of `Findings`."""

    formula: str
    coefficients: Coefficients
    curves: list[str]  # the covariates that have a smooth
    unit_scales: dict[str, float]  # the standard deviation of each random intercept
    levels: dict[str, list[Any]]  # of the covariates that have them
    grids: dict[str, list[Any]]  # values at which to draw each of the others
    notes: list[str]

    def lines(self) -> list[str]:
        """Lay the findings out for a terminal."""
        table = str(self.coefficients).splitlines() if self.coefficients.has_ratios else []
        return [f"Regression on {printable(self.formula)}.", *table, *map(printable, self.notes)]


def findings(model: FittedRegression, coefficients: Coefficients) -> RegressionFindings:
    """Word a fitted regression."""
    basis, settings = model.basis, model.analysis.settings
    notes = [
        f"The log odds differ between levels of {name} with a standard deviation of {scale:.2g}."
        for name, scale in model.unit_scales.items()
    ]
    if model.unit_scales and model.analysis.dataset.mixed.cluster is None:
        notes.append(
            "The overall shares are those of these very units; if the units are a sample of more, "
            f"also pass them as {term('clusters')}."
        )
    notes += _shift_sentences(model)
    if settings.sampling == "random" and model.design.labelled is None:
        notes.append(
            "The labelled rows do not all have usable covariates, so their labels count only "
            "towards the overall shares."
        )
    if settings.prior is not None:
        notes.append("The prior is about the overall shares, not about the coefficients.")
    curves = [name for name in basis.kinds if name in basis.terms.smoothed]
    levels = {name: kind.levels for name, kind in basis.kinds.items() if kind.levels is not None}
    grids = {
        name: basis.kinds[name].decode(_grid(values))
        for name, values in model.design.coded.items()
        if name not in levels
    }
    scales = model.unit_scales
    return RegressionFindings(basis.terms.text, coefficients, curves, scales, levels, grids, notes)


def _grid(values: Floats) -> Floats:
    """Return even steps over the values' range or, if they are few codes, those."""
    few = np.unique(values[:_SEEN])
    if len(few) <= _MOST_CODES and len(few := np.unique(values)) <= _MOST_CODES:
        return few
    return np.linspace(values.min(), values.max(), _POINTS)


def _shift_sentences(model: FittedRegression) -> list[str]:
    found, groups = model.shifts, model.analysis.settings.groups
    if not model.checks_shifts:
        return [
            "A group is assumed to look the same at all covariates; these data cannot check it."
        ]
    if found is None:
        return ["No group's marker was seen to change with a covariate, and none is assumed to."]
    names = model.basis.lines
    errors, parts = np.sqrt(np.diag(found.covariance)), []
    clear = np.abs(found.slopes) / errors
    for (group, column), slope, size in zip(found.pairs, found.slopes, clear, strict=True):
        if size >= min(2, clear.max()):
            span = np.ptp(model.basis.fitted.dense[column]) * slope
            ways = ("falls", "rises") if found.scores.on_marker else ("fades", "sharpens")
            parts.append(
                f"in {groups[group]} it {ways[int(span > 0)]} by {abs(span):.1f} sd over "
                f"{names[column]}"
            )
    return [f"The marker changes within a group, which is allowed for: {'; '.join(parts)}."]


def methods(model: FittedRegression) -> list[str]:
    """Describe the regression for a paper."""
    basis = model.basis
    kind = "logistic" if len(model.analysis.settings.groups) == 2 else "multinomial logistic"
    sentences = [
        f"The unobserved group was related to covariates by {kind} regression "
        f"({basis.terms.text}), fitted to the scores by quasi-likelihood with wide normal priors. "
        "The groups' mean scores were integrated out, so the intervals count their error."
    ]
    if basis.curves:
        sentences.append("Smooth terms were penalised cubic splines with estimated penalties.")
    if any(curve.term.monotone for curve in basis.curves):
        sentences.append("Posterior draws of monotone terms were projected by isotonic regression.")
    if model.shifts is not None:
        sentences.append("The scores were corrected for a marker that changed within a group.")
    return sentences
