"""A marker that changes with a covariate within a group, as titres wane with age.

As with drift, a group's normal scores z are taken to shift, here by δ = γ'x. That multiplies its
density by exp(δz - δ²/2). A working mixture with these densities is fitted to the mixed rows, in
which a shift moves a whole group and a change of share does not. Terms that show a shift are kept,
and what they do to the mean results is taken off the results.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit, ndtri

from unmix._checks import Floats, Ints
from unmix.data.dataset import Dataset
from unmix.data.rows import Rows, error_terms, sums_by, totals_by
from unmix.scores.reading import margins, softmax
from unmix.shares.analysis import Analysis, Members
from unmix.shares.structure.regression import constants
from unmix.shares.structure.regression.quasi import Point, group_contrasts
from unmix.shares.structure.regression.variance import effective_rows

_LEAST_VALUES = 10  # a marker with fewer distinct values cannot show a shift
_MOST_ROWS = 50_000  # more would only resolve shifts below SPURIOUS_SHIFT
_TAIL, _RIGID = 1e-4, 1e9
_LEVELS = np.linspace(-3, 3, 61)
_GRID = np.linspace(-3, 3, 25)  # of δ
_TOLERANCE, _MOST_STEPS = 0.02, 30


@dataclass(frozen=True)
class NormalScores:
    """Each group's normal scores along the marker or, with several, along its log odds."""

    on_marker: bool
    tables: list[tuple[Floats, Floats]]  # places on a group's axis, and their normal scores
    variances: list[float]  # of the scores, which ties make less than 1

    @classmethod
    def of(cls, dataset: Dataset, members: list[Members]) -> NormalScores:
        """Rank each group's members. Tied rows get the mean of the scores that they span."""
        found = cls(len(dataset.markers) == 1 and not dataset.batches, [], [])
        for group, (rows, logits) in enumerate(members):
            places, codes = np.unique(found._axis(rows.values, logits, group), return_inverse=True)
            mass = totals_by(codes, rows.weight) / rows.weight.sum()
            below = np.append(0, mass.cumsum()).clip(_TAIL, 1 - _TAIL)
            edges, spans = ndtri(below), np.diff(below)
            means = -np.diff(np.exp(-(edges**2) / 2)) / np.sqrt(2 * np.pi) / (spans + 1e-300)
            scores = np.where(spans > 1e-9, means, edges[1:])
            found.tables.append((places, scores))
            found.variances.append(float(mass @ scores**2))
        return found

    def _axis(self, values: Floats, logits: Floats, group: int) -> Floats:
        return values[:, 0] if self.on_marker else margins(logits, np.full(len(logits), group))

    def at(self, values: Floats, logits: Floats) -> Floats:
        """Return the (groups, rows) normal scores of rows."""
        axes = (self._axis(values, logits, group) for group in range(len(self.tables)))
        return np.array([np.interp(a, *table) for a, table in zip(axes, self.tables, strict=True)])


