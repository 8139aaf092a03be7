"""`unmix density`: a kernel density estimate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from unmix.cli import options
from unmix.cli.options import Command, Grouped, Measured, Option, Outputs, Saved

if TYPE_CHECKING:
    from unmix.density import Density, JointDensity

# How many parameters each family of kernels takes.
_FAMILIES = {"pinsker": 1, "spline": 1, "legendre": 1, "gegenbauer": 2}


@dataclass(frozen=True, kw_only=True)
class Smoothing:
    """How to estimate the density."""

    bandwidth: str | None
    kernel: str | None
    scale: Sequence[str]
    bounds: Sequence[str]
    periodic: bool
    adaptive: bool
    chain: bool


@click.command(cls=Command, epilog=options.FILES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.measured
@options.section(
    "smoothing",
    Smoothing,
    Option(
        "--bandwidth",
        "RULE",
        "Smooth equally everywhere: auto, cv, sj, isj, scott, silverman, or a number for each "
        "--value.",
    ),
    Option(
        "--kernel",
        "NAME",
        "Sum this kernel: gaussian, rectangular, triangular, epanechnikov, biweight, "
        "silverman, sinc, or a family's member such as legendre:4.",
    ),
    Option(
        "--scale", "NAME", "linear, log or logit; by default, chosen. Repeatable.", multiple=True
    ),
    Option(
        "--bounds", "LOW:HIGH", "Where values can lie, such as 0:; one a --value.", multiple=True
    ),
    Option("--periodic", None, "Join the bounds, as for angles."),
    Option("--adaptive", None, "Vary the smoothing with place even with a --bandwidth."),
    Option("--chain", None, "The rows are a Markov chain, in order."),
)
@click.option("--by", metavar="COLUMN", help="Give one density for each label in this column.")
@click.option(
    "--points", metavar="NUMBER", type=int, help="The grid's points along each axis in --output."
)
@click.option(
    "--at", metavar="X,X,...", help="Also give the density and the mass below at these values."
)
@options.level
@options.outputs
@options.saved
def density(
    *,
    files: Sequence[str],
    measured: Measured,
    smoothing: Smoothing,
    by: str | None,
    points: int | None,
    at: str | None,
    level: float,
    outputs: Outputs,
    saved: Saved,
) -> None:
    """Estimate the density of one column or several.

    \b
    Examples:
      unmix density penguins.csv --value body_mass_g --by species --plot mass.png
      unmix density 'logs/*.parquet' --value wait --bounds 0: --output grid.csv
    """
    import unmix
    from unmix._checks import InputError
    from unmix._result import printable
    from unmix.cli import inputs, parsing
    from unmix.cli.job import Job
    from unmix.density.groups import stacked
    from unmix.report import density_records
    from unmix.tables.reading import read_sample

    job = Job(outputs, level, files)
    columns = len(measured.value or [None])
    with job.working("Checking"):
        chosen = _options(smoothing, columns)
    places = [parsing.value(text, "--at") for text in at.split(",")] if at else []
    if places and columns > 1:
        raise InputError("--at is for one --value; --output gives a grid of several.")
    split = [by] if by else []
    request = inputs.request(
        files, measured, Grouped(), saved, complete=True, numeric=True, by=split
    )
    data = job.read(read_sample, request)
    assert data.mixed is not None
    rows, design = data.measurements(data.mixed)
    if smoothing.chain and data.mixed.summarised:
        raise InputError(
            "--chain needs the rows in order, and these are too many to hold; thin them."
        )
    settings: dict[str, Any] = {**chosen, **design, "by": next(iter(data.mixed.by.values()), None)}
    with job.working("Estimating"):
        result = unmix.kde(rows, **settings)
    groups = result if by else {None: result}

    def record() -> dict[str, Any]:
        found = {k: density_records.record(each, level, places) for k, each in groups.items()}
        return {"groups": found} if by else found[None]

    def text() -> Iterator[str]:
        for label, each in groups.items():
            lines = density_records.lines(density_records.record(each, level, places))
            yield "\n".join([f"{printable(label)}: " * bool(by) + str(each), *lines])

    def table() -> dict[str, Any]:
        return (
            stacked({k: _grid(each, points, level) for k, each in groups.items()})
            if by
            else _grid(result, points, level)
        )

    shared: dict[str, Any] = {name: chosen[name] for name in ("bounds", "periodic")}
    shared |= design
    curve = partial(
        unmix.density.cross_validate,
        rows,
        kernel=chosen["kernel"] or "gaussian",
        **shared,
    )
    drawn = {"cv": curve} if columns == 1 and not by else {}
    job.deliver(result, lambda: list(text()), record, {"--output": table}, drawn=drawn)


def _options(smoothing: Smoothing, columns: int) -> dict[str, Any]:
    from unmix import kernels
    from unmix._checks import InputError, as_choice
    from unmix.cli import parsing

    bandwidth: Any = smoothing.bandwidth and smoothing.bandwidth.lower()
    if bandwidth is not None and not bandwidth.isalpha():
        numbers = parsing.numbers(bandwidth, "--bandwidth")
        if len(numbers) not in (1, columns):
            raise InputError("--bandwidth needs one number for each --value, with a decimal point.")
        bandwidth = numbers[0] if len(numbers) == 1 else numbers
    name, _, rest = (smoothing.kernel or "").lower().partition(":")
    parameters = parsing.numbers(rest, "--kernel") if rest else []
    kernel: Any = name or None
    if 0 < len(parameters) <= _FAMILIES.get(name, 0):
        kernel = getattr(kernels, name)(*parameters)
    elif smoothing.kernel is not None:
        members = ["pinsker:BETA", "spline:BETA", "legendre:ORDER", "gegenbauer:ORDER,GAMMA"]
        as_choice(smoothing.kernel.lower(), [*kernels.NAMES, *members], "--kernel")
    bounds: Any = [parsing.span(text, "--bounds") for text in smoothing.bounds or ()]
    if len(bounds) not in (0, columns):
        raise InputError("Pass --bounds once for each --value; a lone : leaves a column free.")
    scales = [name.lower() for name in smoothing.scale or ()]
    return {
        "bandwidth": bandwidth,
        "kernel": kernel,
        "bounds": bounds[0] if len(bounds) == 1 else bounds or None,
        "periodic": smoothing.periodic or None,
        "adaptive": smoothing.adaptive or None,
        "scale": scales[0] if len(scales) == 1 else scales or None,
        "chain": smoothing.chain,
    }


def _grid(result: "Density | JointDensity", points: int | None, level: float) -> dict[str, Any]:
    import numpy as np

    from unmix.density import Density

    if not isinstance(result, Density):
        table = result.table(points)
    else:
        x, low, high = result.numeric.band(level, size=1024 if points is None else points)
        table = {"value": result.schema.decode(x), "density": result.numeric.pdf(x)}
        table |= {"low": low, "high": high, "cdf": result.numeric.cdf(x)}
    # Text files and workbooks have no type for durations.
    second = np.timedelta64(1, "s")
    return {name: each / second if each.dtype.kind == "m" else each for name, each in table.items()}
