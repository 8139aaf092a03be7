"""One face for scipy.stats distributions, old and new, and for our own densities."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.posterior.priors import is_discrete

MAX_VALUES = 2**21
_TAILS = np.array([1e-15, 1e-12, 1e-10, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3, 0.005, 0.02, 0.06])
_LEVELS = np.concatenate([_TAILS, np.linspace(0.14, 0.86, 7), 1 - _TAILS[::-1]])


def is_law(value: Any) -> bool:
    """Tell a distribution on the line from a sample. A data frame may have such columns."""
    return callable(getattr(value, "cdf", None)) and (
        hasattr(value, "ppf") or hasattr(value, "icdf")
    )


@dataclass(frozen=True, eq=False)
class LineLaw:
    """A distribution on the line. `size` is the number of rows behind it, if it is an estimate."""

    source: Any
    name: str
    size: float = math.inf

    @property
    def discrete(self) -> bool:
        """Whether all its mass is on single values."""
        return is_discrete(self.source)

    def _method(self, *names: str) -> Any:
        return next((getattr(self.source, n) for n in names if hasattr(self.source, n)), None)

    def logpdf(self, x: Floats) -> Floats:
        """Return the log density, for any shape of `x`."""
        return np.reshape(self.source.logpdf(x.ravel()), x.shape)

    def tails(self, x: Floats) -> Floats:
        """Return the mass up to each point, and the mass above it."""
        below = np.asarray(self.source.cdf(x), dtype=float)
        # An estimate's own `sf` is no more exact than this, and would repeat the work.
        survival = self._method("sf", "ccdf") if math.isinf(self.size) else None
        return np.array([below, survival(x) if survival else 1 - below])

    @np.errstate(all="ignore")
    def tally(self, edges: Floats) -> tuple[Floats, Floats]:
        """Return the mass below, between and above edges, and its rows' sums of squared shares."""
        below = self.source.cdf(np.nextafter(edges, -np.inf))
        mass = np.maximum(np.diff(below, prepend=0, append=1), 0)
        return mass, mass / self.size

    def ppf(self, levels: Floats) -> Floats:
        """Return quantiles, or refuse what is not one whole distribution."""
        if getattr(getattr(self.source, "dist", None), "name", "") == "vonmises":
            raise InputError(f"{self.name} repeats without end; pass vonmises_line, its one turn.")
        try:
            points = np.asarray(self._method("ppf", "icdf")(levels), dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{self.name} gives no quantiles ({error}); pass a distribution with one number "
                "for each parameter, such as scipy.stats.gamma(2)."
            ) from None
        if points.shape != levels.shape or np.isnan(points).all():
            raise InputError(
                f"{self.name} has parameters that give no single distribution; check that each is "
                "one finite number and that the scale is above 0."
            )
        return points

    def support(self) -> tuple[float, float]:
        """Return the ends of the support, as far as the distribution tells."""
        ends = getattr(self.source, "support", None)
        low, high = ends() if ends else getattr(self.source, "bounds", (-math.inf, math.inf))
        return float(low), float(high)

    def knots(self) -> Floats:
        """Return points that split the mass into small parts, from tail to tail."""
        # An estimate says nothing about tails far thinner than one row.
        levels = _LEVELS if math.isinf(self.size) else _LEVELS[3:-3]
        points = np.concatenate([self.ppf(levels), self.support()])
        return points[np.isfinite(points)]

    def values(self) -> Floats:
        """Return the values that hold a discrete distribution's mass."""
        median = self.ppf(np.array([0.5]))[0]
        family = getattr(self.source, "dist", self.source)
        if hasattr(family, "xk"):
            return family.xk + (self.support()[0] - family.xk[0])
        low, high = self.support()
        reach = 32
        while True:
            values = np.arange(max(low, median - reach), min(high, median + reach) + 1)
            missing = 1 - self.source.pmf(values).sum()
            if missing < 1e-12 or 2 * reach >= MAX_VALUES:
                break
            reach *= 8
        if missing > 1e-3:
            raise InputError(
                f"{self.name} spreads over more than {MAX_VALUES:,} values; pass a continuous "
                "distribution in its place."
            )
        return values


def between(left: Floats, right: Floats) -> Floats:
    """Return the mass between points from their `LineLaw.tails`, exact in either tail."""
    return np.maximum(np.where(right[0] < 0.5, right[0] - left[0], left[1] - right[1]), 0)
