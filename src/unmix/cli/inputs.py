"""From options to a request for the files' columns, and the further table of --totals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from unmix._checks import InputError, as_whole
from unmix.cli.options import Grouped, Measured, Saved
from unmix.cli.parsing import number, pair, span
from unmix.tables.request import Format, TableRequest

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def is_file(totals: str) -> bool:
    """Tell whether --totals names a file."""
    return "=" not in totals or Path(totals).exists()


def totals(text: str | None, strata: Any, request: TableRequest) -> dict[Any, float] | None:
    """Read the strata's sizes, under the strata's own spellings. Crossed strata are tuples."""
    from unmix.tables.spelling import respelling
    from unmix.tables.totals import read_totals

    if text is None:
        return None
    columns = list(strata.values()) if isinstance(strata, dict) else [strata]
    if is_file(text):
        given = read_totals(text, request)
    else:
        items = (pair(item, "--totals", "NAME=NUMBER,NAME=NUMBER") for item in text.split(","))
        given = [(name.split(":", len(columns) - 1), number(n, "--totals")) for name, n in items]
    respellers = [respelling(set(column), request.format.match_case) for column in columns]
    found: dict[Any, float] = {}
    for names, total in given:
        shown = ":".join(names)
        if len(names) != len(columns):
            raise InputError(f"--totals: {shown!r} needs a label for each --stratum, as north:f.")
        own = tuple(respell([name])[0] for respell, name in zip(respellers, names, strict=True))
        stratum = own if len(own) > 1 else own[0]
        if stratum in found:
            raise InputError(f"--totals has {shown!r} twice; give each stratum one total.")
        found[stratum] = total
    return found


def request(
    files: Sequence[str],
    measured: Measured,
    grouped: Grouped,
    saved: Saved,
    design: Mapping[str, str | Sequence[str] | None] | None = None,
    **more: Any,
) -> TableRequest:
    """Gather the options that say what to read."""
    separator = _SEPARATORS.get(saved.separator or "", saved.separator)
    if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError("--separator must be comma, semicolon, tab, space or one ASCII character.")
    if saved.decimal is not None and saved.decimal not in _MARKS:
        raise InputError(f"--decimal must be point or comma, not {saved.decimal!r}.")
    header_row = None if saved.header_row is None else as_whole(saved.header_row, "--header-row")
    decimal = _MARKS.get(saved.decimal or "")
    columns = {"weights": measured.weight, "counts": measured.count, **(design or {})}
    parts = (text.rpartition("=") for text in measured.limits)
    limits = {column or None: span(text, "--limits") for column, _, text in parts}
    if len(limits) < len(measured.limits):
        raise InputError("--limits is given twice for one column; pass both ends as LOW:HIGH.")
    if not all(isinstance(end, float | None) for ends in limits.values() for end in ends):
        raise InputError("--limits must be numbers.")
    return TableRequest(
        files,
        values=measured.value,
        label=grouped.label,
        wide=grouped.wide,
        tally=grouped.tally,
        groups=grouped.group,
        ignore=grouped.ignore,
        categorical=grouped.categorical,
        design={part: [c] if isinstance(c, str) else c for part, c in columns.items() if c},
        where=[pair(text, "--where", "COLUMN=LABEL") for text in measured.where],
        limits=limits,
        format=Format(
            sheet=saved.sheet,
            header_row=header_row,
            separator=separator,
            decimal=decimal,
            encoding=saved.encoding,
            match_case=saved.match_case,
            time_format=saved.time_format,
            missing=saved.missing,
            keep=saved.keep,
            fill_down=saved.fill_down,
        ),
        **more,
    )
