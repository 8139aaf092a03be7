"""Bias, variance and mean squared error at each point."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmix._checks import Floats, as_numbers, as_positive, as_vector, as_whole
from unmix._result import Result
from unmix.kernels import Kernel, as_kernel, gaussian
from unmix.numerics.piecewise.legendre import Series
from unmix.numerics.quadrature import doublings
from unmix.risk.mixtures import NormalMixture
from unmix.risk.truth import landmarks, refusing_rough


@dataclass(frozen=True, eq=False, repr=False)
class PointwiseRisk(Result):
    """The error of the signed estimate at the points `x`, as `pointwise` returns it.

    Attributes
    ----------
    x, truth, mean, variance, bias, mse : ndarray
        The points, the density there, and the estimate's mean, variance, bias and MSE.
    """

    x: Floats
    truth: Floats
    mean: Floats
    variance: Floats

    @property
    def bias(self) -> Floats:
        """The mean of the estimate minus the truth."""
        return self.mean - self.truth

    @property
    def mse(self) -> Floats:
        """The squared bias plus the variance."""
        return self.bias**2 + self.variance

    def table(self) -> dict[str, Any]:
        """Return one row a point."""
        names = ("x", "truth", "mean", "bias", "variance", "mse")
        return {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        at = int(np.argmax(self.mse))
        return (
            f"The mean squared error is largest at x = {self.x[at]:.4g}: {self.mse[at]:.4g}, "
            f"from a bias of {self.bias[at]:.4g} and a variance of {self.variance[at]:.4g}."
        )


def pointwise(
    density: Any, x: ArrayLike, n: int, bandwidth: float, kernel: Any = "gaussian"
) -> PointwiseRisk:
    """Return the exact bias, variance and MSE of the signed kernel estimate at each point.

    Parameters
    ----------
    density : NormalMixture or frozen scipy.stats distribution
        The truth.
    x : float or array_like
        The points.
    n : int
        The number of rows.
    bandwidth : float
    kernel : str, Kernel or callable

    Examples
    --------
    >>> from unmix import risk
    >>> risk.pointwise(risk.marron_wand("gaussian"), [0, 2], 100, 0.5).bias.round(4)
    array([-0.0421,  0.0181])
    """
    points = as_vector(np.atleast_1d(as_numbers(x, "x")), "x").copy()
    n, h, kernel = as_whole(n, "n", 1), as_positive(bandwidth, "bandwidth"), as_kernel(kernel)
    if kernel is gaussian and isinstance(density, NormalMixture):
        mean, square = (
            NormalMixture(density.weights, density.means, np.hypot(density.sds, blur)).pdf(points)
            for blur in (h, h / math.sqrt(2))
        )
        square *= kernel.roughness
    else:
        marks = landmarks(density)
        with refusing_rough():
            mean, square = np.transpose([_smooth(density, marks, t, h, kernel) for t in points])
    return PointwiseRisk(points, density.pdf(points), mean, (square / h - mean**2) / n)


def _smooth(density: Any, marks: Floats, x: float, h: float, kernel: Kernel) -> list[float]:
    """Integrate K(u) f(x + uh) and K(u)² f(x + uh)."""
    marks = (marks - x) / h
    low, high = max(marks[0], -2 * kernel.reach), min(marks[-1], 2 * kernel.reach)
    low, high = max(low, -kernel.support), min(high, kernel.support)
    if low >= high:
        return [0.0, 0.0]
    steps = doublings(1 / kernel.half_frequency, max(-low, high))
    edges = np.unique(np.clip(np.concatenate([marks, steps, -steps]), low, high))

    def integral(power: int) -> float:
        def integrand(u: Floats) -> Floats:
            return kernel(u) ** power * density.pdf(x + u * h)

        size = 1e-6 / (h * (marks[-1] - marks[0]))
        return Series.fit(integrand, edges, tolerance=1e-12, beside=size, limit=200_000).total()

    return [integral(1), integral(2)]
