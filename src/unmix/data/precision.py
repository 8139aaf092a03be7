"""Bring samples to one recorded precision, so that how a value was written tells no group apart.

Two things are undone, both by one function of the value that is applied to every sample alike.
Such coarsening keeps a mixture a mixture with the same shares (Heitjan and Rubin 1991).

Round-off. Repeated values that differ only as float32 does from float64, or 15 digits from 17,
become one value.

Rounding. If one sample lies on a grid, of a fixed step or of some significant digits, and another
has values between the grid's points too often for that to be chance, then all are rounded to the
grid, over the range that the first sample covers. One or two values make no grid: a floor, a zero
and a ceiling stay the atoms that they are. The same is done if only some of a sample's rows were
rounded, as by one laboratory of two, so that they heap on the grid more than another sample's do.

A value that was itself rounded stands for a cell. Where that cell straddles two of the coarser
grid, its rows are divided between them in proportion. Rounding twice would instead give every
other cell a fifth more than its neighbours.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmix import _codes
from unmix._checks import Floats, Ints
from unmix.data.grids import (
    LEAST_POINTS,
    SINGLE,
    DistinctValues,
    RecordingGrid,
    find_grids,
    find_heaps,
)

_PROBE = 2048  # rows of each sample that are read to see whether anything needs doing
_DOUBLE = 2.0**-46  # about three times the error of a number written to 15 digits
_NEGLIGIBLE = 1e-4  # of the interquartile range: the most that round-off is taken to be
_RARE = 0.005  # a share of rows below which ties, or differences in round-off, are ignored
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class Precision:
    """What brings one marker to the same precision in every sample."""

    spellings: Floats  # ascending values that differ from another by round-off
    meanings: Floats  # that other
    grids: tuple[RecordingGrid, ...] = ()  # to round to
    own: tuple[RecordingGrid, ...] = ()  # on which each sample lies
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
        others = tallies[:place] + tallies[place + 1 :]
        finest, grid = find_grids(tally, others)
        own.append(finest)
        if grid is not None:
            grids.append(grid)
            atoms += [end for end in tally.values[[0, -1]] if not grid.low <= end <= grid.high]
        if not finest.digits and (heaps := find_heaps(tally, finest.step, others)) is not None:
            grids.append(heaps)
    if not grids:
        return precision if len(precision.spellings) else None
    return replace(precision, grids=tuple(grids), own=tuple(own), atoms=tuple(atoms))


def _tally(x: NDArray[Any], counts: Floats | None) -> DistinctValues:
    values, rows = _codes.distinct(x, counts)
    real = np.isfinite(values) & (rows > 0)
    return DistinctValues(values[real], rows[real])


def _round_off(tallies: list[DistinctValues]) -> tuple[Floats, Floats]:
    """Return the values that are another but for round-off, ascending, and those others."""
    nothing = np.empty(0), np.empty(0)
    distinct = np.unique(np.concatenate([tally.values for tally in tallies]))
    if len(distinct) < 2:
        return nothing
    quarter = (len(distinct) - 1) // 4
    spread, size = distinct[-1 - quarter] - distinct[quarter], np.abs(distinct)
    reach = np.clip(SINGLE * size, _DOUBLE * spread, _NEGLIGIBLE * spread)
    if len(distinct) <= LEAST_POINTS:  # the spread may be nothing but round-off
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


def _multiples(points: Floats, step: Floats) -> Floats:
    """Return the floats that decimals such as 0.3 are read as, which 3 * 0.1 is not."""
    return np.where(step < 1, points / np.rint(1 / np.minimum(step, 1)), points * step) + 0.0
