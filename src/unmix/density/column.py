"""`kde` for one column: settle the bounds and the scale, and fit either kind of estimate."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from unmix._checks import InputError, as_positive, require_finite
from unmix.data.markers import Schema
from unmix.density.adaptive import fit_adaptive, fit_on_circle
from unmix.density.bandwidth import Atom, Like, Points, choose
from unmix.density.bandwidth.choice import require_spread
from unmix.density.bandwidth.survey import survey, survey_all_scales
from unmix.density.chain import autocorrelation_time
from unmix.density.curves.curve import LINE, Curve, KernelSum
from unmix.density.curves.rescaled import Rescaled
from unmix.density.domain import domain_of, within
from unmix.density.request import Request
from unmix.density.scales import LINEAR, Scale, implied_bounds, named_scale
from unmix.density.summary.cells import power_of_two
from unmix.density.summary.rows import RowSource, Source
from unmix.density.sums.choice import kernel_sum
from unmix.density.sums.periodic import periodic_sum
from unmix.density.univariate import Density, Fitted
from unmix.kernels import gaussian

Bounds = tuple[float, float]
_COARSE = 2**16  # lengths from 0, beyond which floats are too coarse to measure from there


def fit_column(
    source: Source, request: Request, schema: Schema, implied: Bounds | None = None
) -> Density:
    """Estimate a density. `implied` are the bounds that a larger sample shows, if it has one."""
    axis = schema.times.get(0)
    bounds, periodic = domain_of(request.bounds, request.periodic, axis)
    if periodic or bounds != LINE:
        source = within(source, bounds, periodic)
    scale = None
    if request.scale is not None and (name := request.scales(1)[0]):
        if name != "linear" and (periodic or (axis and axis.kind == "date")):
            raise InputError(
                f"scale {name!r} needs a true zero, which dates and values on a circle lack; "
                "leave the scale out."
            )
        scale, bounds = named_scale(name, source.extent, bounds)
    size = source.effective_size / (_chain_time(source) if request.chain else 1.0)
    rule, least_noise = request.bandwidth, 1 / size if request.chain else 0.0
    if not isinstance(rule, str | Like):
        rule = as_length(rule, schema)
    if not request.adaptive:
        fitted = _kernel_sum(source, request, rule, scale, bounds, periodic, least_noise)
    else:
        if request.bounds is not None or (axis and axis.kind == "date"):
            implied = bounds
        fitted = _adaptive(source, rule, scale, bounds, implied, periodic, least_noise)
    return Density(
        request.kernel,
        None if isinstance(rule, float) else str(rule),
        request.adaptive,
        source.rows,
        size,
        schema,
        periodic,
        request.chain,
        fitted,
    )


def as_length(bandwidth: object, schema: Schema) -> float:
    """Return a given bandwidth as a number. For times it may be a duration."""
    axis = schema.times.get(0)
    h = as_positive(axis.span(bandwidth, "bandwidth") if axis else bandwidth, "bandwidth")
    if not 1e-300 < h < 1e300:
        raise InputError(f"bandwidth must be between 1e-300 and 1e300, not {h:g}; rescale x.")
    return h


def _chain_time(source: Source) -> float:
    if not isinstance(source, RowSource):
        raise InputError("chain needs the rows in their order, which a Summary does not keep.")
    require_finite(source.x, "x")
    if source.counts is None:
        return autocorrelation_time(source.x, source.mass)
    # A count is a stay in one state, so a stay is one sighting and the stays are the chain.
    assert source.mass is not None
    stays = source.mass.sum() ** 2 / (source.mass @ source.mass)
    return autocorrelation_time(source.x, source.mass) * source.effective_size / stays


def _adaptive(
    source: Source,
    rule: str | Like | float,
    scale: Scale | None,
    bounds: Bounds,
    implied: Bounds | None,
    periodic: bool,
    least_noise: float,
) -> Fitted:
    points, untied = survey_all_scales(source)
    given = rule if isinstance(rule, float) else 0.0
    if not given:
        require_spread(points)
    first, last = points.values.item(0), points.values.item(-1)
    support = bounds
    if not periodic:
        low, high = implied or implied_bounds(first, last, source.rows)
        support = max(low, bounds[0]), min(high, bounds[1])
    atoms, origin = untied.atoms, 0.0
    if abs(first) > _COARSE / 64 * (last - first + given) and not (scale and scale.kind):
        origin = first - math.fmod(first, power_of_two(last - first + given))
        points, untied = survey_all_scales(source.moved(lambda x: x - origin))
        support = support[0] - origin, support[1] - origin
        bounds = bounds[0] - origin, bounds[1] - origin
    untied = untied.with_noise(least_noise)
    points = points._replace(noise=max(points.noise, least_noise)) if least_noise else points
    bandwidth: float | Callable[[], float] = given
    if not isinstance(rule, float):
        # No part of this estimate needs one bandwidth, so it is chosen only if it is asked for.
        kept = Points(*points[:4]) if rule == "auto" else points
        bandwidth = partial(_chosen, kept, rule, bounds, periodic, least_noise)
        bandwidth = bandwidth if rule == "auto" else bandwidth()
    curve: Curve
    if periodic:
        curve = fit_on_circle(points, untied, support, given)
    else:
        curve = fit_adaptive(points, untied, scale, support, given)
        if support != bounds:
            curve.open_far_bounds(bounds)
    low, high = curve.support
    return Fitted(
        curve,
        origin,
        (low + origin, high + origin),
        bandwidth,
        atoms,
        source.weighing(),
        untied.points.noise,
    )


def _chosen(
    points: Points, rule: str | Like, bounds: Bounds, periodic: bool, noise: float
) -> float:
    return choose(points, rule, gaussian, bounds, periodic, noise).bandwidth


def _kernel_sum(
    source: Source,
    request: Request,
    rule: str | Like | float,
    scale: Scale | None,
    bounds: Bounds,
    periodic: bool,
    least_noise: float,
) -> Fitted:
    kernel, weighing, limits = request.kernel, source.weighing(), bounds
    if scale and scale.kind != LINEAR:
        source, limits = source.moved(scale.forward), scale.of_bounds(bounds)
    atoms: tuple[Atom, ...] = ()
    if isinstance(rule, float):
        h = rule
    else:
        h, atoms, _ = survey(source, rule, kernel, limits, periodic, least_noise)
    if h < source.resolution * kernel.scale:
        raise InputError(
            f"bandwidth {h:g} is finer than the cells of the summary; pass at least "
            f"{source.resolution * kernel.scale:.3g}, or summarise again with a larger max_cells."
        )
    # The plain Gaussian sum works in cells throughout, and loses no digits far from 0.
    plain = (kernel is gaussian and limits == LINE) or (scale and scale.kind != LINEAR)
    origin = 0.0 if plain else _origin(source, h / kernel.scale)
    support = limits[0] - origin, limits[1] - origin
    total: KernelSum = kernel_sum(source, kernel, h, origin)
    if periodic:
        total = periodic_sum(total, kernel, h, support)
    elif limits != LINE:
        from unmix.density.sums.bounded import BoundedSum

        total = BoundedSum(total, kernel, h, support)
    if scale and scale.kind != LINEAR:
        atoms = tuple(Atom(float(scale.backward(np.array(u))), share) for u, share in atoms)
        return Fitted(Rescaled(total, scale, bounds), 0.0, bounds, h, atoms, weighing)
    return Fitted(total, origin, bounds, h, atoms, weighing)


def _origin(source: Source, h: float) -> float:
    """Return 0, or a round number amid data so far from 0 that floats there are coarse."""
    sample = source.subsample()
    middle, unit = float(sample[sample.size // 2]), power_of_two(h)
    return middle - math.fmod(middle, unit) if abs(middle) > _COARSE * h else 0.0
