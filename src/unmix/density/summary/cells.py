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
from unmix.density.summary._scatter import gauss_points, occupied, reach, regroup, scatter

_WINDOW = 2**16  # the most cells in one dense table
_WAVE = 2**21  # rows that share a window
_SHORTEST_JOB, _LONGEST_JOB = 2**17, 2**18
_PROBE, _MARGIN = 512, 0.6  # rows that place a window, and how far it goes beyond them
_FEW = 4096  # rows that are all read to place it
_MOST_SORTED = 2**15  # rows outside a window; more get a window of their own
_NONE = read_only(np.empty(0))  # as weights, it stands for ones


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
        cell, place, mass = gauss_points(self.index, self.moments)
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
                x[wave], None if weights is None else weights[wave], width, origin
            )
        return merge(parts)
    except FloatingPointError:
        require_finite(x, "x")
        raise InputError(
            "x holds values over 1e300 bandwidths from 0; remove them or widen the bandwidth."
        ) from None


def _gather_wave(
    x: NDArray[Any], weights: Floats | None, width: float, origin: float
) -> list[Cells]:
    """Fill a dense window where most rows are, then another for the rest, and sort the last few."""
    parts, scale = [], 1 / width
    while True:
        first, size = _window(x, width, origin)
        table, outside = _fill(x, weights, (origin, scale, first, size))
        if not _MOST_SORTED <= outside.size <= 0.9 * x.size:
            break
        parts.append(Cells(width, *occupied(table, first, _NONE, _NONE, origin, scale)))
        x, weights = x[outside], None if weights is None else weights[outside]
    rest = held = _NONE
    if outside.size:
        outside = outside[x[outside].argsort()]
        rest, held = (
            read_only(x[outside]),
            _NONE if weights is None else read_only(weights[outside]),
        )
        if not all(math.isfinite((rest.item(end) - origin) * scale) for end in (0, -1)):
            raise FloatingPointError
    return [*parts, Cells(width, *occupied(table, first, rest, held, origin, scale))]


def _fill(
    x: NDArray[Any], weights: Floats | None, window: tuple[float, float, float, int]
) -> tuple[Floats, Any]:
    """Return the window's table and the numbers of the rows outside it."""
    step = min(max(-(-x.size // 4), _SHORTEST_JOB), _LONGEST_JOB)

    def work(start: int) -> tuple[Floats, Any]:
        part = slice(start, start + step)
        held = _NONE if weights is None else read_only(weights[part])
        table, outside = scatter(read_only(x[part]), held, *window)
        return table, outside + start if start and outside.size else outside

    if x.size <= step:
        return work(0)
    tables, outside = zip(*map_threads(work, range(0, x.size, step)), strict=True)
    for table in tables[1:]:
        np.add(tables[0], table, out=tables[0])
    return tables[0], np.concatenate(outside)


def _window(x: NDArray[Any], width: float, origin: float) -> tuple[float, int]:
    """Choose a first cell and a number of cells from a subsample; none if rows are sparse."""
    stride = x.size // _PROBE | 1 if x.size > _FEW else 1
    sample, most = read_only(x[::stride]), min(_WINDOW, 8 * x.size + 1024)
    low, high = reach(sample, _MARGIN * (stride > 1))
    size = (high - low) / width + 8
    if not size <= most:
        sample = np.sort(sample)
        held = sample.searchsorted(sample + 0.5 * most * width, "right") - np.arange(sample.size)
        best = held.argmax()
        low, high = sample.item(best), sample.item(best + held[best] - 1)
        size = most if 8 * held[best] >= sample.size else 0
    first = (low / 2 + high / 2 - origin) / width - size / 2
    # Further from 0, floats no longer count cells one by one.
    return (float(math.floor(first)), int(size)) if abs(first) < 2**52 else (0.0, 0)
