"""Every kernel's sum against the direct one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import unmix
from unmix import kernels

KERNELS = {
    **{name: lambda name=name: kernels.as_kernel(name) for name in kernels.NAMES},
    "pinsker 2": lambda: kernels.pinsker(2),
    "pinsker 1.5": lambda: kernels.pinsker(1.5),
    "spline 2": lambda: kernels.spline(2),
    "spline 3": lambda: kernels.spline(3),
    "legendre 4": lambda: kernels.legendre(4),
    "legendre 16": lambda: kernels.legendre(16),
    "gegenbauer 2": lambda: kernels.gegenbauer(2),
    "cosine": lambda: kernels.custom(lambda u: np.cos(np.pi * u / 2), support=1),
    "cauchy": lambda: kernels.custom(lambda u: 1 / (1 + u * u)),
    "two steps": lambda: kernels.custom(lambda u: 1.0 * (abs(u) < 0.3) + (abs(u) < 1)),
}
rng = np.random.default_rng(3)
z = rng.normal(size=400)
SAMPLES = {
    "normal": z,
    "heavy tails": rng.standard_cauchy(400),
    "far clusters": np.append(z[:200], 1e6 + z[200:]),
    "offset": z + 1.7e12,
    "integers": rng.poisson(4, 400),
    "float32": z.astype(np.float32),
}


def direct(x, t, kernel, h, weights=None):
    return np.average(kernel((x.astype(float) - t[:, None]) / h), axis=1, weights=weights) / h


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request):
    return KERNELS[request.param]()


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("weighted", [False, True])
def test_signed_matches_the_direct_sum(kernel, name, weighted):
    x, h = SAMPLES[name], 0.31 * kernel.scale
    weights = np.random.default_rng(4).exponential(size=x.size) if weighted else None
    t = np.append(x[:30] + z[:30], [x.max() + 9.0, x.min() - 1e5])
    truth = direct(x, t, kernel, h, weights)
    d = unmix.kde(x, kernel=kernel, bandwidth=h, weights=weights)
    assert_allclose(d.signed(t), truth, rtol=0, atol=1e-7 * truth.max())


@pytest.mark.parametrize("name", ["normal", "far clusters", "integers"])
def test_grids_hold_the_scaled_positive_part(kernel, name):
    x, h = SAMPLES[name], 0.5 * kernel.scale
    weights = np.random.default_rng(4).exponential(size=x.size)
    d = unmix.kde(x, kernel=kernel, bandwidth=h, weights=weights)
    t, y = d.grid(2048)
    assert t.size == 2048
    assert np.diff(t).min() > 0
    truth = np.maximum(direct(x, t[5::31], kernel, h, weights), 0)
    factor = y[5::31].max() / truth.max() if kernel.goes_negative else 1.0
    assert_allclose(y[5::31], factor * truth, rtol=0, atol=1e-7 * y.max())
    assert np.trapezoid(y, t) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("name", kernels.NAMES)
def test_many_rows(name):
    x, kernel = np.random.default_rng(5).gamma(3, size=140_000), kernels.as_kernel(name)
    h = 0.1 * kernel.scale
    d = unmix.kde(x, kernel=name, bandwidth=h)
    t, y = (column[100:1000:150] for column in d.grid(2048))
    truth = direct(x, t, kernel, h)
    assert_allclose(d.signed(t), truth, rtol=0, atol=1e-7 * truth.max())
    assert_allclose(y, d.pdf(t), rtol=0, atol=1e-7 * truth.max())
    if not kernel.goes_negative:
        assert_allclose(d.cdf(t), kernel.cdf((t[:, None] - x) / h).mean(axis=1), atol=2e-7)


def test_a_clipped_kernel():
    kernel, x = kernels.epanechnikov.clipped(), np.append(z[:60], 1e4)
    t = np.append(z[60:80], 1e4 + 0.2)
    truth = direct(x, t, kernel, 0.7)
    d = unmix.kde(x, kernel=kernel, bandwidth=0.7)
    assert_allclose(d.signed(t), truth, rtol=0, atol=1e-7 * truth.max())


def test_a_clipped_kernel_gives_a_proper_density():
    d = unmix.kde(z[:60], kernel=kernels.epanechnikov.clipped(), bandwidth=0.7)
    t, y = d.grid(4097, low=-11, high=11)
    assert y.min() == 0
    assert np.trapezoid(y, t) == pytest.approx(1, abs=1e-4)
    assert np.trapezoid(y[:2049], t[:2049]) == pytest.approx(d.cdf(0), abs=1e-4)


def test_the_rectangular_kernel_includes_both_ends():
    d = unmix.kde([1, 2, 3, 5], kernel="rectangular", bandwidth=1)
    assert_allclose(d.pdf([0, 2, 4, 6, 6.001]), [1 / 8, 3 / 8, 2 / 8, 1 / 8, 0])


@pytest.mark.parametrize("h", [0.875, 1.0, 1.7499])
def test_the_worst_cell_for_the_gaussian(h):
    # Rows at both edges and the centre of one cell are what two nodes stand for least well.
    x = np.array([0.0, 1 / 32, 1 / 32, 1 / 16 - 1e-12])
    t = np.linspace(-9, 9, 2001)
    truth = direct(x, t, kernels.gaussian, h)
    d = unmix.kde(x, bandwidth=h)
    assert_allclose(d.pdf(t), truth, rtol=0, atol=1e-7 * truth.max())


def test_far_tails_beside_crowded_cells():
    x, h = np.random.default_rng(6).uniform(size=20_000), 0.11
    t = 1 + h * np.array([4, 5, 6, 7, 10, 30, 50, 100, 300, 1e6])
    truth = logsumexp(-0.5 * ((x - t[:, None]) / h) ** 2, axis=1)
    truth -= np.log(x.size * h * np.sqrt(2 * np.pi))
    d = unmix.kde(x, bandwidth=h)
    assert_allclose(d.logpdf(t), truth, rtol=1e-4)
    assert_allclose(d.pdf(t[:5]), np.exp(truth[:5]), rtol=1e-3)


def test_rows_that_lie_thousands_of_bandwidths_apart():
    x = np.random.default_rng(7).uniform(size=30_000)
    t = x[:20] + 1e-9
    d = unmix.kde(x, bandwidth=1e-9)
    assert_allclose(d.pdf(t), direct(x, t, kernels.gaussian, 1e-9), rtol=1e-6)


def test_the_laplace_kernel_has_far_tails_too():
    d = unmix.kde([0.0], kernel=kernels.spline(2), bandwidth=1)
    assert d.logpdf(50) == pytest.approx(-50 - np.log(2))
