"""One connected part of an adaptive estimate: the exponential of a spline, tapered at both ends.

A part is two arrays. `table` has a row for each knot: the knot, and the six coefficients of the log
density in powers of the share of the way to the next. `ends` has a row for each end: the bound,
where the taper starts, and its length. The taper is a half Gaussian from the outermost row, short
at a sharp edge and long in a thin tail, so that the spline itself need not fall off a cliff.
"""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled, compiled_above, compiled_step
from unmix.density.adaptive.bins import count_rows, lay_edges, taper_at
from unmix.density.adaptive.smoother import fit_log_density
from unmix.density.scales import forward, slope
from unmix.numerics.quadrature import gauss_rule

_OUTER_KNOTS, _OUTER_STEP = 5, 1.25  # past the last bin, and their spacing in tapers
_NODES, _WEIGHTS = gauss_rule(5)[:2]
_OVERSHOOT = 0.3  # the most that the log density may rise above what was fitted
_INTERPRETED = 30_000


@compiled_above(_INTERPRETED)
def fit_part(
    u: Floats, mass: Floats, size: float, step: Floats, low: float, high: float, tuning: Floats
) -> tuple[Floats, Floats]:
    """Fit two or more ascending values, whose masses sum to 1, as `size` effective rows."""
    bins, by_mass, taper, prior_rows, start, window, pooling, relaxation, strictness = tuning
    span, mean, square = u[-1] - u[0], 0.0, 0.0
    for i in range(u.size):
        mean += mass[i] * (u[i] - u[0])
    for i in range(u.size):
        square += mass[i] * ((u[i] - u[0] - mean) / span) ** 2
    centre, unit = u[0] + mean, span * math.sqrt(square)
    # Bins are laid about 0, where floats are finest.
    offsets, ends = np.empty(u.size), np.empty((2, 3))
    for i in range(u.size):
        offsets[i] = u[i] - centre
    for end, bound in ((0, low - centre), (-1, high - centre)):
        edge, length = taper_at(offsets, mass, size, end, taper)
        length = max(length, step[end] / 4, 1e-9 * span)
        # Rows that come up to a bound show no sign of thinning out before it.
        reaches = (edge - bound) * (1 + 2 * end) < length
        ends[end, 0], ends[end, 1], ends[end, 2] = bound, bound if reaches else edge, length
    edges = lay_edges(offsets, mass, size, step, ends, bins, by_mass)
    counts = count_rows(offsets, mass, size, edges)
    centres, widths, exposure = np.empty(counts.size), np.empty(counts.size), np.empty(counts.size)
    prior, total = np.empty(counts.size), 0.0
    for k in range(counts.size):
        middle, width = (edges[k] + edges[k + 1]) / 2, (edges[k + 1] - edges[k]) / unit
        centres[k], exposure[k] = middle / unit, width * math.exp(_taper(middle, ends))
        widths[k] = width
        prior[k] = exposure[k] * math.exp(-0.5 * min(centres[k] ** 2, 100.0))
        total += prior[k]
    for k in range(counts.size):
        counts[k] += prior_rows * prior[k] / total
    states = fit_log_density(
        centres, widths, counts, exposure, start, window, pooling, relaxation, strictness
    )
    table = _interpolate(centres, states, unit, ends)
    return _normalised(table, ends, centre, low, high), ends


@compiled_above(_INTERPRETED)
def bump(centre: float, width: float, low: float, high: float) -> tuple[Floats, Floats]:
    """Return the part that is a Gaussian kernel, cut at the bounds."""
    ends = np.zeros((2, 3))
    ends[0, 0], ends[1, 0], ends[0, 2], ends[1, 2] = low - centre, high - centre, width, width
    table = _interpolate(np.zeros(1), np.zeros((1, 3)), width, ends)
    return _normalised(table, ends, centre, low, high), ends


@compiled_step
def _taper(u: float, ends: Floats) -> float:
    if ends[0, 1] <= u <= ends[1, 1]:
        return 0.0
    end = int(u > ends[1, 1])
    return -0.5 * min(abs(u - ends[end, 1]) / ends[end, 2], 1e150) ** 2


