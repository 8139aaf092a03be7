"""Turn arrays, data frames and mappings into columns, and the samples' columns into one coding."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_numbers, is_missing, plural, require_finite

MOST_MARKERS = 500


@dataclass(frozen=True)
class Table:
    """The columns of one sample. `name` is how messages call it."""

    name: str
    columns: dict[Hashable, Any]
    named: bool

    @classmethod
    def of(cls, data: Any, name: str) -> Table:
        """Split a sample into columns."""
        if isinstance(data, Mapping) or hasattr(data, "columns"):
            keys = list(data if isinstance(data, Mapping) else data.columns)
            if len(set(keys)) < len(keys):
                raise InputError(f"{name} has two columns of the same name; rename one.")
            table = cls(name, {key: data[key] for key in keys}, True)
        else:
            array = _as_array(data, name)
            if array.ndim not in (1, 2):
                raise InputError(
                    f"{name} must have shape (rows,) or (rows, markers), not {array.shape}."
                )
            if array.ndim == 2 and array.shape[1] > MOST_MARKERS:
                raise InputError(
                    f"{name} has shape {array.shape}, but at most {MOST_MARKERS} markers are "
                    "allowed. Put the rows first, or pass a model's scores."
                )
            single = data if hasattr(data, "dtype") else array
            columns = {0: single} if array.ndim == 1 else dict(enumerate(array.T))
            table = cls(name, dict(columns.items()), False)
        if any(np.ndim(column) != 1 for column in table.columns.values()):
            raise InputError(f"Each column of {name} must hold one value a row.")
        lengths = {len(column) for column in table.columns.values()}
        if len(lengths) > 1:
            raise InputError(f"The columns of {name} differ in length: {sorted(lengths)}.")
        if not any(lengths):
            raise InputError(f"{name} is empty; pass at least one row.")
        return table

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))


def _as_array(data: Any, name: str) -> Any:
    if isinstance(data, np.ndarray):
        return data
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths; pass a table.") from None
    # NumPy turns numbers into text if one item of a list is text.
    return np.asarray(data, dtype=object) if array.dtype.kind in "US" else array


def factorise(values: Any, name: str) -> tuple[Ints, list[Any]]:
    """Return a code for each item, -1 where it is missing, and the labels in order."""
    array = _as_array(values, name)
    if array.ndim == 2 and array.shape[1] > 1:
        array = np.fromiter(map(tuple, array.tolist()), dtype=object)
    if array.ndim != 1:
        raise InputError(f"{name} must hold one label a row, but has shape {array.shape}.")
    if array.dtype.kind == "O":
        seen: dict[Any, int] = {}
        try:
            codes = np.array([seen.setdefault(item, len(seen)) for item in array], dtype=np.intp)
        except TypeError:
            raise InputError(f"{name} must hold plain labels, such as text or numbers.") from None
        found = list(seen)
    else:
        distinct, codes = np.unique(array, return_inverse=True)
        # Python's dates cannot hold nanoseconds, for which NumPy would give integers.
        fine = distinct.dtype == "datetime64[ns]"
        found = (distinct.astype("datetime64[us]") if fine else distinct).tolist()
    labels = [label for label in found if not is_missing(label)]
    try:
        labels.sort()
    except TypeError:
        labels.sort(key=str)
    # The categories of a pandas Categorical or a Polars Enum come in the user's own order.
    given: Any = getattr(getattr(values, "dtype", None), "categories", None)
    if hasattr(given, "to_list"):
        present = set(labels)
        ordered = [label for label in given.to_list() if label in present]
        labels = ordered if len(ordered) == len(labels) else labels
    place = {label: code for code, label in enumerate(labels)}
    return np.array([place.get(label, -1) for label in found], dtype=np.intp)[codes], labels


def common_codes(columns: list[Any], names: list[str]) -> tuple[list[Ints], list[Any]]:
    """Factorise several columns with one set of labels."""
    coded = [factorise(column, name) for column, name in zip(columns, names, strict=True)]
    if len(coded) < 2:
        return [codes for codes, _ in coded], [label for _, own in coded for label in own]
    every = np.fromiter((label for _, labels in coded for label in labels), dtype=object)
    places, labels = factorise(every, names[0])
    starts = np.cumsum([0, *(len(own) for _, own in coded)])
    return [
        np.append(places[start : start + len(own)], -1)[codes]
        for (codes, own), start in zip(coded, starts, strict=False)
    ], labels


@dataclass(frozen=True)
class Markers:
    """Every sample's values as floats, in one order of columns."""

    names: list[Hashable]
    categories: dict[int, list[Any]]  # the labels of each categorical column
    values: list[Floats]


