"""The ways in which a command reads: one sample, several groups, or a whole study."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from unmix._checks import InputError
from unmix.tables.columns import Input
from unmix.tables.contents import Contents
from unmix.tables.long import read_long
from unmix.tables.request import DESIGN_OPTIONS, TableRequest
from unmix.tables.sources import expand, require_distinct, shown
from unmix.tables.wide import read_wide

# Columns that a file of references need not have.
_OF_THE_MIXED_SAMPLE = (
    "--weight",
    "--count",
    "--cluster",
    "--individual",
    "--stratum",
    "--by",
    "--where",
)


def read_sample(request: TableRequest) -> Contents:
    """Read all rows as one sample, which is the result's `mixed`."""
    return _long([Input(file) for file in expand(request.files)], request, ())


def read_groups(request: TableRequest) -> Contents:
    """Read labelled groups: by a column, one a column, or one a file."""
    if request.wide or request.tally:
        return _wide(request, None)
    if request.label is None and len(request.files) + request.known < 2:
        raise InputError(
            "Say where the groups are: pass --label with their column, --wide for one column a "
            "group, or one file a group."
        )
    return _long(_labelled(request.files, request, ()), request, None)


def read_study(request: TableRequest) -> Contents:
    """Read reference groups and a mixed sample, from the same files or from separate ones."""
    if request.wide or request.tally:
        return _wide(request, request.mixed)
    if not request.references:
        if request.label is None:
            raise InputError(
                "Say where the references are: pass --label with their column, --wide for one "
                "column a group, or --references with their files."
            )
        return _long(_labelled(request.files, request, ()), request, request.mixed)
    if request.mixed:
        raise InputError("--mixed has no use with --references: all of FILE is the mixed sample.")
    name = shown(request.files[0])
    mixed = [
        Input(file, name, ("--cluster", "--individual", "--source"))
        for file in expand(request.files)
    ]
    optional = (*_OF_THE_MIXED_SAMPLE, *(each.option for each in request.carried))
    references = _labelled(request.references, request, optional)
    return _long(references + mixed, request, [name])


def _labelled(
    patterns: Sequence[str], request: TableRequest, optional: tuple[str, ...]
) -> list[Input]:
    """Take labels from a column or, without one, from the name of each file or pattern."""
    stems = [Path(shown(pattern)).stem for pattern in patterns]
    names = stems if len({stem.lower() for stem in stems}) == len(stems) else map(shown, patterns)
    return [
        Input(file, name if request.label is None else None, optional)
        for pattern, name in zip(patterns, names, strict=True)
        for file in expand([pattern])
    ]


def _long(inputs: list[Input], request: TableRequest, mixed: Sequence[str] | None) -> Contents:
    require_distinct([source.file for source in inputs])
    return read_long(inputs, request, mixed)


def _wide(request: TableRequest, mixed: Sequence[str] | None) -> Contents:
    layout = "--tally" if request.tally else "--wide"
    others = {
        "--label": request.label,
        "--references": request.references,
        "--by": request.by,
        "--where": request.where,
        "--value": request.values[request.tally :],
        "--wide": request.wide and request.tally,
        "--limits with a column": not request.tally and set(request.limits) - {None},
        **{each.option: True for each in request.carried},
        **{DESIGN_OPTIONS[part]: True for part in request.design},
    }
    for option, given in others.items():
        if given:
            raise InputError(f"{option} cannot go with {layout}, where each column is a group.")
    files = expand(request.files)
    if len(files) > 1:
        raise InputError(f"{layout} reads one file, but {len(files):,} are named.")
    return read_wide(files[0], request, mixed)
