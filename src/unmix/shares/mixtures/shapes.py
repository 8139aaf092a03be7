"""The family of a group's shapes, and the likelihood of binned rows.

With z the standardised value and r = √(z² + 9), the log odds of the distribution function are

    a z + b (r - 3) + 3 (1.6 - a) z / r.

Their slope is 1.6 at the median, as for a standard normal, a - b far to the left and a + b far to
the right. So each tail has its own weight, from lighter than normal to that of Student's t with 3
degrees of freedom, and unequal tails make the group skewed. Arrays have the draws on the last axis.
"""

from __future__ import annotations

import numpy as np

from unmix.numerics.smc import Singles
from unmix.shares.mixtures import constants

_CENTRAL_SLOPE = 1.6
_STRAY = 0.002  # the share of rows that may lie in any bin, such as errors of measurement


def distribution(z: Singles, left: Singles, right: Singles) -> Singles:
    """Return the distribution functions at (groups, edges, draws), which `z` is overwritten by.

    `left` and `right` are (groups, draws): standard normals that set the tails' slopes. The mean,
    and not the median, is near z = 0, so that a change of shape leaves the group in its place.
    """
    low, high = (
        constants.TAIL_SLOPE / 2 * np.exp(constants.TAIL_LOG_SD * side[:, None])
        for side in (left, right)
    )
    a, b = high + low, high - low
    z -= 0.3 * b / a
    root = z * z
    root += 9
    np.sqrt(root, out=root)
    slope = 3 * (a - _CENTRAL_SLOPE) / root
    slope -= a
    z *= slope
    root -= 3
    root *= b
    z -= root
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
    np.abs(masses, out=masses)  # round-off, or the dip of a shape far out in the prior
    masses += least
    return masses


def binned(observed: Singles, sizes: Singles, shares: Singles, below: Singles) -> Singles:
    """Return the log likelihood of the bins' proportions, each as if from its own number of rows.

    It is Poisson's, which is the multinomial where the sizes are equal.
    """
    masses = bin_masses(np.einsum("kn,ken->en", shares, below), _STRAY / len(observed))
    logs: Singles = (sizes * observed) @ np.log(masses) - sizes @ masses
    return logs
