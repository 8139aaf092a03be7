"""`Analysis`: what every likelihood gives to the models of the shares and to the result."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows, effective_sizes, sums_by, totals_by
from unmix.posterior import Posterior
from unmix.scores.reading import Reading, softmax
from unmix.shares.fit import Fit
from unmix.shares.joint import Shares
from unmix.shares.likelihoods.moments import Likelihood, Moments

if TYPE_CHECKING:
    from unmix.density import Density
    from unmix.shares.structure.samples import SampleShares

DRAWS = 2048  # of a calibration


@dataclass(frozen=True)
class Settings:
    """The checked options of `estimate` that are not about the rows.

    Inside the package groups are in the order of `groups`, which that of the user cannot change.
    """

    labels: list[Hashable]  # in the user's order
    groups: list[Hashable]  # those with references, sorted, and then those without
    prior: Any  # as the user gave it
    level: float
    sampling: str
    drift: float  # the typical shift, in a group's standard deviations
    seed: int
    classifier: Any = None
    scorer: Callable[[Any], Any] | None = None  # turns rows into markers, if they were none
    known: dict[Hashable, Any] = field(default_factory=dict)  # references that are distributions
    design: tuple[str, ...] = ()  # the options in force

    @cached_property
    def order(self) -> Ints:
        """The place of each of `labels` in `groups`."""
        return np.array([self.groups.index(label) for label in self.labels])

    def generator(self, purpose: str, index: int = 0) -> np.random.Generator:
        """Return random numbers that depend on nothing else that was drawn."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), index])


@dataclass(frozen=True)
class Calibration:
    """A few scores s of each mixed row, and what is known of their law in each group.

    For any subset of rows with shares p, E s = Σ p_k M_k. The draws of M carry all the error that
    the rows have in common: that of the references, of drift, or of a test's rates.
    """

    scores: Floats  # (mixed rows, scores)
    shares: Floats  # (draws, groups): those of all rows together, drawn jointly with `means`
    means: Floats  # (draws, groups, scores): M
    spread: Floats  # (groups, scores, scores): the covariance of one row
    # Where batches, or patterns of missing values, have references of their own:
    part: Ints | None = None  # of each mixed row
    moments: Moments | None = None  # of the parts
    blend: Floats | None = None  # their weights in M

    def likelihood(self, rows: Rows, sample: Ints) -> Likelihood:
        """Return that of samples, each of weight 1, if M is at its posterior mean."""
        groups, count = len(self.spread), int(sample.max()) + 1
        centre = self.means.mean(axis=0)
        # The design's effect is judged on scores that run from 0 to 1, like those of membership.
        gaps = centre - centre.mean(axis=0)
        plain = self.scores @ np.linalg.pinv(gaps, 1e-9)[:, : 1 if groups == 2 else groups]
        likelihood = Likelihood(
            sums_by(sample, self.scores * rows.weight[:, None]),
            effective_sizes(rows, plain, sample),
            np.broadcast_to(centre, (count, *centre.shape)),
            np.broadcast_to(self.spread, (count, *self.spread.shape)),
            np.broadcast_to(1e-9 * self.spread, (count, *self.spread.shape)),
            np.zeros((count, groups)),
        )
        if self.part is None or self.moments is None or self.blend is None:
            return likelihood
        # A sample whose parts are not those of the whole has further error from their references.
        parts = len(self.blend)
        excess = totals_by(sample * parts + self.part, rows.weight, count * parts)
        excess = excess.reshape(count, parts) - self.blend
        own = Likelihood.of(self.moments, excess, likelihood.observed, likelihood.size)
        return replace(own, means=centre + own.means, spread=self.spread + own.spread)


class Members(NamedTuple):
    """Weighted rows that show one group, and their logits."""

    rows: Rows
    logits: Floats


class Rates(NamedTuple):
    """The posteriors of a yes-or-no test's rates."""

    sensitivity: Posterior
    specificity: Posterior


