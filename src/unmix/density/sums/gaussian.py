"""The Gaussian kernel sum, by a fast Gauss transform of the cells.

Cells are grouped in boxes, each just under a bandwidth wide. The moments of each box
add a Taylor polynomial to every box nearby, so empty stretches cost nothing, nothing wraps around,
and the result is a piecewise polynomial that is cheap to evaluate and to integrate.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from unmix._checks import Floats, Ints
from unmix._compiled import compiled_above, read_only
from unmix.density.curves.curve import KernelSum, require_few_pieces
from unmix.density.summary._scatter import gauss_nodes
from unmix.density.summary.cells import Cells, power_of_two
from unmix.numerics.piecewise.powers import TERMS, Pieces

_NEAR = 7  # boxes, so at least 6.5 bandwidths, where the kernel is 6e-10 of its peak
_SPAN = 2 * _NEAR + 1
_FAINT = 1e-5  # under this share of the peak that nearby rows could make, sum them directly
_MOST_BOXES = 2**18  # beyond this the rows lie so far apart that summing them directly is quicker
_ROW = TERMS * _SPAN  # the coefficients that one box feeds
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def cell_width(bandwidth: float) -> float:
    """Return the widest cells that keep the sum within 6e-8 of its peak."""
    return power_of_two(bandwidth / 14)


class GaussianSum(KernelSum):
    """The Gaussian estimate from cells of `cell_width`. It keeps no rows."""

    def __init__(self, cells: Cells, bandwidth: float) -> None:
        self.scale, self.margin, self.reach = bandwidth, 4.5 * bandwidth, 8.5 * bandwidth
        self._width = cells.width
        self._cell, self._place, mass = gauss_nodes(cells.index, cells.moments)
        mass /= np.add.reduce(mass)
        self._mass = mass
        self._box = bandwidth // cells.width  # in cells
        self._boxes = _count_boxes(self._cell, self._box)

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """The Gauss nodes of the cells."""
        return (self._cell + self._place) * self._width, self._mass

    @property
    def extent(self) -> tuple[float, float]:
        """The outermost nodes."""
        cell, place = self._cell, self._place
        return float(cell[0] + place[0]) * self._width, float(cell[-1] + place[-1]) * self._width

    @cached_property
    def _table(self) -> tuple[Pieces, Floats]:
        require_few_pieces(self._boxes)
        ratio = self._box * self._width / self.scale
        operator = _operator(ratio, 1 / (self.scale * _ROOT_TWO_PI))
        nodes = self._cell, self._place, self._mass
        frame, coef = _transform(*nodes, operator, self._box, self._width, self._boxes)
        return Pieces(frame[0], frame[1], frame[2], frame[3], coef), frame[4]

    @cached_property
    def pieces(self) -> Pieces:
        """The Taylor polynomial of each box."""
        return self._table[0]

    def signed(self, t: Floats) -> Floats:
        """Return the sum, with a small relative error in the tails too."""
        values, faint = self._from_table(t)
        if faint.size:
            values[faint] = np.exp(self._log_directly(t[faint], 40.0))
        return values

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the sum, which is finite however far the data are."""
        values, faint = self._from_table(t)
        values[faint] = 1.0
        np.log(values, out=values)
        if faint.size:
            values[faint] = self._log_directly(t[faint], math.inf)
        return values

    def _from_table(self, t: Floats) -> tuple[Floats, Ints]:
        if self._boxes > _MOST_BOXES:
            return np.empty(t.size), np.arange(t.size)
        pieces, floor = self._table
        values, piece = pieces.locate(t)
        return values, (values <= floor[piece]).nonzero()[0]

    def _log_directly(self, t: Floats, farthest: float) -> Floats:
        nodes = self._cell, self._place, self._mass
        logs = _log_sum(read_only(t), *nodes, self._width, self.scale, farthest)
        return logs - math.log(self.scale * _ROOT_TWO_PI)


@compiled_above(5_000)
def _count_boxes(cell: Floats, cells_a_box: float) -> int:
    """Count the boxes at most `_NEAR` boxes from an occupied one."""
    count, box = 0, -np.inf
    for index in cell:
        if index >= (box + 1) * cells_a_box:
            following = np.floor(index / cells_a_box)
            count += int(min(following - box, _SPAN))
            box = following
    return count


