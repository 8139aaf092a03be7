"""Choose the model that suits the markers and the references, and draw from its posterior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import xlogy

from unmix._checks import Floats, InputError, Ints
from unmix.data.dataset import Dataset
from unmix.numerics.smc import sample
from unmix.shares.analysis import Settings
from unmix.shares.fit import Fit
from unmix.shares.mixtures import constants
from unmix.shares.mixtures.anchored import AnchoredMixture
from unmix.shares.mixtures.bins import Bins
from unmix.shares.mixtures.cells import MixtureCells, make_cells
from unmix.shares.mixtures.division import Division
from unmix.shares.mixtures.frequencies import FrequencyMixture
from unmix.shares.mixtures.model import Mixture, Tally
from unmix.shares.mixtures.ordered import OrderedMixture, SeriesMixture

Kind = Literal["ordered", "series", "anchored", "frequencies"]
ORDERED = ("ordered", "series")  # the kinds in which no group has references

_BINS, _BINS_A_GROUP = 18, 3
_REFERENCE_NOISE = 0.3  # the part of the references' error that their four parameters leave out
_MISFIT = 1e-3  # the p-value below which a family of shapes is given up
_SHORTEST_SERIES = 4
_IRREGULAR = 0.15  # the p-value of a series below which free groups are tried as well
_FEW_BINS = 6  # fewer show no shape


@dataclass(frozen=True)
class FittedMixture:
    """A model, fitted either to the bins of one numeric marker or to other cells."""

    kind: Kind
    division: Division
    cell: Ints  # of each mixed row
    fit: Fit
    bins: Bins | None = None
    cells: MixtureCells | None = None
    misfit: bool = False  # whether the family of shapes was given up
    unread: float = 0.0  # the share of mixed rows that lack a marker, and are in the last cell


def fit_mixture(
    dataset: Dataset, settings: Settings, cells: MixtureCells | None = None
) -> FittedMixture:
    """Fit the model. `cells` may be those of an earlier fit to the same rows."""
    rng = settings.generator("mixture")
    drifts = np.array([settings.drift * (g not in settings.known) for g in dataset.labels])
    if len(dataset.markers) == 1 and not dataset.categories and settings.classifier is None:
        fitted = _fit_bins(dataset, drifts, rng)
        if not (fitted.misfit and len(dataset.unsampled) == 1):
            return fitted
        return replace(_fit_cells(dataset, drifts, None, cells, rng), fit=fitted.fit, misfit=True)
    return _fit_cells(dataset, drifts, settings.classifier, cells, rng)


def _fit_cells(
    dataset: Dataset,
    drifts: Floats,
    classifier: Any,
    cells: MixtureCells | None,
    rng: np.random.Generator,
) -> FittedMixture:
    # That a value is missing must not pass for the mark of another group.
    complete = ~np.isnan(dataset.mixed.values).any(axis=1)
    whole = _complete_rows(dataset) if dataset.has_missing else dataset
    cells = cells or make_cells(whole, classifier)
    mixed, *references = _tallies(whole, [cells.mixed, *cells.references], len(cells.novelty))
    model = FrequencyMixture(mixed, references, cells.novelty, drifts)
    division = _draw(model, mixed, len(references), rng)[0]
    cell = np.full(len(dataset.mixed), len(cells.novelty))
    cell[complete] = cells.mixed
    unread = float(1 - whole.mixed.weight.sum() / dataset.mixed.weight.sum())
    division = division.with_unread(unread)
    return FittedMixture("frequencies", division, cell, Fit(), cells=cells, unread=unread)


def _complete_rows(dataset: Dataset) -> Dataset:
    samples = [dataset.mixed, *dataset.references]
    mixed, *references = (rows.take(~np.isnan(rows.values).any(axis=1)) for rows in samples)
    if not all(map(len, (mixed, *references))):
        raise InputError(
            "A group without references is found from rows that have every marker, and a sample "
            "has none; leave out the markers that are missing most."
        )
    return replace(dataset, mixed=mixed, references=references)


def _tallies(dataset: Dataset, cells: list[Ints], count: int) -> list[Tally]:
    samples = [dataset.mixed, *dataset.references]
    return [Tally.of(rows, cell, count) for rows, cell in zip(samples, cells, strict=True)]


def _fit_bins(dataset: Dataset, drifts: Floats, rng: np.random.Generator) -> FittedMixture:
    samples = [dataset.mixed, *dataset.references]
    groups = len(dataset.references) + len(dataset.unsampled)
    bins = Bins.of(samples, _BINS + _BINS_A_GROUP * groups)
    cells = [bins.index(rows.values[:, 0]) for rows in samples]
    mixed, *references = _tallies(dataset, cells, len(bins))
    # The likelihood is raised to a power below 1, so that it never counts more than MOST_ROWS.
    variance = np.full(len(bins), 1 / mixed.size + 1 / constants.MOST_ROWS)
    for tally in references:
        own = (tally.proportions + 0.1 / tally.size) / (mixed.proportions + 1 / mixed.size)
        variance += _REFERENCE_NOISE / len(references) / tally.size * np.minimum(own, 1) ** 2
    sizes, evened = 1 / variance, bins.evened()

    def attempt(kind: Kind, trust: float = 1.0) -> FittedMixture:
        model: Mixture
        if kind == "anchored":
            model = AnchoredMixture(evened, mixed, references, groups, drifts, trust * sizes)
        elif kind == "frequencies":
            model = FrequencyMixture(mixed, references, np.zeros(len(bins)), drifts)
        else:
            family = SeriesMixture if kind == "series" else OrderedMixture
            model = family(evened, mixed, groups, trust * sizes)
        division, expected = _draw(model, mixed, len(references), rng)
        return FittedMixture(
            kind, division, cells[0], _test(mixed, expected, sizes, bins, groups), bins
        )

    if len(dataset.unsampled) == 1 and len(bins) < _FEW_BINS:
        return replace(attempt("frequencies"), fit=Fit())
    if references:
        fitted = attempt("anchored")
    else:
        fitted = attempt("series" if groups >= _SHORTEST_SERIES else "ordered")
    if fitted.kind == "series" and fitted.fit.pvalue is not None and fitted.fit.pvalue < _IRREGULAR:
        fitted = min(fitted, attempt("ordered"), key=lambda each: each.fit.statistic)
    fit = fitted.fit
    misfit = fit.pvalue is not None and fit.pvalue < _MISFIT
    if misfit and len(dataset.unsampled) > 1:
        # As in a quasi-likelihood, the rows count for as much less as they are off.
        fitted = attempt(fitted.kind, fit.dof / fit.statistic)
    return replace(fitted, fit=fit, misfit=misfit)


def _draw(
    model: Mixture, mixed: Tally, sampled_groups: int, rng: np.random.Generator
) -> tuple[Division, Floats]:
    """Sample a model; also return the proportions that it expects of the cells."""
    theta = sample(model.log_likelihood, model.parameters, model.effort, rng)
    shares, masses = model.masses(theta, rng)
    expected = (masses @ shares[:, :, None]).sum(axis=(0, 2), dtype=np.float64)
    division = Division.of(mixed.proportions, shares, masses, sampled_groups, rng)
    return division, expected / expected.sum()


def _test(mixed: Tally, expected: Floats, sizes: Floats, bins: Bins, groups: int) -> Fit:
    """Return the deviance, in which each group takes about three degrees of freedom."""
    observed, expected = mixed.proportions, expected + 0.5 / sizes / len(bins)
    deviances = 2 * sizes * (xlogy(observed, observed / expected) - observed + expected)
    residuals = np.sign(observed - expected) * np.sqrt(np.abs(deviances))
    dof = max(len(observed) - 1 - 3 * groups, 0)
    return Fit(
        statistic=float(deviances.sum()) if dof else 0.0,
        dof=dof,
        observed=observed,
        expected=expected,
        residuals=residuals,
        edges=bins.scale.backward(bins.edges),
        subject="Groups with one peak each",
    )
