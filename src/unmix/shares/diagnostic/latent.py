"""Several yes-or-no tests and no gold standard, in one population or in several.

References
----------
Hui and Walter (1980), Estimating the error rates of diagnostic tests, Biometrics 36.
Joseph, Gyorkos and Coupal (1995), Bayesian estimation of disease prevalence and the parameters of
diagnostic tests in the absence of a gold standard, American Journal of Epidemiology 141.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix._result import printable
from unmix._terms import term
from unmix.data.dataset import Dataset
from unmix.data.rows import totals_by
from unmix.posterior import Posterior
from unmix.shares.analysis import DRAWS, Rates, Settings
from unmix.shares.counts.rates import Rate, complement
from unmix.shares.diagnostic.base import (
    Draws,
    ResultsAnalysis,
    rate_or_uniform,
    rates_by_test,
    sizes_of,
)
from unmix.shares.diagnostic.independence import (
    Independence,
    agreements,
    check_independence,
    shortfall,
)
from unmix.shares.diagnostic.patterns import LatentModel, Patterns
from unmix.shares.inference.nuisance import draw_row_shares
from unmix.shares.joint import Shares
from unmix.shares.structure.hierarchical import Hierarchical
from unmix.shares.structure.samples import SampleShares

MOST_TESTS = 20
# With more samples, some are merged to learn the rates, and each is then read by those rates.
_MOST_POPULATIONS = 12
_REVERSED = -3.0  # standard errors of a test's agreement with the others


class LatentClasses(ResultsAnalysis):
    """The samples of `by` are the populations. Rates that are given serve as priors."""

    def __init__(
        self, dataset: Dataset, settings: Settings, sensitivity: object, specificity: object
    ) -> None:
        super().__init__(dataset, settings)
        tests = dataset.markers
        if len(tests) > MOST_TESTS:
            raise InputError(f"mixed has {len(tests)} tests; at most {MOST_TESTS} may be used.")
        if (absent := np.isnan(dataset.mixed.values).all(axis=0)).any():
            raise InputError(f"mixed has no result of {tests[absent.argmax()]!r}; leave it out.")
        self._rates = [
            [rate_or_uniform(rate, name) for rate in rates_by_test(given, tests, name)]
            for name, given in (("sensitivity", sensitivity), ("specificity", specificity))
        ]
        # A fixed order makes the draws independent of that of the columns.
        self._order = np.array(sorted(range(len(tests)), key=self._test_key))
        true, specific = ([rates[t] for t in self._order] for rates in self._rates)
        false = list(map(complement, specific))
        for place, s, f in zip(self._order, true, false, strict=True):
            if _range(s)[1] <= _range(f)[0]:
                raise InputError(
                    f"sensitivity and specificity of {tests[place]!r} add up to 1 or less, so it "
                    "is no better than chance. Give the rates of right calls, or leave it out."
                )
        self._count()
        model = LatentModel(true, false, self.prior, settings.prior is None)
        self._posterior, self._converged = model.posterior(self._data, settings.generator("latent"))
        self._free = np.array([not isinstance(rate, float) for rate in (*true, *false)])

    def _test_key(self, test: int) -> tuple[float, str]:
        rows = self.dataset.mixed
        positives = rows.normalised().weight @ (rows.values[:, test] == 1)
        return round(float(positives), 9), str(self.dataset.markers[test])

    def _count(self) -> None:
        """Find each sample's effective size and population, and the counts of the patterns."""
        dataset, pooled = self.dataset, self.dataset.mixed.normalised()
        rows = pooled if dataset.by_sample is None else dataset.by_sample
        sample = np.zeros(len(rows), dtype=np.intp) if dataset.sample is None else dataset.sample
        self.sizes = sizes_of(rows, sample)
        population = sample
        if len(self.sizes) > _MOST_POPULATIONS:
            population = (self.sizes.round(6).argsort(kind="stable").argsort() % _MOST_POPULATIONS)[
                sample
            ]
            # Merged samples keep the weights that they have in the whole.
            rows = pooled.scaled(1 / np.bincount(population, pooled.weight)[population])
        counts = (
            rows.weight
            * (self.sizes if population is sample else sizes_of(rows, population))[population]
        )
        self._data = Patterns.of(rows.values[:, self._order], population, counts)
        self._masses = totals_by(population, pooled.weight)

    @cached_property
    def draws(self) -> Draws:
        """The draws, with the tests in the user's order."""
        shares, true, false = self._posterior
        masses = np.broadcast_to(self._masses, (DRAWS, len(shares)))
        if len(shares) > 1 and "strata" not in self.settings.design:
            # How many rows each population has was itself a matter of chance.
            rng = self.settings.generator("populations")
            masses = rng.dirichlet(self._masses * self.effective_size, DRAWS)
        back = self._order.argsort()
        return Draws((masses * shares.T).sum(axis=1), true[back].T, false[back].T)

    @cached_property
    def shares(self) -> Shares:
        """The posterior for all rows together, in the user's order."""
        labels = self.settings.labels
        posterior = Posterior.from_draws(self.draws.share).labelled(prior=self.prior.law)
        return Shares.from_posterior(labels, posterior, index=self.index, rows=self.effective_size)

    @cached_property
    def samples(self) -> SampleShares:
        """The shares in each sample of `by`."""
        if len(self.sizes) > _MOST_POPULATIONS:
            return Hierarchical(self)
        shares = self._posterior.shares
        return _Populations(self, self.in_order(shares, 1 - shares))

    @cached_property
    def rates(self) -> dict[Hashable, Rates]:
        """The posteriors of each test's rates."""
        draws = self.draws.true.T, 1 - self.draws.false.T
        found = [
            [_rate_posterior(*each).labelled(name) for each in zip(given, drawn, strict=True)]
            for name, given, drawn in zip(Rates._fields, self._rates, draws, strict=True)
        ]
        return dict(zip(self.dataset.markers, map(Rates, *found), strict=True))

    @cached_property
    def fit(self) -> Independence:
        """The check that the tests err independently."""
        return check_independence(self._data, self._posterior, self._free)

    def _name(self, test: int) -> str:
        marker = self.dataset.markers[self._order[test]]
        return printable(marker) if isinstance(marker, str) else f"test {marker}"

    def fit_sentence(self) -> str:
        """Say whether the tests err independently, and what follows."""
        if self.fit.ok:
            return repr(self.fit)
        pair = " and ".join(sorted(map(self._name, self.fit.pairs[self.fit.residuals.argmax()])))
        return (
            f"{self.fit!r} {pair} agree most beyond what the model expects. Tests with a common "
            "cause of error look better than they are, and bias the share: leave one of them out."
        )

    @property
    def cautions(self) -> list[str]:
        """Sentences on a model that the data do not identify, and on tests that run backwards."""
        cautions = []
        informed = sum(
            isinstance(r, float) or r.beta != (1, 1) for each in self._rates for r in each
        )
        if cause := shortfall(self._data, informed):
            rates = f"{term('sensitivity')} and {term('specificity')}"
            cautions.append(
                f"These data cannot identify the model: {cause}. The answer rests on the priors, "
                "however many rows there are. Add a test, or populations whose shares differ "
                f"({term('by')}), or give {rates} of a test."
            )
        agreement = agreements(self._data)
        worst = int(agreement.sum(axis=1).argmin())
        if agreement[worst].sum() < _REVERSED * np.sqrt(len(agreement) - 1):
            cautions.append(
                f"{self._name(worst)} is positive when the others are negative, which the model "
                "rules out. If its results are coded the other way round, swap them."
            )
        return cautions + ["The sampler mixed slowly, so the intervals are rough."] * (
            not self._converged
        )

    def assumption(self) -> str:
        """Name what the answer rests on."""
        same = ", at the same rates in every sample" * (len(self.sizes) > 1)
        return f"tests that beat chance and err independently{same}"

    def methods(self, markers: Sequence[str]) -> list[str]:
        """Describe the likelihood for a paper."""
        priors = [
            f"{name} of {marker}: {f'{rate:g}' if isinstance(rate, float) else rate.description}"
            for name, rates in zip(Rates._fields, self._rates, strict=True)
            for marker, rate in zip(markers, rates, strict=True)
            if isinstance(rate, float) or rate.beta != (1, 1)
        ]
        return [
            f"A model of two latent classes was fitted, assuming {self.assumption()}.",
            "The priors of the rates were uniform"
            + f", except for {'; '.join(priors)}" * bool(priors)
            + ".",
            "The posterior was sampled by sequential Monte Carlo, and independence was checked "
            "with the limited-information statistic M₂.",
        ]


