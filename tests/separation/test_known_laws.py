"""Known distributions against mpmath and closed forms."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import unmix

RUNNING = unmix.compare(stats.norm(5, 9), stats.norm(18, 6), labels=("H1", "H2"))


def normal_crossings(first, second, share):
    (m1, s1), (m2, s2) = first, second
    odds = np.log(share * s2 / ((1 - share) * s1))
    a, b = (1 / s2**2 - 1 / s1**2) / 2, m1 / s1**2 - m2 / s2**2
    roots = np.roots([a, b, (m2**2 / s2**2 - m1**2 / s1**2) / 2 + odds])
    return np.sort(roots[np.isreal(roots)].real)


def integral(function, share):
    """Integrate a function of both weighted densities of the running example."""
    cuts = sorted([-120, -30, 0, 20, 70, 140, *normal_crossings((5, 9), (18, 6), share)])
    weighted = lambda x: function(share * mp.npdf(x, 5, 9), (1 - share) * mp.npdf(x, 18, 6))  # noqa: E731
    return float(mp.quad(weighted, cuts))


def test_running_example():
    low, high = normal_crossings((5, 9), (18, 6), 0.5)
    first, second = stats.norm(5, 9), stats.norm(18, 6)
    rates = first.cdf(high) - first.cdf(low), second.cdf(low) + second.sf(high)
    assert RUNNING.crossings == pytest.approx([low, high], rel=1e-11)
    assert RUNNING.error_rates == pytest.approx(rates, rel=1e-11)
    assert RUNNING.l1 == pytest.approx(2 * (1 - sum(rates)), rel=1e-11)
    assert [region.label for region in RUNNING.regions] == ["H1", "H2", "H1"]
    rho = np.sqrt(2 * 54 / 117) * np.exp(-(13**2) / (4 * 117))
    assert RUNNING.bhattacharyya == pytest.approx(rho, rel=1e-11)
    assert RUNNING.hellinger == pytest.approx(np.sqrt(1 - rho), rel=1e-11)
    assert RUNNING.overlap_interval() == (RUNNING.overlap, RUNNING.overlap)


@pytest.mark.parametrize(("share", "r"), [(0.2, 0.1), (0.2, 0.5), (0.7, 1), (0.2, 2), (0.95, 3.5)])
def test_lissack_fu_distances(share, r):
    total = integral(lambda f, g: abs(f - g) ** r * (f + g) ** (1 - r), share)
    assert RUNNING.lissack_fu(share, r) == pytest.approx(total ** min(1 / r, 1), rel=1e-9)
    bounds = sorted([(1 - total) / 2, (1 - total ** (1 / r)) / 2])
    assert RUNNING.lissack_fu_bounds(share, r) == pytest.approx(bounds, rel=1e-8)


def test_bayes_error_keeps_the_shape_of_the_shares():
    found = RUNNING.bayes_error([[0, 0.2], [0.9, 1]])
    truth = [[0, integral(min, 0.2)], [integral(min, 0.9), 0]]
    assert found == pytest.approx(np.array(truth), abs=1e-12)
    assert RUNNING.weighted_l1(0.2) == pytest.approx(1 - 2 * found[0, 1])


def test_crossings_vanish_at_the_peak_of_the_ratio():
    last = 1 / (1 + 6 / 9 * np.exp(-(13**2) / (2 * (81 - 36))))
    assert RUNNING.crossing_shares == pytest.approx((0, last), abs=1e-12)
    close = RUNNING.rule(last - 1e-7).crossings
    assert close == pytest.approx(normal_crossings((5, 9), (18, 6), last - 1e-7), rel=1e-7)
    assert RUNNING.rule(last + 1e-7).regions == ((-np.inf, np.inf, "H1"),)


ARCSINE = (1 - np.sqrt(1 - 4 / np.pi**2)) / 2


@pytest.mark.parametrize(
    ("first", "second", "overlap", "crossings"),
    [
        (stats.norm(), stats.norm(), 1, []),
        (stats.norm(), stats.norm(20), 2 * stats.norm.sf(10), [10]),
        (stats.norm(), stats.norm(1e6), 0, [5e5]),
        (stats.norm(0, 1e-9), stats.norm(2e-9, 1e-9), 2 * stats.norm.sf(1), [1e-9]),
        (stats.Normal(mu=0, sigma=1), stats.norm(2), 2 * stats.norm.sf(1), [1]),
        (stats.cauchy(), stats.cauchy(2), 0.5, [1]),
        (stats.laplace(), stats.laplace(1), np.exp(-0.5), [0.5]),
        (stats.expon(), stats.expon(1), np.exp(-1), [1]),
        (stats.uniform(), stats.uniform(0.25), 0.75, [1]),
        (stats.lognorm(5), stats.lognorm(5, scale=np.exp(10)), 2 * stats.norm.sf(1), [np.exp(5)]),
        (
            stats.beta(0.5, 0.5),
            stats.uniform(),
            1 + 2 * ARCSINE - 4 / np.pi * np.arcsin(np.sqrt(ARCSINE)),
            [ARCSINE, 1 - ARCSINE],
        ),
        (stats.bernoulli(0.2), stats.bernoulli(0.9), 0.3, [0.5]),
        (stats.Binomial(n=2, p=0.5), stats.binom(2, 0.9), 0.01 + 0.18 + 0.25, [1.5]),
        (
            stats.poisson(5),
            stats.poisson(8),
            stats.poisson.sf(6, 5) + stats.poisson.cdf(6, 8),
            [6.5],
        ),
        (
            stats.rv_discrete(values=([0.5, 2.5], [0.3, 0.7])),
            stats.randint(0, 1, loc=0.5),
            0.3,
            [1.5],
        ),
    ],
)
def test_closed_forms(first, second, overlap, crossings):
    result = unmix.compare(first, second)
    assert result.overlap == pytest.approx(overlap, rel=1e-9, abs=1e-300)
    assert result.crossings == pytest.approx(crossings, rel=1e-9)


def test_far_from_zero():
    result = unmix.compare(stats.norm(1.7e12), stats.norm(1.7e12 + 2))
    assert result.overlap == pytest.approx(2 * stats.norm.sf(1), rel=1e-6)


def test_a_gap_is_cut_in_the_middle():
    result = unmix.compare(stats.uniform(), stats.uniform(3))
    assert (result.overlap, result.bhattacharyya, result.hellinger) == pytest.approx((0, 0, 1))
    assert result.crossings == pytest.approx([2], abs=1e-3)


def test_a_crossing_a_hundred_deviations_out():
    found = unmix.compare(stats.norm(), stats.norm(1, 1.01)).crossings
    assert found == pytest.approx(normal_crossings((0, 1), (1, 1.01), 0.5), rel=1e-9)


def test_unbounded_densities():
    found = unmix.compare(stats.gamma(0.1), stats.gamma(0.3)).bhattacharyya
    assert found == pytest.approx(float(mp.gamma(0.2) / mp.sqrt(mp.gamma(0.1) * mp.gamma(0.3))))


def test_many_crossings_and_jumps():
    heights = np.random.default_rng(0).dirichlet(np.ones(40), 2)
    laws = [stats.rv_histogram((row, np.arange(41.0)), density=True) for row in heights]
    result = unmix.compare(*laws)
    assert result.crossings == pytest.approx(1 + np.flatnonzero(np.diff(heights[0] > heights[1])))
    assert result.overlap == pytest.approx(heights.min(axis=0).sum(), rel=1e-10)
    assert result.bhattacharyya == pytest.approx(np.sqrt(heights.prod(axis=0)).sum(), rel=1e-7)


def test_discrete_and_continuous_laws_share_nothing():
    result = unmix.compare(stats.norm(5, 2), stats.poisson(5), labels=("smooth", "whole"))
    assert result.overlap == 0
    assert result.rule().classify([4, 4.5]).tolist() == ["whole", "smooth"]


def test_densities_against_a_fine_grid():
    x, y = np.random.default_rng(1).normal([[0], [2]], 1, (2, 300))
    grid = np.linspace(-7, 9, 16001)
    sums = [stats.norm.pdf(grid[:, None], rows, 0.25).sum(axis=1) for rows in (x, y)]
    truth = np.trapezoid(np.minimum(sums[0] / 301, sums[1] / 300), grid)
    found = unmix.compare(*(unmix.kde(rows, bandwidth=0.25) for rows in (np.append(x, 1e5), y)))
    assert found.overlap == pytest.approx(truth, abs=1e-6)


FAMILIES = [stats.norm, stats.cauchy, stats.expon, stats.uniform, stats.laplace, stats.arcsine]
LAWS = st.builds(
    lambda family, loc, scale: family(loc, scale),
    st.sampled_from(FAMILIES),
    st.floats(-3, 3),
    st.floats(0.1, 10),
)


@given(LAWS, LAWS, st.floats(0, 1), st.floats(0.1, 8), st.sampled_from([None, 5, 200]))
def test_bounds_hold_the_bayes_error(first, second, share, r, rows):
    if rows:
        first, second = first.rvs(rows, random_state=0), second.rvs(rows, random_state=1)
    result = unmix.compare(first, second)
    error = result.bayes_error(share)
    for low, high in (result.lissack_fu_bounds(share, r), result.bhattacharyya_bounds(share)):
        assert low - 1e-8 <= error <= high + 1e-8
    assert error - 1e-8 <= result.nearest_neighbour_error(share) <= 2 * error * (1 - error) + 1e-8
    assert result.swapped().bayes_error(1 - share) == pytest.approx(error, abs=1e-8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: unmix.compare(stats.norm(0, -1), stats.norm()), "a has parameters"),
        (lambda: unmix.compare(stats.norm(), stats.gamma), "b gives no quantiles"),
        (lambda: unmix.compare(stats.norm([0, 1]), stats.norm()), "one number for each"),
        (lambda: unmix.compare(stats.vonmises(1), stats.norm()), "vonmises_line"),
        (lambda: RUNNING.bayes_error(20), "percentage"),
        (lambda: RUNNING.bayes_error([0.1, np.nan]), "share"),
        (lambda: RUNNING.lissack_fu(0.2, r=0), "r must be above 0"),
        (lambda: RUNNING.overlap_interval(95), "level"),
        (lambda: RUNNING.rule().classify([np.nan]), "missing"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(unmix.InputError, match=message):
        call()
