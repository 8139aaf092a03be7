"""The scale on which a column is smoothed, and the bounds that its rows imply.

The scale is the member of a small family of logarithms under which the rows are likeliest as a
normal sample (Box and Cox 1964). The density of x is that of u times du/dx.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError
from unmix._compiled import compiled, compiled_above
from unmix._terms import term

SCALES = ("linear", "log", "logit")
LINEAR, ASINH, LOG, LOG_DOWNWARDS, LOGIT = range(5)
_NAMES = ("linear", "asinh", "log", "log", "logit")
FEWEST_FOR_BOUNDS = 10  # rows; fewer often share a sign by chance
# The log likelihood by which a scale must beat the linear one: in all, and for each row.
_EVIDENCE, _GAIN = 3.0, 0.02
_ASINH_LENGTH = 2.0  # interquartile ranges; a shorter one would flatten the top of the bulk
_GROUPS = 32  # of equal mass, which stand for the rows in the likelihood
_NORMAL_ENTROPY = math.log(2 * math.pi * math.e) / 2
# Over a shorter range of u a scale is as good as linear, and could win only by lost digits.
_STRAIGHT = 1e-3
_SHIFT_RATIO = 4.0  # between the shifts of the logarithm that are tried


class Scale(NamedTuple):
    """An increasing map from x to u.

    By `kind`, u is ``x``, ``asinh((x - a) / b)``, ``log(x - a)``, ``-log(b - x)`` or
    ``log((x - a) / (b - x))``. A logarithm's `a` and `b` lie on or beyond the bounds.
    """

    kind: int = LINEAR
    a: float = 0.0
    b: float = 0.0

    @property
    def name(self) -> str:
        """The name of its family."""
        return _NAMES[self.kind]

    def forward(self, x: Any) -> Any:
        """Return u, which is infinite on and beyond the ends of the scale."""
        with np.errstate(divide="ignore", over="ignore"):
            return forward.py_func(x, *self)  # type: ignore[attr-defined]

    def slope(self, x: Any) -> Any:
        """Return du/dx."""
        with np.errstate(divide="ignore", over="ignore"):
            return slope.py_func(x, *self)  # type: ignore[attr-defined]

    def of_bounds(self, bounds: tuple[float, float]) -> tuple[float, float]:
        """Return bounds as values of u."""
        low, high = (float(self.forward(end)) if math.isfinite(end) else end for end in bounds)
        return low, high

    def backward(self, u: Floats) -> Floats:
        """Return x."""
        kind, a, b = self
        if kind == LINEAR:
            return u
        if kind == LOGIT:
            part = (b - a) * np.exp(-np.logaddexp(0.0, np.abs(u)))
            return np.where(u < 0, a + part, b - part)
        with np.errstate(over="ignore"):
            if kind == ASINH:
                return a + b * np.sinh(u)
            return a + np.exp(u) if kind == LOG else b - np.exp(-u)


@compiled
def forward(x: Any, kind: int, a: float, b: float) -> Any:
    """Return u. Uncompiled, this takes arrays too."""
    if kind == LINEAR:
        return x
    if kind == ASINH:
        return np.arcsinh((x - a) / b)
    if kind == LOG:
        return np.log(np.maximum(x - a, 0.0))
    if kind == LOG_DOWNWARDS:
        return -np.log(np.maximum(b - x, 0.0))
    return np.log(np.maximum(x - a, 0.0) / np.maximum(b - x, 0.0))


@compiled
def slope(x: Any, kind: int, a: float, b: float) -> Any:
    """Return du/dx. Uncompiled, this takes arrays too."""
    if kind == LINEAR:
        return 1.0
    if kind == ASINH:
        return 1 / np.hypot(b, x - a)
    if kind == LOG:
        return 1 / np.abs(x - a)
    if kind == LOG_DOWNWARDS:
        return 1 / np.abs(b - x)
    return 1 / np.abs(x - a) + 1 / np.abs(b - x)


def implied_bounds(least: float, greatest: float, rows: float) -> tuple[float, float]:
    """Return 0 as a bound if no row passes it, and 1 as well if the rows look like shares."""
    if rows < FEWEST_FOR_BOUNDS:
        return -math.inf, math.inf
    if least >= 0:
        return 0.0, (1.0 if 0.5 < greatest <= 1 else math.inf)
    return -math.inf, (0.0 if greatest <= 0 else math.inf)


def named_scale(
    name: str, extent: tuple[float, float], bounds: tuple[float, float], what: str = "x"
) -> tuple[Scale, tuple[float, float]]:
    """Return one of `SCALES` and the bounds within it, if data of this extent can have it."""
    if name == "linear":
        return Scale(), bounds
    low, high = 0.0, math.inf
    if name == "logit":
        low, high = bounds if math.isfinite(bounds[1] - bounds[0]) else (0.0, 1.0)
    if not low < extent[0] <= extent[1] < high:
        needs = "above 0" if name == "log" else f"strictly between {low:g} and {high:g}"
        raise InputError(
            f"scale {name!r} needs values {needs}, but {term(what)} runs from {extent[0]:g} to "
            f"{extent[1]:g}; leave the scale out, and one that suits the rows is chosen."
        )
    scale = Scale(LOG if name == "log" else LOGIT, low, high)
    return scale, (max(low, bounds[0]), min(high, bounds[1]))


def choose_scale(
    values: Floats, mass: Floats, size: float, bounds: tuple[float, float], extent: Floats
) -> Scale:
    """Return the scale for distinct ascending values, with masses that sum to 1.

    `size` is their effective number. The first and last of `extent` are the outermost rows, with
    any atoms that `values` leave out.
    """
    low, high = bounds
    return Scale(*_likeliest(values, mass, size, low, high, extent[0] <= low, extent[-1] >= high))


@compiled_above(30_000)
def _likeliest(
    values: Floats, mass: Floats, size: float, low: float, high: float, on_low: bool, on_high: bool
) -> tuple[int, float, float]:
    x, share = _grouped(values, mass)
    lower = middle = upper = x[0]
    below = 0.0
    for i in range(x.size):
        lower = x[i] if below < 0.25 else lower
        middle = x[i] if below < 0.5 else middle
        upper = x[i] if below < 0.75 else upper
        below += share[i]
    best = max(_likelihood(x, share, LINEAR, 0.0, 0.0), _truncated_likelihood(x, share, low, high))
    best += _GAIN + _EVIDENCE / size
    choice = LINEAR, 0.0, 0.0
    if upper > lower:
        score = _likelihood(x, share, ASINH, middle, _ASINH_LENGTH * (upper - lower))
        if score > best:
            best, choice = score, (ASINH, middle, _ASINH_LENGTH * (upper - lower))
    # A shift keeps the density finite at a bound. Rows on the bound would draw it down to 0.
    least_low = (values[int(values[0] <= low)] - low) * (1.0 if on_low else 0.25)
    least_high = (high - values[-1 - int(values[-1] >= high)]) * (1.0 if on_high else 0.25)
    for kind in (LOG, LOG_DOWNWARDS, LOGIT):
        shift = high - low
        if kind != LOGIT:
            shift = max(middle - low, least_low) if kind == LOG else max(high - middle, least_high)
        shift, before = shift * (0.25 if kind == LOGIT else _SHIFT_RATIO), -np.inf
        while shift < np.inf:
            a = low - max(shift, least_low, 1e-12 * abs(low)) if kind != LOG_DOWNWARDS else 0.0
            b = high + max(shift, least_high, 1e-12 * abs(high)) if kind != LOG else 0.0
            score = _likelihood(x, share, kind, a, b)
            if score > best:
                best, choice = score, (kind, a, b)
            if not score > before + 0.1 * _GAIN:
                break
            shift, before = shift / _SHIFT_RATIO, score
    return choice


@compiled
def _grouped(values: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return the means and masses of groups of neighbours, which are smaller in the tails."""
    means, shares = np.zeros(8 * _GROUPS), np.zeros(8 * _GROUPS)
    used, below, start = 0, 0.0, values[0]
    for i in range(values.size):
        room = min(1 / _GROUPS, below, 1 - below)
        if i and shares[used] + mass[i] > room * (1 + 1e-9) and used + 1 < means.size:
            means[used] = start + means[used] / shares[used]
            used, start = used + 1, values[i]
        means[used] += mass[i] * (values[i] - start)
        shares[used] += mass[i]
        below += mass[i]
    means[used] = start + means[used] / shares[used]
    return means[: used + 1], shares[: used + 1]


