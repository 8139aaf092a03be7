"""A score that orders rows of several markers from the second group's to the first's.

No score separates the groups better than all the markers do, and one that rises with f1/f2 loses
nothing. Linear, quadratic and curved discriminants compete on rows that they were not fitted to.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from unmix._checks import Floats, Ints
from unmix.separation._rows import Rows

_FOLDS = 10
_TRAINING_ROWS = 8192  # of each group
_CENTRES = 128
_BLOCK = 8192
_MOST_QUADRATIC = 100


@dataclass(frozen=True, eq=False)
class Score:
    """Functions applied in turn to a matrix of rows. A code only names a row's combination."""

    steps: tuple[Callable[[Floats], Floats], ...]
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

    def parts(self) -> Iterator[tuple[int, int, NDArray[np.bool_]]]:
        """Yield each fold and group, with its rows."""
        for fold in range(_FOLDS):
            for group, members in enumerate((self.first, ~self.first)):
                yield fold, group, members & (self.fold == fold)


# A fit gives the steps to the features, and a last step for each fold left out and for none.
_Fit = tuple[tuple[Callable[[Floats], Floats], ...], Floats, list[Callable[[Floats], Floats]]]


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
    best: Any = None
    # Equal groups misorder half of the pairs. The margin allows for choosing among the scores.
    luck = 0.5 - 3.5 * np.sqrt(sum(1 / size for size in sizes) / 12)
    for steps, features, lasts in _candidates(training):
        held_out = np.empty(len(rows))
        for fold in range(_FOLDS):
            held_out[training.fold == fold] = lasts[fold](features[training.fold == fold])
        wrong = _misordered(held_out, training)
        # A later, more flexible score has to win by more than chance would let it.
        if best is None or wrong < best[0] - 0.25 * np.sqrt(best[0] / min(sizes)):
            best = wrong, Score((*steps, lasts[-1]), by_chance=wrong > luck), held_out
    _, score, held_out = best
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


def _candidates(training: _Training) -> Iterator[_Fit]:
    """Yield fits from the simplest on: on the markers as they are, then on their normal scores."""
    rows = training.rows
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
    scalings = [(step, step(rows)) for step in (plain, partial(_normal_scores, tables))]

    fits = [_discriminants(scaled, training) for _, scaled in scalings]
    for kind in range(len(fits[0])):
        for (step, scaled), lasts in zip(scalings, fits, strict=True):
            yield (step,), scaled, lasts[kind]
    step, scaled = scalings[0] if np.abs(scalings[0][1]).max() < 6 else scalings[1]
    for bumps in _bump_features(scaled, training):
        features = bumps(scaled)
        for lasts_of_ridge in _ridges(features, training):
            yield (step, bumps), features, lasts_of_ridge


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


def _linear_steps(means: Floats, pooled: Floats) -> list[Callable[[Floats], Floats]]:
    """Return Fisher's discriminants, scaled alike in all folds."""
    gaps = means[:, 0] - means[:, 1]
    slopes = np.linalg.solve(pooled, gaps[..., None])[..., 0]
    slopes /= np.sqrt((slopes * gaps).sum(axis=1, keepdims=True)) + 1e-150
    return [partial(_linear, *fit) for fit in zip(slopes, means.mean(axis=1), strict=True)]


def _quadratic(means: Floats, inverses: Floats, offset: float, features: Floats) -> Floats:
    gaps = features - means[:, None]
    distances = ((gaps @ inverses) * gaps).sum(axis=2)
    return np.arcsinh((distances[1] - distances[0] + offset) / 4)


def _discriminants(features: Floats, training: _Training) -> list[list[Callable[[Floats], Floats]]]:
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


def _bump_features(features: Floats, training: _Training) -> Iterator[Callable[[Floats], Floats]]:
    """Yield sets of Gaussian bumps about some of the rows, a broad set and a narrow one."""
    count = min(_CENTRES, int(1.5 * len(features) ** 0.5))
    order = np.lexsort(features.T[::-1])
    centres = features[order[np.random.default_rng(0).choice(order.size, count, replace=False)]]
    distances = np.sort(_squared_distances(centres, centres), axis=1)
    for neighbour in (count // 3, min(4, count // 3)):
        if (width := float(np.median(distances[:, neighbour]))) > 1e-9:
            yield partial(_bumps, centres, 1.5 * width)


def _ridges(features: Floats, training: _Training) -> Iterator[list[Callable[[Floats], Floats]]]:
    """Yield linear discriminants on many features, with a heavy and a light penalty."""
    means, covariances = _moments(features, training)
    pooled = covariances.mean(axis=1)
    size = np.trace(pooled[-1]) / min(training.sizes) + 1e-12
    for penalty in (1, 0.03):
        yield _linear_steps(means, pooled + penalty * size * np.eye(features.shape[1]))
