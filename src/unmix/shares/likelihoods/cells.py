"""Cells of the markers, cut on the references, in which rows are counted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows
from unmix.scores.reading import Reading, margins

CELLS = 12
SLICES = 16  # of a cell
_JOINED = 4  # slices of log odds, which unlike bins would each hold rows
_CELLS_A_GROUP = 3
_REFERENCES_A_CELL = 6
_MOST_CATEGORIES = 24
_NO_BINS = np.zeros(0, dtype=bool)
_FARTHEST = 1e3  # margin of log odds


def cell_count(references: float, groups: int) -> int:
    """Return how many cells to cut: a multiple of the groups, so that none spans a gap."""
    count = min(references / _REFERENCES_A_CELL, max(CELLS, _CELLS_A_GROUP * groups))
    return groups * max(round(count / groups), 2)


def mid_ranks(position: Floats, weight: Floats) -> Floats:
    """Return the weight below each row plus half of that tied with it; the weights sum to 1."""
    index = np.unique(position, return_inverse=True)[1]
    mass = np.bincount(index, weight)
    return (mass.cumsum() - mass / 2)[index]


@dataclass(frozen=True)
class Partition:
    """Ranges of a position that hold equal parts of the references, or single categories.

    The position is the bin of one numeric marker; the log odds of two groups; or, with more, the
    likeliest group and then its margin over the next.
    """

    kind: Literal["bins", "categories", "logits"]
    edges: Floats  # between the ranges of the position
    codes: Ints  # of the ranges, alike in every batch: a cell's code times `SLICES`, plus a slice's
    run: int  # so many cells in a row are neighbours on one axis
    empty: NDArray[np.bool_]  # which bins hold no reference

    @classmethod
    def cut(cls, references: Rows, reading: Reading, count: int, categorical: bool) -> Partition:
        """Cut about `count` cells from the pooled references, in which each group has weight 1."""
        if categorical:
            mass = np.bincount(references.values[:, 0].astype(np.intp), references.weight)
            common = mass > np.sort(np.append(mass, np.zeros(_MOST_CATEGORIES)))[-_MOST_CATEGORIES]
            codes = np.append(np.where(common, np.arange(len(mass)) + 1, 0), 0)
            return cls(
                "categories",
                np.arange(0.5, len(mass), dtype=np.float64),
                codes * SLICES,
                1,
                _NO_BINS,
            )
        weight, run, empty = references.weight, count, _NO_BINS
        if reading.index is not None:
            mass = np.bincount(reading.index, weight, len(reading.logits))
            empty = mass == 0
            values, mass = np.flatnonzero(mass).astype(np.float64), mass[~empty]
        else:
            if reading.logits.shape[1] > 2:
                likeliest, run = reading.logits.argmax(axis=1), count // reading.logits.shape[1]
                weight = weight / np.bincount(likeliest, weight)[likeliest]
            values, index = np.unique(_position(reading.logits), return_inverse=True)
            mass = np.bincount(index, weight)
        mass = mass / weight.sum()
        # A rank that falls on a cut goes to the outer cell, whichever way the position runs.
        offset = ((mass.cumsum() - mass / 2 - 0.5) * count * SLICES).round(9) * (1 + 1e-12)
        codes = np.floor(count * SLICES / 2 + offset).astype(np.intp)
        if reading.index is None:
            codes = codes // _JOINED * _JOINED + _JOINED // 2
        steps = np.flatnonzero(np.diff(codes))
        kind: Literal["bins", "logits"] = "logits" if reading.index is None else "bins"
        return cls(
            kind, (values[steps] + values[steps + 1]) / 2, codes[np.append(steps, -1)], run, empty
        )

    def of(self, values: Floats, reading: Reading) -> Ints:
        """Return the code of each entry of a reading."""
        if self.kind == "logits":
            return self.codes[self.edges.searchsorted(_position(reading.logits))]
        position = np.arange(len(reading.logits)) if self.kind == "bins" else values[:, 0]
        return self.codes[self.edges.searchsorted(position)]

    def cuts(self) -> Floats:
        """Return the edges that part whole cells."""
        return self.edges[np.diff(self.codes // SLICES) > 0]

    def hats(self, codes: Ints) -> Floats:
        """Return, for some slices, functions that peak in one cell and fade over its neighbours."""
        first = codes // (SLICES * self.run) * self.run
        place = ((codes + 0.5) / SLICES - 0.5).clip(first, first + self.run - 1)
        return (1 - np.abs(place[:, None] - np.arange(place.max() + 1))).clip(0)

    def has_one_axis(self, groups: int) -> bool:
        """Tell whether all groups drift along the same axis."""
        return self.kind == "bins" or groups == 2

    def axis(self, values: Floats, logits: Floats, group: int) -> Floats:
        """Return the rows' places on the axis along which their group may drift."""
        if self.kind == "bins":
            return values[:, 0]
        return margins(logits, np.full(len(logits), 0 if logits.shape[1] == 2 else group)).round(4)


def _position(logits: Floats) -> Floats:
    # Rounding keeps rows that are alike together, whatever the order of the sums behind them.
    if logits.shape[1] == 2:
        return (logits[:, 0] - logits[:, 1]).round(4)
    likeliest = logits.argmax(axis=1)
    return 3 * _FARTHEST * likeliest + margins(logits, likeliest).clip(0, _FARTHEST).round(4)
