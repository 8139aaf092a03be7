"""Boundary correction of the same order as the interior, for any kernel.

A polynomial of the kernel's order is fitted to the density at each bound, and its continuation
beyond the bound is added to the sum as weighted ghost rows. The kernel then meets no edge. For the
Gaussian kernel the value at the bound is that of the local linear estimator.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaincc, gammaincinv

from unmix._checks import Floats
from unmix.density.curves.curve import KernelSum
from unmix.density.curves.local import local_moments, normal_moments
from unmix.density.summary.rows import RowSource
from unmix.density.sums.choice import kernel_sum
from unmix.kernels import Kernel
from unmix.numerics.piecewise.powers import Pieces, fit, join

_GHOSTS = 1024


class BoundedSum(KernelSum):
    """A plain sum, corrected near its bounds and 0 beyond them."""

    proper = False

    def __init__(
        self, plain: KernelSum, kernel: Kernel, h: float, bounds: tuple[float, float]
    ) -> None:
        self._plain, self._positive, self.support = plain, not kernel.goes_negative, bounds
        self.scale, self.margin, self.reach = plain.scale, plain.margin, plain.reach
        self._ghost_reach = math.inf if kernel.band_limit < math.inf else plain.reach
        self._ghosts: list[tuple[float, KernelSum]] = []
        for bound, inwards in zip(bounds, (1, -1), strict=True):
            if math.isfinite(bound):
                values, mass = plain.points
                inside = (inwards * (values - bound))[::inwards], mass[::inwards]
                depth, weights = _ghosts(*inside, bounds[1] - bounds[0], kernel, h)
                for part in (weights > 0, weights < 0):
                    if part.any():
                        rows = RowSource(bound - inwards * depth[part], np.abs(weights[part]))
                        self._ghosts.append((weights[part].sum(), kernel_sum(rows, kernel, h)))

    @property
    def points(self) -> tuple[Floats, Floats]:
        """Those of the plain sum."""
        return self._plain.points

    def covers(self, t: Floats) -> Any:
        """Tell where the plain sum counts."""
        return self._plain.covers(t)

    def signed(self, t: Floats) -> Floats:
        """Return the corrected sum."""
        values = self._plain.signed(t) * self._inside(t)
        near, ratio = self._correction(t, values)
        values[near] *= ratio
        return values

    def log(self, t: Floats) -> Floats:
        """Return the logarithm, as far into the tails as the plain sum does."""
        if not self._positive:
            return super().log(t)
        logs = np.where(self._inside(t), self._plain.log(t), -np.inf)
        near, ratio = self._correction(t, np.exp(logs))
        logs[near] += np.log(ratio)
        return logs

    @cached_property
    def pieces(self) -> Pieces:
        """Those of the plain sum, fitted again where ghosts reach."""
        plain = self._plain.pieces.within(*self.support)
        left, right = (np.clip(end, *self.support) for end in (plain.left, plain.right))
        near = (self._is_near(left) | self._is_near(right)) & (right > left)
        far = np.flatnonzero(~near)
        parts = [plain.cut(far, plain.start[far], plain.stop[far])]
        if near.any():
            # Few pieces are long ones, of a smooth kernel; many already follow its corners.
            few = near.sum() < 256
            terms = 12 if few else max(plain.coef.shape[1], 5)
            left, right = left[near], right[near]
            parts.append(
                fit(self.signed, left, right, terms=terms, halvings=4 * few, tolerance=1e-7)
            )
        return join(*parts)

    def _inside(self, t: Floats) -> Any:
        return (t >= self.support[0]) & (t <= self.support[1])

    def _is_near(self, t: Floats) -> Any:
        return np.minimum(t - self.support[0], self.support[1] - t) < self._ghost_reach

    def _correction(self, t: Floats, plain: Floats) -> tuple[Any, Floats]:
        """Return the positions that ghosts change, and the factor by which they do."""
        near = np.flatnonzero(self._is_near(t) & (np.abs(plain) * self.scale > 1e-200))
        ratio = np.ones(near.size)
        for mass, ghosts in self._ghosts if near.size else ():
            ratio += mass * ghosts.beside(t[near], plain[near] / mass) / plain[near]
        if self._positive:
            # Bend smoothly towards 0 instead of crossing it, so that the logarithm stays finite.
            ratio = np.maximum(ratio, 1 / (8 - 16 * np.minimum(ratio, 0.25)))
        return near, ratio


def _ghosts(
    distance: Floats, mass: Floats, length: float, kernel: Kernel, h: float
) -> tuple[Floats, Floats]:
    """Return the depths beyond a bound and the weights of its ghosts.

    `distance` is that of the data from the bound, ascending, and `length` that of the other bound.
    """
    terms = 4 if kernel.order == math.inf else min(2 * (int(kernel.order) // 2 + 1), 8)
    scale = h / kernel.scale
    # The weight with which a polynomial of that many terms smooths as much as the kernel does.
    width = min(scale * math.sqrt(gammaincinv(terms / 2, 0.5) / math.log(2)), length)
    moments = normal_moments(np.zeros(1), np.array([length / width]), 2 * terms - 1)[0]
    coef = np.linalg.solve(
        moments[np.add.outer(np.arange(terms), np.arange(terms))],
        local_moments(distance, mass, np.zeros(1), width, terms)[0],
    )
    step = min(kernel.reach * h, 40 * scale) / _GHOSTS
    depth = (np.arange(_GHOSTS) + 0.5) * step
    level = np.full(_GHOSTS, step)
    if kernel.reach * h > 40 * scale:
        # Long tails would see where the ghosts end, so these fade, flat to the order of the fit.
        level *= gammaincc(terms / 2, (depth / (4 * scale)) ** 2 / 2)
    weights = level * np.polynomial.polynomial.polyval(-depth / width, coef)
    if not kernel.goes_negative and scale < length / 4:
        # At a pile of rows or a pole no line fits, and its ghosts would bring in far more mass
        # than the rows lose. Where the density is smooth the two differ by too little to act on.
        near = distance.searchsorted(depth[-1])
        lost, reach = mass[:near] @ kernel.cdf(-distance[:near] / h), kernel.cdf(-depth / h)
        excess = weights @ reach - lost
        if lost > 0:
            weights -= np.clip((excess / lost - 0.5) / 0.5, 0, 1) * excess * level / (level @ reach)
    return depth, weights
