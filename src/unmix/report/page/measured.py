"""The report on shares estimated from measurements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from unmix._checks import plural
from unmix._result import percent
from unmix.report.page.story import (
    Drawing,
    Section,
    Story,
    Table,
    capital,
    cells,
    interval_head,
    listed,
)
from unmix.report.plots.mixtures import misfit_runs
from unmix.shares.measured import wording

_MOST_MARKERS = 4
_MOST_SAMPLES = 300
_SAMPLINGS = {
    "by_group": "References were taken to be sampled group by group, so their numbers were not "
    "used as evidence about the shares.",
    "random": "References were taken to be a random subset of the same population, so the counts "
    "of their labels were used as evidence too.",
    "by_score": "References were taken to be a subset of the same population, chosen according to "
    "their measurements alone.",
}
_DESIGNS = {
    "weights": "Rows were weighted.",
    "clusters": "Variances allowed for the clustering of rows.",
    "individuals": "Repeated measurements of one individual counted once between them.",
    "strata": "Variances allowed for stratified sampling.",
    "totals": "Strata were weighted to their known sizes in the population.",
    "batches": "Each mixed row was compared with the references of its own batch.",
    "limits": "Values at or beyond a detection limit were pooled at that limit in every sample.",
}


def shares_answer(shares: Any, level: float) -> str:
    """Give the first of two groups' shares or, of more, the largest."""
    label = shares.labels[0 if len(shares) == 2 else int(np.argmax(shares.mean()))]
    share = shares[label].describe(level)
    if len(shares) == 2:
        return f"The share of {label} is estimated at {share}."
    return f"Of {len(shares)} groups, {label} has the largest estimated share, {share}."


def shares_table(shares: Any, level: float, rows: dict[Any, int] | None = None) -> Table:
    """Tabulate every group's share, with the number of its references if that is known."""
    head = ["Group", "Share", interval_head(level), *["References"] * bool(rows)]
    body = [[str(label), *cells(law.mean(), *law.hpd(level))] for label, law in shares.items()]
    for line, label in zip(body, shares if rows else (), strict=False):
        line.append(f"{rows[label]:,}" if rows and label in rows else "known law")
    return Table(head, body)


def confusions(shares: Any, level: float) -> str:
    """Say which groups the data cannot tell apart."""
    return " ".join(shares.lines(level)[len(shares) :])


def estimate(result: Any, level: float, names: Sequence[str], by: str) -> Story:
    """Tell an `Estimate`."""
    markers = result.markers
    if len(names) != len(markers):
        names = [m if isinstance(m, str) else f"marker {m}" for m in markers]
        names = ["the measurement"] if names == ["marker 0"] else names
    labels = {"xlabel": names} if names != ["the measurement"] else {}
    drawings = [
        Drawing(result, {"kind": "mixture", "marker": marker, **labels})
        for marker in markers[:_MOST_MARKERS]
        if all(len(result.column(marker, group)[0]) for group in (None, *result.shares))
    ]
    drawings.append(Drawing(result, {"kind": "posterior" if len(result.shares) == 2 else "shares"}))
    sections = [_fit(result, names[0], labels)]
    if result.samples:
        sections.insert(0, samples(result, by))
    cautions = [] if result.fit.ok else [wording.fit_sentence(result)]
    cautions += [note for note in result.notes if wording.FAR_BEYOND in note]
    return Story(
        f"Shares in the population behind {plural(result.rows[None], 'mixed row')}",
        shares_answer(result.shares, level),
        " ".join([*cautions, confusions(result.shares, level)]).strip(),
        [shares_table(result.shares, level, result.rows)],
        drawings,
        sections,
        _methods(result, level, names),
    )


def samples(result: Any, by: str) -> Section:
    """Tell the shares in each sample of ``by``."""
    table, groups = result.table(), len(result.shares)
    places = range(min(len(result.samples), _MOST_SAMPLES) * groups)
    rows = [
        [
            f"{table['sample'][i]}: {table['group'][i]}" if groups > 2 else str(table["sample"][i]),
            f"{table['rows'][i]:,}",
            *cells(*(table[key][i] for key in ("estimate", "low", "high"))),
        ]
        for i in places[:: 2 if groups == 2 else 1]
    ]
    head = [capital(by) + ": group" * (groups > 2), "Rows", "Share", interval_head(result.level)]
    what = "Shares" if groups > 2 else f"Share of {table['group'][0]}"
    left = len(result.samples) - _MOST_SAMPLES
    note = f"{plural(left, 'more sample')} not listed." if left > 0 else ""
    shared = (
        "All samples are judged against the same references, so part of their error is common to "
        "them, and two can differ even where their intervals overlap."
    )
    return Section(
        f"{what} by {'sample' if by == 'Sample' else by}",
        [shared],
        [Drawing(result, {"kind": "samples", "by": by, "level": result.level})],
        [Table(head, rows, note)],
    )


