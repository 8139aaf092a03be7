"""What calamine does not tell about an xlsx sheet: its size, hidden rows and unsaved formulas."""

from __future__ import annotations

import zipfile
from dataclasses import dataclass, field
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_TRUE = ("1", "true")


@dataclass
class Outline:
    """What a sheet's XML says besides its values. Rows and columns count from 0.

    Attributes
    ----------
    height, width : int
        Of the rectangle from A1 that holds all the values.
    unsaved : list of (row, column)
        The formulas that were never calculated.
    """

    height: int = 0
    width: int = 0
    hidden: list[int] = field(default_factory=list)
    unsaved: list[tuple[int, int]] = field(default_factory=list)


def outline(archive: zipfile.ZipFile, sheet: str) -> Outline:
    """Return the outline of a sheet; an empty one if the archive is not xlsx."""
    names = archive.namelist()
    if _BOOK not in names or _LINKS not in names:
        return Outline()
    book, links = (ElementTree.fromstring(archive.read(name)) for name in (_BOOK, _LINKS))
    entries = (entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    ids = {value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    targets = {link.get("Target") for link in links if link.get("Id") in ids}
    reader = _SheetReader()
    for name in names:
        if targets & {f"/{name}", name.removeprefix("xl/")}:
            with archive.open(name) as stream:
                reader.parser.ParseFile(stream)
    # XlsxWriter saves 0 for every formula, and asks Excel to calculate them all on opening.
    asks = any(each.get("fullCalcOnLoad") in _TRUE for each in book.iterfind(".//{*}calcPr"))
    placeholders = asks and set(reader.formulas.values()) <= {"0", "", None}
    reader.outline.unsaved = [
        place
        for place, value in reader.formulas.items()
        if value is None or (placeholders and value)
    ]
    return reader.outline


class _SheetReader:
    """Follows the rows and cells of a sheet. `formulas` has the saved value of each, or None."""

    def __init__(self) -> None:
        self.outline = Outline()
        self.formulas: dict[tuple[int, int], str | None] = {}
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self._place, self._type = (-1, -1), ""

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, (row, column) = tag.rpartition(":")[2], self._place
        if tag == "c":
            letters = attributes.get("r", "").rstrip("0123456789")
            self._place = row, _column(letters) if letters else column + 1
            self._type = attributes.get("t", "")
            self.parser.CharacterDataHandler = None
        elif tag in ("v", "is", "f") and column >= 0:
            self.outline.height = max(self.outline.height, row + 1)
            self.outline.width = max(self.outline.width, column + 1)
            if tag == "f":
                self.formulas[self._place] = None
            elif self._place in self.formulas:
                # Empty text is a value too.
                self.formulas[self._place] = "" if self._type == "str" else None
                self.parser.CharacterDataHandler = self._value
        elif tag == "row":
            self._place = int(attributes.get("r", row + 2)) - 1, -1
            if attributes.get("hidden") in _TRUE:
                self.outline.hidden.append(self._place[0])
        elif tag == "extLst":
            # Extensions have tags of the same names.
            self._place = row, -1

    def _value(self, text: str) -> None:
        if text.strip():
            self.formulas[self._place] = text


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**i for i, letter in enumerate(reversed(letters.upper()))) - 1
