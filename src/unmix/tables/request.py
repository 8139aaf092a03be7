"""What a command wants from the files."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, TypeAlias

Span: TypeAlias = tuple[float | None, float | None]

# The option behind each part of a study's design, under the library's name for it.
DESIGN_OPTIONS = {
    "weights": "--weight",
    "counts": "--count",
    "clusters": "--cluster",
    "individuals": "--individual",
    "batches": "--batch",
    "sources": "--source",
    "strata": "--stratum",
}


class Carried(NamedTuple):
    """A further column that an option asks for. A file of references need not have it.

    It is read as --value is or, with `as_text`, left as it was written.
    """

    option: str
    column: str
    as_text: bool = False


@dataclass(frozen=True)
class Format:
    """What the user says about the files. Whatever is None is worked out from the file."""

    sheet: str | None = None
    # Counted from 1; 0 means that the table has no header.
    header_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    match_case: bool = False
    # One of dmy, mdy and ymd for dates, or h:m and m:s for durations.
    time_format: str | None = None
    # Words and numbers that stand for no measurement.
    missing: Sequence[str] = ()
    # Words that do not make a row a total or a comment.
    keep: Sequence[str] = ()
    fill_down: Sequence[str] = ()

    def of_further_table(self) -> Format:
        """Keep what also holds for a table of totals or covariates, whose layout is its own."""
        return Format(
            decimal=self.decimal,
            encoding=self.encoding,
            match_case=self.match_case,
            time_format=self.time_format,
            keep=self.keep,
        )


@dataclass(frozen=True)
class TableRequest:
    """Files, columns and labels as the user typed them. Most fields are an option each.

    Attributes
    ----------
    values_option : str
        The option that messages blame if one of `values` is not a column.
    design : mapping
        The columns for each key of `DESIGN_OPTIONS` that is in use.
    limits : mapping
        Detection limits by column; those under None are for every marker.
    known : int
        How many groups come from elsewhere than the files.
    subset : bool
        The labelled rows are part of the sample, so they too have strata and columns of `by`.
    complete : bool
        Skip a row that lacks any marker, and not only one that lacks all.
    numeric : bool
        Every marker must hold numbers.
    exact_rows : int or None
        Once so many rows of one numeric marker are held, further rows of any large group are
        summarised as they are read. None keeps every row.
    on_rows : callable
        Is told the number of rows in each batch that is read.
    """

    files: Sequence[str]
    values: Sequence[str] = ()
    label: str | None = None
    references: Sequence[str] = ()
    wide: bool = False
    tally: bool = False
    mixed: Sequence[str] = ()
    groups: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    design: Mapping[str, Sequence[str]] = field(default_factory=dict)
    by: Sequence[str] = ()
    carried: Sequence[Carried] = ()
    where: Sequence[tuple[str, str]] = ()
    limits: Mapping[str | None, Span] = field(default_factory=dict)
    format: Format = Format()
    known: int = 0
    exact_rows: int | None = 1 << 24
    values_option: str = "--value"
    subset: bool = False
    complete: bool = False
    numeric: bool = False
    on_rows: Callable[[int], object] = lambda rows: None

    @property
    def columns(self) -> list[str]:
        """Every name that should be in the header."""
        named = [
            *self.values,
            *self.by,
            *chain(*self.design.values()),
            *(name for name, _ in self.where),
        ]
        named += [each.column for each in self.carried]
        if self.wide or self.tally:
            named += [*self.mixed, *self.groups, *self.ignore]
        return named + ([self.label] if self.label else [])
