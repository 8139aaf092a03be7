"""The modes of a density of several columns, by pattern search."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product

import numpy as np

from unmix._checks import Floats


def climb(
    function: Callable[[Floats], Floats],
    starts: Floats,
    root: Floats,
    least: float,
    bounds: Floats | None = None,
) -> Floats:
    """Walk uphill from each start, in steps shaped by `root`.

    Returns the distinct tops that reach `least` of the highest, highest first.
    """
    moves = np.array(list(product((0, -1, 1), repeat=len(root)))) @ root.T
    places, steps = starts.copy(), np.full(len(starts), 1 / 8)
    for _ in range(400):
        active = np.flatnonzero(steps > 1e-5)
        if not active.size:
            break
        trials = places[active, None] + steps[active, None, None] * moves
        if bounds is not None:
            trials = trials.clip(*bounds.T)
        best = function(trials.reshape(-1, len(root))).reshape(active.size, -1).argmax(axis=1)
        places[active] = trials[np.arange(active.size), best]
        steps[active] = np.minimum(steps[active] * np.where(best, 1.25, 0.25), 0.25)
    values = function(places)
    order = np.argsort(-values, kind="stable")
    places = places[order[values[order] >= least * values.max()]]
    whitened = np.linalg.solve(root, (places - places[0]).T).T
    left, tops = np.arange(len(places)), []
    while left.size:
        tops.append(left[0])
        left = left[np.abs(whitened[left] - whitened[left[0]]).max(axis=1) > 1]
    return places[tops]
