"""An estimate in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unmix._checks import plural
from unmix._result import percent, printable

if TYPE_CHECKING:
    from unmix.shares.measured.result import Estimate

SAMPLINGS = {
    "by_group": "references sampled group by group",
    "random": "references are a random subset of the same population",
    "by_score": "references are a subset of the same population, chosen by their markers",
}
FAR_BEYOND = "far beyond every reference"  # marks the note that a report puts at its top
_MOST_LINES = 40


def summary(result: Estimate) -> str:
    """Return the shares, the overlap, the fit and what was assumed."""
    where = "" if result.sample is None else f" of sample {printable(result.sample)}"
    lines = [f"Shares in the population behind {plural(result.rows[None], 'mixed row')}{where}:"]
    lines += [f"  {line}" for line in result.shares.lines(result.level)]
    lines += sample_lines(result)
    lines += [overlap_sentence(result), fit_sentence(result), *result.notes]
    lines.append(
        f"Posterior means and shortest intervals; prior: {result.shares.prior_description}; "
        f"{SAMPLINGS[result.sampling]}."
    )
    return "\n".join(lines)


def overlap_sentence(result: Estimate) -> str:
    """Say how much the groups overlap."""
    pair, overlap = max(result.overlaps.items(), key=lambda item: item[1])
    if len(result.shares) == 2:
        return f"The groups overlap by {overlap:.0%}."
    return f"The closest groups, {' and '.join(map(printable, pair))}, overlap by {overlap:.0%}."


def pvalue_text(pvalue: float) -> str:
    """Write a p-value as a journal would."""
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"


def fit_sentence(result: Estimate) -> str:
    """Say whether the references explain the sample, and what follows."""
    fit = result.fit
    if fit.pvalue is None and result.sampling == "by_score":
        return "The fit cannot be checked: references chosen by their markers need not match."
    if fit.pvalue is None:
        return "The fit cannot be checked: the marker has too few distinct values."
    pvalue = pvalue_text(fit.pvalue)
    allowed = f"drift of the groups, with probability {min(fit.drift_probability, 0.99):.0%}"
    if fit.ok:
        extra = f" The answer still allows for {allowed}." if fit.drift_probability > 0.3 else ""
        return f"The references fit the mixed sample ({pvalue}).{extra}"
    verdict = f"The references do not fit the mixed sample ({pvalue})"
    if fit.drift_probability > 0:
        return f"{verdict}, so the answer allows for {allowed}. A group may also be missing."
    return f"{verdict}. The answer makes no allowance for this; check how they were sampled."


def sample_lines(result: Estimate) -> list[str]:
    """Return the table of the samples of ``by``."""
    if not result.samples:
        return []
    table, groups = result.table(), len(result.shares)
    shown = 1 if groups == 2 else groups
    rows = [["", "rows", *map(printable, table["group"][:shown])]]
    for start in range(0, min(len(result.samples), _MOST_LINES) * groups, groups):
        cells = [printable(table["sample"][start]), f"{table['rows'][start]:,}"]
        for i in range(start, start + shown):
            width = table["high"][i] - table["low"][i]
            mean, low, high = (percent(table[key][i], width) for key in ("estimate", "low", "high"))
            cells.append(f"{mean} ({low} to {high})")
        rows.append(cells)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if len(result.samples) > _MOST_LINES:
        lines.append(f"  ... and {len(result.samples) - _MOST_LINES:,} more, in the full table.")
    return ["By sample:", *lines]
