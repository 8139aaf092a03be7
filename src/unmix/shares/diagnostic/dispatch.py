"""Choose the analysis for yes-or-no results that come without references."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from unmix._checks import InputError
from unmix._terms import setting, term
from unmix.data.dataset import Dataset
from unmix.data.results import RESULTS, meanings
from unmix.shares.analysis import Analysis, Settings


def analyse_results(
    dataset: Dataset, settings: Settings, sensitivity: object, specificity: object
) -> Analysis | None:
    """Return the analysis, or None if there are references or measurements and no rates."""
    rated = sensitivity is not None or specificity is not None
    if dataset.labels or len(settings.groups) != 2 or settings.sampling != "by_group":
        if rated:
            raise InputError(
                f"{term('sensitivity')} and {term('specificity')} stand in for references; leave "
                f"out those, and any {setting('sampling', 'random')}."
            )
        return None
    try:
        dataset = _as_results(dataset)
    except InputError:
        if rated:
            raise
        return None
    if len(dataset.markers) > 1 or not rated:
        from unmix.shares.diagnostic.latent import LatentClasses

        return LatentClasses(dataset, settings, sensitivity, specificity)
    from unmix.shares.diagnostic.published import PublishedRates

    return PublishedRates(dataset, settings, sensitivity, specificity)


def _as_results(dataset: Dataset) -> Dataset:
    """Recode each marker as the categories negative and positive, or say which one cannot be."""
    values = dataset.mixed.values
    columns = []
    for j, column in enumerate(values.T):
        name = "mixed" if values.shape[1] == 1 else f"Column {dataset.markers[j]!r} of mixed"
        if j in dataset.categories:
            coded = np.append(meanings(dataset.categories[j], name), np.nan)
            columns.append(coded[np.nan_to_num(column, nan=-1).astype(np.intp)])
        else:
            meanings(column[(column != 0) & (column != 1) & ~np.isnan(column)][:1].tolist(), name)
            columns.append(column)
    values, categories = np.column_stack(columns), dict.fromkeys(range(len(columns)), RESULTS)
    return replace(
        dataset,
        categories=categories,
        mixed=replace(dataset.mixed, values=values),
        by_sample=dataset.by_sample and replace(dataset.by_sample, values=values),
        schema=replace(dataset.schema, categories=categories),
    )
