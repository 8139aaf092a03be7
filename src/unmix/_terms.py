"""How messages name arguments: as Python spells them or, under a command, as its options."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_command: ContextVar[Mapping[str, str] | None] = ContextVar("command", default=None)


@contextmanager
def command_terms(terms: Mapping[str, str]) -> Iterator[None]:
    """Word messages for a command, given what it calls each of the library's arguments."""
    token = _command.set(terms)
    try:
        yield
    finally:
        _command.reset(token)


def either(in_python: str, in_command: str) -> str:
    """Choose between two wordings."""
    return in_python if _command.get() is None else in_command


def term(argument: str) -> str:
    """Name an argument: weights, or --weight."""
    return (_command.get() or {}).get(argument, argument)


def setting(argument: str, value: object) -> str:
    """Write an argument with its value: bounds=(0, 360), or --bounds 0:360."""
    if isinstance(value, tuple):
        typed = " " + ":".join("" if end is None else str(end) for end in value)
    else:
        typed = "" if value is True else f" {value}".replace("_", "-")
    return either(f"{argument}={value!r}", term(argument) + typed)


def item(argument: str, label: Hashable) -> str:
    """Name one of a mapping's groups: references['a'], or group 'a'."""
    return either(f"{argument}[{label!r}]", f"group {label!r}")
