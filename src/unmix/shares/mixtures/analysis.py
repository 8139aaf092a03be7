"""The analysis of a study in which some groups, or all, have no references."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix._result import percent
from unmix._terms import setting, term
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows, totals_by
from unmix.posterior import Posterior
from unmix.scores.reading import Reading
from unmix.shares.analysis import DRAWS, Analysis, Calibration, Settings
from unmix.shares.fit import Fit
from unmix.shares.joint import Shares
from unmix.shares.mixtures import wording
from unmix.shares.mixtures.draws import ShareDraws, draw_shares
from unmix.shares.mixtures.fitting import FittedMixture, fit_mixture
from unmix.shares.mixtures.model import effective_size

if TYPE_CHECKING:
    from unmix.density import Density

_MOST_GROUPS = 12  # on one numeric marker; beyond, the sampler's time grows and the peaks are lost
_STEPS = 16  # of the table of memberships, from one bin to the next
_BOUNDED = 0.2  # the posterior probability of much overlap from which a share is called a bound
_FEWEST_APART = 200  # draws from which the share of a group that lies apart is quoted


class _Neighbours(Shares):
    """Shares of groups in order, of which only neighbours can be taken for each other."""

    @cached_property
    def indistinguishable(self) -> tuple[tuple[Hashable, ...], ...]:
        """Sets of neighbours that the data cannot tell apart; `sum` gives each set's total."""
        place = self.labels.index
        sets = super().indistinguishable
        return tuple(each for each in sets if place(each[-1]) - place(each[0]) < len(each))


