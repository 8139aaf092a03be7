"""Checks of where the data may lie."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np

from unmix._checks import InputError, as_number, plural
from unmix._terms import either, setting
from unmix.data.times import TimeAxis
from unmix.density.circle import wrap
from unmix.density.curves.curve import LINE
from unmix.density.request import as_flag
from unmix.density.summary.rows import Source


def domain_of(
    bounds: Any, periodic: Any, axis: TimeAxis | None
) -> tuple[tuple[float, float], bool]:
    """Return the given bounds and whether they are joined, as those of clock times usually are."""
    joined = periodic is not None and as_flag(periodic, "periodic")
    if bounds is None and axis and axis.period:
        return axis.period, joined or periodic is None
    return as_bounds(bounds, axis), joined


def within(source: Source, bounds: tuple[float, float], periodic: bool) -> Source:
    """Wrap periodic data into the bounds, and refuse any other data outside them."""
    if periodic and math.isinf(bounds[1] - bounds[0]):
        raise InputError(
            f"periodic needs both bounds, such as {setting('bounds', (0, 360))} for degrees."
        )
    low, high = source.extent
    if bounds[0] <= low and high <= bounds[1]:
        return source
    if periodic:
        return source.moved(lambda x: wrap(x, bounds))
    exact = source.exact()
    outside = "values"
    if exact is not None:
        values = np.asarray(exact[0], np.float64)
        outside = plural(int(((values < bounds[0]) | (values > bounds[1])).sum()), "value")
    given = tuple(end if math.isfinite(end) else None for end in bounds)
    named = either(f"bounds {bounds}", setting("bounds", given))
    raise InputError(
        f"x holds {outside} outside {named}: it runs from {low!r} to {high!r}. "
        "Widen the bounds or remove those rows."
    )


def as_bounds(bounds: Any, axis: TimeAxis | None = None) -> tuple[float, float]:
    """Return two floats, infinite on an open side."""
    if bounds is None:
        return LINE
    ends = np.asarray(bounds, dtype=object)
    if ends.shape not in ((2,), (1, 2)):
        raise InputError(f"bounds must be (low, high), with None on an open side, not {bounds!r}.")
    if axis:
        ends = np.array([end if end is None else coded_bound(end, axis) for end in ends.ravel()])
    low, high = (
        side if end is None or end == side else as_number(end, "Each of bounds")
        for end, side in zip(ends.ravel(), LINE, strict=True)
    )
    if low >= high:
        raise InputError(f"bounds must have low below high, not ({low:g}, {high:g}).")
    return low, high


def coded_bound(end: Any, axis: TimeAxis) -> Any:
    """Code a bound on times. Clock times may be bounded by hours, as 24 is no time of day."""
    return end if axis.period and isinstance(end, Real) else float(axis.encode(end, "bounds"))
