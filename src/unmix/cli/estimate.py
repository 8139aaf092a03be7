"""`unmix estimate`: each group's share of an unlabelled sample, from measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unmix.cli import options
from unmix.cli import regression as regress
from unmix.cli.options import TARGET, Command, Grouped, Measured, Option, Outputs, Saved

if TYPE_CHECKING:
    from unmix.data.sample import Sample
    from unmix.shares import Estimate
    from unmix.tables.contents import Group

# Past so many rows, a summary gives the same shares sooner.
_EXACT_ROWS = 1 << 20
_SAMPLINGS = ("by-group", "random", "by-score")
_CLASSIFIERS = ("logistic", "forest", "boosting")


@dataclass(frozen=True, kw_only=True)
class Tests:
    """Yes-or-no results without references."""

    sensitivity: Sequence[str]
    specificity: Sequence[str]
    latent: bool


@dataclass(frozen=True, kw_only=True)
class DesignOptions:
    """How the rows were sampled."""

    by: Sequence[str]
    cluster: Sequence[str]
    individual: str | None
    batch: str | None
    source: str | None
    stratum: Sequence[str]
    totals: str | None
    sampling: str | None
    drift: str
    classifier: str | None


@dataclass(frozen=True, kw_only=True)
class Extras:
    """Further answers."""

    sum: Sequence[str]
    difference: tuple[str, str] | None
    these_rows: bool
    classical: bool
    cutoff: float | None
    error: float | None
    membership: Path | None
    id: Sequence[str]


@click.command(cls=Command, epilog=options.FILES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.measured
@options.grouped
@options.mixed
@click.option(
    "--references",
    metavar="FILE",
    multiple=True,
    help="References kept apart; FILE is then all mixed. Repeatable.",
)
@options.known
@options.section(
    "tests",
    Tests,
    Option(
        "--sensitivity", "RATE", "Of the test, or COLUMN=RATE for one of several.", multiple=True
    ),
    Option("--specificity", "RATE", "Likewise. A rate is 0.9, 103/122 or a law.", multiple=True),
    Option("--latent", None, "Learn the rates of several tests from how they agree."),
)
@click.option(
    "--unsampled",
    metavar="A,B",
    multiple=True,
    help="Groups that have no references; several go from lowest to highest. Repeatable.",
)
@options.prior
@options.level
@options.section(
    "design",
    DesignOptions,
    Option("--by", "COLUMN", "Give shares for each week, site or so. Repeatable.", multiple=True),
    Option(
        "--cluster",
        "COLUMN",
        "Labels of rows that are not independent. Repeat it for nested ones, largest first.",
        multiple=True,
    ),
    Option("--individual", "COLUMN", "Labels of repeats; each individual counts once."),
    Option("--batch", "COLUMN", "Match each batch to its own references."),
    Option("--source", "COLUMN", "The year, site or kit that each reference comes from."),
    Option(
        "--stratum",
        "COLUMN",
        "Each mixed row's stratum. Repeat it to cross columns.",
        multiple=True,
    ),
    Option(
        "--totals",
        "FILE",
        "The strata's sizes: a table, or north=900,south=300, or if crossed north:f=450,...",
    ),
    Option(
        "--sampling",
        "HOW",
        "Of the references: by-group (default), random or by-score.",
    ),
    Option(
        "--drift",
        "SD",
        "A group's typical shift from its references: usual (default), a number, or 0 for none.",
        default="usual",
    ),
    Option("--classifier", "NAME", "Score by logistic, forest or boosting instead."),
)
@regress.options
@options.section(
    "extras",
    Extras,
    Option("--sum", "A+B", "Also give the joint share of some groups. Repeatable.", multiple=True),
    Option("--difference", "A B", "Compare two samples of --by.", nargs=2),
    Option("--these-rows", None, "Also give the shares among these very rows."),
    Option("--classical", None, "Also classify, count and correct."),
    Option("--cutoff", "NUMBER", "As --classical, at your own cut-off.", type=float),
    Option("--error", "FRACTION", "Assign rows to groups at this error rate.", type=float),
    Option("--membership", "FILE", "Write each mixed row's probabilities.", type=TARGET),
    Option("--id", "COLUMN", "A column to copy into --membership. Repeatable.", multiple=True),
)
@options.outputs
@options.saved
def estimate(
    *,
    files: Sequence[str],
    measured: Measured,
    grouped: Grouped,
    mixed: Sequence[str],
    references: Sequence[str],
    known: Sequence[str],
    unsampled: Sequence[str],
    prior: str | None,
    level: float,
    tests: Tests,
    design: DesignOptions,
    regression: regress.RegressionOptions,
    extras: Extras,
    outputs: Outputs,
    saved: Saved,
) -> None:
    """Estimate each group's share of a sample from measurements.

    Rows with a label are references, and rows without one are the mixed sample.

    \b
    Examples:
      unmix estimate penguins.csv --value body_mass_g --label species
      unmix estimate elisa.xlsx --value spike --label status --by week --report elisa.html
      unmix estimate titres.csv --value titre --unsampled negative,positive
    """
    import unmix
    from unmix._checks import InputError, as_choice
    from unmix.cli import answers, diagnostic, inputs, parsing
    from unmix.cli.job import Job
    from unmix.tables.reading import read_sample, read_study
    from unmix.tables.request import Carried

    totals_file = [design.totals] if design.totals and inputs.is_file(design.totals) else []
    read = [*files, *references, *totals_file, *regression.files]
    job = Job(outputs, level, read, {"--membership": extras.membership, **regression.targets})
    with job.working("Checking"):
        covariates = regression.columns()
    sampling = as_choice(
        (design.sampling or "by-group").replace("_", "-"), _SAMPLINGS, "--sampling"
    )
    if design.totals and not design.stratum:
        raise InputError("--totals needs --stratum, the column of each mixed row's stratum.")
    if extras.id and not extras.membership:
        raise InputError("--id needs --membership with the file to write.")
    lacking = [name.strip() for names in unsampled for name in names.split(",")]
    columns = {
        "clusters": design.cluster,
        "individuals": design.individual,
        "batches": design.batch,
        "sources": design.source,
        "strata": design.stratum,
    }
    results_only = bool(tests.sensitivity or tests.specificity or tests.latent)
    if results_only:
        grouped = diagnostic.as_results(measured, grouped, bool(references or known or lacking))
    request = inputs.request(
        files,
        measured,
        grouped,
        saved,
        columns,
        references=references,
        mixed=mixed,
        by=design.by,
        carried=[
            Carried("--id", column, as_text=True)
            for column in extras.id
            if column not in covariates
        ]
        + [Carried("--formula", column) for column in covariates],
        known=len(known) + len(lacking),
        subset=sampling != "by-group",
        exact_rows=None if extras.membership else _EXACT_ROWS,
    )
    labelled = references or grouped.label or grouped.wide or grouped.tally
    alone = not labelled and (request.known or results_only)
    data = job.read(read_sample if alone else read_study, request)
    sample = data.mixed
    assert sample is not None
    groups: dict[str, Any] = dict(data.groups)
    positive = grouped.positive
    if results_only:
        groups, positive = {"positive": None, "negative": None}, "positive"
    else:
        groups = _with_unsampled(groups | parsing.known(known, groups), lacking, positive, saved)
    ranked = list(parsing.positive_first(groups, positive, saved))
    labelled_too = groups | {
        label: replace(groups[label], values=group.values | own)
        for label, group in data.groups.items()
        if (own := {name: group.carried[name] for name in covariates if name in group.carried})
    }
    settings = {
        **diagnostic.rates(tests.sensitivity, tests.specificity, list(sample.values), saved),
        "prior": parsing.group_prior(prior, ranked, positive, saved),
        "level": level,
        "totals": inputs.totals(design.totals, sample.design.get("strata"), request),
        "limits": data.limits or None,
        "sampling": design.sampling and sampling.replace("-", "_"),
        "categorical": data.categorical,
        "classifier": _classifier(design.classifier),
        "drift": "usual"
        if design.drift.lower() == "usual"
        else parsing.number(design.drift, "--drift"),
    }

    def split_by(column: str | None, groups: dict[str, Any], **terms: Any) -> "Estimate":
        given = {k: _sample(g, column) if k in data.groups else g for k, g in groups.items()}
        return unmix.estimate(_sample(sample, column), given, **terms, **settings)

    with job.working("Estimating"):
        first, others = next(iter(sample.by), None), list(sample.by)[1:]
        frame = {name: sample.carried[name] for name in covariates} or None
        terms: dict[str, Any] = {"covariates": frame, "formula": regression.formula}
        results = [split_by(first, labelled_too, **terms)]
        results += [split_by(column, groups) for column in others]
        split = dict(zip(sample.by, results, strict=False))
        found = answers.gather(results[0], split, extras, saved)
        found += regress.answers(results[0], regression, request, saved)
    tables = {
        "--output": lambda: answers.shares_table(results[0], split),
        "--membership": lambda: answers.membership_table(results[0], data, found),
        "--coefficients": lambda: results[0].coefficients.table(),
        "--predictions": lambda: regress.predictions_table(found),
    }
    more = [*results[1:], *(section for answer in found for section in answer.sections)]
    job.deliver(
        results[0],
        lambda: answers.paragraphs(results[0], split, found),
        lambda: answers.record(results[0], split, found),
        tables,
        more,
        list(split),
    )


def _with_unsampled(
    groups: dict[str, Any], names: list[str], positive: str | None, saved: Saved
) -> dict[str, Any]:
    """Add the groups without references, and put the positive one first if order is free."""
    from unmix._checks import InputError
    from unmix.cli import parsing

    fold = str if saved.match_case else str.casefold
    for place, name in enumerate(names):
        if not name or fold(name) in map(fold, names[:place]):
            raise InputError("--unsampled must give each group one name, as in negative,positive.")
        if fold(name) in map(fold, groups):
            raise InputError(
                f"--unsampled names {name!r}, which has references; pass another name, or leave "
                "them out with --ignore."
            )
    every = groups | dict.fromkeys(names)
    if len(every) < 2:
        raise InputError(
            "--unsampled names one group, and there is no other. Name them all, lowest first, or "
            "pass --label with the column that marks the references."
        )
    moved = parsing.positive_first(every, positive, saved)
    return moved if [name for name in moved if name in names] == names else every


def _sample(group: "Group", by: str | None) -> "Sample":
    from unmix.data.sample import Reduced, Sample

    design = {**group.design, "by": None if by is None else group.by.get(by)}
    if group.summarised:
        return Reduced(group.values, **design, unevenness=group.unevenness)
    return Sample(group.values, **design)


def _classifier(name: str | None) -> Any:
    from unmix._checks import as_choice

    if name is None:
        return None
    as_choice(name, _CLASSIFIERS, "--classifier")
    from sklearn import ensemble, impute, linear_model, pipeline, preprocessing

    if name == "forest":
        return ensemble.RandomForestClassifier(min_samples_leaf=3, random_state=0)
    if name == "boosting":
        return ensemble.HistGradientBoostingClassifier(random_state=0)
    steps = impute.SimpleImputer(), preprocessing.StandardScaler()
    return pipeline.make_pipeline(*steps, linear_model.LogisticRegression(max_iter=1000))
