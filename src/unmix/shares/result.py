"""`Estimate`, the result of `unmix.estimate`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_fraction, plural
from unmix._result import Result
from unmix.data.rows import Rows
from unmix.scores.reading import softmax
from unmix.shares.analysis import Analysis, Rates, density_of
from unmix.shares.classical import Classical, classify_and_count
from unmix.shares.classification import Classification, classify
from unmix.shares.difference import Difference
from unmix.shares.findings import Findings, SampleTable
from unmix.shares.fit import Fit
from unmix.shares.joint import Shares
from unmix.shares.structure.regression import account
from unmix.shares.structure.regression.answers import RegressionAnswers

if TYPE_CHECKING:
    from unmix.density import Density
    from unmix.shares.structure.regression.model import RegressionDesign

_FEW_ROWS = 10


class Estimate(Result, RegressionAnswers):
    """How much of each group is in a mixed sample. `unmix.estimate` returns it.

    Attributes
    ----------
    shares : Shares
        Maps each group to the `Posterior` of its share in the population.
    level : float
        The level of the reported intervals.
    sample : hashable or None
        The label in ``by``, if this is the estimate of one sample among several.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 1000))
    >>> r = unmix.estimate(z[0] + 3 * (np.arange(1000) < 200), {"yes": z[1] + 3, "no": z[2]})
    >>> low, high = r.shares["yes"].hpd(0.95)
    >>> low < 0.2 < high, r.membership().shape
    (True, (1000, 2))
    """

    def __init__(
        self, analysis: Analysis, index: int | None = None, terms: RegressionDesign | None = None
    ) -> None:
        self._analysis, self._index = analysis, index
        self._dataset, self._settings = analysis.dataset, analysis.settings
        self.level = analysis.settings.level
        self.sample = None if index is None else analysis.dataset.samples[index]
        self.shares = analysis.shares if index is None else analysis.samples.shares(index)
        self._terms, self._regression = terms, None if terms is None else terms.fit(analysis)

    @cached_property
    def without_drift(self) -> Estimate:
        """The estimate if the references represent their groups exactly, as with ``drift=0``."""
        exact = self._analysis.without_drift
        return self if exact is self._analysis else Estimate(exact, self._index, self._terms)

    @property
    def fit(self) -> Fit:
        """Whether the references explain the mixed rows; samples of ``by`` share one test."""
        return self._analysis.fit

    @property
    def sampling(self) -> str:
        """How the references are taken to have been sampled."""
        return self._settings.sampling

    @property
    def drift(self) -> float:
        """The typical shift of a group under the prior, in its standard deviations; 0 for none."""
        return self._settings.drift

    @property
    def rates(self) -> dict[Hashable, Rates]:
        """Each test's ``sensitivity`` and ``specificity``, for results without references."""
        return dict(self._analysis.rates)

    @property
    def unsampled(self) -> tuple[Hashable, ...]:
        """The groups that were given no references, in the order in which they were listed."""
        return tuple(self._dataset.unsampled)

    @property
    def markers(self) -> tuple[Hashable, ...]:
        """The markers' names, or their places if they have none."""
        return tuple(self._dataset.markers)

    @property
    def categories(self) -> dict[Hashable, tuple[Any, ...]]:
        """The categories of each categorical marker."""
        return {self.markers[j]: tuple(names) for j, names in self._dataset.categories.items()}

    @property
    def design(self) -> tuple[str, ...]:
        """The options in force that shape the analysis, such as "weights" or "batches"."""
        return self._settings.design

    def column(self, marker: Hashable, group: Hashable = None) -> tuple[Floats, Floats]:
        """Return a marker's values, and weights that sum to 1, in a group or else the mixed rows.

        A category is given as its place in `categories`, and a known distribution as quantiles.
        """
        if marker not in self.markers:
            raise InputError(f"marker is {marker!r}, but the markers are {list(self.markers)}.")
        if group is not None and group not in self.shares:
            raise InputError(f"group is {group!r}, but the groups are {list(self.shares)}.")
        rows = self._shown() if group is None else self._analysis.rows_of(group)
        values = rows.values[:, self.markers.index(marker)]
        held = ~np.isnan(values)
        return values[held], rows.weight[held] / rows.weight[held].sum()

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on rows left out or pooled, and on what the data cannot say."""
        return (*self._analysis.cautions, *self._plain_notes())

    def _plain_notes(self) -> list[str]:
        notes = [*self.shares.notes, *self._analysis.notes]
        if self.effective_size < _FEW_ROWS and self.sampling == "by_group":
            worth = plural(max(round(self.effective_size), 1), "independent row")
            notes.append(f"The mixed sample is worth only {worth}, too few for a narrow interval.")
        return notes + (self._analysis.samples.notes if self._dataset.samples else [])

    @property
    def rows(self) -> dict[Hashable, int]:
        """The rows used: each sampled group's under its label, the mixed sample's under None."""
        used, known = self._dataset.rows, self._settings.known
        mixed = used[None] if self._index is None else self._sample_rows()[self._index]
        return {None: mixed, **{g: used[g] for g in self.shares if g in used and g not in known}}

    @property
    def effective_size(self) -> float:
        """How many independent, equally weighted mixed rows would be as precise."""
        if self._index is None:
            return self._analysis.effective_size
        return self._analysis.samples.effective_size(self._index)

    @cached_property
    def row_shares(self) -> Shares:
        """The shares among these very rows, where `shares` are those of their population.

        Where the references are a labelled subset of that population, their rows count too.
        With weights, these are the weighted shares of the rows.
        """
        analysis, index = self._analysis, self._index
        draws = analysis.row_shares() if index is None else analysis.samples.row_shares(index)
        prior = self.shares.prior_description
        return Shares.from_draws(
            self.shares.labels, draws[:, self._settings.order], description=prior
        )

    @cached_property
    def densities(self) -> dict[Hashable, Density]:
        """Each group's `Density` over the numeric markers, or the distribution given for it."""
        return {group: self._analysis.density(group) for group in self.shares}

    @cached_property
    def mixed_density(self) -> Density:
        """The mixed sample's `Density` over the numeric markers."""
        return density_of(self._dataset, self._shown())

    @cached_property
    def overlaps(self) -> dict[tuple[Hashable, Hashable], float]:
        """The overlap of each pair of groups: the sum of the two error rates of the best rule."""
        return self._analysis.overlaps()

    @property
    def overlap(self) -> float:
        """The overlap of the two groups or, with more, of the two that overlap most."""
        return max(self.overlaps.values())

    def _mixed(self) -> tuple[Rows, Ints | slice]:
        """Return this estimate's mixed rows, and their places among all."""
        if self._index is None or self._dataset.by_sample is None:
            return self._dataset.mixed, slice(None)
        places = self._analysis.samples.places(self._index)
        return self._dataset.by_sample.take(places), places

    def _shown(self) -> Rows:
        """Return mixed rows that show how this estimate's values are spread."""
        pilot = self._analysis.pilot
        if pilot is not None and self._index is None:
            return pilot.mixed
        if pilot is not None and pilot.by_sample is not None and self.sample in pilot.samples:
            return pilot.by_sample.take(pilot.sample == pilot.samples.index(self.sample))
        return self._mixed()[0]

    def _sample_rows(self) -> list[int]:
        return [] if (rows := self._dataset.sample_rows) is None else rows.tolist()

    def _log_shares(self) -> Floats:
        """Return what turns logits into the log odds of the groups."""
        if self._index is None or self.sampling == "by_score":
            return self._analysis.log_shares()
        return np.log(self.shares.mean()[np.argsort(self._settings.order)] + 1e-300)

    def _row_log_shares(self) -> Floats:
        """Return the same for each of this estimate's rows, or for all at once."""
        if self._regression is not None:
            return self._regression.log_odds()
        if not self.samples or self.sampling == "by_score":
            return self._log_shares()
        means = self._analysis.samples.summaries[0][:, np.argsort(self._settings.order)]
        return np.log(means + 1e-300)[self._dataset.sample]

    def membership(
        self, rows: Any = None, *, batches: Any = None, covariates: Any = None
    ) -> Floats:
        """Return the (rows, groups) probability that each row belongs to each group.

        Columns are in the order of `shares`. With ``by``, each mixed row is judged by its own
        sample's shares, and with covariates by the shares at its own. A row that was left out, or
        has too few markers, has NaN.

        Parameters
        ----------
        rows : array_like, data frame or mapping of columns, optional
            New rows from the same population, with the same markers. By default, the mixed rows.
        batches : array_like, optional
            The batch of each new row, if the references have batches.
        covariates : data frame or mapping of columns, optional
            Those of the new rows, if the estimate has covariates and `rows` does not hold them.

        Examples
        --------
        >>> import unmix
        >>> r = unmix.estimate([0.1, 9.0], {"a": [0, 0.2, 0.4, 0.5], "b": [8, 9, 10, 11]})
        >>> r.membership().argmax(axis=1), r.membership([10.0]).argmax(axis=1)
        (array([0, 1]), array([1]))
        """
        dataset, order = self._dataset, self._settings.order
        if rows is not None and (self._regression is not None or covariates is not None):
            model = self._fitted("covariates")
            rows, coded = model.split_rows(rows, covariates)
            values, logits = self._new_logits(rows, batches)
            return softmax(logits + model.log_odds(coded, values, logits))[:, order]
        if rows is not None:
            return softmax(self._new_logits(rows, batches)[1] + self._log_shares())[:, order]
        if dataset.reduced:
            raise InputError(
                "mixed was summarised, so there is no answer for each of its rows; pass rows to "
                "membership, or pass mixed in memory."
            )
        reading, offset, places = self._analysis.reading, self._row_log_shares(), self._mixed()[1]
        if reading.index is not None and offset.ndim == 1:
            found = softmax(reading.logits + offset)[:, order][reading.index[places]]
        else:
            found = softmax(reading.by_row().logits[places] + offset)[:, order]
        if isinstance(dataset.origin, slice):
            return found
        every = np.full((dataset.length, len(order)), np.nan)
        every[dataset.origin[places]] = found
        return every if self._index is None else every[np.unique(dataset.origin[places])]

    def _new_logits(self, rows: Any, batches: Any) -> tuple[Floats, Floats]:
        """Return new rows as numbers, and the groups' log densities there."""
        scorer = self._settings.scorer
        values = self._dataset.encode_rows(rows if scorer is None else scorer(rows))
        batch = self._dataset.encode_batches(batches, len(values))
        return values, self._analysis.logits(values, batch)

    def training_weights(self) -> dict[Hashable, float]:
        """Return the weight of each group's references that gives them the mixed sample's shares.

        They suit ``class_weight`` in scikit-learn, to retrain a model for the mixed population.

        Examples
        --------
        >>> import unmix
        >>> r = unmix.estimate([0.1] * 8 + [9.0], {"a": [0, 0.2, 0.4, 0.5], "b": [8, 9, 10, 11]})
        >>> r.training_weights()["a"] > 1
        True
        """
        rows = {group: self.rows.get(group, 0) for group in self.shares}
        if lacking := [group for group, count in rows.items() if not count]:
            raise InputError(f"Group {lacking[0]!r} has no reference rows to weight.")
        total = sum(rows.values())
        return {group: share.mean() * total / rows[group] for group, share in self.shares.items()}

    def classify(self, error: float = 0.05) -> Classification:
        """Assign the mixed rows to groups, leaving out those too close to call.

        Parameters
        ----------
        error : float
            The highest share of wrong calls among the rows that are assigned.

        Examples
        --------
        >>> import unmix
        >>> r = unmix.estimate([0.1, 9.0], {"a": [0, 0.2, 0.4, 0.5], "b": [8, 9, 10, 11]})
        >>> r.classify(0.2).labels.tolist()
        ['a', 'b']
        """
        error = as_fraction(error, "error", strict=True)
        probabilities = self.membership()[:, np.argsort(self._settings.order)]
        return classify(probabilities, self._analysis, self._log_shares(), error)

    def classical(self, cutoff: float | None = None) -> Classical:
        """Classify, count and correct with `from_counts`, to see what a cut-off loses.

        Parameters
        ----------
        cutoff : float, optional
            For two groups and one marker: values at or above it go to the higher group. By
            default each row goes to the group of higher density.

        Examples
        --------
        >>> import unmix
        >>> r = unmix.estimate([0.1, 9.0], {"a": [0, 0.2, 0.4, 0.5], "b": [8, 9, 10, 11]})
        >>> r.classical(cutoff=5).counted
        {'a': 0.5, 'b': 0.5}
        """
        if self.sampling == "by_score" or len(self._dataset.labels) < len(self.shares):
            raise InputError(
                "A rule's error rates need references of every group that were not chosen by score."
            )
        if cutoff is not None and self._analysis.pilot is not None:
            raise InputError(
                "cutoff needs the mixed values, which were only summed; leave it out, or pass the "
                "rows in memory."
            )
        exact = Estimate(self._analysis.without_drift, self._index)
        return classify_and_count(self._analysis, *self._mixed(), cutoff, exact.shares)

    @cached_property
    def samples(self) -> Mapping[Any, Estimate]:
        """Maps each label of ``by`` to that sample's `Estimate`; empty without ``by``."""
        return _Samples(self._analysis) if self._index is None else {}

    def difference(self, first: Hashable, second: Hashable) -> Difference:
        """Return each group's share in one sample of ``by`` less that in another.

        See `unmix.shares.Difference` for an example.
        """
        for label in (first, second):
            if label not in self.samples:
                have = f"the samples are {list(self.samples)[:20]}" if self.samples else "pass by="
                raise InputError(f"There is no sample {label!r}; {have}.")
        if first == second:
            raise InputError(f"difference needs two samples, but both are {first!r}.")
        places = np.array([self._dataset.samples.index(label) for label in (first, second)])
        a, b = self._analysis.samples.draws(places)[..., self._settings.order]
        return Difference((first, second), self.shares.labels, a - b, self.level)

    def _sample_table(self) -> SampleTable | None:
        if not self.samples:
            return None
        summaries = self._analysis.samples.summaries
        return SampleTable(
            self._dataset.samples, self._sample_rows(), self.shares.labels, summaries
        )

    def table(self) -> dict[str, Any]:
        """Return one row a group or, with ``by``, one a sample and group."""
        samples = self._sample_table()
        return self.shares.table(self.level) if samples is None else samples.columns()

    def findings(self) -> Findings:
        """Return the figures and sentences from which the summary, JSON and report are laid out."""
        analysis, model = self._analysis, self._regression
        exact = Estimate(analysis.without_drift, self._index)
        return Findings(
            rows=self.rows[None],
            sample=self.sample,
            level=self.level,
            shares=self.shares,
            without_drift=None if analysis.without_drift is analysis else exact.shares,
            samples=self._sample_table(),
            rates=self.rates,
            overlaps=self.overlaps,
            fit=self.fit,
            fit_sentence=analysis.fit_sentence(),
            cautions=analysis.cautions,
            notes=self._plain_notes(),
            assumption=analysis.assumption(),
            unsampled=self.unsampled,
            regression=None if model is None else account.findings(model, self.coefficients),
        )

    def methods(self, markers: Sequence[str] | None = None) -> list[str]:
        """Return sentences that describe the likelihood for a paper, given the markers' names."""
        sentences = self._analysis.methods(markers or [str(name) for name in self.markers])
        return sentences + ([] if self._regression is None else account.methods(self._regression))

    def __str__(self) -> str:
        return self.findings().text()


class _Samples(Mapping[Any, Estimate]):
    """Each sample's estimate, made when first asked for."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._places = {label: index for index, label in enumerate(analysis.dataset.samples)}
        self._made: dict[Any, Estimate] = {}

    def __getitem__(self, label: Any) -> Estimate:
        if label not in self._made:
            self._made[label] = Estimate(self._analysis, self._places[label])
        return self._made[label]

    def __contains__(self, label: object) -> bool:
        return label in self._places

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
