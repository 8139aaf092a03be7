"""The paired difference of two systems, against the t-test and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import unmix


def study(rng, rates, wrong, labels, items=1000):
    passed = rng.random(items) < np.array(rates)[:, None]
    judged = passed ^ (rng.random((2, items)) < np.array(wrong)[:, None])
    return judged, np.where(np.arange(items) < labels, passed, np.nan)


def test_a_judge_that_knows_nothing_leaves_the_labels_own_answer():
    ratings = np.random.default_rng(0).integers(1, 6, (2, 400))
    human = [[*row, *[None] * 100] for row in ratings.tolist()]
    found, gaps = unmix.paired_difference(np.ones((2, 500)), human), ratings[0] - ratings[1]
    assert [found.mean(), found.std()] == pytest.approx([gaps.mean(), stats.sem(gaps)], rel=1e-6)


def test_the_estimate_is_the_regressions_prediction_at_the_judges_mean():
    judged, human = study(np.random.default_rng(0), (0.7, 0.5), (0.1, 0.1), 300)
    guesses = 1.0 * judged[0] - judged[1]
    line = stats.linregress(guesses[:300], (human[0] - human[1])[:300])
    found = unmix.paired_difference(judged, human)
    assert found.mean() == pytest.approx(line.intercept + line.slope * guesses.mean())
    assert unmix.paired_difference(judged[::-1], human[::-1]).mean() == pytest.approx(-found.mean())


@pytest.mark.parametrize(
    ("rates", "wrong", "labels"),
    [((0.7, 0.5), (0.3, 0.05), 100), ((0.95, 0.9), (0.4, 0.4), 100), ((0.95, 0.9), (0.4, 0.4), 50)],
    ids=["biased judge", "errors of one sign", "few errors"],
)
def test_coverage(rates, wrong, labels):
    rng, truth = np.random.default_rng(1), rates[0] - rates[1]
    laws = (unmix.paired_difference(*study(rng, rates, wrong, labels)) for _ in range(600))
    assert np.mean([0.025 < law.cdf(truth) < 0.975 for law in laws]) >= 0.93


ONES = np.ones(20)


@pytest.mark.parametrize(
    ("judged", "human", "message"),
    [
        (ONES, (ONES, ONES), "pair of columns"),
        ((ONES, ONES), (ONES[:12], ONES[:12]), "one value an item"),
        ((ONES, ONES), (ONES, [np.nan, *ONES[1:]]), "only one system"),
        ((ONES[:9], ONES[:9]), (ONES[:9], ONES[:9]), "at least 10"),
        ((ONES * np.nan, ONES), (ONES, ONES), "judged holds 20 NaN"),
        ((pd.Series(ONES), ONES), (pd.Series(ONES)[::-1], ONES), "index"),
    ],
)
def test_refusals(judged, human, message):
    with pytest.raises(unmix.InputError, match=message):
        unmix.paired_difference(judged, human)
