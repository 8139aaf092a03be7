"""The model matrix: dense columns, and after them indicators for random intercepts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from unmix._checks import Floats, Ints

_BLOCK = 8192  # rows that stay in the cache


@dataclass(frozen=True)
class ModelMatrix:
    """X, stored with one column to a row of `dense`."""

    dense: Floats  # (columns, rows)
    codes: Ints  # (random terms, rows): the place of each row's level among all `levels`
    levels: int

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.dense) + self.levels

    @cached_property
    def _indicators(self) -> sparse.csr_array:
        terms, rows = self.codes.shape
        places = (self.codes.ravel(), np.tile(np.arange(rows), terms))
        return sparse.csr_array((np.ones(terms * rows), places), shape=(self.levels, rows))

    def take(self, rows: Ints | slice) -> ModelMatrix:
        """Return some rows."""
        return ModelMatrix(self.dense[:, rows], self.codes[:, rows], self.levels)

    def times(self, coefficients: Floats) -> Floats:
        """Return Xβ for (..., columns) coefficients, as (..., rows)."""
        flat, first = coefficients.reshape(-1, self.width), len(self.dense)
        found = flat[:, :first] @ self.dense
        for codes in self.codes:
            found += flat[:, first + codes]
        return found.reshape(*coefficients.shape[:-1], -1)

    def sums(self, values: Floats) -> Floats:
        """Return X'v for (count, rows) values, as (count, columns)."""
        found = values @ self.dense.T
        return np.hstack([found, (self._indicators @ values.T).T]) if self.levels else found

    def sums_by(self, codes: Ints, values: Floats) -> Floats:
        """Return the (codes, columns) sums of the rows of X, each times its value."""
        grouping = sparse.csr_array((values, (codes, np.arange(len(codes)))))
        return np.hstack([grouping @ self.dense.T, (grouping @ self._indicators.T).toarray()])

    def gram(self, weight: Floats) -> Floats:
        """Return X'WX."""
        first, found = len(self.dense), np.zeros((self.width, self.width))
        for start in range(0, len(weight), _BLOCK):
            block = self.dense[:, start : start + _BLOCK]
            found[:first, :first] += (block * weight[start : start + _BLOCK]) @ block.T
        if self.levels:
            weighted = self._indicators.multiply(weight).tocsr()
            found[first:, :first] = weighted @ self.dense.T
            found[:first, first:] = found[first:, :first].T
            found[first:, first:] = (weighted @ self._indicators.T).toarray()
        return found

    def quadratic(self, jacobian: Floats, weight: Floats) -> Floats:
        """Return Σ (J W J') ⊗ xx' for (predictors, outcomes, rows) J and (outcomes, rows) W."""
        count, width = len(jacobian), self.width
        found = np.empty((count, width, count, width))
        for a in range(count):
            weighted = jacobian[a] * weight
            for b in range(a + 1):
                found[a, :, b] = found[b, :, a] = self.gram((weighted * jacobian[b]).sum(axis=0))
        return found.reshape(count * width, -1)
