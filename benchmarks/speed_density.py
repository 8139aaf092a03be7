"""One-dimensional densities and summaries, beside KDEpy, statsmodels, scipy and getdist."""

import functools
from importlib.util import find_spec

import numpy as np
from harness import Case

import unmix
from unmix import kernels

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "gamma": lambda rng, n: rng.gamma(2, size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "tied": lambda rng, n: rng.normal(size=n).round(1),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
}


def sample(shape, n):
    return SHAPES[shape](np.random.default_rng(0), n)


def grid_error(x, kernel, h):
    """Return the largest gap from the direct sum, over the peak, at a few points of a grid."""

    def error(output):
        t, y = output
        picks = np.searchsorted(np.cumsum(y) / y.sum(), [0.02, 0.2, 0.5, 0.8, 0.98])
        truth = np.array([kernel((x - point) / h).mean() / h for point in t[picks]])
        return np.abs(y[picks] - truth).max() / truth.max()

    return error


def kdepy(x, h, size, kernel="gaussian", weights=None):
    from KDEpy import FFTKDE

    return FFTKDE(kernel, bw=h).fit(x, weights).evaluate(size)


def statsmodels(x, h, size):
    from statsmodels.nonparametric.kde import KDEUnivariate

    fitted = KDEUnivariate(x).fit(bw=h, gridsize=size)
    return fitted.support, fitted.density


def grid_case(shape, n, target, name="gaussian", theirs="gaussian", size=2048):
    x, kernel = sample(shape, n), kernels.as_kernel(name)
    h = kernel.scale * n**-0.2
    peers = {"KDEpy": lambda: kdepy(x, h * kernel.variance**0.5, size, theirs)}
    if name == "gaussian" and n <= 10**6:
        peers["statsmodels"] = lambda: statsmodels(x, h, size)
    return Case(
        f"{name} grid of {size:,}, {n:,} {shape} rows",
        lambda: unmix.kde(x, kernel=name, bandwidth=h).grid(size),
        peers,
        grid_error(x, kernel, h),
        target,
    )


def kdexpress_cases(shape, n, target):
    """KDExpress in double precision: from a NumPy array, as unmix is, and with a head start."""
    import jax

    jax.config.update("jax_enable_x64", True)
    from KDExpress import fft_kde1d

    x, h = sample(shape, n), n**-0.2

    def from_numpy():
        t = np.linspace(x.min() - 4.5 * h, x.max() + 4.5 * h, 2048)
        return t, np.asarray(fft_kde1d(t, x, bw=h))

    t = from_numpy()[0]
    points, rows = jax.numpy.asarray(t), jax.numpy.asarray(x)
    peers = {
        "KDExpress": from_numpy,
        "KDExpress, given JAX arrays": lambda: (t, np.asarray(fft_kde1d(points, rows, bw=h))),
    }
    for name, peer in peers.items():
        yield Case(
            f"gaussian grid of 2,048, {n:,} {shape} rows",
            lambda: unmix.kde(x, bandwidth=h).grid(2048),
            {name: peer},
            grid_error(x, kernels.gaussian, h),
            target,
        )


def grids():
    for n, target in ((1000, 1.5), (10**5, 2), (10**6, 4)) if find_spec("KDExpress") else ():
        for shape in ("normal", "lognormal"):
            yield from kdexpress_cases(shape, n, target)
    for n in (100, 1_000):
        yield grid_case("normal", n, 1, size=1024)
    for n in (10**6, 10**7):
        for shape in ("normal", "gamma", "lognormal", "sorted"):
            yield grid_case(shape, n, 4 if n == 10**6 else 3)
    for shape in ("tied", "Cauchy"):
        yield grid_case(shape, 10**6, 2)
    yield grid_case("normal", 100, 2, "epanechnikov", "epa", 1024)
    for name, theirs in [("epanechnikov", "epa"), ("rectangular", "box"), ("biweight", "biweight")]:
        yield grid_case("normal", 10**6, 2, name, theirs)
    yield grid_case("lognormal", 10**6, 2, "epanechnikov", "epa")
    x, weights = sample("normal", 10**6), sample("gamma", 10**6)
    yield Case(
        "weighted grid, 1,000,000 rows",
        lambda: unmix.kde(x, bandwidth=0.06, weights=weights).grid(2048),
        {"KDEpy": lambda: kdepy(x, 0.06, 2048, weights=weights)},
        target=2,
    )
    yield Case(
        "automatic bandwidth and grid, 1,000,000 rows",
        lambda: unmix.kde(x, adaptive=False).grid(2048),
        {"KDEpy ISJ": lambda: kdepy(x, "ISJ", 2048)},
        target=15,
    )


