"""Covariates as users pass them: split from the markers, checked, and coded as numbers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unmix._checks import (
    Floats,
    InputError,
    Ints,
    as_array,
    as_numbers,
    is_missing,
    plural,
    require_same_index,
)
from unmix.data.columns import NamedColumns, factorise, named_columns
from unmix.data.design import options_of
from unmix.data.sample import Sample
from unmix.data.times import TimeAxis, time_axis

Columns = dict[str, Any]
Coded = dict[str, Floats]  # a level is its place, and a time its number
_MOST_NAMED = 12


def listed(items: Iterable[Any]) -> str:
    """Name some columns or levels in a message."""
    names = [repr(item) for item in items]
    return ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)


def as_columns(frame: Any, name: str) -> Columns:
    """Return the equally long columns of a frame, a mapping or a named Series."""
    if isinstance(frame, Mapping):  # a single value stands for every row
        single = {k for k, c in frame.items() if isinstance(c, str) or not hasattr(c, "__len__")}
        rows = max((len(c) for k, c in frame.items() if k not in single), default=1)
        frame = {k: [c] * rows if k in single else c for k, c in frame.items()}
    elif getattr(frame, "name", None) and len(getattr(frame, "shape", ())) == 1:
        frame = {frame.name: frame}
    table = NamedColumns.of(frame, name)
    if not table.named:
        raise InputError(f"{name} needs named columns; pass a data frame, or {{'age': column}}.")
    return {str(key): column for key, column in table.columns.items()}


def split_off(
    sample: Sample, names: Iterable[str], options: Iterable[Any] = ()
) -> tuple[Sample, Columns]:
    """Take columns out of a sample's markers. One that a design option names stays for it."""
    columns = named_columns(sample.values, "mixed") or {}
    taken = {name: columns[name] for name in names if name in columns}
    if not taken:
        return sample, {}
    every = [*options, *options_of(sample).values()]
    every = [option if isinstance(option, list | tuple) else [option] for option in every]
    design = {name for option in every for name in option if isinstance(name, str)}
    kept = {key: column for key, column in columns.items() if key not in taken or key in design}
    if not kept.keys() - design:
        raise InputError("covariates takes every column, and leaves no marker; name fewer.")
    is_frame = hasattr(sample.values, "drop") and hasattr(sample.values, "shape")
    return replace(sample, values=sample.values[list(kept)] if is_frame else kept), taken


def require_paired(columns: Columns, markers: Any) -> None:
    """Refuse covariates whose pandas index pairs them with other rows than their places do."""
    first = next(iter((named_columns(markers, "mixed") or {0: markers}).values()))
    require_same_index({"mixed": first, "covariates": next(iter(columns.values()))})


@dataclass(frozen=True)
class Covariate:
    """One column's kind: levels, times, or else plain numbers."""

    name: str
    levels: list[Hashable] | None
    axis: TimeAxis | None
    numbered: bool = False  # whether the levels are numbers, which another term may use as such

    @classmethod
    def of(cls, name: str, column: Any, categorical: bool) -> Covariate:
        """Tell the kind. Levels are those that occur, in the column's own order if it has one."""
        if not categorical and (axis := time_axis(column, name)):
            return cls(name, None, axis)
        array = as_array(column, name)
        words = array.dtype.kind in "USb" or hasattr(getattr(column, "dtype", None), "categories")
        if array.dtype.kind == "O":
            words = words or any(isinstance(item, str | bool) for item in array)
        if not categorical and not words:
            return cls(name, None, None)
        labels = factorise(column, name)[1]
        if all(isinstance(label, float) and label.is_integer() for label in labels):
            labels = list(map(int, labels))
        return cls(name, labels, None, not words and array.dtype.kind in "fiu")

    def encode(self, column: Any, argument: str) -> Floats:
        """Return a column as numbers, with NaN where it is missing."""
        title = f"column {self.name!r} of {argument}"
        if self.levels is None:
            numbers = self.axis.encode(column, title) if self.axis else as_numbers(column, title)
            return np.asarray(numbers, dtype=np.float64)
        codes, labels = factorise(column, title)
        places = {level: place for place, level in enumerate(self.levels)}
        if unknown := [label for label in labels if label not in places]:
            raise InputError(
                f"{argument} has {listed(unknown)} in column {self.name!r}, for which there are no "
                f"mixed rows; the levels are {listed(self.levels)}. Merge levels, or leave it out."
            )
        return np.array([*(places[label] for label in labels), np.nan])[codes]

    def decode(self, numbers: Floats) -> list[Any]:
        """Return numbers as the levels or times for which they stand."""
        if self.levels is not None:
            return [self.levels[int(code)] for code in numbers]
        return list(self.axis.decode(numbers)) if self.axis else numbers.tolist()


def describe(columns: Columns, rows: Ints | slice, categorical: set[str]) -> dict[str, Covariate]:
    """Return the kind of each column, with only the levels that the used `rows` have."""
    kinds = {}
    for name, column in columns.items():
        kind = Covariate.of(name, column, name in categorical)
        if kind.levels is not None and not isinstance(rows, slice):
            used = {item for item in as_array(column, name)[rows].tolist() if not is_missing(item)}
            kind = replace(kind, levels=[level for level in kind.levels if level in used])
        kinds[name] = kind
    return kinds


def encode(
    kinds: Mapping[str, Covariate],
    columns: Columns,
    argument: str,
    rows: Ints | slice = slice(None),
) -> Coded:
    """Return some rows of the columns as finite numbers."""
    coded = {}
    for name, kind in kinds.items():
        if name not in columns:
            raise InputError(f"{argument} has no column {name!r}, only {listed(columns)}.")
        column = columns[name] if isinstance(rows, slice) else as_array(columns[name], name)[rows]
        coded[name] = kind.encode(column, argument)
        if lacking := int((~np.isfinite(coded[name])).sum()):
            raise InputError(
                f"{argument} has no usable value of {name!r} in {plural(lacking, 'row')}. Fill "
                "them in, give them a level such as 'unknown', or leave those rows out."
            )
    return coded
