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
from unmix.tables.contents import Run, locate
from unmix.tables.filling import written_once
from unmix.tables.labels import Labels, Names, Texts
from unmix.tables.numbers import Numbers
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
from unmix.tables.request import DESIGN_OPTIONS, Carried, Span, TableRequest
from unmix.tables.spelling import is_plain_number, quoted
from unmix.tables.table import FileTable, Reader
from unmix.tables.times import Times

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
    times : dict
        The readers of the columns whose floats stand for dates or times.
    lines, headers : int
        How many rows the files have, and how many of them are headers.
    summaries : list of Summary or None
        Empty unless rows were summarised. The arrays then hold stand-ins for those rows, and have
        the further columns `REPEATS`, `UNEVENNESS` and `SUMMARY`.
    """

    arrays: Arrays = field(default_factory=dict)
    titles: dict[Key, str] = field(default_factory=dict)
    names: dict[Key, Names] = field(default_factory=dict)
    carried: dict[Key, str] = field(default_factory=dict)
    spans: dict[str, Span] = field(default_factory=dict)
    times: dict[Key, Times] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    lines: int = 0
    headers: int = 0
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

    def first_of(self, rows: NDArray[np.bool_]) -> str:
        """Return words such as ", first in row 7" for some rows, unless they were summarised."""
        if self.summaries:
            return ""
        (file,), (row,) = locate(self.runs, np.array([rows.argmax()]))
        return f", first in row {row}" + f" of {file}" * (self.runs[0].file != self.runs[-1].file)

    def absent(self, key: Key) -> NDArray[np.bool_]:
        """Tell which rows have nothing in a column."""
        if key in self.names:
            return self.names[key].missing[self.arrays[key]]
        return np.isnan(self.arrays[key])


def read_columns(inputs: Sequence[Input], request: TableRequest) -> Columns:
    """Read the wanted columns of each file, one file after another."""
    columns, readers = Columns(), dict[Key, Reader]()
    pile = Pile()
    for source in inputs:
        table = FileTable(source.file, request)
        first = pile.rows
        if table.is_empty:
            table.pass_over()
        else:
            _read_file(table, source, request, columns, readers, pile)
        columns.runs += [run._replace(start=first + run.start) for run in table.runs]
        columns.notes += table.notes
        columns.skipped += table.skipped
        columns.lines += table.lines
        columns.headers += table.headers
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
            array = pile.take(key, blank_of(not isinstance(reader, Labels)))
            _finish(columns, key, reader, array, request)
    columns.carried = {key: each.column for key, each in _carried(request).items()}
    return columns


def _read_file(
    table: FileTable,
    source: Input,
    request: TableRequest,
    columns: Columns,
    readers: dict[Key, Reader],
    pile: Pile,
) -> None:
    """Put a file's rows on the pile. A column that no file before had gets its reader."""
    places = _locate(table, source, request)
    for key, place in places.items():
        if key not in readers:
            readers[key] = _reader(key, table, place, request)
            columns.titles[key] = table.names[place]
    if source.label is not None:
        readers.setdefault(LABEL, _reader(LABEL, table, 0, request))
    exact_rows = request.exact_rows if _can_summarise(readers, request) else None
    if exact_rows is None and table.longer_than(limits.CELLS // len(readers) - pile.rows):
        require_room(np.inf, table.name)
    batches = table.batches({key: (place, readers[key]) for key, place in places.items()})
    for index, batch in enumerate(batches):
        if index == 0:
            _require_filled(batch, readers, columns.titles, table.name, request)
        if source.label is not None:
            labels = readers[LABEL]
            assert isinstance(labels, Labels)
            batch[LABEL] = np.full(len(batch[VALUE]), labels.code(source.label), np.uint32)
        request.on_rows(len(batch[VALUE]))
        pile.add(batch, exact_rows)
        require_room(pile.rows * len(readers), table.name)


def _require_filled(
    batch: Arrays,
    readers: dict[Key, Reader],
    titles: dict[Key, str],
    file: str,
    request: TableRequest,
) -> None:
    """Refuse a column whose labels stand only on the first row of each block."""
    values = batch[VALUE]
    if "" in request.format.keep or not len(values):
        return
    measured = values == values if values.dtype.kind == "f" else values > 0
    for key, codes in batch.items():
        reader = readers[key]
        if not isinstance(reader, Labels) or reader.marker:
            continue
        if key == LABEL and "" in (*request.mixed, *request.ignore):
            continue
        rows = measured | (codes > 0)
        if key != LABEL and LABEL in batch and not codes[batch[LABEL] > 0].any():
            rows &= batch[LABEL] == 0  # the column is for the mixed sample alone
        if written_once(codes[rows], values[rows] if key == LABEL else None):
            title = quoted(titles[key])
            mixed = ", with a label of its own for any mixed sample" * (key == LABEL)
            raise InputError(
                f"Column {title} of {file} seems to have a label only on the first row of each "
                f"block. If it belongs to the rows below too, pass --fill-down {title}{mixed}. If "
                "the empty cells are meant as they stand, pass --keep ''."
            )


def _can_summarise(readers: dict[Key, Reader], request: TableRequest) -> bool:
    """Tell whether there is one marker, of numbers or of unweighted categories, and no clusters."""
    if request.values[1:] or request.carried or {"clusters", "individuals"} & set(request.design):
        return False
    reader = readers[VALUE]
    return isinstance(reader, Numbers) or (
        isinstance(reader, Labels) and "weights" not in request.design
    )


def require_room(cells: float, name: str) -> None:
    """Refuse more cells than may be held in memory."""
    way_out = "use fewer. One --value, without --cluster or --individual, streams at any size"
    limits.require_within(cells, limits.CELLS, name, "cells in the columns used", way_out)


def _carried(request: TableRequest) -> dict[Key, Carried]:
    return {(each.option, i): each for i, each in enumerate(request.carried)}


def _named(request: TableRequest) -> Iterator[tuple[Key, str]]:
    yield from ((("--value", i), name) for i, name in enumerate(request.values))
    for part, names in request.design.items():
        yield from (((DESIGN_OPTIONS[part], i), name) for i, name in enumerate(names))
    yield from ((("--by", i), name) for i, name in enumerate(request.by))
    yield from ((("--where", i), name) for i, (name, _) in enumerate(request.where))
    yield from ((key, each.column) for key, each in _carried(request).items())


def _locate(table: FileTable, source: Input, request: TableRequest) -> dict[Key, int]:
    places = {}
    if request.label is not None and source.label is None:
        places[LABEL] = table.find(request.label, "--label")
    for key, name in _named(request):
        try:
            places[key] = table.find(name, request.values_option if key[0] == "--value" else key[0])
        except InputError:
            if key[0] not in source.optional:
                raise
    # A column that a file leaves empty must not settle how that of the next is read.
    for key in _carried(request).keys() & places.keys():
        if key[0] in source.optional and not table.sample(places[key]):
            del places[key]
    for name in request.format.fill_down if not source.optional else ():
        table.find(name, "--fill-down")
    if not request.values:
        places[VALUE] = table.only_numeric(places.values(), "--value")
    for key, place in places.items():
        twins = [other for other in places if places[other] == place and other != key]
        if key[0] == "--value" and (clash := [o for o, _ in twins if o in ("--value", "--label")]):
            name = quoted(table.names[place])
            raise InputError(f"{name} is given to both --value and {clash[0]}; pass it once.")
    return places


def _reader(key: Key, table: FileTable, place: int, request: TableRequest) -> Reader:
    if key in (WEIGHT, COUNT):
        return Numbers(request.format, non_negative=True, whole=key == COUNT)
    if carried := _carried(request).get(key):
        if carried.as_text:
            return Texts()
        return marker_reader(table, place, replace(request, limits={}, numeric=False))
    if key[0] == "--value":
        return marker_reader(table, place, request)
    if key != LABEL:
        return Labels(request.format, errors=["#N/A", *request.format.keep])
    # A failed look-up is no empty label, unless empty labels are left out anyway.
    named = [*request.mixed, *request.ignore, *["#N/A"] * bool(request.mixed)]
    way_out = (
        "Correct the cell, or pass --ignore {0} or, if these rows are the sample, --mixed {0}."
    )
    return Labels(request.format, errors=None if request.groups else named, way_out=way_out)


def marker_reader(table: FileTable, place: int, request: TableRequest) -> Reader:
    """Return the reader of a measured column: of numbers, times or categories."""
    declared = place in [table.find(name, "--categorical") for name in request.categorical]
    if declared or (not request.numeric and table.holds_words(place)):
        return Labels(request.format, marker=True, only_words=not declared)
    spans = [
        span
        for name, span in sorted(request.limits.items(), key=lambda item: item[0] is None)
        if name is None or table.find(name, "--limits") == place
    ]
    if kind := table.holds_times(place):
        if spans:
            raise InputError(
                f"--limits is for numbers, but {quoted(table.names[place])} holds {kind}."
            )
        return Times(kind, request.format)
    return Numbers(request.format, *(spans[0] if spans else (None, None)))


def _finish(
    columns: Columns, key: Key, reader: Numbers | Times | Labels, array: Any, request: TableRequest
) -> None:
    title = columns.titles.get(key, "file names")
    if not isinstance(reader, Labels):
        columns.arrays[key] = array
        columns.notes += reader.notes(title)
        if isinstance(reader, Times):
            columns.times[key] = reader
        elif key[0] == "--value" and reader.span != (None, None):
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
    if reader.only_words and (numbers := list(filter(is_plain_number, names.names))):
        raise InputError(
            f"{quoted(title)} starts with words but also holds numbers, such as {numbers[0]}. "
            f"Empty the cells with words, or pass --categorical {quoted(title)}."
        )
