import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from unmix import InputError, Posterior, Validation, beta_prior, from_counts
from unmix.shares import beta_mixture, truncated_exponential, truncated_normal

TEST = {"sensitivity": 0.7545, "specificity": 0.8715}
VALIDATED = {"sensitivity": Validation(103, 122), "specificity": Validation(399, 401)}
PRIORS = {
    "beta": (stats.beta(4, 16), lambda p: p**3 * (1 - p) ** 15, [0, 1]),
    "arcsine": (stats.beta(0.5, 0.5), lambda p: (p * (1 - p)) ** -0.5, [0, 1]),
    "part": (
        stats.beta(2, 3, 0.125, 0.5),
        lambda p: (p - 0.125) * (0.625 - p) ** 2,
        [0.125, 0.625],
    ),
    "exponential": (truncated_exponential(5), lambda p: mpmath.exp(-5 * p), [0, 1]),
    "normal": (truncated_normal(0.2, 0.1), lambda p: mpmath.exp(-50 * (p - 0.2) ** 2), [0, 1]),
    "gamma": (stats.gamma(2.5, scale=0.2), lambda p: p**1.5 * mpmath.exp(-5 * p), [0, 1]),
    "triangle": (stats.triang(0.3), lambda p: min(p / 0.3, (1 - p) / 0.7), [0, 0.3, 1]),
}


@pytest.mark.parametrize("name", PRIORS)
def test_known_rates_against_mpmath(name):
    prior, density, cuts = PRIORS[name]
    ours = from_counts(5, 20, prior=prior, **TEST)

    def integral(f, ends=cuts):
        def integrand(p):
            t = 0.1285 + 0.626 * p
            return 1e5 * f(p) * density(p) * t**5 * (1 - t) ** 15

        with mpmath.workdps(25):
            return float(mpmath.quad(integrand, ends))

    mass = integral(lambda p: 1)
    mean = integral(lambda p: p) / mass
    low, high = ours.hpd()
    assert ours.mean() == pytest.approx(mean, rel=1e-8)
    assert ours.var() == pytest.approx(integral(lambda p: (p - mean) ** 2) / mass, rel=1e-8)
    inside = [low, *(x for x in cuts if low < x < high), high]
    assert integral(lambda p: 1, inside) / mass == pytest.approx(0.95, abs=1e-8)


@pytest.mark.parametrize(
    ("j", "n"), [(0, 50), (7, 10), (0, 10**7), (2_500_000, 10**7), (9, 10**12)]
)
def test_perfect_test_gives_the_exact_beta(j, n):
    ours, law = from_counts(j, n), stats.beta(j + 1, n - j + 1)
    assert ours.interval() == pytest.approx(law.interval(0.95), rel=1e-8, abs=0)
    assert ours.log_probability == pytest.approx(-math.log(n + 1), abs=1e-7)


def test_fewer_positives_than_false_positives():
    ours = from_counts(2, 1000, sensitivity=0.9, specificity=0.99)
    rate = stats.beta(3, 999)
    assert ours.corrected < 0
    assert ours.hpd() == pytest.approx((0, (rate.isf(0.05 * rate.sf(0.01)) - 0.01) / 0.89))


def test_useless_test_returns_the_prior_and_says_so():
    ours = from_counts(30, 100, sensitivity=0.3, specificity=0.7, prior=stats.beta(4, 16))
    assert not ours.informative
    assert ours.interval() == pytest.approx(stats.beta(4, 16).interval(0.95))
    assert "say nothing" in str(ours)


def test_a_posterior_serves_as_the_next_prior():
    twice = from_counts(300, 1000, prior=from_counts(40, 200, **TEST), **TEST)
    assert twice.hpd() == pytest.approx(from_counts(340, 1200, **TEST).hpd(), abs=1e-8)


def nodes(rate):
    """A Gauss rule for a rate, exact for the polynomial likelihood."""
    if isinstance(rate, float):
        return np.array([rate]), np.ones(1)
    if rate.dist.name == "beta":
        x, w = special.roots_jacobi(40, rate.args[1] - 1, rate.args[0] - 1)
        return rate.ppf(0) + (x + 1) / 2 * (rate.ppf(1) - rate.ppf(0)), w
    x, w = special.roots_legendre(40)
    x = np.r_[0.75 + 0.05 * x, 0.9 + 0.1 * x]
    return x, np.r_[w, 2 * w] * rate.pdf(x)


