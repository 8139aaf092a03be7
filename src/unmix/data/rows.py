"""Rows with their sampling design, and the variance of a mean under that design."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, Ints

FOLDS = 5  # of cross-fitting
# The intraclass correlation that is assumed where no row is positive to show it: a high one.
_UNSEEN_CORRELATION = 0.3


@dataclass(frozen=True)
class Rows:
    """Measurements, and how they were sampled. Every code runs from 0.

    An entry may stand for several independent rows with the same values: `weight` is then the sum
    of their weights and `square` the sum of their squared weights.
    """

    values: Floats  # (rows, markers); a category is its code, a missing value NaN
    weight: Floats
    square: Floats
    cluster: Ints | None = None
    stratum: Ints | None = None
    batch: Ints | None = None
    source: Ints | None = None  # of references
    sample: Ints | None = None  # of a labelled subset; -1 for a segment without mixed rows

    def __len__(self) -> int:
        return len(self.weight)

    @classmethod
    def joined(cls, pieces: list[Rows]) -> Rows:
        """Stack rows. If any has clusters, a row without one is a cluster of its own."""
        names = ("values", "weight", "square")
        rows = cls(*(np.concatenate([getattr(piece, name) for piece in pieces]) for name in names))
        if all(piece.cluster is None for piece in pieces):
            return rows
        codes = np.concatenate(
            [np.full(len(p), -1) if p.cluster is None else p.cluster for p in pieces]
        )
        return replace(rows, cluster=own_codes(codes, codes.max(initial=-1) + 1))

    def take(self, index: Any) -> Rows:
        """Return the rows that an index or a mask picks."""
        return Rows(**{name: c[index] for name, c in vars(self).items() if c is not None})

    def scaled(self, factor: Floats | float) -> Rows:
        """Return the rows with each weight multiplied by a factor."""
        return replace(self, weight=self.weight * factor, square=self.square * factor**2)

    def normalised(self) -> Rows:
        """Return the rows with weights that sum to 1."""
        return self.scaled(1 / float(self.weight.sum()))

    def repeats(self) -> Floats:
        """Return how many rows each entry stands for."""
        return self.weight**2 / self.square

    def as_options(self) -> dict[str, Any]:
        """Return the weights and counts, where there are any, as `unmix.kde` takes them."""
        counts = np.maximum(np.rint(self.repeats()), 1)
        weights = self.weight / counts
        options = {"counts": counts} if counts.max() > 1 else {}
        return options if np.ptp(weights) < 1e-9 * weights[0] else {**options, "weights": weights}

    def split_repeats(self, most: int) -> tuple[Rows, Ints]:
        """Split entries that stand for several rows into up to `most`; also return origins."""
        pieces = np.clip(np.rint(self.repeats()), 1, most).astype(np.intp)
        origin = np.repeat(np.arange(len(self)), pieces)
        rows, share = self.take(origin), 1 / pieces[origin]
        return replace(rows, weight=rows.weight * share, square=rows.square * share), origin

    def units(self) -> float:
        """Return the effective number of independent units, (Σw)²/Σw², clusters taken whole."""
        if not len(self):
            return 0.0
        if self.cluster is None:
            return float(self.weight.sum() ** 2 / self.square.sum())
        totals = np.bincount(self.cluster, self.weight)
        return float(totals.sum() ** 2 / (totals @ totals))


def own_codes(codes: Ints, first: int) -> Ints:
    """Give each row without a label a code of its own, from `first` on."""
    return np.where(codes < 0, first + np.cumsum(codes < 0) - 1, codes)


def totals_by(codes: Ints, weights: Floats | None, size: int = 0) -> Floats:
    """Return the total weight of each code; without weights, its count."""
    return np.asarray(np.bincount(codes, weights, size), dtype=np.float64)


def sums_by(codes: Ints, values: Floats, size: int = 0) -> Floats:
    """Return the sums of the rows of a matrix that share a code."""
    size = max(size, int(codes.max()) + 1)
    sums = np.empty((size, values.shape[1]))
    for column in range(values.shape[1]):
        sums[:, column] = np.bincount(codes, values[:, column], size)
    return sums


def error_terms(rows: Rows, residuals: Floats) -> Floats:
    """Return Z, one row an independent unit, such that Z'Z estimates the covariance of Σ w r."""
    if rows.cluster is None:
        return residuals * np.sqrt(rows.square)[:, None]
    return sums_by(rows.cluster, residuals * rows.weight[:, None])


def small_sample_factor(units: Any) -> Any:
    """Return the factor that makes an estimated variance unbiased and allows for its own error.

    It is n/(n - 1) times the squared ratio of Student's 97.5% point to the normal one, from the
    first terms of its series in 1/(n - 1).
    """
    freedom = np.maximum(units - 1, 1)
    return (1 + 1 / freedom) * (1 + 1.21 / freedom + 1.44 / freedom**2 + 1.3 / freedom**3) ** 2


