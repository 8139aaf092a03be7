"""What a report says of one result, before it is laid out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from unmix._result import percent


class PageTable(NamedTuple):
    """Rows of text. The first column names each row, and the others hold figures."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


class Drawing(NamedTuple):
    """A picture to include: of what, and with which options."""

    result: Any
    options: dict[str, Any]


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, then pictures, then tables."""

    title: str
    paragraphs: Sequence[str] = ()
    drawings: Sequence[Drawing] = ()
    tables: Sequence[PageTable] = ()


@dataclass(frozen=True)
class Story:
    """The parts of a report, in their order.

    `caution` stands directly under the answer, for what a reader must not miss.
    """

    topic: str
    answer: str
    caution: str = ""
    tables: Sequence[PageTable] = ()
    drawings: Sequence[Drawing] = ()
    sections: Sequence[Section] = ()
    methods: Sequence[str] = field(default_factory=tuple)


def listed(items: Iterable[Any], most: int = 12) -> str:
    """Write 'a, b and c'."""
    names = [str(item) for item in items]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def cells(estimate: float, low: float, high: float) -> list[str]:
    """Write a share and its interval as two cells."""
    texts = [percent(value, high - low) for value in (estimate, low, high)]
    return [texts[0], f"{texts[1]} to {texts[2]}"]


def interval_head(level: float) -> str:
    """Name the column of intervals."""
    return f"{100 * level:g}% interval"


def capital(text: str) -> str:
    """Begin a sentence."""
    return text[:1].upper() + text[1:]
