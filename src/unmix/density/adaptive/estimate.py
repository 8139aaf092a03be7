"""Lay the data on a grid, adapt the smoothing, and give the result as a curve."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from unmix._checks import Floats
from unmix.density.adaptive.bands import START, adapt, bell, positive
from unmix.density.adaptive.warp import Warp
from unmix.density.bandwidth.points import Points, spread_of
from unmix.density.bandwidth.spectrum import fast_length, spread_on_grid
from unmix.density.bandwidth.ties import untie
from unmix.density.curve import Curve
from unmix.density.periodic import wrap
from unmix.density.pieces import Pieces, fit

_NODES = 4  # a bandwidth
_MOST_NODES = 2**16
_MARGIN = 7.0  # standard deviations of the widest kernel
_MOST_LEVELS = 8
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
        values = adapt(density, waves, frequency, free.noise / tilt, levels) * tilt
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
    spread = spread_of(points).robust if values.size > 1 else h
    candidates = values[np.cumsum(points.mass).searchsorted(_QUANTILES)]
    length = 1e6 * (bounds[1] - bounds[0]) if periodic else max(4 * spread, 12 * h)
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
    width, logs = min(3.0, span / 4), np.zeros(nodes.size)
    for wall, rows, grid in zip(walls, (place, span - place), (nodes, span - nodes), strict=True):
        near = points.mass * bell(rows / width)
        held = float(near.sum())
        if wall and held > points.noise:
            slope = (float(near @ rows) / (held * width) - math.sqrt(2 / math.pi)) / (
                1 - 2 / math.pi
            )
            slope *= slope**2 / (slope**2 + 2 * points.noise / held)
            logs += min(max(2 * slope, -2.0), 2.0) * (np.tanh(grid / (2 * width)) - 1)
    return np.exp(logs)


class AdaptiveCurve(Curve):
    """A cubic spline with positive coefficients in the warped variable, of mass 1."""

    def __init__(
        self,
        points: Points,
        h: float,
        warp: Warp,
        ends: tuple[float, float],
        coef: Floats,
        bounds: tuple[float, float],
        periodic: bool,
    ) -> None:
        self._points, self._warp, self._ends, self._periodic = points[:2], warp, ends, periodic
        self._count = coef.size - 3
        self._step = (ends[1] - ends[0]) / self._count
        masses = (coef[:-3] + 11 * (coef[1:-2] + coef[2:-1]) + coef[3:]) / 24
        self._coef = coef / masses.sum()
        self.support, self.scale = bounds, h / 2
        # Pictures go on until a ten-thousandth of a percent of the mass is left.
        faint = np.cumsum(masses).searchsorted(masses.sum() * np.array([1e-6, 1 - 1e-6]))
        outer = warp.backward(ends[0] + self._step * np.array([0, *faint, self._count]))
        first, last = points.values[0], points.values[-1]
        self.margin = float(max(first - outer[1], outer[2] - last, h))
        self.reach = float(max(first - outer[0], outer[3] - last, self.margin))

    @property
    def points(self) -> tuple[Floats, Floats]:
        """The data."""
        return self._points

    def fold(self, t: Floats) -> Floats:
        """Wrap periodic points into the bounds."""
        return wrap(t, self.support) if self._periodic else t

    def signed(self, t: Floats) -> Floats:
        """Return the density."""
        spline, stretch, fall = self._factors(t)
        return spline / stretch / self._step * np.exp(fall)

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the density, which is finite within the bounds."""
        spline, stretch, fall = self._factors(t)
        return np.log(spline) - np.log(stretch) - math.log(self._step) + fall

    def _factors(self, t: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the spline, dx/du, and the log of a Gaussian fall beyond the grid."""
        t = self.fold(t)
        u, stretch = self._warp.forward(t)
        place = (u - self._ends[0]) / self._step
        inside = np.clip(place, 0, self._count)
        fall = -0.5 * ((place - inside) / (_NODES * START)) ** 2
        fall[(t < self.support[0]) | (t > self.support[1])] = -np.inf
        node = np.minimum(inside.astype(np.intp), self._count - 1)
        v, coef = inside - node, self._coef
        a, b, c, d = coef[node], coef[1:][node], coef[2:][node], coef[3:][node]
        cubic = 3 * (c - a) + v * (3 * (a + c) - 6 * b + v * (d - a + 3 * (b - c)))
        return (a + 4 * b + c + v * cubic) / 6, stretch, fall

    @cached_property
    def pieces(self) -> Pieces:
        """One polynomial between each two knots."""
        knots = self._warp.backward(np.linspace(*self._ends, self._count + 1))
        knots = np.unique(np.clip(knots, *self.support))
        return fit(self.signed, knots[:-1], knots[1:])
