"""From the text of options to what the library takes."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from unmix._checks import InputError, as_choice, as_number, as_positive
from unmix.cli.options import Saved

STATEMENTS = ("mode", "below", "above", "probability", "mean", "std")  # that a beta can meet
_LAWS = "beta:4,16, normal:MEAN,SD, uniform:LOW,HIGH, exponential:RATE or mode=0.1,below=0.3"


def number(text: str, option: str) -> float:
    """Read a number, or a percentage with its sign."""
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"{option} needs a number where it has {text!r}.") from None
    return as_number(value / 100 if text.endswith("%") else value, option)


def numbers(text: str, option: str) -> list[float]:
    """Read numbers that are parted by commas."""
    return [number(each, option) for each in text.split(",")]


def ratio(text: str, option: str) -> tuple[int, int]:
    """Read counts such as 50/3330."""
    match = re.fullmatch(r"\s*(\d+|\d{1,3}(?:,\d{3})+)\s*/\s*(\d+|\d{1,3}(?:,\d{3})+)\s*", text)
    if match is None:
        raise InputError(f"{option} must be two whole numbers, as in 50/3330; not {text!r}.")
    part, whole = (int(digits.replace(",", "")) for digits in match.groups())
    if part > whole:
        raise InputError(f"{option} has {part:,} of {whole:,}; the first cannot be the larger.")
    return part, whole


def value(text: str, option: str) -> Any:
    """Read a number, a date such as 2024-05-31 or 2024-05-31T22:30, or a time of day."""
    with suppress(ValueError):
        if re.match(r"\s*\d{4}-\d\d-\d\d", text):
            return np.datetime64(text.strip(), "us")
        if ":" in text:
            return datetime.time.fromisoformat(re.sub(r"^(?=\d:)", "0", text.strip()))
    return number(text, option)


def span(text: str, option: str) -> tuple[Any, Any]:
    """Read LOW:HIGH or, as times need, LOW..HIGH. Either end may be left out."""
    ends = text.split(".." if ".." in text else ":")
    if len(ends) != 2:
        raise InputError(
            f"{option} must be LOW:HIGH, as in 0:100, 0: or :100, or for times 06:00..22:30; "
            f"not {text!r}."
        )
    low, high = (value(end, option) if end.strip() else None for end in ends)
    if low is not None and high is not None and (type(low) is not type(high) or low >= high):
        raise InputError(f"{option} must have LOW below HIGH, not {text}.")
    return low, high


def pair(text: str, option: str, form: str) -> tuple[str, str]:
    """Split NAME=SETTING."""
    name, equals, setting = text.partition("=")
    if not equals or not name:
        raise InputError(f"{option} must be {form}, not {text!r}.")
    return name, setting


def settings(text: str, option: str) -> dict[str, float]:
    """Read NAME=NUMBER,NAME=NUMBER and so on."""
    pairs = (pair(item, option, "NAME=NUMBER,NAME=NUMBER") for item in text.split(","))
    return {name.strip(): number(value, option) for name, value in pairs}


def law(text: str, option: str) -> Any:
    """Read a distribution: a family and its parameters, or a statement that a beta is to meet."""
    family, colon, rest = text.partition(":")
    if not colon and "=" in text:
        return _stated_beta(settings(text, option), option)
    if not colon:
        raise InputError(f"{option} must be a law such as {_LAWS}; not {text!r}.")
    from scipy import stats

    values = numbers(rest, option)
    match family.strip().lower(), values:
        case "normal", [mean, deviation]:
            frozen = stats.norm(mean, deviation)
        case "uniform", [low, high]:
            frozen = stats.uniform(low, high - low)
        case "exponential", [rate]:
            frozen = stats.expon(0, 1 / as_positive(rate, f"The rate of {option}"))
        case "beta", [a, b, low, high]:
            frozen = stats.beta(a, b, low, high - low)
        case name, _ if _takes(getattr(stats, name, None), name, len(values)):
            frozen = getattr(stats, name)(*values)
        case _:
            raise InputError(
                f"{option} must be {_LAWS}, or a continuous family of scipy.stats with its "
                f"parameters; not {text!r}."
            )
    if not frozen.support()[0] < frozen.support()[1]:
        raise InputError(f"{option} has parameters that its family does not allow: {text!r}.")
    return frozen


def _takes(family: Any, name: str, count: int) -> bool:
    """Tell whether a family is continuous, and takes its shapes and perhaps place and scale."""
    most = 0 if name in ("beta", "uniform") else 2
    return hasattr(family, "fit") and 0 <= count - getattr(family, "numargs", count + 1) <= most


def _stated_beta(statement: dict[str, float], option: str) -> Any:
    from unmix.shares import beta_prior

    for name in statement:
        as_choice(name, STATEMENTS, option)
    try:
        return beta_prior(**statement)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def prior(text: str | None) -> Any:
    """Read the prior of one share."""
    return None if text is None or text == "uniform" else law(text, "--prior")


def group_prior(text: str | None, labels: Sequence[str], positive: str | None, saved: Saved) -> Any:
    """Read the prior of several groups' shares: a Dirichlet, or a law of the first one's."""
    if text is None or text == "uniform":
        return None
    if text.startswith("dirichlet:"):
        rest = text.removeprefix("dirichlet:")
        if "=" not in rest:
            return dict.fromkeys(labels, number(rest, "--prior"))
        given = settings(rest, "--prior")
        return {choose(name, labels, "--prior", saved): value for name, value in given.items()}
    if len(labels) > 2:
        raise InputError(
            "--prior of several groups must be dirichlet:0.5 or dirichlet:A=2,B=1,C=1."
        )
    if positive is None:
        raise InputError(f"--prior needs --positive to say whose share: {' or '.join(labels)}.")
    return {labels[0]: prior(text)}


def rate(text: str | None, option: str) -> Any:
    """Read a test's rate. It has no default, since a perfect test is rarely what is meant."""
    from unmix.shares import Validation

    if text is None:
        raise InputError(f"Pass {option}, such as 0.9 or 103/122; 1 means no mistakes.")
    if ":" in text or "=" in text:
        return law(text, option)
    return Validation(*ratio(text, option)) if "/" in text else number(text, option)


