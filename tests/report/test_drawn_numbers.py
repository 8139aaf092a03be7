"""The pictures show the right numbers, on a range that can be read."""

import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import unmix
from unmix.report.plots import ranges

Z = np.random.default_rng(1).normal(size=(3, 1000))
FOURTH = np.arange(1000) % 4 == 0


def drawn(result, **options):
    return result.plot(Figure().subplots(), **options)


def artist(ax, start):
    (found,) = [a for a in (*ax.lines, *ax.collections, *ax.patches) if start in a.get_label()]
    return found


def outline(ax, start):
    return artist(ax, start).get_paths()[0].vertices.T


def area(x, y):
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def remarks(ax):
    return " ".join(text.get_text() for text in ax.texts)


@pytest.mark.parametrize(("positives", "total"), [(7, 10), (0, 50), (3 * 10**8, 10**9)])
def test_a_posterior_is_its_beta_with_the_level_shaded(positives, total):
    ax = drawn(unmix.from_counts(positives, total), level=0.9)
    truth = stats.beta(positives + 1, total - positives + 1)
    x, y = artist(ax, "Posterior").get_data()
    np.testing.assert_allclose(y, truth.pdf(x), atol=1e-3 * y.max())
    assert area(*outline(ax, "90% interval")) == pytest.approx(0.9, abs=1e-3)
    low, high = ax.get_xlim()
    assert truth.cdf(high) - truth.cdf(low) > 0.998 and high - low < 12 * truth.std()


def test_an_unbounded_posterior_and_a_certain_one_have_finite_axes():
    for law in unmix.from_counts(0, 9, prior=stats.beta(0.5, 0.5)), unmix.Posterior.certain(0.9):
        ax = drawn(law)
        assert 0 < ax.get_ylim()[1] < 500 and ax.get_xlim()[0] < law.mean() < ax.get_xlim()[1]


def test_overlap_is_shaded_and_the_crossing_marked():
    ax = drawn(unmix.compare(stats.norm(0), stats.norm(2)))
    assert area(*outline(ax, "Overlap")) == pytest.approx(2 * stats.norm.cdf(-1), abs=2e-3)
    point = np.ravel(artist(ax, "Crossing at 1.00").get_data())
    np.testing.assert_allclose(point, [1, stats.norm.pdf(1)], rtol=1e-3)


@pytest.mark.parametrize(
    ("first", "second", "ylabel"),
    [
        (list("aabbbc"), list("abcccc"), "Value"),
        (stats.poisson(3), stats.poisson(9), "Probability"),
        (np.maximum(Z[0], 0), np.maximum(Z[1] + 1, 0), "Density"),
        (np.exp(Z[0] / 4), np.exp(Z[1] / 2 + 4), "Density per tenfold step"),
        (Z[:2, :200].T, Z[1:, 200:400].T + 1, "Density"),
    ],
)
def test_every_kind_of_group_can_be_compared(first, second, ylabel):
    result = unmix.compare(first, second)
    ax = drawn(result)
    assert ax.get_ylabel() == ylabel
    assert artist(ax, "Overlap").get_label() == f"Overlap {result.overlap:.1%}"


def test_an_outlier_leaves_the_bulk_readable_and_is_owned_up_to():
    x = np.append(Z[0, :99], 1e5)
    ax = drawn(unmix.kde(x, bandwidth=0.3), band=True)
    t, y = artist(ax, "Estimate").get_data()
    np.testing.assert_allclose(y, stats.norm.pdf(t[:, None], x, 0.3).mean(axis=1), atol=1e-6)
    assert np.ptp(ax.get_xlim()) < 10 and "Beyond the axis: 1" in remarks(ax)


def test_a_second_density_keeps_the_first_in_view():
    ax = drawn(unmix.kde(Z[0] / 5), label="_narrow", band=False)
    unmix.kde(Z[1] + 9).plot(ax, label="wide", band=False)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_narrow", "wide"]
    assert ax.get_xlim()[0] < -0.5 and ax.get_xlim()[1] > 11 and ax.get_ylim()[1] > 1.8
    assert ax.lines[0].get_color() != ax.lines[1].get_color()


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1.7e12, 1), (0, 1e-9)])
def test_the_mixture_is_that_of_known_groups(shift, scale):
    laws = {"a": stats.norm(shift + 3 * scale, scale), "b": stats.norm(shift, scale)}
    result = unmix.estimate(shift + scale * (Z[0] + 3 * FOURTH), laws)
    ax = drawn(result)
    x, y = artist(ax, "Fitted mixture").get_data()
    truth = result.shares.mean() @ [law.pdf(x) for law in laws.values()]
    np.testing.assert_allclose(y, truth, atol=0.02 * truth.max())
    heights, edges, _ = artist(ax, "Mixed sample").get_data()
    assert heights @ np.diff(edges) == pytest.approx(1, abs=2e-3)