def _fit(result: Any, marker: str, labels: dict[str, Any]) -> Section:
    fit = result.fit
    verdict = [wording.fit_sentence(result)]
    if not result.categories:
        runs = sorted(misfit_runs(fit), key=lambda run: -abs(run[2] - run[3]))[:3]
        verdict += [_misfit_sentence(marker, *run) for run in sorted(runs)]
    if fit.ok and fit.pvalue is not None:
        verdict.append("Some mixture of the groups looks like the mixed sample, to within chance.")
    if result.sampling == "by_group":
        verdict.append(
            "No test can see every difference between the references and the population: where "
            "groups overlap, weaker members look like fewer members."
        )
    overlap = (
        f"{wording.overlap_sentence(result)} At 0% every row could be assigned with certainty; at "
        "100% the measurements would say nothing."
    )
    drawings = [] if fit.ok else [Drawing(result, {"kind": "residuals", **labels})]
    paragraphs = [" ".join(verdict), overlap, *result.notes]
    return Section("How well the references fit", paragraphs, drawings)


def _misfit_sentence(marker: str, low: float, high: float, seen: float, expected: float) -> str:
    where = f"from {low:.4g} to {high:.4g}"
    if np.isinf(low) or np.isinf(high):
        where = f"below {high:.4g}" if np.isinf(low) else f"above {low:.4g}"
    return (
        f"{percent(seen)} of the mixed rows have {marker} {where}, where the best mixture of the "
        f"references has {percent(expected)}."
    )


def _methods(result: Any, level: float, names: Sequence[str]) -> list[str]:
    rows, shares, fit = result.rows, result.shares, result.fit
    sources = [
        f"{plural(rows[g], 'reference row')} of {g}" if g in rows else f"a given law for {g}"
        for g in shares
    ]
    sentences = [
        f"The shares of {listed(shares)} in the population behind "
        f"{plural(rows[None], 'unlabelled row')} were estimated from {listed(names)}, using "
        f"{listed(sources)}."
    ]
    if len(rows) == 1:
        sentences.append("The groups' distributions were taken as known exactly.")
    else:
        model = "a penalised spline" if len(names) == 1 and not result.categories else ""
        if "classifier" in result.design:
            model = "the supplied classifier"
        corrected = ""
        if result.sampling == "by_score":
            corrected = (
                ", corrected by the references' weighted residuals (a doubly robust estimate)"
            )
        sentences += [
            f"Each row was given a score for membership of each group by "
            f"{model or 'a weighted combination of classifiers'} fitted to the references, which "
            "were themselves scored out of sample. No cut-off was applied.",
            f"The posterior of the shares was computed from the mean scores{corrected}, and counts "
            "the sampling error of the references as well as that of the unlabelled rows.",
            _SAMPLINGS[result.sampling],
        ]
    sentences += [text for option, text in _DESIGNS.items() if option in result.design]
    if not {"clusters", "individuals"} & set(result.design):
        sentences.append("Rows were assumed independent.")
    if abs(result.effective_size / rows[None] - 1) > 0.02:
        sentences.append(
            f"The effective number of unlabelled rows was {result.effective_size:,.0f}."
        )
    if result.samples:
        sentences.append(f"Shares were also estimated in each of {len(result.samples):,} samples.")
    sentences.append(
        f"The prior was {shares.prior_description}. Estimates are posterior means, with shortest "
        f"{100 * level:g}% credible intervals."
    )
    if fit.pvalue is None:
        return [*sentences, "The fit of the references could not be tested."]
    pvalue = wording.pvalue_text(fit.pvalue)
    sentences.append(
        "The fit of the references to the unlabelled rows was checked with a minimum chi-square "
        f"test (χ² = {fit.statistic:.1f}, {plural(fit.dof, 'degree')} of freedom, {pvalue})."
    )
    if fit.drift_probability >= 0.005:
        sentences.append(
            "The posterior averages over models with and without drift of the groups from their "
            f"references; drift had a weight of {min(fit.drift_probability, 0.99):.0%}."
        )
    return sentences
