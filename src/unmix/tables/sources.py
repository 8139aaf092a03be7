"""From what the user typed to grids of cells."""

from __future__ import annotations

import glob
import gzip
import os
import sys
import zlib
from collections.abc import Collection, Iterable, Sequence
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

from unmix._checks import InputError
from unmix.tables import limits, scratch
from unmix.tables.grid import Grid
from unmix.tables.parquet import ParquetGrid, files_in, is_hidden, require_no_log
from unmix.tables.request import Format

STANDARD_INPUT = "-"


def expand(patterns: Iterable[str]) -> list[str]:
    """Return the files that names, folders of Parquet files and glob patterns stand for."""
    files: list[str] = []
    for pattern in patterns:
        if os.path.isdir(pattern):
            found = files_in(pattern)
            if not found:
                raise InputError(f"{pattern} is a folder with no Parquet files; name a file in it.")
        elif pattern == STANDARD_INPUT or os.path.exists(pattern):
            found = [pattern]
        elif not (found := _matches(pattern)):
            raise InputError(f"There is no file {pattern}.")
        files += sorted(found)
        limits.require_within(len(files), limits.FILES, "The input", "files", "join some of them")
    return files


def _matches(pattern: str) -> list[str]:
    """Return the files of a pattern. Its wildcards do not enter folders such as _temporary."""
    typed = set(Path(pattern).parts)
    files = []
    for match in glob.glob(pattern, recursive=True):
        if any(is_hidden(part) and part not in typed for part in Path(match).parts[:-1]):
            continue
        if os.path.isfile(match):
            files.append(match)
        elif "**" not in pattern and not is_hidden(Path(match).name):
            files += files_in(match)
    for folder in {up for file in files if file.endswith(".parquet") for up in Path(file).parents}:
        require_no_log(folder)
    return files


def shown(file: str) -> str:
    """Return a file's name as messages and labels have it."""
    return (
        "standard input"
        if file == STANDARD_INPUT
        else os.fsencode(file).decode(errors="backslashreplace")
    )


def require_distinct(files: Sequence[str]) -> None:
    """Refuse a file that is named twice, since its rows would count twice."""
    seen = set()
    for file in files:
        if (real := os.path.realpath(file)) in seen:
            raise InputError(f"{file} is named twice, so its rows would count twice; name it once.")
        seen.add(real)


def open_grid(file: str, format: Format, wanted: Collection[str]) -> Grid:
    """Open a file of any kind. The names of the `wanted` columns help to pick a sheet."""
    name = shown(file)
    path = _on_disk(file, name)
    magic = _first_bytes(path)
    if not magic:
        raise InputError(f"{name} is empty.")
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from unmix.tables.workbook import open_sheet

        return open_sheet(path, name, format, wanted)
    if magic == b"PAR1":
        return ParquetGrid(path, name)
    from unmix.tables.text import TextGrid

    return TextGrid(path, name, format)


def _on_disk(file: str, name: str) -> Path:
    """Return an uncompressed regular file with the content."""
    path = Path(file).absolute()
    if file == STANDARD_INPUT:
        path = _copy(sys.stdin.buffer, name)
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe, name)
    if not _first_bytes(path).startswith(b"\x1f\x8b"):
        return path
    try:
        with gzip.open(path) as unpacked:
            return _copy(unpacked, name)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{name} is a damaged gzip file; make it again.") from None


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4)


def _copy(stream: BinaryIO | BufferedIOBase, name: str) -> Path:
    return scratch.copy(iter(lambda: stream.read(1 << 20), b""), name)
