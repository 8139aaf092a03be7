"""Bandwidths that minimise an estimate of the integrated squared error.

Both criteria are ``∫ signal(w) [K̂(hw)² − 2 K̂(hw) / (1 − noise)] dw / 2π + noise R(K) / h``.
Cross-validation takes the power less the noise as the signal, at every frequency. `auto` keeps it
only up to where it sinks into the noise, which removes most of cross-validation's variance.
"""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled_above
from unmix.density.bandwidth.spectrum import Spectrum, damped
from unmix.kernels import Kernel, gaussian

WIDEST = 3.0  # units
_RUNGS, _ZOOM = np.linspace(0.0, 1.0, 46), np.linspace(0.0, 1.0, 9)
_WORTH = 3.0  # a band of frequencies pays for itself if its power is this many times the noise
_DOUBT = 3.0  # how gradually the signal ends, in independent values of the power
_TABLE = 2**20  # the most values of a kernel's transform that are held at once


def raw_signal(spectrum: Spectrum) -> Floats:
    """Return the power less the noise, which makes the criterion unbiased."""
    return spectrum.power - spectrum.noise


@compiled_above(10_000)
def faded_signal(power: Floats, noise: float) -> Floats:
    """Return the power less some noise, times the chance that the signal reaches so high.

    The worth of ending at a frequency is summed from 0, so that the signal is followed across the
    gaps in the spectrum of a comb. Only half the noise is taken off, to make up for the faint
    signal beyond the end.
    """
    worth = np.empty(power.size)
    running, total, best, run = 0.0, -0.5, -np.inf, 0.5
    for k in range(power.size):
        running += power[k] / noise - _WORTH
        total += power[k]
        worth[k] = running
        # The summed power is the number of neighbouring frequencies that vary together.
        if running > best:
            best, run = running, total
    signal, chance, used = np.zeros(power.size), 0.0, 0
    for k in range(power.size - 1, -1, -1):
        odds = (worth[k] - best) / (_DOUBT * run)
        if odds > -16:
            chance += np.exp(odds)
            used = max(used, k + 1)
        signal[k] = chance * (power[k] - 0.5 * noise)
    return signal[:used] / chance


def criterion(signal: Floats, spectrum: Spectrum, kernel: Kernel, h: Floats) -> Floats:
    """Return the criterion at bandwidths `h`, all in the spectrum's unit."""
    spacing, noise = spectrum.spacing, spectrum.noise
    if kernel is gaussian:
        return _gaussian_criterion(signal, spacing, noise, h)
    used = int(min(signal.size, kernel.band_limit / (h.min() * spacing) + 2))
    frequency, terms = spacing * np.arange(used), signal[:used] * (spacing / math.pi)
    terms[0] /= 2
    # A transform that ends in a jump counts for the part of the last interval that it covers.
    limit = kernel.band_limit
    jumps = limit < math.inf and kernel.transform(limit) > 0.5
    sums = []
    for first in range(0, h.size, max(_TABLE // used, 1)):
        column = h[first : first + max(_TABLE // used, 1), None]
        scaled = column * frequency
        gain = kernel.transform(np.minimum(scaled, limit) if jumps else scaled)
        gain *= gain - 2 / (1 - noise)
        if jumps:
            gain *= np.clip((limit - scaled) / (column * spacing) + 0.5, 0.0, 1.0)
        sums.append(gain @ terms)
    return np.concatenate(sums) + noise * kernel.roughness / h


def minimise(signal: Floats, spectrum: Spectrum, kernel: Kernel, floor: float) -> float:
    """Return the best bandwidth of at least `floor`, as a Gaussian's in the spectrum's unit.

    The criterion can have several minima, so a ladder is searched before the best rung is refined.
    """
    h = floor * (WIDEST / floor) ** _RUNGS
    best = int(criterion(signal, spectrum, kernel, h * kernel.scale).argmin())
    low, high = float(h[max(best - 1, 0)]), float(h[min(best + 1, h.size - 1)])
    values = criterion(signal, spectrum, kernel, low * kernel.scale * (high / low) ** _ZOOM)
    place: float = int(values.argmin())
    if 0 < place < _ZOOM.size - 1:
        left, middle, right = values[int(place) - 1 : int(place) + 2].tolist()
        place += (left - right) / (2 * ((left - middle) + (right - middle)))
    return low * (high / low) ** (place / (_ZOOM.size - 1))


@compiled_above(10_000)
def _gaussian_criterion(signal: Floats, spacing: float, noise: float, h: Floats) -> Floats:
    values = np.empty(h.size)
    for i in range(h.size):
        square, cross = (
            damped(signal, spacing, 0, h[i] ** 2),
            damped(signal, spacing, 0, h[i] ** 2 / 2),
        )
        values[i] = square - 2 * cross / (1 - noise) + noise / (2 * np.sqrt(np.pi) * h[i])
    return values
