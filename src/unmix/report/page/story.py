"""What a report says of one result, before it is laid out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from unmix._result import percent
from unmix.report.plots.catalogue import Drawable

# A further result of a report, perhaps with its heading.
Further: TypeAlias = Drawable | tuple[str, Drawable]


class PageTable(NamedTuple):
    """Rows of text. The first column names each row, and the others hold figures."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


class Drawing(NamedTuple):
    """A picture to include: of what, and with which options."""

    result: Drawable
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
    methods: Sequence[str] = ()


def cells(estimate: float, low: float, high: float) -> list[str]:
    """Write a share and its interval as two cells."""
    texts = [percent(value, high - low) for value in (estimate, low, high)]
    return [texts[0], f"{texts[1]} to {texts[2]}"]


def interval_head(level: float) -> str:
    """Name the column of intervals."""
    return f"{100 * level:g}% interval"


def prior_sentence(prior: str, level: float) -> str:
    """Name the prior, and what the estimates and intervals are."""
    return (
        f"The prior was {prior}. Estimates are posterior means, with shortest {100 * level:g}% "
        "credible intervals."
    )
