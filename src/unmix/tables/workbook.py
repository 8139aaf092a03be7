"""Sheets of Excel and OpenDocument workbooks."""

from __future__ import annotations

import datetime
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import polars as pl
import python_calamine as calamine

from unmix._checks import InputError, plural
from unmix.tables import limits, xlsx
from unmix.tables.grid import BLOCK_ROWS, HEAD_ROWS, UNSAVED, Block, Grid, Rows, Scan
from unmix.tables.request import Format
from unmix.tables.spelling import is_number, name_key, quoted, quoted_list, suggest

_WAY_OUT = "save the table as CSV or Parquet"
_DAMAGE = calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, ParseError, ExpatError


class SheetGrid(Grid):
    """One sheet, held in memory, from its first column that holds anything."""

    def __init__(self, book: calamine.CalamineWorkbook, sheet: str, path: Path, name: str) -> None:
        self.name, self.sheet, self.notes = name, sheet, []
        outline = xlsx.Outline()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                outline = xlsx.outline(archive, sheet)
        limits.require_within(
            outline.height * outline.width,
            limits.WORKBOOK_CELLS,
            f"Sheet {quoted(sheet)} of {name}",
            "cells, counted up to its last row and column",
            f"delete stray cells far from the table, or {_WAY_OUT}",
        )
        try:
            cells = book.get_sheet_by_name(sheet, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:
            cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
        self._merged = []
        with suppress(calamine.MergedCellsNotSupported):
            self._merged = cells.merged_cell_ranges
        rows: list[list[Any]] = cells.to_python(skip_empty_area=False, preserve_errors=True)
        self._left = min([(cells.start or (0, 0))[1], *(column for _, column in outline.unsaved)])
        if outline.unsaved:
            rows += [[] for _ in range(outline.height - len(rows))]
            rows = [row + [""] * (outline.width - len(row)) for row in rows]
        for row, column in outline.unsaved:
            rows[row][column] = UNSAVED
        self._rows = [row[self._left :] for row in rows] if self._left else rows
        self.head = [list(map(_text, row)) for row in self._rows[:HEAD_ROWS]]
        if hidden := sum(row < len(rows) for row in outline.hidden):
            self.notes.append(
                f"The sheet hides {plural(hidden, 'row')}, which were read like the others. "
                "To leave rows out, pass --where or delete them."
            )

    def blocks(self, scan: Scan) -> Iterator[Block]:
        """Yield the rows of the table."""
        columns = pl.DataFrame([self._column(index, scan) for index in scan.shown])
        return map(Block, columns[scan.start :].iter_slices(BLOCK_ROWS))

    def _column(self, index: int, scan: Scan) -> pl.Series:
        cells = [row[index] for row in self._rows]
        if scan.dtypes.get(index, pl.String).is_numeric():
            # An exponent shows that the point of a stored number is no thousands mark.
            cells = [f"{c:.17e}" if isinstance(c, float) and c % 1 else c for c in cells]
        elif not scan.dtypes.get(index, pl.String).is_temporal():
            # A merged label belongs to each of its rows. A merged measurement counts once.
            for (top, left), (bottom, _) in self._merged:
                if left - self._left == index and scan.start <= top < len(cells):
                    cells[top : bottom + 1] = [cells[top]] * len(cells[top : bottom + 1])
        return pl.Series(str(index), [_text(cell) or None for cell in cells], pl.String)

    def longer_than(self, rows: int) -> bool:
        """Tell whether there are more than so many rows."""
        return len(self._rows) > rows

    def spelled(self, start: int) -> Rows:
        """Return the head from `start` on, without cells that are stored as numbers."""
        rows = self._rows[start:HEAD_ROWS]
        return [[cell if isinstance(cell, str) else "" for cell in row] for row in rows]


def _text(cell: object) -> str:
    """Write a cell as a CSV file would have it."""
    match cell:
        case str():
            return cell
        case bool():
            return str(cell).upper()
        case float():
            return repr(cell).removesuffix(".0")
        case calamine.CellError():
            return cell.value
        case datetime.timedelta():
            return f"{'-' * (cell.days < 0)}PT{abs(cell).total_seconds():f}S"
    return str(cell)


def open_sheet(path: Path, name: str, format: Format, wanted: Collection[str]) -> SheetGrid:
    """Open the sheet that the user names, or the only visible one with the wanted columns."""
    try:
        _require_small(path, name)
        with path.open("rb") as stream:
            book = calamine.CalamineWorkbook.from_filelike(stream)
        every = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        sheets = [s.name for s in every if s.visible == calamine.SheetVisibleEnum.Visible]
        if format.sheet is not None:
            sheets = [_named(format.sheet, [s.name for s in every], sheets, name)]
        grid = _likeliest((SheetGrid(book, sheet, path, name) for sheet in sheets), wanted, name)
    except _DAMAGE:
        raise InputError(
            f"{name} cannot be opened as a workbook: it is damaged, has a password, or is another "
            "kind of archive. Save it again as .xlsx or CSV."
        ) from None
    if len(every) > 1:
        grid.notes.append(f"Sheet {quoted(grid.sheet)} was read.")
    return grid


def _named(wanted: str, every: list[str], visible: list[str], name: str) -> str:
    for sheet in every:
        if sheet.strip().casefold() == wanted.strip().casefold():
            return sheet
    if wanted.isdecimal() and 1 <= int(wanted) <= len(visible):
        return visible[int(wanted) - 1]
    raise InputError(f"--sheet: {name} has no sheet {quoted(wanted)}. {suggest(wanted, visible)}")


def _likeliest(grids: Iterator[SheetGrid], wanted: Collection[str], name: str) -> SheetGrid:
    keys = {name_key(column) for column in wanted}
    scores: dict[str, tuple[bool, int]] = {}
    best = None
    for grid in grids:
        numbers = sum(any(map(is_number, row)) for row in grid.head[:100]) > 1
        found = [len(keys.intersection(map(name_key, row))) for row in grid.head[:100]]
        scores[grid.sheet] = numbers or len(grid.head) > 20, max(found, default=-1)
        best = grid if scores[grid.sheet] == max(scores.values()) else best
    if best is None:
        raise InputError(f"{name} has no visible sheet of cells; pass --sheet with a name.")
    if len(tied := [sheet for sheet in scores if scores[sheet] == scores[best.sheet]]) > 1:
        raise InputError(
            f"{name} has several sheets that could be meant, {quoted_list(tied)}; pass --sheet."
        )
    return best


def _require_small(path: Path, name: str) -> None:
    """Refuse a workbook that would take too much memory, before its reader sees it."""
    limits.require_within(path.stat().st_size, limits.WORKBOOK_BYTES, name, "bytes", _WAY_OUT)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        limits.require_within(size, limits.WORKBOOK_BYTES, name, "bytes unpacked", _WAY_OUT)
