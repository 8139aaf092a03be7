"""The kernel that improves on an inadmissible one."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from unmix._checks import Floats
from unmix.kernels.base import ROUNDING, Kernel
from unmix.numerics.piecewise.legendre import Series
from unmix.numerics.quadrature import bisect


class Clipped(Kernel):
    """The kernel whose transform is its parent's, clipped to [0, 1] and cut at `band_limit`."""

    goes_negative = True
    inadmissible = False
    decay = 2  # from the corners of the transform
    parent: Kernel
    corners: Floats

    def __init__(self, parent: Kernel) -> None:
        limit = max(128 * parent.half_frequency, 256 / parent.support)
        w = np.linspace(0, limit, 8193)
        values = parent.transform(w)
        sides = (values > 1 + ROUNDING).astype(int) - (values < -ROUNDING)
        at = np.flatnonzero(np.diff(sides))
        level, side = (sides[at] + sides[at + 1] > 0) * 1.0, np.sign(sides[at + 1] - sides[at])
        corners = bisect(lambda w: side * (parent.transform(w) - level) < 0, w[at], w[at + 1])
        # A transform that starts by rising above 1 is flat once clipped.
        rises = sides.any() and values[np.argmax(np.abs(values - 1) > ROUNDING)] > 1
        self._set(
            name=f"clipped {parent.name}",
            _recipe=(Kernel.clipped, (parent,)),
            parent=parent,
            corners=np.unique(np.concatenate([[0, limit], corners])),
            band_limit=limit,
            index=math.inf if rises else parent.index,
            variance=0.0 if rises else parent.variance,
            departure=0.0 if rises else parent.departure,
            half_frequency=parent.half_frequency,
        )
        self._set(roughness=self._spectrum.total_square() / math.pi)

    def _fit(self, function: Callable[[Floats], Floats]) -> Series:
        return Series.fit(function, self.corners, terms=14, tolerance=1e-12)

    @cached_property
    def _spectrum(self) -> Series:
        return self._fit(self._transform)

    @cached_property
    def _squared(self) -> Series:
        return self._fit(lambda w: self._transform(w) ** 2)

    def _transform(self, w: Floats) -> Floats:
        return np.clip(self.parent._transform(w), 0, 1) * (w <= self.band_limit)

    def _derivative(self, u: Floats, order: int) -> Floats:
        pieces = self._fit(lambda w: w**order * self._transform(w)) if order else self._spectrum
        return (1j**order * pieces.waves(u)).real / math.pi

    def _convolution(self, u: Floats) -> Floats:
        return self._squared.waves(u).real / math.pi

    def _tail(self, u: Floats) -> Floats:
        from scipy.special import sici

        # 1/w is taken out, and integrated against sin(uw) in closed form.
        return 0.5 - (sici(self.band_limit * u)[0] + self._over_w.waves(u).imag) / math.pi

    @cached_property
    def _over_w(self) -> Series:
        return self._fit(lambda w: (self._transform(w) - 1) / w)
