"""Match the markers of several samples, and code them as numbers in one way."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import (
    Floats,
    InputError,
    as_array,
    as_number,
    as_numbers,
    plural,
    require_finite,
)
from unmix._terms import setting
from unmix.data.columns import MOST_MARKERS, NamedColumns, common_codes, factorise, named_columns
from unmix.data.precision import Precision
from unmix.data.results import RESULTS, as_results
from unmix.data.times import TimeAxis, time_axis

_ID_NAME = re.compile(
    r"(?i:|index|idx|level_\d+|unnamed: \d+|__index_level_\d+__|row[ _.]?(n|nr|no|num|number)?"
    r"|(.*[ _.-])?(id|uid|uuid)|id[ _.-].*|row(id|name|names)|row[ _.]index)|.*[a-z](ID|Id)"
)
_LEAST_RUN = 20  # rows; fewer may well be consecutive, or all different, by chance


@dataclass(frozen=True)
class Schema:
    """The markers of some samples, and how each was turned into numbers. Keys are their places.

    Unless `named`, columns are matched by place, and `names` only say what to call them.
    """

    names: tuple[Hashable, ...]
    named: bool = False
    categories: dict[int, list[Any]] = field(default_factory=dict)
    times: dict[int, TimeAxis] = field(default_factory=dict)
    precisions: dict[int, Precision] = field(default_factory=dict)

    def encode(self, rows: Any, name: str) -> NDArray[Any]:
        """Return new rows as numbers: in their own shape for one marker, else (rows, markers).

        Named columns are matched by name. A category not seen before gets the next code.
        """
        single = len(self.names) == 1
        if (columns := named_columns(rows, name)) is None:
            if self.named and not single and set(self.names) <= set(_series_labels(rows)):
                return self.encode({key: [rows[key]] for key in self.names}, name)[0]
            if single or not (self.categories or self.times):
                return self._encode_column(rows, 0, name)
            items = rows if isinstance(rows, np.ndarray) else np.array(rows, dtype=object)
            if items.ndim == 1:
                return self.encode(items[None], name)[0]
        table = NamedColumns.of(rows if columns is None else columns, name, empty=True)
        ordered = _in_order(table, self.names, self.named, "the first sample")
        titles = [_title(name, key, single) for key in self.names]
        coded = list(map(self._encode_column, ordered, range(len(titles)), titles))
        return coded[0] if single else np.column_stack(coded)

    def encode_one(self, value: Any, name: str, column: int = 0) -> float:
        """Return one value of a marker, such as a bound or a cut-off, as a finite number."""
        return as_number(
            self.times[column].encode(value, name) if column in self.times else value, name
        )

    def decode(self, numbers: Any, column: int = 0) -> Any:
        """Return numbers of a marker as the dates, durations or clock times that they stand for."""
        return self.times[column].decode(numbers) if column in self.times else numbers

    def recorded(self, values: Floats) -> Floats:
        """Return further coded rows, (rows, markers), at the precision common to the samples."""
        if self.precisions:
            values = values.astype(np.float64)
        for j, precision in self.precisions.items():
            values[:, j] = precision.apply(values[:, j])
        return values

    def rounding_notes(self) -> list[str]:
        """Say which markers were rounded."""
        notes = []
        for j, precision in self.precisions.items():
            if precision.grids:
                grid = max(
                    precision.grids, key=lambda g: g.spacing(np.array([g.low, g.high])).max()
                )
                which = f" {self.names[j]!r}" if len(self.names) > 1 else ""
                unit = f" {self.times[j].unit}" if j in self.times and not grid.digits else ""
                notes.append(
                    f"One sample records{which} only to {grid}{unit}, so over its range the "
                    "others were rounded alike."
                )
        return notes

    def _encode_column(self, column: Any, j: int, name: str) -> NDArray[Any]:
        if j in self.times:
            return self.times[j].encode(column, name)
        if j not in self.categories:
            return as_numbers(column, name)
        items = as_array(column, name)
        if self.categories[j] == RESULTS:
            return as_results(items.ravel(), name).reshape(items.shape)
        codes, labels = factorise(items.ravel(), name)
        places = {label: place for place, label in enumerate(self.categories[j])}
        numbers = [*(places.get(label, len(places)) for label in labels), np.nan]
        return np.array(numbers)[codes].reshape(items.shape)


def match_markers(
    tables: Sequence[NamedColumns], categorical: Any = None, *, repeated: bool = False
) -> tuple[Schema, list[NDArray[Any]]]:
    """Return the schema, and each sample as a real array (rows, markers), perhaps borrowed.

    The first table with names says which columns are markers. `repeated` says that rows come with
    counts, so that a column of all different values is no sign of an ID.
    """
    filled = [table for table in tables if len(table)] or tables[:1]
    leader = next((table for table in filled if table.named), filled[0])
    names = tuple(leader.columns)
    if not 0 < len(names) <= MOST_MARKERS:
        raise InputError(f"{leader.name} has {len(names):,} markers; pass 1 to {MOST_MARKERS}.")
    ordered = [_in_order(table, names, True, leader.name) for table in filled]
    declared, single = _declared(categorical, names), len(names) == 1
    schema = Schema(names, leader.named)
    if not declared and all(table.matrix is not None for table in filled):
        values = [table.matrix for table in filled if table.matrix is not None]
    else:
        coded = []
        for j, columns in enumerate(map(list, zip(*ordered, strict=True))):
            titles = [_title(table.name, names[j], single) for table in filled]
            numbers = _code_marker(schema, j, columns, titles, names[j] in declared, categorical)
            if names[j] not in declared and not single and not repeated and leader.named:
                _refuse_identifier(names[j], numbers, titles, schema.categories.get(j))
            coded.append(numbers)
        values = [
            own[0][:, None] if single else np.column_stack(own) for own in zip(*coded, strict=True)
        ]
    found = iter(values)
    return schema, [next(found) if len(t) else np.empty((0, len(names))) for t in tables]


def require_usable(values: NDArray[Any], schema: Schema, name: str) -> None:
    """Refuse infinity, and with one marker also NaN."""
    names = schema.names
    if len(names) == 1:
        if schema.categories and (missing := np.isnan(values).sum()):
            raise InputError(f"{name} holds {plural(missing, 'missing value')}; remove those rows.")
        require_finite(values, name)
    elif values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        j = int(infinite.any(axis=0).argmax())
        require_finite(values[infinite[:, j], j], _title(name, names[j], False))


def _title(sample: str, marker: Hashable, single: bool) -> str:
    return sample if single else f"Column {marker!r} of {sample}"


def _series_labels(rows: Any) -> Any:
    """Return the labels of one row of a pandas frame."""
    return rows.index if hasattr(rows, "iloc") else ()


def _in_order(
    table: NamedColumns, names: Sequence[Hashable], named: bool, leader: str
) -> list[Any]:
    """Return a table's columns, by name if both sides have names, and otherwise by place."""
    if table.named and named:
        if lacking := [name for name in names if name not in table.columns]:
            raise InputError(
                f"{table.name} has no column {lacking[0]!r}, which {leader} has; "
                f"its columns are {list(table.columns)}. Pass the same markers for every sample."
            )
        return [table.columns[name] for name in names]
    if len(table.columns) != len(names):
        raise InputError(
            f"{table.name} has {plural(len(table.columns), 'marker')} but {leader} has "
            f"{len(names):,}; each must have shape (rows, markers), with the same markers."
        )
    return list(table.columns.values())


