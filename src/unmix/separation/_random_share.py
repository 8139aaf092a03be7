"""The Bayes error and its bounds when the share is itself uncertain."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_positive
from unmix._result import Result, printable
from unmix.posterior import Interval, Posterior
from unmix.separation import _bounds
from unmix.separation._fractions import as_fraction_law
from unmix.separation._pair import Pair


@dataclass(frozen=True, eq=False, repr=False)
class RandomShare(Result):
    """Averages over a random share p, made by `Comparison.random_share`.

    Attributes
    ----------
    share : Posterior
        The law of the first group's share.

    Examples
    --------
    >>> import unmix
    >>> from scipy.stats import beta, norm
    >>> s = unmix.compare(norm(5, 9), norm(18, 6)).random_share(beta(4, 16))
    >>> round(s.bayes_error, 4), round(s.imbalance.mean(), 4)
    (0.105, 0.6003)
    >>> s.lissack_fu_bounds()
    Interval(low=0.0896..., high=0.1615...)
    >>> round(s.lambda_index(), 4), round(s.lambda_ceiling(), 4), round(s.theta_index, 4)
    (0.1199, 0.2083, 0.3049)
    """

    share: Posterior
    _pair: Pair
    _coefficient: float
    _known_bounds: dict[float, Interval] = field(default_factory=dict)

    @classmethod
    def of(cls, pair: Pair, coefficient: float, share: Any, name: str) -> RandomShare:
        """Check the law of the share, and set it beside two groups."""
        return cls(as_fraction_law(share, name), pair, coefficient)

    def _mean(self, function: Callable[[Floats], Floats]) -> Any:
        kinks = [0.5, *self._pair.tipping_range()]
        return self.share.expect(
            lambda p: function(np.clip(p, 0, 1)), breaks=kinks, rtol=self._pair.precision
        )

    @cached_property
    def bayes_error(self) -> float:
        """The expected Bayes error."""
        return self._mean(lambda p: _bounds.bayes_errors(self._pair, p))

    def lissack_fu(self, r: float = 2) -> float:
        """Return the expected distance E[J_r]. The root is taken before the average."""
        return 1 - 2 * self.lissack_fu_bounds(r).low

    def lissack_fu_bounds(self, r: float = 2) -> Interval:
        """Return the expected Lissack-Fu bounds, which bound the expected Bayes error."""
        r = as_positive(r, "r")
        if r not in self._known_bounds:
            # Averaging the distances keeps the tolerance above rounding when the bounds are tiny.
            ends = 0.5 - self._mean(lambda p: 0.5 - _bounds.lissack_fu_bounds(self._pair, p, r))
            self._known_bounds[r] = Interval(*np.maximum(ends, 0).tolist())
        return self._known_bounds[r]

    def bhattacharyya_bounds(self) -> Interval:
        """Return the expected Bhattacharyya bounds, which bound the expected Bayes error."""
        ends = self._mean(lambda p: _bounds.bhattacharyya_bounds(self._coefficient, p))
        return Interval(*ends.tolist())

    @property
    def nearest_neighbour_error(self) -> float:
        """The expected error of the nearest-neighbour rule, (1 − E[S_2])/2."""
        return self.lissack_fu_bounds(2).high

    @cached_property
    def imbalance(self) -> Posterior:
        """The law of W = |1 − 2p|. Its `prior` is the law of W before the data, if there is one."""
        return _fold(self.share).labelled(
            "imbalance |1 - 2 share|", prior=self.share.prior and _fold(self.share.prior)
        )

    @cached_property
    def _mean_imbalance(self) -> float:
        return self.share.expect(lambda p: np.abs(1 - 2 * p), breaks=[0.5])

    def lambda_index(self, r: float = 2) -> float:
        """Return λ_r, the width of the expected Lissack-Fu bounds over E[W]."""
        return _ratio(self.lissack_fu_bounds(r).width, self._mean_imbalance)

    @property
    def theta_index(self) -> float:
        """θ, the width of the expected Bhattacharyya bounds over E[W]."""
        return _ratio(self.bhattacharyya_bounds().width, self._mean_imbalance)

    def lambda_ceiling(self, r: float = 2) -> float:
        """Return the most that λ_r can be at this mean share; infinite at a mean of one half."""
        s = max(as_positive(r, "r"), 1 / r)
        widest = 0.0 if s == 1 else s ** (-1 / (s - 1)) * (1 - 1 / s) / 2
        return _ratio(widest, abs(1 - 2 * self.share.mean()))

    @property
    def theta_ceiling(self) -> float:
        """The most that θ can be at this mean share; infinite at a mean of one half."""
        return _ratio((math.sqrt(2) - 1) / 2, abs(1 - 2 * self.share.mean()))

    def table(self, r: float = 2) -> dict[str, Any]:
        """Return one row of all the averages and indices."""
        lissack_fu, bhattacharyya = self.lissack_fu_bounds(r), self.bhattacharyya_bounds()
        row = {
            "mean_share": self.share.mean(),
            "mean_imbalance": self._mean_imbalance,
            "bayes_error": self.bayes_error,
            "lissack_fu_low": lissack_fu.low,
            "lissack_fu_high": lissack_fu.high,
            "bhattacharyya_low": bhattacharyya.low,
            "bhattacharyya_high": bhattacharyya.high,
            "lambda": self.lambda_index(r),
            "lambda_ceiling": self.lambda_ceiling(r),
            "theta": self.theta_index,
            "theta_ceiling": self.theta_ceiling,
        }
        return {name: [value] for name, value in row.items()}

    def __str__(self) -> str:
        row = {name: f"{values[0]:.4g}" for name, values in self.table().items()}
        return (
            "Expected Bayes error {bayes_error}, at a mean share of {mean_share} and a mean "
            "imbalance of {mean_imbalance}.\n"
            "Lissack-Fu bounds (r = 2): {lissack_fu_low} to {lissack_fu_high}; "
            "lambda {lambda}, at most {lambda_ceiling}.\n"
            "Bhattacharyya bounds: {bhattacharyya_low} to {bhattacharyya_high}; "
            "theta {theta}, at most {theta_ceiling}."
        ).format(**row)


def _ratio(width: float, imbalance: float) -> float:
    """Divide by an imbalance, which is 0 if it is no more than the error of the mean."""
    if imbalance > 1e-9:
        return width / imbalance
    return math.inf if width else 0.0


def _fold(share: Posterior) -> Posterior:
    """Return the law of |1 − 2p|, through that of the smaller share, min(p, 1 − p)."""
    low, high = share.support()
    if low == high:
        return Posterior.certain(abs(1 - 2 * low)).labelled(share.name, is_fraction=False)
    breaks = share.breaks()
    smaller = Posterior.from_log_density(
        lambda p: np.log(np.maximum(share.pdf(p), 0) + np.maximum(share.pdf(1 - p), 0)),
        support=(min(low, 1 - high), min(high, 1 - low, 0.5)),
        breaks=np.minimum(breaks, 1 - breaks),
    )
    return smaller.affine(1, -2).labelled(share.name, is_fraction=False)


@dataclass(frozen=True, eq=False, repr=False)
class PriorComparison(Result, Mapping[Hashable, RandomShare]):
    """A mapping from each prior's name to its `RandomShare`, made by `Comparison.compare_priors`.

    A larger index means wider bounds for each unit of imbalance, not a better prior.

    Attributes
    ----------
    r : float
        The order of the Lissack-Fu bounds and of λ in the table.

    Examples
    --------
    >>> import unmix
    >>> from scipy.stats import beta, norm
    >>> c = unmix.compare(norm(5, 9), norm(18, 6))
    >>> priors = c.compare_priors({"wide": beta(4, 16), "rare": beta(2, 18)})
    >>> [round(value, 4) for value in priors.table()["lambda"]]
    [0.1199, 0.056]
    """

    _shares: dict[Hashable, RandomShare]
    r: float

    def __getitem__(self, name: Hashable) -> RandomShare:
        return self._shares[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._shares)

    def __len__(self) -> int:
        return len(self._shares)

    def table(self) -> dict[str, Any]:
        """Return a row for each prior."""
        rows = [share.table(self.r) for share in self.values()]
        columns = {name: [row[name][0] for row in rows] for name in rows[0]}
        return {"prior": list(map(str, self)), **columns}

    def __str__(self) -> str:
        lines = [
            f"{printable(name)}: expected Bayes error {share.bayes_error:.4g}, "
            f"lambda {share.lambda_index(self.r):.4g}, theta {share.theta_index:.4g}"
            for name, share in self.items()
        ]
        meaning = "A larger index means wider bounds for each unit of imbalance."
        return "\n".join([*lines, f"Lambda is of order {self.r:g}. {meaning}"])


def compare_priors(
    pair: Pair, coefficient: float, priors: Mapping[Hashable, Any] | Sequence[Any], r: float
) -> PriorComparison:
    """Average over each of several laws of the share."""
    if not isinstance(priors, Mapping | list | tuple) or not priors:
        raise InputError("priors must be a list of distributions, or a mapping from name to one.")
    named = priors.items() if isinstance(priors, Mapping) else enumerate(priors)
    shares = {key: RandomShare.of(pair, coefficient, law, f"priors[{key!r}]") for key, law in named}
    return PriorComparison(shares, r)
