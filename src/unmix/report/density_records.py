"""Densities as the JSON that `unmix density` prints, and as lines of text."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from unmix.density import BaseDensity, Density
from unmix.report.records import Record

_PROBABILITIES = [0.025, 0.25, 0.5, 0.75, 0.975]
PROMINENCE = 0.05  # of the peaks that are named
_MOST_LISTED = 8


def record(result: BaseDensity, level: float, places: Sequence[Any] = ()) -> Record:
    """Describe a density. Those of several columns have no quantiles, modes or regions here.

    Dates and clock times are written as text. Lengths are numbers, in the unit that is named.
    """
    numeric, times = result.numeric, result.schema.times
    found = {
        "kernel": result.kernel.name,
        "bandwidth": numeric.bandwidth,
        "adaptive": result.adaptive,
        "scale": numeric.scale,
        "bounds": numeric.bounds,
        "size": result.rows,
        "effective_size": result.effective_size,
        "mean": numeric.mean(),
    }
    if not isinstance(result, Density):
        return found

    def write(place: float) -> float | str:
        return times[0].text(float(place)) if times else float(place)

    quantiles = map(write, numeric.ppf(_PROBABILITIES))
    found |= {
        "mean": write(numeric.mean()),
        "std": numeric.std(),
        "quantiles": dict(zip(_PROBABILITIES, quantiles, strict=True)),
        "modes": list(map(write, numeric.modes(prominence=PROMINENCE))),
        "atoms": [atom._replace(value=write(atom.value)) for atom in numeric.atoms],
        "level": level,
        "highest_density": [{"low": write(a), "high": write(b)} for a, b in numeric.hdr(level)],
    }
    at = [
        {"value": write(x), "density": numeric.pdf(x), "cdf": numeric.cdf(x)}
        for x in (result.schema.encode_one(place, "--at") for place in places)
    ]
    return found | ({"unit": times[0].unit} if times else {}) | ({"at": at} if at else {})


def lines(found: Record) -> list[str]:
    """Say in words what the record of one column holds."""
    if "modes" not in found:
        return []
    lower, median, upper = (found["quantiles"][q] for q in (0.25, 0.5, 0.75))
    short, full = "{}".format, "{}".format
    if "unit" not in found:
        # Enough digits to show the spread of values that lie far from 0.
        ratio = abs(median) / max(abs(upper - lower), 1e-300)
        short, full = (
            f"{{:.{min(4 + int(math.log10(max(ratio, 1))), 16)}g}}".format,
            "{:.15g}".format,
        )
    modes = list(map(short, found["modes"]))
    peaks = (
        f"{'peak' if len(modes) == 1 else 'peaks'} at {_few(modes)}" if modes else "no clear peak"
    )
    spans = [f"{short(span['low'])} to {short(span['high'])}" for span in found["highest_density"]]
    return [
        f"Median {short(median)}, quartiles {short(lower)} and {short(upper)}; {peaks}.",
        f"The densest {100 * found['level']:g}%: {_few(spans)}.",
        *(
            f"At {full(at['value'])}: density {at['density']:.4g}, mass below {at['cdf']:.2%}."
            for at in found.get("at", ())
        ),
    ]


def _few(texts: list[str]) -> str:
    more = len(texts) - _MOST_LISTED
    return ", ".join(texts[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
