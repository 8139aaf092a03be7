"""The shares in each sample of `by`: what every model of them gives, and the simplest model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from unmix._checks import Floats, Ints
from unmix._result import printable
from unmix.data.dataset import Dataset
from unmix.posterior import summarise_draws
from unmix.shares.analysis import DRAWS, Analysis
from unmix.shares.joint import Shares

_MANY_SHARES, _FEWER_DRAWS = 200, 1024
_CHUNK = 128  # samples whose draws are held at once
_MOST_NAMED = 12


class SampleShares(ABC):
    """The joint posterior of the samples' shares. Groups are in `settings.groups` order."""

    description = ""  # of each sample's prior, if it is not that of the whole

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.count = analysis, len(analysis.dataset.samples)
        few = self.count * len(analysis.settings.groups) < _MANY_SHARES
        self.draw_count = DRAWS if few else _FEWER_DRAWS

    @abstractmethod
    def draws(self, samples: Ints) -> Floats:
        """Return (samples, draws, groups) shares; a draw is joint over the samples."""

    @abstractmethod
    def effective_size(self, index: int) -> float:
        """Return how many independent, equally weighted rows would be as precise as a sample."""

    @abstractmethod
    def row_shares(self, index: int) -> Floats:
        """Return draws of the shares among a sample's own rows."""

    @property
    def notes(self) -> list[str]:
        """Sentences on samples that were treated differently."""
        return []

    def places(self, index: int) -> Ints:
        """Return the places of a sample's rows among the mixed rows."""
        return np.flatnonzero(self.analysis.dataset.sample == index)

    def shares(self, index: int) -> Shares:
        """Return one sample's posterior, in the user's order."""
        settings = self.analysis.settings
        return Shares.from_draws(
            settings.labels,
            self.draws(np.array([index]))[0][:, settings.order],
            description=self.description or self.analysis.shares.prior_description,
            rows=self.effective_size(index),
        )

    @cached_property
    def summaries(self) -> Floats:
        """The (mean, sd, low, high) x samples x groups, in the user's order."""
        settings, pieces = self.analysis.settings, []
        for start in range(0, self.count, _CHUNK):
            draws = self.draws(np.arange(start, min(start + _CHUNK, self.count)))
            rows = draws.swapaxes(1, 2)[:, settings.order].reshape(-1, self.draw_count)
            found = np.array(summarise_draws(rows, level=settings.level))
            pieces.append(found.reshape(4, len(draws), -1))
        return np.concatenate(pieces, axis=1)

    def named(self, samples: Ints) -> str:
        """List some samples' labels."""
        names = [printable(self.analysis.dataset.samples[j]) for j in samples[:_MOST_NAMED]]
        return ", ".join(names) + ", ..." * (len(samples) > _MOST_NAMED)


class Separate(SampleShares):
    """Each sample has an analysis of its own, made when first needed."""

    def __init__(self, analysis: Analysis, analyse: Callable[[int], Analysis]) -> None:
        super().__init__(analysis)
        self._analyse, self._made = analyse, dict[int, Analysis]()

    def __getitem__(self, index: int) -> Analysis:
        if index not in self._made:
            self._made[index] = self._analyse(index)
        return self._made[index]

    def draws(self, samples: Ints) -> Floats:
        """Return (samples, draws, groups) shares, independent between the samples."""
        settings = self.analysis.settings
        draws = [
            self.shares(j).rvs(self.draw_count, rng=settings.generator("separate", j))
            for j in samples.tolist()
        ]
        return np.array(draws)[..., np.argsort(settings.order)]

    def shares(self, index: int) -> Shares:
        """Return one sample's posterior, in the user's order."""
        return self[index].shares

    @cached_property
    def summaries(self) -> Floats:
        """The (mean, sd, low, high) x samples x groups, in the user's order."""
        tables = [self.shares(j).table(self.analysis.settings.level) for j in range(self.count)]
        return np.array([[t[key] for t in tables] for key in ("estimate", "std", "low", "high")])

    def effective_size(self, index: int) -> float:
        """Return how many independent, equally weighted rows would be as precise as a sample."""
        return self[index].effective_size

    def row_shares(self, index: int) -> Floats:
        """Return draws of the shares among a sample's own rows."""
        return self[index].row_shares()

    @property
    def notes(self) -> list[str]:
        """A sentence on segments of a labelled subset that have no labels."""
        codes = [rows.sample for rows in self.analysis.dataset.references_by_sample or ()]
        held = np.concatenate([[], *(each for each in codes if each is not None)])
        if not len(lacking := np.setdiff1d(np.arange(self.count), held)):
            return []
        return [
            "Some samples have no labelled rows that are marked as their own, and rest on the "
            f"labels of all: {self.named(lacking)}."
        ]


def restricted(dataset: Dataset, index: int, *, own_labels: bool) -> tuple[Dataset, bool]:
    """Return one sample's dataset, and whether its references are only its own labelled rows."""
    assert dataset.by_sample is not None
    mixed, references = dataset.by_sample.take(dataset.sample == index), dataset.references
    own = [rows.take(rows.sample == index) for rows in dataset.references_by_sample or ()]
    has_own = own_labels and any(map(len, own))
    references = own if has_own else references
    return replace(
        dataset,
        mixed=mixed,
        references=references,
        members=[round(rows.repeats().sum()) for rows in (mixed, *references)],
        samples=[],
        sample=None,
        by_sample=None,
        references_by_sample=None,
    ), has_own
