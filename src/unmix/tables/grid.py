"""What every kind of file becomes: a grid of cells, read in blocks of rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

Rows: TypeAlias = list[list[str]]

HEAD_ROWS = 500
BLOCK_ROWS = 1 << 18
# The column of a block that holds whatever a row has beyond the width of the table.
SURPLUS = "surplus"
# Stands in the cell of a formula whose value was not saved.
UNSAVED = "#UNSAVED!"


@dataclass(frozen=True)
class Scan:
    """What to read of a grid.

    Attributes
    ----------
    start, width : int
        The index of the table's first row, and the number of its columns.
    dtypes : mapping
        The columns in use, each with the type that its reader would like. A grid may give text
        in its place, or numbers and times as it stores them.
    shown : sequence of int
        The columns by which rows are screened, in order. They include those in use.
    signs : collection of str
        A row that is not data, yet has the table's width, holds one of these.
    is_row : callable
        Tells whether some fields look like a row of this table.
    """

    start: int
    width: int
    dtypes: Mapping[int, pl.DataType]
    shown: Sequence[int]
    signs: Collection[str]
    is_row: Callable[[list[str]], bool]


@dataclass(frozen=True)
class Block:
    """Consecutive rows, with the columns "0", "1" and so on.

    Attributes
    ----------
    plain : bool
        Whether every row is known to be data. If not, the block has all the shown columns.
    fields : ndarray or None
        How many fields each row has, unless all have the table's width.
    """

    cells: pl.DataFrame
    plain: bool = False
    fields: NDArray[np.integer] | None = None


class Grid(ABC):
    """The cells of a file, before anything is known about its header.

    Attributes
    ----------
    name : str
        The file, as messages name it.
    head : list of list of str
        The first rows, as text.
    names : list of str or None
        The names of the columns, if the format stores them apart from the rows.
    separator : str or None
        What parts the fields, in a text file.
    notes : list of str
        What the user should know about how the file was opened.
    """

    name: str
    head: Rows
    notes: list[str]
    names: list[str] | None = None
    separator: str | None = None

    @abstractmethod
    def blocks(self, scan: Scan) -> Iterator[Block]:
        """Yield every row from the start of the table on, empty ones too."""

    @abstractmethod
    def longer_than(self, rows: int) -> bool:
        """Tell, without loading them, whether there are more than so many rows."""

    def spelled(self, start: int) -> Rows:
        """Return the head from `start` on, without cells that are stored as numbers."""
        return self.head[start:]


class BadRow(Exception):
    """A row of a block cannot be used. The text goes on from the words that say where it is."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = int(index)
