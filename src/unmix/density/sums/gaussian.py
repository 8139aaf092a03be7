"""The Gaussian kernel sum, by a fast Gauss transform of the cells.

Cells are grouped in boxes, each just under a bandwidth wide. The moments of each box
add a Taylor polynomial to every box nearby, so empty stretches cost nothing, nothing wraps around,
and the result is a piecewise polynomial that is cheap to evaluate and to integrate.
"""

from __future__ import annotations

import math
from functools import cache, cached_property

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled, compiled_above, compiled_step, read_only
from unmix.density._lanes import fma, load, store, zeros
from unmix.density.curves.curve import KernelSum, require_few_pieces
from unmix.density.summary._scatter import cell_nodes
from unmix.density.summary.cells import Cells, power_of_two
from unmix.numerics.piecewise._legendre import last_below
from unmix.numerics.piecewise._powers import evaluate
from unmix.numerics.piecewise.powers import TERMS, Pieces, interpolation

_NEAR = 7  # boxes, so at least 6.5 bandwidths, where the kernel is 6e-10 of its peak
_SPAN = 2 * _NEAR + 1
_FAINT = 1e-5  # under this share of the peak that nearby rows could make, sum them directly
_NEGLIGIBLE = 1e-9  # of a direct sum
_MOST_BOXES = 2**18  # beyond this the rows lie so far apart that summing them directly is quicker
_ROW = TERMS * _SPAN  # the coefficients that one box feeds
_PADDED = 16  # places for the moments of a box: two vectors
_NO_TABLE = np.empty((5, 0)), np.empty((0, TERMS))
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def cell_width(bandwidth: float) -> float:
    """Return the widest cells that keep the sum within 6e-8 of its peak."""
    return power_of_two(bandwidth / 14)


class GaussianSum(KernelSum):
    """The Gaussian estimate from cells of `cell_width`. It keeps no rows."""

    may_be_negative = False

    def __init__(self, cells: Cells, bandwidth: float) -> None:
        self.scale, self.margin, self.reach = bandwidth, 4.5 * bandwidth, 8.5 * bandwidth
        self._cells, self._box = cells, bandwidth // cells.width  # a box's width, in cells
        self._boxes, self._mass, self._lightest, low, high = _survey(
            cells.index, cells.moments, self._box
        )
        self._extent = low * cells.width, high * cells.width

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """The Gauss nodes of the cells."""
        values, mass = self._cells.points()
        return values, mass / self._mass

    @property
    def extent(self) -> tuple[float, float]:
        """The outermost nodes."""
        return self._extent

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        require_few_pieces(self._boxes)
        cells, box = self._cells, self._box
        return _transform(
            cells.index,
            cells.moments,
            _to_box(box),
            box,
            cells.width,
            self.scale,
            self._mass,
            self._boxes,
        )

    @cached_property
    def pieces(self) -> Pieces:
        """The Taylor polynomial of each box."""
        frame, coef = self._table
        return Pieces(frame[0], frame[1], frame[2], frame[3], coef)

    def signed(self, t: Floats) -> Floats:
        """Return the sum, with a small relative error in the tails too."""
        return self._at(t, False)

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the sum, which is finite however far the data are."""
        return self._at(t, True)

    def beside(self, t: Floats, other: Floats) -> Floats:
        """Return the table's values, and sum the cells only where `other` is faint as well."""
        values = self.pieces(t)
        faint = (np.abs(other) * self.scale < 100 * _FAINT).nonzero()[0]
        values[faint] = self.signed(t[faint])
        return values

    def _at(self, t: Floats, logarithm: bool) -> Floats:
        frame, coef = self._table if self._boxes <= _MOST_BOXES else _NO_TABLE
        data = self._cells.index, self._cells.moments, self._cells.width, self.scale, self._mass
        return _sum_at(read_only(t), frame, coef, *data, self._lightest, logarithm)


@cache
def _to_box(cells_a_box: float) -> Floats:
    """Return, for each cell of a box and each of its moments, what that adds to the box's moments.

    Within a cell, each power of the offset in the box is replaced by its cubic through Chebyshev's
    points. The error is then at most ``width**4 * max|K⁗| / 3072`` for each unit of weight.
    """
    nodes, to_series, to_powers = interpolation(4)
    offsets = (np.arange(cells_a_box)[:, None, None] + 0.5 + nodes) / cells_a_box - 0.5
    return (offsets ** np.arange(_PADDED)[:, None] @ to_series @ to_powers).swapaxes(1, 2).flatten()


@compiled_above(20_000)
def _survey(
    index: Floats, moments: Floats, cells_a_box: float
) -> tuple[int, float, float, float, float]:
    """Return how many boxes are near an occupied one, the whole and least mass, and the ends."""
    count, box, mass, lightest = 0, -np.inf, 0.0, np.inf
    for k in range(index.size):
        mass, lightest = mass + moments[k, 0], min(lightest, moments[k, 0])
        if index[k] >= (box + 1) * cells_a_box:
            following = np.floor(index[k] / cells_a_box)
            count += int(min(following - box, _SPAN))
            box = following
    low, high = cell_nodes(moments, 0)[0], cell_nodes(moments, index.size - 1)[2]
    return count, float(mass), float(lightest), float(index[0] + low), float(index[-1] + high)


@compiled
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


