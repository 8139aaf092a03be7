"""The local maxima of a posterior's density."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from unmix._checks import Floats, Ints

# Each window holds this much of the mass: some hundreds of draws, so its height is good to 7%.
_WINDOW = 0.1
_NOISE = 0.3  # of the highest peak: three standard errors of a difference of two such heights
_ZOOM = np.linspace(0, 1, 33)


def density_modes(
    pdf: Callable[[Floats], Floats], points: Floats, median: float, prominence: float
) -> Floats:
    """Find the peaks among ascending points that resolve the density, and close in on each."""
    with np.errstate(divide="ignore", over="ignore"):
        heights = pdf(points)
        unit = heights.max() if heights.max() < np.inf else heights[points >= median][0]
        found = []
        for first, last in _peaks(heights / unit, prominence):
            if last - first > 1:
                found.append((points[first] + points[last]) / 2)  # the middle of a flat top
                continue
            low, high = points[max(first - 1, 0)], points[min(last + 1, len(points) - 1)]
            for _ in range(6):
                trial = np.minimum(low + (high - low) * _ZOOM, high)
                best = int(pdf(trial).argmax())
                low, high = trial[max(best - 1, 0)], trial[min(best + 1, len(trial) - 1)]
            found.append(trial[best])
    return np.array(found)


def draw_modes(ppf: Callable[[Floats], Floats], prominence: float) -> Floats:
    """Find the peaks of a distribution of draws, where windows of equal mass are narrowest.

    The density through the draws' quantiles has bumps of their noise, which the windows average
    out (Venter 1967, On estimation of the mode, Annals of Mathematical Statistics 38).
    """
    masses = np.linspace(0, 1, 201)
    low, high = np.maximum(masses - _WINDOW / 2, 0), np.minimum(masses + _WINDOW / 2, 1)
    heights = (high - low) / np.maximum(ppf(high) - ppf(low), 1e-300)
    peaks = _peaks(heights / heights.max(), max(prominence, _NOISE))
    return ppf(masses[peaks].mean(axis=1))


def _peaks(heights: Floats, prominence: float) -> Ints:
    """Return the first and last place of each top, one a row. The ends may be tops."""
    from scipy.signal import find_peaks

    # Rounding levels a flat top, each of whose ripples would otherwise be the highest peak.
    levelled = np.pad(np.nan_to_num(heights.round(9)), 1)
    tops = find_peaks(levelled, prominence=prominence, plateau_size=1)[1]
    return np.column_stack([tops["left_edges"], tops["right_edges"]]) - 1
