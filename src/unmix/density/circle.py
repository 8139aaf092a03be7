"""Places on a circle, given by two bounds that are joined."""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats

_NO_DIRECTION = 1e-9  # the length of a mean resultant that is only rounding


def wrap(t: Floats, bounds: tuple[float, float]) -> Floats:
    """Move each point by whole periods into the bounds; those inside stay as they are."""
    low, high = bounds
    return np.where((t < low) | (t > high), low + (t - low) % (high - low), t)


def cut_of(values: Floats, mass: Floats, bounds: tuple[float, float]) -> float:
    """Return the place opposite the mean direction; the lower bound if there is no direction."""
    low, period = bounds[0], bounds[1] - bounds[0]
    resultant = np.exp((values - low) * (2j * math.pi / period)) @ mass
    if abs(resultant) <= _NO_DIRECTION * mass.sum():
        return low
    return low + period * float((np.angle(resultant) / (2 * math.pi) + 0.5) % 1)
