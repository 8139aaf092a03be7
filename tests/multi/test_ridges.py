"""Nearly collinear columns and far outliers get a right answer or a refusal."""

import numpy as np
import pytest

import unmix


def ridge(rows, columns, thickness):
    rng = np.random.default_rng(0)
    return np.abs(rng.exponential(size=(rows, 1)) + thickness * rng.normal(size=(rows, columns)))


def test_the_default_grid_grows_to_resolve_a_ridge():
    (xs, ys), values = unmix.kde(ridge(500, 2, 0.003)).grid()
    assert xs.size > 256
    assert np.trapezoid(np.trapezoid(values, ys), xs) == pytest.approx(1, abs=0.02)


def test_a_ridge_too_thin_for_any_grid_is_refused_unless_a_size_is_given():
    density = unmix.kde(ridge(500, 2, 1e-5))
    with pytest.raises(unmix.InputError, match="collinear"):
        density.grid()
    assert density.grid(32)[1].shape == (32, 32)


def test_bounded_draws_and_contours_follow_a_thin_ridge():
    x, h = ridge(2000, 2, 1e-5), 2e-4
    density = unmix.kde(x, bandwidth=h, bounds=[(0, None)] * 2)
    draws = density.rvs(4000, rng=1)
    assert draws.min() >= 0
    assert np.std(draws[:, 0] - draws[:, 1]) == pytest.approx(h * np.sqrt(2), rel=0.05)
    assert (density.pdf(draws) >= density.hdr_height(0.5)).mean() == pytest.approx(0.5, abs=0.03)
    np.testing.assert_allclose(density.mean(), x.mean(axis=0), atol=0.03)
    assert density.cdf([1, 1]) == pytest.approx((x <= 1).all(axis=1).mean(), abs=0.015)


def test_a_negative_kernel_refuses_draws_from_a_ridge_it_cannot_integrate():
    density = unmix.kde(ridge(2000, 2, 1e-5), bandwidth=2e-4, kernel="silverman")
    with pytest.raises(unmix.InputError, match="too fine"):
        density.rvs(10, rng=0)


@pytest.mark.parametrize("rows", [6, 8, 9])
def test_one_outlier_among_a_few_rows_does_not_make_a_ridge(rows):
    x = np.random.default_rng(0).normal(size=(rows, 2))
    x[0] = 1e5
    assert unmix.kde(x).bandwidth.max() < 5


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_a_grid_holds_no_false_mass_between_the_bulk_and_an_outlier(kernel):
    x = np.random.default_rng(0).normal(size=(100_000, 2))
    x[0] = 1e5
    (xs, ys), values = unmix.kde(x, kernel=kernel, bandwidth=0.1).grid(256)
    assert np.trapezoid(np.trapezoid(values, ys), xs) == pytest.approx(1, abs=0.01)
