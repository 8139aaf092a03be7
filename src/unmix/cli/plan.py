"""`unmix plan`: how large a study must be."""

from typing import TYPE_CHECKING, Any

import click

from unmix.cli import options
from unmix.cli.options import Command, Outputs

if TYPE_CHECKING:
    from unmix.shares import Predictive


@click.command(cls=Command)
@click.option(
    "--width", metavar="FRACTION", type=float, help="The wanted width of the interval, end to end."
)
@click.option(
    "--below",
    metavar="FRACTION",
    type=float,
    help="In place of --width: show the share to be under this, with probability --level.",
)
@click.option(
    "--power", metavar="FRACTION", type=float, help="The wanted chance of showing it. Default 0.95."
)
@click.option(
    "--pool-size", metavar="SIZES", help="Test pools of this size, or equally many of each of 5,10."
)
@click.option(
    "--design-effect",
    metavar="NUMBER",
    type=float,
    help="How many times the variance of independent tests the survey's design gives.",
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
    below: float | None,
    power: float | None,
    pool_size: str | None,
    design_effect: float | None,
    total: int | None,
    sensitivity: str | None,
    specificity: str | None,
    share: float | None,
    prior: str | None,
    level: float,
    outputs: Outputs,
) -> None:
    """Find how many samples give an interval of a wanted width, or show a share to be low.

    \b
    Examples:
      unmix plan --width 0.05 --share 0.1 --sensitivity 103/122 --specificity 399/401
      unmix plan --below 0.02 --sensitivity 0.9 --specificity 0.995 --pool-size 5
      unmix plan --total 20 --sensitivity 0.75 --specificity 0.87 --prior beta:4,16
    """
    import unmix
    from unmix._checks import InputError
    from unmix.cli import parsing
    from unmix.cli.job import Job
    from unmix.report import count_records

    job = Job(outputs, level)
    sizes = None if pool_size is None else parsing.numbers(pool_size, "--pool-size")
    given = {"share": share, "power": power, "pool_size": sizes, "design_effect": design_effect}
    design: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    settings = parsing.rates_and_prior(sensitivity, specificity, prior)
    if width is None and below is None:
        if total is None or design:
            raise InputError(
                "Pass --width, such as 0.05, or --below; or, for a forecast of single tests, "
                "--total without --share."
            )
        with job.working("Planning"):
            forecast = unmix.shares.predictive(total, **settings)
        return job.deliver(
            forecast,
            lambda: [forecast, *_at_level(forecast, level)],
            lambda: count_records.predictive(forecast, level),
            {"--output": forecast.table},
        )
    goal: dict[str, Any] = {"width": width, "below": below, "total": total, "level": level}
    record: Any = count_records.plan if below is None else count_records.threshold
    with job.working("Planning"):
        result = unmix.plan(**goal, **design, **settings)
    job.deliver(result, lambda: [result], lambda: record(result), {"--output": result.table})


def _at_level(forecast: "Predictive", level: float) -> list[str]:
    """Give the expected interval at another level than that of the summary."""
    if level == 0.95:
        return []
    low, high = forecast.expected_interval(level)
    return [f"The {100 * level:g}% interval will run from {low:.2%} to {high:.2%} on average."]
