"""`unmix compare`: how well groups can be told apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import click

from unmix.cli import options
from unmix.cli.options import Command, Grouped, Measured, Option, Outputs, Saved


@dataclass(frozen=True, kw_only=True)
class Cutoffs:
    """Sensitivity and specificity."""

    cutoff: str | None
    specificity: float | None
    direction: str | None


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How the rows were sampled, and where they lie."""

    cluster: Sequence[str]
    individual: str | None
    bounds: str | None
    periodic: bool


@click.command(cls=Command, epilog=options.FILES)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options.measured
@options.grouped
@options.section(
    "cutoffs",
    Cutoffs,
    Option("--cutoff", "VALUE", "Give both rates at this cut-off; needs --positive."),
    Option("--specificity", "NUMBER", "Find the cut-off with this specificity.", type=float),
    Option(
        "--direction",
        "above|below",
        "Where --positive lies; by default, the side that gives the greater AUC.",
    ),
)
@options.section(
    "sampling",
    Sampling,
    Option("--cluster", "COLUMN", "Labels of rows that are not independent.", multiple=True),
    Option("--individual", "COLUMN", "Labels of repeats; each individual counts once."),
    Option("--bounds", "LOW:HIGH", "The ends of a circle, such as 0:360; needs --periodic."),
    Option("--periodic", None, "Join the bounds, as for angles."),
)
@options.known
@options.share
@options.prior
@click.option(
    "--power", metavar="NUMBER", default=2.0, help="The r of the Lissack-Fu bounds; 2 by default."
)
@options.level
@options.outputs
@options.saved
def compare(
    *,
    files: Sequence[str],
    measured: Measured,
    grouped: Grouped,
    cutoffs: Cutoffs,
    sampling: Sampling,
    known: Sequence[str],
    share: float | None,
    prior: str | None,
    power: float,
    level: float,
    outputs: Outputs,
    saved: Saved,
) -> None:
    """Measure the overlap of groups, the AUC, and the least rate of mistakes.

    \b
    Examples:
      unmix compare penguins.csv --value body_mass_g --label species
      unmix compare ill.csv well.csv --value titre --positive ill --specificity 0.95
      unmix compare --known H1=normal:5,9 --known H2=normal:18,6
    """
    import unmix
    from unmix._checks import InputError, as_choice, as_fraction, as_positive
    from unmix.cli import inputs, parsing
    from unmix.cli.job import Job
    from unmix.report import comparisons

    job = Job(outputs, level, files)
    at = 0.5 if share is None else as_fraction(share, "--share")
    as_positive(power, "--power")
    if cutoffs.direction is not None:
        as_choice(cutoffs.direction, ("above", "below"), "--direction")
    cutoff = None if cutoffs.cutoff is None else parsing.value(cutoffs.cutoff, "--cutoff")
    bounds = None if sampling.bounds is None else parsing.span(sampling.bounds, "--bounds")
    groups: dict[Any, Any] = {}
    if files:
        from unmix.tables.reading import read_groups

        design = {"clusters": sampling.cluster, "individuals": sampling.individual}
        request = inputs.request(
            files, measured, grouped, saved, design, known=len(known), complete=True
        )
        data = job.read(read_groups, request)
        for label, group in data.groups.items():
            values, own = data.measurements(group)
            groups[label] = unmix.Sample(values, **own)
    groups = parsing.positive_first(groups | parsing.known(known, groups), grouped.positive, saved)
    if len(groups) < 2:
        raise InputError("Pass a FILE with two groups or more, or --known for each group.")
    one_sided = {"--share": share, "--prior": prior} | {
        f"--{name}": value for name, value in vars(cutoffs).items()
    }
    given = [option for option, value in one_sided.items() if value is not None]
    if given and len(groups) > 2:
        raise InputError(f"{given[0]} needs two groups; pick them with --group.")
    if given and grouped.positive is None:
        raise InputError(f"Pass --positive to say whom {given[0]} means: {' or '.join(groups)}.")
    law = None if prior is None else parsing.law(prior, "--prior")
    with job.working("Comparing"):
        pairs = unmix.compare(groups, bounds=bounds, periodic=sampling.periodic)
        first = next(iter(pairs.values()))
        averaged = [] if law is None else [first.random_share(law)]
        accuracy = None
        asked = any(value is not None for value in vars(cutoffs).values())
        if asked or (len(pairs) == 1 and first.has_roc):
            lower = None if cutoffs.direction is None else cutoffs.direction == "below"
            accuracy = comparisons.Accuracy.of(first, level, lower, cutoff, cutoffs.specificity)

    def text() -> list[Any]:
        at_share = [] if share is None else [comparisons.at_share(first, share, power, level)]
        cuts = accuracy.paragraphs(best=grouped.positive is not None) if accuracy else []
        return [pairs.summary(level), *cuts, *at_share, *averaged]

    def record() -> dict[str, Any]:
        found = [comparisons.record(pair, level, at, power) for pair in pairs.values()]
        extra = accuracy.record() if accuracy else {}
        if averaged:
            extra["random_share"] = comparisons.random_share(averaged[0], power)
        return {"pairs": found, "level": level, **extra}

    tables = {"--output": lambda: pairs.table(level)}
    drawn = {"roc": lambda: accuracy.roc} if accuracy and not first.markers else None
    cuts = [("Cut-offs", accuracy)] if accuracy and asked else []
    job.deliver(
        first if len(pairs) == 1 else pairs, text, record, tables, [*averaged, *cuts], drawn=drawn
    )
