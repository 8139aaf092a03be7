"""Bandwidth rules, the cross-validation curve and the adaptive estimate."""

import warnings
from functools import partial

import numpy as np
from getdist import MCSamples, chains
from harness import Case
from KDEpy import FFTKDE
from statsmodels.nonparametric.kernel_density import KDEMultivariate

import unmix
from unmix.density import cross_validate, like

chains.print_load_details = False


def sample(kind, n):
    rng = np.random.default_rng(0)
    x = rng.standard_t(3, n) if kind == "heavy-tailed" else rng.standard_normal(n)
    return np.sort(x) if kind == "sorted" else x.round(2) if kind == "tied" else x


def ours(x, **options):
    return unmix.kde(x, **options).grid(1024)


def kdepy(x, rule):
    return FFTKDE(bw=rule).fit(x).evaluate(1024)


def getdist(x):
    return MCSamples(samples=x, names=["x"]).get1DDensity("x")


def cv_ls(x):
    with warnings.catch_warnings(action="ignore"):
        return KDEMultivariate(x, "c", bw="cv_ls").bw


def cases():
    for n in (100, 1000, 10**4, 10**6, 10**7):
        for kind in ("normal", "heavy-tailed", "tied", "sorted")[: 4 if n == 10**6 else 1]:
            x = sample(kind, n)
            yield Case(
                f"auto bandwidth and grid, {kind}, n = {n:,}",
                partial(ours, x, bandwidth="auto"),
                {"KDEpy ISJ": partial(kdepy, x, "ISJ")},
                target=15 if n == 10**6 else None,
            )
    for n in (100, 10**6):
        x = sample("normal", n)
        for rule, theirs in (
            ("sj", "ISJ"),
            ("isj", "ISJ"),
            ("scott", "scott"),
            ("silverman", "silverman"),
            (like("kdepy", "silverman"), "silverman"),
        ):
            name = rule if isinstance(rule, str) else "KDEpy's silverman"
            yield Case(
                f"{name} bandwidth and grid, n = {n:,}",
                partial(ours, x, bandwidth=rule),
                {f"KDEpy {theirs}": partial(kdepy, x, theirs)},
            )
    for n in (100, 2000):
        x = sample("normal", n)
        yield Case(
            f"cv bandwidth, n = {n:,}",
            partial(unmix.kde, x, bandwidth="cv"),
            {"statsmodels cv_ls": partial(cv_ls, x)},
            target=500 if n == 2000 else None,
        )
    for n in (100, 2000, 20_000):
        x = sample("normal", n)
        for kernel in ("gaussian", "epanechnikov"):
            yield Case(
                f"cross_validate, {kernel}, n = {n:,}",
                partial(cross_validate, x, kernel=kernel),
                {"sort": partial(np.sort, x)},
                yardstick=True,
            )
