"""Draws of what the posterior of the shares integrates out: the groups' means, the rows' shares.

Both are normal given the rest. Each is drawn from its prior and then moved by the regression on
what it failed to predict (Matheron's rule).
"""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.data.rows import Rows
from unmix.shares.inference.model import Model, States
from unmix.shares.likelihoods.moments import Likelihood


def _normal(covariance: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return (count, ..., size) centred draws for a stack of covariances, which may be singular."""
    values, vectors = np.linalg.eigh(covariance)
    draws = rng.standard_normal((*values.shape, count)) * np.sqrt(values.clip(0))[..., None]
    return np.moveaxis(vectors @ draws, -1, 0)


def _multinomial(shares: Floats, size: float, rng: np.random.Generator) -> Floats:
    """Return normal errors like those of the shares among `size` rows."""
    root = np.sqrt(shares / size) * rng.standard_normal(shares.shape)
    return root - shares * root.sum(axis=1, keepdims=True)


def draw_means(model: Model, states: States, rng: np.random.Generator) -> Floats:
    """Return the (draws, groups, scores) mean scores μ + δ that go with draws of the shares."""
    likelihood, drift, offsets = model.likelihood, model.drift, model.offsets()
    means, error, size = likelihood.means[0], likelihood.error[0], likelihood.size[0]
    first = len(drift.residual)
    found = np.empty((len(states.shares), *means.shape))
    for regime, offset in np.unique(np.column_stack([states.regime, states.offset]), axis=0):
        chosen = np.flatnonzero((states.regime == regime) & (states.offset == offset))
        constant = likelihood.constant + offsets.covariance[offset]
        own, common = drift.in_regime(regime)
        own[:, first:, first:] += error
        for block in np.array_split(chosen, len(chosen) // 512 + 1):
            p, count = states.shares[block], len(block)
            factors = rng.standard_normal((count, common.shape[1]))
            moves = _normal(own, count, rng) + np.einsum("nr,krf->nkf", factors, common)
            moves[..., first:] += (offsets.shift[offset] + _normal(constant, count, rng))[:, None]
            noise = _normal(likelihood.spread[0], count, rng) * np.sqrt(p / size)[..., None]
            scores = (p + _multinomial(p, size, rng)) @ means + noise.sum(axis=1)
            missed = np.hstack(
                [drift.residual + rng.standard_normal((count, first)), likelihood.observed - scores]
            ) - np.einsum("nk,nkf->nf", p, moves)
            covariance, loadings = (a.T for a in drift.covariance(p, states.regime[block]))
            covariance = covariance + loadings @ loadings.swapaxes(1, 2)
            covariance[:, first:, first:] += likelihood.covariance(p) + offsets.covariance[offset]
            gain = np.linalg.solve(covariance, missed[..., None])[..., 0]
            factors = np.einsum("nk,nkr->nr", p, np.einsum("nf,krf->nkr", gain, common))
            found[block] = (
                means
                + moves[..., first:]
                + p[..., None] * np.moveaxis(own[:, first:] @ gain.T, -1, 0)
                + np.einsum("nr,krs->nks", factors, common[..., first:])
                + (gain[:, first:] @ constant)[:, None]
            )
    return np.where(states.merged[:, None, None] > 0, likelihood.observed[0], found)


def draw_row_shares(
    shares: Floats,
    means: Floats,
    likelihood: Likelihood,
    rows: Rows | None,
    rng: np.random.Generator,
) -> Floats:
    """Return the shares among one sample's own rows, for each draw of the shares and the means."""
    observed, size = likelihood.observed[0], float(likelihood.size[0])
    if rows is not None:
        # Strata sharpen the population's shares, but not the measurement of these rows.
        size = min(size, float(rows.weight.sum() ** 2 / rows.square.sum()))
    noise = np.tensordot(shares.mean(axis=0) / size, likelihood.spread[0], 1)
    noise += 1e-12 * np.eye(len(observed))
    guess = shares + _multinomial(shares, size, rng)
    link = shares[..., None] * (means - shares[:, None] @ means) / size
    missed = observed - (guess[:, None] @ means)[:, 0] - _normal(noise, len(shares), rng)
    gain = np.linalg.solve(means.swapaxes(1, 2) @ link + noise, missed[..., None])
    found = (guess + (link @ gain)[..., 0]).clip(0)
    return found / found.sum(axis=1, keepdims=True)
