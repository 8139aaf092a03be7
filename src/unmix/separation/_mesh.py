"""Panels on which Gauss's rule integrates every one of several densities."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats
from unmix.posterior.panels import NODES, WEIGHTS
from unmix.separation._law import LineLaw, between

_ROUNDS = 16
_MAX_SPLITS = 4000
_QUARTERS = np.linspace(0, 1, 5)


class PairMesh(NamedTuple):
    """Panels in order. `log_density` and `mass` are indexed by law, panel and node."""

    left: Floats
    right: Floats
    log_density: Floats
    mass: Floats

    @property
    def nodes(self) -> Floats:
        """The places of the nodes, by panel and node."""
        return self.left[:, None] + (self.right - self.left)[:, None] * NODES


def build_mesh(laws: Sequence[LineLaw], knots: Floats) -> PairMesh:
    """Split the panels between `knots` until each law's nodes add up to its known mass there.

    The check against the distribution function finds jumps, poles and peaks that lie between nodes.
    """
    edges = np.unique(knots)
    left, right = edges[:-1], edges[1:]
    done, budget = [], _MAX_SPLITS
    for remaining in range(_ROUNDS, -1, -1):
        mesh, excess = _panels(laws, left, right)
        split = np.zeros(left.size, dtype=bool)
        if remaining:
            split[np.argsort(-excess)[: min(int((excess > 0).sum()), budget)]] = True
        kept = ~split
        done.append(
            PairMesh(left[kept], right[kept], mesh.log_density[:, kept], mesh.mass[:, kept])
        )
        if not split.any():
            break
        budget -= int(split.sum())
        left, right = _quarter(left[split], right[split])
    left, right = (np.concatenate([part[i] for part in done]) for i in (0, 1))
    log_density, mass = (np.concatenate([part[i] for part in done], axis=1) for i in (2, 3))
    order = left.argsort()
    return PairMesh(left[order], right[order], log_density[:, order], mass[:, order])


def _quarter(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Split each panel in four."""
    edges = left[:, None] + (right - left)[:, None] * _QUARTERS
    edges[:, -1] = right
    return edges[:, :-1].ravel(), edges[:, 1:].ravel()


def _panels(laws: Sequence[LineLaw], left: Floats, right: Floats) -> tuple[PairMesh, Floats]:
    """Evaluate panels, and say by how much the error of each is more than is allowed."""
    width = right - left
    nodes = left[:, None] + width[:, None] * NODES
    rounding = 8 * np.spacing(np.maximum(np.abs(left), np.abs(right)))
    log_density = np.array([law.logpdf(nodes) for law in laws])
    log_density[np.isnan(log_density)] = -np.inf
    density = np.exp(log_density)
    density[np.isinf(density)] = 0  # a node that rounds onto a pole
    mass = density * (width[:, None] * WEIGHTS)
    excess = np.zeros(left.size)
    for law, heights, parts in zip(laws, density, mass, strict=True):
        tails = law.tails(np.concatenate([left, right]))
        known = between(tails[:, : left.size], tails[:, left.size :])
        found = parts.sum(axis=1)
        error = np.abs(found - known)
        allowed = 1e-11 if math.isinf(law.size) else 1e-7
        excess = np.fmax(excess, error - allowed - rounding * heights.max(axis=1))
        # Far tails keep the nodes' masses, which are exact where a difference is only rounding.
        off = error > 1e-15
        parts[off & (found < 1e-300)] = WEIGHTS
        parts[off] *= (known[off] / parts[off].sum(axis=1))[:, None]
    excess[width < 4 * rounding] = 0
    return PairMesh(left, right, log_density, mass), excess
