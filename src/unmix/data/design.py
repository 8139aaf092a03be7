"""How rows were sampled: options as columns beside the markers, and their labels as codes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from unmix._checks import InputError, Ints, as_array, plural, require_same_index
from unmix._codes import combinations
from unmix.data.columns import NamedColumns, common_codes, factorise, named_columns
from unmix.data.sample import DESIGN, SPLITS, Sample

# A column for each option given, or `NamedColumns` if it has several.
DesignColumns: TypeAlias = dict[str, Any]

_SEVERAL = ("clusters", "strata", "by", "sources", "batches", "individuals")


def options_of(sample: Sample) -> dict[str, Any]:
    """Return the options that a sample was given."""
    return {k: value for k in (*DESIGN, *SPLITS) if (value := getattr(sample, k)) is not None}


def split_designs(
    tables: Sequence[NamedColumns], options: Sequence[Mapping[str, Any]]
) -> tuple[list[NamedColumns], list[DesignColumns]]:
    """Part each sample's markers from its design.

    An option of the first sample that names columns applies to any other that has them. A column
    that one sample's design names is a marker of none.
    """
    shared = {k: names for k, v in options[0].items() if (names := _names(k, v, tables[0]))}
    designs, taken = [], set[str]()
    for table, given in zip(tables, options, strict=True):
        inherited = {
            k: options[0][k] for k, names in shared.items() if table.columns.keys() >= set(names)
        }
        design = {}
        for key, value in (inherited | dict(given)).items() if len(table) else ():
            taken.update(names := _names(key, value, table))
            design[key] = _as_column(key, _lookup(key, names, table) if names else value, table)
        designs.append(design)
    if taken:
        tables = [
            replace(t, columns={k: c for k, c in t.columns.items() if k not in taken})
            for t in tables
        ]
    return list(tables), designs


def _names(key: str, value: Any, table: NamedColumns) -> list[str]:
    """Return the columns that an option names, if it does."""
    if isinstance(value, str):
        return [value]
    if key not in _SEVERAL or not isinstance(value, list | tuple) or not table.named:
        return []
    if len(value) > len(table.columns) or not all(isinstance(item, str) for item in value):
        return []
    return list(value) if len(value) != len(table) or table.columns.keys() >= set(value) else []


def _lookup(key: str, names: list[str], table: NamedColumns) -> Any:
    for name in names:
        if name not in table.columns:
            raise InputError(f"{key} names the column {name!r}, which {table.name} does not have.")
    return table.columns[names[0]] if len(names) == 1 else {n: table.columns[n] for n in names}


def _as_column(key: str, value: Any, table: NamedColumns) -> Any:
    """Return an option's column, or its table of several, once it is seen to fit the rows."""
    title = f"{key} of {table.name}"
    columns = named_columns(value, title)
    if columns is None:
        value = value if hasattr(value, "shape") else as_array(value, title)
        columns = dict(enumerate(value.T)) if len(value.shape) == 2 else {0: value}
    if not columns or any(c.shape != (len(table),) for c in columns.values()):
        raise InputError(f"{title} must hold one entry for each of {plural(len(table), 'row')}.")
    if len(columns) > 1 and key not in _SEVERAL:
        raise InputError(f"{title} must be one column, but has {len(columns):,}; select one.")
    beside = next((c for c in table.columns.values() if hasattr(c, "iloc")), None)
    for column in columns.values():
        require_same_index({table.name: beside, key: column})
    return next(iter(columns.values())) if len(columns) == 1 else NamedColumns.of(columns, title)


