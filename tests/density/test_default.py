"""What the default promises on data as they come: skew, bounds, ties, groups, chains and times."""

import datetime as dt
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

import unmix
from unmix._compiled import interpreted
from unmix.density.adaptive import estimate, logspline, smoother
from unmix.density.adaptive.tuning import TUNING
from unmix.risk import marron_wand, oracle_mise


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("rows", [200, 3000, 40_000])
@pytest.mark.parametrize(
    "law", [stats.lognorm(1.5), stats.gamma(2), stats.pareto(1.2), stats.t(3), stats.norm()]
)
def test_one_hump_has_one_mode(law, rows):
    counts = [len(unmix.kde(law.rvs(rows, random_state=seed)).modes()) for seed in range(10)]
    assert counts.count(1) >= 9


def test_the_claw_keeps_its_five_peaks():
    counts = [len(unmix.kde(marron_wand("claw").rvs(2000, rng=k)).modes()) for k in range(20)]
    assert min(counts) == 5
    assert counts.count(5) >= 17


def test_the_fitted_constants_beat_far_ones():
    t, shapes = np.linspace(-4, 4, 500), [marron_wand(k) for k in (1, 3, 4, 6, 7, 14)]
    cases = [(s.pdf(t), oracle_mise(s, 500), [s.rvs(500, rng=k) for k in range(8)]) for s in shapes]

    def error(**changes):
        estimate.SETTINGS[:] = TUNING._replace(**changes)
        return stats.gmean(
            [
                np.mean([np.trapezoid((unmix.kde(x).pdf(t) - f) ** 2, t) for x in xs]) / least
                for f, least, xs in cases
            ]
        )

    far = {"bins": 2, "by_mass": 0.999, "taper": 0.1, "prior_rows": 300, "start": 15}
    far |= {"window": 30, "pooling": 300, "step": 0.1, "strictness": 4}
    try:
        errors = {name: error(**{name: value}) for name, value in far.items()}
    finally:
        best = error()
    assert best < 1.05
    assert [name for name, found in errors.items() if found <= best] == []


def test_a_newton_step_is_the_gaussian_posterior_mean():
    centres, q = np.cumsum(rng().uniform(0.1, 0.5, 12)), rng(1).uniform(0.5, 20, 12)
    g, weight, score = rng(2).normal(size=12), rng(3).uniform(1, 9, 12), rng(4).normal(size=12)
    # The prior covariance of g: a vague parabola, and white noise integrated three times.
    offsets = centres - centres[0]
    basis = np.column_stack([np.ones(12), offsets, offsets**2 / 2])
    nodes, weights = np.polynomial.legendre.leggauss(3)
    prior = smoother._VAGUE * basis @ basis.T
    for k, width in enumerate(np.diff(centres)):
        effects = np.maximum(centres[:, None] - centres[k] - width * (nodes + 1) / 2, 0) ** 2 / 2
        prior += q[k] * width / 2 * (effects * weights) @ effects.T
    gain = prior @ np.linalg.inv(prior + np.diag(1 / weight))
    states, terms = np.empty((12, 3)), np.empty((12, 4))
    smoother._smooth(centres, q, g, weight, score, np.empty((12, 8)), states, terms)
    assert_allclose(states[:, 0], g[0] + gain @ (g + score / weight - g[0]), atol=1e-7)
    assert terms[:, 1].sum() == pytest.approx(np.trace(gain) - 3, abs=0.01)


def test_the_interpreter_gives_what_the_machine_code_does():
    u = np.sort(rng().gamma(3, size=300))
    given = u, np.full(300, 1 / 300), 300.0, np.zeros(300), 0.0, np.inf, estimate.SETTINGS
    assert_allclose(
        interpreted(logspline.fit_part)(*given)[0], logspline.fit_part(*given)[0], atol=1e-6
    )


def test_a_first_call_compiles_nothing(tmp_path):
    code = (
        "import numpy as np, unmix; x = np.random.default_rng(0).lognormal(size=1000).round(2); "
        "d = unmix.kde(x); d.grid(), d.hdr(), d.modes(), d.median(), d.bandwidth"
    )
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "UNMIX_ALWAYS_COMPILE": ""}
    path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | settings | path, check=True)
    assert list(tmp_path.rglob("*.nbi")) == []


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(2, 400), st.integers(1, 4), st.booleans())
def test_clusters_of_any_widths_keep_their_mass(seed, rows, clusters, weighted):
    r = rng(seed)
    which = r.integers(clusters, size=rows)
    widths, centres = (
        10 ** r.uniform(-4, 2, clusters),
        r.normal(size=clusters) * 10 ** r.uniform(0, 3),
    )
    x = centres[which] + widths[which] * r.gamma(r.uniform(0.3, 5, clusters)[which])
    weights = r.exponential(size=rows) if weighted else np.ones(rows)
    d = unmix.kde(x, weights=weights if weighted else None)
    assert np.isfinite(d.logpdf(x)).all()
    assert d._positive.mass == pytest.approx(1, abs=0.01)
    order = np.sort(x)
    gap = np.diff(order).argmax()
    middle = order[gap] / 2 + order[gap + 1] / 2
    share = np.average(x < middle, weights=weights)
    assert d.cdf(middle) == pytest.approx(share, abs=0.02 + d.effective_size**-0.5)


