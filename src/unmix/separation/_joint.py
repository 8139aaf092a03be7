"""Two joint distributions, compared by drawing from each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, ndtri

from unmix._checks import Floats, InputError
from unmix.separation._binning import PooledBins
from unmix.separation._intervals import Evidence
from unmix.separation._pair import PairCells

_DRAWS = 2**16
# Cells of the log ratio. Equal shares put the rule's cut at 0, which is an edge.
_EDGES = np.arange(-20 * 64, 20 * 64 + 1) / 64


def draw(law: Any, rows: int, name: str) -> Floats:
    """Return the same draws at every call; a normal's are spread more evenly than by chance."""
    if type(law).__name__ == "multivariate_normal_frozen":
        from scipy.stats import qmc

        cube = qmc.Sobol(law.dim, bits=52, rng=0).random_base2((rows - 1).bit_length())
        variances, axes = np.linalg.eigh(law.cov)
        return law.mean + ndtri(cube) @ (axes * np.sqrt(np.maximum(variances, 0))).T[::-1]
    if type(law).__name__.endswith("_gen"):
        raise InputError(f"{name} lacks its parameters; call it with them first.")
    seed = "random_state" if type(law).__module__.startswith("scipy") else "rng"
    return np.reshape(law.rvs(size=rows, **{seed: np.random.default_rng(0)}), (rows, -1))


@np.errstate(all="ignore")
def log_ratio(laws: Sequence[Any], rows: Floats) -> Floats:
    """Return log(f1/f2) at each row."""
    logs = []
    for law in laws:
        method = law.logpdf if hasattr(law, "logpdf") else law.logpmf
        logs.append(np.ravel(method(rows.T if type(law).__name__ == "dirichlet_frozen" else rows)))
    return logs[0] - logs[1]


def pair_of_joint_laws(
    laws: Sequence[Any], sizes: Sequence[float], names: Sequence[str]
) -> tuple[PairCells, Evidence | None, int]:
    """Return the laws of the log ratio in both groups, their evidence, and the number of markers.

    Every draw is shared between the groups by their densities there, so each integrand is bounded.
    """
    draws = [draw(law, _DRAWS, name) for law, name in zip(laws, names, strict=True)]
    markers = [rows.shape[1] for rows in draws]
    if markers[0] != markers[1]:
        raise InputError(
            f"{names[0]} has {markers[0]} markers and {names[1]} has {markers[1]}; "
            "pass the same markers for both."
        )
    ratios = np.nan_to_num(log_ratio(laws, np.concatenate(draws)))
    cell = _EDGES.searchsorted(ratios, side="right")
    sums = np.array([np.bincount(cell, expit(s * ratios), _EDGES.size + 1) for s in (1, -1)])
    mass = sums / sums.sum(axis=1, keepdims=True)
    pair = PairCells.around(mass, _EDGES)
    if math.isinf(min(sizes)):
        return pair, None, markers[0]
    # Fitted densities hold no rows to leave out; only their sizes speak for their error.
    bins = PooledBins(
        _EDGES, mass, mass / np.array(sizes)[:, None], np.ones(mass.shape[1], dtype=bool)
    )
    return pair, Evidence(bins, bins, 0), markers[0]
