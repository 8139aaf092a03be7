"""The labels of a study's design as codes, which its mixed sample and references share."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError, Ints, plural
from unmix._terms import either, term
from unmix.data.design import cluster_codes, crossed_codes
from unmix.data.reading import Measurements
from unmix.data.rows import Rows, own_codes

MOST_SAMPLES = 100_000


class UsedRows(NamedTuple):
    """The rows of one sample that count."""

    read: Measurements
    rows: Rows
    places: Any  # of the rows among those read
    counts: Floats | None  # their repeats


def _option(used: list[UsedRows], key: str) -> tuple[list[int], list[Any], list[str]]:
    """Return the samples that have an option, its columns there, and what messages call them."""
    having = [place for place, each in enumerate(used) if key in each.read.design]
    titles = [f"{key} of {used[place].read.name}" for place in having]
    return having, [used[place].read.design[key] for place in having], titles


def _coded(used: list[UsedRows], key: str) -> tuple[list[Ints | None], list[Any]]:
    """Return an option's codes in each sample that has it, and the labels that are in use."""
    found: list[Ints | None] = [None] * len(used)
    having, columns, titles = _option(used, key)
    if not having:
        return found, []
    coded, labels = crossed_codes(columns, titles)
    present = np.zeros(len(labels), dtype=bool)
    for place, codes in zip(having, coded, strict=True):
        each, codes = used[place], codes[used[place].places]
        if (missing := codes < 0).any():
            count = missing.sum() if each.counts is None else each.counts[missing].sum()
            name = each.read.name
            rows = (
                plural(count, "mixed row")
                if name == term("mixed")
                else f"{plural(count, 'row')} of {name}"
            )
            raise InputError(f"{key} has no label for {rows}; label them or leave them out.")
        found[place], present[codes] = codes, True
    rank = present.cumsum() - 1
    found = [None if codes is None else rank[codes] for codes in found]
    for place, each in enumerate(used):
        if not len(each.rows):
            found[place] = np.empty(0, dtype=np.intp)
    return found, [label for label, kept in zip(labels, present, strict=True) if kept]


def batch_codes(used: list[UsedRows]) -> tuple[list[Ints | None], list[Any]]:
    """Code the batches, which every sample must have if any does."""
    codes, labels = _coded(used, "batches")
    for each, own in zip(used, codes, strict=True):
        if labels and own is None:
            raise InputError(
                f"{each.read.name} has no batches; the mixed sample and every group need them, "
                "so that each batch meets its own controls."
                + either(" Use unmix.Sample(..., batches=).", "")
            )
    return codes, labels


def source_codes(used: list[UsedRows]) -> tuple[list[Ints | None], list[Any]]:
    """Code the sources, of which some group must have two."""
    codes, labels = _coded(used, "sources")
    if labels and all(own is None or own.min() == own.max() for own in codes):
        raise InputError(
            f"sources gives each group's references only one source, such as {labels[0]!r}, and "
            "it takes two to show how far a group moves; leave sources out."
        )
    return codes, labels


def split_codes(
    used: list[UsedRows], surveyed: int, key: str, needed: bool
) -> tuple[list[Ints | None], list[Any]]:
    """Code strata or segments in the first `surveyed` samples, or in the mixed one alone.

    Labelled rows may go without, unless the codes are `needed`; but then all of them must.
    """
    if key not in used[0].read.design:
        return [None] * len(used), []
    lacking = [each for each in used[1:surveyed] if len(each.rows) and not _is_labelled(each, key)]
    if lacking and (needed or len(lacking) < sum(len(u.rows) > 0 for u in used[1:surveyed])):
        why = "to be weighted to totals with the mixed rows" if needed else "as the other groups do"
        raise InputError(
            f"{lacking[0].read.name} has no {key}, which labelled rows need {why}. Give them the "
            f"same column{either(f', or use unmix.Sample(..., {key}=)', '')}."
        )
    codes, labels = _coded(used[: 1 if lacking else surveyed], key)
    return codes + [None] * (len(used) - len(codes)), labels


def _is_labelled(each: UsedRows, key: str) -> bool:
    _, columns, titles = _option([each], key)
    return bool(crossed_codes(columns, titles)[1])


def sample_codes(used: list[UsedRows], surveyed: int) -> tuple[list[Ints | None], list[Any]]:
    """Code `by`. Its labels are those of the mixed rows; any other segment is -1."""
    codes, labels = split_codes(used, surveyed, "by", False)
    if len(labels) > MOST_SAMPLES:
        raise InputError(f"by has {len(labels):,} labels; at most {MOST_SAMPLES:,} may be.")
    if codes[0] is None or (present := np.bincount(codes[0], minlength=len(labels)) > 0).all():
        return codes, labels
    rank = np.where(present, present.cumsum() - 1, -1)
    labels = [label for label, kept in zip(labels, present, strict=True) if kept]
    return [None if own is None else rank[own] for own in codes], labels


def individual_codes(each: UsedRows) -> Ints | None:
    """Code one sample's individuals. A row without a label is one by itself."""
    _, columns, titles = _option([each], "individuals")
    codes, labels = crossed_codes(columns, titles)
    return own_codes(codes[0], len(labels))[each.places] if codes else None


def unit_codes(used: list[UsedRows], people: list[Ints | None]) -> list[Ints | None]:
    """Return each sample's units. A cluster may span the samples, but an individual cannot."""
    having, columns, titles = _option(used, "clusters")
    coded, count = cluster_codes(columns, titles)
    found: list[Ints | None] = []
    for place, (each, who) in enumerate(zip(used, people, strict=False)):
        codes = None if who is None else who + count
        if place in having:
            codes = own_codes(coded[having.index(place)], count)[each.places]
        found.append(codes)
        count = count if codes is None else max(count, int(codes.max()) + 1)
    return found
