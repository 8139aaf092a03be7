import numpy as np
import pytest
from drift_coverage import COMMON, DRIFTS, LAYOUTS, absent, coverage, drifted, price, unsampled
from scipy import special, stats

import unmix
from unmix.shares import constants
from unmix.shares.drift.prior import QUANTILES, drift_prior
from unmix.shares.inference.chain import Chain


def study(seed=0, apart=3, share=0.3, rows=1000, drift=None, references=1000):
    return drifted(np.random.default_rng(seed), LAYOUTS[0], apart, share, rows, drift, references)


def ends(result):
    return np.array([result.shares[0].mean(), *result.shares[0].hpd()])


def test_the_prior_moves_mass_as_simulated_drift_does():
    prior, rng = drift_prior(0.3), np.random.default_rng(0)
    size = int(np.flatnonzero(np.isclose(prior.scales, 0.3))[0])
    common, *own = 0.3 * rng.normal(size=(3, 200_000, 1))
    shifts = constants.COMMON_SHIFT**0.5 * common + (1 - constants.COMMON_SHIFT) ** 0.5 * np.array(
        own
    )
    stretches = np.exp(constants.STRETCH * 0.3 * rng.normal(size=shifts.shape))
    masses = np.diff(special.ndtr((special.ndtri(QUANTILES) - shifts) / stretches))
    both = np.cov(np.hstack(list(masses)).T)
    bins, scale = len(QUANTILES) - 1, prior.total[size].max()
    assert prior.total[size] == pytest.approx(both[:bins, :bins], abs=0.02 * scale)
    shared = prior.common[size].T @ prior.common[size]
    assert shared == pytest.approx(both[:bins, bins:], abs=0.02 * scale)
    assert prior.regimes(4)[1].sum() == pytest.approx(1)


@pytest.mark.parametrize("drift", list(DRIFTS)[:4])
def test_drift_of_half_a_standard_deviation_is_covered(drift):
    rng = np.random.default_rng(0)
    settings = [(2, 0.1, 10_000), (2, 0.3, 10_000), (3, 0.1, 1000)]
    assert np.mean([coverage(rng, 40, LAYOUTS[0], *each, drift) for each in settings]) >= 0.9


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_drift_is_covered_with_more_groups_and_markers(layout):
    rng = np.random.default_rng(0)
    held = [coverage(rng, 8, layout, 3, 0.3, 1000, drift) for drift in DRIFTS | COMMON]
    assert np.mean(held) >= 0.88


@pytest.mark.parametrize(("apart", "sources", "most"), [(3, 0, 2), (5, 0, 1.3), (3, 10, 1.4)])
def test_the_price_where_nothing_drifts(apart, sources, most):
    assert 1 < price(np.random.default_rng(0), 20, apart, 0.3, sources) < most


def test_sources_that_disagree_widen_the_interval():
    mixed, references = study()
    year, rng = np.arange(1000) % 10, np.random.default_rng(1)

    def width(spread):
        moved = {k: x + spread * rng.normal(size=(10, 1))[year] for k, x in references.items()}
        r = unmix.estimate(mixed, {k: unmix.Sample(x, sources=year) for k, x in moved.items()})
        assert "10 sources" in str(r)
        return r.shares[0].hpd().width / r.without_drift.shares[0].hpd().width

    assert width(0.5) > 1.4 * width(0)


def test_without_drift_is_drift_zero_and_the_limit_of_little_drift():
    mixed, references = study()
    default, exact = unmix.estimate(mixed, references), unmix.estimate(mixed, references, drift=0)
    assert (ends(default.without_drift) == ends(exact)).all()
    assert exact.without_drift is exact
    assert exact.fit.drift_probability == 0
    assert ends(unmix.estimate(mixed, references, drift=1e-3)) == pytest.approx(
        ends(exact), abs=1e-3
    )
    widths = [np.ptp(ends(unmix.estimate(mixed, references, drift=d))) for d in (0.05, 0.2, 0.8)]
    assert widths == sorted(widths)


def test_the_summary_gives_both_intervals_and_how_to_earn_the_narrower():
    r = unmix.estimate(*study())
    first, second = (str(r).index(each.shares[0].describe()) for each in (r, r.without_drift))
    assert first < str(r).index("Without drift") < second < str(r).index("drift=0")
    assert "Without drift" not in str(r.without_drift)


