"""Random shares and random error rates, against closed forms and other ways to integrate."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import unmix
from unmix.separation import l1_law

FIRST, SECOND = stats.norm(5, 9), stats.norm(18, 6)
RUNNING = unmix.compare(FIRST, SECOND)
X = np.linspace(-70, 90, 8001)
F1, F2 = FIRST.pdf(X), SECOND.pdf(X)


@pytest.mark.parametrize(("a", "b"), [(4, 16), (1, 1), (0.5, 0.5), (30, 3)])
def test_expected_bayes_error(a, b):
    # The average over the share comes first here; it is an incomplete beta function.
    t, mean = F2 / (F1 + F2), a / (a + b)
    inner = F1 * mean * special.betainc(a + 1, b, t) + F2 * (1 - mean) * special.betaincc(
        a, b + 1, t
    )
    found = RUNNING.random_share(stats.beta(a, b))
    assert found.bayes_error == pytest.approx(np.trapezoid(inner, X), rel=1e-8)
    upper = RUNNING.bhattacharyya * special.beta(a + 0.5, b + 0.5) / special.beta(a, b)
    assert found.bhattacharyya_bounds().high == pytest.approx(upper, rel=1e-8)


def test_roots_are_taken_before_the_average():
    def distances(p):
        total = np.trapezoid((p * F1 - (1 - p) * F2) ** 2 / (p * F1 + (1 - p) * F2), X)
        return np.array([np.sqrt(total), total, abs(1 - 2 * p)]) * stats.beta.pdf(p, 4, 16)

    root, total, imbalance = integrate.quad_vec(distances, 0, 1, points=[0.5], epsrel=1e-11)[0]
    found = RUNNING.random_share(stats.beta(4, 16))
    assert found.lissack_fu() == pytest.approx(root, rel=1e-9)
    assert found.lissack_fu_bounds() == pytest.approx([(1 - root) / 2, (1 - total) / 2], rel=1e-9)
    assert found.lambda_index() == pytest.approx((root - total) / 2 / imbalance, rel=1e-9)
    assert (found.lambda_ceiling(), found.theta_ceiling) == pytest.approx(
        [1 / 4.8, (2**0.5 - 1) / 1.2]
    )


@pytest.mark.parametrize(
    "prior", [stats.beta(4, 16), stats.beta(0.5, 0.7), stats.uniform(0.4, 0.5)]
)
def test_law_of_the_imbalance(prior):
    w = np.array([0.05, 0.3, 0.6, 0.99])
    law = RUNNING.random_share(prior).imbalance
    assert law.pdf(w) == pytest.approx(
        (prior.pdf((1 - w) / 2) + prior.pdf((1 + w) / 2)) / 2, rel=1e-6
    )
    assert law.cdf(w) == pytest.approx(prior.cdf((1 + w) / 2) - prior.cdf((1 - w) / 2), abs=1e-7)


def test_a_posterior_carries_its_prior_along():
    posterior = unmix.from_counts(4, 20, prior=stats.beta(4, 16))
    priors = RUNNING.compare_priors({"counted": posterior, "same": stats.beta(8, 32)})
    table = priors.table()
    assert table.pop("prior") == ["counted", "same"]
    assert all(first == pytest.approx(second) for first, second in table.values())
    before = RUNNING.random_share(stats.beta(4, 16)).imbalance
    assert priors["counted"].imbalance.prior.mean() == pytest.approx(before.mean())


def test_a_known_share_and_an_even_one():
    assert RUNNING.random_share(0.2).bayes_error == pytest.approx(RUNNING.bayes_error(0.2))
    assert RUNNING.random_share(0.2).imbalance.mean() == pytest.approx(0.6)
    assert RUNNING.random_share(stats.beta(3, 3)).theta_ceiling == np.inf


@given(st.floats(0.5, 30), st.floats(0.5, 30), st.floats(0.2, 5))
def test_expected_bounds_and_ceilings_hold(a, b, r):
    found = RUNNING.random_share(stats.beta(a, b))
    for low, high in (found.lissack_fu_bounds(r), found.bhattacharyya_bounds()):
        assert low - 1e-9 <= found.bayes_error <= high + 1e-9
    assert found.lambda_index(r) <= found.lambda_ceiling(r) + 1e-9
    assert found.theta_index <= found.theta_ceiling


def test_l1_law_of_beta_rates_is_an_appell_function():
    def density(y):
        scale = mp.gamma(27) * mp.gamma(21) / (mp.gamma(22) * mp.gamma(18) * mp.gamma(8))
        return scale * y**7 * (1 - y) ** 21 * mp.appellf1(3, -21, -17, 8, y / (y - 1), y)

    first, second = stats.beta(5, 22), stats.beta(3, 18)
    mass = integrate.quad(lambda u: first.pdf(u) * second.cdf(1 - u), 0, 1, epsabs=1e-13)[0]
    truth = np.array([float(density(mp.mpf(y))) / mass for y in (0.75, 0.45, 0.25)])
    assert l1_law(first, second).pdf([0.5, 1.1, 1.5]) == pytest.approx(truth / 2, rel=1e-8)
    weighted = l1_law(first, second, weighted=True)
    assert weighted.pdf([0.25, 0.55, 0.75]) == pytest.approx(truth, rel=1e-8)


@pytest.mark.parametrize(
    ("first", "second", "mean"),
    [
        (stats.uniform(), stats.uniform(), 2 / 3),
        (stats.beta(0.5, 0.5), stats.beta(0.5, 0.5), 8 / np.pi**2),
        (stats.beta(0.5, 30), stats.beta(0.3, 40), 2 * (1 - 0.5 / 30.5 - 0.3 / 40.3)),
        (stats.triang(0.25, 0, 0.4), stats.uniform(0.1, 0.2), 2 * (1 - 0.5 / 3 - 0.2)),
        (stats.beta(2e4, 1e5), stats.expon(0, 0.01), 2 * (1 - 1 / 6 - 0.01)),
        (0.2, stats.uniform(), 0.8),
        (stats.uniform(0, 0.2), 0.1, 1.6),
        (0.1, 0.2, 1.4),
    ],
)
def test_l1_law_of_any_rates(first, second, mean):
    assert l1_law(first, second).mean() == pytest.approx(mean, rel=1e-7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: l1_law(0.9, 0.95), "not the sensitivity"),
        (lambda: l1_law(12, 0.1), "percentage"),
        (lambda: l1_law(0.1, stats.binom(3, 0.1)), "second_error must be"),
        (lambda: RUNNING.random_share(stats.norm(20, 1)), "no mass on"),
        (lambda: RUNNING.compare_priors([]), "list of distributions"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(unmix.InputError, match=message):
        call()
