"""Bounds on the risk over classes of smooth densities."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmix._checks import InputError, as_positive, as_whole
from unmix._result import Result
from unmix.kernels import Kernel, as_kernel
from unmix.risk.exact import Optimum, as_bandwidths


@dataclass(frozen=True, repr=False)
class Bound(Result):
    """A risk of at most ``bias_constant**2 * h**(2 * beta) + variance_constant / (n * h)``.

    Call it with n and h for its value.

    Examples
    --------
    >>> from unmix import risk
    >>> bound = risk.fourier_bound("sinc", beta=2, constant=0.5)
    >>> print(bound(100, 0.5).round(5), bound.rate)
    0.02199 -0.8
    >>> bound.best(100)
    Optimum(bandwidth=0.3166..., risk=0.01256...)
    """

    name: str
    beta: float
    variance_constant: float
    bias_constant: float

    def __call__(self, n: int, bandwidth: ArrayLike) -> Any:
        """Return the bound for n rows at each bandwidth."""
        n, h = as_whole(n, "n", 1), as_bandwidths(bandwidth)
        return (self.bias_constant * h**self.beta) ** 2 + self.variance_constant / (n * h)

    def best(self, n: int) -> Optimum:
        """Return the bandwidth at which the bound for n rows is least, and that bound."""
        balance = self.variance_constant / (2 * self.beta * as_whole(n, "n", 1))
        bandwidth = (math.sqrt(balance) / self.bias_constant) ** (2 / (2 * self.beta + 1))
        return Optimum(bandwidth, float(self(n, bandwidth)))

    @property
    def rate(self) -> float:
        """The power of n with which the best bound falls: the minimax rate."""
        return -2 * self.beta / (2 * self.beta + 1)

    def table(self) -> dict[str, Any]:
        """Return the best bandwidth and the bound for 10 to 10⁷ rows."""
        sizes = 10 ** np.arange(1, 8)
        bandwidths, risks = np.transpose([self.best(n) for n in sizes.tolist()])
        return {"n": sizes, "bandwidth": bandwidths, "bound": risks}

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.bias_constant**2:.4g} h^{2 * self.beta:g} + "
            f"{self.variance_constant:.4g}/(nh).\n"
            f"At its best bandwidth it falls as n^{self.rate:.3g}."
        )


def _taylor_constant(kernel: Kernel, beta: float, constant: float) -> float:
    """Return L/l! times the integral of |u|^β |K|, for the largest whole l below β."""
    order = math.ceil(beta) - 1
    if kernel.order < order:
        raise InputError(
            f"beta={beta:g} needs a kernel of order {order}, but {kernel.name} has order "
            f"{kernel.order}; lower beta, or use unmix.kernels.legendre({order})."
        )
    moment = kernel.absolute_moment(beta)
    if moment == math.inf:
        raise InputError(
            f"kernel {kernel.name} has tails too long for beta={beta:g}; use fourier_bound."
        )
    return as_positive(constant, "constant") * moment / math.factorial(order)


def holder_bound(kernel: Any, beta: float, constant: float, *, peak: float | None = None) -> Bound:
    """Bound the mean squared error at any point, over a Hölder class.

    Parameters
    ----------
    kernel : str, Kernel or callable
        Of order at least l, the largest whole number below `beta`.
    beta, constant : float
        The l-th derivative changes by at most ``constant * |t|**(beta - l)`` over a distance t.
    peak : float, optional
        An upper limit on the density. By default, one that holds for the whole class.

    Examples
    --------
    >>> from unmix import risk
    >>> print(risk.holder_bound("epanechnikov", beta=2, constant=0.4, peak=0.4))
    Hölder bound on MSE: 0.0064 h^4 + 0.24/(nh).
    At its best bandwidth it falls as n^-0.8.
    """
    kernel, beta = as_kernel(kernel), as_positive(beta, "beta")
    bias = _taylor_constant(kernel, beta, constant)
    if peak is None:
        # For every h, f is within bias h^β of the estimate's mean, which is at most max|K|/h.
        u = np.linspace(0, min(kernel.reach, 16 / kernel.half_frequency), 4097)
        height = float(np.abs(kernel(u)).max())
        peak = (1 + 1 / beta) * height / (height / (beta * bias)) ** (1 / (beta + 1))
    return Bound("Hölder bound on MSE", beta, kernel.roughness * as_positive(peak, "peak"), bias)


def nikolski_bound(kernel: Any, beta: float, constant: float) -> Bound:
    """Bound the MISE over a Nikol'ski class.

    As `holder_bound`, with the change of the derivative measured in the L2 norm.

    Examples
    --------
    >>> from unmix import risk
    >>> round(risk.nikolski_bound("rectangular", beta=0.5, constant=1.5).best(100).risk, 4)
    0.1414
    """
    kernel, beta = as_kernel(kernel), as_positive(beta, "beta")
    bias = _taylor_constant(kernel, beta, constant)
    return Bound("Nikol'ski bound on MISE", beta, kernel.roughness, bias)


def sobolev_bound(kernel: Any, beta: int, constant: float) -> Bound:
    """Bound the MISE over densities whose derivative of whole order `beta` has norm <= `constant`.

    Examples
    --------
    >>> from unmix import risk
    >>> constant = risk.roughness(risk.marron_wand("gaussian"), 2) ** 0.5
    >>> round(risk.sobolev_bound("epanechnikov", 2, constant).best(100).risk, 4)
    0.0106
    """
    kernel, beta = as_kernel(kernel), as_whole(beta, "beta", 1)
    bias = _taylor_constant(kernel, beta, constant)
    return Bound("Sobolev bound on MISE", beta, kernel.roughness, bias)


def fourier_bound(kernel: Any, beta: float, constant: float) -> Bound:
    """Bound the MISE over densities with ``roughness(density, beta) <= constant**2``.

    Any `beta` up to the kernel's `index` will do: 2 for a non-negative kernel, 4 for Silverman's,
    no limit for sinc. The bias constant is `constant` times the largest |1 − K̂(w)|/|w|^β.

    Examples
    --------
    >>> from unmix import risk
    >>> round(risk.fourier_bound("gaussian", beta=2, constant=1).bias_constant, 6)
    0.5
    """
    kernel, beta = as_kernel(kernel), as_positive(beta, "beta")
    if beta > kernel.index:
        raise InputError(
            f"beta must be at most {kernel.index:g} for the {kernel.name} kernel, not {beta:g}; "
            "sinc allows any beta."
        )
    bias = _transform_constant(kernel, beta) * as_positive(constant, "constant")
    return Bound("Fourier bound on MISE", beta, kernel.roughness, bias)


def _transform_constant(kernel: Kernel, beta: float) -> float:
    """Return the supremum of |1 − K̂(w)|/|w|^β."""
    if kernel.powers is not None:
        return 1.0
    # Nearer 0 than this, 1 − K̂ is lost in rounding and its leading term stands in for it.
    finite = kernel.index < math.inf
    low = (1e-7 / kernel.departure) ** (1 / kernel.index) if finite else kernel.half_frequency / 64
    largest = kernel.departure * low ** (kernel.index - beta) if finite else 0.0
    w = np.geomspace(low, 128 * kernel.half_frequency, 2049)
    for _ in range(4):
        ratios = np.abs(1 - kernel.transform(w)) * w**-beta
        at = int(np.argmax(ratios))
        largest = max(largest, float(ratios[at]))
        w = np.linspace(w[max(at - 1, 0)], w[min(at + 1, w.size - 1)], 65)
    return largest
