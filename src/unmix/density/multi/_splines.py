"""Compiled loops over lattices of B-splines of degree 7."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints
from unmix._compiled import compiled, compiled_step
from unmix.density._lanes import fma, lane, load, store, zeros

TAPS = 24  # of the Gaussian filter, on each side
MARGIN = TAPS + 8  # empty cells around a window: room for the filter and two splines
STRAY = 255  # the label of a row in no window
CODES = 2.0**32  # places that a packed coordinate tells apart

# Item 8k + j is the coefficient of t^k in the weight of cell j, for a point t past cell 3.
_BASIS = np.array(
    [
        sum((-1) ** i * math.comb(8, i) * (7 - j - i) ** (7 - k) for i in range(8 - j))
        * math.comb(7, k)
        / 5040
        for k in range(8)
        for j in range(8)
    ]
)


@compiled
def _spline(t: float) -> Any:
    weights = load(_BASIS, 56)
    for k in range(6, -1, -1):
        weights = fma(weights, t, load(_BASIS, 8 * k))
    return weights


@compiled
def spread(
    x: Floats,
    mass: Floats,
    origin: Floats,
    turn: Floats,
    corners: Floats,
    shapes: Ints,
    lattice: Floats,
    labels: NDArray[np.uint8],
    codes: NDArray[np.uint32],
    extent: Floats,
) -> None:
    """Add each row's spline to the first window that holds it, and pack its place there.

    A row lies at ``turn @ (x - origin)``, in cells; `turn` is lower triangular. Window k starts at
    ``corners[k]``, has ``shapes[k, :3]`` cells, and is stored from ``shapes[k, 3]``. All have
    three axes, the first idle in two dimensions. `extent` takes each axis' least and greatest x.
    """
    solid, last = x.shape[1] == 3, x.shape[1] - 1
    low0, low1, low2 = extent[0, 0], extent[0, 1], extent[0, 2]
    high0, high1, high2 = extent[1, 0], extent[1, 1], extent[1, 2]
    for i in range(x.shape[0]):
        a, b, c = x[i, 0], x[i, last - 1], x[i, last]
        low0, low1, low2 = min(low0, a), min(low1, b), min(low2, c)
        high0, high1, high2 = max(high0, a), max(high1, b), max(high2, c)
        a, b, c = a - origin[0], b - origin[1], c - origin[2]
        c = turn[2, 0] * a + turn[2, 1] * b + turn[2, 2] * c
        b = turn[1, 0] * a + turn[1, 1] * b
        a = turn[0, 0] * a
        labels[i] = STRAY
        for k in range(shapes.shape[0]):
            p, q, r = a - corners[k, 0], b - corners[k, 1], c - corners[k, 2]
            layers, lines, length = shapes[k, 0], shapes[k, 1], shapes[k, 2]
            if not (MARGIN <= q < lines - MARGIN and MARGIN <= r < length - MARGIN):
                continue
            if solid and not MARGIN <= p < layers - MARGIN:
                continue
            labels[i] = k
            codes[i, last - 1], codes[i, last] = int(q * CODES / lines), int(r * CODES / length)
            weight = mass[i] if mass.size else 1.0
            across, along = _spline(q - np.floor(q)), _spline(r - np.floor(r))
            at = shapes[k, 3] + (int(q) - 3) * length + int(r) - 3
            if solid:
                codes[i, 0] = int(p * CODES / layers)
                deep = _spline(p - np.floor(p))
                for layer in range(8):
                    start = at + (int(p) - 3 + layer) * lines * length
                    _add_patch(lattice, start, length, weight * lane(deep, layer), across, along)
            else:
                _add_patch(lattice, at, length, weight, across, along)
            break
    extent[0, 0], extent[0, 1], extent[0, 2] = low0, low1, low2
    extent[1, 0], extent[1, 1], extent[1, 2] = high0, high1, high2


@compiled_step
def _add_patch(
    lattice: Floats, at: int, length: int, weight: float, across: Any, along: Any
) -> None:
    along = fma(along, weight, zeros())
    for line in range(8):
        start = at + line * length
        store(lattice, start, fma(along, lane(across, line), load(lattice, start)))


@compiled
def interpolate(
    lattice: Floats, corners: Floats, shapes: Ints, z: Floats, steps: Floats, values: Floats
) -> None:
    """Add the splines of every window to the (points, steps) `values`.

    Points are the columns of `z`, and steps move them along the last axis. Both are in cells.
    """
    solid, last = z.shape[0] == 3, z.shape[0] - 1
    for k in range(shapes.shape[0]):
        layers, lines, length = shapes[k, 0], shapes[k, 1], shapes[k, 2]
        for i in range(z.shape[1]):
            p, q = z[0, i] - corners[k, 0], z[last - 1, i] - corners[k, 1]
            if not 3 <= q < lines - 4 or (solid and not 3 <= p < layers - 4):
                continue
            across = _spline(q - np.floor(q))
            for step in range(steps.size):
                r = z[last, i] + steps[step] - corners[k, 2]
                if not 3 <= r < length - 4:
                    continue
                at = shapes[k, 3] + (int(q) - 3) * length + int(r) - 3
                if solid:
                    deep, sums = _spline(p - np.floor(p)), zeros()
                    for layer in range(8):
                        start = at + (int(p) - 3 + layer) * lines * length
                        patch = _sum_patch(lattice, start, length, across)
                        sums = fma(patch, lane(deep, layer), sums)
                else:
                    sums = _sum_patch(lattice, at, length, across)
                along, total = _spline(r - np.floor(r)), 0.0
                for j in range(8):
                    total += lane(sums, j) * lane(along, j)
                values[i, step] += total


@compiled_step
def _sum_patch(lattice: Floats, at: int, length: int, across: Any) -> Any:
    sums = zeros()
    for line in range(8):
        sums = fma(load(lattice, at + line * length), lane(across, line), sums)
    return sums


@compiled
def blur(window: Floats, size: int, stride: int, taps: Floats) -> None:
    """Filter a window in place, along its axis of `size` cells that lie `stride` apart."""
    # Along the last axis a vector is eight cells of one line; along others, one cell of eight.
    count, hop, gap = (size // 8, 8, 1) if stride == 1 else (size, stride, 8)
    line = np.zeros(8 * (count + 2 * TAPS))
    for block in range(0, window.size, size * stride):
        for start in range(block, block + stride, 8):
            for i in range(count):
                store(line, 8 * (TAPS + i), load(window, start + i * hop))
            for i in range(count):
                at = 8 * (TAPS + i)
                left, right = fma(load(line, at), taps[0], zeros()), zeros()
                for k in range(1, TAPS + 1):
                    left = fma(load(line, at - k * gap), taps[k], left)
                    right = fma(load(line, at + k * gap), taps[k], right)
                store(window, start + i * hop, fma(left, 1.0, right))
