"""What `unmix estimate` gives beside the shares."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from unmix._checks import InputError
from unmix._result import printable
from unmix.cli import parsing
from unmix.report import records, regressions

if TYPE_CHECKING:
    from unmix.cli.estimate import Extras
    from unmix.cli.options import Saved
    from unmix.shares import Difference, Estimate, Shares
    from unmix.tables.contents import Contents


class Answer(NamedTuple):
    """One further answer: its key and entry in the JSON, its words, and its part of a report."""

    key: str
    record: records.Record
    text: str
    sections: list[Any]


def gather(
    result: Estimate, split: Mapping[str, Estimate], extras: Extras, saved: Saved
) -> list[Answer]:
    """Compute the answers that were asked for. `split` has an estimate for each --by column."""
    return list(_answers(result, split, extras, saved))


def _answers(
    result: Estimate, split: Mapping[str, Estimate], extras: Extras, saved: Saved
) -> Iterator[Answer]:
    level = result.level
    if extras.sum:
        sums = {text: result.shares.sum(_terms(text, result.shares, saved)) for text in extras.sum}
        lines = [f"{printable(text)}: {law.describe(level)}" for text, law in sums.items()]
        yield Answer(
            "sums",
            records.posteriors(sums, level),
            _block("Sums of shares:", lines),
            list(sums.items()),
        )
    if extras.difference:
        column, found = _difference(split, extras.difference, saved)
        record: records.Record = {"by": column, "samples": list(map(str, found.samples))}
        record["shares"] = records.posteriors(found, level)
        yield Answer("difference", record, str(found), [found])
    if extras.these_rows:
        title, shares = "Shares among these very rows", result.row_shares
        text = _block(f"{title}:", shares.lines(level))
        yield Answer("row_shares", records.posteriors(shares, level), text, [(title, shares)])
    if extras.classical or extras.cutoff is not None:
        classical = result.classical(extras.cutoff)
        yield Answer("classical", records.classical(classical), str(classical), [classical])
    if extras.error is not None:
        rule = result.classify(extras.error)
        yield Answer("classification", records.classification(rule), str(rule), [rule])


def _block(title: str, lines: list[str]) -> str:
    return "\n  ".join([title, *lines])


def _terms(text: str, labels: Shares, saved: Saved) -> list[Any]:
    """Split at each "+" that is not part of a label, as it is in "CD4+"."""
    own = sorted((str(label) for label in labels if "+" in str(label)), key=len, reverse=True)
    whole = "".join(rf"\s*{re.escape(label)}\s*(?=\+|$)|" for label in own)
    terms = re.findall(rf"\+({whole}[^+]*)", f"+{text}", 0 if saved.match_case else re.IGNORECASE)
    return [parsing.choose(term, labels, "--sum", saved) for term in terms]


def _difference(
    split: Mapping[str, Estimate], pair: tuple[str, str], saved: Saved
) -> tuple[str, Difference]:
    """Compare two samples of the first --by column that has both."""
    refusals = []
    for column, result in split.items():
        try:
            labels = [parsing.choose(text, result.samples, "--difference", saved) for text in pair]
        except InputError as error:
            refusals.append(error)
        else:
            return column, result.difference(*labels)
    raise refusals[0] if refusals else InputError("--difference needs --by, to name the samples.")


def paragraphs(result: Estimate, split: Mapping[str, Estimate], found: list[Answer]) -> list[str]:
    """Return the summary, then a table for each further --by column, then the other answers."""
    texts = [result.findings().text(next(iter(split), "sample"))]
    for column, other in list(split.items())[1:]:
        table = other.findings().samples
        assert table is not None
        texts.append("\n".join(table.lines(column)))
    return texts + [answer.text for answer in found]


def record(result: Estimate, split: Mapping[str, Estimate], found: list[Answer]) -> records.Record:
    """Return the whole JSON record."""
    by = {column: records.samples(each) for column, each in split.items()}
    extras = {answer.key: answer.record for answer in found}
    if result.formula is not None:
        extras = {"regression": regressions.regression(result)} | extras
    return records.estimate(result) | ({"by": by} if by else {}) | extras


def shares_table(result: Estimate, split: Mapping[str, Estimate]) -> dict[str, Any]:
    """Return one row a group or, with --by, one for each column, sample and group."""
    if not split:
        return dict(result.table())
    joined: dict[str, list[Any]] = {}
    for column, each in split.items():
        table = each.table()
        table["sample"] = list(map(str, table["sample"]))
        for name, cells in {"by": [column] * len(table["sample"]), **table}.items():
            joined.setdefault(name, []).extend(cells)
    return joined


def membership_table(result: Estimate, data: Contents, found: list[Answer]) -> dict[str, Any]:
    """Return each mixed row's place in its file, its values, and its probability of each group."""
    assert data.mixed is not None
    table = data.locate(data.mixed)
    added = {f"p_{label}": p for label, p in zip(result.shares, result.membership().T, strict=True)}
    for answer in found:
        if answer.key == "classification":
            added["assigned"] = answer.sections[0].labels
    for name, column in (data.mixed.carried | data.mixed.by | data.mixed.values).items():
        table[f"{name} (input)" if name in table or name in added else name] = column
    return table | added
