"""The compiled loops that put rows in cells and cells in coarser cells."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints
from unmix._compiled import compiled_above
from unmix.density._lanes import add_powers

# Rows are read in turns from lanes that lie far apart in the input. Neighbours in sorted input
# share a cell, and each addition to it would otherwise wait for the one before.
_LANES = 8
_RUN = 64


@compiled_above(20_000)
def scatter(
    x: Floats, weights: Floats, origin: float, scale: float, first: float, size: int
) -> tuple[Floats, NDArray[np.int32]]:
    """Add each row to cell ``floor((x - origin) * scale)``, for `size` cells from `first` on.

    Empty `weights` stand for ones. Returns the flat table of four moments a cell, and the
    numbers of the rows that fell outside the window, which include every NaN and infinity.
    """
    # Start on a multiple of 32 bytes, so that no cell straddles two cache lines. Any start works.
    memory = np.zeros(4 * (size + _LANES + 1))
    table = memory[(4 - np.int64(memory.ctypes.data) // 8 % 4) % 4 :]
    outside = np.empty(x.size, np.int32)
    cells = np.empty(_LANES * _RUN, np.int32)
    offsets = np.empty(_LANES * _RUN)
    lane_size = x.size // (_LANES * _RUN) * _RUN
    spilled = 0
    for done in range(0, lane_size, _RUN):
        # Unsigned positions and loops of fixed length let the compiler use vector instructions.
        for lane in range(_LANES):
            start, slot = np.uint64(lane * lane_size + done), np.uint64(lane * _RUN)
            misses = 0
            for i in range(_RUN):
                place = (x[start + np.uint64(i)] - origin) * scale
                edge = np.floor(place)
                inside = (edge - first >= 0) & (edge - first < size)
                cells[slot + np.uint64(i)] = edge - first if inside else np.float64(size + lane)
                offsets[slot + np.uint64(i)] = place - edge - 0.5
                misses += not inside
            if misses:
                for i in range(_RUN):
                    if cells[lane * _RUN + i] >= size:
                        outside[spilled] = lane * lane_size + done + i
                        spilled += 1
        if weights.size:
            for i in range(_RUN):
                for lane in range(_LANES):
                    weight = weights[np.uint64(lane * lane_size + done + i)]
                    add_powers(table, cells[lane * _RUN + i], offsets[lane * _RUN + i], weight)
        else:
            for i in range(_RUN):
                for lane in range(_LANES):
                    add_powers(table, cells[lane * _RUN + i], offsets[lane * _RUN + i], 1.0)
    for row in range(_LANES * lane_size, x.size):
        place = (x[row] - origin) * scale
        edge = np.floor(place)
        if 0 <= edge - first < size:
            weight = weights[row] if weights.size else 1.0
            add_powers(table, np.int64(edge - first), place - edge - 0.5, weight)
        else:
            outside[spilled] = row
            spilled += 1
    return table[: 4 * size], outside[:spilled]


@compiled_above(100_000)
def occupied(table: Floats, first: float) -> tuple[Floats, Floats]:
    """Return the index and moments of the cells of a flat table that hold any weight."""
    size = table.size // 4
    index, moments = np.empty(size), np.empty((size, 4))
    used = 0
    for k in range(size):
        if table[4 * k] != 0:
            index[used] = first + k
            for power in range(4):
                moments[used, power] = table[4 * k + power]
            used += 1
    return index[:used], moments[:used]


@compiled_above(20_000)
def regroup(index: Floats, moments: Floats, order: Ints, ratio: float) -> tuple[Floats, Floats]:
    """Add cells, visited in ascending `order`, into cells ``1 / ratio`` times as wide.

    An offset u becomes ``ratio * u + shift``, and the binomial theorem gives its powers.
    """
    new_index, new = np.empty(order.size), np.zeros((order.size, 4))
    last = -1
    for k in order:
        place = index[k] * ratio
        edge = np.floor(place)
        if last < 0 or edge != new_index[last]:
            last += 1
            new_index[last] = edge
        shift = place - edge + 0.5 * ratio - 0.5
        m0, m1 = moments[k, 0], moments[k, 1] * ratio
        m2, m3 = moments[k, 2] * ratio * ratio, moments[k, 3] * ratio * ratio * ratio
        new[last, 0] += m0
        new[last, 1] += m1 + shift * m0
        new[last, 2] += m2 + shift * (2 * m1 + shift * m0)
        new[last, 3] += m3 + shift * (3 * m2 + shift * (3 * m1 + shift * m0))
    return new_index[: last + 1].copy(), new[: last + 1].copy()


@compiled_above(20_000)
def gauss_nodes(index: Floats, moments: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the one or two weighted points of each cell that have its four moments.

    This is Gauss's quadrature rule, so the weights are positive, the points lie in the cell, and
    a cell of one or two distinct values gives them back. Each point is a cell index, a place in
    [0, 1] within that cell, and a weight.
    """
    cell, place, mass = np.empty(2 * index.size), np.empty(2 * index.size), np.empty(2 * index.size)
    used = 0
    for k in range(index.size):
        total = moments[k, 0]
        mean, second = moments[k, 1] / total, moments[k, 2] / total
        variance = second - mean * mean
        cell[used], place[used], mass[used] = index[k], min(max(mean + 0.5, 0.0), 1.0), total
        used += 1
        # Below this a variance may be the rounding of a long sum of equal offsets.
        if variance > 1e-10:
            lean = (moments[k, 3] / total - mean * (3 * variance + mean * mean)) / (2 * variance)
            half = np.sqrt(lean * lean + variance)
            upper = total * (half - lean) / (2 * half)
            place[used - 1], mass[used - 1] = max(mean + lean - half + 0.5, 0.0), total - upper
            cell[used], place[used], mass[used] = (
                index[k],
                min(mean + lean + half + 0.5, 1.0),
                upper,
            )
            used += 1
    return cell[:used], place[:used], mass[:used]
