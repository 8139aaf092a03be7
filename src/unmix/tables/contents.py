"""What reading gives: groups of rows, ready for the library, with an account of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmix.tables.account import Account
from unmix.tables.request import Span

if TYPE_CHECKING:
    from unmix.density import Summary


class Run(NamedTuple):
    """Consecutive rows of a file: the index of the first among all that were read, and its row."""

    file: str
    start: int
    row: int


def locate(runs: Sequence[Run], places: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the file and the row of some of the rows that were read."""
    files, starts, rows = zip(*runs, strict=True)
    which = np.searchsorted(starts, places, "right") - 1
    return np.array(files, object)[which], places + np.subtract(rows, starts)[which]


@dataclass(frozen=True)
class Group:
    """The usable rows of one group, or of the mixed sample.

    Attributes
    ----------
    values : dict
        Each marker by name: floats with NaN, or labels with None, where a value is missing.
        Dates are datetime64, durations timedelta64, and times of day datetime.time.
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
class Contents:
    """The labelled groups and the mixed sample, if there is one.

    Attributes
    ----------
    categorical : list of str
        The markers that hold labels.
    limits : dict
        The detection limits of the markers that have any.
    runs : list of Run
        Where the rows that were read stand in their files.
    """

    groups: dict[str, Group]
    mixed: Group | None
    categorical: list[str]
    limits: dict[str, Span]
    runs: list[Run]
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
        files, rows = locate(self.runs, places)
        return {"row": rows} if files[0] == files[-1] else {"file": files, "row": rows}
