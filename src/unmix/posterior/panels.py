"""A distribution held as one polynomial a panel, and the Gauss rule that goes with it."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from unmix._checks import Floats, Ints
from unmix.numerics.piecewise._legendre import PANEL_TERMS
from unmix.numerics.quadrature import gauss_rule

ORDER = PANEL_TERMS


@cache
def gauss(order: int) -> tuple[Floats, Floats]:
    """Return the nodes and weights of the Gauss-Legendre rule on [0, 1]."""
    nodes, weights = gauss_rule(order)[:2]
    return (nodes + 1) / 2, weights / 2


NODES, WEIGHTS = gauss(ORDER)
# series @ TO_VALUES gives the values at NODES, and values @ TO_SERIES the Legendre series.
TO_VALUES = np.ascontiguousarray(legendre.legvander(2 * NODES - 1, ORDER - 1).T)
TO_SERIES = TO_VALUES.T * WEIGHTS[:, None] * (2 * np.arange(ORDER) + 1)


class Panels(NamedTuple):
    """Panel i spans `edges[i]` to `edges[i + 1]` as a coordinate u goes from 0 to 1.

    `series[i]` is the Legendre series, in 2u - 1, of the mass per unit of u, so its first term is
    the panel's mass, and a panel of no width is an atom. Position is linear in u, except that the
    distance from the lower end grows as ``u ** powers[0]`` in the first panel, and that from the
    upper end as ``(1 - u) ** powers[1]`` in the last. This makes an unbounded density smooth in u.
    """

    edges: Floats
    series: Floats
    below: Floats  # the mass below each edge
    powers: tuple[float, float] = (1.0, 1.0)

    def positions(self, index: Ints, u: Floats) -> Floats:
        """Return the points with coordinates u[i] in the panels index[i]."""
        left, right = self.edges[index, None], self.edges[index + 1, None]
        points = left + (right - left) * u
        if self.powers[0] != 1:
            bent = left + (right - left) * u ** self.powers[0]
            points = np.where(index[:, None] == 0, bent, points)
        if self.powers[1] != 1:
            bent = right - (right - left) * (1 - u) ** self.powers[1]
            points = np.where(index[:, None] == len(self.series) - 1, bent, points)
        return points

    def rule(self, cuts: Floats | None = None) -> tuple[Floats, Floats]:
        """Return Gauss nodes and weights, one row for each piece between cuts.

        A cut is a panel's index plus a coordinate; the cuts must include every whole number. By
        default the pieces are the panels.
        """
        if cuts is None:
            values = self.series @ TO_VALUES[: self.series.shape[1]]
            return self.positions(np.arange(len(values)), NODES), values * WEIGHTS
        index = cuts[:-1].astype(np.intp)
        width = np.diff(cuts)[:, None]
        u = (cuts[:-1] - index)[:, None] + width * NODES
        density = legendre.legval(2 * u - 1, self.series[index].T[:, :, None], tensor=False)
        return self.positions(index, u), density * width * WEIGHTS

    def affine(self, shift: float, scale: float) -> Panels:
        """Return the panels of shift + scale * X."""
        edges = shift + scale * self.edges
        if scale >= 0:
            return self._replace(edges=edges)
        series = self.series[::-1].copy()
        series[:, 1::2] *= -1
        return Panels(edges[::-1].copy(), series, 1 - self.below[::-1], self.powers[::-1])


def normalised(edges: Floats, series: Floats, powers: tuple[float, float] = (1.0, 1.0)) -> Panels:
    """Scale series to a total mass of 1. Leading axes hold separate distributions."""
    below = np.zeros(edges.shape)
    np.cumsum(series[..., 0], axis=-1, out=below[..., 1:])
    total = below[..., -1:]
    return Panels(edges, np.ascontiguousarray(series / total[..., None]), below / total, powers)
