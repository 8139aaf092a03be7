"""Long tables: one row an individual, with its label in a column or given by its file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import InputError
from unmix.tables.account import EMPTY, Account, LabelRows, Role, Skipped
from unmix.tables.columns import Columns, Input, read_columns
from unmix.tables.contents import Contents, Group
from unmix.tables.pile import LABEL, REPEATS, SUMMARY, UNEVENNESS, VALUE, Key
from unmix.tables.request import DESIGN_OPTIONS, TableRequest
from unmix.tables.roles import assign_roles
from unmix.tables.spelling import label_keys, quoted, quoted_list, suggest

# A row cannot be used without these, unless its whole group goes without.
_NEEDED = ("weights", "counts", "batches", "strata")


def read_long(
    inputs: Sequence[Input], request: TableRequest, mixed: Sequence[str] | None
) -> Contents:
    """Read groups by their labels. Without any labels, all rows are the mixed sample.

    See `assign_roles` for `mixed`.
    """
    columns = read_columns(inputs, request)
    usable = _usable(columns, request, mixed)
    if LABEL not in columns.arrays:
        whole = _group(columns, usable, "the table", True)
        return _contents(columns, {}, whole, [], _lines(columns, whole))
    labels, names = columns.arrays[LABEL], columns.names[LABEL].names
    unusable = np.bincount(labels[~usable], minlength=len(names))
    sizes = np.bincount(labels[labels > 0], minlength=len(names))
    sizes[0] = len(labels) - sizes.sum()
    sizes -= unusable
    # A group whose rows all lack a value must not vanish, unless --where has removed it.
    seen = sizes if request.where else sizes + unusable * ~columns.names[LABEL].missing
    present = np.flatnonzero(seen).tolist()
    source = f"Column {quoted(columns.titles[LABEL])}" if LABEL in columns.titles else "The input"

    def first_of(name: str) -> str:
        return columns.first_of(labels == names.index(name))

    roles = assign_roles([names[code] for code in present], request, source, mixed, first_of)
    for code, role in zip(present, roles, strict=True):
        if not sizes[code] and role != "ignored":
            name = quoted(names[code])
            raise InputError(
                f"No row labelled {name} has a value{first_of(names[code])}; add some, or "
                f"--ignore {name}."
            )

    # The columns of the mixed sample that a labelled subset has too.
    labelled = np.isin(
        np.arange(len(names)), [c for c, r in zip(present, roles, strict=True) if r == "reference"]
    )
    splitting = [*columns.keys("--by"), *columns.keys("--stratum")] if request.subset else []
    shared = [key for key in splitting if (labelled[labels] & ~columns.absent(key)).any()]

    def take(codes: list[int], name: str, role: Role) -> Group:
        rows = labels == codes[0] if len(codes) == 1 else np.isin(labels, codes)
        rows &= usable
        # The indices of a small group take less room, and less time to use, than a mask.
        places = np.flatnonzero(rows) if 8 * sizes[codes].sum() < len(rows) else rows
        return _group(columns, places, name, role == "mixed", shared)

    groups, listing = {}, []
    pooled = [code for code, role in zip(present, roles, strict=True) if role == "mixed"]
    sample = take(pooled, "the mixed sample", "mixed") if pooled else None
    for code, role in zip(present, roles, strict=True):
        count = columns.count(usable & (labels == code)) if columns.summaries else int(sizes[code])
        if role in ("reference", "group"):
            groups[names[code]] = take([code], quoted(names[code]), role)
            count = groups[names[code]].rows
        elif sample is not None and pooled == [code]:
            count = sample.rows
        listing.append(LabelRows(names[code] or EMPTY, role, count))
    order = {"reference": 0, "group": 0, "mixed": 1, "ignored": 2}
    used = sum(_lines(columns, group) for group in [*groups.values(), sample] if group)
    return _contents(
        columns, groups, sample, sorted(listing, key=lambda row: order[row.role]), used
    )


def _lines(columns: Columns, group: Group) -> int:
    """Return how many rows of the files a group was made from."""
    if columns.summaries:
        return round(columns.arrays[REPEATS][group.places].sum())
    return len(next(iter(group.values.values())))


def _usable(
    columns: Columns, request: TableRequest, mixed: Sequence[str] | None
) -> NDArray[np.bool_]:
    """Return which rows pass --where and have a value, and count the others."""
    usable = np.ones(len(columns.arrays[VALUE]), bool)

    def drop(rows: NDArray[np.bool_], reason: str) -> None:
        if rows.any():
            columns.skipped[reason] += columns.count(rows & usable)
            usable[rows] = False

    markers = columns.keys("--value")
    for title, rows in _passing(columns, request, mixed).items():
        drop(~rows, f"another value of {title}")
    if request.complete or len(markers) == 1:
        for key in markers:
            drop(columns.absent(key), f"no value of {columns.titles[key]}")
    else:
        drop(np.logical_and.reduce([columns.absent(k) for k in markers]), "no value of any marker")
    if not usable.any():
        raise InputError(f"No row is left to use: {_reasons(columns.skipped)}.")
    return usable


def _passing(
    columns: Columns, request: TableRequest, mixed: Sequence[str] | None
) -> dict[str, Any]:
    """Return the rows that pass --where, for each of its columns."""
    passing: dict[str, Any] = {}
    keys = {}
    for key, (_, label) in zip(columns.keys("--where"), request.where, strict=True):
        names, title = columns.names[key], columns.titles[key]
        wanted = label_keys([label], request.format.match_case).item()
        if wanted not in names.keys:
            hint = suggest(label, names.names[1:])
            raise InputError(f"--where: column {quoted(title)} has no {quoted(label)}. {hint}")
        passing[title] = passing.get(title, False) | (
            columns.arrays[key] == names.keys.index(wanted)
        )
        keys[title] = key
    if mixed is None or request.subset or LABEL not in columns.arrays:
        return passing
    labels, names = columns.arrays[LABEL], columns.names[LABEL]
    of_sample = (
        np.isin(names.keys, label_keys(mixed, request.format.match_case))
        if mixed
        else names.missing
    )
    for title, rows in passing.items():
        if title == columns.titles.get(LABEL):
            continue
        # The column says nothing of a group that has no cell in it, or of references that all fail.
        exempt = ~of_sample & ~names.missing
        if rows[exempt[labels]].any():
            exempt[labels[~columns.absent(keys[title])]] = False
        if exempt.any():
            rows |= exempt[labels]
            groups = quoted_list(np.array(names.names, object)[exempt])
            columns.notes.append(
                f"--where on {quoted(title)} does not apply to {groups}, kept whole."
            )
    return passing


def _reasons(skipped: Counter[str]) -> str:
    return "; ".join(f"{rows:,} with {reason}" for reason, rows in (+skipped).items())


def _group(
    columns: Columns, places: Any, name: str, is_mixed: bool, shared: Collection[Key] = ()
) -> Group:
    """Take a group's rows from the columns."""
    design = {}
    for part, option in DESIGN_OPTIONS.items():
        keys = columns.keys(option)
        if not keys or (
            part == "sources" if is_mixed else part == "strata" and keys[0] not in shared
        ):
            continue
        absent = (np.any if part in _NEEDED else np.all)(list(map(columns.absent, keys)), axis=0)
        lacking = absent[places]
        if (
            lacking.all()
            and part not in ("batches", "strata")
            and not (is_mixed and part in _NEEDED)
        ):
            continue
        if part in _NEEDED and lacking.any():
            title = " or ".join(columns.titles[key] for key in keys)
            if lacking.all():
                raise InputError(f"{option}: column {quoted(title)} is empty for {name}.")
            lost = np.zeros(len(absent), bool)
            lost[places] = lacking
            columns.skipped[f"no value of {title}"] += columns.count(lost)
            places = places & ~absent if places.dtype == bool else places[~lacking]
        design[part] = keys
    rows = slice(None) if places.dtype == bool and places.all() else places

    def column(key: Any, empty: str | None = None) -> NDArray[Any]:
        array = columns.arrays[key][rows]
        if key not in columns.names:
            return columns.times[key].decode(array) if key in columns.times else array
        if key[0] in ("--cluster", "--individual"):
            return np.where(columns.names[key].missing[array], np.nan, array)
        if key in shared:
            # Whether labels become whole numbers must not differ between groups.
            return columns.names[key].decode(columns.arrays[key], empty)[rows]
        return columns.names[key].decode(array, empty)

    group = Group(
        {columns.titles[key]: column(key) for key in columns.keys("--value")},
        {
            part: {columns.titles[key]: column(key) for key in keys}
            if keys[1:]
            else column(keys[0])
            for part, keys in design.items()
        },
        {
            columns.titles[key]: column(key, EMPTY)
            for key in columns.keys("--by")
            if is_mixed or key in shared
        },
        {name: column(key) for key, name in columns.carried.items()},
        places,
    )
    return _summarised(group, columns, rows, name) if columns.summaries else group


