"""The fast routes inside `estimate`, each against the plain formula."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from unmix._compiled import interpreted
from unmix.shares.drift.conditioning import condition
from unmix.shares.inference.quadrature import _beta_masses, _grid


@pytest.mark.parametrize("loop", [condition, interpreted(condition)], ids=["compiled", "plain"])
@given(seed=st.integers(0, 99), size=st.integers(1, 7), factors=st.integers(0, 3), data=st.data())
@settings(max_examples=20)
def test_conditioning_a_normal_law(loop, seed, size, factors, data):
    rng, count, laws = np.random.default_rng(seed), data.draw(st.integers(1, size)), 9
    roots, loadings = (
        rng.normal(size=(laws, size, size + 2)),
        rng.normal(size=(factors, size, laws)),
    )
    own, residual = roots @ roots.swapaxes(1, 2), rng.normal(size=(laws, size))
    covariance, rest = own.T.copy(), residual.T.copy()
    logs = loop(covariance, loadings, rest, count)
    for n in range(laws):
        whole, seen = own[n] + loadings[..., n].T @ loadings[..., n], residual[n, :count]
        truth = stats.multivariate_normal(cov=whole[:count, :count]).logpdf(seen)
        assert logs[n] - count * np.log(2 * np.pi) / 2 == pytest.approx(truth)
        gain = np.linalg.solve(whole[:count, :count], whole[:count, count:]).T
        assert_allclose(rest[count:, n], residual[n, count:] - gain @ seen, atol=1e-9)
        left = whole[count:, count:] - gain @ whole[:count, count:]
        assert_allclose(np.tril(covariance[count:, count:, n]), np.tril(left), atol=1e-9)


@pytest.mark.parametrize("best", [0, 1e-4, 0.3, 1])
@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.01, 1), (0.2, 0.3), (0.5, 500), (180, 400)])
def test_masses_of_a_beta_on_the_grid_of_a_sample(a, b, best):
    law = stats.beta(a, b)
    prior = _grid(np.array([[law.mean()]]), np.array([[4 * law.std()]]))
    edges = np.sort(np.hstack([_grid(np.array([[best]]), np.array([[0.02]])), prior]))
    truth = np.diff(law.cdf(np.r_[0, edges[0], 1]))
    assert_allclose(_beta_masses(np.array([[[a, b]]]), edges)[0, 0], truth, rtol=2e-3, atol=1e-7)
