"""The curve of the unbiased cross-validation criterion."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, as_numbers, as_vector
from unmix._result import Result
from unmix.data.reading import read_sample
from unmix.density.bandwidth.choice import prepare, reach_of, search
from unmix.density.bandwidth.criteria import criterion, raw_signal
from unmix.density.bandwidth.points import Points
from unmix.density.bandwidth.spectrum import Domain, spectrum_of
from unmix.density.bandwidth.ties import Atom, Untied
from unmix.density.domain import domain_of, within
from unmix.density.summary.rows import RowSource
from unmix.kernels import Kernel, as_kernel

_MOST_TERMS = 4_000_000  # pairs times bandwidths that are summed directly
_AROUND = 2.0 ** np.linspace(-3, 2, 61)


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Result):
    """The leave-one-out criterion at several bandwidths. Make one with `cross_validate`.

    Attributes
    ----------
    bandwidth : float
        The best bandwidth.
    bandwidths, criterion : ndarray
        The curve. The criterion's expectation is the mean integrated squared error less ∫f².
    kernel : Kernel
    effective_size : float
        The number of independent rows that the data are worth.
    atoms : tuple of Atom
        Values that were set aside because they hold far more rows than their neighbours.
    """

    bandwidth: float
    bandwidths: Floats
    criterion: Floats
    kernel: Kernel
    effective_size: float
    atoms: tuple[Atom, ...]

    @property
    def fourier_criterion(self) -> Floats:
        """The criterion as an integral over frequencies: 2π(1 − 1/n) times `criterion`."""
        return 2 * math.pi * (1 - 1 / self.effective_size) * self.criterion

    def table(self) -> dict[str, Any]:
        """Return the bandwidths and the criterion at each."""
        return {"bandwidth": self.bandwidths, "criterion": self.criterion}

    def __str__(self) -> str:
        lines = [
            f"Cross-validation picks bandwidth {self.bandwidth:.4g} for the {self.kernel.name} "
            f"kernel, from {self.effective_size:,.0f} effective rows.",
            f"The curve runs from {self.bandwidths.min():.4g} to {self.bandwidths.max():.4g}.",
        ]
        if self.atoms:
            largest = max(self.atoms, key=lambda atom: atom.share)
            lines.append(
                f"Heavily repeated values were set aside: {len(self.atoms)} in all, the largest "
                f"{largest.value:g} with {largest.share:.1%} of the data."
            )
        return "\n".join(lines)


def cross_validate(
    x: Any,
    bandwidths: Any = None,
    *,
    kernel: Any = "gaussian",
    weights: Any = None,
    counts: Any = None,
    bounds: Any = None,
    periodic: bool | None = None,
) -> CrossValidation:
    """Compute the unbiased cross-validation criterion ``∫f_h² − (2/n) Σ f_{h,−i}(X_i)``.

    Without bounds, pairs of rows are summed exactly while pairs times bandwidths are at most four
    million. Otherwise the criterion is a sum over frequencies. Repeats of a row are left out
    together, atoms are set aside, and data are mirrored in a bound.

    Parameters
    ----------
    x : array_like of shape (n,)
    bandwidths : array_like, optional
        Where to compute the criterion; the best of them is reported. By default, from 1/8 to 4
        times the bandwidth that ``kde(x, bandwidth="cv")`` picks, and that one is reported.
    kernel, weights, counts, bounds, periodic
        As for `unmix.kde`.

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> from unmix.density import cross_validate
    >>> curve = cross_validate([-1.3, -0.6, -0.45, 0.1, 0.25, 0.8, 1.15, 2.4], [0.3, 0.7, 1.5])
    >>> curve.criterion.round(4), curve.bandwidth
    (array([-0.0182, -0.165 , -0.196 ]), 1.5)
    """
    kernel = as_kernel(kernel)
    sample = read_sample(x, "x", weights=weights, counts=counts).only("weights", "counts")
    limits, joined = domain_of(bounds, periodic, sample.schema.times.get(0))
    domain = Domain(*limits, joined)
    exact = within(RowSource(sample.values, sample.weights, sample.counts), limits, joined).exact()
    assert exact is not None
    untied = prepare(Points.from_rows(as_vector(exact[0], "x"), *exact[1:]), domain)
    if untied.points.noise > 1 - 1e-9:
        raise InputError("weights leave only one row that counts, so none can be left out.")
    if bandwidths is None:
        best = search(untied, "cv", kernel, domain) * kernel.scale
        h = best * _AROUND
        h = h[h >= 0.499 * untied.step * kernel.scale]
    else:
        h = as_vector(np.atleast_1d(as_numbers(bandwidths, "bandwidths")), "bandwidths").copy()
        if not 1e-300 < h.min() <= h.max() < 1e300:
            raise InputError("bandwidths must all be above 0, and between 1e-300 and 1e300.")
    size = untied.points.values.size
    if domain == Domain() and size * (size - 1) / 2 * h.size <= _MOST_TERMS:
        values = _by_pairs(untied.points, kernel, h)
    else:
        values = _by_frequencies(untied, kernel, domain, h)
    if bandwidths is not None:
        best = float(h[values.argmin()])
    h.flags.writeable = values.flags.writeable = False
    return CrossValidation(best, h, values, kernel, 1 / untied.points.noise, untied.atoms)


def _by_pairs(points: Points, kernel: Kernel, bandwidths: Floats) -> Floats:
    first, second = np.triu_indices(points.values.size, 1)
    gaps = points.values[second] - points.values[first]
    mass = 2 * points.mass[first] * points.mass[second]
    coinciding, cross = points.mass @ points.mass, 2 / (1 - points.noise)
    own = coinciding * kernel.roughness - cross * (coinciding - points.noise) * kernel(0.0)
    rows, sums = max(2**17 // gaps.size, 1), []
    for start in range(0, bandwidths.size, rows):
        u = gaps / bandwidths[start : start + rows, None]
        sums.append((kernel.convolution(u) - cross * kernel(u)) @ mass)
    return (np.concatenate(sums) + own) / bandwidths


def _by_frequencies(untied: Untied, kernel: Kernel, domain: Domain, bandwidths: Floats) -> Floats:
    """Take a spectrum for each octave of bandwidths."""
    values, widths = np.empty(bandwidths.size), bandwidths / kernel.scale
    group = np.floor(np.log2(widths) - np.log2(widths.min()))
    for member in np.unique(group):
        which = group == member
        unit = float(widths[which].min())
        spectrum = spectrum_of(untied.points, domain, unit, untied.step, 2 * reach_of(kernel))
        signal = raw_signal(spectrum)
        values[which] = criterion(signal, spectrum, kernel, bandwidths[which] / unit) / unit
    return values
