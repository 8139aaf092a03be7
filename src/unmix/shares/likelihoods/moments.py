"""The scores' means and covariances in each group, and the likelihood that they give."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from unmix._checks import Floats, Ints
from unmix.data.rows import Rows, error_terms, small_sample_factor, totals_by
from unmix.numerics.simplex import centres, curvature
from unmix.shares import constants

# A direction this many standard errors strong, and this wide in probability, is no artefact.
_CLEAR_SIGNAL, _CLEAR_GAP = 8, 0.1


@dataclass(frozen=True)
class Scored:
    """Scored rows. A part is a batch, or a set of markers, with a score of its own."""

    rows: Rows  # a reference row appears once in each part that uses it
    scores: Floats  # (rows, scores)
    cells: Ints
    part: Ints
    origin: Ints | None = None  # of a reference: the row's place in its group
    rank: Floats | None = None  # of a reference: its mid-rank along the axis of drift, in (0, 1)

    def merged(self) -> Rows:
        """Return the rows with each one's appearances in the parts joined."""
        rows = self.rows
        if self.origin is None or rows.cluster is not None or not self.part.any():
            return rows
        square = totals_by(self.origin, np.sqrt(rows.square)) ** 2
        return Rows(np.empty((len(square), 0)), totals_by(self.origin, rows.weight), square)


@dataclass(frozen=True)
class Moments:
    """What the references say about the scores, in each part."""

    means: Floats  # (parts, groups, scores)
    spread: Floats  # (parts, groups, scores, scores): the covariance of one row
    error: Floats  # (groups, parts, scores, parts, scores): the covariance of the means
    skew: Floats  # (parts, groups): with a single score, the third cumulant of its mean

    @classmethod
    def of(cls, references: list[Scored], parts: int) -> Moments:
        """Summarise references whose weights sum to 1 in each part."""
        groups, size = len(references), references[0].scores.shape[1]
        means = np.empty((parts, groups, size))
        spread = np.empty((parts, groups, size, size))
        error = np.empty((groups, parts, size, parts, size))
        units, skew = np.empty((parts, groups)), np.zeros((parts, groups))
        for k, group in enumerate(references):
            unit = group.origin if group.rows.cluster is None else group.rows.cluster
            assert unit is not None
            joined = np.zeros((unit.max() + 1, parts, size))
            for part in range(parts):
                rows, scores, places = group.rows, group.scores, unit
                if parts > 1:
                    mask = group.part == part
                    rows, scores, places = rows.take(mask), scores[mask], unit[mask]
                means[part, k] = rows.weight @ scores
                residuals = scores - means[part, k]
                spread[part, k] = (residuals.T * rows.weight) @ residuals
                units[part, k] = rows.units()
                terms = error_terms(rows, residuals)
                if size == 1:
                    cubes = terms[:, 0] ** 2 * terms[:, 0]
                    lumped = rows.repeats() ** -0.5 if rows.cluster is None else np.ones(len(cubes))
                    skew[part, k] = cubes @ lumped
                joined[places if rows.cluster is None else slice(len(terms)), part] = terms
            # Each part has its own mean, but the error of the variance is that of all together.
            bias = 1 + 1 / np.maximum(units[:, k] - 1, 1)
            total = group.merged().units()
            joined *= np.sqrt(bias * small_sample_factor(total) / (1 + 1 / max(total - 1, 1)))[
                :, None
            ]
            flat = joined.reshape(len(joined), -1)
            error[k] = (flat.T @ flat).reshape(error.shape[1:])
        # The references may by chance hold no row that looks like another group. Part of such a row
        # is added to their error, as a prior adds part of a count to a rate of 0 in n.
        gaps = means[:, None] - means[:, :, None]
        strays = np.einsum("pkls,pklt->pkst", gaps, gaps) / (groups - 1)
        for part in range(parts):
            unseen = constants.UNSEEN_ROW / parts / units[part, :, None, None]
            error[:, part, :, part] += unseen / units[part, :, None, None] * strays[part]
            spread[part] += unseen * strays[part]
        if parts > 1:
            # A score learnt on n rows is off by a part of 1/n, and alike in every part.
            scale = constants.PART_BIAS / units.T
            error += np.einsum("kp,kst,kq->kpsqt", scale, strays.mean(axis=0), scale)
        if size == 1:
            skew += constants.UNSEEN_ROW / parts * (gaps[..., 0].sum(axis=2) / units) ** 3
        return cls(means, spread, error, skew)

    def blended_error(self, blend: Floats) -> Floats:
        """Return the (..., groups, scores, scores) covariance of a weighted sum of the parts."""
        half = np.einsum("...p,kpsqt->...ksqt", blend, self.error)
        return np.einsum("...ksqt,...q->...kst", half, blend)

    def projected(self, matrix: Floats) -> Moments:
        """Return the moments of ``scores @ matrix``."""
        error = np.einsum("kpsqt,su->kpuqt", self.error, matrix) @ matrix
        skew = self.skew * matrix.sum() ** 3
        return Moments(self.means @ matrix, matrix.T @ self.spread @ matrix, error, skew)

    def informative(self, blend: Floats) -> Floats:
        """Return the combinations of the scores in which the groups differ by more than noise.

        Differences that are only noise would pass for information. The combinations are the
        canonical directions of the means, scaled so that a mean's error is about 1.
        """
        groups, size = self.means.shape[1:]
        means = np.tensordot(blend, self.means, 1)
        means = means - means.mean(axis=0)
        values, vectors = np.linalg.eigh(self.blended_error(blend).mean(axis=0))
        kept = values > max(1e-12 * values[-1], 1e-26)
        whiten = vectors[:, kept] / np.sqrt(values[kept])
        if not kept.any():
            return whiten
        left, strength, right = np.linalg.svd(means @ whiten, full_matrices=False)
        # The largest singular value of t x t pure noise is about 2√t - 1.
        real = strength > 2 * np.sqrt(size - np.arange(len(strength))) - constants.NOISE_MARGIN
        # A weak score that leans away from the right group is an artefact of leaving rows out.
        lean = np.einsum("kj,ks,sj->j", left, means, left[:size] - left[groups - 1])
        clear = (size > 1) & (strength > _CLEAR_SIGNAL)
        clear &= np.linalg.norm(left.T @ means, axis=1) > _CLEAR_GAP
        return whiten @ right[real & ((lean > 0) | clear)].T


