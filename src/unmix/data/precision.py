"""Bring samples to one recorded precision, so that how a value was written tells no group apart.

Two things are undone, both by one function of the value that is applied to every sample alike.
Such coarsening keeps a mixture a mixture with the same shares (Heitjan and Rubin 1991).

Round-off. Repeated values that differ only as float32 does from float64, or 15 digits from 17,
become one value.

Rounding. If one sample lies on a grid, of a fixed step or of some significant digits, and another
has values between the grid's points too often for that to be chance, then all are rounded to the
grid, over the range that the first sample covers. One or two values make no grid: a floor, a zero
and a ceiling stay the atoms that they are.

A value that was itself rounded stands for a cell. Where that cell straddles two of the coarser
grid, its rows are divided between them in proportion. Rounding twice would instead give every
other cell a fifth more than its neighbours.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints

_PROBE = 2048  # rows of each sample that are read to see whether anything needs doing
_SINGLE = 2.0**-21  # four times the relative spacing of float32
_DOUBLE = 2.0**-46  # the same for numbers written to 15 digits
_NEGLIGIBLE = 1e-4  # of the interquartile range: the most that round-off is taken to be
_RARE = 0.005  # a share of rows below which ties, or differences in round-off, are ignored
_LEAST_POINTS = 3  # of a grid
_MOST_EVIDENCE = 3  # rows at one value that count as evidence for a grid; more may be an atom
_CHANCE = 1e-3  # of lying on a grid by luck, below which a sample is taken to be rounded
_STEPS = np.outer(10.0 ** np.arange(0, -7, -1), [10, 5, 2.5, 2]).ravel()
_DIGITS = range(1, 7)
_GOLDEN = 0.6180339887498949


class _Tally(NamedTuple):
    """A sample's distinct values, ascending, and the rows at each."""

    values: Floats
    rows: Floats


@dataclass(frozen=True)
class Grid:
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
        decade = np.floor(np.log10(np.maximum(np.abs(x), 1e-290)) + _SINGLE)
        return np.maximum(10.0 ** (decade + 1 - self.digits), self.step)


@dataclass(frozen=True)
class Precision:
    """What brings one marker to the same precision in every sample."""

    spellings: Floats  # ascending values that differ from another by round-off
    meanings: Floats  # that other
    grids: tuple[Grid, ...] = ()  # to round to
    own: tuple[Grid, ...] = ()  # on which each sample lies
    atoms: tuple[float, ...] = ()  # floors and ceilings that even a rounded sample writes in full

    def bracket(self, x: NDArray[Any], sample: int = 0) -> tuple[Floats, Floats, Floats]:
        """Return the two values that each may become, and the share that becomes the second."""
        x = _respelt(x.astype(np.float64), self.spellings, self.meanings)
        if not self.grids:
            return x, x, np.zeros(len(x))
        step, low, high = np.zeros(len(x)), np.zeros(len(x)), np.zeros(len(x))
        for grid in self.grids:
            spacing = grid.spacing(x)
            wider = (spacing > step) & (x > grid.low - spacing) & (x < grid.high + spacing)
            step[wider], low[wider], high[wider] = spacing[wider], grid.low, grid.high
        at = np.flatnonzero((step > 0) & ~np.isin(x, self.atoms))
        value, step, cell = x[at], step[at], self.own[sample].spacing(x[at])
        finer = (cell > 0) & (cell < step)
        value[finer] = np.rint(value[finer] / cell[finer]) * cell[finer]
        point, beyond = np.divmod(value / step, 1)
        lower, upper, share = x, x.copy(), np.zeros(len(x))
        width = np.where(finer, cell / step, 1e-9)
        share[at] = np.clip((beyond - 0.5) / width + 0.5, 0, 1).round(4)
        for side, points in ((lower, point), (upper, point + 1)):
            rounded = _multiples(points, step)
            covered = (rounded > low[at] - step / 2) & (rounded < high[at] + step / 2)
            side[at[covered]] = rounded[covered]
        return lower, upper, share

    def apply(self, x: NDArray[Any]) -> Floats:
        """Return further rows of the first sample at the common precision."""
        lower, upper, share = self.bracket(x)
        return np.where(_going_up(share, None, [x]) > 0, upper, lower)


class Recorded(NamedTuple):
    """A sample at the common precision. A row with repeats may have become several."""

    values: NDArray[Any]
    counts: Floats | None
    origin: Ints | slice  # the given row behind each


