"""The grid to which a sample was rounded, and whether that sets it apart from other samples."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats
from unmix._compiled import compiled_above, read_only

SINGLE = 2.0**-21  # four times the relative spacing of float32
LEAST_POINTS = 3  # of a grid
_MOST_EVIDENCE = 3  # rows at one value that count as evidence for a grid; more may be an atom
_CHANCE = 1e-3  # of lying on a grid by luck, below which a sample is taken to be rounded
_STEPS = np.outer(10.0 ** np.arange(0, -7, -1), [10, 5, 2.5, 2]).ravel()
_MOST_STEPS = 1e14  # from 0; beyond, every float is near a whole number of steps
_DIGITS = range(1, 7)
# Heaping: so many repeated points of a grid, with a share of the rows that exceeds another
# sample's by this much and by so many standard errors. Only the coarsest steps are tried.
_LEAST_HEAPS, _LEAST_EXCESS, _HEAP_ERRORS, _HEAP_STEPS = 5, 0.1, 4.0, 12


class DistinctValues(NamedTuple):
    """A sample's distinct values, ascending, and the rows at each."""

    values: Floats
    rows: Floats


@dataclass(frozen=True)
class RecordingGrid:
    """Multiples of `step` that have at most `digits` significant digits; 0 means no such limit."""

    step: float = 0.0
    digits: int = 0
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        parts = [f"the nearest {self.step:g}"] * bool(self.step)
        return " and ".join(parts + [f"{self.digits} significant digits"] * bool(self.digits))

    def spacing(self, x: Floats) -> Floats:
        """Return the distance between the grid's points at each value."""
        if not self.digits:
            return np.full(x.shape, self.step)
        return np.maximum(10.0 ** (_decades(x) + 1 - self.digits), self.step)


def _decades(x: Floats) -> Floats:
    return np.floor(np.log10(np.maximum(np.abs(x), 1e-290)) + SINGLE)


