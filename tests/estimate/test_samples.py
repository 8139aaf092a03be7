"""Samples of `by`, and references that are a labelled subset."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from study_coverage import marker, members, pair

import unmix
from unmix import Sample, estimate


def held(result, truths):
    table = pd.DataFrame(result.table()).query("group == 'yes'")
    return ((table.low <= truths) & (truths <= table.high)).to_numpy()


def herds(rng, shares, size, apart=4):
    herd = np.repeat(np.arange(len(shares)), size)
    return marker(rng, members(rng, shares[herd], len(herd)), apart), pair(rng, 300, apart), herd


def test_small_samples_borrow_strength_but_a_lone_one_stands_out():
    shares = np.zeros(50)
    mixed, references, herd = herds(np.random.default_rng(0), shares, 10)
    together = estimate(mixed, references, by=herd).table()["estimate"][::2]
    alone = estimate(mixed, references, by=herd, prior={"yes": stats.beta(1, 1)})
    assert np.median(together) < 0.03 < 0.08 < min(alone.table()["estimate"][::2])

    shares[:], rng = 0.1, np.random.default_rng(1)
    shares[7], found = 0.5, []
    for _ in range(20):
        mixed, references, herd = herds(rng, shares, 60)
        found.append(held(estimate(mixed, references, by=herd), shares)[7])
    assert np.mean(found) >= 0.85


@pytest.mark.parametrize(("a", "b", "rows"), [(0.6, 1.4, 40), (9, 21, 40), (1, 6, 10)])
def test_borrowing_covers_samples_that_vary(a, b, rows):
    rng, found = np.random.default_rng(0), []
    for _ in range(30):
        shares = rng.beta(a, b, 800 // rows)
        mixed, references, herd = herds(rng, shares, rows, 2.5)
        found.append(held(estimate(mixed, references, by=herd, drift=0), shares))
    assert 0.92 < np.mean(found) < 0.99


def test_three_groups_borrow_strength_too():
    rng, site = np.random.default_rng(0), np.repeat(np.arange(30), 10)
    centres = 5 * np.eye(3)
    mixed = rng.normal(centres[rng.choice(3, 300, p=[0.7, 0.3, 0])], 1)
    references = {k: rng.normal(c, 1, (200, 3)) for k, c in enumerate(centres)}

    def error(prior):
        means = estimate(mixed, references, by=site, prior=prior).table()["estimate"]
        return np.abs(np.reshape(means, (30, 3)) - [0.7, 0.3, 0]).mean()

    assert error(None) < 0.6 * error(stats.dirichlet([1, 1, 1]))


def segments(rng, rows=10_000):
    """Two segments at 30% and 70%, with a score that is calibrated within each."""
    segment = np.arange(rows) % 2
    share = np.array([0.3, 0.7])[segment]
    positive = members(rng, share, rows)
    score = special.expit(special.logit(share) + marker(rng, positive, 1) - 0.5)
    frame, checked = pd.DataFrame({"score": score, "segment": segment}), members(rng, 0.1, rows)
    return frame[~checked], {"yes": frame[checked & positive], "no": frame[checked & ~positive]}


@pytest.mark.parametrize("sampling", ["random", "by_score"])
def test_each_segment_uses_its_own_labels(sampling):
    rng = np.random.default_rng(0)
    studies = [segments(rng) for _ in range(30)]
    results = [estimate(*each, by="segment", sampling=sampling) for each in studies]
    assert np.mean([held(r, np.array([0.3, 0.7])) for r in results]) >= 0.88
    mixed, references = studies[0]
    own = {k: rows.score[rows.segment == 1] for k, rows in references.items()}
    separate = estimate(mixed.score[mixed.segment == 1], own, sampling=sampling)
    assert results[0].samples[1].shares["yes"].hpd() == pytest.approx(separate.shares["yes"].hpd())
    assert results[0].difference(1, 0)["yes"].mean() == pytest.approx(0.4, abs=0.1)


def test_segments_without_labels_of_their_own_allow_for_drift():
    mixed, references = segments(np.random.default_rng(0))
    scores = {k: rows.score for k, rows in references.items()}
    r = estimate(mixed.score, scores, by=mixed.segment, sampling="random")
    assert held(r, np.array([0.3, 0.7])).all()
    assert "no labelled rows that are marked as their own" in str(r)


@pytest.mark.parametrize("sampling", ["random", "by_score"])
@pytest.mark.parametrize("failures", [0, 1])
def test_a_group_may_have_one_label_or_none(sampling, failures):
    rng = np.random.default_rng(0)
    references = {"yes": rng.normal(2, 1, 20 - failures), "no": rng.normal(0, 1, failures)}
    r = estimate(marker(rng, members(rng, 0.9, 500), 2), references, sampling=sampling)
    low, high = r.shares["yes"].hpd()
    assert 0.5 < low < 0.9 < high
    assert "too few to learn" in str(r)
    if sampling == "random":
        exact = stats.beta(21 - failures, 1 + failures)
        assert r.shares["yes"].mean() == pytest.approx(exact.mean())


def test_labels_that_cannot_be_random_are_set_aside():
    rng = np.random.default_rng(0)
    r = estimate(marker(rng, members(rng, 0.1, 3000), 2), pair(rng, 150, 2), sampling="random")
    low, high = r.shares["yes"].hpd()
    assert low < 0.1 < high < 0.25
    assert r.fit.pvalue < 1e-6
    assert "hardly a random subset" in str(r)


def test_uneven_weights_of_rows_chosen_by_score_are_counted():
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        positive, weights = members(rng, 0.3, 420), rng.lognormal(0, 1.5, 420)
        x, labelled = marker(rng, positive, 2), np.arange(420) >= 20
        masks = {"yes": labelled & positive, "no": labelled & ~positive}
        references = {k: Sample(x[mask], weights=weights[mask]) for k, mask in masks.items()}
        r = estimate(x[:20], references, weights=weights[:20], sampling="by_score")
        found.append(held(r, 0.3))
    assert np.mean(found) >= 0.9


def test_totals_weight_a_labelled_subset_too():
    rng, old = np.random.default_rng(0), np.arange(6000) >= 1000
    positive = members(rng, np.where(old, 0.6, 0.1), 6000)
    frame = pd.DataFrame({"x": marker(rng, positive, 2), "old": old})
    checked = members(rng, 0.2, 6000)
    references = {"yes": frame[checked & positive], "no": frame[checked & ~positive]}
    r = estimate(frame[~checked], references, sampling="random", strata="old", totals={0: 4, 1: 1})
    assert r.shares["yes"].mean() == pytest.approx(0.2, abs=3 * r.shares["yes"].std())
    assert r.shares["yes"].std() < 0.025


def test_one_mixed_row_is_named_as_the_cause():
    r = estimate([0.1], pair(np.random.default_rng(0), 100, 20))
    assert "hardly tell" not in str(r)
    assert "worth only 1 independent row" in str(r)


def test_results_are_immutable():
    r = estimate([0.1, 2], pair(np.random.default_rng(0)))
    with pytest.raises(AttributeError, match="immutable"):
        r.level = 0.5


def test_new_rows_and_weights_for_retraining():
    rng = np.random.default_rng(0)
    mixed = marker(rng, members(rng, 0.2, 2000))
    r = estimate(mixed, {"yes": rng.normal(2.5, 1, 600), "no": rng.normal(0, 1, 200)})
    assert r.membership(mixed[:50]) == pytest.approx(r.membership()[:50])
    weights = r.training_weights()
    assert 600 * weights["yes"] / 800 == pytest.approx(r.shares["yes"].mean())
    assert 600 * weights["yes"] + 200 * weights["no"] == pytest.approx(800)

    plate = np.arange(300) % 2
    controls = {k: Sample(x + 10 * plate, batches=plate) for k, x in pair(rng).items()}
    r = estimate(mixed[:300] + 10 * plate, controls, batches=plate)
    assert r.membership([4, 9], batches=[0, 1]).argmax(axis=1).tolist() == [0, 1]
    with pytest.raises(unmix.InputError, match="batches must give each new row"):
        r.membership([4, 9])


def test_a_quota_from_each_length_class_needs_its_sampling_named():
    rng = np.random.default_rng(0)
    age = rng.choice([1, 2, 3], 3000, p=[0.5, 0.3, 0.2])
    length = rng.normal(12 + 5 * age, 2.5)
    aged = pd.Series(length).groupby(length // 2).cumcount().to_numpy() < 10
    references = {k: length[aged & (age == k)] for k in (1, 2, 3)}
    with pytest.raises(unmix.InputError, match=r"exactly 10 rows in each of .* width 2.*by_score"):
        estimate(length[~aged], references)
    assert estimate(length[~aged], references, sampling="by_group").sampling == "by_group"
    low, high = estimate(length[~aged], references, sampling="by_score").shares[1].hpd()
    assert low < 0.5 < high
    grids = {"a": np.arange(0, 100, 0.5), "b": np.arange(20, 120, 0.5)}
    assert estimate(length, grids).sampling == "by_group"
