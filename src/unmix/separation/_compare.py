"""`compare`: check the groups, and pick the way to set them side by side."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any, NamedTuple, overload

import numpy as np

from unmix._checks import Floats, InputError, as_numbers, as_vector, as_weights, require_finite
from unmix._chunks import Stream, is_lazy, is_summary
from unmix.separation._axis import Axis, Categories, holds_categories
from unmix.separation._comparison import Comparison
from unmix.separation._law import Law, is_law
from unmix.separation._line import pair_from_counts, pair_on_line
from unmix.separation._markers import Table, has_markers, pair_in_space
from unmix.separation._pairwise import Comparisons
from unmix.separation._rows import SORTED_ROWS, Rows

MAX_GROUPS = 200
_MARKER = Axis()


class _Given(NamedTuple):
    """One group as the user passed it, and what messages call it."""

    data: Any
    weights: Any
    counts: Any
    name: str


@overload
def compare(
    a: Mapping[Any, Any], *, weights: Any = None, counts: Any = None, labels: None = None
) -> Comparisons: ...
@overload
def compare(
    a: Any, b: Any, *, weights: Any = None, counts: Any = None, labels: Any = None
) -> Comparison: ...
def compare(
    a: Any, b: Any = None, *, weights: Any = None, counts: Any = None, labels: Any = None
) -> Comparison | Comparisons:
    """Measure how well groups can be told apart.

    Parameters
    ----------
    a, b : sample, Summary, Density or scipy.stats distribution
        The two groups, in any mix. A sample is a column of numbers or of categories, or a table
        with a column for each marker; data frames are matched by column name. For all pairs of
        several groups, pass as `a` a mapping from label to group, and no `b`. A Dask collection,
        Polars lazy frame or memory-mapped array of one numeric column is read piece by piece.
    weights : pair or mapping, optional
        Relative weights of each sample's rows, as ``(for_a, for_b)`` or by label. None, or a label
        left out, means equal weights.
    counts : pair or mapping, optional
        How many times each row occurs, in the same form.
    labels : pair, optional
        What to call `a` and `b` in the result.

    Returns
    -------
    Comparison or Comparisons
        The latter for a mapping.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> from scipy.stats import norm
    >>> print(unmix.compare(norm(5, 9), norm(18, 6), labels=("H1", "H2")))
    Overlap of H1 and H2: 37.4%
    L1 distance 1.252, Bhattacharyya coefficient 0.6696, Hellinger distance 0.5748.
    The best rule mislabels 24.6% of H1 and 12.8% of H2.
    It says H1 up to 11.198, then H2 up to 45.602, then H1.
    >>> rng = np.random.default_rng(0)
    >>> c = unmix.compare(rng.normal(5, 9, 5000), rng.normal(18, 6, 5000))
    >>> low, high = c.overlap_interval(0.95)
    >>> low < 0.374 < high
    True
    """
    if b is not None:
        if labels is None:
            labels = ("a", "b")
        elif not isinstance(labels, list | tuple) or len(labels) != 2 or labels[0] == labels[1]:
            raise InputError("labels must be two different names, such as ('ill', 'well').")
        first, second = _gather((a, b), labels, ("a", "b"), weights, counts)
        return _compare_two(first, second, (labels[0], labels[1]))
    if not isinstance(a, Mapping) or len(a) < 2:
        raise InputError("b is missing; pass two groups, or a mapping from label to group.")
    if labels is not None:
        raise InputError("labels cannot be given with a mapping, whose keys are the labels.")
    if len(a) > MAX_GROUPS:
        raise InputError(f"a has {len(a):,} groups, and the limit is {MAX_GROUPS}; merge some.")
    names = [f"group {label!r}" for label in a]
    groups = dict(zip(a, _gather(a.values(), list(a), names, weights, counts), strict=True))
    pairs = {(x, y): _compare_two(groups[x], groups[y], (x, y)) for x, y in combinations(a, 2)}
    return Comparisons(tuple(a), pairs)


def _gather(groups: Any, labels: Any, names: Any, weights: Any, counts: Any) -> list[_Given]:
    weights, counts = _by_group(weights, labels, "weights"), _by_group(counts, labels, "counts")
    given = [_Given(*parts) for parts in zip(groups, weights, counts, names, strict=True)]
    return [_read(group) if is_lazy(group.data) else group for group in given]


def _read(group: _Given) -> _Given:
    """Summarise a lazy group of one numeric marker, and load any other."""
    from unmix.density.stream import summarise

    stream = Stream(group.data, group.name, {"weights": group.weights, "counts": group.counts})
    if stream.is_one_number:
        return _Given(summarise(stream), None, None, group.name)
    data, design = stream.load("a comparison of several markers or of categories")
    if stream.named and len(data) == 1:
        (data,) = data.values()
    return _Given(data, design.get("weights"), design.get("counts"), group.name)


def _by_group(option: Any, labels: Any, name: str) -> list[Any]:
    if option is None:
        return [None] * len(labels)
    if isinstance(option, Mapping):
        for label in option:
            if label not in labels:
                raise InputError(f"{name} names {label!r}, which is not among {list(labels)}.")
        return [option.get(label) for label in labels]
    if not isinstance(option, list | tuple | np.ndarray) or len(option) != len(labels):
        raise InputError(
            f"{name} must hold a column, or None, for each of the {len(labels)} groups."
        )
    return list(option)


def _compare_two(first: _Given, second: _Given, labels: tuple[Hashable, Hashable]) -> Comparison:
    given = (first, second)
    if has_markers(first.data) or has_markers(second.data):
        tables = [Table.of(group.data, group.name) for group in given]
        for group, table in zip(given, tables, strict=True):
            if not table.columns:
                _no_rows(group)
        rows = [
            _rows(group, np.arange(float(len(table.columns[0])))) if table.columns else None
            for group, table in zip(given, tables, strict=True)
        ]
        return Comparison(labels, *pair_in_space(tables, rows))
    named = [holds_categories(group.data) for group in given]
    if any(named):
        if not all(named):
            text, other = given if named[0] else given[::-1]
            raise InputError(
                f"{text.name} holds text but {other.name} does not; pass numbers for both, or "
                "names of categories for both."
            )
        axis = Categories.of([first.data, second.data], [first.name, second.name])
        a, b = (_rows(group, axis.place(group.data)) for group in given)
        pair, counted = pair_from_counts(a, b, np.arange(float(len(axis.categories))))
        return Comparison(labels, (a.size, b.size), pair, axis, counted)
    x, y = _on_line(first), _on_line(second)
    pair, evidence = pair_on_line(x, y)
    return Comparison(labels, (x.size, y.size), pair, _MARKER, evidence)


def _on_line(group: _Given) -> Rows | Law:
    data = group.data
    if is_summary(data):
        from unmix.density.summary import stand_ins

        _no_rows(group)
        values, counts, _, unevenness = stand_ins(data)
        # Rows of uneven weights are worth fewer, heavier rows of equal weight.
        repeats = counts if unevenness is None else counts / unevenness
        return Rows.of(values, unevenness, repeats, group.name)
    if is_law(data):
        _no_rows(group)
        return Law(data, group.name, getattr(data, "effective_size", math.inf))
    values = as_numbers(data, group.name)
    if values.ndim != 1 or values.size <= SORTED_ROWS:
        return _rows(group, as_vector(values, group.name))
    # A large column stays as it is, perhaps on disk, and is converted a piece at a time.
    require_finite(values, group.name)
    return _rows(group, values)


def _rows(group: _Given, values: Floats) -> Rows:
    weights, counts = group.weights, group.counts
    if weights is not None:
        weights = as_weights(weights, values.size, f"weights of {group.name}")
    if counts is not None:
        counts = as_weights(counts, values.size, f"counts of {group.name}", whole=True)
    return Rows.of(values, weights, counts, group.name)


def _no_rows(group: _Given) -> None:
    if group.weights is not None or group.counts is not None:
        raise InputError(f"{group.name} has no rows to take weights or counts; pass None for it.")
