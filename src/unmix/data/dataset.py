"""The mixed sample and the references of `estimate`, checked and weighted."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, plural, require_finite
from unmix._terms import item, setting, term
from unmix.data.coding import (
    UsedRows,
    batch_codes,
    individual_codes,
    sample_codes,
    source_codes,
    split_codes,
    unit_codes,
)
from unmix.data.columns import factorise
from unmix.data.limits import apply_limits, as_limits
from unmix.data.markers import Schema
from unmix.data.reading import Measurements, read_samples
from unmix.data.rows import FOLDS, Rows
from unmix.data.sample import SPLITS, Known, Reduced, Sample, Study
from unmix.data.weighting import as_totals, once_each, post_stratified, weighted_by_sample

MOST_GROUPS = 50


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

    def encode_rows(self, rows: Any) -> Floats:
        """Return further rows as (rows, markers), coded, rounded and pooled as these were."""
        values, markers = np.array(self.schema.encode(rows, "rows"), np.float64), len(self.markers)
        if values.ndim > 2 or (markers > 1 and values.shape[-1:] != (markers,)):
            raise InputError(f"rows must have shape (rows, {markers}), not {values.shape}.")
        values = self.schema.recorded(values.reshape(-1, markers))
        require_finite(values[np.isinf(values)], "rows")
        for j, (low, high) in self.limits.items():
            values[:, j] = values[:, j].clip(low, high)
        return values

    def encode_batches(self, batches: Any, rows: int) -> Ints | None:
        """Return the place in `batches` of each further row's batch, if there are any."""
        if not self.batches and batches is None:
            return None
        codes, labels = factorise([] if batches is None else batches, "batches")
        if len(codes) != rows or (codes < 0).any() or set(labels) - set(self.batches):
            raise InputError(
                "batches must give each new row one of the batches of the references, which "
                f"are {self.batches[:20]}."
            )
        return np.array([self.batches.index(label) for label in labels], dtype=np.intp)[codes]


def make_dataset(mixed: Sample, splits: dict[str, Any], study: Study) -> Dataset:
    """Check the samples. `splits` may hold the strata and the by of the mixed one."""
    unsampled = [k for k, rows in study.references.items() if getattr(rows, "values", None) is None]
    labels = sorted((label for label in study.references if label not in unsampled), key=str)
    mixed = replace(mixed, **{key: value for key, value in splits.items() if value is not None})
    given = [mixed, *(study.references[label] for label in labels)]
    names = [term("mixed"), *(item("references", label) for label in labels)]
    subset = study.sampling != "by_group"
    read = read_samples(given, names, categorical=study.categorical, empty=subset)
    _check_options(given, read, study)
    schema, notes = read[0].schema, read[0].notes
    markers = list(schema.names if schema.named else range(len(schema.names)))
    limits = as_limits(replace(schema, names=tuple(markers)), study.limits)
    # The groups keep their weights' proportions to each other, and to the mixed rows' if all are
    # weighted to totals together.
    alike = [read] if subset and study.totals is not None else [read[:1], read[1:]]
    units = [_largest_weight(samples) for samples in alike for _ in samples]
    used = [_usable(*each, notes) for each in zip(read, given, units, strict=True)]
    real = [0 if isinstance(s, Known) else u.counts for s, u in zip(given, used, strict=True)]
    notes[:0] = apply_limits(markers, [each.rows for each in used], real, limits)
    sizes = [len(u.rows) if u.counts is None else round(u.counts.sum()) for u in used]

    surveyed = len(used) if subset else 1
    batch, batches = batch_codes(used)
    source, sources = source_codes(used)
    stratum, strata = split_codes(used, surveyed, "strata", study.totals is not None)
    sample, samples = sample_codes(used, surveyed)
    people = [individual_codes(each) for each in used]
    cluster = unit_codes(used[:surveyed], people) + unit_codes(used[surveyed:], people[surveyed:])
    every = [
        Rows(u.rows.values, u.rows.weight, u.rows.square, *codes)
        for u, *codes in zip(used, cluster, stratum, batch, source, sample, strict=True)
    ]
    members = [n if p is None else len(np.unique(p)) for n, p in zip(sizes, people, strict=True)]
    sample_rows = None if sample[0] is None else np.rint(np.bincount(sample[0], used[0].counts))

    origin = _followed(read[0].origin, used[0].places)
    if study.classifier is not None or schema.categories or len(markers) > 1:
        # Repeats of a row must reach every fold, as that many separate rows would. But entries of
        # several markers come with their scores.
        scored = isinstance(mixed, Reduced) and len(markers) > 1
        for place in range(scored, len(used)):
            if used[place].counts is not None:
                every[place], pieces = every[place].split_repeats(FOLDS)
                people[place] = None if (who := people[place]) is None else who[pieces]
                origin = origin if place else _followed(origin, pieces)
    totals = as_totals(study.totals, strata)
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


def _check_options(given: list[Sample], read: list[Measurements], study: Study) -> None:
    """Refuse options on a sample that cannot use them."""
    if "sources" in read[0].design:
        raise InputError(
            "mixed has sources, which say where references come from. Put them on the references, "
            f"or pass {term('by')} to get the shares of each of its years or sites."
        )
    subset, sampling = study.sampling != "by_group", setting("sampling", study.sampling)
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


def _usable(read: Measurements, given: Sample, unit: float, notes: list[str]) -> UsedRows:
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
    return UsedRows(read, rows, keep, None if read.counts is None else counts[keep])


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
