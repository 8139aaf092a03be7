"""How a row finds its place on the line along which two groups are compared."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_numbers, is_missing, plural


class Axis:
    """One numeric marker, which is its own place."""

    is_marker = True
    categories: tuple[Hashable, ...] = ()

    def place(self, values: Any) -> Floats:
        """Return each row's place, or NaN if it has none."""
        places = as_numbers(values, "values")
        return (places[:, 0] if places.shape[1:] == (1,) else places).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Categories(Axis):
    """Unordered categories, each at its index."""

    is_marker = False
    categories: tuple[Hashable, ...] = ()

    def place(self, values: Any) -> Floats:
        index = {category: i for i, category in enumerate(self.categories)}
        return np.array([index.get(item, np.nan) for item in items_of(values)], dtype=np.float64)

    @classmethod
    def of(cls, columns: Sequence[Any], names: Sequence[str]) -> Categories:
        """Collect the categories of some columns, in the order of their text."""
        found: set[Hashable] = set()
        for column, name in zip(columns, names, strict=True):
            items = items_of(column)
            distinct = set(items)
            if any(map(is_missing, distinct)):
                missing = plural(sum(map(is_missing, items)), "missing value")
                raise InputError(f"{name} holds {missing}; remove or replace them.")
            found |= distinct
        return cls(tuple(sorted(found, key=str)))


def items_of(values: Any) -> list[Any]:
    """Return the items of one column as Python objects."""
    return np.asarray(values, dtype=object).ravel().tolist()


def holds_categories(values: Any) -> bool:
    """Tell a column of names from one of numbers, among which any text is a mistake."""
    if isinstance(values, np.ndarray) and values.dtype.kind not in "OUT":
        return False
    try:
        array = np.asarray(values)
    except ValueError:
        return False
    if array.dtype.kind not in "OUT" or array.ndim == 0 or array.size != len(array):
        return False
    items = items_of(values)
    if not all(isinstance(item, str) or is_missing(item) for item in items):
        return False
    names = {item for item in items if isinstance(item, str)}
    # Numbers left as text, with or without a few words among them, are no categories.
    return 2 * sum(map(_looks_numeric, names)) < len(names)


def _looks_numeric(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return True
