"""Parquet files, and folders of them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from unmix._checks import InputError
from unmix.tables import limits
from unmix.tables.grid import BLOCK_ROWS, HEAD_ROWS, Block, Grid, Rows, Scan
from unmix.tables.spelling import quoted

# A table that fits in a sheet may have come from one, with its totals. Longer ones are plain data.
_SHEET_ROWS = 1 << 20
_SUFFIXES = (".parquet", ".parq", ".pq", "")
# Formats that keep old files beside the current ones, each with the log that says which is which.
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


def require_no_log(folder: str | Path) -> None:
    """Refuse a folder in which a log says which files count."""
    for kind, log in _LOGS.items():
        if any(Path(folder).glob(log)):
            raise InputError(
                f"{folder} is a {kind} table, whose files include rows that were deleted or "
                "replaced. Export its current version as plain Parquet."
            )


def files_in(folder: str) -> list[str]:
    """Return the files of a Parquet data set, without those that Spark and pandas pass over.

    Polars' own listing would enter folders such as _temporary, and count their rows twice.
    """
    require_no_log(folder)
    return [
        str(path)
        for path in Path(folder).rglob("*")
        if path.suffix.lower() in _SUFFIXES and path.is_file()
        if not any(map(is_hidden, path.relative_to(folder).parts))
    ]


def is_hidden(name: str) -> bool:
    """Tell whether a file or folder is a writer's own, as _temporary and _SUCCESS are."""
    return name.startswith((".", "_")) and "=" not in name


class ParquetGrid(Grid):
    """A Parquet file, with the columns that its folders name, as in site=north."""

    def __init__(self, path: Path, name: str) -> None:
        # Without this, Polars cannot open a file in which any column has a zone such as +05:30.
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
        self.name, self.notes = name, []
        # Polars takes only paths that are UTF-8.
        source = path if str(path).isprintable() else path.open("rb")
        with self._reading():
            self._frame = pl.scan_parquet(source, glob=False, hive_partitioning=source is path)
            schema = self._frame.collect_schema()
            limits.require_within(len(schema), limits.COLUMNS, name, "columns", "keep fewer")
            self.names, self._dtypes = schema.names(), schema.dtypes()
            self._rows = self._frame.select(pl.len()).collect().item()
            self._screened = self._rows <= _SHEET_ROWS
            texts = {str(i): self._text(i) for i in range(len(schema))}
            head = self._frame.head(HEAD_ROWS).with_columns(**texts).select(list(texts)).collect()
        self.head = [list(row) for row in head.fill_null("").rows()]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{self.name} is a damaged Parquet file: {cause}") from None

    def _stored(self, index: int) -> pl.Expr:
        if isinstance(self._dtypes[index], pl.Datetime):
            zone = getattr(self._dtypes[index], "time_zone", None) or "UTC"
            column = pl.nth(index)
            known = not zone.startswith(("+", "-"))
            return column if known else column.dt.convert_time_zone("UTC")
        return pl.nth(index)

    def _text(self, index: int) -> pl.Expr:
        if not _is_flat(self._dtypes[index]):
            return pl.lit(None, pl.String)
        if self._dtypes[index] == pl.Duration:
            return self._stored(index).dt.to_string()
        return self._stored(index).cast(pl.String)

    def blocks(self, scan: Scan) -> Iterator[Block]:
        """Yield every row; Parquet has nothing above its first."""
        columns = {}
        for index in scan.shown:
            stored, wanted = self._dtypes[index], scan.dtypes.get(index)
            if wanted is None:
                if self._screened and stored == pl.String:
                    columns[str(index)] = pl.nth(index)
            elif not _is_flat(stored):
                assert self.names is not None
                raise InputError(
                    f"Column {quoted(self.names[index])} of {self.name} holds neither numbers, "
                    "times nor text. Save it as one of these."
                )
            elif wanted.is_numeric() and (stored.is_numeric() or stored == pl.Null):
                columns[str(index)] = pl.nth(index).cast(pl.Float64)
            elif wanted.is_temporal() and stored.is_temporal():
                columns[str(index)] = self._stored(index)
            else:
                as_codes = isinstance(wanted, pl.Categorical) and not self._screened
                columns[str(index)] = self._text(index).cast(wanted if as_codes else pl.String)
        with self._reading():
            for frame in self._frame.select(**columns).collect_batches(chunk_size=BLOCK_ROWS):
                yield Block(frame, plain=not self._screened)

    def longer_than(self, rows: int) -> bool:
        """Tell from the metadata whether there are more than so many rows."""
        return bool(self._rows > rows)

    def spelled(self, start: int) -> Rows:
        """Return the head without the columns that are stored as numbers."""
        stored = [dtype.is_numeric() for dtype in self._dtypes]
        return [
            ["" if skip else cell for cell, skip in zip(row, stored, strict=True)]
            for row in self.head
        ]


def _is_flat(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or isinstance(dtype, pl.Binary | pl.BaseExtension))
