"""The classical estimate: classify each row, count, and correct for the rule's errors."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import InputError, Ints, as_number
from unmix._result import Result, percent
from unmix.data.rows import Rows, effective_sizes
from unmix.shares.analysis import Analysis
from unmix.shares.classification import zones_of
from unmix.shares.joint import Shares
from unmix.shares.priors import as_pair_prior


@dataclass(frozen=True, eq=False, repr=False)
class Classical(Result):
    """The answer from classifying each row, counting, and correcting for the rule's errors.

    Attributes
    ----------
    shares : Shares
        The corrected shares, from `unmix.from_counts`. They do not allow for drift.
    counted : dict
        The share of mixed rows classified as each group, uncorrected.
    correct : dict
        The share of each group's references that the rule gets right.
    cutoffs : tuple of float
        With one numeric marker, the values at which the call changes.
    width_ratio : dict
        Each group's interval width over that from the full measurements, drift aside.
    level : float
        The level of the intervals.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 2000))
    >>> r = unmix.estimate(z[0] + np.tile([0, 2], 1000), {"low": z[1], "high": z[2] + 2})
    >>> r.classical(cutoff=3).width_ratio["high"] > 2
    True
    """

    shares: Shares
    counted: dict[Hashable, float]
    correct: dict[Hashable, float]
    cutoffs: tuple[float, ...]
    width_ratio: dict[Hashable, float]
    level: float

    def table(self) -> dict[str, Any]:
        """Return one row a group."""
        extra = {"counted": self.counted, "correct": self.correct, "width_ratio": self.width_ratio}
        return self.shares.table(self.level) | {k: list(v.values()) for k, v in extra.items()}

    def __str__(self) -> str:
        where = ", ".join(f"{cutoff:.4g}" for cutoff in self.cutoffs)
        lines = [
            f"Classified {f'at {where}' if where else 'by the likeliest group'} and corrected:"
        ]
        for group, line in zip(self.shares, self.shares.share_lines(self.level), strict=True):
            lines.append(f"  {line}; uncorrected {percent(self.counted[group])}")
        ratio = float(np.mean(list(self.width_ratio.values())))
        lines.append(
            f"The interval is {ratio:.2f} times as wide as that from the full measurements."
        )
        return "\n".join(lines)


def classify_and_count(
    analysis: Analysis, mixed: Rows, places: Any, cutoff: Any, full: Shares
) -> Classical:
    """Classify and count the `mixed` rows, which are at `places`; `full` is the answer to beat."""
    from unmix.shares.counts.api import from_counts
    from unmix.shares.counts.rates import Validation

    dataset, settings, reading = analysis.dataset, analysis.settings, analysis.reading
    groups, prior, level = len(settings.groups), settings.prior, settings.level
    cutoffs: tuple[float, ...] = ()
    if cutoff is None:
        members = analysis.members()
        calls = [group.logits.argmax(axis=1) for group in members]
        references = [group.rows for group in members]
        called = reading.by_row().logits[places].argmax(axis=1)
        if reading.edges is not None:
            ranges = zones_of(reading.edges, reading.logits.argmax(axis=1))
            cutoffs = tuple(high for _, high, _ in ranges[:-1])
    else:
        if groups != 2 or len(dataset.markers) != 1 or dataset.categories or dataset.batches:
            raise InputError(
                "cutoff needs two groups, one numeric marker and no batches; leave it out."
            )
        cutoffs, references = (as_number(cutoff, "cutoff"),), dataset.references
        above = [rows.values[:, 0] >= cutoffs[0] for rows in references]
        upper = int(
            np.argmax(
                [np.average(a, weights=r.weight) for a, r in zip(above, references, strict=True)]
            )
        )
        calls = [np.where(a, upper, 1 - upper) for a in above]
        called = np.where(mixed.values[:, 0] >= cutoffs[0], upper, 1 - upper)
    order = [settings.groups.index(label) for label in full]
    confusion = np.array([_tally(r, c, groups) for r, c in zip(references, calls, strict=True)])
    confusion, counts = confusion[np.ix_(order, order)], _tally(mixed, called, groups)[order]
    if groups == 2:
        k, law = as_pair_prior(prior, full.labels)
        rates = [Validation(confusion[i, i], confusion[i].sum()) for i in (k, 1 - k)]
        one = from_counts(
            counts[k], counts.sum(), sensitivity=rates[0], specificity=rates[1], prior=law
        )
        shares = Shares.from_posterior(full.labels, one, index=k)
    else:
        table = {
            g: dict(zip(full, row, strict=True)) for g, row in zip(full, confusion, strict=True)
        }
        shares = from_counts(dict(zip(full, counts, strict=True)), confusion=table, prior=prior)
    return Classical(
        shares,
        dict(zip(full, (counts / counts.sum()).tolist(), strict=True)),
        dict(zip(full, (np.diag(confusion) / confusion.sum(axis=1)).tolist(), strict=True)),
        cutoffs,
        {g: shares[g].hpd(level).width / full[g].hpd(level).width for g in full},
        level,
    )


def _tally(rows: Rows, calls: Ints, groups: int) -> Ints:
    """Return the calls as counts of as many independent rows as the design is worth."""
    rows = rows.normalised()
    size = effective_sizes(rows, np.eye(groups)[calls], np.zeros(len(rows), dtype=np.intp))[0]
    return np.rint(np.bincount(calls, rows.weight, groups) * np.clip(size, groups, 1e9)).astype(
        np.intp
    )
