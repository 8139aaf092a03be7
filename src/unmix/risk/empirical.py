"""The empirical characteristic function."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unmix._checks import Floats, as_numbers, as_vector, as_weights, require_finite
from unmix._compiled import compiled
from unmix._threads import map_threads

_TERMS = 12  # of exp(iwd) for |wd| <= 1/4, leaving 1e-16


@compiled
def _cell_series(x: Floats, weights: Floats, low: float, width: float, cells: int) -> Floats:
    """Sum weight times (d/width)^k over each cell, d being the offset from its centre."""
    series = np.zeros((cells, _TERMS))
    for i in range(x.size):
        place = (x[i] - low) / width
        cell = int(place + 0.5)
        term = weights[i] if weights.size else 1.0
        for k in range(_TERMS):
            series[cell, k] += term
            term *= place - cell
    return series


@compiled
def _sum_waves(centres: Floats, series: Floats, width: float, w: Floats) -> NDArray[np.complex128]:
    totals = np.zeros(w.size, np.complex128)
    for j in range(w.size):
        for i in range(centres.size):
            term = complex(series[i, -1])
            for k in range(series.shape[1] - 2, -1, -1):
                term = series[i, k] + term * complex(0, w[j] * width)
            phase = w[j] * centres[i]
            totals[j] += term * complex(math.cos(phase), math.sin(phase))
    return totals


def empirical_characteristic(
    sample: ArrayLike, w: ArrayLike, *, weights: ArrayLike | None = None
) -> Any:
    """Return the mean of exp(iwX) over a sample, at each frequency w.

    It is unbiased for the characteristic function φ, with mean squared error (1 − |φ|²)/n.

    Parameters
    ----------
    sample : array_like
    w : float or array_like
    weights : array_like, optional
        Relative weights of the rows.

    Examples
    --------
    >>> from unmix import risk
    >>> risk.empirical_characteristic([-1, 1], [0, 1]).real.round(4)
    array([1.    , 0.5403])
    """
    x, shaped = as_vector(sample, "sample"), as_numbers(w, "w")
    require_finite(shaped, "w")
    frequencies = shaped.astype(np.float64).ravel()
    mass = np.empty(0) if weights is None else as_weights(weights, x.size)
    low, span, top = x.min(), np.ptp(x), np.abs(frequencies).max(initial=0)
    if frequencies.size > 2 and 0 < span * top < x.size / 32:
        width = min(0.5 / top, span)
        series = _cell_series(x, mass, low, width, int(span / width) + 2)
        series /= np.cumprod(np.maximum(np.arange(_TERMS), 1))
        centres = width * np.arange(len(series))
    else:
        width, centres, series = 0.0, x - low, (mass if mass.size else np.ones(x.size))[:, None]
    jobs = np.array_split(frequencies, min(frequencies.size * centres.size >> 16, 16) + 1)
    totals = np.concatenate(
        map_threads(lambda part: _sum_waves(centres, series, width, part), jobs)
    )
    totals *= np.exp(1j * low * frequencies) / series[:, 0].sum()
    return totals.reshape(shaped.shape)[()]
