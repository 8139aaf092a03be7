"""The report on shares estimated from measurements."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unmix._checks import plural
from unmix._result import percent
from unmix._terms import capital, listed
from unmix.report.page.regression import regression
from unmix.report.page.story import (
    Drawing,
    PageTable,
    Section,
    Story,
    cells,
    interval_head,
    prior_sentence,
)
from unmix.report.plots.mixtures import misfit_runs
from unmix.shares import Estimate, Shares
from unmix.shares.findings import Findings

_MOST_MARKERS = 4
_MOST_SAMPLES = 300
_DRAWS = 2000
_DESIGNS = {
    "weights": "Rows were weighted.",
    "clusters": "Variances allowed for the clustering of rows.",
    "individuals": "Repeated measurements of one individual counted once between them.",
    "strata": "Variances allowed for stratified sampling.",
    "totals": "Strata were weighted to their known sizes in the population.",
    "batches": "Each mixed row was compared with the references of its own batch.",
    "limits": "Values at or beyond a detection limit were pooled at that limit in every sample.",
}


def _named(label: Hashable) -> str:
    """Keep a group whose label is a number from being read as a count."""
    return f"group {label}" if str(label)[:1].isdigit() else str(label)


def shares_answer(shares: Shares, level: float) -> str:
    """Give the first of two groups' shares or, of more, the largest."""
    label = shares.labels[0 if len(shares) == 2 else int(np.argmax(shares.mean()))]
    share = shares[label].describe(level)
    if len(shares) == 2:
        return f"The share of {_named(label)} is estimated at {share}."
    winners = np.bincount(shares.rvs(_DRAWS, rng=0).argmax(axis=1), minlength=len(shares))
    if winners[shares.labels.index(label)] >= level * _DRAWS:
        return f"Of {len(shares)} groups, the largest is group {label}, with an estimated {share}."
    rival = next(shares.labels[k] for k in np.argsort(-winners) if shares.labels[k] != label)
    return (
        f"Of {len(shares)} groups, group {label} has the highest estimate, {share}, but group "
        f"{rival} may be larger."
    )


def shares_table(shares: Shares, level: float) -> PageTable:
    """Tabulate every group's share."""
    body = [[str(label), *cells(law.mean(), *law.hpd(level))] for label, law in shares.items()]
    return PageTable(["Group", "Share", interval_head(level)], body)


def _main_table(result: Estimate, found: Findings) -> PageTable:
    """Tabulate the shares with their intervals without drift, and the numbers of references."""
    head, body, _ = shares_table(found.shares, found.level)
    columns, note = {"References": [f"{result.rows.get(g, 0):,}" for g in found.shares]}, ""
    if len(result.unsampled) == len(found.shares):
        columns = {}
    if found.without_drift is not None:
        exact = shares_table(found.without_drift, found.level).rows
        columns = {"Without drift": [f"{share} ({ends})" for _, share, ends in exact]} | columns
        note = (
            "The intervals allow for groups drifting from their references. Those without drift "
            f"hold only if the references represent their groups exactly. {found.drift_advice}"
        )
    rows = [[*line, *more] for line, *more in zip(body, *columns.values(), strict=True)]
    return PageTable([*head, *columns], rows, note)


def estimate(result: Estimate, level: float, names: Sequence[str], by: str) -> Story:
    """Tell an `Estimate`."""
    markers, found = result.markers, replace(result.findings(), level=level)
    nameless = len(names) != 1 and list(markers) == [0]
    if len(names) != len(markers):
        names = [m if isinstance(m, str) else f"marker {m}" for m in markers]
    names, labels = (["the measurement"], {}) if nameless else (names, {"xlabel": names})
    drawings = [
        Drawing(result, {"kind": "mixture", "marker": marker, **labels})
        for marker in markers[:_MOST_MARKERS]
        if all(len(result.column(marker, group)[0]) for group in (None, *result.shares))
    ]
    drawings.append(Drawing(result, {"kind": "posterior" if len(result.shares) == 2 else "shares"}))
    sections = [_fit(result, found, names[0], labels)]
    if found.rates:
        sections.insert(0, _rates(found))
    if found.regression is not None:
        sections.insert(0, regression(result, found.regression))
    if result.samples:
        sections.insert(0, samples(result, by))
    cautions = [found.fit_sentence] * (not found.fit.ok)
    return Story(
        found.title,
        shares_answer(result.shares, level),
        " ".join([*cautions, *found.cautions, *found.confusions]),
        [_main_table(result, found)],
        drawings,
        sections,
        _methods(result, level, names),
    )


