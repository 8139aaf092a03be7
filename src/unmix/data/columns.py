"""Turn arrays, data frames and mappings into columns, and columns of labels into codes."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import InputError, Ints, as_array, is_missing, require_same_index

MOST_MARKERS = 500


@dataclass(frozen=True)
class NamedColumns:
    """The columns of one sample. `name` is how messages call it.

    `matrix` holds the same columns, if they came as one array of real numbers.
    """

    name: str
    columns: dict[Hashable, Any]
    named: bool
    matrix: NDArray[Any] | None = None

    @classmethod
    def of(cls, data: Any, name: str, *, empty: bool = False) -> NamedColumns:
        """Split a sample into columns. With `empty` it may have no rows."""
        columns = named_columns(data, name)
        table = cls._of_array(data, name) if columns is None else cls(name, columns, True)
        if table.matrix is None:
            table._check_columns()
        if not empty and not len(table):
            raise InputError(f"{name} is empty; pass at least one row.")
        return table

    @classmethod
    def _of_array(cls, data: Any, name: str) -> NamedColumns:
        if hasattr(data, "dtype") and len(getattr(data, "shape", ())) == 1:
            return cls(name, {0: data}, False)
        array = as_array(data, name)
        if array.ndim not in (1, 2):
            raise InputError(
                f"{name} must have shape (rows,) or (rows, markers), not {array.shape}."
            )
        if array.ndim == 1:
            return cls(name, {0: array}, False)
        if array.shape[1] > MOST_MARKERS:
            raise InputError(
                f"{name} has shape {array.shape}, but at most {MOST_MARKERS} markers are allowed. "
                "Put the rows first, by transposing it, or pass a model's scores."
            )
        real = array.dtype.kind in "fiu" and not np.ma.isMaskedArray(array)
        return cls(name, dict(enumerate(array.T)), False, array if real else None)

    def _check_columns(self) -> None:
        if any(len(getattr(column, "shape", ())) != 1 for column in self.columns.values()):
            raise InputError(f"Each column of {self.name} must hold one value a row.")
        if len(lengths := set(map(len, self.columns.values()))) > 1:
            raise InputError(f"The columns of {self.name} differ in length: {sorted(lengths)}.")
        if len(self.columns) > 1:
            require_same_index({f"column {k!r} of {self.name}": c for k, c in self.columns.items()})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def named_columns(data: Any, name: str) -> dict[Hashable, Any] | None:
    """Return the columns of a frame, a mapping or a structured array; None for anything else."""
    if isinstance(data, np.ndarray):
        return {key: data[key] for key in data.dtype.names} if data.dtype.names else None
    if isinstance(data, Mapping):
        return {k: c if hasattr(c, "dtype") else as_array(c, name) for k, c in data.items()}
    if not hasattr(data, "columns"):
        return None
    if hasattr(data, "iloc") or hasattr(data, "get_column"):
        # pandas and Polars columns stay as they are, with their index, zone and categories.
        keys, column = list(data.columns), data.__getitem__
    else:
        import narwhals as nw

        frame = nw.from_native(data, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            raise InputError(f"{name} is a {type(data).__name__}; collect its rows in a frame.")
        keys, column = frame.columns, lambda key: frame.get_column(key).to_polars()
    if len(set(keys)) < len(keys):
        raise InputError(f"{name} has two columns of the same name; rename one.")
    return {key: column(key) for key in keys}


def factorise(values: Any, name: str) -> tuple[Ints, list[Any]]:
    """Return a code for each item, -1 where it is missing, and the labels in order."""
    array = as_array(values, name)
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
