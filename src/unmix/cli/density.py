"""`unmix density`: a kernel density estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from unmix.cli import options
from unmix.cli.options import Command, Grouped, Measured, Option, Outputs, Saved

_FAMILIES = {"pinsker": 1, "spline": 1, "legendre": 1, "gegenbauer": 2}


@dataclass(frozen=True, kw_only=True)
class Smoothing:
    """How to estimate the density."""

    bandwidth: str
    kernel: str
    bounds: Sequence[str]
    periodic: bool
    adaptive: bool


@click.command(cls=Command, epilog=options.FILES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.measured
@options.section(
    Smoothing,
    Option(
        "--bandwidth",
        "RULE",
        "auto (default), cv, sj, isj, scott, silverman, or a number for each --value.",
        default="auto",
    ),
    Option(
        "--kernel",
        "NAME",
        "gaussian (default), rectangular, triangular, epanechnikov, biweight, silverman, sinc, "
        "or a family's member such as legendre:4.",
        default="gaussian",
    ),
    Option(
        "--bounds", "LOW:HIGH", "Where values can lie, such as 0:; one a --value.", multiple=True
    ),
    Option("--periodic", None, "Join the bounds, as for angles."),
    Option("--adaptive", None, "Vary the smoothing with place."),
)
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
    points: int | None,
    at: str | None,
    level: float,
    outputs: Outputs,
    saved: Saved,
) -> None:
    """Estimate the density of one column or several.

    \b
    Examples:
      unmix density penguins.csv --value body_mass_g --plot mass.png
      unmix density 'logs/*.parquet' --value wait --bounds 0: --output grid.csv
    """
    import numpy as np

    import unmix
    from unmix._checks import InputError
    from unmix.cli import parsing
    from unmix.cli.job import Job
    from unmix.report import records
    from unmix.tables.reading import read_sample

    job = Job(outputs, level, files)
    columns = len(measured.value or [None])
    with job.working("Checking"):
        chosen = _options(smoothing, columns)
    places = [parsing.number(text, "--at") for text in at.split(",")] if at else []
    if places and columns > 1:
        raise InputError("--at is for one --value; --output gives a grid of several.")
    request = parsing.request(files, measured, Grouped(), saved, complete=True, numeric=True)
    data = job.read(read_sample, request)
    assert data.mixed is not None
    sample, design = data.measurements(data.mixed)
    with job.working("Estimating"):
        rows = np.column_stack(list(sample.values())) if columns > 1 else sample
        settings: dict[str, Any] = {**chosen, **design}
        result = unmix.kde(rows, **settings)

    def record() -> dict[str, Any]:
        found = [{"value": x, "density": result.pdf(x), "cdf": result.cdf(x)} for x in places]
        return records.density(result, level, columns) | ({"at": found} if found else {})

    table = {"--output": lambda: _grid(result, list(data.account.values), points, level)}
    shared: dict[str, Any] = {name: chosen[name] for name in ("kernel", "bounds", "periodic")}
    shared |= design
    curve = partial(unmix.density.cross_validate, rows, **shared)
    job.deliver(
        result,
        lambda: ["\n".join([str(result), *_lines(record())])],
        record,
        table,
        drawn={"cv": curve} if columns == 1 else {},
    )


def _options(smoothing: Smoothing, columns: int) -> dict[str, Any]:
    from unmix import kernels
    from unmix._checks import InputError, as_choice
    from unmix.cli import parsing

    bandwidth: Any = smoothing.bandwidth.lower()
    if not bandwidth.isalpha():
        numbers = [parsing.number(text, "--bandwidth") for text in bandwidth.split(",")]
        if len(numbers) not in (1, columns):
            raise InputError("--bandwidth needs one number for each --value, with a decimal point.")
        bandwidth = numbers[0] if len(numbers) == 1 else numbers
    name, _, rest = smoothing.kernel.lower().partition(":")
    parameters = [parsing.number(text, "--kernel") for text in rest.split(",")] if rest else []
    kernel: Any = name
    if 0 < len(parameters) <= _FAMILIES.get(name, 0):
        kernel = getattr(kernels, name)(*parameters)
    else:
        members = ["pinsker:BETA", "spline:BETA", "legendre:ORDER", "gegenbauer:ORDER,GAMMA"]
        as_choice(smoothing.kernel.lower(), [*kernels.NAMES, *members], "--kernel")
    bounds: Any = [parsing.span(text, "--bounds") for text in smoothing.bounds or ()]
    if len(bounds) not in (0, columns):
        raise InputError("Pass --bounds once for each --value; a lone : leaves a column free.")
    return {
        "bandwidth": bandwidth,
        "kernel": kernel,
        "bounds": bounds[0] if len(bounds) == 1 else bounds or None,
        "periodic": smoothing.periodic,
        "adaptive": smoothing.adaptive,
    }


def _lines(record: dict[str, Any]) -> list[str]:
    """Say in words what the record of one column holds."""
    import math

    if "modes" not in record:
        return []
    quantiles = record["quantiles"]
    # Enough digits to show the spread of values that lie far from 0.
    ratio = abs(quantiles[0.5]) / max(quantiles[0.75] - quantiles[0.25], 1e-300)
    digits = min(4 + int(math.log10(max(ratio, 1))), 16)

    def show(value: float) -> str:
        return f"{value:.{digits}g}"

    def few(texts: list[str]) -> str:
        return ", ".join(texts[:8]) + (f" and {len(texts) - 8} more" if len(texts) > 8 else "")

    modes = list(map(show, record["modes"]))
    spans = [f"{show(span['low'])} to {show(span['high'])}" for span in record["highest_density"]]
    return [
        f"Median {show(quantiles[0.5])}, quartiles {show(quantiles[0.25])} and "
        f"{show(quantiles[0.75])}; {'peak' if len(modes) == 1 else 'peaks'} at {few(modes)}.",
        f"The densest {100 * record['level']:g}%: {few(spans)}.",
        *(
            f"At {at['value']:.15g}: density {at['density']:.4g}, mass below {at['cdf']:.2%}."
            for at in record.get("at", ())
        ),
    ]


def _grid(result: Any, names: list[str], points: int | None, level: float) -> dict[str, Any]:
    import numpy as np

    if len(names) > 1:
        axes, values = result.grid(points)
        names = [f"{name} (input)" if name == "density" else name for name in names]
        mesh = (axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))
        return dict(zip(names, mesh, strict=True)) | {"density": values.ravel()}
    x, low, high = result.band(level, size=1024 if points is None else points)
    return {"value": x, "density": result.pdf(x), "low": low, "high": high, "cdf": result.cdf(x)}
