"""Scores as the soft results of an imperfect test.

A linear map takes a row's scores to results t that sum to 1, with mean p'C at shares p. The
confusion matrix C is the same map of the groups' mean scores, so its draws carry the error of the
references and their drift. The map is chosen so that t varies as a real test's results would. For
two groups that holds exactly, since both variances are quadratics in p.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from unmix._checks import Floats, Ints
from unmix.shares.analysis import Calibration


@dataclass(frozen=True)
class Response:
    """The results of the mixed rows, and what is known of the test."""

    results: Floats  # (results, rows): t
    confusion: Floats  # (draws, groups, results): C
    shares: Floats  # the pooled ones
    # Where batches have references of their own: each row's, and the covariance of their C about
    # the common one, as (groups, parts, results, parts, results).
    part: Ints | None = None
    part_error: Floats | None = None

    @classmethod
    def of(cls, calibration: Calibration) -> Response:
        """Map a likelihood's scores."""
        means, shares = np.median(calibration.means, axis=0), calibration.shares.mean(axis=0)
        groups, centre = len(means), means.mean(axis=0)
        gaps = means - centre
        # Generalised least squares gives y, whose mean in each group is that group's indicator.
        total = np.tensordot(shares, calibration.spread, 1) + gaps.T @ gaps / groups
        weighted = np.linalg.pinv(total, 1e-12) @ gaps.T
        unbiased = weighted @ np.linalg.pinv(gaps @ weighted, 1e-9)
        noise = np.einsum("sl,kst,tl->kl", unbiased, calibration.spread, unbiased)
        confusion = _equivalent_test(noise)
        linear, base = unbiased @ confusion, confusion.mean(axis=0)
        results = (calibration.scores - centre) @ linear + base
        draws = (calibration.means - centre) @ linear + base
        part, moments, blend = calibration.part, calibration.moments, calibration.blend
        if part is None or moments is None or blend is None:
            return cls(np.ascontiguousarray(results.T), draws, shares)
        excess, moments = np.eye(len(blend)) - blend, moments.projected(linear)
        results -= (excess @ (shares @ moments.means))[part]
        error = np.einsum("ap,kpsqt,bq->kasbt", excess, moments.error, excess, optimize=True)
        return cls(np.ascontiguousarray(results.T), draws, shares, part, error)


def _equivalent_test(noise: Floats) -> Floats:
    """Return the confusion matrix of a test as noisy as y, given the variance of y_l in group k.

    For a pair, y has variance p(1 - p) + p v₁ + (1 - p) v₀. The roots of this quadratic are the
    values of y that stand for the two results of the test.
    """
    slope = 1 + noise.T - noise
    error = (1 - slope / np.sqrt(slope**2 + 4 * noise + 1e-300)) / 2
    odds = error / (1 - error + 1e-12)
    np.fill_diagonal(odds, 1)
    return odds / odds.sum(axis=1, keepdims=True)
