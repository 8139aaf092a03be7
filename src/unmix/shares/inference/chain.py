"""The posterior of three or more shares, by slice sampling and importance weights.

The chain runs on the shares q among the rows, whose prior is Dirichlet-multinomial; the
population's shares are Dirichlet given them, so groups that do not overlap get the exact posterior.
It holds each covariance at a rough value of q. The weights restore that of drift.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import gammaln

from unmix._checks import Floats, Ints
from unmix._compiled import compiled_above, compiled_step
from unmix._threads import map_threads
from unmix.numerics.sampling import NOT_CONVERGED, count_of, slide, until_converged
from unmix.numerics.simplex import centres, contrasts, curvature, precision
from unmix.shares import priors
from unmix.shares.analysis import DRAWS, Settings
from unmix.shares.inference.model import JointPosterior, Model, States
from unmix.shares.joint import Shares
from unmix.shares.likelihoods.moments import Likelihood

_STATES = 1024  # of the chain, from which twice as many draws are made
_REUSE = 4  # draws from each state of a sample of `by`, to which the calibration adds its own error
_WARM_UP = 64
_STRIDE = 12  # standard deviations that one step may span
_NEGLIGIBLE = 9  # log odds against the best alternative
_LEAST_EFFECTIVE = 0.25  # of the draws, after weighting


class Chain(JointPosterior):
    """See the module."""

    def __init__(self, model: Model, settings: Settings) -> None:
        likelihood, drift, offsets = model.likelihood, model.drift, model.offsets()
        means, observed = likelihood.means[0], likelihood.observed[0]
        prior = priors.dirichlet_mixture(settings.prior, settings.labels)
        alphas = prior.alphas[:, np.argsort(settings.order)]
        centre, variances, noise = plug_in(likelihood, alphas[0] + model.labels)

        # One normal likelihood for each offset and regime of drift.
        effect = drift.effect(np.sqrt(centre**2 + variances))
        offset, regime = np.indices((len(offsets.shift), len(drift.log_weights))).reshape(2, -1)
        targets = observed - offsets.shift[offset] - effect.shift[regime, 0]
        covariances = noise + offsets.covariance[offset] + effect.covariance[regime, 0]
        hessians = curvature(means, targets, covariances)
        constants = effect.log_evidence[regime, 0] - np.linalg.slogdet(covariances)[1] / 2
        weights = constants + offsets.log_weights[offset] + drift.log_weights[regime]
        starts = centres(hessians, alphas[0] + model.labels)
        heights = weights - np.einsum("hk,hkl,hl->h", starts, hessians, starts) / 2
        heights -= np.linalg.slogdet(precision(hessians, starts))[1] / 2  # Laplace's
        kept = np.argsort(-heights)[: (heights > heights.max() - _NEGLIGIBLE).sum()]

        size, rng = float(likelihood.size[0]), settings.generator("chain")
        hessians, starts = hessians[kept], starts[kept]
        lines = _directions(hessians, starts, alphas[0] + model.labels, starts[:1].argmax(axis=1))
        normals = starts[0], hessians, weights[kept], lines, lines @ hessians
        mixture = (
            alphas + model.labels,
            _log_masses(alphas, prior.weights, size + model.labels.sum()),
        )

        def run(thinning: int) -> Floats:
            chain = np.empty((_STATES, 2 * len(means) + 1))
            _run(*normals, *mixture, size, thinning, chain, rng)
            return chain

        chain, converged = until_converged(run, slice(len(means)))
        rows, normal = chain[:, : len(means)], chain[:, -1].astype(np.intp)
        which = kept[normal]
        importance = np.full(_STATES, 1 / _STATES)
        if not drift.is_none:
            used = (
                constants[which] - ((rows[:, None] @ hessians[normal])[:, 0] * rows).sum(axis=1) / 2
            )
            residuals = observed - offsets.shift[offset[which]] - rows @ means
            extra = noise + offsets.covariance[offset[which]]
            exact = drift.log_likelihood(rows, regime[which], residuals, extra)
            importance = _tempered(exact - used)
        # Systematic resampling. Where the references may be of no use, draws come from the prior.
        places = importance.cumsum()[:-1].searchsorted((rng.permutation(DRAWS) + 0.5) / DRAWS)
        draws, which = _population(chain[places], size, rng), which[places]
        useless = np.arange(1, DRAWS + 1) * model.useless % 1 < model.useless
        draws[useless] = rng.dirichlet(alphas[0], useless.sum())
        self._states = States(draws, regime[which], offset[which], useless.astype(np.float64))
        self._regimes = len(drift.log_weights)
        self.shares = Shares.from_draws(
            settings.labels,
            draws[:, settings.order],
            concentrations=prior.alphas[0],
            description=prior.description,
            rows=size + model.labels.sum(),
            notes=[] if converged else [NOT_CONVERGED],
        )

    def regime_weights(self) -> Floats:
        """Return the posterior probability of each regime of drift."""
        return np.bincount(self._states.regime, minlength=self._regimes) / float(DRAWS)

    def states(self, rng: np.random.Generator) -> States:
        """Return `DRAWS` equally weighted draws, in a random order."""
        return self._states


def plug_in(likelihood: Likelihood, alpha: Floats) -> tuple[Floats, Floats, Floats]:
    """Return rough shares in each sample, their variances, and the scores' noise at them.

    The references' error goes with the mean of the squared shares, which for a loosely known share
    is well above the square of its mean.
    """
    centre, moves = likelihood.centre(alpha), contrasts(len(alpha))
    hessian = curvature(likelihood.means, likelihood.observed, likelihood.covariance(centre))
    covariance = moves.T @ np.linalg.inv(precision(hessian, centre, alpha)) @ moves
    variances = np.einsum("jkk->jk", covariance)
    return centre, variances, likelihood.noise(centre, variances)


def sample_draws(
    likelihood: Likelihood,
    alphas: Floats,
    weights: Floats,
    count: int,
    generators: list[np.random.Generator],
) -> Floats:
    """Return (samples, count, groups) draws; each sample's prior is a mixture of Dirichlets."""
    groups = alphas.shape[2]
    centre, _, noise = plug_in(likelihood, np.ones(groups))
    hessians = curvature(likelihood.means, likelihood.observed, noise)
    lines = _directions(hessians, centre, alphas[:, :1], centre.argmax(axis=1))
    bent, masses = lines @ hessians, _log_masses(alphas, weights, likelihood.size[:, None])

    def one(j: int) -> Floats:
        size, rng, own = float(likelihood.size[j]), generators[j], slice(j, j + 1)
        chain = np.empty((count // _REUSE, 2 * groups + 1))
        normal = centre[j], hessians[own], np.zeros(1), lines[own], bent[own]
        _run(*normal, alphas[j], masses[j], size, 1, chain, rng)
        return _population(chain, size, rng, _REUSE)

    return np.array(map_threads(one, range(len(centre))))


def _log_masses(alphas: Floats, weights: Floats, rows: Floats | float) -> Floats:
    """Return the log weights of Dirichlets, with the constants of their laws of `rows` counts."""
    totals = alphas.sum(axis=-1)
    constants = gammaln(totals) - gammaln(alphas).sum(axis=-1) - gammaln(totals + rows)
    return np.log(weights + 1e-300) + constants


def _population(chain: Floats, size: float, rng: np.random.Generator, times: int = 1) -> Floats:
    """Draw the population's shares given each state of a chain, going through it some `times`."""
    groups = chain.shape[1] // 2
    rows, alphas = chain[:, :groups], chain[:, groups:-1]
    shapes = np.maximum(alphas + size * rows, alphas / 2)
    gammas = rng.standard_gamma(shapes, (times, *shapes.shape)).reshape(-1, groups) + 1e-300
    return gammas / np.einsum("nk->n", gammas)[:, None]


def _directions(hessians: Floats, centre: Floats, alpha: Floats, largest: Ints) -> Floats:
    """Return, by turns, the principal axes and trades of each group with the `largest`.

    Axes suit groups that are alike. Trades free a group from 0, where it would block any axis.
    """
    groups, unit = centre.shape[1], np.eye(centre.shape[1])
    values, vectors = np.linalg.eigh(precision(hessians, centre, alpha))
    axes = (vectors / np.sqrt(values)[:, None]).swapaxes(1, 2) @ contrasts(groups)
    others = np.arange(groups - 1) + (np.arange(groups - 1) >= largest[:, None])
    trades = unit[others] - unit[largest, None]
    trades = trades / np.sqrt(((trades @ hessians) * trades).sum(axis=2).clip(0) + 12)[..., None]
    return _STRIDE * np.stack([axes, trades], axis=2).reshape(len(hessians), -1, groups)


@compiled_above(10_000)
def _run(
    start: Floats,
    hessians: Floats,
    log_weights: Floats,
    lines: Floats,
    bent: Floats,
    alphas: Floats,
    log_masses: Floats,
    size: float,
    thinning: int,
    chain: Floats,
    rng: np.random.Generator,
) -> None:
    """Draw under a mixture of normal likelihoods and a mixture of Dirichlet priors.

    Each row of `chain` gets q, the concentrations, and the place of the likelihood in force.
    """
    groups, edge = len(start), 0.5 / size
    w = np.empty(groups)  # q, as `slide` takes it
    for k in range(groups):
        w[k] = start[k] + edge
    none, logs = np.empty((groups, 0)), np.empty(max(len(hessians), len(alphas)))
    q, normal, prior = np.empty(groups), 0, 0
    for sweep in range(-_WARM_UP * thinning, len(chain) * thinning):
        for d in range(sweep % 2, 2 * groups - 2, 2):
            slope = bend = 0.0
            for k in range(groups):
                slope -= bent[normal, d, k] * (w[k] - edge)
                bend += bent[normal, d, k] * lines[normal, d, k]
            slide(w, lines[normal, d], (slope, bend), alphas[prior], size, none, none, none, rng)
        for k in range(groups):
            q[k] = w[k] - edge
        if len(hessians) > 1:
            for h in range(len(hessians)):
                square = 0.0
                for k in range(groups):
                    half = hessians[h, k, k] * q[k] / 2
                    for j in range(k):
                        half += hessians[h, k, j] * q[j]
                    square += half * q[k]
                logs[h] = log_weights[h] - square
            normal = _pick(logs, len(hessians), rng)
        if len(alphas) > 1 and sweep % 2 == 1:
            for a in range(len(alphas)):
                logs[a] = log_masses[a]
                for k in range(groups):
                    logs[a] += math.lgamma(alphas[a, k] + count_of(w[k], size))
            prior = _pick(logs, len(alphas), rng)
        if sweep >= 0:
            row = sweep // thinning
            for k in range(groups):
                chain[row, k], chain[row, groups + k] = q[k], alphas[prior, k]
            chain[row, 2 * groups] = normal


@compiled_step
def _pick(logs: Floats, count: int, rng: np.random.Generator) -> int:
    """Draw one of the first `count` places by their log weights, with Gumbel's trick."""
    best, top = 0, -np.inf
    for place in range(count):
        height = logs[place] - np.log(rng.standard_exponential())
        if height > top:
            best, top = place, height
    return best


def _tempered(logs: Floats) -> Floats:
    """Return weights that sum to 1, flattened as far as it takes to keep enough effective draws."""
    powers = np.linspace(1, 0, 21)[:, None]
    weights = np.exp(powers * (logs - logs.max()))
    effective = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1) / len(logs)
    power = np.interp(_LEAST_EFFECTIVE, effective, powers[:, 0])
    weights = np.exp(power * (logs - logs.max()))
    return weights / weights.sum()
