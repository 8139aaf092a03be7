"""Cells to numbers and labels, batch by batch. A reader remembers what its column has shown."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unmix._checks import Floats, plural
from unmix.tables import spelling
from unmix.tables.request import Span
from unmix.tables.spelling import label_keys, listed, quoted

_ADVICE = {
    False: "Correct it, leave out any unit, or empty the cell.",
    True: "Write the limit, as in '<0.05', or pass --limits.",
}
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_MARK_NAMES = {".": "point", ",": "comma"}


class BadCell(Exception):
    """The cell at `index` of a batch cannot be used. The text goes on from "row 3, column 'x':"."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


@dataclass
class Numbers:
    """Reads a column of numbers. Missing ones become NaN.

    Attributes
    ----------
    decimal : str or None
        The decimal mark, if the user has given it.
    floor, ceiling : float or None
        The detection limits that the user has given. The lower stands for words such as "ND".
    marks : set of str
        The decimal marks that the column's own cells have proved.
    context : set of str
        Those that the rest of the file suggests, for a column whose own cells prove nothing.
    low, high : float or None
        The largest limit written as "<0.05", and the smallest written as ">4".
    """

    decimal: str | None = None
    floor: float | None = None
    ceiling: float | None = None
    non_negative: bool = False
    whole: bool = False
    marks: set[str] = field(default_factory=set)
    context: set[str] = field(default_factory=set)
    low: float | None = None
    high: float | None = None
    beyond: Counter[str] = field(default_factory=Counter)
    used_commas: bool = False

    def start_file(self, marks: set[str], context: set[str]) -> None:
        """Take the decimal marks seen at the top of a new file."""
        self.marks, self.context = marks, context

    @property
    def mark(self) -> str | None:
        """The mark by which "1.234" and "1,234" are read, if that is settled."""
        marks = {self.decimal} if self.decimal else self.marks or self.context
        return next(iter(marks)) if len(marks) == 1 else None

    @property
    def plain(self) -> bool:
        """Whether "1.234" means what it does to a program."""
        return self.mark == "." or not (self.decimal or self.marks or self.context)

    @property
    def span(self) -> Span:
        """The detection limits: the tighter of those given and those written in cells."""
        low, high = _given([self.floor, self.low]), _given([self.ceiling, self.high])
        return max(low, default=None), min(high, default=None)

    def read(self, cells: pl.Series) -> Floats:
        """Return the numbers of a batch."""
        values = (self._from_text(cells) if cells.dtype == pl.String else cells).to_numpy()
        checks = [(np.isinf(values), "is infinite. Correct or empty the cell.")]
        if self.non_negative:
            checks.append((values < 0, "is negative; weights and counts must be 0 or more."))
        if self.whole:
            checks.append((values % 1 > 0, "is not a whole number, as a count must be."))
        for bad, problem in checks:
            if bad.any():
                raise BadCell(int(bad.argmax()), f"{values[bad.argmax()]:g} {problem}")
        return values

    def _from_text(self, cells: pl.Series) -> pl.Series:
        """Convert in bulk what is plainly written, and look closely at the rest."""
        if self.plain:
            values = cells.cast(pl.Float64, strict=False)
        elif self.mark == ",":
            # A point may mark thousands, so it is made to fail here.
            swapped = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
            values = swapped.cast(pl.Float64, strict=False)
            self.used_commas |= bool(cells.str.contains(",", literal=True).any())
        else:
            values = cells.cast(pl.Int64, strict=False).cast(pl.Float64)
        rest = (values.is_null() & cells.is_not_null()).arg_true()
        if rest.is_empty():
            return values
        try:
            return values.scatter(rest, self._closely(cells.gather(rest)))
        except BadCell as error:
            raise BadCell(rest[error.index], str(error)) from None

    def _closely(self, cells: pl.Series) -> pl.Series:
        text = cells.str.normalize("NFKC").str.strip_chars(" \t\r\n\0\u200b\ufeff")
        words = text.str.to_lowercase()
        bare = text.str.replace(spelling.LIMIT_SIGN, "").str.replace_all("−", "-", literal=True)
        point, comma = (bare.str.contains(p) for p in (spelling.WITH_POINT, spelling.WITH_COMMA))
        undetected = words.is_in(list(spelling.NOT_DETECTED))
        known = point | comma | words.is_in(list(spelling.NO_NUMBER))
        if (bad := ~known if self.floor is None else ~(known | undetected)).any():
            index = bad.arg_true()[0]
            advice = _ADVICE[bool(undetected[index])]
            raise BadCell(index, f"{quoted(cells[index])} is not a number. {advice}")
        by_comma = self._choose_marks(cells, bare, point, comma)
        self.used_commas |= bool((by_comma & bare.str.contains("[.,]")).any())
        as_comma = bare.str.replace_all("[. '’]", "").str.replace(",", ".", literal=True)
        written = as_comma.zip_with(by_comma, bare.str.replace_all("[, '’]", ""))
        values = written.cast(pl.Float64, strict=False)
        if undetected.any():
            values = values.scatter(undetected.arg_true(), self.floor)
        self._note_limits(
            values.filter(text.str.contains("^[<≤]") | undetected),
            values.filter(text.str.contains("^[>≥]")),
        )
        return values

    def _choose_marks(
        self, cells: pl.Series, bare: pl.Series, point: pl.Series, comma: pl.Series
    ) -> pl.Series:
        """Return which cells have a decimal comma."""
        # An exponent may mark a number that a workbook stored, which says nothing about its text.
        proofs = {".": point & ~comma & ~bare.str.contains("e"), ",": comma & ~point}
        self.marks = self.marks | {mark for mark, proof in proofs.items() if proof.any()}
        if self.mark is not None:
            return comma if self.mark == "," else proofs[","]
        doubtful = point & comma & bare.str.contains("," if self.plain else "[.,]")
        if doubtful.any():
            index = doubtful.arg_true()[0]
            mark = _MARK_NAMES["," if "," in bare[index] else "."]
            raise BadCell(
                index,
                f"the {mark} in {quoted(cells[index])} could mark decimals or thousands. "
                "Pass --decimal point or --decimal comma.",
            )
        return proofs[","]

    def _note_limits(self, below: pl.Series, above: pl.Series) -> None:
        self.beyond.update({"below": below.len(), "above": above.len()})
        self.low = max(_given([self.low, below.max()]), default=None)
        self.high = min(_given([self.high, above.min()]), default=None)

    def notes(self, column: str) -> list[str]:
        """Say what was unusual about the column."""
        notes = [f"{quoted(column)} has decimal commas."] if self.used_commas else []
        for side, limit in (("below", self.low), ("above", self.high)):
            if limit is not None:
                cells = plural(self.beyond[side], "cell")
                notes.append(f"{quoted(column)} has {cells} {side} a detection limit of {limit:g}.")
        return notes


