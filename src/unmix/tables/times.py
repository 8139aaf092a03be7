"""Cells to dates, times of day and durations, each held as a number of microseconds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unmix._checks import Floats
from unmix.tables import spelling
from unmix.tables.grid import BadRow
from unmix.tables.request import Format
from unmix.tables.spelling import quoted

Kind: TypeAlias = Literal["dates", "times of day", "durations"]

ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PART = rf"[0-9]{{1,2}}|(?:{'|'.join(_MONTHS)})[a-z]*"
_SIXTY = r":(?P<m>[0-5][0-9])(?::(?P<s>[0-5][0-9](?:[.,][0-9]+)?))?"
_CLOCK = rf"(?P<h>[01]?[0-9]|2[0-4]){_SIXTY} ?(?P<half>[ap])?\.?m?\.?"
_ZONE = r"(?:z|utc|gmt|(?P<sign>[-+])(?P<zh>[0-9]{2}):?(?P<zm>[0-9]{2})?)"
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
# For cells in lower case.
_PATTERNS: dict[Kind, str] = {
    "dates": rf"^(?P<a>[0-9]{{4}}|{_PART})[-/. ]+(?P<b>{_PART})[-/., ]+"
    rf"(?P<c>[0-9]{{4}}|[0-9]{{1,2}})\.?(?:[t ,]+{_CLOCK} ?{_ZONE}?)?$",
    "times of day": rf"^{_CLOCK}$",
    "durations": rf"^(?:(?P<days>-?[0-9]+) days?,? \+?)?(?P<sign>-)?(?P<h>[0-9]+){_SIXTY}"
    r"(?P<part>\.[0-9]+)?$"
    rf"|^(?P<minus>-)?p(?:(?P<pd>{_AMOUNT})d)?"
    rf"(?:t(?:(?P<ph>{_AMOUNT})h)?(?:(?P<pm>{_AMOUNT})m)?(?:(?P<ps>{_AMOUNT})s)?)?$",
}
_DTYPES: dict[Kind, pl.DataType] = {
    "dates": pl.Datetime("us"),
    "times of day": pl.Time(),
    "durations": pl.Duration("us"),
}
_DAY = 86_400
# A year of two digits is put in the century that starts here, as Excel does.
_FIRST_YEAR = 1930


def kind_of(cells: Sequence[str], time_format: str | None = None) -> Kind | None:
    """Return what most of some cells hold, if that is dates, times of day or durations."""
    texts = [text for cell in cells if len(text := cell.strip().lower()) > 2]
    fit = {k: sum(bool(re.match(p, text)) for text in texts) for k, p in _PATTERNS.items()}
    if fit["durations"] > fit["times of day"] or time_format in ("h:m", "m:s"):
        del fit["times of day"]
    # Dilutions, from 1:10 to 1:1280.
    titres = all(re.fullmatch(r"[<>]?1:[0-9]+", text) for text in texts) and not time_format
    return next((kind for kind in fit if 2 * fit[kind] > len(cells) and not titres), None)


class Times:
    """Reads a column of one `Kind`. Missing cells become NaN."""

    def __init__(self, kind: Kind, format: Format) -> None:
        self.kind, self.dtype, self._format = kind, _DTYPES[kind], format
        self._notes: list[str] = []
        self.start_file()

    def start_file(self) -> None:
        """Forget the order of day and month, which another file need not share."""
        given = self._format.time_format
        self._orders = [given] if given in ORDERS else list(ORDERS)

    def read(self, cells: pl.Series) -> Floats:
        """Return the microseconds of a block: since 1970, since midnight, or in all."""
        if cells.dtype != pl.String:
            if cells.dtype.base_type() != self.dtype.base_type() and not (
                cells.dtype == pl.Date and self.kind == "dates"
            ):
                raise BadRow(0, f"the files before hold {self.kind}, and this one does not.")
            physical = cells.cast(self.dtype).to_physical().cast(pl.Float64).to_numpy()
            return physical / 1000 if self.kind == "times of day" else physical
        absent = spelling.are_absent(cells, self._format.missing).fill_null(True)
        parts = _parts(cells.set(absent, None), self.kind)
        seconds = self._durations(cells, parts) if self.kind == "durations" else _clock(parts)
        if self.kind == "dates":
            zone = _number("zh") * 3600 + _number("zm") * 60
            offset = parts.select(pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone))
            seconds += self._days(cells, parts, absent) * float(_DAY) - offset.to_series()
        elif self.kind == "times of day":
            seconds %= _DAY
        if (bad := ~absent & ~parts["fits"]).any():
            raise self._misfit(cells, bad.arg_true()[0])
        return np.where(absent.to_numpy(), np.nan, np.round(seconds.to_numpy() * 1e6))

    def _misfit(self, cells: pl.Series, index: int) -> BadRow:
        cell = cells[index]
        problem = f"{quoted(cell)} is not one of the {self.kind} that the column holds. Correct it."
        if spelling.is_number(cell):
            problem = f"{quoted(cell)} is a number among {self.kind}. Write them all in one way."
        elif self.kind == "times of day" and kind_of([cell]) == "durations":
            problem = (
                f"{quoted(cell)} is no time of day. For durations, pass --time-format h:m or m:s."
            )
        return BadRow(index, problem)

    def _durations(self, cells: pl.Series, parts: pl.DataFrame) -> pl.Series:
        pairs = parts["h"].is_not_null() & parts["s"].is_null()
        if pairs.any() and self._format.time_format not in ("h:m", "m:s"):
            index = pairs.arg_true()[0]
            raise BadRow(
                index,
                f"{quoted(cells[index])} could be hours and minutes, or minutes and seconds. "
                "Pass --time-format h:m or --time-format m:s.",
            )
        clock = _number("h") * 3600 + (_number("m") + _number("part")) * 60 + _number("s")
        if self._format.time_format == "m:s":
            clock = pl.when(pl.col("s").is_null()).then(clock / 60).otherwise(clock)
        iso = _number("pd") * _DAY + _number("ph") * 3600 + _number("pm") * 60 + _number("ps")
        sign = pl.when(pl.coalesce("sign", "minus").is_null()).then(1).otherwise(-1)
        return parts.select(_number("days") * _DAY + sign * (clock + iso)).to_series()

    def _days(self, cells: pl.Series, parts: pl.DataFrame, absent: pl.Series) -> pl.Series:
        """Return days since 1970, in the one order of day, month and year that fits all cells."""
        readings = {
            order: _days_in(parts, order, order == self._format.time_format)
            for order in self._orders
        }
        misfits = {order: (days.is_null() & ~absent).arg_true() for order, days in readings.items()}
        self._orders = [order for order, rows in misfits.items() if rows.is_empty()]
        if not self._orders:
            raise self._misfit(cells, min(misfits.values(), key=len)[0])
        days, *others = (readings[order] for order in self._orders)
        for other in others:
            if (unlike := (days != other).arg_true()).len():
                options = " or ".join(f"--time-format {order}" for order in self._orders)
                problem = "and the other cells do not show which part is the day"
                raise BadRow(unlike[0], f"{quoted(cells[unlike[0]])} {problem}. Pass {options}.")
        if ((parts["a"].str.len_chars() < 4) & (parts["c"].str.len_chars() < 4)).any():
            self._notes = [f"Years of two digits were put in {_FIRST_YEAR} to {_FIRST_YEAR + 99}."]
        return days

    def notes(self, column: str) -> list[str]:
        """Say how the column was understood."""
        hint = "; for durations, pass --time-format h:m or m:s" * (self.kind == "times of day")
        return [f"{quoted(column)} was read as {self.kind}{hint}.", *self._notes]

    def decode(self, microseconds: Floats) -> NDArray[Any]:
        """Return datetime64, timedelta64 or datetime.time, with NaT or None for NaN."""
        whole = pl.Series(microseconds, nan_to_null=True).cast(pl.Int64)
        return (whole * 1000 if self.kind == "times of day" else whole).cast(self.dtype).to_numpy()


def time_order(labels: pl.Series) -> list[int] | None:
    """Return the order of labels that are all dates, if day and month cannot change it."""
    if not labels.str.to_lowercase().str.contains(f"^$|{_PATTERNS['dates']}").all():
        return None
    parts, orders = _parts(labels, "dates"), set()
    for order in ORDERS:
        seconds = _days_in(parts, order, False) * float(_DAY) + _clock(parts)
        if seconds.null_count() == (labels == "").sum():
            orders.add(tuple(seconds.arg_sort()))
    return list(orders.pop()) if len(orders) == 1 else None


def _parts(cells: pl.Series, kind: Kind) -> pl.DataFrame:
    text = cells.str.normalize("NFKC").str.strip_chars(spelling.UNSEEN).str.to_lowercase()
    parts = text.str.extract_groups(_PATTERNS[kind]).struct.unnest()
    amounts = pl.all().exclude("sign", "minus").is_not_null()
    return parts.with_columns(
        fits=pl.any_horizontal(amounts), dashed=text.str.contains("^[0-9]+-[0-9]")
    )


def _number(part: str) -> pl.Expr:
    return pl.col(part).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)


def _clock(parts: pl.DataFrame) -> pl.Series:
    """Return the seconds since midnight."""
    half = pl.col("half")
    hour = (
        pl.when(half.is_null()).then(_number("h")).otherwise(_number("h") % 12 + 12 * (half == "p"))
    )
    return parts.select(hour * 3600 + _number("m") * 60 + _number("s")).to_series()


def _days_in(parts: pl.DataFrame, order: str, chosen: bool) -> pl.Series:
    """Return days since 1970, or null where the parts make no date in this order.

    Unless the order is `chosen`, a year that comes first must have four digits or a dash after it.
    """
    day, month, year = (pl.col("abc"[order.index(letter)]) for letter in "dmy")
    names = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
    named = month.str.head(3).replace_strict(names, default=None)
    month = pl.when(month.str.len_chars() < 3).then(month).otherwise(named)
    number = year.cast(pl.Int32, strict=False)
    short = (year.str.len_chars() == 2) & (pl.col("dashed") | (chosen or order != "ymd"))
    full = (
        pl.when(year.str.len_chars() == 4)
        .then(number)
        .when(short)
        .then((number - _FIRST_YEAR) % 100 + _FIRST_YEAR)
    )
    dates = pl.format("{}-{}-{}", full, month, day).str.to_date("%Y-%m-%d", strict=False)
    return parts.select(dates.cast(pl.Int32)).to_series()