class Analysis(ABC):
    """A likelihood of the mixed rows, fitted. Arrays have the groups in `settings.groups` order.

    Defaults take what a group looks like from the mixed rows, weighted by their membership.
    """

    def __init__(self, dataset: Dataset, settings: Settings, pilot: Dataset | None = None) -> None:
        """`pilot` is a random sample of the mixed rows, if they were only summed."""
        self.dataset, self.settings, self.pilot = dataset, settings, pilot

    @property
    @abstractmethod
    def shares(self) -> Shares:
        """The posterior for all mixed rows together, in the user's order."""

    @property
    @abstractmethod
    def fit(self) -> Fit:
        """Whether the model explains the mixed rows."""

    @property
    @abstractmethod
    def reading(self) -> Reading:
        """The groups' log densities at the mixed rows, up to a constant a row."""

    @abstractmethod
    def logits(self, values: Floats, batch: Ints | None) -> Floats:
        """Return the same at further (rows, markers)."""

    @property
    @abstractmethod
    def calibration(self) -> Calibration:
        """What `by` and a regression need."""

    @abstractmethod
    def fit_sentence(self) -> str:
        """Say whether the model explains the sample, and what follows."""

    @abstractmethod
    def assumption(self) -> str:
        """Name what the answer rests on, in a few words, for the summary's last line."""

    @abstractmethod
    def methods(self, markers: Sequence[str]) -> list[str]:
        """Describe the likelihood for a paper, in sentences in the past tense."""

    @property
    def without_drift(self) -> Analysis:
        """The analysis if the references are exact: this one, if it allows no drift."""
        return self

    @property
    def notes(self) -> list[str]:
        """Sentences on rows left out, and on what the data cannot say."""
        return self.dataset.notes

    @property
    def cautions(self) -> list[str]:
        """Further sentences, which a reader must not miss."""
        return []

    @property
    def rates(self) -> dict[Hashable, Rates]:
        """Each test's rates, where the markers are yes-or-no results without references."""
        return {}

    @cached_property
    def samples(self) -> SampleShares:
        """The shares in each sample of `by`."""
        from unmix.shares.structure.hierarchical import Hierarchical

        return Hierarchical(self)

    @cached_property
    def _pooled(self) -> Likelihood:
        rows = self.dataset.mixed.normalised()
        return self.calibration.likelihood(rows, np.zeros(len(rows), dtype=np.intp))

    @property
    def effective_size(self) -> float:
        """How many independent, equally weighted mixed rows would be as precise."""
        return float(self._pooled.size[0])

    def row_shares(self) -> Floats:
        """Return draws of the shares among the mixed rows themselves."""
        from unmix.shares.inference.nuisance import draw_row_shares

        found, rng = self.calibration, self.settings.generator("rows")
        return draw_row_shares(found.shares, found.means, self._pooled, self.dataset.mixed, rng)

    def log_shares(self) -> Floats:
        """Return what turns logits into the log odds of the groups."""
        return np.log(self.shares.mean()[np.argsort(self.settings.order)] + 1e-300)

    def members(self) -> list[Members]:
        """Return rows that stand for each group, with logits not fitted to their labels."""
        logits, mixed = self.reading.by_row().logits, self.dataset.mixed
        membership = softmax(logits + self.log_shares()) + 1e-100
        return [Members(mixed.scaled(column).normalised(), logits) for column in membership.T]

    def rows_of(self, group: Hashable) -> Rows:
        """Return weighted rows, with all the markers, that show a group."""
        return self.members()[self.settings.groups.index(group)].rows

    def density(self, group: Hashable) -> Density:
        """Return a group's density over the numeric markers."""
        return density_of(self.dataset, self.rows_of(group))

    def overlaps(self) -> dict[tuple[Hashable, Hashable], float]:
        """Return each pair's overlap: the sum of the two error rates of the best rule."""
        members, found = self.members(), {}
        for pair in combinations(self.settings.labels, 2):
            i, j = map(self.settings.groups.index, pair)
            errors = 0.0
            for (rows, logits), own, other in ((members[i], i, j), (members[j], j, i)):
                errors += rows.weight @ (np.sign(logits[:, other] - logits[:, own]) + 1) / 2
            found[pair] = min(float(errors), 1.0)
        return found


def density_of(dataset: Dataset, rows: Rows) -> Density:
    """Return the `Density` of the rows that have every numeric marker."""
    from unmix.density import kde

    numeric = ~dataset.categorical
    if not numeric.any():
        raise InputError("Densities need a numeric marker, and every marker is categorical.")
    rows = rows.take(~np.isnan(rows.values[:, numeric]).any(axis=1))
    if not len(rows):
        raise InputError("Densities need rows that have every numeric marker; a sample has none.")
    values = rows.values[:, numeric]
    return kde(values[:, 0] if numeric.sum() == 1 else values, **rows.as_options())
