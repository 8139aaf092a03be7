"""The sum of a kernel with corners or jumps, from a tree of moments over the sorted rows.

The kernel is a piecewise polynomial, exactly or to 1e-11. A node whose rows all meet one piece is
summed from its moments and any other is opened, so a point costs a few dozen nodes for each piece.
"""

from __future__ import annotations

import math
import os
import threading
from functools import cached_property, lru_cache

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled, read_only
from unmix._threads import in_batches
from unmix.density.curves.curve import KernelSum, fit_between, require_few_pieces
from unmix.density.summary.cells import Cells, gather, power_of_two
from unmix.density.sums import aligned
from unmix.kernels import Kernel
from unmix.numerics.piecewise.powers import Pieces, fit

_EXACT_KNOTS = 2**13  # up to this many rows are integrated as they are, and more through cells
# Sorting in place keeps memory at one copy of the rows; nothing may read them meanwhile.
_sorting = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_sorting.acquire, after_in_parent=_sorting.release, after_in_child=_sorting.release
    )


@lru_cache(maxsize=32)
def _tabulate(kernel: Kernel) -> tuple[Floats, Pieces, float]:
    """Return a kernel's breaks, its pieces, and how far a picture of it should go."""
    exact = kernel.polynomial
    if (
        exact is not None
        and np.abs(exact[1] * kernel.support ** np.arange(exact[1].shape[1])).sum() < 1e5
    ):
        breaks, count = exact[0].copy(), len(exact[1])
        pieces = Pieces.whole(np.zeros(count), np.ones(count), exact[1].copy())
    else:
        unit = 1 / kernel.scale
        steps = unit * 2.0 ** np.arange(max(math.ceil(math.log2(kernel.reach / unit)), 0))
        side = np.append(steps, kernel.reach)
        edges = np.concatenate([-side[::-1], [0.0], side])
        pieces = fit(kernel, edges[:-1], edges[1:], halvings=48, tolerance=1e-11)
        breaks = np.concatenate([edges[:1], pieces.left[1:], edges[-1:]])
    breaks[-1] = np.nextafter(breaks[-1], np.inf)
    if kernel.support < math.inf:
        return breaks, pieces, kernel.support * (1 + 0.1 / math.pi)
    u = np.linspace(0, 16 / kernel.scale, 257)
    heights = np.abs(kernel(u))
    return breaks, pieces, float(u[heights > 4e-5 * heights.max()][-1])