class _Variances(NamedTuple):
    """What a design does to the mean scores of each sample, whose weights sum to 1."""

    units: Floats  # (samples,) the effective number of clusters, or of rows
    freedom: Floats  # (samples,) the units less the strata, plus 1
    owner: Ints  # (units,) the sample of each
    spread: Floats  # (units, scores): each one's part of the variance of one row
    error: Floats  # (units, scores): its part of the variance of the mean


def _is_simple(rows: Rows, kish: Floats, sample: Ints) -> bool:
    unstructured = rows.cluster is None and rows.stratum is None
    return (
        unstructured and np.abs(rows.square / rows.weight * kish[sample] - 1).max(initial=0) < 1e-5
    )


def _variances(rows: Rows, scores: Floats, sample: Ints, kish: Floats) -> _Variances:
    weight = rows.weight[:, None]
    residuals = scores - sums_by(sample, weight * scores)[sample]
    spread = weight * residuals**2
    layers = np.ones(len(kish))
    if rows.stratum is not None:
        layer, owner = _cross(sample, rows.stratum)
        mass = np.bincount(layer, rows.weight)
        size = mass**2 / np.bincount(layer, rows.square)
        within = residuals - (sums_by(layer, weight * residuals) / mass[:, None])[layer]
        within *= np.sqrt(size / np.maximum(size - 1, 0.5))[layer, None]
        # A stratum of one row has no spread of its own, and borrows that of its sample.
        lone = size[layer, None] < 1.5
        residuals = np.where(lone, np.sqrt(sums_by(sample, spread))[sample], within)
        layers = np.bincount(owner, minlength=len(kish)).astype(np.float64)
    owner, units = sample, kish
    if rows.cluster is not None:
        cluster, owner = _cross(sample, rows.cluster)
        rows, spread = replace(rows, cluster=cluster), sums_by(cluster, spread)
        units = 1 / np.bincount(owner, np.bincount(cluster, rows.weight) ** 2)
    freedom = np.maximum(units - layers + 1, units / 2)
    return _Variances(units, freedom, owner, spread, error_terms(rows, residuals) ** 2)


def effective_sizes(rows: Rows, scores: Floats, sample: Ints) -> Floats:
    """Return, for each sample, how many independent, equally weighted rows are as precise.

    The weights of each sample sum to 1. The size is the variance of one row's score over the
    design's variance of the mean score, for the score on which the design does worst. One more
    unit, as variable as a score can be, keeps a sample in which no score varies from looking exact.
    """
    kish = 1 / totals_by(sample, rows.square)
    if _is_simple(rows, kish, sample):
        return kish
    found = _variances(rows, scores, sample, kish)
    spread, variance = sums_by(found.owner, found.spread), sums_by(found.owner, found.error)
    if rows.cluster is not None:
        variance *= small_sample_factor(found.freedom)[:, None]
    extra = (1 / found.units)[:, None]
    return ((spread + extra) / (variance + extra**2)).min(axis=1)


def binomial_sizes(rows: Rows, results: Floats, sample: Ints) -> Floats:
    """Return the sizes at which weighted fractions of positives are binomial.

    This is `effective_sizes` for yes-or-no results (Korn and Graubard 1998). Since they may be
    rare, the design effect can rest on a few units, and it is raised for its own error by
    Satterthwaite's degrees of freedom. The added unit is one more positive, and its like in its
    cluster.
    """
    kish = 1 / totals_by(sample, rows.square)
    if _is_simple(rows, kish, sample):
        return kish
    found = _variances(rows, results, sample, kish)
    spread, variance = sums_by(found.owner, found.spread), sums_by(found.owner, found.error)
    # The variance of the logarithm of their ratio, by the delta method.
    shares = (
        found.error / (variance + 1e-300)[found.owner]
        - found.spread / (spread + 1e-300)[found.owner]
    )
    freedom = 1 + 2 / (sums_by(found.owner, shares**2) + 1e-300)
    if rows.cluster is not None:
        freedom = np.minimum(freedom, found.freedom[:, None])
    extra = (_UNSEEN_CORRELATION / found.units + (1 - _UNSEEN_CORRELATION) / kish)[:, None]
    return ((spread + extra) / (variance * small_sample_factor(freedom) + extra**2)).min(axis=1)


def _cross(sample: Ints, codes: Ints) -> tuple[Ints, Ints]:
    """Return codes for the pairs (sample, code) that occur, and the sample of each pair."""
    span = int(codes.max()) + 1
    pairs, crossed = np.unique(sample * span + codes, return_inverse=True)
    return crossed, pairs // span
