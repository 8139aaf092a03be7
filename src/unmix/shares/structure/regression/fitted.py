"""`FittedRegression`: the posterior of the coefficients, and the shares that they give."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from unmix._checks import Floats, InputError, Ints
from unmix.data.rows import Rows
from unmix.data.sample import Sample
from unmix.shares.analysis import Analysis
from unmix.shares.structure.regression import covariates, shifts, variance
from unmix.shares.structure.regression.covariates import Coded, listed
from unmix.shares.structure.regression.matrix import ModelMatrix
from unmix.shares.structure.regression.posterior import Pilot, draw_coefficients
from unmix.shares.structure.regression.quasi import (
    Point,
    QuasiLikelihood,
    group_contrasts,
    shares_at,
)
from unmix.shares.structure.regression.response import Response

if TYPE_CHECKING:
    from unmix.shares.structure.regression.model import RegressionDesign

_LEAST_FLOOR = 1e-3  # of the variance function
_BLOCK = 1 << 21  # shares held at once
_UNITS = 16  # that stand for the law of a random intercept
_MEAN_DRAWS = 128  # behind the shares that membership uses


class FittedRegression:
    """The posterior of the coefficients. Groups are in `settings.groups` order."""

    def __init__(self, analysis: Analysis, design: RegressionDesign) -> None:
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
        rows = variance.effective_rows(dataset.mixed)
        matrix, results = basis.fitted, response.results
        precision, blocks = basis.precision, basis.blocks
        if labelled is not None:
            rows = Rows.joined([rows, variance.effective_rows(Rows.joined(dataset.references))])
            dense = np.hstack([matrix.dense, labelled.dense])
            codes = np.hstack([matrix.codes, labelled.codes])
            own_intercept = np.arange(len(rows)) >= count
            matrix = ModelMatrix(np.vstack([dense, own_intercept]), codes, matrix.levels)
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