def test_a_misfit_is_shaded_where_the_missing_group_is():
    mixed = np.where(FOURTH, 4 + Z[0] / 2, Z[0] + 8 * (np.arange(1000) % 2))
    ax = drawn(unmix.estimate(mixed, {"a": Z[1], "b": Z[2] + 8}))
    marked = np.concatenate([c.get_paths()[0].vertices[:, 0] for c in ax.collections])
    x = outline(ax, "More rows")[0]
    assert 0 < x.min() < 4 <= marked.max()
    assert not drawn(unmix.estimate(Z[0], {"a": Z[0], "b": Z[2] + 8})).collections


def test_skewed_levels_get_a_log_axis_on_which_areas_are_shares():
    groups = {"a": np.exp(Z[1] / 2 + 4), "b": np.exp(Z[2] / 4)}
    result = unmix.estimate(np.where(FOURTH, np.exp(Z[0] / 2 + 4), np.exp(Z[0] / 4)), groups)
    ax = drawn(result)
    x, y = artist(ax, "a, ").get_data()
    assert ax.get_xscale() == "log"
    assert np.trapezoid(y, np.log10(x)) == pytest.approx(0.25, abs=0.005)
    assert drawn(result, log=False).get_xscale() == "linear"


def test_a_pile_at_a_detection_limit_is_counted_in_words():
    mixed = np.where(FOURTH, Z[0] + 6, 0)
    ax = drawn(unmix.estimate(mixed, {"a": Z[1] + 6, "b": np.zeros(100)}))
    assert "75.0% of rows at exactly 0" in remarks(ax) and ax.get_ylim()[1] < 0.2


def test_bins_of_rounded_values_hold_equally_many_of_them():
    result = unmix.estimate(
        np.rint(9 * Z[0]), {"a": np.rint(9 * Z[1]), "b": np.rint(9 * Z[2] + 20)}
    )
    edges = artist(drawn(result), "Mixed sample").get_data().edges
    np.testing.assert_allclose(edges % 1, 0.5)


def test_each_of_several_markers_can_be_drawn():
    def frame(row, shift):
        return {"level": Z[row, :200] + shift, "sex": np.where(Z[row, 200:400] > shift, "f", "m")}

    result = unmix.estimate(frame(0, 0.5), {"a": frame(1, 0), "b": frame(2, 1)})
    assert drawn(result).get_xlabel() == "level"
    ax = drawn(result, marker="sex")
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["f", "m"]
    assert ax.patches[0].get_width() == pytest.approx((Z[0, 200:400] > 0.5).mean())


def test_past_the_colours_the_smallest_groups_are_drawn_as_one():
    groups = {k: Z[1, :50] + 6 * k for k in range(9)}
    ax = drawn(unmix.estimate(Z[0] + 6 * (np.arange(1000) % 9), groups))
    parts = [line.get_ydata() for line in ax.lines[:-1]]
    assert len(parts) == 7 and artist(ax, "3 others")
    np.testing.assert_allclose(np.sum(parts, axis=0), ax.lines[-1].get_ydata())


@pytest.mark.parametrize(
    ("labels", "gaps"),
    [
        (["9", "10", "14"], [1, 4]),
        ([datetime.date(2020, 3, day) for day in (1, 8, 22)], [7, 14]),
    ],
)
def test_weeks_and_dates_keep_their_spacing(labels, gaps):
    by = [labels[i % 3] for i in range(1000)]
    result = unmix.estimate(Z[0] + 3 * FOURTH, {"a": Z[1] + 3, "b": Z[2]}, by=by)
    ax = drawn(result, level=0.8, by="Week")
    assert np.diff(ax.lines[0].get_xdata()).tolist() == gaps and ax.get_xlabel() == "Week"
    ends = [result.samples[label].shares["a"].hpd(0.8) for label in labels]
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[..., 1], ends)


def test_many_sites_are_ranked_instead_of_named():
    by = [f"site {i % 50}" for i in range(1000)]
    ax = drawn(unmix.estimate(Z[0] + 3 * (Z[0] > 0), {"a": Z[1] + 3, "b": Z[2]}, by=by))
    assert "ranked" in ax.get_xlabel() and (np.diff(ax.lines[0].get_ydata()) >= 0).all()


@settings(max_examples=50)
@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=60), st.integers(-30, 30))
def test_a_view_holds_the_bulk_and_scales_with_the_data(values, power):
    x, weights = np.array(values, dtype=float), np.ones(len(values))
    low, high = ranges.view([ranges.of_rows(x, weights)])
    assert ((x >= low) & (x <= high)).mean() >= 0.8 - 1e-12
    scaled = ranges.view([ranges.of_rows(x * 2.0**power, weights)])
    assert scaled == (low * 2.0**power, high * 2.0**power)
