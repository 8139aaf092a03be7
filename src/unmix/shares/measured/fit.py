"""The test of fit: rows counted in a few cells, against the best mixture of the references."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from unmix._checks import Floats, Ints
from unmix._compiled import compiled
from unmix.data.rows import error_terms, totals_by
from unmix.shares.measured.moments import Scored
from unmix.shares.measured.simplex import centres, curvature


@dataclass(frozen=True)
class Fit:
    """Whether the references can explain the mixed sample.

    Attributes
    ----------
    pvalue : float or None
        Of a minimum chi-square test that counts the references' own noise. None where the shares
        use up every degree of freedom, as with a binary marker.
    statistic : float
        The chi-square.
    dof : int
        Its degrees of freedom.
    drift_probability : float
        The weight that the answer gives to the groups having drifted from their references.
    observed, expected : ndarray
        The mixed sample's proportion in each cell of the test, and the fitted mixture's.
    residuals : ndarray
        Their differences, in standard errors.
    edges : ndarray or None
        With one numeric marker and no batches, the values that part the cells.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 500))
    >>> unmix.estimate(z[0] + 2, {"a": z[1], "b": z[2] + 4}).fit.ok
    False
    """

    pvalue: float | None
    statistic: float
    dof: int
    drift_probability: float
    observed: Floats
    expected: Floats
    residuals: Floats
    edges: Floats | None = None

    @property
    def chance(self) -> float:
        """The part of the chi-square that chance alone would give."""
        return 1.0 if self.statistic <= self.dof else self.dof / self.statistic

    @property
    def ok(self) -> bool:
        """Whether the test passes at the 5% level, or cannot be made."""
        return self.pvalue is None or self.pvalue >= 0.05


@dataclass(frozen=True)
class Counts:
    """Proportions in the cells, and the effective numbers of rows behind them."""

    mixed: Floats  # (cells,)
    size: float
    groups: Floats  # (groups, cells)
    sizes: Floats  # (groups,)
    indicators: Floats  # (every cell, cells): those that no row falls in are left out

    def covariances(self, shares: Floats, chance: float = 1.0) -> tuple[Floats, Floats]:
        """Return the covariances of the mixed and the groups' proportions, less the last cell.

        As in Pearson's test they are taken where the samples agree, at these shares: a cell that
        a small sample happens to miss is not known to be empty. If only a part `chance` of the
        samples' disagreement is noise, they move only that part of the way.
        """
        groups = self.groups + 0.5 / self.sizes[:, None] / self.groups.shape[1]
        apart = np.vstack([self.mixed, groups])
        _agree(groups, self.sizes, self.mixed, self.size, shares)
        table = chance * np.vstack([shares @ groups, groups]) + (1 - chance) * apart
        table = (table / table.sum(axis=1, keepdims=True))[:, :-1]
        matrices = table[:, :, None] * (np.eye(table.shape[1]) - table[:, None, :])
        return matrices[0] / self.size, matrices[1:] / self.sizes[:, None, None]


@compiled
def _agree(groups: Floats, sizes: Floats, mixed: Floats, size: float, shares: Floats) -> None:
    """Move the groups' proportions to their likeliest values given the shares and the mixed rows.

    In each cell, f_k becomes f_k / (1 - λ p_k / n_k), where λ makes their mixture y / (1 + λ / m).
    """
    reach = np.inf
    for k in range(len(sizes)):
        reach = min(reach, sizes[k] / shares[k])
    for cell in range(len(mixed)):
        low, high = -size, reach
        while high - low > 1e-9 * (reach - low) and high - low > 1e-13 * (reach + size):
            pull, mixture = (low + high) / 2, 0.0
            for k in range(len(sizes)):
                mixture += shares[k] * groups[k, cell] / (1 - pull * shares[k] / sizes[k])
            low, high = (pull, high) if mixture * (1 + pull / size) < mixed[cell] else (low, pull)
        for k in range(len(sizes)):
            groups[k, cell] /= 1 - low * shares[k] / sizes[k]


def check_fit(counts: Counts, shares: Floats) -> Fit:
    """Test the fit, starting from rough shares."""
    groups, cells = counts.groups.shape
    if cells <= groups:
        return Fit(None, 0.0, 0, 0.0, counts.mixed, shares @ counts.groups, np.zeros(cells))
    for _ in range(2):
        mixed, references = counts.covariances(shares)
        covariance = mixed + np.einsum("k,kab->ab", shares**2, references)
        bend = curvature(counts.groups[:, :-1], counts.mixed[:-1], covariance)
        shares = centres(bend[None], np.full(groups, 1e-4))[0]
    statistic = max(float(shares @ bend @ shares), 0.0)
    # A share held at 0 takes no degree of freedom.
    slopes = bend @ shares - statistic
    dof = cells - groups + int((slopes * slopes > 0.5 * (np.diag(bend) - statistic)).sum())
    dof = min(dof, cells - 1)
    expected = shares @ counts.groups
    errors = np.sqrt(np.append(np.diag(covariance), covariance.sum()))
    residuals = (counts.mixed - expected) / errors
    return Fit(
        float(chdtrc(dof, statistic)), statistic, dof, 0.0, counts.mixed, expected, residuals
    )


def outlying_samples(counts: Counts, mixed: Scored, sample: Ints, sizes: Floats) -> Ints:
    """Return the samples that the references fit badly, and far worse than they fit the others.

    The statistic takes cells as independent, which is quick and near enough to pick samples out.
    """
    (groups, cells), every = counts.groups.shape, len(counts.indicators)
    if cells <= groups or len(sizes) < 2:
        return np.zeros(0, dtype=np.intp)
    table = totals_by(sample * every + mixed.cells, mixed.rows.weight, len(sizes) * every)
    table = table.reshape(-1, every) @ counts.indicators
    gaps = counts.groups - table[:, None]
    shares = np.full((len(sizes), groups), 1 / groups)
    for _ in range(2):
        likely = (table + shares @ counts.groups) / 2 + 1 / sizes[:, None]
        variance = likely / sizes[:, None] + shares**2 / counts.sizes @ (
            counts.groups + 1 / counts.sizes[:, None]
        )
        bend = gaps / variance[:, None] @ np.swapaxes(gaps, 1, 2)
        shares = centres(bend, np.full(groups, 0.1))
    statistic, dof = np.einsum("jk,jkl,jl->j", shares, bend, shares), cells - groups
    excess = np.maximum(statistic - dof, 0) / np.minimum(sizes, counts.sizes.min())
    usual = np.sort(excess)[(len(excess) - 1) // 2]
    suspect = (chdtrc(dof, statistic) < 0.02 / len(sizes)) & (excess > 5 * usual)
    return np.flatnonzero(suspect)


def tabulate(references: list[Scored], mixed: Scored) -> Counts:
    """Count weighted rows, each sample's weights summing to 1."""
    samples = [mixed, *references]
    cells = max(int(sample.cells.max()) for sample in samples) + 1
    table = np.array([totals_by(s.cells, s.rows.weight, cells) for s in samples])
    indicators = np.eye(cells)[:, table.any(axis=0)]
    table = table @ indicators
    sizes = np.empty(len(samples))
    for k, (group, row) in enumerate(zip(samples, table, strict=True)):
        sizes[k] = group.merged().units()
        if group.rows.cluster is not None and row.max() < 1 - 1e-9:
            # Rows of a cluster need not share a cell, so use the cells' own design effect.
            terms = error_terms(group.rows, (indicators[group.cells] - row)[:, row > 0])
            effect = ((terms**2).sum(axis=0) / row[row > 0]).sum() / ((row > 0).sum() - 1)
            sizes[k] = min(max(sizes[k], 1 / max(effect, 1e-300)), 1 / group.rows.square.sum())
        if group.origin is not None and group.part.any():
            # Cells cut on a part's own n references are off by about 1/n, alike in every part.
            held = totals_by(group.part, group.rows.weight)
            sizes[k] = 1 / (
                1 / sizes[k] + (totals_by(group.part, group.rows.square) / held).sum() ** 2
            )
    return Counts(table[0], sizes[0], table[1:], sizes[1:], indicators)
