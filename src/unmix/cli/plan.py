"""`unmix plan`: how large a study must be."""

from typing import Any

import click

from unmix.cli import options
from unmix.cli.options import Command, Outputs


@click.command(cls=Command)
@click.option(
    "--width", metavar="FRACTION", type=float, help="The wanted width of the interval, end to end."
)
@click.option(
    "--total",
    metavar="NUMBER",
    type=int,
    help="The mixed rows in hand. Without --width, show what so many are expected to give.",
)
@options.sensitivity
@options.specificity
@options.share
@options.prior
@options.level
@options.outputs
def plan(
    *,
    width: float | None,
    total: int | None,
    sensitivity: str | None,
    specificity: str | None,
    share: float | None,
    prior: str | None,
    level: float,
    outputs: Outputs,
) -> None:
    """Find how many samples give an interval of a wanted width.

    \b
    Examples:
      unmix plan --width 0.05 --share 0.1 --sensitivity 103/122 --specificity 399/401
      unmix plan --total 20 --sensitivity 0.75 --specificity 0.87 --prior beta:4,16
    """
    import unmix
    from unmix._checks import InputError
    from unmix.cli import parsing
    from unmix.cli.job import Job
    from unmix.report import records

    job = Job(outputs, level)
    if width is None and (total is None or share is not None):
        raise InputError("Pass --width, such as 0.05; or --total without --share, for a forecast.")
    settings = parsing.rates(sensitivity, specificity) | {"prior": parsing.prior(prior)}
    result: Any
    with job.working("Planning"):
        if width is None:
            assert total is not None
            result = unmix.shares.predictive(total, **settings)
        else:
            result = unmix.plan(width, share=share, total=total, level=level, **settings)
    job.deliver(
        result,
        lambda: [result, *_at_level(result, level)] if width is None else [result],
        lambda: records.predictive(result, level) if width is None else records.plan(result),
        {"--output": result.table},
    )


def _at_level(forecast: Any, level: float) -> list[str]:
    """Give the expected interval at another level than that of the summary."""
    if level == 0.95:
        return []
    low, high = forecast.expected_interval(level)
    return [f"The {100 * level:g}% interval will run from {low:.2%} to {high:.2%} on average."]
