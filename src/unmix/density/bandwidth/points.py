"""The sorted, weighted values from which every rule works."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above
from unmix.density.circle import cut_of
from unmix.density.summary._scatter import gauss_points

NORMAL_IQR = 1.3489795003921634
NORMAL_REFERENCE = (4 / 3) ** 0.2  # the best Gaussian bandwidth for N(0, 1), times n^(1/5)


class Points(NamedTuple):
    """Distinct ascending values with masses that sum to 1.

    Attributes
    ----------
    noise : float
        The expected squared error of the empirical characteristic function at a high frequency:
        one over the effective number of rows.
    blur : float
        The width of the cells if the values stand in for the rows, or 0 if they are the rows' own.
    rows : tuple, or None
        The values, weights and counts as they were given.
    """

    values: Floats
    mass: Floats
    noise: float
    blur: float = 0.0
    rows: tuple[Floats, Floats | None, Floats | None] | None = None

    @classmethod
    def from_rows(
        cls, x: Floats, weights: Floats | None = None, counts: Floats | None = None
    ) -> Points:
        """Sort checked rows, joining equal values and dropping those of no weight."""
        if weights is None and counts is None:
            values = x.copy()
            values.sort()
            return cls(*_join(values, np.empty(x.size), True), 1 / x.size, 0.0, (x, None, None))
        each = np.ones(x.size) if weights is None else weights / weights.max()
        mass = each if counts is None else each * counts
        noise = float(mass @ each / mass.sum() ** 2)
        order = x.argsort()
        return cls(*_join(x[order], mass[order], False), noise, 0.0, (x, weights, counts))

    @classmethod
    def from_cells(cls, centres: Floats, moments: Floats, size: float, unit: float) -> Points:
        """Stand in for `size` effective rows, given four rows of moments in cells `unit` wide."""
        centre, place, mass = gauss_points(centres, np.ascontiguousarray(moments.T))
        # A cell gives back its one or two values, so all is known if most cells hold just one.
        blur = 0.0 if mass.size <= 1.1 * centres.size else unit
        noise = repeat_noise(moments[0] / moments[0].sum(), 1 / size) if blur else 1 / size
        return cls(*_join(centre + (place - 0.5) * unit, mass, False), noise, blur)

    def rotated(self, low: float, high: float) -> Points:
        """Cut a circle opposite its mean direction, so that the values lie together."""
        period = high - low
        values = (self.values - cut_of(self.values, self.mass, (low, high))) % period
        # The two bounds are one place, however they round.
        if self.values[-1] - self.values[0] == period:
            values[-1] = values[0]
        order = values.argsort(kind="stable")
        return Points(*_join(values[order], self.mass[order], False), self.noise, self.blur)


def repeat_noise(mass: Floats, noise: float) -> float:
    """Return k times the noise if every mass is a multiple of k rows, as when all are repeated."""
    least = float(mass.min())
    if least > 1.5 * noise and np.abs(mass / least - np.rint(mass / least)).max() < 1e-6:
        return least
    return noise


class Spread(NamedTuple):
    """Three lengths that are about equal to the standard deviation for normal data."""

    deviation: float  # the standard deviation itself
    robust: float  # or that which the quartiles imply, if it is less
    local: float  # less again if the data fall in groups that are far apart


def spread_of(points: Points) -> Spread:
    """Measure two or more distinct values."""
    return Spread(*measure_spread(points.values, points.mass, points.noise))


@compiled_above(30_000)
def _join(values: Floats, mass: Floats, equal: bool) -> tuple[Floats, Floats]:
    """Add the masses of equal neighbours, in place, and scale them to sum to 1."""
    if equal:
        mass[:] = 1.0
    used, total = 0, 0.0
    for i in range(values.size):
        total += mass[i]
        if used and values[i] <= values[used - 1]:
            mass[used - 1] += mass[i]
        elif mass[i] > 0:
            values[used], mass[used] = values[i], mass[i]
            used += 1
    return values[:used], mass[:used] * (1 / total)


@compiled_above(30_000)
def measure_spread(values: Floats, mass: Floats, noise: float) -> tuple[float, float, float]:
    """Return the fields of `Spread`."""
    middle, span = values[values.size // 2], values[-1] - values[0]
    mean = square = 0.0
    for i in range(values.size):
        mean += mass[i] * (values[i] - middle)
    for i in range(values.size):
        square += mass[i] * ((values[i] - middle - mean) * (1 / span)) ** 2
    deviation = span * np.sqrt(square / max(1 - noise, 1e-12))
    # Each value sits at the middle of its mass, which without ties gives NumPy's percentiles.
    octiles, done, reached = np.full(9, values[-1] - middle), 0, 0.0
    whole = 1 - (mass[0] + mass[-1]) / 2
    for i in range(1, values.size):
        rise = (mass[i - 1] + mass[i]) / 2
        while done < 8 and done * whole / 8 <= reached + rise:
            part = (done * whole / 8 - reached) / rise
            octiles[done] = values[i - 1] - middle + part * (values[i] - values[i - 1])
            done += 1
        reached += rise
    quartiles = (octiles[6] - octiles[2]) / NORMAL_IQR
    robust = quartiles if 0 < quartiles < deviation else deviation
    widths, typical = octiles[1:] - octiles[:-1], span
    for width in widths:
        if width > 0 and (widths <= width).sum() >= 5:
            typical = min(typical, width)
    return deviation, robust, min(robust, 10 * typical)
