"""The account of which rows were used, and how."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

Role: TypeAlias = Literal["reference", "mixed", "group", "ignored"]

# How a label that is not there is shown.
EMPTY = "(empty)"


@dataclass(frozen=True)
class LabelRows:
    """A label, the part that its rows play, and how many they are."""

    label: str
    role: Role
    rows: int


@dataclass(frozen=True)
class Skipped:
    """Rows that were left out, and why."""

    reason: str
    rows: int


@dataclass(frozen=True)
class Account:
    """Where every row of the files went. `notes` say how the files were understood."""

    files: tuple[str, ...]
    values: tuple[str, ...]
    labels: tuple[LabelRows, ...]
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]
