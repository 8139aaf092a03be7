"""`CountsPosterior`, what `from_counts` returns for a yes-or-no test."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix._result import percent
from unmix.posterior import Posterior
from unmix.shares.counts import rates
from unmix.shares.counts.model import CountFit, CountModel
from unmix.shares.counts.nodes import F, P, S
from unmix.shares.counts.pools import PooledModel

_IMPLAUSIBLE = math.log(1e-6)
_SATURATED = 0.999  # of pools with a member
_NEVER = "The test never gives this result, so it has no predictive value."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CountsPosterior(Posterior):
    """The posterior of a share from a count, and what the count says about the test.

    Attributes
    ----------
    positives, total : int
        The count.
    pool_size : float
        The mean size of the pools; 1 for single tests. The rates, the predictive values and
        `apparent` are about pools, and the share is about their members.
    basis : str
        The count and the test's rates, in words.

    Examples
    --------
    >>> import unmix
    >>> p = unmix.from_counts(
    ...     50, 3330, sensitivity=unmix.Validation(103, 122), specificity=unmix.Validation(399, 401)
    ... )
    >>> round(p.specificity.mean(), 4), round(p.positive_predictive_value.mean(), 2)
    (0.9932, 0.56)
    """

    positives: int
    total: int
    pool_size: float
    basis: str
    _model: CountModel
    _fit: CountFit
    _observed: tuple[float, float]  # the sensitivity and specificity

    @property
    def informative(self) -> bool:
        """Whether the count can say anything; if not, this is the prior."""
        return self._model.informative and self.total > 0

    @property
    def apparent(self) -> float:
        """The fraction of positives."""
        return self.positives / self.total if self.total else math.nan

    @property
    def corrected(self) -> float:
        """The classical corrected count of Rogan and Gladen, which can leave [0, 1].

        A `Validation` enters as its fraction of right calls, and a distribution as its mean.
        """
        true, false = self._observed[0], 1 - self._observed[1]
        if abs(true - false) <= 1e-15 or not self.total:
            return math.nan
        return self._model.share_at((self.apparent - false) / (true - false))

    @property
    def log_probability(self) -> float:
        """The log of the probability of this count before it was seen."""
        return self._fit.log_probability

    @property
    def better_than_chance(self) -> float:
        """The prior probability of sensitivity + specificity ≥ 1, which is taken as given."""
        return self._model.better_than_chance

    @cached_property
    def sensitivity(self) -> Posterior:
        """The posterior of the sensitivity."""
        return self._model.rate_posterior(self._fit, S).labelled("sensitivity")

    @cached_property
    def specificity(self) -> Posterior:
        """The posterior of the specificity."""
        given = self._model.specificity
        if isinstance(given, float):
            return Posterior.certain(given).labelled("specificity")
        found = self._model.rate_posterior(self._fit, F).affine(1, -1)
        return found.labelled("specificity", prior=given.law)

    @cached_property
    def positive_predictive_value(self) -> Posterior:
        """The posterior of the probability that a positive result is right."""
        return self._predictive_value(True).labelled("positive predictive value")

    @cached_property
    def negative_predictive_value(self) -> Posterior:
        """The posterior of the probability that a negative result is right."""
        return self._predictive_value(False).labelled("negative predictive value")

    def _predictive_value(self, positive: bool) -> Posterior:
        model = self._model
        if model.known and self.pool_size == 1:
            if positive:
                return _updated(self, model.true.mean, model.false.mean)
            return _updated(self.affine(1, -1), 1 - model.false.mean, 1 - model.true.mean)
        values, masses = self._nodes
        f, s, p = values[F], values[S], model.infected(values[P])
        right, wrong = (p * s, (1 - p) * f) if positive else ((1 - p) * (1 - f), p * (1 - s))
        if not (kept := right + wrong > 0).any():
            raise InputError(_NEVER)
        values = right[kept] / (right + wrong)[kept]
        if values.min() == values.max():
            return Posterior.certain(values[0])
        return Posterior.from_draws(values, weights=masses[kept])

    @cached_property
    def _nodes(self) -> tuple[Floats, Floats]:
        return self._model.joint_nodes(self._fit)


def _updated(share: Posterior, right: float, wrong: float) -> Posterior:
    """Return the law of p right / (p right + (1 - p) wrong) for known rates."""
    if right == wrong == 0:
        raise InputError(_NEVER)
    if right == 0 or wrong == 0:
        return Posterior.certain(float(wrong == 0))
    low, high = share.support()

    def log_density(value: Floats) -> Floats:
        scale = value * wrong + (1 - value) * right
        p = np.clip(value * wrong / scale, np.nextafter(low, 1), np.nextafter(high, 0))
        return share.logpdf(p) - 2 * np.log(scale)

    p = share.breaks()
    breaks = p * right / (p * right + (1 - p) * wrong)
    return Posterior.from_log_density(
        log_density, support=(breaks[0], breaks[-1]), breaks=breaks, rtol=1e-8
    )


def counts_posterior(
    model: CountModel,
    fit: CountFit,
    positives: float,
    total: float,
    sensitivity: Any,
    specificity: Any,
) -> CountsPosterior:
    """Wrap a fit and say, in notes, what a reader should know. The rates are the user's."""
    _require_known_tail(model.prior.earlier, fit.posterior)
    pooling = model.pooling if isinstance(model, PooledModel) else None
    described = describe_rates(model, sensitivity, specificity)
    basis = f"{positives:,} positive of {total:,} independent {pooling or 'tests'}; {described}"
    notes = [f"From {basis}."]
    if total == 0:
        notes.append("With no tests the data say nothing, so this is the prior.")
    else:
        notes += remarks(model)
        if model.informative and model.gain > 0:
            notes += out_of_range(model, positives / total)
        if pooling and model.informative and fit.posterior.sf(model.share_at(_SATURATED)) > 0.025:
            notes.append(
                "Nearly every pool may hold a member, and then the data set no upper limit to the "
                "share: the top of the interval comes from the prior. Smaller pools would set one."
            )
        # Before it is seen, an ordinary count has a probability of about 1 / total.
        tests = np.array([total]) if pooling is None else pooling.fractions * total
        usual = -np.log1p(tests).sum() - math.log(pooling.mean_size if pooling else 1)
        if fit.log_probability - usual < _IMPLAUSIBLE:
            notes.append(
                "The count is all but impossible under these rates and this prior, so one of them "
                "is probably wrong, and the interval too narrow."
            )
    found = fit.posterior
    return CountsPosterior(
        found._panels,
        found._logs,
        prior=found.prior,
        notes=tuple(notes),
        _formula=found._formula,
        positives=round(positives),
        total=round(total),
        pool_size=pooling.mean_size if pooling else 1,
        basis=basis,
        _model=model,
        _fit=fit,
        _observed=(
            rates.observed(sensitivity, model.sensitivity),
            rates.observed(specificity, model.specificity),
        ),
    )


