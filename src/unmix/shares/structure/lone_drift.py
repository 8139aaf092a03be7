"""Samples that share their drift, but for a few that have drifted on their own."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logsumexp

from unmix._checks import Floats, Ints
from unmix.data.rows import totals_by
from unmix.shares import constants
from unmix.shares.drift.conditioning import BLOCK, log_density
from unmix.shares.structure.hierarchical import Hierarchical
from unmix.shares.structure.samples import SampleShares, Separate, restricted

if TYPE_CHECKING:
    from unmix.shares.likelihoods.references import ReferenceAnalysis

_NEGLIGIBLE = 0.05  # a probability that is not worth an analysis


class WithLoneDrift(SampleShares):
    """Mixes each sample's posterior among the others with its posterior alone."""

    def __init__(self, analysis: ReferenceAnalysis, together: Hierarchical) -> None:
        super().__init__(analysis)
        self._whole, self._together, self.description = analysis, together, together.description
        self._alone = Separate(analysis, self._analyse)
        self._chances = ((self._probabilities() - _NEGLIGIBLE) / (1 - _NEGLIGIBLE)).clip(0)

    def _analyse(self, index: int) -> ReferenceAnalysis:
        whole = self._whole
        dataset, _ = restricted(whole.dataset, index, own_labels=False)
        return type(whole)(dataset, whole.settings, whole.readings.take(self.places(index)))

    def _probabilities(self) -> Floats:
        """Return the probability of drift of its own, from each sample's ancillary contrasts."""
        whole, likelihood = self._whole, self._together.likelihood
        dataset, readings, counts, drift = (
            whole.dataset,
            whole.readings,
            whole.counts,
            whole.model.drift,
        )
        contrasts, (cells, count) = drift.contrasts, drift.contrasts.shape
        if not count or self.count < 2:
            return np.zeros(self.count)
        assert dataset.sample is not None and dataset.by_sample is not None
        index = readings.mixed.index
        codes = counts.places(readings.cells if index is None else readings.cells[index])
        table = totals_by(
            dataset.sample * cells + codes, dataset.by_sample.weight, self.count * cells
        )
        table, shares = table.reshape(-1, cells), likelihood.centre()
        residuals = table @ contrasts
        residuals -= np.median(residuals, axis=0)
        sizes = np.minimum(likelihood.size, 1 / totals_by(dataset.sample, dataset.by_sample.square))
        if dataset.batches:  # a batch's cells are cut on its own few references
            sizes = 1 / (1 / sizes + len(dataset.batches) / counts.sizes.sum())

        # Samples with other shares than the rest see the common errors of the groups differently.
        own = drift.own + drift.common.swapaxes(2, 3) @ drift.common
        own, gaps = own[..., :count, :count], (shares - np.median(shares, axis=0)) ** 2
        sized = drift.levels[:, None] == np.arange(len(own))[:, None]
        chances = np.tensordot(whole.posterior.regime_weights(), sized, 1)
        common = np.einsum("tk,tkab->kab", chances, own)
        common += contrasts.T * (counts.groups / counts.sizes[:, None])[:, None] @ contrasts
        nodes = np.flatnonzero(drift.excess > 0)[:4] - 1
        weights = np.exp(drift.log_weights[nodes] - logsumexp(drift.log_weights[nodes]))
        found = np.empty(self.count)
        for start in range(0, self.count, BLOCK):
            j = slice(start, start + BLOCK)
            expected = (table[j] + 3 * shares[j] @ counts.groups + counts.mixed) / 5
            noise = contrasts.T * (expected / sizes[j, None])[:, None] @ contrasts
            noise = noise * (1 + 2 / self.count) + np.tensordot(gaps[j], common, 1)
            noise += 1e-9 * np.eye(count)
            drifted = noise + np.einsum("jk,tkab->tjab", shares[j] ** 2, own[nodes], optimize=True)
            lone = np.array([log_density(each, residuals[j]) for each in drifted])
            found[j] = logsumexp(lone, 0, b=weights[:, None]) - log_density(noise, residuals[j])
        return expit(found + np.log(constants.LONE_DRIFT_CHANCE))

    def _mixed(self, index: int, together: Floats, alone: Floats) -> Floats:
        count = round(self._chances[index] * len(together))
        return np.vstack([alone[:count], together[count:]])

    def draws(self, samples: Ints) -> Floats:
        """Return (samples, draws, groups) shares; a draw is joint over the samples."""
        draws = self._together.draws(samples)
        for place in np.flatnonzero(self._chances[samples]):
            alone = self._alone.draws(samples[place : place + 1])[0]
            draws[place] = self._mixed(samples[place], draws[place], alone)
        return draws

    @cached_property
    def summaries(self) -> Floats:
        """The (mean, sd, low, high) x samples x groups, in the user's order."""
        # These come first, since BLAS threads spin on after one and would starve the samplers.
        for index in np.flatnonzero(self._chances).tolist():
            self._alone.shares(index)
        return super().summaries

    def effective_size(self, index: int) -> float:
        """Return how many independent, equally weighted rows would be as precise as a sample."""
        return self._together.effective_size(index)

    def row_shares(self, index: int) -> Floats:
        """Return draws of the shares among a sample's own rows."""
        draws = self._together.row_shares(index)
        if self._chances[index]:
            return self._mixed(index, draws, self._alone.row_shares(index))
        return draws

    @property
    def notes(self) -> list[str]:
        """A sentence that names the samples which seem to have drifted on their own."""
        if not len(lone := np.flatnonzero(self._chances > 0.5)):
            return []
        return [
            "Some samples differ from the rest in more than their shares, and each of these has "
            f"its own allowance for drift: {self.named(lone)}."
        ]
