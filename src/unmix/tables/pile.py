"""The rows read so far: held as they are or, once they are many, summarised label by label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from unmix._codes import combinations

if TYPE_CHECKING:
    from unmix.density import Summary

# A column's option, and its place among the uses of that option.
Key: TypeAlias = tuple[str, int]
Arrays: TypeAlias = dict[Key, NDArray[Any]]

VALUE, LABEL = ("--value", 0), ("--label", 0)
WEIGHT, COUNT = ("--weight", 0), ("--count", 0)
# What a row that stands in for others has besides: how many rows of the file it stands for, how
# uneven their weights are, and the place of their summary, or -1.
REPEATS, UNEVENNESS, SUMMARY = ("repeats", 0), ("unevenness", 0), ("summary", 0)

_LARGE_GROUP = 100_000  # smaller groups are never summarised
_FOLD_ROWS = 1 << 21
_ALL_CELLS = 3 << 19  # shared among the summaries
_MOST_FOLDS = 2048  # rows of further combinations of labels are held


@dataclass
class _Fold:
    """Rows that agree in their labels, and in which of their numbers are absent or 0."""

    first: dict[Key, Any]
    rows: int = 0
    counts: float = 0.0
    summary: Summary | None = None

    def add(self, part: Arrays, max_cells: int) -> None:
        from unmix.density import Summary

        self.rows += len(part[VALUE])
        self.counts += part[COUNT].sum() if COUNT in self.first else len(part[VALUE])
        factors = {key: part[key] for key in (WEIGHT, COUNT) if key in self.first}
        measured = VALUE in self.first and part[VALUE].dtype.kind == "f"
        if measured and all(column[0] > 0 for column in factors.values()):
            design = {"weights": factors.get(WEIGHT), "counts": factors.get(COUNT)}
            new = Summary(part[VALUE], **design, max_cells=max_cells)
            self.summary = new if self.summary is None else self.summary.merge(new)

    def stand_ins(self, place: int) -> Arrays:
        """Return rows that stand for these. One will do if they hold no usable number."""
        from unmix.density.summary import stand_ins

        columns, counts = dict(self.first), np.array([self.counts])
        if self.summary is not None:
            columns[VALUE], counts, weights, unevenness = stand_ins(self.summary)
            columns[SUMMARY] = place
            if weights is not None:
                columns |= {WEIGHT: weights, UNEVENNESS: unevenness}
        if COUNT in columns:
            columns[COUNT] = counts
        columns[REPEATS] = counts * (self.rows / self.counts) if self.counts else float(self.rows)
        return {key: np.broadcast_to(column, len(counts)) for key, column in columns.items()}


class Pile:
    """Takes batches of columns: floats with NaN for an empty cell, or codes with 0 for one.

    Attributes
    ----------
    rows : int
        How many rows are held.
    summaries : list of Summary or None
        After `close`, those that the column `SUMMARY` points to.
    """

    def __init__(self) -> None:
        self.rows = 0
        self.summaries: list[Summary | None] = []
        self._held: list[tuple[int, Arrays]] = []
        self._waiting: list[tuple[int, Arrays]] = []
        self._folds: dict[frozenset[Any], _Fold] = {}
        self._sizes = Counter[int]()
        self._folding = False

    def add(self, batch: Arrays, exact_rows: int | None) -> None:
        """Take a batch. Beyond `exact_rows` rows in all, large groups are summarised."""
        self._waiting.append((len(batch[VALUE]), batch))
        self.rows += len(batch[VALUE])
        if exact_rows is not None:
            self._folding |= self.rows > exact_rows
            if self._folding and sum(rows for rows, _ in self._waiting) >= _FOLD_ROWS:
                self._fold_waiting()

    def close(self) -> None:
        """Put stand-ins in place of the rows that were summarised."""
        if self._folding:
            self._fold_waiting()
        self._held += self._waiting
        for place, fold in enumerate(self._folds.values()):
            rows = fold.stand_ins(place)
            self._held.append((len(rows[REPEATS]), rows))
            self.summaries.append(fold.summary)
        self.rows = sum(rows for rows, _ in self._held)

    def take(self, key: Key, blank: Any) -> NDArray[Any]:
        """Return a whole column, and let go of its batches. Rows that lack it have `blank`."""
        return _column(self._held, key, blank)

    def _fold_waiting(self) -> None:
        while self._waiting:
            some, rows = [], 0
            while self._waiting and rows < _FOLD_ROWS:
                some.append(self._waiting.pop(0))
                rows += some[-1][0]
            kinds = {key: column.dtype.kind for _, batch in some for key, column in batch.items()}
            batch = {key: _column(some, key, blank_of(kind == "f")) for key, kind in kinds.items()}
            rest = self._fold(batch, rows) if rows else np.arange(0)
            self._held.append((len(rest), {key: column[rest] for key, column in batch.items()}))
            self.rows -= rows - len(rest)

    def _fold(self, batch: Arrays, rows: int) -> NDArray[np.intp]:
        """Add the rows of large groups to their folds, and return the places of the others."""
        from unmix.density.summary import MAX_CELLS

        states = {key: _state(key, column) for key, column in batch.items()}
        kind, count = combinations(states.values(), rows)
        pieces: list[Any] = [slice(None)]
        if count > 1:
            order = kind.astype(np.min_scalar_type(count)).argsort(kind="stable")
            pieces = [order[a:b] for a, b in pairwise(np.append(0, np.bincount(kind).cumsum()))]
        firsts = [0] if count == 1 else [int(piece[0]) for piece in pieces]
        labels = batch[LABEL][firsts].tolist() if LABEL in batch else [0] * count
        for label, piece in zip(labels, pieces, strict=True):
            self._sizes[label] += rows if count == 1 else len(piece)
        chosen, rest = [], [np.arange(0)]
        for label, piece, first in zip(labels, pieces, firsts, strict=True):
            fold = (
                self._fold_of(batch, states, first) if self._sizes[label] > _LARGE_GROUP else None
            )
            if fold is None:
                rest.append(np.arange(rows) if count == 1 else piece)
            else:
                chosen.append((fold, piece))
        max_cells = min(_ALL_CELLS // max(len(self._folds), 1), MAX_CELLS)
        numbers = [key for key in (VALUE, WEIGHT, COUNT) if key in batch]
        for fold, piece in chosen:
            fold.add({key: batch[key][piece] for key in numbers}, max_cells)
        return np.sort(np.concatenate(rest))

    def _fold_of(self, batch: Arrays, states: Mapping[Key, Any], row: int) -> _Fold | None:
        present = {key: int(state[row]) for key, state in states.items() if state[row]}
        name = frozenset(present.items())
        if name not in self._folds and len(self._folds) < _MOST_FOLDS:
            self._folds[name] = _Fold({key: batch[key][row] for key in present})
        return self._folds.get(name)


def blank_of(is_number: bool) -> Any:
    """Return what an empty cell holds."""
    return np.float64("nan") if is_number else np.uint32(0)


def _state(key: Key, column: NDArray[Any]) -> NDArray[Any]:
    """Return what the rows of a fold must agree in. It is 0 for an empty cell."""
    if column.dtype.kind != "f":
        return column
    present = (column == column).view(np.uint8)
    return present if key == VALUE else present + (column > 0)


def _column(batches: list[tuple[int, Arrays]], key: Key, blank: Any) -> NDArray[Any]:
    return np.concatenate([batch.pop(key, np.broadcast_to(blank, rows)) for rows, batch in batches])
