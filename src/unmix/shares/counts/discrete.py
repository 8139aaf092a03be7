"""Gauss rules for sums over counts."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from unmix._checks import Floats


def _from_recurrence(centres: Floats, links: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues and eigenvectors of Jacobi matrices (Golub and Welsch)."""
    size = centres.shape[-1]
    matrix, index = np.zeros((*centres.shape, size)), np.arange(size)
    matrix[..., index, index] = centres
    matrix[..., index[1:], index[:-1]] = links
    return np.linalg.eigh(matrix)


@lru_cache(maxsize=512)
def block_rule(length: int, order: int) -> tuple[Floats, Floats, Floats]:
    """Return nodes and weights for a sum over 0, ..., length - 1.

    The third result maps values at the nodes to the two highest terms of their polynomial, on the
    scale of the sum. A block no longer than `order` is summed exactly, and has no such terms.
    """
    if length <= order:
        return np.arange(float(length)), np.ones(length), np.zeros((2, length))
    k = np.arange(1.0, order)
    links = k * np.sqrt((float(length) ** 2 - k**2) / (4 * (4 * k**2 - 1)))
    nodes, vectors = _from_recurrence(np.zeros(order), links)
    return nodes + (length - 1) / 2, length * vectors[0] ** 2, length * vectors[-2:] * vectors[0]


def binomial_rule(total: int, chances: Floats, order: int) -> tuple[Floats, Floats]:
    """Return nodes and weights for each binomial law, one row each."""
    k, chance = np.arange(float(min(order, total + 1))), chances[:, None]
    links = np.sqrt(k[1:] * (total - k[1:] + 1) * chance * (1 - chance))
    nodes, vectors = _from_recurrence(chance * (total - k) + k * (1 - chance), links)
    return np.clip(nodes, 0, total), vectors[:, 0] ** 2


def condense(points: Floats, masses: Floats, order: int) -> tuple[Floats, Floats]:
    """Return the Gauss rule, of at most `order` nodes, for a discrete law (Stieltjes' method)."""
    x, weights = points.ravel(), np.maximum(masses.ravel(), 0) / masses.sum()
    before, now = np.zeros(x.size), np.sqrt(weights)
    centres: list[float] = []
    links = [0.0]
    while len(centres) < order:
        centres.append(float(x @ now**2))
        after = (x - centres[-1]) * now - links[-1] * before
        links.append(float(np.linalg.norm(after)))
        if links[-1] <= max(1e-5 * max(links), 1e-12 * abs(centres[0])):
            break
        before, now = now, after / links[-1]
    nodes, vectors = _from_recurrence(np.array(centres), np.array(links[1:-1]))
    return np.clip(nodes, x.min(), x.max()), vectors[0] ** 2
