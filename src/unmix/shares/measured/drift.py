"""Can the references explain the mixed sample, and if not, how may the groups have drifted?

Rows are counted in a few cells. Whatever in the mixed sample's counts no choice of shares explains
is evidence of drift, and tells how the groups' mean scores have moved.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from unmix._checks import Floats
from unmix._compiled import compiled
from unmix.shares.measured.moments import Likelihood, Scored
from unmix.shares.measured.rows import error_terms
from unmix.shares.measured.simplex import centres, contrasts, curvature, precision

# How a group may drift. Its density is multiplied by 1 + Σ c_j He_j(z)/√j!, with z the normal score
# of a row within the group and He the Hermite polynomials: for a normal group c_1 is a shift in
# standard deviations, c_2 a change of spread and c_3 of skew. `rough` is the variance of all other
# change, in units of one row's variance, as 1/n is for n references.
#                  mean of c_1   sd of c_1, c_2, c_3   rough
_KINDS = np.array(
    [
        [0.0, 0.00, 0.00, 0.00, 0.000],  # none
        [0.5, 0.20, 0.15, 0.05, 0.000],  # weaker: towards the other groups
        [0.0, 0.50, 0.25, 0.15, 0.003],  # any way
        [0.5, 1.00, 0.70, 0.50, 0.100],  # gross
    ]
)
_NONE, _WEAKER, _ANY, _GROSS = range(4)
# The prior: (kind of one group, kind of the others, probability shared among the groups).
_PRIOR = (
    (_WEAKER, _NONE, 0.20),
    (_ANY, _NONE, 0.01),
    (_ANY, _ANY, 0.01),
    (_GROSS, _ANY, 0.002),
)
# Drift that the data do not hint at would widen every interval and rescue few. Its weight fades
# to nothing as the p-value of the best hint rises from half of this to all of it. With few
# references the hints are noisier, and the p-value counts (1 + _NOISY / references) times.
_HINT = 0.09
_NOISY = 300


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
    def ok(self) -> bool:
        """Whether the test passes at the 5% level, or cannot be made."""
        return self.pvalue is None or self.pvalue >= 0.05


@dataclass(frozen=True)
class Drift:
    """The change in the groups' mean scores, given that they have drifted."""

    probability: float
    shift: Floats  # (groups, scores)
    covariance: Floats  # (groups, groups, scores, scores)

    def applied(self, likelihood: Likelihood) -> Likelihood:
        """Return the likelihood with the groups moved."""
        return replace(likelihood, means=likelihood.means + self.shift, drift=self.covariance)


