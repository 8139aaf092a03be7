import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

from unmix import kernels, risk

HUMPS = risk.marron_wand("skewed_bimodal")
KERNELS = [*kernels.NAMES, kernels.pinsker(2), kernels.legendre(4), kernels.spline(3)]


@pytest.mark.parametrize("kernel", [*KERNELS, kernels.epanechnikov.clipped()], ids=str)
def test_ise_against_sums_over_pairs(kernel):
    kernel, x, h = kernels.as_kernel(kernel), HUMPS.rvs(15, rng=0), 0.4
    own = kernel.convolution((x[:, None] - x) / h).mean() / h

    def product(w):
        waves = np.exp(-1j * w * x).mean() * HUMPS.characteristic(w)
        return waves.real * kernel.transform(h * w) / np.pi

    corners = np.append(getattr(kernel, "corners", [])[:6], 1) / h
    shared = quad(product, 0, 25, points=corners[corners < 25], epsabs=1e-12, limit=200)[0]
    expected = own - 2 * shared + HUMPS.roughness()
    assert risk.ise(HUMPS, x, h, kernel) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("kernel", [kernels.sinc, kernels.legendre(2), kernels.silverman], ids=str)
def test_ise_of_the_positive_part(kernel):
    x, h = HUMPS.rvs(5, rng=1), 0.3
    t = np.sinh(np.linspace(-9, 9, 400_001))
    positive = np.maximum(kernel((x[:, None] - t) / h).mean(axis=0) / h, 0)
    expected = np.trapezoid((positive - HUMPS.pdf(t)) ** 2, t)
    assert risk.ise(HUMPS, x, h, kernel, positive=True) == pytest.approx(expected, rel=3e-4)


@pytest.mark.parametrize("density", [HUMPS, stats.gamma(5)], ids=["humps", "gamma"])
def test_experiments_agree_with_the_theory(density):
    result = risk.experiments(density, sizes=[30, 240], repeats=40, beta=4)
    table = result.table()
    assert (np.abs(table["ise"] - table["mise"]) < 3.5 * table["ise_se"]).all()
    assert (np.abs(table["slope"] - table["exact_slope"]) < 3.5 * table["slope_se"]).all()
    assert (table["ise"] < table["bound"]).all()
    assert (table["floor"] < table["mise"]).all()
    assert (table["positive"] <= table["ise"] * (1 + 1e-12)).all()
    assert (table["cv"] > table["floor"]).all()
    assert len(str(result).splitlines()) == 2 + result.to_frame().height == 10


def test_experiments_repeat():
    first, second = (
        risk.experiments(kernels="biweight", sizes=20, bandwidth=0.7, repeats=3) for _ in range(2)
    )
    assert str(first) == str(second)
    assert first["bandwidth"] == 0.7
    assert np.isnan(first["slope"]).all()
