"""Apply a named rule: account for ties, find the scale, and convert to the kernel."""

from __future__ import annotations

import math
from typing import NamedTuple

from unmix._checks import InputError, as_choice
from unmix.density.bandwidth.criteria import faded_signal, minimise, raw_signal
from unmix.density.bandwidth.peers import Like
from unmix.density.bandwidth.plugin import improved_sheather_jones, sheather_jones
from unmix.density.bandwidth.points import NORMAL_REFERENCE, Points, spread_of
from unmix.density.bandwidth.spectrum import NODES, Domain, Spectrum, spectrum_of
from unmix.density.bandwidth.ties import Atom, Untied, untie
from unmix.kernels import Kernel, gaussian

RULES = ("auto", "cv", "sj", "isj", "scott", "silverman")
_REFERENCE = {"scott": NORMAL_REFERENCE, "silverman": 0.9}
_ROUND_OFF = 4  # units in the last place
_FEWEST = 1.5  # effective rows, under which there are no pairs to learn from


class NoSpread(InputError):
    """The rows do not differ, so they do not say how much to smooth."""


class Choice(NamedTuple):
    """A bandwidth for a kernel, the atoms set aside to find it, and the rounding step or 0."""

    bandwidth: float
    atoms: tuple[Atom, ...] = ()
    step: float = 0.0


def choose(
    points: Points,
    rule: str | Like,
    kernel: Kernel,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    periodic: bool = False,
    least_noise: float = 0.0,
) -> Choice:
    """Return what a rule gives for a kernel, or say why it gives nothing."""
    if isinstance(rule, Like):
        if rule.reads_data:
            require_spread(points)
        return Choice(rule.bandwidth(points, kernel))
    as_choice(rule, RULES, "bandwidth, if not a number,")
    if rule not in ("auto", "cv") and not 0 < kernel.variance < math.inf:
        raise InputError(
            f"bandwidth {rule!r} is defined only for kernels of positive, finite variance, and "
            f"the {kernel.name} kernel's is {kernel.variance:g}; use 'auto', 'cv' or a number."
        )
    domain = Domain(*bounds, periodic)
    untied = prepare(points, domain).with_noise(least_noise)
    if rule in _REFERENCE:
        h = _reference(untied, _REFERENCE[rule])
    else:
        h = search(untied, rule, kernel, domain)
    return Choice(h * kernel.scale, untied.atoms, untied.step)


def prepare(points: Points, domain: Domain) -> Untied:
    """Refuse points that have no spread, account for ties, and unroll a circle."""
    require_spread(points)
    untied = untie(points)
    if domain.periodic:
        untied = untied._replace(points=untied.points.rotated(domain.low, domain.high))
        if untied.points.values.size < 2:
            raise InputError(
                "x holds only the two bounds, which are one place on the circle, so no rule can "
                "choose a bandwidth; pass a number as the bandwidth."
            )
    return untied


def search(untied: Untied, rule: str, kernel: Kernel, domain: Domain) -> float:
    """Return a rule's bandwidth as a Gaussian's, looking closer while it is near the grid's step.

    It is at least half the rounding step, which leaves ripples of about 1%.
    """
    points = untied.points
    if untied.discrete or points.noise * _FEWEST > 1:
        return _reference(untied, NORMAL_REFERENCE)
    spread = spread_of(points).local
    # Below the closest pair a criterion sees only what a row on a bound makes with its own image.
    closest = float((points.values[1:] - points.values[:-1]).min()) / 2
    floor = max(untied.step / 2, points.blur or min(closest, spread / 4), 4 * math.ulp(spread))
    unit = max(NORMAL_REFERENCE * spread * points.noise**0.2, floor)
    # All densities of one variance want the same smoothing, and the Gaussian's is quickest.
    if rule != "cv" and (rule != "auto" or not kernel.goes_negative) and kernel.index == 2:
        kernel = gaussian
    for _ in range(24):
        spectrum = spectrum_of(points, domain, unit, untied.step, reach_of(kernel))
        h = unit * _solve(spectrum, rule, kernel, spread / unit, max(floor / unit, 1 / NODES))
        if h >= 2 * unit / NODES or h <= 1.001 * floor:
            break
        unit = 2 * h
    return h


def reach_of(kernel: Kernel) -> float:
    """Return how many units apart two rows can still affect a criterion."""
    return 16.0 if kernel.reach < 8 * kernel.scale else 64.0


def _reference(untied: Untied, factor: float) -> float:
    spread = spread_of(untied.points)
    length = spread.deviation if untied.discrete else spread.robust
    return max(factor * length * untied.points.noise**0.2, untied.step / 2)


def _solve(spectrum: Spectrum, rule: str, kernel: Kernel, spread: float, floor: float) -> float:
    if rule == "cv":
        return minimise(raw_signal(spectrum), spectrum, kernel, floor)
    if rule == "auto":
        return minimise(faded_signal(spectrum.power, spectrum.noise), spectrum, kernel, floor)
    h = improved_sheather_jones(spectrum, floor) if rule == "isj" else None
    return h or sheather_jones(spectrum, spread, floor)


def has_spread(points: Points) -> bool:
    """Tell whether two rows count that differ by more than an error of arithmetic."""
    first, last = points.values.item(0), points.values.item(-1)
    return last - first > _ROUND_OFF * math.ulp(last) and points.noise < 1 - 1e-9


def require_spread(points: Points) -> None:
    """Refuse points from which no rule can learn how much to smooth."""
    if not has_spread(points):
        value = float(points.values[0])
        cause = "only one row counts" if points.noise > 1 - 1e-9 else f"every row is {value:g}"
        raise NoSpread(
            f"x has no spread: {cause}, so no rule can choose a bandwidth; pass more rows, or a "
            "number as the bandwidth."
        )
    if not 1e-290 < points.values.item(-1) - points.values.item(0) < 1e300:
        raise InputError("x must span between 1e-290 and 1e300 for a bandwidth rule; rescale it.")
