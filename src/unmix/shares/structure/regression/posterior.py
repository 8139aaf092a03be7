"""The posterior of the coefficients, by Laplace's method nested in draws of the confusion matrix.

Shares that vary much say something of the test itself: its mean result cannot pass what either
group gives. So each draw of C is weighted by the height of its mode. The profile is used, and not
the integral, which under wide priors would favour a poor test merely for having many terms.
Modes are found at a few nodes, and carried to the draws near each by a Taylor series.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows, sums_by, totals_by
from unmix.shares.structure.regression import constants, variance
from unmix.shares.structure.regression.quasi import (
    Point,
    Profile,
    QuasiLikelihood,
    group_contrasts,
    shares_at,
)

_ROUNDS, _NODES, _LLOYD_STEPS = 5, 16, 4
# The weights are tempered to leave this part of the draws. That also limits how far a formula
# that is a little wrong can move the groups from their references.
_LEAST_EFFECTIVE = 1 / 12
_LEAST_GAIN = 0.3
_SCALES = np.geomspace(0.01, 20, 48)  # of a penalised block
# Directions in which a log odds has this error are not taken as normal.
_WEAK, _MOST_AXES = 0.4, 8
_STEPS = np.array([-3, -1.5, -0.5, 0.5, 1.5, 3])


@dataclass(frozen=True)
class Pilot:
    """The mode at a central confusion matrix, with the penalties and the dispersion learnt."""

    profile: Profile
    blocks: list[Ints]
    scales: Floats  # the blocks' standard deviations

    @property
    def mode(self) -> Point:
        """The mode."""
        return self.profile.mode

    @classmethod
    def of(
        cls,
        likelihood: QuasiLikelihood,
        rows: Rows,
        confusion: Floats,
        precision: Floats,
        blocks: list[Ints],
    ) -> Pilot:
        """Update the mode, the penalties and the central matrix in turn."""
        beta = np.zeros((confusion.shape[1] - 1, len(precision)))
        scales, centre = np.full(len(blocks), constants.PENALISED_SCALE), _median(confusion)
        for step in range(_ROUNDS):
            precision = precision.copy()
            for block, scale in zip(blocks, scales, strict=True):
                precision[block] = scale**-2
            mode = Point(likelihood, centre, precision, beta).maximised()
            if not step:
                likelihood = replace(likelihood, size=likelihood.size / _design_effect(mode, rows))
                mode = Point(likelihood, centre, precision, mode.beta).maximised()
            found, beta = cls(Profile.of(mode), blocks, scales), mode.beta
            scales = np.array([_scale(mode, block) for block in blocks])
            centre = (centre + _median(confusion, _weights(found.profile.heights(confusion)))) / 2
        return found

    def refit(self, confusion: Floats) -> Profile:
        """Return the profile at another matrix.

        A poorer test needs larger effects to explain the same results, so the learnt variances
        are scaled with the test's gain.
        """
        mode, precision = self.mode, self.mode.precision.copy()
        gains = [abs(np.linalg.det(each)) + 1e-300 for each in (confusion, mode.confusion)]
        gain = np.clip((gains[0] / gains[1]) ** (1 / len(mode.beta)), _LEAST_GAIN, 1 / _LEAST_GAIN)
        for block in self.blocks:
            precision[block] *= gain**2
        guesses = (mode.beta, self.profile.modes(confusion[None])[0])
        starts = [Point(mode.likelihood, confusion, precision, beta) for beta in guesses]
        return Profile.of(max(starts, key=lambda start: start.value).maximised())


def _median(confusion: Floats, weights: Floats | None = None) -> Floats:
    weights = np.ones(len(confusion)) if weights is None else weights
    found = np.quantile(confusion, 0.5, axis=0, weights=weights, method="inverted_cdf")
    return found + (1 - found.sum(axis=1, keepdims=True)) / len(found)


def _design_effect(mode: Point, rows: Rows) -> float:
    """Return the mean design effect of the coefficients (Rao and Scott 1984)."""
    if rows.cluster is None:
        return variance.dispersion(mode, rows.weight)
    informed = np.trace(variance.whitened(mode, mode.information))
    return float((np.trace(variance.score_covariance(mode, rows)) + 0.01) / (informed + 0.01))


def _scale(mode: Point, block: Ints) -> float:
    """Return the root of a block's posterior mean variance, in the normal model at the mode.

    Unlike a maximum, this never shrinks a smooth to a line with no allowance for a curve.
    """
    places = (np.arange(len(mode.beta))[:, None] * mode.beta.shape[1] + block).ravel()
    covariance = mode.solve(np.eye(mode.beta.size)[:, places])[places]
    values, vectors = np.linalg.eigh(covariance)
    information = (1 / values - mode.precision[block[0]]).clip(0)
    score, spread = mode.beta.ravel()[places] @ vectors / values, _SCALES[:, None] ** 2
    terms = score**2 * spread / (1 + information * spread) - np.log1p(information * spread)
    logs = terms.sum(axis=1) / 2 + np.log(_SCALES) - _SCALES / constants.PENALISED_SCALE
    return float(np.sqrt(softmax(logs) @ _SCALES**2))


def _weights(logs: Floats, least: float = _LEAST_EFFECTIVE) -> Floats:
    """Return weights that sum to 1, tempered until the `least` part of them is effective."""

    def surplus(power: float) -> float:
        weights = np.exp(np.exp(power) * (logs - logs.max()))
        return float(weights.sum() ** 2 / (weights @ weights) - least * len(logs))

    return softmax(logs if surplus(0) >= 0 else np.exp(brentq(surplus, -40, 0, xtol=1e-3)) * logs)


def _nodes(confusion: Floats, weights: Floats) -> tuple[Floats, Ints]:
    """Return a few matrices that stand for weighted draws, by k-means, and each draw's nearest."""
    points = confusion.reshape(len(confusion), -1)
    centres = [weights @ points]
    distances = ((points - centres[0]) ** 2).sum(axis=1)
    while len(centres) < _NODES and distances.max() > 1e-12:
        centres.append(points[(weights * distances).argmax()])
        distances = np.minimum(distances, ((points - centres[-1]) ** 2).sum(axis=1))
    nodes = np.array(centres)
    for _ in range(_LLOYD_STEPS):
        nearest = ((nodes**2).sum(axis=1) - 2 * points @ nodes.T).argmin(axis=1)
        nearest = np.unique(nearest, return_inverse=True)[1]
        nodes = sums_by(nearest, points * weights[:, None]) / totals_by(nearest, weights)[:, None]
    return nodes.reshape(-1, *confusion.shape[1:]), nearest


