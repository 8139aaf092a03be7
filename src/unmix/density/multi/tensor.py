"""Product-kernel sums on a grid, through the moments of cells.

Cell edges fall wherever the kernel of a grid point has a break. Within a cell each factor is then
a polynomial, exactly or to 1e-8, so the moments of the cell's rows give their whole sum, and one
matrix for each axis carries the moments to the grid.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from unmix._checks import Floats, Ints
from unmix._compiled import compiled, read_only
from unmix._threads import map_threads
from unmix.density.multi._loops import count_below
from unmix.density.multi.table import spread_picks
from unmix.kernels import gaussian

if TYPE_CHECKING:
    from unmix.density.multi.product import Factor

_STRIP = 2**19  # moments held at a time, by each thread
_BLOCK = 16  # grid points that share one band of a matrix
_BUCKETS = 4096  # that narrow the search for a row's cell
_SMOOTH_TERMS = 8


@dataclass(frozen=True)
class _Axis:
    factor: Factor
    t: Floats
    edges: Floats
    terms: int

    def bands(self) -> list[tuple[slice, int, Floats]]:
        """Return, for blocks of grid points, the first moment that they need and its weights."""
        factor, edges = self.factor, self.edges
        reach = factor.kernel.reach
        starts, stops = _ends(self.t, reach * factor.h)
        first = np.maximum(edges.searchsorted(starts, "right") - 1, 0)
        last = np.minimum(edges.searchsorted(stops), edges.size - 1)
        nodes = np.cos(np.pi * (np.arange(self.terms) + 0.5) / self.terms)
        to_powers = np.linalg.inv(np.vander(nodes, increasing=True)).T
        within = np.diff(edges)[:, None] * (nodes + 1) / 2
        bands = []
        for start in range(0, self.t.size, _BLOCK):
            block = slice(start, start + _BLOCK)
            t, cells = self.t[block], np.arange(first[start], last[block][-1])
            u = ((edges[cells] - t[:, None])[..., None] + within[cells]) / factor.h
            # Which cells a kernel covers is decided by their edges, never by rounding in u.
            values = factor.at(t, np.clip(u, -reach, reach).reshape(t.size, -1)).reshape(u.shape)
            values[(cells < first[block, None]) | (cells >= last[block, None])] = 0
            weights = values.reshape(-1, self.terms) @ to_powers
            bands.append((block, int(first[start]) * self.terms, weights.reshape(t.size, -1)))
        return bands


def _ends(t: Floats, reach: float) -> tuple[Floats, Floats]:
    """Return the first value within reach of each t, and the first beyond it."""
    return t - reach, np.nextafter(t + reach, np.inf)


def _cut(factor: Factor, t: Floats, low: float, high: float) -> _Axis | None:
    """Cut the part of [low, high] that reaches a grid into cells; None if cells cannot serve."""
    kernel, h = factor.kernel, factor.h
    starts, stops = _ends(t, kernel.reach * h)
    low, high = max(low, starts[0]), min(np.nextafter(high, np.inf), stops[-1])
    if low >= high:
        return None
    if kernel.polynomial:
        breaks, coefficients = kernel.polynomial
        cuts = [starts, stops, t] if breaks.size > 2 else [starts, stops]
        terms = coefficients.shape[1] + factor.bounded
    elif kernel is gaussian or kernel.powers or kernel.exponentials:
        width = h * (0.65 if kernel is gaussian else 1.2)
        near = math.ceil(kernel.reach * h / width) + 1 if kernel.reach < math.inf else math.inf
        if high - low < 2**14 * width:
            steps = np.arange((high - low) / width)
        elif near * t.size < 2**20 and high - low < 2**50 * width:
            steps = np.unique(np.floor((t - low) / width)[:, None] + np.arange(-near, near + 2))
        else:
            return None
        cuts = [low + width * steps, t] if kernel.exponentials else [low + width * steps]
        terms = _SMOOTH_TERMS
    else:
        return None
    edges = np.unique(np.clip(np.concatenate([[low, high], *cuts]), low, high))
    return _Axis(factor, t, edges, terms) if terms <= 13 else None


def grid_sum(
    x: Floats,
    mass: Floats | None,
    extent: Floats,
    factors: Sequence[Factor],
    axes: Sequence[Floats],
) -> Floats:
    """Return the weighted mean of the product of the factors, by whichever way is less work."""
    sizes = [axis.size for axis in axes]
    a_row = 10 * sum(sizes) + math.prod(sizes) / 20
    least, plan = len(x) * a_row, None
    # Cells need cover only a box around the bulk, if the rows outside it are few.
    for trimmed in (0, 1, 4, 16, 64) if len(axes) <= 3 else ():
        if least < 2e6 + 30 * len(x) or 8 * trimmed > len(x):
            break
        box, left_out = extent, 0.0
        if trimmed:
            sample = np.sort(x[spread_picks(len(x), 4096)], axis=0)
            box, left_out = sample[[trimmed, -1 - trimmed]], 2 * len(axes) * trimmed / len(sample)
        cuts = [cut for each in zip(factors, axes, *box, strict=True) if (cut := _cut(*each))]
        lengths = [(cut.edges.size - 1) * cut.terms for cut in cuts]
        cost = math.prod(lengths) * (3 + len(x) / _STRIP) + left_out * len(x) * a_row
        if factors[0].kernel.exponentials:  # every cell then reaches most of the grid
            cost += math.prod(lengths) * max(sizes) / 4
        if len(cuts) == len(axes) and cost < least and math.prod(lengths[1:]) <= 8 * _STRIP:
            least, plan = cost, (cuts, box)
    values = np.zeros(sizes)
    rest = np.arange(len(x) if plan is None else 0)
    if plan:
        _add_cells(values, x, mass, plan[0])
        if plan[1] is not extent:
            outside = [
                (column < low) | (column > high)
                for column, low, high in zip(x.T, *plan[1], strict=True)
            ]
            rest = np.flatnonzero(np.logical_or.reduce(outside))
    _add_rows(values, x, mass, rest[x[rest, 0].argsort()], factors, axes)
    if mass is None:
        values /= len(x)
    return values


def _add_rows(
    values: Floats,
    x: Floats,
    mass: Floats | None,
    which: Ints,
    factors: Sequence[Factor],
    axes: Sequence[Floats],
) -> None:
    """Add outer products, a batch of rows at a time, to the part of the grid that it reaches."""
    step = max(2**17 // max(values.size // values.shape[-1], values.shape[-1]), 8)
    # Each batch passes over much of the grid, so on a large one few rows at a time would be slow.
    step = max(step, min(values.shape[-1], 128) if values.size > 2**19 else 0)
    for start in range(0, which.size, step):
        batch = which[start : start + step]
        parts, lines = [], []
        for factor, axis, column in zip(factors, axes, x[batch].T, strict=True):
            reach = 1.001 * factor.kernel.reach * factor.h
            first = axis.searchsorted(column.min() - reach)
            parts.append(slice(first, axis.searchsorted(column.max() + reach, "right")))
            lines.append(factor(axis[parts[-1]], column))
        left = lines[0] if mass is None else lines[0] * mass[batch]
        for line in lines[1:-1]:
            left = (left[:, None] * line).reshape(-1, batch.size)
        reached = values[tuple(parts)]
        reached += (left @ lines[-1].T).reshape(reached.shape)


def _carry(moments: Floats, bands: list[tuple[slice, int, Floats]], size: int) -> Floats:
    """Take the first axis from moments to grid points, and make it the last."""
    flat = moments.reshape(len(moments), -1)
    values = np.zeros((flat.shape[1], size))
    for block, first, weights in bands:
        start, stop = max(first, 0), min(first + weights.shape[1], len(flat))
        if start < stop:
            values[:, block] = flat[start:stop].T @ weights[:, start - first : stop - first].T
    return values.reshape(*moments.shape[1:], size)


def _add_cells(values: Floats, x: Floats, mass: Floats | None, axes: list[_Axis]) -> None:
    """Take moments in strips along the first axis, which bounds the memory."""
    bands = [axis.bands() for axis in axes]
    lengths = [(axis.edges.size - 1) * axis.terms for axis in axes]
    lead = axes[0]
    strips = -(-math.prod(lengths) // _STRIP)
    step = -(-(lead.edges.size - 1) // (strips + (strips > 1 and strips % 2)))
    rows, weights = read_only(x), read_only(np.empty(0) if mass is None else mass)

    def work(first: int) -> tuple[int, Floats]:
        edges = [lead.edges[first : first + step + 1], *(axis.edges for axis in axes[1:])]
        padded = np.array([np.pad(e, (0, max(map(len, edges)) - e.size), "edge") for e in edges])
        buckets = np.array(
            [e.searchsorted(np.linspace(e[0], e[-1], _BUCKETS + 1), "right") for e in edges]
        )
        counts = np.array([e.size - 1 for e in edges])
        terms = np.array([axis.terms for axis in axes])
        moments = np.zeros(counts * terms)
        _add_moments(rows, weights, padded, buckets, counts, terms, moments.reshape(-1))
        offset = first * lead.terms
        near = [band for band in bands[0] if -band[2].shape[1] < band[1] - offset < len(moments)]
        start = near[0][0].start if near else 0
        near = [(slice(b.start - start, b.stop - start), at - offset, w) for b, at, w in near]
        size = min(near[-1][0].stop, lead.t.size - start) if near else 0
        part = _carry(moments, near, size)
        for axis, band in zip(axes[1:], bands[1:], strict=True):
            part = _carry(part, band, axis.t.size)
        return start, part

    firsts = range(0, lead.edges.size - 1, step)
    for wave in range(0, len(firsts), 8):
        for start, part in map_threads(work, firsts[wave : wave + 8]):
            values[start : start + len(part)] += part


@compiled
def _add_moments(
    x: Floats, mass: Floats, edges: Floats, buckets: Ints, counts: Ints, terms: Ints, out: Floats
) -> None:
    """Add each row's products of powers of its offsets, from −1 to 1, to its cell."""
    last = x.shape[1] - 1
    cells, offsets, chosen = np.zeros(3, np.intp), np.zeros(3), np.empty(1025, np.intp)
    density = np.empty(3)
    for k in range(last + 1):
        density[k] = _BUCKETS / (edges[k, -1] - edges[k, 0])
    layers = terms[0] if last == 2 else 1
    across, along = terms[last - 1], terms[last]
    length, lines = counts[last] * along, counts[last - 1] * across
    for start in range(0, x.shape[0], 1024):
        found = 0
        for i in range(start, min(start + 1024, x.shape[0])):
            chosen[found] = i
            found += (edges[0, 0] <= x[i, 0]) & (x[i, 0] < edges[0, -1])
        for i in chosen[:found]:
            inside = True
            for k in range(last + 1):
                value = x[i, k]
                if not edges[k, 0] <= value < edges[k, -1]:
                    inside = False
                    break
                place = (value - edges[k, 0]) * density[k]
                bucket = int(place) if place < _BUCKETS else 0
                cell = min(max(buckets[k, bucket], 1), counts[k]) - 1
                if not edges[k, cell] <= value < edges[k, cell + 1]:
                    cell = count_below(edges[k], value, np.intp(1), counts[k]) - 1
                cells[k] = cell
                width = edges[k, cell + 1] - edges[k, cell]
                offsets[k] = 2 * (value - edges[k, cell]) / width - 1
            if not inside:
                continue
            corner = cells[last - 1] * across * length + cells[last] * along
            if last == 2:
                corner += cells[0] * layers * lines * length
            u, v, w = offsets[0], offsets[last - 1], offsets[last]
            outer = mass[i] if mass.size else 1.0
            for a in range(layers):
                middle = outer
                for b in range(across):
                    term, at = middle, np.uintp(corner + (a * lines + b) * length)
                    for c in range(along):
                        out[at + np.uintp(c)] += term
                        term *= w
                    middle *= v
                outer *= u
