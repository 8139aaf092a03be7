"""The error of estimates from drawn samples, beside what theory predicts."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unmix import density as densities
from unmix._checks import Floats, InputError, Seed, as_positive, as_vector, as_whole
from unmix._result import Result
from unmix.kernels import Kernel, as_kernel, gaussian
from unmix.numerics.quadrature import doublings, gauss_nodes
from unmix.risk.bounds import fourier_bound
from unmix.risk.empirical import empirical_characteristic
from unmix.risk.exact import best_bandwidth, mise, oracle_mise, roughness
from unmix.risk.mixtures import NormalMixture, marron_wand
from unmix.risk.truth import landmarks, quantiles_of

_MOST_STEPS = 100_000


def _edges(x: Floats, h: float, kernel: Kernel, marks: Floats) -> Floats:
    """Return edges between which the estimate and the truth are both smooth."""
    step = h / kernel.half_frequency
    near = math.ceil(min(kernel.reach * h / step, 16)) + 1
    cells = np.unique(np.floor((x - x[0]) / step))
    edges = [x[0] + step * np.unique(cells[:, None] + np.arange(-near, near + 2)), marks]
    if kernel.reach * h > near * step:
        outwards = doublings(near * step, kernel.reach * h)
        edges += [x.min() - outwards, x.max() + outwards]
    if kernel is not gaussian:
        breaks = kernel.polynomial[0] if kernel.polynomial else [-kernel.support, 0, kernel.support]
        edges += [x + h * at for at in breaks if math.isfinite(at)]
    return np.unique(np.concatenate(edges))


def _window(x: Floats, h: float, kernel: Kernel, marks: Floats) -> Floats:
    """Return edges that follow a band-limited estimate's waves, as far as the truth matters."""
    step = 3 * h / kernel.band_limit
    if np.ptp(x) > _MOST_STEPS * step:
        raise InputError("sample spans too many bandwidths for this kernel; widen the bandwidth.")
    low = x.min() - np.clip(x.min() - marks[0], 96 * step, 4096 * step)
    high = x.max() + np.clip(marks[-1] - x.max(), 96 * step, 4096 * step)
    return np.union1d(np.linspace(low, high, int((high - low) / step) + 2), marks.clip(low, high))


def _energy(x: Floats, h: float, kernel: Kernel) -> float:
    """Return the integral of the square of a band-limited estimate, from its spectrum."""
    top = kernel.band_limit / h
    cuts = np.linspace(0, top, int(top * np.ptp(x) / 8) + 2)
    cuts = np.union1d(cuts, getattr(kernel, "corners", doublings(1e-4, 1)) / h)
    w, spans = map(np.ravel, gauss_nodes(cuts[:-1], cuts[1:], 12))
    spectrum = np.abs(empirical_characteristic(x, w) * kernel.transform(h * w)) ** 2
    return float(spectrum @ spans / math.pi)


def _squared_errors(density: Any, marks: Floats, x: Floats, h: float, kernel: Kernel) -> Floats:
    """Return the integrated squared errors of the signed estimate and of its positive part."""
    banded = kernel.band_limit < math.inf
    edges = (_window if banded else _edges)(
        x, h, kernel, np.union1d(marks, marks[1:] - np.diff(marks) / 2)
    )
    terms = max(8, kernel.polynomial[1].shape[1] if kernel.polynomial else 0)
    t, weights = map(np.ravel, gauss_nodes(edges[:-1], edges[1:], terms))
    truth, estimate = density.pdf(t), densities.kde(x, kernel=kernel, bandwidth=h).signed(t)
    errors = np.array([estimate - truth, np.maximum(estimate, 0) - truth]) ** 2 @ weights
    if banded:
        # Beyond the window the estimate only oscillates, and half of its waves lie below 0.
        errors += (_energy(x, h, kernel) - estimate**2 @ weights) * np.array([1, 0.5])
        for far in (np.minimum(marks, edges[0]), np.maximum(marks, edges[-1])):
            t, weights = map(np.ravel, gauss_nodes(far[:-1], far[1:]))
            errors += density.pdf(t[weights > 0]) ** 2 @ weights[weights > 0]
    return errors


