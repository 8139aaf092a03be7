import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import unmix
from unmix.risk import marron_wand, oracle_mise


def z(n, seed=0):
    return np.random.default_rng(seed).standard_normal(n)


def squared_error(density, truth, t):
    return np.trapezoid((density.pdf(t) - truth.pdf(t)) ** 2, t)


CASES = {
    "normal": (z(300), {}),
    "one row": ([2.0], {"bandwidth": 0.5}),
    "two rows": ([0.0, 1.0], {}),
    "cauchy": (z(3000) / z(3000, 1), {}),
    "outlier": (np.r_[z(999), 1e5], {}),
    "far clusters": (np.r_[z(300), 1e7 + z(300, 1)], {}),
    "atom": (np.r_[np.zeros(170), 3 + z(30)], {}),
    "binary": (z(200) > 0, {}),
    "one bound": (np.abs(z(500)), {"bounds": (0, None)}),
    "two bounds": (stats.norm.cdf(z(500)), {"bounds": (0, 1)}),
    "wide kernel": ([0.2, 0.3], {"bounds": (0, 1), "bandwidth": 50}),
    "narrow kernel": (z(50), {"bandwidth": 1e-4}),
    "periodic": (z(500), {"bounds": (0, 6), "periodic": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_one_proper_density(case):
    x, options = CASES[case]
    density = unmix.kde(x, adaptive=True, **options)
    shares = np.linspace(0.05, 0.95, 10)
    t = density.ppf(shares)
    assert density.cdf(t) == pytest.approx(shares, abs=1e-6)
    step = density.bandwidth * 1e-4
    slope = (density.cdf(t + step) - density.cdf(t - step)) / (2 * step)
    assert slope == pytest.approx(density.pdf(t), rel=1e-3)
    assert density.logpdf(t) == pytest.approx(np.log(density.pdf(t)))
    assert np.isfinite(density.logpdf(np.asarray(x, float))).all()
    assert (pickle.loads(pickle.dumps(density)).pdf(t) == density.pdf(t)).all()


@pytest.mark.parametrize("bounds", [(None, None), (0, None), (0, 9)])
def test_the_mass_is_one(bounds):
    density = unmix.kde(np.abs(z(400)), adaptive=True, bounds=bounds)
    t = np.linspace(-30 if bounds[0] is None else 0, 9 if bounds == (0, 9) else 30, 60_001)
    assert np.trapezoid(density.pdf(t), t) == pytest.approx(1, abs=1e-7)


def test_it_beats_the_floor_of_fixed_bandwidths_on_uneven_shapes():
    t, ratios = np.linspace(-4, 4, 4001), []
    for shape in (3, 4, 12, 14, 15):
        truth = marron_wand(shape)
        fits = (unmix.kde(truth.rvs(10_000, rng=seed), adaptive=True) for seed in range(5))
        error = np.mean([squared_error(fit, truth, t) for fit in fits])
        ratios.append(error / oracle_mise(truth, 10_000))
    assert stats.gmean(ratios) < 0.85


@pytest.mark.parametrize("truth", [stats.norm(), stats.lognorm(1), stats.t(3), stats.uniform()])
def test_it_beats_one_bandwidth_on_other_shapes(truth):
    t = np.linspace(truth.ppf(0.005) - 1, truth.ppf(0.995) + 1, 4001)
    samples = [truth.rvs(10_000, random_state=seed) for seed in range(8)]
    fixed, adaptive = (
        sum(squared_error(unmix.kde(x, adaptive=flag), truth, t) for x in samples)
        for flag in (False, True)
    )
    assert adaptive < 0.85 * fixed


def test_widening_the_start_leaves_no_mark_on_many_rows():
    truth, t = stats.beta(2, 2), np.linspace(0, 1, 1001)
    samples = np.random.default_rng(0).beta(2, 2, (4, 300_000))
    fixed, adaptive = (
        sum(squared_error(unmix.kde(x, adaptive=flag), truth, t) for x in samples)
        for flag in (False, True)
    )
    assert adaptive < fixed


def test_long_tails_are_filled_in():
    x, fresh = np.exp(z(1000)), np.exp(z(5000, 1))
    loss = stats.lognorm(1).logpdf(fresh) - unmix.kde(x, adaptive=True).logpdf(fresh)
    assert loss.mean() < 0.05


def test_the_far_tail_is_finite_and_falls():
    logs = unmix.kde(z(200), adaptive=True).logpdf([0, 30, 1e3, 1e300])
    assert np.isfinite(logs).all()
    assert (np.diff(logs) < 0).all()


def test_the_height_at_a_bound_is_right_on_average():
    rng = np.random.default_rng(0)
    fits = [
        unmix.kde(rng.exponential(size=2000), bounds=(0, None), adaptive=True) for _ in range(30)
    ]
    assert np.mean([fit.pdf(0) for fit in fits]) == pytest.approx(1, abs=0.04)
    assert fits[0].pdf(-1e-9) == 0
    assert fits[0].logpdf(-1) == -np.inf


def test_a_periodic_estimate_joins_up():
    x = np.random.default_rng(0).vonmises(0, 2, 5000)
    density = unmix.kde(x, bounds=(0, 2 * np.pi), periodic=True, adaptive=True)
    assert density.pdf(1e-9) == pytest.approx(density.pdf(2 * np.pi - 1e-9), rel=1e-6)
    t = np.linspace(-3, 3, 50)
    assert density.pdf(t) == pytest.approx(stats.vonmises(2).pdf(t), abs=0.03)


def test_weights_tilt_the_estimate():
    x, t = z(10_000), np.linspace(-2, 2, 41)
    density = unmix.kde(x, weights=np.exp(x / 2), adaptive=True)
    assert density.pdf(t) == pytest.approx(stats.norm(0.5).pdf(t), abs=0.02)


def test_rounding_and_repeats_make_no_ripples():
    t = np.linspace(-2, 2, 201)
    rounded = unmix.kde(np.round(z(50_000) / 0.3) * 0.3, adaptive=True)
    assert rounded.pdf(t) == pytest.approx(stats.norm.pdf(t), abs=0.015)
    repeated = unmix.kde(np.repeat(z(200), 5), adaptive=True)
    assert repeated.pdf(t) == pytest.approx(unmix.kde(z(200), adaptive=True).pdf(t), abs=2e-3)


def test_an_atom_keeps_its_share():
    density = unmix.kde(np.r_[np.zeros(170), 3 + 0.3 * z(30)], adaptive=True)
    assert density.cdf(1.5) == pytest.approx(0.85, abs=0.01)


@given(st.integers(0, 99), st.integers(-100, 100), st.floats(-1e6, 1e6))
def test_it_follows_shift_scale_and_order(seed, power, shift):
    x, t, scale = np.exp(z(150, seed)), np.linspace(0, 4, 9), 10.0**power
    moved = (
        unmix.kde((x[::-1] + shift) * scale, bounds=(None, None)).pdf((t + shift) * scale) * scale
    )
    assert moved == pytest.approx(unmix.kde(x, bounds=(None, None)).pdf(t), abs=1e-5)
