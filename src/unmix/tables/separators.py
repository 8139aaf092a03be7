"""What parts the fields of a text file."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from unmix._checks import InputError
from unmix.tables.spelling import COMMENT, is_number

SPACES = " "
# A field among runs of spaces and tabs.
WORD = r'"[^"]*"|[^ \t\r\n]+'
_words = re.compile(WORD).findall


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Return the fields of each row."""
    if separator == SPACES:
        return ([word.strip('"') for word in _words(line)] for line in lines)
    return _split_fields(lines, separator)


def _split_fields(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    opens_row = True

    def without_quotes_in_comments() -> Iterator[str]:
        nonlocal opens_row
        for line in lines:
            is_comment, opens_row = opens_row and line.startswith("# "), False
            yield line.replace('"', "") if is_comment else line

    for row in csv.reader(without_quotes_in_comments(), delimiter=separator, skipinitialspace=True):
        opens_row = True
        yield row


def find_separator(lines: list[str], name: str, decimal: str | None) -> str:
    """Return the separator that gives the most rows one and the same number of fields.

    A table of one column gets a tab, or a comma if it has none of its own.
    """
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?[,;\t\s]*', lines[0], re.IGNORECASE):
        return declared[1]
    lines = [line for line in lines if line.strip() and not re.match(COMMENT, line)][:100]
    words = (word for line in lines for word in _words(line))
    with_commas = [word for word in words if "," in word and not word.startswith('"')]
    decimal_commas = all(map(is_number, with_commas))
    if decimal_commas and all(re.fullmatch(r"[-+]?\d+,\d+\s*", line) for line in lines):
        decimal_commas = _one_column_of_decimals(lines, name, decimal)
    candidates = ["\t", ";", "|"] + ([] if decimal_commas else [","])
    best = max(candidates, key=lambda separator: _regular_rows(lines, separator))
    if _regular_rows(lines, best) >= max(min(2, len(lines)), len(lines) / 5) or (
        lines and best in lines[0] and sum(best in line for line in lines) > 1
    ):
        return best
    # Under a header of one word, "3750 g" and "< 0.05" are single cells.
    widths = [len(_words(line)) for line in lines]
    if widths[:2] != [1, 2] and _regular_rows(lines, SPACES) > len(lines) / 2:
        return SPACES
    return "\t" if with_commas else ","


def _regular_rows(lines: list[str], separator: str) -> int:
    """Count the rows that have the commonest number of fields above one."""
    try:
        # Line by line too, since a stray quote hides the rows after it.
        readings = list(split(lines, separator)), [next(split([x], separator)) for x in lines]
    except csv.Error:
        return 0
    widths = (Counter(len(row) for row in rows if len(row) > 1) for rows in readings)
    return max(max(each.values(), default=0) for each in widths)


def _one_column_of_decimals(lines: list[str], name: str, decimal: str | None) -> bool:
    """Decide what lines such as "12,5" are when no header says."""
    if decimal is not None:
        return decimal == ","
    # A few distinct numbers after the comma are labels.
    if len({line.split(",")[1].strip() for line in lines}) < 8:
        return False
    raise InputError(
        f"{name} has no header, and {lines[0].strip()!r} could be one number or two. "
        "Pass --decimal comma for one column, or --separator comma for two."
    )
