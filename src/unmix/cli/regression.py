"""The options of `unmix estimate` that relate the shares to covariates, and their answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unmix.cli.options import TARGET, Option, Saved, section

if TYPE_CHECKING:
    from unmix.cli.answers import Answer
    from unmix.shares import Estimate
    from unmix.tables.request import TableRequest


@dataclass(frozen=True, kw_only=True)
class RegressionOptions:
    """How the shares depend on covariates."""

    formula: str | None
    margins: Sequence[str]
    contrast: tuple[str, str, str] | None
    force_of_infection: str | None
    predict: str | None
    census: str | None
    census_weight: str | None
    coefficients: Path | None
    predictions: Path | None

    @property
    def files(self) -> list[str]:
        """The further tables to read."""
        return [name for name in (self.predict, self.census) if name]

    @property
    def targets(self) -> dict[str, Path | None]:
        """The tables to write."""
        return {"--coefficients": self.coefficients, "--predictions": self.predictions}

    def columns(self) -> list[str]:
        """Check the options, and return the columns that the formula uses."""
        from unmix._checks import InputError

        given = [field.name for field in fields(self) if getattr(self, field.name)]
        if self.formula is None:
            if given:
                option = "--" + given[0].replace("_", "-")
                raise InputError(f"{option} needs --formula, such as --formula 'sex + s(age)'.")
            return []
        if self.census_weight and not self.census:
            raise InputError("--census-weight needs --census with the file that has that column.")
        if self.predictions and not (self.predict or self.margins):
            raise InputError("--predictions needs --predict or --margins, to say what to write.")
        from unmix.shares.structure.regression.formula import parse

        return parse(self.formula).variables


options = section(
    "regression",
    RegressionOptions,
    Option("--formula", "TERMS", "Regress the group on columns: 'sex + s(age) + (1 | town)'."),
    Option("--margins", "COLUMN", "Adjusted shares along a covariate. Repeatable.", multiple=True),
    Option("--contrast", "COLUMN A B", "The risk difference and ratio of A against B.", nargs=3),
    Option("--force-of-infection", "COLUMN", "The rate of joining the --positive group, by age."),
    Option("--predict", "FILE", "Give the shares at each row of a table of covariates."),
    Option("--census", "FILE", "Standardise to a table of the population's covariates."),
    Option("--census-weight", "COLUMN", "The size of each row of --census."),
    Option("--coefficients", "FILE", "Write the coefficients and odds ratios.", type=TARGET),
    Option("--predictions", "FILE", "Write those of --predict, or else --margins.", type=TARGET),
)


def _read(
    file: str, option: str, result: Estimate, request: TableRequest, weight: str | None = None
) -> dict[str, Any]:
    """Read a table of covariates. Labels take the spelling that they have in the mixed rows."""
    from unmix._checks import InputError
    from unmix.tables.reading import read_sample
    from unmix.tables.request import TableRequest
    from unmix.tables.spelling import respelling

    found = result.findings().regression
    assert found is not None
    names = [name for name in result.covariates if name not in found.unit_scales]
    names = names or list(result.covariates)
    levels = {name: found.levels[name] for name in names if name in found.levels}
    words = [name for name, labels in levels.items() if isinstance(labels[0], str)]
    wanted, format = [*names, weight] if weight else names, request.format.of_further_table()
    data = read_sample(
        TableRequest([file], wanted, values_option=option, categorical=words, format=format)
    )
    assert data.mixed is not None
    if data.account.skipped:
        skipped = data.account.skipped[0]
        raise InputError(f"{option} must be complete, but has {skipped.rows:,}: {skipped.reason}.")
    columns: dict[str, Any] = dict(zip(wanted, data.mixed.values.values(), strict=True))
    for name in words:
        columns[name] = respelling(levels[name], format.match_case)(columns[name])
    return columns


def answers(
    result: Estimate, asked: RegressionOptions, request: TableRequest, saved: Saved
) -> Iterator[Answer]:
    """Compute what was asked of a regression."""
    from unmix.cli import parsing
    from unmix.cli.answers import Answer
    from unmix.report import records, regressions

    if asked.formula is None:
        return
    level, over = result.level, dict[str, Any]()
    if asked.census:
        census = _read(asked.census, "--census", result, request, asked.census_weight)
        over = {"census": census, "weights": asked.census_weight}
        title, shares = "Shares standardised to the census", result.standardise(**over)
        text = "\n  ".join([f"{title}:", *shares.share_lines(level), *shares.notes])
        record = {"shares": records.posteriors(shares, level), "notes": shares.notes}
        yield Answer("standardised", record, text, [(title, shares)])
    if asked.predict:
        rows = result.predict(_read(asked.predict, "--predict", result, request))
        yield Answer("predictions", regressions.predictions(rows), str(rows), [rows])
    if asked.margins:
        names = [parsing.choose(n, result.covariates, "--margins", saved) for n in asked.margins]
        margins = {name: result.margins(name, **over) for name in names}
        record = {name: regressions.predictions(each) for name, each in margins.items()}
        text = "\n\n".join(map(str, margins.values()))
        yield Answer("margins", record, text, list(margins.values()))
    if asked.contrast:
        yield _contrast(result, asked.contrast, over, saved)
    if asked.force_of_infection:
        name = parsing.choose(
            asked.force_of_infection, result.covariates, "--force-of-infection", saved
        )
        rates = result.force_of_infection(result.shares.labels[0], name)
        yield Answer("force_of_infection", regressions.force(rates), str(rates), [rates])


def _contrast(
    result: Estimate, words: tuple[str, str, str], over: dict[str, Any], saved: Saved
) -> Answer:
    from unmix._result import printable
    from unmix.cli import parsing
    from unmix.cli.answers import Answer
    from unmix.report import records

    name = parsing.choose(words[0], result.covariates, "--contrast", saved)
    found = result.findings()
    assert found.regression is not None
    levels, level = found.regression.levels.get(name), result.level
    at = [
        parsing.choose(word, levels, "--contrast", saved)
        if levels and isinstance(levels[0], str)
        else parsing.value(word, "--contrast")
        for word in words[1:]
    ]
    margins = result.margins(name, at=at, **over)
    difference, ratios = margins.difference(0, 1), margins.ratio(0, 1)
    lines = [f"  {printable(group)}: {law.describe(level)}" for group, law in ratios.items()]
    record = {
        "covariate": name,
        "values": words[1:],
        "difference": records.posteriors(difference, level),
        "ratio": records.posteriors(ratios, level),
    }
    text = "\n".join([str(difference), "Their ratio:", *lines, *margins.notes])
    title = f"Risk ratio: {margins.name(0)} against {margins.name(1)}"
    sections = [("Risk difference", difference), (title, next(iter(ratios.values())))]
    return Answer("contrast", record, text, sections)


def predictions_table(found: Sequence[Answer]) -> dict[str, Any]:
    """Return the table of --predict, or else those of --margins one under another."""
    from unmix.shares.structure.regression.results import cell

    answer = next(each for each in found if each.key in ("predictions", "margins"))
    if len(answer.sections) == 1:
        return dict(answer.sections[0].table())
    joined: dict[str, list[Any]] = {}
    for margins in answer.sections:
        (name, values), *figures = margins.table().items()
        own = [("covariate", [name] * len(values)), ("value", map(cell, values)), *figures]
        for key, cells in own:
            joined.setdefault(key, []).extend(cells)
    return joined
