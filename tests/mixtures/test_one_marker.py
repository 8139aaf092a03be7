"""Groups without references on one numeric marker, against simulations with a known answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import unmix
from unmix._checks import InputError
from unmix.shares.mixtures.shapes import distribution

NONE = {"negative": None, "positive": None}


def draw(share=0.3, gap=4.0, rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    positive = np.arange(rows) < share * rows
    return rng.normal(gap * positive), positive, rng.normal(size=300)


def holds(share, truth, widest):
    low, high = share.hpd(0.95)
    return low <= truth <= high and high - low < widest


@given(st.floats(-2.5, 1.5), st.floats(-2.5, 1.5))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_every_shape_is_a_distribution_without_a_valley(left, right):
    z = np.linspace(-12, 12, 241, dtype=np.float32)[None, :, None]
    masses = np.diff(distribution(z, np.float32([[[left]], [[right]]])).ravel())
    rim = np.minimum(np.maximum.accumulate(masses), np.maximum.accumulate(masses[::-1])[::-1])
    assert masses.min() > -1e-6
    assert (rim - masses).max() < 0.1 * masses.max()


@pytest.mark.parametrize("with_negatives", [False, True])
def test_skewed_censored_groups_are_covered(with_negatives):
    held = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        share = rng.uniform(0.1, 0.7)
        count = rng.binomial(2000, share)
        titres = np.append(rng.gamma(2, 1, 2000 - count), 16 * rng.weibull(3, count))
        groups = {**NONE, "negative": rng.gamma(2, 1, 300) if with_negatives else None}
        found = unmix.estimate(titres, groups, limits=(1.5, 20))
        held += holds(found.shares["positive"], share, 0.3)
    assert held >= 10


@pytest.mark.parametrize("gap", [12, 1000])
def test_groups_far_apart_are_as_precise_as_a_count(gap):
    mixed, positive, _ = draw(gap=gap)
    found, exact = unmix.estimate(mixed, NONE), stats.beta(451, 1051)
    assert found.shares["positive"].hpd() == pytest.approx(exact.interval(0.95), abs=0.004)
    assert (found.membership().argmax(axis=1) == positive).all()


def test_one_peak_alone_leaves_the_shares_open():
    assert unmix.estimate(draw(gap=0)[0], NONE).shares["positive"].hpd().width > 0.8


def test_a_million_rows_do_not_buy_certainty_about_shapes():
    edges = np.arange(-5, 9, 0.05)
    masses = np.diff(0.7 * stats.laplace.cdf(edges, 0, 0.7) + 0.3 * stats.norm.cdf(edges, 3, 1.2))
    found = unmix.estimate(edges[1:] - 0.025, NONE, counts=np.rint(1e6 * masses))
    assert holds(found.shares["positive"], 0.3, 0.3)
    assert found.shares["positive"].std() > 0.01


def test_the_order_of_rows_repeats_and_units_change_nothing():
    values = np.round(np.exp(draw()[0] / 2), 1)
    distinct, counts = np.unique(values, return_counts=True)
    first = unmix.estimate(values, NONE).shares["positive"]
    assert unmix.estimate(values[::-1], NONE).shares["positive"].hpd() == pytest.approx(first.hpd())
    again = unmix.estimate(1000 * distinct, NONE, counts=counts).shares["positive"]
    assert again.mean() == pytest.approx(first.mean(), abs=0.3 * first.std())


def test_a_group_without_references_may_lie_on_either_side_and_be_listed_anywhere():
    mixed, _, controls = draw()
    first = unmix.estimate(mixed, {"negative": controls, "positive": None})
    second = unmix.estimate(mixed, {"positive": None, "negative": controls})
    assert first.shares["positive"].mean() == pytest.approx(second.shares["positive"].mean())
    assert first.unsampled == ("positive",)
    assert "identified by" in str(first)
    below = unmix.estimate(mixed, {"negative": None, "positive": controls + 4})
    assert holds(below.shares["positive"], 0.3, 0.2)


def test_drifted_negatives_are_not_taken_for_positives():
    mixed, _, controls = draw(share=0.1, gap=3.5)
    found = unmix.estimate(mixed + 0.5, {"negative": controls, "positive": None})
    assert holds(found.shares["positive"], 0.1, 0.3)
    assert found.without_drift.shares["positive"].mean() > found.shares["positive"].mean()


def test_groups_that_overlap_much_give_only_a_bound():
    mixed, _, controls = draw(share=0.6, gap=0.8)
    found = unmix.estimate(mixed, {"negative": controls, "positive": None}, drift=0)
    low, high = found.shares["positive"].hpd()
    assert 0.05 < low < 0.6 < 0.85 < high
    assert "only a lower bound" in str(found)


def test_a_second_peak_of_positives_is_not_lost_to_drift():
    mixed, positive, controls = draw()
    mixed += 6 * (positive & (np.arange(1500) % 2 == 0))
    found = unmix.estimate(mixed, {"negative": controls, "positive": None})
    assert holds(found.shares["positive"], 0.3, 0.35)


def test_a_group_on_both_sides_gives_up_the_shape():
    mixed, positive, controls = draw(gap=6)
    mixed[positive & (np.arange(1500) % 2 == 0)] *= -1
    found = unmix.estimate(mixed, {"negative": controls, "positive": None})
    assert not found.fit.ok
    assert "no shape is assumed" in str(found)
    assert holds(found.shares["positive"], 0.3, 0.15)


def test_age_classes_from_lengths():
    rng, shares = np.random.default_rng(0), [0.4, 0.3, 0.2, 0.1]
    means = np.array([15, 26, 35, 42])[rng.choice(4, 2000, p=shares)]
    found = unmix.estimate(np.round(rng.gamma(200, means / 200)), dict.fromkeys("1234"))
    assert all(map(holds, found.shares.values(), shares, [0.15] * 4))
    assert found.membership([15, 26, 35, 44]).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_groups_at_uneven_gaps_are_not_forced_into_a_series():
    rng = np.random.default_rng(0)
    values = rng.normal(np.repeat([0, 6, 30, 40], 400), np.repeat([1, 0.4, 3, 0.7], 400))
    found = unmix.estimate(values, dict.fromkeys("abcd"))
    assert all(holds(share, 0.25, 0.1) for share in found.shares.values())


def test_weights_strata_and_clusters_count():
    mixed, positive, _ = draw(gap=8)
    weighted = unmix.estimate(mixed, NONE, weights=np.where(positive, 7, 3))
    assert holds(weighted.shares["positive"], 0.5, 0.07)
    layered = unmix.estimate(mixed, NONE, strata=positive, totals={True: 1, False: 4})
    assert holds(layered.shares["positive"], 0.2, 0.04)
    clustered = unmix.estimate(mixed, NONE, clusters=np.arange(1500) // 15)
    assert clustered.shares["positive"].std() == pytest.approx((0.21 / 100) ** 0.5, rel=0.25)


def test_priors_update_as_they_would_with_a_count():
    mixed = draw(gap=12)[0]
    found = unmix.estimate(mixed, NONE, prior={"positive": stats.beta(750, 750)})
    assert found.shares["positive"].mean() == pytest.approx(0.4, abs=0.003)
    cut = unmix.estimate(mixed, NONE, prior={"negative": stats.uniform(0.7, 0.3)})
    assert cut.shares["positive"].mean() == pytest.approx(0.3 - 0.8 * 0.0118, abs=0.002)
    with pytest.raises(InputError, match="almost no weight"):
        unmix.estimate(mixed, NONE, prior={"positive": stats.uniform(0.8, 0.1)})


def test_samples_and_an_odds_ratio():
    rng = np.random.default_rng(0)
    exposed = np.arange(4000) % 2
    mixed = rng.normal(4.0 * (rng.random(4000) < np.where(exposed, 0.5, 0.25)))
    samples = unmix.estimate(mixed, NONE, by=exposed).samples
    assert holds(samples[0].shares["positive"], 0.25, 0.15)
    assert holds(samples[1].shares["positive"], 0.5, 0.15)
    groups = {"positive": None, "negative": rng.normal(size=300)}
    found = unmix.estimate(mixed, groups, covariates={"exposed": exposed}, formula="exposed")
    assert holds(found.coefficients["positive"]["exposed"], np.log(3), 0.7)


@pytest.mark.parametrize(
    ("mixed", "options", "message"),
    [
        ([2.0] * 9, {}, "Every row has the value 2"),
        (np.arange(20.0).reshape(10, 2) ** 2, {}, "one numeric marker"),
        (list("abcabcabc"), {}, "one numeric marker"),
        (np.arange(9.0), {"drift": 0.3}, "do not drift"),
        (np.arange(9.0), {"sampling": "random"}, "labelled rows"),
    ],
)
def test_what_nothing_could_identify_is_refused(mixed, options, message):
    with pytest.raises(InputError, match=message):
        unmix.estimate(mixed, NONE, **options)
