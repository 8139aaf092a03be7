"""Where the table lies among the cells of a file: its header, and what stands above it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

from unmix._checks import InputError
from unmix.tables.grid import Grid, Rows
from unmix.tables.request import Format
from unmix.tables.spelling import COMMENT, NOT_DETECTED, UNSEEN, is_absent, is_number, name_key

# The header is looked for in so many rows.
_DEPTH = 100
_UNIT = re.compile(
    r"\(.*\)|\[.*\]|%|°\s?[CF]|units?|(?:[kcdmµμunp]?(?:g|m|l|s|mol|Hz|V|Pa)|[A-Z]{0,2}U|OD\d*|RLU"
    r"|MFI|ppm|ppb|min|h|hours|days|years|in|lb|count|cells|copies)[23²³]?(?:/\w+)*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TableLayout:
    """The names of a table's columns, and the indices of its header and of its first row."""

    names: list[str]
    header: int | None = None
    start: int = 0
    notes: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


def find_layout(grid: Grid, format: Format, wanted: Collection[str]) -> TableLayout:
    """Find the table in a grid. The names of the `wanted` columns help to find its header."""
    if grid.names is not None:
        return TableLayout(grid.names)
    # Whatever stands for no number says nothing about where the header is.
    missing = NOT_DETECTED | {word.strip().lower() for word in format.missing}
    cells = [[cell.strip(UNSEEN) for cell in row] for row in grid.head]
    places = _without_comments(cells)[: max(_DEPTH, format.header_row or 0) + 50]
    rows = [["NA" if cell.lower() in missing else cell for cell in cells[i]] for i in places]
    if not any(map(any, rows)):
        raise InputError(f"{grid.name} is empty.")
    if format.header_row is None:
        header, start = _find_header(rows, wanted, grid.name, places)
        header, start = (
            (None, places[start]) if header is None else (places[header], places[header] + 1)
        )
    elif format.header_row > len(cells):
        raise InputError(
            f"--header-row {format.header_row} is past the {len(cells)} rows searched for it."
        )
    else:
        header, start = (format.header_row - 1 if format.header_row else None), format.header_row
    body = [row for place, row in zip(places, rows, strict=True) if place >= start]
    width, notes, skipped = _usual_width(body), [], Counter[str]()
    if format.header_row is None:
        header, start = _commented_header(cells, header, start, width, wanted)
        body = [row for place, row in zip(places, rows, strict=True) if place >= start]
    if header is None:
        names = [""] * width
        notes.append("The table has no header, so its columns are numbered from 1.")
    else:
        written = _uncommented(cells[header], width) or cells[header]
        names = _names(written, body)
        if len(names) > len(written):
            notes.append("The header is one field short, so the first column holds row names.")
        if start in places and _is_units(body[0], body[1:]):
            skipped["units below the header"] += 1
            start += 1
    skipped["above the table"] += start if header is None else header
    return TableLayout(names, header, start, notes, +skipped)


def _without_comments(rows: Rows) -> list[int]:
    """Return the indices of the rows that are not comments, or all if "# 1" numbers them."""
    places = [i for i, row in enumerate(rows) if not (row and re.match(COMMENT, row[0]))]
    return places if sum(any(rows[i]) for i in places) > 1 else list(range(len(rows)))


def _uncommented(row: list[str], width: int) -> list[str] | None:
    """Return the names in a comment such as numpy.savetxt writes, if it has one for each column."""
    if not (row and re.match(COMMENT, row[0])):
        return None
    first = row[0].lstrip("# \t")
    spaced = re.findall(r"[^\s,;]+", " ".join([first, *row[1:]]))
    readings = [first or row[0], *row[1:]], row[1:] * (not first), spaced
    return next((names for names in readings if len(names) == width), None)


def _commented_header(
    rows: Rows, header: int | None, start: int, width: int, wanted: Collection[str]
) -> tuple[int | None, int]:
    """Take a comment for the header if it has more of the wanted names, or there is none."""
    keys = {name_key(name) for name in wanted if not name.isdecimal()}
    best = -1 if header is None else len(keys.intersection(map(name_key, rows[header])))
    for index in reversed(range(start)):
        if names := _uncommented(rows[index], width):
            found = len(keys.intersection(map(name_key, names)))
            if found > best and (found or index == start - 1) and not all(map(is_number, names)):
                return index, index + 1
    return header, start


def _find_header(
    rows: Rows, wanted: Collection[str], file: str, places: list[int]
) -> tuple[int | None, int]:
    """Return the index of the header, if there is one, and that of the first row of data."""
    header, start = _header_by_shape(rows)
    if header is not None:
        header = rows.index(rows[header])  # a header may be repeated among the rows
        start = header + 1
    # A small number is a column's place, and is likely to stand in some cell by chance.
    width = max(map(len, rows))
    keys = {name_key(n) for n in wanted if not n.isdecimal() or int(n) > max(width, 999)} - {""}
    found = [len(keys.intersection(map(name_key, row))) for row in rows[:_DEPTH]]
    if max(found) > (0 if header is None or header >= _DEPTH else found[header]):
        header = found.index(max(found))
        return header, header + 1
    if header is not None and not max(found) and _may_be_data(rows, header):
        raise InputError(
            f"{file}, row {places[header] + 1} could be the header, or data with a word in place "
            f"of a number. Pass --header-row {places[header] + 1}, or --header-row 0 for no header."
        )
    return header, start