@pytest.mark.parametrize(
    ("sensitivity", "specificity"),
    [
        (stats.beta(90, 11), stats.beta(200, 1)),
        (stats.beta(50.5, 0.5), stats.beta(80.5, 0.5)),
        (0.9, stats.beta(2, 0.3, 0.6, 0.4)),
        (stats.triang(1 / 3, 0.7, 0.3), 0.95),
        (stats.truncnorm(-2, 1, 0.9, 0.1), stats.beta(1, 1, 0.85, 0.1)),
    ],
)
def test_uncertain_rates_against_a_tensor_rule(sensitivity, specificity):
    ours = from_counts(12, 40, sensitivity=sensitivity, specificity=specificity)
    (s, ws), (c, wc), (p, wp) = map(nodes, (sensitivity, specificity, stats.beta(1, 1)))
    s, c, p = np.meshgrid(s, c, p, indexing="ij")
    t = p * s + (1 - p) * (1 - c)
    weights = np.einsum("i,j,k->ijk", ws, wc, wp) * t**12 * (1 - t) ** 28
    for found, values, error in [
        (ours, p, 1e-7),
        (ours.sensitivity, s, 1e-6),
        (ours.specificity, c, 1e-6),
        (ours.positive_predictive_value, p * s / t, 1e-4),
        (ours.negative_predictive_value, (1 - p) * c / (1 - t), 1e-4),
    ]:
        mean = np.average(values, weights=weights)
        spread = math.sqrt(np.average((values - mean) ** 2, weights=weights))
        assert (found.mean(), found.std()) == pytest.approx((mean, spread), abs=error)


def test_flat_rates_are_conditioned_on_beating_chance():
    flat = stats.uniform()
    ours = from_counts(1, 1, sensitivity=flat, specificity=flat)
    # On the triangle the mean rate of positives is (1 + p) / 3.
    assert ours.pdf([0.1, 0.8]) == pytest.approx([1.1 / 1.5, 1.8 / 1.5], rel=1e-7)
    assert ours.better_than_chance == pytest.approx(0.5)
    assert ours.sensitivity.mean() == pytest.approx(3 / 4, abs=1e-6)


def test_endless_rows_leave_the_doubt_about_the_rates():
    ours = from_counts(15 * 10**7, 10**10, **VALIDATED)
    (s, ws), (x, wx) = nodes(stats.beta(104, 20)), special.roots_legendre(60)
    f, s = np.meshgrid(0.015 * (x + 1) / 2, s)
    weights = np.outer(ws, wx) * stats.beta(3, 400).pdf(f) / (s - f)
    assert ours.mean() == pytest.approx(
        np.average((0.015 - f) / (s - f), weights=weights), rel=1e-6
    )


def test_count_that_conflicts_with_the_validation():
    ours = from_counts(0, 1000, sensitivity=0.9, specificity=Validation(950, 1000))
    f, p = np.meshgrid(*((np.arange(1500) + 0.5) / 1500 * top for top in (0.08, 0.03)))
    weights = stats.beta(51, 951).pdf(f[0]) * (1 - f - (0.9 - f) * p) ** 1000
    assert ours.mean() == pytest.approx(np.average(p, weights=weights), rel=1e-4)


def test_predictive_values_with_known_rates():
    ours = from_counts(5, 20, **TEST)
    p = np.array(ours.interval())
    positive = 0.7545 * p / (0.1285 + 0.626 * p)
    negative = 0.8715 * (1 - p) / (0.8715 - 0.626 * p)
    assert ours.positive_predictive_value.interval() == pytest.approx(positive, abs=1e-7)
    assert ours.negative_predictive_value.interval() == pytest.approx(negative[::-1], abs=1e-7)


def test_a_rate_from_draws():
    law = stats.beta(40, 4)
    drawn = Posterior.from_draws(law.ppf((np.arange(4000) + 0.5) / 4000))
    ours, exact = (from_counts(30_000, 10**5, sensitivity=rate) for rate in (drawn, law))
    assert ours.interval() == pytest.approx(exact.interval(), abs=2e-4)


