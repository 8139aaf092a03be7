"""Results do not depend on threads, on their cap, or on a fork."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import unmix

RNG = np.random.default_rng(2)
X = RNG.normal(size=600_000) + 2 * (RNG.random(600_000) < 0.3)  # long enough to use the pool
YES, NO = RNG.normal(2, size=(400, 2)), RNG.normal(size=(400, 2))


def answers(_=None):
    shares = unmix.estimate(X, {"yes": YES[:, 0], "no": NO[:, 0]}).shares["yes"]
    joint = unmix.estimate(X[:12_000].reshape(-1, 2), {"yes": YES, "no": NO}).shares["yes"]
    counted = unmix.from_counts(50, 3330, sensitivity=unmix.Validation(103, 122), specificity=0.995)
    return [
        *unmix.kde(X).grid(64)[1].tolist(),
        unmix.Summary(X).bandwidth(),
        unmix.compare(X, NO[:, 0]).overlap,
        *(number for law in (shares, joint, counted) for number in law.hpd(0.95)),
    ]


@pytest.fixture(scope="module")
def expected():
    return answers()


def test_eight_threads_at_once(expected):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answers, range(8))) == [expected] * 8


def test_one_thread(expected):
    unmix.set_threads(1)
    try:
        assert answers() == expected
    finally:
        unmix.set_threads(None)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork(expected):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(answers).get(timeout=120) == expected
