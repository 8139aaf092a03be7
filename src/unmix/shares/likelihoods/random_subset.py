"""References that are a random subset of the mixed rows' own population."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from unmix._terms import setting
from unmix.shares import constants
from unmix.shares.fit import Fit
from unmix.shares.inference.model import Model
from unmix.shares.likelihoods.moment_analysis import label_counts
from unmix.shares.likelihoods.references import ReferenceAnalysis
from unmix.shares.structure.samples import SampleShares, Separate, restricted


class RandomSubset(ReferenceAnalysis):
    """Nothing drifts, and the counts of the labels are a multinomial sample of the shares."""

    @cached_property
    def _conflict(self) -> tuple[float, float]:
        """The chi-square of the labels against the scores, and the chance that they are random.

        If they are not, the shares might be anywhere.
        """
        likelihood, counts = self.scores.likelihood, label_counts(self.dataset.references)
        if not likelihood.observed.size:
            return 0.0, 1.0
        shares = (counts[None] + 0.5) / (counts + 0.5).sum()
        residual = (likelihood.observed - counts / counts.sum() @ likelihood.means)[0]
        # Halfway between the two answers, since a count near 0 understates its own variance.
        between = likelihood.between((shares + self.scores.shares) / 2)
        covariance = (likelihood.covariance(shares) + between / counts.sum())[0]
        anywhere = likelihood.between(np.full_like(shares, 1 / len(counts)))[0] / (len(counts) + 1)
        statistic = float(residual @ np.linalg.solve(covariance, residual))
        occam = np.linalg.slogdet(np.linalg.solve(covariance, covariance + anywhere))[1]
        return statistic, float(
            expit((occam - statistic) / 2 - np.log(constants.NOT_RANDOM_CHANCE))
        )

    @cached_property
    def model(self) -> Model:
        """The model of all mixed rows together; the labels count as far as they seem random."""
        counts = label_counts(self.dataset.references)
        return Model.exact(self.scores.likelihood, counts * self._conflict[1])

    @cached_property
    def fit(self) -> Fit:
        """Whether the references and the counts of their labels explain the mixed rows."""
        fit, scores = super().fit, self.scores.likelihood.observed.size
        return replace(fit, statistic=fit.statistic + self._conflict[0], dof=fit.dof + scores)

    @cached_property
    def samples(self) -> SampleShares:
        """Each segment by its own labels, since a group need not look the same in all of them."""
        return Separate(self, self._segment)

    def _segment(self, index: int) -> ReferenceAnalysis:
        dataset, own = restricted(self.dataset, index, own_labels=True)
        if own:
            return RandomSubset(dataset, self.settings)
        # Other segments' labelled rows are references like any others, which may drift.
        settings = replace(self.settings, drift=constants.USUAL_DRIFT)
        return ReferenceAnalysis(dataset, settings, self.readings.take(self.samples.places(index)))

    @property
    def notes(self) -> list[str]:
        """Sentences on rows left out, and on what the data cannot say."""
        return super().notes + self.scarce_labels()

    @property
    def cautions(self) -> list[str]:
        """Sentences on rows of no known group, and on labels that cannot be random."""
        doubt = (
            "The label counts are far from the shares that the markers show, so the labelled rows "
            "are hardly a random subset, and their counts were set aside. If they were chosen "
            f"group by group, pass {setting('sampling', 'by_group')}."
        )
        return super().cautions + [doubt] * (self._conflict[1] < 0.5)

    def assumption(self) -> str:
        """Name what the answer rests on."""
        return "references a random subset of the population"

    def methods(self, markers: Sequence[str]) -> list[str]:
        """Describe the likelihood for a paper."""
        return [
            *super().methods(markers)[:2],
            "References were taken to be a random subset of the same population, so the counts of "
            "their labels were used as evidence too.",
        ]
