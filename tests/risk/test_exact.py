import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad

import unmix
from unmix import InputError, kernels, risk

NORMAL = risk.marron_wand("gaussian")
ROOT_PI = math.sqrt(math.pi)


def standard(w):
    return np.exp(-w * w / 2)


@given(st.integers(1, 10**6), st.floats(0.02, 5))
def test_closed_forms_for_the_normal_density(n, h):
    smooth = 1 / (n * h) + (1 - 1 / n) / (1 + h * h) ** 0.5 - (8 / (2 + h * h)) ** 0.5 + 1
    sharp = 2 / (ROOT_PI * n * h) + math.erfc(1 / h) - math.erf(1 / h) / n
    for density in (NORMAL, standard):
        assert risk.mise(density, n, h) == pytest.approx(smooth / 2 / ROOT_PI, rel=1e-9)
        assert risk.mise(density, n, h, "sinc") == pytest.approx(sharp / 2 / ROOT_PI, rel=1e-9)


@pytest.mark.parametrize("n", [1, 100, 10**6])
def test_best_sinc_bandwidth(n):
    best = risk.best_bandwidth(NORMAL, n, "sinc")
    assert best.bandwidth == pytest.approx(math.log(n + 1) ** -0.5, rel=1e-9)


@pytest.mark.parametrize("kernel", ["rectangular", "epanechnikov", "silverman", "gaussian"])
@pytest.mark.parametrize("density", [risk.marron_wand(8), stats.uniform(), stats.gamma(2)])
def test_mise_is_the_integral_of_pointwise_mse(kernel, density):
    h, (nodes, weights) = 0.5, np.polynomial.legendre.leggauss(8)
    edges = np.concatenate([np.arange(-8, -3), np.arange(-3, 4, 0.5), np.arange(4, 30)])
    half = np.diff(edges)[:, None] / 2
    local = risk.pointwise(density, (edges[:-1, None] + half * (nodes + 1)).ravel(), 50, h, kernel)
    expected = local.mse @ (half * weights).ravel()
    assert risk.mise(density, 50, h, kernel) == pytest.approx(expected, rel=1e-8)


def test_pointwise_risk_of_rosenblatts_estimator():
    x, n, h = np.array([-9.0, 0.0, 1.3]), 40, 0.3
    share = stats.t(3).cdf(x + h) - stats.t(3).cdf(x - h)
    local = risk.pointwise(stats.t(3), x, n, h, "rectangular")
    assert_allclose(local.bias, share / (2 * h) - stats.t(3).pdf(x), rtol=1e-8)
    assert_allclose(local.variance, share * (1 - share) / (4 * n * h * h))
    assert local.to_frame().shape == (3, 6)
    assert "largest at x = 0" in str(local)


@pytest.mark.parametrize(
    ("characteristic", "distribution", "energy"),
    [
        (lambda w: np.sin(w / 2) / (w / 2), stats.uniform(), 1),
        (lambda w: 1 / (1 - 1j * w), stats.expon(), 1 / 2),
        (lambda w: np.exp(-np.abs(w)), stats.cauchy(), 1 / (2 * np.pi)),
    ],
)
def test_any_characteristic_function(characteristic, distribution, energy):
    assert risk.roughness(characteristic) == pytest.approx(energy, rel=1e-10)
    expected = risk.mise(distribution, 100, 0.3, "biweight")
    assert risk.mise(characteristic, 100, 0.3, "biweight") == pytest.approx(expected, rel=1e-9)


def test_rough_densities():
    assert risk.roughness(stats.laplace(), 1) == pytest.approx(1 / 4)
    assert risk.roughness(stats.laplace(), 2) == math.inf
    assert risk.roughness(NORMAL, 1.5) == pytest.approx(1 / (2 * np.pi))
    shape = 0.7  # a gamma density that is infinite at 0
    energy = math.gamma(2 * shape - 1) / 2 ** (2 * shape - 1) / math.gamma(shape) ** 2
    assert risk.roughness(lambda w: (1 - 1j * w) ** -shape) == pytest.approx(energy, rel=1e-8)
    assert risk.mise(lambda w: (1 - 2j * w) ** -0.5, 100, 0.3) == math.inf


