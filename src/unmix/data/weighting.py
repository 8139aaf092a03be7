"""Weights that follow from a design: individuals counted once, and known totals of strata."""

from __future__ import annotations

from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_number, as_positive
from unmix.data.rows import Rows


def once_each(rows: Rows, individual: Ints | None) -> Rows:
    """Share each individual's weight among its rows."""
    if individual is None:
        return rows
    individual = np.unique(individual, return_inverse=True)[1]
    return rows.scaled(1 / np.bincount(individual, rows.repeats())[individual])


def as_totals(totals: Any, strata: list[Any]) -> Floats | None:
    """Return the population's size in each stratum, if it is given."""
    if totals is None:
        return None
    if not strata or not hasattr(totals, "items"):
        raise InputError("totals must map each label of strata to its size in the population.")
    known = dict(totals.items())
    for label in strata:
        if label not in known:
            raise InputError(f"totals has no entry for the stratum {label!r}.")
    for label in known.keys() - set(strata):
        if as_number(known[label], f"totals[{label!r}]") != 0:
            raise InputError(
                f"The stratum {label!r} has a total but no mixed rows; merge it with another."
            )
    return np.array([as_positive(known[label], f"totals[{label!r}]") for label in strata])


def post_stratified(
    rows: Rows, totals: Floats | None, strata: list[Any], sample: Ints | None, samples: list[Any]
) -> Rows:
    """Scale weights so that each stratum has its known share of each sample."""
    if totals is None or rows.stratum is None:
        return rows
    key = rows.stratum if sample is None else sample * len(totals) + rows.stratum
    mass = np.bincount(key, rows.weight, max(len(samples), 1) * len(totals))
    if not mass.all():
        where, stratum = divmod(int(mass.argmin()), len(totals))
        raise InputError(
            f"The stratum {strata[stratum]!r} has no mixed rows in sample {samples[where]!r}; "
            "merge it with another."
        )
    return rows.scaled(totals[rows.stratum] / totals.sum() * len(rows) / mass[key])
