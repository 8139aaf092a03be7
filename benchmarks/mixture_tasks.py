"""Simulated studies in which groups lack references, and the peer that they are judged against.

`TUNING` draws shapes at random, and is what the constants were chosen on. `HELD_OUT` has other
families, and is what the figures are measured on.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats


class Study(NamedTuple):
    mixed: np.ndarray
    negatives: np.ndarray
    share: float  # of the positives
    limits: tuple | None


# The negatives, the positives, and the quantiles of each at the marker's floor and ceiling.
HELD_OUT = {
    "skewed: Weibull": (stats.weibull_min(1.5), stats.weibull_min(2.5, 1.5, 4), None, None),
    "skewed: Gumbel": (stats.gumbel_r(5), stats.gumbel_l(12, 1.4), None, None),
    "skewed: Wald": (stats.invgauss(0.3, scale=3), stats.invgauss(0.2, scale=25), None, None),
    "heavy: t3": (stats.t(3, 20), stats.t(3, 25, 1.3), None, None),
    "heavy: Laplace": (stats.laplace(10, 0.7), stats.laplace(14, 1.1), None, None),
    "heavy: log-logistic": (stats.fisk(4), stats.fisk(3, scale=8), None, None),
    "censored: floor": (stats.rayleigh(), stats.lognorm(0.45, scale=5.5), 0.5, None),
    "censored: both": (stats.fisk(3), stats.weibull_min(2, scale=14), 0.3, 0.7),
}


def held_out(name, seed, drift=0.0):
    """Return a study of 1,000 or 4,000 rows and 300 negatives, with a share from 5% to 80%."""
    rng = np.random.default_rng([seed, list(HELD_OUT).index(name)])
    low, high, floor, ceiling = HELD_OUT[name]
    share, rows = rng.uniform(0.05, 0.8), rng.choice([1000, 4000])
    count = rng.binomial(rows, share)
    scores = rng.normal(drift * rng.normal(), 1, rows - count)
    mixed = np.append(low.ppf(stats.norm.cdf(scores)), high.rvs(count, random_state=rng))
    negatives = low.rvs(300, random_state=rng)
    if floor is None:
        return Study(mixed, negatives, share, None)
    limits = low.ppf(floor), ceiling and high.ppf(ceiling)
    return Study(mixed.clip(*limits), negatives.clip(*limits), share, limits)


def _random_shape(rng):
    law = [
        stats.norm(),
        stats.logistic(),
        stats.gamma(rng.uniform(3, 20)),
        stats.t(rng.uniform(4, 8)),
        stats.skewnorm(rng.uniform(2, 6)),
        stats.beta(*rng.uniform(2, 5, 2)),
    ][rng.integers(6)]
    unit = rng.choice([-1, 1]) / law.std()
    return lambda size: unit * (law.rvs(size, random_state=rng) - law.mean())


def tuning(seed, drift=0.0):
    """Return a study of random shapes 1.5 to 5 sd apart, on a raw, log or square-root scale."""
    rng = np.random.default_rng(seed)
    low, high, spread = _random_shape(rng), _random_shape(rng), np.exp(rng.normal(0.2, 0.35))
    gap, share = rng.uniform(1.5, 5) * (1 + spread) / 2, rng.uniform(0.1, 0.95) ** 2
    rows = rng.choice([300, 1000, 5000])
    count = rng.binomial(rows, share)
    mixed = np.append(low(rows - count) + drift * rng.normal(), gap + spread * high(count))
    scale = [lambda z: z, lambda z: np.exp(z / 2), lambda z: (z + 6).clip(0) ** 2][rng.integers(3)]
    mixed, negatives = scale(mixed), scale(low(rng.choice([100, 300, 1000])))
    if rng.random() > 0.3:
        return Study(mixed, negatives, share, None)
    floor = np.quantile(negatives, rng.uniform(0.2, 0.7))
    return Study(mixed.clip(floor), negatives.clip(floor), share, (floor, None))


def age_classes(seed):
    """Return lengths of 3 to 6 ages with von Bertalanffy growth, and the ages' shares."""
    rng = np.random.default_rng(seed)
    ages = np.arange(1, rng.integers(4, 8))
    means = 80 * -np.expm1(-rng.uniform(0.12, 0.35) * (ages + rng.uniform(0, 0.7)))
    means *= rng.lognormal(0, 0.015, len(ages))
    spreads = means[0] * rng.uniform(0.07, 0.13) * (means / means[0]) ** rng.uniform(0.2, 0.9)
    spreads *= rng.lognormal(0, 0.1, len(ages))
    shares = rng.lognormal(-rng.uniform(0.2, 0.7) * ages, 0.5)
    shares[0] *= rng.uniform(0.2, 1)  # the youngest slip through the net
    shares /= shares.sum()
    age, shape = rng.choice(len(ages), rng.choice([500, 2000]), p=shares), rng.uniform(10, 100)
    z = (rng.gamma(shape, size=len(age)) - shape) / shape**0.5
    return np.round(2 * (means[age] + spreads[age] * z)) / 2, shares


def two_normals(mixed, negatives, rng, resamples=100):
    """Return the higher normal's share by EM, and its percentile bootstrap interval.

    Any negatives count towards the lower normal. Rows are grouped into 256 bins, at their means.
    """
    pooled = np.append(mixed, negatives)
    edges = np.quantile(pooled, np.linspace(0, 1, 129)), np.linspace(*np.sort(pooled)[[0, -1]], 129)
    cell = np.unique(np.searchsorted(np.unique(edges), pooled), return_inverse=True)[1]
    x = np.bincount(cell, pooled) / np.bincount(cell)
    y, y0 = (np.bincount(c, minlength=len(x))[None] for c in np.split(cell, [len(mixed)]))

    def fit(y, y0, high, steps):
        for _ in range(steps):
            share = ((y * high).sum(axis=1) / y.sum(axis=1)).clip(1e-6, 1 - 1e-6)[:, None]
            logs = []
            for weight, prior in ((y * (1 - high) + y0, 1 - share), (y * high, share)):
                weight = (weight + 1e-12) / (weight + 1e-12).sum(axis=1, keepdims=True)
                squares = (x - (weight @ x)[:, None]) ** 2
                variance = (weight * squares).sum(axis=1, keepdims=True) + 1e-6 * pooled.var()
                logs.append(np.log(prior) - (squares / variance + np.log(variance)) / 2)
            total = np.logaddexp(*logs)
            high = np.exp(logs[1] - total)
        higher = (y * high) @ x / (y * high + 1e-12).sum(axis=1) >= y @ x / y.sum(axis=1)
        fitness = (y * total + y0 * (logs[0] - np.log(1 - share))).sum(axis=1)
        return np.where(higher | y0.any(), share[:, 0], 1 - share[:, 0]), high, fitness

    starts = x > np.quantile(mixed, [0.2, 0.4, 0.6, 0.8, 0.95])[:, None] - 1e-9
    shares, high, fitness = fit(y, y0, starts.astype(float), 300)
    best = fitness.argmax()
    again = (rng.multinomial(c.sum(), c[0] / max(c.sum(), 1), resamples) for c in (y, y0))
    return shares[best], *np.quantile(fit(*again, high[best][None], 60)[0], [0.025, 0.975])


def judge(found):
    """Return the coverage, width, interval score and error of rows (truth, mean, low, high)."""
    truth, mean, low, high = np.array(found).T
    miss = np.maximum(np.maximum(low - truth, truth - high), 0)
    return np.mean([miss == 0, high - low, high - low + 40 * miss, abs(mean - truth)], axis=1)
