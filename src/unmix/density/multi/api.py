"""`kde` for several columns: check the request, choose the bandwidth, and pick the algorithm."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, InputError, as_numbers, as_positive, plural, require_finite
from unmix.density.bandwidth import Like
from unmix.density.multi.field import Field
from unmix.density.multi.joint import JointDensity
from unmix.density.multi.normal import NormalField
from unmix.density.multi.rules import SINGULAR, choose_matrix
from unmix.density.multi.table import Table
from unmix.kernels import as_kernel, gaussian


def fit_joint(
    x: NDArray[Any],
    *,
    kernel: Any = "gaussian",
    bandwidth: Any = "auto",
    weights: Any = None,
    counts: Any = None,
    bounds: Any = None,
    periodic: Any = False,
    adaptive: Any = False,
) -> JointDensity:
    """Estimate the density of a real (n, d) array. The options are those of `unmix.kde`."""
    for name, wanted in (("periodic", periodic), ("adaptive", adaptive)):
        if wanted:
            raise InputError(f"{name} is available for one column, not {x.shape[1]}; leave it out.")
    kernel, table = as_kernel(kernel), Table(x, weights, counts)
    limits = _as_bounds(bounds, table.dimensions)
    bounded = bounds is not None and bool(np.isfinite(limits).any())
    if bounded:
        _check_bounded(table, kernel, limits)
    round_kernel = kernel is gaussian and not bounded
    if isinstance(bandwidth, str):
        root = choose_matrix(table, bandwidth, kernel, limits, full=round_kernel)
        chosen = root @ root.T if round_kernel else root.diagonal().copy()
    else:
        chosen, root = _as_bandwidth(bandwidth, table.dimensions)
        if chosen.ndim == 2 and (kernel is not gaussian or (bounded and np.tril(root, -1).any())):
            raise InputError(
                "bandwidth can be a matrix only with the gaussian kernel and no bounds; "
                "pass one number a column."
            )
    if abs(np.log10(root.diagonal()).sum()) > 290:
        raise InputError("bandwidths multiply to a volume beyond floating point; rescale x.")
    sample = table.sample
    if round_kernel:
        field: Field = NormalField(table, root)
    else:
        from unmix.density.multi.product import ProductField

        field = ProductField(table, kernel, root.diagonal(), limits)
    chosen.flags.writeable = limits.flags.writeable = False
    sizes = table.rows, table.effective_size
    rule = bandwidth if isinstance(bandwidth, str) else None
    return JointDensity(chosen, kernel, *sizes, limits, field, root, sample, rule)


def _as_bandwidth(bandwidth: Any, dimensions: int) -> tuple[Floats, Floats]:
    """Return the bandwidth as a vector or a matrix, and its lower triangular root."""
    if isinstance(bandwidth, Like):
        raise InputError(
            "bandwidth=like(...) is for one column; scipy's rules are 'scott' and 'silverman' "
            "here, and its number f is the matrix f**2 * numpy.cov(x.T)."
        )
    if np.isscalar(bandwidth):
        widths = np.full(dimensions, as_positive(bandwidth, "bandwidth"))
        return widths, np.diag(widths)
    given = as_numbers(bandwidth, "bandwidth").astype(np.float64)
    require_finite(given, "bandwidth")
    if given.shape in ((), (dimensions,)):
        as_positive(given.min(), "bandwidth")
        widths = np.full(dimensions, given)
        return widths, np.diag(widths)
    if given.shape != (dimensions, dimensions):
        raise InputError(
            f"bandwidth must be a rule, a number, {dimensions} numbers or a {dimensions} x "
            f"{dimensions} matrix, but has shape {given.shape}."
        )
    if given.diagonal().min() > 0:
        widths = np.sqrt(given.diagonal())
        correlation = given / widths / widths[:, None]
        if np.abs(correlation - correlation.T).max() > 1e-6:
            raise InputError("bandwidth must be symmetric: it is the covariance of the kernel.")
        if np.linalg.eigvalsh(correlation)[0] > SINGULAR:
            return given, widths[:, None] * np.linalg.cholesky(correlation)
    raise InputError(
        "bandwidth is singular or not positive definite, so the kernel has no density; "
        "pass a covariance matrix of full rank, or one number a column."
    )


def _as_bounds(bounds: Any, dimensions: int) -> Floats:
    limits = np.array([[-math.inf, math.inf]] * dimensions)
    if bounds is None:
        return limits
    try:
        pairs = [(None, None) if pair is None else tuple(pair) for pair in bounds]
    except TypeError:
        pairs = []
    if len(pairs) != dimensions or any(len(pair) != 2 for pair in pairs):
        raise InputError(
            f"bounds must hold one (low, high) for each of {dimensions} columns, with None for "
            "an open side, as in [(0, None), (0, 1)]."
        )
    given = as_numbers(pairs, "bounds")
    limits = np.where([[end is None for end in pair] for pair in pairs], limits, given)
    if not (limits[:, 0] < limits[:, 1]).all():
        raise InputError(f"bounds must each have low below high, unlike {limits.tolist()}.")
    return limits


def _check_bounded(table: Table, kernel: Any, limits: Floats) -> None:
    if table.dimensions > 3:
        raise InputError("bounds work in up to three dimensions; transform the bounded columns.")
    if kernel.goes_negative or kernel.decay < math.inf:
        raise InputError(
            "bounds in several dimensions need a non-negative kernel with short tails, such as "
            f"gaussian or epanechnikov; not {kernel.name}."
        )
    if not np.isfinite(table.extent).all():
        require_finite(table.x, "x")
    for k, (low, high) in enumerate(limits):
        if table.extent[0, k] < low or table.extent[1, k] > high:
            column = table.x[:, k].astype(np.float64)
            outside = plural(((column < low) | (column > high)).sum(), "value")
            raise InputError(
                f"x has {outside} outside bounds ({low:g}, {high:g}) in column {k}; "
                "widen the bounds or remove those rows."
            )
