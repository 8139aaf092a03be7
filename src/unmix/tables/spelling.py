"""How people write numbers, missing values and names.

The patterns mean the same to Python's `re` and to Polars.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import polars as pl

# A label such as "-" or "none" can name a group, so fewer words are missing labels than numbers.
NO_LABEL = frozenset({"", "na", "n/a", "n.a", "nan", "null", "#n/a", "<na>", "\\n"})
NO_NUMBER = NO_LABEL | {"none", "missing", "n.a.", "-nan", "nat", ".", "-", "--", "–", "—", "?"}
# A spreadsheet's error values, in lower case and any language: #ref!, #bezug!, #n/a, err:502.
ERROR = r"^(?:#[^\s#]+[!?]|#n/[ad]|#nv|#getting_data|err:[0-9]{3})$"
UNSEEN = " \t\r\n\0\xa0\u200b\ufeff"
# A line that a program would take for a comment.
COMMENT = r"^#(?:\s|#|$)"
NOT_DETECTED = frozenset(
    {"nd", "n.d.", "n.d", "bdl", "blq", "bql", "bloq", "not detected", "undetected"}
    | {f"<{space}{word}" for word in ("lod", "loq", "lloq", "dl", "mdl") for space in ("", " ")}
)


def _number(mark: str, other: str) -> str:
    """Return the pattern of a number with this decimal mark; the other may part thousands."""
    plain = rf"(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other} '’][0-9]{{3}})+(?:[{mark}][0-9]*)?"
    return rf"^[-+]?(?:{plain}|{grouped})$"


WITH_POINT, WITH_COMMA = _number(".", ","), _number(",", ".")
LIMIT_SIGN = r"^(?:[<>]=?|[≤≥])\s*"

_with_point, _with_comma = re.compile(WITH_POINT).match, re.compile(WITH_COMMA).match
_limit_sign = re.compile(LIMIT_SIGN)


def _bare(cell: str) -> str:
    return _limit_sign.sub("", unicodedata.normalize("NFKC", cell).strip()).replace("−", "-")


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark, or a detection limit."""
    text = _bare(cell)
    return bool(_with_point(text) or _with_comma(text))


def is_plain_number(cell: str) -> bool:
    """Tell whether a cell is a number, and not a detection limit."""
    return is_number(cell) and not _limit_sign.match(cell.strip())


def is_absent(cell: str) -> bool:
    """Tell whether a cell is empty or says that a number is missing."""
    word = cell.strip().lower()
    return word in NO_NUMBER or bool(re.match(ERROR, word))


def are_absent(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Tell which cells are absent as `is_absent` has it, or hold one of the `missing` words."""
    words = cells.str.normalize("NFKC").str.strip_chars(UNSEEN).str.to_lowercase()
    absent = [*NO_NUMBER, *(word.strip().lower() for word in missing)]
    return words.is_in(absent) | words.str.contains(ERROR)


def starts_as_number(cell: str) -> bool:
    """Tell whether a cell is a number, or a number with something after it, such as a unit."""
    return bool(re.match(r"[~$€£]?\s*[-+]?[.,]?[0-9]", _bare(cell)))


def has_decimal_comma(cell: str) -> bool:
    """Tell whether a cell is a number only if its comma marks decimals."""
    return "," in cell and bool(_with_comma(text := _bare(cell))) and not _with_point(text)


def is_range(cell: str) -> bool:
    """Tell whether a cell is a class of values, such as "10-20" or "[10, 20)"."""
    number = r"(-?[0-9]+(?:\.[0-9]+)?)"
    ends = re.match(
        rf"{number} ?(?:-|–|to) ?<?{number}(?![-/.0-9])|[\[(]{number}, ?{number}[\])]", cell
    )
    values = [float(end) for end in ends.groups() if end] if ends else []
    return bool(values) and values[0] < values[1]


def name_key(name: str) -> str:
    """Reduce a column's name to what matters: 'Body Mass (g)' and 'body_mass_g' are the same."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"^#(?=.)|[\s_.()\[\]]|(?<=\w)-(?=\w)", "", folded)


def tidy_labels(labels: pl.Series) -> pl.Series:
    """Remove from labels what cannot be seen, and the '.0' of whole numbers."""
    return (
        labels.str.normalize("NFC")
        .str.replace_all(r"[\x00\u200b\ufeff]", "")
        .str.replace_all(r"\s+", " ")
        .str.strip_chars()
        .str.replace(r"^(-?[0-9]+)[.,]0+$", "$1")
    )


def label_keys(labels: Iterable[str], match_case: bool = False) -> pl.Series:
    """Reduce labels to what tells them apart."""
    keys = tidy_labels(
        labels if isinstance(labels, pl.Series) else pl.Series(list(labels), dtype=pl.String)
    ).str.normalize("NFKC")
    keys = keys.str.replace(r"(\p{L})\.$", "$1")
    return keys if match_case else keys.str.to_lowercase()


def respelling(labels: Collection[Any], match_case: bool) -> Callable[[Sequence[Any]], list[Any]]:
    """Return a function that gives other labels the spelling of these, where they match one."""
    by_key = dict(zip(label_keys(map(str, labels), match_case), labels, strict=True))
    return lambda others: list(map(by_key.get, label_keys(map(str, others), match_case), others))


def quoted(text: str) -> str:
    """Quote a user's text for a message, cut short if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def quoted_list(names: Iterable[str], most: int = 12) -> str:
    """Quote the first few of some names."""
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + more


def suggest(wanted: str, names: Iterable[str]) -> str:
    """Write a sentence with the names that are nearest to a wrong one, or else all of them."""
    by_key = {name.casefold(): name for name in names}
    near = get_close_matches(wanted.casefold(), by_key, n=3, cutoff=0.5)
    if near:
        verb = "is" if len(near) == 1 else "are"
        return f"The nearest {verb} {quoted_list(by_key[key] for key in near)}."
    return f"It has {quoted_list(by_key.values()) or 'none'}."
