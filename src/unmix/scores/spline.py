"""The score for one numeric marker: a penalised multinomial regression on fine bins.

The logits are a line in the marker plus a smooth curve in its rank. The line carries the score
across gaps and into the tails; the curve follows humps, heavy tails and atoms at any scale.

References
----------
Rad and Maleki (2020), A scalable estimate of the out-of-sample prediction error via approximate
leave-one-out cross-validation, JRSS B 82, 965-996.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats, Ints
from unmix._codes import combinations, one_of_each
from unmix._compiled import compiled_above, read_only
from unmix._threads import map_threads
from unmix.data.rows import totals_by
from unmix.scores.multinomial import Multinomial
from unmix.scores.reading import Reading, softmax
from unmix.scores.training import Training

_RANK_BINS = 64
_EVEN_BINS = 40
_RIDGES = (30.0, 1.0, 0.06)  # on the curve, tried from the stiffest
_LINE_RIDGE = 0.3
_TOLERANCE = 0.05
_MOST_LEVERAGE = 0.8  # beyond it one Newton step overshoots
_BLOCK = 1 << 18  # rows that one thread puts in bins
_RUN = 512


class SplineLearner:
    """A `Learner` that leaves out each reference, or its cluster, by one Newton step."""

    def __init__(self, values: Floats, train: Training) -> None:
        values, groups = values[:, 0], train.groups
        self._edges, line = _fine_bins(values, train.weight)
        index, bins = self._bin(values), len(line)
        pair = train.group * bins + index
        shares = totals_by(pair, train.weight, groups * bins).reshape(groups, bins)
        mass = shares.sum(axis=0) / groups
        design, is_curve = _design(line, np.cumsum(mass) - mass / 2, groups)
        entries, entry, places = _entries(train, pair, index)

        best = np.inf
        coefficients = np.zeros(len(design))
        for ridge in _RIDGES:
            model = Multinomial(
                design, shares * train.worth, np.where(is_curve, ridge, _LINE_RIDGE)
            )
            coefficients, inverse = model.fit(coefficients, _TOLERANCE)
            logits = _leave_out(model, coefficients, inverse, entries, places)
            surprise = np.logaddexp.reduce(logits) - (logits * entries.labels).sum(axis=0)
            loss = train.worth * entries.weight @ surprise
            # A freer curve has to gain more than chance would give it.
            if loss < best - 1:
                best, self._logits, held_out = loss, model.logits(coefficients).T, logits

        # With so few values nothing can be overfitted, and leaving rows out would make up
        # differences between the groups that the values cannot have.
        few = np.count_nonzero(mass) <= groups + 1
        self.held_out = Reading(self._logits[index] if few else held_out.T[entry])

    def read(self, values: Floats) -> Reading:
        """Read new rows."""
        return Reading(self._logits, index=self._bin(values[:, 0]), edges=self._edges)

    def _bin(self, values: Floats) -> Ints:
        index = np.empty(len(values), dtype=np.intp)
        edges = np.full(1 << len(self._edges).bit_length(), np.inf)
        edges[: len(self._edges)] = self._edges
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(values), _BLOCK)]
        map_threads(lambda b: _count_below(edges, read_only(values[b]), index[b]), blocks)
        return index


@compiled_above(30_000)
def _count_below(edges: Floats, values: Floats, out: Ints) -> None:
    """Count the edges below each value, without branches; `edges` is padded to a power of two."""
    for start in range(0, len(values), _RUN):
        # The searches of a run take each step together, so that none waits for its last one.
        stop, step = min(start + _RUN, len(values)), len(edges) >> 1
        for i in range(start, stop):
            out[np.uint64(i)] = 0
        while step:
            for i in range(start, stop):
                place = out[np.uint64(i)]
                below = edges[np.uint64(place + step - 1)] < values[np.uint64(i)]
                out[np.uint64(i)] = place + step * below
            step >>= 1


def _fine_bins(values: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Return the inner edges of the bins, and each bin's place on a scale with shortened tails.

    The two outer bins lie far beyond the values.
    """
    order = np.argsort(values)
    ordered, weight = values[order], weight[order]
    cumulative = np.cumsum(weight)
    at = np.searchsorted(
        cumulative, cumulative[-1] * (np.arange(1, _RANK_BINS) - 1e-6) / _RANK_BINS
    )
    marks = ordered[at]
    starts, stops = ordered.searchsorted(marks), ordered.searchsorted(marks, "right")
    above, below = ordered.take(stops, mode="clip"), ordered.take(starts - 1, mode="clip")
    tied = stops - starts > 1
    centre = marks[_RANK_BINS // 2 - 1]
    distances = np.abs(ordered - centre)
    scale = 1.0
    if distances.any():
        outwards = np.argsort(distances, kind="stable")
        mass = np.cumsum((weight * (distances > 0))[outwards])
        scale = 2 * distances[outwards[mass.searchsorted(mass[-1] * (0.5 - 1e-9))]]
    low, high = np.arcsinh((ordered[[0, -1]] - centre) / scale)
    even = centre + scale * np.sinh(
        low + (high - low) * (np.arange(_EVEN_BINS) + 0.499) / _EVEN_BINS
    )
    # Cut midway between neighbours, and on both sides of a tied value, which then has its own bin.
    edges = np.unique(np.concatenate([marks / 2 + above / 2, (marks / 2 + below / 2)[tied], even]))
    edges = edges[(edges > ordered[0]) & (edges < ordered[-1])]
    ends = np.concatenate([[low], np.arcsinh((edges - centre) / scale), [high]])
    far = centre + scale * np.sinh([low - 1, high + 1])
    line = ends[1:] + ends[:-1]
    line = np.concatenate([line[:1], line, line[-1:]])
    return np.concatenate([far[:1], edges, far[1:]]), line


def _design(line: Floats, rank: Floats, groups: int) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the (features, groups, bins) design, and which features belong to the curve."""
    knots = min(6 + 2 * groups, 20)
    radial = np.exp(-0.5 * (rank * (knots - 1) - np.arange(knots)[:, None]) ** 2)
    basis = np.vstack([np.ones_like(line), line, line**2 / 2, radial])
    design = _contrasts(groups)[:, None, :, None] * basis[:, None]
    return design.reshape(-1, groups, len(line)), np.arange(design[..., 0, 0].size) % len(basis) > 1


@cache
def _contrasts(groups: int) -> Floats:
    """Return orthonormal contrasts, one a row, so that the ridge treats every group alike."""
    return np.linalg.qr(np.eye(groups)[:, :-1] - 1 / groups)[0].T


def _entries(train: Training, pair: Ints, index: Ints) -> tuple[Training, Ints, Ints]:
    """Merge independent rows of one group, bin and about one weight, which are left out alike.

    Returns the entries, each row's entry and each entry's bin.
    """
    if train.cluster is not None:
        return train, np.arange(len(pair)), index
    each = np.rint(4 * np.log2(train.single)).astype(np.intp)
    entry, count = combinations([pair, each], len(pair))
    entry, some = entry.astype(np.intp), one_of_each(entry, count)
    weight = totals_by(entry, train.weight)
    single = totals_by(entry, train.weight * train.single) / weight
    return Training(train.group[some], weight, single), entry, index[some]


def _leave_out(
    model: Multinomial, coefficients: Floats, inverse: Floats, train: Training, bins: Ints
) -> Floats:
    """Return each entry's logits after one Newton step to the fit without its row or its cluster.

    The other rows of its group take over the weight that leaves, or else a score that knows
    nothing would still lean away from every row's own group.
    """
    design, logits = model.design, model.logits(coefficients)
    fitted, totals = softmax(logits.T).T, model.targets.sum(axis=1)
    centred = design - np.einsum("fkb,kb->fb", design, fitted)[:, None]
    solved = (inverse @ centred.reshape(len(design), -1)).reshape(design.shape)
    leverage = (np.einsum("fkb,fkb->kb", centred, solved) * fitted).sum(axis=0)[bins]
    gradient = centred - (np.vecdot(centred, model.targets) / totals)[:, :, None]
    if train.cluster is None:
        changes = gradient.transpose(2, 1, 0) @ solved.transpose(2, 0, 1)
        change, leverage = changes[bins, train.group].T * train.single, leverage * train.single
    else:
        change = np.zeros((train.groups, len(bins)))
        for own, response in zip(gradient, solved, strict=True):
            sums = totals_by(train.cluster, own[train.group, bins] * train.weight)
            change += response[:, bins] * sums[train.cluster]
        leverage = totals_by(train.cluster, leverage * train.weight)[train.cluster]
    damping = 1 - np.minimum(totals[0] * leverage, _MOST_LEVERAGE)
    return logits[:, bins] - totals[0] * change / damping