@compiled
def _interpolate(centres: Floats, states: Floats, unit: float, ends: Floats) -> Floats:
    """Return the table of quintics through the states, carried on as lines past both ends."""
    table, used = np.zeros((centres.size + 2 * _OUTER_KNOTS, 7)), 0
    for j in range(-_OUTER_KNOTS, centres.size + _OUTER_KNOTS):
        k = min(max(j, 0), centres.size - 1)
        knot = centres[k] * unit
        if j != k:
            end = int(j > k)
            edge = max(knot, ends[1, 1]) if end else min(knot, ends[0, 1])
            knot = min(max(edge + (j - k) * _OUTER_STEP * ends[end, 2], ends[0, 0]), ends[1, 0])
        if used == 0 or knot > table[used - 1, 0]:
            table[used, 0] = knot
            rise = states[k, 1] * (knot / unit - centres[k]) if j != k else 0.0
            table[used, 1] = states[k, 0] + min(rise, _OVERSHOOT)
            table[used, 2], table[used, 3] = states[k, 1], states[k, 2] if j == k else 0.0
            used += 1
    for k in range(used - 1):
        t = (table[k + 1, 0] - table[k, 0]) / unit
        first, second = table[k, 2] * t, table[k, 3] * t * t
        # What a parabola misses at the next knot, in value and in each derivative.
        a = table[k + 1, 1] - table[k, 1] - first - second / 2
        b, c = table[k + 1, 2] * t - first - second, table[k + 1, 3] * t * t - second
        table[k, 2], table[k, 3], table[k, 4] = first, second / 2, 10 * a - 4 * b + c / 2
        table[k, 5], table[k, 6] = -15 * a + 7 * b - c, 6 * a - 3 * b + c / 2
        # The fit sees only the centres, and beside a cliff may swing far up between two of them.
        if abs(first) + abs(second) + abs(b) + abs(c) > 4 * _OVERSHOOT:
            top = max(table[k, 1], table[k + 1, 1]) + _OVERSHOOT
            for j in range(1, 16):
                if not _spline(table, k, table[k, 0] + t * unit * (j / 16)) <= top:
                    table[k, 2] = table[k + 1, 1] - table[k, 1]
                    table[k, 3] = table[k, 4] = table[k, 5] = table[k, 6] = 0.0
                    break
    return table[:used]


@compiled_step
def _spline(table: Floats, k: int, u: float) -> float:
    s = min(max((u - table[k, 0]) / (table[k + 1, 0] - table[k, 0]), 0.0), 1.0)
    upper = table[k, 4] + s * (table[k, 5] + s * table[k, 6])
    return table[k, 1] + s * (table[k, 2] + s * (table[k, 3] + s * upper))


@compiled
def _normalised(table: Floats, ends: Floats, centre: float, low: float, high: float) -> Floats:
    """Scale a part to mass 1 and move it by `centre`, in place."""
    total = 0.0
    for k in range(len(table) - 1):
        left = table[k, 0]
        for limit in (ends[0, 1], ends[1, 1], np.inf):
            half = (min(limit, table[k + 1, 0]) - left) / 2
            if half > 0:
                for j in range(_NODES.size):
                    u = left + half * (1 + _NODES[j])
                    total += half * _WEIGHTS[j] * math.exp(_spline(table, k, u) + _taper(u, ends))
                left += 2 * half
    log_total = math.log(total)
    for k in range(len(table)):
        table[k, 0] += centre
        table[k, 1] -= log_total
    ends[0, 0], ends[1, 0] = low, high
    ends[0, 1] += centre
    ends[1, 1] += centre
    return table


@compiled_above(_INTERPRETED)
def evaluate(
    t: Floats,
    table: Floats,
    ends: Floats,
    kind: int,
    a: float,
    b: float,
    low: float,
    high: float,
    logarithm: bool,
) -> Floats:
    """Return the density of x, or its logarithm, on the scale `kind`, `a`, `b` within bounds."""
    values, k = np.empty(t.size), 0
    for i in range(t.size):
        values[i] = forward(t[i], kind, a, b)
    for i in range(t.size):
        u = values[i]
        if not (low <= t[i] <= high and abs(u) < np.inf):
            values[i] = -np.inf
            continue
        # Points of a grid mostly fall between the same knots as the point before.
        k += u >= table[k + 1, 0] and k + 2 < len(table)
        if not (table[k, 0] <= u or k == 0) or not (u < table[k + 1, 0] or k + 2 == len(table)):
            k, span = 0, len(table) - 1
            while span > 1:
                half = span >> 1
                k += half * (table[k + half, 0] <= u)
                span -= half
        values[i] = _spline(table, k, u) + _taper(u, ends)
    # In a loop of their own, the exponentials of successive points overlap in the processor.
    for i in range(t.size):
        stretch = slope(t[i], kind, a, b) if values[i] > -np.inf else 1.0
        values[i] = values[i] + math.log(stretch) if logarithm else math.exp(values[i]) * stretch
    return values
