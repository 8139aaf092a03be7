"""`unmix compare`: how well groups can be told apart."""

from collections.abc import Sequence
from typing import Any

import click

from unmix.cli import options
from unmix.cli.options import Command, Grouped, Measured, Outputs, Saved


@click.command(cls=Command, epilog=options.FILES)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options.measured
@options.grouped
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
    known: Sequence[str],
    share: float | None,
    prior: str | None,
    power: float,
    level: float,
    outputs: Outputs,
    saved: Saved,
) -> None:
    """Measure the overlap of groups, and the least rate of mistakes.

    \b
    Examples:
      unmix compare penguins.csv --value body_mass_g --label species
      unmix compare ill.csv well.csv --value titre --positive ill --share 0.1
      unmix compare --known H1=normal:5,9 --known H2=normal:18,6
    """
    import unmix
    from unmix._checks import InputError, as_fraction, as_positive
    from unmix.cli import parsing
    from unmix.cli.job import Job
    from unmix.report import records

    job = Job(outputs, level, files)
    at = 0.5 if share is None else as_fraction(share, "--share")
    as_positive(power, "--power")
    groups, design = {}, dict[str, Any]()
    if files:
        from unmix.tables.reading import read_groups

        request = parsing.request(files, measured, grouped, saved, known=len(known), complete=True)
        data = job.read(read_groups, request)
        for label, group in data.groups.items():
            groups[label], own = data.measurements(group)
            for part, column in own.items():
                design.setdefault(part, {})[label] = column
    groups = parsing.positive_first(groups | parsing.known(known, groups), grouped.positive, saved)
    if len(groups) < 2:
        raise InputError("Pass a FILE with two groups or more, or --known for each group.")
    if share is not None or prior is not None:
        if len(groups) > 2:
            raise InputError("--share and --prior need two groups; pick them with --group.")
        if grouped.positive is None:
            raise InputError(f"Pass --positive to say whose share is meant: {' or '.join(groups)}.")
    law = None if prior is None else parsing.law(prior, "--prior")
    with job.working("Comparing"):
        pairs = unmix.compare(groups, **design)
        first = next(iter(pairs.values()))
        averaged = [] if law is None else [first.random_share(law)]

    def text() -> list[Any]:
        summary = str(pairs)
        for pair in pairs.values() if level != 0.95 else ():
            summary = summary.replace(pair.describe(), pair.describe(level))
        at_share = [] if share is None else [_at_share(first, share, power, level)]
        return [summary, *at_share, *averaged]

    def record() -> dict[str, Any]:
        found = [records.comparison(pair, level, at, power) for pair in pairs.values()]
        extra = {"random_share": records.random_share(averaged[0], power)} if averaged else {}
        return {"pairs": found, "level": level, **extra}

    tables = {"--output": lambda: pairs.table(level)}
    job.deliver(first if len(pairs) == 1 else pairs, text, record, tables, averaged)


def _at_share(pair: Any, share: float, power: float, level: float) -> str:
    from unmix._result import percent, printable

    def span(ends: Any) -> str:
        return " to ".join(percent(end, ends.width) for end in ends)

    interval = pair.bayes_error_interval(share, level)
    doubt = f" ({100 * level:g}% interval {span(interval)})" if interval.width else ""
    return "\n".join(
        [
            f"When {100 * share:g}% are {printable(pair.labels[0])}, the Bayes error is "
            f"{percent(pair.bayes_error(share), interval.width)}{doubt}.",
            *pair.rule(share).lines(),
            f"Bounds: Lissack-Fu {span(pair.lissack_fu_bounds(share, power))} at r = {power:g}, "
            f"Bhattacharyya {span(pair.bhattacharyya_bounds(share))}.",
        ]
    )