@compiled_above(5_000)
def _operator(ratio: float, height: float) -> Floats:
    """Return, in row i, the polynomials that a box's moment i adds to the boxes around it.

    With g(z) = exp(-z²/2), a row at offset v adds ``g(ratio * (k + u - v))`` at offset u of the box
    k further on. Its coefficient of ``u^j v^i`` is
    ``(-1)^i ratio^(i+j) g^(i+j)(ratio k) / (i! j!)``.
    """
    operator = np.empty(TERMS * _ROW)
    slopes, inverse = np.empty(2 * TERMS), np.ones(TERMS)
    for i in range(1, TERMS):
        inverse[i] = inverse[i - 1] / i
    for k in range(_SPAN):
        z = ratio * (k - _NEAR)
        slopes[0] = height * np.exp(-z * z / 2)
        slopes[1] = -z * ratio * slopes[0]
        for order in range(1, 2 * TERMS - 1):
            slopes[order + 1] = -ratio * (z * slopes[order] + order * ratio * slopes[order - 1])
        for i in range(TERMS):
            factor = -inverse[i] if i % 2 else inverse[i]
            for j in range(TERMS):
                operator[i * _ROW + k * TERMS + j] = factor * inverse[j] * slopes[i + j]
    return operator


@compiled_above(5_000)
def _transform(
    cell: Floats,
    place: Floats,
    mass: Floats,
    operator: Floats,
    cells_a_box: float,
    width: float,
    boxes: int,
) -> tuple[Floats, Floats]:
    """Return the boxes near the data as five rows, and their polynomials.

    The rows are the anchor, width, start and stop of `Pieces`, and the value that counts as faint.
    """
    frame, coef = np.zeros((5, boxes)), np.zeros(boxes * TERMS)
    moments = np.empty(TERMS)
    node, slot, box, shrink = 0, -_SPAN, -np.inf, 1 / cells_a_box
    while node < cell.size:
        following = np.floor(cell[node] / cells_a_box)
        slot += int(min(following - box, _SPAN))
        box = following
        for i in range(TERMS):
            moments[i] = 0.0
        while True:
            at = np.uint64(node)
            # The clip acts only beyond 2**53 cells from 0, where floats skip cells.
            v = min(max((cell[at] - box * cells_a_box + place[at]) * shrink, 0.0), 1.0) - 0.5
            term = mass[at]
            for i in range(TERMS):
                moments[i] += term
                term *= v
            node += 1
            if node == cell.size or cell[np.uint64(node)] >= (box + 1) * cells_a_box:
                break
        for k in range(_SPAN):
            frame[0, slot + k] = (box + (k - _NEAR + 0.5)) * (cells_a_box * width)
            frame[4, slot + k] += moments[0] * (_FAINT * operator[_NEAR * TERMS])
        target = coef[slot * TERMS : slot * TERMS + _ROW]
        for j in range(_ROW):
            total = target[j]
            for i in range(TERMS):
                total += moments[i] * operator[i * _ROW + j]
            target[j] = total
    for k in range(boxes):
        frame[1, k], frame[2, k], frame[3, k] = cells_a_box * width, -0.5, 0.5
    return frame, coef.reshape((boxes, TERMS))


@compiled_above(5_000)
def _log_sum(
    t: Floats, cell: Floats, place: Floats, mass: Floats, width: float, h: float, farthest: float
) -> Floats:
    """Return ``log sum(mass * exp(-z²/2))``, walking outwards while a node can still matter.

    The result is minus infinity where no node is within `farthest` bandwidths.
    """
    logs = np.full(t.size, -np.inf)
    for i in range(t.size):
        goal = t[i] / width
        below, span = 0, cell.size
        while span > 1:
            half = span >> 1
            below += half * (place[below + half] <= goal - cell[below + half])
            span -= half
        above = min(below + 1, cell.size - 1)
        gap = min(abs(goal - cell[below] - place[below]), abs(goal - cell[above] - place[above]))
        top = -0.5 * (gap * width / h) ** 2
        if gap * width > farthest * h or top == -np.inf:
            continue
        total, least = 0.0, min(mass[below], mass[above])
        for node, end, step in ((below, -1, -1), (below + 1, cell.size, 1)):
            for k in range(node, end, step):
                term = np.exp(-0.5 * ((goal - cell[k] - place[k]) * width / h) ** 2 - top)
                if term < 1e-9 * max(total, least):
                    break
                total += mass[k] * term
        logs[i] = top + np.log(total)
    return logs
