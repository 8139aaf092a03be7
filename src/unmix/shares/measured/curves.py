"""The likelihood of a share when there are two groups."""

from __future__ import annotations

from functools import reduce

import numpy as np
from scipy.special import rel_entr

from unmix._checks import Floats
from unmix.shares.measured.moments import Likelihood, Mixture


class Curve:
    """The log likelihood of the first of two shares, for a column of samples.

    It is ``-r² / 2V`` for the residual r of the mean score. The references' part of V is taken at
    the share in question, as in Fieller's interval. The mixed rows' part is taken between it and
    the best fit, such that groups that do not overlap get the binomial likelihood exactly.
    A skewed score's references tend to understate its mean and its variance together, so on that
    side V grows with r, at the rate that gives the exact likelihood for a count of 0.
    """

    def __init__(self, likelihood: Likelihood) -> None:
        # A study without any informative score has none; summing gives it a score of 0.
        first, second = likelihood.means.sum(axis=2).T[..., None]
        self._gap = first - second
        self._excess = likelihood.observed.sum(axis=1)[:, None] - second
        self._size = likelihood.size[:, None]
        self._spread = likelihood.spread.sum(axis=(2, 3)).T[..., None]
        self._error = likelihood.error.sum(axis=(2, 3)).T[..., None] + 1e-100
        self._skew = likelihood.skew.T[..., None]
        self._both = 0.0
        if likelihood.drift is not None:
            drift = likelihood.drift.sum(axis=(2, 3))
            self._error, self._both = self._error + np.diag(drift)[:, None, None], drift[0, 1]
        gap = np.where(self._gap == 0, 1e-100, self._gap)
        self.best = np.clip(self._excess / gap, 0, 1)
        # Beyond an end of [0, 1] the likelihood falls off faster than its standard error says.
        beyond = np.abs(self._excess - self.best * gap) / np.sqrt(self._variance(self.best))
        error = np.minimum(np.sqrt(self._variance(self.best)) / np.abs(gap), 1)
        self.scale = error / (1 + beyond / 2)
        self._log_mass: Floats | float = 0.0

    def normalise(self, grid: Floats) -> None:
        """Scale the likelihood so that its integral over [0, 1] is 1."""
        logs = self(grid)
        top = logs.max(axis=1, keepdims=True)
        self._log_mass += top + np.log(np.trapezoid(np.exp(logs - top), grid))[:, None]

    def _variance(self, p: Floats) -> Floats:
        q = (2 * p + self.best) / 3
        squared, near = (p - self.best) ** 2, q * (1 - q)
        deviance = 2 * (rel_entr(self.best, p) + rel_entr(1 - self.best, 1 - p))
        binomial = np.where(squared > 1e-8 * near, squared / np.maximum(deviance, 1e-300), near)
        rows = q * self._spread[0] + (1 - q) * self._spread[1] + binomial * self._gap**2
        groups = p * p * self._error[0] + (1 - p) * ((1 - p) * self._error[1] + 2 * p * self._both)
        return rows / self._size + groups

    def __call__(self, p: Floats) -> Floats:
        """Return the log likelihood."""
        residual, variance = self._excess - p * self._gap, self._variance(p)
        lean = (p**3 * self._skew[0] + (1 - p) ** 3 * self._skew[1]) * residual / variance**2
        return -0.5 * residual**2 / (variance * (1 + np.maximum(lean, 0) / 2)) - self._log_mass


class Curves:
    """The log likelihood under a mixture of ways of drifting, for a column of samples."""

    def __init__(self, mixture: Mixture) -> None:
        self._weights = [weight for weight, _ in mixture]
        self.curves = [Curve(likelihood) for _, likelihood in mixture]
        if len(mixture) > 1:
            for curve in self.curves:
                curve.normalise(grid_for([curve]))

    def __call__(self, p: Floats) -> Floats:
        """Return the log likelihood."""
        pairs = zip(self._weights, self.curves, strict=True)
        return reduce(np.logaddexp, [np.log(weight) + curve(p) for weight, curve in pairs])


def grid_for(curves: list[Curve]) -> Floats:
    """Return (samples, points) from 0 to 1, smoothly spaced and closest at each curve's peak."""
    best = np.hstack([curve.best for curve in curves])[..., None]
    scale = 2 * np.hstack([curve.scale for curve in curves])[..., None]
    steps = np.linspace(0, 1, 64 + 8 * len(curves))
    low, high = np.arcsinh(-best / scale), np.arcsinh((1 - best) / scale)
    each = (best + scale * np.sinh(low + (high - low) * steps)).clip(0, 1)
    if len(curves) == 1:
        return each[:, 0]
    # Step evenly along the mean of the curves' own scales, all samples in one interpolation.
    points = np.sort(each.reshape(len(each), -1))
    along = ((np.arcsinh((points[:, None] - best) / scale) - low) / (high - low)).mean(axis=1)
    rows = 2 * np.arange(len(points))[:, None]
    return np.interp(
        rows + along[:, :1] + np.ptp(along, axis=1)[:, None] * steps,
        (rows + along).ravel(),
        points.ravel(),
    )
