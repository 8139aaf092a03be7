"""Lower triangular roots of covariance matrices, the form in which bandwidths are kept."""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats, InputError
from unmix.density.multi.table import Table

SINGULAR = 1e-13  # the least eigenvalue of a correlation matrix that is not rounding


def covariance_root(covariance: Floats, table: Table, *, full: bool) -> Floats:
    """Return a covariance's root, refusing columns that are constant or collinear."""
    widths = np.sqrt(np.maximum(covariance.diagonal(), 0))
    # The values themselves are rounded, and that must not pass for spread.
    precision = np.finfo(table.x.dtype if table.x.dtype == np.float32 else np.float64).eps
    rounding = precision * (np.abs(table.centre) + widths)
    if (widths <= rounding).any():
        raise InputError(
            f"column {np.argmax(widths <= rounding)} of x holds one repeated value, so no "
            "bandwidth can be chosen; drop the column, or pass the bandwidth as a number."
        )
    correlation = covariance / widths / widths[:, None]
    values, vectors = np.linalg.eigh(correlation)
    if values[0] <= 10 * SINGULAR + (np.abs(vectors[:, 0]) @ (rounding / widths)) ** 2:
        involved = ", ".join(map(str, np.flatnonzero(np.abs(vectors[:, 0]) > 1e-4)))
        raise InputError(
            f"columns {involved} of x are collinear, so they have no joint density; drop one of "
            "them, or pass the bandwidth as a number."
        )
    return widths[:, None] * np.linalg.cholesky(correlation) if full else np.diag(widths)


def triangular_root(root: Floats) -> Floats:
    """Return the Cholesky factor of ``root @ root.T``, without squaring the condition number."""
    upper = np.linalg.qr(root.T).R
    return upper.T * np.sign(upper.diagonal())


def inverse_root(root: Floats) -> Floats:
    """Invert a root, as accurately whatever the units of the columns."""
    widths = root.diagonal()
    return np.linalg.inv(root / widths[:, None]) / widths
