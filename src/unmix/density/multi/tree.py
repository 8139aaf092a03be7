"""Kernel sums over rows in a k-d tree, which skips the boxes that cannot matter."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from unmix._checks import Floats, Ints
from unmix._compiled import compiled, rather_than_compile
from unmix._threads import map_threads
from unmix.density.multi._loops import decay, total_of

_LEAF = 128
_LOG_TOLERANCE = math.log(1e8)  # what is skipped is under 1e-8 of the sum
_SECONDS_A_TERM, _TERMS_AT_ONCE = 1.2e-8, 2**16  # of the direct sum


def is_direct(rows: int, points: int) -> bool:
    """Tell whether a first, small job is done sooner by `log_gaussian_directly` than compiled."""
    return rather_than_compile(_log_gaussian, rows * points * _SECONDS_A_TERM)


def log_gaussian_directly(columns: Floats, z: Floats) -> Floats:
    """Return what `Tree.log_gaussian` does, from every row."""
    logs, step = np.empty(len(z)), _TERMS_AT_ONCE // columns.shape[1] + 1
    for start in range(0, len(z), step):
        lines = zip(columns[:-1], z[start : start + step].T, strict=True)
        terms = columns[-1] + sum((line - at[:, None]) ** 2 for line, at in lines) / 2
        least = terms.min(axis=1, keepdims=True)
        # Terms under e^-40 of the largest do not count, and `exp` is slow where it underflows.
        total = np.exp(np.maximum(least - terms, -40)).sum(axis=1)
        logs[start : start + step] = np.log(total) - least[:, 0]
    return logs


class Tree:
    """Takes over `columns`: one line for each coordinate, and a last line that travels along."""

    def __init__(self, columns: Floats, scales: Floats) -> None:
        depth = ((columns.shape[1] - 1) // _LEAF).bit_length()
        self._parts = (columns, *_split(columns, scales, depth))

    def log_gaussian(self, z: Floats, reach: float = math.inf) -> Floats:
        """Return ``log sum(exp(-|row - z|²/2 - last))``, without boxes over `reach` away."""
        return self._map(lambda part: _log_gaussian(*self._parts, z[part], reach**2 / 2), len(z))

    def product(self, t: Floats, tilts: Floats, h: Floats, reach: float, shape: Floats) -> Floats:
        """Return ``sum(last * prod(K(u) * (a + b * u)))`` for ``u = (row - t)/h``.

        ``tilts[i, axis]`` holds a and b. K is 0 past `reach`; within it, the polynomial in |u| with
        coefficients `shape`, or exp(-u²/2) if there are none.
        """
        return self._map(
            lambda part: _product(*self._parts, t[part], tilts[part], h, reach, shape), len(t)
        )

    def _map(self, work: Callable[[slice], Floats], size: int) -> Floats:
        step = max(2**19 // self._parts[0].shape[1], size // 32, 8)
        if size <= step:
            return work(slice(None))
        return np.concatenate(map_threads(work, [slice(i, i + step) for i in range(0, size, step)]))


@compiled
def _split(columns: Floats, scales: Floats, depth: int) -> tuple[Ints, Floats]:
    """Order the rows so that node k, with children 2k and 2k + 1, has a range and a box."""
    ranges, boxes = np.empty((2 << depth, 2), np.intp), np.empty((2 << depth, scales.size, 2))
    ranges[1, 0], ranges[1, 1] = 0, columns.shape[1]
    for node in range(1, 2 << depth):
        start, stop = ranges[node, 0], ranges[node, 1]
        widest, width = 0, -1.0
        for axis in range(scales.size):
            low, high = np.inf, -np.inf
            for value in columns[axis, start:stop]:
                low, high = min(low, value), max(high, value)
            boxes[node, axis, 0], boxes[node, axis, 1] = low, high
            if (high - low) / scales[axis] > width:
                widest, width = axis, (high - low) / scales[axis]
        if node >= 1 << depth:
            continue
        middle, keys = (start + stop) // 2, columns[widest]
        ranges[2 * node, 0], ranges[2 * node, 1] = start, middle
        ranges[2 * node + 1, 0], ranges[2 * node + 1, 1] = middle, stop
        first, last = start, stop - 1
        while first < last:  # Hoare's selection, with a scrambled choice of pivot
            scrambled = (first * 7919 + last * 104729) % 1000003
            pivot = keys[first + scrambled * (last - first) // 1000003]
            i, j = first, last
            while i <= j:
                while keys[i] < pivot:
                    i += 1
                while keys[j] > pivot:
                    j -= 1
                if i <= j:
                    for line in range(columns.shape[0]):
                        columns[line, i], columns[line, j] = columns[line, j], columns[line, i]
                    i, j = i + 1, j - 1
            first, last = (i if j < middle else first), (j if middle < i else last)
    return ranges, boxes


@compiled
def _log_gaussian(columns: Floats, ranges: Ints, boxes: Floats, z: Floats, cutoff: float) -> Floats:
    logs, dimensions = np.empty(z.shape[0]), z.shape[1]
    stack, gaps, terms = np.empty(64, np.intp), np.empty(64), np.empty(_LEAF)
    for i in range(z.shape[0]):
        # The sum so far is total * exp(-least).
        least, total, limit, waiting = np.inf, 0.0, cutoff, 1
        stack[0], gaps[0] = 1, 0.0
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if not gaps[waiting] < limit:
                continue
            if 2 * node < ranges.shape[0]:
                left = right = 0.0
                for axis in range(dimensions):
                    at, k = z[i, axis], 2 * node
                    left += max(boxes[k, axis, 0] - at, at - boxes[k, axis, 1], 0.0) ** 2
                    right += max(boxes[k + 1, axis, 0] - at, at - boxes[k + 1, axis, 1], 0.0) ** 2
                nearer = 2 * node + (right < left)
                stack[waiting], gaps[waiting] = nearer ^ 1, max(left, right) / 2
                stack[waiting + 1], gaps[waiting + 1] = nearer, min(left, right) / 2
                waiting += 2
                continue
            start, size = ranges[node, 0], ranges[node, 1] - ranges[node, 0]
            line = columns[dimensions, start:]
            for j in range(size):
                terms[j] = line[j]
            for axis in range(dimensions):
                line, at = columns[axis, start:], z[i, axis]
                for j in range(size):
                    terms[j] += 0.5 * (line[j] - at) * (line[j] - at)
            lower = 0
            for j in range(size):
                lower += terms[j] < least
            if lower:
                before = least
                for j in range(size):
                    least = min(least, terms[j])
                total *= math.exp(least - before)
            for j in range(size):
                terms[j] = decay(terms[j] - least)
            total += total_of(terms, size)
            if waiting:
                limit = min(limit, least - math.log(total) + _LOG_TOLERANCE)
        logs[i] = math.log(total) - least
    return logs


@compiled
def _product(
    columns: Floats,
    ranges: Ints,
    boxes: Floats,
    t: Floats,
    tilts: Floats,
    h: Floats,
    reach: float,
    shape: Floats,
) -> Floats:
    sums, dimensions = np.zeros(t.shape[0]), t.shape[1]
    stack = np.empty(64, np.intp)
    terms, u, values = np.empty(_LEAF), np.empty(_LEAF), np.empty(_LEAF)
    for i in range(t.shape[0]):
        stack[0], waiting = 1, 1
        while waiting:
            waiting -= 1
            node, apart = stack[waiting], False
            for axis in range(dimensions):
                gap = max(boxes[node, axis, 0] - t[i, axis], t[i, axis] - boxes[node, axis, 1])
                apart |= gap > reach * h[axis]
            if apart:
                continue
            if 2 * node < ranges.shape[0]:
                stack[waiting], stack[waiting + 1] = 2 * node, 2 * node + 1
                waiting += 2
                continue
            start, size = ranges[node, 0], ranges[node, 1] - ranges[node, 0]
            line = columns[dimensions, start:]
            for j in range(size):
                terms[j] = line[j]
            for axis in range(dimensions):
                line, at, inverse = columns[axis, start:], t[i, axis], 1 / h[axis]
                level, slope, far = tilts[i, axis, 0], tilts[i, axis, 1], reach * h[axis]
                for j in range(size):
                    near = abs(line[j] - at) <= far
                    u[j] = (line[j] - at) * inverse if near else 0.0
                    terms[j] *= level + slope * u[j] if near else 0.0
                    values[j] = 0.0 if shape.size else decay(0.5 * u[j] * u[j])
                for power in range(shape.size - 1, -1, -1):
                    coefficient = shape[power]
                    for j in range(size):
                        values[j] = values[j] * abs(u[j]) + coefficient
                for j in range(size):
                    terms[j] *= values[j]
            sums[i] += total_of(terms, size)
    return sums
