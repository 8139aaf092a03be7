"""Samples that share their references and borrow strength from each other.

The samples' shares are Dirichlet around a common mean, with an intraclass correlation ρ, but for a
few that are unlike the rest. Each sample's prior is what the others predict. This is done with the
groups' mean scores at their posterior mean; each draw is then carried over to a draw of those.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, softmax

from unmix._checks import Floats, Ints
from unmix.shares import constants, priors
from unmix.shares.analysis import Analysis
from unmix.shares.inference.nuisance import draw_row_shares
from unmix.shares.inference.quadrature import sample_quantiles
from unmix.shares.likelihoods.moments import Likelihood
from unmix.shares.structure.samples import SampleShares

# √ρ is uniform. Its density is summed over a geometric grid, from the widest to the narrowest.
_SPREADS = 0.7 / 1.6 ** np.arange(7)


class Hierarchical(SampleShares):
    """See the module. A prior that the user gives applies to each sample, without borrowing.

    Nor do two samples borrow, since one other sample says nothing about the spread.
    """

    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        dataset, self._calibration = analysis.dataset, analysis.calibration
        assert dataset.by_sample is not None and dataset.sample is not None
        self.likelihood = self._calibration.likelihood(dataset.by_sample, dataset.sample)
        self._borrows = analysis.settings.prior is None and self.count > 2
        self._borrows &= self.likelihood.observed.size > 0
        self.description = "learnt from the other samples" * self._borrows

    def effective_size(self, index: int) -> float:
        """Return how many independent, equally weighted rows would be as precise as a sample."""
        return float(self.likelihood.size[index])

    def row_shares(self, index: int) -> Floats:
        """Return draws of the shares among a sample's own rows."""
        samples, analysis = np.array([index]), self.analysis
        own, means = self.likelihood.pick(samples), self._calibration.means
        means = (means - means.mean(axis=0) + own.means)[: self.draw_count]
        assert analysis.dataset.by_sample is not None
        rows = analysis.dataset.by_sample.take(self.places(index))
        rng = analysis.settings.generator("rows", index)
        return draw_row_shares(self.draws(samples)[0], means, own, rows, rng)

    def draws(self, samples: Ints) -> Floats:
        """Return (samples, draws, groups) shares; a draw is joint over the samples."""
        found = (self._apparent(samples).swapaxes(0, 1) @ self._transport).swapaxes(0, 1).clip(0)
        return found / np.einsum("jnk->jn", found)[..., None]

    def _apparent(self, samples: Ints) -> Floats:
        """Return draws of the shares if the groups' mean scores are at their posterior mean."""
        settings, count = self.analysis.settings, self.draw_count
        likelihood = self.likelihood.pick(samples)
        generators = [settings.generator("samples", j) for j in samples.tolist()]
        if len(settings.groups) > 2:
            from unmix.shares.inference.chain import sample_draws

            alphas, weights = self._priors
            return sample_draws(likelihood, alphas[samples], weights[samples], count, generators)
        if settings.prior is None:
            alphas, weights = self._priors
            quantiles = sample_quantiles(likelihood, alphas[samples], weights[samples], count)
        else:
            quantiles = np.array([self._under_prior(likelihood, j) for j in range(len(samples))])
        first = np.array([rng.permutation(q) for rng, q in zip(generators, quantiles, strict=True)])
        return np.stack([first, 1 - first], axis=2)

    def _under_prior(self, likelihood: Likelihood, index: int) -> Floats:
        from unmix.shares.inference.model import Model
        from unmix.shares.inference.quadrature import Quadrature

        settings = self.analysis.settings
        shares = Quadrature(Model.exact(likelihood.pick(np.array([index]))), settings).shares
        return shares[settings.groups[0]].ppf((np.arange(self.draw_count) + 0.5) / self.draw_count)

    @cached_property
    def _transport(self) -> Floats:
        """The (draws, groups, groups) maps to the shares that give the same mean scores.

        Where a draw of the means cannot tell groups apart, the map falls back on that draw's
        pooled shares; where their posterior mean cannot either, it changes nothing.
        """
        centre = self._calibration.means.mean(axis=0)
        means, pooled = (
            a[: self.draw_count] for a in (self._calibration.means, self._calibration.shares)
        )
        inverse = np.linalg.pinv(centre - centre.mean(axis=0), 1e-9)
        centre, means, identity = centre @ inverse, means @ inverse, np.eye(len(centre))
        seen = centre - centre.mean(axis=0)
        base = identity + (pooled[:, None] - identity) @ seen
        gaps = means - means.mean(axis=1, keepdims=True)
        gain = np.linalg.solve(gaps.swapaxes(1, 2) @ gaps + 1e-4 * identity, gaps.swapaxes(1, 2))
        return base + (centre - base @ means) @ gain

    @cached_property
    def _priors(self) -> tuple[Floats, Floats]:
        """Each sample's mixture of Dirichlets: (samples, parts, groups) alphas, and weights."""
        settings = self.analysis.settings
        alone = priors.dirichlet_mixture(settings.prior, settings.labels)
        alphas = np.tile(alone.alphas[:, np.argsort(settings.order)], (self.count, 1, 1))
        weights = np.tile(alone.weights, (self.count, 1))
        if not self._borrows:
            return alphas, weights
        learnt, chances = _predictions(self.likelihood, self._calibration.shares.mean(axis=0))
        lone = constants.LONE_SHARE_CHANCE
        return np.hstack([alphas, learnt]), np.hstack([lone * weights, (1 - lone) * chances])


