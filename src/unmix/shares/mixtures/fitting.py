"""Choose the model that suits the markers and the references, and draw from its posterior."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import chdtri, xlogy

from unmix._checks import Floats, Ints
from unmix.data.dataset import Dataset
from unmix.numerics.smc import sample
from unmix.shares.analysis import Settings
from unmix.shares.fit import Fit
from unmix.shares.mixtures import constants
from unmix.shares.mixtures.anchored import AnchoredMixture
from unmix.shares.mixtures.bins import Bins
from unmix.shares.mixtures.cells import Cells, make_cells
from unmix.shares.mixtures.division import Division
from unmix.shares.mixtures.frequencies import FrequencyMixture
from unmix.shares.mixtures.model import Mixture, Tally
from unmix.shares.mixtures.ordered import OrderedMixture

Kind = Literal["ordered", "anchored", "frequencies"]

_BINS, _BINS_A_GROUP = 18, 3
_REFERENCE_NOISE = 0.3  # the part of the references' error that their four parameters leave out
_MISFIT = 1e-3  # the p-value below which a family of shapes is given up
_FEW_BINS = 6  # fewer show no shape


@dataclass(frozen=True)
class Fitted:
    """A model, fitted either to the bins of one numeric marker or to other cells."""

    kind: Kind
    division: Division
    cell: Ints  # of each mixed row
    fit: Fit
    bins: Bins | None = None
    cells: Cells | None = None
    misfit: bool = False  # whether the family of shapes was given up


def fit_mixture(dataset: Dataset, settings: Settings, cells: Cells | None = None) -> Fitted:
    """Fit the model. `cells` may be those of an earlier fit to the same rows."""
    rng = settings.generator("mixture")
    drifts = np.array([settings.drift * (g not in settings.known) for g in dataset.labels])
    if len(dataset.markers) == 1 and not dataset.categories and settings.classifier is None:
        return _fit_bins(dataset, drifts, rng)
    cells = cells or make_cells(dataset, settings.classifier)
    mixed, *known = _tallies(dataset, [cells.mixed, *cells.references], len(cells.novelty))
    model = FrequencyMixture(mixed, known, cells.novelty, drifts)
    division = _draw(model, mixed, len(known), rng)[0]
    return Fitted("frequencies", division, cells.mixed, Fit(), cells=cells)


def _tallies(dataset: Dataset, cells: list[Ints], count: int) -> list[Tally]:
    samples = [dataset.mixed, *dataset.references]
    return [Tally.of(rows, cell, count) for rows, cell in zip(samples, cells, strict=True)]


def _fit_bins(dataset: Dataset, drifts: Floats, rng: np.random.Generator) -> Fitted:
    samples = [dataset.mixed, *dataset.references]
    groups = len(dataset.references) + len(dataset.unsampled)
    bins = Bins.of(samples, _BINS + _BINS_A_GROUP * groups)
    cells = [bins.index(rows.values[:, 0]) for rows in samples]
    mixed, *known = _tallies(dataset, cells, len(bins))
    # The likelihood is coarsened (Miller and Dunson 2019): it never counts more than MOST_ROWS.
    variance = np.full(len(bins), 1 / mixed.size + 1 / constants.MOST_ROWS)
    for tally in known:
        own = (tally.proportions + 0.1 / tally.size) / (mixed.proportions + 1 / mixed.size)
        variance += _REFERENCE_NOISE / len(known) / tally.size * np.minimum(own, 1) ** 2
    size = 1 / variance
    model: Callable[[Floats], Mixture] = partial(OrderedMixture, bins, mixed, groups)
    if known:
        model = partial(AnchoredMixture, bins, mixed, known, groups, drifts)
    division, expected = _draw(model(size), mixed, len(known), rng)
    fit = _test(mixed.proportions, expected, size, groups)
    fit = replace(fit, edges=bins.scale.backward(bins.edges), subject="Groups with one peak each")
    misfit = fit.dof > 0 and fit.statistic > chdtri(fit.dof, _MISFIT)
    kind: Kind = "anchored" if known else "ordered"
    if known and len(dataset.unsampled) == 1 and (misfit or len(bins) < _FEW_BINS):
        kind, free = "frequencies", FrequencyMixture(mixed, known, np.zeros(len(bins)), drifts)
        division = _draw(free, mixed, len(known), rng)[0]
    elif misfit:  # as in a quasi-likelihood, the rows count for as much less as they are off
        division = _draw(model(size * fit.dof / fit.statistic), mixed, len(known), rng)[0]
    return Fitted(kind, division, cells[0], fit, bins, misfit=bool(misfit))


def _draw(
    model: Mixture, mixed: Tally, known: int, rng: np.random.Generator
) -> tuple[Division, Floats]:
    """Sample a model; also return the proportions that it expects of the cells."""
    theta = sample(model.log_likelihood, model.parameters, model.effort, rng)
    shares, masses = model.masses(theta, rng)
    expected = (masses @ shares[:, :, None]).sum(axis=(0, 2), dtype=np.float64)
    return Division.of(mixed.proportions, shares, masses, known, rng), expected / expected.sum()


def _test(observed: Floats, expected: Floats, sizes: Floats, groups: int) -> Fit:
    """Return the deviance, in which each group takes about three degrees of freedom."""
    expected = expected + 0.5 / sizes / len(observed)
    deviances = 2 * sizes * (xlogy(observed, observed / expected) - observed + expected)
    residuals = np.sign(observed - expected) * np.sqrt(np.abs(deviances))
    dof = max(len(observed) - 1 - 3 * groups, 0)
    return Fit(float(deviances.sum()) if dof else 0.0, dof, 0.0, observed, expected, residuals)