def ise(
    density: Any,
    sample: ArrayLike,
    bandwidth: float,
    kernel: Any = "gaussian",
    *,
    positive: bool = False,
) -> float:
    """Return the integrated squared error of one kernel estimate.

    Parameters
    ----------
    density : NormalMixture or frozen scipy.stats distribution
        The truth.
    sample : array_like
    bandwidth : float
    kernel : str, Kernel or callable
    positive : bool
        Measure the positive part, not rescaled, in place of the signed estimate.

    Examples
    --------
    >>> from unmix import risk
    >>> round(risk.ise(risk.marron_wand("gaussian"), [-1, 0, 1], 0.8), 5)
    0.00821
    """
    x, h = as_vector(sample, "sample"), as_positive(bandwidth, "bandwidth")
    errors = _squared_errors(density, landmarks(density), x, h, as_kernel(kernel))
    return float(errors[1 if positive else 0])


@dataclass(frozen=True, eq=False, repr=False)
class Experiments(Result):
    """The outcome of `experiments`: one row for each kernel and sample size.

    Index it by a column's name, or call `table` or `to_frame`.

    ====================== ==============================================================
    kernel, n, bandwidth   The setting
    mise                   The exact risk at that bandwidth
    ise, ise_se            The simulated mean error there, and its standard error
    positive, positive_se  The same for the positive part
    cv, cv_se              The same for the signed estimate at the cross-validated bandwidth
    cv_bandwidth           The median of those bandwidths
    floor                  The risk of the oracle filter
    bound                  The Fourier bound at `bandwidth`
    slope, slope_se        Of log `ise` against log n, over the kernel's rows
    exact_slope, rate      The same slope for `mise`, and the limit that the bound predicts
    ====================== ==============================================================
    """

    repeats: int
    _columns: dict[str, Any]

    def __getitem__(self, column: str) -> Any:
        return self._columns[column].copy()

    def table(self) -> dict[str, Any]:
        """Return every column."""
        return {name: self[name] for name in self._columns}

    def __str__(self) -> str:
        rows = [["kernel", "n", "h", "exact", "simulated", "positive", "cross-validated"]]
        rows[0] += ["floor", "bound", "slope", "rate"]
        for values in zip(*self._columns.values(), strict=True):
            row = dict(zip(self._columns, values, strict=True))
            cells = [str(row["kernel"]), f"{row['n']:,}", f"{row['bandwidth']:.3g}"]
            for name in ("mise", "ise", "positive", "cv", "floor", "bound"):
                error = f" ±{row[f'{name}_se'] / row[name]:.0%}" if name in ("ise", "cv") else ""
                cells.append(f"{row[name]:.2e}{error}")
            rows.append([*cells, f"{row['slope']:.2f}", f"{row['rate']:.2f}"])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        title = f"Mean integrated squared error over {self.repeats:,} samples, ± a standard error"
        return "\n".join([title, *lines])