@dataclass(frozen=True)
class _Mixture:
    """The working model. A parameter acts on one group's log share, or on its δ.

    Each group also has a shift and a stretch that are the same for all rows, to take up drift.
    """

    rows: Rows  # whose weights are what each is worth
    log_shares: Floats  # (groups, rows), of the pilot fit
    logits: Floats  # (groups, rows)
    z: Floats  # (groups, rows)
    variance: Floats  # (groups, 1): of z
    dense: Floats  # (columns, rows)
    precision: Floats  # of their coefficients
    x: Floats  # (terms, rows), standardised
    rigidity: float = 4  # the prior precision of the common shifts and stretches

    @cached_property
    def _contrasts(self) -> Floats:
        return group_contrasts(len(self.z))

    def _split(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        groups, first = len(self.z), (len(self.z) - 1) * len(self.dense)
        common, slopes = theta[first : first + 2 * groups], theta[first + 2 * groups :]
        return theta[:first].reshape(groups - 1, -1), common.reshape(2, -1, 1), slopes

    def state(self, theta: Floats, pairs: Ints) -> tuple[float, Floats, Floats, Floats]:
        """Return the log likelihood, and the rows' shares, memberships and δ."""
        beta, (shift, stretch), slopes = self._split(theta)
        shares = softmax((self.log_shares + self._contrasts.T @ (beta @ self.dense)).T).T
        gamma = np.zeros((len(self.z), len(self.x)))
        gamma[tuple(pairs.T)] = slopes
        delta = shift + gamma @ self.x
        logs = self.logits + (self.z**2 - ((self.z - delta) * np.exp(-stretch)) ** 2) / 2
        logs += (1 - self.variance) * delta**2 / 2 - self.variance * stretch
        top = logs.max(axis=0)
        joint = (shares + 1e-300) * np.exp(logs - top)
        total = joint.sum(axis=0)
        return float((np.log(total) + top) @ self.rows.weight), shares, joint / total, delta

    def scores(self, theta: Floats, pairs: Ints) -> Floats:
        """Return the (parameters, rows) derivatives of the rows' log likelihoods."""
        _, shares, members, delta = self.state(theta, pairs)
        narrowing = np.exp(-2 * self._split(theta)[1][1])
        shift = members * (self.z - delta) * narrowing
        stretch = shift * (self.z - delta) - members * self.variance
        shift += members * (1 - self.variance) * delta
        slopes = (self._contrasts @ (members - shares))[:, None] * self.dense
        return np.vstack([*slopes, shift, stretch, shift[pairs[:, 0]] * self.x[pairs[:, 1]]])

    def fit(self, pairs: Ints, start: Floats, steps: int) -> tuple[Floats, Floats]:
        """Return the mode and its covariance, by the method of Berndt, Hall, Hall and Hausman."""
        groups, weight = len(self.z), self.rows.weight
        slopes = np.full(len(pairs), constants.SHIFT_SCALE**-2 / 4)
        prior = np.concatenate(
            [np.tile(self.precision, groups - 1), np.full(2 * groups, self.rigidity), slopes]
        )
        theta = np.pad(start, (0, len(prior) - len(start)))

        def height(at: Floats) -> float:
            return self.state(at, pairs)[0] - at**2 @ prior / 2

        for _ in range(steps):
            scores = self.scores(theta, pairs)
            covariance = np.linalg.inv((scores * weight) @ scores.T + np.diag(prior))
            gradient = scores @ weight - prior * theta
            step, before = covariance @ gradient, height(theta)
            if step @ gradient < _TOLERANCE:
                break
            step /= max(np.abs(step).max(), 1)
            while not height(theta + step) >= before and np.abs(step).max() > 1e-6:
                step /= 2
            theta = theta + step
        if self.rows.cluster is not None:
            terms = error_terms(self.rows, scores.T) @ covariance
            effect = np.sqrt(((terms**2).sum(axis=0) / np.diag(covariance)).clip(1))
            covariance = covariance * np.outer(effect, effect)
        return theta, covariance


@dataclass(frozen=True)
class Shifts:
    """The shifts that the data show."""

    scores: NormalScores
    pairs: Ints  # (shifts, 2): a group, and a column of the model matrix
    slopes: Floats  # γ, for a unit of that column
    covariance: Floats
    centres: Floats  # the column's mean in that group
    effects: Floats  # (groups, results, _GRID): a group's mean results at each δ

    def deltas(self, dense: Floats) -> Floats:
        """Return the (groups, rows) shifts from each group's average."""
        moves = self.slopes[:, None] * (dense[self.pairs[:, 1]] - self.centres[:, None])
        return np.eye(len(self.effects))[:, self.pairs[:, 0]] @ moves

    def log_tilts(self, dense: Floats, values: Floats, logits: Floats) -> Floats:
        """Return what the shifts add to the (rows, groups) log densities."""
        delta = self.deltas(dense)
        return (delta * self.scores.at(values, logits) - delta**2 / 2).T

    def offsets(self, dense: Floats, weight: Floats) -> Floats:
        """Return how far each group's (groups, results, rows) mean results are from its average.

        `weight` holds each group's weights of the rows.
        """
        pairs = zip(self.deltas(dense), self.effects, strict=True)
        found = np.array(
            [[np.interp(delta, _GRID, e) for e in effects] for delta, effects in pairs]
        )
        return found - found @ (weight / weight.sum(axis=1, keepdims=True))[..., None]


def can_show_shifts(dataset: Dataset) -> bool:
    """Tell whether the markers are fine enough."""
    return not dataset.categorical.all() and len(np.unique(dataset.mixed.values)) >= _LEAST_VALUES


def find_shifts(
    analysis: Analysis, mode: Point, columns: list[int], part: Ints | None
) -> Shifts | None:
    """Return the shifts with some `columns` of the model matrix, if any is likelier than not.

    Each `part` of the rows has its own densities, so only differences within a part can show one.
    """
    likelihood, mixed = mode.likelihood, analysis.dataset.mixed
    used = np.arange(len(mixed))
    if len(used) > _MOST_ROWS:
        used = analysis.settings.generator("shifts").choice(used, _MOST_ROWS, replace=False)
    rows, logits = effective_rows(mixed.take(used)), analysis.reading.by_row().logits[used]
    dense = likelihood.matrix.dense[:, used]
    mass = rows.weight / rows.weight.sum()
    x = dense[columns] - dense[columns] @ mass[:, None]
    spread = np.sqrt(x**2 @ mass) + 1e-12
    if part is not None:
        means = sums_by(part[used], (x * mass).T) / (totals_by(part[used], mass)[:, None] + 1e-300)
        x -= means[part[used]].T
    logs = np.log(mode.shares[:, used] + 1e-300)
    precision = mode.precision[: len(dense)]

    def mixture(members: list[Members]) -> tuple[NormalScores, _Mixture]:
        scores = NormalScores.of(analysis.dataset, members)
        z, variance = scores.at(rows.values, logits), np.array(scores.variances)[:, None]
        terms = x / spread[:, None]
        return scores, _Mixture(rows, logs, logits.T.copy(), z, variance, dense, precision, terms)

    # The test ranks the mixed rows by membership. Only then are the scores normal under the very
    # densities that the logits imply, whose flaws would otherwise pass for shifts.
    chances = softmax(logits + logs.T).T + 1e-100
    scores, model = mixture([Members(rows.scaled(chance), logits) for chance in chances])
    # Where a term changes the shares, a flaw in the groups' densities looks like a shift.
    effects = group_contrasts(len(logs)).T @ mode.beta[:, columns] * spread
    spurious = constants.SPURIOUS_SHIFT**2 + (constants.LEAKAGE * np.ptp(effects, axis=0)) ** 2
    pairs = np.argwhere(np.ones((len(logs), len(columns))))
    start, _ = model.fit(pairs[:0], np.zeros(0), _MOST_STEPS)
    theta, covariance = model.fit(pairs, start, 2)
    slopes, noise = theta[len(start) :], np.diag(covariance)[len(start) :]
    noise = noise + spurious[pairs[:, 1]]
    wide = noise + constants.SHIFT_SCALE**2
    log_factor = (slopes**2 * (1 / noise - 1 / wide) - np.log(wide / noise)) / 2
    shown = pairs[log_factor + logit(constants.SHIFT_CHANCE) > 0]
    if not len(shown):
        return None
    # A term that moves one group may move the others, by less than can be seen.
    chosen = np.isin(pairs[:, 1], shown[:, 1])
    pairs, tested = pairs[chosen], slopes[chosen]
    # A real shift blurs the mixed rows' groups, so its size is taken from the references' ranks.
    # How far the two fits differ counts as error.
    groups = analysis.members()
    if all(len(each.rows) for each in groups):
        # These ranks do not quite normalise the densities, which a common shift would exploit.
        scores, model = mixture(groups)
        model, start = replace(model, rigidity=_RIGID), np.zeros_like(start)
    theta, covariance = model.fit(pairs, start, _MOST_STEPS)
    doubt = theta[len(start) :] - tested
    _, _, members, delta = model.state(theta, pairs)
    weight = members * rows.weight + 1e-300
    weight /= weight.sum(axis=1, keepdims=True)
    delta -= (delta * weight).sum(axis=1, keepdims=True)
    kept = covariance[len(start) :, len(start) :] + np.diag(spurious[pairs[:, 1]])
    kept += np.outer(doubt, doubt) / 4
    unit, places = spread[pairs[:, 1]], np.array(columns)[pairs[:, 1]]
    return Shifts(
        scores,
        np.column_stack([pairs[:, 0], places]),
        theta[len(start) :] / unit,
        kept / np.outer(unit, unit),
        (dense[places] * weight[pairs[:, 0]]).sum(axis=1),
        np.array(
            [
                _effects(*each, likelihood.results[:, used])
                for each in zip(model.z, delta, weight, strict=True)
            ]
        ),
    )


def _effects(z: Floats, delta: Floats, weight: Floats, results: Floats) -> Floats:
    """Return a group's (results, _GRID) mean results, from its weighted rows and their own δ."""
    slot = _LEVELS.searchsorted(z)
    mass = totals_by(slot, weight) + 1e-300
    at, means = totals_by(slot, weight * z) / mass, sums_by(slot, (results * weight).T)
    # The rows are a mixture over their shifts, whose tilt each bin must first be freed from.
    own = totals_by(_GRID[:-1].searchsorted(delta - np.diff(_GRID)[0] / 2), weight, len(_GRID))
    tilts = np.exp(at[:, None] * _GRID - _GRID**2 / 2)
    tilts /= (tilts @ own)[:, None]
    return means.T @ tilts / (mass @ tilts)
