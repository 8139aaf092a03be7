"""Shares at given covariates, and their averages over a census or over the mixed rows."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_weights, plural
from unmix._codes import combinations
from unmix._result import percent
from unmix.shares.joint import Shares
from unmix.shares.structure.regression.covariates import Coded, as_columns, listed
from unmix.shares.structure.regression.results import (
    PRIOR,
    Coefficients,
    ForceOfInfection,
    Predictions,
    cell,
)

if TYPE_CHECKING:
    from unmix.shares.structure.regression.fitted import FittedRegression

_MOST_CELLS = 256  # that stand for the rows in a margin
_MOST_VALUES = 25
_STEP = 1e-4  # of a numerical slope, as a part of the covariate's range


def coefficients(model: FittedRegression) -> Coefficients:
    """Return the coefficients of the linear terms."""
    settings = model.analysis.settings
    logs = model.basis.in_users_units(model.contrasts.T @ model.draws)
    draws = logs.transpose(1, 2, 0)[settings.order]
    return Coefficients(settings.labels, model.basis.names, draws, settings.level)


def _take(coded: Coded, rows: Ints) -> Coded:
    return {name: column[rows] for name, column in coded.items()}


def _row_draws(model: FittedRegression, coded: Coded, rows: Ints) -> Floats:
    blocks = [block for _, block in model.shares(_take(coded, rows), "frame")]
    draws = np.concatenate(blocks, axis=2).transpose(2, 0, 1)[..., model.analysis.settings.order]
    return draws if coded else draws.repeat(len(rows), axis=0)


def predict(model: FittedRegression, frame: Any) -> Predictions:
    """Return the shares at each row."""
    coded, settings = model.read(frame, "frame"), model.analysis.settings
    model.basis.matrix(coded, "frame")  # so that a bad row is refused now
    draws = partial(_row_draws, model, coded)
    shown = {name: model.basis.kinds[name].decode(column) for name, column in coded.items()}
    if not shown:  # the formula has only random intercepts, and the frame none of them
        shown = {"row": list(range(len(next(iter(as_columns(frame, "frame").values())))))}
    notes = model.basis.beyond(coded, "frame")
    return Predictions("Predicted shares", shown, settings.labels, draws, settings.level, notes)


def _distinct(coded: Coded, weight: Floats) -> tuple[Coded, Floats]:
    """Merge rows that have the same covariates, and make their weights sum to 1."""
    if not coded:
        return {}, np.ones(1)
    _, first, codes = np.unique(_keys(coded), return_index=True, return_inverse=True)
    return _take(coded, first), np.bincount(codes, weight) / weight.sum()


def _keys(coded: Coded) -> Ints:
    """Give each combination of values a number."""
    codes = [np.unique(column, return_inverse=True)[1] for column in coded.values()]
    return combinations(codes, len(codes[0]))[0]


def _average(model: FittedRegression, coded: Coded, weight: Floats, argument: str) -> Floats:
    """Return (draws, groups) shares, in the user's order."""
    total = np.sum([block @ weight[rows] for rows, block in model.shares(coded, argument)], axis=0)
    return total[:, model.analysis.settings.order]


def _census(
    model: FittedRegression, census: Any, weights: Any, without: str | None = None
) -> tuple[Coded, Floats, list[str]]:
    """Return a census' distinct cells, their weights, and notes on those without mixed rows."""
    columns = as_columns(census, "census")
    rows = len(next(iter(columns.values())))
    if isinstance(weights, str):
        if weights not in columns:
            raise InputError(f"weights names {weights!r}, but census has only {listed(columns)}.")
        weights = columns[weights]
    weight = np.ones(rows) if weights is None else as_weights(weights, rows)
    used = np.flatnonzero(weight)
    coded, weight = _distinct(model.read(columns, "census", used, without), weight[used])
    kinds, notes = model.basis.kinds, [] if without else model.basis.beyond(coded, "census")
    if factors := [name for name in coded if kinds[name].levels is not None]:
        keys = _keys({name: np.append(coded[name], model.design.coded[name]) for name in factors})
        own = keys[: len(weight)]
        if (empty := ~np.isin(own, keys[len(weight) :])).any():
            row = [int(empty.argmax())]
            name = ", ".join(f"{k} {cell(kinds[k].decode(coded[k][row])[0])}" for k in factors)
            notes.append(
                f"The census has {plural(len(set(own[empty])), 'cell')} without mixed rows, such "
                f"as {name}. There, for {percent(weight[empty].sum())} of the population, the "
                "shares follow from the formula alone."
            )
    return coded, weight, notes


def standardise(model: FittedRegression, census: Any, weights: Any) -> Shares:
    """Return the shares in a census."""
    coded, weight, notes = _census(model, census, weights)
    labels, draws = model.analysis.settings.labels, _average(model, coded, weight, "census")
    return Shares.from_draws(labels, draws, description=PRIOR, notes=notes)


