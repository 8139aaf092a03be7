"""Check what the user passed, and put it in one form."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_weights, plural
from unmix.data.columns import Markers, Table, common_codes, factorise, match_markers
from unmix.data.limits import apply_limits, as_limits
from unmix.data.rows import FOLDS, Rows
from unmix.data.sample import DESIGN, Known, Plan, Reduced, Sample
from unmix.data.weighting import as_totals, once_each, post_stratified

MOST_GROUPS = 50
MOST_SAMPLES = 100_000


@dataclass(frozen=True)
class Dataset:
    """Checked input. Groups are sorted by label, so that their order cannot change a result."""

    labels: list[Hashable]
    markers: list[Hashable]
    categories: dict[int, list[Any]]
    references: list[Rows]  # with the user's weights
    mixed: Rows  # weighted as one sample
    source: Ints | slice  # the user's row behind each mixed row
    length: int  # of the user's mixed sample
    batches: list[Any]
    samples: list[Any]  # the labels of `by`
    sample: Ints | None  # of each mixed row
    by_sample: Rows | None  # the mixed rows, with weights that sum to 1 in each sample
    has_missing: bool
    options: set[str]  # the parts of a design that any sample has
    rows: dict[Hashable, int]  # used, by group; the mixed sample is under None
    members: list[int]  # rows, or individuals where they repeat: the mixed sample's, each group's
    sample_rows: Ints | None  # used, in each sample of `by`
    limits: dict[int, tuple[float, float]]
    reduced: bool  # whether the mixed rows only stand for the user's
    notes: list[str]

    @property
    def categorical(self) -> Any:
        """Whether each marker is categorical."""
        return np.array([j in self.categories for j in range(len(self.markers))])


def make_dataset(mixed: Sample, splits: dict[str, Any], plan: Plan) -> Dataset:
    """Check the samples. `splits` may hold the strata and the by of the mixed one."""
    labels = sorted(plan.references, key=str)
    samples = [mixed, *(plan.references[label] for label in labels)]
    names = ["mixed", *(f"references[{label!r}]" for label in labels)]
    tables, designs = _tables_and_designs(samples, names, splits)
    markers = match_markers(tables, plan.categorical)
    limits, notes = as_limits(markers, plan.limits), list[str]()
    batch_codes, batches = _batch_codes(designs, names)
    _check_subset(plan, designs)
    _rescale_weights(designs, names, tables)

    kept, every, repeats = [], [], []
    for values, design, name, batch, cluster, given in zip(
        markers.values, designs, names, batch_codes, _clusters(designs, names), samples, strict=True
    ):
        rows, keep, counts = _rows(values, design, name, getattr(given, "unevenness", None), notes)
        every.append(replace(rows, batch=batch, cluster=cluster).take(keep))
        kept.append(keep)
        repeats.append(counts if "counts" in design else None)
    real = [0 if isinstance(s, Known) else c for s, c in zip(samples, repeats, strict=True)]
    notes[:0] = apply_limits(markers.names, every, real, limits)
    used = [len(r) if c is None else round(c.sum()) for r, c in zip(every, repeats, strict=True)]
    source, design = kept[0], designs[0]
    people = [_individuals(d, n, k) for d, n, k in zip(designs, names, kept, strict=True)]
    members = [
        n if who is None else len(np.unique(who)) for n, who in zip(used, people, strict=True)
    ]
    groups = [once_each(rows, who) for rows, who in zip(every[1:], people[1:], strict=True)]
    rows, who = every[0], people[0]
    stratum, stratum_labels = _labelled(design, "strata", source)
    rows = replace(rows, stratum=stratum)
    sample, sample_labels = _labelled(design, "by", source)
    if len(sample_labels) > MOST_SAMPLES:
        raise InputError(f"by has {len(sample_labels):,} labels; at most {MOST_SAMPLES:,} may be.")
    sample_rows = None if sample is None else np.rint(np.bincount(sample, repeats[0])).astype(int)

    if plan.classifier is not None or markers.categories or len(markers.names) > 1:
        # Repeats of a row must reach every fold, as that many separate rows would.
        groups = [
            g.split_repeats(FOLDS)[0] if "counts" in d else g
            for g, d in zip(groups, designs[1:], strict=True)
        ]
        # Entries of several markers come with their scores.
        if "counts" in design and not (isinstance(mixed, Reduced) and len(markers.names) > 1):
            rows, origin = rows.split_repeats(FOLDS)
            source = np.arange(len(tables[0]))[source][origin]
            sample, who = (None if codes is None else codes[origin] for codes in (sample, who))
    sizes = as_totals(plan.totals, stratum_labels)
    pooled = post_stratified(once_each(rows, who), sizes, stratum_labels, None, [])
    by_sample = None
    if sample is not None:
        within = once_each(rows, None if who is None else who * len(sample_labels) + sample)
        by_sample = post_stratified(within, sizes, stratum_labels, sample, sample_labels)
        by_sample = by_sample.scaled(1 / np.bincount(sample, by_sample.weight)[sample])
    notes += _unseen_categories(markers)
    return Dataset(
        labels=labels,
        markers=markers.names,
        categories=markers.categories,
        references=groups,
        mixed=pooled,
        source=source,
        length=len(tables[0]),
        batches=batches,
        samples=sample_labels,
        sample=sample,
        by_sample=by_sample,
        has_missing=len(markers.names) > 1 and any(np.isnan(r.values).any() for r in every),
        options={key for each in designs for key in each},
        rows=dict(zip([None, *labels], used, strict=True)),
        members=members,
        sample_rows=sample_rows,
        limits=limits,
        reduced=isinstance(mixed, Reduced),
        notes=notes,
    )


def _tables_and_designs(
    samples: list[Sample], names: list[str], splits: dict[str, Any]
) -> tuple[list[Table], list[dict[str, Any]]]:
    """Part each sample's markers from its design. `splits` are for the first, the mixed one."""
    named = {key: value for key in DESIGN if isinstance(value := getattr(samples[0], key), str)}
    found = []
    for place, (sample, name) in enumerate(zip(samples, names, strict=True)):
        table = Table.of(sample.values, name)
        given = {key: getattr(sample, key) for key in DESIGN} | (splits if place == 0 else {})
        design = {key: column for key, column in named.items() if column in table.columns}
        found.append(
            _take_design(table, design | {k: v for k, v in given.items() if v is not None})
        )
    return [table for table, _ in found], [design for _, design in found]


