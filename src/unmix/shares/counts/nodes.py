"""Quadrature nodes on the surface t = f + (s - f) p, where f ≤ s.

f is the false-positive rate, t the rate of positives, s the sensitivity and p the share. Each has
its own factor in the joint density, and a window that holds that factor's mass. With one variable
held, two of the others are integrated. The two with the narrowest windows, measured by their effect
on t, get the nodes, and the widest follows from them. So no factor is ever too sharp for the nodes,
however many rows were counted.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from unmix._checks import Floats, Ints
from unmix._compiled import compiled, compiled_above, interpreted
from unmix.posterior.panels import gauss

# The first three are in increasing order of value.
F, T, S, P = range(4)
_MOST_INTERPRETED = 20_000  # points, or entries of a rule; a batch is limited to far fewer rows


@lru_cache(maxsize=64)
def rules(order: int, exponents: tuple[float, ...], crowded: bool) -> Floats:
    """Return nodes and weights on [0, 1], indexed by the exponents at the left and right ends.

    Crowded rules use u = 3v² - 2v³, which tames singularities at and near the ends. A Gauss-Jacobi
    rule in v then absorbs the power that remains.
    """
    if not crowded:
        return np.array([[gauss(order)]])
    from scipy.special import roots_jacobi

    table = np.empty((len(exponents), len(exponents), 2, order))
    for i, j in np.ndindex(table.shape[:2]):
        left, right = (2 * x + 1 if x < 0 else 0.0 for x in (exponents[i], exponents[j]))
        with np.errstate(invalid="ignore", divide="ignore"):
            x, weights = roots_jacobi(order, right, left)
        v = (1 + x) / 2
        weights = weights / (2 * (1 + x) ** left * (1 - x) ** right)
        table[i, j] = v * v * (3 - 2 * v), 6 * v * (1 - v) * weights
    return table


@compiled
def _solve(which: int, v: Floats) -> float:
    """Return one variable given the other three."""
    if which == F:
        return (v[T] - v[P] * v[S]) / (1 - v[P])
    if which == T:
        return v[F] + (v[S] - v[F]) * v[P]
    if which == S:
        return (v[T] - (1 - v[P]) * v[F]) / v[P]
    return (v[T] - v[F]) / (v[S] - v[F])


@compiled
def _slope(which: int, v: Floats) -> float:
    """Return how fast t moves with a variable."""
    return 1 - v[P] if which == F else 1.0 if which == T else v[P] if which == S else v[S] - v[F]


@compiled
def _limits(which: int, windows: Floats, v: Floats, first: int, second: int) -> tuple[float, float]:
    """Return a variable's window, cut so that f ≤ t ≤ s given two variables that are set."""
    low, high = windows[which, 0], windows[which, 1]
    for other in (first, second):
        if other < which < P:
            low = max(low, v[other])
        elif which < other < P:
            high = min(high, v[other])
    return low, high


@compiled
def _insert(cuts: Floats, count: int, x: float) -> int:
    """Put x in order among the cuts if it lies well between the first and the last."""
    margin = 1e-9 * (cuts[count - 1] - cuts[0])
    if not cuts[0] + margin < x < cuts[count - 1] - margin:
        return count
    place = count
    while cuts[place - 1] > x:
        cuts[place] = cuts[place - 1]
        place -= 1
    cuts[place] = x
    return count + 1


