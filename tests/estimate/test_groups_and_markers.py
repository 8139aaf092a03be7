import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC

import unmix
from unmix import estimate
from unmix.numerics.simplex import centres

CENTRES = {"a": [0, 0], "b": [3, 0], "c": [0, 3]}


def study(seed=0, counts=(500, 300, 200), n=300, scale=1):
    rng = np.random.default_rng(seed)
    places = scale * np.array(list(CENTRES.values()))
    mixed = rng.normal(rng.permutation(np.repeat(places, counts, axis=0)), 1)
    return mixed, {k: rng.normal(c, 1, (n, 2)) for k, c in zip(CENTRES, places, strict=True)}


def holds(result, truth):
    return all(
        abs(s.mean() - p) < 3.5 * s.std()
        for s, p in zip(result.shares.values(), truth, strict=True)
    )


def test_the_centre_is_the_constrained_maximum():
    gaps = 10 * np.random.default_rng(0).normal(size=(4, 3))
    bend = gaps @ gaps.T
    best = optimize.minimize(
        lambda p: p @ bend @ p / 2 - np.log(p).sum(),
        np.full(4, 0.25),
        bounds=[(1e-9, 1)] * 4,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-13,
    )
    assert centres(bend[None], np.ones(4))[0] == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize("alpha", [(1, 1, 1), (5, 0.5, 20)])
def test_separate_groups_give_the_dirichlet_posterior(alpha):
    counts = np.array([35, 14, 1])
    r = estimate(*study(counts=counts, n=2000, scale=10), prior=stats.dirichlet(alpha), drift=0)
    exact = stats.dirichlet(counts + alpha)
    assert r.shares.mean() == pytest.approx(exact.mean(), abs=0.003)
    assert np.diag(r.shares.cov()) == pytest.approx(exact.var(), rel=0.1)
    assert r.shares.sum(["a", "b"]).mean() == pytest.approx(exact.mean()[:2].sum(), abs=0.003)
    assert r.row_shares.mean() == pytest.approx(counts / 50, abs=0.003)


def test_order_of_groups_and_columns_changes_nothing():
    mixed, references = study()
    plain = estimate(mixed, references)
    frames = {
        k: pd.DataFrame({"y": x[:, 1], "x": x[:, 0]}) for k, x in reversed(references.items())
    }
    other = estimate(pl.DataFrame(mixed, schema=["x", "y"], orient="row"), frames)
    assert other.shares.mean()[::-1] == pytest.approx(plain.shares.mean(), abs=1e-12)
    assert other.membership()[:, ::-1] == pytest.approx(plain.membership())
    assert holds(plain, [0.5, 0.3, 0.2])
    assert plain.overlaps["a", "b"] == pytest.approx(2 * stats.norm.cdf(-1.5), abs=0.06)
    assert plain.densities["b"].pdf([[3.0, 0.0]]) == pytest.approx(0.5 / np.pi, rel=0.35)
    with pytest.raises(unmix.InputError, match="no column 'z'"):
        estimate({"x": [1], "z": [2]}, frames)


def test_twin_groups_are_named_and_their_sum_is_known():
    mixed, references = study()
    references["twin"] = np.random.default_rng(1).normal([3, 0], 1, (300, 2))
    r = estimate(mixed, references, drift=0)
    assert r.shares.indistinguishable == (("b", "twin"),)
    low, high = r.shares.sum(["b", "twin"]).hpd()
    assert low < 0.3 < high < low + 0.12
    assert "tell b and twin apart" in str(r)


@pytest.mark.parametrize("stranger", [[-4, -4], [3, 3], [1.5, 1.5]])
def test_an_unknown_group_shows_as_misfit(stranger):
    mixed, references = study(n=1000)
    extra = np.random.default_rng(1).normal(stranger, 0.7, (200, 2))
    assert estimate(np.vstack([mixed, extra]), references).fit.pvalue < 0.001


def test_the_fit_test_holds_its_level_with_several_markers():
    rng, pvalues = np.random.default_rng(0), []
    for seed in range(60):
        counts = rng.multinomial(1000, [0.5, 0.3, 0.2])
        pvalues.append(estimate(*study(seed, counts, n=150)).fit.pvalue)
    assert stats.kstest(pvalues, "uniform").pvalue > 0.001


