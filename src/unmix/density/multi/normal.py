"""The Gaussian sum with any bandwidth matrix: by cells up to three dimensions, else by a tree."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled
from unmix._threads import map_threads
from unmix.density.multi._loops import count_below, decay
from unmix.density.multi.field import Field
from unmix.density.multi.lattice import SplineLattice, Windows, find_windows
from unmix.density.multi.normal_cdf import normal_cdf
from unmix.density.multi.roots import inverse_root
from unmix.density.multi.table import Table
from unmix.density.multi.tree import Tree, is_direct, log_gaussian_directly

_FEW_ROWS = {2: 1024, 3: 4096}  # up to here a direct sum at points is as quick as cells
_MANY_ROWS = 2**16  # from here on, rows are packed and not copied
_REACH = 7.0  # bandwidths; the kernel is 2e-11 of its peak there
_FAINT = 1e-7  # under this share of the peak, cells have lost their relative accuracy
_FARTHEST = 1e150  # bandwidths, so that squares stay finite


class NormalField(Field):
    """The Gaussian estimate whose kernel has the covariance ``root @ root.T``."""

    def __init__(self, table: Table, root: Floats) -> None:
        self._root, self._centre = root, table.centre
        self._dimensions, self._size = table.dimensions, len(table.x)
        self._turn, widths = inverse_root(root), root.diagonal().tolist()
        self._log_volume = sum(map(math.log, widths))
        far = np.array([[_FARTHEST * min(width, 1e150)] for width in widths])
        self._limits = -far, far
        self._log_height = -self._log_volume - self._dimensions / 2 * math.log(2 * math.pi)
        self._table: Table | None = table
        if self._size >= _MANY_ROWS and self._lattice:
            self._table = None
        else:
            table.own()

    def _whiten(self, t: Floats) -> Floats:
        """Return coordinates in which the kernel is a standard normal, one point a column."""
        offsets = np.subtract(t.T, self._centre[:, None], order="C")
        low, high = self._limits
        return self._turn @ np.minimum(np.maximum(offsets, low, out=offsets), high, out=offsets)

    @cached_property
    def _lattice(self) -> SplineLattice | None:
        assert self._table is not None
        windows: Windows = []
        if self._dimensions <= 3:
            windows = find_windows(self._whiten(self._table.sample[0]).T, self._size)
        return SplineLattice(self._table, self._turn, windows) if windows else None

    @cached_property
    def rows(self) -> tuple[Floats, Floats | None]:
        """The copy, or what the lattice packed."""
        if self._table:
            return self._table.x, self._table.mass
        assert self._lattice is not None
        return self._lattice.rows()

    @property
    def extent(self) -> Floats:
        """The extent of the rows."""
        source = self._table or self._lattice
        assert source is not None
        return source.extent

    def _columns(self, x: Floats, mass: Floats | None) -> Floats:
        """Return the whitened coordinates of rows, and then minus the log of their mass."""
        columns = np.empty((self._dimensions + 1, len(x)))
        columns[:-1] = self._whiten(x)
        columns[-1] = math.log(len(x)) if mass is None else -np.log(np.maximum(mass, 1e-320))
        return columns

    def _make_tree(self, x: Floats, mass: Floats | None) -> Tree:
        return Tree(self._columns(x, mass), np.ones(self._dimensions))

    def _is_direct(self, points: int) -> bool:
        if self._size >= _MANY_ROWS or not is_direct(self._size, points):
            return False
        # Rows beyond the limits are clipped to one place, where a grid could meet them.
        return bool((np.abs(self.extent / 2 - self._centre / 2) < self._limits[1].T / 2).all())

    def _log_directly(self, t: Floats) -> Floats:
        z = self._whiten(t).T
        return log_gaussian_directly(self._columns(*self.rows), z) + self._log_height

    @cached_property
    def _tree(self) -> Tree:
        return self._make_tree(*self.rows)

    @cached_property
    def _stray_tree(self) -> Tree:
        assert self._lattice is not None
        return self._make_tree(self._lattice.strays, self._lattice.stray_mass)

    def signed(self, t: Floats) -> Floats:
        """Return the sum, with a small relative error in the tails too."""
        return np.exp(self.log(t))

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the sum, which is finite however far the data are."""
        if self._is_direct(len(t)):
            return self._log_directly(t)
        z = self._whiten(t)
        if self._size <= _FEW_ROWS.get(self._dimensions, 0) or not self._lattice:
            return self._tree.log_gaussian(z.T.copy()) + self._log_height
        values = self._lattice.along(z, np.zeros(1))[:, 0]
        if self._lattice.strays.size:
            strays = self._stray_tree.log_gaussian(z.T.copy(), _REACH + 1)
            values += np.exp(strays) / (2 * math.pi) ** (self._dimensions / 2)
        faint = np.flatnonzero(values <= _FAINT * self._lattice.peak)
        values[faint] = 1.0
        logs = np.log(values) - self._log_volume
        if faint.size:
            logs[faint] = self._tree.log_gaussian(z.T[faint].copy()) + self._log_height
        return logs

    def on_grid(self, axes: Sequence[Floats]) -> Floats:
        """Return the sum on a grid."""
        if self._dimensions > 3:
            return self._by_slabs(axes)
        if self._is_direct(math.prod(shape := [axis.size for axis in axes])):
            return np.exp(self._log_directly(_grid_points(axes))).reshape(shape)
        # Each row reaches much of a small grid, so a few rows are quicker than a solid lattice.
        few = self._dimensions == 3 and self._size * math.prod(map(len, axes)) < 2**26
        lattice = None if few and self._table else self._lattice
        if lattice:
            values = self._from_lattice(lattice, axes)
            x, mass = lattice.strays, lattice.stray_mass
        else:
            values = np.zeros(shape)
            x, shares = self.rows
            mass = np.full(len(x), 1 / len(x)) if shares is None else shares
        if len(x):
            self._add_rows(np.ascontiguousarray(x), mass, axes, values)
        return values

    def _by_slabs(self, axes: Sequence[Floats]) -> Floats:
        """Sum at the grid's points, a slab at a time, which bounds the memory."""
        values = np.empty([axis.size for axis in axes])
        step = max(2**14 // math.prod(values.shape[1:]), 1)

        def work(first: int) -> None:
            slab = values[first : first + step]
            points = _grid_points([axes[0][first : first + step], *axes[1:]])
            slab[...] = self.signed(points).reshape(slab.shape)

        map_threads(work, range(0, len(values), step))
        return values

    def _add_rows(self, x: Floats, mass: Floats, axes: Sequence[Floats], values: Floats) -> None:
        idle, height = 3 - self._dimensions, math.exp(self._log_height)
        turn = np.eye(3)
        turn[idle:, idle:] = self._turn
        step = -(-len(values) // (1 if len(x) * self._dimensions**4 < 4096 else 4))

        def work(first: int) -> None:
            part = slice(first, first + step)
            a, b, c = [np.zeros(1)] * idle + [np.array(t) for t in (axes[0][part], *axes[1:])]
            _stamp(x, mass, height, turn, a, b, c, values[part].reshape(a.size, b.size, c.size))

        map_threads(work, range(0, len(values), step))

    def _from_lattice(self, lattice: SplineLattice, axes: Sequence[Floats]) -> Floats:
        # The root is triangular, so the last axis moves only the last whitened coordinate.
        starts = self._whiten(_grid_points([*axes[:-1], self._centre[-1:]]))
        steps = self._whiten(_grid_points([*self._centre[:-1, None], axes[-1]]))[-1]
        values = lattice.along(starts, steps)
        values *= math.exp(-self._log_volume)
        return values.reshape([axis.size for axis in axes])

    def noise(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw from the kernel."""
        return rng.standard_normal((size, self._dimensions)) @ self._root.T

    def below(self, offsets: Floats) -> Floats:
        """Return the normal distribution function."""
        return normal_cdf(offsets, self._root)


def _grid_points(axes: Sequence[Floats]) -> Floats:
    """Return every combination of the axes' values as a row."""
    points = np.empty([*map(len, axes), len(axes)])
    for k, axis in enumerate(np.ix_(*axes)):
        points[..., k] = axis
    return points.reshape(-1, len(axes))


@compiled
def _stamp(
    x: Floats,
    mass: Floats,
    height: float,
    turn: Floats,
    first: Floats,
    second: Floats,
    third: Floats,
    values: Floats,
) -> None:
    """Add each row's kernel to the points of a grid that it reaches."""
    last = x.shape[1] - 1
    for row in range(x.shape[0]):
        a, b, c = x[row, 0] if last == 2 else 0.0, x[row, last - 1], x[row, last]
        for i in range(*_reached(first, a, 0.0, 0.0, turn[0, 0])):
            p, shift = turn[0, 0] * (first[i] - a), turn[1, 0] * (first[i] - a)
            for j in range(*_reached(second, b, shift, p * p, turn[1, 1])):
                used = p * p + (shift + turn[1, 1] * (second[j] - b)) ** 2
                offset = turn[2, 0] * (first[i] - a) + turn[2, 1] * (second[j] - b)
                start, stop = _reached(third, c, offset, used, turn[2, 2])
                line, places = values[i, j, start:stop], third[start:stop]
                slope, weight = turn[2, 2], height * mass[row]
                for k in range(line.size):
                    r = offset + slope * (places[k] - c)
                    line[k] += weight * decay(0.5 * (used + r * r))


@compiled
def _reached(axis: Floats, at: float, shift: float, used: float, slope: float) -> tuple[int, int]:
    """Return the range of t for which ``used + (shift + slope (t - at))²`` is within reach."""
    room = math.sqrt(max(_REACH**2 - used, 0.0))
    if at + (room - shift) / slope < axis[0] or at - (room + shift) / slope > axis[-1]:
        return 0, 0
    start = count_below(
        axis, np.nextafter(at - (room + shift) / slope, -np.inf), np.intp(0), axis.size
    )
    return start, count_below(axis, at + (room - shift) / slope, start, axis.size)
