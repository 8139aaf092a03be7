"""How many mixed rows and references a study needs."""

from __future__ import annotations

import math
from functools import cached_property
from statistics import NormalDist
from typing import Any, overload

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_fraction, as_level, as_positive, as_whole
from unmix._result import Result, percent
from unmix._terms import term
from unmix.shares.counts import rates
from unmix.shares.counts.model import CountModel
from unmix.shares.counts.pooling import Pooling
from unmix.shares.counts.pools import PooledModel
from unmix.shares.counts.threshold import ThresholdPlan
from unmix.shares.counts.widths import (
    ENDLESS,
    Design,
    Widths,
    design_sentence,
    least_size,
    references,
)

_KINDS = ("mixed", "positives", "negatives")
_REFERENCES = ("positive references", "negative references")


class Plan(Result):
    """The sizes at which the shortest interval is expected to be as narrow as wanted.

    Attributes
    ----------
    width, level : float
        The wanted width of the interval, and its level.
    share : float or None
        The true share planned for; None if widths are averaged over the prior.
    units : str
        What `total` counts: mixed rows, or pools of some size.

    Examples
    --------
    >>> import unmix
    >>> study = plan(
    ...     0.01,
    ...     share=0.015,
    ...     sensitivity=unmix.Validation(103, 122),
    ...     specificity=unmix.Validation(399, 401),
    ... )
    >>> study.reachable, round(study.floor, 3), study.best_next
    (False, 0.017, 'negatives')
    """

    def __init__(
        self,
        model: CountModel,
        width: float,
        share: float | None,
        level: float,
        in_hand: int | None,
        effect: float,
    ) -> None:
        self.width, self.share, self.level, self.units = width, share, level, model.units
        self._model, self._in_hand = model, in_hand
        self._widths = Widths(model, share, level, effect)
        self._held = references(model.sensitivity), references(model.specificity)

    def expected_width(self, mixed: int, *, positives: int = 0, negatives: int = 0) -> float:
        """Return the expected width with so many mixed rows and added references."""
        added = as_whole(positives, "positives"), as_whole(negatives, "negatives")
        for extra, held, name in zip(
            added, self._held, ("sensitivity", "specificity"), strict=True
        ):
            if extra and held is None:
                raise InputError(f"To add references, give {name} as a Validation or a beta.")
        return self._widths(Design(rates.as_total(mixed), *added))

    @cached_property
    def floor(self) -> float:
        """The width that remains however many mixed rows are tested."""
        exact = self._model.known and self._model.informative
        return 0.0 if exact else self._widths(Design(ENDLESS))

    def _needed(self, spread: float, floor: float) -> float:
        """Return the size that a normal interval needs if its variance is spread / size."""
        reach = 2 * NormalDist().inv_cdf((1 + self.level) / 2) / max(abs(self._model.gain), 0.01)
        return spread * reach**2 / (self.width**2 - floor**2)

    @cached_property
    def total(self) -> int | None:
        """The mixed rows needed with the references in hand; None if no number is enough."""
        if self._widths(Design(0)) <= self.width:
            return 0
        if self.floor >= self.width:
            return None
        guess = self._needed(self._widths.variances()[0], self.floor)
        found = least_size(lambda n: self._widths(Design(n)), self.width, self.floor, guess)
        return found if found < ENDLESS else None

    @property
    def reachable(self) -> bool:
        """Whether more mixed rows alone can reach the width."""
        return self.total is not None

    @cached_property
    def balanced(self) -> Design | None:
        """About the fewest samples of all kinds that reach the width; None if none do.

        Each kind's size is proportional to the standard deviation that one of its samples adds,
        which is the best split for a normal posterior. Samples in hand are never given up.
        """
        spreads = np.sqrt(self._widths.variances())
        growing = [True, *(held is not None for held in self._held)]
        split = np.where(growing, spreads, 0) / max(spreads[growing].sum(), 1e-300)
        alone = None if self.total is None else Design(max(self.total, self._in_hand or 0))
        if not split[1:].any() or (alone and alone.mixed == (self._in_hand or 0)):
            return alone

        def design(size: int) -> Design:
            mixed, *wanted = (size * split).tolist()
            added = (
                max(round(x - (held or 0)), 0) for x, held in zip(wanted, self._held, strict=True)
            )
            return Design(max(math.ceil(mixed), self._in_hand or 0), *added)

        fixed = zip((self._model.true, self._model.false), self._held, strict=True)
        stuck = any(held is None and not factor.known for factor, held in fixed)
        floor = self._widths(design(ENDLESS)) if stuck else 0.0
        if floor >= self.width:
            return alone
        guess = self._needed(spreads[growing].sum() ** 2, floor)
        size = least_size(lambda n: self._widths(design(n)), self.width, floor, guess)
        return (
            alone
            if size == ENDLESS or (alone and sum(alone) <= sum(design(size)))
            else design(size)
        )

    @property
    def current(self) -> int:
        """The mixed rows at which `next_hundred` is judged: those in hand, or else planned."""
        if self._in_hand is not None:
            return self._in_hand
        if self.total is not None:
            return self.total
        return self.balanced.mixed if self.balanced else 1000

    @property
    def next_hundred(self) -> dict[str, float]:
        """The expected width after 100 more "mixed", "positives" or "negatives".

        A kind of reference is left out unless its rate is a `Validation` or a beta.
        """
        n = self.current
        designs = Design(n + 100), Design(n, 100), Design(n, 0, 100)
        kinds = zip(_KINDS, designs, (n, *self._held), strict=True)
        return {kind: self._widths(design) for kind, design, held in kinds if held is not None}

    @property
    def best_next(self) -> str:
        """The key of `next_hundred` that narrows the interval most."""
        widths = self.next_hundred
        return min(widths, key=widths.__getitem__)

    def curve(self, points: int = 16) -> tuple[Ints, Floats]:
        """Return numbers of mixed rows around the plan's, and the expected width at each."""
        middle = max(self.total or self.current, 30)
        sizes = np.geomspace(max(middle / 30, 1), middle * 30, as_whole(points, "points", least=2))
        rows = np.unique(np.minimum(sizes, ENDLESS).round().astype(np.intp))
        return rows, np.array([self._widths(Design(n)) for n in rows.tolist()])

    def table(self) -> dict[str, Any]:
        """Return the expected width against the number of mixed rows."""
        return dict(zip(("mixed", "width"), self.curve(), strict=True))

    def _points(self, width: float) -> str:
        return f"{percent(width, self.width / 20)[:-1]} points"

    def verdict(self) -> str:
        """Say how many tests are needed, or why no number is enough."""
        unit = "point" if self.width == 0.01 else "points"
        goal = f"a {100 * self.level:g}% interval {100 * self.width:g} {unit} wide"
        if self.total == 0:
            return f"The prior alone already gives {goal} or less."
        if self.total is not None:
            return f"{self.total:,} {self.units} give {goal}, on average."
        if not self._model.informative:
            cause = "sensitivity and specificity add up to 1, so the data say nothing"
        elif self.floor < self.width:
            cause = f"it would take more than {ENDLESS:,}"
        else:
            cause = f"doubt about the test's rates leaves {self._points(self.floor)}"
        return f"No number of {self.units} can reach {goal}: {cause}."

    def advice(self) -> list[str]:
        """Say where more samples would help most, if there is a choice."""
        lines = []
        design = self.balanced
        if design and (design.positives or design.negatives):
            added = zip(design[1:], _REFERENCES, strict=True)
            more = " and ".join(f"{count:,} more {name}" for count, name in added if count)
            lines.append(f"The fewest samples that do: {design.mixed:,} {self.units}, with {more}.")
        if self._in_hand is not None or len(self.next_hundred) > 1:
            now, after = self._widths(Design(self.current)), self.next_hundred[self.best_next]
            kind = (self.units, *_REFERENCES)[_KINDS.index(self.best_next)]
            lines.append(
                f"With {self.current:,} {self.units} and no new references the width is "
                f"{self._points(now)}. The next hundred samples help most as "
                f"{kind}: {self._points(after)}."
            )
        return lines

    def assumptions(self) -> str:
        """Say what the plan rests on."""
        where = (
            "averaged over the prior"
            if self.share is None
            else f"at a share of {100 * self.share:g}%"
        )
        return (
            f"Widths are those of the shortest interval {design_sentence(self._widths.effect)}, "
            f"{where}. Prior: {self._model.prior.description}."
        )

    def __str__(self) -> str:
        return "\n".join([self.verdict(), *self.advice(), self.assumptions()])


