import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import share_coverage
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import unmix


def study(seed=0, p=0.3, m=1000, n=500, apart=2.0):
    rng = np.random.default_rng(seed)
    mixed = rng.normal(apart * (rng.random(m) < p), 1)
    return mixed, {"yes": rng.normal(apart, 1, n), "no": rng.normal(0, 1, n)}


def numbers(result, group="yes"):
    share = result.shares[group]
    return share.mean(), *share.hpd(0.95)


@pytest.mark.parametrize("shape", share_coverage.SHAPES)
def test_intervals_cover(shape):
    settings = [(0.01, 30, 10_000), (0.1, 100, 1000), (0.5, 1000, 100), (0.9, 100, 10_000)]
    held = [share_coverage.simulate(((shape, *s), 50, i))[0] for i, s in enumerate(settings)]
    assert np.mean(held) >= share_coverage.least_coverage(200)


@pytest.mark.parametrize("shape", ["normal, 2 apart", "five-point"])
def test_width_is_near_the_limit_and_false_alarms_near_their_level(shape):
    _, width, alarms = share_coverage.simulate(((shape, 0.3, 1000, 10_000), 1000, 0))
    assert 0.9 < width / share_coverage.limit(shape, 0.3, 1000, 10_000) < 1.1
    assert 0.03 <= alarms <= 0.07


@pytest.mark.parametrize("seed", range(4))
def test_much_weaker_positives_in_the_gap_are_counted_and_reported(seed):
    rng = np.random.default_rng(seed)
    mixed = np.concatenate([rng.lognormal(-2.4, 0.3, 1800), rng.normal(0.6, 0.2, 200)])
    r = unmix.estimate(mixed, {"no": rng.lognormal(-2.4, 0.3, 600), "yes": rng.normal(1, 0.2, 150)})
    _, low, high = numbers(r)
    assert low < 0.1 < high < low + 0.16
    assert "do not fit" in str(r)
    assert r.fit.drift_probability > 0.5
    assert len(r.fit.edges) == len(r.fit.observed) - 1
    cells = np.searchsorted(r.fit.edges, mixed)
    assert np.allclose(np.bincount(cells, minlength=len(r.fit.observed)) / 2000, r.fit.observed)


@pytest.mark.parametrize("count", [0, 3, 50])
def test_separate_groups_give_the_beta_posterior(count):
    rng = np.random.default_rng(0)
    mixed = rng.normal(50 * (np.arange(100) < count), 1)
    r = unmix.estimate(mixed, {"yes": rng.normal(50, 1, 5000), "no": rng.normal(0, 1, 5000)})
    exact = stats.beta(count + 1, 101 - count)
    assert r.shares["yes"].mean() == pytest.approx(exact.mean(), abs=0.35 * exact.std())
    assert r.shares["yes"].std() == pytest.approx(exact.std(), rel=0.3 if count == 0 else 0.05)


def test_binary_marker_agrees_with_counts_and_has_no_fit_test():
    def ones(count, total):
        return np.arange(total) < count

    r = unmix.estimate(ones(300, 1000), {"yes": ones(425, 500), "no": ones(50, 500)}, drift=0)
    rates = {"sensitivity": unmix.Validation(425, 500), "specificity": unmix.Validation(450, 500)}
    assert numbers(r)[1:] == pytest.approx(unmix.from_counts(300, 1000, **rates).hpd(), abs=0.004)
    assert r.fit.pvalue is None
    assert "cannot be checked" in str(r)


def test_a_prior_multiplies_the_likelihood_whichever_group_it_names():
    mixed, references = study(m=100)
    flat = unmix.estimate(mixed, references).shares["yes"]
    t = np.linspace(0.05, 0.5, 7)
    for prior in ({"yes": stats.beta(4, 16)}, {"no": stats.beta(16, 4)}, {"yes": 4, "no": 16}):
        ratio = unmix.estimate(mixed, references, prior=prior).shares["yes"].pdf(t) / flat.pdf(t)
        ratio /= stats.beta(4, 16).pdf(t)
        assert ratio == pytest.approx(ratio[0], rel=1e-3)


