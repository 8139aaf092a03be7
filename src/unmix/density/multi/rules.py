"""Bandwidth rules for several columns.

Each returns a lower triangular root of the bandwidth matrix. `auto` solves for the matrix at which
the density, seen through a pilot kernel of the same shape, bends in every direction as much as a
normal density does at its own best bandwidth. That is the condition for least asymptotic MISE,
with the pilot's bias taken out. It needs no overall scale, so it withstands outliers and clusters.
"""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats, InputError, as_choice, plural
from unmix.density.bandwidth import Points, choose
from unmix.density.multi.curvature import Binned, Pairs
from unmix.density.multi.normal import NormalField
from unmix.density.multi.roots import covariance_root, inverse_root, triangular_root
from unmix.density.multi.table import Table, in_bulk, moments, spread_picks
from unmix.kernels import Kernel, gaussian

_RULES = ("auto", "cv", "scott", "silverman")
MOST_ROWS = 2**16  # that `auto` and `cv` read
_ROUNDS = 16
_THIN = 0.1  # of the pilot's variance: near pairs that differ by less lie in a sheet


def choose_matrix(table: Table, rule: str, kernel: Kernel, bounds: Floats, *, full: bool) -> Floats:
    """Apply a rule. Unless `full`, the result is diagonal."""
    if rule in ("sj", "isj"):
        raise InputError(
            f"bandwidth {rule!r} is defined for one column; for {table.dimensions}, use 'auto', "
            "which is a plug-in rule of the same kind."
        )
    as_choice(rule, _RULES, "bandwidth")
    second_order = 0 < kernel.variance < math.inf
    if (rule == "cv" and kernel is not gaussian) or not (second_order or rule == "auto"):
        raise InputError(
            f"bandwidth {rule!r} is not defined for the {kernel.name} kernel in several "
            "dimensions; use 'auto' or a number."
        )
    if rule == "cv" and not full:
        raise InputError("bandwidth 'cv' does not take bounds in several dimensions; use 'auto'.")
    d, n = table.dimensions, table.effective_size
    if len(table.x) <= d:
        raise InputError(
            f"only {plural(len(table.x), 'row')} of x can count, too few to choose a bandwidth "
            f"for {d} columns; pass the bandwidth as a number."
        )
    if rule in ("auto", "cv"):
        root = _from_curvature(table, bounds, full, cross_validate=rule == "cv")
    else:
        covariance = moments(table.x, table.mass, table.centre)[1] * n / max(n - 1, 1e-9)
        factor = (1 if rule == "scott" else 4 / (d + 2)) / n
        root = covariance_root(covariance, table, full=full) * factor ** (1 / (d + 4))
    if kernel is gaussian:
        return root
    if not second_order:
        return root * kernel.scale
    gain = (kernel.roughness / gaussian.roughness) ** d / kernel.variance**2
    return root * gain ** (1 / (d + 4))


