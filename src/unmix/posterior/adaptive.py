"""Turn a log density into panels, splitting each until its polynomial is accurate."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.posterior.panels import NODES, ORDER, TO_SERIES, Panels, normalised

LogDensity = Callable[[Floats], Floats]

_EPS = float(np.finfo(float).eps)
_SMOOTH = [(0.0, 0.0)] * 2  # the ends of a density that has no pole
_MOST_PANELS = 20_000
# Each panel is also probed just inside its edges, so that a peak or a jump between the outer node
# and the edge is seen.
_PROBES = np.concatenate([NODES, [1e-13, 1 - 1e-13]])
_EVEN = np.linspace(0, 1, 5)
_GRADED = np.array([0, 1 / 64, 1 / 16, 1 / 4, 1])
_SPREAD = np.array([-12.0, -7, -4.5, -2.2, 0, 2.2, 4.5, 7, 12])
_STEPS = np.array([1.0, 2.0, 4.0])


class NoMassError(InputError):
    """The density is 0 wherever it was tried."""


def _error_terms() -> Floats:
    """Map a panel's probes to its last two Legendre terms and its misses at the two edges."""
    terms = np.zeros((ORDER + 2, 4))
    terms[:ORDER, :2] = TO_SERIES[:, -2:]
    terms[:ORDER, 2] = TO_SERIES @ (-1.0) ** np.arange(ORDER)
    terms[:ORDER, 3] = TO_SERIES.sum(axis=1)
    terms[ORDER:, 2:] = -np.eye(2)
    return terms / 4


_ERROR_TERMS = _error_terms()


def first_edges(
    low: float, high: float, breaks: Any = (), peaks: Iterable[tuple[float, float]] = ()
) -> Floats:
    """Return the edges from which refinement starts: quarters, breaks, and steps round peaks."""
    parts = [low + (high - low) * _EVEN[1:-1], np.ravel(breaks)]
    inner = np.concatenate(parts + [centre + spread * _SPREAD for centre, spread in peaks])
    inner = np.sort(inner[(inner > low) & (inner < high)])
    edges = np.concatenate([[low], inner, [high]])
    # Edges that differ only by rounding would leave no room for nodes between them.
    apart = edges[1:] - edges[:-1] > 1e-13 * np.abs(edges[1:])
    keep = apart[:-1] & (high - inner > 1e-13 * abs(high))
    return np.concatenate([[low], inner[keep], [high]])


def _call(log_density: LogDensity, points: Floats) -> Floats:
    logs = np.asarray(log_density(points.ravel()), dtype=np.float64)
    if logs.size != points.size:
        raise InputError("log_density must return one value for each point of an array.")
    return logs.reshape(points.shape)


def _end_probes(low: float, high: float) -> tuple[list[float], Floats]:
    """Return a small distance from each end, and a row of points at multiples of it."""
    gaps = [
        2.0 ** math.floor(math.log2(min(max(abs(end), (high - low) / 2**20), 2**32 * (high - low))))
        / 2**42
        for end in (low, high)
    ]
    return gaps, np.array([low + gaps[0] * _STEPS, high - gaps[1] * _STEPS])


def end_exponents(log_density: LogDensity, low: float, high: float) -> list[tuple[float, float]]:
    """Return, for each end, e and a small d such that the density goes as distance**e below d."""
    gaps, probes = _end_probes(low, high)
    return _exponents(_call(log_density, probes), gaps)


def _exponents(logs: Floats, gaps: list[float]) -> list[tuple[float, float]]:
    found = []
    for (near, middle, far), gap in zip(logs.tolist(), gaps, strict=True):
        # This difference cancels the part of the log density that is linear in the distance.
        exponent = (3 * middle - 2 * near - far) / math.log(2)
        regular = not -1 < exponent < 4 or abs(exponent - round(exponent)) < 1e-4
        found.append((0.0 if regular and not -1 < exponent < -0.5 else exponent, gap))
    return found


