"""The squared empirical characteristic function, on which every criterion is a dot product."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above
from unmix.density.bandwidth.points import Points

NODES = 16  # grid nodes in one unit of length
_TOP = 2.0 * NODES  # the highest frequency kept; aliasing adds about 1% to the noise there
_MOST_NODES = 2**18


class Domain(NamedTuple):
    """The bounds of the data, and whether they are joined."""

    low: float = -math.inf
    high: float = math.inf
    periodic: bool = False


class Spectrum(NamedTuple):
    """The power ``|φ_n|²`` at frequencies 0, `spacing`, 2 `spacing`, ..., in radians per `unit`."""

    power: Floats
    spacing: float
    noise: float
    unit: float


def spectrum_of(
    points: Points, domain: Domain, unit: float, step: float, reach: float = 16.0
) -> Spectrum:
    """Return the power of points rounded to `step`, for bandwidths of 1/16 to 3 times `unit`.

    Only distances of up to `reach` units matter, so longer gaps are shortened to that and outliers
    cost almost nothing. Data are mirrored in a bound, lest the drop there be taken for a feature.
    """
    values = points.values
    place = close_gaps(values, unit, reach)
    below, above = float(values[0] - domain.low) / unit, float(domain.high - values[-1]) / unit
    mirrored = not domain.periodic and min(below, above) < reach / 2
    if domain.periodic:
        seam = (domain.high - domain.low - float(values[-1] - values[0])) / unit
        start, period = 0.0, place[-1] + min(seam, reach)
    elif mirrored:
        start = min(below, reach / 2)
        period = 2 * (start + place[-1] + min(above, reach / 2))
        if above < below:
            start -= period / 2
    else:
        start, period = 0.0, place[-1] + reach
    if period > 16 * reach:
        # Long thin tails may wrap around: they meet the bulk at random, and with little mass.
        ends = np.cumsum(points.mass).searchsorted([0.02, 0.98])
        bulk = (3 if mirrored else 1.5) * (place[ends[1]] - place[ends[0]] + reach)
        if period > 2 * bulk:
            period = bulk
    period = min(float(period), _MOST_NODES / NODES)
    size = fast_length(period * NODES)
    waves = np.fft.rfft(spread_on_grid(place, points.mass, start, size / period, size))
    spacing = 2 * math.pi / period
    top = min(_TOP, math.pi * unit / step) if step else _TOP
    power = _power(waves[: int(top / spacing) + 1], size, mirrored)
    if mirrored and not points.blur:
        # A row on a bound coincides with its image, which is no sign of a peak there.
        on_bound = points.mass[0] ** 2 * (below == 0) + points.mass[-1] ** 2 * (above == 0)
        if on_bound and not step:
            power[1:] -= points.noise * on_bound / (points.mass @ points.mass)
    return Spectrum(power, spacing, points.noise, unit)


def fast_length(least: float) -> int:
    """Return a length of at least `least` that is 4, 5, 6 or 8 times a power of two."""
    base = 2 ** max(math.frexp(least)[1] - 3, 2)
    return next(factor * base for factor in (4, 5, 6, 8) if factor * base >= least)


@compiled_above(30_000)
def close_gaps(values: Floats, unit: float, longest: float) -> Floats:
    """Return ascending values in units from the first, with no gap longer than `longest`."""
    place, reached = np.zeros(values.size), 0.0
    for i in range(1, values.size):
        reached += min((values[i] - values[i - 1]) * (1 / unit), longest)
        place[i] = reached
    return place


@compiled_above(30_000)
def spread_on_grid(place: Floats, mass: Floats, start: float, scale: float, size: int) -> Floats:
    """Share each mass among three nodes of a circular grid, by a quadratic spline.

    A place goes to node ``(place + start) * scale``. The transform of the result is that of the
    masses times ``sinc(k / size)**3``.
    """
    grid = np.zeros(size + 2)
    for i in range(place.size):
        position = (place[i] + start) * scale
        nearest = np.floor(position + 0.5)
        offset, node = position - nearest, int(nearest)
        if not 0 <= node < size:
            node %= size
        grid[node] += mass[i] * 0.5 * (0.5 - offset) ** 2
        grid[node + 1] += mass[i] * (0.75 - offset * offset)
        grid[node + 2] += mass[i] * 0.5 * (0.5 + offset) ** 2
    grid[size] += grid[0]
    grid[1] += grid[size + 1]
    return grid[1 : size + 1]


@compiled_above(30_000)
def _power(waves: np.ndarray, size: int, mirrored: bool) -> Floats:
    power = np.ones(waves.size)
    for k in range(1, waves.size):
        real, imaginary, angle = waves[k].real, waves[k].imag, np.pi * k / size
        square = 2 * real * real if mirrored else real * real + imaginary * imaginary
        power[k] = square * (angle / np.sin(angle)) ** 6
    return power


@compiled_above(30_000)
def damped(terms: Floats, spacing: float, order: int, time: float) -> float:
    """Return ``∫ terms(w) w^(2 order) exp(-time w²) dw / 2π`` over all w, from w >= 0."""
    total = 0.5 * terms[0] if order == 0 else 0.0
    # Successive values of a Gaussian differ by ratios that form a geometric sequence.
    ratio = np.exp(-time * spacing * spacing)
    bell, shrink = 1.0, ratio * ratio
    for k in range(1, terms.size):
        bell *= ratio
        ratio *= shrink
        if bell < 1e-18:
            break
        total += terms[k] * bell * ((k * spacing) ** (2 * order) if order else 1.0)
    return total * spacing / np.pi
