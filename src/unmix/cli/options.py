"""Options of the commands. Each is declared once, so it means the same everywhere."""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def option(name: str, metavar: str | None, text: str) -> Any:
    """Declare an option."""
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Text = str | None
Texts = list[str] | None

_FILES = "CSV, TSV, Excel or Parquet files, patterns such as 'data/*.csv', or - for standard input."
Files = Annotated[list[str], typer.Argument(metavar="FILE", help=_FILES)]
OptionalFiles = Annotated[Texts, typer.Argument(metavar="FILE", help=_FILES)]
Level = Annotated[float, option("--level", "FRACTION", "The level of intervals; 0.95 by default.")]
Prior = Annotated[
    Text,
    option(
        "--prior",
        "LAW",
        "The prior of the share: beta:4,16, normal:0.1,0.05, mode=0.1,below=0.3 and so on.",
    ),
]
_RATE = "a number such as 0.85, validation counts such as 103/122, or a law such as beta:20,3."
Sensitivity = Annotated[Text, option("--sensitivity", "RATE", f"Of the test: {_RATE}")]
Specificity = Annotated[Text, option("--specificity", "RATE", "Of the test, in the same forms.")]
Share = Annotated[float | None, option("--share", "FRACTION", "The positive group's share.")]
Mixed = Annotated[
    Texts,
    option("--mixed", "LABEL", "The mixed sample's label. By default it has empty labels or NA."),
]
Known = Annotated[
    Texts,
    option("--known", "LABEL=LAW", "A group of known distribution, such as ill=normal:5,9."),
]


@dataclass(frozen=True, kw_only=True)
class Measured:
    """Which columns and rows to read."""

    value: Annotated[
        Texts, option("--value", "COLUMN", "A measured column, by name or number. Repeatable.")
    ] = None
    weight: Annotated[Text, option("--weight", "COLUMN", "Each row's relative weight.")] = None
    count: Annotated[Text, option("--count", "COLUMN", "How many times each row occurs.")] = None
    where: Annotated[
        Texts, option("--where", "COLUMN=LABEL", "Use only rows with this label. Repeatable.")
    ] = None
    limits: Annotated[
        Texts,
        option("--limits", "[COLUMN=]LOW:HIGH", "Detection limits. Either end may be left out."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class Grouped:
    """Where the groups are."""

    label: Annotated[Text, option("--label", "COLUMN", "The column of group labels.")] = None
    wide: Annotated[bool, option("--wide", None, "Each column holds one group's values.")] = False
    tally: Annotated[
        bool,
        option(
            "--tally", None, "The first column holds values, and the others each group's counts."
        ),
    ] = False
    positive: Annotated[
        Text, option("--positive", "LABEL", "The group to show first; --prior is of its share.")
    ] = None
    group: Annotated[
        Texts, option("--group", "LABEL", "Use only these labels as groups. Repeatable.")
    ] = None
    ignore: Annotated[Texts, option("--ignore", "LABEL", "Leave out a label. Repeatable.")] = None
    categorical: Annotated[
        Texts, option("--categorical", "COLUMN", "A --value whose numbers are only codes.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Saved:
    """How the files were saved. What is not given is worked out."""

    sheet: Annotated[Text, option("--sheet", "NAME", "A workbook's sheet, or its number.")] = None
    header_row: Annotated[
        int | None, option("--header-row", "ROW", "The row of column names, or 0 for none.")
    ] = None
    separator: Annotated[
        Text, option("--separator", "NAME", "comma, semicolon, tab, space, or one character.")
    ] = None
    decimal: Annotated[Text, option("--decimal", "MARK", "The decimal mark: point or comma.")] = (
        None
    )
    encoding: Annotated[Text, option("--encoding", "NAME", "Such as cp1250 or cp932.")] = None
    match_case: Annotated[
        bool, option("--match-case", None, "Keep labels apart that differ only in capitals.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What to print and write."""

    json: Annotated[bool, option("--json", None, "Print JSON instead of words.")] = False
    output: Annotated[
        Path | None, option("--output", "FILE", "Write the main table: .csv, .tsv or .parquet.")
    ] = None
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Write a picture: .png, .svg or .pdf.")
    ] = None
    plot_kind: Annotated[
        Text, option("--plot-kind", "NAME", "Which picture to draw, if there are several.")
    ] = None
    report: Annotated[
        Path | None, option("--report", "FILE", "Write a self-contained .html report.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Design:
    """How the rows were sampled."""

    by: Annotated[
        Texts, option("--by", "COLUMN", "Give shares for each week, site or so. Repeatable.")
    ] = None
    cluster: Annotated[
        Text, option("--cluster", "COLUMN", "Labels of rows that are not independent.")
    ] = None
    individual: Annotated[
        Text, option("--individual", "COLUMN", "Labels of repeats; each individual counts once.")
    ] = None
    batch: Annotated[
        Text, option("--batch", "COLUMN", "Match each batch to its own references.")
    ] = None
    stratum: Annotated[Text, option("--stratum", "COLUMN", "Each mixed row's stratum.")] = None
    totals: Annotated[
        Text, option("--totals", "FILE", "The strata's sizes: a table, or north=900,south=300.")
    ] = None
    sampling: Annotated[
        str,
        option("--sampling", "HOW", "Of the references: by-group (default), random or by-score."),
    ] = "by-group"
    classifier: Annotated[
        Text, option("--classifier", "NAME", "Score by logistic, forest or boosting instead.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Extras:
    """Further answers."""

    sum: Annotated[
        Texts, option("--sum", "A+B", "Also give the joint share of some groups. Repeatable.")
    ] = None
    difference: Annotated[
        tuple[str, str] | None, option("--difference", "A B", "Compare two samples of --by.")
    ] = None
    these_rows: Annotated[
        bool, option("--these-rows", None, "Also give the shares among these very rows.")
    ] = False
    classical: Annotated[bool, option("--classical", None, "Also classify, count and correct.")] = (
        False
    )
    cutoff: Annotated[
        float | None, option("--cutoff", "NUMBER", "As --classical, at your own cut-off.")
    ] = None
    error: Annotated[
        float | None, option("--error", "FRACTION", "Assign rows to groups at this error rate.")
    ] = None
    membership: Annotated[
        Path | None, option("--membership", "FILE", "Write each mixed row's probabilities.")
    ] = None


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a command's dataclass parameters as parameters of their own."""
    parameters, bundles = [], dict[str, Any]()
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            bundles[name] = parameter.annotation
            parameters += inspect.signature(bundles[name]).parameters.values()
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    def call(**given: Any) -> None:
        for name, bundle in bundles.items():
            given[name] = bundle(**{f.name: given.pop(f.name) for f in dataclasses.fields(bundle)})
        command(**given)

    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
