"""What the reader of workbooks does not tell about an xlsx sheet: its size and its merged cells."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

_FILLED = re.compile(rb' r="([A-Z]{1,4})([0-9]{1,9})"[^>/]*>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,4})([0-9]{1,9}):[A-Z]{1,4}([0-9]{1,9})"')
_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


def area(archive: zipfile.ZipFile, part: str) -> int:
    """Return the cells of the rectangle from A1 that holds all the values of a sheet."""
    letters, rows = {b"A"}, 0
    for chunk in _chunks(archive, part):
        if cells := _FILLED.findall(chunk):
            letters.update(cell[0] for cell in cells)
            rows = max(rows, *map(int, {cell[1] for cell in cells}))
    return rows * max(map(_number, letters))


def merged_rows(path: Path, sheet: str) -> dict[int, list[range]]:
    """Return the rows that each merged cell spans, by its first column. Both count from 0."""
    merged: dict[int, list[range]] = {}
    if not zipfile.is_zipfile(path):
        return merged
    with zipfile.ZipFile(path) as archive:
        for part in _parts(archive, sheet):
            for chunk in _chunks(archive, part):
                for letters, top, bottom in _MERGED.findall(chunk):
                    rows = range(int(top) - 1, int(bottom))
                    merged.setdefault(_number(letters) - 1, []).append(rows)
    return merged


def _parts(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    """Return the part of an archive that holds a sheet; none if the archive is not xlsx."""
    names = archive.namelist()
    if _BOOK not in names or _LINKS not in names:
        return []
    book, links = (ElementTree.fromstring(archive.read(name)) for name in (_BOOK, _LINKS))
    entries = (entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    ids = {value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    targets = {link.get("Target") for link in links if link.get("Id") in ids}
    return [name for name in names if targets & {f"/{name}", name.removeprefix("xl/")}]


def _chunks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Yield a part in pieces that overlap, so that each tag is whole in one of them."""
    rest = b""
    with archive.open(part) as stream:
        while chunk := stream.read(1 << 22):
            yield rest + chunk
            rest = chunk[-200:]


def _number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
