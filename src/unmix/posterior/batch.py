"""Mean, standard deviation and shortest interval of many posteriors in one call."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, as_level
from unmix.posterior.loops import shortest_of_rows
from unmix.posterior.panels import Panels
from unmix.posterior.sampled import draw_panels, grid_moments, grid_panels


class Summaries(NamedTuple):
    """One entry a posterior: its mean, standard deviation and shortest interval.

    Examples
    --------
    >>> summarise_grids([0, 1], [[1, 1], [0, 1]]).mean.round(3)
    array([0.5  , 0.667])
    """

    mean: Floats
    std: Floats
    low: Floats
    high: Floats


def _summaries(panels: Panels, mean: Floats, variance: Floats, level: float) -> Summaries:
    low, high = shortest_of_rows(panels.edges, panels.series, panels.below, as_level(level))
    return Summaries(mean, np.sqrt(variance), low, high)


def summarise_grids(points: Any, densities: Any, *, level: float = 0.95) -> Summaries:
    """Summarise each row of densities as `Posterior.from_grid` would.

    Parameters
    ----------
    points : array of shape (points,) or (rows, points)
        Increasing points, shared or one row each.
    densities : array of shape (rows, points)
        Each row may have any scale.
    level : float
        The mass of the intervals.

    Examples
    --------
    >>> summarise_grids([0, 1], [[0, 1]], level=0.75).low.round(3)
    array([0.5])
    """
    panels = grid_panels(points, densities)
    return _summaries(panels, *grid_moments(panels), level)


def summarise_draws(
    draws: Any, *, weights: Any = None, support: Any = (0.0, 1.0), level: float = 0.95
) -> Summaries:
    """Summarise each row of draws as `Posterior.from_draws` would.

    Parameters
    ----------
    draws : array of shape (rows, draws)
        One row a posterior.
    weights : array of shape (draws,) or (rows, draws), optional
        Relative weights of the draws.
    support : (float, float)
        The range of possible values.
    level : float
        The mass of the intervals.

    Examples
    --------
    >>> summarise_draws([[0.1, 0.2, 0.6], [0.5, 0.6, 0.7]]).mean.round(3)
    array([0.3, 0.6])
    """
    return _summaries(*draw_panels(draws, weights, support), level)