class _Populations(SampleShares):
    """Samples whose shares were drawn together with the rates."""

    def __init__(self, analysis: LatentClasses, draws: Floats) -> None:
        super().__init__(analysis)
        self._draws, self._sizes = draws, analysis.sizes

    def draws(self, samples: Ints) -> Floats:
        """Return (samples, draws, groups) shares; a draw is joint over the samples."""
        return self._draws[samples]

    def effective_size(self, index: int) -> float:
        """Return how many independent, equally weighted rows would be as precise as a sample."""
        return float(self._sizes[index])

    def row_shares(self, index: int) -> Floats:
        """Return draws of the shares among a sample's own rows."""
        analysis, dataset = self.analysis, self.analysis.dataset
        assert dataset.by_sample is not None and dataset.sample is not None
        found, rng = analysis.calibration, analysis.settings.generator("rows", index)
        own = found.likelihood(dataset.by_sample, dataset.sample).pick(np.array([index]))
        rows = dataset.by_sample.take(self.places(index))
        return draw_row_shares(self._draws[index], found.means, own, rows, rng)


def _range(rate: Rate) -> tuple[float, float]:
    return (rate, rate) if isinstance(rate, float) else rate.support


def _rate_posterior(prior: Rate, draws: Floats) -> Posterior:
    if isinstance(prior, float):
        return Posterior.certain(prior)
    return Posterior.from_draws(draws.clip(*prior.support), support=prior.support).labelled(
        prior=prior.law
    )
