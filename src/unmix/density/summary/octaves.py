"""A logarithm that costs no more than a copy: the bits of a float, read as a number."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above, read_only

_MANTISSA = 2.0**52


class Octaves(NamedTuple):
    """The count of doublings from `unit` to ``|x - centre| + unit``, linear within each doubling.

    It has the sign of ``x - centre``. `unit` is a power of two.
    """

    centre: float
    unit: float

    def forward(self, x: Floats) -> Floats:
        """Return the count. NaN and infinity give NaN."""
        return _count(read_only(x), self.centre, self.unit)

    def backward(self, counts: Floats) -> Floats:
        """Return x."""
        whole, part = np.divmod(np.abs(counts), 1)
        return self.centre + np.copysign((np.exp2(whole) * (1 + part) - 1) * self.unit, counts)

    def length_at(self, x: float) -> float:
        """Return about how long one count is there."""
        return abs(x - self.centre) + self.unit


@compiled_above(20_000)
def _count(x: Floats, centre: float, unit: float) -> Floats:
    counts = np.empty(x.size + 1)
    bits = counts.view(np.int64)
    counts[x.size] = unit
    first = bits[x.size]
    for i in range(x.size):
        counts[i] = abs(x[i] - centre) + unit
    for i in range(x.size):
        offset = x[i] - centre
        counts[i] = np.copysign((bits[i] - first) * (1 / _MANTISSA), offset) + 0 * offset
    return counts[: x.size]