def _from_curvature(table: Table, bounds: Floats, full: bool, *, cross_validate: bool) -> Floats:
    rows, mass = table.pick(MOST_ROWS)
    d, read = table.dimensions, len(rows) / len(table.x)
    x, mass = _distinct(np.subtract(rows.T, table.centre[:, None], order="C"), mass)
    ordered = np.sort(x, axis=1)
    # Work in units of the bulk's covariance, which rows far outside it do not enter.
    cut = max(mass.size // 10, int(mass.size > 5))
    bulk = in_bulk(x.T, ordered[:, cut], ordered[:, -1 - cut])
    bulk |= bulk.sum() <= 2 * d
    unit = covariance_root(moments(x.T[bulk], mass[bulk], np.zeros(d))[1], table, full=full)
    widths, middle = unit.diagonal(), ordered[:, len(mass) // 2, None]
    inverse = inverse_root(unit)
    floors, steps = _ties(x, ordered, mass)
    if steps.any():
        x, mass = _unround(x, mass, steps, min(read * table.effective_size, MOST_ROWS))
    z, floor = np.clip(inverse @ (x - middle), -1e100, 1e100), inverse * floors

    few = spread_picks(mass.size, 512 if d <= 3 else max(8192 // d, 256))
    source: Pairs | Binned = Pairs(np.ascontiguousarray(z[:, few]), mass[few] / mass[few].sum())
    root = _solve(source, np.eye(d) * _normal_best(source.own, d), floor, full)
    bounded = np.isfinite(bounds).any()
    if bounded or (few.size < mass.size and d <= 3):
        walls = (bounds - table.centre[:, None] - middle) / widths[:, None] if bounded else None
        before, source = source.own, Binned(z, mass, walls)
        root = _solve(source, root * (source.own / before) ** (1 / (d + 4)), floor, full)
    # From here on the root is per unit of a normal density's bandwidth, which carries it over n.
    root = root / _normal_best(source.own, d)
    if cross_validate:
        few = spread_picks(mass.size, MOST_ROWS if d == 2 else 4096)
        shares = mass[few] / mass[few].sum()
        trial = root * _normal_best(float(shares @ shares), d)
        root = root * _cross_validated(z[:, few].T @ np.linalg.inv(trial).T, shares)
    root = root * _normal_best(read * float(mass @ mass), d)
    lower = triangular_root(unit @ _at_least(root, floor))
    return lower if full else np.diag(np.hypot.reduce(lower, axis=1))


def _distinct(x: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Sort rows and merge equal ones, which are one sighting; no atom may outweigh the rest."""
    order = x[0].argsort()
    first = x[0, order]
    if (first[1:] == first[:-1]).any():
        order = np.lexsort(x[::-1])
        x = x.take(order, axis=1)
        starts = np.flatnonzero(np.append(True, (x[:, 1:] != x[:, :-1]).any(axis=0)))
        x, mass = x.take(starts, axis=1), np.add.reduceat(mass[order], starts)
    else:
        x, mass = x.take(order, axis=1), mass[order]
    if mass.max() > 3 * mass.min():
        rank = mass.size - 1 - min(len(x) + 1, mass.size // 2)
        mass = np.minimum(mass, 3 * np.partition(mass, rank)[rank])
    return x, mass / mass.sum()


def _ties(x: Floats, ordered: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return the least bandwidths that hide rounding and atoms, and the steps of the rounding."""
    floors, steps = np.zeros((2, len(x)))
    for k in np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).sum(axis=1) > 0.03 * mass.size):
        few = spread_picks(mass.size, 8192)
        if np.ptp(x[k, few]) > 0:
            choice = choose(Points.from_rows(x[k, few], mass[few]), "auto", gaussian)
            steps[k] = 0.0 if choice.atoms else choice.step
            floors[k] = steps[k] / 2 or choice.bandwidth
    return floors, steps


def _unround(x: Floats, mass: Floats, steps: Floats, size: float) -> tuple[Floats, Floats]:
    """Scatter rows within their rounding steps, the same way every time.

    Where every column is rounded, equal rows are distinct sightings after all, and are parted.
    """
    count = round(min(size, 1 / mass.min()))
    if steps.all() and count * (mass @ mass) > 1.01:
        x = x[:, np.cumsum(mass).searchsorted((np.arange(count) + 0.5) / count)]
        mass = np.full(count, 1 / count)
    return x + steps[:, None] * np.random.default_rng(0).uniform(-0.5, 0.5, x.shape), mass


def _normal_best(own: float, d: int) -> float:
    """Return the bandwidth of least exact MISE for 1/own rows of a standard normal density."""
    n, power = 1 / own, d / 2 + 1
    h = (4 / ((d + 2) * n)) ** (1 / (d + 4))
    for _ in range(8):
        pull = (1 + h * h / 2) ** -power - (1 - 1 / n) * (1 + h * h) ** -power
        h = (h * h / (n * pull)) ** (1 / (d + 4))
    return h


def _at_least(root: Floats, floor: Floats) -> Floats:
    """Widen a kernel in the directions where it is narrower than another."""
    if not floor.any():
        return root
    vectors, ratios, _ = np.linalg.svd(np.linalg.solve(root, floor))
    return root @ (vectors * np.maximum(ratios, 1)) @ vectors.T


def _solve(source: Pairs | Binned, root: Floats, floor: Floats, full: bool) -> Floats:
    """Iterate on the root of the bandwidth matrix of data with unit covariance."""
    d, n = len(root), 1 / source.own
    h = _normal_best(source.own, d)
    # The best pilot for a normal density, as a multiple of the bandwidth.
    pilot = math.sqrt(2) * (2 / ((d + 4) * n)) ** (1 / (d + 6))
    pilot /= (4 / ((d + 2) * n)) ** (1 / (d + 4))
    # Each row paired with itself adds the same to both sides, and damps the noise.
    own = (d + 2) / n
    target = own + (d + 2) * (1 - 1 / n) * (1 + 2 / (pilot * h) ** 2) ** (-d / 2 - 2)
    for _ in range(_ROUNDS):
        curvature, nearby = source.bend(pilot * root)
        if not full:
            curvature = np.diag(curvature.diagonal())
            nearby = None if nearby is None else np.diag(nearby.diagonal())
        steps = None
        if nearby is not None:
            spreads, vectors = np.linalg.eigh(nearby)
            if spreads[0] < _THIN:
                # Steps towards the condition would be slow; take the sheet's thickness instead.
                thickness = pilot * h * np.sqrt(np.maximum(spreads, 1e-4) / 2)
                steps = np.where(spreads < _THIN, thickness, 1.0)
        if steps is None:
            values, vectors = np.linalg.eigh(curvature)
            logs = np.log(np.maximum(values + own, own / 4) / target)
            steps = np.exp(-1.5 * logs.mean() / (d + 4) - 0.3 * (logs - logs.mean()))
        # No density is smoother than about a normal one of the same covariance.
        vectors, widths, _ = np.linalg.svd(root @ (vectors * steps) @ vectors.T)
        widths = np.clip(widths, 1e-10 * h, 1.05 * h)
        before, root = root, _at_least((vectors * widths) @ vectors.T, floor)
        if np.abs(np.linalg.solve(before, root) - np.eye(d)).max() < 0.02:
            break
    return root


def _cross_validated(z: Floats, mass: Floats) -> float:
    """Return the bandwidth, from 1/4 to 2.8, with the least leave-one-out criterion."""
    d, own = z.shape[1], mass @ mass
    # The kernel convolved with itself is √2 times as wide: three steps along.
    factors = 2 ** (np.arange(-12, 13) / 6)
    fields = (NormalField(Table(z, mass), factor * np.eye(d)) for factor in factors)
    means = np.array([field.signed(z) @ mass for field in fields])
    others = (means - own * (2 * math.pi * factors**2) ** (-d / 2)) / (1 - own)
    scores = means[3:] - 2 * others[:-3]
    best = int(np.clip(scores.argmin(), 1, scores.size - 2))
    below, middle, above = scores[best - 1 : best + 2]
    bend = below - 2 * middle + above
    shift = np.clip((below - above) / (2 * bend), -1, 1) if bend > 0 else np.sign(below - above)
    return float(factors[best] * 2 ** (shift / 6))
