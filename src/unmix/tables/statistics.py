"""Rows that hold a total, a mean or another statistic of other rows.

A word such as "Total" makes a row a suspect. It is a statistic if its number adds up, if it closes
the table, or if the word stands among identifiers. It is data if the word is one of a column's
usual categories, or part of a name. Anything between is refused. The last rows of a table need no
such word, if their numbers are the sum, mean or spread of those above.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unmix._checks import Floats
from unmix.tables.grid import BadRow
from unmix.tables.spelling import quoted

_TOTALS = (
    *("total", "totals", "totale", "totaal", "totalt", "subtotal", "sum", "summe", "summa", "suma"),
    *("somme", "soma", "gesamt", "итого", "tổng", "合計", "合计"),
)
_OTHERS = (
    *("mean", "average", "avg", "mittelwert", "moyenne", "promedio", "median", "stdev", "std dev"),
    *("standard deviation", "standard error", "variance", "cut off", "cutoff", "threshold"),
)
_WORD = "|".join(word.replace(" ", r"[-. ]{0,2}") for word in _TOTALS + _OTHERS)
# These can also be names, so they count only if they add up or stand beside one of the above.
_WEAK = r"min|max|minimum|maximum|range|count|n|s\.?d|std|var|se|sem|iqr|%? ?(?:cv|rsd)|all|overall"
_WEAK += r"|(?:25|50|75)%"
_SUSPECT = rf"(?:^|[\W_])({_WORD})(?:[\W_]|$)"
STATISTIC = rf"^(?:grand |sub.)?(?:{_WORD})(?: cộng)?\W*$"
_LONGEST = 60  # A longer cell is prose.
# A number adds up if it is this many standard deviations or fewer from the sum or the mean.
_TOLERANCE = 0.05
# A word is a category if it fills so many rows, and such a part of all.
_USUAL_ROWS, _USUAL_PART = 4, 0.05

# Statistics without a telling name are looked for in so many rows at the end.
_CLOSING_ROWS = 8

Mask = NDArray[np.bool_]


def signs() -> set[str]:
    """Return a few short strings, one of which is in every cell that makes a row a suspect."""
    words = [word.split()[0] for word in _TOTALS + _OTHERS]
    stems = {word[1:5] if len(word) > 4 else word for word in words}
    whole = {word.title() for word in words if len(word) <= 4}
    found = whole | stems | {stem.upper() for stem in stems}
    return {sign for sign in found if not any(other in sign for other in found - {sign})}


class StatisticRows:
    """Finds the statistics among the rows of a block.

    Parameters
    ----------
    text : DataFrame
        The cells, trimmed, with null for an empty one.
    live : ndarray
        Which rows are not empty, and not yet set aside.
    measured : sequence of str
        The columns that are read as numbers.
    kept : mapping
        The words that the user has named as data, by column.
    """

    def __init__(
        self, text: pl.DataFrame, live: Mask, measured: Sequence[str], kept: Mapping[str, set[str]]
    ) -> None:
        self._text, self._measured, self._kept = text, measured, kept
        self._suspects: list[tuple[str, str, NDArray[np.intp]]] = []
        self._weak: dict[str, Mask] = {}
        self._live, self._ordinary = live, live.copy()
        for name, dtype in text.schema.items():
            if dtype == pl.String and (name not in measured or name == text.columns[0]):
                self._suspects += self._search(name)

    def _search(self, name: str) -> Iterator[tuple[str, str, NDArray[np.intp]]]:
        """Yield the column, the word and the rows of each kind of suspect in a column."""
        cells = self._text[name]
        found = cells.str.contains(f"(?i){_WORD}|^(?:{_WEAK})(?:\\W|$)") & (
            cells.str.len_chars() <= _LONGEST
        )
        rows = np.flatnonzero(found.fill_null(False).to_numpy() & self._live)
        if not len(rows):
            return
        words = cells.gather(rows).str.to_lowercase()
        keys, kept = words.str.extract(_SUSPECT), list(self._kept[name])
        free = ~(words.is_in(kept) | keys.is_in(kept).fill_null(False))
        weak = free & keys.is_null() & words.str.contains(rf"^(?:{_WEAK})(?:\W*$| [(a-z])")
        self._weak[name] = np.zeros(len(cells), bool)
        self._weak[name][rows[weak.to_numpy()]] = True
        table = pl.DataFrame({"key": keys, "exact": words.str.contains(STATISTIC), "row": rows})
        groups = table.filter(free).drop_nulls().group_by("key", "exact", maintain_order=True).all()
        for key, _, own in groups.rows():
            self._ordinary[own] = False
            yield name, key, np.array(own)

    def find(self, before: Floats | None) -> Mask:
        """Return which rows are statistics. Raise BadRow at one that may or may not be.

        For a table's last block, `before` has the sums of the measured columns in the others.
        """
        found = np.zeros(len(self._live), bool)
        beside = {name: self._beside(name) for name, _, _ in self._suspects}
        for runs in beside.values():
            self._ordinary &= runs == 0
        doubts = []
        for name, word, rows in self._suspects:
            verdict = self._judge(name, word, rows)
            if verdict:
                found[rows] = True
                found |= np.isin(beside[name], beside[name][rows])
            elif verdict is None:
                doubts.append((name, word, rows))
        for name, word, rows in doubts:
            for row in rows[~found[rows]][:1]:
                raise BadRow(
                    row,
                    f": {quoted(self._text[name][int(row)])} looks like a total, mean or other "
                    "statistic of other rows. Delete such rows or, if they are data, pass --keep "
                    f"{quoted(word)}.",
                )
        if before is not None and self._measured:
            found[self._closing_total(self._live & ~found, before)] = True
            found[self._closing_statistics(self._live & ~found, not before.any())] = True
        return found

    def _beside(self, name: str) -> NDArray[np.intp]:
        """Give a number to each run of rows with a suspect and weak words. Other rows get 0."""
        strong = np.zeros(len(self._live), bool)
        strong[np.concatenate([rows for own, _, rows in self._suspects if own == name])] = True

        def runs_with(weak: Mask) -> NDArray[np.intp]:
            runs = (1 + np.cumsum(self._live & ~(strong | weak))) * (strong | weak)
            return runs * np.isin(runs, runs[strong])

        # A word that also stands elsewhere, as the region SE may, is a category.
        weak, cells = self._weak[name], self._text[name]
        elsewhere = cells.filter(weak & (runs_with(weak) == 0)).unique().to_list()
        return runs_with(weak & ~cells.is_in(elsewhere).fill_null(False).to_numpy())

    def _judge(self, name: str, word: str, rows: NDArray[np.intp]) -> bool | None:
        """Tell whether the rows with a word are statistics. None means that it is in doubt."""
        if self._adds_up(rows, word in _TOTALS):
            return True
        ordinary = np.flatnonzero(self._ordinary)
        others = self._text[name].gather(ordinary).drop_nulls()
        sparse = 2 * len(others) < len(ordinary)
        if sparse and self._measured and int(name) > int(self._measured[0]):
            return False  # a note, or a small table at the side
        exact = re.match(STATISTIC, self._text[name][int(rows[0])].lower())
        coded = 2 * others.str.contains("[0-9]").sum() > len(others)
        if exact and len(others) and (coded or 2 * others.n_unique() > len(others)):
            return True
        # The rows lack a cell that all others have.
        gappy = any(
            column.gather(rows).null_count() == len(rows)
            and not column.gather(ordinary).has_nulls()
            for column in self._text
            if column.name not in self._measured
        )
        if len(rows) >= max(_USUAL_ROWS, _USUAL_PART * len(ordinary)):
            return None if gappy or not len(others) else False
        if gappy or not len(ordinary) or rows[0] > ordinary[-1]:
            return True
        return None if exact or coded or sparse else False

    @cached_property
    def _values(self) -> Floats:
        """The measured columns, read roughly: a row for each."""
        columns = (self._text[name] for name in self._measured)
        numbers = (
            c.str.replace(",", ".", literal=True) if c.dtype == pl.String else c for c in columns
        )
        values = np.array([c.cast(pl.Float64, strict=False).to_numpy() for c in numbers])
        # Sums of larger numbers could overflow.
        return np.where(abs(values) < 1e100, values, np.nan)

    def _adds_up(self, rows: NDArray[np.intp], summed: bool) -> bool:
        """Tell whether the rows hold the sum, or the mean, of their block or of all rows above."""
        if not self._measured:
            return False
        values = self._values[0]
        counted = self._ordinary & ~np.isnan(values)
        if counted.sum() < 2:
            return False
        sums, counts = (np.append(0, np.cumsum(x)) for x in (np.where(counted, values, 0), counted))
        opens = self._ordinary & ~np.roll(self._ordinary, 1)
        starts = np.maximum.accumulate(opens * np.arange(len(opens)))[rows]
        right = np.zeros(len(rows), bool)
        for start in (starts, 0):
            total, count = sums[rows] - sums[start], counts[rows] - counts[start]
            expected = total if summed else total / np.maximum(count, 1)
            right |= (count > 1) & (
                abs(values[rows] - expected) < _TOLERANCE * values[counted].std()
            )
        return bool(right.mean() > 0.75)

    def _closing_total(self, rows: Mask, before: Floats) -> list[int]:
        """Return the last row if it is the sum of the others, whatever it is called."""
        places = np.flatnonzero(rows & ~np.isnan(self._values).all(axis=0))
        if len(places) < 3:
            return []
        last, above = self._values[:, places[-1]], np.nan_to_num(self._values[:, places[:-1]])
        agree = abs(last - before - above.sum(axis=1)) <= _TOLERANCE * above.std(axis=1)
        # Some small whole numbers add up by chance.
        telling = len(places) > 5 and (last > 2 * abs(above).max(axis=1)).all()
        words = [cell for cell in self._text.row(int(places[-1])) if isinstance(cell, str)]
        named = any(weak[places[-1]] for weak in self._weak.values())
        margin = len(self._measured) > 2 and any(word.isalpha() for word in words) and last.all()
        if not (agree.all() and (telling or named or margin)):
            return []
        return [] if self._is_kept(places[-1]) else [int(places[-1])]

    def _is_kept(self, row: int) -> bool:
        cells = {name: cell for name, cell in self._text.row(int(row), named=True).items() if cell}
        return any(str(cell).lower() in self._kept[name] for name, cell in cells.items())

    def _closing_statistics(self, rows: Mask, whole_table: bool) -> NDArray[np.intp]:
        """Return the last rows if each is a statistic of those above, by its name or its value."""
        places = np.flatnonzero(rows & ~np.isnan(self._values).all(axis=0))
        for count in range(min(_CLOSING_ROWS, len(places) - 5), 0, -1):
            above, closing = places[:-count], places[-count:]
            if all(self._closes(row, above, whole_table) for row in closing[::-1]):
                return closing
        return places[:0]

    def _closes(self, row: int, above: NDArray[np.intp], whole_table: bool) -> bool:
        if self._is_kept(row):
            return False
        names = [
            name for name, weak in self._weak.items() if weak[row] and weak.sum() <= _CLOSING_ROWS
        ]
        for name in names:
            others = self._text[name].gather(above).unique()
            coded = others.str.contains("[0-9]").sum() > len(above) / 2
            if coded and self._text[name][int(row)].lower() != "max":
                return True
        if not whole_table:
            return False
        nameless = any(
            column[int(row)] is None and not column.gather(above).has_nulls()
            for column in self._text
            if column.name not in self._measured
        )
        # In a table of one column, the name stands in the row above.
        named = bool(names) or (
            self._text.width == 1 and self._live[row - 1] > self._ordinary[row - 1]
        )
        columns = (column for column in self._values if not np.isnan(column[row]))
        return all(_is_statistic(c[row], c[above], named, nameless) for c in columns)


def _is_statistic(value: float, values: Floats, named: bool, nameless: bool) -> bool:
    """Tell whether a value is the mean or spread of others, to the digits that it has.

    Unless its row is `named` or `nameless` among rows with names, chance is ruled out by its having
    more digits than any of them.
    """
    values = values[~np.isnan(values)]
    digits = next((n for n in range(12) if round(value, n) == value), 12)
    finer = digits > 0 and bool((values.round(digits - 1) == values).all())
    if len(values) < 3 or not (named or nameless or finer):
        return False
    spread = values.std(ddof=1)
    statistics = [values.mean(), spread, values.std(), spread / np.sqrt(len(values))]
    if named:
        statistics += [len(values), values.min(), values.max(), spread**2]
    tolerance = min(0.501 * 10.0**-digits + 1e-12 * abs(value), _TOLERANCE * spread)
    return bool((abs(np.subtract(statistics, value)) < tolerance).any())
