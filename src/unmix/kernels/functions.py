"""Kernels from a user's own function."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Legendre, Polynomial

from unmix._checks import Floats, InputError, as_numbers, as_positive
from unmix.kernels.base import NEGLIGIBLE, ROUNDING, Kernel
from unmix.kernels.polynomials import Piecewise, PolynomialKernel
from unmix.numerics.piecewise.legendre import Series, TooRough
from unmix.numerics.quadrature import bisect, doublings

_PROBES = 2.0 ** np.arange(-40, 100, 0.125)


class FunctionKernel(Piecewise):
    """A function of u >= 0, scaled so that its even extension has integral 1."""

    _function: Callable[[Floats], Floats]
    _area: float

    def __init__(
        self,
        name: str,
        recipe: Any,
        function: Callable[[Floats], Floats],
        support: float | None,
        index: float | None = None,
    ) -> None:
        probes = _PROBES if support is None else support * _PROBES[_PROBES < 1]
        with np.errstate(all="ignore"):
            sizes = np.abs(function(probes))
        # A formula such as exp(u)/(1 + exp(u))² overflows far out, where it means 0.
        sizes[np.isnan(sizes) & (probes > 256)] = 0
        if not np.isfinite(sizes).all() or not sizes.any():
            raise InputError("kernel must give finite values, not all 0.")
        edges, support, decay = _extent(function, probes, sizes, support)
        try:
            pieces = Series.fit(function, edges, limit=1000)
        except TooRough:
            raise InputError(
                "kernel is not finite everywhere, or oscillates too far out to be integrated; "
                "give it a support, or use sinc or pinsker from unmix.kernels."
            ) from None
        area = 2 * pieces.total()
        if area <= 1e-6 * np.diff(pieces.edges) @ np.abs(pieces.series[:, 0]):
            raise InputError(f"kernel must have a positive integral, but has {area:.3g}.")
        last = np.flatnonzero(sizes > NEGLIGIBLE * sizes.max())[-1]
        self._set(
            name=name,
            _recipe=recipe,
            _function=function,
            _area=area,
            _power_law_from=min(edges[-1], 2.0**20 * probes[np.argmax(sizes * probes)]),
            pieces=Series(pieces.edges, pieces.series / area),
            support=support,
            reach=support if support < math.inf else float(probes[last + 1]),
            decay=decay,
            roughness=2 * pieces.total_square() / area**2,
        )
        values = self(np.linspace(pieces.edges[:-1], pieces.edges[1:], 65))
        self._set(goes_negative=bool(values.min() < -ROUNDING * values.max()))
        self._set(index=self._find_index() if index is None else index)

    def _find_index(self) -> float:
        power = 2
        while self.goes_negative and power < min(self.decay - 1, 40):
            if abs(self._even_moment(power)) > 1e-8 * self._absolute_moment(power):
                break
            power += 2
        return min(power, self.decay - 1)

    def _derivative(self, u: Floats, order: int) -> Floats:
        if order:
            return super()._derivative(u, order)
        end = self.pieces.edges[-1]
        return np.where(u <= end, self._function(np.minimum(u, end)) / self._area, 0.0)


def _extent(
    function: Callable[[Floats], Floats], probes: Floats, sizes: Floats, support: float | None
) -> tuple[Floats, float, float]:
    """Return first edges that cover a function's mass, its support and the power of its tail."""
    mass = sizes * probes
    bulk = probes[np.argmax(mass)]
    if support is not None:
        return doublings(2.0 ** math.ceil(math.log2(8 * bulk)), support), support, math.inf
    last = np.flatnonzero(mass > 1e-19 * mass.max())[-1]
    if last >= probes.size - 9:
        raise InputError(
            "kernel does not die away fast enough to be integrated; if it is meant to be 0 "
            "beyond ±1, pass unmix.kernels.custom(function, support=1)."
        )
    if not sizes[last + 1 :].any():
        end = float(bisect(lambda u: function(u) != 0, probes[[last]], probes[[last + 1]])[0])
        end = float(f"{end:.14g}")
        return _extent(function, probes, sizes, end)
    near, far = np.log2(sizes[[last - 16, last - 8]] / sizes[[last - 8, last]] + 1e-300)
    decay = round(float(far), 3) if abs(far - near) < 0.01 * far else math.inf
    return doublings(2.0 ** round(math.log2(bulk)), probes[last + 1]), math.inf, decay


def custom(function: Callable[[Any], Any], *, support: float | None = None) -> Kernel:
    """Make a kernel of your own function. Its transform, order and moments are worked out.

    Parameters
    ----------
    function : callable
        An even, bounded function of an array. It is scaled to integral 1.
    support : float, optional
        Take the function as 0 beyond this distance from 0. By default it is found.

    Examples
    --------
    >>> import numpy as np
    >>> from unmix.kernels import custom
    >>> cosine = custom(lambda u: np.cos(np.pi * u / 2), support=1)
    >>> round(cosine.roughness * 16 / np.pi**2, 9), cosine.order
    (1.0, 1)
    """
    support = None if support is None else as_positive(support, "support")

    def values(u: Floats) -> Floats:
        try:
            answer = function(u)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"kernel must be a function of one NumPy array, but calling it raised {error!r}; "
                "write it with NumPy, or wrap it in numpy.vectorize(..., otypes=[float])."
            ) from error
        array = as_numbers(answer, "What kernel returns")
        if array.shape not in (u.shape, ()):
            raise InputError("kernel must return one value for each value that it is given.")
        return np.broadcast_to(array, u.shape).astype(np.float64)

    recipe = _custom, (function, support)
    kernel = FunctionKernel("custom", recipe, values, support)
    u = np.linspace(kernel.pieces.edges[:-1], kernel.pieces.edges[1:], 11)[1:-1].ravel()
    right = values(u)
    if not np.abs(right - values(-u)).max() <= 1e-9 * np.abs(right).max():
        raise InputError("kernel must be even, the same at −u as at u; apply it to abs(u).")
    series = kernel.pieces.series
    degree = np.flatnonzero(np.abs(series[0]) > 1e-13 * np.abs(series[0]).max())[-1]
    if len(series) > 1 or degree > 9:
        return kernel
    end = kernel.pieces.edges[-1]
    powers = Legendre(series[0, : degree + 1], [0, end]).convert(kind=Polynomial).coef
    sizes = np.abs(powers) * end ** np.arange(powers.size)
    powers[sizes < 1e-10 * sizes.max()] = 0
    # Dropping what looked like rounding must leave the function as it was.
    if np.abs(Polynomial(powers)(u) - kernel(u)).max() > 1e-9 * np.abs(kernel(u)).max():
        return kernel
    return PolynomialKernel("custom", recipe, Polynomial(powers), int(kernel.index), end)


def _custom(function: Callable[[Any], Any], support: float | None) -> Kernel:
    return custom(function, support=support)
