"""Read a formula. formulaic does all but the smooths, s(x), and random intercepts, (1 | g)."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError

from unmix._checks import InputError
from unmix.shares.structure.regression.covariates import listed
from unmix.shares.structure.regression.smooths import LEAST_SIZE, MOST_SIZE, USUAL_SIZE

_QUOTED = r"`[^`]+`"
_NAME = rf"{_QUOTED}|[\w.]+"
_CODED = re.compile(rf"\bC\(\s*({_NAME})\s*[,)]")
_RANDOM = re.compile(rf"\(\s*1\s*\|\s*({_NAME})\s*\)")
_SPECIAL = re.compile(r"(s|_random)\(.*\)", re.DOTALL)


@dataclass(frozen=True)
class Smooth:
    """A term s(expression, k=, by=, rising=, falling=)."""

    expression: str
    size: int = USUAL_SIZE
    by: str | None = None
    monotone: tuple[Hashable, int] | None = None  # a group, and 1 if its share rises or else -1

    @property
    def name(self) -> str:
        """How results call it."""
        return f"s({self.expression.replace('`', '')})"


@dataclass(frozen=True)
class Terms:
    """A parsed formula."""

    text: str
    linear: SimpleFormula
    smooths: list[Smooth]
    random: list[str]
    variables: list[str]  # the columns that it uses, in order
    categorical: set[str]  # those of them whose numbers are codes
    smoothed: set[str]  # and those that have a smooth
    optional: set[str]  # and those that are only random intercepts


def quoted(name: str) -> str:
    """Write a column's name as a formula must."""
    return name if name.isidentifier() else f"`{name}`"


def additive(names: Iterable[str]) -> str:
    """Return the formula in which every column is a term."""
    return " + ".join(map(quoted, names))


def parse(text: Any, groups: Sequence[Hashable] | None = None) -> Terms:
    """Parse a formula. Without `groups`, those that its smooths name are not checked."""
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"formula must be text, such as 'sex + s(age)'; not {text!r}.")
    parsed = _formula(_RANDOM.sub(r"_random(\1)", text.strip().removeprefix("~")))
    linear, smooths, random = [], [], []
    for term in parsed:
        special = [found for f in term.factors if (found := _SPECIAL.fullmatch(f.expr))]
        if not special:
            linear.append(term)
        elif len(term.factors) > 1:
            raise InputError(
                "formula has an interaction with a smooth or a random intercept; for a curve at "
                "each level, write s(age, by=sex)."
            )
        elif special[0][1] == "s":
            smooths.append(_smooth(special[0][0], groups))
        else:
            random.append(special[0][0][len("_random(") : -1].strip("`"))
    splits = [smooth.by for smooth in smooths if smooth.by]
    # Each level's curve has mean 0, so the levels need a term of their own.
    have = {re.sub(r"^C\((.*?)[,)].*", r"\1", str(term)).strip("`") for term in linear}
    linear += [_formula(quoted(by))[-1] for by in dict.fromkeys(splits) if by not in have]
    fixed = SimpleFormula(linear)
    smoothed = {name for smooth in smooths for name in _variables(smooth.expression)}
    used = {name for term in linear for factor in term.factors for name in _factor_columns(factor)}
    if not (names := used | smoothed | set(random)):
        raise InputError(f"formula {text!r} names no covariate; leave it out.")
    ordered = sorted(names, key=lambda name: (text.find(name), name))
    coded = {*splits, *random, *(name.strip("`") for name in _CODED.findall(text))} & names
    optional = set(random) - used - smoothed
    return Terms(text.strip(), fixed, smooths, random, ordered, coded, smoothed, optional)


def _factor_columns(factor: Any) -> set[str]:
    method = factor.eval_method.value
    if method == "python":
        return _variables(factor.expr)
    return {factor.expr} if method == "lookup" else set()


def _variables(code: str) -> set[str]:
    """Return the columns in Python code. formulaic's own list misses those of scale(x) or bs(x)."""
    nodes = list(ast.walk(ast.parse(re.sub(_QUOTED, "0", code))))
    tools = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = {node.id for node in nodes if isinstance(node, ast.Name) and id(node) not in tools}
    return names - {"np", "contr"} | {name.strip("`") for name in re.findall(_QUOTED, code)}


def _formula(text: str) -> SimpleFormula:
    try:
        parsed = Formula(text)
    except (FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"formula cannot be read: {reason}.") from None
    if not isinstance(parsed, SimpleFormula):
        raise InputError(
            "formula takes only a right-hand side, such as 'sex + s(age) + (1 | village)': the "
            "response is the hidden group, and only intercepts can be random."
        )
    return parsed


def _smooth(source: str, groups: Sequence[Hashable] | None) -> Smooth:
    names = re.findall(_QUOTED, source)
    plain = source
    for place, name in enumerate(names):
        plain = plain.replace(name, f"_{place}_")

    def text(node: ast.expr) -> str:
        if isinstance(node, ast.Constant):
            return str(node.value)
        return re.sub(r"\b_(\d+)_\b", lambda found: names[int(found[1])], ast.unparse(node))

    call = ast.parse(plain, mode="eval").body
    keywords = getattr(call, "keywords", ())
    options = {keyword.arg: text(keyword.value).strip("`") for keyword in keywords}
    directions = options.keys() & {"rising", "falling"}
    known = options.keys() - directions <= {"k", "by"} and len(directions) < 2
    if not isinstance(call, ast.Call) or len(call.args) != 1 or not known:
        raise InputError(
            f"formula has {source}, but a smooth takes one covariate and then k=, by=, and rising= "
            "or falling=, as in s(age, by=sex, rising='positive')."
        )
    size = options.get("k", str(USUAL_SIZE))
    if not size.isdecimal() or not LEAST_SIZE <= int(size) <= MOST_SIZE:
        raise InputError(f"formula has {source}, but k must be from {LEAST_SIZE} to {MOST_SIZE}.")
    monotone = None
    if directions and groups is not None:
        (direction,), labels = directions, {str(group): group for group in groups}
        if options[direction] not in labels:
            raise InputError(
                f"formula has {source}, but {direction} must name the group whose share is "
                f"{direction}: one of {listed(groups)}."
            )
        monotone = labels[options[direction]], 1 if direction == "rising" else -1
    return Smooth(text(call.args[0]), int(size), options.get("by"), monotone)
