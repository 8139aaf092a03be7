"""What the command and the report say of a comparison: sentences, and records for JSON."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

from unmix._checks import InputError
from unmix._result import percent, printable, with_interval

if TYPE_CHECKING:
    from unmix.posterior import Interval
    from unmix.separation import AucDifference, Comparison, OperatingPoint, RandomShare, Roc

_ALL_DIFFERENCES = 4  # markers; with more, each is set against the best


def oriented(pair: Comparison, marker: Hashable | None = None, lower: bool | None = None) -> Roc:
    """Return a marker's ROC curve; by default in the direction that gives the greater area."""
    if marker is None and pair.is_scored:
        return pair.roc()
    roc = pair.roc(marker, lower=bool(lower))
    return pair.roc(marker, lower=True) if lower is None and roc.auc < 0.5 else roc


@dataclass(frozen=True, eq=False)
class Accuracy:
    """A pair's ROC curve with the cut-offs asked for, and each marker's if there are several."""

    pair: Comparison
    roc: Roc
    level: float
    asked: dict[str, OperatingPoint]
    markers: dict[Hashable, Roc]

    @classmethod
    def of(
        cls,
        pair: Comparison,
        level: float,
        lower: bool | None = None,
        cutoff: Any = None,
        specificity: float | None = None,
    ) -> Accuracy:
        """Find the operating points. `lower` is that of `oriented`."""
        if cutoff is not None and pair.is_scored:
            raise InputError("cutoff needs one marker; several are combined into a score.")
        roc, asked = oriented(pair, None, lower), {}
        if cutoff is not None:
            asked["at_cutoff"] = roc.at_cutoff(cutoff, level)
        if specificity is not None:
            asked["at_specificity"] = roc.at_specificity(specificity, level)
        markers = {name: oriented(pair, name, lower) for name in pair.markers}
        return cls(pair, roc, level, asked, dict(sorted(markers.items(), key=lambda m: -m[1].auc)))

    @cached_property
    def points(self) -> dict[str, OperatingPoint]:
        """The operating points asked for, and then the best."""
        return self.asked | {"best_cutoff": self.roc.best_cutoff(self.level)}

    @cached_property
    def differences(self) -> dict[tuple[Hashable, Hashable], AucDifference]:
        """The better marker's area less the other's."""
        names = list(self.markers)
        couples = list(combinations(names, 2))
        couples = couples if len(names) <= _ALL_DIFFERENCES else couples[: len(names) - 1]
        lower = [name for name, roc in self.markers.items() if roc.lower]
        return {c: self.pair.auc_difference(*c, self.level, lower=lower) for c in couples}

    def cutoff_lines(self, *, best: bool = True) -> list[str]:
        """Return a sentence for each operating point."""
        titles = {"at_cutoff": "", "at_specificity": "", "best_cutoff": "Best cut-off. "}
        points = self.points if best else self.asked
        return [titles[key] + self.roc.explain(p, self.level) for key, p in points.items()]

    def paragraphs(self, *, best: bool = True) -> list[str]:
        """Return the cut-offs, and each marker's area with their differences."""
        cuts = self.cutoff_lines(best=best)
        if cuts and self.roc.lower:
            cuts.insert(0, self.roc.sentence(self.level))
        first = printable(self.pair.labels[0])
        areas = [
            f"{printable(name)}, {'lower' if roc.lower else 'higher'} in {first}: "
            f"AUC {roc.describe(self.level)}"
            for name, roc in self.markers.items()
        ]
        areas += [
            f"{printable(a)} less {printable(b)}: "
            f"{with_interval(gap, ends, self.level, '{:.3f}'.format)}, p = {pvalue:.2g}"
            for (a, b), (gap, ends, pvalue) in self.differences.items()
        ]
        return ["\n".join(lines) for lines in (cuts, areas) if lines]

    def __str__(self) -> str:
        return "\n".join(self.cutoff_lines())

    def record(self) -> dict[str, Any]:
        """Return the fields for JSON."""
        found: dict[str, Any] = {"roc": _area(self.roc, self.level)}
        for key, point in self.points.items():
            cutoff = _estimate(point.cutoff, point.cutoff_interval)
            found["roc"][key] = {
                "cutoff": {k: _plain(v, self.pair) for k, v in cutoff.items()},
                "sensitivity": _estimate(point.sensitivity, point.sensitivity_interval),
                "specificity": _estimate(point.specificity, point.specificity_interval),
            }
        if self.markers:
            found["markers"] = {name: _area(roc, self.level) for name, roc in self.markers.items()}
            found["auc_differences"] = [
                {"markers": names, **_estimate(gap, ends), "pvalue": pvalue}
                for names, (gap, ends, pvalue) in self.differences.items()
            ]
        return found


