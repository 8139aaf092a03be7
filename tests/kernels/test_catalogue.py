import math
import pickle
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad

from unmix import InputError, kernels
from unmix.kernels import as_kernel, custom, gegenbauer, legendre, pinsker, spline


def cosine(u):
    return np.cos(np.pi * u / 2)


def logistic(u):
    return 0.25 / np.cosh(u / 2) ** 2


def trapezoid(u):
    return np.clip(1.7 - np.abs(u), 0, 1)


SHORT = [
    *map(as_kernel, kernels.NAMES[:-1]),
    legendre(4),
    legendre(20),
    gegenbauer(2),
    gegenbauer(4, 3),
    gegenbauer(2, 0.5),
    spline(2),
    spline(6),
    custom(cosine, support=1),
    custom(logistic),
    custom(trapezoid),
]
LONG = [kernels.sinc, pinsker(0.5), pinsker(2), pinsker(3.5), pinsker(9), spline(1.5), spline(3)]
CLIPPED = [kernels.epanechnikov.clipped(), kernels.rectangular.clipped(), legendre(2).clipped()]
ALL = SHORT + LONG + CLIPPED


def integral(function, low, high, cuts=()):
    edges = np.unique(np.clip([*np.linspace(low, high, 2000), *cuts], low, high))
    nodes, weights = np.polynomial.legendre.leggauss(30)
    # The substitution smooths square roots at the ends of each interval.
    t = np.pi / 2 * nodes
    half = np.diff(edges)[:, None] / 2
    points = edges[:-1, None] + half * (1 + np.sin(t))
    return (function(points) * half * weights * np.pi / 2 * np.cos(t)).sum()


BREAKS = np.array([-1.7, -1, -0.7, 0, 0.7, 1, 1.7])


@pytest.mark.parametrize("kernel", SHORT, ids=repr)
def test_facts_follow_from_the_values(kernel):
    end = min(kernel.support, 2 * kernel.reach)

    def total(function, high=end, cuts=BREAKS):
        return pytest.approx(integral(function, -end, high, cuts), abs=2e-10, rel=1e-9)

    assert total(kernel) == 1
    assert kernel.roughness == total(lambda u: kernel(u) ** 2)
    for power in (1, 2, 4):
        assert kernel.moment(power) == total(lambda u, p=power: u**p * kernel(u))
    for x in (0, 1e-5, 0.3, 0.9, 1.4, 7.0):
        assert kernel.transform(x) == total(lambda u, x=x: kernel(u) * np.cos(x * u))
        assert kernel.cdf(x) == total(kernel, min(x, end))
        cuts = [*BREAKS, *(BREAKS + x)]
        assert kernel.convolution(x) == total(lambda u, x=x: kernel(u) * kernel(x - u), end, cuts)
    expected = integral(lambda u: np.abs(u) ** 1.5 * np.abs(kernel(u)), -end, end, BREAKS)
    assert kernel.absolute_moment(1.5) == pytest.approx(expected, rel=1e-4)
    assert kernel.goes_negative == (kernel(np.linspace(0, end, 999)).min() < -1e-12)
    assert abs(kernel(kernel.reach * 1.001)) <= 1e-12 * kernel(0)


@pytest.mark.parametrize("kernel", LONG + CLIPPED, ids=repr)
def test_facts_follow_from_the_transform(kernel):
    def inverse(function, u):
        if kernel.band_limit < math.inf:
            cuts = getattr(kernel, "corners", 2.0 ** -np.arange(60))
            total = integral(lambda w: function(w) * np.cos(u * w), 0, kernel.band_limit, cuts)
        elif u:
            total = quad(function, 0, np.inf, weight="cos", wvar=u, epsabs=1e-11)[0]
        else:
            total = quad(function, 0, np.inf, epsabs=1e-11, epsrel=1e-11)[0]
        return pytest.approx(total / np.pi, abs=1e-9)

    assert kernel.roughness == inverse(lambda w: kernel.transform(w) ** 2, 0)
    for u in (0, 0.4, 3, 11, 37, 60):
        assert kernel(u) == inverse(kernel.transform, u)
        assert kernel.convolution(u) == inverse(lambda w: kernel.transform(w) ** 2, u)
    for u in (0, 2, 60):
        area = integral(kernel, 0, u, 2.0 ** -np.arange(40)) if u else 0
        assert kernel.cdf(u) == pytest.approx(0.5 + area, abs=1e-8)