@pytest.mark.parametrize("total", [20, 10**6])
def test_rank_of_the_true_share_is_uniform(total):
    rng, prior = np.random.default_rng(total), stats.beta(2, 6)
    test = {"sensitivity": Validation(6, 8), "specificity": Validation(9, 11)}
    p, s, c = rng.beta([2, 7, 10], [6, 3, 3], (200, 3)).T
    counts = rng.binomial(total, p * s + (1 - p) * (1 - c))
    fits = {j: from_counts(j, total, prior=prior, **test) for j in set(counts)}
    ranks = np.array([fits[j].cdf(share) for j, share in zip(counts, p, strict=True)])
    assert stats.kstest(ranks[s + c >= 1], "uniform").pvalue > 0.001


def test_closed_forms():
    form = beta_mixture(5, 20, prior=stats.beta(4, 16), **TEST)
    values = [float(mpmath.appellf1(4 + k, -5, -15, 20 + k, *form.arguments)) for k in range(3)]
    assert [form.appell(k) for k in range(3)] == pytest.approx(values, rel=1e-10)
    assert form.mean() == pytest.approx(0.2 * values[1] / values[0], rel=1e-10)


@pytest.mark.parametrize(
    ("total", "test"),
    [(2000, TEST), (60, VALIDATED), (30, {"sensitivity": Validation(3, 5), "specificity": 0.7})],
)
def test_mixture_agrees_with_quadrature(total, test):
    form, ours = beta_mixture(total // 4, total, **test), from_counts(total // 4, total, **test)
    t = ours.median()
    assert [form.mean(), form.var(), form.pdf(t), form.cdf(t), form.log_probability] == (
        pytest.approx([ours.mean(), ours.var(), ours.pdf(t), 0.5, ours.log_probability], rel=1e-6)
    )


def test_beta_prior():
    a, b = beta_prior(mode=0.1, below=0.3).args
    assert ((a - 1) / (a + b - 2), special.betainc(a, b, 0.3)) == pytest.approx((0.1, 0.95))
    assert beta_prior(mode=1, above=0.9, probability=0.8).sf(0.9) == pytest.approx(0.8)
    law = beta_prior(mean=0.2, below=0.4)
    assert (law.mean(), law.cdf(0.4)) == pytest.approx((0.2, 0.95))
    assert beta_prior(mean=0.2, std=stats.beta(4, 16).std()).args == pytest.approx((4, 16))


def test_same_result_from_threads_and_pickles():
    def call(_):
        return from_counts(50, 3330, prior=stats.gamma(2, scale=0.01), **VALIDATED)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(call, range(8)))
    assert len({result.hpd() for result in results}) == 1
    assert pickle.loads(pickle.dumps(results[0])).specificity.hpd() == results[1].specificity.hpd()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: from_counts(11, 10), "more than the total"),
        (lambda: from_counts(-1, 10), "positives"),
        (lambda: from_counts(0.3, 10), "fraction"),
        (lambda: from_counts(3), "total"),
        (lambda: from_counts(3, 10**13), "limit"),
        (lambda: from_counts(3, 10, sensitivity=85), "sensitivity.*percentage"),
        (lambda: from_counts(3, 10, specificity=-0.1), "specificity"),
        (lambda: from_counts(3, 10, specificity=(9, 10)), "Validation"),
        (lambda: from_counts(3, 10, specificity=stats.norm(95, 2)), "specificity.*percent"),
        (lambda: from_counts(3, 10, prior=stats.uniform(2, 1)), "prior has no mass"),
        (lambda: from_counts(3, 10, sensitivity=0), "cannot happen"),
        (lambda: from_counts(3, 10, sensitivity=Validation(5, 99), specificity=0.1), "chance"),
        (lambda: Validation(122, 103), "correct"),
        (lambda: beta_prior(mode=0.4, below=0.3), "No beta"),
        (lambda: beta_prior(mode=10, below=30), "percentage"),
        (lambda: beta_prior(mean=0.1, std=0.4), "std must be below"),
        (lambda: beta_prior(mode=0.1), "Give"),
        (lambda: beta_mixture(3, 10, prior=stats.norm()), "must be a beta"),
        (lambda: beta_mixture(3, 10**6), "limit"),
    ],
)
def test_impossible_input(call, words):
    with pytest.raises(InputError, match=words):
        call()