def _estimate(value: Any, ends: Interval) -> dict[str, Any]:
    return {"estimate": value, **ends._asdict()}


def _area(roc: Roc, level: float) -> dict[str, Any]:
    direction = "below" if roc.lower else "above"
    return {"direction": direction, "auc": _estimate(roc.auc, roc.auc_interval(level))}


def _plain(value: Any, pair: Comparison) -> Any:
    """Return a place on the marker as a number, or as text if it is a time."""
    return pair.times.text(float(pair.times.encode(value, "value"))) if pair.times else value


def record(pair: Comparison, level: float, share: float, power: float) -> dict[str, Any]:
    """Describe two groups, and their Bayes error at the first group's share."""
    return {
        "groups": pair.labels,
        "overlap": _estimate(pair.overlap, pair.overlap_interval(level)),
        "l1": _estimate(pair.l1, pair.l1_interval(level)),
        "auc": _estimate(pair.auc, pair.auc_interval(level)) if pair.has_roc else None,
        "bhattacharyya": pair.bhattacharyya,
        "hellinger": pair.hellinger,
        "error_rates": dict(zip(pair.labels, pair.error_rates, strict=True)),
        "crossings": [_plain(place, pair) for place in pair.crossings],
        "bayes_error": {
            "share": share,
            **_estimate(pair.bayes_error(share), pair.bayes_error_interval(share, level)),
            "crossings": [_plain(place, pair) for place in pair.rule(share).crossings],
            "lissack_fu_bounds": pair.lissack_fu_bounds(share, power),
            "bhattacharyya_bounds": pair.bhattacharyya_bounds(share),
            "nearest_neighbour": pair.nearest_neighbour_error(share),
        },
    }


def random_share(result: RandomShare, power: float) -> dict[str, Any]:
    """Describe the Bayes error averaged over a prior."""
    return {
        "bayes_error": result.bayes_error,
        "lissack_fu_bounds": result.lissack_fu_bounds(power),
        "bhattacharyya_bounds": result.bhattacharyya_bounds(),
        "nearest_neighbour": result.nearest_neighbour_error,
        "lambda": result.lambda_index(power),
        "theta": result.theta_index,
    }


def at_share(pair: Comparison, share: float, power: float, level: float) -> str:
    """Write the Bayes error, its rule and its bounds at the first group's share."""

    def span(ends: Interval) -> str:
        return " to ".join(percent(end, ends.width) for end in ends)

    interval = pair.bayes_error_interval(share, level)
    doubt = f" ({100 * level:g}% interval {span(interval)})" if interval.width else ""
    return "\n".join(
        [
            f"When {100 * share:g}% are {printable(pair.labels[0])}, the Bayes error is "
            f"{percent(pair.bayes_error(share), interval.width)}{doubt}.",
            *pair.rule(share).lines(),
            f"Bounds: Lissack-Fu {span(pair.lissack_fu_bounds(share, power))} at r = {power:g}, "
            f"Bhattacharyya {span(pair.bhattacharyya_bounds(share))}.",
        ]
    )
