"""Whether tests err independently, and whether their results can identify two classes.

The test of fit is the limited-information statistic M₂ (Maydeu-Olivares and Joe 2005). It sets the
share of positives of each test, and of each pair of tests, against the model's. Unlike a chi-square
of all the patterns, it keeps its level when most patterns are rare.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtri

from unmix._checks import Floats
from unmix.shares.diagnostic.patterns import Parameters, Patterns
from unmix.shares.fit import Fit

_RANK = 1e-7  # of the largest singular value: below this, a direction is one of no change
_CLEAR = 0.01  # the p-value below which the tests agree, or the populations differ


@dataclass(frozen=True, eq=False, repr=False)
class Independence(Fit):
    """A `Fit` whose cells are the pairs of tests, in the order of `pairs`."""

    pairs: tuple[tuple[int, int], ...] = ()

    def __repr__(self) -> str:
        if self.pvalue is None:
            return "Whether the tests err independently cannot be checked with so few of them."
        verdict = "are consistent with" if self.ok else "contradict"
        return f"The results {verdict} tests that err independently ({self.pvalue_text()})."


def check_independence(
    data: Patterns, posterior: Parameters, free: NDArray[np.bool_]
) -> Independence:
    """Test the model at its posterior mean. `free` marks the rates that are not known exactly."""
    tests = data.results.shape[1]
    cells = list(combinations_with_replacement(range(tests), 2))
    member = np.array([[t in cell for t in range(tests)] for cell in cells])
    shares, true, false = (each.mean(axis=1) for each in posterior)
    rates = np.array([true, false]).clip(1e-9, 1 - 1e-9)
    # In each class: the chance that a cell's tests are all positive, and those of two cells.
    single = np.exp(np.log(rates) @ member.T)
    double = np.exp((member[:, None] | member) @ np.log(rates).T)
    slopes = single[:, :, None] * member / rates[:, None]
    residuals, jacobians = [], []
    totals = np.zeros((4, len(cells)))
    for g, share in enumerate(shares):
        results, counts = (each[data.population == g] for each in (data.results, data.counts))
        has = ~(np.isnan(results) @ member.T)
        all_positive = ~((results != 1) @ member.T)
        mixture = np.array([share, 1 - share])
        expected, rows = mixture @ single, counts @ has
        excess = counts @ all_positive - rows * expected
        covariance = (has.T * counts) @ has * (double @ mixture - np.outer(expected, expected))
        totals += [rows, counts @ all_positive, rows * expected, covariance.diagonal()]
        own = np.outer(single[0] - single[1], np.arange(len(shares)) == g)
        jacobian = rows[:, None] * np.hstack(
            [own, np.hstack(mixture[:, None, None] * slopes)[:, free]]
        )
        values, vectors = np.linalg.eigh(covariance)
        kept = values > 1e-10 * values[-1]
        whiten = (vectors[:, kept] / np.sqrt(values[kept])).T
        residuals.append(whiten @ excess)
        jacobians.append(whiten @ jacobian)
    residual, jacobian = np.concatenate(residuals), np.vstack(jacobians)
    jacobian /= np.linalg.norm(jacobian, axis=0) + 1e-300
    step, _, rank, _ = np.linalg.lstsq(jacobian, residual, _RANK)
    statistic = float(((residual - jacobian @ step) ** 2).sum())
    pairs = [c for c, (i, j) in enumerate(cells) if i != j and totals[0, c] > 0]
    rows, seen, expected, variance = totals[:, pairs]
    return Independence(
        statistic,
        len(residual) - int(rank),
        observed=seen / rows,
        expected=expected / rows,
        residuals=(seen - expected) / np.sqrt(variance),
        pairs=tuple((cells[c][0], cells[c][1]) for c in pairs),
    )


def agreements(data: Patterns) -> Floats:
    """Return the covariances of the tests' results, in standard errors under independence."""
    has = ~np.isnan(data.results)
    mean = data.counts @ (data.results == 1) / (data.counts @ has + 1e-300)
    scores = np.nan_to_num(data.results - mean) / np.sqrt(mean * (1 - mean) + 1e-300)
    found = (scores.T * data.counts) @ scores / np.sqrt((has.T * data.counts) @ has + 1e-300)
    return np.asarray(found - np.diag(found.diagonal()))


def shortfall(data: Patterns, informed: int) -> str | None:
    """Say why the data cannot identify the model, given so many rates with priors of their own."""
    tests = int((~np.isnan(data.results)).sum(axis=1).max())
    if informed >= 2 * data.results.shape[1]:
        return None
    if tests == 1:
        return "no row has more than one test"
    agreement = agreements(data)
    if (
        agreement.sum() / np.sqrt(2 * max(int(np.count_nonzero(agreement)), 1)) < -ndtri(_CLEAR)
        and not informed
    ):
        return "the tests agree no more than chance would have it, so there may be only one group"
    if data.results.shape[1] > 2 or informed >= 2 or _populations_differ(data):
        return None
    if data.populations > 1:
        return "there are only two tests, and the populations' shares do not clearly differ"
    return "two tests in one population give three frequencies for five unknowns"


def _populations_differ(data: Patterns) -> bool:
    score = np.nanmean(data.results, axis=1)
    score -= np.average(score, weights=data.counts)
    sums, rows = (np.bincount(data.population, data.counts * x) for x in (score, 1))
    statistic = (sums**2 / rows).sum() / (np.average(score**2, weights=data.counts) + 1e-300)
    return len(rows) > 1 and bool(chdtrc(len(rows) - 1, statistic) < _CLEAR)
