"""The reports on densities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from unmix._checks import plural
from unmix._terms import listed
from unmix.data.times import TimeAxis
from unmix.report.density_records import PROMINENCE
from unmix.report.page.story import Drawing, PageTable, Section, Story
from unmix.report.plots.canvas import writer
from unmix.report.plots.densities import name_of

if TYPE_CHECKING:
    from unmix.density import BaseDensity, Densities, Density, JointDensity

_SPLINE = (
    "The logarithm of the density was a smoothing spline fitted by penalised likelihood (Silverman "
    "1982), with a penalty that varied with place and was chosen by marginal likelihood."
)
_RULES = {
    "auto": "unmix's automatic plug-in rule",
    "cv": "leave-one-out cross-validation",
    "sj": "the rule of Sheather and Jones (1991)",
    "isj": "the improved Sheather-Jones rule of Botev, Grotowski and Kroese (2010)",
    "scott": "Scott's rule",
    "silverman": "Silverman's rule",
}


def density(result: Density, level: float, names: Sequence[str]) -> Story:
    """Tell a `Density` of one column."""
    name = names[0] if names else name_of(result, 0, "the values")
    numeric, times = result.numeric, result.schema.times.get(0)
    low, lower, median, upper, high = numeric.ppf([0.025, 0.25, 0.5, 0.75, 0.975])
    write, peaks = _writer(result), numeric.modes(prominence=PROMINENCE)
    where = f"has {plural(len(peaks), 'peak')}, at {listed(map(write, peaks), 5)}"
    answer = f"The density of {name} {where if len(peaks) else 'is nearly flat'}"
    answer += f"; half of its mass lies between {write(lower)} and {write(upper)}."
    spread = f"{numeric.std():.4g} {times.unit}s" if times else write(numeric.std())
    rows = [["Mean", write(numeric.mean())], ["Standard deviation", spread]]
    rows += [["Median", write(median)], ["Central 95%", f"{write(low)} to {write(high)}"]]
    reading = "A smaller bandwidth would show more detail and more noise."
    if result.adaptive:
        reading = "The curve bends only where the rows support it."
    reading += " A small sample can hide narrow peaks. Smoothing adds a little to the spread."
    return Story(
        f"Density of {plural(result.rows, 'row')}",
        answer,
        " ".join(result.notes),
        [PageTable(["Of the estimate", "Value"], rows)],
        [Drawing(result, {"xlabel": names or None})],
        [Section("How far to trust the curve", [reading])],
        _column_methods(result, name),
    )


def groups(result: Densities, level: float, names: Sequence[str]) -> Story:
    """Tell the `Densities` of several groups."""
    first = next(iter(result.values()))
    head, rows = (
        ["Group", "Rows"],
        [[str(label), f"{each.rows:,}"] for label, each in result.items()],
    )
    methods = ["Each group's density was estimated from its own rows."]
    if len(first.names) == 1:
        head += ["Median", "Quartiles", "Peaks"]
        for row, each in zip(rows, result.values(), strict=True):
            write, numeric = _writer(each), each.numeric
            lower, median, upper = map(write, numeric.ppf([0.25, 0.5, 0.75]))
            row += [
                median,
                f"{lower} to {upper}",
                listed(map(write, numeric.modes(prominence=PROMINENCE)), 5),
            ]
        methods += [_SPLINE] * first.adaptive
    return Story(
        f"Densities of {plural(len(result), 'group')}",
        f"The densities of {listed(names) or 'the values'} in {listed(map(str, result), 5)}.",
        tables=[PageTable(head, rows)],
        drawings=[Drawing(result, {"xlabel": names or None})],
        methods=methods,
    )


def _writer(result: Density) -> Callable[[float], str]:
    times = result.schema.times.get(0)
    return _time_writer(times) if times else writer(*sorted(result.ppf([0.025, 0.975])))


def _time_writer(times: TimeAxis) -> Callable[[float], str]:
    return lambda place: times.text(float(place))


def _column_methods(result: Density, name: str) -> list[str]:
    numeric = result.numeric
    how = "an adaptive log-spline"
    if not result.adaptive:
        how = _with_kernel(result, f"bandwidth {numeric.bandwidth:.4g}")
    bounds = None if result.schema.times and not result.periodic else [numeric.bounds]
    return _methods(result, name, how, [result.scale], bounds) + [_SPLINE] * result.adaptive


def joint(result: JointDensity, level: float, names: Sequence[str]) -> Story:
    """Tell a `JointDensity`."""
    count = result.dimensions
    names = (
        names if len(names) == count else [name_of(result, j, f"column {j}") for j in range(count)]
    )
    spreads = [writer(-2 * sd, 2 * sd) for sd in result.std()]
    times = result.schema.times
    writers = [_time_writer(times[j]) if j in times else write for j, write in enumerate(spreads)]
    rows = [
        [names[j], writers[j](mean), spreads[j](sd)]
        for j, (mean, sd) in enumerate(zip(result.mean(), result.std(), strict=True))
    ]
    answer = f"The joint density of {listed(names, 5)} is centred at {listed(r[1] for r in rows)}."
    if count == 2 and len(peaks := result.modes(height=0.1)):
        top = ", ".join(write(x) for write, x in zip(writers, peaks[0], strict=True))
        which = "1 peak, at" if len(peaks) == 1 else f"{len(peaks)} peaks, the highest at"
        answer = f"The joint density of {listed(names)} has {which} ({top})."
    sizes = np.array(result.bandwidth)
    widths = f"bandwidths {listed(f'{h:.4g}' for h in sizes)}" if sizes.ndim == 1 else ""
    if not widths:
        deviations = listed(f"{h:.4g}" for h in np.sqrt(sizes.diagonal()))
        widths = f"a full bandwidth matrix with standard deviations {deviations}"
    how = _with_kernel(result, widths)
    if result.adaptive:
        how = "Gaussian kernels that are wider where rows are rare (Abramson 1982)"
        how = how if count <= 3 else "a Gaussian kernel as wide as the data, for outlier scores"
    pairs = list(combinations(range(min(count, 4)), 2))
    reading = "Small peaks and the outermost region rest on few rows, and may be noise."
    return Story(
        f"Density of {plural(result.rows, 'row')}",
        answer,
        tables=[PageTable(["Column", "Mean", "Standard deviation"], rows)],
        drawings=[Drawing(result, {"xlabel": names, "columns": pair}) for pair in pairs],
        sections=[Section("How far to trust the picture", [reading])],
        methods=_methods(result, listed(names), how, result.scale, result.bounds),
    )


def _with_kernel(result: BaseDensity, bandwidth: str) -> str:
    if result.rule:
        bandwidth += f", chosen by {_RULES.get(result.rule, f'the rule {result.rule}')}"
    return f"the {result.kernel.name} kernel and {bandwidth}"


def _methods(
    result: BaseDensity, name: str, how: str, scales: Sequence[str], bounds: Any
) -> list[str]:
    sentences = [
        f"The density of {name} was estimated from {plural(result.rows, 'row')} with {how}."
    ]
    if set(scales) != {"linear"}:
        sentences.append(f"The scale of the smoothing was {listed(scales)}.")
    if round(result.effective_size) != result.rows:
        why = "taken as a Markov chain" if getattr(result, "chain", False) else "weighted"
        sentences.append(
            f"Rows were {why}; their effective number was {result.effective_size:,.0f}."
        )
    if result.kernel.goes_negative:
        sentences.append("Negative parts of the kernel sum were set to 0 and the rest rescaled.")
    if getattr(result, "periodic", False):
        sentences.append("Values were taken as periodic, from {:g} to {:g}.".format(*bounds[0]))
    elif bounds is not None and np.isfinite(bounds).any():
        ranges = listed(f"[{low:g}, {high:g}]".replace("inf", "∞") for low, high in bounds)
        sentences.append(f"The estimate was confined to {ranges}.")
    return sentences
