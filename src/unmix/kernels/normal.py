"""The Gaussian kernel."""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix.kernels.base import NEGLIGIBLE, Kernel


class Gaussian(Kernel):
    """K(u) = exp(−u²/2)/√(2π), with transform exp(−w²/2)."""

    name = _recipe = "gaussian"
    roughness = 1 / (2 * math.sqrt(math.pi))
    index = 2
    variance = scale = 1.0
    goes_negative = inadmissible = False
    reach = math.sqrt(-2 * math.log(NEGLIGIBLE))
    half_frequency = math.sqrt(2 * math.log(2))

    def _derivative(self, u: Floats, order: int) -> Floats:
        values = self._transform(u) / math.sqrt(2 * math.pi)
        before: Floats | float = 0.0
        for k in range(order):
            before, values = values, -u * values - k * before
        return values

    def _transform(self, w: Floats) -> Floats:
        return np.exp(-0.5 * w * w)

    def _convolution(self, u: Floats) -> Floats:
        return self.roughness * np.exp(-0.25 * u * u)

    def _tail(self, u: Floats) -> Floats:
        from scipy.special import ndtr

        return ndtr(-u)

    def _even_moment(self, power: int) -> float:
        return math.prod(range(1, power, 2), start=1.0)

    def _absolute_moment(self, power: float) -> float:
        return 2 ** (power / 2) * math.gamma((power + 1) / 2) / math.sqrt(math.pi)
