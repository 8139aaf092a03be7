"""Group rows by several columns of small whole numbers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Ints


def combinations(columns: Iterable[NDArray[Any]], rows: int) -> tuple[Ints, int]:
    """Return each row's combination, numbered from 0, and how many combinations occur."""
    key, span = np.zeros(rows, dtype=np.intp), 1
    for codes in columns:
        low, high = int(codes.min()), int(codes.max())
        if high > low:
            if span * (high - low + 1) > 2**62:
                key, span = _renumbered(key, span)
            key *= high - low + 1
            key += codes
            key -= low
            span *= high - low + 1
    return _renumbered(key, span) if span > 2 else (key, span)


def _renumbered(key: Ints, span: int) -> tuple[Ints, int]:
    if span > 4 * len(key):
        distinct, key = np.unique(key, return_inverse=True)
        return key, len(distinct)
    rank = np.cumsum(np.bincount(key, minlength=span) > 0) - 1
    return rank[key], int(rank[-1]) + 1
