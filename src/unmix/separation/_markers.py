"""Two groups on several markers, brought onto one line by a score.

No score separates the groups better than all the markers do, and one that rises with f1/f2 loses
nothing. So the overlap of held-out scores bounds that of the markers from above.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError, plural
from unmix.data.markers import Schema
from unmix.scores.choice import fit_learner
from unmix.scores.reading import Learner
from unmix.separation._auc import Area
from unmix.separation._axis import Axis
from unmix.separation._binning import bin_groups
from unmix.separation._groups import JointLaw
from unmix.separation._intervals import Evidence
from unmix.separation._joint import draw, log_ratio, pair_of_joint_laws
from unmix.separation._line import pair_from_counts
from unmix.separation._pair import Pair
from unmix.separation._rows import Observed
from unmix.separation._staircase import Staircase

MIN_ROWS = 5
_STAND_IN_ROWS = 20_000
# Standard errors by which a learnt score's held-out AUC can exceed 1/2 when the groups are equal.
_LUCK = 3.5
_FEW_COMBINATIONS = 20
_ROWS_PER_COMBINATION = (4, 200)  # needed for up to so few, and for more


@dataclass(frozen=True, eq=False, kw_only=True)
class _Score(Axis):
    """Places rows of several markers by some function of them."""

    is_score = True

    def place(self, values: Any) -> Floats:
        rows = np.atleast_2d(self.schema.encode(values, "values")).astype(np.float64)
        if rows.shape[1:] != (len(self.schema.names),):
            raise InputError(
                f"values has shape {rows.shape}, but {len(self.schema.names)} markers are "
                "compared; pass a row for each observation and a column for each marker."
            )
        complete, places = np.isfinite(rows).all(axis=1), np.full(len(rows), np.nan)
        places[complete] = self.score(rows[complete])
        return places

    def score(self, rows: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class _Learnt(_Score):
    learner: Learner

    def score(self, rows: Floats) -> Floats:
        return self.learner.read(rows).logits @ [1, -1]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Ratio(_Score):
    laws: tuple[Any, Any]

    def score(self, rows: Floats) -> Floats:
        return log_ratio(self.laws, rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Combination(_Score):
    """Gives each distinct row a code, when they are so few that each can be counted by itself."""

    known: Floats

    def score(self, rows: Floats) -> Floats:
        known, keys = _keys(self.known), _keys(rows)
        codes = np.minimum(known.searchsorted(keys), known.size - 1)
        return np.where(known[codes] == keys, codes, np.nan)


def _keys(rows: Floats) -> Any:
    # Adding 0 makes the bytes of -0.0 those of 0.0.
    return np.ascontiguousarray(rows + 0.0).view(f"V{8 * rows.shape[1]}")[:, 0]


class ScoredGroups(NamedTuple):
    """A pair on a score, and each group's held-out values of a score that orders its rows."""

    pair: Pair
    axis: Axis
    evidence: Evidence | None
    scores: tuple[Observed, Observed]


def pair_in_space(
    first: Observed | JointLaw, second: Observed | JointLaw, schema: Schema
) -> ScoredGroups:
    """Compare two groups of several markers."""
    if isinstance(first, JointLaw) and isinstance(second, JointLaw):
        laws, sizes = (first.source, second.source), (first.size, second.size)
        cells, evidence, markers = pair_of_joint_laws(laws, sizes, (first.name, second.name))
        a, b = (
            Observed(cells.left[mass > 0], None, mass[mass > 0], size)
            for mass, size in zip(cells.mass, sizes, strict=True)
        )
        schema = schema if len(schema.names) == markers else Schema(tuple(range(markers)))
        return ScoredGroups(cells, _Ratio(schema, laws=laws), evidence, (a, b))

    groups = [_as_sample(group, schema) for group in (first, second)]
    categorical = np.isin(range(len(schema.names)), list(schema.categories))
    learner = fit_learner([group.as_rows() for group in groups], categorical)
    values = np.concatenate([group.values for group in groups], dtype=np.float64)

    def placed(places: Floats) -> tuple[Observed, Observed]:
        a, b = map(Observed.at, groups, np.split(places, [len(groups[0].values)]))
        return a, b

    scores = placed(learner.held_out.logits @ [1, -1])
    if (known := _few_combinations(values, groups)) is not None:
        codes = _Combination(schema, known=known)
        pair, evidence = pair_from_counts(*placed(codes.score(values)), np.arange(1.0 * len(known)))
        return ScoredGroups(pair, codes, evidence, scores)
    axis = _Learnt(schema, learner=learner)
    pair, evidence = pair_from_counts(*scores)
    area = Area.of(Staircase.of(scores, 1, np.empty(0))).estimate
    luck = 0.5 + _LUCK * (sum(1 / rows.size for rows in scores) / 12) ** 0.5
    evidence = evidence._replace(
        fitted=bin_groups(placed(axis.score(values))), by_chance=area < luck
    )
    return ScoredGroups(pair, axis, evidence, scores)


def _as_sample(group: Observed | JointLaw, schema: Schema) -> Observed:
    if isinstance(group, Observed):
        if group.size < MIN_ROWS:
            raise InputError(
                f"A group has {plural(group.size, 'row')}; with several markers it needs at "
                f"least {MIN_ROWS}. Pass a row for each observation and a column for each marker."
            )
        return replace(group, values=group.values.astype(np.float64, copy=False))
    # Draws stand in for a distribution that is compared with a sample.
    draws = draw(group.source, _STAND_IN_ROWS, group.name)
    if draws.shape[1] != len(schema.names) or schema.categories:
        raise InputError(
            f"{group.name} has {draws.shape[1]} numeric markers, unlike the sample; pass the same "
            "markers for both."
        )
    own = getattr(group.source, "schema", None)
    if own and own.named and schema.named and set(own.names) == set(schema.names):
        draws = draws[:, [own.names.index(name) for name in schema.names]]
    return Observed(draws, None, None, min(group.size, len(draws)))


def _few_combinations(values: Floats, groups: list[Observed]) -> Floats | None:
    """Return the distinct rows, in order, if each is common enough to be counted by itself."""
    rows = sum(len(g.values) if g.counts is None else g.counts.sum() for g in groups)
    few, many = _ROWS_PER_COMBINATION
    most = max(min(_FEW_COMBINATIONS, rows / few), rows / many)
    if len(np.unique(values[:, 0])) > most:
        return None
    first = np.unique(_keys(values), return_index=True)[1]
    return values[first] if len(first) <= most else None