def describe_rates(model: CountModel, sensitivity: Any, specificity: Any) -> str:
    """Write a model's rates as the user gave them."""
    return (
        f"sensitivity {rates.describe(sensitivity, model.sensitivity)}, "
        f"specificity {rates.describe(specificity, model.specificity)}"
    )


def _require_known_tail(earlier: Posterior | None, found: Posterior) -> None:
    """Refuse a posterior that lies further out in an earlier result than that was computed."""
    if earlier is None or earlier._logs is None or earlier._formula:
        return
    # How far the log density is followed down from the bulk.
    depth = 14 if isinstance(earlier, CountsPosterior) and earlier._fit.surface else 60
    if earlier.logpdf(found.median()) < -math.log(earlier.std()) - depth:
        raise InputError(
            f"The count contradicts prior, an earlier result of {earlier.describe()}, by more than "
            "that result's tails can resolve. If both counts are from one population and one test, "
            "add them up; otherwise pass unmix.beta_prior(mean=..., std=...) or no prior."
        )


def remarks(model: CountModel) -> list[str]:
    """Return a sentence about a test that is not clearly better than chance."""
    if not model.informative:
        return ["Sensitivity and specificity add up to 1: the data say nothing; this is the prior."]
    if model.known and model.gain < 0:
        return ["The test is worse than chance, so more positives mean a smaller share."]
    if model.better_than_chance < 0.95:
        return [
            "The test may be no better than chance (probability "
            f"{percent(1 - model.better_than_chance)}), so the data say little; "
            "the result assumes that it is better."
        ]
    return []


def out_of_range(model: CountModel, apparent: float) -> list[str]:
    """Return a sentence about a fraction of positives that no share would give."""
    if apparent < model.false.mean:
        return ["There are fewer positives than false positives alone would give on average."]
    if apparent > model.true.mean:
        return ["There are more positives than a share of 100% would give on average."]
    return []
