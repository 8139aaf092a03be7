"""Two groups on one marker, in any mix of samples and distributions."""

from __future__ import annotations

import math
from typing import Any, cast

import numpy as np

from unmix._checks import Floats
from unmix.separation._binning import bin_groups
from unmix.separation._continuous import Continuous
from unmix.separation._intervals import Evidence
from unmix.separation._law import LineLaw
from unmix.separation._pair import Pair, PairCells
from unmix.separation._rows import Observed
from unmix.separation._smoothing import choose_kernels, estimate_cells


def pair_on_line(
    first: Observed | LineLaw, second: Observed | LineLaw
) -> tuple[Pair, Evidence | None]:
    """Return the two distributions, and the counts behind them if either is an estimate."""
    if isinstance(first, LineLaw) and isinstance(second, LineLaw):
        if first.discrete or second.discrete:
            return _discrete(first, second), None
        pair: Pair = Continuous(first, second)
        if math.isinf(min(first.size, second.size)):
            return pair, None
    else:
        rows, other = (first, second) if isinstance(first, Observed) else (second, first)
        atoms = None
        if isinstance(other, LineLaw) and other.discrete:
            atoms = np.union1d(other.values(), cast(Observed, rows).values)
        pair, evidence = pair_from_counts(first, second, atoms)
        if isinstance(other, Observed) or math.isinf(other.size):
            return pair, evidence
    bins = bin_groups((unsmoothed(first), unsmoothed(second)))
    return pair, Evidence(bins, bins, *choose_kernels(bins))


def unsmoothed(group: Observed | LineLaw) -> Observed | LineLaw:
    """Return the rows behind a fitted density, so that its bandwidth cannot bias an interval."""
    if isinstance(group, Observed) or not 2 <= group.size < math.inf:
        return group
    values, mass = group.source.weighted_points()
    return Observed.of_summary(values, mass, group.size, group.name)


def pair_from_counts(
    first: Observed | LineLaw, second: Observed | LineLaw, atoms: Floats | None = None
) -> tuple[Pair, Evidence]:
    """Estimate both distributions on shared cells."""
    bins = bin_groups((first, second), atoms)
    evidence = Evidence(bins, bins, *choose_kernels(bins))
    return estimate_cells(bins, evidence.kernel), evidence


@np.errstate(all="ignore")
def _discrete(first: LineLaw, second: LineLaw) -> PairCells:
    """Return cells for two known laws of which one or both are discrete."""
    laws = (first, second)
    values = np.unique(np.concatenate([law.values() for law in laws if law.discrete])).astype(float)
    if first.discrete and second.discrete:
        mass: Any = np.array([law.source.pmf(values) for law in laws])
        # What lies beyond the values of a heavy tail counts with the last of them.
        rest = 1 - mass.sum(axis=1)
        mass[:, -1] += np.where(rest > 1e-12, rest, 0)
        return PairCells(mass, values, values)
    # A continuous law has no mass on the other's values, and the other has none between them.
    smooth, stepped = laws[::-1] if first.discrete else laws
    edges = np.union1d(values, smooth.ppf(np.linspace(1e-4, 1 - 1e-4, 513)))
    mass = np.zeros((2, 2 * edges.size - 1))
    mass[0, ::2] = stepped.source.pmf(edges)
    mass[1, 1::2] = np.diff(smooth.source.cdf(edges[1:-1]), prepend=0, append=1)
    sides = edges.repeat(2)
    return PairCells(mass if first.discrete else mass[::-1], sides[:-1], sides[1:])
