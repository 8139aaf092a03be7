"""Checks that turn what users pass into clean arrays and numbers, or name what is wrong."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Seed: TypeAlias = int | np.random.Generator | None


class InputError(ValueError):
    """An argument or a file cannot be used. The message names it, the cause and the way out.

    Examples
    --------
    >>> import unmix
    >>> issubclass(unmix.InputError, ValueError)
    True
    """


def plural(count: float, noun: str) -> str:
    """Write '1 row' or '1,200 rows'."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def as_array(data: Any, name: str) -> NDArray[Any]:
    """View anything as an array, keeping the items of a list that mixes text and numbers."""
    if isinstance(data, np.ndarray):
        return data
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths; pass a table.") from None
    # NumPy turns numbers into text if one item of a list is text.
    return np.asarray(data, dtype=object) if array.dtype.kind in "US" else array


def require_same_index(columns: Mapping[str, Any]) -> None:
    """Refuse pandas columns whose index says that their rows do not pair up by position.

    A column that was given no index, and so has 0, 1, 2, ..., pairs with any other labels.
    """
    indexed = [(name, c.index) for name, c in columns.items() if hasattr(c, "iloc")]
    indexed.sort(key=lambda item: _is_unlabelled(item[1]))
    for name, index in indexed[1:]:
        first, labels = indexed[0]
        if len(index) != len(labels) or index.equals(labels):
            continue
        reordered = index.nlevels == labels.nlevels and labels.isin(index).all()
        if reordered or not _is_unlabelled(index):
            how = "the same index in another order" if reordered else "different indexes"
            raise InputError(
                f"{name} and {first} have {how}, but rows are matched by position; reindex one to "
                "the other or, if the positions are right, pass arrays."
            )


def _is_unlabelled(index: Any) -> bool:
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def as_numbers(values: Any, name: str) -> NDArray[Any]:
    """View a number, list, array, or pandas or Polars object as a real array of any dtype.

    Arrays of floats or integers are not copied. Missing values become NaN and are not refused here.
    """
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    array = np.asarray(as_array(values, name))
    if array.dtype.kind in "fiu":
        return array
    if array.dtype.kind == "b":
        return array.astype(np.float64)
    if array.dtype.kind in "mM":
        raise InputError(f"{name} holds dates or durations; convert them to a number of days.")
    if array.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers; pass real ones.")
    numbers = [_as_real(item, name) for item in array.flat]
    return np.array(numbers, dtype=np.float64).reshape(array.shape)


def is_missing(item: Any) -> bool:
    """Tell whether an item is None, NaN, or pandas' NA or NaT."""
    if item is None or type(item).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(item, float | np.floating) and math.isnan(item)


def _as_real(item: Any, name: str) -> float:
    if is_missing(item):
        return math.nan
    if isinstance(item, str | bytes):
        raise InputError(f"{name} holds text, such as {str(item)[:40]!r}; pass numbers.")
    try:
        return float(item)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, not a {type(item).__name__}.") from None


def require_finite(array: NDArray[Any], name: str) -> None:
    """Refuse NaN and infinity, giving their counts."""
    if array.dtype.kind != "f" or np.isfinite(array).all():
        return
    counts = {"NaN value": np.isnan(array).sum(), "infinite value": np.isinf(array).sum()}
    found = " and ".join(plural(count, what) for what, count in counts.items() if count)
    raise InputError(f"{name} holds {found} among {array.size:,}; remove or replace them.")


def as_vector(values: Any, name: str) -> Floats:
    """Return a finite, non-empty float64 vector. It may share the memory of the input."""
    array = as_numbers(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one column of values, but has shape {array.shape}.")
    if array.size == 0:
        raise InputError(f"{name} is empty; pass at least one value.")
    require_finite(array, name)
    return np.ascontiguousarray(array, dtype=np.float64)


def as_weights(values: Any, rows: int, name: str = "weights", *, whole: bool = False) -> Floats:
    """Return one non-negative number a row, not all zero; with `whole`, whole numbers."""
    weights = as_vector(values, name)
    if weights.size != rows:
        raise InputError(
            f"{name} has {plural(weights.size, 'value')} for {plural(rows, 'row')}; pass one a row."
        )
    if weights.min() < 0:
        negative = plural((weights < 0).sum(), "negative value")
        raise InputError(f"{name} holds {negative}; each must be 0 or more.")
    if weights.max() == 0:
        raise InputError(f"{name} are all 0, so no row counts.")
    if whole and (weights != np.rint(weights)).any():
        raise InputError(f"{name} must be whole numbers; pass relative importance as weights.")
    return weights


def as_number(value: Any, name: str) -> float:
    """Return one finite real number."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def as_positive(value: Any, name: str) -> float:
    """Return one finite number above 0."""
    number = as_number(value, name)
    if number <= 0:
        raise InputError(f"{name} must be above 0, not {number:g}.")
    return number


def as_whole(value: Any, name: str, least: int = 0) -> int:
    """Return a whole number of at least `least`."""
    number = as_number(value, name)
    if number != int(number) or number < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {number:g}.")
    return int(number)


def as_fraction(value: Any, name: str, *, strict: bool = False) -> float:
    """Return a number in [0, 1], or with `strict` in (0, 1); point out a likely percentage."""
    number = as_number(value, name)
    if 0 < number < 1 or (not strict and number in (0, 1)):
        return number
    hint = f" If {number:g} is a percentage, pass {number / 100:g}." if 1 < number <= 100 else ""
    span = "strictly between" if strict else "between"
    raise InputError(f"{name} must be {span} 0 and 1, not {number:g}.{hint}")


def as_level(value: Any) -> float:
    """Return the level of an interval."""
    return as_fraction(value, "level", strict=True)


def as_choice(value: Any, choices: Iterable[str], name: str) -> str:
    """Return one of the allowed names."""
    allowed = list(choices)
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(allowed)}; not {value!r}.")
    return value


def is_distribution(value: Any) -> bool:
    """Tell a frozen scipy.stats distribution, or a look-alike, without importing SciPy."""
    return all(hasattr(value, method) for method in ("logpdf", "cdf", "ppf"))
