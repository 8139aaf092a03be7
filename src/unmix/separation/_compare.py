"""`compare`: check the groups, and pick the way to set them side by side."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from itertools import combinations
from typing import Any, overload

import numpy as np

from unmix._checks import InputError, as_numbers
from unmix._terms import setting, term
from unmix.data.markers import Schema
from unmix.separation._axis import Axis
from unmix.separation._circle import Closed, opened
from unmix.separation._comparison import Comparison
from unmix.separation._groups import Given, JointLaw, read_pair
from unmix.separation._law import LineLaw
from unmix.separation._line import pair_from_counts, pair_on_line
from unmix.separation._markers import pair_in_space
from unmix.separation._pairwise import Comparisons
from unmix.separation._rows import Observed

MAX_GROUPS = 200
_Turn = tuple[float, float] | None


@overload
def compare(
    a: Mapping[Any, Any],
    *,
    weights: Any = None,
    counts: Any = None,
    labels: None = None,
    bounds: Any = None,
    periodic: Any = False,
) -> Comparisons: ...
@overload
def compare(
    a: Any,
    b: Any,
    *,
    weights: Any = None,
    counts: Any = None,
    labels: Any = None,
    bounds: Any = None,
    periodic: Any = False,
) -> Comparison: ...
def compare(
    a: Any,
    b: Any = None,
    *,
    weights: Any = None,
    counts: Any = None,
    labels: Any = None,
    bounds: Any = None,
    periodic: Any = False,
) -> Comparison | Comparisons:
    """Measure how well groups can be told apart.

    Parameters
    ----------
    a, b : sample, Summary, Density or scipy.stats distribution
        The two groups, in any mix. A sample is a column of numbers, times or categories, a table
        with a column for each marker, or a `Sample`; data frames are matched by column name. For
        all pairs of several groups, pass as `a` a mapping from label to group, and no `b`. A Dask
        collection, Polars lazy frame or memory-mapped array of one numeric column is read piece
        by piece.
    weights : str, pair or mapping, optional
        Relative weights of each sample's rows: the name of a column that all have, or a column
        for each as ``(for_a, for_b)`` or by label. None, or a label left out, means equal weights.
    counts : str, pair or mapping, optional
        How many times each row occurs, in the same form.
    labels : pair, optional
        What to call `a` and `b` in the result.
    bounds, periodic : (float, float) and bool, optional
        Given together, they join the ends of a range into a circle, as for angles. Clock times and
        periodic densities are on a circle already.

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
    AUC 0.115: the chance that a row of H1 lies above one of H2.
    >>> rng = np.random.default_rng(0)
    >>> c = unmix.compare(rng.normal(5, 9, 5000), rng.normal(18, 6, 5000))
    >>> low, high = c.overlap_interval(0.95)
    >>> low < 0.374 < high
    True
    """
    turn = _as_turn(bounds, periodic)
    if b is not None:
        if labels is None:
            labels = ("a", "b")
        elif not isinstance(labels, list | tuple) or len(labels) != 2 or labels[0] == labels[1]:
            raise InputError("labels must be two different names, such as ('ill', 'well').")
        first, second = _gather((a, b), labels, ("a", "b"), weights, counts)
        return _compare_two(first, second, (labels[0], labels[1]), turn)
    if not isinstance(a, Mapping) or len(a) < 2:
        raise InputError("b is missing; pass two groups, or a mapping from label to group.")
    if labels is not None:
        raise InputError("labels cannot be given with a mapping, whose keys are the labels.")
    if len(a) > MAX_GROUPS:
        raise InputError(f"a has {len(a):,} groups, and the limit is {MAX_GROUPS}; merge some.")
    names = [f"group {label!r}" for label in a]
    groups = dict(zip(a, _gather(a.values(), list(a), names, weights, counts), strict=True))
    pairs = {
        (x, y): _compare_two(groups[x], groups[y], (x, y), turn) for x, y in combinations(a, 2)
    }
    return Comparisons(tuple(a), pairs)


def _as_turn(bounds: Any, periodic: bool) -> _Turn:
    if bounds is None and not periodic:
        return None
    if not periodic:
        raise InputError(
            f"bounds needs {setting('periodic', True)} here; a comparison on a line finds the "
            "edges by itself."
        )
    ends = np.full(2, np.nan) if bounds is None else np.array(bounds, dtype=object).ravel()
    ends = as_numbers([np.nan if end is None else end for end in ends], "bounds")
    if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] >= ends[1]:
        raise InputError(
            f"periodic needs {term('bounds')} with a low and a higher end, such as "
            f"{setting('bounds', (0, 360))}."
        )
    return float(ends[0]), float(ends[1])


def _gather(groups: Any, labels: Any, names: Any, weights: Any, counts: Any) -> list[Given]:
    weights, counts = _by_group(weights, labels, "weights"), _by_group(counts, labels, "counts")
    return [Given.of(*parts) for parts in zip(groups, weights, counts, names, strict=True)]


def _by_group(option: Any, labels: Any, name: str) -> list[Any]:
    if option is None or isinstance(option, str):
        return [option] * len(labels)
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


def _compare_two(
    first: Given, second: Given, labels: tuple[Hashable, Hashable], turn: _Turn
) -> Comparison:
    a, b, schema = read_pair(first, second)
    given = zip(labels, (first, second), strict=True)
    rows = {label: each.rows for label, each in given if each.rows is not None}
    several = isinstance(a, JointLaw) or len(schema.names) > 1
    if turn and (several or schema.categories):
        raise InputError("periodic needs one numeric marker.")
    if several:
        assert not isinstance(a, LineLaw) and not isinstance(b, LineLaw)
        pair, axis, evidence, scores = pair_in_space(a, b, schema)
        sizes = [
            g.size if isinstance(g, JointLaw) else s.size
            for g, s in zip((a, b), scores, strict=True)
        ]
        markers = (a, b) if isinstance(a, Observed) and isinstance(b, Observed) else None
        return Comparison(
            labels, rows, (sizes[0], sizes[1]), (pair, evidence), axis, scores, markers
        )
    assert not isinstance(a, JointLaw) and not isinstance(b, JointLaw)
    axis = Axis(schema, turn or _own_turn((a, b), schema))
    if axis.turn:
        a, b, window = opened((a, b), axis.turn)
    a, b = (group.at(group.values) if isinstance(group, Observed) else group for group in (a, b))
    if axis.categories:
        counted = pair_from_counts(a, b, np.arange(1.0 * len(axis.categories)))
        return Comparison(labels, rows, (a.size, b.size), counted, axis, (a, b))
    if isinstance(a, Observed) and isinstance(b, Observed) and not axis.turn:
        return Comparison(labels, rows, (a.size, b.size), None, axis, (a, b))
    pair, found = pair_on_line(a, b)
    pair = Closed(pair, window, axis.turn) if axis.turn else pair
    return Comparison(labels, rows, (a.size, b.size), (pair, found), axis, (a, b))


def _own_turn(groups: tuple[Observed | LineLaw, Observed | LineLaw], schema: Schema) -> _Turn:
    """Return the circle of clock times, or of the first periodic density."""
    turns = [
        group.support()
        for group in groups
        if isinstance(group, LineLaw) and getattr(group.source, "periodic", False)
    ]
    lengths = [high - low for low, high in turns]
    if turns and not np.isclose(lengths[0], lengths[-1], rtol=1e-6, atol=0):
        raise InputError(
            f"The groups repeat every {lengths[0]:g} and every {lengths[1]:g}; pass the same "
            "period for both."
        )
    return turns[0] if turns else schema.times[0].period if schema.times else None