def test_known_densities_give_the_exact_likelihood():
    mixed, _ = study(m=50)
    r = unmix.estimate(mixed, {"yes": stats.norm(2), "no": stats.norm()})
    p = np.linspace(0, 1, 20_001)[:, None]
    both = p * stats.norm(2).pdf(mixed), (1 - p) * stats.norm.pdf(mixed)
    likelihood = np.prod(sum(both), axis=1)
    mean = np.trapezoid(p[:, 0] * likelihood) / np.trapezoid(likelihood)
    assert r.shares["yes"].mean() == pytest.approx(mean, abs=1e-7)
    odds = mean / (1 - mean) * np.exp(2 * mixed - 2)
    assert r.membership()[:, 0] == pytest.approx(odds / (1 + odds), abs=1e-6)
    assert r.overlap == pytest.approx(2 * stats.norm.cdf(-1))


def test_one_known_density_narrows_the_interval():
    mixed, references = study(m=10_000, n=100)
    _, low, high = numbers(unmix.estimate(mixed, {**references, "no": stats.norm()}))
    assert low < 0.3 < high
    assert high - low < unmix.estimate(mixed, references).shares["yes"].hpd().width


def test_membership_follows_bayes_rule():
    mixed, references = study(n=5000, m=5000)
    r = unmix.estimate(mixed, references)
    odds = 0.3 / 0.7 * np.exp(2 * mixed - 2)
    assert np.abs(r.membership()[:, 0] - odds / (1 + odds)).mean() < 0.02
    assert r.membership().sum(axis=1) == pytest.approx(1)
    assert r.overlap == pytest.approx(2 * stats.norm.cdf(-1), abs=0.03)
    assert r.densities["yes"].pdf(2.0) == pytest.approx(stats.norm.pdf(0), rel=0.1)


@pytest.mark.parametrize(
    "convert", [list, pd.Series, pl.Series, lambda x: x[:, None], lambda x: pl.DataFrame({"x": x})]
)
def test_every_container_gives_the_same_answer(convert):
    mixed, references = study()
    r = unmix.estimate(convert(mixed), {k: convert(x) for k, x in references.items()})
    assert numbers(r) == numbers(unmix.estimate(mixed, references))


@given(st.integers(0, 1000), st.sampled_from([(0, 1e-3), (0, 5e4), (1.7e12, 1), (3, 1e-9)]))
def test_units_and_order_change_nothing(seed, units):
    shift, scale = units
    mixed, references = study(seed, m=300, n=200)
    plain = unmix.estimate(mixed, references)
    moved = {k: shift + scale * x[::-1] for k, x in reversed(references.items())}
    other = unmix.estimate(shift + scale * mixed[::-1], moved)
    assert list(other.shares) == ["no", "yes"]
    assert numbers(other.without_drift) == pytest.approx(numbers(plain.without_drift), abs=2e-3)
    # A large offset rounds the values, and a few rows then change cells.
    rounding = 0.25 * plain.shares["yes"].std() if shift > 1e9 else 2e-3
    assert numbers(other) == pytest.approx(numbers(plain), abs=rounding)
    assert other.shares.mean().sum() == pytest.approx(1)


@given(st.lists(st.floats(-1e6, 1e6), min_size=7, max_size=30))
def test_any_small_input_gives_a_proper_answer(values):
    r = unmix.estimate(values[4:], {"yes": values[:2], "no": values[2:4]})
    mean, low, high = numbers(r)
    assert 0 <= low <= mean <= high <= 1
    assert np.isfinite(r.membership()).all()


def test_results_repeat_pickle_and_ignore_later_edits():
    mixed, references = study()
    first, second = unmix.estimate(mixed, references), unmix.estimate(mixed, references)
    text, density = str(second), second.mixed_density.pdf(1.0)
    for values in (mixed, *references.values()):
        values[:] = 0
    copy = pickle.loads(pickle.dumps(first))
    assert (str(copy), copy.mixed_density.pdf(1.0)) == (text, density)


