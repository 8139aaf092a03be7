"""A group without references: the evidence for one, and what it would do to the shares.

Such a group is scored as the group nearest to it, so it shows only in directions that the scores
ignore. There it moves the mean of that group's rows and also stretches them the same way.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from unmix._checks import Floats
from unmix.data.rows import Rows
from unmix.scores.reading import margins
from unmix.shares import constants
from unmix.shares.drift.prior import DriftPrior
from unmix.shares.likelihoods.parts import Examined

_KNOTS = np.linspace(-2.5, 2.5, 11)  # normal scores at which the markers' scales are matched
_LEAST_ROWS, _ROWS_A_DIRECTION, _MOST_DIRECTIONS, _MOST_CATEGORIES = 5, 8, 20, 6
_FRACTIONS = np.geomspace(0.01, 0.8, 24)


class Territory(NamedTuple):
    """Mixed rows against references, among the rows whose likeliest group is `group`."""

    group: int
    mass: float  # of the mixed rows
    statistic: (
        float  # a chi-square of the means in all directions but the score's, and of the stretch
    )
    directions: int  # all of them
    distance: float  # between the means, squared, in the references' standard deviations
    noise: float  # the variance of one coordinate of that difference
    stretch: float  # the log of the ratio of variances along it
    stretch_noise: float


class Unsampled(NamedTuple):
    """Rows of no known group, which count towards any one of the groups with equal chance."""

    probability: float  # that there are any
    share: float  # of the mixed rows, if so
    shift: Floats  # (groups,): the mean of what the scores then overstate each share by
    covariance: Floats  # (groups, groups)

    @classmethod
    def of(cls, probability: float, weights: Floats, excess: Floats) -> Unsampled:
        """Average over cases with `weights`, in which the rows look like (cases, groups) shares."""
        share, groups = excess.sum(axis=1), excess.shape[1]
        shifts = excess - share[:, None] / groups
        mean, anywhere = weights @ shifts, (np.eye(groups) - 1 / groups) / groups
        scatter = (shifts - mean).T * weights @ (shifts - mean)
        return cls(probability, weights @ share, mean, scatter + weights @ share**2 * anywhere)


def compare_territories(examined: Examined, shares: Floats) -> list[Territory]:
    """Compare the markers of the mixed rows with those of the references, mixed in `shares`."""
    pairs = zip(examined.references, shares, strict=True)
    references = Rows.joined([group.rows.scaled(share) for group, share in pairs])
    logits = np.vstack([*(group.scores for group in examined.references), examined.logits])
    features = _features(references.values, examined.mixed.values, examined.categorical)
    likeliest = logits.argmax(axis=1)
    margin, is_mixed = margins(logits, likeliest), np.arange(len(logits)) >= len(references)
    weight = np.append(references.weight, examined.mixed.weight)
    # Clusters count as one row each, which is cautious.
    square = np.concatenate(
        [rows.square / rows.square.sum() / rows.units() for rows in (references, examined.mixed)]
    )
    found = []
    for group in np.unique(likeliest):
        own = np.flatnonzero(likeliest == group)
        sides = np.array([~is_mixed[own], is_mixed[own]])
        mass = sides @ weight[own]
        sizes = mass**2 / (sides @ square[own] + 1e-300)
        if sizes.min() >= _LEAST_ROWS:
            weights = sides * weight[own] / mass[:, None]
            if figures := _compare(features[own], margin[own], weights, sizes):
                found.append(Territory(int(group), float(mass[1]), *figures))
    return found


def _features(references: Floats, mixed: Floats, categorical: Floats) -> Floats:
    """Return normal scores of numbers, continued in a line, and indicators of categories."""
    values, ordered = np.vstack([references, mixed]), np.sort(references, axis=0)
    places = ndtri((np.arange(len(ordered)) + 0.5) / len(ordered)).searchsorted(_KNOTS)
    knots, columns = ordered[places.clip(0, len(ordered) - 1)], []
    for j, column in enumerate(values.T):
        if categorical[j]:
            codes, counts = np.unique(references[:, j], return_counts=True)
            columns += [column == code for code in codes[np.argsort(-counts)[:_MOST_CATEGORIES]]]
            continue
        x, index = np.unique(knots[:, j], return_inverse=True)
        z, reach = np.bincount(index, _KNOTS) / np.bincount(index), (x[-1] - x[0]) / 2 or 1.0
        columns.append(np.interp(column, [x[0] - reach, *x, x[-1] + reach], [-5, *z, 5]))
    return np.array(columns, dtype=np.float64).T


def _compare(
    features: Floats, margin: Floats, weights: Floats, sizes: Floats
) -> tuple[float, int, float, float, float, float] | None:
    """Compare two samples, each with a row of `weights`, as Hotelling's test does."""
    pooled, noise = sizes @ weights / sizes.sum(), (1 / sizes).sum()
    centred = features - pooled @ features
    centred /= np.sqrt(pooled @ centred**2) + 1e-6
    values, vectors = np.linalg.eigh(centred.T * pooled @ centred)
    most = min(int(sizes.sum() / _ROWS_A_DIRECTION), _MOST_DIRECTIONS, (values > 1e-3).sum())
    if not most:
        return None
    white = centred @ (vectors[:, -most:] / np.sqrt(values[-most:]))
    gap, lean = (weights[1] - weights[0]) @ white, (pooled * margin) @ white
    length = gap @ gap + 1e-300
    statistic = (length - (gap @ lean) ** 2 / (lean @ lean + 1e-300)) / noise
    along = white @ gap / np.sqrt(length)
    squares = (along - (weights @ along)[:, None]) ** 2
    variances = (weights * squares).sum(axis=1) + 0.02
    kurtosis = sizes @ ((weights * squares**2).sum(axis=1) / variances**2) / sizes.sum()
    stretch = np.log(variances[1] / variances[0]), noise * max(kurtosis - 1, 2)
    statistic = statistic * (most > 1) + stretch[0] ** 2 / stretch[1]
    return statistic, most, length / variances[0], noise / variances[0], *stretch


