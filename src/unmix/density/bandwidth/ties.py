"""Tell atoms, rounding and repeated rows apart, so that none is taken for fine structure.

Left alone, each of them looks like a density made of needles. An atom is set aside. Rounding
limits the frequencies that can be read. Repeated rows carry no news, so they raise the noise.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above
from unmix.density.bandwidth.points import Points, repeat_noise, spread_of
from unmix.density.bandwidth.spectrum import close_gaps, spread_on_grid

_DRIFT = 1.15  # the most that the rounding step grows from one value to the next
# Sums of products of masses 0 to 4 steps apart, so weighted, give the mean square of the fourth
# differences: the noise, with hardly anything of a smooth shape.
_AUTOCORRELATION = np.array([70.0, -112.0, 56.0, -16.0, 2.0]) / 70
_MEDIAN_SQUARE = 0.4549  # of a standard normal variable
_SPLINE_NOISE = 14.7  # the variance of a fourth difference of unit noise, binned by the spline
_HEAP_WIDTHS = 0.75 * 1.25 ** np.arange(-26, 1)  # in standard deviations


class Atom(NamedTuple):
    """One value that holds far more of the data than the values around it.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> unmix.kde(np.r_[np.zeros(170), np.linspace(2, 4, 30)]).atoms
    (Atom(value=0.0, share=0.85...),)
    """

    value: float
    share: float


class Untied(NamedTuple):
    """Points without their atoms and with their true noise, and the rounding step or 0.

    If the atoms would leave nothing to measure they stay in, and `discrete` is true. `heaped`
    says that only some rows were rounded to the step, and `repeats` that no step explains the ties.
    """

    points: Points
    atoms: tuple[Atom, ...]
    step: float
    discrete: bool = False
    heaped: bool = False
    repeats: bool = False

    def with_noise(self, least: float) -> Untied:
        """Return the same with at least this noise, as dependent rows have."""
        if least <= self.points.noise:
            return self
        return self._replace(points=self.points._replace(noise=least))


def untie(points: Points) -> Untied:
    """Account for the ties among the values."""
    if points.values.size == 1:
        return Untied(points, (), 0.0, discrete=True)
    if not points.blur:
        if _all_apart(points.values, points.mass, points.noise):
            return Untied(points, (), 0.0)
        points = _join_near_ties(points)
    values, mass, noise, blur, _ = points
    coinciding = float(mass @ mass)
    if not blur and coinciding <= noise * (1 + 1e-9):
        return Untied(points, (), 0.0)
    if not blur and (spacing := _spacing_of_heaps(points, coinciding)):
        return Untied(points, (), spacing, heaped=True)
    atoms: tuple[Atom, ...] = ()
    heavy = _atoms(mass, noise, blur > 0)
    where = heavy[:, 0].astype(np.intp)
    # The largest heaps can pass for atoms, but they are many or have many like them.
    many = where.size > 2 or 0 < mass[where] @ mass[where] < coinciding / 2
    if many and not blur and (heaps := _heaps(points, 0.0, coinciding)):
        return Untied(points._replace(noise=heaps[0]), (), heaps[1], heaped=True)
    if where.size:
        # A cell's stand-in for an atom also holds some of the rows around it.
        near = values.searchsorted(values[where] + np.array([[-2], [2]]) * blur)
        shares = mass[where] - heavy[:, 1] * (near[1] - near[0] > 1)
        atoms = tuple(map(Atom, values[where].tolist(), shares.tolist()))
        rest = mass.copy()
        rest[where] = heavy[:, 1]
        kept, total = rest > 0, float(rest.sum())
        if kept.sum() < 2:
            return Untied(points, atoms, 0.0, discrete=True)
        values, mass = values[kept], rest[kept] / total
        coinciding = float(mass @ mass)
        noise = noise / total if blur else min(noise / total, coinciding)
    step, heaped, repeats = 0.0, False, False
    if blur:
        noise *= _overdispersion(Points(values, mass, noise, blur))
    elif coinciding > noise * (1 + 1e-9):
        noise, step, heaped = _rounding(values, mass, noise, coinciding)
        repeats = not step and noise > 2 * points.noise
    return Untied(Points(values, mass, noise, blur), atoms, step, heaped=heaped, repeats=repeats)


@compiled_above(30_000)
def _all_apart(values: Floats, mass: Floats, noise: float) -> bool:
    """Tell quickly that there are no ties, nor many values close enough to be near ties."""
    coinciding, close, near = mass[0] ** 2, 0, 1e-7 * (values[-1] - values[0])
    for i in range(1, values.size):
        coinciding += mass[i] ** 2
        close += values[i] - values[i - 1] <= near
    return coinciding <= noise * (1 + 1e-9) and close < 0.05 * (values.size - 1)


def _join_near_ties(points: Points) -> Points:
    """Join values that differ only by errors of arithmetic, if there are many."""
    values, mass = points.values, points.mass
    if values.size < 8:
        return points
    # Values that crowd towards 0 are close beside the spread, but far apart for their own size.
    spread = spread_of(points).local
    apart = values[1:] - values[:-1] > 1e-7 * np.abs(values[1:]).clip(1e-8 * spread, spread)
    if np.count_nonzero(apart) > 0.95 * apart.size:
        return points
    firsts = np.flatnonzero(np.append(True, apart))
    return points._replace(values=values[firsts], mass=np.add.reduceat(mass, firsts))


def _spacing_of_heaps(points: Points, coinciding: float) -> float:
    """Return the step to which some rows were rounded while others were not, or else 0.

    This sees heaps in samples too small for `_heaps`: the heavy values form a row of equal steps,
    with lone rows between them.
    """
    values, mass, noise = points[:3]
    heavy = mass > 2.5 * noise
    if coinciding < 2 * noise or mass.min() > 1.5 * noise or np.count_nonzero(heavy) < 3:
        return 0.0
    places = values[heavy]
    step = float(np.diff(places).min())
    second, first = np.sort(mass[heavy])[-2:]
    # Steps wider than the spread are categories, and one far greater heap is an atom.
    if step > 1.5 * spread_of(points).robust or first > 4 * second:
        return 0.0
    turns = (values - places[0]) / step
    between = np.abs(turns - np.rint(turns)) > 1e-6
    in_a_row = not between[heavy].any() and places[-1] - places[0] < 1.5 * step * places.size
    return step if in_a_row and mass[between].sum() > 0.1 else 0.0


def _rounding(
    values: Floats, mass: Floats, noise: float, coinciding: float
) -> tuple[float, float, bool]:
    """Return the noise and the rounding step of values with ties, and whether they are heaped."""
    noise = repeat_noise(mass, noise)
    products, steps = _lattice(values, mass)
    measured, step = coinciding, 0.0
    # Rounding makes ties as common as pairs one step apart. Repeats have no such neighbours.
    if products[1] > 0.25 * (coinciding - noise) > 1e-9 * noise and _evenly_set(values, steps):
        order = steps.argsort()
        tied = np.cumsum(mass[order] ** 2)
        step = float(steps[order[tied.searchsorted(tied[-1] / 2)]])
        measured = min(float(products @ _AUTOCORRELATION), coinciding)
        if measured < noise * (1 + 1.5 * math.sqrt(5 * coinciding)):
            return noise, step, False
    heaps = measured > 2.5 * noise and _heaps(Points(values, mass, noise), step, measured)
    return (*heaps, True) if heaps else (measured, step, False)


def noise_within(points: Points, least: float) -> float:
    """Return the noise of rounded values, judged where they are smooth; at least `least`.

    `untie` also takes a cliff, as counts have at 0, for noise. That makes one bandwidth suitably
    wide, but smoothing that varies with place can follow the cliff.
    """
    if points.values.size < 12:
        return points.noise
    level = np.convolve(points.mass, np.array([1, 16, 36, 16, 1]) / 70, "valid")
    gaps = np.lib.stride_tricks.sliding_window_view(np.diff(points.values), 4)
    usable = (gaps.max(axis=1) < 1.5 * gaps.min(axis=1)) & (level > 3 * least)
    if np.count_nonzero(usable) < 8:
        return points.noise
    typical = np.median(np.diff(points.mass, 4)[usable] ** 2 / (70 * level[usable]))
    return min(max(float(typical) / _MEDIAN_SQUARE, least), points.noise)


def _evenly_set(values: Floats, steps: Floats) -> bool:
    """Tell whether values look rounded. Among a few, chance alone sets some a step apart."""
    if values.size > 64:
        return True
    gaps = np.diff(values)
    turns = gaps / gaps.min()
    on_a_lattice = turns.max() < 100 and np.abs(turns - np.rint(turns)).max() < 0.01
    neighbours = np.count_nonzero(gaps < 1.5 * steps[:-1])
    return bool(on_a_lattice or neighbours >= max(5, 0.4 * gaps.size))


def _heaps(points: Points, step: float, roughness: float) -> tuple[float, float] | None:
    """Return the noise in, and width of, the narrowest bins over `step` that are smooth, if any.

    Heaps on rounder numbers look like repeats or atoms, but vanish in bins about as wide as their
    spacing. Bins are smooth if they show no more than noise, or too little to widen the bandwidth.
    """
    spread, noise = spread_of(points).local, points.noise
    widths = spread * _HEAP_WIDTHS
    for width in widths[widths > max(step, spread * noise**0.2 / 10)].tolist():
        ratios = _binned_roughness(points, width)
        if ratios.size >= 8:
            left, error = noise * float(ratios.mean()), math.sqrt(5 / ratios.size)
            if left < noise * (1 + error) and noise * (1 + 6 * error) < roughness:
                return noise, width
            if spread * left**0.2 < width / 2 and 10 * left < roughness:
                return max(left, noise), width
    return None


def _overdispersion(points: Points) -> float:
    """Return how many times rougher the cells are than independent rows would make them."""
    ratios = _binned_roughness(points, 4 * points.blur)
    if ratios.size < 100:
        return 1.0
    ratios.partition(ratios.size // 2)
    # Jumps and peaks of the density are dropped; chance alone seldom reaches 4 deviations.
    ratio = float(ratios[ratios <= 16 * ratios[ratios.size // 2] / _MEDIAN_SQUARE].mean())
    return ratio if ratio > 1 + 4 * math.sqrt(5 / ratios.size) else 1.0


def _binned_roughness(points: Points, width: float) -> Floats:
    place = close_gaps(points.values, width, 4.0)
    bins = spread_on_grid(place, points.mass, 3.0, 1.0, int(place[-1]) + 7)
    return _roughness(bins, points.noise)


@compiled_above(30_000)
def _roughness(bins: Floats, noise: float) -> Floats:
    """Return the squared fourth differences of well-filled bins, over their expectation."""
    ratios, used = np.empty(bins.size), 0
    for k in range(2, bins.size - 2):
        near, far = bins[k - 1] + bins[k + 1], bins[k - 2] + bins[k + 2]
        level = (bins[k] + near) / 3
        if level > 5 * noise:
            ratios[used] = (6 * bins[k] - 4 * near + far) ** 2 / (_SPLINE_NOISE * level * noise)
            used += 1
    return ratios[:used]


@compiled_above(30_000)
def _atoms(mass: Floats, noise: float, blurred: bool) -> Floats:
    """Return the position of each atom and the mass usual around it, as two columns.

    An atom outweighs its neighbours four times, and alone makes more ties than twice the noise,
    which no single row does however heavy. One neighbour may be an atom too, unless the two could
    be the stand-ins of one crowded cell.
    """
    found, used = np.empty((mass.size, 2)), 0
    for i in range(mass.size):
        if mass[i] ** 2 > 2 * noise:
            first = second = 0.0
            for k in range(max(i - 2, 0), min(i + 3, mass.size)):
                if k != i:
                    first, second = max(first, mass[k]), max(second, min(first, mass[k]))
            if mass[i] > 4 * (first if blurred else second):
                found[used, 0], found[used, 1] = i, second
                used += 1
    return found[:used]


@compiled_above(30_000)
def _lattice(values: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return the sums of products of masses 0 to 4 local steps apart, and each value's step.

    The step is local so that rounding is still seen after a logarithm or to significant digits.
    """
    gaps = values[1:] - values[:-1]
    steps = np.append(gaps, gaps[-1])
    for i in range(1, steps.size):
        steps[i] = min(steps[i], _DRIFT * steps[i - 1])
    for i in range(steps.size - 2, -1, -1):
        steps[i] = min(steps[i], _DRIFT * steps[i + 1])
    products = np.zeros(5)
    for i in range(values.size):
        lag, k = 0, i
        while lag < 5:
            products[lag] += mass[i] * mass[k]
            if k == gaps.size:
                break
            lag += int(min(gaps[k] / steps[k], 5.0) + 0.5)
            k += 1
    return products, steps