def _take_design(table: Table, design: dict[str, Any]) -> tuple[Table, dict[str, Any]]:
    """Replace the names of columns by the columns, which then are no longer markers."""
    found, length = {}, len(table)
    for key, value in design.items():
        if isinstance(value, str) and value not in table.columns:
            raise InputError(f"{key} names the column {value!r}, which {table.name} does not have.")
        found[key] = table.columns[value] if isinstance(value, str) else value
        if _is_reordered(found[key], next(iter(table.columns.values()))):
            raise InputError(
                f"{key} and {table.name} have the same index in another order, but rows are "
                "matched by position; reindex one to the other."
            )
        if np.ndim(found[key]) == 0 or len(found[key]) != length:
            raise InputError(
                f"{key} of {table.name} must hold one entry for each of {plural(length, 'row')}."
            )
    taken = {value for value in design.values() if isinstance(value, str)}
    columns = {name: column for name, column in table.columns.items() if name not in taken}
    return replace(table, columns=columns), found


def _is_reordered(first: Any, second: Any) -> bool:
    """Tell whether two pandas columns have the same labels in different orders."""
    if not (hasattr(first, "iloc") and hasattr(second, "iloc")):
        return False
    a, b = first.index, second.index
    return not a.equals(b) and len(a) == len(b) and a.isin(b).all()


def _check_subset(plan: Plan, designs: list[dict[str, Any]]) -> None:
    """Refuse to weight the mixed rows alone, when the labels must describe the same population."""
    weighted = {"weights" in design for design in designs}
    if plan.sampling != "by_group" and (plan.totals is not None or len(weighted) > 1):
        raise InputError(
            f"With sampling={plan.sampling!r} the labelled rows describe the population too, so "
            "they need the same weighting as the mixed rows. Give every sample its weights, "
            "those for post-stratification included, in place of totals."
        )


def _rescale_weights(designs: list[dict[str, Any]], names: list[str], tables: list[Table]) -> None:
    """Check the weights and bring them near 1. The groups keep their proportions to each other."""
    for design, name, table in zip(designs, names, tables, strict=True):
        if "weights" in design:
            design["weights"] = as_weights(design["weights"], len(table), f"weights of {name}")
    for alike in (designs[:1], designs[1:]):
        weighted = [design for design in alike if "weights" in design]
        unit = max((design["weights"].max() for design in weighted), default=1)
        for design in weighted:
            design["weights"] = design["weights"] / unit


