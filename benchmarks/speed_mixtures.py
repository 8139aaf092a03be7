"""A mixture without references, intervals included, against one fit of normals with ten starts."""

from functools import partial

import numpy as np
from harness import Case
from sklearn.mixture import GaussianMixture

import unmix


def _ours(values, groups):
    shares = unmix.estimate(values, dict.fromkeys(range(groups))).shares
    return [(share.mean(), share.hpd(0.95))[0] for share in shares.values()]


def _normals(values, groups):
    fitted = GaussianMixture(groups, n_init=10, random_state=0).fit(np.log(values)[:, None])
    return fitted.weights_[fitted.means_[:, 0].argsort()]


def cases():
    rng = np.random.default_rng(0)
    titres = [0.7, 0.3], [0, 2], [0.4, 0.6]
    lengths = [0.1, 0.45, 0.3, 0.1, 0.05], [3.15, 3.5, 3.72, 3.93, 4.11], [0.1] * 5
    for (shares, means, spreads), sizes in (
        (titres, (1000, 5000, 100_000, 1_000_000)),
        (lengths, (500, 5000)),
    ):
        for rows in sizes:
            group = rng.choice(len(shares), rows, p=shares)
            values = rng.lognormal(np.take(means, group), np.take(spreads, group))
            yield Case(
                f"{len(shares)} groups without references, {rows:,} rows",
                partial(_ours, values, len(shares)),
                {"GaussianMixture": partial(_normals, values, len(shares))},
                lambda found, shares=shares: float(np.abs(np.subtract(found, shares)).max()),
                target=1,
            )
