"""The reports on densities."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from unmix._checks import plural
from unmix.report.page.story import Drawing, Section, Story, Table, listed
from unmix.report.plots.canvas import writer

_RULES = {
    "auto": "unmix's automatic plug-in rule",
    "cv": "leave-one-out cross-validation",
    "sj": "the rule of Sheather and Jones (1991)",
    "isj": "the improved Sheather-Jones rule of Botev, Grotowski and Kroese (2010)",
    "scott": "Scott's rule",
    "silverman": "Silverman's rule",
}


def density(result: Any, level: float, names: Sequence[str]) -> Story:
    """Tell a `Density` of one column."""
    name = names[0] if names else "the values"
    low, lower, median, upper, high = result.ppf([0.025, 0.25, 0.5, 0.75, 0.975])
    write, peaks = writer(low, high), result.modes(prominence=0.05)
    where = f"has {plural(len(peaks), 'peak')}, at {listed(map(write, peaks), 5)}"
    answer = f"The density of {name} {where if len(peaks) else 'is nearly flat'}"
    rows = [["Mean", write(result.mean())], ["Standard deviation", write(result.std())]]
    if not result.periodic:
        answer += f"; half of its mass lies between {write(lower)} and {write(upper)}"
        rows += [["Median", write(median)], ["Central 95%", f"{write(low)} to {write(high)}"]]
    atoms = str(result).splitlines()[-len(result.atoms) :] if result.atoms else []
    reading = (
        "A smaller bandwidth would show more detail and more noise. A bump is doubtful if a curve "
        "without it fits inside the band. Smoothing adds a little to the spread of the rows."
    )
    return Story(
        f"Density of {plural(result.rows, 'row')}",
        f"{answer}.",
        " ".join(atoms),
        [Table(["Of the estimate", "Value"], rows)],
        [Drawing(result, {"xlabel": names or None})],
        [Section("How far to trust the curve", [reading])],
        [
            *_kernel_methods(result, name, f"bandwidth {result.bandwidth:.4g}", [result.bounds]),
            f"The band is a simultaneous {100 * level:g}% confidence band for independent rows, "
            "centred on a local quadratic fit so as to allow for the bias of smoothing.",
        ],
    )


def joint(result: Any, level: float, names: Sequence[str]) -> Story:
    """Tell a `JointDensity`."""
    count = result.dimensions
    names = names if len(names) == count else [f"column {j}" for j in range(count)]
    writers = [writer(-2 * sd, 2 * sd) for sd in result.std()]
    rows = [
        [name, write(mean), write(sd)]
        for name, write, mean, sd in zip(names, writers, result.mean(), result.std(), strict=True)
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
    pairs = list(combinations(range(min(count, 4)), 2))
    reading = "Small peaks and the outermost region rest on few rows, and may be noise."
    return Story(
        f"Density of {plural(result.rows, 'row')}",
        answer,
        tables=[Table(["Column", "Mean", "Standard deviation"], rows)],
        drawings=[Drawing(result, {"xlabel": names, "columns": pair}) for pair in pairs],
        sections=[Section("How far to trust the picture", [reading])],
        methods=_kernel_methods(result, listed(names), widths, result.bounds),
    )


def _kernel_methods(result: Any, name: str, bandwidth: str, bounds: Any) -> list[str]:
    if result.rule:
        bandwidth += f", chosen by {_RULES.get(result.rule, f'the rule {result.rule}')}"
    sentences = [
        f"The density of {name} was estimated from {plural(result.rows, 'row')} with the "
        f"{result.kernel.name} kernel and {bandwidth}."
    ]
    if round(result.effective_size) != result.rows:
        sentences.append(
            f"Rows were weighted; their effective number was {result.effective_size:,.0f}."
        )
    if result.adaptive:
        sentences.append("The bandwidth varied with place.")
    if result.kernel.goes_negative:
        sentences.append("Negative parts of the kernel sum were set to 0 and the rest rescaled.")
    if result.periodic:
        sentences.append("Values were taken as periodic, from {:g} to {:g}.".format(*result.bounds))
    elif np.isfinite(bounds).any():
        ranges = listed(f"[{low:g}, {high:g}]".replace("inf", "∞") for low, high in bounds)
        sentences.append(f"The estimate was confined to {ranges}, with a boundary correction.")
    return sentences
