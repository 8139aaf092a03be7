"""Estimates of two or more columns, beside KDEpy and scipy."""

import numpy as np
from harness import Case
from KDEpy import FFTKDE
from scipy.stats import gaussian_kde

import unmix

RNG = np.random.default_rng(0)
SHAPES = {
    "normal": lambda size: RNG.normal(size=size),
    "skewed": lambda size: RNG.gamma(2, size=size),
    "heavy-tailed": lambda size: RNG.standard_t(3, size=size),
    "tied": lambda size: RNG.normal(size=size).round(1),
    "sorted": lambda size: (x := RNG.normal(size=size))[x[:, 0].argsort()],
}


def grid_error(x, h, kernel):
    """Compare with the direct sum at the five highest grid points and at five others."""

    def error(output):
        places, values = output
        flat = np.append(values.ravel().argsort()[-5:], np.linspace(0, values.size - 1, 7)[1:-1])
        flat = flat.astype(int)
        if isinstance(places, tuple):
            at = np.unravel_index(flat, values.shape)
            points = np.column_stack([axis[i] for axis, i in zip(places, at, strict=True)])
        else:
            points = places[flat]
        exact = (
            np.array([kernel((x - t) / h).prod(axis=1).mean() for t in points]) / h ** x.shape[1]
        )
        return np.abs(values.ravel()[flat] - exact).max() / exact.max()

    return error


def grid_case(shape, n, d=2, size=256, target=2):
    x, h = SHAPES[shape]((n, d)), n ** (-1 / (d + 4))
    return Case(
        f"{' x '.join([str(size)] * d)} grid, {n:,} {shape} rows",
        lambda: unmix.kde(x, bandwidth=h).grid(size),
        {"KDEpy": lambda: FFTKDE(bw=h).fit(x).evaluate(size)},
        grid_error(x, h, unmix.kernels.gaussian),
        target,
    )


def points_case(n, d, m):
    x, t = RNG.normal(size=(n, d)), RNG.normal(size=(m, d))
    exact = gaussian_kde(x.T)(t[:20].T)
    return Case(
        f"pdf at {m:,} points, {n:,} rows of {d} columns",
        lambda: unmix.kde(x, bandwidth="scott").pdf(t),
        {"scipy": lambda: gaussian_kde(x.T)(t.T)},
        lambda values: np.abs(values[:20] - exact).max() / exact.max(),
        2,
    )


def cases():
    for shape in SHAPES:
        yield grid_case(shape, 10**6, target=4)
    yield grid_case("normal", 100)
    yield grid_case("normal", 10**7)
    yield grid_case("normal", 10**6, d=3, size=64)
    for n, d, m in ((100, 2, 100), (10**5, 2, 1000), (10**5, 3, 1000), (10**4, 6, 1000)):
        yield points_case(n, d, m)

    x = RNG.normal(size=(10**6, 2))
    # KDEpy's Epanechnikov kernel is round and not a product, so only the times compare.
    yield Case(
        "256 x 256 grid, 1,000,000 rows, Epanechnikov",
        lambda: unmix.kde(x, kernel="epanechnikov", bandwidth=0.22).grid(256),
        {"KDEpy": lambda: FFTKDE("epa", bw=0.1).fit(x).evaluate(256)},
        grid_error(x, 0.22, unmix.kernels.epanechnikov),
        yardstick=True,
    )
    yield Case(
        "automatic bandwidth and 256 x 256 grid, 1,000,000 rows",
        lambda: unmix.kde(x, adaptive=False).grid(256),
        {"KDEpy, given a bandwidth": lambda: FFTKDE(bw=0.1).fit(x).evaluate(256)},
    )
    some = x[:10_000]
    yield Case(
        "100,000 draws, 10,000 rows",
        lambda: unmix.kde(some, bandwidth="scott").rvs(10**5, rng=0),
        {"scipy": lambda: gaussian_kde(some.T).resample(10**5, seed=0)},
    )
    yield Case(
        "cdf at a point, 10,000 rows",
        lambda: unmix.kde(some, bandwidth="scott").cdf([0, 0]),
        {"scipy on 100 rows": lambda: gaussian_kde(some[:100].T).integrate_box([-9, -9], [0, 0])},
        yardstick=True,
    )
    calls = {
        "auto, 100 rows": lambda: unmix.kde(some[:100], adaptive=False),
        "cv, 10,000 rows": lambda: unmix.kde(some, bandwidth="cv"),
        "bounded grid, 10,000 rows": lambda: unmix.kde(abs(some), bounds=[(0, None)] * 2).grid(),
        "modes, 10,000 rows": lambda: unmix.kde(some).modes(),
        "hdr_height, 10,000 rows": lambda: unmix.kde(some).hdr_height(),
        "marginal and cov, 10,000 rows": lambda: ((d := unmix.kde(some)).marginal(0), d.cov()),
    }
    for name, call in calls.items():
        yardstick = {"KDEpy's grid": lambda: FFTKDE(bw=0.2).fit(some).evaluate(256)}
        yield Case(name, call, yardstick, yardstick=True)
