"""The default grid shows the whole mass, and is equally spaced for ordinary samples."""

import numpy as np
import pytest

import unmix

OPTIONS = [{}, {"adaptive": True}, {"kernel": "epanechnikov"}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("size", [16, 100, 1024])
def test_ordinary_samples_get_equal_steps(options, size):
    rng = np.random.default_rng(0)
    z = rng.normal(size=5000)
    for x in (
        z,
        rng.gamma(2, size=5000),
        rng.exponential(size=5000),
        z + 6 * (rng.random(5000) < 0.3),
    ):
        points, _ = unmix.kde(x, **options).grid(size)
        np.testing.assert_allclose(points, np.linspace(points[0], points[-1], size), atol=1e-9)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("rows", [30, 30_000])
def test_scales_far_apart_keep_their_mass(options, rows):
    z = np.random.default_rng(0).normal(size=rows)
    wide = np.arange(rows) % 2
    for x in z * 1000.0**wide, z * 1000.0**wide + 5000 * wide, np.exp(3 * z):
        density = unmix.kde(x, **options)
        points, values = density.grid()
        assert points.size == 1024
        assert (np.diff(points) > 0).all()
        np.testing.assert_allclose(values, density.pdf(points), atol=1e-7 * values.max())
        assert np.trapezoid(values, points) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize("centre", [0, 100])
def test_a_narrow_peak_on_a_circle_keeps_its_mass(adaptive, centre):
    x = np.random.default_rng(0).normal(centre, 0.01, 100)
    points, values = unmix.kde(x, bounds=(0, 360), periodic=True, adaptive=adaptive).grid()
    assert np.trapezoid(values, points) == pytest.approx(1, abs=0.01)


def test_a_density_names_its_rule():
    x = np.random.default_rng(0).normal(size=(50, 2))
    like = unmix.density.like("scipy", "scott")
    rules = [unmix.kde(x[:, 0], bandwidth=each).rule for each in ("auto", "sj", 1, like)]
    assert rules == ["auto", "sj", None, "like('scipy', 'scott')"]
    joint = unmix.kde(x, bandwidth="scott")
    assert isinstance(joint, unmix.density.JointDensity)
    assert (joint.rule, joint.marginal(0).rule) == ("scott", "scott")


def test_a_sinc_sum_with_more_peaks_than_points_keeps_its_mass():
    points, values = unmix.kde(np.random.default_rng(0).lognormal(0, 3, 1000), kernel="sinc").grid()
    assert np.trapezoid(values, points) == pytest.approx(1, abs=0.03)
