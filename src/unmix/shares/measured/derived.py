"""Posteriors that follow from those of the shares: among these very rows, and of differences."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from unmix._checks import Floats
from unmix._result import Result, printable
from unmix.posterior import Posterior
from unmix.shares.joint import Shares, table_of
from unmix.shares.measured.moments import Likelihood, Mixture, Moments
from unmix.shares.measured.posteriors import Integrator
from unmix.shares.measured.simplex import contrasts, curvature, precision

_DRAWS = 8192


def among_rows(integrator: Integrator, mixture: Mixture) -> Shares:
    """Return the shares among the rows themselves, a random labelled subset included.

    Given the population's shares, the rows' shares are multinomial. The mean scores measure them
    with the noise of `Likelihood.noise`, and a normal update joins the two.
    """
    rng = np.random.default_rng(0)
    pieces = []
    for weight, likelihood in mixture:
        if not (count := round(weight * _DRAWS)):
            continue
        p = integrator.draws(likelihood, count)
        size, means = likelihood.size[0], likelihood.means[0]
        noise = likelihood.noise(p.mean(axis=0)[None])[0]
        # Draw rows' shares and noise as if unseen, then correct them by what was seen.
        root = np.sqrt(p / size) * rng.standard_normal(p.shape)
        guess = p + root - p * root.sum(axis=1, keepdims=True)
        blur = rng.standard_normal((count, len(noise))) @ np.linalg.cholesky(noise).T
        link = p[:, :, None] * (means - (p @ means)[:, None]) / size
        missed = likelihood.observed[0] - guess @ means - blur
        pieces.append(
            guess + (link @ np.linalg.solve(means.T @ link + noise, missed[..., None]))[..., 0]
        )
    draws = size * np.clip(np.vstack(pieces), 0, None) + integrator.seen
    return Shares.from_draws(integrator.labels, draws[:, integrator.order])


class Difference(Result, Mapping[Any, Posterior]):
    """How much larger each group's share is in one sample than in another.

    It maps each group to a `Posterior` on [-1, 1]. The error that the samples have in common, from
    the references and their drift, is counted once.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 600))
    >>> mixed = z[0] + 4 * (np.arange(600) < 150)
    >>> r = unmix.estimate(mixed, {"no": z[1], "yes": z[2] + 4}, by=np.repeat(["May", "June"], 300))
    >>> round(r.difference("May", "June")["yes"].mean(), 1)
    0.5
    """

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, samples: tuple[Any, Any], laws: dict[Hashable, Posterior], level: float):
        self.samples, self.level, self._laws = samples, level, laws

    def __getitem__(self, group: Any) -> Posterior:
        return self._laws[group]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._laws)

    def __len__(self) -> int:
        return len(self._laws)

    def table(self) -> dict[str, Any]:
        """Return one row a group: the mean difference and its shortest interval."""
        return table_of(self, self.level)

    def __str__(self) -> str:
        first, second = map(printable, self.samples)
        lines = [f"  {printable(group)}: {law.describe(self.level)}" for group, law in self.items()]
        return "\n".join([f"Share in {first} less share in {second}:", *lines])


def differences(
    integrator: Integrator, moments: Moments, first: Mixture, second: Mixture, alike: bool
) -> dict[Hashable, Posterior]:
    """Couple two samples' posteriors by a normal copula with the correlation of their errors.

    `alike` says that they drift together; otherwise each drifts on its own.
    """
    pieces = []
    for (weight, a), (other_weight, b) in (
        zip(first, second, strict=True) if alike else product(first, second)
    ):
        weight *= 1 if alike else other_weight
        if not (count := round(weight * _DRAWS)):
            continue
        (p, gain_a, sd_a), (q, gain_b, sd_b) = _response(a), _response(b)
        shared = np.einsum("k,kst->st", p * q, moments.shared_error(a.blend[0], b.blend[0]))
        if alike and a.drift is not None:
            shared += np.einsum("k,l,klst->st", p, q, a.drift)
        rho = np.clip(np.einsum("ks,st,kt->k", gain_a, shared, gain_b) / (sd_a * sd_b), -1, 1)
        # A golden-ratio lattice spreads the pairs more evenly than chance would.
        steps = np.arange(count) + 0.5
        z, other = ndtri(steps / count)[:, None], ndtri(steps * (5**0.5 - 1) / 2 % 1)[:, None]
        ranks = np.argsort(np.argsort(ndtr(rho * z + np.sqrt(1 - rho**2) * other), axis=0), axis=0)
        left, right = (np.sort(integrator.draws(each, count), axis=0) for each in (a, b))
        pieces.append(left - np.take_along_axis(right, ranks, axis=0))
    draws = np.vstack(pieces)
    if draws.shape[1] == 2:
        draws[:, 1] = -draws[:, 0]
    return {
        label: Posterior.from_draws(draws[:, k], support=(-1, 1)).labelled(f"difference in {label}")
        for label, k in zip(integrator.labels, integrator.order, strict=True)
    }


def _response(likelihood: Likelihood) -> tuple[Floats, Floats, Floats]:
    """Return rough shares, how they move with the mean scores, and their standard errors."""
    centre = likelihood.centre()
    covariance = likelihood.covariance(centre)
    moves = contrasts(centre.shape[1])
    sharpness = precision(curvature(likelihood.means, likelihood.observed, covariance), centre)
    doubt = moves.T @ np.linalg.solve(sharpness[0], moves)
    gain = doubt @ np.linalg.solve(covariance[0], likelihood.means[0].T).T
    return centre[0], gain, np.sqrt(np.diag(doubt))
