"""The proper density behind a kernel sum of several columns: its mass, draws and contours."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.density.curves.curve import LINE
from unmix.density.multi.field import Field
from unmix.density.multi.law import Law
from unmix.density.multi.layout import Layout
from unmix.density.multi.mesh import Mesh
from unmix.density.multi.modes import climb
from unmix.density.multi.table import Table, moments
from unmix.kernels import Kernel


class Positive(Law):
    """The positive part of a field, scaled to mass 1. `root` shapes its kernel.

    Where the field is a proper density already, answers come from its rows. Otherwise they come
    from a mesh, if that resolves the kernel where the rows are, or else from random draws.
    """

    def __init__(
        self,
        field: Field,
        root: Floats,
        kernel: Kernel,
        bounds: Floats,
        sample: tuple[Floats, Floats],
    ) -> None:
        self._field, self.root, self._kernel, self._dimensions = field, root, kernel, len(root)
        self._bounds, self._sample = bounds, sample

    @cached_property
    def layout(self) -> Layout:  # type: ignore[override]
        """Where grids put their points."""
        widths = np.hypot.reduce(self.root, axis=1)
        return Layout(self._kernel, widths, self._field.extent, self._bounds, self._sample)

    @property
    def rows(self) -> tuple[Floats, Floats | None]:
        """Those of the field."""
        return self._field.rows

    def signed(self, t: Floats) -> Floats:
        """Return the field."""
        return self._field.signed(t)

    def pdf(self, t: Floats) -> Floats:
        """Return the density at finite points."""
        values = np.maximum(self._field.signed(t), 0.0)
        return values if self._field.proper else values * self._counted(t) / self._mass

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the density."""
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
        return np.array([(self.draws <= point).all(axis=1).mean() for point in t])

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

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return random points as rows."""
        if self._field.proper:
            return self._field.draw(count, rng)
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
        return super().heights(levels)

    def modes(self, least: float) -> Floats:
        """Return the local maxima over `least` of the highest, highest first."""
        starts = self._mesh.peaks(least / 2)
        if not self._resolved:
            starts = np.vstack([starts, self.starts()])
        return climb(self._field.signed, starts, self.root / self._kernel.scale, least)

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the covariance."""
        if not self._field.proper:
            if self._resolved:
                return self._mesh.moments()
            return moments(self.draws)
        mean, covariance = moments(*self._field.rows)
        own = self.root @ self.root.T
        return mean, covariance + np.where(own, self._kernel.variance, 0.0) * own

    def _by_rejection(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw from the sum without bounds, and keep points as the correction weighs them."""
        from unmix.density.multi.product import ProductField

        line = np.array([LINE] * self._dimensions)
        plain = ProductField(Table(*self._field.rows), self._kernel, self.layout.widths, line)
        kept, ceiling = [np.empty((0, self._dimensions))], 1.0
        while sum(map(len, kept)) < count:
            points = self._field.draw(min(max(count, 2**12), 2**18), rng)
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
        axes = self.layout.mesh_axes(*self._field.rows)
        return Mesh(axes, self._field.on_grid(axes))

    @cached_property
    def _resolved(self) -> bool:
        """Whether nearly all rows lie in cells of the mesh under two Gaussian bandwidths wide."""
        rows, mass = self.layout.sample
        fine = np.ones(len(rows), bool)
        widest = 2 * self.root.diagonal() / self._kernel.scale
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
        return self._mesh.mass + self.layout.missed(self._mesh, *self._field.rows)

    def _counted(self, t: Floats) -> Any:
        """Tell which points count: the positive part of a long, wavy tail has to be cut."""
        return self._mesh.covers(t) if self._kernel.goes_negative else True
