"""The one pass over a large sample."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats, Ints
from unmix._compiled import compiled
from unmix._threads import map_threads

_CHUNK = 2**18
_SLOTS = 2**14


@compiled
def _tally(
    values: Floats, weights: Floats, edges: Floats, starts: Ints, origin: float, scale: float
) -> Floats:
    """Add each row's weight, and its square, to its cell. No weights means that each is 1."""
    sums = np.zeros((2, edges.size + 1))
    for i in range(values.size):
        value = values[i]
        slot = int(min(max((value - origin) * scale, 0.0), _SLOTS))
        low, high = starts[slot], starts[slot + 1]
        while low < high:
            middle = (low + high) >> 1
            above = edges[middle] <= value
            low, high = (middle + 1, high) if above else (low, middle)
        if weights.size:
            sums[0, low] += weights[i]
            sums[1, low] += weights[i] ** 2
        else:
            sums[0, low] += 1.0
    if not weights.size:
        sums[1] = sums[0]
    return sums


def tally(values: Floats, weights: Floats | None, edges: Floats) -> Floats:
    """Return the sums of weights and of squared weights below, between and above the edges.

    An even table over the middle edges leaves most rows no more than one edge to compare with.
    """
    origin, end = edges[edges.size // 16], edges[-1 - edges.size // 16]
    with np.errstate(all="ignore"):
        scale = _SLOTS / (end - origin)
        if not 0 < scale < np.inf:
            scale = 1.0
        slots = np.clip((edges - origin) * scale, 0, _SLOTS).astype(np.intp)
    starts = slots.searchsorted(np.arange(_SLOTS + 2))
    # One compiled signature serves whether or not the caller's arrays can be written to.
    rows, factors = values.view(), np.empty(0) if weights is None else weights.view()
    rows.flags.writeable = factors.flags.writeable = False

    def work(start: int) -> Floats:
        part = slice(start, start + _CHUNK)
        return _tally(rows[part], factors[part], edges, starts, origin, scale)

    return np.sum(map_threads(work, range(0, values.size, _CHUNK)), axis=0)
