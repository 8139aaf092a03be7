"""Dates, durations and clock times as numbers, and back.

The units are fixed, so that chunks and samples that are coded apart still agree.
"""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, InputError, as_array, as_number, is_missing

_EPOCH = np.datetime64(0, "s")
_UNITS = {"date": "day", "duration": "second", "clock": "hour"}
_SECONDS = {"date": 86_400, "duration": 1, "clock": 3_600}
_NOUNS = {"date": "dates", "duration": "durations", "clock": "clock times"}


@dataclass(frozen=True)
class TimeAxis:
    """Dates as days since 1970, durations as seconds, or clock times as hours since midnight.

    `utc` marks dates that came with a time zone; they are coded, and given back, in UTC.
    """

    kind: Literal["date", "duration", "clock"]
    utc: bool = False

    def __str__(self) -> str:
        return _NOUNS[self.kind] + " with a time zone" * self.utc

    @property
    def unit(self) -> str:
        """What the number 1 stands for."""
        return _UNITS[self.kind]

    @property
    def period(self) -> tuple[float, float] | None:
        """The ends of the circle on which the numbers lie, if they do."""
        return (0.0, 24.0) if self.kind == "clock" else None

    def encode(self, values: Any, name: str) -> Floats:
        """Return times of this kind as numbers, of the same shape. Missing ones become NaN."""
        found = time_axis(values, name)
        # NumPy's dates have no zone, and are what `decode` gives back.
        if found is not None and found.kind == self.kind and found.utc <= self.utc:
            return np.asarray(_elapsed(values, name) / np.timedelta64(_SECONDS[self.kind], "s"))
        items = as_array(values, name)
        if not all(map(is_missing, items.flat)):
            raise InputError(f"{name} holds {found or 'numbers or text'}, but {self} are needed.")
        return np.full(items.shape, np.nan)

    def span(self, length: Any, name: str) -> float:
        """Return a length of time, such as a bandwidth, in units. A number is taken as such."""
        if time_axis(length, name) != DURATION:
            return as_number(length, name)
        return float(DURATION.encode(length, name)) / _SECONDS[self.kind]

    def decode(self, numbers: Any) -> Any:
        """Return datetime64, timedelta64 or `datetime.time`, to the microsecond."""
        micros = np.asarray(numbers, dtype=np.float64) * (_SECONDS[self.kind] * 1e6)
        known = np.abs(micros) < 2.0**62
        elapsed = np.rint(np.where(known, micros, 0)).astype("m8[us]")
        elapsed = np.where(known, elapsed, np.timedelta64("NaT", "us"))
        if self.kind == "clock":
            moments = (_EPOCH + elapsed % np.timedelta64(1, "D")).astype(object)
            return np.frompyfunc(lambda moment: moment and moment.time(), 1, 1)(moments)
        return (_EPOCH + elapsed if self.kind == "date" else elapsed)[()]

    def text(self, number: float) -> str:
        """Write a number as a time, to the second."""
        if not abs(seconds := number * _SECONDS[self.kind]) < 1e11:
            return f"{number:g}"
        if self.kind == "duration":
            whole = dt.timedelta(seconds=round(abs(seconds)))
            return f"{seconds:.4g} s" if abs(seconds) < 60 else "-" * bool(seconds < 0) + str(whole)
        day, _, clock = str(np.datetime64(round(seconds), "s")).partition("T")
        clock = clock.removesuffix(":00")
        if self.kind == "clock":
            return clock
        return f"{day} {clock}".removesuffix(" 00:00") + " UTC" * self.utc


DATE, DURATION, CLOCK = TimeAxis("date"), TimeAxis("duration"), TimeAxis("clock")


def time_axis(values: Any, name: str) -> TimeAxis | None:
    """Return the kind of times that a column or one value holds, or None for anything else."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None):
        return TimeAxis("date", utc=True)
    if hasattr(values, "to_physical"):
        kinds = {"Date": DATE, "Datetime": DATE, "Duration": DURATION, "Time": CLOCK}
        return kinds.get(type(dtype).__name__)
    if getattr(dtype, "kind", "O") in "fiub":
        return None
    array = as_array(values, name)
    if array.dtype.kind != "O":
        return {"M": DATE, "m": DURATION}.get(array.dtype.kind)
    given = (item for item in array.flat if not is_missing(item))
    if (axis := _axis_of(next(given, None))) is None:
        return None
    for item in given:
        if _axis_of(item) != axis:
            raise InputError(
                f"{name} holds {axis} mixed with other values, such as {str(item)[:40]!r}; "
                "pass values of one kind."
            )
    return axis


def _axis_of(item: object) -> TimeAxis | None:
    if isinstance(item, dt.date | np.datetime64):
        return TimeAxis("date", utc=getattr(item, "tzinfo", None) is not None)
    if isinstance(item, dt.timedelta | np.timedelta64):
        return DURATION
    return CLOCK if isinstance(item, dt.time) else None


def _elapsed(values: Any, name: str) -> NDArray[np.timedelta64]:
    """Return durations as they are, dates less 1970, and clock times less midnight."""
    dtype = getattr(values, "dtype", None)
    if type(dtype).__name__ == "Time":
        return np.asarray(values.to_physical()).astype("m8[ns]")
    array = np.asarray(values, "M8[us]") if getattr(dtype, "tz", None) else as_array(values, name)
    if array.dtype.kind == "O":
        return np.array([_item_elapsed(item) for item in array.flat], "m8[us]").reshape(array.shape)
    return array - _EPOCH if array.dtype.kind == "M" else array


def _item_elapsed(item: Any) -> Any:
    if is_missing(item):
        return None
    if isinstance(item, dt.time):
        item = dt.datetime.combine(dt.date(1970, 1, 1), item, tzinfo=None)
    elif isinstance(item, dt.datetime) and item.tzinfo is not None:
        item = item.astimezone(dt.UTC).replace(tzinfo=None)
    return np.array(item, "M8[us]") - _EPOCH if isinstance(item, dt.date | np.datetime64) else item
