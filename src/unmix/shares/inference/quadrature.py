"""The posterior of a share when there are two groups, by quadrature."""

from __future__ import annotations

import numpy as np
from scipy.special import betainc, betaln, log_expit, logit, rel_entr, xlogy

from unmix._checks import Floats
from unmix.numerics.quadrature import gauss_nodes
from unmix.shares import constants, priors
from unmix.shares.analysis import DRAWS, Settings
from unmix.shares.inference.model import JointPosterior, Model, States
from unmix.shares.joint import Shares
from unmix.shares.likelihoods.moments import Likelihood

# The effect of drift changes slowly with the share, so it is interpolated from Chebyshev points.
_ANGLES = np.pi * (np.arange(16) + 0.5) / 16
_ORDERS = np.arange(len(_ANGLES))
_TO_SERIES = np.linalg.inv(np.cos(_ORDERS[:, None] * _ANGLES))
_STEPS = np.linspace(0, 1, 40)[1:-1]


class PairLikelihood:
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
        self.gap = np.where(first == second, 1e-100, first - second)
        self._excess = likelihood.observed.sum(axis=1)[:, None] - second
        self._size = likelihood.size[:, None]
        self._spread = likelihood.spread.sum(axis=(2, 3)).T[..., None]
        self._error = likelihood.error.sum(axis=(2, 3)).T[..., None]
        self._skew = likelihood.skew.T[..., None]
        self._constant = np.sum(likelihood.constant) + 1e-100
        self.best = np.clip(self._excess / self.gap, 0, 1)
        # Beyond an end of [0, 1] the likelihood falls off faster than its standard error says.
        error = np.sqrt(self._variance(self.best))
        beyond = np.abs(self._excess - self.best * self.gap) / error
        self.scale = np.minimum(error / np.abs(self.gap), 1) / (1 + beyond / 2)

    def _variance(self, p: Floats) -> Floats:
        q = (2 * p + self.best) / 3
        squared, near = (p - self.best) ** 2, q * (1 - q)
        deviance = 2 * (rel_entr(self.best, p) + rel_entr(1 - self.best, 1 - p))
        binomial = np.where(squared > 1e-8 * near, squared / np.maximum(deviance, 1e-300), near)
        rows = q * self._spread[0] + (1 - q) * self._spread[1] + binomial * self.gap**2
        groups = p * p * self._error[0] + (1 - p) ** 2 * self._error[1]
        return rows / self._size + groups + self._constant

    def __call__(
        self, p: Floats, shift: Floats | float = 0.0, extra: Floats | float = 0.0
    ) -> Floats:
        """Return the log likelihood if the mean score has a further N(shift, extra) error."""
        residual, variance = self._excess - p * self.gap - shift, self._variance(p)
        skew = p**3 * self._skew[0] + (1 - p) ** 3 * self._skew[1]
        total = variance + constants.SKEW * np.maximum(skew * residual, 0) / variance + extra
        return -(residual**2 / total + np.log1p(extra / variance)) / 2


