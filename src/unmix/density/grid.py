"""Where to evaluate an estimate so that a picture or a trapezoid sum of it is right."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.density.curve import Curve, runs


def span(curve: Curve) -> tuple[float, float]:
    """Return the range of the data with a margin, within the bounds."""
    low, high = curve.extent
    return max(low - curve.margin, curve.support[0]), min(high + curve.margin, curve.support[1])


def is_resolved(curve: Curve, step: float, size: int) -> bool:
    """Tell whether `size` points, `step` apart, show the bulk of the data."""
    if step <= curve.scale:
        return True
    values, mass = curve.points
    quantiles = values[np.cumsum(mass).searchsorted(np.linspace(0.025, 0.975, 20))]
    # A gap between clusters is one long interval between quantiles; the median ignores it.
    return bool(20 * np.median(np.diff(quantiles)) + 4 * curve.scale >= step * size / 8)


def uneven_grid(curve: Curve, size: int) -> Floats:
    """Return ascending points that skip empty stretches and are densest where the mass is.

    Each stretch begins and ends where the estimate has died away, so that a line across a gap
    encloses no area. Where points are too few, the lightest stretches are left out.
    """
    values, mass = curve.points
    pad = min(curve.reach, 2 * curve.margin) * 1.001
    first, last = runs(values, 2.01 * pad)
    low = np.maximum(values[first] - pad, curve.support[0])
    high = np.minimum(values[last] + pad, curve.support[1])
    held = np.add.reduceat(mass, first)
    # Floats cannot trace a peak at a code for "missing" such as 1e30.
    traced = np.spacing(np.abs(low)) < curve.scale
    if traced.any():
        first, last, low, high, held = (part[traced] for part in (first, last, low, high, held))
    order = np.argsort(-held, kind="stable")
    affordable = np.cumsum((high - low)[order]).searchsorted(size * curve.scale / 2)
    needed = np.cumsum(held[order]).searchsorted(0.998 * held.sum()) + 1
    kept = np.sort(order[: min(max(affordable, needed), size // 2)])
    length = np.maximum((high - low)[kept], curve.scale)
    # Long tails get only part of the points; the rest follow the mass.
    by_mass = 0.0 if length.sum() <= size * curve.scale else 0.5
    claim = (1 - by_mass) * length / length.sum() + by_mass * held[kept] / held[kept].sum()
    parts = []
    if curve.reach > 4 * pad and kept.size > 1:
        parts = [_across_gaps(high[kept[:-1]], low[kept[1:]], pad, (size - 2 * kept.size) // 4)]
    ends = np.rint(np.cumsum(claim) * (size - 2 * kept.size - sum(map(len, parts))))
    counts = 2 + np.diff(ends, prepend=0).astype(int)
    for run, count, extent in zip(kept, counts, length, strict=True):
        t = np.linspace(low[run], high[run], count)
        if by_mass and count > 16:
            inside = slice(first[run], last[run] + 1)
            below = np.interp(t, values[inside], np.cumsum(mass[inside]) / held[kept].sum())
            ruler = (t - t[0]) / length.sum() + below if extent > 4 * pad else t
            t = np.interp(np.linspace(ruler[0], ruler[-1], count), ruler, t)
        parts.append(t)
    return np.sort(np.concatenate(parts))


def _across_gaps(starts: Floats, stops: Floats, pad: float, most: int) -> Floats:
    """Return points ever further apart from both ends of each gap, for a long-tailed kernel."""
    count = min(most // (2 * starts.size), 64)
    growth = 1 + (stops - starts)[:, None] / (2 * pad)
    steps = pad * (growth ** (np.arange(1, count + 1) / (count + 1)) - 1)
    return np.append(starts[:, None] + steps, stops[:, None] - steps)
