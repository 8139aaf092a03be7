import numpy as np
import pytest

from unmix.numerics.smc import Effort, sample


def test_a_normal_likelihood_gives_the_conjugate_posterior():
    rng = np.random.default_rng(0)
    design, observed = rng.normal(0, 8, (4, 6)), rng.normal(0, 8, (4, 1))
    covariance = np.linalg.inv(design.T @ design + np.eye(6))
    draws = sample(
        lambda theta: -0.5 * ((design @ theta - observed) ** 2).sum(axis=0, dtype=np.float32),
        6,
        Effort(500, 6, 6),
        rng,
    )
    white = np.linalg.solve(
        np.linalg.cholesky(covariance), draws - covariance @ design.T @ observed
    )
    assert np.abs(white.mean(axis=1)).max() < 0.1
    assert np.abs(np.cov(white) - np.eye(6)).max() < 0.15


def test_separate_modes_keep_their_masses():
    def log_likelihood(theta):
        return np.logaddexp(-200 * (theta[0] - 1) ** 2, np.log(3) - 200 * (theta[0] + 1) ** 2)

    draws = sample(log_likelihood, 2, Effort(2000, 6, 2), np.random.default_rng(1))
    assert (draws[0] > 0).mean() == pytest.approx(0.25, abs=0.04)