@pytest.mark.parametrize("rows", [500, 50_000])
def test_no_mass_where_the_rows_show_none(rows):
    rain = unmix.kde((rng().gamma(0.7, 8, rows) * (rng(1).random(rows) < 0.4)).round(1))
    assert rain.rvs(2000, rng=0).min() >= 0
    assert rain.atoms[0] == (0, pytest.approx(0.61, abs=0.04))
    shares = unmix.kde(rng().beta(0.4, 0.4, rows))
    assert (shares.bounds, shares.scale) == ((0, 1), "logit")
    assert shares.pdf([0.4, 0.5]) == pytest.approx(stats.beta(0.4, 0.4).pdf([0.4, 0.5]), rel=0.2)
    debts = unmix.kde(-rng().lognormal(0, 2, rows))
    assert (debts.bounds, debts.scale, debts.pdf(1e-9)) == ((-np.inf, 0), "log", 0)
    assert "log scale.\nBounded above at 0." in str(debts)


def test_bounds_are_not_claimed_without_cause():
    assert unmix.kde(rng().normal(100, 1, 500)).bounds == (-np.inf, np.inf)
    assert unmix.kde([1.0, 2.0, 7.0]).pdf(-1) > 0
    assert unmix.kde(rng().exponential(size=50), bounds=(None, None)).cdf(0) > 0


def test_doubling_titres_are_smooth_on_the_log_scale():
    d = unmix.kde(10 * 2.0 ** rng().binomial(7, 0.3, 2000))
    assert (d.scale, len(d.modes()), d.cdf(0)) == ("log", 1, 0)
    assert 14 < d.ppf(0.25) < 40


def test_a_pole_is_the_same_from_a_summary():
    x, t = rng().chisquare(1, 300_000), np.array([1e-4, 1e-3, 0.1, 1, 5])
    rows, summary = unmix.kde(x), unmix.Summary(x).density()
    assert_allclose(summary.pdf(t), rows.pdf(t), rtol=0.02)
    assert_allclose(rows.pdf(t), stats.chi2(1).pdf(t), rtol=0.1)
    assert summary.bandwidth == pytest.approx(rows.bandwidth, rel=0.1)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_a_kernel_sum_on_a_scale_is_still_a_density_of_x(kernel):
    x, t = rng().beta(2, 5, 60), np.linspace(0.01, 0.99, 30)
    for scale, link, slope in (
        ("log", np.log, 1 / t),
        ("logit", stats.logistic.ppf, 1 / t / (1 - t)),
    ):
        d = unmix.kde(x, kernel=kernel, bandwidth=0.5, scale=scale)
        plain = unmix.kde(link(x), kernel=kernel, bandwidth=0.5)
        assert_allclose(d.pdf(t), plain.pdf(link(t)) * slope, atol=1e-9)
        assert_allclose(d.cdf(t), plain.cdf(link(t)), atol=1e-6)
        assert np.trapezoid(*d.grid()[::-1]) == pytest.approx(1, abs=2e-3)
        assert d.pdf([-1, 0]).tolist() == [0, 0]


def test_a_named_scale_is_used():
    x = rng().normal(10, 1, 300)
    d = unmix.kde(x, scale="log")
    assert d.scale == "log"
    assert integrate.quad(d.pdf, 1, 30, points=[9, 11], limit=200)[0] == pytest.approx(1, abs=1e-6)
    assert unmix.kde(np.exp(x), scale="linear").scale == "linear"


DAYS = np.datetime64("2024-03-01") + rng().normal(0, 30, 400).round().astype("m8[D]")


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([-1.0, 2, 3], {"scale": "log"}, "needs values above 0, but x runs from -1"),
        ([0.1, 0.5, 3], {"scale": "logit"}, "strictly between 0 and 1"),
        ([1.0, 2, 3], {"scale": "root"}, "scale must be one of"),
        (DAYS, {"scale": "log"}, "true zero"),
        ([dt.date(2024, 1, 1), 3.0], {}, "dates mixed with other values"),
        (DAYS, {"bounds": (0, None)}, "dates are needed"),
        ([0.3, 0.1 + 0.2], {}, "every row is 0.3"),
        ([0.3, 0.1 + 0.2], {"adaptive": False}, "every row is 0.3"),
        (np.arange(5.0), {"weights": [1] + [1e-18] * 4}, "only one row counts"),
        (np.arange(4.0), {"by": ["a", None, "b", "b"]}, "no label in 1 row"),
        (unmix.Summary(np.arange(9.0)), {"chain": True}, "in their order"),
    ],
)
def test_refusals(x, options, message):
    with pytest.raises(unmix.InputError, match=message):
        unmix.kde(x, **options)


