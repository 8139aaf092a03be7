"""Normal mixtures: densities whose risk is known exactly."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmix._checks import Floats, InputError, Seed, as_numbers, as_vector, as_weights, as_whole
from unmix._result import printable
from unmix.kernels import gaussian
from unmix.numerics.quadrature import bisect


@dataclass(frozen=True, init=False, eq=False, repr=False)
class NormalMixture:
    """A weighted sum of normal densities.

    Parameters
    ----------
    weights : array_like
        Relative weights of the components.
    means, sds : array_like
        Their means and standard deviations.
    name : str, optional
        What to call the mixture in summaries.

    Examples
    --------
    >>> from unmix.risk import NormalMixture
    >>> humps = NormalMixture([1, 1], [-1, 1], [0.5, 0.5])
    >>> humps.pdf([0, 1]).round(4), humps.rvs(3, rng=0).shape
    (array([0.108 , 0.3991]), (3,))
    """

    weights: Floats
    means: Floats
    sds: Floats
    name: str

    def __init__(
        self, weights: ArrayLike, means: ArrayLike, sds: ArrayLike, *, name: str = "normal mixture"
    ) -> None:
        shares, centres, spreads = (
            as_vector(np.atleast_1d(as_numbers(values, label)), label)
            for values, label in ((weights, "weights"), (means, "means"), (sds, "sds"))
        )
        if not shares.size == centres.size == spreads.size:
            raise InputError(
                "weights, means and sds must be equally long, but have "
                f"{shares.size}, {centres.size} and {spreads.size} values."
            )
        if spreads.min() <= 0:
            raise InputError(f"sds must be above 0, not {spreads.min():g}.")
        shares = as_weights(shares, shares.size) / shares.sum()
        for label, values in (("weights", shares), ("means", centres), ("sds", spreads)):
            self.__dict__[label] = kept = values[shares > 0]
            kept.flags.writeable = False
        self.__dict__["name"] = name

    def __repr__(self) -> str:
        return f"<{printable(self.name)}: {self.weights.size} normal component(s)>"

    def _scores(self, x: ArrayLike) -> Floats:
        return (as_numbers(x, "x")[..., None] - self.means) / self.sds

    def pdf(self, x: ArrayLike) -> Any:
        """Return the density."""
        return gaussian(self._scores(x)) @ (self.weights / self.sds)

    def logpdf(self, x: ArrayLike) -> Any:
        """Return the logarithm of the density."""
        heights = np.log(self.weights / self.sds / math.sqrt(2 * math.pi))
        return np.logaddexp.reduce(heights - self._scores(x) ** 2 / 2, axis=-1)

    def cdf(self, x: ArrayLike) -> Any:
        """Return the probability of a value up to x."""
        return gaussian.cdf(self._scores(x)) @ self.weights

    def ppf(self, q: ArrayLike) -> Any:
        """Return quantiles; NaN outside [0, 1]."""
        from scipy.special import ndtri

        levels = as_numbers(q, "q")
        each = self.means + self.sds * ndtri(levels)[..., None]
        return bisect(lambda x: self.cdf(x) <= levels, each.min(axis=-1), each.max(axis=-1))[()]

    def rvs(self, size: int = 1, *, rng: Seed = None) -> Floats:
        """Draw a sample."""
        size, generator = as_whole(size, "size"), np.random.default_rng(rng)
        which = np.searchsorted(np.cumsum(self.weights[:-1]), generator.random(size))
        return self.means[which] + self.sds[which] * generator.standard_normal(size)

    def mean(self) -> float:
        """Return the mean."""
        return float(self.weights @ self.means)

    def std(self) -> float:
        """Return the standard deviation."""
        return math.sqrt(self.weights @ (self.sds**2 + (self.means - self.mean()) ** 2))

    def characteristic(self, w: ArrayLike) -> Any:
        """Return the characteristic function, the mean of exp(iwX)."""
        column = as_numbers(w, "w")[..., None]
        return np.exp(1j * column * self.means - (column * self.sds) ** 2 / 2) @ self.weights

    def roughness(self, derivative: int = 0) -> float:
        """Return the integral of the square of a derivative of the density."""
        order = 2 * as_whole(derivative, "derivative")
        spread = np.hypot(self.sds[:, None], self.sds)
        pairs = gaussian.derivative((self.means[:, None] - self.means) / spread, order)
        return abs(float(self.weights @ (pairs / spread ** (order + 1)) @ self.weights))

    def _overlaps(self, blur: Floats) -> Floats:
        """Integrate the density times its copy smoothed by a normal of each variance."""
        variance = (self.sds[:, None] ** 2 + self.sds**2).ravel() + blur[:, None]
        gaps = ((self.means[:, None] - self.means) ** 2).ravel()
        pairs = np.exp(-0.5 * gaps / variance) / np.sqrt(2 * math.pi * variance)
        return pairs @ np.outer(self.weights, self.weights).ravel()


# Rows of weight, mean and standard deviation.
_MARRON_WAND: dict[str, list[tuple[float, float, float]]] = {
    "gaussian": [(1, 0, 1)],
    "skewed_unimodal": [(1, 0, 1), (1, 1 / 2, 2 / 3), (3, 13 / 12, 5 / 9)],
    "strongly_skewed": [(1, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)],
    "kurtotic_unimodal": [(2, 0, 1), (1, 0, 0.1)],
    "outlier": [(1, 0, 1), (9, 0, 0.1)],
    "bimodal": [(1, -1, 2 / 3), (1, 1, 2 / 3)],
    "separated_bimodal": [(1, -1.5, 0.5), (1, 1.5, 0.5)],
    "skewed_bimodal": [(3, 0, 1), (1, 1.5, 1 / 3)],
    "trimodal": [(9, -1.2, 0.6), (9, 1.2, 0.6), (2, 0, 0.25)],
    "claw": [(5, 0, 1), *((1, k / 2 - 1, 0.1) for k in range(5))],
    "double_claw": [
        *((0.49, mean, 2 / 3) for mean in (-1, 1)),
        *((1 / 350, k / 2, 0.01) for k in range(-3, 4)),
    ],
    "asymmetric_claw": [
        (1 / 2, 0, 1),
        *((2 ** (1 - k) / 31, k + 0.5, 2**-k / 10) for k in range(-2, 3)),
    ],
    "asymmetric_double_claw": [
        *((0.46, mean, 2 / 3) for mean in (-1, 1)),
        *((1 / 300, -k / 2, 0.01) for k in (3, 2, 1)),
        *((7 / 300, k / 2, 0.07) for k in (1, 2, 3)),
    ],
    "smooth_comb": [(2 ** (5 - k), (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)],
    "discrete_comb": [
        *((6, (12 * k - 15) / 7, 2 / 7) for k in range(3)),
        *((1, 2 * k / 7, 1 / 21) for k in (8, 9, 10)),
    ],
}


def marron_wand(which: int | str) -> NormalMixture:
    """Return one of the 15 test densities of Marron and Wand (1992).

    Parameters
    ----------
    which : int or str
        Its number, from 1 to 15, or its name.

    Examples
    --------
    >>> from unmix.risk import marron_wand
    >>> marron_wand(10)
    <claw: 6 normal component(s)>
    """
    for number, (name, rows) in enumerate(_MARRON_WAND.items(), 1):
        if isinstance(which, int | np.integer | str) and which in (number, name):
            weights, means, sds = np.transpose(rows)
            return NormalMixture(weights, means, sds, name=name)
    raise InputError(f"which must be 1 to 15 or one of {', '.join(_MARRON_WAND)}; not {which!r}.")