@compiled_above(_MOST_INTERPRETED)
def lay_out(
    held: int,
    points: Floats,
    centre: Floats,
    windows: Floats,
    knots: Floats,
    kinds: Ints,
    rule: Floats,
) -> tuple[Ints, Floats]:
    """Return, for each value of the held variable, rows of nodes that share an outer node.

    `knots[k]` holds the points where factor k is not smooth, padded with NaN, and `kinds[k]` the
    index into `rule` for each end of its window. A row has roles: its point, its outer, inner and
    following variables, and the kinds of its two ends. It also has spans: the outer variable's
    value and weight, and the inner one's start and length.
    """
    order, most = rule.shape[3], knots.shape[1]
    cuts, inner_cuts = np.empty(most * most + 4 * most + 8), np.empty(2 * most + 2)
    overlap = windows[S, 0] < windows[F, 1]
    v, widths = np.empty(4), np.empty(4)
    rows = []
    two = len(windows[0])  # not a literal, for which Numba would compile `_insert` again
    for point in range(points.size):
        for k in range(4):
            v[k] = points[point] if k == held else centre[k]
        outer, third = (held + 1) % 4, (held + 2) % 4
        for k in range(4):
            widths[k] = (abs(_slope(k, v)) + 1e-200) * (windows[k, 1] - windows[k, 0])
        for k in range(4):
            outer = k if k != held and widths[k] < widths[outer] else outer
        third = (held + 1) % 4 if third == outer else third
        for k in range(4):
            third = k if k != held and k != outer and widths[k] > widths[third] else third
        inner = 6 - held - outer - third

        low, high = _limits(outer, windows, v, held, held)
        known = windows[outer, 0] == windows[outer, 1]
        if not known and (outer != P or not overlap):
            least, greatest = math.inf, -math.inf
            for corner in range(4):
                v[inner], v[third] = windows[inner, corner // 2], windows[third, corner % 2]
                x = _solve(outer, v)
                least = -math.inf if math.isnan(x) else min(least, x)
                greatest = math.inf if math.isnan(x) else max(greatest, x)
            low, high = max(low, least), min(high, greatest)
        if not (low < high or (known and low == high)):
            continue
        cuts[0], cuts[1], count = low, high, two
        for i in range(most):
            count = _insert(cuts, count, knots[outer, i])
            for j in range(most):
                v[inner], v[third] = knots[inner, i], knots[third, j]
                count = _insert(cuts, count, _solve(outer, v))
        if overlap and outer != P:
            # Where the line f = s leaves another factor's window, the inner integral bends.
            for k in (inner, third):
                for i in range(most + 2):
                    x = knots[k, i] if i < most else windows[k, i - most]
                    if k != P and windows[S, 0] <= x <= windows[F, 1]:
                        count = _insert(cuts, count, x)

        for piece in range(count - 1):
            start, size = cuts[piece], cuts[piece + 1] - cuts[piece]
            left = kinds[outer, 0] if start == windows[outer, 0] else 0
            right = kinds[outer, 1] if cuts[piece + 1] == windows[outer, 1] else 0
            for node in range(1 if known else order if size > 0 else 0):
                v[outer] = start + size * rule[left, right, 0, node]
                weight = 1.0 if known else size * rule[left, right, 1, node]
                low, high = _limits(inner, windows, v, held, outer)
                first = kinds[inner, 0] if low == windows[inner, 0] else 0
                last = kinds[inner, 1] if high == windows[inner, 1] else 0
                ends = _limits(third, windows, v, held, outer)
                if not ends[0] < ends[1]:
                    continue
                for side in range(2):
                    v[third] = ends[side]
                    x = _solve(inner, v)
                    kind = kinds[third, side] if ends[side] == windows[third, side] else 0
                    # t rises with each of the others, and they trade off against each other.
                    if (side == 0) == (inner == T or third == T):
                        if x > low:
                            low, first = x, kind
                    elif x < high:
                        high, last = x, kind
                if not low < high:
                    continue
                inner_cuts[0], inner_cuts[1], parts = low, high, two
                for i in range(most):
                    v[third] = knots[third, i]
                    parts = _insert(inner_cuts, parts, _solve(inner, v))
                    parts = _insert(inner_cuts, parts, knots[inner, i])
                for i in range(parts - 1):
                    kind_pair = (first if i == 0 else 0, last if i == parts - 2 else 0)
                    span = (v[outer], weight, inner_cuts[i], inner_cuts[i + 1] - inner_cuts[i])
                    rows.append(((point, outer, inner, third), kind_pair, span))

    roles, spans = np.empty((6, len(rows)), np.intp), np.empty((4, len(rows)))
    for row in range(len(rows)):
        (point, outer, inner, third), (first, last), (x, weight, start, size) = rows[row]
        roles[0, row], roles[1, row], roles[2, row], roles[3, row] = point, outer, inner, third
        roles[4, row], roles[5, row] = first, last
        spans[0, row], spans[1, row], spans[2, row], spans[3, row] = x, weight, start, size
    return roles, spans


def place_nodes(
    held: int, points: Floats, windows: Floats, rule: Floats, roles: Ints, spans: Floats
) -> tuple[list[Floats], Floats]:
    """Return the four variables and the weights at the nodes of rows with the same roles."""
    outer, inner, third = roles[1:4, 0].tolist()
    x, weight, start, size = spans[..., None]
    places, weights = rule[0, 0] if len(rule) == 1 else rule[roles[4], roles[5]].swapaxes(0, 1)
    v: Any = [None] * 4
    v[held], v[outer], v[inner] = points[roles[0], None], x, size * places
    v[inner] += start
    v[third] = interpreted(_solve)(third, v)
    slope = np.maximum(interpreted(_slope)(third, v), 1e-200)  # mostly one for each row
    v[third].clip(*windows[third], out=v[third])
    return v, weight * size / slope * weights
