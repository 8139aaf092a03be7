"""`kde`: check the request, choose the bandwidth, and pick the algorithm."""

from __future__ import annotations

import math
from typing import Any

from unmix._checks import as_positive
from unmix.density.fitted import Density
from unmix.density.gaussian import GaussianSum, cell_width
from unmix.density.rows import Rows
from unmix.kernels import gaussian


def kde(x: Any, *, bandwidth: Any = "auto", weights: Any = None, counts: Any = None) -> Density:
    """Estimate a density."""
    data = Rows(x, weights, counts)
    if bandwidth == "auto":
        bandwidth = 1.06 * float(data.subsample().std()) * data.effective_size**-0.2
    h = as_positive(bandwidth, "bandwidth")
    curve = GaussianSum(data.cells(cell_width(h)), h)
    line = (-math.inf, math.inf)
    return Density(
        h, gaussian, data.rows, data.effective_size, line, False, False, (), curve, 0.0, None
    )
