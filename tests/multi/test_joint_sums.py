import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import unmix
from unmix import kernels

TILTED = np.array([[0.09, -0.05, 0.01], [-0.05, 0.04, 0.0], [0.01, 0.0, 0.06]])


def sample(shape, n, d):
    rng = np.random.default_rng(n + d)
    x = rng.normal(size=(n, d))
    if shape == "heavy":
        x = rng.standard_cauchy((n, d))
    elif shape == "clusters":
        x += 1e5 * rng.integers(3, size=(n, 1))
    elif shape == "outlier":
        x[n // 3] = 1e5
    elif shape == "integer":
        x = np.rint(2 * x).astype(np.int32)
    elif shape == "float32":
        x = np.asfortranarray(x + 100, dtype=np.float32)
    return x


def log_direct(x, t, matrix, weights=None):
    turn = np.linalg.inv(np.linalg.cholesky(matrix))
    shares = np.ones(len(x)) if weights is None else weights
    logs = [logsumexp(-0.5 * (((x - p) @ turn.T) ** 2).sum(1), b=shares) for p in t]
    return np.array(logs) - np.log(shares.sum()) - np.linalg.slogdet(2 * np.pi * matrix)[1] / 2


def direct(x, t, kernel, h, weights=None):
    products = [kernel((x - point) / h).prod(axis=1) for point in t]
    return np.average(products, axis=1, weights=weights) / np.prod(h)


def some_of_grid(axes, values, count=25):
    rng = np.random.default_rng(0)
    flat = np.append(np.argsort(values, axis=None)[-5:], rng.integers(values.size, size=count))
    flat = np.append(flat, rng.choice(np.flatnonzero(values > 1e-3 * values.max()), count))
    at = np.unravel_index(flat, values.shape)
    return np.column_stack([axis[i] for axis, i in zip(axes, at, strict=True)]), values[at]


SHAPES = ["normal", "heavy", "clusters", "outlier", "integer", "float32"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n", "d"), [(60, 2), (3000, 2), (70_000, 2), (60, 3), (5000, 3)])
def test_gaussian_matches_the_direct_sum(shape, n, d):
    x, rng = sample(shape, n, d), np.random.default_rng(1)
    weights = rng.exponential(size=n) if SHAPES.index(shape) % 2 == d % 2 else None
    matrix = TILTED[:d, :d] * (d - 1) ** 2
    density = unmix.kde(x, bandwidth=matrix, weights=weights)
    points, values = some_of_grid(*density.grid(128 if d == 2 else 32), count=8)
    points = np.vstack([points, x[:10] + 0.1, x[n // 3]])
    logs = log_direct(x, points, matrix, weights)
    expected = np.exp(logs)
    assert_allclose(density.signed(points), expected, rtol=0, atol=1e-7 * expected.max())
    assert_allclose(values, expected[: values.size], rtol=0, atol=1e-7 * expected.max())
    assert_allclose(density.logpdf(points), logs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("d", [2, 3])
def test_one_atom_is_the_worst_case_for_cells(d):
    rng = np.random.default_rng(d)
    density = unmix.kde(np.full((5000, d), 0.3), bandwidth=1)
    z = rng.normal(size=(5000, d))
    expected = np.exp(-0.5 * (z**2).sum(axis=1))
    assert_allclose(density.pdf(z + 0.3) * (2 * np.pi) ** (d / 2), expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("d", [4, 9])
@pytest.mark.parametrize("shape", ["normal", "clusters", "integer"])
def test_tree_matches_the_direct_sum(shape, d):
    x, rng = sample(shape, 3000, d), np.random.default_rng(2)
    weights, matrix = rng.exponential(size=3000) ** 8, 0.1 * np.eye(d) + 0.05
    t = np.vstack([x[:20] + 0.2, x[:5] + 30])
    density = unmix.kde(x, bandwidth=matrix, weights=weights)
    assert_allclose(density.logpdf(t), log_direct(x, t, matrix, weights), rtol=1e-9, atol=1e-7)


PRODUCTS = [*kernels.NAMES[1:], kernels.legendre(4), kernels.pinsker(2), kernels.spline(3)]


@pytest.mark.parametrize("kernel", PRODUCTS, ids=str)
@pytest.mark.parametrize(
    ("shape", "n", "d"),
    [
        ("normal", 20, 2),
        ("normal", 4000, 2),
        ("heavy", 2000, 2),
        ("integer", 4000, 2),
        ("clusters", 1000, 2),
        ("float32", 6000, 3),
    ],
)
def test_product_kernels_match_the_direct_sum(kernel, shape, n, d):
    kernel, x = kernels.as_kernel(kernel), sample(shape, n, d)
    weights = np.random.default_rng(3).exponential(size=n) if n > 2000 else None
    h = np.array([1.0, 0.5, 0.75])[:d]
    density = unmix.kde(x, kernel=kernel, bandwidth=h, weights=weights)
    axes = [middle + np.arange(-12, 9) / 4 for middle in np.rint(x[0].astype(float))]
    points, values = some_of_grid(axes, density._law._field.on_grid(axes), count=10)
    expected = direct(x, points, kernel, h, weights)
    assert_allclose(values, expected, rtol=0, atol=1e-7 * expected.max())
    assert_allclose(density.signed(points), expected, rtol=0, atol=1e-7 * expected.max())


@pytest.mark.parametrize("kernel", ["gaussian", "biweight", "silverman"])
@pytest.mark.parametrize(("d", "size"), [(2, 300), (3, 24), (4, 6)])
def test_grid_is_the_pdf(kernel, d, size):
    density = unmix.kde(sample("normal", 60_000 // d**5, d), kernel=kernel, bandwidth=0.8)
    if d > 3 and kernel == "silverman":
        with pytest.raises(unmix.InputError, match="use signed"):
            density.grid(size)
        return
    points, values = some_of_grid(*density.grid(size))
    assert_allclose(values, density.pdf(points), rtol=0, atol=1e-7 * values.max())


@pytest.mark.parametrize("n", [100, 2000, 70_000])
def test_logpdf_fifty_bandwidths_away(n):
    x = sample("normal", n, 2)
    t = x[x[:, 0].argmax()] + np.outer([1, 3, 5, 6, 7, 9, 50], [0.25, 0])
    expected = log_direct(x, t, np.eye(2) / 16)
    assert_allclose(unmix.kde(x, bandwidth=0.25).logpdf(t), expected, rtol=1e-4)


def test_gaps_and_infinities():
    for kernel in ("epanechnikov", "gaussian"):
        density = unmix.kde([[0, 0], [90, 90]], kernel=kernel, bandwidth=1)
        values = density.pdf([[0, 0], [45, 45], [np.inf, 0], [1e300, -1e300]])
        assert values[0] > 0
        assert_array_equal(values[1:], 0)
        assert density.pdf(np.empty((0, 2))).shape == (0,)
        assert density.pdf(np.zeros((3, 4, 2))).shape == (3, 4)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("n", [300, 400_000])
def test_results_are_the_same_however_they_are_reached(kernel, n):
    x = sample("normal", n, 2)
    t = x[:20].copy()

    def answers(density):
        return np.concatenate([density.pdf(t), density.grid(32)[1], density.rvs(3, rng=0)], None)

    def fit(rows):
        return unmix.kde(rows, kernel=kernel, bandwidth=0.4)

    unmix.set_threads(1)
    try:
        expected = answers(fit(x))
    finally:
        unmix.set_threads(None)
    for rows in (pd.DataFrame(x), pl.DataFrame(x, orient="row")):
        assert_array_equal(answers(fit(rows)), expected)
    density = fit(x)
    x[:] = 0
    assert_array_equal(answers(pickle.loads(pickle.dumps(density))), expected)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(answers, [density] * (8 if n < 1000 else 2)):
            assert_array_equal(result, expected)


@given(
    seed=st.integers(0, 99),
    kernel=st.sampled_from(["gaussian", "biweight"]),
    rule=st.sampled_from(["auto", "scott"]),
    scales=st.tuples(*[st.sampled_from([1e-9, 1e-3, 1.0, 5e4])] * 2),
    shift=st.sampled_from([0.0, -30.0, 1e6]),
)
def test_invariances(seed, kernel, rule, scales, shift):
    rng = np.random.default_rng(seed)
    x = rng.gamma(3, size=(80, 2)) @ [[1, 0.5], [0, 1]]
    counts, weights, t = rng.integers(1, 4, 80), rng.random(80), x[:10] + 0.1

    def pdf(rows, at=t, **options):
        return unmix.kde(rows, kernel=kernel, bandwidth=rule, **options).pdf(at)

    moved = pdf((x + shift) * scales, (t + shift) * scales) * np.prod(scales)
    assert_allclose(moved, pdf(x), rtol=1e-6)
    assert_allclose(pdf(rng.permutation(x)), pdf(x), rtol=1e-7)
    assert_allclose(pdf(x, weights=1e-200 * weights), pdf(x, weights=weights), rtol=1e-7)
    assert_allclose(pdf(x, counts=counts), pdf(np.repeat(x, counts, axis=0)), rtol=1e-7)
    assert_allclose(pdf(np.vstack([x, x + 1e3]), weights=np.arange(160) < 80), pdf(x), rtol=1e-7)