def _declared(categorical: Any, names: Sequence[Hashable]) -> list[Hashable]:
    if categorical is None or isinstance(categorical, bool):
        return list(names) if categorical else []
    if unknown := [name for name in categorical if name not in names]:
        raise InputError(f"categorical names {unknown[0]!r}, but the markers are {list(names)}.")
    return list(categorical)


def _code_marker(
    schema: Schema, j: int, columns: list[Any], titles: list[str], declared: bool, categorical: Any
) -> list[NDArray[Any]]:
    """Return one marker's numbers in each sample, and enter its coding in the schema."""
    if declared or (categorical is not False and _is_categorical(columns, titles)):
        codes, schema.categories[j] = common_codes(columns, titles)
        return [np.where(code < 0, np.nan, code) for code in codes]
    axes = dict(zip(titles, map(time_axis, columns, titles), strict=True))
    timed = {title: axis for title, axis in axes.items() if axis is not None}
    if not timed:
        return list(map(as_numbers, columns, titles))
    first, axis = next(iter(timed.items()))
    for (title, other), column in zip(axes.items(), columns, strict=True):
        if other != axis and (other or factorise(column, title)[1]):
            raise InputError(
                f"{first} holds {axis} but {title} holds {other or 'numbers or text'}; pass the "
                "same kind for both."
            )
    schema.times[j] = axis
    return list(map(axis.encode, columns, titles))


def _is_categorical(columns: list[Any], titles: list[str]) -> bool:
    """Tell whether a marker has a categorical type, or holds only words in every sample."""
    kinds = [type(getattr(column, "dtype", None)).__name__.lower() for column in columns]
    if any(kind.startswith(("categor", "enum")) for kind in kinds):
        return True
    if any(kind.startswith(("float", "int", "date", "time")) for kind in kinds):
        return False
    arrays = [as_array(column, title) for column, title in zip(columns, titles, strict=True)]
    if any(array.dtype.kind not in "OUST" for array in arrays):
        return False
    labels = common_codes(arrays, titles)[1]
    if not labels or not all(isinstance(label, str) for label in labels):
        return False
    numbers = [label for label in labels if label.strip(" <>+-").replace(".", "", 1).isdecimal()]
    if 2 * len(numbers) > len(labels):
        raise InputError(
            f"{titles[0]} holds numbers as text, such as {numbers[0][:40]!r}; convert them to "
            f"numbers or, if they are codes, pass {setting('categorical', True)}."
        )
    return True


def _refuse_identifier(
    name: Hashable, columns: list[NDArray[Any]], titles: list[str], words: list[Any] | None
) -> None:
    """Refuse a column that names or numbers the rows, by which any two samples would differ."""
    called_so = isinstance(name, str) and _ID_NAME.fullmatch(name) is not None
    if not (called_so or words or all(column.dtype.kind in "iu" for column in columns)):
        return
    pooled = np.concatenate(columns)
    if called_so:
        distinct = sum(len(np.unique(column)) for column in columns)
        found = 2 * distinct > len(pooled) and not (pooled % 1 > 0).any()
    elif words:
        # Sentences are no IDs; whoever cannot read them refuses them in its own words.
        found = _is_run(pooled) and np.median([len(str(word).split()) for word in words]) < 3
    else:
        found = _is_run(pooled) or all(map(_is_run, columns))
    if found:
        way_out = (
            "rename it" if called_so else "declare it categorical" if words else "cast it to float"
        )
        raise InputError(
            f"{titles[0]} holds row numbers or IDs, which say nothing about a row; leave it out. "
            f"If it is a measurement, {way_out}."
        )


def _is_run(column: NDArray[Any]) -> bool:
    """Tell whether whole numbers are consecutive, in any order."""
    if len(column) < _LEAST_RUN or float(column.max()) - float(column.min()) != len(column) - 1:
        return False
    return len(np.unique(column)) == len(column)
