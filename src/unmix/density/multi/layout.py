"""Where a grid of several columns puts its points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from unmix import density
from unmix._checks import Floats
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

    def axes(self, sizes: list[int], margin: float = _MARGIN) -> list[Floats]:
        """Space points evenly if that resolves the kernel, else as in one dimension."""
        scales = self.widths / self.kernel.scale
        return [
            np.linspace(low, high, size)
            if high - low <= (size - 1) * scales[k]
            else self._uneven(k, size, self._margins(margin)[k])
            for k, (low, high, size) in enumerate(zip(*self.span(margin), sizes, strict=True))
        ]

    def _uneven(self, column: int, size: int, margin: float) -> Floats:
        rows, mass = self.sample
        guide = density.kde(
            np.append(rows[:, column], self.extent[:, column]),
            bandwidth=margin / _MARGIN,
            weights=np.append(mass, [mass.min()] * 2),
        )
        axis = guide.grid(size)[0]
        inside = np.unique(np.clip(axis, *self.bounds[column]))
        # The points within the bounds move closer, to make up for those outside.
        return np.interp(np.linspace(0, inside.size - 1, size), np.arange(inside.size), inside)

    def mesh_axes(self) -> list[Floats]:
        """Return axes fine and long enough to integrate on, in two or three dimensions."""
        fewest, most = _MESH_SIZES[self.widths.size]
        margin = (24 if self.widths.size == 2 else 12) if self.kernel.goes_negative else 5.5
        low, high = self.span(margin)
        sizes = np.clip(8 * (high - low) * self.kernel.scale / self.widths, fewest, most)
        return self.axes(sizes.astype(int).tolist(), margin)