@dataclass(frozen=True)
class Counts:
    """Proportions in the cells, and the effective numbers of rows behind them."""

    mixed: Floats  # (cells,)
    size: float
    groups: Floats  # (groups, cells)
    sizes: Floats  # (groups,)

    def covariances(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return the covariances of the mixed and the groups' proportions, less the last cell.

        As in Pearson's test they are taken where the samples agree, at these shares: a cell that
        a small sample happens to miss is not known to be empty.
        """
        groups = self.groups + 0.5 / self.sizes[:, None] / self.groups.shape[1]
        _agree(groups, self.sizes, self.mixed, self.size, shares)
        table = np.vstack([shares @ groups, groups])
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


def tabulate(references: list[Scored], mixed: Scored, size: float) -> tuple[Counts, Floats]:
    """Count weighted rows, each sample's weights summing to 1; also return the cells' indicators.

    Cells that no row falls in are left out. The indicators are (old cell, kept cell).
    """
    samples = [mixed, *references]
    cells = max(int(sample.cells.max()) for sample in samples) + 1
    table = np.array([np.bincount(s.cells, s.rows.weight, cells) for s in samples])
    indicators = np.eye(cells)[:, table.any(axis=0)]
    table = table @ indicators
    sizes = np.empty(len(references))
    for k, (group, row) in enumerate(zip(references, table[1:], strict=True)):
        sizes[k] = group.merged().units()
        if group.rows.cluster is not None and row.max() < 1 - 1e-9:
            # Rows of a cluster need not share a cell: use the design effect of the cells themselves.
            terms = error_terms(group.rows, (indicators[group.cells] - row)[:, row > 0])
            effect = ((terms**2).sum(axis=0) / row[row > 0]).sum() / ((row > 0).sum() - 1)
            sizes[k] = min(max(sizes[k], 1 / max(effect, 1e-300)), 1 / group.rows.square.sum())
    return Counts(table[0], size, table[1:], sizes), indicators


def infer_drift(
    counts: Counts,
    indicators: Floats,
    references: list[Scored],
    mixed: Scored,
    means: Floats,
    shares: Floats,
    pvalue: float,
) -> Drift:
    """Weigh each way of drifting by the counts, and merge those that drift into one Gaussian."""
    groups, cells = counts.groups[:, :-1].shape
    kinds, prior = _hypotheses(groups)
    moves, spreads = _drift_moments(indicators[:, :-1], references, mixed, means)
    each = np.arange(groups)
    move, spread = moves[each, kinds], spreads[each, kinds]  # (hypotheses, groups, ...)
    table = counts.groups[:, :-1] + move[..., :cells]
    sampling, errors = counts.covariances(shares)
    errors = errors + spread[..., :cells, :cells]

    p = np.tile(shares, (len(prior), 1))
    for _ in range(3):
        covariance = sampling + np.einsum("hk,hkab->hab", p**2, errors)
        bend = curvature(table, counts.mixed[:-1], covariance)
        p = centres(bend, np.ones(groups))
    sharpness = precision(bend, p)
    log_weight = np.log(prior) - 0.5 * (
        np.einsum("hk,hkl,hl->h", p, bend, p)
        + np.linalg.slogdet(covariance)[1]
        + np.linalg.slogdet(sharpness)[1]
    )
    probability = float(
        np.exp(np.logaddexp.reduce(log_weight[1:]) - np.logaddexp.reduce(log_weight))
    )
    weight = np.exp(log_weight[1:] - np.logaddexp.reduce(log_weight[1:]))

    # Condition on the residuals, leaving out the part of them that other shares would explain.
    inverse = np.linalg.inv(covariance)
    along = contrasts(groups) @ table @ inverse
    inverse -= np.swapaxes(along, 1, 2) @ np.linalg.solve(sharpness, along)
    residual = counts.mixed[:-1] - np.einsum("hk,hka->ha", p, table)
    # One-sided tests of each group's being weaker, where no group has drifted.
    weaker = moves[:, _WEAKER, :cells]
    signs = weaker @ inverse[0] @ residual[0]
    signs /= np.sqrt(np.maximum(np.einsum("ka,ab,kb->k", weaker, inverse[0], weaker), 1e-300))
    hint = min(groups * ndtr(-signs.max()), 4 * pvalue) * (1 + _NOISY / counts.sizes.min())
    probability *= float(np.clip(2 - 2 * hint / _HINT, 0, 1))
    link = p[:, :, None, None] * spread[..., cells:, :cells]
    gain = link @ inverse[:, None]
    shift = (move[..., cells:] + np.einsum("hksa,ha->hks", gain, residual))[1:]
    mean = np.einsum("h,hks->ks", weight, shift)
    shape = (groups, means.shape[1])
    apart = (shift - mean).reshape(len(weight), -1)
    gain, link = (x[1:].reshape(len(weight), -1, cells) for x in (gain, link))
    flat = (apart.T * weight) @ apart - np.tensordot(
        gain * weight[:, None, None], link, ([0, 2], [0, 2])
    )
    merged = flat.reshape(*shape, *shape).transpose(0, 2, 1, 3).copy()
    merged[each, each] += np.einsum("h,hkst->kst", weight, spread[1:, :, cells:, cells:])
    return Drift(probability, mean, merged)


def _hypotheses(groups: int) -> tuple[np.ndarray, Floats]:
    """Return each hypothesis' kind of drift in each group, and its prior; the first is no drift."""
    kinds, prior = [np.full((1, groups), _NONE)], [[1 - sum(row[2] for row in _PRIOR)]]
    for one, others, probability in _PRIOR:
        count = 1 if one == others else groups
        kinds.append(np.where(np.eye(groups, dtype=bool)[:count], one, others))
        prior.append([probability / count] * count)
    return np.vstack(kinds), np.concatenate(prior)


def _drift_moments(
    indicators: Floats, references: list[Scored], mixed: Scored, means: Floats
) -> tuple[Floats, Floats]:
    """Return the mean and covariance of the change in (cells, scores), by group and kind."""
    # Rough change can also take a group to places where only the mixed sample has rows.
    mixed_mean, mixed_spread = _joint_moments(indicators, mixed)
    moves, spreads = [], []
    for k, group in enumerate(references):
        mean, spread = _joint_moments(indicators, group)
        z = _normal_scores(group)
        hermite = np.array([z, (z * z - 1) / 2**0.5, z * (z * z - 3) / 6**0.5])
        tilts = (hermite - (hermite @ group.rows.weight)[:, None]) * group.rows.weight
        in_cells = np.array([np.bincount(group.cells, t, len(indicators)) for t in tilts])
        tangents = np.hstack([in_cells @ indicators, tilts @ group.scores])
        toward = np.sign(tangents[0, indicators.shape[1] :] @ (means.mean(axis=0) - means[k]))
        gap = mixed_mean - mean
        rough = spread + 0.02 * (mixed_spread + np.outer(gap, gap))
        moves.append(_KINDS[:, :1] * toward * tangents[0])
        smooth = tangents.T * _KINDS[:, None, 1:4] ** 2 @ tangents
        spreads.append(smooth + _KINDS[:, 4, None, None] * rough)
    return np.array(moves), np.array(spreads)


def _joint_moments(indicators: Floats, sample: Scored) -> tuple[Floats, Floats]:
    """Return the mean and covariance of (cell indicators, scores) without forming the indicators."""
    weight, size = sample.rows.weight, len(indicators)
    weighted = sample.scores.T * weight
    cells = np.bincount(sample.cells, weight, size) @ indicators
    cross = np.array([np.bincount(sample.cells, row, size) for row in weighted]) @ indicators
    mean = np.concatenate([cells, weighted.sum(axis=1)])
    second = np.vstack(
        [np.hstack([np.diag(cells), cross.T]), np.hstack([cross, weighted @ sample.scores])]
    )
    return mean, second - np.outer(mean, mean)


def _normal_scores(group: Scored) -> Floats:
    """Return the normal score of each row's mid-rank within its part."""
    assert group.position is not None
    place = np.unique(group.position, return_inverse=True)[1]
    keys, place = np.unique(group.part * len(place) + place, return_inverse=True)
    mass, part = np.bincount(place, group.rows.weight), keys // len(place)
    totals = np.bincount(part, mass)
    rank = (np.cumsum(mass) - mass / 2 - (np.cumsum(totals) - totals)[part]) / totals[part]
    return ndtri(np.clip(rank, 1e-4, 1 - 1e-4))[place]
