"""Count rows in narrow bins that follow the mass, and whose edges never cut a tie."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled, compiled_step

_OUTERMOST = 5.0  # rows whose spacing tells a sharp edge from a long tail
_MARGIN_BINS, _MARGIN_WIDTH = 3, 1.0  # empty bins past each end, and their width in tapers
_MOST_BINS = 640
_FEWEST_BINS, _ROWS_A_BIN = 12, 3.5  # more bins than this would show a small sample no better
_NARROWEST = 1e-6  # of the widest bin; the smoother loses its digits not far below
_GRADE = 2.5  # the ratio of widths in a run of split bins; its square is the most that is left


@compiled
def taper_at(u: Floats, mass: Floats, size: float, end: int, factor: float) -> tuple[float, float]:
    """Return where the taper starts at `end`, 0 or -1, and its length.

    The length is `factor` times the mean excess of the outermost rows over the next one.
    """
    inwards, share = 1 + 2 * end, min(_OUTERMOST / size, 0.5) * (1 - 1e-9)
    i, held, total = end, 0.0, 0.0
    for _ in range(u.size - 1):
        held += mass[i]
        total += mass[i] * u[i]
        i += inwards
        if held >= share:
            break
    gap = u[end + inwards] - u[end]
    # A value that stands for many rows stands for rows that are spread about it, and close.
    few = min(_OUTERMOST / (mass[end] * size), 1.0)
    return u[end] - gap / 2 * (1 - few), few * max(factor * abs(u[i] - total / held), abs(gap))


@compiled
def lay_edges(
    u: Floats,
    mass: Floats,
    size: float,
    step: Floats,
    ends: Floats,
    bins: float,
    by_mass: float,
) -> Floats:
    """Return the edges of the bins.

    A value stands for an interval as long as its rounding `step`, or if it is tied as the gap to
    its nearer neighbour. Edges lie midway between values, and long gaps get empty bins. `ends` has
    a row for each end of the data: the bound, where the taper starts, and its length.
    """
    count, last = (
        min(bins * size ** (1 / 3), _FEWEST_BINS + size / _ROWS_A_BIN, _MOST_BINS),
        u.size - 1,
    )
    widest = (u[last] - u[0]) / (count * (1 - by_mass))
    edges = np.empty(int(6 * count) + 2 * _MARGIN_BINS + 8)
    own = _half_width(u, mass, size, step, 0, widest)
    edge, k = max(u[0] - min(own, (u[1] - u[0]) / 2), ends[0, 0]), 0
    for j in range(_MARGIN_BINS, -1, -1):
        edges[k] = max(edge - j * _MARGIN_WIDTH * ends[0, 2], ends[0, 0])
        if k == 0 or edges[k] > edges[k - 1] + 1e-9 * ends[0, 2]:
            k += 1
    k, held = k - 1, 0.0
    for i in range(last):
        held += mass[i]
        gap = u[i + 1] - u[i]
        if gap > widest:
            own = _half_width(u, mass, size, step, i, widest)
            following = _half_width(u, mass, size, step, i + 1, widest)
            if gap > 2 * (own + following):
                empty, parts = gap - own - following, int(gap / widest + 0.5)
                for j in range(parts + 1):
                    k += 1
                    edges[k] = u[i] + own + empty * j / parts
                held = 0.0
                continue
        length = (u[i + 1] - edges[k]) / widest
        if (held + mass[i + 1] / 2) * count * by_mass + length >= 1 and length > _NARROWEST:
            k, held = k + 1, 0.0
            edges[k] = u[i] + gap / 2
    own = _half_width(u, mass, size, step, last, widest)
    edge = min(u[last] + min(own, (u[last] - u[last - 1]) / 2), ends[1, 0])
    for j in range(_MARGIN_BINS + 1):
        edges[k + 1] = min(edge + j * _MARGIN_WIDTH * ends[1, 2], ends[1, 0])
        if j == 0 or edges[k + 1] > edges[k] + 1e-9 * ends[1, 2]:
            k += 1
    return _graded(edges[: k + 1])


@compiled
def count_rows(u: Floats, mass: Floats, size: float, edges: Floats) -> Floats:
    """Return the effective rows in each bin."""
    counts, k = np.zeros(edges.size - 1), 0
    for i in range(u.size):
        while k + 1 < counts.size and u[i] >= edges[k + 1]:
            k += 1
        counts[k] += mass[i] * size
    return counts


@compiled
def _graded(edges: Floats) -> Floats:
    """Split bins that are far wider than a neighbour, so that a spike can have a foot."""
    bins = edges.size - 1
    graded, used = np.empty(2 * edges.size + 64), 1
    graded[0] = edges[0]
    for k in range(bins):
        left, right = edges[k], edges[k + 1]
        rising = _GRADE * (left - edges[k - 1]) if k else np.inf
        falling = _GRADE * (edges[k + 2] - right) if k + 1 < bins else np.inf
        spare = graded.size - used - (bins - k)
        while _GRADE * rising < right - left and rising > 0 and spare > 0:
            graded[used], used, spare = left + rising, used + 1, spare - 1
            rising *= _GRADE
        steps = 0
        while _GRADE * falling < right - left and falling > 0 and steps < spare:
            falling, steps = falling * _GRADE, steps + 1
        for _ in range(steps):
            falling /= _GRADE
            graded[used], used = right - falling, used + 1
        if right > graded[used - 1]:
            graded[used], used = right, used + 1
    return graded[:used]


@compiled_step
def _half_width(u: Floats, mass: Floats, size: float, step: Floats, i: int, widest: float) -> float:
    half = max(widest / 4, step[i] / 2)
    if mass[i] * size > 1.5:
        before = u[i] - u[i - 1] if i else np.inf
        half = max(half, min(before, u[i + 1] - u[i] if i + 1 < u.size else np.inf) / 2)
    return half