def rates_and_prior(
    sensitivity: str | None, specificity: str | None, law: str | None
) -> dict[str, Any]:
    """Read the arguments that `counts` and `plan` share."""
    return {
        "sensitivity": rate(sensitivity, "--sensitivity"),
        "specificity": rate(specificity, "--specificity"),
        "prior": prior(law),
    }


def known(texts: Sequence[str] | None, others: Iterable[str]) -> dict[str, Any]:
    """Read the groups of known distribution."""
    laws: dict[str, Any] = {}
    for label, text in (pair(text, "--known", "LABEL=LAW") for text in texts or ()):
        if label in laws or label in others:
            raise InputError(f"--known: there is already a group {label!r}; pass another name.")
        laws[label] = law(text, "--known")
    return laws


def choose(wanted: str, labels: Iterable[Any], option: str, saved: Saved) -> Any:
    """Return the label that the user means."""
    every = list(labels)
    if wanted in every:
        return every[every.index(wanted)]
    from unmix.tables.spelling import label_keys, suggest

    key, *keys = label_keys([wanted, *map(str, every)], saved.match_case)
    if key not in keys:
        raise InputError(
            f"{option}: the data have no {wanted!r}. {suggest(wanted, map(str, every))}"
        )
    return every[keys.index(key)]


def positive_first(groups: Mapping[str, Any], positive: str | None, saved: Saved) -> dict[str, Any]:
    """Put the positive group first."""
    first = [] if positive is None else [choose(positive, groups, "--positive", saved)]
    return {label: groups[label] for label in [*first, *groups]}
