"""Shares of several groups from the counts of a test's classes and a confusion matrix."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy.special import gammaln

from unmix._checks import Floats, Seed
from unmix.numerics.sampling import (
    ENOUGH_DRAWS,
    NOT_CONVERGED,
    effective_draws,
    principal_axes,
    until_converged,
)
from unmix.posterior.priors import beta
from unmix.shares.counts.chains import confusion_chain
from unmix.shares.counts.matrices import read_confusion
from unmix.shares.counts.model import CountModel
from unmix.shares.counts.rates import as_total
from unmix.shares.counts.result import remarks
from unmix.shares.joint import Shares
from unmix.shares.priors import as_concentrations, as_pair_prior

_MOST_THINNED_CELLS = 2000  # for more, a chain twenty times as long would take minutes


def from_confusion(counts: Any, confusion: Any, prior: Any, rng: Seed) -> Shares:
    """Return the joint posterior of the shares.

    Each group's class probabilities have a symmetric Dirichlet prior over the classes that were
    seen. With two classes that is the uniform prior of `Validation`.
    """
    labels, seen, table = read_confusion(counts, confusion)
    total = as_total(seen.sum())
    notes = [f"From {total:,} independent tests and {table.sum():,.0f} references."]
    if table.shape == (2, 2):
        index, law = as_pair_prior(prior, labels)
        own, other = table[index] + 1, table[1 - index] + 1
        # The class that points to this group counts as the positive result.
        c = 0 if own[0] / own.sum() >= other[0] / other.sum() else 1
        if own[0] * other[1] == own[1] * other[0]:
            return Shares.from_posterior(
                labels,
                law.law.labelled(prior=law.law),
                index=index,
                notes=[
                    *notes,
                    "The groups' references are alike: the data say nothing; this is the prior.",
                ],
            )
        model = CountModel(law, beta(*own[[c, 1 - c]].tolist()), beta(*other[[1 - c, c]].tolist()))
        posterior = model.fit(float(seen[c]), total).posterior
        return Shares.from_posterior(labels, posterior, index=index, notes=notes + remarks(model))
    alpha = as_concentrations(prior, labels)
    unseen = seen[table.sum(axis=0) == 0].sum()
    if unseen:
        notes.append(
            f"Tests in classes that no reference gave: {unseen:,.0f}. They are counted, but may "
            "belong to a group that is missing."
        )
    used = (seen > 0) | table.any(axis=0)
    if used.sum() < len(labels):
        notes.append("There are more groups than classes, so the shares rest partly on the prior.")
    seen, shapes = seen[used], table[:, used] + _pseudo_count(table[:, used])
    # A fixed order makes the draws independent of the order in which things were given.
    rows = np.array(
        sorted(range(len(labels)), key=lambda k: _key(shapes[k], seen, alpha[k], labels[k]))
    )
    columns = np.lexsort([*shapes[rows], seen])
    draws, converged = _draw(shapes[np.ix_(rows, columns)], seen[columns], alpha[rows], rng)
    notes += [NOT_CONVERGED] * (not converged)
    return Shares.from_draws(labels, draws[:, rows.argsort()], concentrations=alpha, notes=notes)


def _pseudo_count(table: Floats) -> float:
    """Return the concentration, from 2 / classes to 1, under which the table is likeliest.

    One a class would swamp the references of a test with many classes and few errors. Much less
    than one would rule out classes that a spread-out group missed only by chance.
    """
    classes = table.shape[1]
    cells, repeats = np.unique(table, return_counts=True)

    def log_likelihood(a: float) -> float:
        return float(repeats @ (gammaln(cells + a) - gammaln(a))) - math.fsum(
            gammaln(table.sum(axis=1) + classes * a) - gammaln(classes * a)
        )

    return max(np.geomspace(min(2 / classes, 1), 1, 25).tolist(), key=log_likelihood)


def _key(shapes: Floats, seen: Floats, alpha: Any, label: Hashable) -> Any:
    return sorted(zip(seen.tolist(), shapes.tolist(), strict=True)), alpha, str(label)


def _draw(shapes: Floats, counts: Floats, alpha: Floats, seed: Seed) -> tuple[Floats, bool]:
    """Return draws of the shares, and whether they converged. Warm-ups tune the directions."""
    rng = np.random.default_rng(seed)
    if (counts == 0).sum() > 1:
        # Classes that no mixed row fell in matter only through their sum.
        shapes = np.column_stack([shapes[:, counts > 0], shapes[:, counts == 0].sum(axis=1)])
        counts = np.append(counts[counts > 0], 0.0)
    shapes = np.ascontiguousarray(shapes)
    columns = shapes.sum(axis=0)
    most = (counts.sum() + alpha.sum()) / shapes.sum(axis=1)
    w, g = most * alpha / alpha.sum(), shapes.copy()
    for _ in range(30):
        w = (alpha + w * (g @ (counts / (w @ g)))) / g.sum(axis=1)
    # The information in w's expected counts, whose noise comes from both samples.
    scaled = most[:, None] * g / (w @ g) / np.sqrt(1 / (counts + 1) + 1 / columns)
    cov = np.linalg.inv(scaled @ scaled.T + np.eye(len(w)) * 12) * np.outer(most, most)
    sweeps = int(np.clip(4e6 // shapes.size, 2000, 10_000))
    for length in (sweeps // 50, sweeps // 25, sweeps // 10):
        warm = confusion_chain(w, g, principal_axes(cov), shapes, counts, alpha, length, rng)[0]
        # Odd draws of w can be huge when references are few; they must not set the directions.
        warm = warm[warm.sum(axis=1) <= np.quantile(warm.sum(axis=1), 0.95)]
        trust = length / (length + 5 * len(w))
        cov = trust * np.cov(warm.T) + (1 - trust) * cov

    def run(thinning: int) -> Floats:
        chain = confusion_chain(
            w, g, principal_axes(cov), shapes, counts, alpha, thinning * sweeps, rng
        )
        return chain[1, ::thinning] / chain[1, ::thinning].sum(axis=1, keepdims=True)

    if shapes.size <= _MOST_THINNED_CELLS:
        return until_converged(run, slice(None))
    draws = run(1)
    return draws, effective_draws(draws) >= ENOUGH_DRAWS
