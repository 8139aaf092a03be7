"""Which stretch of an axis to show, so that outliers do not squeeze the bulk into a line."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from unmix._checks import Floats

Quantiles = Callable[[Floats], Any]

# A tail is shown as far as the smallest of these masses that lies within the matching number of
# central widths. The more rows a far cluster holds, the further the axis goes for it.
_TAILS = np.array([0.0002, 0.002, 0.005, 0.02, 0.1])
_REACHES = np.array([1.5, 2.5, 4.0, 15.0, np.inf])
_ENOUGH_ROWS = 20_000


def view(laws: Iterable[Quantiles]) -> tuple[float, float]:
    """Return a range that shows the bulk of every distribution."""
    ends = []
    for quantiles in laws:
        found = quantiles(np.concatenate([_TAILS, 1 - _TAILS])).reshape(2, -1)
        centre = found[:, -1:]
        width = np.ptp(centre) or np.ptp(found[:, -2]) or np.ptp(found) or 1.0
        ends.append(found[[0, 1], (np.abs(found - centre) <= _REACHES * width).argmax(axis=1)])
    return float(np.min(ends)), float(np.max(ends))


def padded(low: float, high: float, *, share: float = 0.05) -> tuple[float, float]:
    """Widen a range, or make one around a single value."""
    margin = share * (high - low) or share * abs(low) or share
    return low - margin, high + margin


def of_rows(values: Floats, weights: Floats) -> Quantiles:
    """Return the quantile function of weighted rows; of an even pick of them, if they are many."""
    step = len(values) // _ENOUGH_ROWS + 1
    order = np.argsort(values[::step])
    ascending, below = values[::step][order], np.cumsum(weights[::step][order])
    return lambda q: ascending[np.minimum(below.searchsorted(q * below[-1]), len(below) - 1)]


def of_curve(x: Floats, height: Floats) -> Quantiles:
    """Return the quantile function of a density given at ascending points."""
    below = np.append(0, np.cumsum(np.diff(x) * (height[1:] + height[:-1])))
    return lambda q: np.interp(q * below[-1], below, x)


def suits_log(laws: Iterable[Quantiles]) -> bool:
    """Tell whether values are positive, and far better spread out on a logarithmic axis.

    Antibody levels are the type: one group in a spike near 0, the other spread over a hundred
    times that.
    """
    found = np.array([quantiles(np.array([0.005, 0.25, 0.75, 0.995])) for quantiles in laws])
    if found.min() <= 0:
        return False
    linear, log = (np.min(q[:, 2] - q[:, 1]) / (np.ptp(q) or 1) for q in (found, np.log(found)))
    return bool(linear < 0.05 and log > 2.5 * linear)


def off_axis(share: float, what: str) -> str:
    """Say how much a picture leaves out, unless that is next to nothing."""
    if share < 0.00095:
        return ""
    return f"Beyond the axis: {100 * share:.2g}% of {what}"
