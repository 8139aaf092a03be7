"""Rows counted in a few cells, which show what no mixture of the references can explain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows, error_terms, totals_by
from unmix.numerics.simplex import centres, curvature
from unmix.scores.reading import Reading, margins
from unmix.shares.fit import Fit
from unmix.shares.likelihoods.moments import Scored

CELLS = 12
_CELLS_A_GROUP = 3
_REFERENCES_A_CELL = 6
_MOST_CATEGORIES = 24
_FARTHEST = 1e3  # margin of log odds


def cell_count(references: float, groups: int) -> int:
    """Return how many cells to cut: a multiple of the groups, so that none spans a gap."""
    count = min(references / _REFERENCES_A_CELL, max(CELLS, _CELLS_A_GROUP * groups))
    return groups * max(round(count / groups), 2)


def mid_ranks(position: Floats, weight: Floats) -> Floats:
    """Return the weight below each row plus half of that tied with it; the weights sum to 1."""
    index = np.unique(position, return_inverse=True)[1]
    mass = np.bincount(index, weight)
    return (mass.cumsum() - mass / 2)[index]


@dataclass(frozen=True)
class Cells:
    """Ranges of a position that hold equal parts of the references, or single categories.

    The position is the bin of one numeric marker; the log odds of two groups; or, with more, the
    likeliest group and then its margin over the next.
    """

    kind: Literal["bins", "categories", "logits"]
    edges: Floats  # between the ranges of the position
    codes: Ints  # of the ranges, alike in every batch

    @classmethod
    def cut(cls, references: Rows, reading: Reading, count: int, categorical: bool) -> Cells:
        """Cut about `count` cells from the pooled references, in which each group has weight 1."""
        if categorical:
            mass = np.bincount(references.values[:, 0].astype(np.intp), references.weight)
            common = mass > np.sort(np.append(mass, np.zeros(_MOST_CATEGORIES)))[-_MOST_CATEGORIES]
            codes = np.append(np.where(common, np.arange(len(mass)) + 1, 0), 0)
            return cls("categories", np.arange(0.5, len(mass), dtype=np.float64), codes)
        weight, position = references.weight, _position(reading.logits)
        if reading.index is not None:
            position = reading.index.astype(np.float64)
        elif reading.logits.shape[1] > 2:
            likeliest = reading.logits.argmax(axis=1)
            weight = weight / np.bincount(likeliest, weight)[likeliest]
        values, index = np.unique(position, return_inverse=True)
        mass = np.bincount(index, weight) / weight.sum()
        # A rank that falls on a cut goes to the outer cell, whichever way the position runs.
        offset = ((mass.cumsum() - mass / 2 - 0.5) * count).round(9) * (1 + 1e-12)
        codes = np.floor(count / 2 + offset).astype(np.intp)
        steps = np.flatnonzero(np.diff(codes))
        kind: Literal["bins", "logits"] = "logits" if reading.index is None else "bins"
        return cls(kind, (values[steps] + values[steps + 1]) / 2, codes[np.append(steps, -1)])

    def of(self, values: Floats, reading: Reading) -> Ints:
        """Return the cell of each entry of a reading."""
        if self.kind == "logits":
            return self.codes[self.edges.searchsorted(_position(reading.logits))]
        position = np.arange(len(reading.logits)) if self.kind == "bins" else values[:, 0]
        return self.codes[self.edges.searchsorted(position)]

    def has_one_axis(self, groups: int) -> bool:
        """Tell whether all groups drift along the same axis."""
        return self.kind == "bins" or groups == 2

    def axis(self, values: Floats, logits: Floats, group: int) -> Floats:
        """Return the rows' places on the axis along which their group may drift."""
        if self.kind == "bins":
            return values[:, 0]
        return margins(logits, np.full(len(logits), 0 if logits.shape[1] == 2 else group)).round(4)


def _position(logits: Floats) -> Floats:
    # Rounding keeps rows that are alike together, whatever the order of the sums behind them.
    if logits.shape[1] == 2:
        return (logits[:, 0] - logits[:, 1]).round(4)
    likeliest = logits.argmax(axis=1)
    return 3 * _FARTHEST * likeliest + margins(logits, likeliest).clip(0, _FARTHEST).round(4)


