"""`Estimate`, the result of `unmix.estimate`."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_fraction
from unmix._result import Result
from unmix.data.rows import Rows
from unmix.scores.reading import softmax
from unmix.shares.joint import Shares
from unmix.shares.measured import derived, groups, rules, wording
from unmix.shares.measured.fit import Fit
from unmix.shares.measured.model import Model
from unmix.shares.measured.posteriors import Integrator
from unmix.shares.measured.subset import log_frequencies


class Estimate(Result):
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
        self, model: Model, index: int | None = None, shares: Shares | None = None
    ) -> None:
        self._model, self._index = model, index
        self._integrator, self._likelihood = model.integrator, model.analysis.pooled
        self.level, self.sample = model.level, None
        if index is not None:
            assert model.analysis.samples is not None
            self._likelihood = model.analysis.samples.pick(slice(index, index + 1))
            self._integrator = self._for_samples()
            self.sample = model.study.samples[index]
        self.shares = shares or self._integrator.shares(model.mixture(self._likelihood, index))

    def _for_samples(self) -> Integrator:
        # A random subset's label counts speak of the whole population, not of one sample.
        return replace(self._model.integrator, seen=0 * self._model.integrator.seen)

    @property
    def fit(self) -> Fit:
        """Whether the references explain the mixed rows; samples of ``by`` share one test."""
        return self._model.analysis.fit

    @property
    def sampling(self) -> str:
        """How the references are taken to have been sampled."""
        return self._model.sampling

    @property
    def markers(self) -> tuple[Hashable, ...]:
        """The markers' names, or their places if they have none."""
        return tuple(self._model.study.markers)

    @property
    def categories(self) -> dict[Hashable, tuple[Any, ...]]:
        """The categories of each categorical marker."""
        study = self._model.study
        return {study.markers[j]: tuple(names) for j, names in study.categories.items()}

    @property
    def design(self) -> tuple[str, ...]:
        """The options in force that shape the analysis, such as "weights" or "batches"."""
        return self._model.design

    def column(self, marker: Hashable, group: Hashable = None) -> tuple[Floats, Floats]:
        """Return a marker's values, and weights that sum to 1, in a group or else the mixed rows.

        A category is given as its place in `categories`, and a known distribution as quantiles.
        """
        study = self._model.study
        rows = self._shown() if group is None else study.references[study.labels.index(group)]
        values = rows.values[:, self.markers.index(marker)]
        held = ~np.isnan(values)
        return values[held], rows.weight[held] / rows.weight[held].sum()

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on rows left out or pooled, and on what the data cannot say."""
        return self._model.notes

    @property
    def rows(self) -> dict[Hashable, int]:
        """The rows used: each sampled group's under its label, the mixed sample's under None."""
        study = self._model.study
        sampled = {g: study.rows[g] for g in self.shares if g not in self._model.known}
        mixed = study.rows[None] if self._index is None else self._sample_rows()[self._index]
        return {None: int(mixed), **sampled}

    @property
    def effective_size(self) -> float:
        """How many independent, equally weighted mixed rows would be as precise."""
        # References chosen by score are counted in the likelihood's size, with the mixed rows.
        members = self._model.study.members
        part = members[0] / sum(members) if self.sampling == "by_score" else 1
        return float(self._likelihood.size[0] * part)

    @cached_property
    def row_shares(self) -> Shares:
        """The shares among these very rows, where `shares` are those of their population.

        Where the references are a labelled subset of that population, their rows count too.
        With weights, these are the weighted shares of the rows.
        """
        likelihood = self._likelihood
        if self.sampling != "by_score":
            # Strata sharpen the population's shares, but not the measurement of these rows.
            rows = self._mixed()[0]
            likelihood = replace(
                likelihood,
                size=np.minimum(likelihood.size, rows.weight.sum() ** 2 / rows.square.sum()),
            )
        return derived.among_rows(self._integrator, self._model.mixture(likelihood, self._index))

    @cached_property
    def densities(self) -> dict[Hashable, Any]:
        """Each group's `Density` over the numeric markers, or the distribution given for it."""
        study, known = self._model.study, self._model.known
        rows = dict(zip(study.labels, study.references, strict=True))
        return {g: known[g] if g in known else groups.density(study, rows[g]) for g in self.shares}

    @cached_property
    def mixed_density(self) -> Any:
        """The mixed sample's `Density` over the numeric markers."""
        return groups.density(self._model.study, self._shown())

    @cached_property
    def overlaps(self) -> dict[tuple[Hashable, Hashable], float]:
        """The overlap of each pair of groups: the sum of the two error rates of the best rule."""
        return groups.overlaps(self._model, self._likelihood.blend[0])

    @property
    def overlap(self) -> float:
        """The overlap of the two groups or, with more, of the two that overlap most."""
        return max(self.overlaps.values())

    def _mixed(self) -> tuple[Rows, Any]:
        """Return this estimate's mixed rows, and their places among all."""
        study = self._model.study
        if self._index is None or study.by_sample is None:
            return study.mixed, slice(None)
        places = np.flatnonzero(study.sample == self._index)
        return study.by_sample.take(places), places

    def _shown(self) -> Rows:
        """Return mixed rows that show how this estimate's values are spread."""
        pilot = self._model.pilot
        if pilot is not None and self._index is None:
            return pilot.mixed
        if pilot is not None and pilot.by_sample is not None and self.sample in pilot.samples:
            return pilot.by_sample.take(pilot.sample == pilot.samples.index(self.sample))
        return self._mixed()[0]

    def _sample_rows(self) -> Any:
        return self._model.study.sample_rows

    def _log_shares(self) -> Floats:
        """Return what turns logits into the log odds of the sorted groups."""
        if self.sampling == "by_score":
            return log_frequencies(self._model.study)
        return np.log(self.shares.mean()[np.argsort(self._integrator.order)] + 1e-300)

    def membership(self) -> Floats:
        """Return the (rows, groups) probability that each mixed row belongs to each group.

        Columns are in the order of `shares`. With ``by``, each row is judged by its own sample's
        shares. A row that was left out has NaN.

        Examples
        --------
        >>> import unmix
        >>> r = unmix.estimate([0.1, 9.0], {"a": [0, 0.2, 0.4, 0.5], "b": [8, 9, 10, 11]})
        >>> r.membership().argmax(axis=1)
        array([0, 1])
        """
        study, reading, known = self._model.study, self._model.parts.mixed, self._model.known
        if study.reduced:
            raise InputError(
                "mixed was summarised, so there is no answer for each of its rows; pass the rows "
                "in memory, as a NumPy array or a data frame."
            )
        order = self._integrator.order
        rows, places = self._mixed()
        offset = self._log_shares()
        if self._index is None and study.sample is not None:
            offset = np.log(self._summaries[0][:, np.argsort(order)])[study.sample]
        if len(known) == len(order) and all(hasattr(law, "logpdf") for law in known.values()):
            logs = [known[label].logpdf(rows.values[:, 0]) for label in study.labels]
            found = softmax(np.maximum(np.array(logs).T, -1e300) + offset)
        elif reading.index is not None and offset.ndim == 1:
            found = softmax(reading.logits + offset)[reading.index[places]]
        else:
            found = softmax(reading.by_row().logits[places] + offset)
        found = found[:, order]
        if isinstance(study.source, slice):
            return found
        every = np.full((study.length, len(order)), np.nan)
        every[study.source[places]] = found
        return every if self._index is None else every[np.unique(study.source[places])]

    def classify(self, error: float = 0.05) -> rules.Classification:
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
        offset, model = self._log_shares(), self._model
        probabilities = self.membership()[:, np.argsort(self._integrator.order)]
        shares = np.exp(offset) / np.exp(offset).sum()
        return rules.classify(probabilities, model.parts, offset, shares, model.study.labels, error)

    def classical(self, cutoff: float | None = None) -> rules.Classical:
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
        if self.sampling == "by_score":
            raise InputError("References chosen by score cannot give a rule's error rates.")
        model, integrator = self._model, self._for_samples()
        if cutoff is not None and model.pilot is not None:
            raise InputError(
                "cutoff needs the mixed values, which were only summed; leave it out, or pass the "
                "rows in memory."
            )
        full = integrator.shares([(1.0, self._likelihood)])
        return rules.classical(
            model.study, model.parts, *self._mixed(), cutoff, integrator.prior, full, self.level
        )

    @cached_property
    def samples(self) -> Mapping[Any, Estimate]:
        """Maps each label of ``by`` to that sample's `Estimate`; empty without ``by``."""
        return _Samples(self._model) if self._index is None else {}

    def difference(self, first: Hashable, second: Hashable) -> derived.Difference:
        """Return each group's share in one sample of ``by`` less that in another.

        See `unmix.shares.Difference` for an example.
        """
        for label in (first, second):
            if label not in self.samples:
                have = f"the samples are {list(self.samples)[:20]}" if self.samples else "pass by="
                raise InputError(f"There is no sample {label!r}; {have}.")
        if first == second:
            raise InputError(f"difference needs two samples, but both are {first!r}.")
        model, moments = self._model, self._model.analysis.moments
        assert moments is not None
        pair = [self.samples[label] for label in (first, second)]
        a, b = (model.mixture(each._likelihood, each._index) for each in pair)
        alike = not any(each._index in model.analysis.apart for each in pair)
        laws = derived.differences(self._for_samples(), moments, a, b, alike)
        return derived.Difference((first, second), laws, self.level)

    @cached_property
    def _summaries(self) -> Floats:
        assert self._model.analysis.samples is not None
        mixture = self._model.mixture(self._model.analysis.samples)
        found = self._for_samples().summaries(mixture, self.level)
        for index in self._model.analysis.apart:
            table = self.samples[self._model.study.samples[index]].table()
            found[:, index] = [table[key] for key in ("estimate", "std", "low", "high")]
        return found

    def table(self) -> dict[str, Any]:
        """Return one row a group or, with ``by``, one a sample and group."""
        if not self.samples:
            return self.shares.table(self.level)
        each = len(self.shares)
        numbers = self._summaries.reshape(4, -1).tolist()
        return {
            "sample": [label for label in self.samples for _ in range(each)],
            "rows": np.repeat(self._sample_rows(), each).tolist(),
            "group": [str(label) for label in self.shares] * len(self.samples),
            **dict(zip(("estimate", "std", "low", "high"), numbers, strict=True)),
        }

    def __str__(self) -> str:
        return wording.summary(self)


class _Samples(Mapping[Any, Estimate]):
    """Each sample's estimate, made when first asked for."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._places = {label: index for index, label in enumerate(model.study.samples)}
        self._made: dict[Any, Estimate] = {}

    def __getitem__(self, label: Any) -> Estimate:
        if label not in self._made:
            self._made[label] = Estimate(self._model, self._places[label])
        return self._made[label]

    def __contains__(self, label: object) -> bool:
        return label in self._places

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
