"""Checks and wording that densities of one column and of several share."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats, InputError, as_whole, plural


def as_shape(size: int | tuple[int, ...] | None) -> tuple[int, ...]:
    """Return the shape that the `size` of random draws asks for."""
    lengths = () if size is None else size if isinstance(size, tuple) else (size,)
    return tuple(as_whole(length, "size") for length in lengths)


def refuse_nan(points: Floats) -> None:
    """Refuse points that are NaN. Infinite ones are fine."""
    if missing := np.isnan(points).sum():
        raise InputError(f"t holds {plural(missing, 'NaN value')}; remove or replace them.")


def worth(rows: int, effective_size: float) -> str:
    """Say what weighted rows are worth, or nothing if they are worth their number."""
    if round(effective_size) == rows:
        return ""
    return f" (as informative as {effective_size:,.0f} of equal weight)"
