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
    order = np.argsort(-held, kind="stable")
    affordable = np.cumsum((high - low)[order]).searchsorted(size * curve.scale / 2)
    needed = np.cumsum(held[order]).searchsorted(0.998) + 1
    kept = np.sort(order[: min(max(affordable, needed), size // 2)])
    length = np.maximum((high - low)[kept], curve.scale)
    # Long tails get only part of the points; the rest follow the mass.
    by_mass = 0.0 if length.sum() <= size * curve.scale else 0.5
    claim = (1 - by_mass) * length / length.sum() + by_mass * held[kept] / held[kept].sum()
    ends = np.rint(np.cumsum(claim) * (size - 2 * kept.size))
    counts = 2 + np.diff(ends, prepend=0).astype(int)
    parts = []
    for run, count, extent in zip(kept, counts, length, strict=True):
        t = np.linspace(low[run], high[run], count)
        if by_mass and count > 16:
            inside = slice(first[run], last[run] + 1)
            below = np.interp(t, values[inside], np.cumsum(mass[inside]) / held[kept].sum())
            ruler = (t - t[0]) / length.sum() + below if extent > 4 * pad else t
            t = np.interp(np.linspace(ruler[0], ruler[-1], count), ruler, t)
        parts.append(t)
    return np.concatenate(parts)
