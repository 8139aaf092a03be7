"""Both groups' masses between successive cut-offs, from which every ROC figure follows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from unmix._checks import Floats
from unmix.separation._law import LineLaw
from unmix.separation._rows import Observed

# Quantiles of a known law at these levels leave an error of about 1e-7 in the area.
_LEVELS = ndtr(np.linspace(-6, 6, 4001))


@dataclass(frozen=True, eq=False)
class Staircase:
    """Step j holds the values from ``cutoffs[j]`` up to, but short of, ``cutoffs[j + 1]``.

    The first cut-off is -inf and the last inf. Values in one step count as tied.
    """

    cutoffs: Floats
    mass: Floats  # (groups, steps)
    squares: Floats  # the sum of the rows' squared shares of their group; 0 for a known law
    sizes: tuple[float, float]

    @classmethod
    def of(
        cls, groups: tuple[Observed | LineLaw, Observed | LineLaw], sign: int, extra: Floats
    ) -> Staircase:
        """Count ``sign`` times the values. With a law, `extra` values are cut-offs too."""
        first, second = groups
        sizes = (first.size, second.size)
        if isinstance(first, Observed) and isinstance(second, Observed):
            return cls(*_of_samples(first, second, sign), sizes)
        points = sign * np.concatenate([extra, *map(_points, groups)])
        points = points[np.isfinite(points)]
        inner = np.unique(np.concatenate([points, np.nextafter(points, np.inf)]))
        # Negated, a step's closed end changes sides.
        edges = inner if sign > 0 else np.nextafter(-inner[::-1], np.inf)
        mass, squares = np.array([group.tally(edges) for group in groups]).swapaxes(0, 1)
        cutoffs = np.concatenate([[-np.inf], inner, [np.inf]])
        return cls(cutoffs, mass[:, ::sign], squares[:, ::sign], sizes)

    @cached_property
    def below(self) -> Floats:
        """Each group's mass under each cut-off."""
        below = np.zeros((2, len(self.cutoffs)))
        self.mass.cumsum(axis=1, out=below[:, 1:])
        below /= below[:, -1:].copy()
        return below

    @cached_property
    def placements(self) -> Floats:
        """For each group and step, the share of its pairs with the other that are in order."""
        places = self.below[::-1, 1:] + self.below[::-1, :-1]
        places /= 2
        np.subtract(1, places[1], out=places[1])
        return places


def _points(group: Observed | LineLaw) -> Floats:
    if isinstance(group, Observed):
        return group.values
    return group.values() if group.discrete else group.ppf(_LEVELS)


def _of_samples(first: Observed, second: Observed, sign: int) -> tuple[Floats, Floats, Floats]:
    """Return cut-offs midway between the distinct values, and the masses and squares."""
    groups, split = (first, second), len(first.values)
    values = np.concatenate([first.values, second.values], dtype=np.float64)
    values *= sign
    if plain := first.is_plain and second.is_plain:
        # Sorting values is far quicker than ranking them, and two sorted runs merge in one pass.
        values[:split].sort()
        values[split:].sort()
    order = values.argsort(kind="stable" if plain else None)
    values = values[order]
    ends = np.flatnonzero(np.append(values[1:] != values[:-1], True))
    if plain:
        in_first = (order < split).cumsum()[ends]
        rows = np.diff([in_first, ends + 1 - in_first], prepend=0)
        mass = rows / [[split], [len(values) - split]]
        squares = mass / [[first.size], [second.size]]
    else:
        step = np.empty(len(values), dtype=np.intp)
        step[order] = np.arange(len(ends)).repeat(np.diff(ends, prepend=-1))
        tallies = map(Observed.tally_cells, groups, np.split(step, [split]), [len(ends)] * 2)
        mass, squares = np.array(list(tallies)).swapaxes(0, 1)
    values = values[ends]
    cutoffs = np.concatenate([[-np.inf], values[:-1] / 2 + values[1:] / 2, [np.inf]])
    np.copyto(cutoffs[1:-1], values[1:], where=cutoffs[1:-1] <= values[:-1])
    return cutoffs, mass, squares
