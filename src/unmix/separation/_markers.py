"""Two groups on several markers, brought onto one line by a score."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_numbers, as_vector, plural
from unmix.separation._axis import Axis, Categories, holds_categories
from unmix.separation._binning import bin_groups
from unmix.separation._intervals import Evidence
from unmix.separation._joint import draw, log_ratio, pair_of_joint_laws
from unmix.separation._line import pair_from_counts
from unmix.separation._pair import Pair
from unmix.separation._rows import Rows
from unmix.separation._score import Score, fit_score

MAX_COLUMNS = 500
MIN_ROWS = 5
_STAND_IN_ROWS = 20_000


def _columns(data: Any) -> list[Hashable] | None:
    """Return the names of a data frame's columns, or of a mapping's."""
    if isinstance(data, Mapping):
        return list(data)
    return list(data.columns) if hasattr(data, "columns") else None


def _is_joint_law(data: Any) -> bool:
    drawn = callable(getattr(data, "rvs", None))
    return drawn and (hasattr(data, "dimensions") or not hasattr(data, "ppf"))


def has_markers(data: Any) -> bool:
    """Tell a table or a distribution with several markers from a group on one."""
    if isinstance(data, list | tuple):
        return (
            len(data) > 0
            and isinstance(data[0], list | tuple | np.ndarray)
            and np.size(data[0]) > 1
        )
    if isinstance(data, Mapping) or _is_joint_law(data):
        return True
    shape = getattr(data, "shape", ())
    return isinstance(shape, tuple) and len(shape) == 2 and shape[1] > 1


@dataclass(frozen=True, eq=False)
class Table:
    """A sample with a column for each marker, or a joint distribution."""

    columns: list[Any]
    names: list[Hashable] | None
    law: Any
    name: str

    @classmethod
    def of(cls, data: Any, name: str) -> Table:
        """Split a sample into columns, without yet reading their values."""
        if _is_joint_law(data):
            return cls([], None, data, name)
        if (names := _columns(data)) is not None:
            if len(set(names)) < len(names):
                raise InputError(f"{name} has two columns of the same name; rename one.")
            columns = [data[column] for column in names]
            if len({np.size(column) for column in columns}) != 1:
                raise InputError(f"{name} must have columns, all of the same length.")
            return cls(columns, names, None, name)
        if not has_markers(data):
            raise InputError(
                f"{name} has one marker, but several are compared; pass the same ones."
            )
        return cls(list(as_numbers(data, name).T), None, None, name)

    def ordered(self, names: Sequence[Hashable] | None, count: int) -> list[Any]:
        """Return the columns by `names` if it has names too, or else by position."""
        if names is not None and self.names is not None:
            if set(names) != set(self.names):
                raise InputError(
                    f"{self.name} has the columns {self.names}, but {list(names)} are compared; "
                    "select the same ones."
                )
            return [self.columns[self.names.index(name)] for name in names]
        if len(self.columns) != count:
            raise InputError(
                f"{self.name} has {plural(len(self.columns), 'column')}, but {count} markers are "
                "compared; pass a row for each observation and a column for each marker."
            )
        return self.columns


@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns tables into matrices: numbers stay, and each category becomes a column of 0 and 1."""

    names: list[Hashable] | None
    kinds: list[Categories | None]

    @classmethod
    def of(cls, samples: Sequence[Table]) -> Encoding:
        """Match the columns of some samples, and find which hold categories."""
        names = next((table.names for table in samples if table.names is not None), None)
        count = len(names or samples[0].columns)
        kinds = [
            Categories.of(columns, [table.name for table in samples])
            if all(map(holds_categories, columns))
            else None
            for columns in zip(*(table.ordered(names, count) for table in samples), strict=True)
        ]
        width = sum(len(kind.categories) if kind else 1 for kind in kinds)
        if width > MAX_COLUMNS:
            raise InputError(
                f"{samples[0].name} has {width:,} markers and categories, and the limit is "
                f"{MAX_COLUMNS}. Pass a row for each observation and a column for each marker."
            )
        return cls(names, kinds)

    def matrix(self, table: Table) -> Floats:
        """Return a table's rows as numbers."""
        parts = []
        columns = table.ordered(self.names, len(self.kinds))
        for i, (column, kind) in enumerate(zip(columns, self.kinds, strict=True)):
            if kind is None:
                label = self.names[i] if self.names else i
                parts.append(as_vector(column, f"column {label!r} of {table.name}"))
            else:
                codes = kind.place(column)
                parts += [codes == code for code in range(len(kind.categories))]
        return np.array(parts, dtype=np.float64).T


@dataclass(frozen=True, eq=False)
class _Scored(Axis):
    """Places rows by a score that was fitted to samples."""

    is_marker = False
    encoding: Encoding
    score: Score

    def place(self, values: Any) -> Floats:
        return self.score(self.encoding.matrix(Table.of(values, "values")))


@dataclass(frozen=True, eq=False)
class _Ratio(Axis):
    """Places rows by the log of the ratio of two known densities."""

    is_marker = False
    laws: tuple[Any, Any]
    markers: int

    def place(self, values: Any) -> Floats:
        rows = Encoding(None, [None] * self.markers).matrix(Table.of(values, "values"))
        return log_ratio(self.laws, rows)


def pair_in_space(
    tables: Sequence[Table], rows: Sequence[Rows | None]
) -> tuple[tuple[float, float], Pair, Axis, Evidence | None]:
    """Return the sizes, pair, axis and evidence. `rows` hold row numbers, or None for a law."""
    sizes = [
        getattr(table.law, "effective_size", math.inf) if kept is None else kept.size
        for table, kept in zip(tables, rows, strict=True)
    ]
    samples = [table for table in tables if table.law is None]
    if not samples:
        laws = (tables[0].law, tables[1].law)
        pair, evidence, markers = pair_of_joint_laws(laws, sizes, [table.name for table in tables])
        return (sizes[0], sizes[1]), pair, _Ratio(laws, markers), evidence

    encoding = Encoding.of(samples)
    matrices, groups = [], []
    for table, kept, size in zip(tables, rows, sizes, strict=True):
        if kept is None:
            # Draws stand in for a distribution that is compared with a sample.
            draws = draw(table.law, _STAND_IN_ROWS, table.name)
            matrices.append(encoding.matrix(Table.of(draws, table.name)))
            groups.append(Rows(draws[:, 0], None, None, min(size, len(draws))))
            continue
        if size < MIN_ROWS:
            raise InputError(
                f"{table.name} has {plural(size, 'row')}; with several markers a group needs at "
                f"least {MIN_ROWS}. Pass a row for each observation and a column for each marker."
            )
        matrix = encoding.matrix(table)
        whole = kept.values.size == len(matrix)
        matrices.append(matrix if whole else matrix[kept.values.astype(np.intp)])
        groups.append(kept)
    score, held_out, fitted = fit_score(matrices, groups)

    def scored(values: Sequence[Floats]) -> tuple[Rows, Rows]:
        a, b = (Rows(v, g.weights, g.counts, g.size) for v, g in zip(values, groups, strict=True))
        return a, b

    atoms = np.union1d(*held_out) if score.is_code else None
    pair, evidence = pair_from_counts(*scored(held_out), atoms)
    if not score.is_code:
        evidence = evidence._replace(fitted=bin_groups(scored(fitted)), by_chance=score.by_chance)
    return (sizes[0], sizes[1]), pair, _Scored(encoding, score), evidence
