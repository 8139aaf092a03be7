"""Panels from densities on a grid and from draws. Each function takes many rows at once."""

from __future__ import annotations

import math
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_number, as_numbers, require_finite
from unmix.posterior.panels import Panels, normalised

# The Legendre series of the cubic with given end values and end slopes.
_HERMITE = np.array(
    [
        [1 / 2, -3 / 5, 0, 1 / 10],
        [1 / 2, 3 / 5, 0, -1 / 10],
        [1 / 12, -1 / 20, -1 / 12, 1 / 20],
        [-1 / 12, -1 / 20, 1 / 12, 1 / 20],
    ]
)


def as_support(support: Any) -> tuple[float, float]:
    """Return two finite numbers in increasing order."""
    if np.shape(support) != (2,):
        raise InputError(f"support must be a pair (low, high), not {support!r}.")
    low, high = as_number(support[0], "support"), as_number(support[1], "support")
    if low >= high:
        raise InputError(f"support must have low below high, not ({low:g}, {high:g}).")
    return low, high


def as_rows(values: Any, name: str) -> Floats:
    """Return a finite, non-empty array with one row a distribution."""
    rows = np.atleast_2d(as_numbers(values, name)).astype(np.float64, copy=False)
    if rows.ndim != 2 or rows.size == 0:
        raise InputError(f"{name} must hold rows of values, but has shape {rows.shape}.")
    require_finite(rows, name)
    return rows


def _as_masses(values: Any, name: str) -> Floats:
    rows = as_rows(values, name)
    top = rows.max(axis=1, keepdims=True)
    if rows.min() < 0 or top.min() == 0:
        raise InputError(f"{name} must be 0 or more everywhere, and above 0 somewhere.")
    return rows / top


def grid_panels(points: Any, density: Any) -> Panels:
    """Join the values by cubics, with slopes limited so that no piece goes negative."""
    y, x = _as_masses(density, "density"), as_rows(points, "points")
    if x.shape[1] != y.shape[1] or len(x) not in (1, len(y)) or x.shape[1] < 2:
        raise InputError(f"points has shape {x.shape} and density {y.shape}; pass a value a point.")
    width = x[:, 1:] - x[:, :-1]
    if width.min() <= 0:
        raise InputError("points must increase; sort them and remove repeats.")
    rise = (y[:, 1:] - y[:, :-1]) / width
    slope = np.empty(y.shape)
    slope[:, :-1], slope[:, -1] = rise, rise[:, -1]
    if x.shape[1] > 2:
        bend = (rise[:, 1:] - rise[:, :-1]) / (width[:, 1:] + width[:, :-1])
        slope[:, 1:-1] -= bend * width[:, 1:]
        slope[:, 0] -= bend[:, 0] * width[:, 0]
        slope[:, -1] += bend[:, -1] * width[:, -1]
    np.maximum(slope[:, :-1], y[:, :-1] * (-3 / width), out=slope[:, :-1])
    np.minimum(slope[:, 1:], y[:, 1:] * (3 / width), out=slope[:, 1:])
    square = width * width
    ends = [y[:, :-1] * width, y[:, 1:] * width, slope[:, :-1] * square, slope[:, 1:] * square]
    series = (np.array(ends).reshape(4, -1).T @ _HERMITE).reshape(len(y), -1, 4)
    return normalised(np.broadcast_to(x, y.shape).copy(), series)


def grid_moments(panels: Panels) -> tuple[Floats, Floats]:
    """Return each row's mean and variance, for panels with no power at their ends."""
    half = (panels.edges[:, 1:] - panels.edges[:, :-1]) / 2
    centre = panels.edges[:, :-1] + half
    mass, tilt, bend = panels.series[..., 0], panels.series[..., 1] / 3, panels.series[..., 2]
    mean = (mass * centre + tilt * half).sum(axis=1)
    centre -= mean[:, None]
    inner = half * (mass / 3 + bend * (2 / 15)) + 2 * tilt * centre
    return mean, (mass * centre * centre + half * inner).sum(axis=1)


@cache
def _knots(doublings: int) -> tuple[Floats, Floats]:
    """Return masses evenly spaced in the normal score, and the mass a step at each."""
    # The outermost pieces hold two to four draws' worth of mass.
    deepest = -NormalDist().inv_cdf(min(max(4 / 2**doublings, 1e-4), 0.25))
    reach = 1 + math.ceil(deepest / min(2.2 * 2 ** (-doublings / 5), 1.0))
    step = deepest / (reach - 1)
    scores = step * np.arange(-reach, reach + 1)
    masses = np.array([math.erfc(-score / math.sqrt(2)) / 2 for score in scores])
    masses[0], masses[-1] = 0, 1
    return masses, step * np.exp(-(scores**2) / 2) / math.sqrt(2 * math.pi)


