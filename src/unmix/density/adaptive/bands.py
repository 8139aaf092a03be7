"""The estimate on a circular grid: a smooth positive start, and detail where the data show it.

1. Rows are smoothed at 2.5 bandwidths, and at 5, 10, ... where that loses nothing but noise.
2. Three Richardson-Lucy steps undo most of that smoothing's bias, and keep the result positive.
3. What is left of the data is split into bands of frequencies half an octave wide. At each place a
   band is added as far as its energy there, and that of the next coarser band, exceed the noise.

Lengths are in bandwidths. The constants were fitted by simulation, on normal mixtures and on
skewed, heavy-tailed and discontinuous shapes; the error changes little near them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.fft import irfft, rfft

from unmix._checks import Floats

START = 2.5
_STEPS, _RELAXATION = 3, 1.9
_SIGNAL = 5.0  # the energy, over the noise, at which a kernel shares its place with the next
_EDGES = 2.0 ** np.arange(1, -2.1, -0.5)[:, None]  # the lengths that divide the bands
_WINDOW = 5.0  # over which a band's energy is averaged, in its own lengths
# The log odds of keeping a band are linear in the logarithms of its length, its energy, its
# parent's energy and the rows under it, and in how plain the place is at coarser lengths.
_PRIOR = 3.6 * np.log(_EDGES[1:]) - 3.4
_OWN, _PARENT, _ROWS, _PLAIN = 3.1, 2.8, -0.55, -2.5
_THIN = 2.0  # rows under a band, at which half of it is withheld
_FLOOR = 0.1  # of the start: detail lowers the estimate ever less as it nears this
_ROUNDING = 1e-13  # of the peak: values below it are the noise of the transforms


class Gridded(NamedTuple):
    """Data on a circular grid."""

    size: int
    waves: np.ndarray  # the transform of their density, with the grid's own smoothing undone
    frequency: Floats
    noise: Floats  # one over the effective rows: one number, or one a node


class _Bands(NamedTuple):
    """Bands of a signal, one a row."""

    values: Floats
    energy: Floats  # the local mean square, over what noise alone would give
    rows: Floats  # how many rows lie under the band at each place
    one: Floats  # the density that one row amounts to


def bell(scaled: Floats) -> Floats:
    """Return the Gaussian kernel's transform, without slow underflow."""
    return np.exp(-0.5 * np.minimum(scaled, 12.0) ** 2)


def positive(values: Floats) -> Floats:
    """Lift what rounding has left near or under 0."""
    return np.maximum(values, _ROUNDING * values.max())


def adapt(data: Gridded, levels: int) -> Floats:
    """Return the estimate at the nodes, from a start with kernels of `levels` widths."""
    size, octaves = data.size, 2.0 ** np.arange(levels)[:, None]
    kernels = bell(START * octaves * data.frequency)
    coarse = bell((_EDGES[0] * octaves * data.frequency) ** 2)
    smooth = irfft(data.waves * kernels, size)
    pilot = smooth[0]
    plain: Floats = np.zeros((1, 1))
    if levels > 1:
        coarse[:-1] -= coarse[1:].copy()
        energy = _split(data.waves, coarse[:-1], _EDGES[0] * octaves[:-1], data).energy
        # plain[j] is the weight, at each node, of the kernels wider than width j.
        plain = np.cumprod(1 / (1 + (energy / _SIGNAL) ** 2), axis=0, dtype=np.float64)
        pilot = pilot + (plain * (smooth[1:] - smooth[:-1])).sum(axis=0)
    start = _sharpen(positive(pilot), kernels[0])
    rest = data.waves - rfft(start)
    broad = irfft(coarse * rest, size)
    broad[:-1] *= 1 - plain

    passes = bell((_EDGES * data.frequency) ** 2)
    fine = _split(rest, passes[1:] - passes[:-1], _EDGES[1:], data)
    energy = np.log1p(fine.energy)
    odds = _OWN * energy + _ROWS * np.log1p(fine.rows) + (_PRIOR + _PLAIN * plain[0])
    odds[0] += _PARENT * energy[0]
    odds[1:] += _PARENT * energy[:-1]
    detail = fine.values / ((start + _THIN * fine.one) * (1 + np.exp(-odds)))
    ratio = 1 + detail.sum(axis=0) + broad.sum(axis=0) / (start + _THIN * fine.one[0])
    # A smooth maximum of the ratio and 0, in a form that does not cancel.
    root = np.sqrt(ratio * ratio + 4 * _FLOOR**2) + np.abs(ratio)
    return start * np.where(ratio > 0, root / 2, 2 * _FLOOR**2 / root)


def _split(signal: np.ndarray, passes: Floats, lengths: Floats, data: Gridded) -> _Bands:
    size = data.size
    values = irfft(passes * signal, size)
    roughness = (passes**2).sum(axis=1, keepdims=True) * (data.frequency[1] / math.pi)
    one = (roughness + 1e-9) * data.noise
    window = bell(lengths * (_WINDOW * data.frequency))
    rows = np.maximum(irfft(data.waves * window, size), 0.0) / one + 0.5
    square = np.maximum(irfft(rfft(values * values) * window, size), 0.0)
    return _Bands(values, square / (rows * one**2), rows, one)


def _sharpen(pilot: Floats, kernel: Floats) -> Floats:
    """Return a positive function that the kernel smooths to nearly the pilot."""
    # The ratio means nothing where both sides are rounding, so there it is held at 1.
    start, size, faint = pilot, pilot.size, 1e3 * _ROUNDING * pilot.max()
    for _ in range(_STEPS):
        ratio = (pilot + faint) / (irfft(rfft(start) * kernel, size) + faint)
        start = start * np.maximum(irfft(rfft(ratio) * kernel, size), 1e-3) ** _RELAXATION
    return positive(start * (pilot.sum() / start.sum()))
