"""The report's sections on a regression."""

from __future__ import annotations

from unmix.report.page.story import Drawing, PageTable, Section
from unmix.shares import Estimate, ForceOfInfection, Predictions
from unmix.shares.structure.regression.account import RegressionFindings

_MOST_ROWS, _MOST_CURVES = 300, 4


def regression(result: Estimate, found: RegressionFindings) -> Section:
    """Tell the odds ratios, and draw each smooth."""
    opening = (
        f"The formula was {found.formula}. The regression allows "
        "for the groups' overlap, which would otherwise pull every effect towards none."
    )
    drawings = [
        Drawing(result, {"kind": "margins", "covariate": name})
        for name in found.curves[:_MOST_CURVES]
    ]
    tables = []
    if found.coefficients.has_ratios:
        head, *rows = found.coefficients.cells()
        drawings.append(Drawing(found.coefficients, {}))
        tables.append(PageTable(head, rows, f"{found.coefficients.title}."))
    return Section("How the shares vary", [opening, *found.notes], drawings, tables)


def predictions(result: Predictions) -> Section:
    """Tell the shares at some covariates."""
    head, *rows = result.cells(_MOST_ROWS)
    left = len(result) - len(rows)
    table = PageTable(head, rows, f"{left:,} more not listed." * bool(left))
    return Section(result.title, result.notes, [Drawing(result, {})], [table])


def force(result: ForceOfInfection) -> Section:
    """Tell the rate by age."""
    head, *rows = result.cells()
    meaning = (
        f"The rate at which those not yet {result.group} become so, for each unit of "
        f"{result.covariate}. It assumes that nobody reverts, and that the rate at an age has not "
        "changed over the years."
    )
    return Section("Force of infection", [meaning], [Drawing(result, {})], [PageTable(head, rows)])
