"""Bounded and periodic estimates. Quantiles stand in for a sample, which leaves only the bias."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import unmix
from unmix import kernels

SHARES = (np.arange(20_000) + 0.5) / 20_000
EXPONENTIAL = stats.expon.ppf(SHARES)


@pytest.mark.parametrize(
    ("kernel", "order", "scale"),
    [
        ("gaussian", 2, 0.1),
        ("epanechnikov", 2, 0.1),
        ("rectangular", 2, 0.2),
        ("silverman", 4, 0.2),
        (kernels.gegenbauer(2), 4, 0.2),
    ],
)
def test_bias_at_a_bound_has_the_order_of_the_interior(kernel, order, scale):
    kernel, errors = kernels.as_kernel(kernel), []
    for h in (scale, scale / 2):
        d = unmix.kde(EXPONENTIAL, kernel=kernel, bandwidth=h * kernel.scale, bounds=(0, None))
        t = h * np.linspace(0, 4, 17)
        errors.append(np.abs(d.signed(t) - np.exp(-t)).max())
    assert np.log2(errors[0] / errors[1]) > order - 0.6
    assert errors[1] < 0.01


@pytest.mark.parametrize("name", kernels.NAMES)
def test_a_straight_density_between_two_bounds(name):
    x = np.sqrt(1 + 3 * SHARES[5::10]) - 1  # density (1 + t) / 1.5 on [0, 1]
    kernel = kernels.as_kernel(name)
    d = unmix.kde(x, kernel=name, bandwidth=0.1 * kernel.scale, bounds=(0, 1))
    t = np.linspace(0, 1, 21)
    assert_allclose(d.pdf(t), (1 + t) / 1.5, atol=0.01)
    assert_allclose(d.cdf(t), (t + t * t / 2) / 1.5, atol=0.002)
    assert_allclose(d.cdf([0, 1]), [0, 1], atol=1e-12)
    assert not d.pdf([-1e-9, 1 + 1e-9]).any()
    assert 0 <= d.rvs(500, rng=0).min() < d.rvs(500, rng=0).max() <= 1
    xs, ys = d.grid(2001)
    assert (xs[0], xs[-1]) == (0, 1)
    assert np.trapezoid(ys, xs) == pytest.approx(1, abs=1e-4)


def test_a_bandwidth_wider_than_the_bounds():
    d = unmix.kde(SHARES, bandwidth=30, bounds=(0, 1))
    assert_allclose(d.pdf([0, 0.5, 1]), 1, atol=1e-3)


def test_the_gaussian_is_local_linear_at_the_bound():
    x = np.random.default_rng(10).exponential(size=2000)
    u, edge = x / 0.2, stats.norm.pdf(0)
    expected = np.mean((0.5 - edge * u) * stats.norm.pdf(u)) / (0.25 - edge**2) / 0.2
    assert unmix.kde(x, bandwidth=0.2, bounds=(0, None)).signed(0) == pytest.approx(expected, 1e-4)


def test_an_upper_bound_mirrors_a_lower_one_far_from_zero():
    x, t = EXPONENTIAL[::40].round(2), np.arange(0, 4, 0.25)
    lower = unmix.kde(x * 100, bandwidth=30, bounds=(0, np.inf))
    upper = unmix.kde(1.7e12 - x * 100, bandwidth=30, bounds=(None, 1.7e12))
    assert_allclose(upper.pdf(1.7e12 - t * 100), lower.pdf(t * 100), rtol=1e-6)
    assert_allclose(upper.cdf(1.7e12 - t * 100), 1 - lower.cdf(t * 100), atol=1e-7)


def test_a_distant_bound_changes_nothing():
    x, t = EXPONENTIAL[::40] + 50, np.linspace(1, 80, 30)
    bounded, plain = unmix.kde(x, bandwidth=0.3, bounds=(0, None)), unmix.kde(x, bandwidth=0.3)
    assert_allclose(bounded.logpdf(t), plain.logpdf(t), atol=1e-8)


def test_the_logarithm_is_finite_where_the_correction_would_go_negative():
    d = unmix.kde(stats.gamma(4).ppf(SHARES[::40]), bandwidth=0.6, bounds=(0, None))
    assert np.isfinite(d.logpdf(np.linspace(0, 60, 200))).all()
    assert d.pdf(0) < 0.01


@pytest.mark.parametrize("name", ["gaussian", "epanechnikov"])
def test_a_pile_of_rows_on_the_bound_keeps_its_share(name):
    x = np.append(np.zeros(170), np.linspace(2.5, 3.5, 30))
    d = unmix.kde(x, kernel=name, bandwidth=0.2, bounds=(0, None))
    assert d.cdf(1.5) == pytest.approx(0.85, abs=0.002)


@pytest.mark.parametrize("kernel", [*kernels.NAMES, kernels.spline(3)], ids=str)
@pytest.mark.parametrize("scale", [8, 150])
def test_periodic_sums(kernel, scale):
    kernel = kernels.as_kernel(kernel)
    x, h = np.random.default_rng(11).normal(350, 40, 60), scale * kernel.scale
    t = np.linspace(-400, 400, 23) + 0.1
    d = unmix.kde(x, kernel=kernel, bandwidth=h, bounds=(0, 360), periodic=True)
    gaps = x - t[:, None]
    if kernel.name == "sinc":
        w = np.arange(-20, 21) * 2 * np.pi / 360
        truth = (np.cos(gaps[..., None] * w) @ kernel.transform(w * h)).mean(axis=1) / 360
    else:
        turns = 360 * np.arange(-150, 151)
        truth = kernel((gaps[..., None] + turns) / h).sum(axis=2).mean(axis=1) / h
    assert_allclose(d.signed(t), truth, rtol=0, atol=2e-7 * truth.max())
    xs, ys = d.grid(3601)
    assert (xs[0], xs[-1]) == (0, 360)
    assert np.trapezoid(ys, xs) == pytest.approx(1, abs=1e-3)
    arc = (d.cdf(120) - d.cdf(0)) % 1
    assert arc == pytest.approx(np.trapezoid(ys[:1201], xs[:1201]), abs=1e-3)


def test_the_seam_is_no_place_in_particular():
    d = unmix.kde([23.0, 0.5], bandwidth=1, bounds=(0, 24), periodic=True)
    assert_allclose(d.modes(), [23.75], atol=1e-3)
    assert d.mean() == pytest.approx(23.75)
    assert d.var() == pytest.approx(1 + 0.75**2)
    assert d.derivative(-1.0) == pytest.approx(d.derivative(23.0))
    assert d.hdr(0.9).shape == (2, 2)
