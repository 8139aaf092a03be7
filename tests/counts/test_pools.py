"""Pools against direct integration, and plans for pools, design effects and thresholds."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.special import roots_legendre

import unmix
from unmix import InputError, Validation
from unmix.cli import run


def rule(order, low=0.0, high=1.0, pieces=1):
    x, w = roots_legendre(order)
    edges = np.linspace(low, high, pieces + 1)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (x + 1)).ravel(), (half * w).ravel()


def rate_rule(rate):
    if not isinstance(rate, Validation):
        return np.array([rate]), np.ones(1)
    law = stats.beta(rate.correct + 1, rate.total - rate.correct + 1)
    x, w = rule(70, law.ppf(1e-15), law.isf(1e-15))
    return x, w * law.pdf(x)


def direct(positives, total, sizes, sensitivity, specificity, prior, upto=1.0):
    """Return the probability of the counts with a share under `upto`, and moments of p and s."""
    (p, wp), (s, ws), (c, wc) = (
        rule(20, 0, upto, 25),
        rate_rule(sensitivity),
        rate_rule(specificity),
    )
    p, s = p[:, None, None], s[:, None]
    mass = wp[:, None, None] * prior.pdf(p) * ws[:, None] * wc * (s + c >= 1)
    for y, n, m in zip(positives, total, sizes, strict=True):
        t = s + (1 - c - s) * (1 - p) ** m
        mass = mass * math.comb(n, y) * t**y * (1 - t) ** (n - y)
    return mass.sum(), *((mass * x).sum() / mass.sum() for x in (p, p**2, s))


@pytest.mark.parametrize(
    "counts",
    [([31], [86], [5]), ([0, 4, 19], [3, 30, 40], [1, 4, 20]), ([0], [25], [50]), ([9], [9], [3])],
)
@pytest.mark.parametrize(
    ("sensitivity", "specificity", "prior"),
    [
        (1.0, 1.0, stats.uniform()),
        (0.9, 0.97, stats.beta(2, 9)),
        (Validation(95, 100), 0.99, stats.uniform()),
        (1.0, Validation(200, 200), stats.uniform()),
        (Validation(88, 100), Validation(297, 300), stats.beta(1, 4)),
    ],
)
def test_pools_match_direct_integration(counts, sensitivity, specificity, prior):
    rates = {"sensitivity": sensitivity, "specificity": specificity, "prior": prior}
    found = unmix.from_counts(*counts[:2], pool_size=counts[2], **rates)
    mass, mean, square, true_rate = direct(*counts, **rates)
    assert (found.mean(), found.std()) == pytest.approx((mean, (square - mean**2) ** 0.5), abs=1e-8)
    assert found.cdf(mean) == pytest.approx(direct(*counts, **rates, upto=mean)[0] / mass, abs=1e-8)
    assert found.log_probability == pytest.approx(math.log(mass), abs=1e-7)
    assert found.sensitivity.mean() == pytest.approx(true_rate, abs=1e-4)


def test_many_pools_of_a_perfect_test_give_a_beta():
    found = unmix.from_counts(3 * 10**7, 10**8, pool_size=10)
    pooled = stats.beta(3e7 + 1, 7e7 + 0.1).ppf([0.025, 0.975])
    assert found.interval() == pytest.approx(1 - (1 - pooled) ** 0.1, abs=1e-9)
    assert found.corrected == pytest.approx(1 - 0.7**0.1)


def test_very_many_unequal_pools_find_the_rates_too():
    sizes = np.array([1, 5, 50])
    positives = np.rint(1e6 * (0.9 - 0.88 * 0.98**sizes))
    rates = {"sensitivity": Validation(45, 50), "specificity": Validation(98, 100)}
    found = unmix.from_counts(positives, 10**6, pool_size=sizes, **rates)
    q, slope = 1 - 0.98**sizes, 0.88 * sizes * 0.98 ** (sizes - 1)
    scaled = np.array([slope, q, 1 - q]) * 1e3 / np.sqrt(positives / 1e6 * (1 - positives / 1e6))
    std = np.linalg.inv(scaled @ scaled.T)[0, 0] ** 0.5
    assert found.mean() == pytest.approx(0.02, abs=0.05 * std)
    assert found.std() == pytest.approx(std, rel=0.02)


def test_a_plan_averaged_over_the_prior_sees_that_pools_saturate():
    rng = np.random.default_rng(1)
    counts = rng.binomial(200, 1 - np.linspace(0.0025, 0.9975, 200) ** 10)
    widths = [unmix.from_counts(y, 200, pool_size=10).hpd().width for y in counts]
    expected = unmix.plan(0.05, pool_size=10).expected_width(200)
    assert expected == pytest.approx(np.mean(widths), rel=0.04)


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series])
def test_results_pool_by_pool_are_their_counts(form):
    found = unmix.from_counts(form(["pos", "Neg", "neg", "pos"]), pool_size=form([5, 3, 5, 5]))
    assert found.mean() == unmix.from_counts([0, 2], [1, 3], pool_size=[3, 5]).mean()
    assert (found.positives, found.total, found.pool_size) == (2, 4, 4.5)


def test_pools_of_one_are_single_tests():
    assert str(unmix.from_counts(3, 20, pool_size=1)) == str(unmix.from_counts(3, 20))


def test_saturated_pools_say_so():
    assert "no upper limit" in str(unmix.from_counts(20, 20, pool_size=25))
    assert len(unmix.from_counts(10, 20, pool_size=25).notes) == 1


@pytest.mark.parametrize(
    ("counts", "size", "cause"),
    [
        ((3, 9), 0, "pool_size must be a whole number"),
        ((3, 9), 2.5, "pool_size must be a whole number"),
        ((3, 9), [2, 3], "2 sizes for 1"),
        ((3,), 5, "total is missing"),
        (([0, 2],), 5, "yes-or-no"),
        (([0, None],), 5, "lacks the result"),
        (([1, 4], [3, 3]), [2, 3], "more than the total"),
        ((pd.Series([0, 1]),), pd.Series([2, 3], [1, 0]), "another order"),
    ],
)
def test_bad_pools_are_refused(counts, size, cause):
    with pytest.raises(InputError, match=cause):
        unmix.from_counts(*counts, pool_size=size)


def test_the_command_takes_counts_or_a_file_of_pools(tmp_path, capsys):
    (file := tmp_path / "pools.csv").write_text("size;result\n5;Yes\n5;no\n3;no\n5;yes\n")
    right = unmix.from_counts([2, 0], [3, 1], pool_size=[5, 3], sensitivity=0.9).mean()
    for given in (
        ["2/3", "0/1", "--pool-size", "5,3"],
        ["--pools", str(file), *["--value", "result", "--pool-size", "size"]],
    ):
        run(["counts", *given, "--sensitivity", "0.9", "--specificity", "1", "--json"])
        assert json.loads(capsys.readouterr().out)["share"]["estimate"] == pytest.approx(right)


def test_the_corrected_count_uses_the_observed_rates():
    found = unmix.from_counts(
        10, 1000, sensitivity=Validation(45, 50), specificity=Validation(50, 50)
    )
    assert found.corrected == pytest.approx(0.01 / 0.9)


CALLS = [1] * 70 + [0] * 30


@pytest.mark.parametrize(
    "counts",
    [
        {1: 70, 0: 30},
        {True: 70, False: 30},
        pd.Series(CALLS).value_counts(),
        pd.DataFrame({"call": CALLS}).value_counts(),
        pd.Series(CALLS).value_counts().reset_index(),
        pl.Series("call", CALLS).value_counts(sort=True),
    ],
)
def test_the_keys_of_counts_are_honoured(counts):
    table = np.array([[90, 10], [20, 80]])
    right = unmix.from_counts([30, 70], confusion=table).mean()
    assert unmix.from_counts(counts, confusion=table).mean() == pytest.approx(right)


def test_counts_that_cannot_be_matched_are_refused():
    with pytest.raises(InputError, match="have no names"):
        unmix.from_counts({"yes": 70, "no": 30}, confusion=[[90, 10], [20, 80]])
    with pytest.raises(InputError, match="different ways"):
        unmix.from_counts([7, 3], confusion={"a": {"x": 9, "y": 1}, "b": {"y": 8, "x": 2}})


@pytest.mark.parametrize("sizes", [[10], [2, 20]])
def test_a_plan_for_pools_gives_its_width(sizes):
    rates, rng = {"sensitivity": 0.95, "specificity": 0.99}, np.random.default_rng(0)
    each = unmix.plan(0.02, share=0.03, pool_size=sizes, **rates).total // len(sizes)
    counts = rng.binomial(each, 0.95 - 0.94 * 0.97 ** np.array(sizes), (150, len(sizes)))
    widths = [unmix.from_counts(y, each, pool_size=sizes, **rates).hpd().width for y in counts]
    assert np.mean(widths) == pytest.approx(0.02, rel=0.03)


def test_a_design_effect_multiplies_the_rows():
    for goal in ({"width": 0.05, "share": 0.2}, {"below": 0.05, "specificity": 0.99}):
        simple, clustered = (unmix.plan(**goal, design_effect=d).total for d in (1, 2.5))
        assert clustered == pytest.approx(2.5 * simple, rel=0.005)


def test_freedom_from_disease_with_a_perfect_test_has_a_closed_form():
    survey = unmix.plan(below=0.01, level=0.99)
    assert survey.total == math.ceil(math.log(0.01) / math.log(0.99)) - 1
    assert (survey.most_positives, survey.power) == (0, 1)


def test_a_threshold_plan_is_the_least_sample_with_the_power():
    survey = unmix.plan(below=0.1, share=0.01, sensitivity=0.8, specificity=0.97, power=0.8)

    def allowed(n):
        y = np.arange(n + 1)
        cdf = [stats.beta.cdf(t, y + 1, n - y + 1) for t in (0.03, 0.03 + 0.077, 0.8)]
        return np.argmin(cdf[1] - cdf[0] >= 0.95 * (cdf[2] - cdf[0])) - 1

    powers = np.array([stats.binom.cdf(allowed(n), n, 0.03 + 0.0077) for n in range(1, 150)])
    least = int(np.argmax(powers >= 0.8)) + 1
    assert (survey.total, survey.most_positives) == (least, allowed(least))
    assert (survey.power, survey.power_at(140)) == pytest.approx(powers[[least - 1, 139]])


def test_a_threshold_that_doubt_about_the_test_hides_is_out_of_reach(capsys):
    run(["plan", "--below", "0.002", "--specificity", "98/100", "--sensitivity", "1", "--json"])
    assert json.loads(capsys.readouterr().out)["reachable"] is False
    assert "more references" in str(unmix.plan(below=0.002, specificity=Validation(98, 100)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either width or below"),
        ({"below": 0.1, "share": 0.2}, "not under it"),
        ({"width": 0.1, "power": 0.8}, "power goes with below"),
        ({"width": 0.1, "design_effect": 0}, "design_effect must be"),
        ({"width": 0.1, "pool_size": 0.5}, "pool_size must be"),
    ],
)
def test_bad_plans_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        unmix.plan(**options)
