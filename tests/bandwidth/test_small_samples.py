"""Ties and bounds in samples of a few dozen rows."""

import numpy as np
import pytest

import unmix


def test_heaps_in_a_small_sample_do_not_widen_the_bandwidth():
    samples = np.random.default_rng(0).normal(size=(30, 80))
    heaped = np.where(np.arange(80) % 2, samples, samples.round())
    ratios = [
        unmix.kde(a).bandwidth / unmix.kde(b).bandwidth
        for a, b in zip(heaped, samples, strict=True)
    ]
    assert 0.9 < np.median(ratios) < 1.25


def test_uneven_repeats_of_a_few_values_are_not_taken_for_rounding():
    rng = np.random.default_rng(0)
    ratios = [
        unmix.kde(x, counts=rng.integers(1, 4, x.size)).bandwidth / unmix.kde(x).bandwidth
        for x in rng.exponential(size=(100, 12))
    ]
    assert np.quantile(ratios, 0.1) > 0.6


@pytest.mark.parametrize("rows", [6, 15, 40])
def test_rows_on_a_bound_do_not_collapse_cross_validation(rows):
    rng = np.random.default_rng(0)
    for x in rng.exponential(size=(30, rows)):
        x[: rows // 3] = 0
        density = unmix.kde(x, bandwidth="cv", bounds=(0, None), weights=rng.exponential(size=rows))
        assert density.bandwidth > 1e-5


@pytest.mark.parametrize(("rule", "factor"), [("scott", (4 / 3) ** 0.2), ("silverman", 0.9)])
@pytest.mark.parametrize("rows", [10, 500])
def test_reference_rules_equal_their_formulas_on_clean_rows(rule, factor, rows):
    x = np.random.default_rng(0).gamma(3, size=rows)
    spread = min(x.std(ddof=1), np.ptp(np.quantile(x, [0.25, 0.75])) / 1.3489795)
    assert unmix.kde(x, bandwidth=rule).bandwidth == pytest.approx(factor * spread * rows**-0.2)