def weigh_unsampled(territories: list[Territory], prior: DriftPrior, groups: int) -> Unsampled:
    """Weigh drift of every territory against an unsampled group in one, on top of the drift.

    If a fraction φ of a territory's rows lie Δ away, its mean moves by φΔ and its variance along Δ
    grows by φ(1 - φ)Δ². A group closer than about one standard deviation is no other group.
    """
    figures = np.array(territories).T[:, :, None, None]
    group, mass, _, directions, distance, noise, stretch, stretch_noise = figures
    tau, fraction = prior.scales[:, None], _FRACTIONS

    def log_likelihood(moved: Floats | float, stretched: Floats | float) -> Floats:
        first, second = (
            noise + tau**2 / directions + moved,
            stretch_noise + (2 * constants.STRETCH * tau) ** 2,
        )
        deviance = distance / first + directions * np.log(first)
        return -(deviance + (stretch - stretched) ** 2 / second + np.log(second)) / 2

    # (territories, sizes, fractions)
    drifted, separation = log_likelihood(0.0, 0.0), distance / fraction**2
    alien = log_likelihood(
        (fraction * constants.UNSAMPLED_DISTANCE) ** 2 / directions,
        np.log1p(fraction * (1 - fraction) * separation),
    )
    chances = fraction.copy()  # uniform, on a geometric grid
    chances *= 1 / (1 / constants.UNSAMPLED_CHANCE - 1) / groups / chances.sum()
    plain = drifted.sum(axis=0) + np.log(prior.weights)[:, None]
    logs = alien - drifted + plain - np.logaddexp.reduce(plain, axis=None)
    logs += np.log(chances * np.expm1(-separation / 2) ** 2 + 1e-300)
    odds = np.exp(logs - logs.max()).sum(axis=1).ravel()
    excess = (np.eye(groups)[group[:, 0].astype(np.intp)] * mass * fraction[:, None]).reshape(
        -1, groups
    )
    total = odds.sum() * np.exp(min(logs.max(), 100))
    return Unsampled.of(total / (1 + total), odds / odds.sum(), excess)
