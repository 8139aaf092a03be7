"""What the user passes, before it is checked."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

DESIGN = ("weights", "counts", "clusters", "individuals", "batches")


@dataclass(frozen=True, eq=False)
class Sample:
    """Measurements together with how they were sampled, for use as a group's references.

    Each option holds one entry a row, or names a column of `values`.

    Parameters
    ----------
    values : array_like, data frame or mapping of columns
        The markers.
    weights : array_like or str, optional
        Relative weights, such as survey weights.
    counts : array_like or str, optional
        How many independent rows each row stands for.
    clusters : array_like or str, optional
        Labels of rows that are not independent. Each row keeps its weight.
    individuals : array_like or str, optional
        Labels of repeated measurements. Each individual counts once.
    batches : array_like or str, optional
        Labels that match these rows to the mixed rows of the same batch.

    Examples
    --------
    >>> import unmix
    >>> twice = unmix.Sample([0.1, 0.2, 0.4, 0.3, 0.2, 0.2], individuals=[1, 1, 2, 2, 3, 3])
    >>> r = unmix.estimate([0.2, 1.9, 0.3], {"no": twice, "yes": [1.8, 2.0, 2.3]})
    >>> r.rows["no"]
    6
    """

    values: Any
    _: KW_ONLY
    weights: Any = None
    counts: Any = None
    clusters: Any = None
    individuals: Any = None
    batches: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Reduced(Sample):
    """Entries that stand for rows which are not kept. `weights` are means over an entry's rows.

    `unevenness` is their mean squared weight over the square of that mean.
    """

    unevenness: Any = None


class Known(Sample):
    """Quantiles that stand for a distribution, with counts so large that they have no error."""


@dataclass(frozen=True)
class Plan:
    """All that `estimate` was given to read a mixed sample by."""

    references: dict[Hashable, Sample]
    totals: Any
    limits: Any
    categorical: Any
    classifier: Any
    sampling: str

    def declaring(self, markers: list[Hashable]) -> Plan:
        """Return the plan with further markers taken as categorical."""
        given = self.categorical
        if given is True or not markers:
            return self
        named = [given] if type(given) in (str, int) else list(given or ())
        return replace(self, categorical=[*named, *markers])
