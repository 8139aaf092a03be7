"""`kde`: check the request, choose the bandwidth, and put the estimate together."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from unmix._checks import InputError, as_number, as_numbers, as_positive, plural
from unmix.density.cells import power_of_two
from unmix.density.curve import Curve
from unmix.density.fitted import Density
from unmix.density.periodic import periodic_sum, wrap
from unmix.density.rows import Rows, Source
from unmix.density.summary import Summarised, Summary
from unmix.density.sums import kernel_sum
from unmix.kernels import Kernel, as_kernel, gaussian

_LINE = (-math.inf, math.inf)
_MOST_MAPPED_ROWS = 2**26  # a longer memory-mapped column is summarised instead of copied


def kde(
    x: Any,
    *,
    kernel: Any = "gaussian",
    bandwidth: Any = "auto",
    weights: Any = None,
    counts: Any = None,
    bounds: Any = None,
    periodic: bool = False,
    adaptive: bool = False,
) -> Density:
    """Estimate a probability density from a sample.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, d), or Summary
        One row an observation: a list, an array (memory-mapped too), or a pandas or Polars object.
    kernel : str, Kernel or callable
        "gaussian", "rectangular", "triangular", "epanechnikov", "biweight", "silverman", "sinc",
        a kernel from `unmix.kernels`, or an even function of your own.
    bandwidth : float, str or Like
        The h in ``sum(K((x - t) / h)) / (n * h)``; or a rule: "auto", "cv", "sj", "isj", "scott"
        or "silverman"; or what another library means, from `unmix.density.like`. With several
        columns, also one number a column or the covariance matrix of a Gaussian kernel.
    weights : array_like of shape (n,), optional
        The relative importance of each row. Rescaling them changes nothing.
    counts : array_like of shape (n,), optional
        How many times each row occurs.
    bounds : (low, high), optional
        Where the data must lie, with None on an open side; one pair a column. The estimate is
        corrected near a bound and has no mass beyond it.
    periodic : bool
        Join the two bounds, as for angles or hours. Values outside them are wrapped.
    adaptive : bool
        Let the smoothing vary with place. Needs the Gaussian kernel.

    Returns
    -------
    Density

    Raises
    ------
    InputError
        If the request cannot be met. The message says why.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> waits = np.random.default_rng(0).exponential(size=10_000)
    >>> d = unmix.kde(waits, bounds=(0, None))
    >>> d.pdf([-1, 0, 1]).round(1)
    array([0. , 1. , 0.4])
    >>> xs, ys = d.grid(2048)
    """
    source: Source
    if isinstance(x, Summary):
        if weights is not None or counts is not None:
            raise InputError("weights and counts cannot be put on a Summary; pass them to its add.")
        source = Summarised(x)
    else:
        array = as_numbers(x, "x")
        if array.ndim == 2 and array.shape[1] > 1:
            from unmix.density.multi import fit_joint

            return fit_joint(
                array,
                kernel=kernel,
                bandwidth=bandwidth,
                weights=weights,
                counts=counts,
                bounds=bounds,
                periodic=periodic,
                adaptive=adaptive,
            )
        if isinstance(x, np.memmap) and x.size > _MOST_MAPPED_ROWS and _copies(kernel, periodic):
            source = Summarised(Summary(array, weights=weights, counts=counts))
        else:
            source = Rows(array, weights, counts)
    limits = _LINE if bounds is None else _as_bounds(bounds)
    flags = _as_flag(periodic, "periodic"), _as_flag(adaptive, "adaptive")
    return _fit(source, as_kernel(kernel), bandwidth, limits, *flags)


def _fit(
    source: Source,
    kernel: Kernel,
    bandwidth: Any,
    bounds: tuple[float, float],
    periodic: bool,
    adaptive: bool,
) -> Density:
    if adaptive and kernel is not gaussian:
        raise InputError(
            f"adaptive needs the Gaussian kernel, not {kernel.name}; drop one of them."
        )
    if periodic or bounds != _LINE:
        source = _within(source, bounds, periodic)
    points, atoms = None, ()
    if isinstance(bandwidth, str):
        bandwidth = (
            1.06 * float(source.subsample().std()) * source.effective_size**-0.2 * kernel.scale
        )
    h = as_positive(bandwidth, "bandwidth")
    if not 1e-300 < h < 1e300:
        raise InputError(f"bandwidth must be between 1e-300 and 1e300, not {h:g}; rescale x.")
    source.require_resolution(h / kernel.scale)
    # The plain Gaussian sum works in cells throughout, and loses no digits far from 0.
    plain = kernel is gaussian and bounds == _LINE and not adaptive
    origin = 0.0 if plain else _origin(source, h / kernel.scale)
    support = bounds[0] - origin, bounds[1] - origin
    curve: Curve
    if adaptive:
        from unmix.density.adaptive import fit_adaptive

        if origin or points is None:
            points = points_for(source.moved(lambda x: x - origin) if origin else source, h)
        curve = fit_adaptive(points, h, bounds=support, periodic=periodic)
    else:
        curve = kernel_sum(source, kernel, h, origin)
        if periodic:
            curve = periodic_sum(curve, kernel, h, support)
        elif bounds != _LINE:
            from unmix.density.bounded import BoundedSum

            curve = BoundedSum(curve, kernel, h, support)
    sizes = source.rows, source.effective_size
    hidden = curve, origin, source.weighing()
    return Density(h, kernel, *sizes, bounds, periodic, adaptive, atoms, *hidden)


def _copies(kernel: Any, periodic: bool) -> bool:
    """Tell whether the estimate may need a copy of the rows."""
    return bool(periodic) or (
        as_kernel(kernel) is not gaussian and as_kernel(kernel).band_limit == math.inf
    )


def _origin(source: Source, h: float) -> float:
    """Return 0, or a round number amid data so far from 0 that floats there are coarse."""
    sample = source.subsample()
    middle, unit = float(sample[sample.size // 2]), power_of_two(h)
    return middle - math.fmod(middle, unit) if abs(middle) > 2**16 * h else 0.0


def _within(source: Source, bounds: tuple[float, float], periodic: bool) -> Source:
    """Wrap periodic data into the bounds, and refuse any other data outside them."""
    if periodic and math.isinf(bounds[1] - bounds[0]):
        raise InputError("periodic needs both bounds, such as bounds=(0, 360) for degrees.")
    low, high = source.extent
    if bounds[0] <= low and high <= bounds[1]:
        return source
    if periodic:
        return source.moved(lambda x: wrap(x, bounds))
    exact = source.exact()
    outside = "values"
    if exact is not None:
        values = np.asarray(exact[0], np.float64)
        outside = plural(np.count_nonzero((values < bounds[0]) | (values > bounds[1])), "value")
    raise InputError(
        f"x holds {outside} outside bounds {bounds}: it runs from {low!r} to {high!r}. "
        "Widen the bounds or remove those rows."
    )


def _as_bounds(bounds: Any) -> tuple[float, float]:
    ends = np.asarray(bounds, dtype=object)
    if ends.shape not in ((2,), (1, 2)):
        raise InputError(f"bounds must be (low, high), with None on an open side, not {bounds!r}.")
    low, high = (
        side if end is None or end == side else as_number(end, "Each of bounds")
        for end, side in zip(ends.ravel(), _LINE, strict=True)
    )
    if low >= high:
        raise InputError(f"bounds must have low below high, not ({low:g}, {high:g}).")
    return low, high


def _as_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
