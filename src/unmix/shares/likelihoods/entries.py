"""A lazy mixed sample with several markers or a design, as exact sums over rows that score alike.

A first pass draws a pilot sample, which settles the parts and the groups' weights in the score. A
second scores every row and adds it to the entry of its labels, part, cell and range of scores.
It is repeated if all the rows call for other weights than the pilot did.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_numbers, as_weights
from unmix._chunks import CHUNK_VALUES, Chunk, Stream, join
from unmix._codes import combinations, one_of_each
from unmix.data.columns import factorise
from unmix.data.dataset import Dataset, make_dataset
from unmix.data.markers import Schema, require_usable
from unmix.data.rows import sums_by
from unmix.data.sample import SPLITS, Reduced, Sample, Study
from unmix.scores.reading import Reading, softmax
from unmix.shares.likelihoods.parts import Part, Prepared, read_dataset
from unmix.shares.likelihoods.scoring import score

PILOT_ROWS = 2**16
MOST_ENTRIES = 2**20
_LEVELS = 16  # of the likeliest group's probability
# Sums are exact for the groups' weights that they were made with. If the logarithms of those that
# the analysis wants differ by less than this, a mean score is off by about 1e-5 at most.
_CLOSE_WEIGHTS = 0.05
_LABELS = ("by", "strata", "batches")


class CannotStream(Exception):
    """The rows are needed in memory after all. The text names what needs them."""


class _Pilot(NamedTuple):
    """The rows that drew the lowest lots, in their own order, and how many rows there were."""

    chunk: Chunk
    lots: Floats
    rows: int


class _Entries(NamedTuple):
    """For each entry: one of its rows, what its rows have in common, and their sums.

    The sums are of counts, weights, squared weights and then weighted scores.
    """

    chunk: Chunk
    kinds: Ints
    sums: Floats


def read_entries(stream: Stream, study: Study) -> Prepared:
    """Read the stream twice, and return the dataset of its entries."""
    study = study.declaring(stream.categorical)
    most = min(PILOT_ROWS, CHUNK_VALUES // len(stream.types))
    pilot = stream.reduce(partial(_draw, most), partial(_lowest, most))
    if pilot.rows <= most:
        return Prepared(make_dataset(*_sample(stream, pilot.chunk, pilot.chunk.options), study))
    trial = _rough_dataset(stream, pilot.chunk, pilot.chunk.options | {"by": None}, study)
    readings = read_dataset(trial, study.classifier, study.sampling != "by_group")
    unit = float(np.max(pilot.chunk.options.get("weights", 1.0)))
    tally = _Tally(trial.schema, trial.limits, trial.batches, readings.parts, None, unit)
    if all(part.cells.kind == "bins" for part in readings.parts):
        # Bins of one marker are exact for any weights of the groups, and any row of a bin serves.
        dataset, shown = _datasets(stream, stream.reduce(tally, _add), pilot.chunk, study)
        return Prepared(dataset, None, shown)
    as_many = replace(trial.mixed, square=trial.mixed.square * (most / pilot.rows))
    weights = np.log(score(as_many, readings).weights)
    for _ in range(2):
        entries = stream.reduce(replace(tally, log_weights=weights), _add)
        dataset, shown = _datasets(stream, entries, pilot.chunk, study)
        kinds, sums = entries.kinds[dataset.origin], entries.sums[dataset.origin]
        logits = np.log(sums[:, 3:] / sums[:, 1:2] + 1e-300) - weights
        readings = replace(readings, mixed=Reading(logits), cells=kinds[:, 1], part=kinds[:, 0] - 1)
        used, weights = weights, np.log(score(dataset.mixed, readings).weights)
        if np.ptp(weights - used) < _CLOSE_WEIGHTS:
            break
    return Prepared(dataset, readings, shown)


def _datasets(
    stream: Stream, entries: _Entries, pilot: Chunk, study: Study
) -> tuple[Dataset, Dataset]:
    """Return the datasets of the entries and of the pilot rows."""
    # One table holds both, so that categories have the same codes in both.
    table = join([entries.chunk, pilot])
    counts, mass, squares = np.pad(entries.sums[:, :3], ((0, pilot.rows), (0, 0))).T
    design = table.options | {"counts": counts}
    if "weights" in design:
        design["weights"] = mass / np.maximum(counts, 1)
        design["unevenness"] = counts * squares / np.where(mass > 0, mass, 1) ** 2
    dataset = make_dataset(*_sample(stream, table, design, Reduced), study)
    drawn = table.options.get("counts", 1.0) * (np.arange(table.rows) >= len(entries.sums))
    return dataset, _rough_dataset(stream, table, table.options | {"counts": drawn}, study)


def _sample(
    stream: Stream, chunk: Chunk, options: dict[str, Any], kind: type[Sample] = Sample
) -> tuple[Sample, dict[str, Any]]:
    design = {key: column for key, column in options.items() if key not in SPLITS}
    return kind(stream.values(chunk), **design), {key: options.get(key) for key in SPLITS}


def _rough_dataset(stream: Stream, chunk: Chunk, options: dict[str, Any], study: Study) -> Dataset:
    """Return the dataset of pilot rows, without totals if they miss a stratum."""
    try:
        return make_dataset(*_sample(stream, chunk, options), study)
    except InputError:
        labelled = options | {"strata": None}
        return make_dataset(*_sample(stream, chunk, labelled), replace(study, totals=None))


def _draw(most: int, chunk: Chunk) -> _Pilot:
    lots = np.random.default_rng(chunk.number).random(chunk.rows)
    # Rows that do not count are drawn last.
    lots += _factor(chunk, "weights") * _factor(chunk, "counts") == 0
    kept = _places_of_lowest(lots, most)
    return _Pilot(chunk.take(kept), lots[kept], chunk.rows)


def _lowest(most: int, pilots: list[_Pilot]) -> _Pilot:
    lots = np.concatenate([pilot.lots for pilot in pilots])
    kept = _places_of_lowest(lots, most)
    chunk = join([pilot.chunk for pilot in pilots]).take(kept)
    return _Pilot(chunk, lots[kept], sum(pilot.rows for pilot in pilots))


def _places_of_lowest(lots: Floats, most: int) -> Ints:
    return np.arange(len(lots)) if len(lots) <= most else np.sort(lots.argpartition(most)[:most])


def _factor(chunk: Chunk, key: str) -> Floats:
    """Return the checked weights or counts of a chunk, in which all may be 0."""
    if key not in chunk.options:
        return np.ones(chunk.rows)
    factor = as_numbers(chunk.options[key], f"{key} of mixed")
    if not factor.any():
        return np.zeros(chunk.rows)
    name = f"{key} of mixed, in one of its chunks,"
    return as_weights(factor, chunk.rows, name, whole=key == "counts")


@dataclass(frozen=True)
class _Tally:
    """Turns a chunk into entries. `log_weights` are the groups', or None for bins of one marker."""

    schema: Schema
    limits: dict[int, tuple[float, float]]
    batches: list[Any]
    parts: list[Part]
    log_weights: Floats | None
    unit: float  # of the rows' weights

    def __call__(self, chunk: Chunk) -> _Entries:
        values = self._values(chunk)
        counts, weight = _factor(chunk, "counts"), _factor(chunk, "weights") / self.unit
        # What the notes count must be the same throughout an entry.
        flags = [counts > 0, weight > 0]
        for j, (low, high) in self.limits.items():
            flags.append((values[:, j] <= low) | (values[:, j] >= high))
            np.clip(values[:, j], low, high, out=values[:, j])
        groups = 0 if self.log_weights is None else len(self.log_weights)
        kinds = np.zeros((3 + len(flags), chunk.rows), dtype=np.intp)
        sums = np.zeros((3 + groups, chunk.rows))
        kinds[3:], sums[0], sums[1] = flags, counts, counts * weight
        sums[2] = sums[1] * weight
        missing = np.isnan(values.T)
        left = (sums[1] > 0) & ~missing.all(axis=0)
        batch = _coded(chunk.options["batches"], self.batches) if self.batches else None
        for place, part in enumerate(self.parts, 1):
            own = left & ~missing[part.markers].any(axis=0) & (batch == part.batch)
            if not own.any():
                continue
            rows: Any = slice(None) if own.all() else np.flatnonzero(own)
            reading, cells = part.read(values[rows])
            left, kinds[0, rows] = left & ~own, place
            if self.log_weights is None:
                assert reading.index is not None
                kinds[1, rows] = reading.index
                continue
            scores = softmax(reading.logits + self.log_weights).T
            level = (scores.max(axis=0) * _LEVELS).astype(np.intp) * groups + scores.argmax(axis=0)
            kinds[1, rows], sums[3:, rows] = cells, scores * sums[1, rows]
            kinds[2, rows] = level * groups + reading.logits.argmax(axis=1)
        if left.any():
            raise CannotStream("a very rare batch or set of missing markers")
        return _grouped(_Entries(chunk, kinds.T, sums.T))

    def _values(self, chunk: Chunk) -> Floats:
        coded = self.schema.encode(chunk.columns, "mixed")
        values = np.array(coded, dtype=np.float64).reshape(chunk.rows, len(chunk.columns))
        require_usable(values, self.schema, "mixed, in one of its chunks,")
        return self.schema.recorded(values)


def _coded(column: Any, known: list[Any]) -> Ints:
    """Return each label's place among known ones: -1 if it is missing, and one past for others."""
    codes, labels = factorise(column, "mixed")
    places = {label: place for place, label in enumerate(known)}
    return np.array([*(places.get(label, len(known)) for label in labels), -1])[codes]


def _add(parts: list[_Entries]) -> _Entries:
    chunks, kinds, sums = zip(*parts, strict=True)
    return _grouped(_Entries(join(chunks), np.concatenate(kinds), np.concatenate(sums)))


def _grouped(entries: _Entries) -> _Entries:
    """Join the entries that have the same kinds and labels."""
    chunk, kinds, sums = entries
    if not len(kinds):
        return _Entries(chunk.take([]), kinds, sums)
    labels = [factorise(chunk.options[k], k)[0] + 1 for k in _LABELS if k in chunk.options]
    key, span = combinations([*kinds.T, *labels], len(kinds))
    if span > MOST_ENTRIES:
        raise CannotStream("so many samples, strata or batches")
    member = one_of_each(key, span)
    return _Entries(chunk.take(member), kinds[member], sums_by(key, sums))
