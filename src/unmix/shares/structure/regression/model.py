"""The regression that a call asks for: its formula, and its covariates matched to the rows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import InputError
from unmix._chunks import is_lazy, is_summary
from unmix.data.columns import named_columns
from unmix.data.dataset import Dataset
from unmix.data.design import options_of
from unmix.data.sample import Sample
from unmix.shares.analysis import Analysis
from unmix.shares.structure.regression import covariates, formula
from unmix.shares.structure.regression.basis import Basis
from unmix.shares.structure.regression.covariates import Coded, Columns, listed
from unmix.shares.structure.regression.fitted import FittedRegression
from unmix.shares.structure.regression.matrix import ModelMatrix


@dataclass(frozen=True)
class CovariateRequest:
    """The formula and the covariates as they were passed."""

    terms: formula.Terms
    mixed: Columns
    labelled: dict[Hashable, Columns]


def split_request(
    given: Any, text: Any, mixed: Sample, groups: Mapping[Hashable, Sample], splits: list[Any]
) -> tuple[CovariateRequest, Sample, dict[Hashable, Sample]]:
    """Read `covariates` and `formula`; also return the samples with only their markers.

    A column that a design option, or one of `splits`, names stays for it.
    """
    if any(is_lazy(each.values) or is_summary(each.values) for each in (mixed, *groups.values())):
        raise InputError("covariates need all rows in memory, not a summary or a lazy collection.")
    names = [given] if isinstance(given, str) else given
    if names is None or (isinstance(names, list | tuple) and all(type(n) is str for n in names)):
        columns = {str(k): c for k, c in (named_columns(mixed.values, "mixed") or {}).items()}
        if not columns:
            raise InputError(
                "formula needs covariates: pass a data frame of them as covariates, or as further "
                "columns of mixed."
            )
    else:
        names, columns = None, covariates.as_columns(given, "covariates")
        covariates.require_paired(columns, mixed.values)
    terms = formula.parse(
        formula.additive(names or columns) if text is None else text, list(groups)
    )
    taken = [*terms.variables, *(names or ())]
    if unknown := [name for name in taken if name not in columns]:
        raise InputError(
            f"formula names {unknown[0]!r}, which is not among the columns: {listed(columns)}."
        )
    options = [*splits, *options_of(mixed).values()]
    split = {
        label: covariates.split_off(sample, taken, options) for label, sample in groups.items()
    }
    labelled = {label: own for label, (_, own) in split.items()}
    request = CovariateRequest(terms, {name: columns[name] for name in terms.variables}, labelled)
    samples = {label: sample for label, (sample, _) in split.items()}
    return request, covariates.split_off(mixed, taken, options)[0], samples


@dataclass(frozen=True)
class RegressionDesign:
    """The covariates of the rows in use."""

    basis: Basis
    coded: Coded  # of the mixed rows
    # Of a random subset, group after group, if they all have covariates.
    labelled: ModelMatrix | None

    @classmethod
    def of(cls, request: CovariateRequest, dataset: Dataset, sampling: str) -> RegressionDesign:
        """Check the covariates against the rows."""
        if (rows := len(next(iter(request.mixed.values())))) != dataset.length:
            raise InputError(
                f"covariates has {rows:,} rows, and mixed {dataset.length:,}; pass one for each."
            )
        kinds = covariates.describe(request.mixed, dataset.origin, request.terms.categorical)
        coded = covariates.encode(kinds, request.mixed, "covariates", dataset.origin)
        groups = len(request.labelled)
        basis = Basis(request.terms, kinds, coded, dataset.mixed.weight, groups)
        if sampling != "random":
            return cls(basis, coded, None)
        try:
            own = [
                covariates.encode(kinds, request.labelled[label], "references")
                for label, held in zip(dataset.labels, dataset.references, strict=True)
                if len(held)
            ]
            joined = {name: np.concatenate([[], *(each[name] for each in own)]) for name in kinds}
            labelled = basis.matrix(joined, "references")
        except InputError:  # the summary says that they did not count
            return cls(basis, coded, None)
        paired = labelled.dense.shape[1] == sum(map(len, dataset.references))
        return cls(basis, coded, labelled if paired else None)

    def fit(self, analysis: Analysis) -> FittedRegression:
        """Return the regression under a likelihood."""
        return FittedRegression(analysis, self)
