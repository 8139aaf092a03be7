"""CSV, TSV and tables parted by spaces."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer
import polars as pl

from unmix._checks import InputError
from unmix.tables import limits, scratch
from unmix.tables.grid import HEAD_ROWS, SURPLUS, TAIL_ROWS, Grid, Rows
from unmix.tables.request import Format
from unmix.tables.separators import SPACES, WORD, find_separator, split

# The part of a file from which its encoding, separator and header are worked out.
_SAMPLE_BYTES = 1 << 21
# What Excel writes in the West. Tables have too few letters to tell more code pages apart.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class TextGrid(Grid):
    """A text file, scanned by Polars where it lies or, if Polars cannot, from a tidied copy."""

    separator: str

    def __init__(self, path: Path, name: str, format: Format) -> None:
        self.name, self.notes, self._path = name, [], path
        sample = _sample(path, name)
        encoding = format.encoding or _encoding(sample, name)
        if encoding != "utf_8" or re.search(rb"\r(?!\n)", sample):
            self._path = scratch.copy(self._as_utf8(encoding), name)
            sample = _sample(self._path, name)
        if encoding == "cp1252" and format.encoding is None:
            self.notes.append("The text was read as Windows-1252; --encoding sets another.")
        text = sample.decode("utf-8-sig", "replace")
        lines = list(islice(io.StringIO(text), 100)) or [""]
        self.separator = format.separator or find_separator(lines, name, format.decimal)
        try:
            if self.separator != SPACES and _has_stray_quotes(text, self.separator):
                self._path = scratch.copy(self._requoted(), name)
                text = _sample(self._path, name).decode("utf-8-sig", "replace")
            self.head, self._lines = self._read_head(text)
            self.tail = self._read_tail()
        except csv.Error:
            raise InputError(
                f"{name} has a cell of over {csv.field_size_limit():,} characters. "
                "Look for a quote that is never closed."
            ) from None

    def _as_utf8(self, encoding: str) -> Iterator[bytes]:
        try:
            with self._path.open(encoding=encoding) as stream:
                while chunk := stream.read(1 << 20):
                    yield chunk.encode()
        except LookupError:
            raise InputError(
                f"--encoding: there is no {encoding!r}; try cp1250 or cp932."
            ) from None
        except UnicodeError:
            raise InputError(f"{self.name} is not in {encoding}; pass its --encoding.") from None

    def _requoted(self) -> Iterator[bytes]:
        with self._path.open(encoding="utf-8-sig", errors="replace") as stream:
            rows = split(stream, self.separator)
            while batch := list(islice(rows, 10_000)):
                self._require_closed_quotes(batch)
                text = io.StringIO()
                csv.writer(text, delimiter=self.separator).writerows(batch)
                yield text.getvalue().encode()

    def _require_closed_quotes(self, rows: Rows) -> None:
        for cell in (cell for row in rows for cell in row if "\n" in cell):
            if cell.endswith("\n") or self.separator in cell.split("\n")[1]:
                raise InputError(
                    f"{self.name} has a quote that swallows the rows after it, at "
                    f"{cell.splitlines()[0][:40]!r}; close or remove it."
                )

    def _read_head(self, text: str) -> tuple[Rows, list[int]]:
        """Return the first rows, and the number of lines above each."""
        rows, above, read = [], [0], 0

        def lines() -> Iterator[str]:
            nonlocal read
            for line in io.StringIO(text):
                read += 1
                yield line

        for row in islice(split(lines(), self.separator), HEAD_ROWS):
            way_out = "a table has one row for each measured individual"
            limits.require_within(len(row), limits.COLUMNS, self.name, "columns", way_out)
            rows.append(row)
            above.append(read)
        return rows, above

    def _read_tail(self) -> Rows:
        with self._path.open("rb") as stream:
            stream.seek(max(0, self._path.stat().st_size - (1 << 16)))
            lines = io.StringIO(stream.read().decode("utf-8", "replace"), newline=None).readlines()
        # A line with an odd number of quotes is part of a row, so only what follows is certain.
        whole = 1 + max((i for i, line in enumerate(lines) if line.count('"') % 2), default=0)
        return list(split(lines[whole:][-TAIL_ROWS:], self.separator))

    def scan(
        self, start: int, width: int, numeric: Collection[int], parsed: Collection[int]
    ) -> pl.LazyFrame:
        """Return the rows from `start` on."""
        if self.separator == SPACES:
            return self._scan_words(start, width)
        schema = {str(i): pl.Float64 if i in parsed else pl.String for i in range(width)}
        return pl.scan_csv(
            self._path,
            has_header=False,
            separator=self.separator,
            skip_lines=self._lines[start],
            schema={**schema, SURPLUS: pl.String},
            null_values={str(index): "NA" for index in parsed} or None,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            glob=False,
        )

    def _scan_words(self, start: int, width: int) -> pl.LazyFrame:
        line = pl.col("line").str.strip_prefix("\ufeff")
        frame = (
            pl.scan_lines(self._path, glob=False).slice(start).select(line.str.extract_all(WORD))
        )
        words = pl.col("line").list
        return frame.select(
            *(
                words.get(i, null_on_oob=True).str.strip_chars('"').alias(str(i))
                for i in range(width)
            ),
            # Nothing shows which field a short row lacks, so it is as bad as a long one.
            pl.when(~words.len().is_in([0, width])).then(pl.lit("uneven")).alias(SURPLUS),
        )

    def longer_than(self, rows: int) -> bool:
        """Tell whether there are more than so many lines, reading no further than that."""
        if self._path.stat().st_size <= rows:
            return False
        with self._path.open("rb") as stream:
            while rows >= 0 and (chunk := stream.read(1 << 20)):
                rows -= chunk.count(b"\n")
        return rows < 0


def _sample(path: Path, name: str) -> bytes:
    """Return the start of a file, up to the end of a line."""
    with path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if len(sample) < _SAMPLE_BYTES:
        return sample
    end = 1 + max(sample.rfind(b"\n", 0, -1), sample.rfind(b"\r", 0, -2))
    if end == 0:
        raise InputError(f"{name} has no line end in its first 2 MB, so it is not a table.")
    # In UTF-16 a line end has a second byte.
    return sample[: end + (sample[end] == 0 and end % 2)]


def _encoding(sample: bytes, name: str) -> str:
    match = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None:
        raise InputError(
            f"{name} is neither a workbook, Parquet, nor text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, pass its --encoding, such as cp1250 or cp932."
        )
    return match.encoding


def _has_stray_quotes(text: str, separator: str) -> bool:
    """Tell whether a quote stands anywhere but around a whole field, as in `5" tall`."""
    if '"' not in text:
        return False
    edge = re.escape(separator) + r"\r\n"
    end = rf'"(?![^{edge}])'
    if len(text) > _SAMPLE_BYTES / 4:
        # The sample may end inside a field.
        end = rf"(?:{end}|\Z)"
    return '"' in re.sub(rf'(?<![^{edge}])"(?:[^"]++|"")*+{end}', "", text)
