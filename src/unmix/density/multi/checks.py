"""Check the bandwidth and the bounds that are given for several columns."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_numbers, as_positive, plural, require_finite
from unmix.data.markers import Schema
from unmix.density.bandwidth import Like
from unmix.density.curves.curve import LINE
from unmix.density.domain import coded_bound
from unmix.density.multi.roots import SINGULAR
from unmix.density.multi.table import Table
from unmix.kernels import Kernel


def as_bandwidth(bandwidth: Any, dimensions: int) -> tuple[Floats, Floats]:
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


def as_bounds(bounds: Any, schema: Schema) -> Floats:
    """Return a line of low and high for each column; infinite on an open side."""
    dimensions = len(schema.names)
    limits = np.array([LINE] * dimensions)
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
    for k, axis in schema.times.items():
        pairs[k] = tuple(None if end is None else coded_bound(end, axis) for end in pairs[k])
    given = as_numbers(pairs, "bounds")
    limits = np.where([[end is None for end in pair] for pair in pairs], limits, given)
    if not (limits[:, 0] < limits[:, 1]).all():
        raise InputError(f"bounds must each have low below high, unlike {limits.tolist()}.")
    return limits


def check_bounded(table: Table, kernel: Kernel, limits: Floats) -> None:
    """Refuse bounds that the kernel cannot take, or that the rows pass."""
    if table.dimensions > 3:
        raise InputError("bounds work in up to three dimensions; transform the bounded columns.")
    if kernel.goes_negative or kernel.decay < math.inf:
        raise InputError(
            "bounds in several dimensions need a non-negative kernel with short tails, such as "
            f"gaussian or epanechnikov; not {kernel.name}."
        )
    table.require_finite()
    for k, (low, high) in enumerate(limits):
        if table.extent[0, k] < low or table.extent[1, k] > high:
            column = table.x[:, k].astype(np.float64)
            outside = plural(((column < low) | (column > high)).sum(), "value")
            raise InputError(
                f"x has {outside} outside bounds ({low:g}, {high:g}) in column {k}; "
                "widen the bounds or remove those rows."
            )
