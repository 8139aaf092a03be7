"""One numeric marker cut into bins, on a scale on which a power transformation can act."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows, totals_by

_OUTER = 0.002  # the share of the rows beyond which no edge is put, so that outliers have no pull
_UNEVEN = 8.0
_NEAR_ONE = 0.95  # values from 0 to 1 that reach this are taken for probabilities


@dataclass(frozen=True)
class MarkerScale:
    """The logarithm of the distance from an origin, or the logit of a probability.

    Attributes
    ----------
    origin : float or None
        0 for a positive marker, a point below the rows for one with negative values, and None for
        a probability.
    """

    origin: float | None

    @classmethod
    def of(cls, values: Floats, cumulative: Floats) -> MarkerScale:
        """Choose the scale for sorted distinct values and their distribution function."""
        low, middle, high = values[np.searchsorted(cumulative, [_OUTER, 0.5, 1 - _OUTER])]
        if values[0] >= 0 and high >= _NEAR_ONE and values[-1] <= 1 and len(values) > 2:
            return cls(None)
        if low >= 0 and values[-1] > 0 and (high > 0 or values[0] == 0):
            return cls(0.0)
        return cls(low - ((middle - low) or (high - low) or values[-1] - values[0]))

    @property
    def power(self) -> float:
        """The Box-Cox power that is expected before the rows are seen."""
        return 0.0 if self.origin is None else 0.3 if self.origin == 0 else 0.8

    def forward(self, values: Floats) -> Floats:
        """Return values on this scale; those at or below the origin are -inf."""
        if self.origin is None:
            return np.asarray(logit(np.clip(values, 0, 1)))
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(values - self.origin, 0))

    def backward(self, points: Floats) -> Floats:
        """Return the values at points of this scale."""
        return np.asarray(expit(points)) if self.origin is None else np.exp(points) + self.origin


@dataclass(frozen=True)
class Bins:
    """Bins whose first and last are open, so that a floor or a ceiling counts as censoring."""

    scale: MarkerScale
    edges: Floats  # on that scale

    def __len__(self) -> int:
        return len(self.edges) + 1

    @classmethod
    def of(cls, samples: list[Rows], count: int) -> Bins:
        """Cut about `count` bins, halfway between equal widths and equal shares of the rows.

        The samples must hold two distinct values or more. No edge splits a tie.
        """
        values, index = np.unique(
            np.concatenate([rows.values[:, 0] for rows in samples]), return_inverse=True
        )
        weights = totals_by(index, np.concatenate([r.weight / r.weight.sum() for r in samples]))
        cumulative = np.cumsum(weights) / len(samples)
        scale = MarkerScale.of(values, cumulative)
        gaps, below = _between(scale.forward(values), cumulative)
        first, last = np.searchsorted(below, [_OUTER * 0.999, 1 - _OUTER * 1.001])
        if last - first >= 2:
            gaps, below = gaps[first : last + 1], below[first : last + 1]
        if len(gaps) < count:
            return cls(scale, gaps)
        place = (gaps - gaps[0]) / np.ptp(gaps) + (below - below[0]) / np.ptp(below)
        nearest = np.rint(np.interp(np.linspace(0, 2, count - 1), place, np.arange(len(gaps))))
        return cls(scale, gaps[np.unique(nearest).astype(np.intp)])

    def index(self, values: Floats) -> Ints:
        """Return the bin of each value."""
        return np.searchsorted(self.edges, self.scale.forward(values))

    def evened(self) -> Bins:
        """Return the bins as a model is to see them: none far wider or narrower than the median.

        This leaves most samples as they are. It closes the void between groups that lie very far
        apart, whose shapes then do not matter.
        """
        widths = np.diff(self.edges)
        if not len(widths):
            return self
        widths = widths.clip(np.median(widths) / _UNEVEN, np.median(widths) * _UNEVEN)
        return Bins(self.scale, self.edges[0] + np.append(0, np.cumsum(widths)))

    def centres(self) -> Floats:
        """Return a point of each bin. The open ones are taken to be as wide as the average."""
        width = np.ptp(self.edges) / (len(self.edges) - 1) if len(self.edges) > 1 else 1.0
        ends = np.concatenate([self.edges[:1] - width, self.edges, self.edges[-1:] + width])
        return (ends[1:] + ends[:-1]) / 2


def _between(points: Floats, cumulative: Floats) -> tuple[Floats, Floats]:
    """Return a point between each two neighbours, and the share of the rows below it.

    The lowest and highest values may be codes for "beyond the limit", such as 0 or half the limit.
    So their edges lie no further from the next value than that value's other edge does.
    """
    last = np.append(points[1:] > points[:-1], True)
    points, below = points[last], cumulative[last][:-1]
    steps = np.diff(points)
    if len(steps) > 1:
        steps[0], steps[-1] = steps[:2].min(), steps[-2:].min()
    steps[np.isinf(steps)] = 1.0
    gaps = points[1:] - steps / 2
    if len(steps) > 1:
        gaps[-1] = points[-2] + steps[-1] / 2
    return gaps, below