def _given(values: Iterable[Any]) -> list[float]:
    return [value for value in values if value is not None]


class Texts:
    """Reads a column as it was written. Empty cells become None."""

    def read(self, cells: pl.Series) -> NDArray[np.object_]:
        """Return the text of a batch."""
        return cells.to_numpy()


@dataclass(frozen=True)
class Names:
    """The distinct labels of a column, in natural order, and each raw code's place among them."""

    names: list[str]
    keys: list[str]
    places: NDArray[np.int32]
    notes: list[str]

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        """Whether each label is empty, or says that there is none."""
        return np.array([key.lower() in spelling.NO_LABEL for key in self.keys])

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

    `only_words` says that the column was taken for labels because no number was seen at its top.
    """

    def __init__(self, match_case: bool, only_words: bool = False) -> None:
        self.match_case, self.only_words = match_case, only_words
        self._categories = pl.Categories.random()
        self.dtype = pl.Categorical(self._categories)
        # Polars forgets the categories when no column holds them any longer.
        self._keeper = pl.Series([""], dtype=self.dtype)

    def read(self, cells: pl.Series) -> NDArray[np.uint32]:
        """Return a code for each spelling in a batch of `dtype`."""
        return cells.to_physical().fill_null(0).to_numpy()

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
            spellings.sort("uses", "name", descending=[True, False])
            .group_by("key")
            .agg(pl.col("name").unique(maintain_order=True))
            .sort(key != "", key.cast(pl.Float64, strict=False), _padded(key), key, nulls_last=True)
        )
        labels = _by_date(labels)
        order = pl.int_range(labels.height, dtype=pl.Int32, eager=True)
        places = spellings["key"].replace_strict(labels["key"], order, default=0).to_numpy()
        merged = labels["name"].filter(labels["name"].list.len() > 1).head(3).to_list()
        notes = [
            f"In {quoted(column)}, {listed(names, 4)} were read as one label"
            + ("." if self.match_case else "; --match-case keeps capitals apart.")
            for names in merged
        ]
        return Names(labels["name"].list.first().to_list(), labels["key"].to_list(), places, notes)


def _by_date(labels: pl.DataFrame) -> pl.DataFrame:
    """Put labels in order of time if they are all dates, and day and month cannot be mistaken."""
    keys = labels["key"]
    if not keys.str.contains(r"^$|^[0-9]{1,2}[./ -]\w+[./ -][0-9]{2,4}$").all():
        return labels
    plain = keys.str.replace_all("[./-]", " ")
    orders = set()
    for form in ("%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y"):
        dates = plain.str.to_date(form, strict=False)
        if dates.null_count() == (keys == "").sum():
            orders.add(tuple(dates.arg_sort()))
    return labels[list(orders.pop())] if len(orders) == 1 else labels


def _padded(key: pl.Expr) -> pl.Expr:
    """Give every run of digits one length, so that "week 9" sorts before "week 10"."""
    zeros = key.str.replace_all("([0-9]+)", "00000000${1}")
    return zeros.str.replace_all("0*([0-9]{9})", "${1}")
