"""`Difference`, the posterior of a difference of shares."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from unmix._checks import Floats
from unmix._result import Result, printable
from unmix.posterior import Posterior
from unmix.shares.joint import table_of


class Difference(Result, Mapping[Any, Posterior]):
    """How much larger each group's share is in one sample than in another.

    It maps each group to a `Posterior` on [-1, 1]. The error that the samples have in common, from
    the references and their drift, is counted once.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 600))
    >>> mixed = z[0] + 4 * (np.arange(600) < 150)
    >>> r = unmix.estimate(mixed, {"no": z[1], "yes": z[2] + 4}, by=np.repeat(["May", "June"], 300))
    >>> round(r.difference("May", "June")["yes"].mean(), 1)
    0.5
    """

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(
        self, samples: tuple[Any, Any], labels: Sequence[Hashable], draws: Floats, level: float
    ) -> None:
        """`draws` has a column for each of `labels`."""
        self.samples, self.level = samples, level
        self._laws = {
            label: Posterior.from_draws(column, support=(-1, 1)).labelled(f"difference in {label}")
            for label, column in zip(labels, draws.T, strict=True)
        }

    def __getitem__(self, group: Any) -> Posterior:
        return self._laws[group]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._laws)

    def __len__(self) -> int:
        return len(self._laws)

    def table(self) -> dict[str, Any]:
        """Return one row a group: the mean difference and its shortest interval."""
        return table_of(self, self.level)

    def __str__(self) -> str:
        first, second = map(printable, self.samples)
        lines = [f"  {printable(group)}: {law.describe(self.level)}" for group, law in self.items()]
        return "\n".join([f"Share in {first} less share in {second}:", *lines])
