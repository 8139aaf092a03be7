"""Options of the commands. Each is declared once, so it means the same everywhere."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from unmix.cli.command import Argument, Option

Text = str | None
Texts = list[str] | None

_FILES = "CSV, TSV, Excel or Parquet; a pattern such as 'data/*.csv'; or - for standard input."
Files = Annotated[list[str], Argument("FILE...", _FILES)]
OptionalFiles = Annotated[Texts, Argument("[FILE]...", _FILES)]
Level = Annotated[float, Option("--level", "FRACTION", "The level of intervals; 0.95 by default.")]
Prior = Annotated[
    Text,
    Option(
        "--prior",
        "LAW",
        "The prior of the share: beta:4,16, normal:0.1,0.05, mode=0.1,below=0.3 and so on.",
    ),
]
_RATE = "a number such as 0.85, validation counts such as 103/122, or a law such as beta:20,3."
Sensitivity = Annotated[Text, Option("--sensitivity", "RATE", f"Of the test: {_RATE}")]
Specificity = Annotated[Text, Option("--specificity", "RATE", "Of the test, in the same forms.")]
Share = Annotated[float | None, Option("--share", "FRACTION", "The positive group's share.")]
Mixed = Annotated[
    Texts,
    Option("--mixed", "LABEL", "The mixed sample's label. By default it has empty labels or NA."),
]
Known = Annotated[
    Texts,
    Option("--known", "LABEL=LAW", "A group of known distribution, such as ill=normal:5,9."),
]


@dataclass(frozen=True, kw_only=True)
class Measured:
    """Which columns and rows to read."""

    value: Annotated[
        Texts, Option("--value", "COLUMN", "A measured column, by name or number. Repeatable.")
    ] = None
    weight: Annotated[Text, Option("--weight", "COLUMN", "Each row's relative weight.")] = None
    count: Annotated[Text, Option("--count", "COLUMN", "How many times each row occurs.")] = None
    where: Annotated[
        Texts, Option("--where", "COLUMN=LABEL", "Use only rows with this label. Repeatable.")
    ] = None
    limits: Annotated[
        Texts,
        Option("--limits", "[COLUMN=]LOW:HIGH", "Detection limits. Either end may be left out."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class Grouped:
    """Where the groups are."""

    label: Annotated[Text, Option("--label", "COLUMN", "The column of group labels.")] = None
    wide: Annotated[bool, Option("--wide", None, "Each column holds one group's values.")] = False
    tally: Annotated[
        bool,
        Option(
            "--tally", None, "The first column holds values, and the others each group's counts."
        ),
    ] = False
    positive: Annotated[
        Text, Option("--positive", "LABEL", "The group to show first; --prior is of its share.")
    ] = None
    group: Annotated[
        Texts, Option("--group", "LABEL", "Use only these labels as groups. Repeatable.")
    ] = None
    ignore: Annotated[Texts, Option("--ignore", "LABEL", "Leave out a label. Repeatable.")] = None
    categorical: Annotated[
        Texts, Option("--categorical", "COLUMN", "A --value whose numbers are only codes.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Saved:
    """How the files were saved (worked out if not given)."""

    sheet: Annotated[Text, Option("--sheet", "NAME", "A workbook's sheet, or its number.")] = None
    header_row: Annotated[
        int | None, Option("--header-row", "ROW", "The row of column names, or 0 for none.")
    ] = None
    separator: Annotated[
        Text, Option("--separator", "NAME", "comma, semicolon, tab, space, or one character.")
    ] = None
    decimal: Annotated[Text, Option("--decimal", "MARK", "The decimal mark: point or comma.")] = (
        None
    )
    encoding: Annotated[Text, Option("--encoding", "NAME", "Such as cp1250 or cp932.")] = None
    match_case: Annotated[
        bool, Option("--match-case", None, "Keep labels apart that differ only in capitals.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What to print and write."""

    json: Annotated[bool, Option("--json", None, "Print JSON instead of words.")] = False
    output: Annotated[
        Path | None, Option("--output", "FILE", "Write the main table: .csv, .tsv or .parquet.")
    ] = None
    plot: Annotated[
        Path | None, Option("--plot", "FILE", "Write a picture: .png, .svg or .pdf.")
    ] = None
    plot_kind: Annotated[
        Text, Option("--plot-kind", "NAME", "Which picture to draw, if there are several.")
    ] = None
    report: Annotated[
        Path | None, Option("--report", "FILE", "Write a self-contained .html report.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Design:
    """How the rows were sampled."""

    by: Annotated[
        Texts, Option("--by", "COLUMN", "Give shares for each week, site or so. Repeatable.")
    ] = None
    cluster: Annotated[
        Text, Option("--cluster", "COLUMN", "Labels of rows that are not independent.")
    ] = None
    individual: Annotated[
        Text, Option("--individual", "COLUMN", "Labels of repeats; each individual counts once.")
    ] = None
    batch: Annotated[
        Text, Option("--batch", "COLUMN", "Match each batch to its own references.")
    ] = None
    stratum: Annotated[Text, Option("--stratum", "COLUMN", "Each mixed row's stratum.")] = None
    totals: Annotated[
        Text, Option("--totals", "FILE", "The strata's sizes: a table, or north=900,south=300.")
    ] = None
    sampling: Annotated[
        str,
        Option("--sampling", "HOW", "Of the references: by-group (default), random or by-score."),
    ] = "by-group"
    classifier: Annotated[
        Text, Option("--classifier", "NAME", "Score by logistic, forest or boosting instead.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Extras:
    """Further answers."""

    sum: Annotated[
        Texts, Option("--sum", "A+B", "Also give the joint share of some groups. Repeatable.")
    ] = None
    difference: Annotated[
        tuple[str, str] | None, Option("--difference", "A B", "Compare two samples of --by.")
    ] = None
    these_rows: Annotated[
        bool, Option("--these-rows", None, "Also give the shares among these very rows.")
    ] = False
    classical: Annotated[bool, Option("--classical", None, "Also classify, count and correct.")] = (
        False
    )
    cutoff: Annotated[
        float | None, Option("--cutoff", "NUMBER", "As --classical, at your own cut-off.")
    ] = None
    error: Annotated[
        float | None, Option("--error", "FRACTION", "Assign rows to groups at this error rate.")
    ] = None
    membership: Annotated[
        Path | None, Option("--membership", "FILE", "Write each mixed row's probabilities.")
    ] = None