def _values(model: FittedRegression, covariate: str, at: Any) -> Floats:
    """Return the coded values at which to show a covariate."""
    if covariate not in model.basis.kinds:
        raise InputError(
            f"covariate must be one of {listed(model.basis.kinds)}, not {covariate!r}."
        )
    kind = model.basis.kinds[covariate]
    if at is not None:
        values = kind.encode(as_columns({covariate: at}, "at")[covariate], "at")
        if not np.isfinite(values).all():
            raise InputError("at has a missing or infinite value; leave it out.")
        return values
    distinct = np.unique(model.design.coded[covariate])
    if kind.levels is not None or len(distinct) <= _MOST_VALUES:
        return distinct
    steps = 10 ** np.floor(np.log10(np.ptp(distinct) / _MOST_VALUES)) * np.array([1, 2, 5, 10])
    step = steps[np.ptp(distinct) / steps < _MOST_VALUES][0]
    grid = np.arange(np.ceil(distinct[0] / step), np.floor(distinct[-1] / step) + 1) * step
    return grid.round(1 - int(np.floor(np.log10(step))))


def _margin_draws(
    model: FittedRegression, covariate: str, values: Floats, others: Coded, weight: Floats
) -> Floats:
    """Return the (values, draws, groups) shares, averaged over weighted rows of other covariates.

    Many rows are first thinned, by systematic sampling along their log odds.
    """
    if len(weight) > _MOST_CELLS:
        middle = np.full(len(weight), np.sort(values)[len(values) // 2])
        matrix = model.basis.matrix(others | {covariate: middle}, "at")
        logs = matrix.times(model.draws.mean(axis=0))
        order = np.argsort(logs[logs.var(axis=1).argmax()], kind="stable")
        levels = (np.arange(_MOST_CELLS) + 0.5) / _MOST_CELLS
        rows = order[weight[order].cumsum().searchsorted(levels)]
        others, weight = _distinct(_take(others, rows), np.ones(_MOST_CELLS))
    every = (others | {covariate: np.full(len(weight), value)} for value in values)
    return np.array([_average(model, coded, weight, "at") for coded in every])


def _other_covariates(model: FittedRegression, covariate: str) -> tuple[Coded, Floats]:
    others = {name: column for name, column in model.design.coded.items() if name != covariate}
    return _distinct(others, model.analysis.dataset.mixed.weight)


def margins(
    model: FittedRegression, covariate: str, at: Any, census: Any, weights: Any
) -> Predictions:
    """Return the predictive margins of one covariate."""
    values, settings, notes = _values(model, covariate, at), model.analysis.settings, list[str]()
    if census is not None:
        others, weight, notes = _census(model, census, weights, covariate)
    elif weights is not None:
        raise InputError("weights are those of a census; pass census too, or leave them out.")
    else:
        others, weight = _other_covariates(model, covariate)
    draws = _margin_draws(model, covariate, values, others, weight)
    first = _take(others, np.zeros(len(values), dtype=np.intp)) | {covariate: values}
    notes += model.basis.beyond(first, "at")
    title = f"Shares by {covariate}" + f", adjusted for {', '.join(others)}" * bool(others)
    shown = {covariate: model.basis.kinds[covariate].decode(values)}
    return Predictions(
        title, shown, settings.labels, partial(np.take, draws, axis=0), settings.level, notes
    )


def force_of_infection(
    model: FittedRegression, group: Hashable, covariate: str, at: Any
) -> ForceOfInfection:
    """Return -d log(1 - p) / d age."""
    values, settings = _values(model, covariate, at), model.analysis.settings
    kind, seen = model.basis.kinds[covariate], model.design.coded[covariate]
    if group not in settings.labels:
        raise InputError(f"group must be one of {listed(settings.labels)}, not {group!r}.")
    if kind.levels is not None:
        raise InputError(f"covariate {covariate!r} has levels, but a slope needs ages or times.")
    if values.min() < seen.min() or values.max() > seen.max():
        ends = " to ".join(map(cell, kind.decode(np.array([seen.min(), seen.max()]))))
        raise InputError(f"at goes beyond the mixed rows, whose {covariate} runs from {ends}.")
    steps = (values + _STEP * np.ptp(seen) * np.array([[-1], [1]])).clip(seen.min(), seen.max())
    draws = _margin_draws(model, covariate, steps.ravel(), *_other_covariates(model, covariate))
    outside = np.delete(draws, settings.labels.index(group), axis=2).sum(axis=2)
    before, after = np.log(outside + 1e-300).reshape(2, len(values), -1)
    rates = ((before - after).round(12) + 0.0) / (steps[1] - steps[0])[:, None]
    return ForceOfInfection(group, covariate, kind.decode(values), rates, settings.level)
