"""Data of any size in a bounded number of exact values and of cells of several widths."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats
from unmix._codes import distinct
from unmix.density.summary.cells import Cells, gather, merge, power_of_two

_NOTHING = np.empty(0)
# No cell should hold over this many times its even share of the mass: a cut-off through a cell
# misplaces some of it, however narrow the cell is.
_CROWDED = 32


@dataclass(frozen=True)
class Sketch:
    """Distinct ascending `values` with their `mass`, and the other rows in `levels` of cells.

    Levels have distinct widths, ascending, and may overlap in range.
    """

    values: Floats
    mass: Floats
    levels: tuple[Cells, ...] = ()

    @property
    def size(self) -> int:
        """How many values and cells it holds."""
        return self.values.size + sum(level.index.size for level in self.levels)

    def points(self, origin: float = 0.0) -> tuple[Floats, Floats]:
        """Return the values and the cells' Gauss nodes, ascending and less `origin`."""
        parts = [(self.values - origin, self.mass), *(one.points(origin) for one in self.levels)]
        return distinct(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def scaled(self, factor: float) -> Sketch:
        """Return the sketch with every mass multiplied by a factor."""
        levels = (Cells(one.width, one.index, one.moments * factor) for one in self.levels)
        return Sketch(self.values, self.mass * factor, tuple(levels))

    def clipped(self, low: float, high: float) -> Sketch:
        """Return the sketch with what lies beyond a limit put at the limit."""
        exact, levels = [(self.values, self.mass)], []
        for level in self.levels:
            inside = (level.index * level.width >= low) & ((level.index + 1) * level.width <= high)
            levels += [level.take(inside)] if inside.any() else []
            exact += [] if inside.all() else [level.take(~inside).points()]
        values, mass = (np.concatenate(column) for column in zip(*exact, strict=True))
        if not values.size:
            return self
        return Sketch(*distinct(np.clip(values, low, high), mass), tuple(levels))

    def cells(self, width: float) -> Cells:
        """Return cells of one width. Wider ones are split by way of their Gauss nodes."""
        parts = [gather(self.values, width, self.mass)] if self.values.size else []
        for level in self.levels:
            if level.width <= width:
                parts.append(level.coarsen(width))
            else:
                origin = level.index[level.index.size // 2] * level.width
                values, mass = level.points(origin)
                split = gather(values, width, mass)
                parts.append(Cells(width, split.index + origin / width, split.moments))
        return merge(parts)


EMPTY = Sketch(_NOTHING, _NOTHING)


def of_rows(x: NDArray[Any], mass: Floats | None, most: int) -> Sketch:
    """Sketch finite rows: exactly if they are few or tied, and otherwise in one pass."""
    step = x.size // 4096 | 1
    sample = np.sort(x[::step]).astype(np.float64)
    # Ties show among scattered rows if the data are shuffled, and among neighbours if sorted.
    ties = np.count_nonzero(np.diff(sample) == 0) + np.count_nonzero(x[:-1:step] == x[1::step])
    if x.size <= most or 512 * ties > sample.size:
        return Sketch(*distinct(x, mass))
    total = x.size if mass is None else mass.sum()
    return _in_cells(x, mass, _first_width(sample, most), total * _CROWDED / most)


def _in_cells(x: NDArray[Any], mass: Floats | None, width: float, crowded: float) -> Sketch:
    """Put rows in cells, and those of crowded cells, as at a pole, in ever finer ones."""
    levels: list[Cells] = []
    for _ in range(6):
        cells = gather(x, width, mass)
        heavy = cells.mass > crowded
        if not heavy.any():
            return Sketch(_NOTHING, _NOTHING, (cells, *levels))
        levels[:0] = [] if heavy.all() else [cells.take(~heavy)]
        inside = np.isin(np.floor(np.multiply(x, 1 / width, dtype=np.float64)), cells.index[heavy])
        x, mass, width = x[inside], None if mass is None else mass[inside], width / 64
        if x.size <= 256 or width < max(math.ulp(float(np.abs(x).max())), 1e-300):
            break
    return Sketch(*distinct(x, mass), tuple(levels))


def combine(parts: Sequence[Sketch], most: int) -> Sketch:
    """Add sketches, and widen the cells that lose least until at most `most` are left."""
    tables = [part for part in parts if part.values.size] or [EMPTY]
    values, mass = tables[0].values, tables[0].mass
    if len(tables) > 1:
        values, mass = distinct(
            np.concatenate([part.values for part in tables]),
            np.concatenate([part.mass for part in tables]),
        )
    whole = Sketch(values, mass, _by_width([level for part in parts for level in part.levels]))
    if whole.size <= most:
        return whole
    levels = whole.levels
    crowded = (mass.sum() + sum(level.mass.sum() for level in levels)) * _CROWDED / most
    light = mass < crowded / 2
    # A table that takes little room stays exact.
    if values.size > most // 4:
        rest = values[light]
        width = _first_width(rest[:: rest.size // 4096 | 1], most)
        binned = _in_cells(rest, mass[light], width, crowded)
        levels = _by_width([*levels, *binned.levels])
        values, mass = values[~light], mass[~light]
        if 0 < binned.values.size <= most // 8:
            values, mass = distinct(np.append(values, binned.values), np.append(mass, binned.mass))
        elif binned.values.size:
            levels = _by_width([*levels, gather(binned.values, width, binned.mass)])
    excess = Sketch(values, mass, levels).size - most * 7 // 8
    if excess > 0:
        levels = _prune(levels, excess, most // 64, crowded)
    return Sketch(values, mass, levels)


def _first_width(sample: Floats, most: int) -> float:
    """Return a width that gives the densest tenth of a sorted sample about `most` / 100 cells."""
    values = np.unique(sample)
    tenth = max(values.size // 10, 1)
    return power_of_two((values[tenth:] - values[:-tenth]).min() * 128 / most)


def _by_width(levels: list[Cells]) -> tuple[Cells, ...]:
    widths = sorted({level.width for level in levels})
    return tuple(merge([level for level in levels if level.width == width]) for width in widths)


def _prune(levels: tuple[Cells, ...], excess: int, few: int, crowded: float) -> tuple[Cells, ...]:
    """Get rid of `excess` cells by collapsing the nodes of the binary tree that cost least.

    A node costs its mass times its width squared, so cells widen first where rows are rare. The
    mass is that of every finer level too; else a light chunk would land in cells too wide for all.
    Nodes with over `crowded` mass go last.
    """
    own = {level.width: level for level in levels}
    tree, costs, savings = [levels[0]], [np.full(levels[0].index.size, -np.inf)], []
    saved = 0
    while saved < excess or tree[-1].index.size > few:
        children = tree[-1]
        width = 2 * children.width
        present = [own[width]] if width in own else []
        nodes = merge([children.coarsen(width), *present])
        members = np.concatenate([np.floor(children.index / 2), *(one.index for one in present)])
        savings.append(np.bincount(nodes.index.searchsorted(members)) - 1)
        saved += members.size - nodes.index.size
        costs.append(np.log2(nodes.mass) + 2 * math.log2(width) + 1e4 * (nodes.mass > crowded))
        tree.append(nodes)
    offers = np.repeat(np.concatenate(costs[1:]), np.concatenate(savings))
    limit = np.partition(offers, excess - 1)[excess - 1]
    collapsed = [cost <= limit for cost in costs]
    kept = [level for level in levels if level.width > tree[-1].width]
    for height, nodes in enumerate(tree):
        stays = collapsed[height].copy()
        if height + 1 < len(tree):
            parent = tree[height + 1].index.searchsorted(np.floor(nodes.index / 2))
            stays &= ~collapsed[height + 1][parent]
        kept.append(nodes.take(stays))
        if nodes.width in own:
            cells = own[nodes.width]
            kept.append(cells.take(~collapsed[height][nodes.index.searchsorted(cells.index)]))
    return _by_width([level for level in kept if level.index.size])
