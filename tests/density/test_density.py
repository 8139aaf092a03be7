"""The methods of a fitted density against closed forms and plain integration."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import unmix
from unmix import kernels

rng = np.random.default_rng(8)
X = np.append(rng.normal(size=150), rng.normal(5, 0.7, 100))
T = np.linspace(-4, 8, 41)


@pytest.fixture(scope="module", params=kernels.NAMES)
def d(request):
    kernel = kernels.as_kernel(request.param)
    return unmix.kde(X, kernel=kernel, bandwidth=0.4 * kernel.scale)


def test_pdf_cdf_ppf_and_moments_describe_one_density(d):
    edges = np.linspace(-20, 25, 45_001)
    t = (edges[1:] + edges[:-1]) / 2
    mass = d.pdf(t) * 1e-3
    assert mass.min() >= 0
    assert_allclose(d.cdf(edges[1:]), np.cumsum(mass), atol=3e-5)
    assert mass.sum() == pytest.approx(1, abs=3e-5)
    assert d.mean() == pytest.approx(mass @ t, abs=2e-4)
    assert d.var() == pytest.approx(mass @ (t - d.mean()) ** 2, rel=2e-4)
    assert d.moment(3) == pytest.approx(mass @ t**3, rel=2e-4)
    q = np.linspace(0.001, 0.999, 50)
    assert_allclose(d.cdf(d.ppf(q)), q, atol=1e-12)
    assert_allclose(np.exp(d.logpdf(T)), d.pdf(T), rtol=1e-12)


def test_draws_follow_the_cdf(d):
    draws = d.rvs(20_000, rng=0)
    assert stats.kstest(draws, d.cdf).pvalue > 1e-3
    assert d.pdf(draws).min() > 0
    assert_array_equal(d.rvs(20_000, rng=0), draws)
    assert d.rvs((2, 3), rng=0).shape == (2, 3)
    assert isinstance(d.rvs(rng=0), float)


@pytest.mark.parametrize("name", ["gaussian", "rectangular", "epanechnikov", "biweight"])
def test_closed_forms_of_positive_kernels(name):
    d, kernel = unmix.kde(X, kernel=name, bandwidth=0.6), kernels.as_kernel(name)
    assert_allclose(d.cdf(T), kernel.cdf((T[:, None] - X) / 0.6).mean(axis=1), atol=1e-9)
    assert d.mean() == pytest.approx(X.mean(), abs=1e-8)
    assert d.var() == pytest.approx(X.var() + 0.36 * kernel.variance, rel=1e-8)
    ends = [-np.inf, np.inf] if name == "gaussian" else [X.min() - 0.6, X.max() + 0.6]
    assert_allclose(d.ppf([0, 1]), ends, atol=1e-4)


@pytest.mark.parametrize("name", ["gaussian", "biweight"])
@pytest.mark.parametrize(("order", "tolerance"), [(1, 1e-6), (2, 1e-5), (4, 1e-3)])
def test_derivatives(name, order, tolerance):
    d = unmix.kde(X, kernel=name, bandwidth=0.5)
    truth = d.kernel.derivative((T[:, None] - X) / 0.5, order).mean(axis=1) / 0.5 ** (order + 1)
    assert_allclose(d.derivative(T, order), truth, atol=tolerance * np.abs(truth).max())


def test_modes_are_the_peaks_of_a_fine_grid(d):
    modes = d.modes(prominence=0.2)
    assert modes.size == 2
    for mode, (low, high) in zip(modes, [(-2, 2), (3, 7)], strict=True):
        assert d.pdf(mode) >= d.pdf(np.linspace(low, high, 2001)).max() * (1 - 1e-6)


def test_modes_of_known_shapes():
    assert_allclose(unmix.kde([-1, 1], bandwidth=1.01).modes(), [0], atol=1e-3)
    assert unmix.kde([-1, 1], bandwidth=0.98).modes().size == 2
    flat = unmix.kde([0.1, 0.3, 0.5, 9], kernel="rectangular", bandwidth=0.1)
    assert_allclose(flat.modes(), [0.3, 9])
    assert_allclose(unmix.kde([0, 7], kernel="triangular", bandwidth=1).modes(), [0, 7], atol=1e-9)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_the_highest_density_region(d, level):
    region = d.hdr(level)
    assert np.diff(d.cdf(region)).sum() == pytest.approx(level, abs=1e-6)
    t = np.linspace(-5, 9, 3001) + 1e-5
    inside = ((t > region[:, :1]) & (t < region[:, 1:])).any(axis=0)
    assert d.pdf(t[inside]).min() >= d.pdf(t[~inside]).max() * (1 - 1e-6)


@pytest.mark.parametrize(
    ("truth", "options"),
    [(stats.norm(), {"bandwidth": 0.3}), (stats.expon(), {"bandwidth": 0.25, "bounds": (0, None)})],
)
def test_the_band_holds_the_true_density(truth, options):
    rng, held = np.random.default_rng(9), 0
    for _ in range(100):
        t, low, high = unmix.kde(truth.rvs(500, random_state=rng), **options).band(size=64)
        held += ((low <= truth.pdf(t)) & (truth.pdf(t) <= high)).all()
    assert held >= 90
    twice_as_wide = truth.pdf(t / 2) / 2
    assert (twice_as_wide < low).any()
    assert (twice_as_wide > high).any()


def test_shapes_and_infinities(d):
    assert isinstance(d.pdf(1), float)
    assert d.cdf(np.zeros((2, 3))).shape == (2, 3)
    assert d.logpdf([]).shape == (0,)
    assert_array_equal(d.pdf([-np.inf, np.inf]), [0, 0])
    assert_array_equal(d.cdf([-np.inf, -1e300, 1e300, np.inf]), [0, 0, 1, 1])


def test_a_grid_between_given_ends(d):
    t, y = d.grid(7, low=-1, high=2)
    assert_allclose(t, np.linspace(-1, 2, 7))
    assert_array_equal(y, d.pdf(t))


@pytest.mark.parametrize("name", ["gaussian", "epanechnikov", "sinc"])
def test_a_density_is_its_own(name):
    x, weights = X.copy(), np.linspace(1, 2, X.size)
    expected = unmix.kde(x, kernel=name, bandwidth=0.5, weights=weights).pdf(T)
    assert_array_equal(x, X)
    d = unmix.kde(x, kernel=name, bandwidth=0.5, weights=weights)
    x[:], weights[:10] = 0, 99
    assert_array_equal(pickle.loads(pickle.dumps(d)).pdf(T), expected)
    assert_array_equal(d.pdf(T), expected)
    with pytest.raises(dataclasses.FrozenInstanceError):
        d.bandwidth = 1


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series, pd.DataFrame, pl.DataFrame])
def test_containers(wrap):
    assert_array_equal(unmix.kde(wrap(X)).pdf(pl.Series(T)), unmix.kde(X).pdf(T))


def test_the_summary_in_words():
    d = unmix.kde([1, 2, 3, 4], bandwidth=0.5, weights=[1, 1, 1, 5], bounds=(0, None))
    assert d.effective_size == pytest.approx(64 / 28)
    assert str(d) == (
        "Density of 4 rows (as informative as 2 of equal weight): gaussian kernel, "
        "bandwidth 0.5.\nBounded below at 0."
    )