class Quadrature(JointPosterior):
    """Sums over the regimes of drift and the offsets at each share, and then integrates."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._curve = model, PairLikelihood(model.likelihood)
        self._offsets, self._series = model.offsets(), None
        peaks = [(self._curve.best.item(), self._curve.scale.item())]
        if not model.drift.is_none:
            anchors = (1 - np.cos(_ANGLES)) / 2
            evidence, shift, variance = model.drift.effect(np.column_stack([anchors, 1 - anchors]))
            evidence += model.drift.log_weights[:, None] - evidence.max()
            self._series = np.array([evidence, shift[..., 0], np.log(variance[..., 0, 0])])
            self._series = self._series @ _TO_SERIES
            peaks = [self._drifted_peak(*peaks[0])]
        # If one group has slid onto the other, every share looks like one of the two ends.
        ends = self._logs(np.array([1e-12, 1 - 1e-12]))
        with np.errstate(divide="ignore"):
            self._merged = np.logaddexp.reduce(ends + np.log(model.drift.slide), axis=2)
        if (seen := model.labels.sum()) > 0:
            peaks.append((model.labels[0] / seen, 0.5 / np.sqrt(seen)))

        index, prior = priors.as_pair_prior(settings.prior, settings.labels)
        if settings.prior is None:
            index = int(settings.order[0])  # the first of the sorted groups, whatever their order
        self._flipped = bool(settings.order[index])
        hints = [(1 - centre if self._flipped else centre, scale) for centre, scale in peaks]
        self._useless = -np.inf
        self._law, mass = prior.weigh(self._log_likelihood, peaks=hints, rtol=1e-5)
        if model.useless:
            self._useless = mass + np.log(model.useless / (1 - model.useless))
            self._law = prior.update(self._log_likelihood, peaks=hints, rtol=1e-5)
        rows = float(model.likelihood.size[0] + seen)
        self.shares = Shares.from_posterior(settings.labels, self._law, index=index, rows=rows)

    def _turned(self, share: Floats) -> Floats:
        """Turn the share that the prior is about into that of the first group, or back."""
        return 1 - share if self._flipped else share

    def _effect(self, p: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the (regimes, points) log weight of drift, and the score's shift and variance."""
        if self._series is None:
            return np.zeros((1, 1)), np.zeros((1, 1)), np.zeros((1, 1))
        angles = np.arccos((1 - 2 * p).clip(-1, 1))
        evidence, shift, log_variance = self._series @ np.cos(_ORDERS[:, None] * angles)
        return evidence, shift, np.exp(log_variance)

    def _drifted_peak(self, best: float, scale: float) -> tuple[float, float]:
        evidence, shift, variance = self._effect(np.array([best]))
        regime, gap = evidence.argmax(), self._curve.gap.item()
        centre = float(np.clip(best - shift[regime, 0] / gap, 0, 1))
        return centre, float(np.hypot(scale, np.sqrt(variance[regime, 0]) / gap))

    def _logs(self, p: Floats) -> Floats:
        """Return the (offsets, regimes, points) log likelihoods with their prior weights."""
        evidence, shift, variance = self._effect(p)
        weights, moved, extra = (
            each.reshape(len(each), -1).sum(axis=1)[:, None, None] for each in self._offsets
        )
        return weights + evidence + self._curve(p, shift + moved, variance + extra)

    def _log_likelihood(self, share: Floats) -> Floats:
        p, labels = self._turned(share), self._model.labels
        logs = self._logs(p).reshape(-1, len(p))
        merged = np.logaddexp.reduce(self._merged.ravel(), initial=self._useless)
        top = np.maximum(logs.max(axis=0), merged)
        total = top + np.log(np.exp(logs - top).sum(axis=0) + np.exp(merged - top))
        return total + xlogy(labels[0], p) + xlogy(labels[1], 1 - p) if labels.any() else total

    def _responsibilities(self, p: Floats) -> Floats:
        """Return the (merged or not, offsets, regimes, points) probabilities, given each share."""
        logs = self._logs(p)
        merged = self._merged.copy()
        largest = 0, self._model.drift.levels.min(axis=1).argmax()
        merged[largest] = np.logaddexp(merged[largest], self._useless)
        logs = np.array([logs, np.broadcast_to(merged[..., None], logs.shape)])
        weights = np.exp(logs - logs.max(axis=(0, 1, 2)))
        return weights / weights.sum(axis=(0, 1, 2))

    def _quantiles(self, count: int) -> Floats:
        return self._turned(self._law.ppf((np.arange(count) + 0.5) / count)).clip(1e-12, 1 - 1e-12)

    def regime_weights(self) -> Floats:
        """Return the posterior probability of each regime of drift."""
        return self._responsibilities(self._quantiles(200)).sum(axis=(0, 1)).mean(axis=1)

    def states(self, rng: np.random.Generator) -> States:
        """Return `DRAWS` equally weighted draws, in a random order."""
        p = rng.permutation(self._quantiles(DRAWS))
        weights = self._responsibilities(p)
        below = weights.reshape(-1, DRAWS).cumsum(axis=0)[:-1] < rng.random(DRAWS)
        merged, offset, regime = np.unravel_index(below.sum(axis=0), weights.shape[:3])
        return States(np.column_stack([p, 1 - p]), regime, offset, merged.astype(np.float64))


def sample_quantiles(likelihood: Likelihood, alphas: Floats, weights: Floats, count: int) -> Floats:
    """Return (samples, count) evenly spaced quantiles of the first share in each sample.

    Each has a mixture of betas for its prior: (samples, betas, 2) `alphas` with `weights`.
    """
    curve = PairLikelihood(likelihood)
    centre = (alphas[:, -1, :1] / alphas[:, -1].sum(axis=1, keepdims=True)).clip(0, 1)
    narrowest = np.sqrt(centre * (1 - centre) / alphas.sum(axis=2).max(axis=1, keepdims=True))
    inner = np.sort(np.hstack([_grid(curve.best, 2 * curve.scale), _grid(centre, 4 * narrowest)]))
    edges = np.hstack([np.zeros((len(inner), 1)), inner, np.ones((len(inner), 1))])
    logs = curve(((edges[:, 1:] + edges[:, :-1]) / 2).clip(1e-12, 1 - 1e-12))
    masses = (weights[:, None] @ _beta_masses(alphas, inner))[:, 0] + 1e-200
    masses *= np.exp(logs - logs.max(axis=1, keepdims=True))
    below = np.pad(masses.cumsum(axis=1), ((0, 0), (1, 0)))
    rows, levels = 2 * np.arange(len(edges))[:, None], (np.arange(count) + 0.5) / count
    return np.interp(rows + levels, (rows + below / below[:, -1:]).ravel(), edges.ravel())


def _beta_masses(alphas: Floats, edges: Floats) -> Floats:
    """Return each beta's (samples, betas, steps) masses below, between and above close edges.

    The density is smooth in the log odds, where three Gauss nodes a step do what `betainc` would.
    """
    a, b, odds = alphas[..., :1], alphas[..., 1:], logit(edges)
    nodes, spans = gauss_nodes(odds[:, :-1].ravel(), odds[:, 1:].ravel(), 3)
    nodes, spans = nodes.T.reshape(3, len(edges), 1, -1), spans.T.reshape(3, len(edges), 1, -1)
    logs = a * nodes + (a + b) * log_expit(-nodes) - betaln(a, b)
    between = (np.exp(logs, out=logs) * spans).sum(axis=0)
    first, last = betainc(a, b, edges[:, None, :1]), betainc(b, a, 1 - edges[:, None, -1:])
    return np.concatenate([first, between, last], axis=2)


def _grid(centre: Floats, scale: Floats) -> Floats:
    """Return (samples, points) strictly between 0 and 1, closest at each centre."""
    low, high = np.arcsinh(-centre / scale), np.arcsinh((1 - centre) / scale)
    return (centre + scale * np.sinh(low + (high - low) * _STEPS)).clip(1e-15, 1 - 1e-15)
