"""What every kind of file becomes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import TypeAlias

import polars as pl

Rows: TypeAlias = list[list[str]]

HEAD_ROWS = 500
TAIL_ROWS = 30
# The column of a scan that holds whatever a row has beyond the width of the table.
SURPLUS = "surplus"


class Grid(ABC):
    """The cells of a file, before anything is known about its header.

    Attributes
    ----------
    name : str
        The file, as messages name it.
    head, tail : list of list of str
        The first and the last rows, as text.
    names : list of str or None
        The names of the columns, if the format stores them apart from the rows.
    separator : str or None
        What parts the fields, in a text file.
    notes : list of str
        What the user should know about how the file was opened.
    """

    name: str
    head: Rows
    tail: Rows
    notes: list[str]
    names: list[str] | None = None
    separator: str | None = None

    @abstractmethod
    def scan(
        self, start: int, width: int, numeric: Collection[int], parsed: Collection[int]
    ) -> pl.LazyFrame:
        """Return the rows from `start` on, with the columns "0", "1" and so on.

        The `numeric` columns come as floats or as text, the others as text. The `parsed` ones are
        expected to hold plain numbers: a scan may rely on that for speed, and fail if it is untrue.
        """

    @abstractmethod
    def longer_than(self, rows: int) -> bool:
        """Tell, without loading them, whether there are more than so many rows."""

    def spelled(self, start: int) -> Rows:
        """Return the head from `start` on, without cells that are stored as numbers."""
        return self.head[start:]
