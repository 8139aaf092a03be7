"""The rule that labels a new row with the fewest mistakes."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, InputError
from unmix._result import Result, percent, printable
from unmix.data.times import TimeAxis
from unmix.separation._axis import Axis

_SHOWN = 6


class ErrorRates(NamedTuple):
    """The chance that a member of each group is given the other group's label.

    With the first group as the positives, these are the false-negative and false-positive rates.

    Examples
    --------
    >>> import unmix
    >>> unmix.compare([0, 0, 0, 1], [0, 0, 1, 1]).error_rates
    ErrorRates(first=0.25, second=0.5)
    """

    first: float
    second: float


class Region(NamedTuple):
    """A stretch of the marker, and the label that a row there is given.

    Examples
    --------
    >>> import unmix
    >>> unmix.compare([0, 0, 0, 1], [0, 1, 1, 1]).rule().regions[0]
    Region(low=-inf, high=0.5, label='a')
    """

    low: Any
    high: Any
    label: Hashable


@dataclass(frozen=True, eq=False, repr=False)
class Rule(Result):
    """Label a row with the first group where ``share * f1 >= (1 - share) * f2``.

    Attributes
    ----------
    labels : tuple
        The two groups.
    share : float
        The first group's share of the rows to be labelled.
    error_rates : ErrorRates
        Each group's chance of the wrong label.

    Examples
    --------
    >>> import unmix
    >>> from scipy.stats import norm
    >>> rule = unmix.compare(norm(5, 9), norm(18, 6), labels=("H1", "H2")).rule(0.2)
    >>> rule.crossings.round(3)
    array([ 6.592, 50.208])
    >>> rule.classify([0, 20, 60]).tolist()
    ['H1', 'H2', 'H1']
    """

    labels: tuple[Hashable, Hashable]
    share: float
    error_rates: ErrorRates
    _cuts: Floats
    _first_on_left: bool
    _axis: Axis

    @property
    def times(self) -> TimeAxis | None:
        """The kind of times that the marker holds, if any."""
        return self._axis.times

    @property
    def crossings(self) -> NDArray[Any]:
        """Where the label changes, in order. Empty for categories and for several markers."""
        return self._axis.decode(self._cuts.copy()) if self._axis.is_marker else np.empty(0)

    @property
    def regions(self) -> tuple[Region, ...]:
        """The stretches between the crossings. Empty for categories and for several markers."""
        if not self._axis.is_marker:
            return ()
        low, high = self._axis.turn or (-math.inf, math.inf)
        ends = pairwise(map(self._axis.decode, [low, *self._cuts.tolist(), high]))
        start = 0 if self._first_on_left else 1
        return tuple(Region(*end, self.labels[(start + i) % 2]) for i, end in enumerate(ends))

    def classify(self, values: Any) -> NDArray[Any]:
        """Return the label of each row; `values` has the form that the groups had."""
        places = self._axis.place(values)
        if np.isnan(places).any():
            raise InputError("values holds a row that is missing or possible in neither group.")
        labels = np.fromiter(self.labels, dtype=object)
        return labels[(self._cuts.searchsorted(places) + (not self._first_on_left)) % 2]

    def table(self) -> dict[str, Any]:
        """Return the regions, or each category's label."""
        if categories := self._axis.categories:
            return {
                "category": list(categories),
                "label": self.classify(np.fromiter(categories, object)).tolist(),
            }
        return {
            name: [region[i] for region in self.regions] for i, name in enumerate(Region._fields)
        }

    def lines(self) -> list[str]:
        """Return the sentences that describe the rule."""
        first, second = map(printable, self.labels)
        missed = [percent(rate, rate) if rate > 1e-8 else "0%" for rate in self.error_rates]
        lines = [f"The best rule mislabels {missed[0]} of {first} and {missed[1]} of {second}."]
        if regions := self.regions:
            # Enough digits to tell the crossings apart, however far from 0 they lie.
            cuts = self._cuts[:_SHOWN]
            digits = next(
                (d for d in range(5, 17) if len({f"{c:.{d}g}" for c in cuts}) == cuts.size), 17
            )
            steps = [
                f"{printable(r.label)} up to {self._axis.write(r.high, digits)}"
                for r in regions[:-1][:_SHOWN]
            ]
            if self._cuts.size > _SHOWN:
                last = f"{self._cuts.size - _SHOWN:,} more changes"
            else:
                last = printable(regions[-1].label) + ("" if steps else " everywhere")
            lines.append(f"It says {', then '.join([*steps, last])}.")
        return lines

    def __str__(self) -> str:
        head = f"With {printable(self.labels[0])} at a share of {percent(self.share, self.share)}:"
        return "\n".join([head, *self.lines()])
