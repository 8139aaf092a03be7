"""The one pass over a large sample."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats
from unmix._compiled import compiled, compiled_step
from unmix._threads import map_threads

_CHUNK = 2**18
_BLOCK = 512
_TURNS = np.ones(4)
_ONE = np.uintp(1)  # unsigned indices spare the check for negative ones
_BITS = 9  # the table has 2**_BITS slots for each doubling of the distance from its centre
_MOST_SLOTS = 2**15


@compiled_step
def _slot(value: float, centre: float, unit: float, reach: int) -> int:
    """Return a number from 0 to 2 * reach that never falls as the value rises."""
    # The bits of a positive float, read as an integer, rise as its logarithm does.
    bits = np.float64(abs(value - centre) + unit).view(np.int64) - np.float64(unit).view(np.int64)
    steps = min(int(bits) >> (52 - _BITS), reach)
    return reach + (steps if value > centre else -steps)


@compiled
def _table(edges: Floats, centre: float, unit: float) -> NDArray[np.uintp]:
    """Return how many edges come before each slot."""
    first, last = (
        _slot(edges[0], centre, unit, _MOST_SLOTS),
        _slot(edges[-1], centre, unit, _MOST_SLOTS),
    )
    reach = max(_MOST_SLOTS - first, last - _MOST_SLOTS) + 1
    starts = np.zeros(2 * reach + 2, dtype=np.uintp)
    for edge in edges:
        starts[_slot(edge, centre, unit, reach) + 1] += _ONE
    for slot in range(1, starts.size):
        starts[slot] += starts[slot - 1]
    return starts


@compiled
def _tally(
    values: Floats,
    weights: Floats,
    edges: Floats,
    starts: NDArray[np.uintp],
    centre: float,
    unit: float,
) -> Floats:
    """Add each row's weight, and its square, to its cell. No weights means that each is 1."""
    # Rows take turns among four tallies, so that sorted ones need not wait for the same sum.
    sums = np.zeros((2, edges.size + 1, _TURNS.size))
    slots = np.empty(_BLOCK, dtype=np.uintp)
    reach, last = starts.size // 2 - 1, np.uintp(edges.size - 1)
    for start in range(0, values.size, _BLOCK):
        block = values[start : start + _BLOCK]
        for i in range(block.size):
            slots[i] = _slot(block[i], centre, unit, reach)
        for i in range(block.size):
            low, high = starts[slots[i]], starts[slots[i] + _ONE]
            while high - low > _ONE:
                middle = (low + high) >> _ONE
                low, high = (middle + _ONE, high) if edges[middle] <= block[i] else (low, middle)
            # An edge of a later slot is above the row, so it needs no test of its own.
            cell = low + np.uintp((edges[min(low, last)] <= block[i]) & (low <= last))
            if weights.size:
                sums[0, cell, i & 3] += weights[start + i]
                sums[1, cell, i & 3] += weights[start + i] ** 2
            else:
                sums[0, cell, i & 3] += 1.0
    return sums


def tally(values: Floats, weights: Floats | None, edges: Floats) -> Floats:
    """Return the sums of weights and of squared weights below, between and above the edges.

    A table, finest where the edges crowd, leaves most rows no more than one edge to compare with.
    """
    stride = min(16, edges.size - 1)
    spans = edges[stride:] - edges[:-stride]
    centre = float(edges[spans.argmin() + stride // 2])
    unit = max(float(spans.min()) * 2**_BITS / 32, 1e-300)
    starts = _table(edges, centre, unit)

    def work(start: int) -> Floats:
        rows, factors = (
            np.ascontiguousarray(column[start : start + _CHUNK], dtype=np.float64).view()
            for column in (values, np.empty(0) if weights is None else weights)
        )
        # One compiled signature serves whether or not the caller's arrays can be written to.
        rows.flags.writeable = factors.flags.writeable = False
        return _tally(rows, factors, edges, starts, centre, unit) @ _TURNS

    sums = np.sum(map_threads(work, range(0, values.size, _CHUNK)), axis=0)
    return sums if weights is not None else sums[[0, 0]]