def test_series_are_never_paired_by_position():
    frame = pd.DataFrame({"x": rng().normal(size=50), "w": rng(1).exponential(size=50)})
    for make in (unmix.kde, lambda x, weights: unmix.Summary(x, weights=weights).density()):
        truth = make(frame.x, weights=frame.w).mean()
        assert make(frame, weights="w").mean() == truth
        try:
            assert make(frame.x.sort_values(), weights=frame.w).mean() == pytest.approx(truth)
        except unmix.InputError as error:
            assert "index" in str(error)


def test_dates_come_back_as_dates():
    d, days = unmix.kde(pd.Series(DAYS, name="born")), unmix.kde(DAYS.astype(float))
    assert d.pdf(DAYS[:5]) == pytest.approx(days.pdf(DAYS[:5].astype(float)))
    assert abs(d.median() - np.datetime64("2024-03-01")) < np.timedelta64(5, "D")
    assert d.std() / np.timedelta64(1, "D") == pytest.approx(days.std())
    for found in (d.grid()[0], d.modes(), d.hdr(), d.rvs(3), d.band().points, d.mean()):
        assert found.dtype.kind == "M"
    assert d.names == ("born",)
    week = unmix.kde(DAYS, bandwidth=dt.timedelta(weeks=1), bounds=(dt.date(2023, 1, 1), None))
    assert (week.bandwidth, week.numeric.bandwidth) == (np.timedelta64(7, "D"), 7)
    assert "Bounded below at 2023-01-01" in str(week)
    summary = unmix.Summary(DAYS[:200]).add(DAYS[200:])
    assert summary.density().median() == d.median()
    with pytest.raises(unmix.InputError, match="dates and numbers"):
        summary.add([1.0])
    with pytest.raises(unmix.InputError, match="dates are needed"):
        d.pdf(19_800)


def test_durations_are_not_negative_and_clock_times_wrap():
    waits = unmix.kde(rng().exponential(600, 500).astype("m8[s]"))
    assert waits.cdf(dt.timedelta(seconds=-1)) == 0
    assert waits.mean() / np.timedelta64(1, "s") == pytest.approx(600, rel=0.15)
    minutes = rng().normal(0, 120, 600).astype(int) % 1440
    night = unmix.kde([dt.time(m // 60, m % 60) for m in minutes])
    assert night.periodic
    assert [time.hour for time in night.ppf([0.25, 0.75])] == [22, 1]


@pytest.mark.parametrize("adaptive", [True, False])
def test_nothing_on_a_circle_depends_on_its_cut(adaptive):
    x, shares = (
        np.append(rng().vonmises(0, 3, 300), rng(1).vonmises(2, 9, 100)),
        [0.05, 0.25, 0.5, 0.9],
    )
    first, second = (
        unmix.kde(x, bounds=(low, low + 2 * np.pi), periodic=True, adaptive=adaptive)
        for low in (0, -np.pi)
    )
    assert_allclose(first.pdf(x), second.pdf(x), rtol=1e-4)
    assert_allclose(np.exp(1j * first.ppf(shares)), np.exp(1j * second.ppf(shares)), atol=1e-4)
    assert_allclose(first.cdf(first.ppf(shares)), shares, atol=1e-7)


def test_groups_are_fitted_as_if_apart():
    frame = pd.DataFrame(
        {"x": rng().normal(size=300), "w": rng(1).random(300), "g": list("abc") * 100}
    )
    frame.loc[0, "g"] = "lone"
    found = pickle.loads(pickle.dumps(unmix.kde(frame, weights="w", by="g")))
    assert list(found) == ["a", "b", "c", "lone"]
    for label in "abc":
        rows = frame[frame.g == label]
        assert_allclose(found[label].grid(), unmix.kde(rows.x, weights=rows.w).grid(), rtol=1e-9)
    assert found["lone"].mean() == pytest.approx(frame.x[0])
    assert found.to_frame().columns == ["group", "value", "density"]


def test_a_group_is_not_bounded_by_chance():
    x = np.append(np.abs(rng().normal(size=30)), rng(1).normal(size=30))
    assert unmix.kde(x, by=np.repeat([1, 2], 30))[1].bounds == (-np.inf, np.inf)


def test_the_band_of_a_chain_holds():
    r, chains = rng(), np.zeros((3000, 30))
    for k in range(1, len(chains)):
        trial = chains[k - 1] + 2.4 * r.normal(size=30)
        accept = np.log(r.random(30)) < (chains[k - 1] ** 2 - trial**2) / 2
        chains[k] = np.where(accept, trial, chains[k - 1])
    fits = [unmix.kde(x, chain=True) for x in chains.T]
    bands = [fit.band(size=128) for fit in fits]
    held = [
        ((low <= stats.norm.pdf(t)) & (stats.norm.pdf(t) <= high)).all() for t, low, high in bands
    ]
    assert sum(held) >= 27
    assert 300 < fits[0].effective_size < 1000
    assert "independent rows" in str(unmix.kde(chains[:, 0]).band())


def test_a_cliff_in_counts_is_not_taken_for_noise():
    x = np.where(
        rng().random(20_000) < 0.8, rng(1).geometric(0.4, 20_000), rng(2).poisson(14, 20_000)
    )
    assert len(unmix.kde(x).modes(prominence=0.01)) == 2
