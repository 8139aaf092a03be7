"""How sharply a sample's density bends, seen through a standard normal pilot kernel.

Both classes sum ∇∇ᵀΔφ(z) over pairs of distinct rows at difference z, φ being the standard normal
density less its constant. That estimates the integral of ∇∇ᵀf times Δf.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled, rather_than_compile
from unmix.density.multi._loops import decay, total_of

_CELLS = {2: 256, 3: 64}
_MOST_GAPS, _SECONDS_A_GAP = 2**21, 3e-8  # coordinates of pairs, for the plain formula


class Pairs:
    """Sums over every pair, in any dimension. Rows are the columns of `x`; `mass` sums to 1."""

    def __init__(self, x: Floats, mass: Floats) -> None:
        self._x, self._mass = x, mass
        self.own = float(mass @ mass)

    def bend(self, pilot: Floats) -> tuple[Floats, Floats | None]:
        """Return the curvature, and the covariance of near pairs' differences if they are many."""
        gaps, sums = self._x.size * self._mass.size // 2, _pair_sums
        if gaps <= _MOST_GAPS and rather_than_compile(_pair_sums, gaps * _SECONDS_A_GAP):
            sums = pair_sums
        (near, squares), (plain, radial) = sums(np.linalg.inv(pilot) @ self._x, self._mass)
        size = len(plain)
        curvature = radial - (size + 4) * plain + ((size + 2) * near - plain.trace()) * np.eye(size)
        return curvature, plain / near if near * near > 20 * size * squares else None


