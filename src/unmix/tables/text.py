"""CSV, TSV and tables parted by spaces.

Polars parses a file piece by piece. It tells neither a short row from empty cells nor a stray quote
from a proper one, so the separators and quotes of each piece are counted first. From the first
quote that is stray or spans lines, the slower `csv` module reads the rest.
"""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unmix._checks import InputError
from unmix.tables import limits, scratch
from unmix.tables.grid import HEAD_ROWS, SURPLUS, Block, Grid, Rows, Scan
from unmix.tables.request import Format
from unmix.tables.separators import SPACES, WORD, find_separator, split

# The part of a file from which its encoding, separator and header are worked out.
_SAMPLE_BYTES = 1 << 21
# What Excel writes in the West. Tables have too few letters to tell more code pages apart.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
PIECE_BYTES = 1 << 22
_PIECES_AHEAD = 3
_CELLS_AT_ONCE = 1 << 19  # in a block from the csv module
_QUOTE, _LINE_END = b'"\n'


class TextGrid(Grid):
    """A text file, read where it lies or, if it is not UTF-8, from a copy that is."""

    separator: str

    def __init__(self, path: Path, name: str, format: Format) -> None:
        self.name, self.notes, self._path = name, [], path
        sample = _sample(path, name)
        encoding = format.encoding or _encoding(sample, name)
        if encoding not in ("utf-8", "utf-8-sig") or re.search(rb"\r(?!\n)", sample):
            self._path = scratch.copy(self._as_utf8(encoding), name)
            sample = _sample(self._path, name)
        if encoding == "cp1252" and format.encoding is None:
            self.notes.append("The text was read as Windows-1252; --encoding sets another.")
        text = sample.decode("utf-8-sig", "replace")
        lines = list(islice(io.StringIO(text), HEAD_ROWS)) or [""]
        self.separator = format.separator or find_separator(lines, name, format.decimal)
        self.head, self._lines = self._read_head(text)
        self._parses_numbers = True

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

    def _read_head(self, text: str) -> tuple[Rows, list[int]]:
        """Return the first rows, and the number of lines above each."""
        rows: Rows = []
        above = [0]
        try:
            for row in islice(split(io.StringIO(text), self.separator), HEAD_ROWS):
                way_out = "a table has one row for each measured individual"
                limits.require_within(len(row), limits.COLUMNS, self.name, "columns", way_out)
                rows.append(row)
                above.append(above[-1] + 1 + "".join(row).count("\n"))
        except csv.Error:
            raise self._open_quote(len(rows)) from None
        # The last line end is within a cell.
        if len(text) < _SAMPLE_BYTES / 4 and above[-1] > text.count("\n") + (text[-1:] != "\n"):
            raise self._open_quote(len(rows) - 1)
        return rows, above

    def _open_quote(self, index: int) -> InputError:
        return InputError(
            f"{self.name}, row {index + 1} has a quote that swallows the cells after it. Close or "
            "remove it; if it is a ditto mark, write out what it stands for."
        )

    def blocks(self, scan: Scan) -> Iterator[Block]:
        """Yield the rows of the table."""
        row = scan.start
        with self._path.open("rb") as stream:
            if stream.read(3) != codecs.BOM_UTF8:
                stream.seek(0)
            deque(islice(stream, self._lines[scan.start]), 0)
            for offset, block in self._parsed_ahead(stream, scan):
                if block is None:
                    stream.seek(offset)
                    yield from self._slow_blocks(stream, scan, row)
                    return
                row += block.cells.height
                yield block

    def _parsed_ahead(self, stream: BinaryIO, scan: Scan) -> Iterator[tuple[int, Block | None]]:
        """Yield the offset and block of each piece, while the next few are being parsed."""
        size, first = self._path.stat().st_size, stream.tell()
        waiting = deque[tuple[int, Future[Block | None]]]()
        with ThreadPoolExecutor(_PIECES_AHEAD) as pool:
            while (offset := stream.tell()) < size:
                # The first piece and the last are always screened, so they are kept short.
                left, short = size - offset, PIECE_BYTES // 16
                if left <= (PIECE_BYTES if offset == first else 2 * short):
                    piece = stream.read(left)
                else:
                    piece = stream.read(
                        short if offset == first else min(PIECE_BYTES, left - short)
                    )
                    piece += stream.readline()
                if not piece:
                    break
                at_end = offset == first or stream.tell() >= size
                waiting.append((offset, pool.submit(self._parse, piece, scan, at_end)))
                if len(waiting) > _PIECES_AHEAD:
                    offset, future = waiting.popleft()
                    yield offset, future.result()
            yield from ((offset, future.result()) for offset, future in waiting)

    def _parse(self, piece: bytes, scan: Scan, screened: bool) -> Block | None:
        """Return the rows of some whole lines, or None if Polars cannot be trusted with them."""
        piece += b"" if piece.endswith(b"\n") else b"\n"
        try:
            if self.separator == SPACES:
                return _parse_words(piece, scan, screened)
            counted = _count_fields(piece, self.separator, scan.width)
            if counted is None:
                return None
            rows, fields = counted
            plain = not screened and fields is None and not _has_sign(piece, scan)
            cells = self._parse_fields(piece, scan, plain)
        except pl.exceptions.PolarsError:
            return None
        return Block(cells, plain, fields) if cells.height == rows else None

    def _parse_fields(self, piece: bytes, scan: Scan, plain: bool) -> pl.DataFrame:
        names = [*map(str, range(scan.width)), SURPLUS]
        wanted = {str(index): dtype for index, dtype in scan.dtypes.items() if plain}
        numbers = [name for name, dtype in wanted.items() if dtype.is_numeric()]
        if not self._parses_numbers:
            wanted, numbers = wanted | dict.fromkeys(numbers, pl.String()), []
        query = pl.scan_csv(
            # A first line of our own fixes the width, and is never taken for a sign of compression.
            self.separator.encode() * scan.width + b"\n" + piece,
            separator=self.separator,
            has_header=False,
            schema={name: wanted.get(name, pl.String) for name in names},
            null_values=dict.fromkeys(numbers, "NA") or None,
            truncate_ragged_lines=True,
        )
        try:
            return query.select(list(wanted) or [*map(str, scan.shown), SURPLUS]).collect()[1:]
        except pl.exceptions.ComputeError:
            if not numbers:
                raise
            self._parses_numbers = False
            return self._parse_fields(piece, scan, plain)

    def _slow_blocks(self, stream: BinaryIO, scan: Scan, row: int) -> Iterator[Block]:
        batch: Rows = []
        lines = (line.decode().replace("\r\n", "\n") for line in stream)
        try:
            for fields in split(lines, self.separator):
                if "\n" in (joined := self.separator.join(fields)):
                    parts = (line.split(self.separator) for line in joined.split("\n"))
                    if sum(map(scan.is_row, parts)) > 1:
                        raise self._open_quote(row)
                # A lone quote has taken the separator after it, up to another cell's quote.
                if '"' in joined and any(field.startswith(self.separator) for field in fields):
                    raise self._open_quote(row)
                if len(batch) * scan.width >= _CELLS_AT_ONCE:
                    yield _as_block(batch, scan)
                    batch = []
                batch.append(fields)
                row += 1
        except csv.Error:
            raise self._open_quote(row) from None
        except UnicodeError:
            raise InputError(
                f"{self.name}, row {row + 1} is not UTF-8. Pass the --encoding, such as cp1252."
            ) from None
        yield _as_block(batch, scan)

    def longer_than(self, rows: int) -> bool:
        """Tell whether there are more than so many lines, reading no further than that."""
        if self._path.stat().st_size <= rows:
            return False
        with self._path.open("rb") as stream:
            while rows >= 0 and (chunk := stream.read(1 << 20)):
                rows -= chunk.count(b"\n")
        return rows < 0


