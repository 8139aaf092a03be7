"""`kde`: read the data, in memory or as a stream, and hand each sample to its estimator."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_weights, require_finite
from unmix._chunks import Stream, is_lazy
from unmix.data.markers import Schema
from unmix.data.reading import Measurements, read_sample
from unmix.density.bandwidth import Like
from unmix.density.bandwidth.choice import NoSpread
from unmix.density.column import as_length, fit_column
from unmix.density.groups import Densities, rows_by_group
from unmix.density.request import Request
from unmix.density.scales import implied_bounds
from unmix.density.summary import MAX_CELLS, Summarised, Summary, summarise
from unmix.density.summary.rows import RowSource
from unmix.density.univariate import Density
from unmix.kernels import gaussian

_MOST_MAPPED_ROWS = 2**26  # a longer memory-mapped column is summarised instead of copied
_CELLS_A_BANDWIDTH = 12  # with fewer, a Gaussian sum over a summary may be off by over 1e-7
_FINE_CELLS = 2**21


def kde(
    x: Any,
    *,
    kernel: Any = None,
    bandwidth: Any = None,
    weights: Any = None,
    counts: Any = None,
    bounds: Any = None,
    periodic: bool | None = None,
    adaptive: bool | None = None,
    scale: Any = None,
    by: Any = None,
    chain: bool = False,
) -> Any:
    """Estimate a probability density from a sample.

    By default the smoothing varies with place, on a scale that suits the data, and there is no mass
    below 0 or outside 0 to 1 if no row is there. With a `kernel` or a `bandwidth`, or with
    ``adaptive=False``, the estimate is the exact sum of kernels of one width.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, d), or Summary
        One row an observation: a list, an array, or a pandas or Polars object, of numbers, dates,
        durations or clock times. One column of a Dask collection, a Polars lazy frame or a
        memory-mapped array is read piece by piece.
    kernel : str, Kernel or callable, optional
        "gaussian", "rectangular", "triangular", "epanechnikov", "biweight", "silverman", "sinc",
        a kernel from `unmix.kernels`, or an even function of your own.
    bandwidth : float, str or Like, optional
        The h in ``sum(K((x - t) / h)) / (n * h)``; or a rule: "auto", "cv", "sj", "isj", "scott"
        or "silverman"; or what another library means, from `unmix.density.like`. With several
        columns, also one number a column or the covariance matrix of a Gaussian kernel.
    weights : array_like of shape (n,), optional
        The relative importance of each row. Rescaling them changes nothing. With a frame, this,
        `counts` and `by` may name a column.
    counts : array_like of shape (n,), optional
        How many times each row occurs.
    bounds : (low, high), optional
        Where the data must lie, with None on an open side; one pair a column. There is no mass
        beyond a bound. They replace the bounds that the default reads from the rows.
    periodic : bool, optional
        Join the two bounds, as for angles or hours. Values outside them are wrapped. Clock times
        are periodic unless this is False or bounds are given.
    adaptive : bool, optional
        Whether the smoothing varies with place. By default it does, unless a kernel or a bandwidth
        is given.
    scale : {"linear", "log", "logit"}, optional
        The scale on which to smooth; one name, or one a column. The density is still that of `x`.
        By default the adaptive estimate chooses, and a kernel sum is linear.
    by : array_like of shape (n,), optional
        A label for each row, to get one density for each group.
    chain : bool
        Take the rows as a Markov chain, in order. They then count for as many independent rows as
        their autocorrelation allows, in the smoothing and in the band.

    Returns
    -------
    Density, JointDensity or Densities
        For one column, for several, and with `by`.

    Raises
    ------
    InputError
        If the request cannot be met. The message says why.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> waits = np.random.default_rng(0).exponential(size=100_000)
    >>> d = unmix.kde(waits)
    >>> d.pdf([-1, 0, 1]).round(1)
    array([0. , 1. , 0.4])
    >>> xs, ys = d.grid(2048)
    """
    request = Request.of(kernel, bandwidth, bounds, periodic, adaptive, scale, chain)
    design = {"weights": weights, "counts": counts, "by": by}
    if isinstance(x, Summary):
        if weights is not None or counts is not None:
            raise InputError("weights and counts cannot be put on a Summary; pass them to its add.")
        if by is not None:
            raise InputError("by cannot split a Summary; keep one summary for each group.")
        return fit_column(Summarised(x), request, x.schema)
    if is_lazy(x) and not _read_in_place(x, request, weights, counts):
        stream = Stream(x, "x", design)
        if len(stream.types) == 1 and by is None and not chain:
            return _fit_stream(stream, request)
        x, design = stream.load("a density of several columns, of groups or of a chain")
    sample = read_sample(x, "x", **design).only("weights", "counts", "by")
    if "by" in sample.design:
        return _fit_groups(sample, request)
    return _fit(sample.values, sample.weights, sample.counts, request, sample.schema)


def _fit(
    x: Any, weights: Any, counts: Any, request: Request, schema: Schema, implied: Any = None
) -> Any:
    if x.ndim == 1:
        return fit_column(RowSource(x, weights, counts), request, schema, implied and implied[0])
    from unmix.density.multi import fit_joint

    return fit_joint(x, weights, counts, request, schema, implied)


def _fit_groups(sample: Measurements, request: Request) -> Densities:
    """Fit each group, within the bounds that all the rows imply."""
    x, found, lent = sample.values, {}, None
    require_finite(x, "x")
    weights, counts = (
        None if each is None else as_weights(each, len(x), name, whole=name == "counts")
        for each, name in ((sample.weights, "weights"), (sample.counts, "counts"))
    )
    counted = np.logical_and.reduce([each > 0 for each in (weights, counts) if each is not None])
    live = sample.matrix[counted] if counted.ndim else sample.matrix
    if not len(live):
        raise InputError("weights are 0 wherever counts are not, so no row counts.")
    implied = [implied_bounds(column.min(), column.max(), len(live)) for column in live.T]
    for label, rows in rows_by_group(sample.design["by"]).items():
        if counted.ndim and not counted[rows].any():
            continue
        own = partial(_fit, x[rows], _taken(weights, rows), _taken(counts, rows))
        try:
            found[label] = own(request, sample.schema, implied)
        except NoSpread:
            # One row, or one value, is no reason to refuse every other group.
            lent = lent or request._replace(
                bandwidth=_fit(x, weights, counts, request, sample.schema).numeric.bandwidth,
                adaptive=request.adaptive and x.ndim == 1,
            )
            found[label] = own(lent, sample.schema, implied)
        except InputError as error:
            raise InputError(f"{error} That is in group {label!r}.") from None
    return Densities(found)


def _taken(column: Floats | None, rows: Ints) -> Floats | None:
    return None if column is None else column[rows]


def _read_in_place(x: Any, request: Request, *design: Any) -> bool:
    """Tell a memory-mapped array that the engine reads itself, with no summary between."""
    if not isinstance(x, np.memmap):
        return False
    if x.size > len(x):
        return True
    kernel = request.kernel
    copies = kernel is not gaussian and kernel.band_limit == math.inf
    if copies or request.periodic or request.scale is not None:
        return x.size <= _MOST_MAPPED_ROWS
    return all(option is None for option in design)


def _fit_stream(stream: Stream, request: Request) -> Density:
    """Fit to a summary, or if the bandwidth is too fine for it to a larger one, or to the rows."""
    for cells in (MAX_CELLS, _FINE_CELLS):
        summary = summarise(stream, cells)
        source, schema = Summarised(summary), summary.schema
        if request.adaptive or request.scale is not None:
            return fit_column(source, request, schema)
        finest, h = _CELLS_A_BANDWIDTH * source.resolution * request.kernel.scale, request.bandwidth
        if isinstance(h, str | Like) or as_length(h, schema) >= finest:
            density = fit_column(source, request, schema)
            if density.numeric.bandwidth >= finest:
                return density
    if not stream.fits():
        return fit_column(source, request, schema)
    x, design = stream.load("so fine a bandwidth")
    sample = read_sample(x, "x", **design)
    return fit_column(
        RowSource(sample.values, sample.weights, sample.counts), request, sample.schema
    )