@pytest.mark.parametrize("n", [2, 100, 10**4])
def test_oracle(n):
    def integrand(w):
        power = mpmath.exp(-w * w)
        return power * (1 - power) / (1 + (n - 1) * power) / mpmath.pi

    expected = float(mpmath.quad(integrand, [0, 2, 3, 4, 9]))
    assert risk.oracle_mise(NORMAL, n) == pytest.approx(expected, rel=1e-10)
    # For the exponential density the floor is 1/(2(√n + 1)).
    floor = risk.oracle_mise(lambda w: 1 / (1 - 1j * w), n)
    assert floor == pytest.approx(0.5 / (n**0.5 + 1), rel=1e-9)
    assert_allclose(risk.oracle_filter(stats.expon(), n, [0, -3]), [1, n / (n + 9)])


@pytest.mark.parametrize("number", range(1, 16))
def test_marron_wand_densities(number):
    density = risk.marron_wand(number)
    x = np.linspace(-9, 9, 9001)
    values = density.pdf(x)
    assert np.trapezoid(values, x) == pytest.approx(1)
    assert density.roughness() == pytest.approx(np.trapezoid(values**2, x))
    assert density.characteristic(1.5) == pytest.approx(np.trapezoid(values * np.exp(1.5j * x), x))
    assert_allclose(density.logpdf(x[3000:6000]), np.log(values[3000:6000]), atol=1e-12)
    assert_allclose(density.cdf(density.ppf([0, 0.01, 0.6, 1])), [0, 0.01, 0.6, 1])
    assert stats.kstest(density.rvs(2000, rng=number), density.cdf).pvalue > 1e-4
    best = risk.best_bandwidth(density, 200)
    scan = risk.mise(density, 200, np.geomspace(1e-3, 3, 500))
    assert risk.oracle_mise(density, 200) < best.risk <= scan.min()


@given(st.sampled_from(kernels.NAMES), st.floats(-12, 12), st.floats(-1e4, 1e4))
def test_risk_shifts_and_scales(kernel, power, shift):
    base, scale = risk.marron_wand(9), 10.0**power
    moved = risk.NormalMixture(base.weights, (base.means + shift) * scale, base.sds * scale)
    expected = risk.mise(base, 70, 0.4, kernel)
    assert risk.mise(moved, 70, 0.4 * scale, kernel) * scale == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["rectangular", "epanechnikov", "biweight"])
def test_clipping_lowers_the_risk(name):
    kernel, h = kernels.as_kernel(name), [0.1, 0.5, 2]
    for density in (NORMAL, risk.marron_wand("claw")):
        assert (
            risk.mise(density, 100, h, kernel.clipped()) < risk.mise(density, 100, h, kernel)
        ).all()


def test_asymptotic_risk():
    n, curvature = 10**9, 3 / (8 * ROOT_PI)
    best = risk.best_amise(NORMAL, n, "epanechnikov")
    assert best.bandwidth == pytest.approx((15 / (n * curvature)) ** 0.2)
    assert n**0.8 * best.risk == pytest.approx(3**0.8 * curvature**0.2 / (4 * 5**0.2))
    assert risk.amise(curvature, n, best.bandwidth, "epanechnikov") == pytest.approx(best.risk)
    exact = risk.mise(NORMAL, n, best.bandwidth, "epanechnikov")
    assert exact == pytest.approx(best.risk, rel=0.02)
    for other in ("gaussian", "rectangular", "triangular", "biweight"):
        assert risk.best_amise(NORMAL, n, other).risk > best.risk
    sample = NORMAL.rvs(100, rng=0)
    expected = (15 / (100 * curvature)) ** 0.2
    assert risk.pseudo_estimator(sample, NORMAL).bandwidth == pytest.approx(expected)


@pytest.mark.parametrize("epsilon", [0.2, 0.05])
def test_the_construction_that_beats_it(epsilon):
    n, kernel = 10**13, kernels.gegenbauer(2)
    reached = risk.mise(NORMAL, n, risk.superefficient_bandwidth(n, epsilon), kernel)
    assert n**0.8 * reached == pytest.approx(epsilon, rel=0.02)
    assert reached < risk.best_amise(NORMAL, n, "epanechnikov").risk
    assert risk.superefficient_estimator([0, 1, 2], epsilon).kernel == kernel


