"""Read a confusion matrix and the counts of its classes, in any of the forms that users have."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_numbers, require_finite

_MOST_GROUPS, _MOST_CELLS = 200, 40_000

Names = list[Hashable] | None


def read_confusion(counts: Any, confusion: Any) -> tuple[list[Hashable], Floats, Floats]:
    """Return the groups, the mixed counts, and the validation counts with the same classes."""
    groups, classes, table = _read_table(confusion)
    names, seen = _read_row(counts, "positives")
    if table.ndim != 2 or len(table) < 2:
        raise InputError(
            f"confusion needs a row for each of two or more groups, but has shape {table.shape}."
        )
    if names is not None and classes is None:
        classes = list(range(table.shape[1]))
        if unknown := [name for name in names if name not in classes]:
            raise InputError(
                f"positives counts a class {unknown[0]!r}, but the columns of confusion have no "
                f"names, only places from 0 to {classes[-1]}. Pass confusion as a frame or as "
                "{group: {class: count}}, or the counts as a list in the order of its columns."
            )
    by_place = names is None and classes is not None and isinstance(confusion, Mapping)
    if by_place and any(_read_row(row, "confusion")[0] != classes for row in confusion.values()):
        raise InputError(
            "positives has no names, and the groups of confusion list their classes in "
            "different ways; pass a mapping from class to count."
        )
    if names is not None and classes is not None:
        if not set(names) & set(classes):
            raise InputError(
                f"The counts' classes {names[:5]} match none of confusion's, {classes[:5]}. Its "
                "rows are the true groups and its columns the classes; transpose it if need be."
            )
        table, seen = np.vsplit(
            _stack([*((classes, row) for row in table), (names, seen)])[1], [-1]
        )
        seen = seen[0]
    elif len(seen) != table.shape[1]:
        raise InputError(
            f"There are {len(seen)} counts for the {table.shape[1]} columns of confusion. Its rows "
            "are the true groups and its columns the classes; transpose it if need be."
        )
    if len(table) > _MOST_GROUPS or table.size > _MOST_CELLS:
        raise InputError(
            f"confusion has shape {table.shape}, above the limit of {_MOST_GROUPS} groups or "
            f"{_MOST_CELLS:,} cells; merge groups or rare classes."
        )
    labels = groups or list(range(len(table)))
    for label, row in zip(labels, table, strict=True):
        if not row.any():
            raise InputError(
                f"confusion has no references for group {label!r}; add some or drop it."
            )
    return labels, seen, table


def _as_counts(values: Any, name: str) -> Floats:
    array = as_numbers(values, name).astype(np.float64)
    require_finite(array, name)
    if (array < 0).any() or (array != np.rint(array)).any():
        raise InputError(f"{name} must hold counts, whole numbers of 0 or more; not rates.")
    return array


def _unique(names: Any, name: str) -> list[Hashable]:
    listed = list(names)
    if len(set(listed)) < len(listed):
        raise InputError(f"{name} repeats a label; add up the repeats.")
    return listed


def _read_row(row: Any, name: str) -> tuple[Names, Floats]:
    """Read a mapping, a pandas series, a frame of one row or of labels and counts, or a list."""
    names = None
    if hasattr(row, "columns"):
        if len(row.columns) == 2 and row.columns[1] in ("count", "counts", "len", "n"):
            # As value_counts() of Polars gives it, whatever the type of the labels.
            return _unique(row[row.columns[0]], name), _as_counts(row[row.columns[1]], name)
        labels, columns, table = _read_frame(row, name)
        if 1 not in table.shape:
            raise InputError(f"{name} must hold one count a class, but has shape {table.shape}.")
        names, row = (labels if table.shape[1] == 1 else columns), table.ravel()
    elif hasattr(row, "keys"):
        # The value_counts() of a pandas frame of one column has tuples of one label.
        names = _unique((k[0] if type(k) is tuple and len(k) == 1 else k for k in row.keys()), name)  # noqa: SIM118
        row = list(row.values()) if isinstance(row, Mapping) else row
    values = _as_counts(row, name)
    if values.ndim != 1:
        raise InputError(f"{name} must hold one count a class, but has shape {values.shape}.")
    return names, values


def _read_frame(frame: Any, name: str) -> tuple[Names, Names, Floats]:
    """Take the rows' labels from a first column of text, or else from a pandas index."""
    columns = _unique(frame.columns, name)
    labels = _unique(frame.index, name) if hasattr(frame, "index") else None
    if columns and all(isinstance(cell, str) for cell in frame[columns[0]]):
        labels, columns = _unique(frame[columns[0]], name), columns[1:]
    return labels, columns, _as_counts(frame[columns], name)


def _read_table(confusion: Any) -> tuple[Names, Names, Floats]:
    if hasattr(confusion, "columns"):
        return _read_frame(confusion, "confusion")
    if not isinstance(confusion, Mapping):
        return None, None, _as_counts(confusion, "confusion")
    rows = [_read_row(row, f"confusion[{label!r}]") for label, row in confusion.items()]
    named = [(names, values) for names, values in rows if names is not None]
    if not named:
        return list(confusion), None, _as_counts([values for _, values in rows], "confusion")
    if len(named) < len(rows):
        raise InputError("confusion names the classes of some groups only; name them in all.")
    return list(confusion), *_stack(named)


def _stack(rows: list[tuple[list[Hashable], Floats]]) -> tuple[list[Hashable], Floats]:
    """Put named rows under each other; a class that a row lacks counts 0."""
    place = {name: i for i, name in enumerate(dict.fromkeys(n for names, _ in rows for n in names))}
    table = np.zeros((len(rows), len(place)))
    for out, (names, values) in zip(table, rows, strict=True):
        out[[place[name] for name in names]] = values
    return list(place), table
