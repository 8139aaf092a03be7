"""What a learner makes of rows, and the softmax regression that the learners share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows, sums_by


@dataclass(frozen=True)
class Reading:
    """Log densities of the groups, up to a constant a row, and a cell for the test of fit."""

    logits: Floats  # (entries, groups)
    cells: Ints  # (entries,); 0 and the scorer's cell count + 1 are far beyond the references
    index: Ints | None = None  # the entry of each row, where rows share entries
    edges: Floats | None = None  # between the entries, where they are bins of one marker

    def by_row(self) -> Reading:
        """Return the reading with one entry a row."""
        if self.index is None:
            return self
        return Reading(self.logits[self.index], self.cells[self.index])


class Scorer(Protocol):
    """A learner fitted to the references, which it takes pooled, each group with weight 1."""

    held_out: Reading  # of the references, each read by a fit that did not see it
    position: Floats  # of the references, along the line in which their group is likely to drift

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


def fit_softmax(
    design: Floats, targets: Floats, penalty: Floats, start: Floats
) -> tuple[Floats, Floats]:
    """Fit ``logits = design @ coefficients`` to weighted labels, with a ridge on each coefficient.

    `design` is (entries, groups, features) and `targets` the weight of each group at each entry.
    Returns the coefficients and the inverse Hessian.
    """
    flat = design.reshape(-1, design.shape[2])
    mass = targets.sum(axis=1, keepdims=True)

    def evaluate(coefficients: Floats) -> tuple[Floats, float]:
        fitted = softmax((flat @ coefficients).reshape(targets.shape))
        loss = penalty @ coefficients**2 / 2 - np.vdot(targets, np.log(fitted + 1e-300))
        return fitted, float(loss)

    coefficients = start
    fitted, loss = evaluate(coefficients)
    for _ in range(50):
        expected = mass * fitted
        gradient = (targets - expected).ravel() @ flat - penalty * coefficients
        average = (fitted[:, None, :] @ design)[:, 0]
        hessian = (flat.T * expected.ravel()) @ flat - (average * mass).T @ average
        inverse = np.linalg.inv(hessian + np.diag(penalty))
        step = inverse @ gradient
        if gradient @ step < 1e-2:
            return coefficients + step, inverse
        for _ in range(30):
            trial, trial_loss = evaluate(coefficients + step)
            if trial_loss <= loss:
                break
            step = step / 2
        coefficients, fitted, loss = coefficients + step, trial, trial_loss
    return coefficients, inverse


def leave_out(
    design: Floats, group: Ints, rows: Rows, coefficients: Floats, inverse: Floats
) -> Floats:
    """Return each row's logits after one Newton step to the fit without it, or without its cluster.

    `design` has one entry a row. The other rows of its group take over the weight of the row that
    leaves, or else a score that knows nothing would still lean away from every row's own group.
    """
    count, groups, features = design.shape
    flat = design.reshape(-1, features)
    logits = (flat @ coefficients).reshape(count, groups)
    fitted = softmax(logits)
    centred = design - fitted[:, None, :] @ design
    solved = (centred.reshape(-1, features) @ inverse).reshape(design.shape)
    leverage = np.einsum("ng,ngf,ngf->n", fitted, centred, solved)
    gradient = centred[np.arange(count), group]
    members = (group == np.arange(groups)[:, None]) * rows.weight
    gradient -= (members @ gradient / members.sum(axis=1, keepdims=True))[group]
    if rows.cluster is None:
        weight = rows.square / rows.weight
        gradient, leverage = gradient * weight[:, None], leverage * weight
    else:
        gradient = sums_by(rows.cluster, gradient * rows.weight[:, None])[rows.cluster]
        leverage = np.bincount(rows.cluster, leverage * rows.weight)[rows.cluster]
    change = np.einsum("ngf,nf->ng", solved, gradient)
    return logits - change / (1 - np.minimum(leverage, 0.8))[:, None]


def on_row_scale(rows: Rows, group: Ints) -> Rows:
    """Rescale weights so that the likelihood of the labels counts as many rows as they are worth.

    The cap keeps the ridge in force against counts so large that no score could use them.
    """
    return rows.scaled(min(rows.units(), 1e5) / (int(group.max()) + 1))
