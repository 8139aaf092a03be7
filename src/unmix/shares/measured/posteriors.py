"""Integrate the likelihood against the prior: by quadrature for two groups, by draws for more."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats, Ints
from unmix._threads import map_threads
from unmix.posterior import Posterior, summarise_draws, summarise_grids
from unmix.shares import priors
from unmix.shares.joint import Shares
from unmix.shares.measured.curves import Curves, grid_for
from unmix.shares.measured.moments import Likelihood, Mixture
from unmix.shares.measured.simplex import contrasts, curvature, draw_shares, precision

_DRAWS = 4096
_DRAWS_IN_TABLE = 1024  # for each of many samples
_CHUNK = 128


@dataclass(frozen=True)
class Integrator:
    """Turns likelihoods, whose groups are sorted, into posteriors in the user's order."""

    labels: list[Hashable]  # in the user's order
    order: Ints  # the place of each of them among the sorted groups
    prior: Any  # as the user gave it
    seen: Floats  # labels seen in a random subset of the population, by sorted group

    def shares(self, mixture: Mixture) -> Shares:
        """Return the posterior for one sample."""
        if len(self.labels) == 2:
            index, posterior = self._pair(mixture)
            return Shares.from_posterior(self.labels, posterior, index=index)
        draws = self._several(mixture, _DRAWS)[0][:, self.order]
        alpha = priors.as_concentrations(self.prior, self.labels)
        return Shares.from_draws(self.labels, draws, concentrations=alpha)

    def draws(self, likelihood: Likelihood, count: int) -> Floats:
        """Return (count, sorted groups) draws for one sample and one likelihood."""
        if len(self.labels) > 2:
            return self._several([(1.0, likelihood)], count)[0]
        index, posterior = self._pair([(1.0, likelihood)])
        share = posterior.ppf((np.arange(count) + 0.5) / count)
        return np.column_stack([share, 1 - share])[:, :: 1 - 2 * self.order[index]]

    def summaries(self, mixture: Mixture, level: float) -> Floats:
        """Return (mean, sd, low, high) x samples x groups."""
        count = len(mixture[0][1].size)
        chunks = [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]
        pieces = [[(w, likelihood.pick(chunk)) for w, likelihood in mixture] for chunk in chunks]
        return np.concatenate(map_threads(lambda p: self._summaries(p, level), pieces), axis=1)

    def _summaries(self, mixture: Mixture, level: float) -> Floats:
        count, groups = mixture[0][1].means.shape[:2]
        if groups > 2:
            draws = self._several(mixture, _DRAWS if count * groups < 200 else _DRAWS_IN_TABLE)
            rows = draws.transpose(0, 2, 1)[:, self.order].reshape(count * groups, -1)
            return np.array(summarise_draws(rows, level=level)).reshape(4, count, groups)
        if self.prior is None:
            curves = Curves(mixture)
            logs = curves(grid := grid_for(curves.curves))
            densities = np.exp(logs - logs.max(axis=1, keepdims=True))
            index, found = (
                int(self.order[0]),
                np.array(summarise_grids(grid, densities, level=level)),
            )
        else:
            found = np.empty((4, count))
            for j in range(count):
                index, one = self._pair([(w, each.pick(slice(j, j + 1))) for w, each in mixture])
                found[:, j] = one.mean(), one.std(), *one.hpd(level)
        other = np.array([1 - found[0], found[1], 1 - found[3], 1 - found[2]])
        return np.stack([found, other], axis=2)[..., :: 1 - 2 * index]

    def _pair(self, mixture: Mixture) -> tuple[int, Posterior]:
        """Return the group that the prior is about, and its share's posterior."""
        index, prior = priors.as_pair_prior(self.prior, self.labels)
        if self.prior is None:
            index = int(self.order[0])  # the first sorted group, whatever the user's order
        flip = bool(self.order[index])
        curves = Curves(mixture)

        def log_likelihood(share: Floats) -> Floats:
            p = 1 - share if flip else share
            logs = curves(p)[0]
            if self.seen.any():
                with np.errstate(divide="ignore"):
                    logs += self.seen[0] * np.log(p) + self.seen[1] * np.log1p(-p)
            return logs

        peaks = [(curve.best.item(), curve.scale.item()) for curve in curves.curves]
        if self.seen.any():
            peaks.append((self.seen[0] / self.seen.sum(), 0.5 / np.sqrt(self.seen.sum())))
        peaks = [(1 - centre if flip else centre, scale) for centre, scale in peaks]
        return index, prior.update(log_likelihood, peaks=peaks, rtol=1e-5)

    def _several(self, mixture: Mixture, count: int) -> Floats:
        """Return (samples, count, sorted groups) draws."""
        samples, groups = mixture[0][1].means.shape[:2]
        alpha = self.seen.copy()
        alpha[self.order] += priors.as_concentrations(self.prior, self.labels)
        draws = np.empty((samples, count, groups))
        ends = np.rint(count * np.cumsum([0, *(weight for weight, _ in mixture)])).astype(int)
        for (_, likelihood), start, end in zip(mixture, ends, ends[1:], strict=False):
            if start == end:
                continue
            centre = likelihood.centre(concentration=alpha)
            # The error of the references goes with the mean of the squared shares, which for a
            # loosely known share is well above the square of its mean.
            total = curvature(likelihood.means, likelihood.observed, likelihood.covariance(centre))
            moves = contrasts(groups)
            doubt = moves.T @ np.linalg.inv(precision(total, centre, alpha)) @ moves
            noise = likelihood.noise(centre, doubt)
            bend = curvature(likelihood.means, likelihood.observed, noise)
            values, vectors = np.linalg.eigh(precision(bend, centre, alpha))
            lines = np.swapaxes(vectors / np.sqrt(values)[:, None], 1, 2) @ moves
            for j, size in enumerate(likelihood.size):
                draw_shares(bend[j], centre[j], lines[j], alpha, size, draws[j, start:end])
        return draws
