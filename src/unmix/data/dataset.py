"""The mixed sample and the references of `estimate`, checked and weighted."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError, Ints, plural
from unmix._terms import either, item, setting, term
from unmix.data.design import cluster_codes, crossed_codes
from unmix.data.limits import apply_limits, as_limits
from unmix.data.markers import Schema
from unmix.data.reading import Measurements, read_samples
from unmix.data.rows import FOLDS, Rows
from unmix.data.sample import SPLITS, Known, Reduced, Sample, Study
from unmix.data.weighting import as_totals, once_each, post_stratified, weighted_by_sample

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
    origin: Ints | slice  # the user's row behind each mixed row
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
    schema: Schema
    strata: list[Any] = field(default_factory=list)  # the labels behind `Rows.stratum`
    sources: list[Any] = field(default_factory=list)  # the labels behind `Rows.source`
    unsampled: list[Hashable] = field(default_factory=list)  # groups without references, as given
    references_by_sample: list[Rows] | None = None  # a labelled subset, weighted as `by_sample`

    @property
    def categorical(self) -> Any:
        """Whether each marker is categorical."""
        return np.array([j in self.categories for j in range(len(self.markers))])


class _Used(NamedTuple):
    """The rows of one sample that count."""

    read: Measurements
    rows: Rows
    places: Any  # of the rows among those read
    counts: Floats | None  # their repeats


def make_dataset(mixed: Sample, splits: dict[str, Any], plan: Study) -> Dataset:
    """Check the samples. `splits` may hold the strata and the by of the mixed one."""
    unsampled = [k for k, rows in plan.references.items() if getattr(rows, "values", None) is None]
    labels = sorted((label for label in plan.references if label not in unsampled), key=str)
    mixed = replace(mixed, **{key: value for key, value in splits.items() if value is not None})
    given = [mixed, *(plan.references[label] for label in labels)]
    names = [term("mixed"), *(item("references", label) for label in labels)]
    subset = plan.sampling != "by_group"
    read = read_samples(given, names, categorical=plan.categorical, empty=subset)
    _check_options(given, read, plan)
    schema, notes = read[0].schema, read[0].notes
    markers = list(schema.names if schema.named else range(len(schema.names)))
    limits = as_limits(replace(schema, names=tuple(markers)), plan.limits)
    # The groups keep their weights' proportions to each other, and to the mixed rows' if all are
    # weighted to totals together.
    alike = [read] if subset and plan.totals is not None else [read[:1], read[1:]]
    units = [_largest_weight(samples) for samples in alike for _ in samples]
    used = [_usable(*each, notes) for each in zip(read, given, units, strict=True)]
    real = [0 if isinstance(s, Known) else u.counts for s, u in zip(given, used, strict=True)]
    notes[:0] = apply_limits(markers, [each.rows for each in used], real, limits)
    sizes = [len(u.rows) if u.counts is None else round(u.counts.sum()) for u in used]

    surveyed = len(used) if subset else 1
    batch, batches = _batches(used)
    source, sources = _sources(used)
    stratum, strata = _split(used, surveyed, "strata", plan.totals is not None)
    sample, samples = _segments(used, surveyed)
    people = [_individuals(each) for each in used]
    cluster = _clusters(used[:surveyed], people) + _clusters(used[surveyed:], people[surveyed:])
    every = [
        Rows(u.rows.values, u.rows.weight, u.rows.square, *codes)
        for u, *codes in zip(used, cluster, stratum, batch, source, sample, strict=True)
    ]
    members = [n if p is None else len(np.unique(p)) for n, p in zip(sizes, people, strict=True)]
    sample_rows = None if sample[0] is None else np.rint(np.bincount(sample[0], used[0].counts))

    origin = _followed(read[0].origin, used[0].places)
    if plan.classifier is not None or schema.categories or len(markers) > 1:
        # Repeats of a row must reach every fold, as that many separate rows would. But entries of
        # several markers come with their scores.
        scored = isinstance(mixed, Reduced) and len(markers) > 1
        for place in range(scored, len(used)):
            if used[place].counts is not None:
                every[place], pieces = every[place].split_repeats(FOLDS)
                people[place] = None if (who := people[place]) is None else who[pieces]
                origin = origin if place else _followed(origin, pieces)
    totals = as_totals(plan.totals, strata)
    pooled = list(map(once_each, every, people))
    pooled[:surveyed] = post_stratified(pooled[:surveyed], totals, strata)
    by_sample = []
    if samples:
        within = [
            once_each(r, p if p is None or r.sample is None else p * (len(samples) + 1) + r.sample)
            for r, p in zip(every[:surveyed], people, strict=False)
        ]
        by_sample = weighted_by_sample(within, totals, strata, samples)
    split = read[0].origin
    return Dataset(
        labels=labels,
        markers=markers,
        categories=schema.categories,
        references=pooled[1:],
        mixed=replace(pooled[0], sample=None),
        origin=origin,
        length=len(read[0].values) if isinstance(split, slice) else int(split.max()) + 1,
        batches=batches,
        samples=samples,
        sample=every[0].sample,
        by_sample=replace(by_sample[0], sample=None) if by_sample else None,
        has_missing=len(markers) > 1 and any(np.isnan(rows.values).any() for rows in every),
        options={key for each in read for key in each.design},
        rows=dict(zip([None, *labels], sizes, strict=True)),
        members=members,
        sample_rows=None if sample_rows is None else sample_rows.astype(int),
        limits=limits,
        reduced=isinstance(mixed, Reduced),
        notes=notes + _unseen_categories(read),
        schema=schema,
        strata=strata,
        sources=sources,
        unsampled=unsampled,
        references_by_sample=by_sample[1:] if any(s is not None for s in sample[1:]) else None,
    )


def _followed(first: Ints | slice, second: Ints | slice) -> Ints | slice:
    """Return the one index that picks what two pick in turn. A slice picks everything."""
    return second if isinstance(first, slice) else first[second]


def _check_options(given: list[Sample], read: list[Measurements], plan: Study) -> None:
    """Refuse options on a sample that cannot use them."""
    if "sources" in read[0].design:
        raise InputError(
            "mixed has sources, which say where references come from. Put them on the references, "
            f"or pass {term('by')} to get the shares of each of its years or sites."
        )
    subset, sampling = plan.sampling != "by_group", setting("sampling", plan.sampling)
    for sample, each in zip(given[1:], read[1:], strict=True):
        if subset and "sources" in each.design:
            raise InputError(
                f"{each.name} has sources, but with {sampling} the labelled rows "
                "come from the mixed rows' own population and cannot drift; leave sources out."
            )
        for key in SPLITS:
            if getattr(sample, key) is not None and not (subset and key in read[0].design):
                raise InputError(
                    f"{each.name} has {key}, which references can have only if the mixed rows "
                    "do too and sampling is 'random' or 'by_score'; leave it out."
                )
    if subset and len({"weights" in each.design for each in read if len(each.values)}) > 1:
        raise InputError(
            f"With {sampling} the labelled rows describe the population too, so "
            "they need the same weighting as the mixed rows. Give every sample its weights."
        )


def _largest_weight(samples: list[Measurements]) -> float:
    return max((each.weights.max() for each in samples if each.weights is not None), default=1.0)


def _usable(read: Measurements, given: Sample, unit: float, notes: list[str]) -> _Used:
    """Copy the rows that count, with their weights in some unit, and note those that do not."""
    values = np.array(read.matrix, dtype=np.float64, order="C")
    weight = square = counts = np.broadcast_to(1.0, len(values))
    unusable = {}
    if read.weights is not None:
        weight = read.weights / unit
        square = weight**2
        if isinstance(given, Reduced) and given.is_uneven:
            square *= np.asarray(given.unevenness)[read.origin]
    if read.counts is not None:
        counts = read.counts
        weight, square = weight * counts, square * counts
    if read.weights is not None:
        unusable["weight 0"] = (square == 0) & (counts > 0)
    if values.shape[1] > 1:
        unusable["no value of any marker"] = np.isnan(values).all(axis=1) & (square > 0)
    keep: Any = slice(None) if read.counts is None else square > 0
    for reason, mask in unusable.items():
        if mask.any():
            lost = plural(counts[mask].sum(), "row")
            notes.append(f"Left out {lost} of {read.name} with {reason}.")
            keep = ~mask if isinstance(keep, slice) else keep & ~mask
    if not isinstance(keep, slice) and not len(keep := np.flatnonzero(keep)):
        raise InputError(f"{read.name} has no usable row: each has weight 0 or no value.")
    rows = Rows(values[keep], weight[keep], square[keep])
    return _Used(read, rows, keep, None if read.counts is None else counts[keep])


def _option(used: list[_Used], key: str) -> tuple[list[int], list[Any], list[str]]:
    """Return the samples that have an option, its columns there, and what messages call them."""
    having = [place for place, each in enumerate(used) if key in each.read.design]
    titles = [f"{key} of {used[place].read.name}" for place in having]
    return having, [used[place].read.design[key] for place in having], titles


def _coded(used: list[_Used], key: str) -> tuple[list[Ints | None], list[Any]]:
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


def _batches(used: list[_Used]) -> tuple[list[Ints | None], list[Any]]:
    codes, labels = _coded(used, "batches")
    for each, own in zip(used, codes, strict=True):
        if labels and own is None:
            raise InputError(
                f"{each.read.name} has no batches; the mixed sample and every group need them, "
                "so that each batch meets its own controls."
                + either(" Use unmix.Sample(..., batches=).", "")
            )
    return codes, labels


def _sources(used: list[_Used]) -> tuple[list[Ints | None], list[Any]]:
    codes, labels = _coded(used, "sources")
    if labels and all(own is None or own.min() == own.max() for own in codes):
        raise InputError(
            f"sources gives each group's references only one source, such as {labels[0]!r}, and "
            "it takes two to show how far a group moves; leave sources out."
        )
    return codes, labels


def _split(
    used: list[_Used], surveyed: int, key: str, needed: bool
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


def _is_labelled(each: _Used, key: str) -> bool:
    _, columns, titles = _option([each], key)
    return bool(crossed_codes(columns, titles)[1])


def _segments(used: list[_Used], surveyed: int) -> tuple[list[Ints | None], list[Any]]:
    """Code `by`. Its labels are those of the mixed rows; any other segment is -1."""
    codes, labels = _split(used, surveyed, "by", False)
    if len(labels) > MOST_SAMPLES:
        raise InputError(f"by has {len(labels):,} labels; at most {MOST_SAMPLES:,} may be.")
    if codes[0] is None or (present := np.bincount(codes[0], minlength=len(labels)) > 0).all():
        return codes, labels
    rank = np.where(present, present.cumsum() - 1, -1)
    labels = [label for label, kept in zip(labels, present, strict=True) if kept]
    return [None if own is None else rank[own] for own in codes], labels


def _alone(codes: Ints, first: int) -> Ints:
    """Give each row without a label a code of its own, from `first` on."""
    return np.where(codes < 0, first + np.cumsum(codes < 0) - 1, codes)


def _individuals(each: _Used) -> Ints | None:
    _, columns, titles = _option([each], "individuals")
    codes, labels = crossed_codes(columns, titles)
    return _alone(codes[0], len(labels))[each.places] if codes else None


def _clusters(used: list[_Used], people: list[Ints | None]) -> list[Ints | None]:
    """Return each sample's units. A cluster may span the samples, but an individual cannot."""
    having, columns, titles = _option(used, "clusters")
    coded, count = cluster_codes(columns, titles)
    found: list[Ints | None] = []
    for place, (each, who) in enumerate(zip(used, people, strict=False)):
        codes = None if who is None else who + count
        if place in having:
            codes = _alone(coded[having.index(place)], count)[each.places]
        found.append(codes)
        count = count if codes is None else max(count, int(codes.max()) + 1)
    return found


def _unseen_categories(read: list[Measurements]) -> list[str]:
    notes = []
    for j, labels in read[0].schema.categories.items() if len(read) > 1 else ():
        column = read[0].matrix[:, j]
        known = np.concatenate([each.matrix[:, j] for each in read[1:]])
        unseen = np.setdiff1d(column[~np.isnan(column)], known).astype(int)
        if len(unseen):
            names = ", ".join(repr(labels[code]) for code in unseen[:8])
            notes.append(
                f"No reference has the categories {names}{', ...' * (len(unseen) > 8)}; "
                "mixed rows with them are kept, and the category favours no group."
            )
    return notes
