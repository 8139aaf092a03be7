"""One numeric marker, with references for some of the groups.

A group with references has their distribution, of whatever shape, up to their error and to drift.
Both act on its normal scores: a shift, a stretch and a bend. A group without references is of the
family of `shapes`, on either side. Halfway between the two may lie a shoulder of equivocal rows,
which is taken for drift if it is small, and for a second peak of the other group if it is large.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from unmix._checks import Floats, Ints
from unmix.numerics.smc import Effort, Singles
from unmix.shares.constants import COMMON_SHIFT, STRETCH
from unmix.shares.mixtures import constants
from unmix.shares.mixtures.bins import Bins
from unmix.shares.mixtures.model import Tally, drift_size, shoulder, uniform_shares
from unmix.shares.mixtures.shapes import bin_masses, binned_log_likelihood, box_cox, distribution

_COMMON = 3  # parameters that do not belong to one group: the power, τ and the common shift
_PLACE_SD = 0.8  # of a group without references, where the rows run from -1 to 1
_NARROWEST = 0.25  # on that scale, the spread below which references say little of another's
_CURVATURE = 0.3  # the slope of normal scores changes by about this over one standard deviation
_SHOULDER_WIDTH = 0.12  # its logistic scale, as a part of the way between the two groups
_SCORING_STEPS = 12


def _moments(bins: Bins, tally: Tally) -> tuple[float, float]:
    """Return the mean and standard deviation of rows that are spread evenly over each bin."""
    centres = bins.centres()
    mean = tally.proportions @ centres
    squares = (centres - mean) ** 2 + np.gradient(centres) ** 2 / 12
    return float(mean), float(np.sqrt(tally.proportions @ squares))


def _normal_scores(bins: Bins, tally: Tally) -> Floats:
    """Return Φ⁻¹ of the references' distribution function at the edges, smoothed.

    They maximise the multinomial likelihood less a penalty on their second derivative, by Fisher
    scoring. Beyond the references they therefore go on in a straight line.
    """
    mean, spread = _moments(bins, tally)
    z, (observed, size) = (bins.edges - mean) / spread, tally
    identity, widths = np.eye(len(z)), np.diff(z)[:, None]
    bends = np.diff(np.diff(identity, axis=0) / widths, axis=0)
    bends /= _CURVATURE * np.sqrt((widths[1:] + widths[:-1]) / 2)
    penalty = bends.T @ bends + 1e-3 * identity
    differences = np.eye(len(z) + 1, len(z)) - np.eye(len(z) + 1, len(z), -1)
    scores = np.sign(z) * np.minimum(np.abs(z), 3 + np.log1p(np.abs(z)) / 4)
    for _ in range(_SCORING_STEPS):
        fitted = np.diff(ndtr(scores), prepend=0, append=1)
        jacobian = differences * np.exp(-scores * scores / 2) / np.sqrt(2 * np.pi)
        weighted = jacobian.T * size / np.maximum(fitted, observed / 4 + 1e-9)
        gradient = weighted @ (observed - fitted) - penalty @ (scores - z)
        step = np.linalg.solve(weighted @ jacobian + penalty, gradient)
        scores = np.maximum.accumulate(scores + np.clip(0.7 * step, -2, 2))
    return np.asarray(scores)


class _Sampled(NamedTuple):
    """The groups with references, as (groups, edges, draws) or (groups, draws)."""

    below: Singles  # the distribution function
    between: Singles  # that of the shoulder
    part: Singles  # of the rows that are in the shoulder
    nearest: Ints  # the group without references towards which it lies


class AnchoredMixture:
    """Groups that follow their references, and others, lowest first, that have one peak each."""

    def __init__(
        self,
        bins: Bins,
        mixed: Tally,
        references: list[Tally],
        groups: int,
        drift: Floats,
        sizes: Floats,
    ) -> None:
        self._sampled, self._groups, self._drift = len(references), groups, drift
        self._sizes = sizes.astype(np.float32)
        self.parameters = _COMMON + 5 * groups - 1
        self.effort = Effort(256 * groups, 1 + 2 * groups, 4)
        self._proportions = mixed.proportions.astype(np.float32)
        low, high = bins.centres()[[0, -1]]
        middle, self._reach, self._power = (low + high) / 2, float(high - low) / 2, bins.scale.power
        self._edges = ((bins.edges - middle) / self._reach).astype(np.float32)[:, None]
        scores = [_normal_scores(bins, tally) for tally in references]
        self._scores = np.array(scores, np.float32)[..., None]
        self._noise = np.array([[1 / tally.size] for tally in references], np.float32)
        found = np.array([_moments(bins, tally) for tally in references])
        found = (found - [middle, 0]) / self._reach
        self._places, self._spreads = found.astype(np.float32).T[:, :, None]
        typical = float(np.exp(np.log(self._spreads).mean()))
        self._range = max(_PLACE_SD, constants.FAR * typical)
        self._typical = (typical * max(typical, _NARROWEST)) ** 0.5

    def _sampled_groups(self, common: Singles, own: Singles, places: Singles) -> _Sampled:
        """Return the groups with references."""
        shift, stretch, bend, moved = own
        tau = drift_size(common[1], self._drift)
        square, noise = tau * tau, self._noise
        shift = np.sqrt((1 - COMMON_SHIFT) * square + noise) * shift
        z = self._scores - (shift + COMMON_SHIFT**0.5 * tau * common[2])[:, None]
        z *= np.exp(np.sqrt(STRETCH**2 * square + noise / 2) * stretch)[:, None]
        bend = np.tanh(np.sqrt(constants.BEND**2 * square + 2 * noise) * bend)
        z += bend[:, None] * (np.sqrt(z * z + 1) - 1.35)
        ways = places[:, None] - self._places
        nearest = np.abs(ways).argmin(axis=0)
        way = np.take_along_axis(ways, nearest[None], axis=0)[0]
        width = (_SHOULDER_WIDTH * np.abs(way) + 0.2 * self._spreads)[:, None]
        between = expit((self._edges - (self._places + way / 2)[:, None]) / width)
        return _Sampled(ndtr(z), between, shoulder(moved, tau, noise), self._sampled + nearest)

    def _distributions(self, theta: Singles) -> tuple[Singles, Singles, Ints, Singles]:
        """Return the weights and distribution functions of the groups and then the shoulders.

        Also return the group that each shoulder faces, and the groups' distances in sd.
        """
        first = _COMMON + self._groups - 1
        own = theta[first:].reshape(4, self._groups, -1)
        (place, spread), tails = own[:2, self._sampled :], own[2:, self._sampled :]
        places = self._range * np.sort(place, axis=0)
        spreads = self._typical * np.exp(constants.UNSAMPLED_SPREAD_LOG_SD * spread)
        power = (self._power + constants.POWER_SD * theta[0]) * self._reach
        z = box_cox(self._edges - places[:, None], power) / spreads[:, None]
        sampled = self._sampled_groups(theta[:_COMMON], own[:, : self._sampled], places)
        distances = 2 * (places[:, None] - self._places) / (spreads[:, None] + self._spreads)
        below = np.concatenate([sampled.below, distribution(z, tails), sampled.between])
        shares = uniform_shares(theta[_COMMON:first])
        moved = shares[: self._sampled] * sampled.part
        shares[: self._sampled] -= moved
        return np.concatenate([shares, moved]), below, sampled.nearest, distances

    def log_likelihood(self, theta: Singles) -> Singles:
        """Return that of the bins, times the prior's factor that keeps groups apart."""
        weights, below, _, distances = self._distributions(theta)
        apart: Singles = np.log(1 + (constants.NEAR / distances) ** 4).sum(axis=(0, 1))
        return binned_log_likelihood(self._proportions, self._sizes, weights, below) - apart

    def masses(self, theta: Singles, rng: np.random.Generator) -> tuple[Singles, Singles]:
        """Return the shares and each group's bins."""
        weights, below, nearest, _ = self._distributions(theta)
        parts = weights[self._groups :] / (weights[self._groups :] + weights[: self._sampled])
        peak = rng.random(parts.shape) < parts / (parts + constants.SECOND_PEAK)
        owners = np.where(peak, nearest, np.arange(self._sampled)[:, None])
        joint, shoulders = np.split(weights[:, None] * bin_masses(below), [self._groups])
        for owner, rows in zip(owners, shoulders, strict=True):
            joint += (owner == np.arange(self._groups)[:, None])[:, None] * rows
        shares = joint.sum(axis=1)
        return shares, joint / shares[:, None]
