"""The area under the ROC curve, its interval, and the difference of two areas on the same rows.

DeLong's interval is too short near an area of 1, where few pairs are out of order. The default
therefore takes the variance at each candidate area, as Wilson's interval for a proportion does.
Its shape is that of Hanley and McNeil in Newcombe's symmetric form. Its size is DeLong's, raised
towards that model's where too few rows are out of order to vouch for a smaller one.

References
----------
DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.
Newcombe (2006), Statistics in Medicine 25, 559-573.
Zou and Donner (2008), Statistics in Medicine 27, 1693-1702.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from unmix._checks import as_choice, as_level
from unmix.posterior import Interval
from unmix.separation._staircase import Staircase

METHODS = ("score", "delong")
# Misplaced rows at which both variances count alike. With 1, roc_coverage.py falls short near 1.
_PRIOR_ROWS = 2.0


class Area(NamedTuple):
    """An area, DeLong's variance of it, and the groups' effective sizes."""

    estimate: float
    variance: float
    sizes: tuple[float, float]

    @classmethod
    def of(cls, steps: Staircase) -> Area:
        """Average the placements."""
        area = min(float(steps.mass[0] @ steps.placements[0]), 1.0)
        spread = np.vecdot(steps.squares, (steps.placements - area) ** 2)
        return cls(area, float(spread @ (1 / (1 - 1 / np.array(steps.sizes)))), steps.sizes)

    def limits(self, z: float, method: str) -> Interval:
        """Return the areas within `z` standard errors of the estimate."""
        area = self.estimate
        if as_choice(method, METHODS, "method") == "delong" or math.isinf(min(self.sizes)):
            reach = z * math.sqrt(self.variance)
            return Interval(max(area - reach, 0.0), min(area + reach, 1.0))
        misplaced = min(self.sizes) * area * (1 - area)
        trust = misplaced / (misplaced + _PRIOR_ROWS)
        ratio = self.variance / (self._model(area) + 1e-300)
        scale = max(ratio, 1 - trust + trust * ratio)
        z += (z**3 + z) / (4 * (min(self.sizes) - 1))  # Student's point, to first order

        def holds(other: float) -> bool:
            return (other - area) ** 2 <= z**2 * scale * self._model(other)

        return Interval(_last(holds, area, 0.0), _last(holds, area, 1.0))

    def _model(self, area: float) -> float:
        first, second = 1 / self.sizes[0], 1 / self.sizes[1]
        shape = (1 - area) / (2 - area) + area / (1 + area)
        pair = first * second
        return area * (1 - area) * (pair + ((first + second) / 2 - pair) * shape)


def normal_point(level: float) -> float:
    """Return the standard errors on each side of a two-sided interval."""
    return float(ndtri((1 + as_level(level)) / 2))


def _last(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """Bisect for the place at which a condition ceases to hold."""
    for _ in range(44):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


class AucDifference(NamedTuple):
    """One marker's AUC less another's on the same rows, made by `Comparison.auc_difference`.

    `pvalue` is that of no difference; it is under 1 - level just when the interval excludes 0.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> rng = np.random.default_rng(0)
    >>> c = unmix.compare(rng.normal([2, 1], 1, (200, 2)), rng.normal(0, 1, (200, 2)))
    >>> c.auc_difference(0, 1).interval.low > 0
    True
    """

    estimate: float
    interval: Interval
    pvalue: float


def difference(
    first: Area, second: Area, correlation: float, level: float, method: str
) -> AucDifference:
    """Recover the variances at each end from the two areas' own limits (Zou and Donner)."""
    gap = first.estimate - second.estimate

    def joined(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    def limits(z: float) -> Interval:
        if method == "delong":
            reach = z * joined(math.sqrt(first.variance), math.sqrt(second.variance))
            return Interval(max(gap - reach, -1.0), min(gap + reach, 1.0))
        a, b = first.limits(z, method), second.limits(z, method)
        return Interval(
            gap - joined(first.estimate - a.low, b.high - second.estimate),
            gap + joined(a.high - first.estimate, second.estimate - b.low),
        )

    z = _last(lambda z: math.prod(limits(z)) > 0, 0.0, 40.0)
    return AucDifference(gap, limits(normal_point(level)), 2 * float(ndtr(-z)))
