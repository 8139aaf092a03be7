"""An estimate on a scale for each column, as a density of the values themselves."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from unmix._checks import Floats
from unmix.density.multi.law import Law
from unmix.density.multi.modes import climb
from unmix.density.scales import Scale

_FARTHEST = 1e100  # stands for the infinite u of a point on or beyond the end of a scale


def forward(scales: Sequence[Scale], x: Floats) -> Floats:
    """Return rows on the scales."""
    columns = [scale.forward(t) for scale, t in zip(scales, x.T, strict=True)]
    return np.column_stack(columns)


class RescaledLaw(Law):
    """The density of x within `bounds`, given that of u."""

    def __init__(self, inner: Law, scales: Sequence[Scale], bounds: Floats) -> None:
        self._inner, self._scales, self._bounds = inner, scales, bounds
        self.root, self.layout = inner.root, inner.layout

    def _backward(self, u: Floats) -> Floats:
        columns = [scale.backward(t) for scale, t in zip(self._scales, u.T, strict=True)]
        return np.column_stack(columns).clip(*self._bounds.T)

    def _place(self, k: int, t: Floats) -> tuple[Floats, Floats]:
        """Return u and du/dx for one column; the slope is 0 where there is no mass."""
        u, (low, high) = self._scales[k].forward(t), self._bounds[k]
        inside = np.isfinite(u) & (t >= low) & (t <= high)
        return u.clip(-_FARTHEST, _FARTHEST), np.where(inside, self._scales[k].slope(t), 0.0)

    def _places(self, t: Floats) -> tuple[Floats, Floats]:
        u, slopes = zip(*(self._place(k, column) for k, column in enumerate(t.T)), strict=True)
        return np.column_stack(u), np.column_stack(slopes)

    @property
    def rows(self) -> tuple[Floats, Floats | None]:
        """The inner estimate's, as values of x."""
        u, mass = self._inner.rows
        return self._backward(u), mass

    def log(self, t: Floats) -> Floats:
        """Return the logarithm of the density."""
        u, slopes = self._places(t)
        with np.errstate(divide="ignore"):
            return self._inner.log(u) + np.log(slopes).sum(axis=1)

    def signed(self, t: Floats) -> Floats:
        """Return the inner sum times the slopes."""
        u, slopes = self._places(t)
        return self._inner.signed(u) * slopes.prod(axis=1)

    def cdf(self, t: Floats) -> Floats:
        """Return the mass below points."""
        return self._inner.cdf(forward(self._scales, t.clip(*self._bounds.T).clip(-1e300, 1e300)))

    def on_grid(self, axes: Sequence[Floats]) -> Floats:
        """Return the density at every combination of ascending values."""
        u, slopes = zip(*(self._place(k, axis) for k, axis in enumerate(axes)), strict=True)
        values = self._inner.on_grid(u)
        for slope in np.ix_(*slopes):
            values *= slope
        return values

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return random points as rows."""
        return self._backward(self._inner.draw(count, rng))

    def modes(self, least: float) -> Floats:
        """Return the local maxima over `least` of the highest, highest first."""
        root, rows = self.root / self.layout.kernel.scale, self.layout.sample[0]
        # The highest peak may stand on a few rows near the end of a scale.
        starts = np.vstack([self.starts(), rows[self.pdf(self._backward(rows)).argsort()[-8:]]])
        tops = climb(lambda u: self.pdf(self._backward(u)), starts, root, least, self.layout.bounds)
        return self._backward(tops)

    def axes(self, sizes: list[int]) -> list[Floats]:
        """Return axes that are laid out on the scales."""
        found = zip(self._scales, self._inner.axes(sizes), self._bounds, strict=True)
        return [scale.backward(u).clip(*ends) for scale, u, ends in found]

    def span(self) -> tuple[Floats, Floats]:
        """Return the extent of the rows with a margin, within the bounds."""
        low, high = self._backward(np.array(self._inner.span()))
        return low, high