@pytest.mark.parametrize("kernel", ALL, ids=repr)
def test_derivatives_shapes_and_copies(kernel):
    u, step = np.array([-0.83, 0.21, 0.55, 2.5]), 1e-6
    for order in (1, 2):
        above, below = (kernel.derivative(u + s, order - 1) for s in (step, -step))
        slope = (above - below) / (2 * step)
        assert_allclose(kernel.derivative(u, order), slope, atol=1e-6 * max(1, abs(slope).max()))
    assert kernel(np.zeros((2, 0, 3))).shape == (2, 0, 3)
    assert_allclose(kernel([np.inf, -1e300, np.nan]), [0, 0, np.nan])
    assert_allclose(kernel.cdf([-np.inf, 0, np.inf]), [0, 0.5, 1], atol=1e-11)
    assert 0 < kernel.scale < math.inf
    assert pickle.loads(pickle.dumps(kernel)) == kernel
    with pytest.raises(AttributeError):
        kernel.roughness = 1


@pytest.mark.parametrize("kernel", ALL, ids=repr)
def test_closed_forms_describe_the_kernel(kernel):
    u = np.linspace(-0.99, 0.99, 40)
    if kernel.polynomial:
        breaks, rows = kernel.polynomial
        values = (
            rows[np.searchsorted(breaks, u) - 1] * u[:, None] ** np.arange(rows.shape[1])
        ).sum(1)
        assert_allclose(values, kernel(u), atol=1e-14 * np.abs(rows).sum())
    if kernel.exponentials:
        amplitudes, rates = kernel.exponentials
        assert_allclose((np.exp(-np.outer(abs(u), rates)) @ amplitudes).real, kernel(u))
    if kernel.powers:
        signs, exponents = kernel.powers
        assert_allclose(abs(u)[:, None] ** exponents @ signs, kernel.transform(u))
    assert kernel(u) == pytest.approx(kernel(-u))


@pytest.mark.parametrize(
    ("name", "peak", "roughness", "second", "order", "inadmissible"),
    [
        ("rectangular", 1 / 2, 1 / 2, 1 / 3, 1, True),
        ("triangular", 1, 2 / 3, 1 / 6, 1, False),
        ("epanechnikov", 3 / 4, 3 / 5, 1 / 5, 1, True),
        ("biweight", 15 / 16, 5 / 7, 1 / 7, 1, True),
        ("gaussian", (2 * np.pi) ** -0.5, (4 * np.pi) ** -0.5, 1, 1, False),
        ("silverman", 8**-0.5, 3 * 2**0.5 / 16, 0, 3, False),
        ("sinc", 1 / np.pi, 1 / np.pi, np.nan, np.inf, False),
    ],
)
def test_named_kernels(name, peak, roughness, second, order, inadmissible):
    kernel = as_kernel(name)
    assert_allclose([kernel(0), kernel.roughness, kernel.moment(2)], [peak, roughness, second])
    assert (kernel.order, kernel.inadmissible) == (order, inadmissible)
    assert (kernel.clipped() is kernel) != inadmissible
    assert pickle.loads(pickle.dumps(kernel)) is kernel is getattr(kernels, name)


def test_formulas():
    u = np.linspace(0.1, 1, 10)
    assert_allclose(legendre(2)(u), (9 - 15 * u**2) / 8)
    assert_allclose(legendre(4)(u), 15 / 128 * (15 - 70 * u**2 + 63 * u**4))
    assert_allclose(gegenbauer(2)(u), 15 / 32 * (3 - 10 * u**2 + 7 * u**4), atol=1e-14)
    u = np.linspace(0.5, 50, 100)
    a = u / 2**0.5
    assert_allclose(kernels.silverman(u), np.exp(-a) * np.sin(a + np.pi / 4) / 2)
    assert_allclose(pinsker(2)(u), 2 * (np.sin(u) - u * np.cos(u)) / (np.pi * u**3))
    assert_allclose(pinsker(2)(1e-6), 2 / (3 * np.pi), rtol=1e-12)
    assert_allclose(kernels.epanechnikov.transform(u), 3 * (np.sin(u) - u * np.cos(u)) / u**3)
    assert kernels.epanechnikov.scale == pytest.approx((30 * np.pi**0.5) ** 0.2)


