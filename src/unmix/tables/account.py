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
    """Where every row of the files went. `notes` say how the files were understood.

    Of the `total` rows, each is one of the `headers`, or `used`, or has an ignored label, or is
    `skipped`.
    """

    files: tuple[str, ...]
    values: tuple[str, ...]
    labels: tuple[LabelRows, ...]
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]
    total: int = 0
    headers: int = 0
    used: int = 0

    def checked(self) -> Account:
        """Return the account, after making sure that no row was lost or counted twice."""
        ignored = sum(each.rows for each in self.labels if each.role == "ignored")
        found = self.headers + self.used + ignored + sum(each.rows for each in self.skipped)
        if found != self.total:
            raise AssertionError(f"The account has {found} of {self.total} rows: {self}")
        return self
