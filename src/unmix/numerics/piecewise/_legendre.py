"""Compiled loops over piecewise Legendre series."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats
from unmix._compiled import compiled, compiled_above, compiled_step

PANEL_TERMS = 16  # the most that `value_and_area` takes
_K = np.arange(float(PANEL_TERMS))
_GROW, _SHRINK, _AREA = (2 * _K + 1) / (_K + 1), _K / (_K + 1), 0.5 / (2 * _K + 1)


@compiled_step
def value_and_area(series: Floats, piece: int, u: float) -> tuple[float, float]:
    """Return a piece's series at u in [0, 1], and its integral from 0, by ∫P_k = ΔP/(2k + 1)."""
    t = 2 * u - 1
    before, now = 1.0, t
    value, area = series[piece, 0], series[piece, 0] * u
    for k in range(1, series.shape[1]):
        after = _GROW[k] * t * now - _SHRINK[k] * before
        value += series[piece, k] * now
        area += series[piece, k] * _AREA[k] * (after - before)
        before, now = now, after
    return value, area


@compiled_step
def last_below(values: Floats, limit: float, closed: bool) -> int:
    """Return the last piece whose entry in `values` is below `limit`, or equal if `closed`."""
    low, span = 0, values.size - 1
    while span > 1:
        half = span >> 1
        value = values[np.uint64(low + half)]
        low += half * ((value < limit) | (closed & (value == limit)))
        span -= half
    return low


@compiled_above(5_000)
def series_values(edges: Floats, series: Floats, points: Floats) -> Floats:
    """Sum the series of the piece that holds each point, by Clenshaw's rule; 0 past the ends."""
    values = np.zeros(points.size)
    orders = np.arange(series.shape[1]) + 1.0
    grow, shrink = (2 * orders - 1) / orders, orders / (orders + 1)
    for i in range(points.size):
        if not (points[i] < edges[0] or points[i] > edges[-1]):
            piece = last_below(edges, points[i], True)
            t = 2 * (points[i] - edges[piece]) / (edges[piece + 1] - edges[piece]) - 1
            near = far = 0.0
            for m in range(series.shape[1] - 1, -1, -1):
                near, far = series[piece, m] + grow[m] * t * near - shrink[m] * far, near
            values[i] = near
    return values


@compiled
def series_waves(edges: Floats, series: Floats, frequencies: Floats) -> NDArray[np.complex128]:
    """Integrate the pieces against exp(iwu), exactly, for each w >= 0.

    Over [-1, 1], P_m(t) exp(ixt) integrates to 2 i^m j_m(x). The spherical Bessel function j_m
    recurs upwards while m <= x, and beyond that through ratios found downwards.
    """
    terms = series.shape[1]
    totals = np.zeros(frequencies.size, np.complex128)
    ratios = np.empty(terms + 1)
    for i in range(frequencies.size):
        for piece in range(edges.size - 1):
            half = (edges[piece + 1] - edges[piece]) / 2
            x = frequencies[i] * half
            if x < terms - 1:
                ratio = 0.0
                for m in range(terms + 6 + int(min(6 * x, 14 + x / 2)), int(x), -1):
                    ratio = x / (2 * m + 1 - x * ratio)
                    ratios[min(m, terms)] = ratio
            inverse = 1 / x if x > 1e-100 else 0.0
            before = math.cos(x) * inverse
            bessel = 1.0 if x <= 1e-100 else math.sin(x) * inverse
            real, imaginary = series[piece, 0] * bessel, 0.0
            for m in range(1, terms):
                if m > x:
                    bessel *= ratios[m]
                else:
                    before, bessel = bessel, (2 * m - 1) * inverse * bessel - before
                term = series[piece, m] * (-bessel if m & 2 else bessel)
                if m & 1:
                    imaginary += term
                else:
                    real += term
            phase = frequencies[i] * (edges[piece] + half)
            turn = complex(math.cos(phase), math.sin(phase))
            totals[i] += 2 * half * turn * complex(real, imaginary)
    return totals