def pair_sums(z: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Sum p = mass × mass × φ and p²; and the matrices p zzᵀ and p |z|² zzᵀ."""
    first, second = np.triu_indices(mass.size, 1)
    gaps = (z.take(first, axis=1) - z.take(second, axis=1)).clip(-40, 40)
    radii = np.einsum("an,an->n", gaps, gaps)
    p = 2 * mass[first] * mass[second] * np.exp(-radii / 2) * (radii < 80)
    return np.array([p.sum(), p @ p]), np.array([gaps * p @ gaps.T, gaps * (p * radii) @ gaps.T])


@compiled
def _pair_sums(z: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Return `pair_sums`, without an array of all the pairs."""
    dimensions, size = z.shape
    scalars, matrices = np.zeros(2), np.zeros((2, dimensions, dimensions))
    # Sums are kept apart for each partner in a block, so that no loop below is a reduction.
    block = 256
    lanes = np.zeros((2 + dimensions * (dimensions + 1), block))
    gaps, radii, terms = np.empty((dimensions, block)), np.empty(block), np.empty(block)
    for start in range(0, size, block):
        for i in range(start + 1, size):
            count = min(i - start, block)
            radii[:] = 0.0
            for a in range(dimensions):
                line, gap, at = z[a, start:], gaps[a], z[a, i]
                for j in range(count):
                    gap[j] = min(max(line[j] - at, -40.0), 40.0)
                    radii[j] += gap[j] * gap[j]
            line, weight, first, second = mass[start:], 2 * mass[i], lanes[0], lanes[1]
            for j in range(count):
                terms[j] = weight * line[j] * decay(0.5 * radii[j])
                first[j] += terms[j]
                second[j] += terms[j] * terms[j]
            lane = 2
            for a in range(dimensions):
                for b in range(a + 1):
                    gap, other, first, second = gaps[a], gaps[b], lanes[lane], lanes[lane + 1]
                    for j in range(count):
                        term = terms[j] * gap[j] * other[j]
                        first[j] += term
                        second[j] += term * radii[j]
                    lane += 2
    for k in range(2):
        scalars[k], lane = total_of(lanes[k], lanes.shape[1]), 2 + k
        for a in range(dimensions):
            for b in range(a + 1):
                matrices[k, a, b] = matrices[k, b, a] = total_of(lanes[lane], lanes.shape[1])
                lane += 2
    return scalars, matrices


class Binned:
    """The same sums from the spectrum of a histogram, in two or three dimensions.

    Cells follow the pilot, and are laid again when it has changed much. The histogram wraps
    around, so outliers cost nothing; far clusters may fall on each other, which matters little.
    With `bounds`, for a diagonal pilot, it is mirrored instead, so that a bound is not an edge.
    """

    def __init__(self, x: Floats, mass: Floats, bounds: Floats | None) -> None:
        self._x, self._mass, self._bounds = x, mass, bounds
        self.own = float(mass @ mass)
        self._cell: Floats | None = None

    def _histogram(self, places: Any, shape: list[int]) -> Any:
        flat = np.ravel_multi_index(tuple(places), shape, mode="wrap")
        return np.bincount(flat, self._mass, math.prod(shape)).reshape(shape)

    def _wrapped(self, cell: Floats) -> tuple[Floats, Floats, list[Any]]:
        from scipy.fft import rfftn

        places = np.rint(np.clip(np.linalg.inv(cell) @ self._x, -1e15, 1e15)).astype(np.intp)
        shape = np.minimum((np.ptp(places, axis=1) + 39) // 16 * 16, _CELLS[len(cell)]).tolist()
        power = (np.abs(rfftn(self._histogram(places, shape))) ** 2 - self.own) / math.prod(shape)
        power[..., 1:-1] *= 2
        return cell, power, [*map(np.fft.fftfreq, shape[:-1]), np.fft.rfftfreq(shape[-1])]

    def _mirrored(self, cell: Floats, bounds: Floats) -> tuple[Floats, Floats, list[Any]]:
        from scipy.fft import dctn

        places, shape, widths = [], [], np.hypot.reduce(cell, axis=1)
        for k, (x, (low, high)) in enumerate(zip(self._x, bounds, strict=True)):
            # A wall stands at the bound, or on an open side just clear of the rows.
            start = low if low > -np.inf else x.min() - 8 * widths[k]
            stop = high if high < np.inf else x.max() + 8 * widths[k]
            size = max(math.ceil((stop - start) / widths[k]), 4)
            if size <= _CELLS[len(cell)]:
                widths[k] = (stop - start) / size
            else:
                size, centre = _CELLS[len(cell)], np.median(x)
                start = max(start, min(centre - size * widths[k] / 2, stop - size * widths[k]))
            at = np.floor(np.clip((x - start) / widths[k], -1e15, 1e15)).astype(np.intp)
            at %= 2 * size
            places.append(np.minimum(at, 2 * size - 1 - at))
            shape.append(size)
        power = dctn(self._histogram(places, shape), norm="ortho") ** 2
        power -= self.own / math.prod(shape)
        return np.diag(widths), power, [np.arange(size) / (2 * size) for size in shape]

    def _lay(self, cell: Floats) -> None:
        dimensions, bounds = len(cell), self._bounds
        cell, power, cycles = (
            self._wrapped(cell) if bounds is None else self._mirrored(cell, bounds)
        )
        for axis in np.ix_(*cycles):
            power /= np.sinc(axis) ** 2
        w = 2 * math.pi * np.array(np.meshgrid(*cycles, indexing="ij")).reshape(dimensions, -1)
        kept = (w * w).sum(axis=0) < math.pi**2
        self._cell, self._w, self._power = cell, w[:, kept], power.ravel()[kept]

    def bend(self, pilot: Floats) -> tuple[Floats, Floats | None]:
        """Return the curvature, and None: a histogram does not show near pairs."""
        if self._cell is not None:
            widths = np.linalg.svd(np.linalg.solve(self._cell, pilot), compute_uv=False)
        if self._cell is None or widths[-1] < 1.6 or widths[0] > 5:
            self._lay(pilot / (2.5 if len(pilot) == 2 else 2.0))
        assert self._cell is not None
        in_cells = np.linalg.solve(self._cell, pilot)
        w = in_cells.T @ self._w
        radii = np.einsum("ij,ij->j", w, w)
        volume = abs(np.linalg.det(in_cells)) * (2 * math.pi) ** (len(pilot) / 2)
        return volume * (w * (radii * self._power * np.exp(-0.5 * radii))) @ w.T, None