class TreeSum(KernelSum):
    """The estimate with any kernel that dies away without ringing. It owns the rows it is given."""

    def __init__(
        self,
        x: Floats,
        mass: Floats | None,
        extent: tuple[float, float],
        kernel: Kernel,
        bandwidth: float,
    ) -> None:
        self._x, self._mass, self._kernel, self._h = x, mass, kernel, bandwidth
        self._extent = extent
        self._tree: tuple[Floats, Floats, int] | None = None
        self._last_grid: tuple[tuple[float, float, int], Cells] | None = None
        self.scale, self.margin = bandwidth / kernel.scale, bandwidth * _tabulate(kernel)[2]
        self.reach = max(bandwidth * kernel.reach, self.margin)
        self.proper = not kernel.goes_negative

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest row."""
        return self._extent

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """The distinct rows if they are few, or else the Gauss nodes of fine cells."""
        with _sorting:
            if self._x.size <= _EXACT_KNOTS:
                values, which = np.unique(self._x, return_inverse=True)
                mass = np.bincount(which, self._mass).astype(np.float64)
            else:
                values, mass = gather(self._x, power_of_two(self.scale / 32), self._mass).points()
        return values, mass / mass.sum()

    def signed(self, t: Floats) -> Floats:
        """Return the sum over the rows."""
        return self._sum(t, _tabulate(self._kernel)[1]) / self._h

    def derivative(self, t: Floats, order: int) -> Floats:
        """Return the sum of the kernel's derivative over the rows."""
        pieces = _tabulate(self._kernel)[1]
        for _ in range(order):
            pieces = pieces.derivative()
        return self._sum(t, pieces) / (self._h * (-self._h) ** order)

    def log(self, t: Floats) -> Floats:
        """Return the logarithm; in the tails of a positive kernel, from its own values."""
        values = self.signed(t)
        if self.proper and self._kernel.support == math.inf:
            for k in np.flatnonzero(values * self.scale < 1e-6):
                x, mass = self.points
                values[k] = self._kernel((x - t[k]) / self._h) @ mass / self._h
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(values, 0.0))

    def even_grid(self, low: float, high: float, size: int) -> tuple[Floats, Floats]:
        """Use one pass over the rows, with no sort, where the kernel allows."""
        lattice = aligned.lattice(self._kernel, self._h, low, high, size)
        if lattice is None:
            return super().even_grid(low, high, size)
        with _sorting:
            # Kept so that a repeat gives the same last digits after the rows have been sorted.
            if self._last_grid is None or self._last_grid[0] != (low, high, size):
                self._last_grid = (low, high, size), lattice.gather(self._x, self._mass)
            cells = self._last_grid[1]
        return lattice.sum(cells)

    @cached_property
    def pieces(self) -> Pieces:
        """The sum over `points`, between its knots if the kernel is a polynomial."""
        values, mass = self.points
        reduced = TreeSum(values.copy(), mass.copy(), self.extent, self._kernel, self._h)
        breaks, table, _ = _tabulate(self._kernel)
        if table.anchor.any():
            tiles = self.tiles(self.scale, near=self.margin)
            return fit(reduced.signed, *tiles, halvings=24, tolerance=3e-8)
        require_few_pieces(values.size * breaks.size)
        return fit_between(reduced, np.add.outer(self._h * breaks, values), table.coef.shape[1])

    def _sum(self, t: Floats, table: Pieces) -> Floats:
        with _sorting:
            if self._tree is None:
                self._tree = self._grow(table.coef.shape[1])
            mass, moments, leaf = self._tree
        kernel = _tabulate(self._kernel)[0], table.anchor, table.width, table.coef
        tree = self._x, mass, moments, leaf, self._h
        return in_batches(lambda part: _descend(read_only(part), *tree, *kernel), t) / moments[1, 0]

    def _grow(self, terms: int) -> tuple[Floats, Floats, int]:
        if self._mass is None:
            self._x.sort()
        else:
            order = self._x.argsort()
            self._x = self._x[order]
            self._mass = self._mass[order]
        mass = np.empty(0) if self._mass is None else self._mass
        leaves = 1 << min(max(self._x.size.bit_length() - 4, 0), 13)
        leaf = -(-self._x.size // leaves)
        return mass, _moments(self._x, mass, leaves, leaf, self._h, terms), leaf


@compiled
def _moments(x: Floats, mass: Floats, leaves: int, leaf: int, h: float, terms: int) -> Floats:
    """Return each node's sums of ``mass * ((x - first row) / h)**p``; k has children 2k, 2k + 1."""
    moments, first, moved = np.zeros((2 * leaves, terms)), np.zeros(2 * leaves), np.empty(terms)
    for k in range(leaves):
        first[leaves + k] = x[min(k * leaf, x.size - 1)]
        for row in range(k * leaf, min((k + 1) * leaf, x.size)):
            term, d = mass[row] if mass.size else 1.0, (x[row] - first[leaves + k]) / h
            for p in range(terms):
                moments[leaves + k, p] += term
                term *= d
    for k in range(leaves - 1, 0, -1):
        first[k] = first[2 * k]
        shift = (first[2 * k + 1] - first[k]) / h
        for p in range(terms):
            moved[p] = moments[2 * k + 1, p]
        for lowest in range(terms - 1):
            for p in range(terms - 1, lowest, -1):
                moved[p] += shift * moved[p - 1]
        for p in range(terms):
            moments[k, p] = moments[2 * k, p] + moved[p]
    return moments


@compiled
def _descend(
    t: Floats,
    x: Floats,
    mass: Floats,
    moments: Floats,
    leaf: int,
    h: float,
    breaks: Floats,
    anchor: Floats,
    width: Floats,
    coef: Floats,
) -> Floats:
    """Return the sums of ``mass * K((x - t) / h)``, visiting nodes from left to right."""
    leaves, terms = moments.shape[0] // 2, coef.shape[1]
    sums, local = np.zeros(t.size), np.empty(terms)
    for i in range(t.size):
        node, start, span, piece, total = 1, 0, leaves * leaf, 0, 0.0
        while start < x.size:
            stop = min(start + span, x.size)
            low, high = (x[start] - t[i]) / h, (x[stop - 1] - t[i]) / h
            if low >= breaks[-1]:
                break
            while low >= breaks[piece + 1]:
                piece += 1
            if low >= breaks[0] and high < breaks[piece + 1]:
                # Horner's rule, repeated, moves the polynomial to the node's first row.
                v, factor = (low - anchor[piece]) / width[piece], 1.0
                for p in range(terms):
                    local[p] = coef[piece, p]
                for lowest in range(terms):
                    for p in range(terms - 2, lowest - 1, -1):
                        local[p] += v * local[p + 1]
                    total += local[lowest] * factor * moments[node, lowest]
                    factor /= width[piece]
            elif high >= breaks[0]:
                if node < leaves:
                    node, span = 2 * node, span // 2
                    continue
                for row in range(start, stop):
                    u = (x[row] - t[i]) / h
                    if breaks[0] <= u < breaks[-1]:
                        while u >= breaks[piece + 1]:
                            piece += 1
                        v, value = (u - anchor[piece]) / width[piece], 0.0
                        for p in range(terms - 1, -1, -1):
                            value = value * v + coef[piece, np.uint64(p)]
                        total += value * mass[row] if mass.size else value
            start += span
            while node % 2 and node > 1:
                node, span = node // 2, span * 2
            node += 1
        sums[i] = total
    return sums
