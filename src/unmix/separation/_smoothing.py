"""From the counts of two samples in shared cells to estimates of their distributions."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.separation._binning import CELLS_PER_BANDWIDTH, REACH, Bins
from unmix.separation._pair import Cells

_TINY = 1e-300
# Standard errors by which a narrower kernel must predict the labels better, to be taken.
_EVIDENCE = 2.0
_SLIGHT = 0.04  # a part of the L1 distance


def _gaussian(cells: int) -> Floats:
    kernel = np.exp(-0.5 * (np.arange(-REACH * cells, REACH * cells + 1) / cells) ** 2)
    return kernel / kernel.sum()


# Each is half as wide as the one before. The last serves only as the half of the narrowest choice.
KERNELS = [_gaussian(CELLS_PER_BANDWIDTH >> halvings) for halvings in range(5)]
_HOLLOW = [np.where(kernel < kernel.max(), kernel, 0) for kernel in KERNELS[:-1]]


def blur(mass: Floats, kernel: Floats) -> Floats:
    """Convolve each group's masses with a kernel."""
    inner = slice(kernel.size // 2, kernel.size // 2 + mass.shape[1])
    return np.array([np.correlate(row, kernel, "full")[inner] for row in mass])


def choose_kernel(bins: Bins) -> int:
    """Pick the widest kernel unless another is clearly better at telling held-out cells' groups.

    Holding out whole cells keeps a repeated row from vouching for itself.
    """
    mass, squares = bins.mass[:, bins.smooth], bins.squares[:, bins.smooth]
    if not squares.any():
        return 0
    near = np.array([blur(mass, kernel) for kernel in _HOLLOW])
    # Half a row's worth of each group keeps sparse places from being predicted with certainty.
    near += squares.sum() / 4 * np.array([kernel.max() for kernel in _HOLLOW])[:, None, None]
    loss = (near[:, ::-1] / near.sum(axis=1, keepdims=True)) ** 2
    gain = (loss[0] - loss).reshape(len(_HOLLOW), -1)
    return int((gain @ mass.ravel() - _EVIDENCE * np.sqrt(gain**2 @ squares.ravel())).argmax())


def estimate_cells(bins: Bins, kernel: int) -> Cells:
    """Smooth both groups alike, and undo the flattening that smoothing causes.

    The correction of Jones, Linton and Nielsen (1995) multiplies a kernel estimate by the smoothed
    ratio of the data to it. The bias falls from order h² to h⁴, and nothing goes negative.
    """
    mass = bins.mass.copy()
    if bins.smooth.any():
        raw = mass[:, bins.smooth]
        pilot = blur(raw, KERNELS[kernel])
        sharp = pilot * blur(raw / (pilot + _TINY), KERNELS[kernel])
        sharp *= (raw.sum(axis=1) / (sharp.sum(axis=1) + _TINY))[:, None]
        _pool_flukes(sharp, bins.squares[:, bins.smooth].sum(axis=0))
        mass[:, bins.smooth] = sharp
    edges = np.concatenate([bins.edges[:1], bins.edges, bins.edges[-1:]])
    left, right = edges[:-1], edges[1:]
    return Cells(mass, left, np.where(right == np.nextafter(left, np.inf), left, right))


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
        noise = np.sqrt(np.add.reduceat(squares, starts))
        beside = np.array([np.append(0, leads[:-1]), np.append(leads[1:], 0)])
        weak = leads < np.minimum(_SLIGHT * leads.sum(), 2.5 * noise + 1e-6)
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
