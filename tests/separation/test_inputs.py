"""Designs, frames, times and circles, against the same rows in a plain form."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import unmix
from unmix.report.plots import figure_bytes, kinds

RNG = np.random.default_rng(0)
X, Y = RNG.normal([[0], [2]], 1, (2, 400))
W = RNG.uniform(0.5, 2, 400)
ANGLES = RNG.vonmises([[0], [2]], 2, (2, 1500))
TURN = 2 * np.pi


def test_weights_by_name_in_a_sample_or_beside():
    truth = unmix.compare(X, Y, weights=(W, W)).overlap
    first, second = pd.DataFrame({"x": X, "w": W}), pd.DataFrame({"w": W, "x": Y, "note": "-"})
    assert unmix.compare(first, second, weights="w").overlap == truth
    assert unmix.compare(unmix.Sample(X, weights=W), Y, weights=(None, W)).overlap == truth
    with pytest.raises(unmix.InputError, match="index"):
        unmix.compare(first.x.sort_values(), Y, weights=(first.w, None))
    with pytest.raises(unmix.InputError, match="batches"):
        unmix.compare(unmix.Sample(X, batches=W > 1), Y)


@pytest.mark.parametrize("key", ["clusters", "individuals"])
@pytest.mark.parametrize("markers", [1, 2])
def test_repeats_within_clusters_add_no_precision(key, markers):
    groups = [x[: 150 * markers].reshape(150, markers) for x in (X, Y)]
    who = np.arange(150).repeat(6)
    once = unmix.compare(*groups)
    found = unmix.compare(*(unmix.Sample(x[who], **{key: who}) for x in groups))
    assert found.sizes == pytest.approx([150, 150], rel=0.1)
    assert found.auc_interval() == pytest.approx(once.auc_interval(), abs=0.01)


def test_row_numbers_are_refused():
    frame = pd.DataFrame({"x": X}).reset_index()
    with pytest.raises(unmix.InputError, match="row numbers"):
        unmix.compare(frame[:200], frame[200:])


def test_a_coarse_group_rounds_only_its_own_pairs():
    a, b, c = np.random.default_rng(1).normal(0, 0.3, (3, 3000))
    pairs = unmix.compare({"coarse": c.round(1), "a": a.round(2), "b": b.round(2)})
    assert pairs["coarse", "a"].overlap_interval().high == 1
    assert pairs["a", "b"].overlap == unmix.compare(a.round(2), b.round(2)).overlap


def test_dates_answer_in_dates():
    start, hour = np.datetime64("2021-03-01"), np.timedelta64(3600_000_000, "us")
    c, plain = unmix.compare(start + X * hour, start + Y * hour), unmix.compare(X, Y)
    assert c.overlap == pytest.approx(plain.overlap, abs=1e-4)
    assert (c.crossings - start) / hour == pytest.approx(plain.crossings, abs=1e-3)
    assert c.rule().classify(start + np.array([0, 2]) * hour).tolist() == ["a", "b"]
    assert "up to 2021-03-01 0" in str(c)
    fitted = unmix.compare(unmix.kde(start + X * hour), unmix.Summary(start + Y * hour))
    cutoff = fitted.roc(lower=True).best_cutoff().cutoff
    assert (cutoff - start) / hour == pytest.approx(1, abs=0.3)
    for result in (c, c.rule(), c.roc()):
        assert all(figure_bytes(result, "svg", kind=kind) for kind in kinds(result))


@settings(max_examples=20, deadline=None)
@given(st.floats(-7, 7), st.floats(-7, 7))
def test_a_circle_may_be_cut_and_turned_anywhere(low, shift):
    plain = unmix.compare(*ANGLES, bounds=(-np.pi, np.pi), periodic=True)
    c = unmix.compare(*(ANGLES + shift) % TURN, bounds=(low, low + TURN), periodic=True)
    assert c.overlap_interval() == pytest.approx(plain.overlap_interval(), abs=1e-6)
    assert c.crossings == pytest.approx(np.sort((plain.crossings + shift - low) % TURN + low))
    assert c.rule().classify(np.array([0, 2, 2 + TURN]) + shift).tolist() == ["a", "b", "b"]


def test_a_circle_has_the_overlap_of_its_laws():
    x = np.linspace(0, TURN, 20_000, endpoint=False)
    truth = np.minimum(*(stats.vonmises(2, loc).pdf(x) for loc in (0, 2))).mean() * TURN
    laws = [stats.vonmises_line(2, loc) for loc in (0, 2)]
    circle = {"bounds": (0, TURN), "periodic": True}
    exact = unmix.compare(*laws, **circle)
    assert exact.overlap == pytest.approx(truth, abs=1e-6)
    assert exact.crossings == pytest.approx([1, 1 + np.pi])
    assert [region.label for region in exact.regions] == ["a", "b", "a"]
    for groups in (ANGLES, (ANGLES[0], laws[1])):
        assert unmix.compare(*groups, **circle).overlap == pytest.approx(truth, abs=0.03)


def test_one_sample_of_angles_in_two_turns():
    first = unmix.kde(ANGLES[0] % TURN, bounds=(0, TURN), periodic=True)
    second = unmix.kde(ANGLES[0], bounds=(-np.pi, np.pi), periodic=True)
    c = unmix.compare(first, second)
    assert c.overlap == pytest.approx(1, abs=2e-3)
    assert c.overlap_interval().high == 1
    with pytest.raises(unmix.InputError, match="same period"):
        unmix.compare(first, unmix.kde(X, bounds=(-9, 9), periodic=True))


def test_clock_times_are_on_a_circle():
    minutes = np.rint(ANGLES / TURN * 1440).astype(int) % 1440
    c = unmix.compare(*([dt.time(*divmod(m, 60)) for m in row] for row in minutes.tolist()))
    assert c.overlap == unmix.compare(*minutes / 60, bounds=(0, 24), periodic=True).overlap
    assert dt.time(3, 20) < c.crossings[0] < dt.time(4, 20)
    assert c.rule().classify([dt.time(23), dt.time(8)]).tolist() == ["a", "b"]
    x, first, *_ = c.curves()
    assert first == pytest.approx(stats.vonmises(2).pdf(x / 24 * TURN) * TURN / 24, abs=0.025)


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        (Y, {"periodic": True}, "needs bounds"),
        (Y, {"bounds": (0, 1)}, "needs periodic"),
        (Y, {"bounds": (0, None), "periodic": True}, "needs bounds"),
        (stats.norm(), {"bounds": (0, 6), "periodic": True}, "within one turn"),
        (np.arange(9).astype("M8[D]"), {}, "same kind"),
        (unmix.Sample(Y, clusters=0 * Y), {}, "only one cluster"),
    ],
)
def test_refusals(b, options, message):
    with pytest.raises(unmix.InputError, match=message):
        unmix.compare(X, b, **options)
