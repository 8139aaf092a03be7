"""The columns of a request, gathered from all its files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmix._checks import InputError
from unmix.tables import limits
from unmix.tables.cells import Labels, Names, Numbers, Texts
from unmix.tables.pile import (
    COUNT,
    LABEL,
    REPEATS,
    SUMMARY,
    UNEVENNESS,
    VALUE,
    WEIGHT,
    Arrays,
    Key,
    Pile,
    blank_of,
)
from unmix.tables.request import DESIGN_OPTIONS, Carried, Request, Span
from unmix.tables.spelling import is_number, quoted
from unmix.tables.table import Reader, Table

if TYPE_CHECKING:
    from unmix.density import Summary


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
    summaries : list of Summary or None
        Empty unless rows were summarised. The arrays then hold stand-ins for those rows, and have
        the further columns `REPEATS`, `UNEVENNESS` and `SUMMARY`.
    """

    arrays: Arrays = field(default_factory=dict)
    titles: dict[Key, str] = field(default_factory=dict)
    names: dict[Key, Names] = field(default_factory=dict)
    carried: dict[Key, str] = field(default_factory=dict)
    spans: dict[str, Span] = field(default_factory=dict)
    origins: list[tuple[str, int, int]] = field(default_factory=list)
    summaries: list[Summary | None] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def keys(self, option: str) -> list[Key]:
        """Return the columns of one option."""
        return [key for key in self.arrays if key[0] == option]

    def count(self, rows: NDArray[np.bool_]) -> int:
        """Return how many rows of the files some rows stand for."""
        if not self.summaries:
            return int(np.count_nonzero(rows))
        return round(self.arrays[REPEATS][rows].sum())

    def absent(self, key: Key) -> NDArray[np.bool_]:
        """Tell which rows have nothing in a column."""
        if key in self.names:
            return self.names[key].missing[self.arrays[key]]
        return np.isnan(self.arrays[key])


def read_columns(inputs: Sequence[Input], request: Request) -> Columns:
    """Read the wanted columns of each file, one file after another."""
    columns, readers = Columns(), dict[Key, Reader]()
    pile = Pile()
    for source in inputs:
        table = Table(source.file, request.format, request.columns)
        places = _locate(table, source, request)
        for key, place in places.items():
            if key not in readers:
                readers[key] = _reader(key, table, place, request)
                columns.titles[key] = table.names[place]
        if source.label is not None:
            readers.setdefault(LABEL, Labels(request.format.match_case))
        exact_rows = request.exact_rows if _can_summarise(readers, request) else None
        if exact_rows is None and table.longer_than(limits.CELLS // len(readers) - pile.rows):
            require_room(np.inf, table.name)
        columns.origins.append((table.name, pile.rows, table.first_row))
        for batch in table.batches({key: (place, readers[key]) for key, place in places.items()}):
            if source.label is not None:
                labels = readers[LABEL]
                assert isinstance(labels, Labels)
                batch[LABEL] = np.full(len(batch[VALUE]), labels.code(source.label), np.uint32)
            request.on_rows(len(batch[VALUE]))
            pile.add(batch, exact_rows)
            require_room(pile.rows * len(readers), table.name)
        columns.notes += table.notes
        columns.skipped += table.skipped
    pile.close()
    if not pile.rows:
        raise InputError(f"{table.name} has no rows below its header.")
    columns.summaries = pile.summaries
    if pile.summaries:
        blanks = {REPEATS: 1.0, UNEVENNESS: 1.0, SUMMARY: -1}
        columns.arrays = {key: pile.take(key, blank) for key, blank in blanks.items()}
    for key, reader in readers.items():
        if isinstance(reader, Texts):
            columns.arrays[key] = pile.take(key, None)
        else:
            array = pile.take(key, blank_of(isinstance(reader, Numbers)))
            _finish(columns, key, reader, array, request)
    columns.carried = {key: each.column for key, each in _carried(request).items()}
    return columns


def _can_summarise(readers: dict[Key, Reader], request: Request) -> bool:
    """Tell whether there is one marker, of numbers or of unweighted categories, and no clusters."""
    if request.values[1:] or request.carried or {"clusters", "individuals"} & set(request.design):
        return False
    return isinstance(readers[VALUE], Numbers) or "weights" not in request.design


def require_room(cells: float, name: str) -> None:
    """Refuse more cells than may be held in memory."""
    way_out = "use fewer. One --value, without --cluster or --individual, streams at any size"
    limits.require_within(cells, limits.CELLS, name, "cells in the columns used", way_out)


def _carried(request: Request) -> dict[Key, Carried]:
    return {(each.option, i): each for i, each in enumerate(request.carried)}


def _named(request: Request) -> Iterator[tuple[Key, str]]:
    yield from ((("--value", i), name) for i, name in enumerate(request.values))
    for part, names in request.design.items():
        yield from (((DESIGN_OPTIONS[part], i), name) for i, name in enumerate(names))
    yield from ((("--by", i), name) for i, name in enumerate(request.by))
    yield from ((("--where", i), name) for i, (name, _) in enumerate(request.where))
    yield from ((key, each.column) for key, each in _carried(request).items())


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
    if carried := _carried(request).get(key):
        if carried.kind != "marker":
            return Texts() if carried.kind == "text" else Numbers(request.format.decimal)
        return marker_reader(table, place, replace(request, limits={}, numeric=False))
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


def _finish(
    columns: Columns, key: Key, reader: Numbers | Labels, array: Any, request: Request
) -> None:
    title = columns.titles.get(key, "file names")
    if isinstance(reader, Numbers):
        columns.arrays[key] = array
        columns.notes += reader.notes(title)
        if key[0] == "--value" and reader.span != (None, None):
            low, high = columns.spans[title] = reader.span
            if low is not None and high is not None and low >= high:
                raise InputError(
                    f"Column {quoted(title)} has a lower detection limit of {low:g} and an upper "
                    f"one of {high:g}, which leaves no value between them. Check the cells with "
                    "'<' or '>', and --limits."
                )
        return
    names = columns.names[key] = reader.merge(array, title, columns.arrays.get(REPEATS))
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
