"""Read the rows part by part: each batch, and each set of markers, against its own references."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from unmix._checks import Floats, InputError, Ints, plural
from unmix._terms import either
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows
from unmix.scores.choice import fit_learner
from unmix.scores.reading import Learner, Reading
from unmix.shares.likelihoods.cells import Partition, cell_count, mid_ranks
from unmix.shares.likelihoods.moments import Scored

LEAST_REFERENCES = 2
_MOST_SCORES = 4000  # parts times groups: the references' errors take its square in memory
_MOST_EXAMINED = 2**16  # mixed rows whose markers are compared with the references'


@dataclass(frozen=True)
class Part:
    """A batch and a set of markers, with its score. A row belongs to the first that it fits."""

    markers: Any  # which columns
    batch: int | None
    learner: Learner | None  # None if fewer than two groups have rows to learn from
    learnt: Any  # which groups have
    cells: Partition

    def read(self, values: Floats) -> tuple[Reading, Ints]:
        """Read rows that have all the dataset's columns; also return the cell of each entry."""
        values = values if self.markers.all() else values[:, self.markers]
        reading = _read(self.learner, self.learnt, values)
        if self.cells.kind != "bins":
            reading = reading.by_row()
        return reading, self.cells.of(values, reading)


class Examined(NamedTuple):
    """The several markers of the largest part, with the logits of its rows."""

    references: list[Scored]
    mixed: Rows
    logits: Floats
    categorical: Any


@dataclass(frozen=True)
class Readings:
    """Every row's log densities. In `references`, the `scores` are still such logits."""

    parts: list[Part]
    references: list[Scored]
    mixed: Reading
    cells: Ints  # of each entry of `mixed`
    part: Ints  # of each mixed row
    examined: Examined | None

    def take(self, places: Ints) -> Readings:
        """Return the readings with only some of the mixed rows."""
        mixed, cells = self.mixed, self.cells
        if mixed.index is None:
            mixed, cells = Reading(mixed.logits[places]), cells[places]
        else:
            mixed = replace(mixed, index=mixed.index[places])
        return Readings(self.parts, self.references, mixed, cells, self.part[places], None)


class Prepared(NamedTuple):
    """A dataset and, if its mixed rows were only summed, their readings and a sample of them."""

    dataset: Dataset
    readings: Readings | None = None
    pilot: Dataset | None = None


def read_dataset(dataset: Dataset, classifier: Any, subset: bool) -> Readings:
    """Learn a score for each part, and read its references and its mixed rows.

    In a labelled `subset`, a group may have too few rows to learn from.
    """
    groups, mixed = len(dataset.references), dataset.mixed
    plan = _plan(dataset, subset)
    if len(plan) * groups > _MOST_SCORES:
        raise InputError(
            f"{len(plan):,} batches or patterns of missing values with {groups} groups are too "
            f"many: their product may be at most {_MOST_SCORES:,}. Split the study."
        )
    batches = [None if mixed.batch is None else int(mixed.batch[p[1]][0]) for p in plan]
    total = sum(rows.units() for rows in dataset.references)
    count = cell_count(total / len(set(batches)), groups)
    parts, pieces = [], []
    for place, ((markers, _, usable), batch) in enumerate(zip(plan, batches, strict=True)):
        part, references = _learn_part(dataset, classifier, markers, batch, usable, count)
        parts.append(part)
        pieces.append([replace(each, part=each.part + place) for each in references])
    read = [part.read(mixed.values[p[1]]) for part, p in zip(parts, plan, strict=True)]
    largest = int(np.argmax([len(reading.logits) for reading, _ in read]))
    examined = _examined(dataset, *plan[largest][:2], pieces[largest], read[largest][0])
    if len(plan) == 1:
        return Readings(parts, pieces[0], *read[0], np.broadcast_to(0, len(mixed)), examined)
    logits, cells = np.empty((len(mixed), groups)), np.empty(len(mixed), dtype=np.intp)
    places = np.empty(len(mixed), dtype=np.intp)
    for place, ((_, chosen, _), (reading, own)) in enumerate(zip(plan, read, strict=True)):
        logits[chosen], places[chosen] = reading.by_row().logits, place
        cells[chosen] = own if reading.index is None else own[reading.index]
    references = list(map(_joined, zip(*pieces, strict=True)))
    return Readings(parts, references, Reading(logits), cells, places, examined)


