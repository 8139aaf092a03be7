"""Which algorithm sums which kernel."""

from __future__ import annotations

import math

from unmix.density.curves.curve import KernelSum
from unmix.density.summary.cells import Cells
from unmix.density.summary.rows import Source
from unmix.density.sums import gaussian, waves
from unmix.density.sums.tree import TreeSum
from unmix.kernels import Kernel
from unmix.kernels import gaussian as gaussian_kernel


def kernel_sum(source: Source, kernel: Kernel, bandwidth: float, origin: float = 0.0) -> KernelSum:
    """Return the plain sum over the data less `origin`, a multiple of any cell width."""

    def cells(width: float) -> Cells:
        found = source.cells(width)
        return Cells(width, found.index - origin / width, found.moments) if origin else found

    if kernel is gaussian_kernel:
        return gaussian.GaussianSum(cells(gaussian.cell_width(bandwidth)), bandwidth)
    if kernel.band_limit < math.inf:
        return waves.WaveSum(cells(waves.cell_width(kernel, bandwidth)), kernel, bandwidth)
    low, high = source.extent
    return TreeSum(*source.values(origin), (low - origin, high - origin), kernel, bandwidth)
