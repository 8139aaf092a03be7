"""What follows from the rates of tests that err independently, however those rates were learnt."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix.data.dataset import Dataset
from unmix.data.results import meanings
from unmix.data.rows import Rows, binomial_sizes
from unmix.posterior.priors import Prior
from unmix.scores.reading import Reading
from unmix.shares.analysis import Analysis, Calibration, Settings
from unmix.shares.counts.rates import Rate, Validation, as_rate, complement
from unmix.shares.priors import as_pair_prior

_NEVER = 1e-12  # stands for a rate of 0, so that logarithms and variances stay finite


class Draws(NamedTuple):
    """Joint posterior draws."""

    share: Floats  # (draws,) of the positive group, in all rows together
    true: Floats  # (draws, tests): sensitivities
    false: Floats  # (draws, tests): one less the specificities


class ResultsAnalysis(Analysis):
    """An analysis of two groups whose markers are all results: 1, 0 or NaN."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        super().__init__(dataset, settings)
        if unusable := {"batches", "limits", "classifier"} & set(settings.design):
            raise InputError(
                f"{min(unusable)} needs references, and these yes-or-no results have none; leave "
                "it out."
                + " Batches that are not independent are clusters."
                * ("batches" in unusable)
            )
        self.positive = _positive_place(settings.groups)  # among `settings.groups`
        self.index = settings.labels.index(settings.groups[self.positive])  # among the labels
        about, prior = as_pair_prior(settings.prior, settings.labels)
        # The prior of the positive group's share.
        self.prior = prior if about == self.index else cast(Prior, complement(prior))

    @property
    @abstractmethod
    def draws(self) -> Draws:
        """`DRAWS` draws of the share and the rates."""

    @property
    def effective_size(self) -> float:
        """How many independent, equally weighted rows would be as precise."""
        rows = self.dataset.mixed.normalised()
        return float(sizes_of(rows, np.zeros(len(rows), dtype=np.intp))[0])

    @property
    def mean_rates(self) -> tuple[Floats, Floats]:
        """Each test's chance of a positive result in the positive group, and in the other."""
        return self.draws.true.mean(axis=0), self.draws.false.mean(axis=0)

    def in_order(self, positive: Any, negative: Any, axis: int = -1) -> Floats:
        """Stack something of the two groups in the order of `settings.groups`."""
        return np.stack([negative, positive] if self.positive else [positive, negative], axis)

    @cached_property
    def reading(self) -> Reading:
        """The groups' log probabilities of each mixed row's results."""
        return Reading(self.logits(self.dataset.mixed.values, None))

    def logits(self, values: Floats, batch: Ints | None) -> Floats:
        """Return the same for further (rows, tests)."""
        rates = self.in_order(*self.mean_rates).clip(_NEVER, 1 - _NEVER)
        logs = (values == 1) @ np.log(rates) + (values == 0) @ np.log1p(-rates)
        return np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, logs)

    @cached_property
    def calibration(self) -> Calibration:
        """Fisher's linear score of the tests that a row has, scaled to means of 1 and 0."""
        rows, (true, false) = self.dataset.mixed.normalised(), self.mean_rates
        gain = np.where(abs(true - false) > 1e-6, true - false, 1e-6)
        variances = (self.in_order(true * (1 - true), false * (1 - false), 0)).clip(_NEVER)
        weights = ~np.isnan(rows.values) * (gain / variances.sum(axis=0))
        weights /= (weights @ gain)[:, None]
        scores = np.nansum(weights * (rows.values - false), axis=1, keepdims=True)
        share, *rates = self.draws
        means = self.in_order(*((rate - false) @ (rows.weight @ weights) for rate in rates))
        spread = variances @ (rows.weight @ weights**2)
        return Calibration(
            scores, self.in_order(share, 1 - share), means[..., None], spread[:, None, None]
        )


def _positive_place(groups: list[Hashable]) -> int:
    """Take labels such as pos and neg at their word, and any others as listed lowest first."""
    try:
        first, second = meanings(groups, "references")
    except InputError:
        return 1
    return int(first <= second)


def sizes_of(rows: Rows, sample: Ints) -> Floats:
    """Return how many independent rows each sample is worth. Its weights sum to 1."""
    results = rows.values
    if results.shape[1] > 1:
        # Rows of one cluster are most alike in how many of their tests are positive.
        filled = np.where(np.isnan(results), np.nanmean(results, axis=0), results)
        results = np.column_stack([filled, filled.mean(axis=1)])
    return binomial_sizes(rows, results, sample)


def rates_by_test(given: Any, tests: list[Hashable], name: str) -> list[Any]:
    """Return what was given for each test: one rate for all, or a mapping from test to rate."""
    if not isinstance(given, Mapping):
        return [given] * len(tests)
    if unknown := [test for test in given if test not in tests]:
        raise InputError(f"{name} names {unknown[0]!r}, but the tests are {tests}.")
    return [given.get(test) for test in tests]


def rate_or_uniform(given: Any, name: str) -> Rate:
    """Check a rate, of which nothing is known if it is None."""
    return as_rate(Validation(0, 0) if given is None else given, name)
