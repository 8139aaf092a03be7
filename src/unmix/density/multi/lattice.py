"""Gaussian sums in two and three dimensions, through cells.

In coordinates where the kernel is round, each row adds a B-spline to a lattice. One filter along
each axis then turns the lattice into the spline coefficients of the kernel sum, to 5e-8 of its
peak. Cells follow the bandwidth: they fill windows where the rows are, and the few rows outside,
the strays, are left to be summed directly.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from unmix._checks import Floats, require_finite
from unmix._compiled import read_only
from unmix._threads import map_threads
from unmix.density.multi import _splines
from unmix.density.multi._splines import CODES, MARGIN, STRAY, TAPS
from unmix.density.multi.table import Table

_CELLS = 3.4  # a bandwidth
_LONGEST = 2048  # cells along an axis, which sets the precision of packed rows
_MOST_WINDOWS = 32
_CHUNK = 2**15  # rows converted, or points read, at a time

Windows = list[tuple[Floats, Floats]]


@cache
def _taps() -> Floats:
    """Return the filter with the transform of the Gaussian over that of two splines."""
    cycles = np.fft.rfftfreq(128)
    gain = np.exp(-2 * (math.pi * _CELLS * cycles) ** 2) / np.sinc(cycles) ** 16
    return np.fft.irfft(gain)[: TAPS + 1] * _CELLS


def _shape(low: Floats, high: Floats) -> Floats:
    """Return the cells along each axis of a window with some room around a box."""
    return 8 * np.ceil((1.25 * (high - low) + 2 * MARGIN + 4) / 8)


def find_windows(sample: Floats, rows: int) -> Windows:
    """Cover a whitened sample with windows; give none if most of it lies too thin to gain.

    Each is a corner and a shape. All together are smaller than the input, but for a fixed floor.
    """
    places, dimensions = _CELLS * sample, sample.shape[1]
    floor = min(2**16 + 256 * rows, 2**19) if dimensions == 2 else min(2**21 + 256 * rows, 2**23)
    budget = left = max(floor, rows * dimensions // 4)
    windows: Windows = []
    while len(places) and len(windows) < _MOST_WINDOWS:
        columns = np.ascontiguousarray(places.T)
        low, high = columns.min(axis=1), columns.max(axis=1)
        shape = _shape(low, high)
        if shape.max() > _LONGEST or shape.prod() > min(left, budget / 2):
            # Grow a box from the densest of a few rows, for as long as more cells pay.
            seeds = columns[:, :: len(places) // 16 + 1]
            distances = np.abs(columns[:, None] - seeds[..., None]).max(axis=0)
            nearby = len(places) // 32
            densest = np.partition(distances, nearby)[:, nearby].argmin()
            ordered = places[distances[densest].argsort()]
            lows, highs = np.minimum.accumulate(ordered), np.maximum.accumulate(ordered)
            shapes = np.minimum(_shape(lows, highs), _LONGEST + 1)
            cells = shapes.prod(axis=1)
            gains = np.arange(1, len(places) + 1) / len(sample) - 0.02 * cells / budget
            gains[(cells > left) | (shapes.max(axis=1) > _LONGEST)] = 0
            best = gains.argmax()
            if gains[best] < 0.01:
                break
            low, high, shape = lows[best], highs[best], shapes[best]
        corner = (low + high - shape) / 2
        windows.append((corner, shape))
        left -= shape.prod()
        places = places[(np.abs(places - (low + high) / 2) >= shape / 2 - MARGIN).any(axis=1)]
    return windows if 2 * len(places) <= len(sample) else []


class SplineLattice:
    """The sum of a standard normal kernel over the rows of a table, whitened by `turn`.

    It reads the table once and borrows nothing. Rows in a window are kept as 32-bit places, true
    to 1e-7 of a bandwidth: half the memory of a copy.
    """

    def __init__(self, table: Table, turn: Floats, windows: Windows) -> None:
        x, dimensions = table.x, table.dimensions
        idle = 3 - dimensions
        self._origin, self._turn = table.centre, _CELLS * turn
        self._corners = np.zeros((len(windows), 3))
        self._shapes = np.ones((len(windows), 4), dtype=np.intp)
        self._corners[:, idle:], self._shapes[:, idle:3] = zip(*windows, strict=True)
        sizes = self._shapes[:, :3].prod(axis=1)
        self._shapes[:, 3] = np.cumsum(sizes) - sizes
        self._labels = np.empty(len(x), dtype=np.uint8)
        self._codes = np.empty(x.shape, dtype=np.uint32)
        self._mass = None if table.mass is None else table.mass / table.total
        self._cells, self.extent = self._spread(table, int(sizes.sum()))

        strays = np.flatnonzero(self._labels == STRAY)
        self.strays = x[strays].astype(np.float64, copy=False)
        if not np.isfinite(self.strays).all():
            require_finite(x, "x")
        equal = np.full(strays.size, 1 / len(x))
        self.stray_mass = equal if self._mass is None else self._mass[strays]
        for (*shape, start), size in zip(self._shapes.tolist(), sizes, strict=True):
            for axis in range(idle, 3):
                taps = _taps() / table.total if axis == idle else _taps()
                stride = math.prod(shape[axis + 1 :])
                _splines.blur(self._cells[start : start + size], shape[axis], stride, taps)
        self.peak = float(self._cells.max())

    def _spread(self, table: Table, size: int) -> tuple[Floats, Floats]:
        x, idle = table.x, 3 - table.dimensions
        origin, turn = np.zeros(3), np.zeros((3, 3))
        origin[idle:], turn[idle:, idle:] = self._origin, self._turn
        # Each part fills its own lattice, and together they take at most a third of the input.
        parts = max(min(len(x) // 2**16, x.size // (3 * size), 8), 1)
        parts = 1 << (parts.bit_length() - 1)
        step = -(-len(x) // parts)

        def work(first: int) -> tuple[Floats, Floats]:
            cells, extent = np.zeros(size), np.array([[np.inf] * 3, [-np.inf] * 3])
            for start in range(first, min(first + step, len(x)), _CHUNK):
                part = slice(start, min(start + _CHUNK, first + step))
                mass = read_only(np.empty(0) if table.mass is None else table.mass[part])
                where = origin, turn, self._corners, self._shapes
                packed = self._labels[part], self._codes[part]
                _splines.spread(read_only(x[part]), mass, *where, cells, *packed, extent)
            return cells, extent

        (cells, extent), *others = map_threads(work, range(0, len(x), step))
        for more, ends in others:
            cells += more
            extent = np.array([np.minimum(extent[0], ends[0]), np.maximum(extent[1], ends[1])])
        return cells, extent[:, idle:]

    def along(self, z: Floats, steps: Floats) -> Floats:
        """Return the (points, steps) sums over all but the strays.

        `z` holds whitened points, one a column. Each step is added to their last coordinate.
        """
        values, in_cells = np.zeros((z.shape[1], steps.size)), _CELLS * steps
        size = max(_CHUNK // steps.size, 1)

        def work(first: int) -> None:
            part = slice(first, first + size)
            where = self._corners, self._shapes, _CELLS * z[:, part], in_cells
            _splines.interpolate(self._cells, *where, values[part])

        map_threads(work, range(0, len(values), size))
        return values

    def rows(self) -> tuple[Floats, Floats | None]:
        """Unpack the rows, and return them with their shares of the mass unless these are equal."""
        idle = 3 - len(self._turn)
        places = self._codes + 0.5
        places *= self._shapes[:, idle:3].take(self._labels, axis=0, mode="clip") / CODES
        places += self._corners[:, idle:].take(self._labels, axis=0, mode="clip")
        x = places @ np.linalg.inv(self._turn).T + self._origin
        x[self._labels == STRAY] = self.strays
        return x, self._mass
