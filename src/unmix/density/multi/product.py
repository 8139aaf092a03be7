"""Sums of a product of one kernel a column, with or without bounds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from unmix import density
from unmix._checks import Floats
from unmix.density.multi import tensor
from unmix.density.multi.field import Field
from unmix.density.multi.table import Table
from unmix.density.multi.tree import Tree
from unmix.kernels import Kernel, gaussian
from unmix.numerics.piecewise.legendre import Series
from unmix.numerics.quadrature import doublings


@lru_cache(maxsize=16)
def _partial_moments(kernel: Kernel) -> list[Series]:
    """Return the integrals of K, uK and u²K from each u >= 0 onwards."""
    edges = doublings(1 / kernel.half_frequency, kernel.reach)
    return [Series.fit(lambda u, k=k: u**k * kernel(u), edges).remainder() for k in range(3)]  # type: ignore[misc]


@dataclass(frozen=True)
class Factor:
    """One column's part of the product: K(u)(a + bu)/h, for u = (x − t)/h.

    Near a bound, a and b give what is left of the kernel mass 1 and mean 0, so that the bias has
    the same order as in the interior, where a = 1 and b = 0.
    """

    kernel: Kernel
    h: float
    low: float
    high: float

    @property
    def bounded(self) -> bool:
        """Whether either side has a bound."""
        return self.low > -math.inf or self.high < math.inf

    def tilts(self, t: Floats) -> Floats:
        """Return a/h and b/h as the columns of an array."""
        if not self.bounded:
            return np.broadcast_to([1 / self.h, 0.0], (t.size, 2))
        inside = np.clip(t, self.low, self.high)
        left, right = (inside - self.low) / self.h, (self.high - inside) / self.h
        mass, first, second = _partial_moments(self.kernel)
        m0, m1 = 1 - mass(left) - mass(right), first(left) - first(right)
        m2 = self.kernel.variance - second(left) - second(right)
        return (np.array([m2, -m1]) * (t == inside) / (self.h * (m0 * m2 - m1 * m1))).T

    def __call__(self, t: Floats, x: Floats) -> Floats:
        """Return the factor for each t (down) and x (across)."""
        return self.at(t, (x - t[:, None]) / self.h)

    def at(self, t: Floats, u: Floats) -> Floats:
        """Return the factor for each t and its line of u."""
        if not self.bounded:
            return self.kernel(u) / self.h
        tilts = self.tilts(t)
        return self.kernel(u) * (tilts[:, :1] + tilts[:, 1:] * u)


class ProductField(Field):
    """The estimate with a product kernel. It owns one copy of the rows."""

    def __init__(self, table: Table, kernel: Kernel, h: Floats, bounds: Floats) -> None:
        table.own()
        self._table, self._kernel, self._h = table, kernel, np.array(h)
        self._factors = [
            Factor(kernel, width, *ends)
            for width, ends in zip(h.tolist(), bounds.tolist(), strict=True)
        ]
        self.proper = not kernel.goes_negative and not any(f.bounded for f in self._factors)

    @property
    def rows(self) -> tuple[Floats, Floats | None]:
        """The copy."""
        return self._table.x, self._table.mass

    @property
    def extent(self) -> Floats:
        """The extent of the rows."""
        return self._table.extent

    @cached_property
    def _tree(self) -> Tree:
        x, mass = self.rows
        columns = np.empty((x.shape[1] + 1, len(x)))
        columns[:-1], columns[-1] = x.T, 1 / len(x) if mass is None else mass
        return Tree(columns, self._h)

    def signed(self, t: Floats) -> Floats:
        """Return the sum: over a tree for the Gaussian and plain polynomials, else directly."""
        kernel, x = self._kernel, self._table.x
        powers = kernel.polynomial[1][-1] if kernel.polynomial else np.empty(0)
        plain = (
            powers.size
            and np.abs(powers) @ kernel.support ** np.arange(powers.size) < 1e5 * powers[0]
        )
        if kernel is not gaussian and not plain:
            return self._over_pairs(
                t,
                lambda points, rows: math.prod(  # type: ignore[arg-type, return-value]
                    factor(points[:, k], x[rows, k]) for k, factor in enumerate(self._factors)
                ),
            )
        tilts = np.empty((*t.shape, 2))
        for k, factor in enumerate(self._factors):
            tilts[:, k] = factor.tilts(t[:, k])
        if kernel is gaussian:
            tilts /= math.sqrt(2 * math.pi)
        return self._tree.product(t, tilts, self._h, kernel.reach, np.array(powers))

    def log(self, t: Floats) -> Floats:
        """Return the logarithm, which for the Gaussian kernel is finite inside the bounds."""
        logs = super().log(t)
        if self._kernel is gaussian:
            low, high = np.array([(f.low, f.high) for f in self._factors]).T
            inside = np.flatnonzero(((t >= low) & (t <= high)).all(axis=1) & (logs < self._faint))
            # So far from the rows the sum is cut off, and no correction has meaning.
            plain = self._plain.log(t[inside]) if inside.size else logs[inside]
            logs[inside] = np.where(plain < self._faint, plain, logs[inside])
        return logs

    @cached_property
    def _faint(self) -> float:
        return -20 - float(np.log(self._h).sum()) - math.log(len(self._table.x))

    @cached_property
    def _plain(self) -> Field:
        from unmix.density.multi.normal import NormalField

        return NormalField(Table(*self.rows), np.diag(self._h))

    def on_grid(self, axes: Sequence[Floats]) -> Floats:
        """Return the sum on a grid."""
        return tensor.grid_sum(*self.rows, self.extent, self._factors, axes)

    def below(self, offsets: Floats) -> Floats:
        """Return the product of the kernel's integrals."""
        return self._kernel.cdf(offsets / self._h).prod(axis=-1)

    def noise(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw from a non-negative kernel."""
        single = density.kde([0.0], kernel=self._kernel, bandwidth=1.0)
        return single.rvs((size, self._h.size), rng=rng) * self._h