@pytest.mark.parametrize("kernel", [*kernels.NAMES, kernels.pinsker(2.5), kernels.legendre(4)])
@pytest.mark.parametrize("beta", [0.5, 1, 2, 2.5, 4])
def test_bounds_hold(kernel, beta):
    kernel, density = kernels.as_kernel(kernel), risk.marron_wand("skewed_bimodal")
    constant = risk.roughness(density, beta) ** 0.5
    if beta > kernel.index:
        with pytest.raises(InputError, match="beta must be at most"):
            risk.fourier_bound(kernel, beta, constant)
        return
    bounds = [risk.fourier_bound(kernel, beta, constant)]
    w = np.geomspace(0.05, 50, 20_000)
    steepest = (np.abs(1 - kernel.transform(w)) / w**beta).max()
    assert bounds[0].bias_constant / constant == pytest.approx(steepest, rel=2e-3)
    if kernel.decay == math.inf and beta == int(beta):
        bounds += [f(kernel, beta, constant) for f in (risk.sobolev_bound, risk.nikolski_bound)]
    for bound in bounds:
        best = bound.best(500)
        h = best.bandwidth * np.array([0.3, 0.99, 1.01, 3])
        assert (risk.mise(density, 500, h, kernel) < bound(500, h)).all()
        assert (bound(500, h) > best.risk).all()
        assert bound.best(5000).risk / best.risk == pytest.approx(10**bound.rate)


def test_holder_bound():
    peak = NORMAL.pdf(0)  # also the largest |f″|
    bound = risk.holder_bound("epanechnikov", 2, peak, peak=peak)
    assert_allclose([bound.bias_constant, bound.variance_constant], [peak / 5, 0.6 * peak])
    for h in (0.1, 0.5, 2):
        worst = risk.pointwise(NORMAL, np.linspace(-3, 3, 13), 100, h, "epanechnikov").mse.max()
        assert worst < bound(100, h) < risk.holder_bound("epanechnikov", 2, peak)(100, h)
    assert bound.to_frame().columns == ["n", "bandwidth", "bound"]


def test_nikolski_bound_for_a_density_with_jumps():
    bound = risk.nikolski_bound("triangular", 0.5, 2**0.5)
    moment = 2 * quad(lambda u: u**0.5 * (1 - u), 0, 1)[0]
    assert bound.bias_constant == pytest.approx(2**0.5 * moment)
    h = np.array([0.02, 0.2])
    assert (risk.mise(lambda w: np.sinc(w / 2 / np.pi), 100, h, "triangular") < bound(100, h)).all()


@pytest.mark.parametrize(("n", "top"), [(7, 30), (20_000, 5), (20_000, 1e4)])
@pytest.mark.parametrize("weighted", [False, True])
def test_empirical_characteristic_function(n, top, weighted):
    rng = np.random.default_rng(n)
    x, w = rng.normal(size=n) + 3, np.linspace(-top, top, 12).reshape(3, 4)
    weights = rng.random(n) if weighted else None
    expected = np.average(np.exp(1j * w[..., None] * x), axis=-1, weights=weights)
    assert_allclose(risk.empirical_characteristic(x, w, weights=weights), expected, atol=1e-11)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: risk.mise(NORMAL, 0, 0.5), "n must be"),
        (lambda: risk.mise(NORMAL, 10, [0.5, 0]), "above 0"),
        (lambda: risk.mise(NORMAL, 10, np.nan), "NaN"),
        (lambda: risk.mise([1, 2, 3], 10, 0.5), "NormalMixture"),
        (lambda: risk.mise(stats.poisson(3), 10, 0.5), "continuous"),
        (lambda: risk.mise(stats.norm.pdf, 10, 0.5), "characteristic function"),
        (lambda: risk.mise(stats.chi2(1), 10, 0.5), "unbounded"),
        (lambda: risk.amise(NORMAL, 10, 0.5, "sinc"), "order 1"),
        (lambda: risk.amise(stats.expon(), 10, 0.5), "second derivative"),
        (lambda: risk.superefficient_bandwidth(10, 0.1, "gaussian"), "order 2"),
        (lambda: risk.holder_bound("gaussian", 3, 1), "order 2"),
        (lambda: risk.nikolski_bound("sinc", 1, 1), "fourier_bound"),
        (lambda: risk.sobolev_bound("gaussian", 1.5, 1), "whole"),
        (lambda: risk.NormalMixture([1, 1], [0], [1, 1]), "equally long"),
        (lambda: risk.NormalMixture([1], [0], [0]), "above 0"),
        (lambda: risk.NormalMixture([-1, 2], [0, 0], [1, 1]), "negative"),
        (lambda: risk.marron_wand(16), "1 to 15"),
        (lambda: risk.experiments(sizes=[]), "at least one"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_newer_distributions_of_scipy_serve_as_truth():
    exact = unmix.risk.mise(unmix.risk.marron_wand(1), 100, 0.4)
    assert unmix.risk.mise(stats.Normal(), 100, 0.4) == pytest.approx(exact)
