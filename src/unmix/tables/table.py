"""A file's table, with named columns, read in blocks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unmix._checks import InputError
from unmix.tables import spelling
from unmix.tables.contents import Run
from unmix.tables.grid import HEAD_ROWS, UNSAVED, BadRow, Scan
from unmix.tables.labels import Labels, Texts
from unmix.tables.layout import find_layout, numeric_columns
from unmix.tables.numbers import Numbers
from unmix.tables.request import TableRequest
from unmix.tables.screening import Screen
from unmix.tables.sources import open_grid
from unmix.tables.spelling import name_key, quoted, quoted_list
from unmix.tables.times import Kind, Times, kind_of

Reader: TypeAlias = Numbers | Times | Labels | Texts
K = TypeVar("K")

# Rows are screened by so many columns from the left, besides the last and those in use.
_SHOWN = 20


class FileTable:
    """One file's table. Opening it reads only the top of a CSV or Parquet file.

    Parameters
    ----------
    file : str
        A path, or "-" for standard input.
    request : TableRequest
        The names of its columns help to find the sheet and the header.

    Attributes
    ----------
    first_row : int
        The number that a spreadsheet shows beside the first row of data.
    lines, headers : int
        How many rows of the file have been passed, and how many of them are its header.
    runs : list of Run
        Where the rows that were yielded stand. Their indices count from 0 in this file.
    """

    def __init__(self, file: str, request: TableRequest) -> None:
        self._request, self._format = request, request.format
        self._grid = open_grid(file, request.format, request.columns)
        self._layout = find_layout(self._grid, request.format, request.columns)
        self.name = self._grid.name
        self.notes = self._grid.notes + self._layout.notes
        self.skipped = Counter(self._layout.skipped)
        self.lines, self.headers = self._layout.start, int(self._layout.header is not None)
        self.first_row = self._layout.start + 1
        self.runs = [Run(self.name, 0, self.first_row)]
        self.names = [name or str(index + 1) for index, name in enumerate(self._layout.names)]
        rows = self._grid.head[self._layout.start :]
        self.is_empty = not "".join(chain(*rows)).strip() and not self.longer_than(HEAD_ROWS)
        self._samples: dict[int, list[str]] = {}
        self._body = [row for row in rows if row and not row[0].startswith("# ")] or rows

    def longer_than(self, rows: int) -> bool:
        """Tell, without loading them, whether there are more than so many rows."""
        return self._grid.longer_than(rows + self._layout.start)

    def pass_over(self) -> None:
        """Count the rows of a table that `is_empty`."""
        self.skipped["empty rows"] += len(self._grid.head) - self.lines
        self.lines = len(self._grid.head)

    def is_named(self, column: int) -> bool:
        """Tell whether the header has a name for the column."""
        return bool(self._layout.names[column])

    def find(self, wanted: str, option: str) -> int:
        """Return the index of the column with this name or, failing that, this number."""
        for same in (str, str.casefold, name_key):
            found = [
                i
                for i, name in enumerate(self._layout.names)
                if name and same(name) == same(wanted.strip())
            ]
            if len(found) == 1:
                return found[0]
            if found:
                numbers = " and ".join(str(index + 1) for index in found)
                raise InputError(
                    f"{option}: columns {numbers} of {self.name} are all named {quoted(wanted)}; "
                    "pass the number of one."
                )
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        if not any(self._layout.names):
            hint = (
                f"It seems to have no header: pass a number from 1 to {len(self.names)}, "
                "or --header-row."
            )
        else:
            hint = spelling.suggest(wanted, self.names)
        raise InputError(f"{option}: {self.name} has no column {quoted(wanted)}. {hint}")

    def find_all(self, wanted: Collection[str]) -> set[int]:
        """Return the indices of those of some columns that this table has."""
        keys = set(map(name_key, wanted))
        named = {i for i, name in enumerate(self.names) if name_key(name) in keys}
        numbered = {int(n) - 1 for n in wanted if n.isdecimal() and n not in self.names}
        return named | (numbered & set(range(len(self.names))))

    def only_numeric(self, besides: Collection[int], option: str) -> int:
        """Return the one column of numbers, or else of times, for a user who has named none."""
        others = [i for i in range(len(self.names)) if i not in besides]
        others = [i for i in others if self._present(self.top(i))]
        measured = [index for index in others if not self.holds_words(index)]
        numeric = [index for index in measured if not self.holds_times(index)] or measured or others
        if len(numeric) != 1:
            names = quoted_list([self.names[index] for index in numeric] or self.names)
            raise InputError(f"Pass {option} with a column of {self.name}; it has {names}.")
        return numeric[0]

    def top(self, column: int) -> list[str]:
        """Return the first few hundred cells of a column."""
        return [row[column].strip() if column < len(row) else "" for row in self._body]

    def sample(self, column: int) -> list[str]:
        """Return the first cells of a column that are not missing, however far down they are."""
        if column not in self._samples:
            cells = self._present(self.top(column))
            if not cells and not self.is_empty and self.longer_than(len(self._body)):
                plan = {column: pl.String()}, [column], (), self._is_row
                for block in self._grid.blocks(Scan(self._layout.start, len(self.names), *plan)):
                    below = block.cells[str(column)].drop_nulls().unique(maintain_order=True)
                    if cells := self._present(below.head(HEAD_ROWS).str.strip_chars(), column):
                        break
            self._samples[column] = cells
        return self._samples[column]

    def _present(self, cells: Iterable[str], column: int | None = None) -> list[str]:
        """Return the cells that are neither missing nor, if one is given, the name of a column."""
        missing = {word.strip().lower() for word in self._format.missing}
        missing |= set() if column is None else {self.names[column].lower()}
        return [c for c in cells if not spelling.is_absent(c) and c.lower() not in missing]

    def holds_times(self, column: int) -> Kind | None:
        """Return what the top of a column has, if that is dates, times of day or durations."""
        return kind_of(self.sample(column), self._format.time_format)

    def holds_words(self, column: int) -> bool:
        """Tell whether the top of a column has words or classes, and nothing like a number."""
        cells = [cell for cell in self.sample(column) if cell.lower() not in spelling.NOT_DETECTED]
        if not any(map(spelling.starts_as_number, cells)):
            return bool(cells) and not self.holds_times(column)
        return any(map(spelling.is_range, cells)) and not any(map(spelling.is_plain_number, cells))

    def batches(self, readers: Mapping[K, tuple[int, Reader]]) -> Iterator[dict[K, NDArray[Any]]]:
        """Read some columns, each with its reader. Yield their arrays under the same keys."""
        self._start(readers.values())
        above = dict.fromkeys(self.find_all(self._format.fill_down))
        scan, screen = self._plan(readers.values(), above)
        count, sums = 0, dict.fromkeys(sorted(screen.measured), 0.0)
        for block, following in pairwise(chain(self._grid.blocks(scan), [None])):
            assert block is not None
            cells, first, where = block.cells, self.lines + 1, ""
            self.lines += cells.height
            places: Any = range(cells.height)
            try:
                if not block.plain:
                    aside = screen.aside(
                        block, first, None if following else np.array(list(sums.values()))
                    )
                    if aside.any():
                        cells, places = cells.filter(~aside), np.flatnonzero(~aside)
                        self._note_gaps(aside, first, count)
                batch = {}
                for key, (column, reader) in readers.items():
                    where = f", column {quoted(self.names[column])}: "
                    own = _saved(cells[str(column)])
                    if column in above and len(own):
                        own = _filled_down(own, above[column])
                        cells, above[column] = cells.with_columns(own), own[-1]
                    batch[key] = reader.read(own)
            except BadRow as error:
                message = f"{self.name}, row {first + places[error.index]}{where}{error}"
                raise InputError(" ".join([message, *self._grid.notes])) from None
            count += cells.height
            numbers = {c: batch[key] for key, (c, r) in readers.items() if isinstance(r, Numbers)}
            for column, values in numbers.items() if following else ():
                with np.errstate(over="ignore", invalid="ignore"):
                    total = values.sum()
                    sums[column] += float(np.nansum(values) if np.isnan(total) else total)
            yield batch
        self.skipped += screen.skipped
        self.notes += screen.notes

    def _start(self, columns: Collection[tuple[int, Reader]]) -> None:
        """Show the readers the top of the file."""
        rows = self._grid.spelled(self._layout.start)
        commas = any(spelling.has_decimal_comma(cell) for row in rows[:30] for cell in row[:50])
        for column, reader in columns:
            if isinstance(reader, Numbers):
                top = [row[column] for row in rows if column < len(row)]
                reader.start_file(top, commas or self._grid.separator == ";")
            elif isinstance(reader, Times):
                reader.start_file()

    def _plan(
        self, columns: Collection[tuple[int, Reader]], filled: Collection[int]
    ) -> tuple[Scan, Screen]:
        width, request = len(self.names), self._request
        uses = Counter(column for column, _ in columns)
        measured = {column for column, reader in columns if isinstance(reader, Numbers)}
        dtypes = {column: reader.dtype for column, reader in columns}
        if self._grid.separator is None:
            # Only text can be parsed wrongly; what is stored as a number stays one.
            dtypes |= dict.fromkeys(measured, pl.Float64())
        else:
            dtypes |= {c: pl.String() for c, dtype in dtypes.items() if dtype.is_temporal()}
        dtypes |= {
            c: pl.String()
            for c in uses
            if c in filled or (uses[c] > 1 and (self._grid.separator or c not in measured))
        }
        shown = sorted({*range(min(width, _SHOWN)), width - 1, *uses})
        named: dict[str | None, list[str]] = {}
        named[request.label] = [*request.mixed, *request.groups, *request.ignore]
        for name, label in request.where:
            named.setdefault(name, []).append(label)
        kept = {column: {word.strip().lower() for word in self._format.keep} for column in shown}
        for title, words in named.items():
            for column in self.find_all([title] if title else []) & set(shown):
                kept[column].update(word.strip().lower() for word in words)
        worded = {
            c
            for c, r in columns
            if isinstance(r, Times | Texts) or (isinstance(r, Labels) and r.marker)
        }
        screen = Screen(
            self._grid, self._layout, uses, measured, worded, self._numeric, kept, request.wide
        )
        return Scan(self._layout.start, width, dtypes, shown, screen.signs, self._is_row), screen

    @cached_property
    def _numeric(self) -> list[int]:
        return numeric_columns(self._body)

    @cached_property
    def _categories(self) -> dict[int, set[str]]:
        """The labels at the top of each column that repeats a few."""
        samples = {
            i: self._present(self.top(i))
            for i in range(min(len(self.names), _SHOWN))
            if i not in self._numeric
        }
        return {
            i: set(cells) for i, cells in samples.items() if 0 < 4 * len(set(cells)) <= len(cells)
        }

    def _is_row(self, fields: list[str]) -> bool:
        """Tell whether a line within quotes looks like a row of the table."""
        if len(fields) < len(self.names):
            return False
        cells = {
            i: cell.strip(' "') for i, cell in enumerate(fields) if not spelling.is_absent(cell)
        }
        if self._numeric:
            fits = [spelling.is_number(cells[i]) for i in self._numeric if i in cells]
        elif self._categories:
            fits = [cells[i] in labels for i, labels in self._categories.items() if i in cells]
        else:
            return len(fields) == len(self.names) > 1
        return bool(fits) and all(fits)

    def _note_gaps(self, aside: NDArray[np.bool_], first: int, count: int) -> None:
        """Start a run after each row that was set aside. `count` rows came before the block."""
        ends = np.flatnonzero(aside & ~np.append(aside[1:], False)) + 1
        starts = count + ends - np.cumsum(aside)[ends - 1]
        self.runs += [
            Run(self.name, *pair)
            for pair in zip(starts.tolist(), (first + ends).tolist(), strict=True)
        ]


def _saved(cells: pl.Series) -> pl.Series:
    """Refuse a formula that was never calculated, which would pass for an empty cell."""
    for index in (cells == UNSAVED).arg_true() if cells.dtype == pl.String else ():
        raise BadRow(
            index,
            "the formula has no saved value. Open the workbook in a spreadsheet program, and "
            "save it again.",
        )
    return cells


def _filled_down(cells: pl.Series, above: str | None) -> pl.Series:
    blank = (cells.str.strip_chars(spelling.UNSEEN) == "").fill_null(False)
    return cells.set(blank, None).fill_null(strategy="forward").fill_null(pl.lit(above, pl.String))