@dataclass(frozen=True)
class Likelihood:
    """The mean scores of mixed samples, which given the shares p are normal around Σ p_k μ_k."""

    observed: Floats  # (samples, scores)
    size: Floats  # (samples,) effective rows
    means: Floats  # (samples, groups, scores): μ
    spread: Floats  # (samples, groups, scores, scores): the covariance of one row
    error: Floats  # (samples, groups, scores, scores): the covariance of μ_k
    skew: Floats  # (samples, groups): see `Moments`
    constant: Floats | float = 0.0  # (scores, scores): an error that is the same for any shares

    @classmethod
    def of(cls, moments: Moments, blend: Floats, observed: Floats, size: Floats) -> Likelihood:
        """Join the references' moments to samples whose parts have the weights `blend`."""
        return cls(
            observed,
            size,
            np.einsum("jp,pks->jks", blend, moments.means),
            np.einsum("jp,pkst->jkst", blend, moments.spread),
            moments.blended_error(blend),
            blend**3 @ moments.skew,
        )

    def pick(self, samples: slice | Ints) -> Likelihood:
        """Return the likelihood of some of the samples."""
        names = ("observed", "size", "means", "spread", "error", "skew")
        return replace(self, **{name: getattr(self, name)[samples] for name in names})

    def noise(self, shares: Floats, variances: Floats | float = 0.0) -> Floats:
        """Return the covariance of the mean scores, given the shares among these very rows.

        With the `variances` of those shares, it is averaged over them.
        """
        rows = np.einsum("jk,jkst->jst", shares / self.size[:, None], self.spread)
        return rows + np.einsum("jk,jkst->jst", shares**2 + variances, self.error) + self.constant

    def between(self, shares: Floats) -> Floats:
        """Return the covariance of the mean scores of one row's group."""
        gaps = self.means - shares[:, None] @ self.means
        return np.swapaxes(gaps, 1, 2) * shares[:, None] @ gaps

    def covariance(self, shares: Floats) -> Floats:
        """Return the covariance of the mean scores, given the population's shares."""
        return self.noise(shares) + self.between(shares) / self.size[:, None, None]

    def centre(self, concentration: Floats | None = None) -> Floats:
        """Return (samples, groups) shares near the posterior mean; the default prior is uniform."""
        shares = np.full(self.means.shape[:2], 1 / self.means.shape[1])
        barrier = np.ones(self.means.shape[1]) if concentration is None else concentration
        for _ in range(2):
            shares = centres(curvature(self.means, self.observed, self.covariance(shares)), barrier)
        return shares
