import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import unmix
from unmix import kernels
from unmix.density import like
from unmix.density.bandwidth import RULES
from unmix.risk import best_bandwidth, marron_wand, mise

each_rule = pytest.mark.parametrize("rule", RULES)


def z(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def h(x, rule="auto", **options):
    return unmix.kde(x, bandwidth=rule, **options).bandwidth


def derivative_sum(x, order, width):
    """The mean over all pairs of a derivative of the normal density."""
    u = np.subtract.outer(x, x) / width
    return (special.eval_hermitenorm(order, u) * stats.norm.pdf(u)).mean() / width ** (order + 1)


def spread(x):
    return min(x.std(ddof=1), stats.iqr(x, scale="normal"))


@pytest.mark.parametrize("x", [z(137), np.exp(z(500))], ids=["normal", "lognormal"])
def test_reference_rules_follow_their_formulas(x):
    assert h(x, "silverman") == pytest.approx(0.9 * spread(x) * x.size**-0.2, rel=1e-12)
    assert h(x, "scott") == pytest.approx(spread(x) * (0.75 * x.size) ** -0.2, rel=1e-12)


@pytest.mark.parametrize("shape", [1, 3, 6])
def test_sheather_jones_solves_the_equation_of_direct_sums(shape):
    x, n = marron_wand(shape).rvs(200, rng=shape), 200
    second = derivative_sum(x, 4, 1.24 * spread(x) * n ** (-1 / 7))
    third = -derivative_sum(x, 6, 1.23 * spread(x) * n ** (-1 / 9))

    def excess(width):
        pilot = 1.357 * (second / third) ** (1 / 7) * width ** (5 / 7)
        curvature = derivative_sum(x, 4, pilot) * n / (n - 1)
        return (2 * math.sqrt(math.pi) * n * curvature) ** -0.2 - width

    assert h(x, "sj") == pytest.approx(optimize.brentq(excess, 0.02, 1), rel=1e-3)


def test_improved_sheather_jones_is_a_fixed_point_of_direct_sums():
    x, n = marron_wand(6).rvs(300, rng=1), 300
    found = h(x, "isj")
    value = -derivative_sum(x, 14, math.sqrt(2) * found)
    for s in range(6, 1, -1):
        factor = (1 + 0.5 ** (s + 0.5)) / 3 * special.factorial2(2 * s - 1) / math.sqrt(math.pi / 2)
        time = (factor / (n * value)) ** (2 / (3 + 2 * s))
        value = (-1) ** s * derivative_sum(x, 2 * s, math.sqrt(2 * time))
    assert found == pytest.approx((2 * math.sqrt(math.pi) * n * value) ** -0.2, rel=1e-3)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "silverman", "sinc"])
def test_auto_has_nearly_the_least_risk_of_any_bandwidth(kernel):
    losses = []
    for shape in (1, 3, 6, 10, 14):
        truth = marron_wand(shape)
        chosen = [h(truth.rvs(3000, rng=seed), kernel=kernel) for seed in range(4)]
        least = best_bandwidth(truth, 3000, kernel).risk
        losses.append(mise(truth, 3000, chosen, kernel).mean() / least)
    assert stats.gmean(losses) < 1.15


def test_auto_finds_spikes_far_narrower_than_the_bulk():
    truth = marron_wand("double_claw")
    best = best_bandwidth(truth, 200_000).bandwidth
    assert best < 0.01
    assert h(truth.rvs(200_000, rng=0)) == pytest.approx(best, rel=0.15)


@pytest.mark.parametrize("rule", ["auto", "sj", "isj", "scott", "silverman"])
def test_a_rule_smooths_alike_with_every_density_as_kernel(rule):
    x, t = z(500), np.linspace(-3, 3, 61)
    usual = unmix.kde(x, bandwidth=rule).pdf(t)
    for kernel in ("triangular", "epanechnikov", "biweight"):
        assert np.abs(unmix.kde(x, bandwidth=rule, kernel=kernel).pdf(t) - usual).max() < 0.015