def _count_fields(
    piece: bytes, separator: str, width: int
) -> tuple[int, NDArray[np.intp] | None] | None:
    """Return the number of lines and, unless all have `width`, the fields of each.

    Return None if a quote is stray, or spans lines.
    """
    mark = separator.encode()
    outline = piece.translate(None, bytes(set(range(256)) - {mark[0], _QUOTE, _LINE_END}))
    if b'"' in outline and b" " in piece and _holds(piece, rf'(?:^|[\x{mark.hex()}\n]) +"'):
        return None
    line = outline[: outline.index(b"\n") + 1]
    rows = len(outline) // len(line)
    if line.replace(b'""', b"") == mark * (width - 1) + b"\n" and outline == line * rows:
        return rows, None
    outline = outline.replace(b'""', b"")
    marks = np.frombuffer(outline, np.uint8)
    if b'"' in outline:
        quoted = np.logical_xor.accumulate(marks == _QUOTE)
        if (marks[quoted] == _LINE_END).any() or not _quotes_enclose_fields(piece, mark):
            return None
        marks = marks[~quoted & (marks != _QUOTE)]
    fields = np.diff(np.flatnonzero(marks == _LINE_END), prepend=-1)
    return len(fields), None if (fields == width).all() else fields


def _quotes_enclose_fields(piece: bytes, mark: bytes) -> bool:
    """Tell whether each pair of quotes opens and closes a field, unlike that of `5" tall`."""
    text = np.frombuffer(piece, np.uint8)
    quotes = np.flatnonzero(text == _QUOTE)
    edge = np.zeros(256, bool)
    edge[list(mark + b'"\r\n')] = True
    return bool(edge[text[quotes[::2] - 1]].all() and edge[text[quotes[1::2] + 1]].all())


def _has_sign(piece: bytes, scan: Scan) -> bool:
    # Looking for single bytes is far quicker, and in most tables rules out nearly every sign.
    has = cache(piece.__contains__)
    signs = [sign for sign in sorted(scan.signs) if all(map(has, sign.encode()))]
    return bool(signs) and _holds(piece, "|".join(map(pl.escape_regex, signs)))


def _holds(piece: bytes, pattern: str) -> bool:
    """Search text, many times faster than `re` does."""
    return bool(pl.Series([piece]).cast(pl.String).str.contains(pattern).item())


def _parse_words(piece: bytes, scan: Scan, screened: bool) -> Block:
    words = pl.read_lines(b"\n" + piece).to_series()[1:].str.extract_all(WORD).list
    fields = words.len().to_numpy()
    even = bool((fields == scan.width).all())
    plain = even and not screened and not _has_sign(piece, scan)
    places = {str(index): index for index in (scan.dtypes if plain else scan.shown)}
    cells = {
        name: words.get(index, null_on_oob=True).str.strip_chars('"')
        for name, index in (places | {SURPLUS: scan.width}).items()
    }
    return Block(pl.DataFrame(cells), plain, None if even else fields)


def _as_block(rows: Rows, scan: Scan) -> Block:
    cells = {str(i): [row[i] if i < len(row) else None for row in rows] for i in scan.shown}
    cells[SURPLUS] = ["".join(row[scan.width :]) for row in rows]
    frame = pl.DataFrame(cells, dict.fromkeys(cells, pl.String)).select(pl.all().replace("", None))
    return Block(frame, fields=np.array([len(row) for row in rows], int))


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
    if sample.isascii() and b"\0" not in sample:
        return "utf-8"  # without the 0.1 s that chardet takes to load
    import chardet

    encoding = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"{name} is neither a workbook, Parquet, nor text in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, pass its --encoding, such as cp1250 or cp932."
        )
    return encoding
