"""Markers as comparable numbers, each on the scale on which the groups look most normal."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from unmix._checks import Floats

_MOST_CATEGORIES = 100  # of one marker among several; rarer ones are pooled
_LEVELS = (np.arange(24) + 0.5) / 24
_NORMAL = ndtri(_LEVELS) / np.linalg.norm(ndtri(_LEVELS))
_KNOTS = ndtr(np.linspace(-4, 4, 65))
# A normal sample of n rows has 1 - r² of about 1/n; a new scale must gain this many times that.
_LOG_MARGIN = 1.0
_RANK_MARGIN = 3.0
_LEAST_RANK_GAIN = 0.05  # a uniform marker would gain 0.04, and lose its even spacing
_TAIL = 4.0  # mean deviations from the median at which asinh starts to shorten the tails
_FARTHEST = 5.0  # standard deviations; keeps one outlier from setting a covariance


class Features:
    """Turns (rows, markers) values into (columns, rows) features.

    A number is taken as it is, as a logarithm or as a normal score, by the probability plot
    correlation within the groups (Filliben 1975), and then standardised with shortened tails. A
    category becomes centred indicators.
    """

    def __init__(self, values: Floats, spans: list[slice], categorical: NDArray[np.bool_]) -> None:
        self._numeric = np.flatnonzero(~categorical)
        self._categories = {int(j): _commonest(values[:, j]) for j in np.flatnonzero(categorical)}
        numbers = values.T[self._numeric]
        ordered = np.sort(numbers, axis=1)
        self._scales = _choose_scales(numbers, ordered, spans)
        for j, scale in self._scales.items():
            ordered[j] = scale(ordered[j])
        count = len(values)
        self._centre = (ordered[:, [count // 2]] + ordered[:, [(count - 1) // 2]]) / 2
        ordered -= self._centre
        # The mean deviation serves markers that are mostly one value; it is capped for outliers.
        trim = count // 100 + 1
        cap = np.maximum(-ordered[:, [trim % count]], ordered[:, [-1 - trim % count]])
        unit = np.minimum(np.abs(ordered), np.where(cap > 0, cap, np.inf)).sum(axis=1) / count
        self._unit = np.where(unit > 0, _TAIL * unit, np.inf)[:, None]
        spread = np.arcsinh(ordered / self._unit).std(axis=1, keepdims=True)
        self._spread = np.where(spread > 0, spread, 1.0)

    def __call__(self, values: Floats) -> Floats:
        """Return the features of rows."""
        numbers = values.T[self._numeric]
        for j, scale in self._scales.items():
            numbers[j] = scale(numbers[j])
        numbers -= self._centre
        numbers /= self._unit
        np.arcsinh(numbers, out=numbers)
        numbers /= self._spread
        numbers.clip(-_FARTHEST, _FARTHEST, out=numbers)
        if not self._categories:
            return numbers
        indicators = [
            (values[:, j] == kept[:, None]) - shares[:, None]
            for j, (kept, shares) in self._categories.items()
        ]
        return np.vstack([numbers, *indicators])

    def plain(self, values: Floats) -> Floats:
        """Return (rows, columns): the numeric markers unchanged, then one column a category."""
        indicators = [values[:, [j]] == kept for j, (kept, _) in self._categories.items()]
        return np.hstack([values[:, self._numeric], *indicators])


def _commonest(column: Floats) -> tuple[Floats, Floats]:
    """Return the commonest values, in increasing order, and their shares of the rows."""
    values, counts = np.unique(column, return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES])
    return values[kept], counts[kept] / len(column)


def _choose_scales(
    numbers: Floats, ordered: Floats, spans: list[slice]
) -> dict[int, Callable[[Floats], Floats]]:
    """Return a transformation for each marker that gains from one."""
    sizes = np.array([span.stop - span.start for span in spans])
    quantiles = np.empty((len(numbers), len(spans), len(_LEVELS)))
    for k, span in enumerate(spans):
        quantiles[:, k] = np.sort(numbers[:, span])[:, (_LEVELS * sizes[k]).astype(np.intp)]
    shares, chance = sizes / sizes.sum(), len(spans) / sizes.sum()
    misfit = _misfit(quantiles) @ shares
    scales: dict[int, Callable[[Floats], Floats]] = {}
    positive = np.flatnonzero((ordered[:, 0] >= 0) & (misfit > _LOG_MARGIN * chance))
    if len(positive):
        floors = np.where(ordered[positive] > 0, ordered[positive], np.inf).min(axis=1)
        logged = _misfit(_log(floors[:, None, None], quantiles[positive])) @ shares
        for j, floor, found in zip(positive.tolist(), floors, logged, strict=True):
            if found < misfit[j] - _LOG_MARGIN * chance:
                scales[j], misfit[j] = partial(_log, floor), found
    margin = _RANK_MARGIN * chance + _LEAST_RANK_GAIN
    for j in np.flatnonzero(misfit > margin).tolist():
        scale = _normal_scores(ordered[j])
        if _misfit(scale(quantiles[j])) @ shares < misfit[j] - margin:
            scales[j] = scale
    return scales


def _misfit(quantiles: Floats) -> Floats:
    """Return 1 - r² of normal probability plots along the last axis; 0 for a constant."""
    width = quantiles[..., -1:] - quantiles[..., :1]
    scaled = (quantiles - quantiles[..., :1]) / np.where(width > 0, width, 1)
    total = np.vecdot(scaled, scaled) - scaled.sum(axis=-1) ** 2 / len(_LEVELS)
    return (total - (scaled @ _NORMAL) ** 2) / (total + 1e-12)


def _log(floor: Floats, values: Floats) -> Floats:
    """Return a logarithm that turns into a line below the least positive reference."""
    return np.log(np.maximum(values, floor)) + np.clip(values, -floor, floor) / floor


def _normal_scores(ordered: Floats) -> Callable[[Floats], Floats]:
    knots = np.unique(ordered[(_KNOTS * len(ordered)).astype(np.intp)])
    ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / 2
    return partial(_interpolate, knots, ndtri(ranks / len(ordered)))


def _interpolate(knots: Floats, scores: Floats, values: Floats) -> Floats:
    return np.interp(values, knots, scores)
