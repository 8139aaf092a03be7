"""What the user passes, before it is checked."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

DESIGN = ("weights", "counts", "clusters", "individuals", "batches", "sources")
SPLITS = ("strata", "by")


@dataclass(frozen=True, eq=False)
class Sample:
    """Measurements together with how they were sampled: a group's references, or any sample.

    Each option holds one entry a row, or names a column of `values`.

    Parameters
    ----------
    values : array_like, data frame or mapping of columns
        The markers.
    weights : array_like or str, optional
        Relative weights, such as survey weights.
    counts : array_like or str, optional
        How many independent rows each row stands for.
    clusters : array_like, str or several of them, optional
        Labels of rows that are not independent. Each row keeps its weight. Of nested columns,
        such as ``["village", "household"]`` in any order, the outermost sets the variance.
    individuals : array_like or str, optional
        Labels of repeated measurements. Each individual counts once.
    batches : array_like or str, optional
        Labels that match these rows to the mixed rows of the same batch.
    sources : array_like or str, optional
        The year, site or kit of each row, if there are several. How far they differ shows how far
        the mixed sample may have drifted.
    strata, by : array_like, str or several of them, optional
        For a labelled subset: each row's stratum and segment, labelled as the mixed rows' are.
        Several columns are crossed, and their labels are tuples.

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
    sources: Any = None
    strata: Any = None
    by: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Reduced(Sample):
    """Entries that stand for rows which are not kept. `weights` are means over an entry's rows.

    `unevenness` is their mean squared weight over the square of that mean.
    """

    unevenness: Any = None

    @property
    def is_uneven(self) -> bool:
        """Whether the rows had weights, in which case `counts` need not be whole."""
        return self.unevenness is not None


class Known(Sample):
    """Quantiles that stand for a distribution, with counts so large that they have no error."""


@dataclass(frozen=True)
class Study:
    """All that `estimate` was given to read a mixed sample by."""

    references: dict[Hashable, Sample]  # values are None for a group that has none
    totals: Any
    limits: Any
    categorical: bool | list[Hashable] | None  # True for every marker
    classifier: Any
    sampling: str

    def declaring(self, markers: list[Hashable]) -> Study:
        """Return the study with further markers taken as categorical."""
        if self.categorical is True or not markers:
            return self
        return replace(self, categorical=[*(self.categorical or ()), *markers])
