"""References that were chosen from the mixed rows' own population by their markers.

The groups' densities among such rows are distorted, but each group's probability given the markers
is not. Its mean over the mixed rows is corrected by the held-out residuals of the labelled rows,
each weighted by how many mixed rows it stands for. The result is right if either the probabilities
or those weights are (Robins, Rotnitzky and Zhao 1994).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from unmix._checks import Floats, InputError
from unmix._terms import setting
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows, effective_sizes, error_terms, small_sample_factor
from unmix.scores.choice import fit_learner
from unmix.scores.reading import softmax
from unmix.shares.analysis import Calibration
from unmix.shares.fit import Fit
from unmix.shares.inference.model import Model
from unmix.shares.likelihoods.moment_analysis import MomentAnalysis, label_counts
from unmix.shares.likelihoods.moments import Likelihood
from unmix.shares.likelihoods.scoring import compact
from unmix.shares.structure.samples import SampleShares, Separate, restricted

_MOST_MIXED = 20_000  # rows from which to learn how likely a row was to be labelled


class ByScore(MomentAnalysis):
    """See the module."""

    labelled_count = True  # whether the labelled rows are part of the population in question

    def log_shares(self) -> Floats:
        """Return what turns logits into the log odds of the groups among the labelled rows."""
        totals = np.array([group.weight.sum() for group in self.dataset.references])
        return np.log(totals + 1e-9 * totals.sum() + 1e-300)

    @cached_property
    def _predicted(self) -> tuple[Floats, float]:
        """The mixed rows' mean probabilities, and their effective number."""
        mixed = compact(self.dataset.mixed, self.readings)
        predicted = softmax(mixed.scores + self.log_shares())
        size = effective_sizes(mixed.rows, predicted, np.zeros(len(predicted), dtype=np.intp))
        return mixed.rows.weight @ predicted, float(size[0])

    @cached_property
    def model(self) -> Model:
        """The estimate is itself a mean score, whose mean in each group is its indicator."""
        dataset, groups = self.dataset, len(self.dataset.labels)
        if dataset.batches or dataset.has_missing:
            raise InputError(
                f"{setting('sampling', 'by_score')} cannot be combined with batches or missing "
                "values; estimate each batch on its own, from rows that have every marker."
            )
        labelled = Rows.joined(dataset.references)
        labels = np.repeat(np.eye(groups), list(map(len, dataset.references)), axis=0)
        part = dataset.members[0] / sum(dataset.members) if self.labelled_count else 1.0
        labelled = labelled.normalised()
        estimate, covariance = self._among_mixed(labelled, labels)
        estimate = part * estimate + (1 - part) * labelled.weight @ labels
        variance = part**2 / self.effective_size
        variance += (1 - part) ** 2 / label_counts(dataset.references).sum()
        nothing = np.zeros((1, groups, groups - 1, groups - 1))
        means, constant = np.eye(groups)[None, :, :-1], part**2 * covariance[:-1, :-1]
        size, skew = np.array([1 / variance]), np.zeros((1, groups))
        return Model.exact(
            Likelihood(estimate[None, :-1], size, means, nothing, nothing, skew, constant)
        )

    def _among_mixed(self, labelled: Rows, labels: Floats) -> tuple[Floats, Floats]:
        """Return the estimated shares among the mixed rows, and their covariance."""
        groups, predicted = labels.shape[1], self._predicted[0]
        logits = [
            read.scores if learnt else self.logits(rows.values, None)
            for rows, read, learnt in zip(
                self.dataset.references,
                self.readings.references,
                self.readings.parts[0].learnt,
                strict=True,
            )
        ]
        fitted = softmax(np.vstack(logits) + self.log_shares())
        standing = labelled.scaled(_density_ratio(self.dataset, labelled))
        # Mixed rows unlike any labelled row have nobody to stand for them; their group is unknown.
        covered = standing.weight.sum()
        unknown = max(1 - covered - np.sqrt(standing.square.sum()), 0)
        standing = standing.scaled(1 / max(covered, 1))
        estimate = (
            predicted + standing.weight @ (labels - fitted) + unknown * (1 / groups - predicted)
        )

        terms = error_terms(standing, labels - fitted)
        seen = terms.T @ terms
        expected = np.diag(standing.square @ fitted) - (fitted.T * standing.square) @ fitted
        # As in `Moments`, allow for a kind of row that the subset happens to lack.
        flat = (np.eye(groups) - 1 / groups) * 2 / (groups - 1)
        unseen = standing.square @ (standing.square / standing.weight) ** 2 / standing.square.sum()
        covariance = seen + np.maximum(np.trace(expected) - np.trace(seen), 0) / 4 * flat
        covariance = covariance * small_sample_factor(standing.units())
        return estimate, covariance + (unseen + unknown**2 / 8) * flat

    @property
    def effective_size(self) -> float:
        """How many independent, equally weighted mixed rows would be as precise."""
        return self._predicted[1]

    @property
    def fit(self) -> Fit:
        """No test: references chosen by their markers need not match the mixed rows."""
        return Fit()

    @property
    def calibration(self) -> Calibration:
        """There is none, since the labelled rows do not show the groups' laws."""
        raise InputError(
            f"{setting('sampling', 'by_score')} cannot be combined with covariates, since such "
            "references do not show what a group looks like; split the rows with by instead."
        )

    @cached_property
    def samples(self) -> SampleShares:
        """Each segment by its own labels or, if it has none, by those of all."""
        return Separate(self, self._segment)

    def _segment(self, index: int) -> ByScore:
        dataset, own = restricted(self.dataset, index, own_labels=True)
        readings = None if own else self.readings.take(self.samples.places(index))
        segment = ByScore(dataset, self.settings, readings)
        segment.labelled_count = own
        return segment

    @property
    def notes(self) -> list[str]:
        """Sentences on rows left out, and on groups with hardly any labels."""
        return super().notes + self.scarce_labels()

    def fit_sentence(self) -> str:
        """Say why there is no test."""
        return "The fit cannot be checked: references chosen by their markers need not match."

    def assumption(self) -> str:
        """Name what the answer rests on."""
        return "references chosen from the population by their markers"

    def methods(self, markers: Sequence[str]) -> list[str]:
        """Describe the likelihood for a paper."""
        return [
            self.learner_sentence(markers),
            "References were taken to be a subset of the same population, chosen according to "
            "their measurements alone. The mean scores were corrected by the references' weighted "
            "residuals (a doubly robust estimate).",
        ]


def _density_ratio(dataset: Dataset, labelled: Rows) -> Floats:
    """Return the density of mixed rows over that of labelled rows, at each labelled row."""
    some = np.arange(len(dataset.mixed))
    if min(len(some), len(labelled)) < 2:
        return np.ones(len(labelled))
    if len(some) > _MOST_MIXED and dataset.mixed.weight.strides == (0,):
        some = np.random.default_rng(0).choice(len(some), _MOST_MIXED, replace=False)
    mixed = replace(dataset.mixed.take(some), cluster=None).normalised()
    logits = fit_learner([labelled, mixed], dataset.categorical).held_out.logits[: len(labelled)]
    return np.exp(np.minimum(logits[:, 1] - logits[:, 0], 10))
