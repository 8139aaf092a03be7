"""The proper density behind a kernel sum of several columns: its mass, draws and contours."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.density.multi.field import Field
from unmix.density.multi.layout import Layout
from unmix.density.multi.mesh import Mesh, climb
from unmix.density.multi.table import Table, moments, spread_picks

_DRAWS = 20_000  # that stand in for a mesh where none is fine enough
_MOST_POINTS = 2**22  # to which a grid grows by itself
_FAIR_MISS, _WORST_MISS = 0.02, 0.1  # of the mass, by a grid's trapezoid sum


class Positive:
    """The positive part of a field, scaled to mass 1. `root` shapes its kernel.

    Where the field is a proper density already, answers come from its rows. Otherwise they come
    from a mesh, if that resolves the kernel where the rows are, or else from random draws.
    """

    def __init__(self, field: Field, root: Floats, layout: Layout) -> None:
        self._field, self._root, self._layout = field, root, layout
        self._kernel, self._dimensions = layout.kernel, len(root)

    def pdf(self, t: Floats) -> Floats:
        """Return the density at finite points."""
        values = np.maximum(self._field.signed(t), 0.0)
        return values if self._field.proper else values * self._counted(t) / self._mass

    def log(self, t: Floats) -> Floats:
        """Return its logarithm."""
        logs = self._field.log(t)
        if self._field.proper:
            return logs
        return np.where(self._counted(t), logs - math.log(self._mass), -np.inf)

    def cdf(self, t: Floats) -> Floats:
        """Return the mass below points."""
        if self._field.proper:
            return self._field.cdf(t)
        if self._resolved:
            return self._mesh.cdf(t)
        return np.array([(self._draws <= point).all(axis=1).mean() for point in t])

    def on_grid(self, axes: Sequence[Floats]) -> Floats:
        """Return the density at every combination of ascending values."""
        values = self._field.on_grid(axes)
        np.maximum(values, 0.0, out=values)
        if not self._field.proper:
            values /= self._mass
            if self._kernel.goes_negative:
                for axis, known in zip(np.ix_(*axes), self._mesh.axes, strict=True):
                    values *= (axis >= known[0]) & (axis <= known[-1])
        return values

    def refined(self, axes: Sequence[Floats]) -> tuple[tuple[Floats, ...], Floats]:
        """Return a grid, with more points if a thin ridge or peak slips between these."""
        values = self.on_grid(axes)
        # The tails of a ringing kernel hold mass beyond any picture.
        while self._dimensions <= 3 and self._kernel.decay == math.inf:
            miss = abs(reduce(np.trapezoid, axes[::-1], values) - 1)
            largest = values.size * 2**self._dimensions > _MOST_POINTS
            if miss <= (_WORST_MISS if largest else _FAIR_MISS):
                break
            if largest:
                raise InputError(
                    "the density is too fine for a grid over the range of the rows, as when "
                    "columns are nearly collinear; replace a column by its residual on the others, "
                    "widen the bandwidth, or pass size for the values at points regardless."
                )
            axes = self._layout.axes([2 * axis.size for axis in axes])
            values = self.on_grid(axes)
        return tuple(axes), values

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return random points as rows."""
        if self._field.proper:
            return self._around_rows(count, rng)
        if self._resolved:
            return self._mesh.rvs(count, rng)
        if self._kernel.goes_negative:
            raise InputError(
                f"the {self._kernel.name} kernel goes negative, and the bandwidth is too fine to "
                "integrate its positive part over the range of the rows; use a kernel that does "
                "not, or a wider bandwidth."
            )
        return self._by_rejection(count, rng)

    def heights(self, levels: Floats) -> Floats:
        """Return the values of the density above which given shares of its mass lie."""
        if self._field.proper:
            meshed = self._dimensions <= 3 and abs(self._mesh.mass - 1) < 1e-3 and self._resolved
        else:
            meshed = self._resolved
        if meshed:
            return self._mesh.heights(levels) / self._mass
        return np.quantile(self.pdf(self._draws), 1 - levels)

    def modes(self, least: float) -> Floats:
        """Return the local maxima over `least` of the highest, highest first."""
        starts = self._mesh.peaks(least / 2)
        if not self._resolved:
            rows = self._layout.sample[0]
            starts = np.vstack([starts, rows[spread_picks(len(rows), 256)]])
        tops = climb(self._field.signed, starts, self._root / self._kernel.scale)
        values = self._field.signed(tops)
        return tops[values >= least * values[0]]

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the covariance."""
        if not self._field.proper:
            if self._resolved:
                return self._mesh.moments()
            return moments(self._draws, None, self._draws[0])
        x, mass = self._field.rows
        mean, covariance = moments(x, mass, moments(x, mass, x[0])[0])
        own = self._root @ self._root.T
        return mean, covariance + np.where(own, self._kernel.variance, 0.0) * own

    @cached_property
    def _draws(self) -> Floats:
        return self.draw(_DRAWS, np.random.default_rng(0))

    def _around_rows(self, count: int, rng: np.random.Generator) -> Floats:
        x, mass = self._field.rows
        return x[rng.choice(len(x), count, p=mass)] + self._field.noise(count, rng)

    def _by_rejection(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw from the sum without bounds, and keep points as the correction weighs them."""
        from unmix.density.multi.product import ProductField

        line = np.array([[-math.inf, math.inf]] * self._dimensions)
        plain = ProductField(Table(*self._field.rows), self._kernel, self._layout.widths, line)
        kept, ceiling = [np.empty((0, self._dimensions))], 1.0
        while sum(map(len, kept)) < count:
            points = self._around_rows(min(max(count, 2**12), 2**18), rng)
            ratio = self._field.signed(points) / np.maximum(plain.signed(points), 1e-300)
            # The greatest ratios belong to a corner that holds next to no mass.
            ceiling = max(ceiling, float(np.quantile(ratio, 0.999)))
            kept.append(points[rng.random(ratio.size) * ceiling < ratio])
        return np.concatenate(kept)[:count]

    @cached_property
    def _mesh(self) -> Mesh:
        if self._dimensions > 3:
            raise InputError(
                f"the {self._kernel.name} kernel goes negative, and its positive part is "
                "integrated in up to three dimensions; use signed, or a kernel that does not."
            )
        axes = self._layout.mesh_axes(*self._field.rows)
        return Mesh(axes, self._field.on_grid(axes))

    @cached_property
    def _resolved(self) -> bool:
        """Whether nearly all rows lie in cells of the mesh under two Gaussian bandwidths wide."""
        rows, mass = self._layout.sample
        fine = np.ones(len(rows), bool)
        widest = 2 * self._root.diagonal() / self._kernel.scale
        for axis, spans, column, most in zip(
            self._mesh.axes, self._mesh.spans, rows.T, widest, strict=True
        ):
            fine &= spans[np.minimum(axis.searchsorted(column), axis.size - 1)] <= most
        return bool(np.average(fine, weights=mass) > 0.8)

    @cached_property
    def _mass(self) -> float:
        """The integral of the positive part of the field."""
        if self._field.proper:
            return 1.0
        return self._mesh.mass + self._layout.missed(self._mesh, *self._field.rows)

    def _counted(self, t: Floats) -> Any:
        """Tell which points count: the positive part of a long, wavy tail has to be cut."""
        return self._mesh.covers(t) if self._kernel.goes_negative else True