@compiled_above(20_000)
def _transform(
    index: Floats,
    moments: Floats,
    to_box: Floats,
    cells_a_box: float,
    width: float,
    h: float,
    mass: float,
    boxes: int,
) -> tuple[Floats, Floats]:
    """Return the boxes near the data as five rows, and their polynomials.

    The rows are the anchor, width, start and stop of `Pieces`, and the value that counts as faint.
    """
    operator = _operator(cells_a_box * width / h, 1 / (h * _ROOT_TWO_PI))
    frame, coef, sums = np.zeros((5, boxes)), np.zeros(boxes * TERMS), np.empty(_PADDED)
    cell, slot, box = 0, -_SPAN, -np.inf
    while cell < index.size:
        following = np.floor(index[cell] / cells_a_box)
        slot += int(min(following - box, _SPAN))
        box, low, high = following, zeros(), zeros()
        while True:
            # The clip acts only beyond 2**53 cells from 0, where floats skip cells.
            place = int(min(max(index[np.uint64(cell)] - box * cells_a_box, 0.0), cells_a_box - 1))
            for power in range(4):
                at, moment = (4 * place + power) * _PADDED, moments[np.uint64(cell), power]
                low = fma(load(to_box, at), moment, low)
                high = fma(load(to_box, at + 8), moment, high)
            cell += 1
            if cell == index.size or index[np.uint64(cell)] >= (box + 1) * cells_a_box:
                break
        store(sums, 0, fma(low, 1 / mass, zeros()))
        store(sums, 8, fma(high, 1 / mass, zeros()))
        for k in range(_SPAN):
            frame[0, np.uint64(slot + k)] = (box + (k - _NEAR + 0.5)) * (cells_a_box * width)
            frame[4, np.uint64(slot + k)] += sums[0] * (_FAINT * operator[_NEAR * TERMS])
        target = coef[slot * TERMS : slot * TERMS + _ROW]
        for j in range(_ROW):
            total = target[j]
            for i in range(TERMS):
                total += sums[i] * operator[i * _ROW + j]
            target[j] = total
    for k in range(boxes):
        frame[1, k], frame[2, k], frame[3, k] = cells_a_box * width, -0.5, 0.5
    return frame, coef.reshape((boxes, TERMS))


@compiled_above(20_000)
def _sum_at(
    t: Floats,
    frame: Floats,
    coef: Floats,
    index: Floats,
    moments: Floats,
    width: float,
    h: float,
    mass: float,
    lightest: float,
    logarithm: bool,
) -> Floats:
    """Return the sum or its logarithm: from the table, or where that is faint from the cells."""
    values, pieces = evaluate(t, frame[0], frame[1], frame[2], frame[3], coef)
    step, height = width / h, 1 / (h * _ROOT_TWO_PI)
    # A node counts for nothing if its squared distance, in cells, is this much over another's.
    below, slack = 0, 2 * (np.log(mass) - np.log(lightest) - np.log(_NEGLIGIBLE)) / step**2
    for i in range(t.size):
        if not values[i] or values[i] <= frame[4, np.uint64(pieces[i])]:
            goal = t[i] / width
            below = _cell_below(index, goal, below)
            # For a logarithm the largest exponent is taken out, so that the sum cannot underflow.
            top = -0.5 * (_gap(goal, below, index, moments) * step) ** 2 if logarithm else 0.0
            share = 0.0
            if top > -np.inf:
                share = _sum_nodes(goal, below, index, moments, mass, step, top, slack)
            values[i] = top + np.log(share) + np.log(height) if logarithm else share * height
        elif logarithm:
            values[i] = np.log(values[i])
    return values


@compiled_step
def _cell_below(index: Floats, goal: float, guess: int) -> int:
    """Return the last cell that begins at or before `goal`, or else the first."""
    if index[guess] <= goal and (guess + 1 == index.size or goal < index[guess + 1]):
        return guess
    return index.size - 1 if index[-1] <= goal else last_below(index, goal, True)


@compiled_step
def _gap(goal: float, below: int, index: Floats, moments: Floats) -> float:
    """Return the distance to the nearest node, in cells."""
    gap = np.inf
    for k in range(below, min(below + 2, index.size)):
        lower, _, upper, _ = cell_nodes(moments, k)
        gap = min(gap, abs(goal - index[k] - lower), abs(goal - index[k] - upper))
    return gap


@compiled_step
def _sum_nodes(
    goal: float,
    below: int,
    index: Floats,
    moments: Floats,
    mass: float,
    step: float,
    top: float,
    slack: float,
) -> float:
    """Return the mean of ``exp(-z²/2 - top)``, walking outwards while a node can still matter.

    `goal` is in cells, each `step` bandwidths wide.
    """
    above = index[min(below + 1, index.size - 1)]
    total, limit = 0.0, (min(abs(goal - index[below]), abs(goal - above)) + 1) ** 2 + slack
    for k, end, way in ((below, -1, -1), (below + 1, index.size, 1)):
        while k != end and max(abs(goal - index[k]) - 1, 0.0) ** 2 <= limit:
            lower, lower_mass, upper, upper_mass = cell_nodes(moments, k)
            term = np.exp(-0.5 * ((goal - index[k] - lower) * step) ** 2 - top)
            total += lower_mass * term
            if upper_mass:
                other = np.exp(-0.5 * ((goal - index[k] - upper) * step) ** 2 - top)
                total, term = total + upper_mass * other, max(term, other)
            k = end if term * mass <= _NEGLIGIBLE * total else k + way
    return total / mass