@pytest.mark.parametrize("beta", [1.25, 2.5, 5, 19])
def test_spline_peak_and_far_tail(beta):
    kernel = spline(beta)
    assert kernel(0) == pytest.approx(1 / (beta * math.sin(math.pi / beta)), rel=1e-9)
    far = math.gamma(beta + 1) * math.sin(math.pi * beta / 2) / math.pi * 1e8 ** (-beta - 1)
    assert kernel(1e8) == pytest.approx(far, rel=1e-6, abs=0)


@given(st.floats(0.1, 60), st.floats(0, 300))
def test_pinsker_against_hypergeometric_series(beta, u):
    wave = mpmath.hyp1f2((beta + 1) / 2, 0.5, (beta + 3) / 2, -u * u / 4) / (beta + 1)
    assert pinsker(beta)(u) == pytest.approx(float(mpmath.sinc(u) - wave) / np.pi, abs=1e-12)


@given(st.integers(0, 60), st.integers(0, 5))
def test_moments_vanish_up_to_the_order(order, gamma):
    kernel = gegenbauer(order, gamma)
    u, weights = np.polynomial.legendre.leggauss(80)
    moments = (weights * kernel(u)) @ u[:, None] ** np.arange(order + 1)
    assert_allclose(moments, np.arange(order + 1) == 0, atol=1e-10)
    assert kernel.order == order // 2 * 2 + 1


@pytest.mark.parametrize("kernel", CLIPPED, ids=repr)
def test_clipping(kernel):
    w = np.linspace(0, 250, 999)
    assert_allclose(kernel.transform(w), np.clip(kernel.parent.transform(w), 0, 1))
    assert kernel.roughness < kernel.parent.roughness


def test_own_functions_are_understood():
    triweight = as_kernel(lambda u: np.maximum(1 - u * u, 0) ** 3)
    assert triweight.support == 1
    assert_allclose(triweight.polynomial[1], 35 / 32 * np.array([[1, 0, -3, 0, 3, 0, -1]]))
    box = custom(lambda u: abs(u) <= 2.5)
    assert_allclose(box([0, 2.5, 2.51]), [0.2, 0.2, 0])
    fourth = custom(lambda u: (3 - u * u) * np.exp(-u * u / 2))
    assert (fourth.order, fourth.goes_negative, fourth.inadmissible) == (3, True, False)
    cauchy = custom(lambda u: 1 / (1 + u * u))
    assert_allclose(cauchy.transform([0, 1, 3]), np.exp([0, -1, -3]))
    assert (cauchy.variance, cauchy.order) == (math.inf, 0)
    assert cauchy.absolute_moment(0.5) == pytest.approx(2**0.5)
    narrow = custom(lambda u: np.exp(-((u * 1e4) ** 2) / 2))
    assert narrow.scale == pytest.approx(1e4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: as_kernel("normal"), "one of gaussian"),
        (lambda: as_kernel(legendre), "member of a family"),
        (lambda: legendre(2.5), "whole number"),
        (lambda: legendre(1000), "at most 60"),
        (lambda: gegenbauer(2, -1), "gamma"),
        (lambda: pinsker(0), "beta"),
        (lambda: spline(1), "beta"),
        (lambda: custom(lambda u: 1 - u * u), "support=1"),
        (lambda: custom(lambda u: np.exp(-((u - 1) ** 2))), "even"),
        (lambda: custom(lambda u: -np.exp(-u * u)), "positive integral"),
        (lambda: custom(lambda u: math.exp(-u * u)), "NumPy"),
        (lambda: custom(lambda u: 0 * u), "not all 0"),
        (lambda: custom(lambda u: np.sinc(u) ** 2), "oscillates"),
        (lambda: kernels.gaussian("a"), "text"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_the_gaussian_loads_nothing_heavy():
    code = (
        "import sys; from unmix.kernels import as_kernel; as_kernel('gaussian')([0.5]);"
        "sys.exit(any(name in sys.modules for name in ('scipy', 'numba', 'numpy.polynomial')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
