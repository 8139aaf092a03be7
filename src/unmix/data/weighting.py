"""Weights that follow from a design: individuals counted once, and known totals of strata."""

from __future__ import annotations

from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_number, as_positive
from unmix.data.rows import Rows


def once_each(rows: Rows, individual: Ints | None) -> Rows:
    """Share each individual's weight among its rows."""
    if individual is None or not len(rows):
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


def post_stratified(parts: list[Rows], totals: Floats | None, strata: list[Any]) -> list[Rows]:
    """Scale weights so that, over all the parts together, each stratum has its known share."""
    if totals is None:
        return parts
    mass = sum(np.bincount(_strata(rows), rows.weight, len(strata)) for rows in parts)
    factor = totals / totals.sum() * sum(map(len, parts)) / mass
    return [rows.scaled(factor[_strata(rows)]) for rows in parts]


def weighted_by_sample(
    parts: list[Rows], totals: Floats | None, strata: list[Any], samples: list[Any]
) -> list[Rows]:
    """Post-stratify each sample by itself, and scale it so that the first part's weights sum to 1.

    Samples that divide the strata among them, as sex does those of age and sex, are subgroups of
    the population: each is weighted to the totals of its own strata.
    """
    # Code -1, a segment without mixed rows, gets the last place, and its weights stay as they are.
    places = [np.zeros(len(p), np.intp) - 1 if p.sample is None else p.sample for p in parts]
    if totals is not None:
        mass = np.zeros((len(samples) + 1, len(strata)))
        for rows, place in zip(parts, places, strict=True):
            np.add.at(mass, (place, _strata(rows)), rows.weight)
        _require_whole_subgroups(mass[:-1] > 0, strata, samples)
        factor = totals / np.where(mass > 0, mass, 1)
        factor[-1] = 1
        parts = [r.scaled(factor[p, _strata(r)]) for r, p in zip(parts, places, strict=True)]
    scale = np.append(1 / np.bincount(places[0], parts[0].weight), 1)
    return [rows.scaled(scale[place]) for rows, place in zip(parts, places, strict=True)]


def _strata(rows: Rows) -> Ints:
    return np.zeros(len(rows), dtype=np.intp) if rows.stratum is None else rows.stratum


def _require_whole_subgroups(held: Any, strata: list[Any], samples: list[Any]) -> None:
    """Refuse a sample that lacks a stratum which another, with some of the same strata, has."""
    if held.all():
        return
    linked = held.T @ held
    if (lacking := (held @ linked) & ~held).any():
        where, stratum = np.argwhere(lacking)[0]
        raise InputError(
            f"The stratum {strata[stratum]!r} has no mixed rows in sample {samples[where]!r}; "
            "merge it with another."
        )
