"""One test whose rates are known, or were measured elsewhere, in a survey of any design.

The weighted fraction of positives is taken as binomial with the effective sample size (Korn and
Graubard 1998). The posterior is then that of `from_counts`, exactly so without a design.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from unmix._checks import InputError
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows
from unmix.shares.analysis import DRAWS, Members, Rates, Settings
from unmix.shares.counts.model import CountModel
from unmix.shares.counts.nodes import F, P, S
from unmix.shares.counts.result import counts_posterior, describe_rates
from unmix.shares.diagnostic.base import Draws, ResultsAnalysis, rates_by_test
from unmix.shares.fit import Fit
from unmix.shares.joint import Shares


class PublishedRates(ResultsAnalysis):
    """The rates mean what they say: no drift is added."""

    def __init__(
        self, dataset: Dataset, settings: Settings, sensitivity: object, specificity: object
    ) -> None:
        super().__init__(dataset, settings)
        self._given = (
            *rates_by_test(sensitivity, dataset.markers, "sensitivity"),
            *rates_by_test(specificity, dataset.markers, "specificity"),
        )
        if None in self._given:
            lacking = "sensitivity" if self._given[0] is None else "specificity"
            raise InputError(
                f"{lacking} is missing; one test needs both rates. 1 means no mistakes."
            )
        self._model = CountModel.checked(self.prior, *self._given)
        rows = dataset.mixed.normalised()
        size = super().effective_size
        # Whole counts stay whole, since a factor such as t^0.0000001 is hard to integrate.
        positives, self._size = (
            round(x) if abs(x - round(x)) < 1e-9 * size else x
            for x in (size * min(float(rows.weight @ rows.values[:, 0]), 1), size)
        )
        self._fit = self._model.fit(positives, self._size)
        self._counts = counts_posterior(self._model, self._fit, positives, self._size, *self._given)

    @cached_property
    def shares(self) -> Shares:
        """The posterior for all rows together, in the user's order."""
        labels, posterior = self.settings.labels, self._fit.posterior
        return Shares.from_posterior(labels, posterior, index=self.index, rows=self._size)

    @property
    def fit(self) -> Fit:
        """No test can be made, as the share uses up the one degree of freedom."""
        return Fit()

    @property
    def effective_size(self) -> float:
        """How many independent, equally weighted rows would be as precise."""
        return float(self._size)

    @cached_property
    def rates(self) -> dict[Hashable, Rates]:
        """The posteriors of the test's rates."""
        return {self.dataset.markers[0]: Rates(self._counts.sensitivity, self._counts.specificity)}

    @cached_property
    def draws(self) -> Draws:
        """Nodes of the quadrature, drawn systematically by their mass."""
        values, masses = self._model.joint_nodes(self._fit)
        rng = self.settings.generator("rates")
        order = values[F].argsort(kind="stable")
        total = masses[order].cumsum()
        picked = order[total.searchsorted((rng.permutation(DRAWS) + 0.5) / DRAWS * total[-1])]
        return Draws(values[P, picked], values[S, picked, None], values[F, picked, None])

    def members(self) -> list[Members]:
        """Return the two results, weighted by their probabilities in each group."""
        results = np.array([[0.0], [1.0]])
        masses = [np.array([1 - t, t]).clip(1e-100) for t in self.in_order(*self.mean_rates)[0]]
        return [Members(Rows(results, m, m**2), self.logits(results, None)) for m in masses]

    @property
    def cautions(self) -> list[str]:
        """Sentences on a test near chance, and on results that no share would give."""
        return list(self._counts.notes[1:])

    def fit_sentence(self) -> str:
        """Say what the results cannot show."""
        return "Results alone cannot show whether the test has these rates in this population."

    def assumption(self) -> str:
        """Name what the answer rests on."""
        return describe_rates(self._model, *self._given)

    def methods(self, markers: Sequence[str]) -> list[str]:
        """Describe the likelihood for a paper."""
        return [
            "The number of positives was modelled as binomial, with the effective sample size and "
            "with probability share × sensitivity + (1 − share) × (1 − specificity).",
            f"The rates were given as {self.assumption()}; any uncertainty in them was integrated "
            "out, given that the test is no worse than chance.",
        ]
