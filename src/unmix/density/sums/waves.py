"""The sum of a band-limited kernel: sinc, Pinsker's, or a clipped one.

Such a kernel rings for ever, so every row counts at every point. But it is smooth, so the rows of a
box can be replaced by twelve weighted Chebyshev nodes, and only cells need be kept.
"""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled, read_only
from unmix._threads import in_batches
from unmix.density.curves.curve import KernelSum, ragged_range
from unmix.density.summary.cells import Cells, power_of_two
from unmix.density.sums import aligned
from unmix.kernels import Kernel
from unmix.numerics.piecewise.powers import TERMS, Pieces, fit, interpolation

_TILE = 3.0  # radians of the fastest wave that one polynomial follows
_TILES = 2**12
# The positive part of a sinc sum has infinite mass, so the density ends this many `scale`s out.
_CUT = 24.0


def cell_width(kernel: Kernel, bandwidth: float) -> float:
    """Return the widest cells that keep the sum within 1e-8 of its peak."""
    return power_of_two(bandwidth / (16 * kernel.band_limit))


@lru_cache(maxsize=8)
def _tabulate(kernel: Kernel) -> Floats:
    """Return the kernel's polynomials on the first tiles from 0."""
    edges = np.linspace(0, _TILES * _TILE / kernel.band_limit, _TILES + 1)
    return fit(kernel, edges[:-1], edges[1:]).coef


class WaveSum(KernelSum):
    """The estimate with a band-limited kernel, from cells of `cell_width`."""

    proper = False

    def __init__(self, cells: Cells, kernel: Kernel, bandwidth: float) -> None:
        self._kernel, self._h = kernel, bandwidth
        self._tile = _TILE * bandwidth / kernel.band_limit
        values, mass = cells.points()
        self._points = values, mass / mass.sum()
        self.scale = bandwidth / kernel.scale
        self.margin = self.reach = _CUT * self.scale

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The Gauss nodes of the cells."""
        return self._points

    def signed(self, t: Floats) -> Floats:
        """Return the sum over all the rows, however far away."""
        values, mass = self._proxies
        sums = self._near(t)
        starts, stops = self._within_table(t)
        for k in np.flatnonzero(stops - starts < values.size):
            far = np.r_[: starts[k], stops[k] : values.size]
            sums[k] += self._kernel((values[far] - t[k]) / self._h) @ mass[far] / self._h
        return sums

    def roughly(self, t: Floats) -> Floats:
        """Return the sum without the rows that are very far away."""
        return self.pieces(t)

    def covers(self, t: Floats) -> Any:
        """Tell which points are within `reach` of the data."""
        below, above = self._points[0].searchsorted([t - self.reach, t + self.reach])
        return above > below

    def even_grid(self, low: float, high: float, size: int) -> tuple[Floats, Floats]:
        """Convolve on a lattice where the kernel allows."""
        lattice = aligned.lattice(self._kernel, self._h, low, high, size)
        if lattice is None:
            return super().even_grid(low, high, size)
        return lattice.sum(lattice.gather(*self._points))

    @cached_property
    def pieces(self) -> Pieces:
        """The sum within `reach` of the data, without rows thousands of wavelengths away."""
        return fit(self._near, *self.tiles(max(self._tile, self.scale / 8)))

    def _within_table(self, t: Floats) -> Any:
        limit = (_TILES - 1) * self._tile
        return self._proxies[0].searchsorted([t - limit, t + limit])

    def _near(self, t: Floats) -> Floats:
        table = _tabulate(self._kernel)

        def work(part: Floats) -> Floats:
            starts, stops = self._within_table(part)
            return _sum_table(read_only(part), starts, stops, *self._proxies, self._tile, table)

        return in_batches(work, t) / self._h

    @cached_property
    def _proxies(self) -> tuple[Floats, Floats]:
        """The points, with those of each crowded box replaced by weights on Chebyshev nodes."""
        values, mass = self._points
        box, first, counts = np.unique(values // self._tile, return_index=True, return_counts=True)
        crowded = counts > TERMS
        if not crowded.any():
            return values, mass
        owner, place = ragged_range(counts[crowded])
        members, centre = first[crowded][owner] + place, (box[crowded] + 0.5) * self._tile
        u, term = (values[members] - centre[owner]) / self._tile, mass[members]
        moments = np.column_stack([np.bincount(owner, term * u**p) for p in range(TERMS)])
        nodes, to_series, to_powers = interpolation(TERMS)
        values = np.append(np.delete(values, members), centre[:, None] + self._tile * nodes)
        mass = np.append(np.delete(mass, members), moments @ to_powers.T @ to_series.T)
        order = values.argsort()
        return values[order], mass[order]


@compiled
def _sum_table(
    t: Floats, starts: Any, stops: Any, values: Floats, mass: Floats, tile: float, table: Floats
) -> Floats:
    sums = np.zeros(t.size)
    for i in range(t.size):
        total = 0.0
        for k in range(starts[i], stops[i]):
            place = min(abs(values[k] - t[i]) / tile, _TILES - 1.0)
            row = np.uint64(place)
            u, value = place - row - 0.5, 0.0
            for p in range(TERMS - 1, -1, -1):
                value = value * u + table[row, p]
            total += mass[k] * value
        sums[i] = total
    return sums
