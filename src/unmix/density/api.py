"""`kde`: check the request, choose the bandwidth, and put the estimate together."""

from __future__ import annotations

import math
from typing import Any, cast

import numpy as np

from unmix._checks import InputError, as_numbers, as_positive
from unmix._chunks import Stream, is_lazy
from unmix.density.bandwidth import Atom, Like
from unmix.density.cells import power_of_two
from unmix.density.curve import Curve
from unmix.density.domain import LINE, as_bounds, as_flag, within
from unmix.density.fitted import Density
from unmix.density.periodic import periodic_sum
from unmix.density.rows import Rows, Source
from unmix.density.stream import summarise
from unmix.density.summary import MAX_CELLS, Summarised, Summary
from unmix.density.sums import kernel_sum
from unmix.density.survey import points_for, survey
from unmix.kernels import Kernel, as_kernel, gaussian

_MOST_MAPPED_ROWS = 2**26  # a longer memory-mapped column is summarised instead of copied
_CELLS_A_BANDWIDTH = 12  # with fewer, a Gaussian sum over a summary may be off by over 1e-7
_FINE_CELLS = 2**21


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
        One row an observation: a list, an array, or a pandas or Polars object. One column of a
        Dask collection, a Polars lazy frame or a memory-mapped array is read piece by piece.
    kernel : str, Kernel or callable
        "gaussian", "rectangular", "triangular", "epanechnikov", "biweight", "silverman", "sinc",
        a kernel from `unmix.kernels`, or an even function of your own.
    bandwidth : float, str or Like
        The h in ``sum(K((x - t) / h)) / (n * h)``; or a rule: "auto", "cv", "sj", "isj", "scott"
        or "silverman"; or what another library means, from `unmix.density.like`. With several
        columns, also one number a column or the covariance matrix of a Gaussian kernel.
    weights : array_like of shape (n,), optional
        The relative importance of each row. Rescaling them changes nothing. With a lazy frame,
        this and `counts` may name a column.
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
    >>> waits = np.random.default_rng(0).exponential(size=100_000)
    >>> d = unmix.kde(waits, bounds=(0, None))
    >>> d.pdf([-1, 0, 1]).round(1)
    array([0. , 1. , 0.4])
    >>> xs, ys = d.grid(2048)
    """
    source: Source
    if is_lazy(x) and not _read_in_place(x, kernel, periodic, weights, counts):
        stream = Stream(x, "x", {"weights": weights, "counts": counts})
        if len(stream.types) == 1:
            flags = as_flag(periodic, "periodic"), as_flag(adaptive, "adaptive")
            return _fit_stream(stream, as_kernel(kernel), bandwidth, as_bounds(bounds), *flags)
        x, design = stream.load("a density of several columns")
        x = np.column_stack(list(x.values())) if stream.named else x
        weights, counts = design.get("weights"), design.get("counts")
    if isinstance(x, Summary):
        if weights is not None or counts is not None:
            raise InputError("weights and counts cannot be put on a Summary; pass them to its add.")
        source = Summarised(x)
    else:
        array = as_numbers(x, "x")
        if array.ndim == 2 and array.shape[1] > 1:
            from unmix.density.multi import fit_joint

            joint = fit_joint(
                array,
                kernel=kernel,
                bandwidth=bandwidth,
                weights=weights,
                counts=counts,
                bounds=bounds,
                periodic=periodic,
                adaptive=adaptive,
            )
            return cast(Density, joint)  # a registered subclass
        source = Rows(array, weights, counts)
    limits = as_bounds(bounds)
    flags = as_flag(periodic, "periodic"), as_flag(adaptive, "adaptive")
    return _fit(source, as_kernel(kernel), bandwidth, limits, *flags)


def _read_in_place(x: Any, kernel: Any, periodic: bool, *design: Any) -> bool:
    """Tell a memory-mapped array that the engine reads itself, with no summary between."""
    if not isinstance(x, np.memmap):
        return False
    if x.size > len(x):
        return True
    if _copies(kernel, periodic):
        return x.size <= _MOST_MAPPED_ROWS
    return all(option is None for option in design)


def _fit_stream(stream: Stream, kernel: Kernel, bandwidth: Any, *options: Any) -> Density:
    """Fit to a summary, or if the bandwidth is too fine for it to a larger one, or to the rows."""
    h = None if isinstance(bandwidth, str | Like) else as_positive(bandwidth, "bandwidth")
    for cells in (MAX_CELLS, _FINE_CELLS):
        source = Summarised(summarise(stream, cells))
        finest = _CELLS_A_BANDWIDTH * source.resolution * kernel.scale
        if h is None or h >= finest:
            density = _fit(source, kernel, bandwidth, *options)
            if density.bandwidth >= finest:
                return density
    if not stream.fits():
        return _fit(source, kernel, bandwidth, *options)
    x, design = stream.load("so fine a bandwidth")
    (column,) = x.values() if stream.named else (x,)
    return _fit(Rows(column, **design), kernel, bandwidth, *options)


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
    if periodic or bounds != LINE:
        source = within(source, bounds, periodic)
    points = None
    atoms: tuple[Atom, ...] = ()
    rule = str(bandwidth) if isinstance(bandwidth, str | Like) else None
    if isinstance(bandwidth, str | Like):
        points, choice = survey(source, bandwidth, kernel, bounds, periodic)
        bandwidth, atoms = choice.bandwidth, choice.atoms
    h = as_positive(bandwidth, "bandwidth")
    if not 1e-300 < h < 1e300:
        raise InputError(f"bandwidth must be between 1e-300 and 1e300, not {h:g}; rescale x.")
    if h < source.resolution * kernel.scale:
        raise InputError(
            f"bandwidth {h:g} is finer than the cells of the summary; pass at least "
            f"{source.resolution * kernel.scale:.3g}, or summarise again with a larger max_cells."
        )
    # The plain Gaussian sum works in cells throughout, and loses no digits far from 0.
    plain = kernel is gaussian and bounds == LINE and not adaptive
    origin = 0.0 if plain else _origin(source, h / kernel.scale)
    support = bounds[0] - origin, bounds[1] - origin
    curve: Curve
    if adaptive:
        from unmix.density.adaptive import fit_adaptive

        if origin or points is None or points.blur:
            points = points_for(source.moved(lambda x: x - origin) if origin else source, h)
        curve = fit_adaptive(points, h, bounds=support, periodic=periodic)
    else:
        curve = kernel_sum(source, kernel, h, origin)
        if periodic:
            curve = periodic_sum(curve, kernel, h, support)
        elif bounds != LINE:
            from unmix.density.bounded import BoundedSum

            curve = BoundedSum(curve, kernel, h, support)
    return Density(
        h,
        kernel,
        source.rows,
        source.effective_size,
        bounds,
        periodic,
        adaptive,
        atoms,
        curve,
        origin,
        source.weighing(),
        rule,
    )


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
