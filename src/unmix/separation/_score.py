"""A score that orders rows of several markers from the second group's to the first's.

No score separates the groups better than all the markers do, and one that rises with f1/f2 loses
nothing. Discriminants of several kinds compete on rows that they were not fitted to.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from unmix._checks import Floats, Ints
from unmix.separation._neighbours import MAX_MARKERS, fit_neighbours
from unmix.separation._rows import Rows

_FOLDS = 10
_TRAINING_ROWS = 8192  # of each group
_CENTRES = 128
_BLOCK = 8192
_MOST_QUADRATIC = 100
_Step: TypeAlias = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Score:
    """Functions applied in turn to a matrix of rows. A code only names a row's combination."""

    steps: tuple[_Step, ...]
    is_code: bool = False
    by_chance: bool = False  # whether equal groups could have given as good a score

    def __call__(self, rows: Floats) -> Floats:
        """Return each row's score."""
        parts = []
        for start in range(0, len(rows), _BLOCK):
            part = rows[start : start + _BLOCK]
            for step in self.steps:
                part = step(part)
            parts.append(part)
        return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class _Training:
    """The rows to fit to, in an order that depends on their values alone."""

    rows: Floats
    mass: Floats  # adds up to 1 in each group
    first: NDArray[np.bool_]
    fold: Ints
    sizes: tuple[float, float]

    @property
    def luck(self) -> float:
        """The fewest pairs that the best of several scores misorders if the groups are equal."""
        return 0.5 - 3.5 * (sum(1 / size for size in self.sizes) / 12) ** 0.5

    def parts(self) -> Iterator[tuple[int, int, NDArray[np.bool_]]]:
        """Yield each fold and group, with its rows."""
        for fold in range(_FOLDS):
            for group, members in enumerate((self.first, ~self.first)):
                yield fold, group, members & (self.fold == fold)


class _Fit(NamedTuple):
    """A score, its values for the training rows when held out, and how badly they are ordered."""

    steps: tuple[_Step, ...]
    held_out: Floats
    misordered: float


def fit_score(
    matrices: Sequence[Floats], groups: Sequence[Rows]
) -> tuple[Score, list[Floats], list[Floats]]:
    """Return the best score, and each group's values of it when held out and when fitted."""
    picks = [_pick(matrix) for matrix in matrices]
    rows = np.concatenate([matrix[pick] for matrix, pick in zip(matrices, picks, strict=True)])
    repeats = sum(_repeats(group, pick) for group, pick in zip(groups, picks, strict=True))
    order = np.lexsort(rows.T[::-1])
    # Equal rows share a fold, so that they score alike and none is tested on a fit to its twin.
    rank = np.empty(len(rows), dtype=np.intp)
    rank[order] = np.append(0, np.diff(rows[order], axis=0).any(axis=1).cumsum())
    distinct = rank.max() + 1
    if distinct <= max(min(20, repeats / 4), repeats / 200):
        return _combinations(matrices)

    masses = [group.mass[pick] for group, pick in zip(groups, picks, strict=True)]
    sizes = [min(group.size, _TRAINING_ROWS) for group in groups]
    training = _Training(
        rows,
        np.concatenate([mass / mass.sum() for mass in masses]),
        np.arange(len(rows)) < picks[0].size,
        rank % _FOLDS,
        (sizes[0], sizes[1]),
    )
    best = _choose(training)
    score, held_out = Score(best.steps, by_chance=best.misordered > training.luck), best.held_out
    fitted = [score(matrix) for matrix in matrices]
    if len(rows) < sum(map(len, matrices)) and distinct < 0.9 * len(rows):
        # Most rows were not fitted to, and have twins whose held-out scores would differ.
        return score, fitted, fitted
    unseen = [values.copy() for values in fitted]
    for values, pick, part in zip(unseen, picks, np.split(held_out, [picks[0].size]), strict=True):
        values[pick] = part
    return score, unseen, fitted


def _pick(matrix: Floats) -> Ints:
    """Return the numbers of the rows to fit to, sorted by their values."""
    rows = np.arange(len(matrix))
    if rows.size > _TRAINING_ROWS:
        rows = np.random.default_rng(0).choice(rows.size, _TRAINING_ROWS, replace=False)
    return rows[np.lexsort(matrix[rows].T[::-1])]


