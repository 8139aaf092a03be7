"""The compiled sums of several columns against the plain formulas that first calls use."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import unmix
from unmix.density.multi.curvature import _pair_sums, pair_sums
from unmix.density.multi.tree import Tree, log_gaussian_directly

cases = given(seed=st.integers(0, 99), d=st.integers(2, 5), n=st.sampled_from([2, 129, 300]))


@cases
def test_sums_over_pairs(seed, d, n):
    rng = np.random.default_rng(seed)
    z, mass = rng.standard_t(2, (d, n)), rng.dirichlet(np.ones(n))
    for fast, plain in zip(_pair_sums(z, mass), pair_sums(z, mass), strict=True):
        assert_allclose(fast, plain, rtol=1e-7, atol=1e-10)


@cases
def test_sums_at_points(seed, d, n):
    rng = np.random.default_rng(seed)
    columns, z = rng.standard_t(2, (d + 1, n)), rng.standard_cauchy((250, d))
    columns[-1] = -np.log(rng.dirichlet(np.ones(n)))
    truth = logsumexp(-((z[..., None] - columns[:-1]) ** 2).sum(axis=1) / 2 - columns[-1], axis=1)
    assert_allclose(log_gaussian_directly(columns, z), truth, rtol=1e-12, atol=1e-12)
    assert_allclose(Tree(columns, np.ones(d)).log_gaussian(z), truth, rtol=1e-12, atol=1e-7)


def test_a_grid_does_not_meet_rows_too_far_for_the_direct_sum(monkeypatch):
    monkeypatch.setattr("unmix.density.multi.normal.is_direct", lambda rows, points: True)
    x = np.random.default_rng(0).normal(size=(120, 2)) * 1e200
    assert not unmix.kde(x, bandwidth=0.3).grid(3)[-1].any()