def test_noise_markers_do_not_pass_for_information():
    rng, widths = np.random.default_rng(0), []
    for _ in range(20):
        references = {k: rng.normal(size=(40, 30)) for k in "ab"}
        widths.append(estimate(rng.normal(size=(500, 30)), references).shares["a"].hpd().width)
    assert np.median(widths) > 0.9


@pytest.mark.parametrize("model", [RandomForestClassifier(10), LinearSVC()])
def test_a_classifier_is_used_out_of_sample_and_left_unfitted(model):
    first, second = (estimate(*study(), classifier=model, drift=0) for _ in range(2))
    assert holds(first, [0.5, 0.3, 0.2])
    assert first.shares["a"].hpd().width < 0.15
    assert first.table() == second.table()
    assert not hasattr(model, "classes_")


def test_probabilities_serve_as_markers():
    def probabilities(x):
        odds = np.column_stack([stats.multivariate_normal(c).pdf(x) for c in CENTRES.values()])
        return odds / odds.sum(axis=1, keepdims=True)

    mixed, references = study()
    r = estimate(probabilities(mixed), {k: probabilities(x) for k, x in references.items()})
    assert holds(r, [0.5, 0.3, 0.2])
    markers = estimate(mixed, references, drift=0)
    assert r.without_drift.shares["a"].std() < 1.1 * markers.shares["a"].std()


def test_categories_as_words_codes_or_counts():
    rng = np.random.default_rng(0)
    table = {"a": [0.7, 0.2, 0.05, 0.05], "b": [0.1, 0.1, 0.5, 0.3]}
    codes = {k: rng.choice(4, 500, p=p) for k, p in table.items()}
    mixed = np.append(rng.choice(4, 2000, p=np.array([0.25, 0.75]) @ list(table.values())), 4)
    words = np.array(list("pqrst"))
    r = estimate(words[mixed], {k: words[x] for k, x in codes.items()})
    assert holds(r, [0.25, 0.75])
    assert "categories 't'" in str(r)
    assert r.rows[None] == 2001
    assert estimate(mixed, codes, categorical=True).table() == r.table()
    tallies = {k: unmix.Sample(words[:4], counts=np.bincount(x)) for k, x in codes.items()}
    counted = estimate(words, tallies, counts=np.bincount(mixed))
    assert counted.shares.mean() == pytest.approx(r.shares.mean(), abs=0.005)
    assert counted.membership().shape == (5, 2)


def test_rows_without_any_value_are_counted_out():
    mixed, references = study()
    mixed[:7] = np.nan
    mixed[7:300, 0] = np.nan
    r = estimate(mixed, references)
    assert r.rows[None] == 993
    assert "Left out 7 rows of mixed with no value" in str(r)
    assert holds(r, [0.5, 0.3, 0.2])
    references["a"][:, 1] = np.nan
    with pytest.raises(unmix.InputError, match="which group 'a' lacks"):
        estimate(mixed, references)


def test_samples_classification_and_counting_with_three_groups():
    mixed, references = study()
    r = estimate(mixed, references, by=np.arange(1000) % 2)
    each = [share.mean() for sample in r.samples.values() for share in sample.shares.values()]
    assert r.table()["estimate"] == pytest.approx(each)
    assert sum(law.mean() for law in r.difference(0, 1).values()) == pytest.approx(0, abs=1e-9)
    assert set(r.classify(0.02).labels) == {"a", "b", "c", None}
    assert holds(r.classical(), [0.5, 0.3, 0.2])


@pytest.mark.parametrize("seed", range(4))
def test_a_binary_marker_cannot_tell_three_groups_apart(seed):
    rng = np.random.default_rng(seed)
    references = {k: rng.random(3000) < p for k, p in zip("abc", (0.1, 0.5, 0.9), strict=True)}
    assert estimate(rng.random(3000) < 0.4, references).shares["b"].hpd().width > 0.6


@pytest.mark.parametrize("first", [0, np.int64(0), np.array([0]), (0,)])
def test_the_first_marker_can_be_declared_categorical_by_its_place(first):
    r = estimate([1, 2, 3] * 5, {0: [1, 1, 2] * 5, 1: [3, 3, 2] * 5}, categorical=first, drift=0)
    assert r.categories == {0: (1, 2, 3)}
    assert r.shares.sum(1) is r.shares[1]
    with pytest.raises(unmix.InputError, match="the markers are"):
        r.column("x")
    with pytest.raises(unmix.InputError, match="the groups are"):
        r.column(0, "x")
