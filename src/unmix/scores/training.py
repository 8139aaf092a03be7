"""The references as the learners take them, and a way to pick rows by their values alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows

# Counts so large that no score could use them would switch off every penalty.
_MOST_UNITS = 1e5


@dataclass(frozen=True, eq=False)
class Training:
    """The pooled references' groups and weights, in order of group.

    Attributes
    ----------
    group : array
        Each entry's group, from 0.
    weight : array
        Each entry's share of its group's weight.
    single : array
        The share of one of the rows that the entry stands for.
    cluster : array or None
        Codes of entries that must be left out together.
    """

    group: Ints
    weight: Floats
    single: Floats
    cluster: Ints | None = None

    @classmethod
    def of(cls, rows: Rows, group: Ints) -> Training:
        """Take the design of pooled rows."""
        return cls(group, rows.weight, rows.square / rows.weight, rows.cluster).take(slice(None))

    def take(self, index: Ints | slice) -> Training:
        """Return some entries, with weights that again add up to 1 in each group."""
        group, weight = self.group[index], self.weight[index]
        total = np.bincount(group, weight)[group]
        cluster = None if self.cluster is None else self.cluster[index]
        return Training(group, weight / total, self.single[index] / total, cluster)

    @property
    def groups(self) -> int:
        """The number of groups."""
        return int(self.group[-1]) + 1

    @cached_property
    def spans(self) -> list[slice]:
        """Where each group's entries lie."""
        ends = self.group.searchsorted(np.arange(self.groups + 1)).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    @cached_property
    def labels(self) -> Floats:
        """The (groups, entries) indicators of the groups."""
        return (self.group == np.arange(self.groups)[:, None]).astype(np.float64)

    @cached_property
    def sizes(self) -> Floats:
        """Each group's effective number of rows, (Σw)²/Σw², with clusters taken whole."""
        share = self.single
        if self.cluster is not None:
            unit = self.cluster * self.groups + self.group
            share = np.bincount(unit, self.weight)[unit]
        return np.minimum(1 / np.bincount(self.group, self.weight * share), _MOST_UNITS)

    @cached_property
    def leaving(self) -> Floats:
        """The share of its group that leaves with a row; 0 for a group's only row, which stays."""
        return np.where(self.single < 1 - 1e-9, self.single, 0.0)

    @cached_property
    def worth(self) -> float:
        """How many rows a group counts for in a likelihood that weighs all groups alike."""
        return float(self.groups / (1 / self.sizes).sum())

    def in_order(self, keys: Floats) -> Ints:
        """Return the places of the entries by group, and within it by `keys` and weight."""
        return np.lexsort((self.weight, keys, self.group))

    def some(self, keys: Floats, most: int) -> Ints:
        """Return the places of up to `most` entries of each group, at even steps of `keys`."""
        order = self.in_order(keys)
        return np.concatenate([evenly(order[span], most) for span in self.spans])


def evenly(places: Ints, most: int) -> Ints:
    """Return up to `most` items at even steps."""
    if len(places) <= most:
        return places
    return places[np.arange(1, 2 * most, 2) * len(places) // (2 * most)]


def row_keys(features: Floats) -> Floats:
    """Return a number for each row of (columns, rows) features, equal only for equal rows.

    It stands in for a row's position wherever rows are picked or dealt. The order of the columns
    only parts rows that would otherwise tie.
    """
    slopes = 1 + 1e-11 * np.sqrt(np.arange(len(features)))[:, None]
    return ((0.1 * features + slopes) * features).sum(axis=0)
