"""The true density, however it is given, and integrals of its spectrum."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmix._checks import Floats, InputError, is_distribution
from unmix.kernels import gaussian
from unmix.numerics.piecewise.legendre import Series, TooRough
from unmix.numerics.quadrature import doublings, gauss_nodes
from unmix.risk.mixtures import NormalMixture

_TAILS = 10.0 ** np.arange(-15, 0)
_LEVELS = np.concatenate([[0], _TAILS, np.arange(2, 9) / 10, 1 - _TAILS[::-1], [1]])


@contextmanager
def refusing_rough() -> Iterator[None]:
    """Turn an integral that cannot be resolved into a refusal."""
    try:
        yield
    except TooRough:
        raise InputError(
            "density is unbounded, or has detail too fine beside its width and the bandwidth to "
            "be integrated; centre it near 0, or give mise its characteristic function."
        ) from None


def quantiles_of(density: Any) -> Any:
    """Return a distribution's quantile function, by SciPy's older name or its newer; or None."""
    return getattr(density, "ppf", None) or getattr(density, "icdf", None)


def landmarks(density: Any) -> Floats:
    """Return sorted points that span a distribution's mass and mark its features."""
    if isinstance(density, NormalMixture):
        return np.unique(density.means + density.sds * np.arange(-9, 10, 1.5)[:, None])
    if not all(hasattr(density, name) for name in ("pdf", "cdf")) or not quantiles_of(density):
        raise InputError(
            "density must be a NormalMixture or a continuous scipy.stats distribution, "
            f"such as scipy.stats.gamma(3); not a {type(density).__name__}."
        )
    points = np.asarray(quantiles_of(density)(_LEVELS), dtype=np.float64)
    points = np.unique(points[np.isfinite(points)])
    if points.size < 2:
        raise InputError("density has no finite quantiles; check its parameters.")
    return points


@dataclass(frozen=True)
class TrueSpectrum:
    """The squared modulus |φ|² of a characteristic function."""

    power: Callable[[Floats], Floats]
    knee: float  # about where it first falls
    end: float = math.inf  # it is below rounding error from here on
    noise: float = 0.0  # the error of |φ|, where it comes from quadrature

    def integral(
        self,
        integrand: Callable[[Floats, Floats], Floats],
        *,
        cuts: ArrayLike = (),
        beside: float = 0.0,
        past: float = 0.0,
        under: float = 1e-3,
    ) -> float:
        """Return the integral of ``integrand(w, power)`` over the line, divided by 2π.

        It is infinite if it diverges. `cuts` marks corners, and `beside` is the size of what the
        result joins. A tail that falls as a power, once w is over `past` and the spectrum below
        `under`, is extrapolated from octave to octave; fading it out cancels its oscillation.
        """
        marks = np.asarray(cuts, dtype=np.float64)

        def fit(edges: Floats, size: float) -> Series:
            edges = np.union1d(edges, marks[(marks > edges[0]) & (marks < edges[-1])])
            if self.noise:
                w, weights = map(np.ravel, gauss_nodes(edges[:-1], edges[1:], 8))
                power = self.power(w)
                blurred = integrand(w, (np.sqrt(power) + self.noise) ** 2)
                size += 1e13 * float(weights @ np.abs(blurred - integrand(w, power)))
            with refusing_rough():
                return Series.fit(
                    lambda w: integrand(w, self.power(w)),
                    edges,
                    tolerance=1e-13,
                    beside=size,
                    limit=200_000,
                )

        if self.end < math.inf:
            return fit(doublings(self.knee, self.end), beside).total() / math.pi
        low = 8 * self.knee
        total = fit(doublings(self.knee / 8, low), beside).total()
        sums: list[float] = []
        limits: list[float] = []
        for _ in range(64):
            octave = fit(np.linspace(low, 2 * low, 5), beside + abs(total))
            w, weights = map(np.ravel, gauss_nodes(octave.edges[:-1], octave.edges[1:]))
            highest = self.power(w).max()
            if highest <= self.noise**2:
                # What was resolved must have been dying away by the time it sank into the noise.
                last = abs(total - sums[-1]) if sums else 0.0
                return total / math.pi if last <= 0.01 * (beside + abs(total)) else math.inf
            sums.append(total + weights * gaussian.cdf(24 - 16 * w / low) @ octave(w))
            total += octave.total()
            low *= 2
            if len(sums) < 5 or low < past or highest > under:
                continue
            steps, size = np.abs(np.diff(sums[-4:])), beside + abs(total)
            if steps[-2:].max() <= 1e-13 * size:
                return total / math.pi
            limits.append(_limit(sums[-5:]))
            ratios = steps[1:] / np.maximum(steps[:-1], 1e-13 * size)
            if ratios.min() > 0.999 and abs(ratios[1] / ratios[0] - 1) < 1e-3:
                break
            if ratios.max() < 0.999 and len(limits) > 1 and np.ptp(limits[-2:]) <= 1e-10 * size:
                return limits[-1] / math.pi
        return math.inf


def _limit(sums: list[float]) -> float:
    """Extrapolate partial sums by repeating Aitken's method."""
    values = np.array(sums)
    while values.size > 2:
        steps = np.diff(values)
        bends = np.diff(steps)
        clear = np.abs(bends) > 1e-14 * np.abs(values[2:])
        values = values[2:] - np.where(clear, steps[1:] ** 2, 0) / np.where(clear, bends, 1)
    return float(values[-1])


def as_spectrum(density: Any) -> TrueSpectrum:
    """Read a normal mixture, a distribution or a characteristic function."""
    if isinstance(density, NormalMixture):
        centred = NormalMixture(density.weights, density.means - density.mean(), density.sds)
        return TrueSpectrum(
            lambda w: np.abs(centred.characteristic(w)) ** 2,
            knee=1 / max(centred.std(), centred.sds.max()),
            end=12 / centred.sds.min(),
        )
    if callable(density) and not is_distribution(density):
        return _of_function(density)
    points = landmarks(density)
    lower, middle, upper = quantiles_of(density)([0.25, 0.5, 0.75])
    # Each piece costs time at every frequency, so start from few, and then check the mass.
    edges = np.array([points[0], lower, upper, points[-1]]) - middle
    with refusing_rough():
        pieces = Series.fit(lambda x: density.pdf(x + middle), edges, tolerance=1e-12)
        if abs(pieces.total() - 1) > 1e-7:
            raise TooRough
    width = float(upper - lower)
    return TrueSpectrum(lambda w: np.abs(pieces.waves(w)) ** 2, knee=1 / width, noise=1e-13)


def _of_function(characteristic: Callable[[Floats], Any]) -> TrueSpectrum:
    def power(w: Floats) -> Floats:
        # Formulas such as sin(w)/w are 0/0 at the origin, where every such function is 1.
        with np.errstate(all="ignore"):
            values = np.abs(characteristic(w)) ** 2
        return np.where((w == 0) & np.isnan(values), 1.0, values)

    trials = 2.0 ** np.arange(-200, 200, 0.5)
    values = power(trials)
    first = int(np.argmax(values < 0.5))
    if first == 0 or not values[:first].max() < 1 + 1e-3:
        raise InputError(
            "density, when a function, must be a characteristic function of an array: 1 at 0, "
            "at most 1 in modulus, and dying away. Pass a pdf as a scipy.stats distribution."
        )
    return TrueSpectrum(power, knee=trials[first])