def read_rows(parts: list[Part], values: Floats, batch: Ints | None) -> Floats:
    """Return the logits of further rows; NaN for a row that fits no part."""
    logits = np.full((len(values), len(parts[0].learnt)), np.nan)
    left, missing = np.ones(len(values), dtype=bool), np.isnan(values)
    for part in parts:
        own = left & ~missing[:, part.markers].any(axis=1) & (batch == part.batch)
        if own.any():
            logits[own], left = part.read(values[own])[0].by_row().logits, left & ~own
    return logits


def _learn_part(
    dataset: Dataset,
    classifier: Any,
    markers: Any,
    batch: int | None,
    usable: list[Ints],
    count: int,
) -> tuple[Part, list[Scored]]:
    """Learn one part's score and cells from the references at the places `usable`."""
    learnt = np.array(list(map(_independent, dataset.references, usable))) >= LEAST_REFERENCES
    rows = [
        _narrowed(each.take(places), markers).normalised()
        for each, places, enough in zip(dataset.references, usable, learnt, strict=True)
        if enough
    ] or [Rows(np.zeros((2, markers.sum())), np.full(2, 0.5), np.full(2, 0.25))]
    pooled, categorical = Rows.joined(rows), dataset.categorical[markers]
    learner, lone = None, len(markers) == 1
    if len(rows) > 1:
        learner = fit_learner(rows, categorical, classifier)
    logits = np.zeros((len(pooled), len(learnt)))
    if learner is not None:
        logits = _with_all_groups(learner.held_out.logits, learnt)
    reading = Reading(logits)
    if lone and classifier is None and not categorical[0]:
        reading = _read(learner, learnt, pooled.values)
    cells = Partition.cut(pooled, reading, count, lone and categorical[0])
    where = cells.of(pooled.values, reading)
    where = where if reading.index is None else where[reading.index]
    ends = np.cumsum([0, *map(len, rows)])
    own = iter(zip(rows, map(slice, ends[:-1], ends[1:]), strict=True))
    # A group without rows of its own is known only to be somewhere among the others' rows.
    vague = Rows(pooled.values, pooled.weight / len(rows), pooled.weight / len(rows) / 2)
    references = []
    for k, places in enumerate(usable):
        each, span = next(own) if learnt[k] else (vague, slice(None))
        rank = mid_ranks(cells.axis(each.values, logits[span], k), each.weight)
        origin = places if learnt[k] else np.arange(len(each))
        part = np.zeros(len(each), dtype=np.intp)
        references.append(Scored(each, logits[span], where[span], part, origin, rank))
    return Part(markers, batch, learner, learnt, cells), references


def _read(learner: Learner | None, learnt: Any, values: Floats) -> Reading:
    if learner is None:
        return Reading(np.zeros((len(values), len(learnt))))
    reading = learner.read(values)
    return replace(reading, logits=_with_all_groups(reading.logits, learnt))


def _with_all_groups(logits: Floats, learnt: Any) -> Floats:
    """Give a group that was not learnt the mean of the other groups' densities."""
    if learnt.all():
        return logits
    every = np.repeat(logsumexp(logits, axis=1, b=1 / learnt.sum())[:, None], len(learnt), axis=1)
    every[:, learnt] = logits
    return every


def _examined(
    dataset: Dataset, markers: Any, chosen: Any, references: list[Scored], reading: Reading
) -> Examined | None:
    if markers.sum() < 2:
        return None
    places, logits = np.arange(len(dataset.mixed))[chosen], reading.logits
    if len(places) > _MOST_EXAMINED:
        some = np.random.default_rng(0).choice(len(places), _MOST_EXAMINED, replace=False)
        places, logits = places[some], logits[some]
    mixed = _narrowed(dataset.mixed.take(places), markers).normalised()
    return Examined(references, mixed, logits, dataset.categorical[markers])


def _narrowed(rows: Rows, markers: Any) -> Rows:
    return replace(rows, values=rows.values[:, markers], batch=None)