def test_known_laws_and_subsets_do_not_drift():
    mixed, references = study()
    for r in (
        unmix.estimate(mixed, {0: stats.norm(3), 1: stats.norm()}),
        unmix.estimate(mixed, references, sampling="random"),
        unmix.estimate(mixed, references, sampling="by_score"),
    ):
        assert r.without_drift is r
        assert r.drift == r.fit.drift_probability == 0


@pytest.mark.parametrize("categories", [2, 6])
def test_categories_drift_too(categories):
    rng, odds = np.random.default_rng(0), 8.0 ** np.linspace(-1, 1, categories)
    table = np.array([odds, odds[::-1]]) / odds.sum()
    held = []
    for _ in range(40):
        moved = table * np.exp(0.35 * rng.normal(size=table.shape))
        mixed = rng.choice(categories, 5000, p=[0.3, 0.7] @ (moved / moved.sum(axis=1)[:, None]))
        references = {k: rng.choice(categories, 3000, p=p) for k, p in enumerate(table)}
        r = unmix.estimate(mixed, references, categorical=True)
        held.append([low < 0.3 < high for _, low, high in map(ends, (r, r.without_drift))])
    with_drift, without = np.mean(held, axis=0)
    assert with_drift >= 0.95 > 0.85 > without


def test_the_scale_of_the_marker_hardly_matters():
    mixed, references = study(drift="weaker by 0.5 sd")
    logs = unmix.estimate(mixed, references)
    raw = unmix.estimate(np.exp(mixed), {k: np.exp(x) for k, x in references.items()})
    assert ends(raw) == pytest.approx(ends(logs), abs=0.3 * logs.shares[0].std())


def test_the_answer_moves_smoothly_and_ends_at_the_prior():
    mixed, references = study(rows=5000)
    path = np.array([ends(unmix.estimate(mixed + d, references)) for d in np.linspace(0, 0.6, 31)])
    assert np.abs(np.diff(path, axis=0)).max() < 0.02
    for gross in (mixed + 20, 0.02 * mixed + 1.5):
        r = unmix.estimate(gross, references)
        assert r.shares[0].hpd().width > 0.85
        assert r.fit.drift_probability > 0.99


def test_an_absent_group_does_not_jump_from_one_sample_to_the_next():
    highs = [ends(unmix.estimate(*study(seed, 2, 0, 30_000, None, 200)))[2] for seed in range(60)]
    assert max(highs) < 0.55
    assert np.median(highs) < 0.25


def test_knowing_the_share_is_evidence_about_drift():
    mixed, references = study(apart=2, rows=3000)
    priors = [{0: stats.beta(a, 10_000 - a)} for a in (3000, 1000)]
    right, wrong = (
        unmix.estimate(mixed, references, prior=p).fit.drift_probability for p in priors
    )
    assert right < unmix.estimate(mixed, references).fit.drift_probability < wrong


def test_sampling_agrees_with_quadrature():
    analysis = unmix.estimate(*study(drift="weaker by 0.5 sd"))._analysis
    sampled, exact = Chain(analysis.model, analysis.settings).shares[0], analysis.shares[0]
    assert sampled.mean() == pytest.approx(exact.mean(), abs=0.2 * exact.std())
    assert sampled.std() == pytest.approx(exact.std(), rel=0.2)


def test_a_group_without_references_is_seen_and_allowed_for():
    rng = np.random.default_rng(0)
    assert min(unsampled(rng, 25, LAYOUTS[3], 300, 1000)) >= 0.9
    assert unsampled(rng, 25, LAYOUTS[3], 300, 1000, strangers=0)[0] <= 0.2


def test_the_default_prior_suits_absent_groups():
    default, uniform = (
        absent(np.random.default_rng(0), 16, 2, 0, 4, prior)[0]
        for prior in (None, stats.dirichlet(np.ones(10)))
    )
    assert default >= 0.85 > 0.6 > uniform
    assert absent(np.random.default_rng(0), 8, 10, 0, 4)[1] >= 0.9


@pytest.mark.parametrize(
    ("sources", "message"), [([1] * 1000, "only one source"), ([1, 2], "one entry for each")]
)
def test_bad_sources_name_their_cause(sources, message):
    mixed, references = study()
    with pytest.raises(unmix.InputError, match=message):
        unmix.estimate(mixed, {k: unmix.Sample(x, sources=sources) for k, x in references.items()})