def draw_panels(draws: Any, weights: Any, support: Any) -> tuple[Panels, Floats, Floats]:
    """Return panels through each row's quantiles, and the exact mean and variance of its draws."""
    low, high = as_support(support)
    x = as_rows(draws, "draws")
    size = x.shape[1]
    if weights is None:
        x = np.sort(x, axis=1)
        mean, variance = x.mean(axis=1), x.var(axis=1)
        effective = size
        masses, flow = _knots(size.bit_length())
        place = np.clip(masses * size - 0.5, 0, size - 1)
        index = place.astype(np.intp)
        knots = x[:, index] + (place - index) * (
            x[:, np.minimum(index + 1, size - 1)] - x[:, index]
        )
    else:
        w = _as_masses(weights, "weights")
        if w.shape[1] != size or len(w) not in (1, len(x)):
            raise InputError(f"weights has shape {w.shape} and draws {x.shape}; pass one a draw.")
        w = np.broadcast_to(w / w.sum(axis=1, keepdims=True), x.shape)
        mean = np.einsum("ij,ij->i", w, x)
        variance = np.einsum("ij,ij->i", w, (x - mean[:, None]) ** 2)
        effective = round(1 / np.einsum("ij,ij->i", w, w).mean())
        masses, flow = _knots(effective.bit_length())
        knots = np.array([_weighted_knots(*row, masses) for row in zip(x, w, strict=True)])
    slack = 1e-9 * (high - low)
    if knots.min() < low - slack or knots.max() > high + slack:
        raise InputError(f"draws fall outside the support [{low:g}, {high:g}]; widen it.")
    knots = np.clip(knots, low, high)
    _reach_end(knots, low, masses, effective)
    _reach_end(knots[:, ::-1], high, masses, effective)
    return _through_quantiles(knots, masses, flow), mean, variance


def _reach_end(knots: Floats, end: float, masses: Floats, draws: int) -> None:
    """Where draws pile up against an end, extend them to it, and level a bounded density there.

    The gaps between the last few draws are mostly noise, which would show as spikes in the density.
    """
    gaps = np.abs(knots - end)
    piled = gaps[:, 0] < gaps[:, 2] - gaps[:, 0]
    # Elsewhere one far draw of little weight must not spread the whole outer piece over its reach.
    outer, inner = knots[:, 0] - knots[:, 1], knots[:, 1] - knots[:, 2]
    stretched = (np.abs(outer) > 4 * np.abs(inner)) & (inner != 0)
    knots[stretched, 0] = (knots[:, 1] + 4 * inner)[stretched]
    knots[piled & ~stretched, 0] = end
    near = int(np.searchsorted(masses, min(200 / draws, 0.02)))
    far = min(int(np.searchsorted(masses, 4 * masses[near])), len(masses) - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        power = np.log(gaps[:, far] / gaps[:, near]) / math.log(masses[far] / masses[near])
    piled &= ~stretched & (gaps[:, 1] < gaps[:, 2] - gaps[:, 1]) & (power > 0.7) & (power < 1.3)
    knots[piled, :near] = end + (knots[piled, near, None] - end) * (masses[:near] / masses[near])


def _weighted_knots(draws: Floats, weights: Floats, masses: Floats) -> Floats:
    counted = np.flatnonzero(weights)
    order = counted[draws[counted].argsort()]
    return np.interp(masses, weights[order].cumsum() - weights[order] / 2, draws[order])


def _through_quantiles(knots: Floats, masses: Floats, flow: Floats) -> Panels:
    """Return a continuous, piecewise quadratic density with the given mass between knots."""
    width, mass = np.diff(knots, axis=1), np.diff(masses)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        mean_density = mass / width
        density = np.empty(knots.shape)
        # The geometric mean is exact both for normal draws and for exponential growth of the gaps.
        density[:, 1:-1] = flow[1:-1] / (np.sqrt(width[:, 1:]) * np.sqrt(width[:, :-1]))
        density[:, [1, -2]] = np.sqrt(mean_density[:, [0, -2]]) * np.sqrt(mean_density[:, [1, -1]])
        ceiling = 3 * np.minimum(mean_density[:, 1:], mean_density[:, :-1])
        density[:, 1:-1] = np.fmin(density[:, 1:-1], ceiling)
        density[:, 0] = np.maximum(2 * mean_density[:, 0] - density[:, 1], 0)
        density[:, -1] = np.maximum(2 * mean_density[:, -1] - density[:, -2], 0)
        left, right = density[:, :-1] * width, density[:, 1:] * width
    atom = ~np.isfinite(left + right)
    left, right = np.where(atom, mass, left), np.where(atom, mass, right)
    terms = [np.broadcast_to(mass, width.shape), (right - left) / 2, (right + left) / 2 - mass]
    return normalised(np.ascontiguousarray(knots), np.stack(terms, axis=-1))
