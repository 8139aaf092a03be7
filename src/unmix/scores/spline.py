"""The score for one numeric marker: a penalised softmax regression on fine bins.

The logits are a line in the marker plus a smooth curve in its rank. The line carries the score
across gaps and into the tails; the curve follows humps, heavy tails and atoms at any scale.
"""

from __future__ import annotations

import numpy as np

from unmix._checks import Floats, Ints
from unmix._compiled import compiled
from unmix._threads import map_threads
from unmix.data.rows import Rows, totals_by
from unmix.scores.reading import Reading, fit_softmax, leave_out, on_row_scale

_RANK_BINS = 64
_EVEN_BINS = 40
_RIDGES = (30.0, 1.0, 0.06)  # on the curve, tried from the stiffest
_LINE_RIDGE = 0.3
_BLOCK = 1 << 18


class SplineScorer:
    """See the module, and `Scorer`."""

    def __init__(self, rows: Rows, group: Ints, cell_count: int) -> None:
        self.position = values = rows.values[:, 0]
        groups = int(group.max()) + 1
        self._edges, line = _fine_bins(values, rows.weight)
        index = self._bin(values)
        mass = totals_by(index, rows.weight, len(line)) / groups
        rank = np.cumsum(mass) - mass / 2
        self._cells = 1 + np.minimum(rank * cell_count, cell_count - 1).astype(np.intp)
        self._cells[[0, -1]] = 0, cell_count + 1

        design, is_curve = _design(line, rank, groups)
        rows = on_row_scale(rows, group)
        pair = index * groups + group
        shape = (len(line), groups)
        targets = totals_by(pair, rows.weight, len(line) * groups).reshape(shape)
        # Independent rows in one bin and group are alike, so one entry serves them all.
        entries, entry = _entries(rows, pair)
        bins, labels = np.divmod(pair[np.unique(entry, return_index=True)[1]], groups)
        local = design[bins]

        best = np.inf
        coefficients = np.zeros(design.shape[2])
        for ridge in _RIDGES:
            penalty = np.where(is_curve, ridge, _LINE_RIDGE)
            coefficients, inverse = fit_softmax(design, targets, penalty, coefficients)
            logits = leave_out(local, labels, entries, coefficients, inverse)
            own = logits[np.arange(len(labels)), labels]
            loss = entries.weight @ (np.logaddexp.reduce(logits, axis=1) - own)
            # A freer curve has to gain more than chance would give it.
            if loss < best - 1:
                best, self._logits = loss, design @ coefficients
                self.held_out = Reading(logits[entry], self._cells[index])

        # With so few values nothing can be overfitted, and leaving rows out would make up
        # differences between the groups that the values cannot have.
        if np.count_nonzero(mass) <= groups + 1:
            self.held_out = Reading(self._logits[index], self._cells[index])

    def read(self, values: Floats) -> Reading:
        """Read new rows."""
        return Reading(self._logits, self._cells, self._bin(values[:, 0]), self._edges)

    def _bin(self, values: Floats) -> Ints:
        index = np.empty(len(values), dtype=np.intp)
        edges = np.full(1 << len(self._edges).bit_length(), np.inf)
        edges[: len(self._edges)] = self._edges
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(values), _BLOCK)]
        map_threads(lambda b: _count_below(edges, np.array(values[b]), index[b]), blocks)
        return index


@compiled
def _count_below(edges: Floats, values: Floats, out: Ints) -> None:
    """Count the edges below each value, without branches; `edges` is padded to a power of two."""
    for i in range(len(values)):
        place, step = 0, len(edges) >> 1
        while step:
            place += step * (edges[place + step - 1] < values[i])
            step >>= 1
        out[i] = place


def _fine_bins(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return the inner edges of the bins, and each bin's place on a scale with shortened tails.

    The two outer bins lie far beyond the values.
    """
    order = np.argsort(values)
    ordered, cumulative = values[order], np.cumsum(weight[order])
    at = np.searchsorted(
        cumulative, cumulative[-1] * (np.arange(1, _RANK_BINS) - 1e-6) / _RANK_BINS
    )
    marks = ordered[at]
    above = ordered[np.minimum(np.searchsorted(ordered, marks, "right"), len(ordered) - 1)]
    below = ordered[np.maximum(np.searchsorted(ordered, marks, "left") - 1, 0)]
    tied = np.searchsorted(ordered, marks, "right") - np.searchsorted(ordered, marks) > 1
    centre = marks[_RANK_BINS // 2 - 1]
    distances = np.abs(values - centre)
    scale = 1.0
    if distances.any():
        distances = distances[distances > 0]
        scale = 2 * np.partition(distances, len(distances) // 2)[len(distances) // 2]
    low, high = np.arcsinh((ordered[[0, -1]] - centre) / scale)
    even = centre + scale * np.sinh(
        low + (high - low) * (np.arange(_EVEN_BINS) + 0.499) / _EVEN_BINS
    )
    # Cut midway between neighbours, and on both sides of a tied value, which then has its own bin.
    edges = np.unique(np.concatenate([marks / 2 + above / 2, (marks / 2 + below / 2)[tied], even]))
    edges = edges[(edges > ordered[0]) & (edges < ordered[-1])]
    ends = np.concatenate([[low], np.arcsinh((edges - centre) / scale), [high]])
    far = centre + scale * np.sinh([low - 1, high + 1])
    line = np.pad(ends[1:] + ends[:-1], 1, "edge")
    return np.concatenate([far[:1], edges, far[1:]]), line


def _design(line: Floats, rank: Floats, groups: int) -> tuple[Floats, Floats]:
    """Return the (bins, groups, features) design, and which features belong to the curve."""
    knots = min(6 + 2 * groups, 20)
    bumps = np.exp(-0.5 * (rank[:, None] * (knots - 1) - np.arange(knots)) ** 2)
    basis = np.column_stack([np.ones_like(line), line, line**2 / 2, bumps])
    # Orthonormal contrasts, so that the ridge treats every group alike.
    moves = np.linalg.qr(np.eye(groups)[:, :-1] - 1 / groups)[0]
    design = (moves[None, :, :, None] * basis[:, None, None, :]).reshape(len(line), groups, -1)
    return design, np.tile(np.arange(basis.shape[1]) > 1, groups - 1)


def _entries(rows: Rows, pair: Ints) -> tuple[Rows, Ints]:
    """Merge rows with the same code and the same weight; return them and each row's entry."""
    if rows.cluster is not None:
        return rows, np.arange(len(rows))
    each = np.rint(4 * np.log2(rows.square / rows.weight)).astype(np.intp)
    each -= each.min()
    entry = np.unique(pair * (each.max() + 1) + each, return_inverse=True)[1]
    weight = totals_by(entry, rows.weight)
    return Rows(np.empty((len(weight), 0)), weight, totals_by(entry, rows.square)), entry
