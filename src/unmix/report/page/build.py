"""Put a result's story, its pictures and the account of its rows into the template."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2

from unmix import __version__
from unmix._checks import as_level
from unmix._result import Result, printable
from unmix._terms import capital, listed
from unmix.density import Density
from unmix.posterior import Posterior
from unmix.report.page import counted, measured, regression, separation, shapes
from unmix.report.page.story import Drawing, Further, PageTable, Section, Story
from unmix.report.plots.api import render
from unmix.report.plots.catalogue import Drawable
from unmix.shares import Estimate, ForceOfInfection, Predictions
from unmix.shares.joint import Shares

if TYPE_CHECKING:
    from unmix.tables.account import Account

_SIZE = (4.8, 3.2)  # inches: small, so that the lettering stays legible on a phone
# By the name of the class, so that telling one result imports no other.
_COUNTED: dict[str, Callable[..., Story]] = {
    "CountsPosterior": counted.counts,
    "Shares": counted.classes,
    "Plan": counted.plan,
    "ThresholdPlan": counted.threshold,
}
_SHAPES: dict[str, Callable[..., Story]] = {
    "Densities": shapes.groups,
    "Density": shapes.density,
    "JointDensity": shapes.joint,
    "Comparison": separation.comparison,
    "Comparisons": separation.comparisons,
}
_TITLES = {
    "Classical": "With a cut-off instead",
    "Classification": "Assigning the rows",
    "CrossValidation": "Choice of the bandwidth",
    "Difference": "Difference between two samples",
    "Predictive": "What to expect of the tests",
    "PriorComparison": "The priors side by side",
    "RandomShare": "When the share is uncertain",
    "Rule": "The best rule",
}
_ROLES = {
    "reference": "References",
    "mixed": "Mixed sample",
    "group": "Group",
    "ignored": "Ignored",
}


def page(
    result: Result,
    *,
    command: str,
    rows: Account | None = None,
    xlabel: str | Sequence[str] | None = None,
    more: Sequence[Further] = (),
    level: float | None = None,
    by: str | Sequence[str] = (),
    title: str | None = None,
) -> str:
    """Return the report on a result as one HTML document that needs no other file.

    Parameters
    ----------
    result : Result
        What `estimate`, `from_counts`, `compare`, `kde` or `plan` returned.
    command : str
        The command or code that made it, which the report repeats.
    rows : Account, optional
        Where the rows of the files went.
    xlabel : str or sequence of str, optional
        The names of the measured columns; by default, those in `rows`.
    more : sequence of Result or of (str, Result)
        Further results, each in a section of its own, which the text heads.
    level : float, optional
        The level of the intervals. By default the result's own, or else 0.95.
    by : str or sequence of str
        What the samples are, such as "week": one name for each estimate that has samples.
    title : str, optional
        Heads the report and names its tab, in place of a description of the result.

    Examples
    --------
    >>> import unmix
    >>> html = page(unmix.from_counts(7, 10), command="unmix counts 7/10")
    >>> "The share is estimated at 66.7% (95% interval 41.2% to 90.7%)." in html
    True
    """
    level = getattr(result, "level", 0.95) if level is None else as_level(level)
    names = _names(xlabel) or (list(rows.values) if rows else [])
    splits = iter(_names(by))
    kind = type(result).__name__
    if isinstance(result, Estimate):
        split = next(splits, "Sample") if result.samples else ""
        story = measured.estimate(result, level, names, split)
    elif kind in _COUNTED:
        story = _COUNTED[kind](result, level)
    elif kind in _SHAPES:
        story = _SHAPES[kind](result, level, names)
    else:
        answer, *rest = str(result).splitlines()
        sections = [Section("Details", rest)] * bool(rest)
        story = Story(_title(result), answer, drawings=[Drawing(result, {})], sections=sections)

    story = replace(story, topic=title) if title else story
    sections = list(story.sections)
    for item in more:
        heading, other = item if isinstance(item, tuple) else (_title(item), item)
        if isinstance(other, Estimate) and other.samples:
            sections.append(measured.samples(other, next(splits, "Sample")))
        else:
            sections.append(_further(heading, other, level, names))
    if rows is not None:
        sections.append(_rows_used(rows, result))

    def picture(drawing: Drawing) -> tuple[str, str]:
        options = {"level": getattr(drawing.result, "level", level), **drawing.options}
        svg, caption = render(drawing.result, "svg", _SIZE, **options)
        return base64.b64encode(svg).decode("ascii"), caption

    methods = " ".join([*story.methods, f"Computations used unmix {__version__}."])
    return _template().render(
        story=story, sections=sections, methods=methods, command=command, picture=picture
    )


def _names(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _title(result: Drawable) -> str:
    name = type(result).__name__
    return capital(result.name) if isinstance(result, Posterior) else _TITLES.get(name, name)


def _further(title: str, result: Drawable, level: float, names: list[str]) -> Section:
    drawings = [Drawing(result, {"xlabel": names or None})]
    if isinstance(result, Predictions):
        return regression.predictions(result)
    if isinstance(result, ForceOfInfection):
        return regression.force(result)
    if isinstance(result, Shares):
        return Section(title, result.notes, drawings, [measured.shares_table(result, level)])
    if isinstance(result, Posterior):
        return Section(title, [f"{capital(result.name)}: {result.describe(level)}."], drawings)
    return Section(title, str(result).splitlines(), drawings)


def _rows_used(account: Account, result: Result) -> Section:
    rows = [[each.label, _ROLES[each.role], f"{each.rows:,}"] for each in account.labels]
    if not rows and isinstance(result, Density):
        rows.append([listed(account.values), "Used", f"{result.rows:,}"])
    rows += [[each.reason, "Skipped", f"{each.rows:,}"] for each in account.skipped]
    source = f"Read from {', '.join(account.files)}."
    source += "" if account.skipped else " No row was skipped."
    tables = [PageTable(["Label or reason", "Role", "Rows"], rows)] * bool(rows)
    return Section("Rows used", [source, *account.notes], tables=tables)


def _visible(value: Any) -> Any:
    """Spell out control characters, which could reorder or hide the text around them."""
    return printable(value) if type(value) is str and not value.isprintable() else value


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_visible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.from_string((files(__package__) / "page.html.jinja").read_text("utf-8"))
