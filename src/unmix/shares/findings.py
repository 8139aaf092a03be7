"""`Findings`: all that is said of an estimate, from which its text, JSON and page are laid out."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from unmix._checks import Floats, plural
from unmix._result import MOST_LINES, aligned, percent, printable
from unmix._terms import either
from unmix.shares.analysis import Rates
from unmix.shares.fit import Fit
from unmix.shares.joint import Shares
from unmix.shares.structure.regression.account import RegressionFindings


class SampleTable(NamedTuple):
    """The shares in each sample of `by`."""

    samples: Sequence[Hashable]
    rows: Sequence[int]
    groups: Sequence[Hashable]
    summaries: Floats  # (mean, sd, low, high) x samples x groups

    def columns(self) -> dict[str, Sequence[object]]:
        """Return one row a sample and group."""
        numbers = self.summaries.reshape(4, -1).tolist()
        return {
            "sample": [label for label in self.samples for _ in self.groups],
            "rows": [count for count in self.rows for _ in self.groups],
            "group": [str(label) for label in self.groups] * len(self.samples),
            **dict(zip(("estimate", "std", "low", "high"), numbers, strict=True)),
        }

    def lines(self, by: str) -> list[str]:
        """Return the table as text, under the name of what splits the samples."""
        shown = self.groups[: 1 if len(self.groups) == 2 else None]
        rows = [["", "rows", *map(printable, shown)]]
        for j, label in enumerate(self.samples[:MOST_LINES]):
            rows.append([printable(label), f"{self.rows[j]:,}"])
            for mean, _, low, high in self.summaries[:, j, : len(shown)].T:
                texts = [percent(value, high - low) for value in (mean, low, high)]
                rows[-1].append("{} ({} to {})".format(*texts))
        return [f"By {printable(by)}:", *aligned(rows, len(self.samples) + 1 - len(rows))]


@dataclass(frozen=True)
class Findings:
    """The figures and the sentences, each worded once."""

    rows: int
    sample: Hashable | None
    level: float
    shares: Shares
    without_drift: Shares | None  # None where nothing was allowed to drift
    samples: SampleTable | None
    rates: dict[Hashable, Rates]
    overlaps: dict[tuple[Hashable, Hashable], float]
    fit: Fit
    fit_sentence: str
    cautions: Sequence[str]  # what a reader must not miss
    notes: Sequence[str]
    assumption: str
    unsampled: Sequence[Hashable] = ()  # groups without references
    regression: RegressionFindings | None = None

    @property
    def title(self) -> str:
        """What was estimated."""
        where = "" if self.sample is None else f" of sample {printable(self.sample)}"
        return f"Shares in the population behind {plural(self.rows, 'mixed row')}{where}"

    @property
    def confusions(self) -> list[str]:
        """Sentences on groups whose markers are too alike, whatever drift adds to that."""
        return self.shares.confusions(
            self.level, (self.without_drift or self.shares).indistinguishable
        )

    @property
    def overlap_sentence(self) -> str:
        """How much the groups overlap."""
        pair, overlap = max(self.overlaps.items(), key=lambda item: item[1])
        if len(self.shares) == 2:
            return f"The groups overlap by {overlap:.0%}."
        return (
            f"The closest groups, {' and '.join(map(printable, pair))}, overlap by {overlap:.0%}."
        )

    @property
    def drift_advice(self) -> str:
        """How to earn the intervals of `without_drift`."""
        exact, sources = either("drift=0", "--drift 0"), either("sources", "--source")
        if self.unsampled:
            return f"Pass {exact} only if the references were measured with the mixed rows."
        return (
            f"To earn these, label a random subset, give references from several years or sites "
            f"({sources}), or pass {exact} if they were measured with the mixed rows."
        )

    @property
    def rate_lines(self) -> list[str]:
        """A line for each rate of a test that is not known exactly."""
        return [
            f"{name.capitalize()}{f' of {printable(test)}' * (len(self.rates) > 1)}: "
            + law.describe(self.level)
            for test, rates in self.rates.items()
            for name, law in rates._asdict().items()
            if law.std() > 0
        ]

    def text(self, by: str = "sample") -> str:
        """Lay the findings out for a terminal."""
        shares = [*self.shares.share_lines(self.level), *self.confusions]
        lines = [f"{self.title}:", *(f"  {line}" for line in shares)]
        if self.without_drift is not None:
            lines.append("That allows for groups drifting from their references. Without drift:")
            lines += [f"  {line}" for line in self.without_drift.share_lines(self.level)]
            lines.append(self.drift_advice)
        lines += self.samples.lines(by) if self.samples else []
        lines += self.regression.lines() if self.regression else []
        lines += [
            *self.rate_lines,
            self.overlap_sentence,
            self.fit_sentence,
            *self.cautions,
            *self.notes,
        ]
        lines.append(
            f"Posterior means and shortest intervals; prior: {self.shares.prior_description}; "
            f"{self.assumption}."
        )
        return "\n".join(lines)
