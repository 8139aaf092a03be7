"""Parquet files."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import polars as pl

from unmix._checks import InputError
from unmix.tables import limits
from unmix.tables.grid import HEAD_ROWS, Grid


class ParquetGrid(Grid):
    """A Parquet file, without its nested and binary columns."""

    def __init__(self, path: Path, name: str) -> None:
        self.name, self.tail, self.notes = name, [], []
        self._frame = pl.scan_parquet(path, glob=False)
        try:
            schema = self._frame.collect_schema()
            limits.require_within(len(schema), limits.COLUMNS, name, "columns", "keep fewer")
            flat = [not kind.is_nested() and kind != pl.Binary for kind in schema.values()]
            self._columns = [(n, schema[n], pl.nth(i)) for i, n in enumerate(schema) if flat[i]]
            self.names = [name for name, _, _ in self._columns]
            head = self.scan(0, 0, (), ()).head(HEAD_ROWS).collect().fill_null("")
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(f"{name} is a damaged Parquet file: {error}") from None
        self.head = [list(row) for row in head.rows()]
        self._stored = [_is_number(kind) for _, kind, _ in self._columns]

    def scan(
        self, start: int, width: int, numeric: Collection[int], parsed: Collection[int]
    ) -> pl.LazyFrame:
        """Return every row; Parquet has nothing above its first."""
        columns = {}
        for index, (_, kind, column) in enumerate(self._columns):
            if kind == pl.Duration:
                column = column.dt.to_string()
            as_float = index in numeric and _is_number(kind)
            columns[str(index)] = column.cast(pl.Float64 if as_float else pl.String)
        return self._frame.select(**columns)

    def longer_than(self, rows: int) -> bool:
        """Tell from the metadata whether there are more than so many rows."""
        return bool(self._frame.select(pl.len()).collect().item() > rows)

    def spelled(self, start: int) -> list[list[str]]:
        """Return the head without the columns that are stored as numbers."""
        return [
            ["" if stored else cell for cell, stored in zip(row, self._stored, strict=True)]
            for row in self.head
        ]


def _is_number(kind: pl.DataType) -> bool:
    return kind.is_numeric() or kind == pl.Null
