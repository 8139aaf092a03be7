"""`from_counts`: the share from the counts of an imperfect test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from unmix._checks import InputError, Seed
from unmix.shares.counts import rates
from unmix.shares.counts.model import CountModel
from unmix.shares.counts.pooling import as_pools
from unmix.shares.counts.pools import PooledModel
from unmix.shares.counts.result import CountsPosterior, counts_posterior

if TYPE_CHECKING:
    from unmix.shares.joint import Shares


@overload
def from_counts(
    positives: Any,
    total: Any = ...,
    *,
    sensitivity: Any = ...,
    specificity: Any = ...,
    pool_size: Any = ...,
    prior: Any = ...,
) -> CountsPosterior: ...
@overload
def from_counts(positives: Any, *, confusion: Any, prior: Any = ..., rng: Seed = ...) -> Shares: ...
def from_counts(
    positives: Any,
    total: Any = None,
    *,
    sensitivity: Any = 1.0,
    specificity: Any = 1.0,
    pool_size: Any = None,
    confusion: Any = None,
    prior: Any = None,
    rng: Seed = 0,
) -> CountsPosterior | Shares:
    """Return the posterior of a share from the counts of an imperfect test.

    Parameters
    ----------
    positives : int
        How many tests were positive. With `confusion`, how many fell in each class: a mapping from
        class to count, a pandas series or a list.
    total : int
        How many tests were made. Leave it out with `confusion`.
    sensitivity, specificity : float, Validation or frozen scipy.stats distribution
        The probability of a right call for a member and for a non-member; 1 by default. Uncertain
        rates are independent, given that they add up to 1 or more.
    pool_size : int or array_like, optional
        How many individuals were pooled for each test. With several sizes, `positives` and `total`
        hold a count for each; or `positives` holds each pool's result, and `total` is left out.
    confusion : mapping, data frame or array, optional
        Validation counts, with a row for each true group and a column for each class of the test,
        or ``{group: {class: count}}``. Counts with names are matched to its columns by name;
        the columns of an array are called 0, 1, 2 and so on.
    prior : frozen scipy.stats distribution or Posterior, optional
        It is cut to [0, 1], and uniform by default. With `confusion`, a scipy.stats.dirichlet or a
        mapping from group to concentration; for a 2 x 2 table also ``{group: distribution}``.
    rng : int or numpy.random.Generator
        Seeds the draws behind a confusion matrix larger than 2 x 2. Nothing else is random.

    Returns
    -------
    CountsPosterior or Shares
        A `Posterior` of the share; with `confusion`, the joint posterior of all groups' shares.

    Examples
    --------
    >>> import unmix
    >>> p = unmix.from_counts(
    ...     50, 3330, sensitivity=unmix.Validation(103, 122), specificity=unmix.Validation(399, 401)
    ... )
    >>> p.describe()
    '1.0% (95% interval 0.1% to 1.8%)'
    """
    if confusion is not None:
        if not all(isinstance(rate, float) and rate == 1 for rate in (sensitivity, specificity)):
            raise InputError("Pass either confusion, or sensitivity and specificity, not both.")
        if pool_size is not None:
            raise InputError("pool_size needs a yes-or-no test; pass its rates, not confusion.")
        if total is not None:
            raise InputError("With confusion, pass the count of every class and leave out total.")
        from unmix.shares.counts.confusion import from_confusion

        return from_confusion(positives, confusion, prior, rng)
    model = CountModel.checked(prior, sensitivity, specificity)
    if pool_size is not None:
        pooling, by_size, total = as_pools(positives, total, pool_size)
        positives = int(by_size.sum())
        if pooling.sizes[-1] > 1:
            pooled = PooledModel(model.prior, model.sensitivity, model.specificity, pooling)
            fit = pooled.fit_sizes(by_size, total)
            return counts_posterior(pooled, fit, positives, total, sensitivity, specificity)
    if total is None or np.ndim(positives):
        raise InputError(
            "Pass one count of positives and the total, as in from_counts(50, 3330); "
            "or a count for each class, with confusion."
        )
    positives, total = rates.as_counts(positives, total, "positives")
    return counts_posterior(
        model, model.fit(positives, total), positives, total, sensitivity, specificity
    )
