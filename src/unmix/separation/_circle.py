"""Groups on a circle: opened at a place that turns with them, compared on a line, and closed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.density.circle import cut_of, wrap
from unmix.separation._law import LineLaw
from unmix.separation._pair import Curves, Pair
from unmix.separation._rows import Observed

_LEVELS = (np.arange(256) + 0.5) / 256


def opened(
    groups: tuple[Observed | LineLaw, Observed | LineLaw], turn: tuple[float, float]
) -> tuple[Observed | LineLaw, Observed | LineLaw, tuple[float, float]]:
    """Return the groups within the turn that starts opposite their mean, and that turn."""
    points = [
        (g.values, g.mass / g.mass.sum()) if isinstance(g, Observed) else _spread(g) for g in groups
    ]
    values, mass = map(np.concatenate, zip(*points, strict=True))
    period = turn[1] - turn[0]
    # Rounded values may lie at that very place, so cut midway to the one before.
    start = cut_of(values, mass, turn) - 1e-9 * period
    past = (values - start) % period
    start += (past.min() + past.max() - period) / 2
    window = (start, start + period)
    first, second = (
        replace(group, values=_settled(group.values, turn, window))
        if isinstance(group, Observed)
        else replace(group, source=_Turned.of(group, window))
        for group in groups
    )
    return first, second, window


def _spread(law: LineLaw) -> tuple[Floats, Floats]:
    return law.ppf(_LEVELS), np.full(len(_LEVELS), 1 / len(_LEVELS))


def _settled(values: Floats, turn: tuple[float, float], window: tuple[float, float]) -> Floats:
    """Move values into the window, so that those a whole turn apart become exactly equal."""
    digits = 12 - int(np.log10(turn[1] - turn[0]))
    return wrap(values.astype(np.float64), window).round(digits)


@dataclass(frozen=True, eq=False)
class _Turned:
    """A distribution whose mass lies within the turn `own`, seen in another turn."""

    source: Any
    law: LineLaw
    own: tuple[float, float]
    window: tuple[float, float]

    @classmethod
    def of(cls, law: LineLaw, window: tuple[float, float]) -> _Turned:
        (low, high), period = law.support(), window[1] - window[0]
        if law.discrete or not high - low <= period * (1 + 1e-9):
            raise InputError(
                f"{law.name} is no continuous distribution within one turn of {period:g}; "
                "pass one that is, or draws from it."
            )
        return cls(law.source, law, (low, low + period), window)

    def support(self) -> tuple[float, float]:
        return self.window

    def logpdf(self, x: Floats) -> Floats:
        inside = (self.window[0] <= x) & (x <= self.window[1])
        return np.where(
            inside, self.source.logpdf(wrap(np.clip(x, *self.window), self.own)), -np.inf
        )

    def _since_start(self, x: Any) -> Floats:
        """Return the source's own distribution function, wherever it starts."""
        return np.asarray(self.source.cdf(wrap(np.asarray(x), self.own)))

    def cdf(self, x: Floats) -> Floats:
        low, high = self.window
        mass = (self._since_start(np.clip(x, low, high)) - self._since_start(low)) % 1
        # Near the window's ends, rounding could give a whole turn too much or too little.
        near, far = x < (low + high) / 2, x >= (low + high) / 2
        half = (self._since_start((low + high) / 2) - self._since_start(low)) % 1
        mass = np.where(near & (mass > half + 1e-9), 0, mass)
        return np.where((far & (mass < half - 1e-9)) | (x >= high), 1, mass)

    def ppf(self, levels: Floats) -> Floats:
        own = self.law.ppf((levels + self._since_start(self.window[0])) % 1)
        return wrap(own, self.window)

    def weighted_points(self) -> tuple[Floats, Floats]:
        values, mass = self.source.weighted_points()
        return wrap(values, self.window), mass


@dataclass(frozen=True, eq=False)
class Closed(Pair):
    """A pair that was compared within `window`, and is reported within `turn`."""

    line: Pair
    window: tuple[float, float]
    turn: tuple[float, float]

    def __post_init__(self) -> None:
        vars(self).update(mass=self.line.mass, precision=self.line.precision)

    def swapped(self) -> Closed:
        return replace(self, line=self.line.swapped())

    def error_rates(self, shares: Floats) -> tuple[Floats, Floats]:
        return self.line.error_rates(shares)

    def power_sums(self, shares: Floats, r: float) -> Floats:
        return self.line.power_sums(shares, r)

    def tipping_range(self) -> tuple[float, float]:
        return self.line.tipping_range()

    def boundaries(self, share: float) -> tuple[Floats, bool]:
        cuts, first = self.line.boundaries(share)
        low, high = self.window
        first ^= bool(cuts.searchsorted(wrap(np.array(self.turn[0]), self.window)) % 2)
        cuts = cuts[(low < cuts) & (cuts < high)]
        # The label changes an even number of times on the way round.
        cuts = np.append(cuts, [low] * (len(cuts) % 2))
        return np.sort(wrap(cuts, self.turn)), first

    def curves(self) -> Curves:
        x, first, second, values, *masses = self.line.curves()
        inside = np.flatnonzero((self.window[0] <= x) & (x < self.window[1]))
        x, values = wrap(x, self.turn), wrap(values, self.turn)
        along, single = inside[x[inside].argsort()], values.argsort()
        return Curves(
            x[along], first[along], second[along], values[single], *(m[single] for m in masses)
        )
