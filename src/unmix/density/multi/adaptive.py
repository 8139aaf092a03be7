"""The default estimate of several columns."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from unmix._checks import Floats
from unmix.density.bandwidth import Points
from unmix.density.bandwidth.ties import untie
from unmix.density.multi.rescaled import forward
from unmix.density.multi.roots import covariance_root
from unmix.density.multi.table import Table, in_bulk, moments
from unmix.density.scales import Scale, choose_scale

MOST_ADAPTIVE = 3  # columns; beyond, the default is made for outlier scores
_ROWS_READ = 2**14  # to choose a scale
_MANY_ROWS = 2**16  # from here on, rows are first moved to the nodes of a fine lattice
_LATTICES = {2: (4, 1024), 3: (2, 128)}  # nodes to a bandwidth, and along each axis
_SHRINKAGE = 0.5  # of the correlations towards 0


def survey_columns(
    table: Table, bounds: Floats, given: Sequence[Scale | None]
) -> tuple[list[Scale], Floats]:
    """Return each column's scale, and on it the least bandwidth that hides its ties.

    That is half a rounding step, or infinite for a column of a few repeated values.
    """
    rows, mass = table.pick(_ROWS_READ)
    _refuse_flat(table, rows, mass)
    scales, floors = [], np.zeros(table.dimensions)
    for k, (column, scale) in enumerate(zip(rows.T, given, strict=True)):
        untied = untie(Points.from_rows(column, None if table.mass is None else mass))
        values, shares, noise = untied.points[:3]
        if scale is None and not untied.discrete:
            limits = float(bounds[k, 0]), float(bounds[k, 1])
            scale = choose_scale(values, shares, 1 / noise, limits, table.extent[:, k])
        scales.append(scale or Scale())
        middle = values[shares.cumsum().searchsorted(0.5)]
        floors[k] = math.inf if untied.atoms else untied.step / 2 * scales[k].slope(middle)
    return scales, floors


def _refuse_flat(table: Table, rows: Floats, mass: Floats) -> None:
    """Refuse collinear columns before their scales bend the line that they lie on."""
    bulk = in_bulk(rows, *np.quantile(rows, [0.1, 0.9], axis=0))
    if bulk.sum() > 2 * table.dimensions:
        covariance_root(moments(rows[bulk], mass[bulk], table.centre)[1], table, full=True)


def on_scales(table: Table, scales: Sequence[Scale], root: Floats, bounds: Floats) -> Table:
    """Return the rows on their scales. Many are moved by a fraction of a bandwidth and merged."""
    if len(table.x) < _MANY_ROWS:
        return Table(forward(scales, table.x.astype(np.float64)), table.mass)
    d, (fineness, size) = table.dimensions, _LATTICES[table.dimensions]
    centre, turn = forward(scales, table.centre[None]), np.linalg.inv(root / fineness)
    held, strays, stray_mass = np.zeros(size**d), [], []
    for start in range(0, len(table.x), _MANY_ROWS):
        part = slice(start, start + _MANY_ROWS)
        u = forward(scales, np.asarray(table.x[part], np.float64))
        mass = np.ones(len(u)) if table.mass is None else table.mass[part]
        nodes = np.rint(turn @ np.subtract(u.T, centre.T, order="C"))
        inside = (np.abs(nodes) < size // 2).all(axis=0)
        flat = size ** np.arange(d - 1.0, -1, -1) @ (nodes + size // 2)
        np.add.at(held, flat[inside].astype(np.intp), mass[inside])
        strays.append(u[~inside])
        stray_mass.append(mass[~inside])
    used = np.flatnonzero(held)
    nodes = np.column_stack(np.unravel_index(used, (size,) * d)) - size // 2
    moved = (centre + nodes @ (root / fineness).T).clip(*bounds.T)
    return Table(np.vstack([moved, *strays]), np.concatenate([held[used], *stray_mass]))


def outlier_root(table: Table) -> Floats:
    """Return a kernel one standard deviation wide in each column, with shrunk correlations.

    Beyond three columns no sample of usual size shows the density itself. A kernel narrow enough
    to try scores each row by its nearest neighbour; this one ranks rows by how unusual they are.
    """
    covariance = moments(table.x, table.mass, table.centre)[1]
    shrunk = (1 - _SHRINKAGE) * covariance + _SHRINKAGE * np.diag(covariance.diagonal())
    return covariance_root(shrunk, table, full=True)