def _repeats(group: Rows, pick: Ints) -> float:
    return pick.size if group.counts is None else float(group.counts[pick].sum())


def _combinations(matrices: Sequence[Floats]) -> tuple[Score, list[Floats], list[Floats]]:
    """Give each distinct row a code, when they are so few that each can be counted by itself."""
    score = Score((partial(_look_up, np.unique(_keys(np.concatenate(matrices)))),), is_code=True)
    codes = [score(matrix) for matrix in matrices]
    return score, codes, codes


def _keys(rows: Floats) -> NDArray[np.void]:
    # Adding 0 makes the bytes of -0.0 those of 0.0.
    return np.ascontiguousarray(rows + 0.0).view(f"V{8 * rows.shape[1]}")[:, 0]


def _look_up(known: NDArray[np.void], rows: Floats) -> Floats:
    keys = _keys(rows)
    codes = np.minimum(known.searchsorted(keys), known.size - 1)
    return np.where(known[codes] == keys, codes, np.nan)


def _misordered(scores: Floats, training: _Training) -> float:
    """Return the chance that a row of the second group scores above one of the first."""
    order = scores.argsort()
    mass, first = training.mass[order], training.first[order]
    return float((mass * first).cumsum() @ (mass * ~first))


def _choose(training: _Training) -> _Fit:
    """Try scores from the simplest on. A later one has to win by more than chance would let it."""

    def better(best: _Fit, other: _Fit) -> _Fit:
        margin = 0.25 * np.sqrt(best.misordered / min(training.sizes))
        return other if other.misordered < best.misordered - margin else best

    def tested(steps: tuple[_Step, ...], features: Floats, lasts: list[_Step]) -> _Fit:
        held_out = np.empty(len(features))
        for fold in range(_FOLDS):
            held_out[training.fold == fold] = lasts[fold](features[training.fold == fold])
        return _Fit((*steps, lasts[-1]), held_out, _misordered(held_out, training))

    scalings = [(step, step(training.rows)) for step in _scalings(training.rows)]
    formulas = [
        tested((step,), scaled, lasts)
        for kind in zip(*(_discriminants(scaled, training) for _, scaled in scalings), strict=True)
        for (step, scaled), lasts in zip(scalings, kind, strict=True)
    ]
    best = simple = reduce(better, formulas)
    step, scaled = scalings[0] if np.abs(scalings[0][1]).max() < 6 else scalings[1]
    for bumps in _bump_features(scaled):
        features = bumps(scaled)
        for lasts in _ridges(features, training):
            best = better(best, tested((step, bumps), features, lasts))
    # Neighbours cost the most, and can gain only where the boundary has been seen to bend.
    if best is not simple and best.misordered < training.luck and scaled.shape[1] <= MAX_MARKERS:
        mass = training.mass * np.array([training.first, ~training.first])
        for last, held_out in fit_neighbours(scaled, mass):
            best = better(best, _Fit((step, last), held_out, _misordered(held_out, training)))
    return best


def _scalings(rows: Floats) -> tuple[_Step, _Step]:
    """Return two ways to put markers on one footing: by their spread, and as normal scores."""
    ordered = np.sort(rows, axis=0)
    levels = (np.arange(len(rows)) + 0.5) / len(rows)
    # Clipping at several times the bulk's width keeps an outlier from setting the covariance.
    low, centre, high = ordered[(np.array([0.02, 0.5, 0.98]) * len(rows)).astype(int)]
    spread = np.where(high > low, high - low, np.ptp(ordered, axis=0))
    plain = partial(_standardise, centre, np.where(spread > 0, spread, 1) / 4)
    tables = []
    for column in ordered.T:
        values, starts, ties = np.unique(column, return_index=True, return_counts=True)
        kept = np.unique(np.linspace(0, values.size - 1, 257).astype(int))
        tables.append((values[kept], ndtri(levels[starts] + (ties - 1) / 2 / len(rows))[kept]))
    return plain, partial(_normal_scores, tables)


def _standardise(centre: Floats, spread: Floats, rows: Floats) -> Floats:
    return np.clip((rows - centre) / spread, -8, 8)


