"""Sheets of Excel and OpenDocument workbooks."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import numpy as np
import polars as pl

from unmix._checks import InputError
from unmix.tables import limits, xlsx
from unmix.tables.grid import HEAD_ROWS, TAIL_ROWS, Grid, Rows
from unmix.tables.request import Format
from unmix.tables.spelling import is_number, listed, name_key, quoted, suggest

if TYPE_CHECKING:
    from fastexcel import DType, ExcelReader


class SheetGrid(Grid):
    """One sheet, held in memory. `merged` has the rows of its merged cells, by column."""

    def __init__(self, book: ExcelReader, sheet: str, name: str) -> None:
        self.name, self.sheet, self.notes = name, sheet, []
        self.merged: dict[int, list[range]] = {}
        self._book = book
        self._text = self._load("string").select(pl.all().str.strip_suffix(" 00:00:00"))
        self.head, self.tail = _rows(self._text.head(HEAD_ROWS)), _rows(self._text.tail(TAIL_ROWS))

    def _load(self, kind: DType) -> pl.DataFrame:
        cells = self._book.load_sheet(self.sheet, header_row=None, skip_rows=0, dtypes=kind)
        # Empty columns at the left are not loaded.
        self._places = [column.absolute_index for column in cells.selected_columns]
        frame = cells.to_polars()
        frame.columns = [str(index) for index in range(frame.width)]
        return frame

    @cached_property
    def _numbers(self) -> pl.DataFrame:
        """The numbers in full, since the reader rounds those that it turns into text."""
        numbers = self._load("float")
        doubtful = self._text.select(pl.all().str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$").any())
        if not any(doubtful.row(0)):
            return numbers
        # It also turns the text "3.750" into a float, but only a stored number into a boolean.
        stored = self._load("boolean")
        return pl.DataFrame([n.set(stored[n.name].is_null(), None) for n in numbers])

    def scan(
        self, start: int, width: int, numeric: Collection[int], parsed: Collection[int]
    ) -> pl.LazyFrame:
        """Return the rows from `start` on."""
        columns = [
            self._exact(str(index)) if index in numeric else self._unmerged(index, start)
            for index, place in enumerate(self._places)
            if index in numeric or place in self.merged
        ]
        return self._text.with_columns(columns)[start:].lazy()

    def _unmerged(self, index: int, start: int) -> pl.Expr:
        """Give a merged label to each of its rows. A merged measurement still counts once."""
        source = np.arange(self._text.height)
        for rows in self.merged[self._places[index]]:
            if rows.start >= start:
                source[rows.start : rows.stop] = rows.start
        return pl.col(str(index)).gather(source)

    def _exact(self, column: str) -> pl.Expr:
        """Write stored numbers in full and with an exponent, which no thousands mark can have."""
        numbers = pl.lit(self._numbers[column].cast(pl.String))
        written = pl.when(numbers.str.contains("[a-z]")).then(numbers).otherwise(numbers + "e0")
        return written.fill_null(pl.col(column)).alias(column)

    def longer_than(self, rows: int) -> bool:
        """Tell whether there are more than so many rows."""
        return self._text.height > rows

    def spelled(self, start: int) -> Rows:
        """Return the head from `start` on, without cells that are stored as numbers."""
        stored = self._numbers[start:HEAD_ROWS].rows()
        return [
            [cell if number is None else "" for cell, number in zip(row, numbers, strict=True)]
            for row, numbers in zip(self.head[start:], stored, strict=True)
        ]


def _rows(frame: pl.DataFrame) -> Rows:
    return [[cell or "" for cell in row] for row in frame.rows()]


def open_sheet(path: Path, name: str, format: Format, wanted: Collection[str]) -> SheetGrid:
    """Open the sheet that the user names, or the only one that can hold the wanted columns."""
    import fastexcel

    try:
        _require_small(path, name)
        book = fastexcel.read_excel(path.read_bytes())
        sheets = book.sheet_names
        if format.sheet is not None:
            sheets = [_named(format.sheet, sheets, name)]
        grid = _likeliest([SheetGrid(book, sheet, name) for sheet in sheets], wanted, name)
        grid.merged = xlsx.merged_rows(path, grid.sheet)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, ParseError):
        raise InputError(
            f"{name} cannot be opened as a workbook: it is damaged, has a password, or is another "
            "kind of archive. Save it again as .xlsx or CSV."
        ) from None
    if len(book.sheet_names) > 1:
        grid.notes.append(f"Sheet {quoted(grid.sheet)} was read.")
    return grid


def _named(wanted: str, sheets: list[str], name: str) -> str:
    for sheet in sheets:
        if sheet.strip().casefold() == wanted.strip().casefold():
            return sheet
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise InputError(f"--sheet: {name} has no sheet {quoted(wanted)}. {suggest(wanted, sheets)}")


def _likeliest(grids: list[SheetGrid], wanted: Collection[str], name: str) -> SheetGrid:
    keys = {name_key(column) for column in wanted}

    def promise(grid: SheetGrid) -> tuple[bool, int]:
        numbers = sum(any(map(is_number, row)) for row in grid.head[:100]) > 1
        found = [len(keys.intersection(map(name_key, row))) for row in grid.head[:100]]
        return numbers or len(grid.head) > 20, max(found, default=-1)

    scores = [promise(grid) for grid in grids]
    best = [grid for grid, score in zip(grids, scores, strict=True) if score == max(scores)]
    if len(best) != 1:
        sheets = listed(grid.sheet for grid in best)
        raise InputError(f"{name} has several sheets that could be meant, {sheets}; pass --sheet.")
    return best[0]


def _require_small(path: Path, name: str) -> None:
    """Refuse a workbook that would take too much memory, before its reader sees it."""
    way_out = "save the table as CSV or Parquet"
    size = path.stat().st_size
    limits.require_within(size, limits.WORKBOOK_BYTES, name, "bytes", way_out)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.require_within(size, limits.WORKBOOK_BYTES, name, "bytes unpacked", way_out)
        sheets = [p for p in archive.infolist() if re.search(r"worksheets/[^/]*\.xml$", p.filename)]
        limits.require_within(
            sum(xlsx.area(archive, sheet.filename) for sheet in sheets),
            limits.WORKBOOK_CELLS,
            name,
            "cells, counted up to the last row and column of each sheet",
            f"delete stray cells far from the table, or {way_out}",
        )
