"""Rows reduced to four moments in each occupied cell of a regular lattice."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, InputError, require_finite
from unmix._compiled import read_only
from unmix._threads import map_threads
from unmix.density.summary._scatter import gauss_nodes, occupied, regroup, scatter

_WINDOW = 2**16  # the most cells in one dense table
_WAVE = 2**21  # rows that share a window
_SHORTEST_JOB, _LONGEST_JOB = 2**17, 2**18
_ONES = np.empty(0)  # how the compiled pass is told that there are no weights


@dataclass(frozen=True)
class Cells:
    """The occupied cells ``[index * width, (index + 1) * width)``, in ascending order.

    ``moments[k, p]`` is the sum over the rows of cell k of ``weight * u**p``, u being the offset
    from the cell's centre in widths. `index` holds whole numbers as floats, which cannot overflow.
    Cells whose widths are powers of two merge and coarsen without loss.
    """

    width: float
    index: Floats
    moments: Floats

    @property
    def mass(self) -> Floats:
        """The weight in each cell."""
        return self.moments[:, 0]

    def take(self, which: Any) -> Cells:
        """Return the cells that a mask or slice picks."""
        return Cells(self.width, self.index[which], self.moments[which])

    def coarsen(self, width: float) -> Cells:
        """Return the same rows in cells a power of two times as wide."""
        if width == self.width:
            return self
        order = np.arange(self.index.size)
        return Cells(width, *regroup(self.index, self.moments, order, self.width / width))

    def points(self, origin: float = 0.0) -> tuple[Floats, Floats]:
        """Return ascending values, less `origin`, and positive weights with the same moments.

        A sum of g over them is within ``width**4 * max|g''''| / 1536`` of the sum over the rows,
        for each unit of weight. An `origin` near the data keeps the digits of offset data.
        """
        cell, place, mass = gauss_nodes(self.index, self.moments)
        return (cell * self.width - origin) + place * self.width, mass


def power_of_two(limit: float) -> float:
    """Return the largest power of two that is at most `limit`."""
    return math.ldexp(0.5, math.frexp(limit)[1])


def merge(parts: Sequence[Cells]) -> Cells:
    """Add cells of any ranges, at the widest of their widths."""
    if len(parts) == 1:
        return parts[0]
    width = max(part.width for part in parts)
    parts = [part.coarsen(width) for part in parts]
    index = np.concatenate([part.index for part in parts])
    moments = np.concatenate([part.moments for part in parts])
    return Cells(width, *regroup(index, moments, index.argsort(kind="stable"), 1.0))


def gather(
    x: NDArray[Any], width: float, weights: Floats | None = None, origin: float = 0.0
) -> Cells:
    """Put ``x - origin`` in cells, in one pass on threads, refusing NaN and infinity.

    `x` may have any real dtype and strides, and may be memory-mapped: it is read piece by piece.
    """
    parts: list[Cells] = []
    try:
        for start in range(0, x.size, _WAVE):
            wave = slice(start, start + _WAVE)
            if parts and sum(part.index.size for part in parts) > 1.5 * parts[0].index.size:
                parts = [merge(parts)]
            parts += _gather_wave(
                x[wave], _ONES if weights is None else weights[wave], width, origin
            )
        return merge(parts)
    except FloatingPointError:
        require_finite(x, "x")
        raise InputError(
            "x holds values over 1e300 bandwidths from 0; remove them or widen the bandwidth."
        ) from None


def _gather_wave(x: NDArray[Any], weights: Floats, width: float, origin: float) -> list[Cells]:
    """Fill a dense window where most rows are, then another for the rest, and sort the last few."""
    parts = []
    while (window := _window(x, width, origin)) is not None:
        table, outside = _fill(x, weights, (origin, 1 / width, *window))
        parts.append(Cells(width, *occupied(table, window[0])))
        if not outside.size:
            return parts
        stuck = outside.size > 0.9 * x.size
        x, weights = x[outside], weights[outside] if weights.size else weights
        if stuck or x.size < 4096:
            break
    return [*parts, _by_sorting(read_only(x), weights, width, origin)]


def _fill(
    x: NDArray[Any], weights: Floats, window: tuple[float, float, float, int]
) -> tuple[Floats, Any]:
    """Return the window's table and the numbers of the rows outside it."""
    step = min(max(-(-x.size // 4), _SHORTEST_JOB), _LONGEST_JOB)
    if x.size <= step:
        return scatter(read_only(x), read_only(weights), *window)

    def work(start: int) -> tuple[Floats, Any]:
        part = slice(start, start + step)
        table, outside = scatter(read_only(x[part]), read_only(weights[part]), *window)
        return table, outside + start

    tables, outside = zip(*map_threads(work, range(0, x.size, step)), strict=True)
    for table in tables[1:]:
        np.add(tables[0], table, out=tables[0])
    return tables[0], np.concatenate(outside)


def _window(x: NDArray[Any], width: float, origin: float) -> tuple[float, int] | None:
    """Choose a first cell and a number of cells from a subsample; None if the rows are sparse."""
    sample = x[:: x.size // 256 | 1].astype(np.float64)
    sample.sort()
    tenth = sample.size // 10
    low, high = sample.item(0), sample.item(-1)
    # Go further on the side where the tail is longer.
    low, high = low - 1.25 * (sample.item(tenth) - low), high + 1.25 * (high - sample.item(~tenth))
    size, most = (high - low) / width + 64, min(_WINDOW, 8 * x.size + 1024)
    if not math.isfinite(size + low / width):
        return None
    if size > most:
        held = sample.searchsorted(sample + 0.5 * most * width, "right") - np.arange(sample.size)
        best = held.argmax()
        if 8 * held[best] < sample.size:
            return None
        low, high, size = sample.item(best), sample.item(best + held[best] - 1), most
    return float(math.floor((low / 2 + high / 2 - origin) / width - size / 2)), int(size)


def _by_sorting(x: Floats, weights: Floats, width: float, origin: float) -> Cells:
    with np.errstate(over="ignore"):
        place = (x - origin) * (1 / width)
    if not np.isfinite(place).all():
        raise FloatingPointError
    index = np.floor(place)
    moments = np.vander(place - index - 0.5, 4, increasing=True)
    order = index.argsort()
    if weights.size:
        moments *= weights[:, None]
        order = order[weights[order] != 0]
    return Cells(width, *regroup(index, moments, order, 1.0))
