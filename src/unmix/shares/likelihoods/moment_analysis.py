"""What the analyses that rest on mean scores have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from unmix._checks import Floats, Ints, plural
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows, effective_sizes
from unmix.scores.reading import Reading
from unmix.shares.analysis import Analysis, Settings
from unmix.shares.inference.model import JointPosterior, Model
from unmix.shares.inference.nuisance import draw_means, draw_row_shares
from unmix.shares.inference.quadrature import Quadrature
from unmix.shares.joint import Shares
from unmix.shares.likelihoods.parts import Readings, read_dataset, read_rows


class MomentAnalysis(Analysis):
    """Scores are learnt from labelled rows, and a subclass says what their means measure."""

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        readings: Readings | None = None,
        pilot: Dataset | None = None,
    ) -> None:
        super().__init__(dataset, settings, pilot)
        subset = settings.sampling != "by_group"
        self.readings = readings or read_dataset(dataset, settings.classifier, subset)

    @property
    @abstractmethod
    def model(self) -> Model:
        """The model of all mixed rows together."""

    @cached_property
    def posterior(self) -> JointPosterior:
        """The model, integrated."""
        if len(self.settings.groups) == 2:
            return Quadrature(self.model, self.settings)
        from unmix.shares.inference.chain import Chain

        return Chain(self.model, self.settings)

    @property
    def shares(self) -> Shares:
        """The posterior for all mixed rows together, in the user's order."""
        return self.posterior.shares

    @property
    def reading(self) -> Reading:
        """The groups' log densities at the mixed rows, up to a constant a row."""
        return self.readings.mixed

    def logits(self, values: Floats, batch: Ints | None) -> Floats:
        """Return the same at further (rows, markers)."""
        return read_rows(self.readings.parts, values, batch)

    @cached_property
    def joint_draws(self) -> tuple[Floats, Floats]:
        """Draws of the shares, and of the groups' mean scores."""
        rng = self.settings.generator("means")
        states = self.posterior.states(rng)
        return states.shares, draw_means(self.model, states, rng)

    def row_shares(self) -> Floats:
        """Return draws of the shares among the rows themselves, a random subset's included."""
        likelihood, rng = self.model.likelihood, self.settings.generator("rows")
        rows = None if self.settings.sampling == "by_score" else self.dataset.mixed
        shares = draw_row_shares(*self.joint_draws, likelihood, rows, rng)
        if not self.model.labels.any():
            return shares
        labels, members = self.model.labels, self.dataset.members
        part = members[0] / sum(members)
        return part * shares + (1 - part) * labels / labels.sum()

    def learner_sentence(self, markers: Sequence[str]) -> str:
        """Say how the scores were made."""
        learner = "a stack of cross-fitted classifiers"
        if self.settings.classifier is not None:
            learner = "the supplied classifier"
        elif len(markers) == 1:
            learner = "smoothed frequencies" if self.dataset.categories else "a penalised spline"
        return (
            f"Each row was given a score for membership of each group by {learner} fitted to the "
            "references, which were themselves scored out of sample. The shares rest on these "
            "scores and not on a cut-off."
        )

    def scarce_labels(self) -> list[str]:
        """Name the groups of a labelled subset whose markers could not be learnt."""
        learnt = np.all([part.learnt for part in self.readings.parts], axis=0)
        return [
            f"Group {label!r} has {plural(self.dataset.rows[label], 'labelled row')}, too few to "
            "learn its markers from everywhere; its share rests mostly on the label counts."
            for label, enough in zip(self.dataset.labels, learnt, strict=True)
            if not enough
        ]


def label_counts(references: list[Rows]) -> Floats:
    """Return how many independent labels of each group a labelled subset is worth."""
    rows, groups = Rows.joined(references), len(references)
    if not len(rows):
        return np.zeros(groups)
    rows, labels = rows.normalised(), np.repeat(np.eye(groups), list(map(len, references)), axis=0)
    return effective_sizes(rows, labels, np.zeros(len(rows), dtype=np.intp)) * (
        rows.weight @ labels
    )
