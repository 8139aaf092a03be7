"""Samples on one marker, against the laws that they were drawn from."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import unmix
from unmix.separation._tally import tally

X, Y = np.random.default_rng(0).normal([[0], [2]], 1, (2, 1000))
CLEAN = unmix.compare(X, Y)


def numbers(result):
    return [result.overlap, result.bhattacharyya, *result.error_rates, *result.overlap_interval()]


@pytest.mark.parametrize(
    "laws",
    [
        (stats.norm(5, 9), stats.norm(18, 6)),
        (stats.norm(), stats.norm(0, 0.01)),
        (stats.cauchy(), stats.cauchy(2)),
        (stats.lognorm(3), stats.lognorm(3, scale=100)),
        (stats.gamma(0.1), stats.gamma(0.3)),
        (stats.expon(), stats.expon(1)),
        (stats.beta(0.5, 0.5), stats.uniform()),
        (stats.poisson(5), stats.poisson(8)),
    ],
)
def test_shapes_in_every_mix(laws):
    rng = np.random.default_rng(1)
    a, b = (law.rvs(20_000, random_state=rng) for law in laws)
    exact = unmix.compare(*laws)
    for found in (unmix.compare(a, b), unmix.compare(a, laws[1]), unmix.compare(laws[0], b)):
        assert found.overlap == pytest.approx(exact.overlap, abs=0.015)
        assert found.bhattacharyya == pytest.approx(exact.bhattacharyya, abs=0.015)
        assert found.bayes_error(0.2) == pytest.approx(exact.bayes_error(0.2), abs=0.008)


def test_fine_structure_narrows_the_kernel():
    rng = np.random.default_rng(2)
    a, b = (rng.integers(8, size=4000) + shift + rng.normal(0, 0.1, 4000) for shift in (0, 0.5))
    result = unmix.compare(a, b)
    assert result.overlap < 0.05  # the truth is 0.023
    assert result.crossings == pytest.approx(np.arange(0.25, 7.3, 0.5), abs=0.1)


def test_stray_rows_in_the_tails_add_no_crossings():
    rng = np.random.default_rng(3)
    found = unmix.compare(rng.standard_cauchy(2000), 2 + rng.standard_cauchy(2000))
    assert found.crossings == pytest.approx([1], abs=0.2)


def test_far_apart_groups_do_not_overlap():
    result = unmix.compare(X, Y + 1e6)
    assert result.overlap == 0
    assert result.crossings == pytest.approx([5e5], rel=1e-4)
    assert result.overlap_interval() == pytest.approx((0, 0.003), abs=1e-4)


@pytest.mark.parametrize("outlier", [1e5, -1e300])
def test_an_outlier_counts_as_one_row(outlier):
    assert unmix.compare(np.append(X, outlier), Y).overlap == pytest.approx(CLEAN.overlap, abs=2e-3)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-3), (0, 5e4), (1.7e12, 1), (0, -1e-200)])
def test_shift_and_scale(shift, scale):
    moved = unmix.compare(shift + scale * X, shift + scale * Y)
    assert moved.overlap == pytest.approx(CLEAN.overlap, abs=1e-4)
    assert (moved.crossings - shift) / scale == pytest.approx(CLEAN.crossings, abs=2e-3)


def test_rounded_and_repeated_rows_stay_near_the_clean_sample():
    assert unmix.compare(X.round(1), Y.round(1)).overlap == pytest.approx(CLEAN.overlap, abs=0.005)
    once, thrice = (unmix.compare(X[:80].repeat(k), Y[:80].repeat(k)) for k in (1, 3))
    assert thrice.overlap == pytest.approx(once.overlap, abs=0.03)


def test_a_detection_floor_is_an_atom():
    result = unmix.compare(np.maximum(X, 1.6), np.maximum(Y, 1.6))
    assert result.error_rates == pytest.approx([(X > 1.6).mean(), (Y <= 1.6).mean()], abs=1e-3)
    assert result.curves().values.tolist() == [1.6]
    assert result.rule().classify([1.6, 1.61]).tolist() == ["a", "b"]


def test_scores_and_categories_are_counted_exactly():
    counts = np.array([[40, 30, 15, 10, 5], [5, 10, 25, 30, 30]])
    for values in (np.arange(1, 6), np.array(["none", "low", "mid", "high", "top"])):
        result = unmix.compare(values.repeat(counts[0]), pl.Series(values.repeat(counts[1])))
        assert result.overlap == pytest.approx(0.45)
        assert result.bhattacharyya == pytest.approx(np.sqrt(counts.prod(axis=0)).sum() / 100)
        assert result.rule().classify(values).tolist() == list("aabbb")
        assert numbers(unmix.compare(values, values, counts=counts)) == pytest.approx(
            numbers(result)
        )
    assert unmix.compare(X > 1, Y > 1).overlap == pytest.approx((X > 1).mean() + (Y <= 1).mean())


def test_one_repeated_value():
    assert unmix.compare([3, 3, 3], [3, 3]).overlap == 1
    assert unmix.compare([3, 3, 3], [4, 4]).overlap == unmix.compare([3, 3, 3], Y).overlap == 0


def test_rows_of_weight_zero_change_nothing():
    weights = np.repeat([7.0, 0], 1000)
    found = unmix.compare(np.append(X, X + 1e4), Y, weights=(weights, None))
    assert numbers(found) == pytest.approx(numbers(CLEAN))


def test_weights_tilt_a_sample():
    rows = np.random.default_rng(4).normal(size=(2, 20_000))
    weights = np.exp(rows[0])  # turns N(0, 1) into N(1, 1)
    result = unmix.compare(*rows, weights=(weights, None))
    assert result.overlap == pytest.approx(2 * stats.norm.sf(0.5), abs=0.02)
    assert result.sizes[0] == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


@given(st.integers(0, 10**6), st.integers(2, 300))
def test_counts_order_and_sides(seed, rows):
    rng = np.random.default_rng(seed)
    a, counts, weights = rng.gamma(2, size=rows), rng.integers(1, 4, rows), rng.random(rows)
    counted = unmix.compare(a, Y, counts=(counts, None), weights=(weights, None))
    order = rng.permutation(counts.sum())
    repeated = unmix.compare(
        Y, a.repeat(counts)[order], weights=(None, 9 * weights.repeat(counts)[order])
    )
    assert numbers(repeated.swapped()) == pytest.approx(numbers(counted), abs=1e-9)


def test_summaries_agree_with_their_rows():
    a, b = np.random.default_rng(5).lognormal([[0], [2]], 1, (2, 300_000))
    merged = unmix.Summary(a[:1000]) + unmix.Summary(np.sort(a[1000:]))
    assert numbers(unmix.compare(merged, unmix.Summary(b))) == pytest.approx(
        numbers(unmix.compare(a, b)), abs=1e-3
    )
    assert numbers(unmix.compare(unmix.Summary(X), Y)) == pytest.approx(numbers(CLEAN))


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_columns_on_disk_of_any_type(dtype, tmp_path):
    rows = np.random.default_rng(10).normal([0, 200], 100, (30_000, 2)).astype(dtype)
    np.save(tmp_path / "rows.npy", rows)
    found = unmix.compare(*np.load(tmp_path / "rows.npy", mmap_mode="r").T)
    assert numbers(found) == numbers(unmix.compare(*rows.T.tolist()))


def test_the_compiled_pass_matches_a_search():
    rng = np.random.default_rng(6)
    values, weights = rng.standard_cauchy(300_000) ** 3, rng.random(300_000)
    for edges in (np.unique([-1e300, *values[:900], 1e300]), np.array([0, 5e-324])):
        cell = edges.searchsorted(values, side="right")
        truth = [np.bincount(cell, weights**power, edges.size + 1) for power in (1, 2)]
        assert tally(values, weights, edges) == pytest.approx(np.array(truth))


@pytest.mark.parametrize(
    ("rows", "apart"), [(30, 0), (50, 1), (50, 5), (500, 0), (500, 2), (500, 6)]
)
def test_interval_coverage_and_width(rows, apart):
    rate, rng = stats.norm.sf(apart / 2), np.random.default_rng(7)
    draws = rng.normal([[0], [apart]], 1, (600, 2, rows))
    low, high = np.array([unmix.compare(*pair).overlap_interval() for pair in draws]).T
    assert np.mean((low <= 2 * rate) & (2 * rate <= high)) >= 0.92
    assert np.mean(high - low) <= 3 / rows + 1.3 * 3.92 * np.sqrt(2 * rate * (1 - rate) / rows)


def test_interval_reaches_one_for_counts_from_one_law():
    draws = np.random.default_rng(9).poisson(5, (400, 2, 500))
    assert np.mean([unmix.compare(*pair).overlap_interval().high == 1 for pair in draws]) >= 0.92


def test_bayes_error_interval_covers_at_unequal_shares_and_sizes():
    truth = unmix.compare(stats.norm(), stats.norm(2)).bayes_error(0.2)
    rng = np.random.default_rng(8)
    results = [unmix.compare(rng.normal(size=60), rng.normal(2, 1, 400)) for _ in range(400)]
    low, high = np.array([result.bayes_error_interval(0.2) for result in results]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.92


def test_intervals_are_of_one_piece():
    low, high = CLEAN.overlap_interval(0.9)
    assert CLEAN.l1_interval(0.9) == pytest.approx((2 - 2 * high, 2 - 2 * low))
    assert CLEAN.overlap_interval(0.99).low < low < CLEAN.overlap < high


def test_a_wide_bandwidth_does_not_bias_the_interval():
    blurred = unmix.compare(unmix.kde(X, bandwidth=1), unmix.kde(Y, bandwidth=1))
    assert blurred.overlap > 0.45
    assert blurred.overlap_interval().low == pytest.approx(CLEAN.overlap_interval().low, abs=0.01)


def test_curves_are_the_densities():
    curves = CLEAN.curves()
    assert curves.first == pytest.approx(stats.norm.pdf(curves.x), abs=0.07)
    assert curves.second == pytest.approx(stats.norm.pdf(curves.x, 2), abs=0.07)


def test_the_same_answer_from_any_container_thread_or_pickle():
    mine = X.copy()
    result = unmix.compare(mine, Y)
    mine[:] = 0
    others = [X.tolist(), pd.Series(X), pl.Series(X), X[:, None], pl.DataFrame({"x": X})] * 2
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda a: unmix.compare(a, Y), others))
    for other in (result, pickle.loads(pickle.dumps(CLEAN)), *results):
        assert numbers(other) == numbers(CLEAN)


def test_all_pairs():
    groups = {"x": X, "y": Y, "\x1b[31m": stats.norm(4)}
    pairs = unmix.compare(groups, weights={"y": np.ones(1000)})
    assert len(pairs) == pairs.to_frame().height == 3
    assert pairs["y", "x"].error_rates[::-1] == pytest.approx(CLEAN.error_rates)
    assert pairs.overlaps[1, 0] == pytest.approx(CLEAN.overlap)
    assert "\x1b" not in str(pairs)
    assert ("x", "z") not in pairs


def test_samples_need_no_heavy_imports():
    code = (
        "import sys, unmix; str(unmix.compare([1, 2, 4.5], [3, 5, 9])); "
        "print(list({'scipy.stats', 'scipy.optimize', 'scipy.integrate'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        ([1, np.nan, np.nan], Y, {}, "a holds 2 NaN values"),
        (X, [1, np.inf], {}, "b holds 1 infinite"),
        ([], Y, {}, "a is empty"),
        ([1], Y, {}, "only one row"),
        ([1, 2], Y, {"weights": ([0, 3], None)}, "only one row that counts"),
        ([1, 2], Y, {"weights": ([-1, 3], None)}, "negative"),
        (X, Y, {"weights": X}, "each of the 2 groups"),
        (X, stats.norm(), {"weights": (None, [1])}, "no rows"),
        ([1, "x"], Y, {}, "holds text"),
        (["1.5", "2"], ["1", "NA"], {}, "text"),
        (["u", "v"], Y, {}, "a holds text"),
        (["u", None], ["u", "v"], {}, "1 (missing|NaN) value"),
        (X, None, {}, "b is missing"),
        (X, Y, {"labels": ("x", "x")}, "different names"),
        ({"x": X, "y": Y}, None, {"weights": {"z": X}}, "'z'"),
        (dict.fromkeys(range(201), X), None, {}, "limit"),
    ],
)
def test_refusals(a, b, options, message):
    with pytest.raises(unmix.InputError, match=message):
        unmix.compare(a, b, **options)


def test_the_interval_holds_for_humps_too_fine_for_the_rows():
    rng = np.random.default_rng(0)
    laws = [
        stats.Mixture([stats.Normal(mu=centre + shift, sigma=0.5) for centre in (0, 3, 6)])
        for shift in (0, 0.7)
    ]
    x = np.linspace(-4, 11, 30_001)
    truth = np.minimum(laws[0].pdf(x), laws[1].pdf(x)).sum() * (x[1] - x[0])
    first, second = (law.sample((1000, 50), rng=rng) for law in laws)
    low, high = np.array([c.overlap_interval() for c in map(unmix.compare, first, second)]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.92
