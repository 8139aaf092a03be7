"""The compiled loops behind `Pieces`, whose fields are their arguments."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats, Ints
from unmix._compiled import compiled_above, compiled_step

TERMS = 12  # of most pieces


@compiled_step
def _horner(coef: Floats, piece: int, u: float) -> float:
    # The compiler unrolls a loop whose length it knows.
    if coef.shape[1] == TERMS:
        return _sum_powers(coef, piece, u, TERMS)
    return _sum_powers(coef, piece, u, coef.shape[1])


@compiled_step
def _sum_powers(coef: Floats, piece: int, u: float, terms: int) -> float:
    total = 0.0
    for power in range(terms - 1, -1, -1):
        total = total * u + coef[np.uint64(piece), np.uint64(power)]
    return total


@compiled_above(20_000)
def at(coef: Floats, u: Floats) -> Floats:
    """Return each piece's values at its own row of `u`."""
    values = np.empty(u.shape)
    for k in range(u.shape[0]):
        for j in range(u.shape[1]):
            values[k, j] = _horner(coef, k, u[k, j])
    return values


@compiled_above(20_000)
def integrate(coef: Floats, width: Floats, start: Floats, stop: Floats) -> tuple[Floats, Floats]:
    """Return the coefficients of the integral from the far left, and its value at each stop."""
    primitive, cumulative = np.zeros((width.size, coef.shape[1] + 1)), np.empty(width.size)
    total = 0.0
    for k in range(width.size):
        for power in range(coef.shape[1]):
            primitive[k, power + 1] = coef[k, power] * width[k] / (power + 1)
        primitive[k, 0] = total - _horner(primitive, k, start[k])
        cumulative[k] = total = max(total, _horner(primitive, k, stop[k]))
    return primitive, cumulative


@compiled_above(20_000)
def evaluate(
    t: Floats, anchor: Floats, width: Floats, start: Floats, stop: Floats, coef: Floats
) -> tuple[Floats, Ints]:
    """Return the values at `t`, and the last piece that begins at or before each point."""
    values, pieces = np.zeros(t.size), np.zeros(t.size, np.intp)
    k, left, right, following, centre, shrink = 0, np.inf, np.inf, np.inf, 0.0, 0.0
    for i in range(t.size if anchor.size else 0):
        # Points of a grid mostly fall in the piece of the point before, or in the next.
        if not left <= t[i] < following:
            if following <= t[i] < _left(anchor, width, start, k + 2):
                k += 1
            else:
                k, span = 0, anchor.size
                while span > 1:
                    half = span >> 1
                    k += half * (_left(anchor, width, start, k + half) <= t[i])
                    span -= half
            left, following = _left(anchor, width, start, k), _left(anchor, width, start, k + 1)
            centre, shrink, right = anchor[k], 1 / width[k], anchor[k] + width[k] * stop[k]
            # Rounding can leave a sliver between two pieces that touch.
            right += 1e-15 * (abs(right) + width[k])
        pieces[i] = k
        values[i] = _horner(coef, k, (t[i] - centre) * shrink) if left <= t[i] <= right else 0.0
    return values, pieces


@compiled_step
def _left(anchor: Floats, width: Floats, start: Floats, piece: int) -> float:
    k = np.uint64(piece)
    return anchor[k] + width[k] * start[k] if piece < anchor.size else np.inf


@compiled_step
def _with_slope(coef: Floats, piece: int, u: float) -> tuple[float, float]:
    if coef.shape[1] == TERMS + 1:  # as the integral of most pieces has
        return _sum_with_slope(coef, piece, u, TERMS + 1)
    return _sum_with_slope(coef, piece, u, coef.shape[1])


@compiled_step
def _sum_with_slope(coef: Floats, piece: int, u: float, terms: int) -> tuple[float, float]:
    value = slope = 0.0
    for power in range(terms - 1, -1, -1):
        slope = slope * u + value
        value = value * u + coef[np.uint64(piece), np.uint64(power)]
    return value, slope


@compiled_step
def _solve(
    coef: Floats, piece: int, under: float, over: float, level: float, guess: float
) -> float:
    """Find where a piece meets `level`, by Newton steps kept between `under` and `over`.

    The first step starts a share `guess` of the way from one to the other.
    """
    u = under + guess * (over - under)
    for _ in range(60):
        value, slope = _with_slope(coef, piece, u)
        if value > level:
            over = u
        else:
            under = u
        step = (value - level) / slope
        if not min(under, over) <= u - step <= max(under, over):
            step = u - (under + over) / 2
        u -= step
        if abs(step) < 1e-11:
            break
    return u


@compiled_above(20_000)
def invert(
    primitive: Floats, cumulative: Floats, start: Floats, stop: Floats, levels: Floats
) -> tuple[Ints, Floats]:
    """Return the piece and the local place at which the integral reaches each level."""
    piece, u = np.empty(levels.size, np.intp), np.empty(levels.size)
    for i in range(levels.size):
        k, span = 0, cumulative.size
        while span > 1:
            half = span >> 1
            k += half * (cumulative[k + half - 1] < levels[i])
            span -= half
        below = cumulative[k - 1] if k else 0.0
        piece[i], u[i] = k, min(max((levels[i] - below) / (cumulative[k] - below + 1e-300), 0), 1)
    # Rounds of plain Newton steps over all levels run side by side in the processor.
    for _ in range(3):
        for i in range(levels.size):
            k = piece[i]
            length = stop[k] - start[k]
            value, slope = _with_slope(primitive, k, start[k] + u[i] * length)
            u[i] = min(max(u[i] - (value - levels[i]) / (abs(slope * length) + 1e-300), 0.0), 1.0)
    for i in range(levels.size):
        k = piece[i]
        u[i] = _solve(primitive, k, start[k], stop[k], levels[i], u[i])
    return piece, u


@compiled_above(20_000)
def above(coef: Floats, start: Floats, stop: Floats, level: float) -> tuple[Ints, Floats, Floats]:
    """Return the piece, start and stop of each part that exceeds `level`."""
    terms = coef.shape[1]
    most = start.size * (terms // 2 + 1)
    which, low, high = np.empty(most, np.intp), np.empty(most), np.empty(most)
    used = 0
    for k in range(start.size):
        swing = 0.0
        for power in range(terms - 1, 0, -1):
            swing = (swing + abs(coef[k, power])) / 2
        steps = 1 if abs(coef[k, 0] - level) >= swing else 4 * terms
        before, inside = start[k], False
        for step in range(steps + 1):
            u = stop[k] if step == steps else start[k] + (stop[k] - start[k]) * step / steps
            now = _horner(coef, k, u) > level and used < most
            if now and not inside:
                which[used] = k
                low[used] = _solve(coef, k, before, u, level, 0.5) if step else u
            if inside and not now:
                high[used] = _solve(coef, k, u, before, level, 0.5)
                used += 1
            before, inside = u, now
        if inside:
            high[used] = stop[k]
            used += 1
    return which[:used], low[:used], high[:used]