@compiled
def _truncated_likelihood(x: Floats, share: Floats, low: float, high: float) -> float:
    """Return `_likelihood` for the best exponential, half-normal or uniform law from the bounds.

    These are normal laws cut at a bound, which need no other scale however skewed they are.
    """
    best = _NORMAL_ENTROPY - math.log(high - low)
    for bound in (low, high):
        if abs(bound) < np.inf:
            unit, mean, square = max(x[-1] - bound, bound - x[0]), 0.0, 0.0
            for i in range(x.size):
                mean += share[i] * abs(x[i] - bound) / unit
                square += share[i] * ((x[i] - bound) / unit) ** 2
            found = max(_NORMAL_ENTROPY - 1 - math.log(mean), math.log(2 / math.sqrt(square)))
            best = max(best, found - math.log(unit))
    return best


@compiled
def _likelihood(x: Floats, share: Floats, kind: int, a: float, b: float) -> float:
    """Return the mean log likelihood of the best normal law on a scale, less a constant."""
    origin = forward(x[x.size // 2], kind, a, b)
    unit = forward(x[-1], kind, a, b) - forward(x[0], kind, a, b)
    if kind != LINEAR and not unit > _STRAIGHT:
        return -np.inf
    mean = square = jacobian = 0.0
    for i in range(x.size):
        u = (forward(x[i], kind, a, b) - origin) / unit
        mean += share[i] * u
        square += share[i] * u * u
        if kind != LINEAR:
            jacobian += share[i] * math.log(slope(x[i], kind, a, b))
    return jacobian - math.log(unit) - 0.5 * math.log(max(square - mean * mean, 1e-300))