def experiments(
    density: Any = None,
    *,
    kernels: Iterable[Any] = ("gaussian", "epanechnikov", "silverman", "sinc"),
    sizes: Iterable[int] = (100, 400, 1600),
    bandwidth: float | None = None,
    repeats: int = 100,
    beta: float = 8,
    rng: Seed = 0,
) -> Experiments:
    """Simulate the error of kernel estimates, and set it beside the theory.

    Every kernel sees the same samples. Errors are measured at a fixed bandwidth, for the signed
    estimate and its positive part, and at the bandwidth that cross-validation picks.

    Parameters
    ----------
    density : NormalMixture or frozen scipy.stats distribution, optional
        The truth. By default, the standard normal.
    kernels : sequence of str, Kernel or callable
    sizes : sequence of int
        Rows a sample. Slopes need two sizes, and are NaN with one.
    bandwidth : float, optional
        The fixed bandwidth. By default, the best for each kernel and size.
    repeats : int
        Samples a size.
    beta : float
        The smoothness that bound and rate assume, lowered to each kernel's `index`. The bound is
        infinite if the density is less smooth.
    rng : int or numpy.random.Generator

    Examples
    --------
    >>> from unmix import risk
    >>> result = risk.experiments(kernels=["gaussian"], sizes=[50, 200], repeats=10)
    >>> result["mise"].round(4), result["rate"]
    (array([0.0087, 0.0033]), array([-0.8, -0.8]))
    """
    density = marron_wand(1) if density is None else density
    marks, generator = landmarks(density), np.random.default_rng(rng)
    chosen = [as_kernel(k) for k in (kernels if _is_list(kernels) else [kernels])]
    counts = sorted({as_whole(n, "sizes", 3) for n in (sizes if _is_list(sizes) else [sizes])})
    repeats, beta = as_whole(repeats, "repeats", 2), as_positive(beta, "beta")
    if not chosen or not counts:
        raise InputError("kernels and sizes must each hold at least one entry.")
    fixed = None if bandwidth is None else as_positive(bandwidth, "bandwidth")
    seeds = generator.integers(2**63, size=len(counts))
    floors = [oracle_mise(density, n) for n in counts]
    rows = []
    for kernel in chosen:
        smoothness = min(beta, kernel.index)
        constant = math.sqrt(roughness(density, smoothness))
        bound = fourier_bound(kernel, smoothness, constant) if constant < math.inf else None
        block = []
        for n, seed, floor in zip(counts, seeds, floors, strict=True):
            h = fixed or best_bandwidth(density, n, kernel).bandwidth
            block.append(
                {"kernel": kernel.name, "n": n, "bandwidth": h, "mise": mise(density, n, h, kernel)}
                | _simulate(density, marks, kernel, n, h, repeats, np.random.default_rng(seed))
                | {"floor": floor, "bound": bound(n, h) if bound else math.inf}
            )
        rate = -2 * smoothness / (2 * smoothness + 1) if bound else math.nan
        rows += [row | _slopes(block) | {"rate": rate} for row in block]
    return Experiments(repeats, {name: np.array([row[name] for row in rows]) for name in rows[0]})


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _simulate(
    density: Any, marks: Floats, kernel: Kernel, n: int, h: float, repeats: int, rng: Any
) -> dict[str, Any]:
    runs = np.empty((repeats, 4))
    for run in runs:
        mixture = isinstance(density, NormalMixture)
        x = density.rvs(n, rng=rng) if mixture else quantiles_of(density)(rng.random(n))
        run[:2] = _squared_errors(density, marks, x, h, kernel)
        run[3] = densities.kde(x, kernel=kernel, bandwidth="cv").bandwidth
        run[2] = _squared_errors(density, marks, x, run[3], kernel)[0]
    summary: dict[str, Any] = {}
    for name, errors in zip(("ise", "positive", "cv"), runs.T, strict=False):
        summary |= {name: errors.mean(), f"{name}_se": errors.std(ddof=1) / math.sqrt(repeats)}
    return summary | {"cv_bandwidth": np.median(runs[:, 3])}


def _slopes(rows: list[dict[str, Any]]) -> dict[str, Any]:
    n, simulated, errors, exact = (
        np.array([row[name] for row in rows]) for name in ("n", "ise", "ise_se", "mise")
    )
    centred = np.log(n) - np.log(n).mean()
    contrast = centred / (centred @ centred if len(rows) > 1 else math.nan)
    return {
        "slope": contrast @ np.log(simulated),
        "slope_se": np.linalg.norm(contrast * errors / simulated),
        "exact_slope": contrast @ np.log(exact),
    }