def crossed_codes(options: Sequence[Any], names: Sequence[str]) -> tuple[list[Ints], list[Any]]:
    """Code one option of several samples with one set of labels; -1 is a missing label.

    Several columns are crossed: the labels are the tuples that occur.
    """
    levels = _levels(options, names)
    if len(levels) < 2:
        return levels[0] if levels else ([], [])
    stacked = np.array([np.concatenate(codes) for codes, _ in levels])
    complete = (stacked >= 0).all(axis=0)
    codes, labels = np.full(stacked.shape[1], -1), []
    if complete.any():
        codes[complete], span = combinations(stacked[:, complete], int(complete.sum()))
        example = np.empty(span, dtype=np.intp)
        example[codes[complete]] = np.flatnonzero(complete)
        parts = [
            [own[code] for code in row[example]]
            for row, (_, own) in zip(stacked, levels, strict=True)
        ]
        labels = list(zip(*parts, strict=True))
    return _split_like(codes, levels[0][0]), labels


def cluster_codes(options: Sequence[Any], names: Sequence[str]) -> tuple[list[Ints], int]:
    """Return each row's outermost cluster, -1 if it has none, and how many clusters there are.

    With clusters drawn within clusters, the totals of the outermost ones carry the variance of
    every stage (the ultimate cluster estimator; Hansen, Hurwitz and Madow 1953).
    """
    levels = _levels(options, names)
    if len(levels) < 2:
        return (levels[0][0], len(levels[0][1])) if levels else ([], 0)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Labels that share a row are linked; the connected sets of labels are the outermost clusters.
    stacked = np.array([np.concatenate(codes) for codes, _ in levels])
    starts = np.cumsum([0, *(len(labels) for _, labels in levels)])
    nodes = np.where(stacked < 0, -1, stacked + starts[:-1, None])
    last, known = np.broadcast_to(nodes.max(axis=0), nodes.shape), nodes >= 0
    links = coo_array((np.ones(known.sum()), (nodes[known], last[known])), (starts[-1] + 1,) * 2)
    count, cluster = connected_components(links, directed=False)
    own = [labels for labels in np.split(cluster[:-1], starts[1:-1]) if len(labels)]
    if own and all(len(np.unique(labels)) < len(labels) for labels in own):
        columns = " and ".join(map(repr, options[0].columns))
        raise InputError(
            f"The columns {columns} of {names[0]} are crossed: none lies within another. Pass "
            "only the one by which the rows were sampled. If the inner labels start again in each "
            "outer cluster, as household 1 in every village, pass only the outer one."
        )
    return _split_like(np.where(last[0] < 0, -1, cluster[last[0]]), levels[0][0]), count - 1


def _levels(options: Sequence[Any], names: Sequence[str]) -> list[tuple[list[Ints], list[Any]]]:
    """Return, for each column of an option, its codes in every sample and its labels."""
    columns: list[dict[Any, Any]] = [
        o.columns if isinstance(o, NamedColumns) else {0: o} for o in options
    ]
    for own, name in zip(columns, names, strict=True):
        if len(own) != len(columns[0]):
            raise InputError(
                f"{name} has {plural(len(own), 'column')} but {names[0]} has {len(columns[0])}; "
                "pass the same columns for both."
            )
    ordered = [
        [own[key] for key in (columns[0] if own.keys() == columns[0].keys() else own)]
        for own in columns
    ]
    return [common_codes(list(level), list(names)) for level in zip(*ordered, strict=True)]


def _split_like(codes: Ints, pieces: list[Ints]) -> list[Ints]:
    return np.split(
        codes.astype(np.intp), np.cumsum([len(piece) for piece in pieces[:-1]], dtype=int)
    )


def sort_keys(design: DesignColumns) -> list[Any]:
    """Return a design as numbers that order the rows, whatever order they came in."""
    keys = []
    for key in sorted(design):
        option = design[key]
        columns = option.columns.values() if isinstance(option, NamedColumns) else [option]
        keys += [c if key in ("weights", "counts") else factorise(c, key)[0] for c in columns]
    return keys


def take_design(design: DesignColumns, rows: Ints | slice) -> DesignColumns:
    """Return the design of some rows."""
    if isinstance(rows, slice):
        return design

    def take(option: Any) -> Any:
        if isinstance(option, NamedColumns):
            return replace(option, columns={k: take(c) for k, c in option.columns.items()})
        return getattr(option, "iloc", option)[rows]

    return {key: take(option) for key, option in design.items()}
