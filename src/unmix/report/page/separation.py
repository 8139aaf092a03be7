"""The reports on how well groups can be told apart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from unmix._terms import listed
from unmix.report.comparisons import Accuracy
from unmix.report.page.story import Drawing, PageTable, Section, Story, cells, interval_head

if TYPE_CHECKING:
    from unmix.separation import Comparison, Comparisons

_MOST_PAIRS = 100
_EQUALLY = "Suppose that the two groups are equally common."


def comparison(result: Comparison, level: float, names: Sequence[str]) -> Story:
    """Tell a `Comparison`."""
    first, second = result.labels
    sampled = not np.isinf(result.sizes).all()
    ends, distance = result.overlap_interval(level), result.l1_interval(level)
    rows = [
        ["Overlap", *cells(result.overlap, *ends)],
        ["Bayes error at equal shares", *cells(result.overlap / 2, ends.low / 2, ends.high / 2)],
        ["L1 distance", f"{result.l1:.3f}", f"{distance.low:.3f} to {distance.high:.3f}"],
        ["Bhattacharyya coefficient", f"{result.bhattacharyya:.3f}", ""],
        ["Hellinger distance", f"{result.hellinger:.3f}", ""],
    ]
    head, columns = ["Measure", "Value", interval_head(level)], 3 if sampled else 2
    rule = " ".join([_EQUALLY, *result.rule().lines()])
    return Story(
        "Separation of two groups",
        f"{first} and {second} overlap by {result.describe(level)}.",
        "The rows do not show that the groups differ." if sampled and ends.high == 1 else "",
        [PageTable(head[:columns], [row[:columns] for row in rows])],
        [Drawing(result, {"xlabel": names or None})],
        [
            Section(
                "How well a row can be classified",
                [rule],
                [Drawing(result, {"kind": "bounds"})],
            ),
            *([_accuracy(result, level)] if result.has_roc else []),
        ],
        _overlap_methods([result], level, names),
    )


def _accuracy(pair: Comparison, level: float) -> Section:
    found = Accuracy.of(pair, level)
    first, rows = pair.labels[0], []
    for name, roc in found.markers.items():
        side = "lower" if roc.lower else "higher"
        rows.append([f"{name}, {side} in {first}", *_decimals(roc.auc, roc.auc_interval(level))])
    for (a, b), gap in found.differences.items():
        rows.append([f"{a} less {b}", *_decimals(gap.estimate, gap.interval)])
    return Section(
        "The ROC curve",
        [found.roc.sentence(level), *found.cutoff_lines()],
        [Drawing(pair, {"kind": "roc"})],
        [PageTable(["Marker", "AUC", interval_head(level)], rows)] * bool(rows),
    )


def _decimals(estimate: float, ends: tuple[float, float]) -> list[str]:
    return [f"{estimate:.3f}", "{:.3f} to {:.3f}".format(*ends)]


def comparisons(result: Comparisons, level: float, names: Sequence[str]) -> Story:
    """Tell the `Comparisons` of several groups."""
    ranked = sorted(result.values(), key=lambda pair: -pair.overlap)
    if len(ranked) == 1:
        return comparison(ranked[0], level, names)
    rows = [
        [listed(pair.labels), *cells(pair.overlap, *pair.overlap_interval(level))]
        for pair in ranked[:_MOST_PAIRS]
    ]
    note = f"The {len(rows)} closest of {len(ranked):,} pairs." if len(rows) < len(ranked) else ""
    closest = ranked[0]
    return Story(
        f"Separation of {len(result.labels)} groups",
        f"The closest groups, {listed(closest.labels)}, overlap by {closest.describe(level)}.",
        tables=[PageTable(["Pair", "Overlap", interval_head(level)], rows, note)],
        drawings=[Drawing(result, {"kind": "matrix"})],
        sections=[
            Section(
                "The closest pair",
                [" ".join([_EQUALLY, *closest.rule().lines()])],
                [Drawing(closest, {"xlabel": names or None})],
            )
        ],
        methods=_overlap_methods(list(result.values()), level, names),
    )


def _overlap_methods(pairs: list[Comparison], level: float, names: Sequence[str]) -> list[str]:
    sizes = {label: n for pair in pairs for label, n in zip(pair.labels, pair.sizes, strict=True)}
    groups = listed(
        f"{label} ({'a given distribution' if math.isinf(n) else f'effective size {n:,.0f}'})"
        for label, n in sizes.items()
    )
    sentences = [
        f"The distributions{f' of {listed(names)}' if names else ''} in {groups} were compared by "
        "their overlap, the integral of the smaller of two densities, which is twice the least "
        "rate of mistakes between equally common groups."
    ]
    if all(map(math.isinf, sizes.values())):
        return [*sentences, "The distributions were taken as exact, so there is no interval."]
    if len(names) > 1:
        sentences.append("The columns were first reduced to a cross-validated discriminant score.")
    if len(pairs[0].curves().x):
        sentences.append("Samples were smoothed with a kernel on a scale shared by each pair.")
    sentences.append(
        f"The {100 * level:g}% confidence interval rests on counts of misclassified rows, in and "
        "out of sample, and assumes independent rows, or clusters, sampled group by group."
    )
    if len(pairs) == 1 and pairs[0].has_roc:
        sentences.append(
            "The AUC has a score interval based on DeLong's variance, and sensitivity and "
            "specificity have Clopper-Pearson intervals, widened where the rows chose the cut-off."
        )
    return sentences + ["Intervals hold for each pair, not for all at once."] * (len(pairs) > 1)