@pytest.mark.parametrize("rule", ["sj", "isj", "scott", "silverman"])
@pytest.mark.parametrize("kernel", ["silverman", "sinc", kernels.legendre(2)])
def test_second_order_rules_refuse_other_kernels(rule, kernel):
    with pytest.raises(unmix.InputError, match=r"defined only for.*use 'auto', 'cv'"):
        h(z(50), rule, kernel=kernel)


def test_unknown_names_are_refused_with_the_choices():
    with pytest.raises(unmix.InputError, match="auto, cv, sj, isj, scott, silverman"):
        h(z(50), "best")
    with pytest.raises(unmix.InputError, match="scipy, kdepy, statsmodels"):
        like("R", 1)
    with pytest.raises(unmix.InputError, match="scipy's rule must be one of scott, silverman"):
        like("scipy", "isj")


@pytest.mark.parametrize("rule", ["scott", "silverman", 0.3])
def test_like_scipy_matches_scipy_with_weights(rule):
    x, weights = np.exp(z(200)), np.exp(z(200, 1))
    theirs = stats.gaussian_kde(x, rule, weights).covariance.item() ** 0.5
    assert h(x, like("scipy", rule), weights=weights) == pytest.approx(theirs, rel=1e-12)


@given(
    st.sampled_from(RULES),
    st.integers(0, 99),
    st.integers(-200, 200),
    st.floats(-1e3, 1e3),
    st.sampled_from([-1, 1]),
)
def test_rules_follow_shift_scale_order_and_rescaled_weights(rule, seed, power, shift, sign):
    rng = np.random.default_rng(seed)
    x, weights, order = rng.gamma(2, size=90), rng.random(90) + 0.1, rng.permutation(90)
    moved = h((sign * x[order] + shift) * 10.0**power, rule, weights=weights[order] * 1e9)
    assert moved / 10.0**power == pytest.approx(h(x, rule, weights=weights), rel=5e-3)


@given(st.sampled_from(RULES), st.integers(0, 99), st.sampled_from([1, 8]))
def test_counts_equal_repeated_rows(rule, seed, decimals):
    x, counts = z(60, seed).round(decimals), np.random.default_rng(seed).integers(0, 5, 60)
    assert h(x, rule, counts=counts) == pytest.approx(h(np.repeat(x, counts), rule), rel=1e-9)


@each_rule
def test_uneven_weights_widen_the_bandwidth_as_fewer_rows_would(rule):
    x, weights = z(4000), np.where(np.arange(4000) < 400, 1, 1e-9)
    assert h(x, rule, weights=weights) == pytest.approx(h(x[:400], rule), rel=0.02)


@each_rule
@pytest.mark.parametrize("kind", ["normal", "lognormal", "cauchy", "rounded"])
def test_a_streamed_summary_agrees_with_the_rows(rule, kind):
    x = z(16_000)
    x = {"normal": x, "lognormal": np.exp(x), "cauchy": x / z(16_000, 1), "rounded": x.round(1)}[
        kind
    ]
    summary = unmix.Summary()
    for chunk in np.split(x, 4):
        summary = summary.add(chunk)
    assert summary.bandwidth(rule) == pytest.approx(h(x, rule), rel=0.01)


@pytest.mark.parametrize("rule", ["auto", "cv", "sj", "isj"])
def test_a_drop_at_a_bound_is_not_taken_for_a_feature(rule):
    x = np.abs(z(5000))
    bounded = h(x, rule, bounds=(0, None))
    assert bounded > 2 * h(x, rule)
    assert h(-x, rule, bounds=(None, 0)) == pytest.approx(bounded, rel=1e-3)
    assert h(z(500), rule, bounds=(-1e9, 1e9)) == h(z(500), rule)


@each_rule
def test_periodic_data_may_be_cut_anywhere(rule):
    angles = 180 + 20 * z(600)
    for turn in (0, 170):
        found = h(angles + turn, rule, bounds=(0, 360), periodic=True)
        assert found == pytest.approx(h(angles, rule), rel=0.01)


def test_rules_leave_the_slow_parts_of_scipy_unloaded():
    script = (
        "import sys, unmix\n"
        f"for rule in {RULES}: unmix.kde([1.0, 2, 2, 4, 7], bandwidth=rule, adaptive=True).pdf(1)\n"
        "assert not {'scipy.stats', 'scipy.optimize'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
