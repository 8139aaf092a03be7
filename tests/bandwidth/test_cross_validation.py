import pickle

import numpy as np
import pytest
from scipy import integrate, stats

import unmix
from unmix import kernels
from unmix.density import cross_validate
from unmix.risk import marron_wand, mise

SAMPLE = np.array([-1.3, -0.6, -0.45, 0.1, 0.25, 0.8, 1.15, 2.4])
KERNELS = [*map(kernels.as_kernel, kernels.NAMES), kernels.pinsker(2), kernels.legendre(2)]


def by_pairs(x, kernel, h):
    u, n = np.subtract.outer(x, x) / h, x.size
    return (kernel.convolution(u).mean() - 2 * (kernel(u).sum() - n * kernel(0)) / (n * n - n)) / h


@pytest.mark.parametrize("kernel", [kernels.gaussian, kernels.epanechnikov, kernels.triangular])
def test_the_criterion_is_its_definition(kernel):
    h, weights = 0.7, np.arange(1.0, 9.0) / 36
    breaks = np.add.outer(SAMPLE, [-h, 0, h]).ravel()
    square = integrate.quad(
        lambda t: (kernel((SAMPLE - t) / h) @ weights / h) ** 2, -9, 9, points=breaks, limit=200
    )[0]
    pairs = np.outer(weights, weights) * (1 - np.eye(8))
    left_out = (pairs * kernel(np.subtract.outer(SAMPLE, SAMPLE) / h)).sum() / (h * pairs.sum())
    found = cross_validate(SAMPLE, h, kernel=kernel, weights=weights).criterion
    assert found == pytest.approx(square - 2 * left_out, rel=1e-9)


@pytest.mark.parametrize("kernel", [kernels.sinc, kernels.pinsker(2)])
def test_the_fourier_criterion_is_its_integral(kernel):
    h, n = 0.3, SAMPLE.size

    def integrand(w):
        gain = kernel.transform(h * w)
        return ((1 - 1 / n) * gain**2 - 2 * gain) * abs(np.exp(1j * w * SAMPLE).mean()) ** 2

    exact = 2 * integrate.quad(integrand, 0, 1 / h)[0] + 4 * np.pi * kernel(0) / (n * h)
    found = cross_validate(SAMPLE, [h], kernel=kernel).fourier_criterion
    assert found == pytest.approx(exact, rel=1e-9)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_frequencies_agree_with_pairs_and_find_the_minimum(kernel):
    x = marron_wand(8).rvs(400, rng=0)
    curve = cross_validate(x, kernel=kernel)
    assert curve.bandwidth == unmix.kde(x, bandwidth="cv", kernel=kernel).bandwidth
    exact = np.array([by_pairs(x, kernel, h) for h in curve.bandwidths[::12]])
    # The criterion of a kernel with jumps is jagged, and frequencies give it smoothed.
    jagged = kernel.support == 1 and kernel(1) != 0
    tolerance = 1e-6 if kernel is kernels.gaussian else 0.04 if jagged else 3e-3
    assert curve.criterion[::12] == pytest.approx(exact, rel=tolerance)
    assert by_pairs(x, kernel, curve.bandwidth) <= exact.min() + 1e-12


def test_the_criterion_is_unbiased():
    truth, h = marron_wand(6), [0.1, 0.4, 1.0]
    values = [cross_validate(truth.rvs(30, rng=seed), h).criterion for seed in range(600)]
    expected = mise(truth, 30, h) - truth.roughness()
    assert (np.abs(np.mean(values, axis=0) - expected) < 3.5 * stats.sem(values)).all()


def test_the_periodic_criterion_is_that_of_the_wrapped_kernel():
    x, h, n = np.random.default_rng(0).random(40), 0.15, 40
    gaps = np.subtract.outer(x, x)[..., None] + np.arange(-4, 5)
    square = stats.norm.pdf(gaps, scale=h * 2**0.5).sum(axis=2).mean()
    cross = stats.norm.pdf(gaps, scale=h).sum(axis=2)[~np.eye(n, dtype=bool)].mean()
    found = cross_validate(x, h, bounds=(0, 1), periodic=True).criterion
    assert found == pytest.approx(square - 2 * cross, rel=1e-5)


def test_the_result_prints_tabulates_and_pickles():
    curve = cross_validate(np.r_[np.zeros(50), 3 + SAMPLE])
    assert f"{curve.bandwidth:.4g}" in str(curve)
    assert "set aside" in str(curve)
    assert curve.to_frame().columns == ["bandwidth", "criterion"]
    assert (pickle.loads(pickle.dumps(curve)).criterion == curve.criterion).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": SAMPLE, "bandwidths": [1, 0]}, "above 0"),
        ({"x": [1, np.nan, 2]}, "1 NaN"),
        ({"x": [2, 2, 2]}, "no spread"),
        ({"x": SAMPLE, "bounds": (0, None)}, "outside bounds"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(unmix.InputError, match=message):
        cross_validate(**arguments)
