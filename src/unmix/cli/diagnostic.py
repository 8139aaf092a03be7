"""The options of `unmix estimate` for yes-or-no results that come without references."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from unmix._checks import InputError
from unmix.cli import parsing
from unmix.cli.options import Grouped, Measured, Saved


def as_results(measured: Measured, grouped: Grouped, has_references: bool) -> Grouped:
    """Return the layout in which each --value is read as labels."""
    if has_references or grouped.label or grouped.wide or grouped.tally or grouped.positive:
        raise InputError(
            "--sensitivity, --specificity and --latent stand in for references; leave out --label, "
            "--positive and any other option that gives them."
        )
    if not measured.value:
        raise InputError("Pass --value with the column of each test's results.")
    return replace(grouped, categorical=measured.value)


def rates(
    sensitivity: Sequence[str], specificity: Sequence[str], tests: list[str], saved: Saved
) -> dict[str, Any]:
    """Read rates, each for all the tests or, as COLUMN=RATE, for one."""
    found: dict[str, Any] = {}
    for name, texts in (("sensitivity", sensitivity), ("specificity", specificity)):
        for text in texts:
            column, equals, rest = text.partition("=")
            named = equals and (column in tests or column not in parsing.STATEMENTS)
            chosen = [parsing.choose(column, tests, f"--{name}", saved)] if named else tests
            if twice := [test for test in chosen if test in found.setdefault(name, {})]:
                raise InputError(f"--{name} gives two rates for {twice[0]!r}; pass one.")
            rate = parsing.rate(rest if named else text, f"--{name}")
            found[name] |= dict.fromkeys(chosen, rate)
    return found
