"""Penalised cubic splines (Eilers and Marx 1996), written as a line plus random effects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import isotonic_regression

from unmix._checks import Floats

USUAL_SIZE, LEAST_SIZE, MOST_SIZE = 12, 4, 60  # B-splines in a smooth
_DEGREE = 3


@dataclass(frozen=True)
class PenalisedSpline:
    """A smooth with mean 0. Its first column is the line, and the rest have one variance."""

    knots: Floats
    transform: Floats  # (B-splines, columns): from the columns' coefficients to the B-splines'
    mass: Floats  # each B-spline's mean over the rows

    @classmethod
    def of(cls, values: Floats, weight: Floats, size: int) -> PenalisedSpline:
        """Put the knots at quantiles of the distinct values, and penalise changes of slope."""
        distinct = np.unique(values)
        inner = np.quantile(distinct, np.linspace(0, 1, max(min(size, len(distinct)), 4) - 2))
        knots = np.pad(inner, _DEGREE, mode="edge")
        basis = BSpline.design_matrix(values, knots, _DEGREE)
        weight = weight / weight.sum()
        mass, gram = basis.T @ weight, (basis.T @ basis.multiply(weight[:, None])).toarray()
        # A line's coefficients are its values at the Greville abscissae.
        places = np.convolve(knots[1:-1] - knots[0], np.ones(_DEGREE) / _DEGREE, "valid")
        bends = (places[:, None] - places[1:-1]).clip(0)
        line = places - mass @ places
        line /= np.sqrt(line @ gram @ line)
        bends -= mass @ bends + np.outer(line, line @ gram @ bends)
        bends /= np.sqrt(np.trace(bends.T @ gram @ bends))
        return cls(knots, np.column_stack([line, bends]), mass)

    def columns(self, values: Floats) -> Floats:
        """Return the columns at some values. Beyond the knots the smooth stays level."""
        inside = values.clip(self.knots[0], self.knots[-1])
        return BSpline.design_matrix(inside, self.knots, _DEGREE) @ self.transform

    def rising(self, draws: Floats) -> Floats:
        """Project (draws, columns) coefficients on those of rising curves (Lin and Dunson 2014).

        A spline rises if its B-splines' coefficients do. Their isotonic regression keeps the mean.
        """
        heights, mass = draws @ self.transform.T, self.mass + 1e-9
        for row in np.flatnonzero((np.diff(heights) < 0).any(axis=1)):
            heights[row] = isotonic_regression(heights[row], weights=mass).x
        inverse = np.linalg.inv(np.column_stack([self.transform, np.ones(len(mass))]))
        return heights @ inverse[:-1].T
