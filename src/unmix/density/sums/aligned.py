"""Any kernel's sum on an even grid, from one pass over unsorted rows.

The cells are laid so that each grid point, and each end of a kernel centred there, falls on a cell
edge. Within a cell the kernel is then a cubic, exactly or nearly, so four moments give the sum.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled
from unmix.density.summary.cells import Cells, gather
from unmix.kernels import Kernel
from unmix.numerics.piecewise.powers import interpolation

_MOST_CELLS = 2**17
_MOST_WORK = 2**28  # grid points times cells under the kernel
_TOLERANCE = 2e-8


class Lattice:
    """A grid of `size` points from `start`, `stride` cells apart, and the kernel on those cells."""

    def __init__(self, start: float, size: int, stride: int, width: float, taps: Floats) -> None:
        self.start, self.size, self.stride, self.width, self._taps = (
            start,
            size,
            stride,
            width,
            taps,
        )

    def gather(self, x: Floats, mass: Floats | None) -> Cells:
        """Put rows, which must lie within the grid, in the lattice's cells."""
        return gather(x, self.width, mass, self.start)

    def sum(self, cells: Cells) -> tuple[Floats, Floats]:
        """Return the grid and the kernel sum on it, for a total mass of 1."""
        taps = self._taps / cells.mass.sum()
        values = _convolve(cells.index, cells.moments, taps, self.stride, self.size)
        return self.start + np.arange(self.size) * (self.stride * self.width), values


@cache
def _cubic_fit() -> tuple[Floats, Floats, Floats]:
    """Return seven places in a cell, the cubic through four, and its misses at the others."""
    (nodes, to_series, to_powers), checks = interpolation(4), np.array([-0.499, 0.0, 0.499])
    to_cubic = to_series @ to_powers
    to_errors = np.vstack([to_cubic @ np.vander(checks, 4, increasing=True).T, -np.eye(3)])
    return 0.5 + np.append(nodes, checks), to_cubic, to_errors


def lattice(kernel: Kernel, h: float, low: float, high: float, size: int) -> Lattice | None:
    """Return a lattice that covers a range, or None if the kernel is too rough or too narrow."""
    step = (high - low) / (size - 1)
    stride = math.ceil(step / (h / kernel.scale / 24))
    width, cells = step / stride, stride * (size - 1)
    side = math.ceil(min(kernel.reach * h / width, cells))
    if kernel.support < math.inf:
        side = math.floor(kernel.support * h / width)
        width = kernel.support * h / side
    if side < 1 or cells + side > _MOST_CELLS or side * size > _MOST_WORK:
        return None
    places, to_cubic, to_errors = _cubic_fit()
    values = kernel((np.arange(side)[:, None] + places) * (width / h))
    right, error = values[:, :4] @ to_cubic, values @ to_errors
    if np.abs(error).max() > _TOLERANCE * np.abs(values).max():
        return None
    taps = np.concatenate([right[::-1] * [1, -1, 1, -1], right]) / h
    # An irrational share of the slack keeps whole-number data off the edges of cells.
    start = low - (cells * width - (high - low)) * (math.sqrt(2) / 3)
    return Lattice(start, size, stride, width, taps)


@compiled
def _convolve(index: Floats, moments: Floats, taps: Floats, stride: int, size: int) -> Floats:
    """Return ``sum(taps[c] @ moments of cell (j * stride + c - side))`` for each grid point j."""
    side = len(taps) // 2
    # The taps that one cell meets lie side by side, so that the inner loop runs along memory.
    length = (len(taps) - 1) // stride + 1
    phases = np.zeros((stride, 4, length))
    for c in range(len(taps)):
        for p in range(4):
            phases[c % stride, p, length - 1 - c // stride] = taps[c, p]
    values = np.zeros(size + 2 * length)
    for k in range(index.size):
        column, phase = divmod(int(index[k]) + side, stride)
        m0, m1, m2, m3 = moments[k, 0], moments[k, 1], moments[k, 2], moments[k, 3]
        start, at = np.uint64(column + 1), np.uint64(phase)
        for j in range(length):
            lower = m0 * phases[at, 0, j] + m1 * phases[at, 1, j]
            values[start + np.uint64(j)] += lower + m2 * phases[at, 2, j] + m3 * phases[at, 3, j]
    return values[length : length + size]
