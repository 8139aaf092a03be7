"""The family of a group's shapes, and the likelihood of binned rows.

With z the standardised value, v = 2z / √(z² + 4) follows z near the median and levels off, and
u = z - v takes over in the tails. The log odds of the distribution function are

    1.55 v + a u + b |u| + 0.3 (b / a) v².

Their slope passes from 1.55 at the median, as for a standard normal, to a - b far to the left and
a + b far to the right. So each tail has its own weight, from lighter than normal to that of
Student's t with 3 degrees of freedom. Unequal tails make the group skewed, and the last term
carries the skew into its middle. With two very light tails the top is flat, or sags a little.
Arrays have the draws on the last axis.
"""

from __future__ import annotations

import numpy as np

from unmix.numerics.smc import Singles
from unmix.shares.mixtures import constants

_CENTRAL_SLOPE, _CENTRAL_SKEW = 1.55, 0.3
_MEAN = 0.4  # lies about this times b / a below the median
_STRAY = 0.002  # the share of rows that may lie in any bin, such as errors of measurement


def distribution(z: Singles, tails: Singles) -> Singles:
    """Overwrite `z`, of shape (groups, edges, draws), with the distribution functions there.

    `tails` is (2, groups, draws): standard normals that set the left and right slopes. The mean,
    and not the median, is near z = 0, so that a change of shape leaves the group in its place.
    """
    slopes = constants.TAIL_SLOPE / 2 * np.exp(constants.TAIL_LOG_SD * tails[:, :, None])
    a, b = slopes[1] + slopes[0], slopes[1] - slopes[0]
    skew = b / a
    z -= _MEAN * skew
    v = z * z
    v *= 0.25
    v += 1
    np.divide(z, np.sqrt(v, out=v), out=v)
    z -= v
    v *= -_CENTRAL_SKEW * skew * v - _CENTRAL_SLOPE
    v -= b * np.abs(z)
    z *= -a
    z += v
    with np.errstate(over="ignore"):
        np.exp(z, out=z)
    z += 1
    return np.divide(1, z, out=z)


def box_cox(logs: Singles, power: Singles) -> Singles:
    """Return (xᵖ - 1) / p from log x. Single precision cannot do with a power that is nearly 0."""
    power = np.copysign(np.maximum(np.abs(power), 1e-3), power)
    transformed: Singles = (np.exp(np.minimum(logs * power, 30)) - 1) / power
    return transformed


def bin_masses(below: Singles, least: float = 1e-9) -> Singles:
    """Return the masses of the bins from distribution functions of shape (..., edges, draws)."""
    masses = np.empty((*below.shape[:-2], below.shape[-2] + 1, below.shape[-1]), np.float32)
    masses[..., :-1, :] = below
    masses[..., -1, :] = 1
    masses[..., 1:, :] -= below
    np.abs(masses, out=masses)  # round-off
    masses += least
    return masses


def binned_log_likelihood(
    observed: Singles, sizes: Singles, shares: Singles, below: Singles
) -> Singles:
    """Return the log likelihood of the bins' proportions, each as if from its own number of rows.

    It is Poisson's, which is the multinomial where the sizes are equal.
    """
    masses = bin_masses(np.einsum("kn,ken->en", shares, below), _STRAY / len(observed))
    logs: Singles = (sizes * observed) @ np.log(masses) - sizes @ masses
    return logs