def common_precision(
    samples: Sequence[NDArray[Any]], counts: Sequence[Floats | None], markers: Sequence[int]
) -> dict[int, Precision]:
    """Find the precision of each of some columns that needs one. Samples are (rows, markers)."""
    strides = [len(values) // _PROBE + 1 for values in samples]
    some = [c if c is None else c[::stride] for c, stride in zip(counts, strides, strict=True)]
    found = {}
    for j in markers:
        precision = _precision([x[::k, j] for x, k in zip(samples, strides, strict=True)], some)
        if precision is not None and max(strides) > 1:
            precision = _precision([x[:, j] for x in samples], counts)
        if precision is not None:
            found[j] = precision
    return found


def at_precision(
    precisions: dict[int, Precision],
    sample: int,
    values: NDArray[Any],
    counts: Floats | None,
    design: Sequence[NDArray[Any]] = (),
) -> Recorded:
    """Round the rows of one of the samples.

    Which of several rows with one value go up depends on their other markers and on the numbers
    in `design`, and not on their order.
    """
    origin: Any = slice(None)
    if not precisions:
        return Recorded(values, counts, origin)
    values = values.astype(np.float64)
    keys = [np.nansum(np.sort(values, axis=1), axis=1).astype(np.float32), *design]
    for j, precision in precisions.items():
        lower, upper, share = precision.bracket(values[:, j], sample)
        up = _going_up(share, counts, [lower, share, *(key[origin] for key in keys)])
        values[:, j] = np.where(up > 0, upper, lower)
        if counts is not None and len(split := np.flatnonzero((up > 0) & (up < counts))):
            rest = values[split]
            rest[:, j] = lower[split]
            values, origin = np.vstack([values, rest]), np.arange(len(keys[0]))[origin]
            origin = np.append(origin, origin[split])
            counts = np.append(np.where(up > 0, up, counts), (counts - up)[split])
    return Recorded(values, counts, origin)


def without_round_off(x: NDArray[Any]) -> NDArray[Any]:
    """Return a column in which repeated values that differ only by round-off are equal."""
    return _respelt(x, *_round_off([_tally(x, None)]))


def _going_up(share: Floats, counts: Floats | None, keys: list[NDArray[Any]]) -> Floats:
    """Return how many of each row's repeats go up, by systematic sampling in the order of keys."""
    up = share.copy() if counts is None else share * counts
    torn = np.flatnonzero((share > 0) & (share < 1))
    if counts is not None:
        keys = [*keys, counts]
    torn = torn[np.lexsort([key[torn] for key in reversed(keys)])]
    up[torn] = np.diff(np.floor(up[torn].cumsum() + _GOLDEN), prepend=0)
    return up if counts is None else np.minimum(up, counts)


def _precision(columns: list[NDArray[Any]], counts: Sequence[Floats | None]) -> Precision | None:
    if all(each is None for each in counts):
        pooled = np.concatenate(columns)
        pooled.sort()
        if np.count_nonzero(pooled[1:] == pooled[:-1]) < max(2, _RARE * len(pooled)):
            return None
    tallies = [_tally(x, each) for x, each in zip(columns, counts, strict=True)]
    precision = Precision(*_round_off(tallies))
    if len(precision.spellings):
        tallies = [_tally(precision.bracket(t.values)[0], t.rows) for t in tallies]
    own, grids, atoms = [], [], list[float]()
    for place, tally in enumerate(tallies):
        finest, grid = _grids(tally, tallies[:place] + tallies[place + 1 :])
        own.append(finest)
        if grid is not None:
            grids.append(grid)
            atoms += [end for end in tally.values[[0, -1]] if not grid.low <= end <= grid.high]
    if not grids:
        return precision if len(precision.spellings) else None
    return replace(precision, grids=tuple(grids), own=tuple(own), atoms=tuple(atoms))


def _tally(x: NDArray[Any], counts: Floats | None) -> _Tally:
    if counts is None:
        values, rows = np.unique(x, return_counts=True)
    else:
        values, index = np.unique(x, return_inverse=True)
        rows = np.bincount(index, counts, len(values))
    real = np.isfinite(values) & (rows > 0)
    return _Tally(values[real].astype(np.float64), rows[real].astype(np.float64))


def _round_off(tallies: list[_Tally]) -> tuple[Floats, Floats]:
    """Return the values that are another but for round-off, ascending, and those others."""
    nothing = np.empty(0), np.empty(0)
    distinct = np.unique(np.concatenate([tally.values for tally in tallies]))
    if len(distinct) < 2:
        return nothing
    quarter = (len(distinct) - 1) // 4
    spread, size = distinct[-1 - quarter] - distinct[quarter], np.abs(distinct)
    reach = np.clip(_SINGLE * size, _DOUBLE * spread, _NEGLIGIBLE * spread)
    if len(distinct) <= _LEAST_POINTS:  # the spread may be nothing but round-off
        reach = np.maximum(reach, _DOUBLE * size)
    reach = reach.clip(max=0.5)
    if not (np.diff(distinct) <= reach[1:]).any():
        return nothing
    rows = _tally(*map(np.concatenate, zip(*tallies, strict=True))).rows
    tied, reach = distinct[rows > 1], reach[rows > 1]
    if not len(tied):
        return nothing
    # An atom is a short run of repeated values; a long one is a continuum at its last digit.
    first = np.flatnonzero(np.diff(tied, prepend=-np.inf) > reach)
    last = np.append(first[1:], len(tied)) - 1
    short = tied[last] - tied[first] <= 2 * reach[first]
    first, last = first[short], last[short]
    if not len(first):
        return nothing
    atoms, starts, ends = tied[first], tied[first] - reach[first], tied[last] + reach[last]
    for k in np.flatnonzero(last > first):
        atoms[k] = min(tied[first[k] : last[k] + 1].tolist(), key=lambda value: len(repr(value)))
    spellings, meanings, most = [], [], 0.0
    for values, rows in tallies:
        atom = (starts.searchsorted(values, side="right") - 1).clip(0)
        near = (values >= starts[atom]) & (values <= ends[atom])
        # Beside an atom that its sample already repeats, a lone value is a measurement.
        repeated = np.isin(atom, atom[near & (rows > 1)])
        moved = near & (values != atoms[atom]) & (np.isin(values, tied) | ~repeated)
        spellings.append(values[moved])
        meanings.append(atoms[atom[moved]])
        most = max(most, rows[moved].sum() / max(rows.sum(), 1))
    found, places = np.unique(np.concatenate(spellings), return_index=True)
    return (found, np.concatenate(meanings)[places]) if most >= _RARE else nothing


def _respelt(x: NDArray[Any], spellings: Floats, meanings: Floats) -> NDArray[Any]:
    if not len(spellings):
        return x
    place = spellings.searchsorted(x).clip(max=len(spellings) - 1)
    return np.where(spellings[place] == x, meanings[place], x)


def _grids(tally: _Tally, others: list[_Tally]) -> tuple[Grid, Grid | None]:
    """Return the coarsest grid of a sample, and the coarsest that sets it apart from the others."""
    values, rows = tally
    if len(values) < _LEAST_POINTS:
        return Grid(), None
    # A floor or a ceiling is often a constant that was put in after rounding.
    spare = len(values) >= _LEAST_POINTS + 2
    inner = values[int(spare and rows[0] > 1) : len(values) - int(spare and rows[-1] > 1)]
    gap = float(np.diff(inner).min())
    if not 1e-280 < gap < 1e280:
        return Grid(), None
    steps = _STEPS * 10.0 ** math.floor(math.log10(gap))
    some = inner[:: len(inner) // 8 + 1]
    likely = steps[(steps < 1.1 * gap) & _lies_on(some, steps[:, None]).all(axis=1)]
    own, apart = Grid(), None
    for step in likely:
        if _lies_on(inner, step).all():
            grid = _covering(Grid(float(f"{step:.3g}")), values)
            own = own if own.step else grid
            if (chance := _chance(grid, 0.0, tally, others)) < _CHANCE:
                apart = grid
            if not _CHANCE <= chance < 1:
                break
    coarsest = Grid(digits=1).spacing(np.abs(inner[[0, -1]]).max(keepdims=True))[0]
    for digits in _DIGITS:
        if coarsest * 10.0 ** (1 - digits) <= 1.1 * own.step:
            break
        if _lies_on(inner, Grid(digits=digits).spacing(inner)).all():
            grid = _covering(Grid(apart.step if apart else 0.0, digits), values)
            if _chance(grid, own.step, tally, others) < _CHANCE:
                apart = grid
            return Grid(own.step, digits), apart
    return own, apart


def _covering(grid: Grid, values: Floats) -> Grid:
    """Return a grid that ends at the outermost values on it."""
    ends = values[[0, -1]]
    low, high = np.where(_lies_on(ends, grid.spacing(ends)), ends, values[[1, -2]]).tolist()
    return Grid(grid.step, grid.digits, low, high)


def _chance(grid: Grid, least: float, tally: _Tally, others: list[_Tally]) -> float:
    """Return the chance that a sample recorded like another would lie on a grid all the same.

    Only the part of the grid whose spacing is over `least` counts.
    """

    def within(sample: _Tally) -> tuple[Floats, Floats, Floats]:
        part = slice(*sample.values.searchsorted([grid.low, math.nextafter(grid.high, math.inf)]))
        spacing = grid.spacing(sample.values[part])
        wide = spacing > 1.1 * least
        return sample.values[part][wide], spacing[wide], sample.rows[part][wide]

    off = 0.0
    for values, spacing, rows in map(within, others):
        off = max(off, rows[~_lies_on(values, spacing)].sum() / (rows.sum() + 1))
    return float((1 - off) ** np.minimum(within(tally)[2], _MOST_EVIDENCE).sum()) if off else 1.0


def _lies_on(x: Floats, spacing: Any) -> NDArray[np.bool_]:
    with np.errstate(over="ignore", invalid="ignore"):
        position = x / spacing
        slack = np.minimum(_SINGLE / 4 * np.abs(position), 0.01) + 1e-9
        return np.asarray((np.abs(position - np.rint(position)) <= slack) & (abs(position) < 1e14))


def _multiples(points: Floats, step: Floats) -> Floats:
    """Return the floats that decimals such as 0.3 are read as, which 3 * 0.1 is not."""
    return np.where(step < 1, points / np.rint(1 / np.minimum(step, 1)), points * step) + 0.0
