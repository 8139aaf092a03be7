"""Sorting rows into groups: a rule with an indeterminate zone, and classifying to count."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_number
from unmix._result import Result, percent, printable
from unmix.data.rows import Rows, effective_sizes
from unmix.scores.reading import softmax
from unmix.shares.analysis import Analysis
from unmix.shares.joint import Shares


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Result):
    """Each mixed row's group, or None where the row is too close to call.

    Attributes
    ----------
    labels : ndarray of object
        One entry a mixed row.
    probability : ndarray
        That of each row's likeliest group.
    threshold : float
        The least probability at which a row is assigned.
    error : float
        The expected share of wrong calls among the assigned rows.
    indeterminate : float
        The share of rows not assigned.
    zones : list of (low, high, group)
        With one numeric marker and no batches, the rule as ranges of it; otherwise empty.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 500))
    >>> r = unmix.estimate(z[0] + np.tile([0, 2], 250), {"low": z[1], "high": z[2] + 2})
    >>> [group for low, high, group in r.classify(0.05).zones]
    ['low', None, 'high']
    """

    labels: Any
    probability: Floats
    threshold: float
    error: float
    indeterminate: float
    zones: list[tuple[float, float, Hashable]]

    def table(self) -> dict[str, Any]:
        """Return one row a mixed row."""
        groups = [None if label is None else str(label) for label in self.labels]
        return {"group": groups, "probability": self.probability}

    def __str__(self) -> str:
        if self.indeterminate == 1:
            return "No row can be assigned at this error rate."
        lines = [
            f"A row is assigned when its likeliest group has probability {self.threshold:.3f} or "
            f"more. {percent(self.indeterminate)} of rows are indeterminate, and about "
            f"{percent(self.error)} of the others are wrong."
        ]
        for low, high, group in self.zones:
            name = "indeterminate" if group is None else printable(group)
            span = f"{low:.4g} to {high:.4g}" if low > -np.inf else f"up to {high:.4g}"
            lines.append(f"  {span if high < np.inf else f'above {low:.4g}'}: {name}")
        return "\n".join(lines)


def classify(
    probabilities: Floats, analysis: Analysis, offset: Floats, error: float
) -> Classification:
    """Assign as many rows as keeps the error low, by the probabilities and by the references."""
    members, reading, labels = analysis.members(), analysis.reading, analysis.settings.groups
    top, shares = probabilities.max(axis=1), softmax(offset[None])[0]
    ordered = np.sort(top[~np.isnan(top)])[::-1]
    expected = np.cumsum(1 - ordered) / np.arange(1, len(ordered) + 1)
    held_out = [softmax(group.logits + offset) for group in members]
    sure = np.concatenate([p.max(axis=1) for p in held_out])
    wrong = np.concatenate([p.argmax(axis=1) != k for k, p in enumerate(held_out)])
    weight = np.concatenate([s * g.rows.weight for s, g in zip(shares, members, strict=True)])
    order = np.argsort(-sure)
    seen = np.append(0, np.cumsum((weight * wrong)[order]) / np.cumsum(weight[order]))
    rate = np.maximum(expected, seen[np.searchsorted(-sure[order], -ordered, "right")])
    # Rows of equal probability are assigned together or not at all.
    allowed = np.flatnonzero((rate <= error) & np.append(np.diff(ordered) < 0, True))
    threshold, reached = (ordered[allowed[-1]], rate[allowed[-1]]) if len(allowed) else (np.inf, 0)
    names = np.fromiter([*labels, None], dtype=object)

    def calls(p: Floats) -> Ints:
        return np.where(p.max(axis=1) >= threshold * (1 - 1e-12), p.argmax(axis=1), len(labels))

    zones = []
    if reading.edges is not None:
        ranges = _ranges(reading.edges, calls(softmax(reading.logits + offset)))
        zones = [(low, high, names[k]) for low, high, k in ranges]
    called = calls(probabilities)
    open_share = float((called == len(labels)).mean())
    return Classification(names[called], top, float(threshold), float(reached), open_share, zones)


def _ranges(edges: Floats, calls: Ints) -> list[tuple[float, float, int]]:
    """Merge neighbouring bins with the same call."""
    ends = [-np.inf, *edges.tolist(), np.inf]
    turns = [0, *(np.flatnonzero(np.diff(calls)) + 1), len(calls)]
    return [(ends[start], ends[stop], int(calls[start])) for start, stop in pairwise(turns)]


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


def classical(analysis: Analysis, mixed: Rows, places: Any, cutoff: Any, full: Shares) -> Classical:
    """Classify and count the `mixed` rows, which are at `places`; `full` is the answer to beat."""
    from unmix.shares import Validation, from_counts

    dataset, settings, reading = analysis.dataset, analysis.settings, analysis.reading
    groups, prior, level = len(settings.groups), settings.prior, settings.level
    cutoffs: tuple[float, ...] = ()
    if cutoff is None:
        members = analysis.members()
        calls = [group.logits.argmax(axis=1) for group in members]
        references = [group.rows for group in members]
        called = reading.by_row().logits[places].argmax(axis=1)
        if reading.edges is not None:
            ranges = _ranges(reading.edges, reading.logits.argmax(axis=1))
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
        from unmix.shares.priors import as_pair_prior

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
