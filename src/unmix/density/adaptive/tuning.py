"""The constants that were fitted by simulation; `benchmarks/refit_density.py` refits them."""

from __future__ import annotations

from typing import NamedTuple


class Tuning(NamedTuple):
    """Settings of the adaptive estimate. Its error changes little near these values."""

    bins: float = 12.0  # times the cube root of the rows: more see finer detail, and cost time
    by_mass: float = 0.56  # the share of the bins that follow the mass; the rest follow length
    taper: float = 2.46  # how far the density goes on past the last row, in mean excesses there
    prior_rows: float = 0.98  # of a normal law, which steady the fit to a handful of rows
    start: float = 1.63  # the first bandwidth, in bins: detail is seen first and then judged
    window: float = 0.31  # the degrees of freedom over which roughness is pooled
    pooling: float = 0.02  # the degrees of freedom lent by the whole curve to each place
    step: float = 1.85  # the over-relaxation of each update of the roughness
    strictness: float = 1.16  # the fitted over the expected roughness, at which it stays as it is


TUNING = Tuning()