def _predictions(likelihood: Likelihood, pooled: Floats) -> tuple[Floats, Floats]:
    """Return the Dirichlets that the other samples predict for each, one for each ρ, with weights.

    ρ is learnt from a normal model of random effects, in the directions in which the covariances
    of a row and of its group's mean scores are both diagonal.
    """
    shares, size = pooled[None], likelihood.size[:, None]
    common = Likelihood(*(np.mean(a, axis=0)[None] for a in list(vars(likelihood).values())[:6]))
    between = common.between(shares)[0]
    total = between + np.tensordot(pooled, common.spread[0], 1)
    whiten = np.linalg.inv(np.linalg.cholesky(total))
    signal, vectors = np.linalg.eigh(whiten @ between @ whiten.T)
    signal, whiten = signal.clip(1e-9), whiten.T @ vectors
    # (spreads, samples, directions)
    residuals = (likelihood.observed - pooled @ likelihood.means) @ whiten
    errors = np.einsum(
        "k,jkst,sd,td->jd", pooled**2, likelihood.error, whiten, whiten, optimize=True
    )
    noise, rho = 1 / size + errors, _SPREADS[:, None, None] ** 2
    precision = 1 / (noise + rho * signal)

    # Leave each sample out in turn; the common mean is integrated out.
    mass, sums, squares, logs = (
        terms.sum(axis=1, keepdims=True) - terms
        for terms in (precision, precision * residuals, precision * residuals**2, np.log(precision))
    )
    deviance = squares - sums**2 / mass - logs + np.log(mass)
    # Shares near 0 have heavy tails, whose squares say less about ρ than normal ones would.
    squared = precision * (residuals - sums / mass) ** 2
    kurtosis = ((squared**2).mean(axis=1) / (squared.mean(axis=1) ** 2 + 1e-300)).mean()
    evidence = -deviance.sum(axis=2) / max(kurtosis - 1, 2)
    widths = np.append(_SPREADS[:-1], _SPREADS[-1] / (1 - _SPREADS[1] / _SPREADS[0]))
    chances = softmax(evidence + np.log(widths)[:, None], axis=0)
    gaps = (common.means[0] - pooled @ common.means[0]) @ whiten
    gain = (gaps * pooled[:, None]).T / signal[:, None]
    centre = _positive(pooled + sums / mass @ gain, np.sqrt(1 / mass @ gain**2))
    centre /= centre.sum(axis=2, keepdims=True)
    correlation = (rho[..., 0] + (1 / (mass * signal)).mean(axis=2)).clip(max=0.5)
    return (centre * (1 / correlation[..., None] - 1)).swapaxes(0, 1), chances.T


def _positive(mean: Floats, error: Floats) -> Floats:
    """Return the mean of a normal law cut to the positive numbers."""
    z = (mean / (error + 1e-12)).clip(-30)
    return (error + 1e-12) * (z + np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi))
