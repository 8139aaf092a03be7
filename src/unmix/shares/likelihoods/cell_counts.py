"""Rows counted in cells, which show what no mixture of the references can explain."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import error_terms, totals_by
from unmix.numerics.simplex import centres, curvature
from unmix.shares.fit import Fit
from unmix.shares.likelihoods.cells import SLICES
from unmix.shares.likelihoods.moments import Scored

_TRIALS = np.arange(-4.0, 11.0)


@dataclass(frozen=True)
class CellCounts:
    """Proportions in the slices that hold any row, and the effective numbers of rows."""

    mixed: Floats  # (cells,)
    size: float
    groups: Floats  # (groups, cells)
    sizes: Floats  # (groups,)
    codes: Ints  # of these slices

    @classmethod
    def of(cls, references: list[Scored], mixed: Scored) -> CellCounts:
        """Count weighted rows, each sample's weights summing to 1."""
        samples = [mixed, *references]
        codes = max(int(sample.cells.max()) for sample in samples) + 1
        table = np.array([totals_by(s.cells, s.rows.weight, codes) for s in samples])
        used = table.max(axis=0) > 1e-50
        sizes = np.array(list(map(_size, samples)))
        return cls(table[0, used], sizes[0], table[1:, used], sizes[1:], np.flatnonzero(used))

    def places(self, codes: Ints) -> Ints:
        """Return the places of slices among these."""
        return self.codes.searchsorted(np.arange(codes.max() + 1))[codes]

    @cached_property
    def by_cell(self) -> CellCounts:
        """The counts with each cell's slices joined."""
        cells = self.codes // SLICES
        starts = np.concatenate([[True], cells[1:] > cells[:-1]]).nonzero()[0]
        mixed, groups = (np.add.reduceat(a, starts, axis=-1) for a in (self.mixed, self.groups))
        return replace(self, mixed=mixed, groups=groups, codes=cells[starts] * SLICES)

    def agreed(self, shares: Floats) -> Floats:
        """Return the groups' likeliest proportions if the mixed rows are this mixture of them.

        With a Lagrange multiplier λ for each cell, f_k becomes f_k / (1 - λ p_k / n_k), and the
        mixed proportion y becomes y / (1 + λ / m).
        """
        groups = self.groups + 0.5 / self.sizes[:, None] / self.groups.shape[1]
        pulls = shares / self.sizes

        def multiplier(u: Floats) -> Floats:
            return np.expm1(u) / (1 / self.size + np.exp(u) * pulls.max())

        # The log of y, as a function of u, is nearly a line.
        trial = multiplier(_TRIALS)[:, None]
        logs = np.log((1 + trial / self.size) * (shares / (1 - trial * pulls) @ groups) + 1e-300)
        along = (np.log(self.mixed + 1e-300) - logs[:-1]) / (np.diff(logs, axis=0) + 1e-12)
        root = _TRIALS[0] + along.clip(0, 1).sum(axis=0)
        groups = groups / (1 - multiplier(root) * pulls[:, None])
        return groups / groups.sum(axis=1, keepdims=True)

    def covariance(self, shares: Floats) -> Floats:
        """Return the covariance of the mixed proportions less their mixture.

        As in Pearson's test it is taken where the samples agree: a cell that a small sample happens
        to miss is not known to be empty.
        """
        groups = self.agreed(shares)
        table = np.vstack([shares @ groups, groups])
        weighted = np.append(1 / self.size, shares**2 / self.sizes)[:, None] * table
        return np.diag(weighted.sum(axis=0)) - weighted.T @ table

    def test(self, shares: Floats) -> Fit:
        """Test the fit by minimum chi-square, starting from rough shares."""
        groups, cells = self.groups.shape
        if cells <= groups:
            return Fit(0.0, 0, 0.0, self.mixed, shares @ self.groups, np.zeros(cells))
        for _ in range(2):
            covariance = self.covariance(shares)
            hessian = curvature(self.groups[:, :-1], self.mixed[:-1], covariance[:-1, :-1])
            shares = centres(hessian[None], np.full(groups, 1e-4))[0]
        statistic = max(float(shares @ hessian @ shares), 0.0)
        # A share held at 0 takes no degree of freedom.
        slopes = hessian @ shares - statistic
        held = int((slopes * slopes > 0.5 * (np.diag(hessian) - statistic)).sum())
        expected = shares @ self.groups
        residuals = (self.mixed - expected) / np.sqrt(np.diag(covariance))
        dof = min(cells - groups + held, cells - 1)
        return Fit(statistic, dof, 0.0, self.mixed, expected, residuals)

    def ancillary(self, shares: Floats, hats: Floats) -> Floats:
        """Return the (slices, directions) contrasts that are 0 for every mixture of the references.

        They are sums of the `hats`, so that no row changes them abruptly. Their noise is
        independent, with variance 1 at these shares.
        """
        hats, groups = hats - hats.mean(axis=0), len(self.groups)
        values, vectors = np.linalg.eigh(hats.T @ self.covariance(shares) @ hats)
        kept = values > 1e-9 * values[-1] + 1e-30
        white = hats @ vectors[:, kept] / np.sqrt(values[kept])
        if kept.sum() < groups:
            return white[:, :0]
        gaps = (self.groups[1:] - self.groups[0]) @ white
        contrasts = white @ np.linalg.qr(gaps.T, "complete")[0][:, groups - 1 :]
        return contrasts - self.groups[0] @ contrasts


def _size(sample: Scored) -> float:
    size, rows = sample.merged().units(), sample.rows
    if rows.cluster is not None and np.ptp(cells := sample.cells // SLICES):
        # Rows of a cluster need not share a cell, so use the cells' own design effect.
        proportions = totals_by(cells, rows.weight)
        held = proportions > 0
        terms = error_terms(rows, (np.eye(len(held))[cells] - proportions)[:, held])
        effect = ((terms**2).sum(axis=0) / proportions[held]).sum() / (held.sum() - 1)
        size = min(max(size, 1 / max(effect, 1e-300)), 1 / rows.square.sum())
    if sample.origin is not None and sample.part.any():
        # Cells cut on a part's own n references are off by about 1/n, alike in every part.
        mass = totals_by(sample.part, rows.weight)
        size = 1 / (1 / size + (totals_by(sample.part, rows.square) / (mass + 1e-300)).sum() ** 2)
    return size
