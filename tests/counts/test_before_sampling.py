import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from unmix import InputError, Validation, from_counts, plan
from unmix.shares import predictive

VALIDATED = {"sensitivity": Validation(103, 122), "specificity": Validation(399, 401)}


@pytest.mark.parametrize("n", [0, 20, 5000])
def test_perfect_test_is_beta_binomial(n):
    law, truth = predictive(n, prior=stats.beta(4, 16)), stats.betabinom(n, 4, 16)
    assert law.probabilities == pytest.approx(truth.pmf(law.counts), abs=1e-9)
    assert (law.mean(), law.var()) == pytest.approx((truth.mean(), truth.var()))
    assert law.bayes_risk == pytest.approx(64 / (20 * 21 * (20 + n)), rel=1e-8)
    ends = stats.beta(4 + law.counts, 16 + n - law.counts).interval(0.9) @ truth.pmf(law.counts)
    assert law.expected_interval(0.9, kind="equal-tailed") == pytest.approx(ends, abs=1e-8)


@settings(max_examples=12)
@given(
    st.sampled_from([1, 7, 90, 10**4]),
    st.floats(0.5, 1),
    st.floats(0.5, 1),
    st.floats(0.5, 20),
    st.floats(0.5, 20),
)
def test_law_sums_to_one_and_averages_to_the_prior(n, sensitivity, specificity, a, b):
    prior = stats.beta(a, b)
    law = predictive(n, sensitivity=sensitivity, specificity=specificity, prior=prior)
    points = prior.ppf([0.2, 0.7])
    assert law.probabilities.sum() == pytest.approx(1, abs=1e-7)
    assert law.expected_mean == pytest.approx(prior.mean(), abs=1e-7)
    assert law.expected_pdf(points) == pytest.approx(prior.pdf(points), rel=1e-6)
    assert law.bayes_risk <= prior.var() * (1 + 1e-7)


@pytest.mark.parametrize("n", [12, 10**5])
def test_the_same_with_uncertain_rates(n):
    law = predictive(n, prior=stats.beta(4, 16), **VALIDATED)
    assert law.probabilities.sum() == pytest.approx(1, abs=1e-6)
    assert law.probabilities @ law.counts == pytest.approx(law.mean(), rel=1e-6)
    assert law.expected_pdf(0.3) == pytest.approx(stats.beta(4, 16).pdf(0.3), rel=1e-5)
    rough = plan(0.1, prior=stats.beta(4, 16), **VALIDATED).expected_width(n)
    assert rough == pytest.approx(law.expected_interval().width, rel=0.005)


def test_blocks_agree_with_the_sum_over_every_count():
    test = {"sensitivity": 0.8, "specificity": 0.9}
    fits = [from_counts(j, 300, **test) for j in range(301)]
    ends = np.exp([fit.log_probability for fit in fits]) @ np.array([fit.hpd() for fit in fits])
    assert predictive(300, **test).expected_interval() == pytest.approx(ends, abs=1e-8)


def test_plan_with_known_rates_matches_the_normal_formula():
    study = plan(0.005, sensitivity=0.9, specificity=0.95, share=0.2)
    assert study.total == pytest.approx(0.22 * 0.78 * (3.92 / 0.85 / 0.005) ** 2, rel=0.004)
    assert study.floor == 0
    assert study.best_next == "mixed"


def test_plan_gives_the_least_size():
    n = plan(0.3).total
    assert (
        predictive(n).expected_interval().width <= 0.3 < predictive(n - 1).expected_interval().width
    )


def test_plan_out_of_reach_says_so_and_adds_references():
    study = plan(0.01, share=0.015, **VALIDATED)
    assert study.total is None
    assert "No number of mixed rows" in str(study)
    assert study.best_next == "negatives"
    mixed, positives, negatives = pickle.loads(pickle.dumps(study)).balanced
    s = stats.beta(*np.array([104, 20]) * (1 + positives / 124))
    c = stats.beta(*np.array([400, 3]) * (1 + negatives / 403))
    rng = np.random.default_rng(0)
    counts = rng.binomial(mixed, 0.015 * s.rvs(60, rng) + 0.985 * (1 - c.rvs(60, rng)))
    widths = [from_counts(j, mixed, sensitivity=s, specificity=c).hpd().width for j in counts]
    assert np.mean(widths) == pytest.approx(0.01, rel=0.03)
    sizes, curve = study.curve(5)
    assert (np.diff(sizes) > 0).all() and (np.diff(curve) < 0).all() and curve[-1] > study.floor


def test_plan_edges():
    assert plan(0.5, prior=stats.beta(40, 160)).total == 0
    useless = plan(0.1, sensitivity=0.4, specificity=0.6)
    assert not useless.reachable and useless.balanced is None
    assert "say nothing" in str(useless)
    with pytest.raises(InputError, match="percentage"):
        plan(5)
    with pytest.raises(InputError, match="Validation"):
        plan(0.1).expected_width(100, positives=10)