def draw_coefficients(
    pilot: Pilot, confusion: Floats, sandwich: Floats, clustered: bool, rng: np.random.Generator
) -> Floats:
    """Return (draws, groups - 1, columns) coefficients.

    `sandwich` is their covariance given C, in units of the pilot's posterior covariance.
    """
    power = 1 / max(np.linalg.eigvalsh(sandwich)[-1], 1) if clustered else 1.0
    rough = _weights(power * pilot.profile.heights(confusion), 3 * _LEAST_EFFECTIVE)
    nodes, nearest = _nodes(confusion, rough + 0.01 / len(rough))
    root = variance.spectral(sandwich, lambda values: np.sqrt(values.clip(0)))
    weak, heights = _weak_predictors(pilot.mode), np.empty(len(confusion))
    local = []
    for place, node in enumerate(nodes):
        profile, near = pilot.refit(node), nearest == place
        heights[near] = profile.heights(confusion[near])
        local.append(
            (profile.mode.value, profile.modes(confusion[near]), _Shape.of(profile.mode, weak))
        )
    # A series that is taken far from its node must not promise more than any node has shown.
    heights = heights.clip(max=max(height for height, _, _ in local) + 1 / power)
    # Systematic resampling, of antithetic pairs.
    order, pairs = np.argsort(nearest, kind="stable"), len(confusion)
    below = _weights(power * heights)[order].cumsum()
    counts = np.diff(np.floor(below * pairs + 0.5), prepend=0).astype(np.intp)
    draws = []
    for place, (_, modes, shape) in enumerate(local):
        modes = np.repeat(modes, counts[nearest[order] == place], axis=0)
        normal = rng.standard_normal((len(modes), len(root))) @ root
        deviations = shape.deviations(np.vstack([normal, -normal]))
        draws += list(modes + deviations.reshape(2, *modes.shape))
    return rng.permutation(np.concatenate(draws))


def _weak_predictors(mode: Point) -> Floats:
    """Return, as columns, the log odds of extreme rows that are least known given each other."""
    matrix, groups = mode.likelihood.matrix, len(mode.shares)
    ends = [f(each, axis=1) for each in (matrix.dense, mode.shares) for f in (np.argmin, np.argmax)]
    rows = np.pad(matrix.dense[:, np.concatenate(ends)], ((0, matrix.levels), (0, 0)))
    candidates = np.kron(2 * group_contrasts(groups)[:, : 1 if groups == 2 else None], rows)
    left, chosen = mode.whiten @ candidates, list[int]()
    while len(chosen) < _MOST_AXES:
        errors = np.linalg.norm(left, axis=0)
        if errors.max() < _WEAK / 3:  # at another node it may be weaker
            break
        chosen.append(int(errors.argmax()))
        axis = left[:, chosen[-1]] / errors.max()
        left = left - np.outer(axis, axis @ left)
    return np.asarray(candidates[:, chosen], dtype=np.float64)


@dataclass(frozen=True)
class _Shape:
    """A posterior about its mode: normal, but for some axes along which its signed root is.

    Where a share may be 0, the posterior of its log odds is flat on one side and steep on the
    other, and a normal law would reach far up the steep side (Hauck and Donner 1977).
    """

    whiten: Floats
    axes: Floats  # (coefficients, axes), orthonormal once whitened
    signed_roots: Floats  # (axes, steps)

    @classmethod
    def of(cls, mode: Point, weak: Floats) -> _Shape:
        axes, errors = np.linalg.qr(mode.whiten @ weak)
        axes = axes[:, np.abs(np.diag(errors)) > _WEAK]
        moves = axes.T @ mode.whiten
        likelihood, drops = mode.likelihood, []
        for move in moves.reshape(-1, *mode.beta.shape):
            slope = likelihood.matrix.times(move)
            for step in _STEPS:
                mean = likelihood.through(mode.confusion, shares_at(mode.predictors + step * slope))
                penalty = ((mode.beta + step * move) ** 2 @ mode.precision).sum() / 2
                drops.append(mode.value - likelihood.value(mean) + penalty)
        roots = np.sqrt(2 * np.reshape(drops, (-1, len(_STEPS))).clip(0))
        roots = np.maximum(roots, np.abs(_STEPS) / 3) * np.sign(_STEPS)
        return cls(mode.whiten, axes, np.maximum.accumulate(roots, axis=1))

    def deviations(self, normal: Floats) -> Floats:
        """Map (draws, coefficients) normal scores to deviations from the mode."""
        along = normal @ self.axes
        moved = np.empty_like(along)
        for j, roots in enumerate(self.signed_roots):
            at, steps = ([100 * each[0], *each, 100 * each[-1]] for each in (roots, _STEPS))
            moved[:, j] = np.interp(along[:, j], at, steps)
        white = normal + (moved - along) @ self.axes.T
        return white @ self.whiten