def fit(log_density: LogDensity, start: Floats, rtol: float) -> tuple[Panels, Floats, float]:
    """Return the panels, the log of the mass per unit u at their nodes, and the log total mass.

    `start` holds the first edges, in order. No panel's error exceeds `rtol` of the total mass,
    unless rounding in the log density or in the points themselves is larger.
    """
    low, high = float(start[0]), float(start[-1])
    with np.errstate(all="ignore"):
        spans = np.array([start[:-1], start[1:]]).T
        logs, ends = _first_sample(log_density, spans, low, high)
        count, error = 0, math.inf
        while True:
            top = float(logs.max())
            if math.isnan(top):
                raise InputError("log_density returned NaN; use -inf where the density is 0.")
            if top == -math.inf:
                raise NoMassError(f"The density has no mass on [{low:g}, {high:g}].")
            values = np.exp(logs - top)
            series = values[:, :ORDER] @ TO_SERIES
            errors = np.abs(values @ _ERROR_TERMS).sum(axis=1)
            total = series[:, 0].sum()
            failed = errors > rtol * total
            if not failed.any():
                break
            grain = _EPS * np.abs(spans).max(axis=1) / (spans[:, 1] - spans[:, 0])
            noise = 16 * (_EPS * abs(top) + grain) * series[:, 0]
            failed &= (errors > noise) & (grain < 1 / 1024) & (spans[:, 1] - spans[:, 0] > 1e-290)
            # Error that spreads over the pieces and does not fall is noise in the log density.
            count_before, count = count, int(failed.sum())
            error_before, error = error, float(errors[failed].sum() / total)
            if count == 0 or (
                count > max(3 * count_before, 32) and error_before / 2 < error < 1e-3
            ):
                break
            if len(spans) > _MOST_PANELS:
                raise InputError(
                    f"The density is too rough to follow to a relative {rtol:g}; "
                    "smooth it, or raise rtol."
                )
            fresh = _split(spans[failed], low, high, ends)
            spans = np.concatenate([spans[~failed], fresh])
            logs = np.concatenate([logs[~failed], _sample(log_density, fresh, low, high, ends)])
    order = spans[:, 0].argsort()
    powers = (1 / (1 + min(ends[0][0], 0)), 1 / (1 + min(ends[1][0], 0)))
    panels = normalised(np.append(spans[order, 0], high), series[order], powers)
    log_mass = top + math.log(total)
    return panels, logs[order, :ORDER] - log_mass, log_mass


def _first_sample(
    log_density: LogDensity, spans: Floats, low: float, high: float
) -> tuple[Floats, list[tuple[float, float]]]:
    """Return `_sample` and `end_exponents`, from one call unless an end turns out to be a pole."""
    (gaps, probes), (points, stretch) = _end_probes(low, high), _places(spans, low, high, _SMOOTH)
    logs = _call(log_density, np.concatenate([probes, points], axis=None))
    ends = _exponents(logs[: probes.size].reshape(probes.shape), gaps)
    logs = _finite(logs[probes.size :].reshape(points.shape) + stretch)
    if min(ends)[0] < 0:
        logs[[0, -1]] = _sample(log_density, spans[[0, -1]], low, high, ends)
    return logs, ends


def _sample(
    log_density: LogDensity, spans: Floats, low: float, high: float, ends: list[tuple[float, float]]
) -> Floats:
    """Return the log of the mass per unit u at each panel's probes."""
    points, stretch = _places(spans, low, high, ends)
    return _finite(_call(log_density, points) + stretch)


def _finite(logs: Floats) -> Floats:
    # A point that lands on a pole inside the support holds no mass.
    logs[logs == math.inf] = -math.inf
    return logs


def _places(
    spans: Floats, low: float, high: float, ends: list[tuple[float, float]]
) -> tuple[Floats, Floats]:
    """Return each panel's probes, and the log of the length per unit u there."""
    left, right = spans[:, :1], spans[:, 1:]
    width = right - left
    points = left + width * _PROBES
    points[:, -2:-1] = np.maximum(points[:, -2:-1], np.nextafter(left, right))
    points[:, -1:] = np.minimum(points[:, -1:], np.nextafter(right, left))
    stretch = np.log(width)
    for side, (end, (exponent, gap)) in enumerate(zip((low, high), ends, strict=True)):
        if exponent >= 0:
            continue
        for row in np.flatnonzero(spans[:, side] == end):
            # The power law is divided out at the rounded points, so their rounding does no harm.
            power, size = 1 / (1 + exponent), width[row, 0]
            distance = np.maximum(size * np.abs(side - _PROBES) ** power, min(gap, size / 2))
            points[row] = end - distance if side else end + distance
            stretch = stretch + np.zeros(points.shape)
            stretch[row] += math.log(power) - exponent * np.log(np.abs(points[row] - end) / size)
    return points, stretch


def _split(spans: Floats, low: float, high: float, ends: list[tuple[float, float]]) -> Floats:
    """Cut each span in four: evenly, or ever finer towards an end that is not smooth."""
    left, right = spans[:, :1], spans[:, 1:]
    fractions = _EVEN
    if ends[0][0]:
        fractions = np.where(left == low, _GRADED, fractions)
    if ends[1][0]:
        fractions = np.where(right == high, 1 - _GRADED[::-1], fractions)
    cuts = left + (right - left) * fractions
    cuts[:, -1:] = right
    return np.array([cuts[:, :-1].ravel(), cuts[:, 1:].ravel()]).T
