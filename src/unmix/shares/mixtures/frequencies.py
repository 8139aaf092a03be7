"""One group without references, of no assumed shape, beside groups that have them.

Its frequencies over the cells are logistic-normal about the references' average, with a spread
that is learnt. The rows that the references cannot account for give a lower bound of its share. The
share is near that bound if, over several cells, the mixed sample keeps the references' proportions,
for the group is then likely to be absent there.
"""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.numerics.smc import Effort, Singles
from unmix.shares.mixtures import constants
from unmix.shares.mixtures.model import Tally, drift_size, shoulder, uniform_shares

_COMMON = 3  # parameters that belong to no group or cell: τ, and the spread and trend of the logits
_EVEN = 0.6  # the weight of equal frequencies beside the references', at the prior's centre
_UNSEEN = 0.5  # rows that a cell may happen to lack


class FrequencyMixture:
    """The mixed sample's cells, normal on the scale of square roots about those of the mixture.

    `novelty` is each cell's normal score among references along the direction in which the mixed
    rows differ from them, or 0 for cells that have no order.
    """

    def __init__(
        self, mixed: Tally, references: list[Tally], novelty: Floats, drift: Floats
    ) -> None:
        self._sampled, self._drift, self._size = len(references), drift, mixed.size
        self.parameters = _COMMON + 3 * len(references) + len(novelty)
        self.effort = Effort(768, 8 + self.parameters // 3, 3)
        self._observed = mixed.proportions.astype(np.float32)[:, None]
        self._novelty = novelty.astype(np.float32)[:, None]
        self._references = np.array([t.proportions for t in references], np.float32)[..., None]
        self._noise = np.array([1 / t.size for t in references], np.float32)[:, None, None]
        self._centre = np.log(self._references.mean(axis=0) + _EVEN / len(novelty))
        self._ordered = bool(novelty.any())
        self._spread = constants.SCORE_SPREAD if self._ordered else constants.CATEGORY_SPREAD

    def _frequencies(self, theta: Singles) -> tuple[Singles, Singles, Singles]:
        """Return the shares, every group's frequencies, and the variances of the references'."""
        shares, shifts, moved, cells = np.split(theta[_COMMON:], self._sampled * np.arange(1, 4))
        tau = drift_size(theta[0], self._drift)
        spread, trend = np.exp(constants.CELL_LOG_SD * theta[1:_COMMON])
        logs = self._centre + self._spread * spread * cells
        logs += constants.NOVELTY_TREND * trend * self._novelty
        # Novelty was learnt from the mixed rows, so it points whichever way a group has drifted:
        # the shift along it is the length of one in about two directions.
        shifts = tau * np.sqrt(shifts * shifts + 1)
        tilted = self._references * np.exp(shifts[:, None] * self._novelty)
        frequencies = np.concatenate([tilted, np.exp(logs - logs.max(axis=0))[None]])
        frequencies /= frequencies.sum(axis=1, keepdims=True)
        if self._ordered:
            halfway = np.sqrt((frequencies[:-1] + _UNSEEN * self._noise) * frequencies[-1])
            halfway /= halfway.sum(axis=1, keepdims=True)
            part = shoulder(moved, tau, self._noise[..., 0])[:, None]
            frequencies[:-1] += part * (halfway - frequencies[:-1])
        noise = self._noise + constants.CELL_DRIFT * (tau * tau)[:, None]
        variances = noise * (frequencies[:-1] + _UNSEEN * np.minimum(noise, 0.01))
        return uniform_shares(shares), frequencies, variances

    def _moments(
        self, shares: Singles, frequencies: Singles, variances: Singles
    ) -> tuple[Singles, Singles]:
        """Return the mixture's cells, and the variances that the references' errors give them."""
        return (
            np.einsum("kn,kcn->cn", shares, frequencies),
            np.einsum("kn,kcn->cn", shares[:-1] ** 2, variances),
        )

    def log_likelihood(self, theta: Singles) -> Singles:
        """Return that of the cells, with the errors of the references integrated out."""
        expected, variance = self._moments(*self._frequencies(theta))
        floor = 0.375 / self._size  # Anscombe's
        roots = np.sqrt(self._observed + floor), np.sqrt(expected + floor)
        spread = 0.25 / self._size + variance / (roots[0] + roots[1]) ** 2
        logs: Singles = -0.5 * ((roots[0] - roots[1]) ** 2 / spread + np.log(spread)).sum(axis=0)
        return logs

    def masses(self, theta: Singles, rng: np.random.Generator) -> tuple[Singles, Singles]:
        """Return the shares and frequencies, with the references' errors drawn given the rows."""
        shares, frequencies, variances = self._frequencies(theta)
        expected, variance = self._moments(shares, frequencies, variances)
        sampling = (expected + self._observed) / (2 * self._size) + 1e-12
        errors = np.sqrt(variances) * rng.standard_normal(variances.shape, np.float32)
        residual = self._observed - expected - np.einsum("kn,kcn->cn", shares[:-1], errors)
        residual -= np.sqrt(sampling) * rng.standard_normal(sampling.shape, np.float32)
        pull = shares[:-1, None] * variances * residual / (variance + sampling)
        frequencies[:-1] += errors + pull
        frequencies = np.maximum(frequencies, np.float32(1e-9))
        return shares, frequencies / frequencies.sum(axis=1, keepdims=True)
