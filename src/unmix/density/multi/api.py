"""`kde` for several columns: choose the scales and the bandwidth, and pick the algorithm."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, InputError
from unmix.data.markers import Schema
from unmix.density.chain import autocorrelation_time
from unmix.density.curves.curve import LINE
from unmix.density.multi.adaptive import MOST_ADAPTIVE, on_scales, outlier_root, survey_columns
from unmix.density.multi.checks import as_bandwidth, as_bounds, check_bounded
from unmix.density.multi.field import Field
from unmix.density.multi.joint import JointDensity
from unmix.density.multi.law import Law
from unmix.density.multi.normal import NormalField
from unmix.density.multi.positive import Positive
from unmix.density.multi.rescaled import RescaledLaw, forward
from unmix.density.multi.rules import MOST_ROWS, choose_matrix
from unmix.density.multi.table import Table
from unmix.density.multi.varying import VaryingSum
from unmix.density.request import Request
from unmix.density.scales import Scale, implied_bounds, named_scale
from unmix.kernels import gaussian


def fit_joint(
    x: NDArray[Any],
    weights: Any,
    counts: Any,
    request: Request,
    schema: Schema,
    implied: Sequence[tuple[float, float]] | None = None,
) -> JointDensity:
    """Estimate the density of a real (n, d) array. `implied` are bounds from a larger sample."""
    if request.periodic:
        raise InputError(f"periodic is available for one column, not {x.shape[1]}; leave it out.")
    if x.shape[1] > max(len(x), 3) and len(x) and not schema.named:
        raise InputError(
            f"x has shape {x.shape}, more columns than rows. unmix takes one row an "
            "observation, (n, d); if this is scipy's (d, n) layout, pass x.T."
        )
    table = Table(x, weights, counts)
    given = as_bounds(request.bounds, schema)
    if request.bounds is not None and np.isfinite(given).any():
        check_bounded(table, request.kernel, given)
    named, bounds = _named_scales(table, request, given)
    slowness = _chain_time(table) if request.chain else 1.0
    varies = request.adaptive and table.dimensions <= MOST_ADAPTIVE
    scales = [scale or Scale() for scale in named]
    if varies:
        table.require_finite()
        if request.bounds is None:
            bounds = _with_implied(bounds, table, schema, implied)
        scales, floors = survey_columns(table, bounds, named)
    rescaled = any(scale.kind for scale in scales)
    limits = bounds
    if rescaled:
        limits = np.array([s.of_bounds(ends) for s, ends in zip(scales, bounds, strict=True)])
    law: Law
    if varies:
        chosen, root = _typical_kernel(table, scales, request.bandwidth, slowness)
        narrowest = min(float((floors * np.hypot.reduce(np.linalg.inv(root))).max()), 1.0)
        law = VaryingSum(on_scales(table, scales, root, limits), root, limits, narrowest)
        if not rescaled:
            bounds = np.where(np.isfinite(given), given, law.walls)
    else:
        placed = (
            Table(forward(scales, x.astype(np.float64)), weights, counts) if rescaled else table
        )
        chosen, law = _kernel_sum(placed, request, limits, slowness)
    if rescaled:
        law = RescaledLaw(law, scales, bounds)
    chosen.flags.writeable = bounds.flags.writeable = False
    rule = request.bandwidth if isinstance(request.bandwidth, str) else None
    sizes = table.rows, table.effective_size / slowness
    names = tuple(scale.name for scale in scales)
    return JointDensity(
        request.kernel, rule, request.adaptive, *sizes, schema, chosen, bounds, names, law
    )


def _named_scales(
    table: Table, request: Request, bounds: Floats
) -> tuple[list[Scale | None], Floats]:
    """Return the scales that were asked for, and the bounds within them."""
    scales: list[Scale | None] = [None] * table.dimensions
    if request.scale is None:
        return scales, bounds
    table.require_finite()
    bounds = bounds.copy()
    for k, name in enumerate(request.scales(table.dimensions)):
        if name:
            extent, ends = tuple(table.extent[:, k]), tuple(bounds[k])
            scales[k], bounds[k] = named_scale(name, extent, ends, f"column {k}")
    return scales, bounds


def _with_implied(
    bounds: Floats, table: Table, schema: Schema, implied: Sequence[tuple[float, float]] | None
) -> Floats:
    own = [implied_bounds(low, high, table.rows) for low, high in table.extent.T]
    found: Floats = np.array(list(implied or own))
    found[[k for k, axis in schema.times.items() if axis.kind == "date"]] = LINE
    return np.column_stack([np.maximum(bounds, found)[:, 0], np.minimum(bounds, found)[:, 1]])


def _chain_time(table: Table) -> float:
    table.require_finite()
    return max(autocorrelation_time(column, table.mass) for column in table.x.T)


def _widening(table: Table, slowness: float) -> float:
    """Return the factor that a chain's dependence puts on a bandwidth, beyond its repeats."""
    if slowness == 1:
        return 1.0
    moves = (table.x[1:] != table.x[:-1]).any(axis=1).mean()
    return max(slowness * moves, 1.0) ** (1 / (table.dimensions + 4))


def _typical_kernel(
    table: Table, scales: Sequence[Scale], bandwidth: Any, slowness: float
) -> tuple[Floats, Floats]:
    """Return the bandwidth about which an adaptive estimate's kernels vary, and its root."""
    if not isinstance(bandwidth, str):
        return as_bandwidth(bandwidth, table.dimensions)
    rows, mass = table.pick(MOST_ROWS)
    read = Table(forward(scales, rows), None if table.mass is None else mass)
    root = choose_matrix(read, bandwidth, gaussian, np.array([LINE] * len(scales)), full=True)
    root *= _widening(table, slowness) * (len(rows) / len(table.x)) ** (1 / (len(scales) + 4))
    return root @ root.T, root


def _kernel_sum(
    table: Table, request: Request, limits: Floats, slowness: float
) -> tuple[Floats, Law]:
    kernel, bandwidth = request.kernel, request.bandwidth
    bounded = request.bounds is not None and bool(np.isfinite(limits).any())
    round_kernel = kernel is gaussian and not bounded
    if request.adaptive and isinstance(bandwidth, str) and bandwidth == "auto":
        root = outlier_root(table)
        chosen = root @ root.T
    elif isinstance(bandwidth, str):
        root = choose_matrix(table, bandwidth, kernel, limits, full=round_kernel)
        root *= _widening(table, slowness)
        chosen = root @ root.T if round_kernel else root.diagonal().copy()
    else:
        chosen, root = as_bandwidth(bandwidth, table.dimensions)
        if chosen.ndim == 2 and (kernel is not gaussian or (bounded and np.tril(root, -1).any())):
            raise InputError(
                "bandwidth can be a matrix only with the gaussian kernel and no bounds; "
                "pass one number a column."
            )
    if abs(sum(map(math.log10, root.diagonal().tolist()))) > 290:
        raise InputError("bandwidths multiply to a volume beyond floating point; rescale x.")
    sample = table.sample
    if round_kernel:
        field: Field = NormalField(table, root)
    else:
        from unmix.density.multi.product import ProductField

        field = ProductField(table, kernel, root.diagonal(), limits)
    return chosen, Positive(field, root, kernel, limits, sample)
