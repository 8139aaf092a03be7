"""What the groups look like: their densities and their overlaps."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import combinations
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows
from unmix.shares.measured.model import Model


def density(study: Dataset, rows: Rows) -> Any:
    """Return the `Density` of the rows that have every numeric marker."""
    from unmix.density import kde

    numeric = ~study.categorical
    if not numeric.any():
        raise InputError("Densities need a numeric marker, and every marker is categorical.")
    rows = rows.take(~np.isnan(rows.values[:, numeric]).any(axis=1))
    if not len(rows):
        raise InputError("Densities need rows that have every numeric marker; a sample has none.")
    values = rows.values[:, numeric]
    return kde(values[:, 0] if numeric.sum() == 1 else values, **rows.as_options())


def overlaps(model: Model, blend: Floats) -> dict[tuple[Hashable, Hashable], float]:
    """Return each pair's overlap. Beyond two groups on one number it comes from held-out scores."""
    study, parts = model.study, model.parts
    simple = len(study.markers) == 1 and not study.categories and parts.count == 1
    found = {}
    for pair in combinations(model.integrator.labels, 2):
        i, j = map(study.labels.index, pair)
        if simple and len(model.integrator.labels) == 2:
            found[pair] = _compare(model, sorted(pair, key=str)).overlap
            continue
        errors = 0.0
        for own, other in ((i, j), (j, i)):
            group = parts.references[own]
            margin = np.sign(group.scores[:, other] - group.scores[:, own])
            weight = group.rows.weight * blend[group.part]
            errors += weight @ (margin + 1) / 2
        found[pair] = min(float(errors), 1.0)
    return found


def _compare(model: Model, pair: list[Hashable]) -> Any:
    from unmix.separation import compare

    study, known = model.study, model.known
    rows = [study.references[study.labels.index(group)] for group in pair]
    sides = [known.get(g, r.values[:, 0]) for g, r in zip(pair, rows, strict=True)]
    options = [{} if g in known else r.as_options() for g, r in zip(pair, rows, strict=True)]
    both = {key: tuple(o.get(key) for o in options) for each in options for key in each}
    return compare(*sides, **both)