def match_markers(tables: list[Table], categorical: Any) -> Markers:
    """Match the references' columns to those of the mixed sample, which comes first."""
    mixed = tables[0]
    leader = next((table for table in tables if table.named), mixed)
    names = list(leader.columns)
    if not 0 < len(names) <= MOST_MARKERS:
        raise InputError(f"{leader.name} has {len(names):,} markers; pass 1 to {MOST_MARKERS}.")
    ordered = []
    for table in tables:
        if table.named and (lacking := [name for name in names if name not in table.columns]):
            raise InputError(
                f"{table.name} has no column {lacking[0]!r}, which {leader.name} has; "
                f"its columns are {list(table.columns)}. Pass the same markers for every sample."
            )
        if not table.named and len(table.columns) != len(names):
            raise InputError(
                f"{table.name} has {plural(len(table.columns), 'marker')} but {leader.name} has "
                f"{len(names):,}; each must have shape (rows, markers), with the same markers."
            )
        ordered.append([table.columns[name] for name in (names if table.named else table.columns)])
    declared = _declared(categorical, names)
    values = [np.empty((len(table), len(names))) for table in tables]
    categories = {}
    for j, name in enumerate(names):
        columns = [own[j] for own in ordered]
        titles = [t.name if len(names) == 1 else f"Column {name!r} of {t.name}" for t in tables]
        if name in declared or _is_categorical(columns, titles):
            codes, categories[j] = common_codes(columns, titles)
            columns = [np.where(code < 0, np.nan, code) for code in codes]
        for matrix, column, title in zip(values, columns, titles, strict=True):
            matrix[:, j] = numbers = as_numbers(column, title)
            require_finite(numbers if len(names) == 1 else numbers[np.isinf(numbers)], title)
    return Markers(names, categories, values)


def _declared(categorical: Any, names: list[Hashable]) -> list[Hashable]:
    if categorical is None or isinstance(categorical, bool):
        return names if categorical else []
    declared = [categorical] if isinstance(categorical, str | int) else list(categorical)
    if unknown := [name for name in declared if name not in names]:
        raise InputError(f"categorical names {unknown[0]!r}, but the markers are {names}.")
    return declared


def _is_categorical(columns: list[Any], titles: list[str]) -> bool:
    """Tell whether a marker has a categorical type, or holds only words in every sample."""
    kinds = [str(getattr(column, "dtype", "")).lower() for column in columns]
    if any(kind.startswith(("categor", "enum")) for kind in kinds):
        return True
    arrays = [_as_array(column, title) for column, title in zip(columns, titles, strict=True)]
    if any(array.dtype.kind not in "OUS" for array in arrays):
        return False
    labels = common_codes(arrays, titles)[1]
    if not labels or not all(isinstance(label, str) for label in labels):
        return False
    numbers = [label for label in labels if label.strip(" <>+-").replace(".", "", 1).isdecimal()]
    if 2 * len(numbers) > len(labels):
        raise InputError(
            f"{titles[0]} holds numbers as text, such as {numbers[0][:40]!r}; convert them to "
            "numbers or, if they are codes, pass categorical=True."
        )
    return True
