"""The size of drift, learnt from references of several years, sites or kits."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri, softmax

from unmix._checks import Floats
from unmix.data.rows import totals_by
from unmix.shares import constants
from unmix.shares.drift.prior import DriftPrior
from unmix.shares.likelihoods.moments import Scored


def learn_from_sources(prior: DriftPrior, references: list[Scored], sources: int) -> DriftPrior:
    """Return the prior for one more source, which may yet be unlike those seen.

    In a group, the sources' mean normal scores and their mean squares follow a one-way model of
    random effects, whose restricted likelihood weighs each size τ.
    """
    # The mixed sample differs from the pooled references by its own drift and their mean drift.
    variance = prior.scales**2 / (1 + 1 / sources)
    logs = np.log(prior.weights)
    for group in references:
        rows = group.rows
        if rows.source is None or group.rank is None:
            continue
        source = np.unique(rows.source, return_inverse=True)[1]
        mass = totals_by(source, rows.weight)
        noise = totals_by(source, rows.square) / mass**2 / (rows.square.sum() * rows.units())
        z = ndtri(group.rank.clip(1e-9, 1 - 1e-9))
        for feature, size in ((z, 1.0), (z * z, constants.STRETCH)):
            centred = feature - rows.weight @ feature
            # Under an exponential tilt, a feature's mean moves by its variance.
            if (spread := rows.weight @ centred**2) > 1e-9:
                moves = totals_by(source, rows.weight * centred) / mass / spread
                logs += _restricted(moves, noise / spread + size**2 * variance[:, None])
    tail = constants.SOURCE_TAIL
    return prior._replace(weights=(1 - tail) * softmax(logs) + tail * prior.weights + 1e-300)


def _restricted(values: Floats, variances: Floats) -> Floats:
    """Return the log likelihood of values around an unknown mean, for each row of variances."""
    precision = (1 / variances).sum(axis=1)
    gaps = values - ((values / variances).sum(axis=1) / precision)[:, None]
    return -((gaps**2 / variances + np.log(variances)).sum(axis=1) + np.log(precision)) / 2
