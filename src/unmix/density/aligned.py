"""Any kernel's sum on an even grid, from one pass over unsorted rows.

The cells are laid so that each grid point, and each end of a kernel centred there, falls on a cell
edge. Within a cell the kernel is then a cubic, exactly or nearly, and the four moments give the sum.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

from unmix._checks import Floats
from unmix.density.cells import Cells, gather
from unmix.density.pieces import interpolation
from unmix.kernels import Kernel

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
        side = len(self._taps) // 2
        dense = np.zeros(((self.size - 1) * self.stride + 2 * side, 4))
        dense[cells.index.astype(np.intp) + side] = cells.moments
        windows = as_strided(dense, (self.size, self._taps.size), (32 * self.stride, 8))
        values = np.einsum("ij,j", windows, self._taps.ravel() / cells.mass.sum())
        return self.start + np.arange(self.size) * (self.stride * self.width), values


def lattice(kernel: Kernel, h: float, low: float, high: float, size: int) -> Lattice | None:
    """Return a lattice that covers a range, or None if the kernel is too rough or too narrow."""
    step = (high - low) / (size - 1)
    stride = math.ceil(step / (h / kernel.scale / 24))
    width, cells = step / stride, stride * (size - 1)
    side = math.ceil(min(kernel.reach * h / width, cells))
    if kernel.support < math.inf:
        side = math.floor(kernel.support * h / width)
        width = kernel.support * h / side
    if cells + side > _MOST_CELLS or side * size > _MOST_WORK:
        return None
    nodes, to_series, to_powers = interpolation(4)
    checks = np.array([-0.499, 0.0, 0.499])
    values = kernel((np.arange(side)[:, None] + 0.5 + np.append(nodes, checks)) * (width / h))
    right = values[:, :4] @ (to_series @ to_powers)
    error = right @ np.vander(checks, 4, increasing=True).T - values[:, 4:]
    if np.abs(error).max() > _TOLERANCE * np.abs(values).max():
        return None
    taps = np.concatenate([right[::-1] * [1, -1, 1, -1], right]) / h
    # An irrational share of the slack keeps whole-number data off the edges of cells.
    start = low - (cells * width - (high - low)) * (math.sqrt(2) / 3)
    return Lattice(start, size, stride, width, taps)
