"""`Regression`: the covariates of a call, and their fit under one likelihood."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import ndtri

from unmix._checks import Floats, InputError, Ints
from unmix._chunks import is_lazy, is_summary
from unmix.data.columns import named_columns
from unmix.data.dataset import Dataset
from unmix.data.design import options_of
from unmix.data.rows import Rows
from unmix.data.sample import Sample
from unmix.shares.analysis import Analysis
from unmix.shares.structure.regression import covariates, formula, shifts, variance
from unmix.shares.structure.regression.basis import Basis
from unmix.shares.structure.regression.covariates import Coded, Columns, listed
from unmix.shares.structure.regression.matrix import Matrix
from unmix.shares.structure.regression.posterior import Pilot, draw_coefficients
from unmix.shares.structure.regression.quasi import (
    Point,
    QuasiLikelihood,
    group_contrasts,
    shares_at,
)
from unmix.shares.structure.regression.response import Response

_LEAST_FLOOR = 1e-3  # of the variance function
_BLOCK = 1 << 21  # shares held at once
_UNITS = 16  # that stand for the law of a random intercept
_MEAN_DRAWS = 128  # behind the shares that membership uses


@dataclass(frozen=True)
class Request:
    """The formula and the covariates as they were passed."""

    terms: formula.Terms
    mixed: Columns
    labelled: dict[Hashable, Columns]


def split_request(
    given: Any, text: Any, mixed: Sample, groups: Mapping[Hashable, Sample], splits: list[Any]
) -> tuple[Request, Sample, dict[Hashable, Sample]]:
    """Read `covariates` and `formula`; also return the samples with only their markers.

    A column that a design option, or one of `splits`, names stays for it.
    """
    if any(is_lazy(each.values) or is_summary(each.values) for each in (mixed, *groups.values())):
        raise InputError("covariates need all rows in memory, not a summary or a lazy collection.")
    names = [given] if isinstance(given, str) else given
    if names is None or (isinstance(names, list | tuple) and all(type(n) is str for n in names)):
        columns = {str(k): c for k, c in (named_columns(mixed.values, "mixed") or {}).items()}
        if not columns:
            raise InputError(
                "formula needs covariates: pass a data frame of them as covariates, or as further "
                "columns of mixed."
            )
    else:
        names, columns = None, covariates.as_columns(given, "covariates")
        covariates.require_paired(columns, mixed.values)
    terms = formula.parse(
        formula.additive(names or columns) if text is None else text, list(groups)
    )
    taken = [*terms.variables, *(names or ())]
    if unknown := [name for name in taken if name not in columns]:
        raise InputError(
            f"formula names {unknown[0]!r}, which is not among the columns: {listed(columns)}."
        )
    options = [*splits, *options_of(mixed).values()]
    split = {
        label: covariates.split_off(sample, taken, options) for label, sample in groups.items()
    }
    labelled = {label: own for label, (_, own) in split.items()}
    request = Request(terms, {name: columns[name] for name in terms.variables}, labelled)
    samples = {label: sample for label, (sample, _) in split.items()}
    return request, covariates.split_off(mixed, taken, options)[0], samples


@dataclass(frozen=True)
class Design:
    """The covariates of the rows in use."""

    basis: Basis
    coded: Coded  # of the mixed rows
    labelled: Matrix | None  # of a random subset, group after group, if they all have covariates

    @classmethod
    def of(cls, request: Request, dataset: Dataset, sampling: str) -> Design:
        """Check the covariates against the rows."""
        if (rows := len(next(iter(request.mixed.values())))) != dataset.length:
            raise InputError(
                f"covariates has {rows:,} rows, and mixed {dataset.length:,}; pass one for each."
            )
        kinds = covariates.describe(request.mixed, dataset.origin, request.terms.categorical)
        coded = covariates.encode(kinds, request.mixed, "covariates", dataset.origin)
        groups = len(request.labelled)
        basis = Basis(request.terms, kinds, coded, dataset.mixed.weight, groups)
        if sampling != "random":
            return cls(basis, coded, None)
        try:
            own = [
                covariates.encode(kinds, request.labelled[label], "references")
                for label, held in zip(dataset.labels, dataset.references, strict=True)
                if len(held)
            ]
            joined = {name: np.concatenate([[], *(each[name] for each in own)]) for name in kinds}
            labelled = basis.matrix(joined, "references")
        except InputError:  # the summary says that they did not count
            return cls(basis, coded, None)
        paired = labelled.dense.shape[1] == sum(map(len, dataset.references))
        return cls(basis, coded, labelled if paired else None)

    def fit(self, analysis: Analysis) -> Regression:
        """Return the regression under a likelihood."""
        return Regression(analysis, self)


class Regression:
    """The posterior of the coefficients. Groups are in `settings.groups` order."""

    def __init__(self, analysis: Analysis, design: Design) -> None:
        self.analysis, self.design, self.basis = analysis, design, design.basis
        self.contrasts = group_contrasts(len(analysis.settings.groups))
        response = Response.of(analysis.calibration)
        likelihood, rows, precision, blocks = self._likelihood(response)
        pilot = Pilot.of(likelihood, rows, response.confusion, precision, blocks)

        self.shifts, self.checks_shifts = None, shifts.can_show_shifts(analysis.dataset)
        columns = [place for place, name in self.basis.lines.items() if name != "Intercept"]
        if columns and self.checks_shifts:
            self.shifts = shifts.find_shifts(analysis, pilot.mode, columns, response.part)
        if self.shifts is not None:
            for _ in range(2):  # the offsets depend a little on the shares that they change
                results = likelihood.results - _offset(self.shifts, pilot.mode)
                steady = replace(likelihood, results=results)
                pilot = Pilot.of(steady, rows, response.confusion, precision, blocks)

        mode = pilot.mode
        further = np.diag(np.tile(mode.precision, len(mode.beta)))
        if response.part is not None and response.part_error is not None:
            further += variance.part_covariance(mode, response.part, response.part_error)
        if self.shifts is not None:
            further += _shift_covariance(self.shifts, mode)
        sandwich = variance.score_covariance(mode, rows) + variance.whitened(mode, further)
        rng = analysis.settings.generator("regression")
        draws = draw_coefficients(
            pilot, response.confusion, sandwich, rows.cluster is not None, rng
        )
        if design.labelled is not None:
            draws = np.delete(draws, len(self.basis.fitted.dense), axis=2)
        self.draws = self._monotone(draws)  # (draws, groups - 1, columns)
        self.unit_scales = dict(
            zip(self.basis.random, pilot.scales[len(self.basis.curves) :].tolist(), strict=True)
        )

    def _likelihood(self, response: Response) -> tuple[QuasiLikelihood, Rows, Floats, list[Ints]]:
        """Return the rows to fit, and the prior.

        Labelled rows have an intercept of their own, since the draws of C already use their counts.
        """
        dataset, basis, labelled = self.analysis.dataset, self.basis, self.design.labelled
        floor = np.median(response.confusion, axis=0).min(axis=0)[:, None] / 3
        floor, count = floor.clip(_LEAST_FLOOR), len(dataset.mixed)
        rows, matrix, results = _worth(dataset.mixed), basis.fitted, response.results
        precision, blocks = basis.precision, basis.blocks
        if labelled is not None:
            rows = Rows.joined([rows, _worth(Rows.joined(dataset.references))])
            dense = np.hstack([matrix.dense, labelled.dense])
            codes = np.hstack([matrix.codes, labelled.codes])
            matrix = Matrix(np.vstack([dense, np.arange(len(rows)) >= count]), codes, matrix.levels)
            labels = np.eye(len(results))[:, : len(dataset.references)]
            results = np.hstack(
                [results, labels.repeat(list(map(len, dataset.references)), axis=1)]
            )
            precision = np.insert(precision, len(dense), 1.0)
            blocks = [block + (block >= len(dense)) for block in blocks]
        return QuasiLikelihood(matrix, results, rows.weight, floor, count), rows, precision, blocks

    def _monotone(self, draws: Floats) -> Floats:
        """Make a group's odds against each other group rise, or fall, along a monotone curve."""
        groups = self.analysis.settings.groups
        contrasts = self.contrasts
        for curve in self.basis.curves:
            if curve.term.monotone is not None:
                label, sign = curve.term.monotone
                logs = contrasts.T @ draws[..., curve.columns]
                odds = sign * (logs[:, [groups.index(label)]] - logs)
                odds = curve.spline.rising(odds.reshape(-1, odds.shape[2])).reshape(odds.shape)
                draws[..., curve.columns] = -2 * sign * contrasts @ odds
        return draws

    def read(
        self,
        frame: Any,
        argument: str,
        rows: Ints | slice = slice(None),
        without: str | None = None,
    ) -> Coded:
        """Code new rows, `without` one column. That of a random intercept may be absent."""
        columns, terms = covariates.as_columns(frame, argument), self.basis.terms
        optional = terms.optional - columns.keys()
        kinds = {
            name: kind
            for name, kind in self.basis.kinds.items()
            if name not in {*optional, without}
        }
        return covariates.encode(kinds, columns, argument, rows)

    def shares(
        self, coded: Coded, argument: str, count: int | None = None
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of rows with their (draws, groups, rows) shares, of the first `count` draws.

        Where a random intercept's column is absent, the shares are averaged over its law.
        """
        matrix = (
            self.basis.fitted if coded is self.design.coded else self.basis.matrix(coded, argument)
        )
        draws, units = self.draws[:count], self._units(coded)
        size = max(_BLOCK // (len(draws) * (draws.shape[1] + 1)), 1)
        for start in range(0, matrix.dense.shape[1], size):
            rows = slice(start, start + size)
            predictors = matrix.take(rows).times(draws)
            shares = (shares_at(predictors + unit[:, None]) for unit in units)
            yield rows, reduce(np.add, shares) / len(units)

    def _units(self, coded: Coded) -> Floats:
        """Return (points, predictors) that stand for the random intercepts which rows lack."""
        spread = np.sqrt(sum(s**2 for name, s in self.unit_scales.items() if name not in coded))
        if not spread:
            return np.zeros((1, self.draws.shape[1]))
        points = ndtri((np.arange(_UNITS) + 0.5) / _UNITS)
        every = np.tile(points * spread / points.std(), (self.draws.shape[1], 1))
        return self.analysis.settings.generator("units").permuted(every, axis=1).T

    def split_rows(self, rows: Any, given: Any) -> tuple[Any, Coded]:
        """Part new rows into their markers and their coded covariates."""
        sample, own = covariates.split_off(Sample(rows), self.basis.kinds)
        if given is None and not own:
            raise InputError(
                f"rows need their covariates, {listed(self.basis.kinds)}; pass them as covariates, "
                "or as further columns."
            )
        return sample.values, self.read(own if given is None else given, "covariates")

    def log_odds(
        self, coded: Coded | None = None, values: Floats | None = None, logits: Floats | None = None
    ) -> Floats:
        """Return what covariates add to the (rows, groups) log densities of new or mixed rows."""
        if coded is None or values is None or logits is None:
            coded, values = self.design.coded, self.analysis.dataset.mixed.values
            logits = self.analysis.reading.by_row().logits
        means = [block.mean(axis=0).T for _, block in self.shares(coded, "rows", _MEAN_DRAWS)]
        found = np.log(np.vstack(means) + 1e-300)
        if len(found) not in (1, len(logits)):
            raise InputError(f"covariates has {len(found):,} rows, and rows {len(logits):,}.")
        if self.shifts is None:
            return found
        return found + self.shifts.log_tilts(self.basis.matrix(coded, "rows").dense, values, logits)


def _worth(rows: Rows) -> Rows:
    """Return rows whose weights sum to their effective number, were they independent."""
    return rows.scaled(rows.weight.sum() / rows.square.sum())


def _offset(found: shifts.Shifts, mode: Point) -> Floats:
    """Return what shifts add to the (results, rows) mean results; labelled rows have none."""
    likelihood, shares = mode.likelihood, mode.shares.copy()
    shares[:, likelihood.mixed :] = 0
    offsets = found.offsets(likelihood.matrix.dense, shares * likelihood.size + 1e-300)
    return (shares[:, None] * offsets).sum(axis=0)


def _shift_covariance(found: shifts.Shifts, mode: Point) -> Floats:
    """Return the covariance that the score has from the error of the shifts."""
    pulls = []
    for move in np.linalg.cholesky(found.covariance).T:
        up, down = (_offset(replace(found, slopes=found.slopes + s * move), mode) for s in (1, -1))
        pulls.append(mode.pull((up - down)[None] / 2)[0])
    return np.transpose(pulls) @ pulls