def points():
    from scipy.stats import gaussian_kde

    for n, m, target in [(100, 100, 2), (10**5, 2_000, 200)]:
        x, t, h = sample("normal", n), np.linspace(-4, 4, m), n**-0.2
        truth = np.array([kernels.gaussian((x - point) / h).mean() / h for point in t[:: m // 20]])
        yield Case(
            f"pdf of {n:,} rows at {m:,} points",
            lambda x=x, t=t, h=h: unmix.kde(x, bandwidth=h).pdf(t),
            {"scipy": lambda x=x, t=t, h=h: gaussian_kde(x, h / x.std(ddof=1))(t)},
            lambda y, m=m, truth=truth: np.abs(y[:: m // 20] - truth).max() / truth.max(),
            target,
        )
    x, t = sample("normal", 10**4), np.linspace(-9, 9, 200)
    for name, ours, theirs in [
        ("logpdf", lambda d: d.logpdf(t), lambda d: d.logpdf(t)),
        ("cdf", lambda d: d.cdf(t), lambda d: [d.integrate_box_1d(-np.inf, end) for end in t]),
        ("rvs", lambda d: d.rvs(10**4, rng=0), lambda d: d.resample(10**4, seed=0)),
    ]:
        yield Case(
            f"{name}, 10,000 rows",
            lambda ours=ours: ours(unmix.kde(x, bandwidth=0.16)),
            {"scipy": lambda theirs=theirs: theirs(gaussian_kde(x, 0.16))},
            target=2,
        )


def bounded():
    from getdist import MCSamples

    def getdist(x):
        return MCSamples(samples=x, names=["x"], ranges={"x": (0, None)}).get1DDensity("x")

    for n in (100, 10**5, 10**6):
        x = np.random.default_rng(0).exponential(size=n)
        yield Case(
            f"bounded, automatic bandwidth and grid, {n:,} rows",
            lambda x=x: unmix.kde(x, bounds=(0, None), adaptive=False).grid(1024),
            {"getdist": lambda x=x: getdist(x)},
            target=2,
        )


def beside_one_pass(name, x, call):
    peers = {"np.histogram": lambda: np.histogram(x, 1024)}
    return Case(f"{name}, {x.size:,} rows", lambda: call(x), peers, yardstick=True)


def without_peers():
    def fit(x, **options):
        return unmix.kde(x, bandwidth=x.size**-0.2, **options)

    def stream(x):
        return functools.reduce(unmix.Summary.add, np.array_split(x, 10), unmix.Summary())

    calls = {
        "ppf and moments": lambda x: ((d := fit(x)).ppf([0.05, 0.95]), d.var()),
        "derivative and modes": lambda x: ((d := fit(x)).derivative(0), d.modes()),
        "hdr": lambda x: fit(x).hdr(),
        "band": lambda x: fit(x).band(),
        "periodic grid": lambda x: fit(x, bounds=(-7, 7), periodic=True).grid(),
        "epanechnikov pdf and cdf": lambda x: (
            (d := fit(x, kernel="epanechnikov")).pdf(0),
            d.cdf(0),
        ),
        "silverman grid": lambda x: fit(x, kernel="silverman").grid(),
        "sinc grid": lambda x: fit(x, kernel="sinc").grid(),
    }
    for n in (100, 10**6):
        for name, call in calls.items():
            yield beside_one_pass(name, sample("normal", n), call)
    sizes = [("normal", 100), ("normal", 10**6)]
    for shape, n in sizes + [(shape, 10**7) for shape in ("normal", "Cauchy", "tied", "sorted")]:
        yield beside_one_pass(f"Summary of ten {shape} chunks", sample(shape, n), stream)


def cases():
    for group in (grids, points, bounded, without_peers):
        yield from group()
