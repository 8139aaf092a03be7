"""Integrate the likelihood against the prior: by quadrature for two groups, by draws for more."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import rel_entr

from unmix._checks import Floats, Ints
from unmix._threads import map_threads
from unmix.posterior import Posterior, summarise_draws, summarise_grids
from unmix.shares import priors
from unmix.shares.joint import Shares
from unmix.shares.measured.moments import Likelihood
from unmix.shares.measured.simplex import contrasts, curvature, draw_shares, precision

# The likelihood without drift and, where it has any weight, the one with drift.
Mixture: TypeAlias = list[tuple[float, Likelihood]]

_DRAWS = 8192
_DRAWS_IN_TABLE = 1024  # for each of many samples
_STEPS = np.sinh(np.linspace(-1, 1, 41) * np.arcsinh(12 / 2)) * 2  # in standard deviations
_CHUNK = 128


class Curve:
    """The log likelihood of the first of two shares, for a column of samples.

    It is ``-r² / 2V`` for the residual r of the mean score. The references' part of V is taken at
    the share in question, as in Fieller's interval. The mixed rows' part is taken between it and
    the best fit, such that groups that do not overlap get the binomial likelihood exactly.
    A skewed score's references tend to understate its mean and its variance together, so on that
    side V grows with r, at the rate that gives the exact likelihood for a count of 0.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        # A study without any informative score has none; summing gives it a score of 0.
        first, second = likelihood.means.sum(axis=2).T[..., None]
        self._gap = first - second
        self._excess = likelihood.observed.sum(axis=1)[:, None] - second
        self._size = likelihood.size[:, None]
        self._spread = likelihood.spread.sum(axis=(2, 3)).T[..., None]
        self._error = likelihood.error.sum(axis=(2, 3)).T[..., None] + 1e-100
        self._skew = likelihood.skew.T[..., None]
        self._both = 0.0
        if likelihood.drift is not None:
            drift = likelihood.drift.sum(axis=(2, 3))
            self._error, self._both = self._error + np.diag(drift)[:, None, None], drift[0, 1]
        gap = np.where(self._gap == 0, 1e-100, self._gap)
        self.best = np.clip(self._excess / gap, 0, 1)
        # Beyond an end of [0, 1] the likelihood falls off faster than its standard error says.
        beyond = np.abs(self._excess - self.best * gap) / np.sqrt(self._variance(self.best))
        error = np.minimum(np.sqrt(self._variance(self.best)) / np.abs(gap), 1)
        self.scale = error / (1 + beyond / 2)
        self.grid = np.sort(np.hstack([self.best + self.scale * _STEPS, self._coarse()]).clip(0, 1))
        logs = self._unscaled(self.grid)
        top = logs.max(axis=1, keepdims=True)
        self._log_mass = top + np.log(np.trapezoid(np.exp(logs - top), self.grid))[:, None]

    def _coarse(self) -> Floats:
        steps = np.linspace(0, 1, 13)[1:] ** 2
        return np.hstack([self.best * (1 - steps), self.best + (1 - self.best) * steps])

    def _variance(self, p: Floats) -> Floats:
        q = (2 * p + self.best) / 3
        squared, near = (p - self.best) ** 2, q * (1 - q)
        deviance = 2 * (rel_entr(self.best, p) + rel_entr(1 - self.best, 1 - p))
        binomial = np.where(squared > 1e-8 * near, squared / np.maximum(deviance, 1e-300), near)
        rows = q * self._spread[0] + (1 - q) * self._spread[1] + binomial * self._gap**2
        groups = p * p * self._error[0] + (1 - p) * ((1 - p) * self._error[1] + 2 * p * self._both)
        return rows / self._size + groups

    def _unscaled(self, p: Floats) -> Floats:
        residual, variance = self._excess - p * self._gap, self._variance(p)
        lean = (p**3 * self._skew[0] + (1 - p) ** 3 * self._skew[1]) * residual / variance**2
        return -0.5 * residual**2 / (variance * (1 + np.maximum(lean, 0) / 2))

    def __call__(self, p: Floats) -> Floats:
        """Return the log likelihood, scaled so that its integral over [0, 1] is 1."""
        return self._unscaled(p) - self._log_mass


def _mixed(mixture: Mixture, curves: list[Curve], p: Floats) -> Floats:
    logs = [np.log(weight) + curve(p) for (weight, _), curve in zip(mixture, curves, strict=True)]
    return logs[0] if len(logs) == 1 else np.logaddexp(*logs)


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
            curves = [Curve(likelihood) for _, likelihood in mixture]
            grid = np.sort(np.hstack([curve.grid for curve in curves]))
            # Points that coincide are moved apart.
            grid = (grid + 1e-13 * np.arange(grid.shape[1])) / (1 + 1e-13 * (grid.shape[1] - 1))
            logs = _mixed(mixture, curves, grid)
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
        curves = [Curve(likelihood) for _, likelihood in mixture]

        def log_likelihood(share: Floats) -> Floats:
            p = 1 - share if flip else share
            logs = _mixed(mixture, curves, p)[0]
            if self.seen.any():
                with np.errstate(divide="ignore"):
                    logs += self.seen[0] * np.log(p) + self.seen[1] * np.log1p(-p)
            return logs

        peaks = [(curve.best.item(), curve.scale.item()) for curve in curves]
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