class MixtureAnalysis(Analysis):
    """The mixed rows are a mixture of the references, if any, and of groups that are learnt."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        _check(dataset, settings)
        super().__init__(dataset, settings)

    @cached_property
    def _fitted(self) -> FittedMixture:
        return fit_mixture(self.dataset, self.settings)

    @cached_property
    def _memberships(self) -> Floats:
        """The posterior mean of each cell's (cells, groups) membership."""
        times = np.bincount(self._draws.origin, minlength=len(self._fitted.division.totals))
        means = self._fitted.division.memberships @ (times / times.sum()).astype(np.float32)
        return np.asarray(means.T, dtype=np.float64)

    @cached_property
    def effective_size(self) -> float:
        """How many independent, equally weighted mixed rows would be as precise."""
        scores = self._fitted.division.memberships.mean(axis=2, dtype=np.float64).T
        size = effective_size(self.dataset.mixed, self._fitted.cell, scores)
        return size * (1 - self._fitted.unread)

    @cached_property
    def _draws(self) -> ShareDraws:
        return draw_shares(self.effective_size * self._fitted.division.totals, self.settings)

    @cached_property
    def shares(self) -> Shares:
        """The posterior for all mixed rows together, in the user's order."""
        draws, settings = self._draws, self.settings
        kind = Shares if self.dataset.references else _Neighbours
        return kind.from_draws(
            settings.labels,
            draws.shares[:, settings.order],
            concentrations=draws.concentrations,
            description=draws.description,
            rows=self.effective_size,
        )

    @property
    def fit(self) -> Fit:
        """Whether groups with one peak each explain the mixed rows."""
        return self._fitted.fit

    @cached_property
    def without_drift(self) -> Analysis:
        """The analysis if the references are exact: this one, if it allows no drift."""
        if not self.settings.drift:
            return self
        exact = MixtureAnalysis(self.dataset, replace(self.settings, drift=0.0))
        exact._fitted = fit_mixture(self.dataset, exact.settings, self._fitted.cells)
        return exact

    @cached_property
    def _table(self) -> Reading:
        """The logits of each cell or, for one numeric marker, of steps between the bins' rows."""
        logits, bins = np.log(self._memberships + 1e-30) - self.log_shares(), self._fitted.bins
        if bins is None:
            return Reading(logits)
        rows, cell, centres = self.dataset.mixed, self._fitted.cell, bins.centres()
        points = bins.scale.forward(rows.values[:, 0]).clip(centres[0], centres[-1])
        weights = totals_by(cell, rows.weight, len(bins))
        sums = totals_by(cell, rows.weight * points, len(bins))
        knots = np.divide(sums, weights, out=centres, where=weights > 0)
        places = np.arange((len(bins) - 1) * _STEPS + 1) / _STEPS
        steps, *columns = (np.interp(places, np.arange(len(bins)), c) for c in (knots, *logits.T))
        edges = bins.scale.backward((steps[1:] + steps[:-1]) / 2)
        return Reading(np.column_stack(columns), edges=edges)

    def _entries(self, values: Floats) -> Ints:
        if self._fitted.cells is not None:
            return np.where(np.isnan(values).any(axis=1), -1, self._fitted.cells.find(values))
        assert self._table.edges is not None
        return np.searchsorted(self._table.edges, values[:, 0])

    @cached_property
    def reading(self) -> Reading:
        """The groups' log densities at the mixed rows, up to a constant a row."""
        fitted, values = self._fitted, self.dataset.mixed.values
        index = self._entries(values) if fitted.cells is None else fitted.cell
        return replace(self._table, index=index)

    def logits(self, values: Floats, batch: Ints | None) -> Floats:
        """Return the same at further (rows, markers)."""
        found = self._table.logits[self._entries(values)]
        found[np.isnan(values).all(axis=1)] = np.nan
        return found

    @cached_property
    def calibration(self) -> Calibration:
        """The scores are the memberships of each row's cell, in all groups but the last."""
        scores, draws = self._memberships[:, :-1], self._draws
        frequencies = self._fitted.division.frequencies(draws.origin[:DRAWS])
        typical = frequencies.mean(axis=0)
        gaps = scores - (typical @ scores)[:, None]
        spread = np.einsum("kc,kcs,kct->kst", typical, gaps, gaps) + 1e-9 * np.eye(len(scores.T))
        means = frequencies @ scores
        return Calibration(scores[self._fitted.cell], draws.shares[:DRAWS], means, spread)

    def rows_of(self, group: Hashable) -> Rows:
        """Return a group's references or, without any, the mixed rows weighted by membership."""
        if group in self.dataset.unsampled:
            return super().rows_of(group)
        return self.dataset.references[self.settings.groups.index(group)]

    def density(self, group: Hashable) -> Density:
        """Return a group's density over the numeric markers, or the distribution given for it."""
        return self.settings.known.get(group) or super().density(group)

    @property
    def notes(self) -> list[str]:
        """Sentences on rows left out, and on what the data cannot say."""
        pooled = "The references' sources are pooled, and do not narrow the allowance for drift."
        notes = [*self.dataset.notes, *[pooled] * bool(self.dataset.sources)]
        if self.dataset.has_missing:
            notes.append(
                f"Rows that lack a marker, {percent(self._fitted.unread)} of the mixed ones, are "
                "taken to be like the others."
            )
        return notes

    @property
    def cautions(self) -> list[str]:
        """What makes the shares identifiable, and whether only a bound is."""
        unsampled, draws = self.dataset.unsampled, self._draws
        found = [wording.identification(self._fitted, unsampled)]
        apart = self._fitted.division.bounded[draws.origin] == 0
        if apart.mean() < 1 - _BOUNDED:
            share = None
            if apart.sum() >= _FEWEST_APART:
                total = draws.shares[apart, -len(unsampled) :].sum(axis=1)
                share = Posterior.from_draws(total).describe(self.settings.level)
            found.append(wording.only_a_bound(unsampled, share))
        return found

    def fit_sentence(self) -> str:
        """Say whether the groups' shapes explain the sample, and what follows."""
        return wording.fit_sentence(self._fitted)

    def assumption(self) -> str:
        """Name what the answer rests on."""
        return wording.assumption(self._fitted, self.settings.drift)

    def methods(self, markers: Sequence[str]) -> list[str]:
        """Describe the model for a paper."""
        return wording.methods(self._fitted, self.dataset.unsampled, markers, self.settings.drift)


def _check(dataset: Dataset, settings: Settings) -> None:
    """Refuse a study in which nothing could identify the shares."""
    if settings.sampling != "by_group":
        raise InputError(
            f"{setting('sampling', settings.sampling)} needs the labelled rows of every group; "
            "for a group of which none was found, pass no rows rather than None."
        )
    if dataset.batches:
        raise InputError(
            "batches match each row to the references of its batch, so every group needs them; "
            f"bring the batches to one scale, and pass them as {term('clusters')}."
        )
    one_number = len(dataset.markers) == 1 and not dataset.categories
    if len(dataset.unsampled) > 1 and not (one_number and settings.classifier is None):
        raise InputError(
            "Two or more groups without references can be told apart only by their order on one "
            "numeric marker. Pass one marker, such as the mean of several, and no classifier, or "
            "list those groups as one."
        )
    if not one_number:
        return
    if len(settings.groups) > _MOST_GROUPS:
        raise InputError(
            f"references has {len(settings.groups)} groups, but where some have no references at "
            f"most {_MOST_GROUPS} can be told apart on one marker; list the rarest as one."
        )
    ends = [
        f(rows.values) for rows in (dataset.mixed, *dataset.references) for f in (np.min, np.max)
    ]
    if min(ends) == max(ends):
        raise InputError(
            f"Every row has the value {ends[0]:g}, which shows nothing of a group without "
            "references; check the marker and its detection limits."
        )
