import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import unmix

# The rectangular kernel is left out of comparisons at points, where rounding moves its jumps.
kernels = st.sampled_from(["gaussian", "triangular", "epanechnikov", "silverman", "sinc"])
samples = st.lists(st.floats(-30, 30), min_size=1, max_size=30).map(np.array)
bandwidths = st.floats(0.2, 10)
seeds = st.integers(0, 2**32 - 1)
T = np.linspace(-31, 31, 63) + 0.123


def assert_same(a, b):
    assert_allclose(a, b, rtol=0, atol=3e-7 * max(np.abs(b).max(), 0.01))


@given(samples, kernels, bandwidths, st.sampled_from(["open", "bounded", "periodic"]))
def test_total_mass(x, kernel, h, domain):
    bounds = None if domain == "open" else (-30, 30)
    d = unmix.kde(x, kernel=kernel, bandwidth=h, bounds=bounds, periodic=domain == "periodic")
    t, y = d.grid(8192)
    assert y.min() >= 0
    assert np.trapezoid(y, t) == pytest.approx(1, abs=2e-3)


@given(samples, kernels, bandwidths, st.floats(-1e5, 1e5), st.floats(-30, 30), st.booleans())
def test_shift_scale_and_reflection(x, kernel, h, shift, power, flip):
    scale = 10.0**power * (-1 if flip else 1)
    d = unmix.kde(x, kernel=kernel, bandwidth=h)
    moved = unmix.kde((x + shift) * scale, kernel=kernel, bandwidth=h * abs(scale))
    assert_same(moved.signed((T + shift) * scale) * abs(scale), d.signed(T))
    below = moved.cdf((T + shift) * scale)
    assert_allclose(1 - below if flip else below, d.cdf(T), atol=2e-5)


@given(samples, kernels, bandwidths, seeds)
def test_order_of_rows(x, kernel, h, seed):
    rng = np.random.default_rng(seed)
    weights, order = rng.exponential(size=x.size), rng.permutation(x.size)
    d = unmix.kde(x, kernel=kernel, bandwidth=h, weights=weights)
    shuffled = unmix.kde(x[order], kernel=kernel, bandwidth=h, weights=weights[order])
    assert_same(shuffled.pdf(T), d.pdf(T))


@given(kernels, seeds, st.floats(-200, 200))
def test_rescaled_weights(kernel, seed, power):
    x, weights = np.random.default_rng(seed).gamma(3, size=(2, 60))
    d = unmix.kde(x, kernel=kernel, weights=weights)
    rescaled = unmix.kde(x, kernel=kernel, weights=weights * 10.0**power)
    assert rescaled.bandwidth == pytest.approx(d.bandwidth, rel=1e-7)
    assert rescaled.effective_size == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert_same(rescaled.pdf(T), d.pdf(T))


@given(kernels, seeds, st.booleans())
def test_counts_are_repeated_rows(kernel, seed, weighted):
    rng = np.random.default_rng(seed)
    x, counts = rng.gamma(3, size=60), rng.integers(4, size=60)
    weights = rng.exponential(size=60) if weighted else None
    d = unmix.kde(x, kernel=kernel, counts=counts, weights=weights)
    repeated = unmix.kde(
        x.repeat(counts), kernel=kernel, weights=weights.repeat(counts) if weighted else None
    )
    assert (d.rows, d.effective_size) == pytest.approx((repeated.rows, repeated.effective_size))
    assert d.bandwidth == pytest.approx(repeated.bandwidth, rel=1e-7)
    assert_same(d.pdf(T), repeated.pdf(T))
