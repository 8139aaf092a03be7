"""The distribution function of a normal law of several columns."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats
from unmix.kernels import gaussian


def normal_cdf(offsets: Floats, root: Floats) -> Floats:
    """Return the mass below (points, rows, d) offsets from the mean, given the covariance's root.

    It is exact, unless three or more columns are coupled. Only its mean over the rows is then
    accurate.
    """
    scales = np.hypot.reduce(root, axis=1)
    root, limits = root / scales[:, None], np.clip(offsets / scales, -38, 38)
    if not np.tril(root, -1).any():
        return gaussian.cdf(limits).prod(axis=-1)
    if len(root) == 2:
        return _bivariate_cdf(limits[..., 0], limits[..., 1], root[1, 0], root[1, 1])
    return np.array([_sampled_cdf(line, root) for line in limits])


def _bivariate_cdf(a: Floats, b: Floats, correlation: float, rest: float) -> Floats:
    """Apply Owen's formula; `rest` is √(1 − correlation²)."""
    from scipy.special import ndtr, owens_t

    a, b = (np.where(np.abs(limit) < 1e-100, 1e-100, limit) for limit in (a, b))
    halves = (ndtr(p) / 2 - owens_t(p, (q / p - correlation) / rest) for p, q in ((a, b), (b, a)))
    return sum(halves) - 0.5 * (a * b < 0)


def _sampled_cdf(limits: Floats, root: Floats) -> Floats:
    """Apply Genz's conditioning, sharing about 2¹⁶ evenly spread points among the rows."""
    from scipy.special import ndtr, ndtri

    size, dimensions = limits.shape
    each = -(-(2**16) // size)
    ratio = 2.0  # becomes the root of r^d = r + 1, whose powers step most evenly
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / dimensions)
    steps = np.arange(1.0, size * each + 1).reshape(size, each)
    draws, mass = np.zeros((size, each, dimensions)), np.ones((size, each))
    for k in range(dimensions):
        share = ndtr((limits[:, k, None] - draws @ root[k]) / root[k, k])
        mass *= share
        uniform = np.abs(2 * (steps / ratio ** (k + 1) % 1) - 1)
        draws[..., k] = ndtri(np.clip(uniform * share, 1e-300, 1 - 1e-16))
    return mass.mean(axis=1)
