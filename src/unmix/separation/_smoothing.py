"""From the counts of two samples in shared cells to estimates of their distributions."""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above
from unmix.separation._binning import CELLS_PER_BANDWIDTH, REACH, PooledBins
from unmix.separation._pair import PairCells

_TINY = 1e-300
_INTERPRETED_CELLS = 4000
# Standard errors by which a narrower kernel must predict the labels better, to be taken.
_EVIDENCE = 2.0
_SLIGHT = 0.04  # a part of the L1 distance


def _gaussian(cells: int) -> Floats:
    kernel = np.exp(-0.5 * (np.arange(-REACH * cells, REACH * cells + 1) / cells) ** 2)
    return kernel / kernel.sum()


# Each is half as wide as the one before. The last serves only as the half of the narrowest choice.
KERNELS = [_gaussian(CELLS_PER_BANDWIDTH >> halvings) for halvings in range(5)]


@compiled_above(_INTERPRETED_CELLS)
def blur(mass: Floats, kernel: Floats) -> Floats:
    """Convolve each group's masses with a kernel."""
    cells, half = mass.shape[1], kernel.size // 2
    near = np.empty((2, cells))
    for group in range(2):
        padded = np.zeros(cells + 2 * half)
        for cell in range(cells):
            weight = mass[group, cell]
            if weight > 0:
                window = padded[cell : cell + kernel.size]
                for tap in range(kernel.size):
                    window[tap] += weight * kernel[tap]
        for cell in range(cells):
            near[group, cell] = padded[cell + half]
    return near


@compiled_above(_INTERPRETED_CELLS)
def _merit(
    mass: Floats, squares: Floats, kernel: Floats, rival: Floats
) -> tuple[float, float, Floats]:
    """Return by how much a kernel's Brier loss is below the rival's, give or take, and that loss.

    Each cell's groups are predicted from the other cells, so that no row vouches for its twin.
    """
    near, loss, own = blur(mass, kernel), np.empty(mass.shape), kernel[kernel.size // 2]
    # Half a row's worth of each group keeps sparse places from being predicted with certainty.
    doubt = own * squares.sum() / 4 + _TINY
    gain = variance = 0.0
    for cell in range(mass.shape[1]):
        first = max(near[0, cell] - own * mass[0, cell], 0.0) + doubt
        second = max(near[1, cell] - own * mass[1, cell], 0.0) + doubt
        chance = first / (first + second)
        loss[0, cell], loss[1, cell] = (1 - chance) ** 2, chance**2
        for group in range(2):
            saved = rival[group, cell] - loss[group, cell]
            gain += mass[group, cell] * saved
            variance += squares[group, cell] * saved**2
    return gain, math.sqrt(variance), loss


@compiled_above(_INTERPRETED_CELLS)
def _sharpen(mass: Floats, kernel: Floats) -> Floats:
    """Smooth both groups alike, and undo the flattening that smoothing causes.

    The correction of Jones, Linton and Nielsen (1995) multiplies a kernel estimate by the smoothed
    ratio of the data to it. The bias falls from order h² to h⁴, and nothing goes negative.
    """
    pilot, ratio = blur(mass, kernel), np.empty(mass.shape)
    for group in range(2):
        for cell in range(mass.shape[1]):
            ratio[group, cell] = mass[group, cell] / (pilot[group, cell] + _TINY)
    sharp = blur(ratio, kernel)
    for group in range(2):
        before = after = 0.0
        for cell in range(mass.shape[1]):
            sharp[group, cell] *= pilot[group, cell]
            before, after = before + mass[group, cell], after + sharp[group, cell]
        for cell in range(mass.shape[1]):
            sharp[group, cell] *= before / (after + _TINY)
    return sharp


def choose_kernels(bins: PooledBins) -> tuple[int, int]:
    """Return the kernel to use, and the one that predicts held-out cells best, if only by luck.

    The first is the widest, unless another is clearly better.
    """
    mass, squares = (part.compress(bins.smooth, axis=1) for part in (bins.mass, bins.squares))
    if mass.size == 0:
        return 0, 0
    widest = _merit(mass, squares, KERNELS[0], mass)[2]
    merits = [(0.0, 0.0), *(_merit(mass, squares, kernel, widest)[:2] for kernel in KERNELS[1:-1])]
    sure = [gain - _EVIDENCE * error for gain, error in merits]
    return sure.index(max(sure)), merits.index(max(merits))


def estimate_cells(bins: PooledBins, kernel: int) -> PairCells:
    """Return both groups' estimated masses. Single values keep their observed ones."""
    mass = bins.mass.copy()
    if (raw := mass.compress(bins.smooth, axis=1)).size:
        sharp = _sharpen(raw, KERNELS[kernel])
        _pool_flukes(sharp, (bins.squares[0] + bins.squares[1])[bins.smooth])
        mass[:, bins.smooth] = sharp
    return PairCells.around(mass, bins.edges)


def _pool_flukes(mass: Floats, squares: Floats) -> None:
    """Remove, in place, regions where one group leads by little and by no more than chance.

    A few stray rows in a tail would each add crossings. Such a region is pooled with just enough
    of its neighbour to take that one's label, which keeps the mass of each group and of each cell.
    """
    for _ in range(mass.shape[1]):
        lead = mass[0] - mass[1]
        used = lead.nonzero()[0]
        ahead = lead[used] > 0
        changes = used[1:][ahead[1:] != ahead[:-1]]
        if changes.size < 2:
            return
        starts = np.append(0, changes)
        leads = np.abs(np.add.reduceat(lead, starts))
        noise = np.sqrt(np.add.reduceat(squares, starts) + squares.sum() ** 2)
        beside = np.array([np.append(0, leads[:-1]), np.append(leads[1:], 0)])
        weak = leads < np.minimum(_SLIGHT * leads.sum(), 2.5 * noise)
        weak &= 1.001 * leads < beside.max(axis=0)
        if not weak.any():
            return
        region = np.where(weak, leads, np.inf).argmin()
        start, stop = np.append(starts, lead.size)[region : region + 2]
        if beside[1, region] > beside[0, region]:
            stop += 1 + (np.abs(lead[stop:]).cumsum() > 1.0005 * leads[region]).argmax()
        else:
            start -= 1 + (np.abs(lead[start - 1 :: -1]).cumsum() > 1.0005 * leads[region]).argmax()
        pool = mass[:, start:stop]
        pool[:] = np.outer(pool.sum(axis=1) / pool.sum(), pool.sum(axis=0))
