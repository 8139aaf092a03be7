"""The columns of a request, gathered from all its files."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmix._checks import InputError
from unmix.tables import limits
from unmix.tables.cells import Labels, Names, Numbers
from unmix.tables.request import DESIGN_OPTIONS, Request, Span
from unmix.tables.spelling import is_number, quoted
from unmix.tables.table import Reader, Table

if TYPE_CHECKING:
    from unmix.density import Summary

# A column's option, and its place among the uses of that option.
Key: TypeAlias = tuple[str, int]
Arrays: TypeAlias = dict[Key, NDArray[Any]]

VALUE, LABEL = ("--value", 0), ("--label", 0)
WEIGHT, COUNT = ("--weight", 0), ("--count", 0)
# Smaller groups are never summarised.
_LARGE_GROUP = 100_000


class Input(NamedTuple):
    """A file. With a `label`, all its rows have that one. It may lack the `optional` options."""

    file: str
    label: str | None = None
    optional: tuple[str, ...] = ()


@dataclass
class Columns:
    """Whole columns. Numbers are floats; labels are places in their `names`, and 0 is empty.

    Attributes
    ----------
    titles : dict
        Each column's name in the first file that has it.
    spans : dict
        The detection limits of the markers that have any, by title.
    origins : list of (file, index, row)
        Where each file starts: at which index of the arrays, and at which of its own rows.
    summaries : list of (label, Summary)
        Rows that were summarised instead of being held.
    """

    arrays: Arrays = field(default_factory=dict)
    titles: dict[Key, str] = field(default_factory=dict)
    names: dict[Key, Names] = field(default_factory=dict)
    spans: dict[str, Span] = field(default_factory=dict)
    origins: list[tuple[str, int, int]] = field(default_factory=list)
    summaries: list[tuple[int, Summary]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def keys(self, option: str) -> list[Key]:
        """Return the columns of one option."""
        return [key for key in self.arrays if key[0] == option]

    def absent(self, key: Key) -> NDArray[np.bool_]:
        """Tell which rows have nothing in a column."""
        if key in self.names:
            return self.names[key].missing[self.arrays[key]]
        return np.isnan(self.arrays[key])


def read_columns(inputs: Sequence[Input], request: Request) -> Columns:
    """Read the wanted columns of each file, one file after another."""
    columns, readers = Columns(), dict[Key, Reader]()
    pile = _Pile()
    for source in inputs:
        table = Table(source.file, request.format, request.columns)
        places = _locate(table, source, request)
        for key, place in places.items():
            if key not in readers:
                readers[key] = _reader(key, table, place, request)
                columns.titles[key] = table.names[place]
        if source.label is not None:
            readers.setdefault(LABEL, Labels(request.format.match_case))
        folds = request.exact_rows is not None and set(readers) <= {VALUE, LABEL, COUNT, WEIGHT}
        folds &= isinstance(readers[VALUE], Numbers) and not {WEIGHT, LABEL} <= set(readers)
        if not folds and table.longer_than(limits.CELLS // len(readers) - pile.rows):
            require_room(np.inf, table.name)
        columns.origins.append((table.name, pile.rows, table.first_row))
        for batch in table.batches({key: (place, readers[key]) for key, place in places.items()}):
            if source.label is not None:
                labels = readers[LABEL]
                assert isinstance(labels, Labels)
                batch[LABEL] = np.full(len(batch[VALUE]), labels.code(source.label), np.uint32)
            request.on_rows(len(batch[VALUE]))
            pile.add(batch, folds and pile.rows >= (request.exact_rows or 0))
            require_room(pile.rows * len(readers), table.name)
        columns.notes += table.notes
        columns.skipped += table.skipped
    if not pile.rows:
        raise InputError(f"{table.name} has no rows below its header.")
    for key, reader in readers.items():
        _finish(columns, key, reader, pile.take(key, reader), request)
    places_of_labels = columns.names[LABEL].places if LABEL in columns.names else [0]
    columns.summaries = [(int(places_of_labels[c]), s) for c, s in pile.summaries.items()]
    return columns


def require_room(cells: float, name: str) -> None:
    """Refuse more cells than may be held in memory."""
    way_out = "use fewer. One numeric --value and a --label, with no more, stream at any size"
    limits.require_within(cells, limits.CELLS, name, "cells in the columns used", way_out)


def _named(request: Request) -> Iterator[tuple[Key, str]]:
    yield from ((("--value", i), name) for i, name in enumerate(request.values))
    yield from (((DESIGN_OPTIONS[part], 0), name) for part, name in request.design.items())
    yield from ((("--by", i), name) for i, name in enumerate(request.by))
    yield from ((("--where", i), name) for i, (name, _) in enumerate(request.where))


def _locate(table: Table, source: Input, request: Request) -> dict[Key, int]:
    places = {}
    if request.label is not None and source.label is None:
        places[LABEL] = table.find(request.label, "--label")
    for key, name in _named(request):
        try:
            places[key] = table.find(name, key[0])
        except InputError:
            if key[0] not in source.optional:
                raise
    if not request.values:
        places[VALUE] = table.only_numeric(places.values(), "--value")
    for key, place in places.items():
        twins = [other for other in places if places[other] == place and other != key]
        if key[0] == "--value" and (clash := [o for o, _ in twins if o in ("--value", "--label")]):
            name = quoted(table.names[place])
            raise InputError(f"{name} is given to both --value and {clash[0]}; pass it once.")
    return places


def _reader(key: Key, table: Table, place: int, request: Request) -> Reader:
    if key in (WEIGHT, COUNT):
        return Numbers(request.format.decimal, non_negative=True, whole=key == COUNT)
    if key[0] == "--value":
        return marker_reader(table, place, request)
    return Labels(request.format.match_case)


def marker_reader(table: Table, place: int, request: Request) -> Reader:
    """Return the reader of a measured column: of categories if it holds words, or the user says."""
    declared = place in [table.find(name, "--categorical") for name in request.categorical]
    if declared or (not request.numeric and table.holds_words(place)):
        return Labels(request.format.match_case, only_words=not declared)
    spans = [
        span
        for name, span in sorted(request.limits.items(), key=lambda item: item[0] is None)
        if name is None or table.find(name, "--limits") == place
    ]
    return Numbers(request.format.decimal, *(spans[0] if spans else (None, None)))


def _finish(columns: Columns, key: Key, reader: Reader, array: Any, request: Request) -> None:
    title = columns.titles.get(key, "file names")
    if isinstance(reader, Numbers):
        columns.arrays[key] = array
        columns.notes += reader.notes(title)
        if key[0] == "--value" and reader.span != (None, None):
            columns.spans[title] = reader.span
        return
    names = columns.names[key] = reader.merge(array, title)
    columns.arrays[key] = names.places[array]
    columns.notes += names.notes
    if key[0] not in ("--cluster", "--individual", "--where", "--label"):
        way_out = "it seems to hold measurements or identifiers"
        subject = f"{key[0]} {quoted(title)}"
        limits.require_within(len(names.names) - 1, limits.CATEGORIES, subject, "labels", way_out)
    if reader.only_words and (numbers := list(filter(is_number, names.names))):
        raise InputError(
            f"{quoted(title)} starts with words but also holds numbers, such as {numbers[0]}. "
            f"Empty the cells with words, or pass --categorical {quoted(title)}."
        )


class _Pile:
    """The batches read so far."""

    def __init__(self) -> None:
        self.rows = 0
        self.summaries: dict[int, Summary] = {}
        self._batches: list[tuple[int, Arrays]] = []
        self._held = Counter[int]()

    def add(self, batch: Arrays, folds: bool) -> None:
        if folds:
            batch = self._fold(batch)
        self._batches.append((len(batch[VALUE]), batch))
        self.rows += len(batch[VALUE])

    def _fold(self, batch: Arrays) -> Arrays:
        """Move the usable rows of large groups to their summaries, and return the rest."""
        from unmix.density import Summary

        numbers = [key for key in (VALUE, WEIGHT, COUNT) if key in batch]
        usable = ~functools.reduce(np.logical_or, (np.isnan(batch[key]) for key in numbers))
        labels = batch.get(LABEL)
        sizes = (
            [len(usable)] if labels is None or not labels.any() else np.bincount(labels).tolist()
        )
        self._held.update(dict(enumerate(sizes)))
        rest = np.ones(len(usable), bool)
        for code, size in enumerate(sizes):
            if size and self._held[code] > _LARGE_GROUP:
                rows = usable if labels is None else usable & (labels == code)
                if not rows.any():
                    continue
                part = {key: batch[key] if rows.all() else batch[key][rows] for key in numbers}
                self.summaries[code] = self.summaries.get(code, Summary()).add(
                    part[VALUE], weights=part.get(WEIGHT), counts=part.get(COUNT)
                )
                rest &= ~rows
        return {key: array[rest] for key, array in batch.items()}

    def take(self, key: Key, reader: Reader) -> NDArray[Any]:
        """Return a whole column, and let go of its batches. Files that lack it have empty cells."""
        blank = np.float64("nan") if isinstance(reader, Numbers) else np.uint32(0)
        return np.concatenate(
            [batch.pop(key, np.broadcast_to(blank, rows)) for rows, batch in self._batches]
        )
