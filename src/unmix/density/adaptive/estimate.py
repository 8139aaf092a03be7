"""From points to the adaptive estimate: ties, bounds, the scale, and one fit for each stretch."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix._compiled import compiled_above
from unmix.density.adaptive.curve import LogSpline, SplinePart, Wrapped
from unmix.density.adaptive.logspline import bump, fit_part
from unmix.density.adaptive.tuning import TUNING
from unmix.density.bandwidth.points import Points, measure_spread, repeat_noise
from unmix.density.bandwidth.spectrum import spread_on_grid
from unmix.density.bandwidth.ties import Atom, Untied, noise_within, untie
from unmix.density.circle import cut_of
from unmix.density.curves.curve import LINE
from unmix.density.scales import LINEAR, LOG, Scale, choose_scale, forward, slope

SETTINGS = np.array(TUNING)
_FAR = 12.0  # spreads: rows on the two sides of a longer gap are fitted apart
_FEWEST = 2.5  # effective rows in a stretch, under which it gets plain kernels
_ATOM_WIDTH = 0.4  # of the normal reference bandwidth
_HEAP_NODES = 2**16


def fit_adaptive(
    points: Points,
    untied: Untied,
    scale: Scale | None,
    bounds: tuple[float, float],
    bandwidth: float = 0.0,
) -> LogSpline:
    """Return one proper density on the line. Without a `scale`, it is chosen.

    A `bandwidth` is the width of the kernels of lone rows and atoms, and limits the detail.
    """
    if scale is None and untied.repeats and points.values[0] > 0 and bounds[0] == 0:
        # Dilutions and other geometric steps are rounding too, on the log scale.
        joined = Points.from_rows(np.log(points.values), points.mass)
        logs = untie(Points(joined.values, joined.mass, points.noise))
        if logs.step and not logs.atoms and not logs.heaped:
            untied = Untied(points._replace(noise=logs.points.noise), (), 0.0)
            scale = Scale(LOG, -1e-6 * points.values[0], 0.0)
    if untied.heaped:
        untied = untied._replace(points=_without_heaps(untied.points, untied.step))
    elif untied.step and untied.points.noise > 2 * points.noise:
        least = repeat_noise(untied.points.mass, points.noise)
        noise = noise_within(untied.points, least)
        untied = untied._replace(points=untied.points._replace(noise=noise))
    if scale is None:
        free = untied.points
        scale = Scale()
        if not untied.discrete:
            scale = choose_scale(free.values, free.mass, 1 / free.noise, bounds, points.values)
    return LogSpline(points, _parts(untied, scale, bounds, bandwidth), scale, bounds)


def _parts(untied: Untied, scale: Scale, bounds: tuple[float, float], h: float) -> list[SplinePart]:
    values, mass, noise = untied.points[:3]
    u, steps, starts, spread, low, high = _stretches(
        values, mass, noise, max(untied.step, h / 2), *scale, *bounds
    )
    if (
        starts.size == 2
        and not untied.atoms
        and not untied.discrete
        and noise * _FEWEST < 1
        and spread
    ):
        return [SplinePart(1.0, *fit_part(u, mass, 1 / noise, steps, low, high, SETTINGS))]
    width = h * scale.slope(values[values.size // 2]) or spread * noise**0.2
    if not width:
        raise InputError("x has values too close to be told apart on that scale; leave it out.")
    if untied.discrete:
        return [SplinePart(m, *bump(c, width, low, high)) for c, m in zip(u, mass, strict=True)]
    parts = [
        SplinePart(share, *bump(float(scale.forward(value)), _ATOM_WIDTH * width, low, high))
        for value, share in untied.atoms
    ]
    rest = 1 - sum(part.share for part in parts)
    for start, stop in pairwise(starts):
        places, masses = u[start:stop], mass[start:stop]
        held = float(masses.sum())
        if places[0] == places[-1] or held < _FEWEST * noise:
            lone = zip(places, masses, strict=True)
            parts += [SplinePart(rest * m, *bump(c, width, low, high)) for c, m in lone]
        else:
            options = held / noise, steps[start:stop], low, high, SETTINGS
            parts.append(SplinePart(rest * held, *fit_part(places, masses / held, *options)))
    return parts


@compiled_above(30_000)
def _stretches(
    values: Floats,
    mass: Floats,
    noise: float,
    step: float,
    kind: int,
    a: float,
    b: float,
    low: float,
    high: float,
) -> tuple[Floats, Floats, Ints, float, float, float]:
    """Return the values, steps, starts of stretches, spread and bounds, all on the scale."""
    u, steps, starts = (
        np.empty(values.size),
        np.zeros(values.size),
        np.zeros(values.size + 1, np.intp),
    )
    for i in range(values.size):
        u[i] = forward(values[i], kind, a, b)
        if step:
            steps[i] = step * slope(values[i], kind, a, b)
    spread = measure_spread(u, mass, noise)[2] if u[-1] > u[0] else 0.0
    used = 1
    for i in range(1, u.size):
        if u[i] - u[i - 1] > _FAR * spread:
            starts[used] = i
            used += 1
    starts[used] = u.size
    low = forward(low, kind, a, b) if low > -np.inf else low
    high = forward(high, kind, a, b) if high < np.inf else high
    return u, steps, starts[: used + 1], spread, low, high


def _without_heaps(points: Points, width: float) -> Points:
    """Share the rows among nodes `width` apart, which evens out heaps on round numbers."""
    values, mass = points.values, points.mass
    origin = values[mass.argmax()]
    place = (values - origin) / width
    near = np.abs(place) < _HEAP_NODES
    first = math.floor(place[near][0]) - 2
    grid = spread_on_grid(place[near], mass[near], -first, 1.0, int(place[near][-1]) - first + 4)
    nodes = (origin + width * (first + np.arange(grid.size))).clip(values[0], values[-1])
    even = Points.from_rows(np.append(nodes, values[~near]), np.append(grid, mass[~near]))
    return Points(even.values, even.mass, points.noise)


def fit_on_circle(
    points: Points, untied: Untied, bounds: tuple[float, float], h: float = 0.0
) -> Wrapped:
    """Fit two turns of the data, laid out from a place that does not depend on the bounds."""
    period, free = bounds[1] - bounds[0], untied.points
    if untied.heaped:
        free = _without_heaps(free, untied.step)
    seam = cut_of(free.values, free.mass, bounds)

    def two_turns(values: Floats) -> Floats:
        first = (values - seam + period / 2) % period + (seam - period / 2)
        # Values that the wrapping has brought together, such as the two bounds, become one.
        grain = period * 2.0**-40
        return np.rint(np.append(first, first + period) / grain) * grain

    both = Points.from_rows(two_turns(free.values), np.tile(free.mass, 2))
    places = two_turns(np.array([atom.value for atom in untied.atoms]))
    atoms = tuple(map(Atom, places, [atom.share / 2 for atom in untied.atoms] * 2))
    turns = untied._replace(points=Points(both.values, both.mass, free.noise / 2), atoms=atoms)
    if not h and (atoms or untied.discrete or free.noise * _FEWEST > 1):
        one = points.rotated(*bounds)
        h = measure_spread(*one[:3])[2] * free.noise**0.2 if one.values.size > 1 else period / 24
    line = LogSpline(points, _parts(turns, Scale(LINEAR), LINE, h), Scale(), LINE)
    return Wrapped(points, line, seam, bounds)
