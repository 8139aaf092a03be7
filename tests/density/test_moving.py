"""The tables of docs/moving.md, against their formulas and against the libraries themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import unmix
from unmix import kernels
from unmix.density import like

X = np.random.default_rng(15).gamma(2, size=500)
T = np.linspace(0, 8, 30)
S = X.std(ddof=1)
A = min(S, stats.iqr(X) / 1.349)
RATE = X.size**-0.2


@pytest.mark.parametrize(
    ("library", "theirs", "kernel", "h"),
    [
        ("scipy", 0.3, "gaussian", 0.3 * S),
        ("scipy", "scott", "gaussian", S * RATE),
        ("scipy", "silverman", "gaussian", S * RATE * 0.75**-0.2),
        ("kdepy", 0.3, "epanechnikov", 0.3 * 5**0.5),
        ("kdepy", "scott", "epanechnikov", A * RATE * 5**0.5),
        ("kdepy", "silverman", "gaussian", A * RATE * 0.75**-0.2),
        ("statsmodels", 0.3, "epanechnikov", 0.3),
        ("statsmodels", "scott", "epanechnikov", 1.059 * A * RATE),
        ("statsmodels", "silverman", "gaussian", 0.9 * A * RATE),
        ("statsmodels", "normal_reference", "gaussian", (4 / 3) ** 0.2 * A * RATE),
    ],
)
def test_formulas(library, theirs, kernel, h):
    d = unmix.kde(X, kernel=kernel, bandwidth=like(library, theirs))
    assert d.bandwidth == pytest.approx(h, rel=1e-4)  # 1.349 is itself rounded


@pytest.mark.parametrize("theirs", [0.3, "scott", "silverman"])
@pytest.mark.parametrize("weights", [None, 1 + X])
def test_scipy(theirs, weights):
    peer = stats.gaussian_kde(X, theirs, weights)
    d = unmix.kde(X, bandwidth=like("scipy", theirs), weights=weights)
    assert_allclose(d.pdf(T), peer(T), atol=1e-8)
    assert d.cdf(3) - d.cdf(1) == pytest.approx(peer.integrate_box_1d(1, 3))


KERNELS = [
    ("gaussian", "gaussian", "gau"),
    ("rectangular", "box", "uni"),
    ("triangular", "tri", "tri"),
    ("epanechnikov", "epa", "epa"),
    ("biweight", "biweight", "biw"),
    (kernels.gegenbauer(0, gamma=3), "triweight", "triw"),
    (kernels.spline(2), "exponential", None),
]


@pytest.mark.parametrize("theirs", [0.3, "scott", "silverman"])
@pytest.mark.parametrize("names", KERNELS, ids=lambda names: names[1])
def test_kdepy(theirs, names):
    peer = pytest.importorskip("KDEpy").NaiveKDE(names[1], bw=theirs).fit(X)
    d = unmix.kde(X, kernel=names[0], bandwidth=like("kdepy", theirs))
    assert_allclose(d.pdf(T), peer.evaluate(T), atol=1e-6)


def test_kdepy_isj():
    peer = pytest.importorskip("KDEpy").NaiveKDE(bw="ISJ").fit(X)
    assert unmix.kde(X, bandwidth=like("kdepy", "ISJ")).bandwidth == pytest.approx(peer.bw, 1e-3)


@pytest.mark.parametrize("theirs", [0.3, "scott", "silverman", "normal_reference"])
@pytest.mark.parametrize("names", KERNELS[:-1], ids=lambda names: names[2])
def test_statsmodels(theirs, names):
    module = pytest.importorskip("statsmodels.nonparametric.kde")
    peer = module.KDEUnivariate(X).fit(kernel=names[2], bw=theirs, fft=False, gridsize=30)
    d = unmix.kde(X, kernel=names[0], bandwidth=like("statsmodels", theirs))
    assert_allclose(d.pdf(peer.support), peer.density, atol=1e-6)


@pytest.mark.parametrize("rows", [30_000, 30_001, 30_003])
def test_a_borrowed_rule_takes_exact_quartiles_of_many_rows(rows):
    x = np.random.default_rng(0).lognormal(size=rows)
    spread = np.subtract(*np.percentile(x, [75, 25])) / 1.349
    found = unmix.kde(x, bandwidth=like("statsmodels", "silverman")).bandwidth
    assert found == pytest.approx(0.9 * spread * rows**-0.2, rel=1e-12)
