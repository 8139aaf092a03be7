"""Which rows below the header are data. The others are set aside and counted, or refused."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from unmix._checks import Floats, plural
from unmix.tables import spelling
from unmix.tables.grid import SURPLUS, BadRow, Block, Grid
from unmix.tables.layout import TableLayout
from unmix.tables.separators import SPACES
from unmix.tables.spelling import quoted
from unmix.tables.statistics import Mask, StatisticRows, signs

_REMARK = r"(?i)^(?:\*|```|(?:notes?|source)\b)"
# These are remarks whatever follows: another kind of comment, a rule, or a setting such as "Gain:".
_NO_DATA = r"^(?://|% \S+\s|[-=:+]{3,}$|\pL[^:]*:$)"
_SENTENCE = r"^\S+(?:\s+\S+){3}"
_STARTS_AS_NUMBER = r"^[<>≤≥~=\s]*[-+−]?[.,]?[0-9]"
_MOST_NOTED = 5


@dataclass
class Screen:
    """Looks for comments, repeated headers, remarks, statistics and rows of another width.

    Attributes
    ----------
    used, measured, worded : collection of int
        The columns that are read; those of them that are read as numbers; and those whose words
        or times are measurements.
    numeric : collection of int
        The columns that hold numbers at their top.
    kept : mapping
        For each shown column, the words in lower case that the user has named as data.
    ragged : bool
        Whether columns are expected to differ in length.
    """

    grid: Grid
    layout: TableLayout
    used: Collection[int]
    measured: Collection[int]
    worded: Collection[int]
    numeric: Collection[int]
    kept: Mapping[int, set[str]]
    ragged: bool
    skipped: Counter[str] = field(default_factory=Counter)
    _statistics: list[int] = field(default_factory=list)
    # How many rows have shown each habit of writing empty cells at the end.
    _habits: Counter[str] = field(default_factory=Counter)

    @property
    def signs(self) -> set[str]:
        """Strings, one of which is in any row of full width that is not data."""
        longest = max(self.layout.names, key=len)
        header = (
            longest if len(longest) > 2 else (self.grid.separator or "").join(self.layout.names)
        )
        return (
            signs()
            | {"#", "//", "Err:"}
            | ({header, header.lower(), header.upper(), header.title()} if longest else set())
        )

    @property
    def notes(self) -> list[str]:
        """Say which rows were taken for statistics."""
        if not (rows := self._statistics):
            return []
        some = ", ".join(map(str, rows[:_MOST_NOTED])) + (", ..." if rows[_MOST_NOTED:] else "")
        where = f"row{'s' * (len(rows) > 1)} {some} of {self.grid.name}"
        return [f"Totals and other statistics were left out, in {where}; --keep WORD reads them."]

    def aside(self, block: Block, row: int, before: Floats | None) -> Mask:
        """Return which rows of a block are not data. `row` is the number of its first.

        See `StatisticRows.find` for `before`.
        """
        trimmed = pl.col(pl.String).str.strip_chars(spelling.UNSEEN + "\x1a").replace("", None)
        text = block.cells.with_columns(trimmed, pl.selectors.temporal().to_physical())
        filled = text.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        lead = text.select(pl.coalesce(map(_as_words, text))).to_series()
        width = len(self.layout.names)
        fields = np.full(len(lead), width) if block.fields is None else block.fields
        aside = np.zeros(len(lead), bool)

        def set_aside(rows: Mask, reason: str) -> None:
            self.skipped[reason] += int((rows & ~aside).sum())
            aside[rows] = True

        set_aside(self._headers(text, lead), "a repeated header")
        set_aside(self._comments(text, fields, aside), "comments")
        cells = text.drop(SURPLUS, strict=False)
        measured = [str(index) for index in sorted(self.measured)]
        kept = {str(index): words for index, words in self.kept.items()}
        remarks = self._remarks(text, lead, filled, fields)
        statistics = StatisticRows(cells, (filled > 0) & ~aside & ~remarks, measured, kept).find(
            before
        )
        data = (filled > 0) & ~(aside | remarks | statistics)
        below = np.arange(len(data)) > np.flatnonzero(data).max(initial=-1)
        for rows, what in ((statistics, "totals"), (remarks, "remarks")):
            set_aside(rows & below, f"{what} below the table")
            set_aside(rows, f"{what} within the table")
        self._statistics += (row + np.flatnonzero(statistics)[: _MOST_NOTED + 1]).tolist()
        if block.fields is not None:
            self._require_even(text, np.where(data, fields, 0))
        return aside

    def _headers(self, text: pl.DataFrame, lead: pl.Series) -> Mask:
        """Find the header where it is repeated, with the title above it and the units below."""
        layout, found = self.layout, np.zeros(text.height, bool)
        names = {
            c: layout.names[int(c)] for c in text.columns if c != SURPLUS and layout.names[int(c)]
        }
        if layout.header is None or sum(2 - spelling.is_number(n) for n in names.values()) < 2:
            return found
        rows = np.arange(text.height)
        for column, name in names.items():
            if text[column].dtype.is_numeric() and not spelling.is_number(name):
                return found
            cells = text[column].gather(rows).cast(pl.String).str.to_lowercase()
            rows = rows[_mask(cells == name.lower())]
        if not self.numeric and len(rows) > max(2, text.height / 20):
            raise BadRow(
                rows[0], " repeats the header, as many do. If there is none, pass --header-row 0."
            )

        def key(cell: str | None) -> str:
            return re.sub(r"[0-9\s]", "", cell or "")

        titles = {key(next(filter(None, row), "")) for row in self.grid.head[: layout.header]} - {
            ""
        }
        for row in rows.tolist():
            found[row] = True
            if layout.start > layout.header + 1 and row + 1 < text.height:
                units = map(str.strip, self.grid.head[layout.header + 1])
                found[row + 1] = lead[row + 1] == next(filter(None, units))
            # A title differs from the first in its numbers at most, as "Plate 2" does.
            for above in range(row - 1, max(row - layout.header, 0) - 1, -1):
                if lead[above] is not None and key(lead[above]) not in titles:
                    break
                found[above] = True
        return found

    def _comments(self, text: pl.DataFrame, fields: np.ndarray, aside: Mask) -> Mask:
        """Find rows that open with "#", unless that is how the first column is written."""
        first = text.get_column("0", default=None)
        if first is None or first.dtype != pl.String or self.grid.names is not None:
            return np.zeros(text.height, bool)
        hashed = _mask(first.str.starts_with("#")) & ~aside
        if not hashed.any():
            return hashed
        words = first.str.to_lowercase()
        hashed &= ~_mask(words.str.contains(spelling.ERROR) | words.is_in(list(self.kept[0])))
        others = text.select(
            pl.any_horizontal(pl.all().exclude("0").is_not_null(), False)
        ).to_series()
        whole = (fields == len(self.layout.names)) & (_mask(others) | (0 in self.worded))
        if "#" in self.kept[0] or 2 * (hashed & whole).sum() > first.count():
            return hashed & ~whole
        for row in np.flatnonzero(hashed & whole & ~_mask(first.str.contains(spelling.COMMENT)))[
            :1
        ]:
            raise BadRow(
                row,
                f": {quoted(first[int(row)])} could be data, or open a comment. Pass --keep '#' "
                "if such rows are data; if not, put a space after the '#'.",
            )
        return hashed

    def _remarks(
        self, text: pl.DataFrame, lead: pl.Series, filled: np.ndarray, fields: np.ndarray
    ) -> Mask:
        """Find rows with one cell of words, where no measurement can be meant."""
        found, width = np.zeros(text.height, bool), len(self.layout.names)
        suspect = (filled == 1) | (fields != width) | _mask(lead.str.contains(_REMARK))
        for name in set(map(str, self.measured)).intersection(text.columns):
            suspect &= ~_mask(_as_words(text[name]).str.contains(_STARTS_AS_NUMBER))
        rows, no_data = np.flatnonzero(suspect), _mask(lead.str.contains(_NO_DATA))
        no_data[no_data] = ~_mask(lead.filter(no_data).str.to_lowercase().is_in(list(self.kept[0])))
        some, lead = text[rows], lead.gather(rows)

        def holds(columns: Collection[int], pattern: str) -> Mask:
            cells = (_as_words(some[str(i)]) for i in columns if str(i) in some.columns)
            return np.any(
                [_mask(c.str.contains(pattern)) for c in cells] or [np.zeros(len(rows), bool)],
                axis=0,
            )

        lone, odd = filled[rows] == 1, fields[rows] != width
        sentence = _mask(lead.str.contains(_SENTENCE)) & (width > 1)
        # A row of another width may be a title such as "Plate 2", or a sentence cut at its spaces.
        title = odd & (lone | (self.grid.separator == SPACES)) & (filled[rows] > 0)
        title &= ~holds(self.kept, _STARTS_AS_NUMBER) & ~(lone & holds(self.measured, "."))
        remark = _mask(lead.str.contains(_REMARK)) | sentence | title
        found[rows] = remark & ~holds(self.worded, ".")
        return found | (no_data if 2 * no_data.sum() < text.height else False)

    def _require_even(self, text: pl.DataFrame, fields: np.ndarray) -> None:
        """Refuse a row of another width, unless the file has a habit that explains it.

        `fields` is 0 for rows that are not data.
        """
        width = len(self.layout.names)
        short, long = (fields > 0) & (fields < width), fields > width
        ends_empty = _mask(text[str(width - 1)].is_null())
        self._habits.update(
            short=int(short.sum()), written=int((ends_empty & (fields == width)).sum())
        )
        if self.grid.separator == SPACES:
            for row in np.flatnonzero(short | long)[:1]:
                raise BadRow(
                    row,
                    f" does not have {width} fields parted by spaces. Write NA for a missing value "
                    "and put quotes around text with spaces, or pass --separator.",
                )
        # A cell that was cut in two pushes only an empty last cell past the end unseen.
        spilled = long & (_mask(text[SURPLUS].is_not_null()) | bool(self._habits["written"]))
        for row in np.flatnonzero(spilled)[:1]:
            raise BadRow(
                row,
                f" has more fields than the table's {width}. Put quotes around a cell with "
                f"{self.grid.separator!r}, or pass --separator or --header-row.",
            )
        for count in np.unique(fields[short]).tolist():
            rows = np.flatnonzero(fields == count)
            for row in rows[~self._is_trimmed(text, rows, count, ends_empty[fields > 0])][:1]:
                raise BadRow(
                    row,
                    f" has {plural(count, 'field')} where the table has {width}, and nothing shows "
                    f"which is missing. Write a {self.grid.separator!r} for each empty cell.",
                )

    def _is_trimmed(
        self, text: pl.DataFrame, rows: np.ndarray, count: int, ends_empty: Mask
    ) -> Mask:
        """Tell which rows of `count` fields seem to lack only empty cells at their end."""
        lacks_used = count <= max(self.used)
        if lacks_used and self._habits["written"] and not self.ragged:
            return np.zeros(len(rows), bool)
        usual = (
            self._habits["short"] > 1 or self.ragged or (not lacks_used and ends_empty.mean() > 0.5)
        )
        last = str(count - 1)
        if not usual or last not in text.columns or count - 1 in self.measured:
            return np.full(len(rows), usual)
        # Its last cell must be of the kind that its column holds.
        cells = text[last].gather(rows)
        fits = cells.str.contains(_STARTS_AS_NUMBER) == (count - 1 in self.numeric)
        return _mask(fits | cells.is_null() | spelling.are_absent(cells, spelling.NOT_DETECTED))


def _as_words(cells: pl.Series) -> pl.Series:
    """Return cells as text. Which number one holds is no matter, and is slow to write out."""
    if not cells.dtype.is_numeric():
        return cells.cast(pl.String)
    digit = pl.when(cells.is_not_null()).then(pl.lit("0"))
    return pl.select(digit.alias(cells.name)).to_series()


def _mask(truths: pl.Series) -> Mask:
    return truths.fill_null(False).to_numpy(writable=True)
