"""References that were plainly chosen by their marker, though nobody said so.

Such references can fit the mixed sample well and still give quite wrong shares. What gives them
away is the usual way of choosing: a fixed number from each class of the marker.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import bdtrc

from unmix._checks import InputError
from unmix._terms import setting
from unmix.data.dataset import Dataset

_WIDTHS = 2, 4, 5, 10, 20, 40, 50, 100  # of a class, in halves of a power of ten
_CLASSES, _LEAST_QUOTA, _MOST_ROWS = (7, 60), 3, 20_000
_COINCIDENCE = 1e-6


def refuse_quotas(dataset: Dataset) -> None:
    """Raise if the references fill many round classes of their one marker to the same number."""
    sizes = [len(rows) for rows in dataset.references]
    if len(dataset.markers) > 1 or dataset.categories or not 0 < sum(sizes) <= _MOST_ROWS:
        return
    values = np.concatenate([rows.values[:, 0] for rows in dataset.references])
    repeats = np.concatenate([rows.repeats() for rows in dataset.references])
    if not 1e-100 < (span := np.ptp(values)) < 1e100:
        return
    # Count the rows once, in steps of which every width is a whole number.
    step = 10.0 ** math.floor(math.log10(span / _CLASSES[1])) / 2
    steps = np.floor(values / step + 1e-8)
    first, steps = steps.min(), (steps - steps.min()).astype(np.intp)
    in_steps = np.bincount(steps, repeats)
    for length in _WIDTHS:
        if not _CLASSES[0] <= span / (width := length * step) <= _CLASSES[1]:
            continue
        classes = (int(first % length) + np.arange(len(in_steps))) // length
        counts = np.bincount(classes, in_steps).round()
        quota = int(counts.max())
        full = (counts == quota).nonzero()[0]
        if quota < _LEAST_QUOTA or len(full) < _CLASSES[0]:
            continue
        # No Poisson count is likelier than this to equal the quota.
        chance = math.exp(quota * math.log(quota) - quota - math.lgamma(quota + 1))
        if bdtrc(len(full) - 2, np.ptp(full), chance) > _COINCIDENCE:
            continue
        # An even grid of made-up values fills its classes too, but with the same groups.
        pieces = np.split(classes[steps], np.cumsum(sizes)[:-1])
        table = np.array([np.bincount(piece, minlength=len(counts)) for piece in pieces])
        if 2 * len(np.unique(table[:, full].T, axis=0)) > len(full):
            raise InputError(
                f"The references have exactly {quota} rows in each of {len(full)} classes of width "
                f"{width:g}, as when fish are aged by length class, so they hardly show what each "
                f"group looks like. Pass {setting('sampling', 'by_score')} if they were chosen by "
                f"their marker, or {setting('sampling', 'by_group')} if they were not."
            )
