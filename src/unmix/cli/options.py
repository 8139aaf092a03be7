"""Options that several commands share. Each is declared once, so it means the same everywhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILES = "FILE: CSV, TSV, Excel or Parquet; a folder or a pattern such as 'data/*.csv'; or - for \
standard input."
TARGET = click.Path(path_type=Path, readable=False)


class Command(click.Command):
    """A command whose help has sections, and which never lets one option overrule itself."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse an option that is given twice, unless it is repeatable."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for each in given:
            if given.count(each) > 1 and not (each.multiple or getattr(each, "is_flag", False)):
                raise click.UsageError(f"{each.opts[0]} is given twice; pass it once.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the options under the titles of their sections."""
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for each in self.params:
            if isinstance(each, click.Option) and (row := each.get_help_record(ctx)):
                sections.setdefault(getattr(each, "section", "Options"), []).append(row)
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


class Option(click.Option):
    """An option that is listed in a section of the help."""

    section = "Options"

    def __init__(self, name: str, metavar: str | None, help: str, **settings: Any) -> None:
        if metavar is None:
            settings["is_flag"] = True
        super().__init__([name], metavar=metavar, help=help, **settings)


def section(keyword: str, bundle: type, *options: Option) -> Decorator:
    """Give a command some options, which reach it as one dataclass under `keyword`.

    The dataclass has a field for each option, and its docstring is their title in the help.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call(**given: Any) -> None:
            own = bundle(**{field.name: given.pop(field.name) for field in fields(bundle)})
            command(**given, **{keyword: own})

        for option in reversed(options):
            option.section = str(bundle.__doc__).rstrip(".")
            vars(call).setdefault("__click_params__", []).append(option)
        return call

    return decorate


level = click.option(
    "--level", metavar="FRACTION", default=0.95, help="The level of intervals; 0.95 by default."
)
prior = click.option(
    "--prior",
    metavar="LAW",
    help="The prior of the share: beta:4,16, normal:0.1,0.05, mode=0.1,below=0.3 and so on.",
)
sensitivity = click.option(
    "--sensitivity",
    metavar="RATE",
    help="Of the test: a number such as 0.85, validation counts such as 103/122, or a law such as "
    "beta:20,3.",
)
specificity = click.option("--specificity", metavar="RATE", help="Of the test, in the same forms.")
share = click.option("--share", metavar="FRACTION", type=float, help="The positive group's share.")
mixed = click.option(
    "--mixed",
    metavar="LABEL",
    multiple=True,
    help="The mixed sample's label. By default it has empty labels or NA.",
)
known = click.option(
    "--known",
    metavar="LABEL=LAW",
    multiple=True,
    help="A group of known distribution, such as ill=normal:5,9.",
)


@dataclass(frozen=True, kw_only=True)
class Measured:
    """Which columns and rows to read."""

    value: Sequence[str] = ()
    weight: str | None = None
    count: str | None = None
    where: Sequence[str] = ()
    limits: Sequence[str] = ()


measured = section(
    "measured",
    Measured,
    Option("--value", "COLUMN", "A measured column, by name or number. Repeatable.", multiple=True),
    Option("--weight", "COLUMN", "Each row's relative weight."),
    Option("--count", "COLUMN", "How many times each row occurs."),
    Option("--where", "COLUMN=LABEL", "Use only rows with this label. Repeatable.", multiple=True),
    Option(
        "--limits",
        "[COLUMN=]LOW:HIGH",
        "Detection limits. Either end may be left out.",
        multiple=True,
    ),
)


@dataclass(frozen=True, kw_only=True)
class Grouped:
    """Where the groups are."""

    label: str | None = None
    wide: bool = False
    tally: bool = False
    positive: str | None = None
    group: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()


grouped = section(
    "grouped",
    Grouped,
    Option("--label", "COLUMN", "The column of group labels."),
    Option("--wide", None, "Each column holds one group's values."),
    Option("--tally", None, "The first column holds values, and the others each group's counts."),
    Option("--positive", "LABEL", "The group to show first; --prior is of its share."),
    Option("--group", "LABEL", "Use only these labels as groups. Repeatable.", multiple=True),
    Option("--ignore", "LABEL", "Leave out a label. Repeatable.", multiple=True),
    Option("--categorical", "COLUMN", "A --value whose numbers are only codes.", multiple=True),
)


@dataclass(frozen=True, kw_only=True)
class Saved:
    """How the files were saved (worked out if not given)."""

    sheet: str | None = None
    header_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    time_format: str | None = None
    missing: Sequence[str] = ()
    fill_down: Sequence[str] = ()
    keep: Sequence[str] = ()
    match_case: bool = False


saved = section(
    "saved",
    Saved,
    Option("--sheet", "NAME", "A workbook's sheet, or its number."),
    Option("--header-row", "ROW", "The row of column names, or 0 for none.", type=int),
    Option("--separator", "NAME", "comma, semicolon, tab, space, or one character."),
    Option("--decimal", "MARK", "The decimal mark: point or comma."),
    Option("--encoding", "NAME", "Such as cp1250 or cp932."),
    Option(
        "--time-format",
        "FORM",
        "Dates as dmy, mdy or ymd; or durations as h:m or m:s.",
        type=click.Choice(["dmy", "mdy", "ymd", "h:m", "m:s"], case_sensitive=False),
    ),
    Option(
        "--missing", "WORD", "A word or number that stands for no value. Repeatable.", multiple=True
    ),
    Option(
        "--fill-down", "COLUMN", "An empty cell repeats the label above. Repeatable.", multiple=True
    ),
    Option(
        "--keep",
        "WORD",
        "Rows with this word are data, not totals or comments. Repeatable.",
        multiple=True,
    ),
    Option("--match-case", None, "Keep labels apart that differ only in capitals."),
)


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What to print and write."""

    json: bool = False
    output: Path | None = None
    plot: Path | None = None
    plot_kind: str | None = None
    report: Path | None = None
    title: str | None = None
    unit: Sequence[str] = ()


outputs = section(
    "outputs",
    Outputs,
    Option("--json", None, "Print JSON instead of words."),
    Option("--output", "FILE", "Write the main table: .csv, .tsv or .parquet.", type=TARGET),
    Option("--plot", "FILE", "Write a picture: .png, .svg or .pdf.", type=TARGET),
    Option("--plot-kind", "NAME", "Which picture to draw, if there are several."),
    Option("--report", "FILE", "Write a self-contained .html report.", type=TARGET),
    Option("--title", "TEXT", "The title of the report."),
    Option("--unit", "TEXT", "The unit of each --value, for axes and the report.", multiple=True),
)
