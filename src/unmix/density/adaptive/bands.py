"""The estimate on a circular grid: a smooth positive start, and detail where the data show it.

1. Rows are smoothed at 2.5 bandwidths, or more widely where they are sparse.
2. Three Richardson-Lucy steps undo most of that smoothing's bias, and keep the result positive.
3. What is left of the data is split into bands of frequencies half an octave wide. At each place a
   band is added as far as its energy there, and that of the next coarser band, exceed the noise.

Lengths are in bandwidths.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.fft import irfft, rfft

from unmix._checks import Floats

START = 2.5
_STEPS, _RELAXATION = 3, 1.9
_SPARSE = 12.0  # rows under a kernel, at which half their weight goes to one twice as wide
_EDGES = 2.0 ** np.arange(1, -2.1, -0.5)[:, None]  # the finest length that each band holds
_WINDOW = 4.0  # over which a band's energy is averaged, in its own lengths
# The log odds of keeping a band: a constant, and factors of the logarithms of its energy, its
# parent's energy, its length and the rows under it. Fitted by simulation, on normal mixtures and
# on skewed, heavy-tailed and discontinuous shapes.
_ODDS = (-3.67, 3.07, 2.75, 3.65, -0.53)
_THIN = 2.0  # rows under a band, at which half of it is withheld
_FLOOR = 0.1  # of the start: detail lowers the estimate ever less as it nears this
_ROUNDING = 1e-13  # of the peak: values below it are the noise of the transforms


def bell(scaled: Floats) -> Floats:
    """Return the Gaussian kernel's transform, without slow underflow."""
    return np.exp(-0.5 * np.minimum(scaled, 12.0) ** 2)


def positive(values: Floats) -> Floats:
    """Lift what rounding has left near or under 0."""
    return np.maximum(values, _ROUNDING * values.max())


def adapt(
    density: Floats, waves: np.ndarray, frequency: Floats, noise: Floats | float, levels: int
) -> Floats:
    """Return the estimate at the nodes.

    `density` is the data as a density on the grid, `waves` its transform with the grid's own
    smoothing undone, and `noise` one over the effective rows, at each node if it varies.
    """
    size = density.size
    start = _start(density, waves, frequency, noise, levels)
    rest = waves - rfft(start)
    passes = bell((_EDGES * frequency) ** 2)
    passes[1:] -= passes[:-1].copy()
    parts = irfft(passes * rest, size)
    bands, lengths = parts[1:], _EDGES[1:]
    # The density that one row amounts to in each band. A band's variance is this times f.
    one = (passes[1:] ** 2).sum(axis=1, keepdims=True) * (frequency[1] / math.pi) + 1e-9
    one = one * noise
    window = bell(lengths * (_WINDOW * frequency))
    rows = np.maximum(irfft(waves * window**1.25, size), 0.0) / one + 0.5
    energy = np.log1p(np.maximum(irfft(rfft(bands * bands) * window, size), 0.0) / (rows * one**2))
    constant, own, parent, length, crowd = _ODDS
    odds = own * energy + crowd * np.log1p(rows) + (constant + length * np.log(lengths))
    odds[0] += parent * energy[0]
    odds[1:] += parent * energy[:-1]
    gain = start / ((start + _THIN * one) * (1 + np.exp(-odds)))
    coarse = start / (start + _THIN * one[0])
    ratio = 1 + (coarse * parts[0] + (gain * bands).sum(axis=0)) / start
    root = np.sqrt(ratio * ratio + 4 * _FLOOR**2) + np.abs(ratio)
    return start * np.where(ratio > 0, root / 2, 2 * _FLOOR**2 / root)


def _start(
    density: Floats, waves: np.ndarray, frequency: Floats, noise: Floats | float, levels: int
) -> Floats:
    size = density.size
    kernels = bell(START * 2.0 ** np.arange(levels)[:, None] * frequency)
    smooth = waves * kernels[0]
    if levels > 1:
        widths = 2 * math.sqrt(math.pi) * START * 2.0 ** np.arange(levels - 1)[:, None]
        rows = irfft(waves * kernels[:-1], size) * widths / noise
        passed_on = np.cumprod(1 / (1 + (rows / _SPARSE) ** 4), axis=0) * density
        smooth = smooth + (rfft(passed_on) * (kernels[1:] - kernels[:-1])).sum(axis=0)
    pilot = start = positive(irfft(smooth, size))
    for _ in range(_STEPS):
        # The ratio means nothing where both sides are rounding, so there it is held at 1.
        faint = 1e3 * _ROUNDING * pilot.max()
        ratio = (pilot + faint) / (irfft(rfft(start) * kernels[0], size) + faint)
        start = start * np.maximum(irfft(rfft(ratio) * kernels[0], size), 1e-3) ** _RELAXATION
    return positive(start * (pilot.sum() / start.sum()))