def _summarised(group: Group, columns: Columns, rows: Any, name: str) -> Group:
    """Give a group that has stand-ins their counts and, if it is one sample, its summary."""
    repeats, owners = columns.arrays[REPEATS][rows], columns.arrays[SUMMARY][rows]
    if (repeats == 1).all() and owners.max() < 0:
        return group
    design = {"counts": repeats} | group.design
    group, held = replace(group, design=design), owners < 0
    columns.notes.append(f"The {group.rows:,} rows of {name} were summarised as they were read.")
    unevenness = columns.arrays[UNEVENNESS][rows] if "weights" in design else None
    summaries: list[Any] = [columns.summaries[place] for place in np.unique(owners[~held])]
    summary = None
    if summaries and not group.by and set(design) <= {"weights", "counts"}:
        (values,) = group.values.values()
        own = {part: column[held] for part, column in design.items()}
        summary = summaries[0].merge(*summaries[1:]).add(values[held], **own)
    return replace(group, summarised=True, unevenness=unevenness, summary=summary)


def _contents(
    columns: Columns,
    groups: dict[str, Group],
    mixed: Group | None,
    listing: list[LabelRows],
    used: int,
) -> Contents:
    markers = columns.keys("--value")
    account = Account(
        files=tuple(dict.fromkeys(run.file for run in columns.runs)),
        values=tuple(columns.titles[key] for key in markers),
        labels=tuple(listing),
        skipped=tuple(Skipped(*item) for item in (+columns.skipped).items()),
        notes=tuple(dict.fromkeys(columns.notes)),
        total=columns.lines,
        headers=columns.headers,
        used=used,
    ).checked()
    categorical = [columns.titles[key] for key in markers if key in columns.names]
    return Contents(groups, mixed, categorical, columns.spans, columns.runs, account)
