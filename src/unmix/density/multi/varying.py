"""Gaussian kernels that are wider where rows are rare, folded back at the bounds.

A row's width is inversely as the root of a pilot density there (Abramson 1982). Each row is shared
between the two nearest widths on a ladder of doublings, so the estimate is a few plain sums.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import product

import numpy as np

from unmix._checks import Floats
from unmix.density.multi.law import Law
from unmix.density.multi.layout import Layout
from unmix.density.multi.modes import climb
from unmix.density.multi.normal import NormalField
from unmix.density.multi.roots import triangular_root
from unmix.density.multi.table import Table, moments
from unmix.kernels import gaussian

PILOT = 2.0  # bandwidths; a narrower pilot would see each lone row as a peak
_NARROWEST, _WIDEST = -1, 10  # doublings of the bandwidth
_NEIGHBOURS = 3  # a row with fewer under the pilot is judged by the distance to so many
_LONGEST = 0.5  # standard deviations of the data, beyond which a kernel grows rounder, not longer
_REACH = 6.0  # widths, beyond which a kernel does not meet a bound
_MARGIN = 2.0  # the kernel, in bandwidths, by which a grid allows for the wide ones


class VaryingSum(Law):
    """The estimate whose typical kernel has the covariance ``root @ root.T``.

    No kernel is under `narrowest` times that wide, which keeps rounded columns from rippling.
    """

    def __init__(self, table: Table, root: Floats, bounds: Floats, narrowest: float) -> None:
        self.root, pilot = root, NormalField(table, PILOT * root)
        x, mass = self._rows = pilot.rows
        mass = np.full(len(x), 1 / len(x)) if mass is None else mass
        logs = pilot.log(x)
        rung = (mass @ logs - _where_sparse(x, mass, logs, root)) / (2 * math.log(2))
        rung = rung.clip(max(math.log2(max(narrowest, 1e-9)), _NARROWEST), _WIDEST)
        widths = np.hypot.reduce(root, axis=1)
        self._parts: list[tuple[float, Floats, NormalField]] = []
        reach = np.array([x[0], x[0]])
        spread = moments(x, mass, table.centre)[1]
        lowest = float(rung.min())
        for step in np.arange(lowest, rung.max() + 1):
            shares = mass * np.maximum(1 - np.abs(rung - step), 0.0)
            if (kept := shares > 0).any():
                kernel = _widened(root, 2**step, spread)
                field = NormalField(Table(x[kept], shares[kept]), kernel)
                self._parts.append((float(shares.sum()), kernel, field))
                ends = field.extent + np.outer([-_REACH, _REACH], np.hypot.reduce(kernel, axis=1))
                reach = np.array([np.minimum(reach[0], ends[0]), np.maximum(reach[1], ends[1])])
        met = np.column_stack([reach[0] < bounds[:, 0], reach[1] > bounds[:, 1]])
        self.walls = np.where(met, bounds, [-np.inf, np.inf])
        self._bounds = bounds
        self.layout = Layout(gaussian, _MARGIN * widths, pilot.extent, bounds, table.sample)

    @property
    def rows(self) -> tuple[Floats, Floats | None]:
        """The rows, and their shares of the mass unless these are equal."""
        return self._rows

    def _mirrors(self) -> Iterator[tuple[Floats, Floats]]:
        """Yield the signs and shifts that map a point to itself and to each of its images."""
        each = [[(1.0, 0.0), *((-1.0, 2 * w) for w in two if np.isfinite(w))] for two in self.walls]
        for choice in product(*each):
            signs, shifts = np.transpose(choice)
            yield signs, shifts

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the density, which is finite within the walls."""
        terms = (
            math.log(share) + field.log(t * signs + shifts)
            for signs, shifts in self._mirrors()
            for share, _, field in self._parts
        )
        inside = ((t >= self.walls[:, 0]) & (t <= self.walls[:, 1])).all(axis=1)
        return np.where(inside, reduce(np.logaddexp, terms), -np.inf)

    def on_grid(self, axes: Sequence[Floats]) -> Floats:
        """Return the density at every combination of ascending values."""
        values = np.zeros([axis.size for axis in axes])
        for signs, shifts in self._mirrors():
            order = tuple(slice(None, None, int(sign)) for sign in signs)
            images = [(t * s + c)[o] for t, s, c, o in zip(axes, signs, shifts, order, strict=True)]
            for share, _, field in self._parts:
                part = field.on_grid(images)
                values += np.multiply(part, share, out=part)[order]
        for axis, (low, high) in zip(np.ix_(*axes), self.walls, strict=True):
            if axis.min() < low or axis.max() > high:
                values *= (axis >= low) & (axis <= high)
        return np.maximum(values, 0.0, out=values)

    def cdf(self, t: Floats) -> Floats:
        """Return the mass that folds to below the points."""
        each = []
        for column, (low, high) in zip(t.T, self.walls, strict=True):
            at = column.clip(low, high)
            each.append([(1, at)])
            if np.isfinite(low):
                each[-1] += [(-1, 2 * low - at)]
            if np.isfinite(high):
                each[-1] += [(1, np.full(len(t), np.inf)), (-1, 2 * high - at)]
        total = np.zeros(len(t))
        for corner in product(*each):
            signs, columns = zip(*corner, strict=True)
            for share, _, field in self._parts:
                total += math.prod(signs) * share * field.cdf(np.column_stack(columns))
        return total

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return random points as rows."""
        shares = np.array([share for share, _, _ in self._parts])
        which = rng.choice(shares.size, count, p=shares / shares.sum())
        points = np.empty((count, len(self.root)))
        for k, (_, _, field) in enumerate(self._parts):
            points[which == k] = field.draw(int((which == k).sum()), rng)
        low, high = self._bounds.T
        points = np.where(points < low, 2 * low - points, points)
        return np.where(points > high, 2 * high - points, points).clip(low, high)

    def modes(self, least: float) -> Floats:
        """Return the local maxima over `least` of the highest, highest first."""
        return climb(self.pdf, self.starts(), self.root, least, self._bounds)

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the covariance; exact, unless kernels are folded."""
        if np.isfinite(self.walls).any():
            return self.drawn_moments()
        mean, covariance = moments(*self._rows)
        return mean, covariance + sum(share * root @ root.T for share, root, _ in self._parts)


