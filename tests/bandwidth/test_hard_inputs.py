import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmix
from unmix.density.bandwidth import RULES

pytestmark = pytest.mark.parametrize("rule", RULES)


def z(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def h(x, rule, **options):
    return unmix.kde(x, bandwidth=rule, **options).bandwidth


@pytest.mark.parametrize("outlier", [1e5, -1e30])
def test_an_outlier_changes_little(rule, outlier):
    assert h(np.r_[z(999), outlier], rule) == pytest.approx(h(z(999), rule), rel=0.05)


@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (5e4, 0), (1, 1.7e12)])
def test_units_and_offsets(rule, scale, shift):
    assert h(z(1000) * scale + shift, rule) == pytest.approx(scale * h(z(1000), rule), rel=0.01)


@pytest.mark.parametrize("logarithm", [False, True])
def test_rounding_gives_about_the_clean_bandwidth(rule, logarithm):
    ratios = []
    for seed in range(9):
        x = 3 + z(2000, seed) / 4 if logarithm else z(400, seed)
        ratios.append(h(np.log(np.exp(x).round()) if logarithm else x.round(1), rule) / h(x, rule))
    assert np.median(ratios) == pytest.approx(1, abs=0.05)
    # Cross-validation jumps between its minima at the least change of the data.
    assert rule == "cv" or 0.8 < min(ratios) < max(ratios) < 1.25


@pytest.mark.parametrize("n", [400, 100_000])
def test_coarse_rounding_leaves_no_ripples(rule, n):
    density = unmix.kde(np.round(2 * z(n)) / 2, bandwidth=rule)
    assert 0.25 <= density.bandwidth * (1 + 1e-9) < 0.6
    assert density.atoms == ()


@pytest.mark.parametrize("n", [80, 30_000])
def test_rows_that_all_occur_three_times(rule, n):
    assert h(np.repeat(z(n), 3), rule) == pytest.approx(h(z(n), rule), rel=0.01)


@pytest.mark.parametrize("n", [500, 30_000])
def test_rows_that_occur_unevenly_often(rule, n):
    resampled = np.random.default_rng(1).choice(z(n), 4 * n)
    assert 0.6 < h(resampled, rule) / h(z(n), "scott") < 1.5


def test_an_atom_is_reported_and_set_aside(rule):
    rest = 3 + 0.3 * z(30)
    density = unmix.kde(np.r_[np.zeros(170), rest], bandwidth=rule)
    assert density.atoms == ((0, pytest.approx(0.85)),)
    assert density.bandwidth == pytest.approx(h(rest, rule), rel=0.25)
    assert "85" in str(density)


def test_an_atom_amid_many_rows(rule):
    density = unmix.kde(np.r_[z(50_000), np.full(5000, 0.3)], bandwidth=rule)
    assert density.atoms == (pytest.approx((0.3, 1 / 11), rel=0.01),)
    assert density.bandwidth == pytest.approx(h(z(50_000), rule), rel=0.05)


def test_a_heavy_row_is_no_atom(rule):
    x = np.r_[z(200), 0.5, 1.0, 1.0]
    assert unmix.kde(x, bandwidth=rule, weights=np.r_[np.ones(200), 50, 1, 1]).atoms == ()


def test_binary_data_are_two_atoms(rule):
    density = unmix.kde(z(500) > 0.5, bandwidth=rule)
    assert [atom.value for atom in density.atoms] == [0, 1]
    assert 0.1 < density.bandwidth < 0.2


@pytest.mark.parametrize("n", [10, 30_000])
def test_one_repeated_value(rule, n):
    with pytest.raises(unmix.InputError, match=r"every row is 2\.5.*a number as the bandwidth"):
        h(np.full(n, 2.5), rule)


def test_rows_of_no_weight_change_nothing(rule):
    x, weights = np.r_[z(100), 1e3 + z(100)], np.repeat([1.0, 0.0], 100)
    assert h(x, rule, weights=weights) == pytest.approx(h(z(100), rule), rel=1e-9)
    with pytest.raises(unmix.InputError, match="only one row counts"):
        h(x, rule, weights=np.arange(200) == 3)


@given(
    st.lists(st.sampled_from([0.0, 1e-9, 0.1, 0.2, 1.0, 3.0, 1e6]), min_size=2, max_size=40).filter(
        lambda values: len(set(values)) > 1
    )
)
def test_any_two_values_give_a_bandwidth_on_the_scale_of_the_data(rule, values):
    gaps = np.diff(np.unique(values))
    assert gaps.min() / 100 < h(values, rule) < 2 * gaps.sum()


@pytest.mark.parametrize("n", [3000, 50_000])
def test_heaps_on_round_numbers_are_smoothed_away_and_no_more(rule, n):
    ages = 40 + 12 * z(n)
    stated = np.where(np.arange(n) % 5 < 2, 5 * np.round(ages / 5), ages.round())
    density = unmix.kde(stated, bandwidth=rule)
    assert 1.7 < density.bandwidth < 3.5
    assert density.atoms == ()


def test_repeats_that_differ_by_errors_of_arithmetic(rule):
    x = np.repeat(z(80), 3) + 1e-12 * z(240, 1)
    assert h(x, rule) == pytest.approx(h(z(80), rule), rel=0.01)


def test_values_clipped_at_both_ends_are_two_atoms(rule):
    atoms = unmix.kde(z(2000).clip(-1, 1), bandwidth=rule).atoms
    assert np.array(atoms) == pytest.approx(np.array([[-1, 0.16], [1, 0.16]]), abs=0.02)
