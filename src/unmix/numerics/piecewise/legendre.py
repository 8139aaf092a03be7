"""A function held to rounding error as Legendre series on adjoining intervals.

Values, derivatives, integrals and the Fourier transform then follow exactly from the series.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike, NDArray

from unmix._checks import Floats
from unmix.numerics.quadrature import TERMS, gauss_rule


class TooRough(ArithmeticError):
    """A function is not finite, or needs more pieces than allowed."""


@dataclass(frozen=True, eq=False)
class Series:
    """Row i of `series` holds the Legendre coefficients on [edges[i], edges[i + 1]]."""

    edges: Floats
    series: Floats

    @classmethod
    def fit(
        cls,
        function: Callable[[Floats], Any],
        edges: ArrayLike,
        *,
        terms: int = TERMS,
        tolerance: float = 1e-14,
        beside: float = 0.0,
        limit: int = 4000,
    ) -> Series:
        """Halve the intervals until each one's error is `tolerance` of the integral of |f|.

        The error is measured between the nodes and next to both ends, where a jump could hide.
        `beside` is the size of whatever the integral will be added to.
        """
        cuts = np.asarray(edges, dtype=np.float64)
        low, high = cuts[:-1], cuts[1:]
        nodes, weights, to_series = gauss_rule(terms)
        probes = np.array([-1 + 1e-13, -0.57, 0.0, 0.31, 1 - 1e-13])
        at_probes = legendre.legvander(probes, terms - 1).T
        places = (np.concatenate([nodes, probes]) + 1) / 2
        lows: list[Floats] = []
        rows: list[Floats] = []
        settled, count = beside, low.size
        while low.size:
            width = high - low
            points = low[:, None] + width[:, None] * places
            values = np.reshape(function(points.ravel()), points.shape)
            if count > limit or not np.isfinite(values).all():
                raise TooRough
            series = values[:, :terms] @ to_series
            mass = np.abs(values[:, :terms]) @ weights * width / 2
            error = np.abs(series @ at_probes - values[:, terms:]).max(axis=1) * width
            done = (error <= tolerance * (settled + mass.sum())) | (width <= 1e-14 * np.abs(high))
            settled += mass[done].sum()
            lows.append(low[done])
            rows.append(series[done])
            low, high = low[~done], high[~done]
            count += low.size
            middle = (low + high) / 2
            low, high = np.concatenate([low, middle]), np.concatenate([middle, high])
        starts = np.concatenate(lows)
        order = np.argsort(starts)
        return cls(np.append(starts[order], cuts[-1]), np.concatenate(rows)[order])

    def __call__(self, points: Floats) -> Floats:
        """Return the values at a vector of points, and 0 past the ends."""
        from unmix.numerics.piecewise._legendre import series_values

        return series_values(self.edges, self.series, points)

    def waves(self, frequencies: Floats) -> NDArray[np.complex128]:
        """Return the integral of f(u) exp(iwu) for a vector of finite w >= 0."""
        from unmix.numerics.piecewise._legendre import series_waves

        return series_waves(self.edges, self.series, frequencies)

    def total(self) -> float:
        """Return the integral of f."""
        return float(np.diff(self.edges) @ self.series[:, 0])

    def total_square(self) -> float:
        """Return the integral of f²."""
        norms = 1 / (2 * np.arange(self.series.shape[1]) + 1)
        return float(np.diff(self.edges) @ self.series**2 @ norms)

    def derivative(self, order: int) -> Series:
        """Differentiate within each piece."""
        stretch = (2 / np.diff(self.edges))[:, None] ** order
        series = legendre.legder(self.series, order, axis=1) * stretch
        return Series(self.edges, np.ascontiguousarray(series))

    def remainder(self) -> Series:
        """Return the integral from each point up to the last edge."""
        widths = np.diff(self.edges)
        series = legendre.legint(self.series, lbnd=1, axis=1) * (-widths[:, None] / 2)
        series[:-1, 0] += np.cumsum((widths * self.series[:, 0])[:0:-1])[::-1]
        return Series(self.edges, np.ascontiguousarray(series))
