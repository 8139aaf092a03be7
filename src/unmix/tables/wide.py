"""Wide tables: one column a group, which holds its measurements or its counts of each value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unmix._checks import InputError, plural
from unmix.tables import limits
from unmix.tables.account import Account, LabelRows, Skipped
from unmix.tables.columns import marker_reader, require_room
from unmix.tables.contents import Contents, Group
from unmix.tables.labels import Labels
from unmix.tables.numbers import Numbers
from unmix.tables.request import TableRequest
from unmix.tables.roles import assign_roles
from unmix.tables.spelling import quoted
from unmix.tables.table import FileTable, Reader
from unmix.tables.times import Times

_MARKER = "value"
_LEAST_RUN = 8


def read_wide(file: str, request: TableRequest, mixed: Sequence[str] | None) -> Contents:
    """Read one group from each column. See `assign_roles` for `mixed`."""
    table = FileTable(file, request)
    if table.is_empty:
        raise InputError(f"{table.name} has no rows below its header.")
    if request.format.header_row is None and not any(map(table.is_named, range(len(table.names)))):
        raise InputError(
            f"{table.name} has only numbers at its top. Pass --header-row {table.first_row} if "
            "they name the groups, or --header-row 0 if they are data."
        )
    readers: dict[int, Reader] = {}
    marker, title = None, _MARKER
    if request.tally:
        marker = table.find(request.values[0], "--value") if request.values else 0
        readers[marker] = marker_reader(table, marker, request)
        title = table.names[marker] if table.is_named(marker) else _MARKER
    # Row names, and empty columns at the side, have no name in a header.
    named = [i for i in range(len(table.names)) if table.is_named(i)] or range(len(table.names))
    places = [place for place in named if place != marker]
    margins = _margins(table, places, request) if request.tally else []
    places = [place for place in places if place not in margins]
    labels = [table.names[place] for place in places]
    roles = assign_roles(labels, request, f"The header of {table.name}", mixed)
    used = [place for place, role in zip(places, roles, strict=True) if role != "ignored"]
    readers |= {place: _group_reader(table, place, request) for place in used}
    if table.longer_than(limits.CELLS // len(readers)):
        require_room(np.inf, table.name)
    batches = list(table.batches({place: (place, reader) for place, reader in readers.items()}))
    arrays = {place: np.concatenate([batch.pop(place) for batch in batches]) for place in readers}
    numbers = {place: r for place, r in readers.items() if isinstance(r, Numbers)}
    times = {place: r for place, r in readers.items() if isinstance(r, Times)}
    if marker is None and times and (numbers or len({r.kind for r in times.values()}) > 1):
        place = next(iter(times))
        name = quoted(table.names[place])
        raise InputError(
            f"Column {name} of {table.name} holds {times[place].kind}, and others do not; pass "
            f"--ignore {name}."
        )
    measured: dict[int, Numbers | Times] = {**numbers, **times}
    notes = table.notes + [n for i, r in measured.items() for n in r.notes(table.names[i])]
    notes += [
        f"Column {quoted(table.names[i])} is the sum of the others, and was left out."
        for i in margins
    ]
    skipped = table.skipped
    # The rows in which no group has anything.
    unused = np.all([np.isnan(arrays[place]) for place in used], axis=0)
    values: Any = None
    if marker is not None:
        values, reader = arrays[marker], readers[marker]
        if isinstance(reader, Labels):
            names = reader.merge(values, title)
            codes, notes = names.places[values], notes + names.notes
            values, absent = names.decode(codes), names.missing[codes]
        else:
            absent = np.isnan(values)
            values = times[marker].decode(values) if times else values
        skipped[f"no {title}"] += int(absent.sum())
        unused = absent
    else:
        skipped["no value in any column"] += int(unused.sum())

    def group(columns: list[int]) -> Group:
        cells = np.concatenate([arrays[place] for place in columns])
        kept = ~np.isnan(cells) if marker is None else (cells > 0) & ~np.tile(absent, len(columns))
        if not kept.any():
            raise InputError(f"Column {quoted(table.names[columns[0]])} of {table.name} is empty.")
        rows = np.flatnonzero(kept) % len(arrays[columns[0]])
        if marker is None:
            own = times[columns[0]].decode(cells[kept]) if times else cells[kept]
            return Group({title: own}, places=rows)
        return Group({title: values[rows]}, {"counts": cells[kept]}, places=rows)

    groups, listing = {}, []
    for place, label, role in zip(places, labels, roles, strict=True):
        if role == "ignored":
            listing.append(LabelRows(label, role, 0))
            continue
        if label in groups:
            raise InputError(f"{table.name} has two columns named {quoted(label)}; rename one.")
        own = group([place])
        if role != "mixed" and marker is None and not (request.groups or times):
            _require_measured(own.values[title], label, table.name)
        listing.append(LabelRows(label, role, own.rows))
        if marker is None and (gaps := int((~unused[: own.places[-1] + 1]).sum()) - own.rows):
            notes.append(f"{quoted(label)} has {plural(gaps, 'cell')} without a value.")
        if role != "mixed":
            groups[label] = own
    pooled = [place for place, role in zip(places, roles, strict=True) if role == "mixed"]
    spans = [r.span for place, r in numbers.items() if marker in (None, place)]
    low = max((low for low, _ in spans if low is not None), default=None)
    high = min((high for _, high in spans if high is not None), default=None)
    left_out = tuple(Skipped(*item) for item in (+skipped).items())
    return Contents(
        groups,
        group(pooled) if pooled else None,
        [title] if marker is not None and marker not in measured else [],
        {} if low is None and high is None else {title: (low, high)},
        table.runs,
        Account(
            (table.name,),
            (title,),
            tuple(listing),
            left_out,
            tuple(notes),
            table.lines,
            table.headers,
            int((~unused).sum()),
        ).checked(),
    )


def _margins(table: FileTable, places: list[int], request: TableRequest) -> list[int]:
    """Return the column of a table of counts that is the sum of the others at its top, if any."""
    named = table.find_all([*request.mixed, *request.groups])
    counts = {
        place: np.array([int(cell) if cell.isdecimal() else 0 for cell in table.top(place)], float)
        for place in places
    }
    total = sum(counts.values())
    return [
        place
        for place, column in counts.items()
        if len(places) > 2 and place not in named and np.count_nonzero(column) > 1
        if (2 * column == total).all()
    ]


def _require_measured(values: Any, label: str, source: str) -> None:
    """Refuse to take a running number, such as that of a well or a patient, for a group."""
    if len(values) >= _LEAST_RUN and (np.diff(values) == 1).all():
        name = quoted(label)
        raise InputError(
            f"Column {name} of {source} only numbers the rows. Pass --ignore {name} to leave it "
            "out, or name every group with --group."
        )


def _group_reader(table: FileTable, place: int, request: TableRequest) -> Reader:
    name = quoted(table.names[place])
    if table.holds_words(place):
        tally = "" if request.tally else " If the other columns count its entries, pass --tally."
        raise InputError(f"Column {name} of {table.name} holds words; pass --ignore {name}.{tally}")
    if request.tally:
        return Numbers(request.format, non_negative=True, whole=True)
    return marker_reader(table, place, replace(request, categorical=()))
