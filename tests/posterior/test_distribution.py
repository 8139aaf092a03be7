import pickle

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from unmix import InputError, Posterior
from unmix.posterior import summarise_draws, summarise_grids
from unmix.posterior.priors import as_prior

MASSES = np.array([0.001, 0.025, 0.5, 0.975, 0.999])


def beta(a, b, **options):
    return Posterior.from_log_density(
        lambda p: (a - 1) * np.log(p) + (b - 1) * np.log1p(-p), **options
    )


def shortest(law, level=0.95):
    def gap(tail):
        return law.pdf(law.ppf(tail)) - law.pdf(law.ppf(tail + level))

    tail = optimize.brentq(gap, 1e-9, 1 - level - 1e-9, xtol=1e-15)
    return law.ppf([tail, tail + level])


@pytest.mark.parametrize(
    "shapes",
    [(1, 1), (4, 16), (0.5, 0.5), (0.05, 0.3), (1.1, 0.9), (2.5e6, 7.5e6), (1, 1e7), (0.5, 1e7)],
)
def test_matches_beta_without_hints(shapes):
    ours, law = beta(*shapes), stats.beta(*shapes)
    points = law.ppf(MASSES)
    assert ours.mean() == pytest.approx(law.mean(), rel=1e-8)
    assert ours.var() == pytest.approx(law.var(), rel=1e-8, abs=0)
    assert ours.ppf(MASSES) == pytest.approx(points, abs=1e-8 * law.std())
    assert ours.cdf(points) == pytest.approx(law.cdf(points), abs=1e-8)
    assert ours.pdf(points[1:4]) == pytest.approx(law.pdf(points[1:4]), rel=1e-7)


def test_finds_a_spike_beside_a_first_edge():
    ours = Posterior.from_log_density(lambda p: -(((p - 0.5000001) / 1e-7) ** 2) / 2)
    assert ours.std() == pytest.approx(1e-7, rel=1e-8, abs=0)
    assert ours.cdf(0.5) == pytest.approx(stats.norm.cdf(-1), abs=1e-8)


def test_three_kinds_of_interval():
    ours, law = beta(4, 16), stats.beta(4, 16)
    assert ours.hpd() == pytest.approx(shortest(law), abs=1e-10)
    assert ours.interval(0.9) == pytest.approx(law.interval(0.9), abs=1e-10)
    assert ours.normal_interval() == pytest.approx(stats.norm(0.2, law.std()).interval(0.95))
    assert beta(1, 30).hpd() == pytest.approx((0, 1 - 0.05 ** (1 / 30)))
    assert beta(1, 1).hpd() == pytest.approx((0.025, 0.975))


def test_shortest_interval_picks_the_better_hump():
    ours = Posterior.from_log_density(
        lambda p: np.logaddexp(stats.norm.logpdf(p, 0.2, 0.04), stats.norm.logpdf(p, 0.8, 0.01))
    )
    assert ours.hpd(0.4) == pytest.approx(stats.norm(0.8, 0.01).interval(0.8), abs=1e-7)


def test_jump_without_a_hint():
    ours = Posterior.from_log_density(lambda x: np.where(x < 0.3, 0, np.log(2)), support=(-1, 1))
    assert ours.cdf(0.3) == pytest.approx(1.3 / 2.7, abs=1e-8)


def test_far_tail_of_logpdf():
    ours = Posterior.from_log_density(lambda p: -(((p - 0.3) / 0.01) ** 2) / 2)
    assert ours.logpdf([0.31, 0.9]) == pytest.approx(stats.norm(0.3, 0.01).logpdf([0.31, 0.9]))


def test_expect_handles_kinks_and_rough_ends():
    found = beta(0.5, 2).expect(lambda p: np.array([abs(1 - 3 * p), np.sqrt(p * (1 - p))]))
    for value, f in zip(
        found, [lambda p: abs(1 - 3 * p), lambda p: mpmath.sqrt(p * (1 - p))], strict=True
    ):
        truth = mpmath.quad(lambda p, f=f: f(p) * 0.75 * (1 - p) / mpmath.sqrt(p), [0, 1 / 3, 1])
        assert value == pytest.approx(float(truth), abs=1e-8)


