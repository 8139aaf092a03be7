"""The ROC curve of a marker, and its sensitivity and specificity at a cut-off."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import bdtrik, betaincinv, rel_entr

from unmix._checks import Floats, as_fraction, as_level
from unmix._result import Result, percent, printable, with_interval
from unmix.data.times import TimeAxis
from unmix.posterior import Interval
from unmix.separation._auc import Area, AucDifference, difference, normal_point
from unmix.separation._axis import Axis
from unmix.separation._law import LineLaw
from unmix.separation._rows import Observed
from unmix.separation._staircase import Staircase

_DRAWS = 200
_MOST_ROWS = 1e9  # that a known law counts for
_MOST_RESAMPLED_STEPS = 400
_ROUNDING = 1e-12


class OperatingPoint(NamedTuple):
    """A cut-off, and how often it is right about each group. The first group is the positive.

    `cutoff_interval` is one point if the cut-off was given, and not chosen from the rows.

    Examples
    --------
    >>> import unmix
    >>> point = unmix.compare([3, 5, 6, 8], [1, 2, 3, 4, 7]).at_cutoff(5)
    >>> point.sensitivity, point.specificity
    (0.75, 0.8)
    """

    cutoff: Any
    sensitivity: float
    specificity: float
    cutoff_interval: Interval
    sensitivity_interval: Interval
    specificity_interval: Interval


@dataclass(frozen=True, eq=False, repr=False)
class Roc(Result):
    """Sensitivity against specificity at every cut-off, made by `Comparison.roc`.

    A row is called the first group, the positives, if it is at or above the cut-off; with `lower`,
    at or below it. Samples are counted as they are, with no smoothing.

    Attributes
    ----------
    labels : tuple
        The positives and the negatives.
    lower : bool
        Whether low values speak for the positives.

    Examples
    --------
    >>> import unmix
    >>> roc = unmix.compare([3, 5, 6, 8], [1, 2, 3, 4, 7]).roc()
    >>> round(roc.auc, 3), roc.best_cutoff().cutoff
    (0.775, 4.5)
    """

    labels: tuple[Hashable, Hashable]
    lower: bool
    _groups: tuple[Observed | LineLaw, Observed | LineLaw]
    _axis: Axis
    _crossings: Floats

    @property
    def _sign(self) -> int:
        return -1 if self.lower else 1

    @cached_property
    def _steps(self) -> Staircase:
        return self._steps_with()

    def _steps_with(self, *cutoffs: float) -> Staircase:
        """Return steps with these cut-offs among them, if a law has mass between any two."""
        if cutoffs and all(isinstance(group, Observed) for group in self._groups):
            return self._steps
        return Staircase.of(self._groups, self._sign, np.append(self._crossings, cutoffs))

    @cached_property
    def _area(self) -> Area:
        return Area.of(self._steps)

    @property
    def times(self) -> TimeAxis | None:
        """The kind of times that the marker holds, if any."""
        return self._axis.times

    @property
    def cutoffs(self) -> Any:
        """From the one that calls every row positive to the one that calls none."""
        return self._axis.decode(self._sign * self._steps.cutoffs)

    @property
    def sensitivity(self) -> Floats:
        """The share of the positives that each cut-off calls positive."""
        return 1 - self._steps.below[0]

    @property
    def specificity(self) -> Floats:
        """The share of the negatives that each cut-off calls negative."""
        return self._steps.below[1].copy()

    @property
    def auc(self) -> float:
        """The area under the curve: the chance that a pair is in order, a tie counting half."""
        return self._area.estimate

    def auc_interval(self, level: float = 0.95, method: str = "score") -> Interval:
        """Return a confidence interval. ``method="delong"`` is too short for few rows near 1."""
        return self._area.limits(normal_point(level), method)

    def at_cutoff(self, cutoff: Any, level: float = 0.95) -> OperatingPoint:
        """Return the rates at a given cut-off, with Clopper and Pearson's intervals."""
        place = self._axis.encode(cutoff, "cutoff")
        edge = np.array([np.nextafter(place, np.inf) if self.lower else place])
        first, second = (group.tally(edge)[0][:: self._sign] for group in self._groups)
        return self._point(place, np.array([first[1], second[0]]), (place, place), as_level(level))

    def best_cutoff(self, level: float = 0.95) -> OperatingPoint:
        """Return the cut-off with the greatest sum of sensitivity and specificity (Youden's).

        The rows that choose a cut-off flatter it. The rates' intervals are for new rows at this
        cut-off, and allow for that by the Bayesian bootstrap. The cut-off's interval spans those
        that a likelihood ratio cannot tell from it, as for a change point (Siegmund 1988).
        """
        steps, level = self._steps, as_level(level)
        youden = steps.below[1] - steps.below[0]
        # The ends call every row alike, and are no cut-off unless there is no other.
        inner = youden[1:-1] if len(youden) > 2 else youden[1:]
        ties = 1 + np.flatnonzero(inner >= inner.max() - _ROUNDING)
        best = ties[len(ties) // 2]
        ends, optimism = steps.cutoffs[[best, best]], np.zeros(2)
        if math.isfinite(min(steps.sizes)) and len(youden) > 3:
            close = np.flatnonzero(_deviance(steps, best) <= -2 * math.log(1 - level**0.5))
            # A cut-off lies midway between two values, and the best may lie anywhere between them.
            ends = steps.cutoffs[np.clip([close[0] - 1, close[-1] + 1], 0, len(youden) - 1)]
            optimism = _optimism(steps, best)
        place, ends = self._sign * steps.cutoffs[best], np.sort(self._sign * ends)
        return self._point(place, _rates(steps, best), ends, level, optimism)

    def at_specificity(self, specificity: float, level: float = 0.95) -> OperatingPoint:
        """Return the most sensitive cut-off that has at least this specificity in the rows.

        The intervals of the cut-off and of the sensitivity are for the cut-off that has it in the
        population. That of the specificity is for new rows at the cut-off returned.
        """
        wanted, negatives = as_fraction(specificity, "specificity"), self._groups[1]
        steps, level = self._steps, as_level(level)
        if isinstance(negatives, LineLaw):
            steps = self._steps_with(
                *negatives.ppf(np.array([1 - wanted if self.lower else wanted]))
            )
        # A quantile lies between order statistics whose ranks follow the binomial law.
        levels = np.array([wanted, *_ranks(wanted, negatives.size, level)])
        places = steps.below[1].searchsorted(levels - _ROUNDING).clip(0, len(steps.cutoffs) - 1)
        cutoffs = self._sign * steps.cutoffs[places]
        point = self._point(cutoffs[0], _rates(steps, places[0]), np.sort(cutoffs[1:]), level)
        rate, (low, high) = point.sensitivity, point.sensitivity_interval
        most, least = 1 - steps.below[0, places[1:]]
        ends = (
            rate - math.hypot(rate - low, rate - least),
            rate + math.hypot(high - rate, most - rate),
        )
        return point._replace(sensitivity_interval=Interval(max(ends[0], 0.0), min(ends[1], 1.0)))

    def _point(
        self, place: float, rates: Floats, ends: Any, level: float, optimism: Any = (0, 0)
    ) -> OperatingPoint:
        intervals = [
            Interval(
                _clopper_pearson(max(rate - excess, 0), group.size, level).low,
                _clopper_pearson(rate, group.size, level).high,
            )
            for rate, excess, group in zip(rates.tolist(), optimism, self._groups, strict=True)
        ]
        cutoff, low, high = (self._axis.decode(float(x)) for x in (place, *ends))
        return OperatingPoint(
            cutoff, float(rates[0]), float(rates[1]), Interval(low, high), *intervals
        )

    def table(self) -> dict[str, Any]:
        """Return a row for each cut-off."""
        return {
            "cutoff": self.cutoffs,
            "sensitivity": self.sensitivity,
            "specificity": self.specificity,
        }

    def describe(self, level: float = 0.95) -> str:
        """Write the area, as in '0.731 (95% interval 0.623 to 0.816)'."""
        ends, write = self.auc_interval(level), "{:.3f}".format
        return with_interval(self.auc, ends, level, write) if ends.width > 0 else write(self.auc)

    def sentence(self, level: float = 0.95) -> str:
        """Say what the area is, and what it means."""
        first, second = map(printable, self.labels)
        verb = "lies" if self._axis.is_marker else "scores"
        return (
            f"AUC {self.describe(level)}: the chance that a row of {first} {verb} "
            f"{'below' if self.lower else 'above'} one of {second}."
        )

    def write(self, cutoff: Any) -> str:
        """Write a cut-off."""
        return self._axis.write(cutoff)

    def explain(self, point: OperatingPoint, level: float = 0.95) -> str:
        """Write an operating point, whose intervals have this level, as a sentence."""

        def rate(value: float, ends: Interval) -> str:
            write = partial(percent, width=ends.width or 0.01)
            return with_interval(value, ends, level, write) if ends.width else write(value)

        cutoff, low, high = map(self.write, (point.cutoff, *point.cutoff_interval))
        return (
            f"Calling {printable(self.labels[0])} at or {'below' if self.lower else 'above'} "
            f"{cutoff}{f' ({low} to {high})' * (low != high)} has sensitivity "
            f"{rate(point.sensitivity, point.sensitivity_interval)} and specificity "
            f"{rate(point.specificity, point.specificity_interval)}."
        )

    def __str__(self) -> str:
        return f"{self.sentence()}\nBest cut-off: {self.explain(self.best_cutoff())}"


def area_difference(first: Roc, second: Roc, level: float, method: str) -> AucDifference:
    """Return the difference of two areas whose samples are the same rows, in the same order."""
    covariance = np.zeros((2, 2))
    for k in range(2):
        residuals = []
        for roc in (first, second):
            rows = cast(Observed, roc._groups[k])
            step = roc._steps.cutoffs.searchsorted(roc._sign * rows.values, "right") - 1
            residuals.append(roc._steps.placements[k, step] - roc.auc)
        terms = rows.error_terms(np.column_stack(residuals))
        covariance += terms.T @ terms / (1 - 1 / rows.size)
    correlation = covariance[0, 1] / (np.sqrt(covariance.diagonal().prod()) + 1e-300)
    return difference(first._area, second._area, float(correlation), level, method)


def _rates(steps: Staircase, place: Any) -> Floats:
    return np.array([1 - steps.below[0, place], steps.below[1, place]])


def _clopper_pearson(rate: float, size: float, level: float) -> Interval:
    """Return the limits for a proportion of an effective size (Korn and Graubard 1998)."""
    if math.isinf(size):
        return Interval(rate, rate)
    hits, misses, tail = rate * size, (1 - rate) * size, (1 - level) / 2
    return Interval(
        float(betaincinv(hits, misses + 1, tail)) if hits > _ROUNDING else 0.0,
        float(betaincinv(hits + 1, misses, 1 - tail)) if misses > _ROUNDING else 1.0,
    )


def _ranks(share: float, size: float, level: float) -> tuple[float, float]:
    """Return the least and greatest share of a sample that may lie under a population quantile."""
    if math.isinf(size):
        return share, share
    tail = (1 - level) / 2
    low, high = np.ceil(bdtrik([tail, 1 - tail], size, share))
    return min(low / size, share), max((high + 1) / size, share)


def _deviance(steps: Staircase, best: int) -> Floats:
    """Return, for each cut-off, the evidence that the groups' masses up to the best one differ."""
    sizes = np.minimum(steps.sizes, _MOST_ROWS)[:, None]
    rows = sizes * np.abs(steps.below - steps.below[:, [best]])
    return 2 * rel_entr(rows, sizes * rows.sum(axis=0) / sizes.sum()).sum(axis=0)


def _optimism(steps: Staircase, best: int) -> Floats:
    """Return how far the best cut-off of a resample flatters each of its rates, on average."""
    # Cut-offs that trail the best by many standard errors are never chosen.
    youden, last = steps.below[1] - steps.below[0], len(steps.cutoffs) - 1
    between = np.abs(steps.below - steps.below[:, [best]]) + 1 / np.array(steps.sizes)[:, None]
    close = youden[best] - youden < 4 * np.sqrt((1 / np.array(steps.sizes)) @ between)
    near = np.flatnonzero(close[1:-1]) + 1
    near = np.union1d(near[:: len(near) // _MOST_RESAMPLED_STEPS + 1], [0, best, last])
    below, rng = steps.below[:, near], np.random.default_rng(0)
    drawn = np.repeat(below[:, None, 1:], _DRAWS, axis=1)
    for k in np.flatnonzero(np.isfinite(steps.sizes)):
        rows = np.diff(below[k]) * steps.sizes[k]
        sums = rng.gamma(rows, size=(_DRAWS, len(rows))).cumsum(axis=1)
        drawn[k] = sums / sums[:, -1:]
    chosen = (drawn[1] - drawn[0])[:, :-1].argmax(axis=1)
    gains = (drawn[:, np.arange(_DRAWS), chosen] - below[:, chosen + 1]).mean(axis=1)
    return np.maximum(gains * [-1, 1], 0)
