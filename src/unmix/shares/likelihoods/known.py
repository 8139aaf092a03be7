"""Shares from the exact mixture likelihood, for groups whose densities are known."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Seed, as_weights, plural
from unmix._compiled import compiled
from unmix.numerics.sampling import NOT_CONVERGED, principal_axes, slide, until_converged
from unmix.posterior import Posterior
from unmix.posterior.priors import Prior, is_discrete
from unmix.shares.joint import Shares
from unmix.shares.priors import as_concentrations, as_pair_prior

_CHUNK = 1 << 15
# Two groups: log density ratios are interpolated on a grid with this step, out to this size.
_STEP, _FARTHEST = 1 / 8, 40
_OFFSETS = np.arange(-2, 4)
_LAGRANGE = np.linalg.inv(np.vander(_OFFSETS.astype(float), increasing=True))
# More groups: rows whose log likelihood varies this much over the posterior are kept exactly.
_LEVERAGE = 0.01
_SWEEPS = 6000


def known_shares(
    values: Floats,
    references: Mapping[Hashable, Any],
    *,
    counts: Any = None,
    prior: Any = None,
    rng: Seed = 0,
) -> Shares:
    """Return the posterior of the shares of known distributions, continuous or discrete."""
    logs = log_densities(list(references.values()), values)
    repeats = np.broadcast_to(1.0, len(values))
    if counts is not None:
        repeats = as_weights(counts, len(values), "counts")
        logs[:, repeats == 0] = 0
    return _from_logs(logs, list(references), repeats, prior, rng)


def log_densities(laws: Sequence[Any], values: Floats) -> Floats:
    """Return the (laws, rows) log densities, or log probabilities where a law is discrete."""
    logs = np.empty((len(laws), len(values)))
    with np.errstate(all="ignore"):
        for part in _parts(len(values)):
            for row, law in zip(logs, laws, strict=True):
                row[part] = (law.logpmf if is_discrete(law) else law.logpdf)(values[part])
    return logs


def _parts(rows: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, rows, _CHUNK))


def _from_logs(
    logs: Floats, labels: Sequence[Hashable], counts: Floats, prior: Any, rng: Seed
) -> Shares:
    """Take log densities of shape (groups, rows), which are overwritten."""
    np.minimum(logs, 1e300, out=logs)
    top = logs.max(axis=0)
    if np.isnan(top).any():
        raise InputError("A reference distribution returned NaN; check its parameters.")
    if top.min() == -np.inf:
        raise InputError(
            f"mixed holds {plural((top == -np.inf).sum(), 'value')} that no reference distribution "
            "can give; remove them, or widen the distributions."
        )
    logs -= top
    notes = []
    if logs.min() > -1e-12:
        notes.append("The densities agree at every mixed value: the data say nothing.")
    if len(labels) == 2:
        index, law = as_pair_prior(prior, labels)
        ratios = np.subtract(logs[index], logs[1 - index], out=top)
        return Shares.from_posterior(labels, _pair(ratios, counts, law), index=index, notes=notes)
    alpha = as_concentrations(prior, labels)
    densities = np.exp(logs, out=logs)
    # A fixed order makes the draws independent of the order of the groups.
    totals = densities @ counts
    order = np.array(
        sorted(range(len(labels)), key=lambda k: (totals[k], alpha[k], str(labels[k])))
    )
    for part in _parts(len(counts)):
        densities[:, part] = densities[order, part]
    generator = np.random.default_rng(rng)
    draws, weights, converged = _several(densities, counts, alpha[order], generator)
    notes += [NOT_CONVERGED] * (not converged)
    return Shares.from_draws(
        labels, draws[:, order.argsort()], weights=weights, concentrations=alpha, notes=notes
    )


def _gridded(ratios: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Replace rows by weights on a grid, exactly for quintics in the log density ratio.

    A row's log likelihood is analytic within π of the real line, so each errs by under 1e-8.
    """
    cells = round(2 * _FARTHEST / _STEP) + 1
    sums = np.zeros((len(_OFFSETS), cells))
    for part in _parts(len(ratios)):
        place = (np.clip(ratios[part], -_FARTHEST, _FARTHEST) + _FARTHEST) / _STEP
        cell = place.astype(np.intp)
        place -= cell
        term = counts[part]
        for row in sums:
            row += np.bincount(cell, term, cells)
            term = term * place
    weights = np.zeros(cells + len(_OFFSETS) - 1)
    for start, row in enumerate(_LAGRANGE.T @ sums):
        weights[start : start + cells] += row
    used = np.flatnonzero(weights)
    return (used + _OFFSETS[0]) * _STEP - _FARTHEST, weights[used]


def _pair(ratios: Floats, counts: Floats, prior: Prior) -> Posterior:
    """Return the posterior of the share of the group in the ratios' numerator."""
    if len(ratios) > 400:
        ratios, counts = _gridded(ratios, counts)
    own, other = np.exp(np.minimum(ratios, 0)), np.exp(-np.maximum(ratios, 0))
    # The likelihood is log-concave, so the sign of its slope brackets the peak.
    points = np.linspace(0, 1, 18)
    for _ in range(8):
        inner = points[1:-1, None]
        scores = (own - other) / (inner * own + (1 - inner) * other)
        rising = int((scores @ counts > 0).sum())
        nearest = scores[min(rising, 15)]
        spread = 1 / math.sqrt(abs(nearest**2 @ counts) + (nearest @ counts) ** 2 / 4 + 1)
        points = np.linspace(points[rising], points[rising + 1], 18)
        if points[-1] - points[0] < spread:
            break
    centre = float(points[8])
    scores = (own - other) / (centre * own + (1 - centre) * other)

    def log_likelihood(p: Floats) -> Floats:
        steps = np.multiply.outer(p - centre, scores)
        return np.log1p(np.maximum(steps, 2e-16 - 1, out=steps), out=steps) @ counts

    return prior.update(log_likelihood, peaks=[(centre, spread)])


