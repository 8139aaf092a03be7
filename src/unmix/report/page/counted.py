"""The reports on shares from the counts of an imperfect test, and on the plan of a study."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from unmix._result import percent
from unmix._terms import capital
from unmix.report.page import measured
from unmix.report.page.story import (
    Drawing,
    PageTable,
    Section,
    Story,
    cells,
    interval_head,
    prior_sentence,
)

if TYPE_CHECKING:
    from unmix.shares import CountsPosterior, Plan, Shares, ThresholdPlan

_TRANSFER = (
    "A count cannot show whether the test behaves in this population as it did on the references. "
    "The answer assumes that it does."
)


def counts(result: CountsPosterior, level: float) -> Story:
    """Tell a `CountsPosterior`."""
    rates = {"sensitivity": result.sensitivity, "specificity": result.specificity}
    unsure = [name for name, law in rates.items() if law.std() > 0]
    rows = [["Share", *cells(result.mean(), *result.hpd(level))]]
    for name, law in rates.items():
        estimate, interval = cells(law.mean(), *law.hpd(level))
        rows.append([capital(name), estimate, interval if name in unsure else "taken as exact"])
    assert result.prior is not None
    source, *remarks = result.notes
    paragraphs, pooled = [_TRANSFER], result.pool_size > 1
    tests, chance = ("pools", "q") if pooled else ("tests", "share")
    if result.total:
        raw = f"{percent(result.apparent)} of the {tests} were positive."
        if math.isfinite(result.corrected):
            raw += (
                " The classical correction for the test's errors, which can leave the range of "
                f"possible shares, gives {percent(result.corrected)}."
            )
        paragraphs.insert(0, raw)
    doubt = "The test's rates were taken as exact."
    if unsure:
        doubt = (
            f"Uncertainty in the {' and '.join(unsure)} was integrated out numerically, given that "
            "the test is no worse than chance."
        )
    return Story(
        f"Share from {result.positives:,} positive of {result.total:,} {tests}",
        f"The share is estimated at {result.describe(level)}.",
        " ".join(remarks),
        [PageTable(["Quantity", "Estimate", interval_head(level)], rows)],
        [Drawing(result, {})],
        [
            Section(
                "What the count can show",
                paragraphs,
                [Drawing(result, {"kind": name}) for name in unsure],
            ),
            Section("Tests used", [source]),
        ],
        [
            f"The share was estimated from {result.basis}.",
            f"The number of positives was modelled as binomial, with probability {chance} × "
            f"sensitivity + (1 − {chance}) × (1 − specificity)"
            + ", where q = 1 − (1 − share)ᵐ for pools of size m" * pooled
            + ".",
            doubt,
            prior_sentence(result.prior.name, level),
        ],
    )


def classes(result: Shares, level: float) -> Story:
    """Tell the `Shares` that `from_counts` gives for several classes."""
    return Story(
        "Shares from counts of classes",
        measured.shares_answer(result, level),
        " ".join(result.confusions(level)),
        [measured.shares_table(result, level)],
        [Drawing(result, {})],
        [Section("What the counts can show", [*result.notes, _TRANSFER])],
        [
            "The shares were estimated from the counts of each class, modelled as multinomial, "
            "with probabilities given by the shares and by how each group is classified.",
            *result.notes,
            prior_sentence(result.prior_description, level),
        ],
    )


def plan(result: Plan, level: float) -> Story:
    """Tell a `Plan`."""
    verdict, advice = result.verdict(), result.advice()
    sizes, widths = result.curve()
    rows = [[f"{n:,}", f"{100 * w:.3g}"] for n, w in zip(sizes[::2], widths[::2], strict=True)]
    sections = [
        Section(
            "Width at other sizes",
            tables=[PageTable([capital(result.units), "Width, points"], rows)],
        )
    ]
    if advice:
        drawings = [Drawing(result, {"kind": "next"})] * (len(result.next_hundred) > 1)
        sections.insert(0, Section("Where more samples help", advice, drawings))
    return Story(
        "Plan of a study",
        verdict,
        drawings=[Drawing(result, {})],
        sections=sections,
        methods=[
            f"The study was sized for a {100 * result.level:g}% credible interval for the share "
            f"with an expected width of {100 * result.width:g} percentage points.",
            "The number of positives was modelled as binomial, allowing for the test's sensitivity "
            "and specificity and for any uncertainty in them.",
            result.assumptions(),
            verdict,
            "A single study's interval may be wider or narrower than this average.",
        ],
    )


def threshold(result: ThresholdPlan, level: float) -> Story:
    """Tell a `ThresholdPlan`."""
    rows = [[f"{n:,}", percent(power)] for n, power in zip(*result.curve(9), strict=True)]
    return Story(
        "Plan of a survey",
        result.verdict(),
        drawings=[Drawing(result, {})],
        sections=[
            Section(
                "Power at other sizes", tables=[PageTable([capital(result.units), "Power"], rows)]
            )
        ],
        methods=[
            f"The survey was sized to give a posterior probability of {100 * result.level:g}% or "
            f"more that the share is under {100 * result.below:g}%.",
            "The number of positives was modelled as binomial, allowing for the test's sensitivity "
            "and specificity and for any uncertainty in them.",
            result.verdict(),
            result.assumptions(),
        ],
    )
