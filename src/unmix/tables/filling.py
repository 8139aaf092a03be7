"""Labels that are written once for a block of rows, where an empty cell means "as above"."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The part of the labels that must have an empty cell below them.
_ALONE = 0.75
# So many rows below each label are compared with it.
_BELOW = 5
# In blocks, a label's value is at most so far from the next, over its distance from the last.
_STEP = 0.8


def written_once(codes: NDArray[Any], values: NDArray[Any] | None) -> bool:
    """Tell whether a column seems to have each label only on the first row of its block.

    `codes` are 0 for an empty cell. A few labelled rows among many can look the same. If `values`
    are given, they tell the two apart: the rows below a label resemble it only in a block.
    """
    rows = np.flatnonzero(codes)
    if len(rows) < 2 or rows[0] > 0 or (codes[rows] == codes[0]).all():
        return False
    lengths = np.diff(rows, append=len(codes))
    if np.mean(lengths > 1) < _ALONE:
        return False
    if values is None:
        return True
    heads = np.repeat(rows, lengths)
    below = np.flatnonzero((codes == 0) & (np.arange(len(codes)) - heads <= _BELOW))
    if _pvalue(codes[heads[below]], values[below]) < 0.001 and _steps_at(rows, codes, values):
        return True
    return bool((lengths[:-1] > 1).all() and _pvalue(codes[rows], values[rows]) > 0.001)


def _steps_at(rows: NDArray[np.intp], codes: NDArray[Any], values: NDArray[Any]) -> bool:
    """Tell whether values jump where the label changes, as they do not in a sorted table."""
    steps = np.diff(values[values == values].astype(float))
    if (steps >= 0).all() or (steps <= 0).all():
        return False
    changes = rows[1:][(np.diff(codes[rows]) != 0) & (rows[1:] < len(codes) - 1)]
    ranks = np.searchsorted(np.sort(values), values)
    above, below = (abs(ranks[changes] - ranks[changes + step]).sum() for step in (-1, 1))
    return bool(below < _STEP * above)


def _pvalue(codes: NDArray[Any], values: NDArray[Any]) -> float:
    """Return Kruskal and Wallis's p-value for the groups having one law."""
    from scipy import stats

    present = values == values
    codes, values = codes[present], values[present]
    labels = np.unique(codes)
    if not 1 < len(labels) <= 1000 or values.min() == values.max():
        return 1.0
    return float(stats.kruskal(*(values[codes == label] for label in labels)).pvalue)
