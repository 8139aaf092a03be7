"""What reading gives: groups of rows, ready for the library, with an account of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from unmix.tables.account import Account
from unmix.tables.request import Span

if TYPE_CHECKING:
    from unmix.density import Summary


@dataclass(frozen=True)
class Group:
    """The usable rows of one group, or of the mixed sample.

    Attributes
    ----------
    values : dict
        Each marker by name: floats with NaN, or labels with None, where a value is missing.
    design : dict
        Weights, counts, clusters and so on, under the library's names for them. A part of
        several columns is a dict of them.
    by : dict
        The columns that split the mixed sample, by name.
    carried : dict
        The further columns of the request, under the names by which it asked for them.
    places : ndarray
        Which of the rows that were read these are, as a mask or as indices.
    summarised : bool
        Whether the rows were too many to hold. `values` and counts then stand for them.
    unevenness : ndarray or None
        For weighted stand-ins, their rows' mean squared weight over the squared mean weight.
    summary : Summary or None
        All the rows, if they were summarised, hold numbers, and are not split by any label.
    """

    values: dict[str, NDArray[Any]]
    design: dict[str, Any] = field(default_factory=dict)
    by: dict[str, NDArray[Any]] = field(default_factory=dict)
    carried: dict[str, NDArray[Any]] = field(default_factory=dict)
    places: Any = None
    summarised: bool = False
    unevenness: NDArray[Any] | None = None
    summary: Summary | None = None

    @property
    def rows(self) -> int:
        """The number of rows, with their repeats."""
        if "counts" in self.design:
            return round(self.design["counts"].sum())
        return len(next(iter(self.values.values())))


@dataclass(frozen=True)
class Dataset:
    """The labelled groups and the mixed sample, if there is one.

    Attributes
    ----------
    categorical : list of str
        The markers that hold labels.
    limits : dict
        The detection limits of the markers that have any.
    origins : list of (file, index, row)
        Where each file starts: at which of the rows that were read, and at which of its own.
    """

    groups: dict[str, Group]
    mixed: Group | None
    categorical: list[str]
    limits: dict[str, Span]
    origins: list[tuple[str, int, int]]
    account: Account

    def measurements(self, group: Group) -> tuple[Any, dict[str, NDArray[Any]]]:
        """Return a group's summary, column or columns, and the weights and counts that go with it.

        Values beyond a detection limit are put at the limit.
        """
        if group.summary is not None:
            from unmix.density.summary import clipped

            spans = list(self.limits.values())
            return clipped(group.summary, *spans[0]) if spans else group.summary, {}
        columns = {
            name: np.clip(column, *self.limits[name]) if name in self.limits else column
            for name, column in group.values.items()
        }
        return columns if len(columns) > 1 else next(iter(columns.values())), group.design

    def locate(self, group: Group) -> dict[str, Any]:
        """Return the columns that say where a group's rows stand: their row, and file if needed."""
        places = np.flatnonzero(group.places) if group.places.dtype == bool else group.places
        files, starts, rows = map(np.array, zip(*self.origins, strict=True))
        which = np.searchsorted(starts, places, "right") - 1
        several = {"file": files.astype(object)[which]} if which[0] != which[-1] else {}
        return {**several, "row": places + (rows - starts)[which]}
