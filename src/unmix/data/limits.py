"""Detection limits."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from unmix._checks import InputError, plural
from unmix.data.markers import Schema
from unmix.data.rows import Rows

_WHOLE_IN_FLOAT32 = 2**24  # below this, a limit's float32 is the limit but for round-off


def as_limits(markers: Schema, limits: Any) -> dict[int, tuple[float, float]]:
    """Return the detection limits of each column that has any."""
    if limits is None:
        return {}
    numeric = [name for j, name in enumerate(markers.names) if j not in markers.categories]
    found = {}
    for name, pair in (
        limits if isinstance(limits, Mapping) else dict.fromkeys(numeric, limits)
    ).items():
        if name not in numeric:
            raise InputError(f"limits names {name!r}, but the numeric markers are {numeric}.")
        if np.ndim(pair) != 1 or len(pair) != 2:
            raise InputError(f"limits must be (low, high), with None for no limit; not {pair!r}.")
        j = markers.names.index(name)
        low, high = (
            end if limit is None or limit == end else markers.encode_one(limit, "limits", j)
            for limit, end in zip(pair, (-np.inf, np.inf), strict=True)
        )
        if low >= high:
            raise InputError(f"limits must have low < high, not {low:g} and {high:g}.")
        found[j] = low, high
    return found


def apply_limits(
    names: list[Hashable], samples: list[Rows], repeats: list[Any], limits: dict[int, Any]
) -> list[str]:
    """Pool values beyond a detection limit at the limit, in every sample alike."""
    notes = []
    for j, (low, high) in limits.items():
        beyond = 0.0
        for rows, counts in zip(samples, repeats, strict=True):
            column = rows.values[:, j]
            for limit in (low, high):
                if abs(limit) < _WHOLE_IN_FLOAT32:
                    column[column == float(np.float32(limit))] = limit
            outside = (column <= low) | (column >= high)
            beyond += outside.sum() if counts is None else (counts * outside).sum()
            np.clip(column, low, high, out=column)
        which = f" of {names[j]!r}" if len(names) > 1 else ""
        notes.append(f"Pooled {plural(beyond, 'value')}{which} at or beyond the detection limits.")
    return notes
