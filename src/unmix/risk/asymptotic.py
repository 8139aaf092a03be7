"""Asymptotic risk, the pseudo-estimator that minimises it, and an estimator that beats it."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from unmix import density as densities
from unmix._checks import InputError, as_positive, as_vector, as_whole
from unmix.kernels import Kernel, as_kernel, gegenbauer
from unmix.risk.bounds import Bound
from unmix.risk.exact import Optimum, roughness

if TYPE_CHECKING:
    from unmix.density import Density


def _expansion(density: Any, kernel: Kernel) -> Bound:
    if not 0 < kernel.variance < math.inf:
        raise InputError(
            f"kernel must have order 1 and a finite variance, unlike {kernel.name}; "
            "mise gives the exact risk of any kernel."
        )
    curvature = as_positive(density, "density") if isinstance(density, Real) else None
    curvature = curvature or roughness(density, 2)
    if curvature == math.inf:
        raise InputError("density has no square-integrable second derivative; use mise.")
    return Bound("Asymptotic MISE", 2, kernel.roughness, kernel.variance * math.sqrt(curvature) / 2)


def amise(density: Any, n: int, bandwidth: ArrayLike, kernel: Any = "gaussian") -> Any:
    """Return the asymptotic MISE, R(K)/(nh) + h⁴ S² R(f″)/4, where S is the kernel's variance.

    Parameters
    ----------
    density : NormalMixture, frozen scipy.stats distribution, callable or float
        As in `mise`, or the number R(f″) itself.
    n : int
        The number of rows.
    bandwidth : float or array_like
    kernel : str, Kernel or callable
        Of order 1.

    Examples
    --------
    >>> from unmix import risk
    >>> print(risk.amise(risk.marron_wand("gaussian"), 100, 0.5).round(6))
    0.008948
    """
    return _expansion(density, as_kernel(kernel))(n, bandwidth)


def best_amise(density: Any, n: int, kernel: Any = "gaussian") -> Optimum:
    """Return the bandwidth of least `amise`, and that risk. Takes the same arguments.

    Examples
    --------
    >>> from unmix import risk
    >>> risk.best_amise(risk.marron_wand("gaussian"), 100, "epanechnikov")
    Optimum(bandwidth=0.933527..., risk=0.008034...)
    """
    return _expansion(density, as_kernel(kernel)).best(n)


def pseudo_estimator(sample: ArrayLike, density: Any, kernel: Any = "epanechnikov") -> Density:
    """Estimate with the bandwidth of `best_amise`, which needs the unknown density.

    With the default kernel, no non-negative kernel has a lower asymptotic risk.

    Examples
    --------
    >>> from unmix import risk
    >>> normal = risk.marron_wand("gaussian")
    >>> round(risk.pseudo_estimator(normal.rvs(100, rng=0), normal).bandwidth, 4)
    0.9335
    """
    values, kernel = as_vector(sample, "sample"), as_kernel(kernel)
    bandwidth = best_amise(density, values.size, kernel).bandwidth
    return densities.kde(values, kernel=kernel, bandwidth=bandwidth)


def superefficient_bandwidth(n: int, epsilon: float, kernel: Any = None) -> float:
    """Return R(K) n^(−1/5)/ε, with which n^(4/5) MISE ends up at most ε.

    This needs no knowledge of the density, and for a small ε it beats `pseudo_estimator`. The
    limit holds for each fixed density with finite R(f″), not uniformly, and may be slow to come.

    Parameters
    ----------
    n : int
        The number of rows.
    epsilon : float
        The limit to reach, in the units of a density.
    kernel : str, Kernel or callable, optional
        Of order 2 or more. By default ``gegenbauer(2)``.

    Examples
    --------
    >>> from unmix import risk
    >>> normal, n = risk.marron_wand("gaussian"), 10**8
    >>> h = risk.superefficient_bandwidth(n, 0.1, "silverman")
    >>> print(risk.mise(normal, n, h, "silverman") < risk.best_amise(normal, n).risk / 3)
    True
    """
    n, epsilon = as_whole(n, "n", 1), as_positive(epsilon, "epsilon")
    return _higher_order(kernel).roughness * n**-0.2 / epsilon


def superefficient_estimator(sample: ArrayLike, epsilon: float, kernel: Any = None) -> Density:
    """Estimate with `superefficient_bandwidth`. The limit holds for the positive part too.

    Examples
    --------
    >>> from unmix import risk
    >>> sample = risk.marron_wand("gaussian").rvs(100, rng=0)
    >>> round(risk.superefficient_estimator(sample, 0.25).bandwidth, 4)
    1.9905
    """
    values, kernel = as_vector(sample, "sample"), _higher_order(kernel)
    bandwidth = superefficient_bandwidth(values.size, epsilon, kernel)
    return densities.kde(values, kernel=kernel, bandwidth=bandwidth)


def _higher_order(kernel: Any) -> Kernel:
    chosen = gegenbauer(2) if kernel is None else as_kernel(kernel)
    if chosen.order < 2:
        raise InputError(f"kernel must have order 2 or more, as silverman has; not {chosen.name}.")
    return chosen
