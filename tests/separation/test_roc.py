"""ROC curves, against sums over all pairs, closed forms and scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

import unmix

A, B = np.random.default_rng(0).normal([[1.5], [0]], 1, (2, 300))


def in_order(a, b):
    return (np.sign(a[:, None] - b) + 1) / 2


@given(st.integers(0, 10**6), st.integers(2, 40), st.booleans(), st.booleans())
def test_the_curve_is_that_of_scikit_learn(seed, rows, weighted, lower):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 12, rows), rng.integers(-3, 9, 30)
    weights = rng.uniform(0.5, 2, rows + 30) if weighted else np.ones(rows + 30)
    given = np.split(weights, [rows]) if weighted else None
    roc = unmix.compare(a, b, weights=given).roc(lower=lower)
    truth = np.arange(rows + 30) < rows, np.append(a, b) * (-1 if lower else 1)
    false, true, _ = roc_curve(*truth, sample_weight=weights, drop_intermediate=False)
    assert roc.auc == pytest.approx(roc_auc_score(*truth, sample_weight=weights))
    assert roc.sensitivity == pytest.approx(true[::-1])
    assert roc.specificity == pytest.approx(1 - false[::-1])
    best = roc.best_cutoff()
    assert best.sensitivity + best.specificity - 1 == pytest.approx((true - false)[1:-1].max())
    if np.isfinite(best.cutoff):
        assert roc.at_cutoff(best.cutoff)[1:3] == pytest.approx(best[1:3])


def test_delongs_interval_and_test_are_the_sums_over_pairs():
    rng = np.random.default_rng(1)
    a, b = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (2, 80)).round(1)
    a = (a + np.array([1, 0.6])).round(1)
    pairs = np.array([in_order(a[:, j], b[:, j]) for j in (0, 1)])
    areas = pairs.mean(axis=(1, 2))
    covariance = (np.cov(pairs.mean(axis=1)) + np.cov(pairs.mean(axis=2))) / 80
    c = unmix.compare(a, b)
    truth = stats.norm(areas[0], covariance[0, 0] ** 0.5).interval(0.9)
    assert c.roc(0).auc_interval(0.9, "delong") == pytest.approx(truth)
    law = stats.norm(areas[0] - areas[1], np.sqrt([1, -1] @ covariance @ [1, -1]))
    found = c.auc_difference(0, 1, method="delong")
    assert found.interval == pytest.approx(law.interval(0.95))
    assert found.pvalue == pytest.approx(2 * law.cdf(0))
    assert c.auc_difference(0, 1).interval == pytest.approx(found.interval, abs=0.01)
    mirrored = unmix.compare(a * [1, -1], b * [1, -1]).auc_difference(0, 1, lower=[1])
    assert mirrored.interval == pytest.approx(c.auc_difference(0, 1).interval)


def test_known_laws():
    c = unmix.compare(stats.norm(2), stats.norm())
    assert c.auc == pytest.approx(stats.norm.cdf(2**0.5), abs=1e-6)
    assert c.auc_interval() == (c.auc, c.auc)
    assert c.best_cutoff()[:3] == pytest.approx([1, stats.norm.cdf(1), stats.norm.cdf(1)])
    cut = stats.norm.ppf(0.99)
    assert c.at_specificity(0.99)[:3] == pytest.approx([cut, stats.norm.sf(cut - 2), 0.99])
    low = c.swapped().roc(lower=True).at_specificity(0.99)
    assert low[:3] == pytest.approx([2 - cut, stats.norm.sf(cut - 2), 0.99])
    counts = unmix.compare(stats.bernoulli(0.8), stats.bernoulli(0.1))
    assert counts.auc == pytest.approx((0.8 + 0.9) / 2)
    assert counts.roc(lower=True).auc == pytest.approx(0.15)
    assert unmix.compare(A, stats.norm()).auc == pytest.approx(stats.norm.cdf(A).mean())


def test_a_given_cutoff_has_binomial_intervals():
    point = unmix.compare(A, B).at_cutoff(A[0], 0.9)
    for interval, hits in zip(point[4:], [(A[0] <= A).sum(), (A[0] > B).sum()], strict=True):
        assert interval == pytest.approx(stats.binomtest(hits, 300).proportion_ci(0.9))


def test_a_required_specificity_is_met_with_nothing_to_spare():
    point = unmix.compare(A, B).at_specificity(0.95)
    assert (point.cutoff > B).mean() == pytest.approx(0.95)
    assert point.sensitivity == pytest.approx((np.sort(B)[284] < A).mean())
    assert point.cutoff_interval.low < stats.norm.ppf(0.95) < point.cutoff_interval.high


@pytest.mark.parametrize(
    ("area", "spread", "sizes"), [(0.98, 1, (20, 20)), (0.9, 2, (20, 200)), (0.6, 1, (40, 40))]
)
def test_the_area_is_covered(area, spread, sizes):
    rng, shift = np.random.default_rng(2), stats.norm.ppf(area) * np.hypot(1, spread)
    rows = rng.normal(shift, spread, (1000, sizes[0])), rng.normal(size=(1000, sizes[1]))
    low, high = np.array([c.auc_interval() for c in map(unmix.compare, *rows)]).T
    assert np.mean((low <= area) & (area <= high)) >= 0.93


def test_chosen_cutoffs_are_covered():
    rng, held = np.random.default_rng(3), []
    truth = stats.norm.sf(stats.norm.ppf(0.9) - 1)
    for a, b in rng.normal([[1], [0]], 1, (150, 2, 60)):
        c = unmix.compare(a, b)
        best, required = c.best_cutoff(), c.at_specificity(0.9)
        ends = np.array([*best[3:], required.sensitivity_interval])
        truths = [0.5, stats.norm.sf(best.cutoff - 1), stats.norm.cdf(best.cutoff), truth]
        held.append((ends[:, 0] <= truths) & (truths <= ends[:, 1]))
    assert np.mean(held, axis=0).min() >= 0.92


def test_several_markers_have_a_held_out_curve():
    a, b = np.random.default_rng(4).normal([[[1]], [[0]]], 1, (2, 1500, 2))
    c = pickle.loads(pickle.dumps(unmix.compare(a, b)))
    assert c.auc == pytest.approx(stats.norm.cdf(1), abs=0.02)
    assert c.swapped().auc == pytest.approx(c.auc)
    assert c.swapped().roc(1).auc == pytest.approx(in_order(b[:, 1], a[:, 1]).mean())
    laws = (stats.multivariate_normal([shift, shift]) for shift in (1, 0))
    assert unmix.compare(*laws).auc == pytest.approx(stats.norm.cdf(1), abs=1e-3)


def test_the_curve_owns_its_rows_and_summaries_agree():
    mine = A.copy()
    c = unmix.compare(mine, B)
    mine[:] = 0
    assert c.auc == pytest.approx(in_order(A, B).mean())
    assert unmix.compare(unmix.Summary(A), unmix.kde(B)).auc == pytest.approx(c.auc, abs=1e-3)


def test_cutoffs_of_dates_are_dates():
    days = pd.Series(pd.date_range("2020-01-01", periods=20))
    c = unmix.compare(days[10:], days[:10])
    assert c.best_cutoff().cutoff == np.datetime64("2020-01-10T12")
    assert c.at_cutoff(np.datetime64("2020-01-13")).sensitivity == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: unmix.compare(list("aab"), list("abb")).auc, "values in order"),
        (lambda: unmix.compare(A, B, bounds=(0, 6), periodic=True).roc(), "circle"),
        (lambda: unmix.compare(A, B).auc_difference(0, 1), "several markers"),
        (lambda: unmix.compare(np.c_[A, B], np.c_[B, A]).roc("x"), r"markers are \[0, 1\]"),
        (lambda: unmix.compare(A, B).at_specificity(95), "specificity"),
        (lambda: unmix.compare(A, B).at_cutoff(np.nan), "cutoff"),
        (lambda: unmix.compare(A, B).auc_interval(method="wald"), "method"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(unmix.InputError, match=message):
        call()