def _rows(
    values: Floats, design: dict[str, Any], name: str, unevenness: Any, notes: list[str]
) -> tuple[Rows, Any, Floats]:
    """Return the rows, those of them that can be used, and the repeats of those."""
    length = len(values)
    weight = square = counts = np.broadcast_to(1.0, length)
    if "weights" in design:
        weight = design["weights"]
        square = weight**2 if unevenness is None else weight**2 * unevenness
    if "counts" in design:
        counts = as_weights(design["counts"], length, f"counts of {name}", whole=unevenness is None)
        weight, square = weight * counts, square * counts
    unusable = {}
    if "weights" in design:
        unusable["weight 0"] = (square == 0) & (counts > 0)
    if values.shape[1] > 1:
        unusable["no value of any marker"] = np.isnan(values).all(axis=1) & (square > 0)
    keep: Any = square > 0 if "counts" in design else slice(None)
    for reason, mask in unusable.items():
        if mask.any():
            notes.append(f"Left out {plural(counts[mask].sum(), 'row')} of {name} with {reason}.")
            keep = ~mask if isinstance(keep, slice) else keep & ~mask
    if not isinstance(keep, slice) and not len(keep := np.flatnonzero(keep)):
        raise InputError(f"{name} has no usable row: each has weight 0 or no value.")
    return Rows(values, weight, square), keep, counts[keep]


def _alone(codes: Ints, first: int) -> Ints:
    """Give each row without a label a code of its own, from `first` on."""
    return np.where(codes < 0, first + np.cumsum(codes < 0) - 1, codes)


def _individuals(design: dict[str, Any], name: str, keep: Any = slice(None)) -> Ints | None:
    if "individuals" not in design:
        return None
    codes, labels = factorise(design["individuals"], f"individuals of {name}")
    return _alone(codes, len(labels))[keep]


def _clusters(designs: list[dict[str, Any]], names: list[str]) -> list[Ints | None]:
    """Return each sample's units. A cluster may span the groups, but an individual cannot."""
    found: list[Ints | None] = [None] * len(designs)
    for places in (range(1), range(1, len(designs))):
        spanning = [i for i in places if "clusters" in designs[i]]
        columns = [designs[i]["clusters"] for i in spanning]
        coded, labels = common_codes(columns, [f"clusters of {names[i]}" for i in spanning])
        used = len(labels)
        for i in places:
            if i in spanning:
                found[i] = codes = _alone(coded[spanning.index(i)], used)
            elif (people := _individuals(designs[i], names[i])) is not None:
                found[i] = codes = people + used
            else:
                continue
            used = max(used, int(codes.max()) + 1)
    return found


def _labelled(design: dict[str, Any], key: str, keep: Any) -> tuple[Ints | None, list[Any]]:
    """Return the codes and labels of strata or samples, which every used row must have."""
    if key not in design:
        return None, []
    codes, labels = factorise(design[key], key)
    present, codes = np.unique(codes[keep], return_inverse=True)
    if present[0] < 0:
        counts = np.asarray(design["counts"])[keep] if "counts" in design else None
        lacking = plural(np.bincount(codes, counts)[0], "mixed row")
        raise InputError(f"{key} has no label for {lacking}; label them or leave them out.")
    return codes, [labels[code] for code in present]


def _batch_codes(designs: list[dict[str, Any]], names: list[str]) -> tuple[list[Any], list[Any]]:
    given = ["batches" in design for design in designs]
    if not any(given):
        return [None] * len(designs), []
    if not all(given):
        raise InputError(
            f"{names[given.index(False)]} has no batches; the mixed sample and every group need "
            "them, so that each batch meets its own controls. Use unmix.Sample(..., batches=)."
        )
    codes, labels = common_codes(
        [d["batches"] for d in designs], [f"batches of {n}" for n in names]
    )
    for code, name in zip(codes, names, strict=True):
        if code.min() < 0:
            raise InputError(
                f"batches has no label for {plural((code < 0).sum(), 'row')} of {name}."
            )
    return codes, labels


def _unseen_categories(markers: Markers) -> list[str]:
    notes = []
    for j, labels in markers.categories.items():
        column = markers.values[0][:, j]
        known = np.concatenate([values[:, j] for values in markers.values[1:]])
        unseen = np.setdiff1d(column[~np.isnan(column)], known).astype(int)
        if len(unseen):
            names = ", ".join(repr(labels[code]) for code in unseen[:8])
            notes.append(
                f"No reference has the categories {names}{', ...' * (len(unseen) > 8)}; "
                "mixed rows with them are kept, and the category favours no group."
            )
    return notes
