"""How well two groups can be told apart."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, InputError, as_fraction, as_level, as_numbers, as_positive
from unmix._result import Result, percent, printable, with_interval
from unmix.data.markers import Schema
from unmix.data.times import TimeAxis
from unmix.posterior import Interval
from unmix.separation import _bounds
from unmix.separation._auc import AucDifference
from unmix.separation._axis import Axis
from unmix.separation._intervals import Evidence, error_limits
from unmix.separation._law import LineLaw
from unmix.separation._line import pair_on_line, unsmoothed
from unmix.separation._outline import outline
from unmix.separation._pair import Curves, Pair
from unmix.separation._random_share import PriorComparison, RandomShare, compare_priors
from unmix.separation._roc import OperatingPoint, Roc, area_difference
from unmix.separation._rows import Observed
from unmix.separation._rule import ErrorRates, Region, Rule

_EQUAL = np.array([0.5])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The separation of two groups with densities f1 and f2, made by `unmix.compare`.

    A `share` is the first group's. Methods that take one take a number or an array.

    Attributes
    ----------
    labels : tuple
        The names of the two groups.
    rows : dict
        The rows used, by label, as in `Estimate.rows`. A known distribution has no entry.
    sizes : (float, float)
        Their effective numbers of rows; infinite for a known distribution.

    Examples
    --------
    >>> import unmix
    >>> from scipy.stats import norm
    >>> c = unmix.compare(norm(5, 9), norm(18, 6))
    >>> round(c.overlap, 4), round(c.l1, 4), round(c.bhattacharyya, 4)
    (0.374, 1.252, 0.6696)
    >>> c.crossings.round(3)
    array([11.198, 45.602])
    >>> round(c.bayes_error(0.2), 4), round(c.nearest_neighbour_error(0.2), 4)
    (0.1089, 0.1686)
    >>> c.lissack_fu_bounds(0.2, r=3)
    Interval(low=0.0834..., high=0.2108...)
    """

    labels: tuple[Hashable, Hashable]
    rows: dict[Hashable, int]
    sizes: tuple[float, float]
    _given: tuple[Pair, Evidence | None] | None  # None for two samples on a line
    _axis: Axis
    _groups: tuple[Observed | LineLaw, Observed | LineLaw]  # on the marker, or on a held-out score
    _markers: tuple[Observed, Observed] | None = None  # the rows, if they have several markers
    _flipped: bool = False  # whether a score rises towards the second group

    @cached_property
    def _fitted(self) -> tuple[Pair, Evidence | None]:
        # A ROC curve needs no densities, so those of two samples wait until they are asked for.
        return self._given or pair_on_line(*self._groups)

    @property
    def _pair(self) -> Pair:
        return self._fitted[0]

    @property
    def _evidence(self) -> Evidence | None:
        return self._fitted[1]

    @cached_property
    def error_rates(self) -> ErrorRates:
        """Each group's chance of the wrong label, when a row goes to the larger density."""
        return self._rates(_EQUAL)

    def _rates(self, share: Floats) -> ErrorRates:
        first, second = self._pair.error_rates(share)
        return ErrorRates(float(first[0]), float(second[0]))

    @property
    def overlap(self) -> float:
        """∫min(f1, f2), the sum of the error rates: 1 for equal groups, 0 for separate ones."""
        return min(sum(self.error_rates), 1.0)

    @property
    def l1(self) -> float:
        """∫|f1 − f2|, which is 2(1 − overlap)."""
        return 2 * (1 - self.overlap)

    @cached_property
    def _rule(self) -> Rule:
        cuts, first = self._pair.boundaries(0.5)
        return Rule(self.labels, 0.5, self.error_rates, cuts, first, self._axis)

    @property
    def crossings(self) -> NDArray[Any]:
        """Where the larger density changes, in order. Empty for categories or several markers."""
        return self._rule.crossings

    @property
    def regions(self) -> tuple[Region, ...]:
        """The stretches between the crossings, each with the group of the larger density."""
        return self._rule.regions

    def rule(self, share: float = 0.5) -> Rule:
        """Return the rule with the fewest mistakes when the first group has this share."""
        share = as_fraction(share, "share")
        if share == 0.5:
            return self._rule
        cuts, first = self._pair.boundaries(share)
        return Rule(self.labels, share, self._rates(np.array([share])), cuts, first, self._axis)

    @property
    def crossing_shares(self) -> Interval:
        """The shares beyond which the crossings vanish, so that every row gets the same label."""
        return Interval(*self._pair.tipping_range())

    @cached_property
    def bhattacharyya(self) -> float:
        """The Bhattacharyya coefficient ρ = ∫√(f1 f2)."""
        roots = np.sqrt(self._pair.mass)
        return min(max(float(roots[0] @ roots[1]), self.overlap), 1.0)

    @property
    def hellinger(self) -> float:
        """The Hellinger distance √(1 − ρ)."""
        roots = np.sqrt(self._pair.mass)
        return math.sqrt(min(float(((roots[0] - roots[1]) ** 2).sum()) / 2, 1.0))

    def bayes_error(self, share: Any = 0.5) -> Any:
        """Return ∫min(p f1, (1−p) f2), the least rate of mistakes that any rule can have."""
        return _shaped(_bounds.bayes_errors(self._pair, _as_shares(share)), share)

    def weighted_l1(self, share: Any = 0.5) -> Any:
        """Return ∫|p f1 − (1−p) f2|, which is 1 − 2 times the Bayes error."""
        return 1 - 2 * self.bayes_error(share)

    def lissack_fu(self, share: Any = 0.5, r: float = 2) -> Any:
        """Return the distance J_r: S_r^(1/r) if r ≥ 1, or else S_r.

        S_r is ∫|p f1 − (1−p) f2|^r (p f1 + (1−p) f2)^(1−r).
        """
        r = as_positive(r, "r")
        return _shaped(_bounds.power_sums(self._pair, _as_shares(share), r) ** min(1 / r, 1), share)

    def lissack_fu_bounds(self, share: Any = 0.5, r: float = 2) -> Interval:
        """Return the Lissack-Fu bounds on the Bayes error. They meet at r = 1."""
        bounds = _bounds.lissack_fu_bounds(self._pair, _as_shares(share), as_positive(r, "r"))
        return Interval(_shaped(bounds[0], share), _shaped(bounds[1], share))

    def bhattacharyya_bounds(self, share: Any = 0.5) -> Interval:
        """Return the Bhattacharyya bounds on the Bayes error."""
        bounds = _bounds.bhattacharyya_bounds(self.bhattacharyya, _as_shares(share))
        return Interval(_shaped(bounds[0], share), _shaped(bounds[1], share))

    def nearest_neighbour_error(self, share: Any = 0.5) -> Any:
        """Return (1 − S_2)/2, the error of the nearest-neighbour rule with endless references."""
        return self.lissack_fu_bounds(share, 2).high

    def bayes_error_interval(self, share: float = 0.5, level: float = 0.95) -> Interval:
        """Return a confidence interval for the Bayes error; one point for known distributions."""
        share, level = as_fraction(share, "share"), as_level(level)
        error = self.overlap / 2 if share == 0.5 else self.bayes_error(share)
        if self._evidence is None or share in (0, 1):
            return Interval(error, error)
        low, high = error_limits(self._evidence, share, level)
        return Interval(min(low, error), max(high, error))

    def overlap_interval(self, level: float = 0.95) -> Interval:
        """Return a confidence interval for the overlap. It can reach 0 and 1."""
        low, high = self.bayes_error_interval(0.5, level)
        return Interval(2 * low, 2 * high)

    def l1_interval(self, level: float = 0.95) -> Interval:
        """Return a confidence interval for the L1 distance."""
        low, high = self.overlap_interval(level)
        return Interval(2 * (1 - high), 2 * (1 - low))

    @property
    def is_scored(self) -> bool:
        """Whether several markers were combined into a score."""
        return self._axis.is_score

    @property
    def has_roc(self) -> bool:
        """Whether the rows have an order. Categories and places on a circle have none."""
        return self._axis.is_ordered

    @property
    def times(self) -> TimeAxis | None:
        """How `curves` codes dates, durations or clock times as numbers; None for other markers."""
        return self._axis.times

    def roc(self, marker: Hashable | None = None, *, lower: bool = False) -> Roc:
        """Return the ROC curve, with the first group as the positives.

        Parameters
        ----------
        marker : name or place of a column, optional
            One of several markers. By default they are combined into a held-out score.
        lower : bool
            Whether low values speak for the first group.
        """
        if marker is None:
            groups, axis = self._groups, self._axis
            if lower and axis.is_score:
                raise InputError("lower needs one marker; a score rises towards the first group.")
        else:
            groups, axis = self._column(marker)
        if not axis.is_ordered:
            raise InputError(
                "A ROC curve needs values in order, and categories and places on a circle have "
                "none. Pass ordered categories as numbers."
            )
        if marker is None and not lower and "_roc" in vars(self):
            return self._roc
        # The rows behind a fitted density keep its bandwidth from flattening the curve.
        first, second = map(unsmoothed, groups)
        of_rows = self._given is None or axis.is_score or marker is not None
        crossings = np.empty(0) if of_rows else self._rule._cuts
        lower = bool(lower) or (axis.is_score and self._flipped)
        return Roc(self.labels, lower, (first, second), axis, crossings)

    @cached_property
    def _roc(self) -> Roc:
        return self.roc()

    @property
    def markers(self) -> tuple[Hashable, ...]:
        """The numeric columns of two samples with several markers, each of which has a `roc`."""
        schema = self._axis.schema
        names = schema.names if self._markers else ()
        return tuple(name for j, name in enumerate(names) if _one(schema, j).is_ordered)

    def _column(self, marker: Hashable) -> tuple[tuple[Observed, Observed], Axis]:
        if self._markers is None:
            raise InputError("marker needs two samples that have several markers.")
        if marker not in (names := self._axis.schema.names):
            raise InputError(f"marker is {marker!r}, but the markers are {list(names)}.")
        j = names.index(marker)
        first, second = (rows.at(rows.values[:, j]) for rows in self._markers)
        return (first, second), _one(self._axis.schema, j)

    @property
    def auc(self) -> float:
        """The area under the ROC curve, P(first > second) + P(first = second)/2."""
        return self._roc.auc

    def auc_interval(self, level: float = 0.95, method: str = "score") -> Interval:
        """Return a confidence interval for the AUC; see `Roc.auc_interval`."""
        return self._roc.auc_interval(level, method)

    def at_cutoff(self, cutoff: Any, level: float = 0.95) -> OperatingPoint:
        """Return the rates if rows at or above a cut-off are called the first group."""
        return self._roc.at_cutoff(cutoff, level)

    def best_cutoff(self, level: float = 0.95) -> OperatingPoint:
        """Return the cut-off with the greatest sum of the rates; see `Roc.best_cutoff`."""
        return self._roc.best_cutoff(level)

    def at_specificity(self, specificity: float, level: float = 0.95) -> OperatingPoint:
        """Return the most sensitive cut-off with this specificity; see `Roc.at_specificity`."""
        return self._roc.at_specificity(specificity, level)

    def auc_difference(
        self,
        first: Hashable,
        second: Hashable,
        level: float = 0.95,
        *,
        lower: Collection[Hashable] = (),
        method: str = "score",
    ) -> AucDifference:
        """Return one marker's AUC less another's, allowing for their being on the same rows.

        `lower` names those of the two whose low values speak for the first group.
        """
        lower = [lower] if isinstance(lower, str | int) else lower
        for name in lower:
            self._column(name)
        rocs = [self.roc(name, lower=name in lower) for name in (first, second)]
        return area_difference(rocs[0], rocs[1], level, method)

    def random_share(self, share: Any) -> RandomShare:
        """Average the Bayes error and its bounds over a prior or a `Posterior` of the share."""
        return RandomShare.of(self._pair, self.bhattacharyya, share, "share")

    def compare_priors(
        self, priors: Mapping[Hashable, Any] | Sequence[Any], r: float = 2
    ) -> PriorComparison:
        """Set several priors or posteriors of the share side by side, as a list or by name."""
        return compare_priors(self._pair, self.bhattacharyya, priors, as_positive(r, "r"))

    def swapped(self) -> Comparison:
        """Return the comparison with the groups in the other order."""
        return replace(
            self,
            labels=self.labels[::-1],
            rows=dict(reversed(self.rows.items())),
            sizes=self.sizes[::-1],
            _given=(self._pair.swapped(), self._evidence and self._evidence.swapped()),
            _groups=self._groups[::-1],
            _markers=self._markers and self._markers[::-1],
            _flipped=not self._flipped,
        )

    def curves(self) -> Curves:
        """Return both groups' densities, and their masses at single values, for drawing."""
        curves = self._pair.curves()
        if not all(isinstance(group, LineLaw) and not group.discrete for group in self._groups):
            curves = outline(curves, self._groups, self._axis)
        if self._axis.categories:
            names = np.fromiter(self._axis.categories, dtype=object)
            return curves._replace(values=names[curves.values.astype(np.intp)])
        return curves

    def table(self, level: float = 0.95) -> dict[str, Any]:
        """Return one row of the main measures, with the overlap's interval."""
        low, high = self.overlap_interval(level)
        row = {
            "first": str(self.labels[0]),
            "second": str(self.labels[1]),
            "overlap": self.overlap,
            "low": low,
            "high": high,
            "l1": self.l1,
            "first_error": self.error_rates.first,
            "second_error": self.error_rates.second,
            "bhattacharyya": self.bhattacharyya,
            "hellinger": self.hellinger,
        }
        return {name: [value] for name, value in row.items()}

    def describe(self, level: float = 0.95) -> str:
        """Write the overlap, as in '31.0% (95% interval 26.2% to 35.9%)'."""
        if self._evidence is None:
            return percent(self.overlap, self.overlap if self.overlap > 1e-8 else 0.01)
        ends = self.overlap_interval(level)
        return with_interval(self.overlap, ends, level, partial(percent, width=ends.width))

    def summary(self, level: float = 0.95) -> str:
        """Write the comparison in words, with intervals of this level."""
        first, second = map(printable, self.labels)
        lines = [
            f"Overlap of {first} and {second}: {self.describe(level)}",
            f"L1 distance {self.l1:.4g}, Bhattacharyya coefficient {self.bhattacharyya:.4g}, "
            f"Hellinger distance {self.hellinger:.4g}.",
            *self._rule.lines(),
        ]
        if self.has_roc:
            lines.append(self._roc.sentence(level))
        lines += self._axis.schema.rounding_notes()
        if self._evidence is not None:
            if self.overlap_interval(level).high == 1:
                lines.append("The rows do not show that the groups differ.")
            clustered = any(getattr(group, "cluster", None) is not None for group in self._groups)
            units = "clusters" if clustered else "rows"
            lines.append(f"The intervals assume independent {units}, sampled group by group.")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.summary()


def _one(schema: Schema, j: int) -> Axis:
    """Return the axis of one of several markers."""
    categories, times = (
        {0: kind[j]} if j in kind else {} for kind in (schema.categories, schema.times)
    )
    own = Schema((schema.names[j],), schema.named, categories, times)  # type: ignore[arg-type]
    return Axis(own, schema.times[j].period if j in schema.times else None)


def _as_shares(share: Any) -> Floats:
    shares = as_numbers(share, "share").astype(np.float64).ravel()
    for wrong in shares[~((shares >= 0) & (shares <= 1))]:
        as_fraction(float(wrong), "share")
    return shares


def _shaped(values: Floats, like: Any) -> Any:
    return float(values[0]) if np.ndim(like) == 0 else values.reshape(np.shape(like))