def _joined(pieces: tuple[Scored, ...]) -> Scored:
    names = ("scores", "cells", "part", "origin", "rank")
    columns = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in names}
    rows = Rows.joined([_narrowed(piece.rows, []) for piece in pieces])
    sources = [piece.rows.source for piece in pieces if piece.rows.source is not None]
    return Scored(replace(rows, source=np.concatenate(sources) if sources else None), **columns)


def _plan(dataset: Dataset, subset: bool) -> list[tuple[Any, Any, list[Ints]]]:
    """Return each part's markers, its mixed rows, and the rows of each group that it can use."""
    mixed, references = dataset.mixed, dataset.references
    if mixed.batch is None:
        everyone = [np.arange(len(rows)) for rows in references]
        return _by_markers(dataset, slice(None), everyone, "", subset)
    plan = []
    for code in np.unique(mixed.batch):
        controls = [np.flatnonzero(rows.batch == code) for rows in references]
        where = f" in batch {dataset.batches[code]!r}"
        plan += _by_markers(dataset, np.flatnonzero(mixed.batch == code), controls, where, subset)
    return plan


def _by_markers(
    dataset: Dataset, chosen: Any, controls: list[Ints], where: str, subset: bool
) -> list[tuple[Any, Any, list[Ints]]]:
    """Split mixed rows by the markers that they have; rare patterns fall back on fewer markers.

    A part uses only the references that have all of its markers, so it does not matter how often
    a marker is missing in one sample or another.
    """
    for label, rows, places in zip(dataset.labels, dataset.references, controls, strict=True):
        if not subset and (count := _independent(rows, places)) < LEAST_REFERENCES:
            unit = "row" if rows.cluster is None else "cluster"
            advice = either(
                "If the references are a random subset, pass sampling='random'.",
                "Check its spelling, or --ignore it.",
            )
            raise InputError(
                f"Group {label!r} has {plural(count, f'reference {unit}')}{where}; at least "
                f"{LEAST_REFERENCES} are needed to tell how its members vary. {advice}"
            )
    if not dataset.has_missing:
        return [(np.ones(dataset.mixed.values.shape[1], dtype=bool), chosen, controls)]
    present = [~np.isnan(r.values[p]) for r, p in zip(dataset.references, controls, strict=True)]
    left = np.arange(len(dataset.mixed))[chosen]
    has = ~np.isnan(dataset.mixed.values[left])
    plan: list[tuple[Any, Any, list[Ints]]] = []
    while len(left):
        packed = np.packbits(has, axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        markers = has[first[counts.argmax()]].copy()
        while True:
            covered = has[:, markers].all(axis=1)
            usable = [
                p[ok[:, markers].all(axis=1)] for p, ok in zip(controls, present, strict=True)
            ]
            sizes = np.array(list(map(_independent, dataset.references, usable)))
            kept = np.array(
                [len(u) / len(p) if len(p) else 1 for u, p in zip(usable, controls, strict=True)]
            )
            enough = subset or sizes.min() >= LEAST_REFERENCES
            if markers.sum() == 1 and not enough:
                name = dataset.markers[int(markers.argmax())]
                raise InputError(
                    f"Some mixed rows{where} can only be judged by marker {name!r}, which group "
                    f"{dataset.labels[int(sizes.argmin())]!r} lacks; leave that marker out."
                )
            plenty = ((sizes >= 100) | (kept >= 0.3)).all() and enough
            common = covered.mean() >= (0.15 if len(plan) < 10 else 0.5)
            if markers.sum() == 1 or (plenty and common):
                break
            scarce = has.mean(axis=0) if plenty else present[int(kept.argmin())].mean(axis=0)
            markers[np.where(markers, scarce, np.inf).argmin()] = False
        plan.append((markers, left[covered], usable))
        left, has = left[~covered], has[~covered]
    return plan


def _independent(rows: Rows, places: Ints) -> int:
    """Count the clusters, or the rows with their repeats, at some places."""
    if rows.cluster is not None:
        return len(np.unique(rows.cluster[places]))
    return int(np.rint(rows.repeats()[places].sum()))