def test_summary_states_level_prior_and_sampling():
    text = str(unmix.estimate(*study(), level=0.9))
    for words in ("1,000 mixed rows", "90% interval", "overlap by", "uniform", "group by group"):
        assert words in text


@pytest.mark.parametrize("values", [np.random.default_rng(0).normal(size=200), np.ones(20)])
def test_identical_references_return_the_prior(values):
    r = unmix.estimate(values + 0.1, {"yes": values, "no": values}, prior={"yes": stats.beta(2, 5)})
    assert r.shares["yes"].mean() == pytest.approx(2 / 7)
    assert "the data say nothing" in str(r)


def test_five_references_and_seven_rows_give_a_wide_interval():
    _, low, high = numbers(unmix.estimate(*study(m=7, n=5)))
    assert high - low > 0.5


def test_an_outlier_changes_little():
    mixed, references = study()
    plain = unmix.estimate(mixed, references)
    wild = unmix.estimate(
        np.append(mixed, -1e5), {k: np.append(x, 1e5) for k, x in references.items()}
    )
    assert numbers(wild.without_drift) == pytest.approx(numbers(plain.without_drift), abs=0.01)
    assert numbers(wild) == pytest.approx(numbers(plain), abs=0.25 * plain.shares["yes"].std())
    assert wild.overlap == pytest.approx(plain.overlap, abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mixed": [1.0, np.nan, np.nan]}, "mixed holds 2 NaN values"),
        ({"mixed": [1.0, np.inf]}, "1 infinite value"),
        ({"mixed": [1.0, "high"]}, "text, such as 'high'"),
        ({"mixed": ["a", "b"]}, "mixed holds text"),
        ({"mixed": []}, "mixed is empty"),
        ({"mixed": 3.0}, "shape"),
        ({"mixed": np.zeros((4, 2))}, "has 1 marker but mixed has 2"),
        ({"mixed": [[1, 2], [3]]}, "different lengths"),
        ({"references": {"yes": [], "no": [1, 2]}}, r"references\['yes'\] is empty"),
        ({"references": {"yes": [1], "no": [1, 2]}}, "'yes' has 1 reference row"),
        ({"references": {"yes": [1, 2]}}, "has 1 group"),
        ({"references": [[1, 2], [3, 4]]}, "must map"),
        ({"prior": stats.beta(2, 2)}, "must name its group"),
        ({"prior": {"maybe": stats.beta(2, 2)}}, "not among the groups"),
        ({"level": 95}, "pass 0.95"),
        ({"weights": [1, -1, 1]}, "1 negative value"),
        ({"weights": [1, 1]}, "one entry for each of 3 rows"),
        ({"weights": "w"}, "column 'w'"),
        ({"counts": [1, 1.5, 1]}, "whole numbers"),
        ({"by": ["a", None, "b"]}, "no label for 1 mixed row"),
        ({"strata": list("aab"), "totals": {"a": 1, "b": 2, "c": 3}}, "'c' has a total but no"),
        ({"strata": list("aab"), "totals": {"a": 1}}, "no entry for the stratum 'b'"),
        ({"batches": list("aab")}, "has no batches"),
        ({"limits": (2, 1)}, "low < high"),
        ({"drift": -0.1}, "drift must be 'usual', or"),
        ({"drift": "large"}, "drift must be 'usual', or"),
        ({"drift": 0.3, "sampling": "random"}, "do not drift"),
        ({"sampling": "stratified"}, "must be one of"),
        ({"classifier": np.ones(3)}, "pass them as the markers"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    call = {"mixed": [0.1, 0.5, 2.0], "references": {"yes": [2, 3, 4], "no": [0, 1, 0.5]}}
    with pytest.raises(unmix.InputError, match=message):
        unmix.estimate(**call | change)


def test_numbers_as_text_and_kernel_estimates_are_refused():
    with pytest.raises(unmix.InputError, match="numbers as text"):
        unmix.estimate(["1.5", "2"], {"a": ["1", "2"], "b": ["3", "<4"]})
    with pytest.raises(unmix.InputError, match="pass the rows"):
        unmix.estimate([1, 2], {"a": unmix.kde([1, 2, 4], bandwidth=1), "b": [3, 4]})