@overload
def plan(width: float, **options: Any) -> Plan: ...
@overload
def plan(*, below: float, **options: Any) -> ThresholdPlan: ...
def plan(  # type: ignore[misc]
    width: float | None = None,
    *,
    below: float | None = None,
    sensitivity: Any = 1.0,
    specificity: Any = 1.0,
    prior: Any = None,
    share: float | None = None,
    total: int | None = None,
    pool_size: Any = None,
    design_effect: float = 1.0,
    level: float = 0.95,
    power: float | None = None,
) -> Plan | ThresholdPlan:
    """Find how many samples give a narrow interval, or show a share to be under a threshold.

    Parameters
    ----------
    width : float
        The wanted distance between the ends of the shortest interval, on average.
    below : float
        In place of `width`: the share is to be shown to be under this, with probability `level`.
    sensitivity, specificity, prior
        As in `from_counts`. References can be added to a rate given as a `Validation` or a beta.
    share : float, optional
        The true share to plan for. By default a width is averaged over the prior, and a threshold
        is planned for a share of 0.
    total : int, optional
        With `width`, the mixed rows already in hand.
    pool_size : int or array_like, optional
        The size of each pool, or sizes that are used equally often. The plan then counts pools.
    design_effect : float
        How many times the variance of independent tests the survey's clusters and weights give.
    level : float
        The level of the interval.
    power : float, optional
        With `below`, the wanted probability of showing it; 0.95 by default.

    Returns
    -------
    Plan or ThresholdPlan

    Examples
    --------
    >>> round(plan(0.05, sensitivity=0.9, specificity=0.95, share=0.2).total, -2)
    1500
    >>> plan(below=0.01, pool_size=10).total
    30
    """
    if (width is None) == (below is None):
        raise InputError(f"Pass either {term('width')} or {term('below')}, as the goal.")
    model, level = CountModel.checked(prior, sensitivity, specificity), as_level(level)
    if pool_size is not None and (pooling := Pooling.of(pool_size)[0]).sizes[-1] > 1:
        model = PooledModel(model.prior, model.sensitivity, model.specificity, pooling)
    effect = as_positive(design_effect, "design_effect")
    if not 0.1 <= effect <= 10_000:
        raise InputError(f"design_effect must be from 0.1 to 10,000, not {effect:g}.")
    low, high = model.prior.support
    if share is not None and not low <= (share := as_fraction(share, "share")) <= high:
        raise InputError(f"share is {share:g}, but prior allows only {low:g} to {high:g}.")
    if width is not None:
        if power is not None:
            raise InputError(f"power goes with {term('below')}; a width is planned on average.")
        in_hand = None if total is None else rates.as_total(total)
        return Plan(model, as_fraction(width, "width", strict=True), share, level, in_hand, effect)
    if total is not None:
        raise InputError(f"total goes with {term('width')}; with {term('below')} it is the answer.")
    below, share = as_fraction(below, "below", strict=True), low if share is None else share
    if share >= below:
        raise InputError(
            f"below is {below:g}, but the share planned for, {share:g}, is not under it."
        )
    power = as_fraction(0.95 if power is None else power, "power", strict=True)
    return ThresholdPlan(model, below, share, level, power, effect)
