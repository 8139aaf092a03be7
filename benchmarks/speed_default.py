"""The default density beside KDEpy's ISJ, kde1d (in pyvinecopulib), getdist and SciPy."""

from functools import partial

import numpy as np
from harness import Case
from scipy import stats
from speed_bandwidth import getdist, kdepy
from speed_density import sample

import unmix


def ours(x):
    return unmix.kde(x).grid(1024)


def kde1d(x):
    from pyvinecopulib.core import Kde1d

    fitted = Kde1d()
    fitted.fit(x)
    return fitted.pdf(np.linspace(x.min(), x.max(), 1024))


def small_samples():
    rng, t = np.random.default_rng(0), np.linspace(-4, 8, 200)
    for low, high in ((20, 20), (200, 200), (20, 200)):
        sizes = rng.integers(low, high + 1, 300)
        samples = [
            rng.gamma(4, size=n) if k % 2 else rng.normal(size=n) for k, n in enumerate(sizes)
        ]
        x, by = np.concatenate(samples), np.repeat(np.arange(sizes.size), sizes)
        scipy = {"SciPy": lambda samples=samples: [stats.gaussian_kde(s)(t) for s in samples]}
        name = f"300 samples of {low}{f' to {high}' * (low < high)} rows at 200 points"
        yield Case(name, lambda xs=samples: [unmix.kde(s).pdf(t) for s in xs], scipy, target=2)
        yield Case(
            f"{name}, with by",
            lambda x=x, by=by: [d.pdf(t) for d in unmix.kde(x, by=by).values()],
            scipy,
            target=5,
        )


def cases():
    for n in (100, 1000, 10**4, 10**5, 10**6):
        for shape in ("normal", "lognormal"):
            x = sample(shape, n)
            peers = {"kde1d": partial(kde1d, x), "getdist": partial(getdist, x)}
            yield Case(f"default and grid, {n:,} {shape} rows", partial(ours, x), peers, target=2)
    for shape in ("normal", "gamma", "lognormal", "tied", "Cauchy"):
        x = sample(shape, 10**6)
        peers = {"KDEpy ISJ": partial(kdepy, x, "ISJ")}
        yield Case(f"default and grid, 1,000,000 {shape} rows", partial(ours, x), peers, target=10)
    yield from small_samples()
    for n in (1000, 10**6):
        x = np.exp(np.random.default_rng(0).normal(size=(n, 2)) / 2)
        yield Case(
            f"default and 256 x 256 grid, {n:,} skewed pairs",
            lambda x=x: unmix.kde(x).grid(256),
            {"getdist": partial(getdist_pairs, x)},
        )


def getdist_pairs(x):
    from getdist import MCSamples

    return MCSamples(samples=x, names=["x", "y"]).get2DDensity("x", "y")
