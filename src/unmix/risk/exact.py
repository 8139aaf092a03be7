"""Exact mean integrated squared error, its best bandwidth, and the floor under it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from unmix._checks import Floats, InputError, as_number, as_numbers, as_whole, require_finite
from unmix.kernels import Kernel, as_kernel, gaussian
from unmix.risk.mixtures import NormalMixture
from unmix.risk.truth import as_spectrum


class Optimum(NamedTuple):
    """The best bandwidth, and the risk there."""

    bandwidth: float
    risk: float


def as_bandwidths(values: ArrayLike) -> Floats:
    """Return finite numbers above 0, in any shape."""
    array = as_numbers(values, "bandwidth").astype(np.float64)
    require_finite(array, "bandwidth")
    if array.size and array.min() <= 0:
        raise InputError(f"bandwidth must be above 0, not {array.min():g}.")
    return array


def _risk_curve(density: Any, n: int, kernel: Kernel) -> Callable[[Floats], Floats]:
    if kernel is gaussian and isinstance(density, NormalMixture):
        return lambda h: (
            kernel.roughness / (n * h)
            + (1 - 1 / n) * density._overlaps(2 * h * h)
            - 2 * density._overlaps(h * h)
            + density._overlaps(np.zeros(1))
        )
    spectrum = as_spectrum(density)
    corners = np.asarray(getattr(kernel, "corners", kernel.band_limit))

    def risk(h: float) -> float:
        def integrand(w: Floats, power: Floats) -> Floats:
            passed = kernel.transform(h * w)
            return power * ((1 - passed) ** 2 - passed**2 / n)

        noise, cutoff = kernel.roughness / (n * h), kernel.half_frequency / h
        cuts = np.append(corners / h, cutoff * 2.0 ** np.arange(-2, 4))
        return noise + spectrum.integral(integrand, cuts=cuts, beside=noise, past=64 * cutoff)

    return lambda h: np.array([risk(value) for value in h])


def mise(density: Any, n: int, bandwidth: ArrayLike, kernel: Any = "gaussian") -> Any:
    """Return the exact mean integrated squared error of the signed kernel estimate.

    It is R(K)/(nh) plus 1/2π times the integral of |φ(w)|² [(1 − K̂(hw))² − K̂(hw)²/n].

    Parameters
    ----------
    density : NormalMixture, frozen scipy.stats distribution, or callable
        The truth. A function is taken as its characteristic function φ.
    n : int
        The number of rows.
    bandwidth : float or array_like
    kernel : str, Kernel or callable

    Examples
    --------
    >>> import numpy as np
    >>> from unmix import risk
    >>> risk.mise(risk.marron_wand("gaussian"), 100, [0.25, 0.5]).round(6)
    array([0.008739, 0.005604])
    >>> laplace = lambda w: 1 / (1 + w**2)
    >>> print(risk.mise(laplace, 100, 0.5, "epanechnikov").round(6))
    0.010...
    """
    h = as_bandwidths(bandwidth)
    curve = _risk_curve(density, as_whole(n, "n", 1), as_kernel(kernel))
    return curve(h.ravel()).reshape(h.shape)[()]


def best_bandwidth(density: Any, n: int, kernel: Any = "gaussian") -> Optimum:
    """Return the bandwidth of least exact `mise`, and that risk. Takes the same arguments.

    Examples
    --------
    >>> from unmix import risk
    >>> best = risk.best_bandwidth(risk.marron_wand("gaussian"), 100, "sinc")
    >>> round(best.bandwidth, 6)  # 1/√ln(n + 1)
    0.465488
    """
    from scipy.optimize import minimize_scalar

    n, kernel = as_whole(n, "n", 1), as_kernel(kernel)
    curve, energy = _risk_curve(density, n, kernel), roughness(density)
    if energy == math.inf:
        raise InputError("density is not square-integrable, so every risk is infinite.")
    # Risk has several minima for a density with several scales. Walk down from a bandwidth that
    # is too wide until the variance alone, at least (R(K)/h − R(f))/n, exceeds the best so far.
    step = math.log(2) / 4
    logs = math.log(16 * kernel.half_frequency / as_spectrum(density).knee) - step * np.arange(4)
    risks = curve(np.exp(logs))
    while (kernel.roughness / math.exp(logs[-2]) - energy) / n < risks.min():
        logs = np.append(logs, logs[-1] - step * np.arange(1, 5))
        risks = np.append(risks, curve(np.exp(logs[-4:])))
    padded = np.pad(risks, 1, constant_values=np.inf)
    dips = (risks <= padded[:-2]) & (risks <= padded[2:]) & (risks < 1.2 * risks.min())
    found = [
        minimize_scalar(
            lambda t, h=h: curve(h * np.exp([t]))[0],
            bounds=(-step, step),
            options={"xatol": 1e-4},
        )
        for h in np.exp(logs[dips])
    ]
    best = int(np.argmin([result.fun for result in found]))
    centre = logs[dips][best] + found[best].x
    # A minimum is too flat to place by comparing values; solve for a zero slope instead.
    offsets = np.arange(-2.0, 3.0)
    quartic = np.polyfit(offsets, curve(np.exp(centre + 1e-3 * offsets)), 4)
    shift = 0.0
    for _ in range(3):
        slope, bend = (float(np.polyval(np.polyder(quartic, k), shift)) for k in (1, 2))
        shift -= slope / bend if abs(slope) < bend else 0.0
    bandwidth = np.exp([centre + 1e-3 * shift])
    return Optimum(float(bandwidth[0]), float(curve(bandwidth)[0]))


def roughness(density: Any, derivative: float = 0) -> float:
    """Return the integral of the square of a derivative of the density, which may be infinite.

    The order need not be whole: this is 1/2π times the integral of ``|w|**(2 derivative) |φ|²``.
    Its square root is the constant L of `sobolev_bound` and `fourier_bound`. For a
    distribution known only by its pdf, a value that rounding hides is also given as infinite.

    Examples
    --------
    >>> from unmix import risk
    >>> round(risk.roughness(risk.marron_wand("gaussian"), 2), 6)  # 3/(8√π)
    0.211571
    """
    order = as_number(derivative, "derivative")
    if not 0 <= order <= 20:
        raise InputError(f"derivative must be between 0 and 20, not {order:g}.")
    if isinstance(density, NormalMixture) and order == int(order):
        return density.roughness(int(order))
    spectrum = as_spectrum(density)
    return float(spectrum.integral(lambda w, power: w ** (2 * order) * power))


def oracle_filter(density: Any, n: int, w: ArrayLike) -> Any:
    """Return the transform of the best kernel for a known density, n|φ|²/(1 + (n − 1)|φ|²).

    Examples
    --------
    >>> from unmix import risk
    >>> risk.oracle_filter(risk.marron_wand("gaussian"), 100, [0, 2, 4]).round(3)
    array([1.   , 0.651, 0.   ])
    """
    n, frequencies = as_whole(n, "n", 1), as_numbers(w, "w")
    require_finite(frequencies, "w")
    power = as_spectrum(density).power(np.abs(frequencies.ravel(), dtype=np.float64))
    return (n * power / (1 + (n - 1) * power)).reshape(frequencies.shape)[()]


def oracle_mise(density: Any, n: int) -> float:
    """Return the risk of `oracle_filter`: the floor for every kernel and fixed bandwidth.

    Examples
    --------
    >>> from unmix import risk
    >>> round(risk.oracle_mise(risk.marron_wand("gaussian"), 100), 6)
    0.003947
    """
    n = as_whole(n, "n", 1)
    floor = as_spectrum(density).integral(
        lambda _, power: power * (1 - power) / (1 + (n - 1) * power), under=1e-2 / n
    )
    return float(floor)
