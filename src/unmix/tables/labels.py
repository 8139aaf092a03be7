"""Cells to labels, block by block, and the joining of their spellings."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unmix._checks import Floats
from unmix.tables import spelling
from unmix.tables.grid import BadRow
from unmix.tables.request import Format
from unmix.tables.spelling import label_keys, quoted, quoted_list
from unmix.tables.times import time_order

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")


class Texts:
    """Reads a column as it was written. Empty cells become None."""

    dtype = pl.String()

    def read(self, cells: pl.Series) -> NDArray[np.object_]:
        """Return the text of a block."""
        return cells.to_numpy()


@dataclass(frozen=True)
class Names:
    """The distinct labels of a column, in natural order, and each raw code's place among them.

    `missing` tells whether each label is empty, or says that there is none.
    """

    names: list[str]
    keys: list[str]
    places: NDArray[np.int32]
    missing: NDArray[np.bool_]
    notes: list[str]

    def decode(self, places: NDArray[Any], empty: str | None = None) -> NDArray[Any]:
        """Return labels that sort in natural order. Missing ones are None, or else `empty`."""
        labels: list[Any] = [_Ranked(name, rank) for rank, name in enumerate(self.names)]
        if empty is None:
            labels = [None if gone else x for x, gone in zip(labels, self.missing, strict=True)]
        else:
            labels[0] = _Ranked(empty, len(labels))
            if places.all() and all(map(_WHOLE.fullmatch, self.names[1:])):
                return np.array([0, *map(int, self.names[1:])])[places]
        return np.fromiter(labels, dtype=object)[places]


class _Ranked(str):
    """A label that sorts by its rank, so that "week 9" comes before "week 10"."""

    rank: int

    def __new__(cls, text: str, rank: int = 0) -> _Ranked:
        label = super().__new__(cls, text)
        label.rank = rank
        return label

    def __lt__(self, other: str) -> bool:
        return self.rank < other.rank if isinstance(other, _Ranked) else super().__lt__(other)


class Labels:
    """Reads a column of labels as codes. Code 0 is an empty cell.

    Parameters
    ----------
    marker : bool
        Whether the labels are measurements. An error value such as #REF! is then missing, as are
        the words of --missing. Elsewhere it is refused: an empty label has a meaning.
    only_words : bool
        Whether the column was taken for labels because no number was seen at its top.
    errors : collection of str or None
        The error values that are not refused. None stands for all.
    way_out : str
        What to do about one that is, with {} for it.
    """

    def __init__(
        self,
        format: Format,
        marker: bool = False,
        only_words: bool = False,
        errors: Collection[str] | None = ("#N/A",),
        way_out: str = "Correct or empty the cell.",
    ) -> None:
        self.match_case, self.only_words = format.match_case, only_words
        self._format, self.marker, self._way_out = format, marker, way_out
        self._errors = None if marker or errors is None else [e.strip().lower() for e in errors]
        self._categories = pl.Categories.random()
        self.dtype = pl.Categorical(self._categories)
        # Polars forgets the categories when no column holds them any longer.
        self._keeper = pl.Series([""], dtype=self.dtype)

    def read(self, cells: pl.Series) -> NDArray[np.uint32]:
        """Return a code for each spelling in a block."""
        # An error value has a "#", so its block is screened and comes as text.
        if self._errors is not None and cells.dtype == pl.String:
            places = cells.str.contains("#|Err:").arg_true()
            words = cells.gather(places).str.strip_chars().str.to_lowercase()
            for index in places.filter(
                words.str.contains(spelling.ERROR) & ~words.is_in(self._errors)
            ):
                problem = f"{quoted(cells[index])} is a spreadsheet's error value, not a label."
                raise BadRow(index, f"{problem} {self._way_out.format(quoted(cells[index]))}")
        return cells.cast(self.dtype).to_physical().fill_null(0).to_numpy()

    def code(self, label: str) -> int:
        """Return the code of a label that stands in no cell, such as a file's name."""
        return int(pl.Series([label], dtype=self.dtype).to_physical().item())

    def merge(self, codes: NDArray[Any], column: str, repeats: Floats | None = None) -> Names:
        """Join the spellings of each label under the commonest among `codes`."""
        raw = self._categories.to_series().drop_nulls()
        # Most rows of a long table have no label, and need no counting.
        given = codes > 0
        uses = np.bincount(codes[given], None if repeats is None else repeats[given], raw.len())
        key = pl.col("key")
        spellings = pl.DataFrame(
            {
                "name": spelling.tidy_labels(raw),
                "key": label_keys(raw, self.match_case),
                "uses": uses,
            }
        )
        labels = (
            spellings.filter((pl.col("uses") > 0) | (key == ""))
            .sort("uses", "name", descending=[True, False])
            .group_by("key")
            .agg(pl.col("name").unique(maintain_order=True))
            .sort(key != "", key.cast(pl.Float64, strict=False), _padded(key), key, nulls_last=True)
        )
        labels = labels[time_order(labels["key"]) or slice(None)]
        order = pl.int_range(labels.height, dtype=pl.Int32, eager=True)
        places = spellings["key"].replace_strict(labels["key"], order, default=0).to_numpy()
        merged = labels["name"].filter(labels["name"].list.len() > 1).head(3).to_list()
        notes = [
            f"In {quoted(column)}, {quoted_list(names, 4)} were read as one label"
            + ("." if self.match_case else "; --match-case keeps capitals apart.")
            for names in merged
        ]
        words = labels["key"].str.to_lowercase()
        missing = words.is_in(list(spelling.NO_LABEL))
        if self.marker:
            missing |= words.is_in(label_keys(self._format.missing).to_list())
            missing |= words.str.contains(spelling.ERROR)
        names = labels["name"].list.first().to_list()
        return Names(names, labels["key"].to_list(), places, missing.to_numpy(), notes)


def _padded(key: pl.Expr) -> pl.Expr:
    """Give every run of digits one length, so that "week 9" sorts before "week 10"."""
    zeros = key.str.replace_all("([0-9]+)", "00000000${1}")
    return zeros.str.replace_all("0*([0-9]{9})", "${1}")
