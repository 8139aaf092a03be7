"""Ridge regression of the labels on Gaussian bumps of two widths, for curved boundaries.

The products and solutions are compiled loops. At these sizes BLAS would start its own threads,
which gain little and stall for milliseconds whenever another library's threads are busy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled
from unmix.numerics.linear import solve_in_place
from unmix.scores.members import FOLDS, Training, evenly

_CENTRES = 144
_RIDGES = np.array([0.02, 0.2])  # for the wide bumps and the narrow


class Bumps:
    """The regressions, fitted once a left-out fold."""

    def __init__(self, features: Floats, train: Training) -> None:
        groups = train.groups
        # Few references cannot pay for many bumps.
        most = min(max(len(features) // 4, 48), _CENTRES)
        chosen = np.concatenate(
            [evenly(train.group == k, -(-most // groups)) for k in range(groups)]
        )
        self._unit = 1 / np.sqrt(2 * max(features.var(axis=0).sum(), 1e-12))
        self._centres = np.array(features[chosen].T * self._unit, "f4", order="C")
        # In few dimensions rows lie close enough together for much narrower bumps.
        self._squarings = 3 if features.shape[1] < 8 else 2
        size, labels = len(chosen), np.eye(groups) - 1 / groups
        sums = np.zeros((FOLDS, 2, size + groups, size + groups))
        for fold in range(FOLDS):
            rows = np.flatnonzero(train.fold == fold)
            for width, bumps in enumerate(self._bumps(features[rows])):
                _add_products(
                    bumps, labels[train.group[rows]], train.weight[rows], sums[fold, width]
                )
        total = sums.sum(axis=0)
        closeness = np.array(self._bumps(features[chosen])) + 0.01 * np.eye(size)
        total[:, :size, :size] += _RIDGES[:, None, None] * closeness
        self._coefficients = np.zeros((FOLDS, 2, groups, size), "f4")
        for fold in range(FOLDS):
            # A bump centred on a left-out row would know that row better than it knows new ones.
            keep = np.flatnonzero(train.fold[chosen] != fold)
            for width in range(2):
                _regress(total[width] - sums[fold, width], keep, self._coefficients[fold, width])

    def _bumps(self, features: Floats) -> tuple[Any, Any]:
        wide = _exponents(np.array(features * self._unit, "f4", order="C"), self._centres)
        np.exp(wide, out=wide)
        narrow = wide * wide
        for _ in range(self._squarings - 1):
            narrow *= narrow
        return wide, narrow

    def opinions(self, features: Floats, fold: int) -> list[Floats]:
        """Return each regression's probabilities, plain and as logarithms."""
        found = []
        for bumps, coefficients in zip(
            self._bumps(features), self._coefficients[fold], strict=True
        ):
            fitted = np.vecdot(bumps[:, None], coefficients) + 1 / len(coefficients)
            found += [3 * fitted, np.log(np.clip(fitted, 0, 1) + 0.03)]
        return found


@compiled
def _exponents(rows: Any, centres: Any) -> Any:
    """Return minus the squared distances, floored to keep narrow bumps clear of slow subnormals."""
    found = np.zeros((len(rows), centres.shape[1]), np.float32)
    for i in range(len(rows)):
        out = found[i]
        for column in range(len(centres)):
            value, line = rows[i, column], centres[column]
            for j in range(len(out)):
                out[j] -= (value - line[j]) * (value - line[j])
        for j in range(len(out)):
            out[j] = max(out[j], np.float32(-8))
    return found


@compiled
def _add_products(bumps: Any, labels: Floats, weight: Floats, sums: Floats) -> None:
    """Add the weighted products of (bumps, labels) with themselves to the lower triangle of `sums`.

    Wide bumps are nearly collinear, so this needs double precision.
    """
    size = bumps.shape[1]
    block = np.empty((8, len(sums)))
    for start in range(0, len(bumps), 8):
        for r in range(8):
            row = min(start + r, len(bumps) - 1)
            root = np.sqrt(weight[row]) * (start + r == row)
            for j in range(size):
                block[r, j] = root * bumps[row, j]
            for j in range(labels.shape[1]):
                block[r, size + j] = root * labels[row, j]
        a, b, c, d = block[0], block[1], block[2], block[3]
        e, f, g, h = block[4], block[5], block[6], block[7]
        for i in range(len(sums)):
            out = sums[i]
            s, t, u, v, w, x, y, z = a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i]
            # Whole vectors are quicker than an exact triangle.
            for j in range(min((i | 15) + 1, len(out))):
                first = s * a[j] + t * b[j] + u * c[j] + v * d[j]
                out[j] += first + (w * e[j] + x * f[j] + y * g[j] + z * h[j])


def _regress(sums: Floats, keep: Any, coefficients: Any) -> None:
    """Solve the normal equations of the bumps that are kept, from the lower triangle of `sums`."""
    columns = np.append(keep, np.arange(-len(coefficients), 0))
    system = np.ascontiguousarray(sums.take(columns, axis=0).take(keep, axis=1).T)
    solve_in_place(system)
    coefficients[:, keep] = system[:, len(keep) :].T
