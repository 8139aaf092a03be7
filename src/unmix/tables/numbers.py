"""Cells to numbers, block by block. A reader remembers what its column has shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from unmix._checks import Floats, plural
from unmix.tables import spelling
from unmix.tables.decimals import DecimalMark
from unmix.tables.grid import BadRow
from unmix.tables.request import Format, Span
from unmix.tables.spelling import quoted
from unmix.tables.times import kind_of


@dataclass
class Numbers:
    """Reads a column of numbers. Missing ones become NaN.

    Attributes
    ----------
    floor, ceiling : float or None
        The detection limits that the user has given. The lower stands for words such as "ND".
    dtype : DataType
        What the top of the file shows that a program may parse the cells as.
    low, high : float or None
        The largest limit written as "<0.05", and the smallest written as ">4".
    """

    format: Format
    floor: float | None = None
    ceiling: float | None = None
    non_negative: bool = False
    whole: bool = False
    dtype: pl.DataType = field(default_factory=pl.String)
    low: float | None = None
    high: float | None = None
    _mark: DecimalMark = field(default_factory=DecimalMark)
    _beyond: Counter[str] = field(default_factory=Counter)
    _used_commas: bool = False

    def start_file(self, top: Sequence[str], commas_about: bool) -> None:
        """Look at the first cells of a new file; see `DecimalMark`."""
        cells = _bare(_tidy(pl.Series(top, dtype=pl.String)))
        self._mark = DecimalMark(self.format.decimal, commas_about)
        self._mark.observe(cells)
        if (mark := self._mark.settled()) is not None:
            self.dtype = pl.Float64() if mark == "." else pl.String()
        else:
            self._mark = DecimalMark(self.format.decimal, commas_about)
            self.dtype = pl.String() if cells.str.contains("[.,]").any() else pl.Int64()

    @property
    def span(self) -> Span:
        """The detection limits: the tighter of those given and those written in cells."""
        low, high = _given([self.floor, self.low]), _given([self.ceiling, self.high])
        return max(low, default=None), min(high, default=None)

    def read(self, cells: pl.Series) -> Floats:
        """Return the numbers of a block."""
        if cells.dtype == pl.String:
            values = self._from_text(cells).to_numpy()
        else:
            values = cells.cast(pl.Float64).to_numpy()
            if cells.dtype == self.dtype:
                self._mark.observe_values(values, cells.dtype.is_integer())
        for word in self.format.missing:
            with suppress(ValueError):
                values = np.where(values == float(word), np.nan, values)
        checks = [(np.isinf(values), "is infinite. Correct or empty the cell.")]
        if self.non_negative:
            checks.append((values < 0, "is negative; weights and counts must be 0 or more."))
        if self.whole:
            checks.append((values % 1 > 0, "is not a whole number, as a count must be."))
        for bad, problem in checks:
            if bad.any():
                raise BadRow(int(bad.argmax()), f"{values[bad.argmax()]:g} {problem}")
        return values

    def _from_text(self, cells: pl.Series) -> pl.Series:
        """Convert in bulk what is plainly written, and look closely at the rest."""
        mark = self._mark.settled()
        if mark == ".":
            values = cells.cast(pl.Float64, strict=False)
        elif mark == ",":
            # A point may mark thousands, so it is made to fail here.
            swapped = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
            values = swapped.cast(pl.Float64, strict=False)
            self._used_commas = self._used_commas or cells.str.contains(",", literal=True).any()
        else:
            values = cells.cast(pl.Int64, strict=False).cast(pl.Float64)
        self._mark.observe_values(values.to_numpy(), mark is None)
        rest = (values.is_null() & cells.is_not_null()).arg_true()
        if rest.is_empty():
            return values
        try:
            return values.scatter(rest, self._closely(cells.gather(rest)))
        except BadRow as error:
            raise BadRow(rest[error.index], str(error)) from None

    def _closely(self, cells: pl.Series) -> pl.Series:
        absent = spelling.are_absent(cells, self.format.missing)
        text = _tidy(cells).set(absent, "")
        bare = _bare(text)
        undetected = text.str.to_lowercase().is_in(list(spelling.NOT_DETECTED))
        known = absent | bare.str.contains(f"{spelling.WITH_POINT}|{spelling.WITH_COMMA}")
        if (bad := ~known if self.floor is None else ~(known | undetected)).any():
            index = bad.arg_true()[0]
            raise BadRow(index, _problem(cells[index], undetected[index]))
        by_comma = self._mark.with_comma(bare)
        self._used_commas |= bool((by_comma & bare.str.contains("[.,]")).any())
        as_comma = bare.str.replace_all("[. '’]", "").str.replace(",", ".", literal=True)
        written = as_comma.zip_with(by_comma, bare.str.replace_all("[, '’]", ""))
        values = written.cast(pl.Float64, strict=False)
        if undetected.any():
            values = values.scatter(undetected.arg_true(), self.floor)
        below = values.filter(text.str.contains("^[<≤]") | undetected)
        above = values.filter(text.str.contains("^[>≥]"))
        self._beyond.update({"below": below.len(), "above": above.len()})
        self.low = max(_given([self.low, below.max()]), default=None)
        self.high = min(_given([self.high, above.min()]), default=None)
        return values

    def notes(self, column: str) -> list[str]:
        """Say what was unusual about the column."""
        notes = [f"{quoted(column)} has decimal commas."] if self._used_commas else []
        for side, limit in (("below", self.low), ("above", self.high)):
            if limit is not None:
                cells = plural(self._beyond[side], "cell")
                notes.append(f"{quoted(column)} has {cells} {side} a detection limit of {limit:g}.")
        return notes


def _tidy(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.strip_chars(spelling.UNSEEN)


def _bare(text: pl.Series) -> pl.Series:
    return text.str.replace(spelling.LIMIT_SIGN, "").str.replace_all("−", "-", literal=True)


def _given(values: Iterable[object]) -> list[float]:
    return [float(value) for value in values if isinstance(value, int | float)]


def _problem(cell: str, undetected: bool) -> str:
    word = quoted(cell.strip())
    if undetected:
        return (
            f"{word} is not a number. If it means that nothing was measured, pass --missing "
            f"{word}. "
            "If it means below a detection limit, pass that limit, as in --limits 0.05:"
        )
    if kind_of([cell]):
        return (
            f"{word} is a date or time among numbers. If a spreadsheet made it out of a number, "
            "type the number again."
        )
    if spelling.starts_as_number(cell):
        return f"{word} is not a number. Correct it, or leave out any unit."
    return (
        f"{word} is not a number. Correct it or, if it stands for no value, pass --missing {word}."
    )