def _normal_scores(tables: list[tuple[Floats, Floats]], rows: Floats) -> Floats:
    return np.array([np.interp(x, *table) for x, table in zip(rows.T, tables, strict=True)]).T


def _moments(features: Floats, training: _Training) -> tuple[Floats, Floats]:
    """Return each group's means and covariances with each fold left out, and last with none."""
    width = features.shape[1] + 1
    extended = np.column_stack([np.ones(len(features)), features]) * np.sqrt(training.mass)[:, None]
    sums = np.zeros((_FOLDS + 1, 2, width, width))
    for fold, group, members in training.parts():
        part = extended[members]
        sums[fold, group] = part.T @ part
    whole = sums.sum(axis=0)
    sums = whole - sums
    # A group whose rows are all alike lies in one fold, and is then not left out.
    sums = np.where(sums[..., :1, :1] > 1e-9, sums, whole)
    sums /= sums[..., :1, :1].copy()
    means = sums[..., 0, 1:]
    return means, sums[..., 1:, 1:] - means[..., :, None] * means[..., None, :]


def _linear(slope: Floats, centre: Floats, features: Floats) -> Floats:
    return features @ slope - centre @ slope


def _linear_steps(means: Floats, pooled: Floats) -> list[_Step]:
    """Return Fisher's discriminants, scaled alike in all folds."""
    gaps = means[:, 0] - means[:, 1]
    slopes = np.linalg.solve(pooled, gaps[..., None])[..., 0]
    slopes /= np.sqrt((slopes * gaps).sum(axis=1, keepdims=True)) + 1e-150
    return [partial(_linear, *fit) for fit in zip(slopes, means.mean(axis=1), strict=True)]


def _quadratic(means: Floats, inverses: Floats, offset: float, features: Floats) -> Floats:
    gaps = features - means[:, None]
    distances = ((gaps @ inverses) * gaps).sum(axis=2)
    return np.arcsinh((distances[1] - distances[0] + offset) / 4)


def _discriminants(features: Floats, training: _Training) -> list[list[_Step]]:
    """Return the linear and the quadratic discriminants, shrunk as far as few rows require."""
    means, covariances = _moments(features, training)
    markers = features.shape[1]
    pooled = covariances.mean(axis=1)
    shrink = min(markers / sum(training.sizes), 1) ** 2
    floor = 1e-9 * np.eye(markers)
    pooled += shrink * pooled * np.eye(markers) + floor
    found = [_linear_steps(means, pooled)]
    if markers <= _MOST_QUADRATIC:
        pull = (markers / (markers + np.array(training.sizes)))[:, None, None]
        covariances += pull * (pooled[:, None] - covariances) + floor
        offsets = np.diff(np.linalg.slogdet(covariances)[1])[:, 0]
        fits = zip(means, np.linalg.inv(covariances), offsets, strict=True)
        found.append([partial(_quadratic, *fit) for fit in fits])
    return found


def _squared_distances(rows: Floats, centres: Floats) -> Floats:
    return (rows**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * rows @ centres.T


def _bumps(centres: Floats, width: float, features: Floats) -> Floats:
    return np.exp(_squared_distances(features, centres) / -width)


def _bump_features(features: Floats) -> Iterator[_Step]:
    """Yield sets of Gaussian bumps about some of the rows, a broad set and a narrow one."""
    count = min(_CENTRES, int(1.5 * len(features) ** 0.5))
    order = np.lexsort(features.T[::-1])
    centres = features[order[np.random.default_rng(0).choice(order.size, count, replace=False)]]
    distances = np.sort(_squared_distances(centres, centres), axis=1)
    for neighbour in (count // 3, min(4, count // 3)):
        if (width := float(np.median(distances[:, neighbour]))) > 1e-9:
            yield partial(_bumps, centres, 1.5 * width)


def _ridges(features: Floats, training: _Training) -> Iterator[list[_Step]]:
    """Yield linear discriminants on many features, with a heavy and a light penalty."""
    means, covariances = _moments(features, training)
    pooled = covariances.mean(axis=1)
    size = np.trace(pooled[-1]) / min(training.sizes) + 1e-12
    for penalty in (1, 0.03):
        yield _linear_steps(means, pooled + penalty * size * np.eye(features.shape[1]))