@given(st.floats(0.3, 300), st.floats(0.3, 300), st.floats(-5, 5), st.sampled_from([-3, -1, 0.5]))
def test_affine_map(a, b, shift, scale):
    ours = beta(a, b)
    mapped = ours.affine(shift, scale)
    assert mapped.mean() == pytest.approx(shift + scale * a / (a + b), abs=1e-8)
    assert mapped.interval() == pytest.approx(sorted(shift + scale * np.array(ours.interval())))
    assert mapped.hpd().width <= mapped.interval().width * (1 + 1e-9)
    middle = ours.median()
    assert mapped.pdf(shift + scale * middle) == pytest.approx(ours.pdf(middle) / abs(scale))


def test_grids_and_their_batch():
    points, laws = np.linspace(0, 1, 201), [stats.beta(4, 16), stats.beta(30, 9)]
    rows = summarise_grids(points, [law.pdf(points) for law in laws])
    for i, law in enumerate(laws):
        one = Posterior.from_grid(points, law.pdf(points))
        found = [column[i] for column in rows]
        assert found == pytest.approx([law.mean(), law.std(), *shortest(law)], abs=1e-5)
        assert found == pytest.approx([one.mean(), one.std(), *one.hpd()], abs=1e-12)


def test_draws_and_their_batch():
    law, masses = stats.beta(4, 16), (np.arange(5000) + 0.5) / 5000
    plain = Posterior.from_draws(law.ppf(masses))
    weighted = Posterior.from_draws(masses, weights=law.pdf(masses))
    assert plain.mean() == pytest.approx(law.ppf(masses).mean(), abs=1e-15)
    for ours in (plain, weighted):
        assert ours.hpd() == pytest.approx(shortest(law), abs=0.003)
    rows = summarise_draws([law.ppf(masses), masses])
    assert (rows.low[0], rows.high[0]) == pytest.approx(plain.hpd())
    assert rows.high[1] - rows.low[1] == pytest.approx(0.95, abs=0.003)


def test_draws_with_an_atom():
    ours = Posterior.from_draws(np.r_[np.zeros(970), np.linspace(0.1, 0.5, 30)])
    assert ours.hpd(0.8) == (0, 0)
    assert ours.cdf(0.6) == 1


def test_shapes_ends_and_draws():
    ours = pickle.loads(pickle.dumps(beta(4, 16)))
    assert isinstance(ours.pdf(0.2), float)
    assert ours.cdf([[-np.inf, 0], [1, 2]]).tolist() == [[0, 0], [1, 1]]
    assert ours.ppf([0, 1]).tolist() == [0, 1]
    assert ours.logpdf(2) == -np.inf
    assert stats.kstest(ours.rvs(2000, rng=0), stats.beta(4, 16).cdf).pvalue > 0.001
    assert "20.0% (95% interval 4.6% to 37.2%)" in str(ours)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: beta(2, 2).hpd(95), "percentage"),
        (lambda: beta(2, 2).ppf(1.5), "between 0 and 1"),
        (lambda: beta(2, 2, support=(1, 0)), "support"),
        (lambda: Posterior.from_log_density(lambda p: p * np.nan), "NaN"),
        (lambda: Posterior.from_log_density(lambda p: p - np.inf), "no mass"),
        (lambda: Posterior.from_grid([0, 0], [1, 1]), "increase"),
        (lambda: Posterior.from_draws([0.5, 2]), "outside the support"),
        (lambda: as_prior(stats.uniform(2, 3)), "no mass on"),
        (lambda: as_prior(stats.norm(-5, 0.1)), "no mass on"),
        (lambda: as_prior(stats.norm(20, 5)), "percent"),
        (lambda: as_prior(stats.beta), "parameters"),
        (lambda: as_prior(stats.beta(-1, 2)), "parameters"),
        (lambda: as_prior(stats.beta([1, 2], 2)), "single"),
        (lambda: as_prior(stats.binom(1, 0.5)), "continuous"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(InputError, match=words):
        call()
