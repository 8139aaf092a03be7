"""`unmix counts`: a share from the counts of an imperfect test."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from unmix.cli import options
from unmix.cli.options import Command, Grouped, Measured, Outputs, Saved

if TYPE_CHECKING:
    from unmix.cli.job import Job
    from unmix.posterior import Posterior
    from unmix.shares import CountsPosterior


@click.command(cls=Command)
@click.argument("tested", metavar="POSITIVES/TOTAL...", nargs=-1)
@options.sensitivity
@options.specificity
@options.prior
@options.level
@click.option(
    "--pool-size",
    metavar="SIZES",
    help="How many were pooled for each test: one size, or one for each count, as in 5,3. "
    "With --pools, also a column.",
)
@click.option("--pools", metavar="FILE", help="A table with one row a pool.")
@click.option("--value", metavar="COLUMN", help="The column of --pools that holds the results.")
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
    tested: Sequence[str],
    sensitivity: str | None,
    specificity: str | None,
    prior: str | None,
    level: float,
    pool_size: str | None,
    pools: str | None,
    value: str | None,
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
      unmix counts 31/85 0/1 --pool-size 5,3 --sensitivity 0.95 --specificity 1
      unmix counts --pools p.csv --value pcr --pool-size n --sensitivity 1 --specificity 1
      unmix counts --confusion calls.csv --mixed survey
    """
    import unmix
    from unmix._checks import InputError
    from unmix.cli import parsing
    from unmix.cli.job import Job
    from unmix.report import count_records

    job = Job(outputs, level, [file for file in (confusion, pools) if file])
    if confusion:
        if tested or sensitivity or specificity or pool_size or pools or value:
            raise InputError("--confusion holds all the counts and rates; pass no others with it.")
        return _several_groups(job, confusion, mixed, prior, level, saved)
    if bool(tested) == bool(pools) or mixed or (value and not pools):
        raise InputError(
            "Pass the counts, as in 50/3330; or --pools with --value; or --confusion with --mixed."
        )
    given = _read_pools(job, pools, value, pool_size, saved) if pools else _typed(tested, pool_size)
    settings = parsing.rates_and_prior(sensitivity, specificity, prior)
    with job.working("Estimating"):
        result = unmix.from_counts(**given, **settings)
    job.deliver(
        result,
        lambda: [_summary(result, level)],
        lambda: count_records.counts(result, level),
        {"--output": lambda: _table(result, level)},
        drawn={"l1": lambda: _l1_law(result)},
    )


def _typed(tested: Sequence[str], pool_size: str | None) -> dict[str, Any]:
    from unmix._checks import InputError
    from unmix.cli import parsing

    positives, total = zip(
        *(parsing.ratio(text, "POSITIVES/TOTAL") for text in tested), strict=True
    )
    if pool_size is not None:
        return {
            "positives": positives,
            "total": total,
            "pool_size": parsing.numbers(pool_size, "--pool-size"),
        }
    if len(tested) > 1:
        raise InputError(
            "Several counts need a --pool-size for each; for single tests, add them up."
        )
    return {"positives": positives[0], "total": total[0]}


def _read_pools(
    job: "Job", file: str, value: str | None, pool_size: str | None, saved: Saved
) -> dict[str, Any]:
    from unmix._checks import InputError
    from unmix.cli import inputs
    from unmix.data.results import as_results
    from unmix.tables.reading import read_sample

    if value is None or pool_size is None:
        raise InputError("--pools needs --value, the column of results, and --pool-size.")
    column = None if pool_size.isdecimal() else pool_size
    measured = Measured(value=[value, column] if column else [value])
    request = inputs.request([file], measured, Grouped(categorical=[value]), saved)
    sample = job.read(read_sample, request).mixed
    assert sample is not None
    results, *sizes = sample.values.values()
    return {
        "positives": as_results(results, f"Column {value!r}"),
        "pool_size": sizes[0] if column else int(pool_size),
    }


def _table(result: "CountsPosterior", level: float) -> dict[str, Any]:
    """Return a row for the share and for each of the test's rates."""
    from unmix.report import records
    from unmix.report.count_records import rates_of_test

    rows = records.posteriors({"share": result, **rates_of_test(result)}, level)
    return {
        "name": list(rows),
        **{key: [row[key] for row in rows.values()] for key in rows["share"]},
    }


def _l1_law(result: "CountsPosterior") -> "Posterior":
    """Return the law of the groups' L1 distance that the test's rates gave before this count."""
    from unmix.separation import l1_law

    rates = (rate.prior or rate for rate in (result.sensitivity, result.specificity))
    return l1_law(*(rate.affine(1, -1) for rate in rates))


def _summary(result: "CountsPosterior", level: float) -> str:
    from unmix._result import percent
    from unmix.report.count_records import rates_of_test

    assert result.prior is not None
    lines = [f"Share: {result.describe(level)}", *result.notes]
    if result.informative:
        classical = f"; corrected in the classical way {percent(result.corrected)}"
        lines.append(
            f"{'Uncorrected' if result.pool_size == 1 else 'Positive pools'} "
            f"{percent(result.apparent)}{classical * math.isfinite(result.corrected)}."
        )
    for name, law in rates_of_test(result).items():
        if law.std() > 0:
            lines.append(f"{name.replace('_', ' ').capitalize()}: {law.describe(level)}")
    lines.append(f"Posterior means and shortest intervals; prior: {result.prior.name}.")
    return "\n".join(lines)


def _several_groups(
    job: "Job", file: str, mixed: Sequence[str], prior: str | None, level: float, saved: Saved
) -> None:
    from collections import Counter

    import unmix
    from unmix.cli import inputs, parsing
    from unmix.report import records
    from unmix.tables.reading import read_study

    layout = Grouped(tally=True, categorical=["1"])
    data = job.read(read_study, inputs.request([file], Measured(), layout, saved, mixed=mixed))
    assert data.mixed is not None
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
