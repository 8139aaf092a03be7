"""Where the table lies among the cells of a file: its header, and what stands above and below."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from unmix._checks import InputError
from unmix.tables.grid import Grid, Rows
from unmix.tables.spelling import is_absent, is_number, name_key, quoted

# The header is looked for in so many rows.
_DEPTH = 100
_UNIT = re.compile(
    r"\(.*\)|\[.*\]|%|°\s?[CF]|units?|(?:[kcdmµμunp]?(?:g|m|l|s|mol|Hz|V|Pa)|[A-Z]{0,2}U|OD\d*|RLU"
    r"|MFI|ppm|ppb|min|h|hours|days|years|in|lb|count|cells|copies)[23²³]?(?:/\w+)*",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|sum|summe|summa|somme|suma|gesamt|totaal|mean|average|avg"
    r"|mittelwert|moyenne|median|stdev|std\.? ?dev|standard (?:deviation|error)|variance"
    r"|cut.?off|threshold|tổng|tổng cộng|合計|合计)\W*|(?:mean|average|median) \D.*",
    re.IGNORECASE,
)
# These can also be names, so they count only beside one of the above.
_STATISTIC = re.compile(
    r"(?:min|max|minimum|maximum|range|count|n|s\.?d|std|var|se|sem|iqr|%? ?(?:cv|rsd))\W*",
    re.IGNORECASE,
)
_REMARK = re.compile(r"#(?:\s|$)|\*|```|(?:notes?|source)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The names of a table's columns, the index of its first row, and the rows after its last."""

    names: list[str]
    start: int
    footer: int = 0
    notes: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


def find_layout(grid: Grid, header_row: int | None, wanted: Collection[str]) -> Layout:
    """Find the table in a grid. The names of the `wanted` columns help to find its header."""
    if grid.names is not None:
        return Layout(grid.names, 0)
    rows = [
        [cell.strip() for cell in row] for row in grid.head[: max(_DEPTH, header_row or 0) + 50]
    ]
    if not any(map(any, rows)):
        raise InputError(f"{grid.name} is empty.")
    if header_row is not None and header_row > len(rows):
        raise InputError(f"--header-row {header_row} is past the {len(rows)} rows searched for it.")
    if header_row is None:
        header, start = _find_header(rows, wanted)
    else:
        header, start = (header_row - 1 if header_row else None), header_row
    notes, skipped = [], Counter[str]()
    if header is None:
        names = [""] * _usual_width(rows[start:])
        notes.append("The table has no header, so its columns are numbered from 1.")
    else:
        names = _names(rows[header], rows[start:])
        if len(names) > len(rows[header]):
            notes.append("The header is one field short, so the first column holds row names.")
        if start < len(rows) and _is_units(rows[start], rows[start + 1 :]):
            skipped["units below the header"] += 1
            start += 1
    skipped["above the table"] += sum(map(any, rows[: start if header is None else header]))
    footer = _footer(grid.tail, rows[start:], len(names), skipped)
    _refuse_inner_totals(grid, start, footer, names, wanted)
    return Layout(names, start, footer, notes, +skipped)


def _refuse_inner_totals(
    grid: Grid, start: int, footer: int, names: list[str], wanted: Collection[str]
) -> None:
    """Stop at a block's mean among the top rows, which has no label and would pass for a sample."""
    body = grid.head[start:]
    body = body[: len(body) - footer] if grid.head[-1:] == grid.tail[-1:] else body
    keys = set(map(name_key, wanted))
    used = [i for i, name in enumerate(names) if name_key(name) in keys]
    for index, row in enumerate(body):
        cells = [cell.strip() for cell in row] + [""] * len(names)
        column = next((i for i, cell in enumerate(cells) if cell), 0)
        partly = 0 < sum(bool(cells[i]) for i in used) < len(used)
        if column in used or not partly or not _SUMMARY.fullmatch(cells[column]):
            continue
        # "average" may be one of a few grades, but not one of many identifiers.
        others = [cell.strip() for other in body for cell in other[column : column + 1]]
        others = [cell for cell in others if cell and not _SUMMARY.fullmatch(cell)]
        if 4 * len(set(others)) >= len(others):
            raise InputError(
                f"{grid.name}, row {start + index + 1}: {quoted(cells[column])} looks like a "
                "statistic of the rows above, not a measurement; delete such rows."
            )


def _find_header(rows: Rows, wanted: Collection[str]) -> tuple[int | None, int]:
    """Return the index of the header, if there is one, and that of the first row of data."""
    header, start = _header_by_shape(rows)
    # A small number is a column's place, and is likely to stand in some cell by chance.
    width = max(map(len, rows))
    keys = {name_key(n) for n in wanted if not n.isdecimal() or int(n) > max(width, 999)} - {""}
    found = [len(keys.intersection(map(name_key, row))) for row in rows[:_DEPTH]]
    if max(found) > (0 if header is None or header >= _DEPTH else found[header]):
        header = found.index(max(found))
        return header, header + 1
    return header, start


def _header_by_shape(rows: Rows) -> tuple[int | None, int]:
    """Take the fullest row of words that stands right above the numbers."""
    numeric = _numeric_columns(rows)
    filled = [index for index, row in enumerate(rows) if any(row)]
    fullest = max(_distinct(rows[index]) for index in filled)
    if not numeric:
        top = next(index for index in filled if _distinct(rows[index]) == fullest)
        return top, top + 1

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
    while first > 0 and any(map(is_number, rows[first - 1])) and first - 1 not in worded:
        first -= 1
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


def _numeric_columns(rows: Rows) -> list[int]:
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
    cells = [cell for cell in _cells(row, _numeric_columns(body)) if not is_absent(cell)]
    return any(map(_UNIT.fullmatch, cells)) and not any(map(is_number, row))


def _footer(tail: Rows, body: Rows, width: int, skipped: Counter[str]) -> int:
    """Count the empty rows, totals and remarks at the end, and enter them in `skipped`."""
    rows = [[cell.strip() for cell in row] for row in tail]
    # A word that opens several rows, such as "total" among "free" and "total", is a label.
    openers = [Counter(next(filter(None, row), "") for row in part) for part in (rows, body)]
    beside = any(_SUMMARY.fullmatch(word) for word, count in openers[0].items() if count == 1)
    footer = 0
    for index in reversed(range(len(rows))):
        cells = [cell for cell in rows[index] if cell]
        if cells:
            once = all(counts[cells[0]] < 2 for counts in openers)
            sentence = once and width > len(cells) == 1 and len(cells[0].split()) > 3
            if once and (
                _SUMMARY.fullmatch(cells[0]) or (beside and _STATISTIC.fullmatch(cells[0]))
            ):
                skipped["totals below the table"] += 1
            elif (_REMARK.match(cells[0]) and not any(map(is_number, cells))) or sentence:
                skipped["remarks below the table"] += 1
            else:
                break
        footer += 1
    return footer
