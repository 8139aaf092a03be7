"""The wording of messages, which name arguments as Python does or, under a command, as options."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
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


def listed(items: Iterable[object], most: int = 12) -> str:
    """Write 'a, b and c'."""
    names = [str(item) for item in items]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capital(text: str) -> str:
    """Begin a sentence."""
    return text[:1].upper() + text[1:]