def _derivatives(densities: Floats, counts: Floats, p: Floats) -> tuple[Floats, Floats]:
    """Return the log likelihood's gradient and negative Hessian, for steps that sum to 0."""
    gradient, curvature = np.zeros(len(p)), np.zeros((len(p), len(p)))
    for part in _parts(len(counts)):
        scores = densities[:, part] / (p @ densities[:, part]) - 1
        weighted = scores * counts[part]
        gradient += weighted.sum(axis=1)
        curvature += weighted @ scores.T
    return gradient, curvature


def _centre(densities: Floats, counts: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """Return the peak of the likelihood times Π p^alpha, near the mean, and the covariance.

    Newton's method starts from the answer for every 16th row, so it needs few passes over them all.
    """
    p = alpha / alpha.sum()
    if len(counts) > _CHUNK:
        p = _centre(densities[:, ::16], counts[::16], alpha)[0]
    for _ in range(200):
        gradient, curvature = _derivatives(densities, counts, p)
        gradient += alpha / p
        scale = np.outer(p, p)
        inverse = np.linalg.inv(curvature * scale + np.diag(alpha) + scale * counts.sum()) * scale
        pulled = inverse.sum(axis=1)
        cov = inverse - np.outer(pulled, pulled) / pulled.sum()
        step = cov @ gradient
        if gradient @ step < 1e-3:
            break
        p = p + step / max(1.0, (-step / p).max() / 0.8)
        p /= p.sum()
    return p, cov


def _several(
    densities: Floats, counts: Floats, alpha: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats | None, bool]:
    """Return draws of the shares, their weights, and whether the chain converged.

    Rows that weigh heavily enter the chain as they are; there are at most 100 a group. The others
    enter by their second-order expansion, and the weights restore the third order.
    """
    centre, cov = _centre(densities, counts, np.maximum(alpha, 1))
    groups = len(centre)
    leverage, cubic = np.empty(len(counts)), np.zeros((groups, groups**2))
    for part in _parts(len(counts)):
        scores = densities[:, part] / (centre @ densities[:, part]) - 1
        leverage[part] = np.einsum("ij,ij->j", cov @ scores, scores)
        # Over all rows the third order falls as the root of the leverage, which allows a cut.
        middling = (leverage[part] <= _LEVERAGE) & (leverage[part] > 1e-5)
        scores, weights = scores[:, middling], counts[part][middling]
        cubic += np.array([((scores * (row * weights)) @ scores.T).ravel() for row in scores])
    heavy = (leverage > _LEVERAGE) & (counts > 0)
    table, powers = np.ascontiguousarray(densities[:, heavy]), counts[None, heavy].copy()
    fixed = centre, *_derivatives(densities, np.where(heavy, 0, counts), centre)
    p = centre.copy()

    def run(sweeps: int) -> Floats:
        return _chain(p, _directions(cov, centre), table, powers, alpha, *fixed, sweeps, rng)

    for sweeps in (_SWEEPS // 20, _SWEEPS // 10):
        cov = np.cov(run(sweeps).T)
    draws, converged = until_converged(lambda k: run(k * _SWEEPS)[::k], slice(None))
    if not cubic.any():
        return draws, None, converged
    steps = draws - centre
    logs = sum(
        step * np.einsum("ij,ij->i", steps @ plane.reshape(groups, groups), steps)
        for step, plane in zip(steps.T, cubic, strict=True)
    )
    return draws, np.exp(np.clip(logs / 3, -3, 3)), converged


@compiled
def _chain(
    p: Floats,
    directions: Floats,
    table: Floats,
    powers: Floats,
    alpha: Floats,
    centre: Floats,
    gradient: Floats,
    curvature: Floats,
    sweeps: int,
    rng: np.random.Generator,
) -> Floats:
    """Draw shares under Π (p @ table)^powers, a Dirichlet prior, and a quadratic log density."""
    draws, sums = np.empty((sweeps, p.size)), np.empty((2, table.shape[1]))
    for sweep in range(sweeps):
        for d in range(len(directions)):
            direction, slope, bend = directions[d], 0.0, 0.0
            for i in range(p.size):
                if direction[i] != 0:
                    slope += gradient[i] * direction[i]
                    for j in range(p.size):
                        slope -= direction[i] * curvature[i, j] * (p[j] - centre[j])
                        bend += direction[i] * curvature[i, j] * direction[j]
            slide(p, direction, (slope, bend), alpha, math.inf, table, powers, sums, rng)
        for k in range(p.size):
            draws[sweep, k] = p[k]
    return draws


def _directions(cov: Floats, centre: Floats) -> Floats:
    """Return principal axes, and trades with the largest group for shares that lie near 0."""
    largest, spread = int(centre.argmax()), np.sqrt(np.abs(np.diag(cov)))
    near = centre < 2.5 * spread
    near[largest] = False
    directions = np.vstack([principal_axes(cov)[1:], np.diag(6 * spread)[near]])
    directions[:, largest] -= directions.sum(axis=1)
    return directions
