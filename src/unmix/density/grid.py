"""Where to evaluate an estimate so that a picture or a trapezoid sum of it is right."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.density.curve import Curve, ragged_range, runs


def span(curve: Curve) -> tuple[float, float]:
    """Return the range of the data with a margin, within the bounds."""
    low, high = curve.extent
    return max(low - curve.margin, curve.support[0]), min(high + curve.margin, curve.support[1])


def is_resolved(curve: Curve, step: float, size: int) -> bool:
    """Tell whether `size` points, `step` apart, show the bulk of the data."""
    if step <= curve.scale:
        return True
    quantiles = curve.points[0][curve.below.searchsorted((np.arange(20) + 0.5) / 20)]
    # A gap between clusters is one long interval between quantiles; the median ignores it.
    return bool(20 * np.sort(np.diff(quantiles))[9] + 4 * curve.scale >= step * size / 8)


def uneven_grid(curve: Curve, size: int) -> Floats:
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
