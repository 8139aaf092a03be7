"""Compiled evaluation of `Panels`: density, distribution function, quantiles and intervals."""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above, compiled_step
from unmix.numerics.piecewise._legendre import last_below, value_and_area

# Shortest intervals are sought between this many evenly spaced lower tails.
_SCAN = 16


@compiled_above(2_000)
def evaluate(
    edges: Floats, series: Floats, below: Floats, powers: tuple[float, float], points: Floats
) -> Floats:
    """Return three rows: the density, the mass below, and panel index plus coordinate."""
    out = np.empty((3, points.size))
    last = edges.size - 2
    for i in range(points.size):
        x = points[i]
        if math.isnan(x):
            density, mass, place = x, x, 0.0
        elif x < edges[0]:
            density, mass, place = 0.0, 0.0, 0.0
        elif x > edges[-1]:
            density, mass, place = 0.0, 1.0, last + 1.0
        else:
            panel = last_below(edges, x, True)
            width = edges[panel + 1] - edges[panel]
            u, stretch = (x - edges[panel]) / width, width
            if width == 0:
                u = 1.0
            elif panel == 0 and powers[0] != 1:
                u = u ** (1 / powers[0])
                stretch *= powers[0] * u ** (powers[0] - 1)
            elif panel == last and powers[1] != 1:
                rest = ((edges[-1] - x) / width) ** (1 / powers[1])
                u = 1 - rest
                stretch *= powers[1] * rest ** (powers[1] - 1)
            value, area = value_and_area(series, panel, u)
            density = value / stretch if value > 0 else 0.0
            mass = 1.0 if x == edges[-1] else min(max(below[panel] + area, 0.0), 1.0)
            mass = 0.0 if u == 0 and panel == 0 else mass
            place = panel + u
        out[0, i], out[1, i], out[2, i] = density, mass, place
    return out


@compiled_step
def _quantile(
    edges: Floats, series: Floats, below: Floats, powers: tuple[float, float], mass: float
) -> tuple[float, float]:
    """Return a quantile and the density there, by Newton's method kept inside a bracket."""
    last = edges.size - 2
    panel = last if mass >= 1 else last_below(below, mass, False)
    wanted = mass - below[panel]
    low, high = 0.0, 1.0
    u = 0.0 if mass <= 0 else 1.0 if mass >= 1 else min(wanted / series[panel, 0], 1.0)
    value = 0.0
    for _ in range(60):
        value, area = value_and_area(series, panel, u)
        if mass <= 0 or mass >= 1:
            break
        if area < wanted:
            low = u
        else:
            high = u
        step = (wanted - area) / value
        if value > 0 and low <= u + step <= high:
            u += step
            if abs(step) <= 1e-11 * u:
                break
        else:
            u = (low + high) / 2
    width = edges[panel + 1] - edges[panel]
    x, stretch = min(edges[panel] + width * u, edges[panel + 1]), width
    if panel == 0 and powers[0] != 1:
        x = edges[0] + width * u ** powers[0]
        stretch *= powers[0] * u ** (powers[0] - 1)
    elif panel == last and powers[1] != 1:
        x = edges[-1] - width * (1 - u) ** powers[1]
        stretch *= powers[1] * (1 - u) ** (powers[1] - 1)
    return (edges[-1] if mass >= 1 else x), (min(value / stretch, 1e300) if value > 0 else 0.0)


@compiled_above(4_096)
def quantiles(
    edges: Floats, series: Floats, below: Floats, powers: tuple[float, float], masses: Floats
) -> Floats:
    """Return the quantile of each mass."""
    out = np.empty(masses.size)
    for i in range(masses.size):
        out[i] = _quantile(edges, series, below, powers, masses[i])[0]
    return out


@compiled_step
def _window(
    edges: Floats,
    series: Floats,
    below: Floats,
    powers: tuple[float, float],
    tail: float,
    level: float,
) -> tuple[float, float, float]:
    """Return the interval with this lower tail, and a number with the sign of its growth."""
    low, at_low = _quantile(edges, series, below, powers, tail)
    top = 1.0 if tail >= 1 - level else tail + level
    high, at_high = _quantile(edges, series, below, powers, top)
    return low, high, (at_low - at_high) / (at_low + at_high + 1e-300)


@compiled_above(2_000)
def shortest(
    edges: Floats, series: Floats, below: Floats, powers: tuple[float, float], level: float
) -> tuple[float, float]:
    """Return the shortest single interval with mass `level`.

    As the lower tail grows, the length has a minimum where the density at the lower end overtakes
    that at the upper end. Each such place is found by the Illinois method and compared with the
    two intervals that touch the support's ends. Among equals, the equal-tailed one wins.
    """
    best_low, best_high, length = edges[0], edges[-1], math.inf
    previous, before = 0.0, 0.0
    for step in range(_SCAN + 1):
        tail = (1 - level) * (step / _SCAN)
        low, high, growth = _window(edges, series, below, powers, tail, level)
        central = 2 * step == _SCAN and abs(growth) < 1e-10
        found = (high - low) * (1 - 1e-9 if central else 1.0)
        if (central or step == 0 or step == _SCAN) and found < length:
            best_low, best_high, length = low, high, found
        if before < 0 <= growth:
            left, right, at_left, at_right, side = previous, tail, before, growth, 0
            for _ in range(80):
                middle = left + (right - left) * (at_left / (at_left - at_right))
                low, high, here = _window(edges, series, below, powers, middle, level)
                if abs(here) < 1e-11 or right - left < 1e-13:
                    break
                if here < 0:
                    at_right *= 0.5 if side < 0 else 1.0
                    left, at_left, side = middle, here, -1
                else:
                    at_left *= 0.5 if side > 0 else 1.0
                    right, at_right, side = middle, here, 1
            if high - low < length:
                best_low, best_high, length = low, high, high - low
        previous, before = tail, growth
    return best_low, best_high


@compiled_above(500)
def shortest_of_rows(edges: Floats, series: Floats, below: Floats, level: float) -> Floats:
    """Return the lower and upper ends, as two rows, for a stack of distributions."""
    out = np.empty((2, len(series)))
    for row in range(len(series)):
        out[0, row], out[1, row] = shortest(edges[row], series[row], below[row], (1.0, 1.0), level)
    return out
