"""Sorting rows into groups, with an indeterminate zone."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from unmix._checks import Floats, Ints
from unmix._result import Result, percent, printable
from unmix.scores.reading import softmax
from unmix.shares.analysis import Analysis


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
        ranges = zones_of(reading.edges, calls(softmax(reading.logits + offset)))
        zones = [(low, high, names[k]) for low, high, k in ranges]
    called = calls(probabilities)
    open_share = float((called == len(labels)).mean())
    return Classification(names[called], top, float(threshold), float(reached), open_share, zones)


def zones_of(edges: Floats, calls: Ints) -> list[tuple[float, float, int]]:
    """Return the ends and the call of each run of bins with the same call."""
    ends = [-np.inf, *edges.tolist(), np.inf]
    turns = [0, *(np.flatnonzero(np.diff(calls)) + 1), len(calls)]
    return [(ends[start], ends[stop], int(calls[start])) for start, stop in pairwise(turns)]
