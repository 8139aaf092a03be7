"""The data at the resolution that a bandwidth rule, or the adaptive estimate, needs."""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats, InputError, require_finite
from unmix._threads import map_threads
from unmix.density.bandwidth import Atom, Choice, Like, Points, choose
from unmix.density.bandwidth.ties import Untied, untie
from unmix.density.summary.cells import Cells, gather, merge, power_of_two
from unmix.density.summary.octaves import Octaves
from unmix.density.summary.rows import Source
from unmix.kernels import Kernel

_FEW_ROWS = 20_000  # sorting these costs no more than a rule does
_FINEST_AT = 150_000  # rows, from which on the adaptive estimate has all the bins that it may have
_CELLS_A_BIN = 7  # about; the bins are those of the adaptive estimate
_MOST_CELLS = 2**13  # across a subsample, beyond which the tails are too long for even cells
_ROWS_AT_ONCE = 2**17


def survey(
    source: Source,
    rule: str | Like,
    kernel: Kernel,
    bounds: tuple[float, float],
    periodic: bool,
    least_noise: float = 0.0,
) -> Choice:
    """Apply a rule. Dependent rows have at least the `least_noise`."""
    exact = source.exact()
    borrowed = isinstance(rule, Like) and rule.reads_data
    if exact is not None and (exact[0].size <= _FEW_ROWS or borrowed):
        if isinstance(rule, Like) and not rule.reads_points and exact[0].size > _FEW_ROWS:
            # The two ends are enough to show that there is a spread.
            rows = np.asarray(exact[0], np.float64), exact[1], exact[2]
            points = Points.from_rows(np.array(source.extent))._replace(rows=rows)
        else:
            points = _of_rows(source)
        return choose(points, rule, kernel, bounds, periodic, least_noise)
    width = power_of_two(_spread(source.subsample(), source) * source.effective_size**-0.2 / 8)
    # Read the rows into finer cells than the rule starts with, so that this one pass usually
    # serves a closer look and the Gaussian sum as well.
    source.cells(width / 4)
    for _ in range(10):
        width = max(width, source.resolution)
        points = _of_cells(source, width)
        choice = choose(points, rule, kernel, bounds, periodic, least_noise)
        scale = choice.bandwidth / kernel.scale
        if scale >= 4 * width or width == source.resolution:
            break
        width = power_of_two(scale / 4)
    h = max(choice.bandwidth, source.resolution * kernel.scale)
    atoms = tuple(_sharpened(atom, source, width) for atom in choice.atoms)
    return choice._replace(bandwidth=h, atoms=atoms)


def survey_all_scales(source: Source) -> tuple[Points, Untied]:
    """Return points that resolve every part of the data, and an account of their ties.

    Many rows go into cells. Where long tails or a pole leave no one width that suits them all, the
    cells are even in `Octaves`.
    """
    exact = source.exact()
    if exact is not None and exact[0].size <= _FEW_ROWS:
        points = _of_rows(source)
        return points, untie(points)
    sample, fineness = (
        source.subsample(),
        min(source.effective_size, _FINEST_AT) ** (-1 / 3) / _CELLS_A_BIN,
    )
    width = power_of_two(_spread(sample, source) * fineness)
    if (warp := _warp_for(sample, width)) is None:
        points = _of_cells(source, max(width, source.resolution))
        untied = untie(points)
        return points, _with_sharp_atoms(untied, source, width)
    width = power_of_two(_spread(warp.forward(sample), source) * fineness)
    x, mass = source.borrowed()

    def cells_of(start: int) -> Cells:
        part = slice(start, start + _ROWS_AT_ONCE)
        try:
            return gather(warp.forward(x[part]), width, None if mass is None else mass[part])
        except InputError:
            require_finite(x, "x")
            raise

    def unwarped(points: Points) -> Points:
        values = warp.backward(points.values)
        if abs(values[-1] - 1) < 1e-9:
            values = values.clip(*source.extent)  # rounding must not carry shares past 1
        found = Points.from_rows(values, points.mass)
        middle = found.values[found.mass.cumsum().searchsorted(0.5)]
        return Points(found.values, found.mass, points.noise, points.blur * warp.length_at(middle))

    warped = _in_points(merge(map_threads(cells_of, range(0, x.size, _ROWS_AT_ONCE))), source)
    points = unwarped(warped)
    if not warped.blur:
        return points, _with_sharp_atoms(untie(points), source, width, warp)
    untied = untie(warped)
    atoms = tuple(Atom(float(warp.backward(np.array(u))), share) for u, share in untied.atoms)
    untied = untied._replace(points=unwarped(untied.points), atoms=atoms)
    return points, _with_sharp_atoms(untied, source, width, warp)


def _warp_for(sample: Floats, width: float) -> Octaves | None:
    """Return a scale for the cells, if a subsample is spread too unevenly for cells of `width`."""
    distinct = np.unique(sample)
    crowd = distinct.size // 64
    if crowd < 2:
        return None
    crowded = (distinct[crowd:] - distinct[:-crowd]).min() < width
    if not crowded and distinct[-2] - distinct[1] < _MOST_CELLS * width:
        return None
    if distinct[0] >= 0 or distinct[-1] <= 0:
        return Octaves(0.0, power_of_two(np.abs(distinct[distinct != 0]).min()))
    lower, middle, upper = distinct[distinct.size * np.arange(1, 4) // 4].tolist()
    return Octaves(middle, power_of_two(upper - lower))


def _with_sharp_atoms(
    untied: Untied, source: Source, width: float, warp: Octaves | None = None
) -> Untied:
    atoms = (
        _sharpened(atom, source, width * (warp.length_at(atom.value) if warp else 1))
        for atom in untied.atoms
    )
    return untied._replace(atoms=tuple(atoms))


def _sharpened(atom: Atom, source: Source, width: float) -> Atom:
    """Replace an atom's value, which other rows of its cell blur, by the one repeated there."""
    sample = source.subsample()
    values, counts = np.unique(sample[np.abs(sample - atom.value) <= width], return_counts=True)
    return atom._replace(value=float(values[counts.argmax()])) if (counts > 1).any() else atom


def _of_rows(source: Source) -> Points:
    exact = source.exact()
    assert exact is not None
    points = Points.from_rows(np.asarray(exact[0], np.float64), *exact[1:])
    # Sorting puts NaN and infinity at the ends.
    if not -math.inf < points.values.item(0) <= points.values.item(-1) < math.inf:
        require_finite(exact[0], "x")
    return points


def _of_cells(source: Source, width: float) -> Points:
    return _in_points(source.cells(width), source)


def _in_points(cells: Cells, source: Source) -> Points:
    centres = (cells.index + 0.5) * cells.width
    return Points.from_cells(centres, cells.moments.T, source.effective_size, unit=cells.width)


def _spread(sample: Floats, source: Source) -> float:
    """Return a length like the interquartile range, which gaps, ties and outliers do not upset."""
    distinct = np.unique(sample)
    if distinct.size < 2:
        low, high = source.extent
        return (high - low) or abs(low) or 1.0
    step = max(distinct.size // 20, 1)
    spans = np.sort(np.diff(distinct[::step]))
    return float(spans[spans.size // 4]) * max(spans.size / 2, 1)
