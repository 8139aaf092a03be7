"""A table with named columns, read in batches."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeAlias

import polars as pl
from numpy.typing import NDArray

from unmix._checks import InputError
from unmix.tables import spelling
from unmix.tables.cells import BadCell, Labels, Numbers, Texts
from unmix.tables.grid import SURPLUS
from unmix.tables.layout import find_layout
from unmix.tables.request import Format
from unmix.tables.separators import SPACES
from unmix.tables.sources import open_grid
from unmix.tables.spelling import listed, name_key, quoted

Reader: TypeAlias = Numbers | Labels | Texts

BATCH_ROWS = 1 << 18


class Table:
    """One file's table. Opening it reads only the top and the end of a CSV or Parquet file.

    Parameters
    ----------
    file : str
        A path, or "-" for standard input.
    format : Format
        What the user says about the file.
    wanted : collection of str
        Names of columns that will be asked for. They help to find the sheet and the header.
    """

    def __init__(self, file: str, format: Format, wanted: Collection[str] = ()) -> None:
        self.file = file
        self._grid = open_grid(file, format, wanted)
        self._layout = find_layout(self._grid, format.header_row, wanted)
        self.name = self._grid.name
        self.notes = self._grid.notes + self._layout.notes
        self.skipped = self._layout.skipped
        # The number that a spreadsheet shows beside the first row of data.
        self.first_row = self._layout.start + 1
        self.names = [name or str(index + 1) for index, name in enumerate(self._layout.names)]
        self._body = self._grid.head[self._layout.start :]
        if not any(cell.strip() for row in self._body for cell in row) and not self.longer_than(
            500
        ):
            raise InputError(f"{self.name} has no rows below its header.")

    def longer_than(self, rows: int) -> bool:
        """Tell, without loading them, whether there are more than so many rows."""
        return self._grid.longer_than(rows + self._layout.start)

    def is_named(self, column: int) -> bool:
        """Tell whether the header has a name for the column."""
        return bool(self._layout.names[column])

    def find(self, wanted: str, option: str) -> int:
        """Return the index of the column with this name or, failing that, this number."""
        for same in (str, str.casefold, name_key):
            found = [i for i, name in enumerate(self.names) if same(name) == same(wanted.strip())]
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

    def only_numeric(self, besides: Collection[int], option: str) -> int:
        """Return the one column of numbers, for a user who has named none."""
        others = [i for i in range(len(self.names)) if i not in besides and self.sample(i)]
        numeric = [index for index in others if not self.holds_words(index)] or others
        if len(numeric) != 1:
            names = listed([self.names[index] for index in numeric] or self.names)
            raise InputError(f"Pass {option} with a column of {self.name}; it has {names}.")
        return numeric[0]

    def sample(self, column: int) -> list[str]:
        """Return the first few hundred cells of a column that are not empty."""
        cells = (row[column] for row in self._body if column < len(row))
        return [cell for cell in cells if not spelling.is_absent(cell)]

    def holds_words(self, column: int) -> bool:
        """Tell whether the top of a column has words and nothing like a number."""
        cells = [cell for cell in self.sample(column) if cell.lower() not in spelling.NOT_DETECTED]
        return bool(cells) and not any(map(spelling.starts_as_number, cells))

    def batches(
        self, readers: Mapping[Any, tuple[int, Reader]]
    ) -> Iterator[dict[Any, NDArray[Any]]]:
        """Read some columns, each with its reader. Yield their arrays under the same keys."""
        numbers = [(i, reader) for i, reader in readers.values() if isinstance(reader, Numbers)]
        self._show_marks(numbers)
        row = self.first_row
        for frame in _without_last(self._frames(readers), self._layout.footer):
            self._require_even(frame, row)
            batch: dict[Any, NDArray[Any]] = {}
            for place, (key, (column, reader)) in enumerate(readers.items()):
                try:
                    batch[key] = reader.read(frame.to_series(place))
                except BadCell as error:
                    where = (
                        f"{self.name}, row {row + error.index}, column {quoted(self.names[column])}"
                    )
                    raise InputError(" ".join([f"{where}: {error}", *self._grid.notes])) from None
            row += frame.height
            yield batch

    def _show_marks(self, numbers: list[tuple[int, Numbers]]) -> None:
        """Tell each reader the decimal marks at the top of its column, and of the others."""
        rows = self._grid.spelled(self._layout.start)
        context = spelling.decimal_marks({cell for row in rows[:30] for cell in row[:50]})
        separator = self._grid.separator
        # Semicolons mostly go with decimal commas, and other separators mostly do not.
        if (not context and separator == ";") or ("," in context and separator not in (";", None)):
            context = {".", ","}
        for column, reader in numbers:
            marks = spelling.decimal_marks({row[column] for row in rows if column < len(row)})
            reader.start_file(marks, context)

    def _frames(self, readers: Mapping[Any, tuple[int, Reader]]) -> Iterator[pl.DataFrame]:
        """Let the scan parse numbers for as long as it can, and go on with text from there."""
        columns = list(readers.values())
        numeric = {i for i, reader in columns if isinstance(reader, Numbers)}
        plain = numeric - {i for i, r in columns if not (isinstance(r, Numbers) and r.plain)}
        done = 0
        for parsed in (plain, set()):
            scan = self._grid.scan(self._layout.start, len(self.names), numeric, parsed)
            chosen = [
                (pl.col(str(i)) if not isinstance(r, Labels) else _as_labels(i, r)).alias(
                    f"_{place}"
                )
                for place, (i, r) in enumerate(columns)
            ]
            query = scan.select(*chosen, pl.col(f"^{SURPLUS}$"))
            try:
                for frame in query.slice(done).collect_batches(chunk_size=BATCH_ROWS):
                    done += frame.height
                    yield frame
                return
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                if not parsed:
                    raise self._unreadable(str(error)) from None

    def _unreadable(self, message: str) -> InputError:
        if "utf" in message.lower():
            cause = "some of it is not UTF-8. Pass its --encoding, such as cp1252."
        elif self._grid.separator is not None:
            cause = "a quote stands inside a cell or is never closed. Remove it, or double it."
        else:
            cause = message.splitlines()[0]
        return InputError(f"{self.name} cannot be read: {cause}")

    def _require_even(self, frame: pl.DataFrame, row: int) -> None:
        if SURPLUS not in frame.columns or frame[SURPLUS].null_count() == frame.height:
            return
        uneven = (frame[SURPLUS].str.strip_chars() != "").arg_true()
        if uneven.is_empty():
            return
        where, width = f"{self.name}, row {row + uneven[0]}", len(self.names)
        if self._grid.separator == SPACES:
            raise InputError(
                f"{where} does not have {width} fields parted by spaces. Write NA for a missing "
                "value and put quotes around text with spaces, or pass --separator."
            )
        raise InputError(
            f"{where} has more fields than the table's {width}. Put quotes around a cell with "
            f"{self._grid.separator!r}, or pass --separator or --header-row."
        )


def _as_labels(column: int, reader: Labels) -> pl.Expr:
    return pl.col(str(column)).cast(pl.String).cast(reader.dtype)


def _without_last(frames: Iterator[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """Yield all but the last few rows."""
    held = None
    for frame in frames:
        if held is not None and held.schema == frame.schema and frame.height < rows:
            frame = pl.concat([held, frame])
        elif held is not None:
            yield held.head(held.height - max(0, rows - frame.height))
        held = frame
    if held is not None and held.height > rows:
        yield held.head(held.height - rows)
