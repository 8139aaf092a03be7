"""Lay the data on a grid, adapt the smoothing, and give the result as a curve."""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix.density.adaptive.bands import START, Gridded, adapt, bell, positive
from unmix.density.adaptive.spline import AdaptiveCurve
from unmix.density.adaptive.warp import Warp
from unmix.density.bandwidth.points import Points, spread_of
from unmix.density.bandwidth.spectrum import fast_length, spread_on_grid
from unmix.density.bandwidth.ties import untie
from unmix.density.curve import Curve

_NODES = 4  # a bandwidth
_MOST_NODES = 2**16
_MARGIN = 7.0  # standard deviations of the widest kernel
_EDGE = 1.5  # bandwidths over which the slope at a bound is measured
_RAMP = 1.5  # the length of the tilt, over that
_MOST_LEVELS = 10
# The median first, so that it is always a centre of the warp.
_QUANTILES = np.array([8, 4, 12, 2, 6, 10, 14, 1, 3, 5, 7, 9, 11, 13, 15]) / 16


def fit_adaptive(
    points: Points,
    bandwidth: float,
    *,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    periodic: bool = False,
) -> Curve:
    """Return one proper density whose features may be a quarter of `bandwidth` wide, or broad."""
    h = min(bandwidth, 4 * (bounds[1] - bounds[0]))
    warp, levels, margin = _lay_out(points, h, bounds, periodic)
    ends = warp.forward(np.array([bounds[0], points.values[0], points.values[-1], bounds[1]]))[0]
    walls = bool(ends[1] - margin < ends[0]), bool(ends[2] + margin > ends[3])
    low = float(ends[0] if walls[0] or periodic else ends[1] - margin)
    high = float(ends[3] if walls[1] or periodic else ends[2] + margin)
    mirrored = any(walls) and not periodic
    span = (high - low) / h
    count = fast_length(span * _NODES)
    size = 2 * count if mirrored else count
    turns = np.arange(size // 2 + 1) / size
    frequency = turns * (2 * math.pi * count / span)
    # Undo the quadratic spline that puts rows on the grid and the cubic that reads it.
    sharpen = np.sinc(turns) ** -7

    def place_of(values: Floats) -> Floats:
        return (warp.forward(values)[0] - low) / h

    def on_grid(place: Floats, mass: Floats) -> Floats:
        grid = spread_on_grid(place, mass, 0.0, count / span, size) * (count / span)
        return grid + np.roll(grid[::-1], 1) if mirrored else grid

    free, atoms, step, discrete = untie(points)
    values = np.zeros(size)
    if not discrete:
        place, mass, tilt = place_of(free.values), free.mass, np.ones(1)
        if mirrored:
            nodes = np.minimum(np.arange(size), size - np.arange(size)) * (span / count)
            tilt = _tilt(place, free, nodes, span, walls)
            mass = mass / np.interp(place, nodes[: count + 1], tilt[: count + 1])
        density = on_grid(place, mass)
        # Rounded data say nothing of frequencies beyond pi over the step.
        waves = np.fft.rfft(density) * (sharpen * bell((frequency * (step / h / 3.3)) ** 4))
        values = adapt(Gridded(size, waves, frequency, free.noise / tilt), levels) * tilt
    if atoms:
        # Sharpening would only ring around an atom, so it keeps the plain kernel.
        where, share = (points.values, points.mass) if discrete else np.array(atoms).T.copy()
        waves = np.fft.rfft(on_grid(place_of(where), share)) * sharpen * bell(frequency)
        values = positive(values * (1 - share.sum()) + np.fft.irfft(waves, size))
    coef = values[np.arange(-1, count + 2) % size]
    if mirrored:
        # Carry the slope through the bounds, which mirroring has flattened.
        coef[0], coef[-1] = coef[1] ** 2 / coef[2], coef[-2] ** 2 / coef[-3]
    return AdaptiveCurve(points, h, warp, (low, high), coef, bounds, periodic)


def _lay_out(
    points: Points, h: float, bounds: tuple[float, float], periodic: bool
) -> tuple[Warp, int, float]:
    """Return the gentlest warp that fits the grid, the start's number of widths, and a margin."""
    values = points.values
    spread = spread_of(points).local if values.size > 1 else h
    candidates = values[np.cumsum(points.mass).searchsorted(_QUANTILES)]
    length = 1e6 * (bounds[1] - bounds[0]) if periodic else max(4 * spread, 40 * h)
    ends = np.array(bounds) if periodic else values[[0, -1]]
    while True:
        warp = Warp.around(candidates, length)
        widest = min(length / 3, 4 * spread / 3)
        levels = min(1 + int(math.log2(max(widest / (START * h), 1.0))), _MOST_LEVELS)
        margin = _MARGIN * START * 2 ** (levels - 1) * h
        first, last = warp.forward(ends)[0].tolist()
        if (last - first + 2 * margin) * _NODES <= _MOST_NODES * h or length <= 12 * h:
            return warp, levels, margin
        length = max(length / 4, 12 * h)


def _tilt(
    place: Floats, points: Points, nodes: Floats, span: float, walls: tuple[bool, bool]
) -> Floats:
    """Return a factor with the data's relative slope at each bound, and near 1 elsewhere.

    The density over this factor is level at the bound, so its mirror image has no corner there.
    """
    width, tilt = min(_EDGE, span / 4), np.ones(nodes.size)
    for wall, rows, grid in zip(walls, (place, span - place), (nodes, span - nodes), strict=True):
        near = points.mass * bell(rows / width)
        held = float(near.sum())
        if not wall or held <= points.noise:
            continue
        # The mean distance of nearby rows, over what a level density gives, shrunk if in doubt.
        excess = float(near @ rows) / (held * width) * math.sqrt(math.pi / 2) - 1
        excess *= excess**2 / (excess**2 + 0.5 * points.noise / held)
        slope = excess * math.sqrt(math.pi / 2) / (math.pi / 2 - 1)
        ramp = np.tanh(grid / (_RAMP * width))
        if excess < 0:
            tilt *= np.exp(max(_RAMP * slope, -2.0) * (ramp - 1))
        else:
            # A rise is taken as a line, since the density may start from 0.
            rise = _RAMP * slope / max(1 - excess / (math.pi / 2 - 1), 0.2)
            tilt *= (1 + rise * ramp) / (1 + rise)
    return tilt
