"""`unmix counts`: a share from the counts of an imperfect test."""

from collections.abc import Sequence
from typing import Any

import click

from unmix.cli import options
from unmix.cli.options import Command, Outputs, Saved


@click.command(cls=Command)
@click.argument("tested", metavar="POSITIVES/TOTAL", required=False)
@options.sensitivity
@options.specificity
@options.prior
@options.level
@click.option(
    "--confusion",
    metavar="FILE",
    help="For any number of groups: a table of counts with one row a test result, one column a "
    "group, and one column for the --mixed sample.",
)
@options.mixed
@options.outputs
@options.saved
def counts(
    *,
    tested: str | None,
    sensitivity: str | None,
    specificity: str | None,
    prior: str | None,
    level: float,
    confusion: str | None,
    mixed: Sequence[str],
    outputs: Outputs,
    saved: Saved,
) -> None:
    """Estimate a share from the counts of an imperfect test.

    POSITIVES/TOTAL: The counts, such as 50/3330.

    \b
    Examples:
      unmix counts 50/3330 --sensitivity 103/122 --specificity 399/401
      unmix counts 5/20 --sensitivity 0.75 --specificity 0.87 --prior beta:4,16
      unmix counts --confusion calls.csv --mixed survey
    """
    import unmix
    from unmix._checks import InputError
    from unmix.cli import parsing
    from unmix.cli.job import Job
    from unmix.report import records

    job = Job(outputs, level, [confusion] if confusion else [])
    if confusion:
        if tested or sensitivity or specificity:
            raise InputError("--confusion holds all the counts and rates; pass no others with it.")
        return _several_groups(job, confusion, mixed, prior, level, saved)
    if tested is None or mixed:
        raise InputError("Pass the counts, as in 50/3330, or --confusion with --mixed.")
    positives, total = parsing.ratio(tested, "POSITIVES/TOTAL")
    settings = parsing.rates(sensitivity, specificity) | {"prior": parsing.prior(prior)}
    with job.working("Estimating"):
        result = unmix.from_counts(positives, total, **settings)
    job.deliver(
        result,
        lambda: [_summary(result, level)],
        lambda: records.counts(result, level),
        {"--output": lambda: _table(result, level)},
        drawn={"l1": lambda: _l1_law(result)},
    )


def _table(result: Any, level: float) -> dict[str, Any]:
    """Return a row for the share and for each of the test's rates."""
    from unmix.report import records

    rows = records.posteriors({"share": result, **records.rates_of_test(result)}, level)
    return {
        "name": list(rows),
        **{key: [row[key] for row in rows.values()] for key in rows["share"]},
    }


def _l1_law(result: Any) -> Any:
    """Return the law of the groups' L1 distance that the test's rates gave before this count."""
    from unmix.separation import l1_law

    rates = (rate.prior or rate for rate in (result.sensitivity, result.specificity))
    return l1_law(*(rate.affine(1, -1) for rate in rates))


def _summary(result: Any, level: float) -> str:
    from unmix._result import percent
    from unmix.report.records import rates_of_test

    lines = [f"Share: {result.describe(level)}", *result.notes]
    if result.informative:
        lines.append(
            f"Uncorrected {percent(result.apparent)}; corrected in the classical way "
            f"{percent(result.corrected)}."
        )
    for name, law in rates_of_test(result).items():
        if law.std() > 0:
            lines.append(f"{name.replace('_', ' ').capitalize()}: {law.describe(level)}")
    lines.append(f"Posterior means and shortest intervals; prior: {result.prior.name}.")
    return "\n".join(lines)


def _several_groups(
    job: Any, file: str, mixed: Sequence[str], prior: str | None, level: float, saved: Saved
) -> None:
    from collections import Counter

    import unmix
    from unmix.cli import parsing
    from unmix.cli.options import Grouped, Measured
    from unmix.report import records
    from unmix.tables.reading import read_study

    layout = Grouped(tally=True, categorical=["1"])
    data = job.read(read_study, parsing.request([file], Measured(), layout, saved, mixed=mixed))
    tallies = [Counter[str]() for _ in range(len(data.groups) + 1)]
    for tally, group in zip(tallies, [data.mixed, *data.groups.values()], strict=True):
        for result, count in zip(*group.values.values(), group.design["counts"], strict=True):
            tally[str(result)] += int(count)
    results = sorted(set().union(*tallies))
    observed, *rows = ({result: tally[result] for result in results} for tally in tallies)
    concentrations = parsing.group_prior(prior, list(data.groups), None, saved)
    with job.working("Estimating"):
        table = dict(zip(data.groups, rows, strict=True))
        shares = unmix.from_counts(observed, confusion=table, prior=concentrations)
    closing = f"Posterior means and shortest intervals; prior: {shares.prior_description}."
    job.deliver(
        shares,
        lambda: ["\n".join([*shares.lines(level), closing])],
        lambda: records.shares(shares, level),
        {"--output": lambda: shares.table(level)},
    )
