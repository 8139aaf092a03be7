"""Kernels and exact risk. No library offers these, so the peers are plain NumPy and SciPy."""

import numpy as np
from harness import Case
from scipy.integrate import quad

from unmix import kernels, risk

CLAW = risk.marron_wand("claw")


def mise_by_quad(n, h, kernel):
    def integrand(w):
        passed = kernel.transform(h * w)
        return abs(CLAW.characteristic(w)) ** 2 * ((1 - passed) ** 2 - passed**2 / n)

    total = quad(integrand, 0, 120, points=[1 / h], epsabs=1e-13, epsrel=1e-11, limit=500)[0]
    return total / np.pi + kernel.roughness / (n * h)


def mise_case(name):
    kernel = kernels.as_kernel(name)
    exact = mise_by_quad(1000, 0.1, kernel)
    return Case(
        f"mise, claw, {name}",
        lambda: risk.mise(CLAW, 1000, 0.1, kernel),
        {"quad": lambda: mise_by_quad(1000, 0.1, kernel)},
        lambda value: abs(value / exact - 1),
    )


def characteristic_case(n):
    x, w = CLAW.rvs(n, rng=0), np.linspace(0, 20, 64)

    def plain():
        return np.array([np.exp(1j * each * x).mean() for each in w])

    exact = plain()
    return Case(
        f"empirical characteristic function, {n:,} rows",
        lambda: risk.empirical_characteristic(x, w),
        {"NumPy": plain},
        lambda values: np.abs(values - exact).max(),
        2,
    )


def kernel_case(kernel, u):
    return Case(
        f"values and transform at {u.size:,} points, {kernel.name}",
        lambda: (kernel(u), kernel.transform(u)),
        {"two cosines": lambda: (np.cos(u), np.cos(u))},
        yardstick=True,
    )


def cases():
    yield from map(mise_case, ("gaussian", "epanechnikov", "silverman", "sinc"))
    yield from map(characteristic_case, (100, 10**5, 10**6))
    u = np.linspace(-20, 20, 10**5)
    families = [kernels.pinsker(2.5), kernels.spline(3), kernels.legendre(8)]
    for kernel in [*map(kernels.as_kernel, kernels.NAMES), *families]:
        yield kernel_case(kernel, u)
    sample, x = CLAW.rvs(1000, rng=0), np.linspace(-3, 3, 100)
    calls = {
        "best_bandwidth, gaussian": lambda: risk.best_bandwidth(CLAW, 1000),
        "best_bandwidth, sinc": lambda: risk.best_bandwidth(CLAW, 1000, "sinc"),
        "oracle_mise": lambda: risk.oracle_mise(CLAW, 1000),
        "best_amise": lambda: risk.best_amise(CLAW, 1000),
        "pointwise at 100 points": lambda: risk.pointwise(CLAW, x, 1000, 0.1, "biweight"),
        "fourier_bound": lambda: risk.fourier_bound("silverman", 3, 1).best(1000),
        "holder_bound": lambda: risk.holder_bound("silverman", 3, 1).best(1000),
        "ise, 1,000 rows": lambda: risk.ise(CLAW, sample, 0.1, "epanechnikov"),
        "experiments, 5 repeats": lambda: risk.experiments(repeats=5),
        "custom kernel": lambda: kernels.custom(np.cos, support=np.pi / 2),
    }
    for name, call in calls.items():
        yardstick = {"one mise by quad": lambda: mise_by_quad(1000, 0.1, kernels.gaussian)}
        yield Case(name, call, yardstick, yardstick=True)