@dataclass(frozen=True)
class CellCounts:
    """Proportions in the cells that hold any row, and the effective numbers of rows behind them."""

    mixed: Floats  # (cells,)
    size: float
    groups: Floats  # (groups, cells)
    sizes: Floats  # (groups,)
    places: Ints  # of each code of `Cells` among these cells

    @classmethod
    def of(cls, references: list[Scored], mixed: Scored) -> CellCounts:
        """Count weighted rows, each sample's weights summing to 1."""
        samples = [mixed, *references]
        codes = max(int(sample.cells.max()) for sample in samples) + 1
        table = np.array([totals_by(s.cells, s.rows.weight, codes) for s in samples])
        used = table.max(axis=0) > 1e-50
        table, places = table[:, used], np.maximum(used.cumsum() - 1, 0)
        sizes = [_size(s, places[s.cells], row) for s, row in zip(samples, table, strict=True)]
        return cls(table[0], sizes[0], table[1:], np.array(sizes[1:]), places)

    def covariance(self, shares: Floats) -> Floats:
        """Return the covariance of the mixed proportions less their mixture, but for the last cell.

        As in Pearson's test it is taken where the two agree, each cell pooled by its precision: a
        cell that a small sample happens to miss is not known to be empty.
        """
        groups = self.groups + 0.5 / self.sizes[:, None] / self.groups.shape[1]
        expected, errors = shares @ groups, shares**2 / self.sizes
        rows = expected / (errors @ groups)
        pooled = (self.size * self.mixed + rows * expected) / (self.size + rows)
        table = np.vstack([pooled, groups * pooled / expected])
        table = (table / table.sum(axis=1, keepdims=True))[:, :-1]
        weighted = np.append(1 / self.size, errors)[:, None] * table
        return np.diag(weighted.sum(axis=0)) - weighted.T @ table

    def test(self, shares: Floats) -> Fit:
        """Test the fit by minimum chi-square, starting from rough shares."""
        groups, cells = self.groups.shape
        if cells <= groups:
            return Fit(0.0, 0, 0.0, self.mixed, shares @ self.groups, np.zeros(cells))
        for _ in range(2):
            covariance = self.covariance(shares)
            hessian = curvature(self.groups[:, :-1], self.mixed[:-1], covariance)
            shares = centres(hessian[None], np.full(groups, 1e-4))[0]
        statistic = max(float(shares @ hessian @ shares), 0.0)
        # A share held at 0 takes no degree of freedom.
        slopes = hessian @ shares - statistic
        held = int((slopes * slopes > 0.5 * (np.diag(hessian) - statistic)).sum())
        expected = shares @ self.groups
        residuals = (self.mixed - expected) / np.sqrt([*np.diag(covariance), covariance.sum()])
        dof = min(cells - groups + held, cells - 1)
        return Fit(statistic, dof, 0.0, self.mixed, expected, residuals)

    def ancillary(self, shares: Floats) -> Floats:
        """Return the (cells, directions) contrasts that are 0 for every mixture of the references.

        Their noise is independent, with variance 1 at these shares.
        """
        groups, cells = self.groups.shape
        if cells <= groups:
            return np.zeros((cells, 0))
        whiten = np.linalg.inv(np.linalg.cholesky(self.covariance(shares)))
        gaps = whiten @ (self.groups[1:] - self.groups[0])[:, :-1].T
        contrasts = whiten.T @ np.linalg.qr(gaps, "complete")[0][:, groups - 1 :]
        contrasts = np.vstack([contrasts, np.zeros(cells - groups)])
        return contrasts - self.groups[0] @ contrasts


def _size(sample: Scored, cells: Ints, proportions: Floats) -> float:
    size, rows, held = sample.merged().units(), sample.rows, proportions > 0
    if rows.cluster is not None and proportions.max() < 1 - 1e-9:
        # Rows of a cluster need not share a cell, so use the cells' own design effect.
        terms = error_terms(rows, (np.eye(len(held))[cells] - proportions)[:, held])
        effect = ((terms**2).sum(axis=0) / proportions[held]).sum() / (held.sum() - 1)
        size = min(max(size, 1 / max(effect, 1e-300)), 1 / rows.square.sum())
    if sample.origin is not None and sample.part.any():
        # Cells cut on a part's own n references are off by about 1/n, alike in every part.
        mass = totals_by(sample.part, rows.weight)
        size = 1 / (1 / size + (totals_by(sample.part, rows.square) / (mass + 1e-300)).sum() ** 2)
    return size
