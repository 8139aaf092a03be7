"""A density known on a fine grid: its mass, moments, draws and contours."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import product
from typing import Any

import numpy as np

from unmix._checks import Floats


def _cell(axis: Floats) -> tuple[Floats, Floats]:
    """Return the start and width of each point's cell, which does not reach across a gap."""
    gaps = np.pad(np.diff(axis), 1)
    before, after = gaps[:-1], gaps[1:]
    before, after = (
        np.where((one > 8 * other) & (other > 0), other, one)
        for one, other in ((before, after), (after, before))
    )
    return axis - before / 2, (before + after) / 2


class Mesh:
    """The positive part of values on a grid, each taken to fill the cell around its point."""

    def __init__(self, axes: Sequence[Floats], values: Floats) -> None:
        self.axes, self.values = axes, np.maximum(values, 0.0, out=values)
        self._cells = [_cell(axis) for axis in axes]
        self.spans = [width for _, width in self._cells]
        self.mass = float(reduce(np.dot, self.spans[::-1], self.values))

    @cached_property
    def _shares(self) -> Floats:
        return reduce(np.multiply, np.ix_(*self.spans), self.values / self.mass)

    def covers(self, t: Floats) -> Any:
        """Tell which points lie within the grid."""
        low, high = ([axis[end] for axis in self.axes] for end in (0, -1))
        return ((t >= low) & (t <= high)).all(axis=1)

    def moments(self) -> tuple[Floats, Floats]:
        """Return the mean and the covariance."""
        names = "abc"[: len(self.axes)]
        middles = [start + width / 2 for start, width in self._cells]
        axes = list(zip(names, middles, strict=True))
        mean = np.array([np.einsum(f"{names},{a}->", self._shares, x) for a, x in axes])
        axes = [(a, x - centre) for (a, x), centre in zip(axes, mean, strict=True)]
        pairs = [
            [np.einsum(f"{names},{a},{b}->", self._shares, x, y) for a, x in axes] for b, y in axes
        ]
        return mean, np.array(pairs)

    @cached_property
    def _cumulative(self) -> Floats:
        return np.pad(reduce(np.cumsum, range(len(self.axes)), self._shares), (1, 0))

    def cdf(self, t: Floats) -> Floats:
        """Return the mass below points."""
        corners = []
        for (starts, widths), column in zip(self._cells, t.T, strict=True):
            cell = np.maximum(starts.searchsorted(column, "right") - 1, 0)
            with np.errstate(divide="ignore", invalid="ignore"):
                part = np.clip(np.nan_to_num((column - starts[cell]) / widths[cell]), 0, 1)
            corners.append(((cell, 1 - part), (cell + 1, part)))
        total = np.zeros(len(t))
        for corner in product(*corners):
            cells, parts = zip(*corner, strict=True)
            total += self._cumulative[cells] * np.prod(parts, axis=0)
        return total

    def rvs(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw cells by their mass, and places evenly within them."""
        running = np.cumsum(self._shares)
        drawn = running.searchsorted(rng.random(size) * running[-1], "right")
        cells = np.unravel_index(drawn, self.values.shape)
        return np.column_stack(
            [
                starts[cell] + widths[cell] * rng.random(size)
                for (starts, widths), cell in zip(self._cells, cells, strict=True)
            ]
        )

    def heights(self, levels: Floats) -> Floats:
        """Return the values above which given shares of the mass lie."""
        order = np.argsort(self.values, axis=None)[::-1]
        running = np.cumsum(self._shares.ravel()[order])
        return self.values.ravel()[order[running[:-1].searchsorted(levels)]]

    def peaks(self, least: float) -> Floats:
        """Return the points that no neighbour tops, if over `least` of the highest."""
        tallest = self.values
        for axis in range(tallest.ndim):
            lines = np.moveaxis(tallest, axis, 0)
            wider = lines.copy()
            np.maximum(wider[1:], lines[:-1], out=wider[1:])
            np.maximum(wider[:-1], lines[1:], out=wider[:-1])
            tallest = np.moveaxis(wider, 0, axis)
        found = np.nonzero((self.values == tallest) & (self.values > least * self.values.max()))
        return np.column_stack([axis[at] for axis, at in zip(self.axes, found, strict=True)])
