"""Ordinary inputs on which other libraries go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp

import unmix


def z(n):
    return np.random.default_rng(12).normal(size=n)


@pytest.mark.parametrize("outlier", [1e5, -1e9, 9.97e36])
def test_one_outlier(outlier):
    x = np.append(z(999), outlier)
    d = unmix.kde(x, bandwidth=0.25)
    assert d.pdf(0) == pytest.approx(stats.norm.pdf(x, scale=0.25).mean(), rel=1e-7)
    assert d.pdf(outlier) == pytest.approx(stats.norm.pdf(0, scale=0.25) / 1000, rel=1e-7)
    assert d.cdf(10) - d.cdf(-10) == pytest.approx(0.999, abs=1e-8)
    xs, ys = d.grid(2048)
    assert np.count_nonzero(np.abs(xs) < 3) > 500
    assert np.trapezoid(ys, xs) == pytest.approx(1, abs=1.1e-3)
    assert unmix.kde(x).bandwidth == pytest.approx(unmix.kde(x[:-1]).bandwidth, rel=0.05)


@pytest.mark.parametrize("n", [1000, 50_000])
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (5e4, 0), (1, 1.7e12), (1e-100, 0)])
def test_shift_and_scale(n, scale, shift):
    x = (z(n) + shift) - shift
    clean, moved = (unmix.kde(each, adaptive=False) for each in (x, x * scale + shift))
    assert moved.bandwidth == pytest.approx(clean.bandwidth * scale, rel=2e-3, abs=0)
    t = np.arange(-2, 2, 0.25)
    assert_allclose(moved.pdf(t * scale + shift) * scale, clean.pdf(t), rtol=1e-3)
    xs, ys = moved.grid()
    assert np.trapezoid(ys, xs) == pytest.approx(1, abs=1e-5)


def test_rounding_and_repeats():
    assert unmix.kde(z(400).round(1)).bandwidth == pytest.approx(unmix.kde(z(400)).bandwidth, 0.2)
    assert unmix.kde(z(80).repeat(3)).bandwidth == pytest.approx(unmix.kde(z(80)).bandwidth, 0.3)


@pytest.mark.parametrize("times", [1, 1000])
def test_an_atom_is_reported(times):
    d = unmix.kde(np.append(np.zeros(170 * times), 3 + 0.5 * z(30 * times)))
    assert 0.02 < d.bandwidth < 1
    assert [(atom.value, atom.share) for atom in d.atoms] == [(0, pytest.approx(0.85))]
    assert "85.0% of the data are exactly 0" in str(d)


@pytest.mark.parametrize("n", [1, 50, 50_000])
def test_one_repeated_value(n):
    with pytest.raises(unmix.InputError, match="bandwidth"):
        unmix.kde(np.full(n, 3.7))
    assert unmix.kde(np.full(n, 3.7), bandwidth=2).pdf(3.7) == pytest.approx(stats.norm.pdf(0) / 2)


def test_rows_of_weight_zero():
    x, weights = np.append(z(200), 1e4 + z(200)), np.repeat([1.0, 0.0], 200)
    d, clean = unmix.kde(x, weights=weights, bounds=(None, 9)), unmix.kde(z(200), bounds=(None, 9))
    assert d.bandwidth == pytest.approx(clean.bandwidth, rel=1e-9)
    assert_allclose(d.grid(), clean.grid(), atol=1e-9)
    with pytest.raises(unmix.InputError, match=r"(?i)(one|1) row"):
        unmix.kde(x, weights=np.arange(400) == 7)


def test_an_exponential_sample():
    d = unmix.kde(np.random.default_rng(13).exponential(size=5000), bounds=(0, None))
    assert d.pdf(0) == pytest.approx(1, abs=0.12)
    assert d.pdf(-1e-9) == d.cdf(0) == 0
    xs, ys = d.grid(4096)
    assert np.trapezoid(ys, xs) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("kernel", ["rectangular", "triangular", "epanechnikov", "biweight"])
def test_a_query_in_a_gap(kernel):
    d = unmix.kde(np.append(z(100), 50 + z(100)), kernel=kernel, bandwidth=0.5)
    assert d.pdf(25) == 0
    assert d.logpdf(25) == -np.inf
    assert d.pdf([0, 25, 50])[::2].min() > 0.1
    assert d.cdf(25) == pytest.approx(0.5)


def test_logpdf_far_from_the_data():
    x = np.append(z(500), 100 + z(500))
    t = np.array([x.min() - 50 * 0.25, 50, x.max() + 50 * 0.25])
    truth = logsumexp(stats.norm.logpdf(t[:, None], x, 0.25), axis=1) - np.log(1000)
    assert_allclose(unmix.kde(x, bandwidth=0.25).logpdf(t), truth, rtol=1e-4)


@pytest.mark.parametrize("slope", [1, 2, 0.1, -1 / 3])
def test_collinear_columns(slope):
    with pytest.raises(unmix.InputError, match=r"(?i)collinear|singular|line"):
        unmix.kde(np.column_stack([z(100), slope * z(100) + 1]))


@pytest.mark.parametrize("n", [10, 300_000])
@pytest.mark.parametrize(
    "options",
    [{}, {"bandwidth": 1}, {"bandwidth": 1, "kernel": "biweight"}, {"bounds": (-9, 9)}],
    ids=str,
)
def test_nan_and_infinity_are_counted(n, options):
    x = z(n)
    x[[1, 2, 7]] = np.nan, np.nan, -np.inf
    with pytest.raises(unmix.InputError, match="2 NaN values and 1 infinite value"):
        unmix.kde(x, **options)


@pytest.mark.parametrize("options", [{}, {"kernel": "epanechnikov"}, {"adaptive": True}], ids=str)
def test_the_same_call_twice(options):
    assert_array_equal(unmix.kde(z(500), **options).grid(), unmix.kde(z(500), **options).grid())


@pytest.mark.parametrize("offset", [1e11, 1e13, 1e14, -1e14, 1.7e15])
@pytest.mark.parametrize("seed", range(3))
def test_lost_digits_do_not_choose_the_scale(offset, seed):
    d = unmix.kde(offset + 4 * np.random.default_rng(seed).normal(size=700))
    assert d.scale == "linear"
    assert d.pdf(offset) == pytest.approx(stats.norm(0, 4).pdf(0), rel=0.15)
    assert d.cdf(offset) == pytest.approx(0.5, abs=0.07)
