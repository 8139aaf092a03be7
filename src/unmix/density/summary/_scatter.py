"""The compiled loops that put rows in cells and cells in coarser cells."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints
from unmix._compiled import compiled, compiled_above, compiled_step
from unmix.density._lanes import add_powers

# Rows are read in turns from lanes that lie far apart in the input. Neighbours in sorted input
# share a cell, and each addition to it would otherwise wait for the one before.
_LANES = 8
_RUN = 64


@compiled_above(20_000)
def reach(sample: Floats, margin: float) -> tuple[float, float]:
    """Return the ends of a sample, each moved out by `margin` times its distance from the mean."""
    low = high = sample[0]
    total = 0.0
    for value in sample:
        low, high, total = min(low, value), max(high, value), total + value
    mean = total / sample.size
    return float(low - margin * (mean - low)), float(high + margin * (high - mean))


@compiled
def _locate(x: float, origin: float, scale: float, before: float, size: int) -> tuple[int, float]:
    """Return a row's cell, counted from `before`, and its offset; cells 0 and `size` are spares."""
    place = (x - origin) * scale
    edge = np.floor(place)
    cell = edge - before if edge - before > 0 else 0.0
    return np.int32(cell if cell < size else size), place - edge - 0.5  # type: ignore[return-value]


@compiled_above(20_000)
def scatter(
    x: Floats, weights: Floats, origin: float, scale: float, first: float, size: int
) -> tuple[Floats, NDArray[np.int32]]:
    """Add each row to cell ``floor((x - origin) * scale)``, for `size` cells from `first` on.

    Empty `weights` stand for ones. Returns the flat table of four moments a cell, and the
    numbers of the rows that fell outside the window, which include every NaN and infinity.
    """
    # Start on a multiple of 32 bytes, so that no cell straddles two cache lines. Any start works.
    memory = np.zeros(4 * (size + 3))
    table = memory[(4 - np.int64(memory.ctypes.data) // 8 % 4) % 4 :]
    outside, spilled, before, last = np.empty(x.size, np.int32), 0, first - 1, size + 1
    cells, offsets = np.empty(_LANES * _RUN, np.int32), np.empty(_LANES * _RUN)
    lane_size = x.size // (_LANES * _RUN) * _RUN
    for done in range(0, lane_size, _RUN):
        # Unsigned positions and loops of fixed length let the compiler use vector instructions.
        for lane in range(_LANES):
            start, slot = np.uint64(lane * lane_size + done), np.uint64(lane * _RUN)
            for i in range(_RUN):
                cells[slot + np.uint64(i)], offsets[slot + np.uint64(i)] = _locate(
                    x[start + np.uint64(i)], origin, scale, before, last
                )
        if weights.size:
            for i in range(_RUN):
                for lane in range(_LANES):
                    weight = weights[np.uint64(lane * lane_size + done + i)]
                    add_powers(table, cells[lane * _RUN + i], offsets[lane * _RUN + i], weight)
        else:
            for i in range(_RUN):
                for lane in range(_LANES):
                    add_powers(table, cells[lane * _RUN + i], offsets[lane * _RUN + i], 1.0)
        # A row outside shows in a spare cell: by its weight, or by an offset of NaN.
        if table[0] + abs(table[1]) + table[4 * last] + abs(table[4 * last + 1]) != 0:
            table[0] = table[1] = table[4 * last] = table[4 * last + 1] = 0.0
            for lane in range(_LANES):
                misses = 0
                for i in range(_RUN):
                    cell = cells[np.uint64(lane * _RUN + i)]
                    misses += (cell == 0) | (cell == last)
                for i in range(_RUN if misses else 0):
                    if not 0 < cells[lane * _RUN + i] < last:
                        outside[spilled] = lane * lane_size + done + i
                        spilled += 1
    for row in range(_LANES * lane_size, x.size):
        cell, offset = _locate(x[row], origin, scale, before, last)
        add_powers(table, cell, offset, weights[row] if weights.size else 1.0)
        if not 0 < cell < last:
            outside[spilled] = row
            spilled += 1
    return table[4 : 4 * last], outside[:spilled]


@compiled_above(100_000)
def occupied(
    table: Floats, first: float, rest: Floats, weights: Floats, origin: float, scale: float
) -> tuple[Floats, Floats]:
    """Return the index and moments of the cells that hold any weight.

    They are those of a table from `scatter`, and of the `rest` of the rows, which ascend.
    """
    size = table.size // 4
    index, moments = np.empty(size + rest.size + 1), np.empty(4 * (size + rest.size + 1))
    used = row = 0
    for limit in (first, np.inf):
        while row < rest.size and (rest[row] - origin) * scale < limit:
            place = (rest[row] - origin) * scale
            edge, weight = np.floor(place), weights[row] if weights.size else 1.0
            if weight:
                if used == 0 or edge != index[used - 1]:
                    index[used] = edge
                    moments[4 * used : 4 * used + 4] = 0.0
                    used += 1
                add_powers(moments, used - 1, place - edge - 0.5, weight)
            row += 1
        for k in range(size if limit == first else 0):
            # Writing every cell and keeping some spares the processor a guess at each.
            index[np.uint64(used)] = first + k
            for power in range(4):
                moments[np.uint64(4 * used + power)] = table[np.uint64(4 * k + power)]
            used += table[np.uint64(4 * k)] != 0
    return index[:used], moments[: 4 * used].reshape((used, 4))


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


@compiled_step
def cell_nodes(moments: Floats, k: int) -> tuple[float, float, float, float]:
    """Return the two weighted points that have a cell's four moments; the second may have no mass.

    This is Gauss's quadrature rule, so the weights are positive, the points lie in the cell, and
    a cell of one or two distinct values gives them back. Each is a place in [0, 1] and a mass.
    """
    total = moments[k, 0]
    mean, second = moments[k, 1] / total, moments[k, 2] / total
    variance = second - mean * mean
    # Below this a variance may be the rounding of a long sum of equal offsets.
    if not variance > 1e-10:
        place = min(max(mean + 0.5, 0.0), 1.0)
        return place, total, place, 0.0
    lean = (moments[k, 3] / total - mean * (3 * variance + mean * mean)) / (2 * variance)
    half = np.sqrt(lean * lean + variance)
    upper, middle = total * (half - lean) / (2 * half), mean + lean + 0.5
    return max(middle - half, 0.0), total - upper, min(middle + half, 1.0), upper


@compiled_above(20_000)
def gauss_points(index: Floats, moments: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the `cell_nodes` of all cells, each as a cell index, a place and a mass."""
    cell, place, mass = np.empty(2 * index.size), np.empty(2 * index.size), np.empty(2 * index.size)
    used = 0
    for k in range(index.size):
        cell[used] = cell[used + 1] = index[k]
        place[used], mass[used], place[used + 1], mass[used + 1] = cell_nodes(moments, k)
        used += 1 + (mass[used + 1] > 0)
    return cell[:used], place[:used], mass[:used]
