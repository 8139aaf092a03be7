"""The part that each label plays: reference, mixed sample or ignored."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from unmix._checks import InputError, plural
from unmix.tables import limits
from unmix.tables.account import EMPTY, Role
from unmix.tables.request import TableRequest
from unmix.tables.spelling import NO_LABEL, label_keys, name_key, quoted, quoted_list, suggest
from unmix.tables.statistics import STATISTIC

# Labels that more often mean "we do not know", or no group at all, than a group.
_DOUBTFUL = re.compile(
    r"(?:(?:.*[\W_])?(?:unknowns?|unkn?own?|unl?abell?ed|unclassified|unassigned|unidentified"
    r"|undetermined|untested|indeterminate|inconclusive|equivocal)(?:[\W_].*)?|unkn?"
    r"|not[ _](?:known|tested|determined|available|done|run|recorded)|no[ _](?:label|data|result)"
    r"|borderline|unsure|uncertain|unclear|missing|pending|tbd|n\.?d|mix|mixture"
    r"|(?:mixed[ _]|test[ _])?samples?|mixed"
    r"|blanks?|empty|invalid|excluded?|ditto|idem"
    r"|unbekannt|inconnue?|desconocid[oa]|desconhecid[oa]|sconosciut[oa]|onbekend|okänd"
    r"|không rõ|chưa biết|不明|未知|\?+|\.|-{2,}|—|#.*[!?]|-?99+)(?:[ _-]?\d+)?"
    r"|[-–\"”“„〃]|''"
)
# Beside its opposite, such a label is a group.
_OPPOSITES = {
    **dict.fromkeys(("exclude", "excluded"), "included?$"),
    **dict.fromkeys(("-", "–"), r".*\+"),
    "invalid": "valid$",
    "empty": "(?:full|filled|occupied)$",
    "missing": "present$",
    "average": "(?:good|poor|above|below)",
}
_IDENTIFIER = re.compile(r"(?:.*[ _])?(?:id|no|nr|number|#)|row|index|replicate|rep|n|day")


def assign_roles(
    labels: Sequence[str],
    request: TableRequest,
    source: str,
    mixed: Sequence[str] | None,
    first_of: Callable[[str], str] = lambda label: "",
) -> list[Role]:
    """Return the role of each label of `source`, which is a column or the header of a wide table.

    `mixed` holds the labels that the user gave to the mixed sample. If it has none, empty labels
    mark that sample; if it is None, the command has no mixed sample. `first_of` says where a
    label stands.
    """
    wide = request.wide or request.tally
    keys = _keys(labels, request)
    member: Role = "group" if mixed is None else "reference"
    named: dict[str, Role] = {}
    choices: list[tuple[str, Sequence[str], Role]] = [
        ("--mixed", mixed or (), "mixed"),
        ("--group", request.groups, member),
        ("--ignore", request.ignore, "ignored"),
    ]
    for option, given, role in choices:
        for label, key in zip(given, _keys(given, request), strict=True):
            if key not in keys and option != "--ignore":
                hint = suggest(label, filter(None, labels))
                raise InputError(f"{option}: {source} has no {quoted(label)}. {hint}")
            if named.setdefault(key, role) != role:
                raise InputError(f"{quoted(label)} is given two roles; take it from {option}.")
    roles: list[Role] = []
    for label, key in zip(labels, keys, strict=True):
        plain = label.lower()
        if key in named:
            roles.append(named[key])
        elif plain in NO_LABEL and not wide:
            roles.append("mixed" if mixed is not None and not mixed else "ignored")
        elif request.groups:
            roles.append("ignored")
        elif plain in _OPPOSITES and any(re.match(_OPPOSITES[plain], x.lower()) for x in labels):
            roles.append(member)
        elif (
            _DOUBTFUL.fullmatch(plain)
            or re.match(STATISTIC, plain)
            or (wide and _IDENTIFIER.fullmatch(plain))
        ):
            raise _doubt(label, f"{source} has {quoted(label)}{first_of(label)}", mixed is not None)
        else:
            roles.append(member)
    way_out = "check --label, or name some with --group"
    limits.require_within(roles.count(member), limits.GROUPS, source, "groups", way_out)
    _require_parts(labels, roles, source, mixed is not None, request.known)
    return roles


def _keys(labels: Sequence[str], request: TableRequest) -> list[str]:
    if (request.wide or request.tally) and not request.format.match_case:
        return [name_key(label) for label in labels]
    return label_keys(labels, request.format.match_case).to_list()


def _doubt(label: str, found: str, has_mixed: bool) -> InputError:
    name = quoted(label)
    as_mixed = f"--mixed {name} if it is the mixed sample, " if has_mixed else ""
    return InputError(
        f"{found}, which does not sound like a known group. Pass {as_mixed}"
        f"--ignore {name} to leave it out, or name every group with --group."
    )


def _require_parts(
    labels: Sequence[str], roles: list[Role], source: str, has_mixed: bool, known: int
) -> None:
    found = quoted_list(label or EMPTY for label in labels)
    if has_mixed and "mixed" not in roles:
        raise InputError(
            f"Nothing marks the mixed sample in {source}, which has {found}. Name it with --mixed."
        )
    groups = roles.count("reference" if has_mixed else "group")
    if groups + known < 2:
        raise InputError(
            f"{source} gives {plural(groups, 'group')}, but 2 or more are needed. It has {found}."
        )