def samples(result: Estimate, by: str) -> Section:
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
    against = "groups" if result.unsampled else "references"
    shared = (
        f"All samples are judged against the same {against}, so part of their error is common to "
        "them, and two can differ even where their intervals overlap."
    )
    return Section(
        f"{what} by {'sample' if by == 'Sample' else by}",
        [shared],
        [Drawing(result, {"kind": "samples", "by": by, "level": result.level})],
        [PageTable(head, rows, note)],
    )


def _rates(found: Findings) -> Section:
    rows = [
        [str(test), *("{} ({})".format(*cells(law.mean(), *law.hpd(found.level))) for law in rates)]
        for test, rates in found.rates.items()
    ]
    note = f"In brackets: the {interval_head(found.level)}."
    return Section(
        "The tests", tables=[PageTable(["Test", "Sensitivity", "Specificity"], rows, note)]
    )


def _fit(result: Estimate, found: Findings, marker: str, labels: dict[str, Any]) -> Section:
    fit = result.fit
    verdict = [found.fit_sentence]
    if not result.categories:
        runs = sorted(misfit_runs(fit), key=lambda run: -abs(run[2] - run[3]))[:3]
        verdict += [_misfit_sentence(marker, *run) for run in sorted(runs)]
    if fit.ok and fit.pvalue is not None:
        verdict.append("Some mixture of the groups looks like the mixed sample, to within chance.")
    if result.drift:
        verdict.append(
            "No test can see every difference between the references and the population: where "
            "groups overlap, weaker members look like fewer members."
        )
    overlap = (
        f"{found.overlap_sentence} At 0% every row could be assigned with certainty; at "
        "100% the measurements would say nothing."
    )
    drawings = [] if fit.ok else [Drawing(result, {"kind": "residuals", **labels})]
    paragraphs = [" ".join(verdict), overlap, *found.notes]
    return Section(
        f"How well the {'groups' if result.unsampled else 'references'} fit", paragraphs, drawings
    )


def _misfit_sentence(marker: str, low: float, high: float, seen: float, expected: float) -> str:
    where = f"from {low:.4g} to {high:.4g}"
    if np.isinf(low) or np.isinf(high):
        where = f"below {high:.4g}" if np.isinf(low) else f"above {low:.4g}"
    return (
        f"{percent(seen)} of the mixed rows have {marker} {where}, where the best mixture of the "
        f"groups has {percent(expected)}."
    )


def _methods(result: Estimate, level: float, names: Sequence[str]) -> list[str]:
    rows, shares, fit = result.rows, result.shares, result.fit
    sources = [f"{plural(rows[g], 'reference row')} of {_named(g)}" for g in shares if g in rows]
    sentences = [
        f"The shares of {listed(map(_named, shares))} in the population behind "
        f"{plural(rows[None], 'unlabelled row')} were estimated from {listed(names)}"
        + (f", using {listed(sources)}." if sources else "."),
        *result.methods(names),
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
    sentences.append(prior_sentence(shares.prior_description, level))
    if fit.pvalue is None:
        return [*sentences, "The fit could not be tested."]
    return [
        *sentences,
        "The fit to the unlabelled rows was checked with a chi-square test "
        f"(χ² = {fit.statistic:.1f}, {plural(fit.dof, 'degree')} of freedom, {fit.pvalue_text()}).",
    ]
