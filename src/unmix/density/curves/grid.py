"""Where to evaluate an estimate so that a picture or a trapezoid sum of it is right."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from unmix._checks import Floats
from unmix.density.curves.curve import Curve, KernelSum, Spline, evenly, ragged_range, runs
from unmix.numerics.quadrature import bisect

LARGEST = 2**26
_USUAL = 1024  # points; with fewer, the choice of even spacing is that of this many
_FEWEST_CHECKED = 256  # points, under which a grid is a sketch and need not hold the mass
_TOLERANCE = 0.005  # of the mass
_ROUNDS = 8
_WIDE = 1e6  # the range over the shortest step between knots, beyond which the long ones are split
_HEAVIEST_STEP = 0.025  # the most mass between two points of an even grid

_Grid = tuple[Floats, Floats]
_Scaler = Callable[[Floats, Floats], Floats]  # from points and `signed` there to the density


def lay_out(curve: Curve, size: int, pdf: _Scaler, *, periodic: bool) -> _Grid:
    """Return `size` points and the density there."""
    if not isinstance(curve, KernelSum):
        assert isinstance(curve, Spline)
        return _of_spline(curve, size, pdf, periodic)
    t, values = plain_grid(curve, size, pdf, periodic=periodic)
    if t.item(-1) - t.item(0) > (size - 1) * curve.scale:
        return mended(curve, (t, values), pdf)
    return t, values


def _of_spline(curve: Spline, size: int, pdf: _Scaler, periodic: bool) -> _Grid:
    """Return even points if they trace the curve, and else points that follow its knots."""
    knots, heights = curve.outline
    first, last = curve.support if periodic else (knots.item(0), knots.item(-1))
    step = (last - first) / (max(size, _USUAL) - 1)
    if heights.max() * step <= _HEAVIEST_STEP:
        t = evenly(first, last, max(size, _USUAL))
        values = pdf(t, curve.signed(t))
        if abs(step * (values.sum() - (values[0] + values[-1]) / 2) - 1) <= _TOLERANCE / 5:
            if size >= _USUAL:
                return t, values
            t = evenly(first, last, size)
            return t, pdf(t, curve.signed(t))
    steps = knots[1:] - knots[:-1]
    if knots[-1] - knots[0] > _WIDE * steps.min():
        knots = curve.breaks[(curve.breaks >= knots[0]) & (curve.breaks <= knots[-1])]
        heights, steps = curve.signed(knots), np.diff(knots)
    # Half of the points share the error of the trapezoid rule equally.
    bulge = np.abs(curve.signed(knots[:-1] + steps / 2) - (heights[:-1] + heights[1:]) / 2)
    ruler = np.zeros(knots.size)
    np.cbrt(bulge * steps).cumsum(out=ruler[1:])
    ruler += evenly(0.0, ruler.item(-1) or 1.0, ruler.size)
    t = np.interp(evenly(0.0, ruler.item(-1), size), ruler, knots)
    return t, pdf(t, curve.signed(t))


def span(curve: Curve) -> tuple[float, float]:
    """Return the range of the data with a margin, within the bounds."""
    if not isinstance(curve, KernelSum):
        assert isinstance(curve, Spline)
        knots = curve.outline[0]
        return knots.item(0), knots.item(-1)
    low, high = curve.extent
    return max(low - curve.margin, curve.support[0]), min(high + curve.margin, curve.support[1])


def is_resolved(curve: KernelSum, step: float, size: int) -> bool:
    """Tell whether `size` points, `step` apart, show the bulk of the data."""
    if step <= curve.scale:
        return True
    quantiles = curve.points[0][curve.below.searchsorted((np.arange(20) + 0.5) / 20)]
    widths, length = np.sort(np.diff(quantiles)), step * min(size, _USUAL)
    # A gap between clusters is one long interval between quantiles; the median ignores it.
    bulk, peak = 20 * widths[9] + 4 * curve.scale, widths[0] + 2 * curve.scale
    return bool(bulk >= length / 8 and peak >= 2 * length / _USUAL)


def plain_grid(curve: KernelSum, size: int, pdf: _Scaler, *, periodic: bool) -> _Grid:
    """Return points laid out by where the data lie, and the density there."""
    first, last = curve.support if periodic else span(curve)
    if periodic:
        t = np.linspace(first, last, size)
    elif is_resolved(curve, (last - first) / (size - 1), size):
        t, values = curve.even_grid(first, last, size)
        return t, pdf(t, values)
    else:
        t = uneven_grid(curve, size)
    return t, pdf(t, curve.signed(t))


def mended(curve: KernelSum, best: _Grid, pdf: _Scaler) -> _Grid:
    """Return a grid as it is if its trapezoid sum is near 1, and else the best of other layouts."""

    def miss(grid: _Grid) -> float:
        return abs(float(np.trapezoid(grid[1], grid[0])) - 1)

    size = best[0].size
    if size >= _FEWEST_CHECKED and miss(best) > _TOLERANCE:
        first = best[0]
        for t in _layouts(curve, size):
            best = min(best, (t, pdf(t, curve.roughly(t))), key=miss)
            if miss(best) <= _TOLERANCE:
                break
        if best[0] is not first:
            return best[0], pdf(best[0], curve.signed(best[0]))
    return best


def _layouts(curve: KernelSum, size: int) -> Iterator[Floats]:
    """Yield ever costlier layouts."""
    yield uneven_grid(curve, size)
    t = _by_mass(curve, size)
    for _ in range(_ROUNDS):
        t = _towards_averages(curve, t)
        yield t


def uneven_grid(curve: KernelSum, size: int) -> Floats:
    """Return ascending points that skip empty stretches and are densest where the mass is.

    Each stretch begins and ends where the estimate has died away, so that a line across a gap
    encloses no area. Where points are too few, the lightest stretches are left out.
    """
    values, mass = curve.points
    pad = 1.001 * (curve.reach if curve.reach < 4 * curve.margin else 2 * curve.margin)
    first, last = runs(values, 2.01 * pad)
    low = np.maximum(values[first] - pad, curve.support[0])
    high = np.minimum(values[last] + pad, curve.support[1])
    held = curve.below[last] - curve.below[first] + mass[first]
    # Floats cannot trace a peak at a code for "missing" such as 1e30.
    traced = np.spacing(np.abs(low)) < curve.scale
    if traced.any():
        low, high, held = low[traced], high[traced], held[traced]
    order = np.argsort(-held, kind="stable")
    affordable = np.cumsum((high - low)[order]).searchsorted(size * curve.scale / 2)
    needed = np.cumsum(held[order]).searchsorted(0.998 * held.sum()) + 1
    kept = np.sort(order[: min(max(affordable, needed), size // 2)])
    length = np.maximum((high - low)[kept], curve.scale)
    # Long tails get only part of the points; the rest follow the mass.
    by_mass = 0.0 if length.sum() <= size * curve.scale else 0.5
    claim = (1 - by_mass) * length / length.sum() + by_mass * held[kept] / held[kept].sum()
    parts = []
    if curve.reach > pad and kept.size > 1:
        parts = [_across_gaps(high[kept[:-1]], low[kept[1:]], pad, (size - 2 * kept.size) // 4)]
    ends = np.rint(np.cumsum(claim) * (size - 2 * kept.size - sum(map(len, parts))))
    counts = 2 + np.diff(ends, prepend=0).astype(int)
    run, place = ragged_range(counts)
    share = place / (counts - 1)[run]
    t = low[kept][run] + (high - low)[kept][run] * share
    if by_mass:
        ruler = run + share * (length / length.sum())[run] + np.interp(t, values, curve.below)
        stops = np.cumsum(counts)
        marks = ruler[stops - counts][run] * (1 - share) + ruler[stops - 1][run] * share
        t = np.where((length > 4 * pad)[run], np.interp(marks, ruler, t), t)
    return np.sort(np.concatenate([t, *parts])) if parts else t


def _across_gaps(starts: Floats, stops: Floats, pad: float, most: int) -> Floats:
    """Return points ever further apart from both ends of each gap, for a long-tailed kernel."""
    count = min(most // (2 * starts.size), 64)
    growth = 1 + (stops - starts)[:, None] / (2 * pad)
    steps = pad * (growth ** (np.arange(1, count + 1) / (count + 1)) - 1)
    return np.append(starts[:, None] + steps, stops[:, None] - steps)


def _by_mass(curve: KernelSum, size: int) -> Floats:
    """Return points of which half follow the mass and half a power of it that favours tails."""
    values, mass = curve.points
    low, high = np.clip(np.add(curve.extent, [-curve.reach, curve.reach]), *curve.support)
    places, below = np.r_[low, values, high], np.r_[0.0, curve.below - mass / 2, 1.0]
    tails = np.cbrt(np.diff(places) * np.diff(below) ** 2)
    tails = np.minimum(tails, np.quantile(tails, 0.99) * max(tails.size / 100, 1))
    ruler = below + np.r_[0.0, np.cumsum(tails)] / tails.sum()
    return np.interp(np.linspace(0, 2, size), ruler, places)


def _towards_averages(curve: KernelSum, t: Floats) -> Floats:
    """Move points for an estimate with more peaks than there are points to trace them.

    A point dropped among such peaks hits or misses one by chance. So each moves, by under half a
    step, to a flank where the estimate equals its own local average.
    """
    values, mass = curve.points
    middles = t[:-1] / 2 + t[1:] / 2
    wide = np.flatnonzero(np.diff(middles) > 2 * curve.scale)
    at, left, right = t[wide + 1, None], middles[wide, None], middles[wide + 1, None]
    # Each row's mass is shared between the two points around it.
    places = values
    if not curve.proper:
        places, mass = curve.positive.quadrature()
        mass = mass * curve.positive.mass
    node, part = np.divmod(np.interp(places, t, np.arange(t.size)), 1)
    nodes = np.r_[node, node + 1].astype(np.intp)
    held = np.bincount(nodes, np.r_[mass * (1 - part), mass * part], t.size)
    average = held[wide + 1] / (right - left)[:, 0]
    # Look on the nearest rows, between them, and across the step.
    rows = values[np.clip(values.searchsorted(at) + np.arange(-3, 3), 0, values.size - 1)]
    across = left + (right - left) * np.linspace(0, 1, 9)
    probes = np.hstack([at, rows, rows[:, :-1] / 2 + rows[:, 1:] / 2, across]).clip(left, right)
    over = curve.roughly(probes.ravel()).reshape(probes.shape) > average[:, None]
    crossed = over != over[:, :1]
    nearest = np.where(crossed, np.abs(probes - at), np.inf).argmin(axis=1)
    k = np.flatnonzero(crossed.any(axis=1))
    moved = t.copy()
    moved[wide[k] + 1] = bisect(
        lambda t: (curve.roughly(t) > average[k]) == over[k, 0], at[k, 0], probes[k, nearest[k]]
    )
    return moved
