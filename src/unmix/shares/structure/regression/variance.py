"""The covariance of the quasi-score under the survey's design (Binder 1983)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows, small_sample_factor, totals_by
from unmix.shares.structure.regression.quasi import Point

_PRIOR_ROWS = 10  # of dispersion 1, so that results which happen not to vary do not look exact
_LEAST_DISPERSION = 0.5
_LEAST_STRATIFIED = 0.1  # the part of a variance that strata are taken to leave at the least


def effective_rows(rows: Rows) -> Rows:
    """Return rows whose weights sum to their effective number, were they independent."""
    return rows.scaled(rows.weight.sum() / rows.square.sum())


def dispersion(mode: Point, weight: Floats) -> float:
    """Return how much more the weighted results vary than those of a real test.

    For two groups the test is equivalent, so less variation among all rows is only overfitting.
    """
    weights = np.array([weight, mode.likelihood.size])
    seen = weights @ ((mode.likelihood.results - mode.mean) ** 2).sum(axis=0)
    expected = weights @ (mode.mean * (1 - mode.mean)).clip(0).sum(axis=0)
    own, overall = ((seen + _PRIOR_ROWS / 2) / (expected + _PRIOR_ROWS / 2)).clip(_LEAST_DISPERSION)
    return float(own / min(overall, 1) if len(mode.shares) == 2 else own)


def spectral(matrix: Floats, function: Callable[[Floats], Floats]) -> Floats:
    """Apply a function to the eigenvalues of a symmetric matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * function(values) @ vectors.T


def whitened(mode: Point, covariance: Floats) -> Floats:
    """Return a covariance of the score in units of the posterior precision."""
    return mode.whiten @ covariance @ mode.whiten.T


def score_covariance(mode: Point, rows: Rows) -> Floats:
    """Return the whitened covariance of the score.

    A sandwich alone would take a level without positives as exact. So it only adds to the
    covariance that the model gives independent rows with these weights and strata.
    """
    matrix, repeats = mode.likelihood.matrix, rows.repeats()
    inflation = mode.likelihood.size / repeats
    inflation *= dispersion(mode, rows.square * rows.weight.sum() / rows.square.sum())
    least = whitened(mode, matrix.quadratic(mode.jacobian, mode.weight * inflation))
    if rows.cluster is None:
        seen = matrix.quadratic(mode.scores[:, None], 1 / repeats[None])
    else:
        totals = _totals(mode, rows.cluster)
        seen = totals.T @ totals
    units, strata = rows.units(), 1
    if rows.stratum is not None:
        between = whitened(mode, _between(mode, rows.stratum, totals_by(rows.stratum, repeats)))
        root = spectral(least, lambda values: np.sqrt(values.clip(1e-12)))
        part = np.linalg.solve(root, np.linalg.solve(root, between).T)
        least = root @ spectral(1e-12 - part, lambda v: (1 + v).clip(_LEAST_STRATIFIED, 1)) @ root
        counts = _nested_units(rows.stratum, rows.cluster, repeats)
        if counts is not None:
            seen, strata = seen - _between(mode, rows.stratum, counts), int((counts > 1).sum())
    # The fitted coefficients take up some of the units' freedom.
    fitted = np.trace(whitened(mode, mode.information)) / len(mode.beta)
    left = max(units - strata + 1 - fitted / 2, units / 2)
    seen = whitened(mode, seen) * small_sample_factor(left) * units / left
    return least + spectral(seen - least, lambda values: values.clip(0))


def _totals(mode: Point, codes: Ints) -> Floats:
    """Return the (codes, coefficients) sums of the rows' scores."""
    return np.hstack([mode.likelihood.matrix.sums_by(codes, score) for score in mode.scores])


def _between(mode: Point, stratum: Ints, counts: Floats) -> Floats:
    """Return the sum of squares between strata of so many units; one of a single unit has none."""
    totals = _totals(mode, stratum)
    return totals.T * ((counts > 1) / np.maximum(counts, 1)) @ totals


def _nested_units(stratum: Ints, cluster: Ints | None, repeats: Floats) -> Floats | None:
    """Return the number of units in each stratum, or None if clusters cross the strata."""
    if cluster is None:
        return totals_by(stratum, repeats)
    home = np.full(cluster.max() + 1, -1)
    home[cluster] = stratum
    return totals_by(home[home >= 0], None) if (home[cluster] == stratum).all() else None


def part_covariance(mode: Point, part: Ints, error: Floats) -> Floats:
    """Return the covariance that the score has from each batch's own references."""
    matrix, found = mode.likelihood.matrix.take(slice(len(part))), np.zeros_like(mode.whiten)
    slopes = (mode.jacobian * mode.weight)[..., : len(part)].swapaxes(0, 1)
    for shares, covariance in zip(mode.shares[:, : len(part)], error, strict=True):
        pulls = [np.hstack([matrix.sums_by(part, shares * s) for s in each]) for each in slopes]
        pull = np.stack(pulls, axis=1)
        used = covariance[: len(pull), :, : len(pull)].reshape(len(pull) * len(slopes), -1)
        pull = pull.reshape(len(used), -1)
        found += pull.T @ used @ pull
    return found
