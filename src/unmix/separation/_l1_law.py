"""The law of the L1 distance when the error rates are random."""

from __future__ import annotations

from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.posterior import Posterior
from unmix.posterior.panels import NODES, ORDER, WEIGHTS
from unmix.separation._fractions import as_fraction_law
from unmix.separation._pair import in_blocks

_LEVELS = np.array([1e-7, 1e-3, 0.1, 0.5, 0.9, 1 - 1e-3, 1 - 1e-7])
_GRADED = 4.0 ** -np.arange(1, 17)


def l1_law(first_error: Any, second_error: Any, *, weighted: bool = False) -> Posterior:
    """Return the law of the L1 distance between two groups whose error rates are uncertain.

    The distance is Z = 2(1 − d1 − d2). The rates are independent, and then held to d1 + d2 ≤ 1,
    because the best rule cannot do worse than chance.

    Parameters
    ----------
    first_error, second_error : float, scipy.stats distribution or Posterior
        The laws of d1 and d2, cut to [0, 1].
    weighted : bool
        Give the law of the weighted distance ‖p f1 − (1−p) f2‖ = 1 − 2(τ + δ), on [0, 1]. The
        two laws are then those of 2τ and 2δ, where τ = p d1 and δ = (1−p) d2.

    Examples
    --------
    >>> from scipy.stats import beta
    >>> from unmix.separation import l1_law
    >>> z = l1_law(beta(5, 22), beta(3, 18))
    >>> round(z.mean(), 4), round(z.var(), 4)
    (1.3439, 0.0438)
    >>> z.hpd(0.9)
    Interval(low=1.01285..., high=1.68575...)
    """
    first = as_fraction_law(first_error, "first_error")
    second = as_fraction_law(second_error, "second_error")
    scale, name = (1, "weighted L1 distance") if weighted else (2, "L1 distance")
    return _sum_up_to_one(first, second).affine(scale, -scale).labelled(name, is_fraction=False)


def _sum_up_to_one(first: Posterior, second: Posterior) -> Posterior:
    first, second = sorted((first, second), key=lambda law: law.support().width)
    (a, b), (c, d) = first.support(), second.support()
    if d == c and a + c <= 1:
        return Posterior.certain(a + c)
    if first.expect(lambda u: second.cdf(1 - u), rtol=1e-3) < 1e-9:
        raise InputError(
            "first_error and second_error add up to more than 1, which is worse than chance; "
            "pass the rates of mistakes, not the sensitivity and specificity."
        )
    support = (a + c, min(b + d, 1))
    if a == b:
        moved = second.affine(a, 1)
        if b + d <= 1:
            return moved
        return Posterior.from_log_density(moved.logpdf, support=support, breaks=moved.breaks())
    knots = [np.concatenate([law.breaks(), *_poles(law)]) for law in (first, second)]

    def density(y: Floats) -> Floats:
        # The line u + v = y is cut in the middle, and each half is measured from its own law's
        # lower end, where the density may be unbounded and digits matter.
        middle = (np.maximum(a, y - d) + np.minimum(b, y - c)) / 2
        lower = _half(first, second, knots, y, middle)
        return lower + _half(second, first, knots[::-1], y, y - middle)

    return Posterior.from_log_density(
        lambda y: np.log(in_blocks(density, y, ORDER * (knots[0].size + knots[1].size))),
        support=support,
        breaks=[a + d, b + c, *(first.ppf(_LEVELS) + second.ppf(_LEVELS))],
        rtol=1e-7 if _poles(first) or _poles(second) else 1e-9,
    )


def _poles(law: Posterior) -> list[Floats]:
    """Return points that crowd towards each end at which a density is unbounded."""
    breaks = law.breaks()
    ends = [end + (inner - end) * _GRADED for end, inner in (breaks[:2], breaks[:-3:-1])]
    return [steps for steps in ends if law.pdf(steps[-1]) > 1.01 * law.pdf(steps[-5]) > 1e-9]


def _half(own: Posterior, other: Posterior, knots: list[Floats], y: Floats, stop: Floats) -> Floats:
    """Return ∫ own(u) other(y − u) du up to `stop`, for each y."""
    start = np.maximum(own.support().low, y - other.support().high)
    cuts = np.hstack([np.tile(knots[0], (y.size, 1)), y[:, None] - knots[1], stop[:, None]])
    cuts = np.sort(np.clip(cuts, start[:, None], stop[:, None]))
    row, piece = np.nonzero(np.diff(cuts) > 0)
    left, right, total = cuts[row, piece], cuts[row, piece + 1], y[row]
    width = right - left
    u = left[:, None] + width[:, None] * NODES
    product = np.ones(u.shape)
    for law, points, low, high in (
        (own, u, left, right),
        (other, total[:, None] - u, total - right, total - left),
    ):
        heights = np.maximum(np.nan_to_num(law.pdf(points), posinf=0), 0)
        # Nodes miss part of the mass beside a pole, which the distribution function knows.
        found, known = heights @ WEIGHTS * (high - low), law.cdf(high) - law.cdf(low)
        missed = (np.abs(known - found) > 1e-13) & (found > 0)
        product *= heights * np.where(missed, known / found, 1)[:, None]
    return np.bincount(row, product @ WEIGHTS * width, y.size).astype(np.float64)
