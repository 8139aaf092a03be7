"""Cells for two samples: one for each heavily tied value, and even steps of a shared scale.

Every measure of separation is the same on any increasing scale. On this one, a unit is about one
standard deviation of whichever group is locally the narrower, so one bandwidth suits skewed data,
heavy tails, outliers and hard edges alike.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from unmix._checks import Floats
from unmix.separation._law import LineLaw
from unmix.separation._rows import SKETCH_ROWS, Observed, SortedSample

CELLS_PER_BANDWIDTH = 16
REACH = 4  # of the kernel, in bandwidths
_FEW_VALUES = 20
_NONE = np.empty(0)


class PooledBins(NamedTuple):
    """Both groups in the cells below, between and above `edges`."""

    edges: Floats
    mass: Floats
    squares: Floats  # the sum of the rows' squared shares of their group; 0 for a known law
    smooth: NDArray[np.bool_]  # the cells that borrow from their neighbours


def bin_groups(
    groups: tuple[Observed | LineLaw, Observed | LineLaw], atoms: Floats | None = None
) -> PooledBins:
    """Count two groups in shared cells. `atoms`, if given, are all the values that can occur."""
    edges = _NONE
    if atoms is None:
        sketches = [group.sketch() if isinstance(group, Observed) else None for group in groups]
        atoms, only_atoms = _find_atoms([sketch for sketch in sketches if sketch])
        if not only_atoms:
            edges = _even_edges(groups, sketches, atoms)
    smooth = np.full(edges.size + 1, edges.size > 0)
    if atoms.size:
        any_smooth = edges.size > 0
        edges = np.unique(np.concatenate([edges, atoms, np.nextafter(atoms, np.inf)]))
        smooth = np.full(edges.size + 1, any_smooth)
        smooth[edges.searchsorted(atoms, side="right")] = False
    mass, squares = np.empty((2, 2, edges.size + 1))
    for i, group in enumerate(groups):
        mass[i], squares[i] = group.tally(edges)
    if atoms.size:
        # Nothing is smoothed past a floor or a ceiling at which rows pile up.
        first, last = np.flatnonzero(mass.any(axis=0))[[0, -1]]
        smooth[:first] &= smooth[first]
        smooth[last:] &= smooth[last]
    return PooledBins(edges, mass, squares, smooth)


def _find_atoms(sketches: list[SortedSample]) -> tuple[Floats, bool]:
    """Return the values that have a probability of their own, and whether there are no others."""
    if not sketches or all(s.rows.max() < 5 and s.values.size > _FEW_VALUES for s in sketches):
        return _NONE, False
    values, index = np.unique(np.concatenate([s.values for s in sketches]), return_inverse=True)
    rows = np.bincount(index, np.concatenate([sketch.rows for sketch in sketches]))
    few = min(max(_FEW_VALUES, math.sqrt(rows.sum()) / 2), 3 * _FEW_VALUES)
    if len(sketches) == 2 and values.size <= min(few, rows.sum() / 2):
        return values, True
    # Rounding ties all values alike. An atom stands out from its neighbours.
    beside = np.maximum(np.append(0, rows[:-1]), np.append(rows[1:], 0))
    heavy = (rows >= max(5, 0.005 * rows.sum())) & (rows > 4 * beside)
    constants = [sketch.values for sketch in sketches if sketch.values.size == 1]
    return np.unique(np.concatenate([values[heavy], *constants])), False


def bandwidth(sizes: list[float]) -> float:
    """Return the widest smoothing that is tried, in units of the shared scale."""
    return 1.5 * max(sum(1 / size for size in sizes) / 2, 1e-8) ** 0.2


def _even_edges(
    groups: tuple[Observed | LineLaw, Observed | LineLaw],
    sketches: list[SortedSample | None],
    atoms: Floats,
) -> Floats:
    width = bandwidth([group.size for group in groups])
    maps = [_normal_scores(g, s, atoms, width) for g, s in zip(groups, sketches, strict=True)]
    maps = [(x, z) for x, z in maps if x.size]
    if not maps:
        return _NONE
    knots = np.sort(np.concatenate([x for x, _ in maps]))
    scores = np.array([np.interp(knots, x, z) for x, z in maps])
    scale = np.zeros(knots.size)
    (scores[:, 1:] - scores[:, :-1]).max(axis=0).cumsum(out=scale[1:])
    # An odd number of cells keeps the middle of a symmetric sample off an edge.
    cells = int(scale[-1] / width * CELLS_PER_BANDWIDTH) | 1
    return np.interp(np.arange(cells + 1) * (scale[-1] / cells), scale, knots)


def _normal_scores(
    group: Observed | LineLaw, sketch: SortedSample | None, atoms: Floats, width: float
) -> tuple[Floats, Floats]:
    """Return a few quantiles and their normal scores, carried on as far as the kernel reaches."""
    high = float(-ndtri(0.5 / min(max(group.size, 2), SKETCH_ROWS)))
    low = -high
    if sketch is not None:
        values, mass = sketch.values, sketch.mass
        if atoms.size:
            rest = ~np.isin(values, atoms)
            values, mass = values[rest], mass[rest]
        if values.size < 2:
            return _NONE, _NONE
        levels = (mass.cumsum() - mass / 2) / mass.sum()
        low, high = max(low, ndtri(levels[0])), min(high, ndtri(levels[-1]))
    steps = math.ceil((high - low) / min(max(1.5 * width, 0.5), 1.25))
    z = low + np.arange(-1, steps + 2) * ((high - low) / steps)
    x = np.empty(z.size)
    if sketch is not None:
        x[1:-1] = np.interp(ndtr(z[1:-1]), levels, values)
    elif isinstance(group, LineLaw):
        x[1:-1] = group.ppf(ndtr(z[1:-1]))
    beyond = (REACH + 2 / CELLS_PER_BANDWIDTH) * width
    stretch = beyond * steps / (high - low)
    x[0], x[-1] = x[1] - (x[2] - x[1]) * stretch, x[-2] + (x[-2] - x[-3]) * stretch
    z[0], z[-1] = low - beyond, high + beyond
    return x, z
