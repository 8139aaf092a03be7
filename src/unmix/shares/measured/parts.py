"""Read the rows part by part: each batch, and each set of markers, against its own references."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import InputError, Ints, plural
from unmix.data.dataset import Dataset, make_dataset
from unmix.data.rows import Rows
from unmix.data.sample import Plan, Sample
from unmix.scores.choice import learn
from unmix.scores.reading import Reading, Scorer
from unmix.shares.measured.moments import Scored

LEAST_REFERENCES = 2
_MOST_SCORES = 4000  # parts times groups: the references' errors take its square in memory


@dataclass(frozen=True)
class Parts:
    """Every row's reading. In `references`, the `scores` are still logits."""

    references: list[Scored]
    mixed: Reading
    part: Ints  # of each mixed row
    count: int
    cell_count: int  # cells 0 and cell_count + 1 hold rows far beyond every reference


class PartReader(NamedTuple):
    """A part's markers, its batch and its score. A row belongs to the first part that it fits."""

    markers: Any
    batch: int | None
    scorer: Scorer


class Prepared(NamedTuple):
    """A study, its readings and, if the mixed rows were only summed, a random sample of them."""

    study: Dataset
    parts: Parts
    pilot: Dataset | None = None

    @classmethod
    def of(cls, mixed: Sample, splits: dict[str, Any], plan: Plan) -> Prepared:
        """Check and read samples that are in memory."""
        study = make_dataset(mixed, splits, plan)
        return cls(study, learn_parts(study, plan.classifier)[0])


def learn_parts(study: Dataset, classifier: Any) -> tuple[Parts, list[PartReader]]:
    """Learn a score for each part, and read its references and its mixed rows."""
    groups, mixed = len(study.references), study.mixed
    plan = _plan(study)
    if len(plan) * groups > _MOST_SCORES:
        raise InputError(
            f"{len(plan):,} batches or patterns of missing values with {groups} groups are too "
            f"many: their product may be at most {_MOST_SCORES:,}. Split the study."
        )
    total = sum(rows.units() for rows in study.references) / len(
        {_batch(mixed, p[1]) for p in plan}
    )
    cell_count = int(max(min(total / 6, max(min(0.6 * total**0.5, 20), 4 * groups)), groups + 2))
    cell_count += -cell_count % groups  # so that no cell spans a gap between two groups
    pieces: list[list[Scored]] = [[] for _ in range(groups)]
    readings, readers = [], []
    for part, (markers, chosen, usable) in enumerate(plan):
        rows = [
            _narrowed(reference.take(places), markers).normalised()
            for reference, places in zip(study.references, usable, strict=True)
        ]
        scorer = learn(rows, study.categorical[markers], cell_count, classifier, len(markers) == 1)
        ends = np.cumsum([0, *map(len, rows)])
        for k, own in enumerate(map(slice, ends[:-1], ends[1:])):
            logits, cells = scorer.held_out.logits[own], scorer.held_out.cells[own]
            labels = np.full(len(cells), part)
            pieces[k].append(
                Scored(rows[k], logits, cells, labels, usable[k], scorer.position[own])
            )
        readers.append(PartReader(markers, _batch(mixed, chosen), scorer))
        values = mixed.values[chosen]
        readings.append(scorer.read(values if markers.all() else values[:, markers]))
    if len(plan) == 1:
        return Parts(
            [p[0] for p in pieces], readings[0], np.broadcast_to(0, len(mixed)), 1, cell_count
        ), readers
    logits, cells = np.empty((len(mixed), groups)), np.empty(len(mixed), dtype=np.intp)
    labels = np.empty(len(mixed), dtype=np.intp)
    for part, ((_, chosen, _), reading) in enumerate(zip(plan, readings, strict=True)):
        reading = reading.by_row()
        logits[chosen], cells[chosen], labels[chosen] = reading.logits, reading.cells, part
    return Parts(
        [_joined(p) for p in pieces], Reading(logits, cells), labels, len(plan), cell_count
    ), readers


def _batch(mixed: Rows, chosen: Any) -> int | None:
    return None if mixed.batch is None else int(mixed.batch[chosen][0])


def _narrowed(rows: Rows, markers: Any) -> Rows:
    return replace(rows, values=rows.values[:, markers], batch=None)


def _joined(pieces: list[Scored]) -> Scored:
    names = ("scores", "cells", "part", "origin", "position")
    columns = {name: np.concatenate([getattr(piece, name) for piece in pieces]) for name in names}
    return Scored(Rows.joined([_narrowed(piece.rows, []) for piece in pieces]), **columns)


def _plan(study: Dataset) -> list[tuple[Any, Any, list[Ints]]]:
    """Return each part's markers, its mixed rows, and the rows of each group that it can use."""
    mixed, references = study.mixed, study.references
    if mixed.batch is None:
        everyone = [np.arange(len(rows)) for rows in references]
        return _by_markers(study, slice(None), everyone, "")
    plan = []
    for code in np.unique(mixed.batch):
        controls = [np.flatnonzero(rows.batch == code) for rows in references]
        where = f" in batch {study.batches[code]!r}"
        plan += _by_markers(study, np.flatnonzero(mixed.batch == code), controls, where)
    return plan


def _by_markers(
    study: Dataset, chosen: Any, controls: list[Ints], where: str
) -> list[tuple[Any, Any, list[Ints]]]:
    """Split mixed rows by the markers that they have; rare patterns fall back on fewer markers.

    A part uses only the references that have all of its markers, so it does not matter how often
    a marker is missing in one sample or another.
    """
    for label, rows, places in zip(study.labels, study.references, controls, strict=True):
        if (count := _independent(rows, places)) < LEAST_REFERENCES:
            unit = "row" if rows.cluster is None else "cluster"
            raise InputError(
                f"Group {label!r} has {plural(count, f'reference {unit}')}{where}; at least "
                f"{LEAST_REFERENCES} are needed to tell how its members vary. If the references "
                "are a random subset, from_counts gives an answer from their labels alone."
            )
    if not study.has_missing:
        return [(np.ones(study.mixed.values.shape[1], dtype=bool), chosen, controls)]
    present = [~np.isnan(r.values[p]) for r, p in zip(study.references, controls, strict=True)]
    left = np.arange(len(study.mixed))[chosen]
    has = ~np.isnan(study.mixed.values[left])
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
            sizes = np.array(list(map(_independent, study.references, usable)))
            kept = sizes / [len(p) for p in controls]
            enough = sizes.min() >= LEAST_REFERENCES
            if markers.sum() == 1 and not enough:
                name = study.markers[int(markers.argmax())]
                raise InputError(
                    f"Some mixed rows{where} can only be judged by marker {name!r}, which group "
                    f"{study.labels[int(sizes.argmin())]!r} lacks; leave that marker out."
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
