"""Modes and highest-density regions of a non-negative piecewise polynomial."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from unmix._checks import Floats
from unmix.numerics.piecewise.powers import Pieces


def modes(pieces: Pieces, prominence: float, *, periodic: bool = False) -> Floats:
    """Return the peaks that stand `prominence` times the highest above the dips on both sides."""
    place, height = _outline(pieces)
    if periodic:
        lowest = height[1:-1].argmin()
        period = place[-1] - place[0]
        start = place[0]
        place = np.append(place[1 + lowest : -1], place[1 : 2 + lowest] + period)
        height = np.append(height[1 + lowest : -1], height[1 : 2 + lowest])
    least = prominence * height.max()
    found = []
    rising, on_top, extreme, first, last = False, False, height[0], 0.0, 0.0
    for t, value in zip(place.tolist(), height.tolist(), strict=True):
        if value > (extreme * (1 + 1e-12) if rising else extreme + least):
            rising, on_top, extreme, first, last = True, True, value, t, t
        elif not rising:
            extreme = min(extreme, value)
        elif value < extreme - least:
            found.append((first + last) / 2)  # the middle of a flat top
            rising, extreme = False, value
        elif on_top := on_top and value >= extreme * (1 - 1e-12):
            last = t
    peaks = np.array(found)
    return np.sort(start + (peaks - start) % period) if periodic else peaks


def _outline(pieces: Pieces) -> tuple[Floats, Floats]:
    """Return, in order, the ends and turning points of the pieces, with 0 in every gap."""
    # Only the sign of the slope matters, and in local units it cannot overflow.
    rises = replace(pieces, width=np.ones(pieces.width.size)).derivative().above(0.0)
    rises = pieces.cut(pieces.anchor.searchsorted(rises.anchor), rises.start, rises.stop)
    edges = _joined(pieces).ravel()
    places, heights, ranks = [edges], [np.zeros(edges.size)], [np.tile([1, 4], edges.size // 2)]
    for part in (pieces, rises):
        places += [part.left, part.right]
        heights += list(part.at(np.column_stack([part.start, part.stop])).T)
        ranks += [np.full(part.anchor.size, 3), np.full(part.anchor.size, 2)]
    place = np.concatenate(places)
    order = np.lexsort((np.concatenate(ranks), place))
    return place[order], np.concatenate(heights)[order]


def _joined(pieces: Pieces) -> Floats:
    """Return the ends of each run of touching pieces, one run a row."""
    left, right = pieces.left, pieces.right
    slack = 1e-6 * pieces.width[1:] + 4 * np.spacing(np.abs(left[1:]))
    breaks = np.flatnonzero(left[1:] - right[:-1] > slack)
    return np.column_stack([left[np.append(0, breaks + 1)], right[np.append(breaks, -1)]])


def highest_region(pieces: Pieces, level: float) -> Floats:
    """Return the intervals of the smallest set that holds `level` of the mass, one a row."""
    goal = level * pieces.mass
    low, high = (
        0.0,
        float((np.abs(pieces.coef) * 0.5 ** np.arange(pieces.coef.shape[1])).sum(1).max()),
    )
    region = pieces
    for _ in range(44):
        middle = (low + high) / 2
        trial = region.above(middle)
        if trial.mass >= goal:
            low, region = middle, trial
        else:
            high = middle
    excess = region.mass - goal
    if excess > 1e-7 * pieces.mass:
        region = _trim_flats(region, high, excess)
    return _joined(region)


def _trim_flats(region: Pieces, height: float, excess: float) -> Pieces:
    """Give up `excess` mass from the parts that lie flat at the cut-off height, from the right."""
    flat = region.at((region.start + region.stop)[:, None] / 2)[:, 0] <= height * (1 + 1e-6)
    length = region.stop - region.start
    mass = np.where(flat, length * region.width * height, 0.0)
    later = mass.sum() - np.cumsum(mass)
    lost = np.clip(excess - later, 0.0, mass) / (region.width * height)
    kept = np.flatnonzero(lost < length * (1 - 1e-9))
    return region.cut(kept, region.start[kept], (region.stop - lost)[kept])
