"""The data at the resolution that a bandwidth rule needs."""

from __future__ import annotations

import numpy as np

from unmix._checks import as_vector
from unmix.density.bandwidth import Atom, Choice, Like, Points, choose
from unmix.density.cells import power_of_two
from unmix.density.rows import Source
from unmix.kernels import Kernel

_FEW_ROWS = 20_000  # sorting these costs no more than a rule does


def survey(
    source: Source, rule: str | Like, kernel: Kernel, bounds: tuple[float, float], periodic: bool
) -> tuple[Points, Choice]:
    """Apply a rule, and return its choice with the points that it saw."""
    exact = source.exact()
    needs_rows = isinstance(rule, Like) and rule.reads_data
    if exact is not None and (exact[0].size <= _FEW_ROWS or needs_rows):
        points = _of_rows(source)
        return points, choose(points, rule, kernel, bounds=bounds, periodic=periodic)
    width = power_of_two(_spread(source) * source.effective_size**-0.2 / 8)
    # Read the rows into finer cells than the rule starts with, so that this one pass usually
    # serves a closer look and the Gaussian sum as well.
    source.cells(width / 4)
    for _ in range(10):
        width = max(width, source.resolution)
        points = _of_cells(source, width)
        choice = choose(points, rule, kernel, bounds=bounds, periodic=periodic)
        scale = choice.bandwidth / kernel.scale
        if scale >= 4 * width or width == source.resolution:
            break
        width = power_of_two(scale / 4)
    h = max(choice.bandwidth, source.resolution * kernel.scale)
    atoms = tuple(_sharpened(atom, source, width) for atom in choice.atoms)
    return points, choice._replace(bandwidth=h, atoms=atoms)


def points_for(source: Source, scale: float) -> Points:
    """Return points that resolve the narrowest kernels of an adaptive estimate."""
    exact = source.exact()
    if exact is not None and exact[0].size <= _FEW_ROWS:
        return _of_rows(source)
    return _of_cells(source, power_of_two(scale / 32))


def _sharpened(atom: Atom, source: Source, width: float) -> Atom:
    """Replace an atom's value, which other rows of its cell blur, by the one repeated there."""
    sample = source.subsample()
    values, counts = np.unique(sample[np.abs(sample - atom.value) <= width], return_counts=True)
    return atom._replace(value=float(values[counts.argmax()])) if (counts > 1).any() else atom


def _of_rows(source: Source) -> Points:
    exact = source.exact()
    assert exact is not None
    return Points.from_rows(as_vector(exact[0], "x"), *exact[1:])


def _of_cells(source: Source, width: float) -> Points:
    cells = source.cells(width)
    centres = (cells.index + 0.5) * width
    return Points.from_cells(centres, cells.moments.T, source.effective_size, unit=width)


def _spread(source: Source) -> float:
    """Return a length like the interquartile range, which gaps, ties and outliers do not upset."""
    distinct = np.unique(source.subsample())
    if distinct.size < 2:
        low, high = source.extent
        return (high - low) or abs(low) or 1.0
    step = max(distinct.size // 20, 1)
    spans = np.sort(np.diff(distinct[::step]))
    return float(spans[spans.size // 4]) * max(spans.size / 2, 1)