def _may_be_data(rows: Rows, header: int) -> bool:
    """Tell whether a header has mostly numbers that are no series, or only data above it."""
    body = [row for row in rows[header + 1 :] if any(row)]
    cells = [cell for cell in _cells(rows[header], numeric_columns(body)) if cell]
    numbers = [cell for cell in cells if is_number(cell)]
    series = numbers[1:] and all(
        a.isdecimal() and b.isdecimal() and int(a) < int(b) for a, b in pairwise(numbers)
    )
    if numbers and 2 * len(numbers) >= len(cells) and not series:
        return True
    above = [list(map(is_number, row)) for row in rows[:header]]
    return bool(above and body) and all(
        any(row) and row == list(map(is_number, body[0])) for row in above
    )


def _header_by_shape(rows: Rows) -> tuple[int | None, int]:
    """Take the fullest row of words that stands right above the numbers."""
    numeric = numeric_columns(rows)
    filled = [index for index, row in enumerate(rows) if any(row)]
    fullest = max(_distinct(rows[index]) for index in filled)
    if not numeric:
        top = next(index for index in filled if _distinct(rows[index]) == fullest)
        return top, top + 1

    # The columns of a plate are numbered, above readings that are not whole.
    for index, below in pairwise(filled[:_DEPTH]):
        cells = [cell for cell in _cells(rows[index], numeric) if is_number(cell)]
        series = len(cells) > 2 and cells == [str(i + 1) for i in range(len(cells))]
        readings = _cells(rows[below], numeric)
        if series and sum(is_number(cell) and not cell.isdecimal() for cell in readings) > 2:
            return index, index + 1
        if len(cells) > len(numeric) / 2:
            break

    def has_words(row: list[str]) -> bool:
        counted = [cell for cell in row if cell]
        if len(counted) > 1 and counted == [str(i) for i in range(len(counted))]:
            return row is rows[0] and len(counted) > 2  # as pandas names columns
        return any(_is_word(cell) for cell in _cells(row, numeric))

    def is_data(row: list[str]) -> bool:
        full = 2 * sum(map(bool, row)) >= sum(map(bool, rows[filled[len(filled) // 2]]))
        return full and any(map(is_number, _cells(row, numeric))) and not has_words(row)

    data = [is_data(row) for row in rows]
    first = next((i for i in filled if all(data[i : i + 3])), None)
    if first is None:
        first = data.index(True) if any(data) else filled[-1]
    worded = [index for index in filled if index < first and has_words(rows[index])]
    # Rows of words with an empty row below them are a title, unless nothing else is there.
    block = [i for i in worded if all(map(any, rows[i : worded[-1]]))]
    block = [i for i in block if not rows[i][0].startswith("#")] or block
    header = max(block, key=lambda index: _distinct(rows[index]), default=None)
    if header is not None and 2 * _distinct(rows[header]) >= fullest:
        return header, header + 1
    for index in reversed([index for index in filled if index < first]):
        apart = index < first - 1
        if index in worded or not (data[index] if apart else any(map(is_number, rows[index]))):
            break
        first = index
    return None, first


def _is_word(cell: str) -> bool:
    return not (is_number(cell) or is_absent(cell))


def _cells(row: list[str], columns: Collection[int]) -> list[str]:
    return [row[column] for column in columns if column < len(row)]


def _distinct(row: list[str]) -> int:
    return len(set(row) - {""})


def _usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max((width for width in widths if 10 * widths[width] >= widths.total()), default=1)


def numeric_columns(rows: Rows) -> list[int]:
    """Return the columns, of the first few dozen, that hold more numbers than words."""
    balance = Counter[int]()
    filled = [row for row in rows if any(row)]
    for row in filled[len(filled) // 2 :][-30:] + filled[1:6]:
        for column, cell in enumerate(row[:50]):
            if not is_absent(cell):
                balance[column] += 1 if is_number(cell) else -1
    return sorted(+balance)


def _names(header: list[str], body: Rows) -> list[str]:
    """Return the header, with an empty name for row names, which R writes without one."""
    names = [" ".join(name.split()) for name in header]
    rows = [row for row in body if any(row)]
    one_short = rows and all(len(row) == len(names) + 1 for row in rows)
    if one_short and any(row[-1] for row in rows) and len({row[0] for row in rows}) == len(rows):
        return ["", *names]
    return names


def _is_units(row: list[str], body: Rows) -> bool:
    cells = [cell for cell in _cells(row, numeric_columns(body)) if not is_absent(cell)]
    return any(map(_UNIT.fullmatch, cells)) and not any(map(is_number, row))
