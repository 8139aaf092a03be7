"""Smooth curves for a picture of two groups that were counted in cells."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import expit

from unmix._checks import Floats
from unmix.separation._axis import Axis
from unmix.separation._law import LineLaw
from unmix.separation._pair import Curves
from unmix.separation._rows import Observed

_TINY = 1e-300
_MOST_TILT = 0.7  # in log odds


def outline(
    cells: Curves, groups: tuple[Observed | LineLaw, Observed | LineLaw], axis: Axis
) -> Curves:
    """Return the groups' default densities, tilted so that they cross where the cells do.

    The cells' mass over their width would jump wherever the width does.
    """
    if not len(x := cells.x):
        return cells
    first, second = (_density(group, cells, axis) for group in groups)
    odds = np.log(first + _TINY) - np.log(second + _TINY)
    lead = cells.first - cells.second
    turns = np.flatnonzero(lead[1:] * lead[:-1] < 0)
    if len(turns):
        part = lead[turns] / (lead[turns] - lead[turns + 1])
        places = x[turns] + part * (x[turns + 1] - x[turns])
        # Where a group has next to no density, no slight tilt would make the curves meet.
        tilts = np.interp(places, x, odds)
        odds -= np.interp(x, places, np.where(np.abs(tilts) < _MOST_TILT, tilts, 0))
    share = expit(np.where(odds * lead < 0, 0, odds))
    return cells._replace(first=(first + second) * share, second=(first + second) * (1 - share))


def _density(group: Observed | LineLaw, cells: Curves, axis: Axis) -> Floats:
    """Return the density of what a group has beside the values with a mass of their own."""
    from unmix.density import kde
    from unmix.density.circle import wrap

    if isinstance(group, LineLaw):
        x = wrap(cells.x, group.support()) if axis.turn else cells.x
        return np.zeros(len(x)) if group.discrete else np.exp(group.logpdf(x))
    rows = group.as_rows()
    values = wrap(rows.values[:, 0], axis.turn) if axis.turn else rows.values[:, 0]
    rest = ~np.isin(values, cells.values)
    if not rest.any() or not np.ptp(values[rest]):
        return np.zeros(len(cells.x))
    circle: dict[str, Any] = {"bounds": axis.turn, "periodic": True} if axis.turn else {}
    fitted = kde(values[rest], **rows.take(rest).as_options(), **circle)
    return rows.weight[rest].sum() * fitted.pdf(cells.x)