def _widened(root: Floats, factor: float, covariance: Floats) -> Floats:
    """Return a kernel's root times a factor, but no longer than suits data of this covariance.

    The kernel of rows on a thin ridge is a needle, which must not grow across the whole picture.
    """
    if factor <= 1:
        return factor * root
    # Along these directions, the data are `spreads` times as wide as the kernel.
    variances, directions = np.linalg.eigh(
        np.linalg.solve(root, np.linalg.solve(root, covariance).T)
    )
    spreads = np.sqrt(np.maximum(variances, 1.0))
    caps, volume = np.maximum(_LONGEST * spreads, min(factor, 1.5)), len(root) * math.log(factor)
    for k in range(len(root)):
        caps[k] = min(caps[k], math.exp(volume / (len(root) - k)))
        volume -= math.log(caps[k])
    return triangular_root(root @ (directions * caps))


def _where_sparse(x: Floats, mass: Floats, logs: Floats, root: Floats) -> Floats:
    """Lower the log pilot at lone rows, where it sees only the row's own kernel."""
    from scipy.spatial import KDTree

    d, volume = len(root), float(np.log(root.diagonal()).sum())
    own = np.log(np.maximum(mass, 1e-300)) - volume - d * math.log(PILOT * math.sqrt(2 * math.pi))
    lone = np.flatnonzero(logs < own + math.log(_NEIGHBOURS))
    if not lone.size or len(x) <= _NEIGHBOURS:
        return logs
    z = np.linalg.solve(root, (x - x[0]).T).T.clip(-1e100, 1e100)
    tree = KDTree(z, balanced_tree=False, compact_nodes=False)
    distances, nearest = tree.query(z[lone], _NEIGHBOURS + 1)
    ball = math.pi ** (d / 2) / math.gamma(d / 2 + 1) * np.maximum(distances[:, -1], 1.0) ** d
    lowered = logs.copy()
    lowered[lone] = np.minimum(logs[lone], np.log(mass[nearest].sum(axis=1) / ball) - volume)
    return lowered