def find_grids(
    tally: DistinctValues, others: list[DistinctValues]
) -> tuple[RecordingGrid, RecordingGrid | None]:
    """Return the coarsest grid of a sample, and the coarsest that sets it apart from the others."""
    values, rows = tally
    if len(values) < LEAST_POINTS:
        return RecordingGrid(), None
    # A floor or a ceiling is often a constant that was put in after rounding.
    spare = len(values) >= LEAST_POINTS + 2
    inner = values[int(spare and rows[0] > 1) : len(values) - int(spare and rows[-1] > 1)]
    gap = float((inner[1:] - inner[:-1]).min())
    if not 1e-250 < gap < 1e250:
        return RecordingGrid(), None
    steps = _STEPS * 10.0 ** math.floor(math.log10(gap))
    some = inner[:: len(inner) // 8 + 1]
    likely = steps[(steps < 1.1 * gap) & _lies_on(some, steps[:, None]).all(axis=1)]
    own, apart = RecordingGrid(), None
    every = np.concatenate([values, *(other.values for other in others)])
    for step in likely:
        if _lies_on(every, step).all():  # the usual case, in which all were recorded alike
            own = own if own.step else RecordingGrid(float(f"{step:.3g}"))
            break
        if _lies_on(inner, step).all():
            grid = _covering(RecordingGrid(float(f"{step:.3g}")), values)
            own = own if own.step else grid
            if (chance := _chance(grid, 0.0, tally, others)) < _CHANCE:
                apart = grid
            if not _CHANCE <= chance < 1:
                break
    leading = 10.0 ** _decades(inner)  # the worth of each value's first digit
    coarsest = max(leading.item(0), leading.item(-1))
    for digits in _DIGITS:
        if coarsest * 10.0 ** (1 - digits) <= 1.1 * own.step:
            break
        if _lies_on(inner, leading * 10.0 ** (1 - digits)).all():
            grid = _covering(RecordingGrid(apart.step if apart else 0.0, digits), values)
            if _chance(grid, own.step, tally, others) < _CHANCE:
                apart = grid
            return RecordingGrid(own.step, digits), apart
    return own, apart


def find_heaps(
    tally: DistinctValues, own: float, others: list[DistinctValues]
) -> RecordingGrid | None:
    """Return a grid to which some of a sample's rows were rounded, and fewer of another's."""
    tied = tally.values[tally.rows > 1]
    if len(tied) < _LEAST_HEAPS or not 1e-280 < (span := tied[-1] - tied[0]) < 1e250:
        return None
    steps = _STEPS[:_HEAP_STEPS] * 10.0 ** math.floor(math.log10(span / _LEAST_HEAPS))
    steps = steps[(steps > 1.1 * own) & (steps * (_LEAST_HEAPS - 1) <= span)]

    def share_on(sample: DistinctValues, most: int = 0) -> tuple[Floats, Floats]:
        inside = slice(*sample.values.searchsorted([tied[0], math.nextafter(tied[-1], math.inf)]))
        on = _lies_on(sample.values[inside], steps[:, None]) * sample.rows[inside]
        off = sample.rows[inside].sum() - on.sum(axis=1)
        # Two real atoms, such as a zero and a ceiling, make no heaping.
        held = (np.minimum(on, np.sort(on)[:, -most, None]) if most else on).sum(axis=1)
        return held / (held + off + 1e-9), 1 / (held + off + 1e-9)

    def clear(excess: Floats, inverse_size: Floats) -> Floats:
        return excess * (excess > np.maximum(_HEAP_ERRORS * inverse_size**0.5 / 2, _LEAST_EXCESS))

    # First, the sample must heap beyond what its own finer grid puts there.
    share, inverse = share_on(tally, LEAST_POINTS)
    if not (heaps := clear(share - own / steps, inverse)).any():
        return None
    heaped = _lies_on(tied, steps[:, None])
    apart = sum(clear(share - other, inverse + more) for other, more in map(share_on, others))
    heaps *= (apart > 0) & (heaped.sum(axis=1) >= _LEAST_HEAPS)
    if not heaps[best := heaps.argmax()]:
        return None
    low, high = tied[heaped[best]][[0, -1]].tolist()
    return RecordingGrid(float(f"{steps[best]:.3g}"), 0, low, high)


def _covering(grid: RecordingGrid, values: Floats) -> RecordingGrid:
    """Return a grid that ends at the outermost values on it."""
    ends = values[[0, -1]]
    low, high = np.where(_lies_on(ends, grid.spacing(ends)), ends, values[[1, -2]]).tolist()
    return RecordingGrid(grid.step, grid.digits, low, high)


def _chance(
    grid: RecordingGrid, least: float, tally: DistinctValues, others: list[DistinctValues]
) -> float:
    """Return the chance that a sample recorded like another would lie on a grid all the same.

    Only the part of the grid whose spacing is over `least` counts.
    """

    def within(sample: DistinctValues) -> tuple[Floats, Floats, Floats]:
        part = slice(*sample.values.searchsorted([grid.low, math.nextafter(grid.high, math.inf)]))
        spacing = grid.spacing(sample.values[part])
        wide = spacing > 1.1 * least
        return sample.values[part][wide], spacing[wide], sample.rows[part][wide]

    off = 0.0
    for values, spacing, rows in map(within, others):
        off = max(off, rows[~_lies_on(values, spacing)].sum() / (rows.sum() + 1))
    return float((1 - off) ** np.minimum(within(tally)[2], _MOST_EVIDENCE).sum()) if off else 1.0


def _lies_on(x: Floats, spacing: Any) -> NDArray[np.bool_]:
    """Tell which values are multiples of one spacing, of their own, or of each in a column."""
    spacing = read_only(spacing)
    found = _are_multiples(read_only(x), spacing if spacing.ndim == 2 else spacing[None])
    return found if spacing.ndim == 2 else found[0]


@compiled_above(3_000)
def _are_multiples(x: Floats, spacings: Floats) -> NDArray[np.bool_]:
    found, own = np.empty((len(spacings), x.size), np.bool_), spacings.shape[1] > 1
    for k in range(len(spacings)):
        for i in range(x.size):
            size = abs(x[i]) / spacings[k, i if own else 0]
            slack = min(SINGLE / 4 * size + 1e-9, 0.01)
            found[k, i] = (size < _MOST_STEPS / 2) & (abs(size - np.rint(size)) <= slack)
    return found
