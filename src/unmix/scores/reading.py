"""What a learner makes of rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from unmix._checks import Floats, Ints


@dataclass(frozen=True)
class Reading:
    """Log densities of the groups, up to a constant a row."""

    logits: Floats  # (entries, groups)
    index: Ints | None = None  # the entry of each row, where rows share entries
    edges: Floats | None = None  # between the entries, where they are bins of one marker

    def by_row(self) -> Reading:
        """Return the reading with one entry a row."""
        if self.index is None:
            return self
        return Reading(self.logits[self.index])


class Learner(Protocol):
    """A model of the groups' densities, fitted to the pooled references."""

    held_out: Reading  # of the references, each read by a fit that did not see it

    def read(self, values: Floats) -> Reading:
        """Read new rows."""


def softmax(logits: Floats) -> Floats:
    """Turn each row of log odds into probabilities."""
    # Reductions along a short last axis are slow, so work with the groups first.
    columns = np.array(logits.T, order="C")
    columns -= columns.max(axis=0)
    np.exp(columns, out=columns)
    columns /= columns.sum(axis=0)
    return columns.T


def margins(logits: Floats, group: Ints) -> Floats:
    """Return the log odds of each row's given group against the likeliest other."""
    others = np.array(logits.T, order="C")
    others[group, np.arange(len(group))] = -np.inf
    return logits[np.arange(len(group)), group] - others.max(axis=0)
