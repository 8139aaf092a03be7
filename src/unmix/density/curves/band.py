"""A simultaneous confidence band for the true density.

An estimate's own bias is as large as its noise, so a band of noise around it would miss at every
peak. This one is centred on a local quadratic fit at the same bandwidth, whose bias is of higher
order, at a boundary too, and takes that fit's larger variance.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from unmix._checks import Floats
from unmix.density.curves.local import NEAR, local_moments, normal_moments
from unmix.density.summary.cells import gather, power_of_two

_FEW_POINTS = 2000  # more are put in cells first


class _Edges(NamedTuple):
    points: Any
    low: Floats
    high: Floats


class Band(_Edges):
    """Ascending `points`, and the least and greatest plausible density at each: `low` and `high`.

    It unpacks as those three arrays. `assumes` says in words when it holds.

    Examples
    --------
    >>> import unmix
    >>> band = unmix.kde([1.0, 2.0, 4.0], bandwidth=1).band()
    >>> points, low, high = band
    >>> band.assumes
    'independent rows, and no peak too narrow for this many rows to reveal'
    """

    chain = False

    @property
    def assumes(self) -> str:
        """What must be true for the band to hold."""
        rows = "one well-mixed chain" if self.chain else "independent rows"
        return f"{rows}, and no peak too narrow for this many rows to reveal"

    def __str__(self) -> str:
        hint = "" if self.chain else " For rows that each depend on the last, pass chain=True."
        return f"Confidence band at {self.low.size:,} points. It assumes {self.assumes}.{hint}"

    __repr__ = __str__


def confidence_band(
    points: tuple[Floats, Floats],
    bounds: tuple[float, float],
    t: Floats,
    h: float,
    size: float,
    weighing: tuple[Floats, Floats] | None,
    level: float,
    *,
    periodic: bool,
) -> tuple[Floats, Floats]:
    """Return the band's ends at `t`, for a Gaussian bandwidth `h` and `size` effective rows."""
    values, mass = points
    if values.size > _FEW_POINTS:
        values, mass = gather(values, power_of_two(h / 4), mass).points()
    low, high = bounds
    if periodic:
        h = min(h, high - low)
        turns = math.ceil(NEAR * h / (high - low))
        values = np.add.outer(np.arange(-turns, turns + 1) * (high - low), values).ravel()
        mass, low, high = np.tile(mass, 2 * turns + 1), -math.inf, math.inf
    h = min(h, high - low)
    ends = (low - t) / h, (high - t) / h
    hankel = np.add.outer(np.arange(3), np.arange(3))
    equivalent = np.linalg.inv(normal_moments(*ends, 5)[:, hankel])[:, 0]
    centre = np.maximum((equivalent * local_moments(values, mass, t, h, 3)).sum(axis=1), 0.0)
    squares = normal_moments(ends[0] * math.sqrt(2), ends[1] * math.sqrt(2), 5)
    squares /= 2 * math.sqrt(math.pi) * math.sqrt(2) ** np.arange(5)
    # The variance of the centre, for each unit of true density.
    noise = np.einsum("ti,tij,tj->t", equivalent, squares[:, hankel], equivalent) / (size * h)
    if weighing is not None:
        noise *= _local_weight(*weighing, t)
    length = np.minimum(np.diff(t), 2 * NEAR * h).sum() / h
    half = _critical_value(length, level) * np.sqrt(noise) / 2
    # Counts are skewed: the root scale suits the lower end and the score interval the upper.
    return np.maximum(np.sqrt(centre) - half, 0.0) ** 2, (half + np.sqrt(centre + half**2)) ** 2


def _local_weight(values: Floats, weights: Floats, t: Floats) -> Floats:
    """Return ``sum(w²) / sum(w)`` among the rows next to each point, over that of all rows."""
    order = values.argsort()
    window = np.ones(math.ceil(2 * math.sqrt(order.size)) // 2 | 1)
    ratio = np.convolve(weights[order] ** 2, window, "same") / np.convolve(
        weights[order], window, "same"
    )
    return np.interp(t, values[order], ratio) * weights.sum() / (weights @ weights)


def _critical_value(length: float, level: float) -> float:
    """Solve Rice's formula for the height that noise stays under along `length` bandwidths."""
    # The kernel (3 - u²) φ(u) / 2 has R(K') / R(K) = 55 / 54.
    crossings = length * math.sqrt(55 / 54) / math.pi
    heights = np.linspace(10.0, 0.0, 1001)
    risk = 2 * ndtr(-heights) + crossings * np.exp(-(heights**2) / 2)
    return float(np.interp(1 - level, risk, heights))
