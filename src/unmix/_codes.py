"""Group rows: by their value, or by several columns of small whole numbers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints


def distinct(x: NDArray[Any], mass: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the distinct values, ascending, and the rows or the `mass` at each."""
    order = None if mass is None else x.argsort(kind="stable")
    x = (np.sort(x) if order is None else x[order]).astype(np.float64, copy=False)
    new = np.ones(x.size + 1, dtype=bool)
    np.not_equal(x[1:], x[:-1], out=new[1:-1])
    ends = new.nonzero()[0]
    if mass is None:
        return x[ends[:-1]], np.subtract(ends[1:], ends[:-1], dtype=np.float64)
    return x[ends[:-1]], np.add.reduceat(mass[order], ends[:-1], dtype=np.float64)


def combinations(columns: Iterable[NDArray[Any]], rows: int) -> tuple[NDArray[Any], int]:
    """Return each row's combination, numbered from 0, and how many combinations occur."""
    key: Any = np.zeros(rows, dtype=np.uint8)
    span = 1
    for codes in columns:
        low, high = int(codes.min()), int(codes.max())
        if high > low:
            if span * (high - low + 1) > 2**62:
                key, span = _renumbered(key, span)
            span *= high - low + 1
            # Narrow keys are several times quicker to build.
            key = key.astype(np.uint8 if span < 256 else np.intp, copy=False)
            key *= high - low + 1
            key += (codes - low if low else codes).astype(key.dtype, copy=False)
    return _renumbered(key, span) if span > 2 else (key, span)


def one_of_each(key: NDArray[Any], count: int) -> Ints:
    """Return the place of one row of each of the `combinations`."""
    places = np.empty(count, dtype=np.intp)
    places[key] = np.arange(len(key))
    return places


def _renumbered(key: NDArray[Any], span: int) -> tuple[NDArray[Any], int]:
    if span > 4 * len(key):
        present, key = np.unique(key, return_inverse=True)
        return key, len(present)
    rank = np.cumsum(np.bincount(key, minlength=span) > 0) - 1
    return key if rank[-1] == span - 1 else rank.astype(key.dtype).take(key), int(rank[-1]) + 1
