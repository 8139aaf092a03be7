"""Where a grid of several columns puts its points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from unmix import density
from unmix._checks import Floats
from unmix.density.curves.grid import plain_grid
from unmix.density.multi.mesh import Mesh
from unmix.kernels import Kernel

_MESH_SIZES = {2: (512, 1024), 3: (96, 160)}  # the fewest and most points along an axis
_MARGIN = 4.5  # Gaussian bandwidths that a picture shows past the rows


@dataclass(frozen=True)
class Layout:
    """A kernel with its bandwidth in each column, and where the rows are.

    `extent` has a line of least and a line of greatest values; `bounds` a line for each column.
    `sample` holds some rows and their masses.
    """

    kernel: Kernel
    widths: Floats
    extent: Floats
    bounds: Floats
    sample: tuple[Floats, Floats]

    def span(self, margin: float = _MARGIN) -> tuple[Floats, Floats]:
        """Return the extent of the rows with a margin, within the bounds."""
        low, high = self.extent + np.array([[-1], [1]]) * self._margins(margin)
        return np.maximum(low, self.bounds[:, 0]), np.minimum(high, self.bounds[:, 1])

    def _margins(self, margin: float) -> Floats:
        return self.widths * min(self.kernel.support, margin / self.kernel.scale)

    def axes(self, sizes: list[int]) -> list[Floats]:
        """Space points evenly if that resolves the kernel, else as in one dimension."""
        axes = self._axes(sizes, _MARGIN, *self.sample)
        # A line drawn across a gap must start where a long tail has died away.
        if self.kernel.reach * self.kernel.scale > 2 * _MARGIN:
            for axis, step in zip(axes, 24 * self.widths / self.kernel.scale, strict=True):
                gaps = np.flatnonzero(np.diff(axis) > 3 * step)
                axis[gaps] += step
                axis[gaps + 1] -= step
        return [_past_the_bulk(axis) for axis in axes]

    def _axes(
        self, sizes: list[int], margin: float, x: Floats, mass: Floats | None
    ) -> list[Floats]:
        axes, margins = [], self._margins(margin)
        for k, (low, high, size) in enumerate(zip(*self.span(margin), sizes, strict=True)):
            if high - low <= (size - 1) * self.widths[k] / self.kernel.scale:
                axes.append(np.linspace(low, high, size))
                continue
            guide = density.kde(
                np.append(x[:, k], self.extent[:, k]),
                bandwidth=margins[k] / _MARGIN,
                weights=None if mass is None else np.append(mass, [mass.min()] * 2),
            )
            points = plain_grid(guide._curve, size, guide._scaled, periodic=False)[0]
            inside = np.unique(np.clip(points + guide._origin, *self.bounds[k]))
            # The points within the bounds move closer, to make up for those outside.
            places = np.linspace(0, inside.size - 1, size)
            axes.append(np.interp(places, np.arange(inside.size), inside))
        return axes

    def mesh_axes(self, x: Floats, mass: Floats | None) -> list[Floats]:
        """Return axes fine and long enough to integrate on, in two or three dimensions."""
        fewest, most = _MESH_SIZES[self.widths.size]
        margin = (24 if self.widths.size == 2 else 12) if self.kernel.goes_negative else 5.5
        low, high = self.span(margin)
        sizes = np.clip(8 * (high - low) * self.kernel.scale / self.widths, fewest, most)
        return self._axes(sizes.astype(int).tolist(), margin, x, mass)

    def missed(self, mesh: Mesh, x: Floats, mass: Floats | None) -> float:
        """Return the mass that a mesh misses, because it is too coarse for thin tails."""
        caught: Floats | float = 1.0
        for k, (axis, spans) in enumerate(zip(mesh.axes, mesh.spans, strict=True)):
            h, column = float(self.widths[k]), x[:, k]
            if np.diff(axis).max() > h / self.kernel.scale and self.kernel.decay == np.inf:
                # The mesh's sum of one row's kernel is a kernel sum over the mesh's points.
                ruler = density.kde(axis, kernel=self.kernel, bandwidth=h, weights=spans)
                room = np.minimum(column - self.bounds[k, 0], self.bounds[k, 1] - column)
                clear = room > h * self.kernel.reach
                caught = caught * np.where(clear, ruler.signed(column) * spans.sum(), 1.0)
        return 1 - float(np.average(caught, weights=mass) if np.ndim(caught) else caught)


def _past_the_bulk(axis: Floats) -> Floats:
    """Move the ends of each long run of points out into a wide gap beside it.

    The points follow a sample of the rows, and others lie a little beyond it. A line drawn across
    the gap from one of those would enclose far more than their mass.
    """
    steps = np.diff(axis)
    if steps.max() < 100 * steps.min():
        return axis
    gaps = np.flatnonzero(steps > 100 * np.median(steps))
    for first, last in zip(np.append(0, gaps + 1), np.append(gaps, axis.size - 1), strict=True):
        if 8 * (last - first) >= axis.size:
            length = axis[last] - axis[first]
            if first > 0 and steps[first - 1] > 3 * length:
                axis[first] -= length
            if last < steps.size and steps[last] > 3 * length:
                axis[last] += length
    return axis
