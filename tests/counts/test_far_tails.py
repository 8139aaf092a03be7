"""Counts that contradict the rates or the prior, and densities far from their peaks."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from unmix import InputError, Validation, estimate, from_counts


@pytest.mark.parametrize("total", [10**4, 10**7, 10**10])
@pytest.mark.parametrize("references", [10**5, 10**7])
def test_no_positives_despite_many_false_ones(total, references):
    wrong = references // 10
    p = from_counts(
        0, total, sensitivity=0.9, specificity=Validation(references - wrong, references)
    )
    both = from_counts(
        0,
        total,
        sensitivity=Validation(9 * 10**8 - 1, 10**9 - 2),
        specificity=Validation(references - wrong, references),
    )
    # Given f, the rate of negatives is 1 - f - (0.9 - f) p, so p integrates in closed form.
    a, b = wrong + 1.0, references - wrong + 1.0
    law = stats.beta(a, b + total + 1)
    z, weights = np.polynomial.legendre.leggauss(200)
    f = law.mean() + 12 * law.std() * z
    weights = weights * law.pdf(f) / law.pdf(f).dot(weights) / (0.9 - f)
    mean = weights @ ((1 - f) / (0.9 - f)) / weights.sum() / (total + 2)
    log_probability = special.betaln(a, b + total + 1) - special.betaln(a, b)
    log_probability += math.log(weights.sum() / (total + 1))
    for found in (p, both):
        assert found.mean() == pytest.approx(mean, rel=1e-6)
        assert found.log_probability == pytest.approx(log_probability, rel=1e-7)
        assert 1 - found.specificity.mean() == pytest.approx(weights @ f / weights.sum(), rel=1e-6)
        assert "all but impossible" in found.notes[-1]


def test_more_positives_than_the_sensitivity_allows():
    rates = Validation(500_000, 10**6), Validation(900_000, 10**6)
    p = from_counts(9_900_000, 10**7, sensitivity=rates[0], specificity=rates[1])
    mirrored = from_counts(100_000, 10**7, sensitivity=rates[1], specificity=rates[0])
    # Next to every row is a member, so the rows are further references for the sensitivity.
    assert p.sensitivity.mean() == pytest.approx(10_400_000 / 11_000_000, rel=1e-6)
    assert 1 - p.mean() == pytest.approx(mirrored.mean(), rel=1e-5)


def test_a_contradiction_at_the_pole_of_a_prior():
    total, sensitivity = 458_687_644, Validation(3_211_008, 3_380_009)
    p = from_counts(
        45_868, total, sensitivity=sensitivity, specificity=0.8, prior=stats.beta(0.5, 0.5)
    )
    # So near 0 the log likelihood is a line, and the posterior a gamma of shape 1/2.
    slope = 0.75 * ((total - 45_868) / 0.8 - 45_868 / 0.2)
    assert p.mean() == pytest.approx(0.5 / slope, rel=1e-5)


def test_a_count_that_only_a_useless_test_explains():
    p = from_counts(
        5284,
        52_846_280,
        sensitivity=Validation(14_297, 17_872),
        specificity=Validation(4_326_480, 7_210_801),
        prior=stats.beta(1e5, 1e4),
    )
    assert p.sensitivity.mean() + p.specificity.mean() == pytest.approx(1, abs=1e-5)
    assert p.mean() == pytest.approx(10 / 11, abs=p.std() / 10)


@pytest.mark.parametrize("count", [(50, 3330), (0, 50), (2, 1000)])
def test_an_ordinary_count_is_not_called_impossible(count):
    assert "impossible" not in str(from_counts(*count, sensitivity=0.9, specificity=0.99))


@pytest.mark.parametrize("total", [10**4, 10**7])
def test_logpdf_far_from_a_narrow_peak(total):
    j, points = total // 4, np.array([1e-3, 0.01, 0.2, 0.25, 0.5, 0.999])
    with mpmath.workdps(40):
        scale = mpmath.log(mpmath.beta(j + 1, total - j + 1))
        exact = [float(j * mpmath.log(t) + (total - j) * mpmath.log1p(-t) - scale) for t in points]
    p = pickle.loads(pickle.dumps(from_counts(j, total)))
    np.testing.assert_allclose(p.logpdf(points), exact, rtol=1e-9)
    np.testing.assert_allclose(p.labelled("x").affine(1, -1).logpdf(1 - points), exact, rtol=1e-9)
    assert p.logpdf(1.5) == -np.inf


def test_an_earlier_result_meets_a_count_far_from_it():
    p = from_counts(9000, 10**4, prior=from_counts(100, 10**6))
    assert p.mean() == pytest.approx(9101 / 1_010_002, rel=1e-9)
    earlier = from_counts(50, 3330, sensitivity=Validation(103, 122), specificity=0.995)
    assert earlier.mean() < from_counts(30, 1000, prior=earlier).mean() < 0.03
    with pytest.raises(InputError, match="contradicts prior"):
        from_counts(500, 1000, prior=earlier)


def test_a_long_chain_of_updates():
    p = None
    for _ in range(60):
        p = from_counts(1, 5, prior=p)
    assert p.mean() == pytest.approx(61 / 302, rel=1e-7)


def test_new_style_distributions_serve_as_priors_and_rates():
    new = from_counts(
        5, 20, prior=stats.Normal(mu=0.2, sigma=0.1), sensitivity=stats.Uniform(a=0.8, b=0.9)
    )
    old = from_counts(5, 20, prior=stats.norm(0.2, 0.1), sensitivity=stats.uniform(0.8, 0.1))
    assert new.hpd() == pytest.approx(old.hpd(), rel=1e-6)
    assert "Normal(mu=0.2, sigma=0.1)" in str(new)

    centres = np.array([0.2, 0.4])
    humps = stats.Mixture([stats.Normal(mu=centre, sigma=1e-5) for centre in centres])
    weights = stats.binom.pmf(5, 20, centres)
    assert from_counts(5, 20, prior=humps).mean() == pytest.approx(
        np.average(centres, weights=weights), rel=1e-6
    )
    groups = {"a": stats.norm(), "b": stats.norm(2)}
    shares = [
        estimate([0.1, 0.5, 2.2], groups, prior={"a": prior}).shares["a"].mean()
        for prior in (stats.Uniform(a=0.1, b=0.6), stats.uniform(0.1, 0.5))
    ]
    assert shares[0] == pytest.approx(shares[1], rel=1e-8)


@pytest.mark.parametrize("prior", [stats.Normal, stats.Normal(mu=[0, 1]), stats.bernoulli(0.5)])
def test_what_is_not_one_continuous_distribution_is_refused(prior):
    with pytest.raises(InputError, match="prior"):
        from_counts(5, 20, prior=prior)
