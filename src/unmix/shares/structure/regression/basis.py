"""`Basis`: a formula fitted to the mixed rows, which gives the model matrix of any rows."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import FormulaicError

from unmix._checks import Floats, InputError, Ints, plural
from unmix.shares.structure.regression import constants
from unmix.shares.structure.regression.covariates import Coded, Covariate, listed
from unmix.shares.structure.regression.formula import Smooth, Terms
from unmix.shares.structure.regression.matrix import ModelMatrix
from unmix.shares.structure.regression.smooths import PenalisedSpline

MOST_COEFFICIENTS = 2000
_MOST_LEVELS = 300  # of a term that is not random
_COLLINEAR = 1e-10  # the part of a column's variance that the earlier ones leave


class FittedSmooth(NamedTuple):
    """A smooth, or its part at one level of `by`."""

    term: Smooth
    name: str
    level: int | None
    spline: PenalisedSpline
    columns: Ints


class Basis:
    """The columns are the linear terms', centred and scaled, then the curves', then the levels'."""

    def __init__(
        self, terms: Terms, kinds: dict[str, Covariate], coded: Coded, weight: Floats, groups: int
    ) -> None:
        self.terms, self.kinds = terms, kinds
        self._require_few_levels()
        self._specs: dict[str, Any] = {"": ModelSpec(terms.linear, output="numpy")}
        linear = self._evaluate("", coded, "covariates")
        self.names: list[str] = list(self._specs[""].column_names)
        weight = weight / weight.sum()
        self._is_intercept = np.array([name == "Intercept" for name in self.names], dtype=bool)
        self._centre = linear @ weight * ~self._is_intercept * self._is_intercept.any()
        binary = ((linear == 0) | (linear == 1)).all(axis=1)
        spread = np.sqrt((linear - self._centre[:, None]) ** 2 @ weight)
        self._scale = np.where(binary | (spread == 0), 1.0, spread)

        self.curves: list[FittedSmooth] = []
        first = len(self.names)
        for term in terms.smooths:
            self._add_curves(term, coded, weight, first)
            first = int(self.curves[-1].columns[-1]) + 1
        self.random: dict[str, Ints] = {}
        for name in terms.random:
            self.random[name] = first + np.arange(len(kinds[name].levels or ()))
            first += len(self.random[name])
        if first * (groups - 1) > MOST_COEFFICIENTS:
            raise InputError(
                f"formula needs {first * (groups - 1):,} coefficients, and at most "
                f"{MOST_COEFFICIENTS:,} may be; pass many small units as clusters instead."
            )
        self.fitted = self.matrix(coded, "covariates", linear)
        self.precision = self._prior_precision(weight)

    def _require_few_levels(self) -> None:
        for name, kind in self.kinds.items():
            if not kind.levels:
                continue
            count = len(kind.levels)
            if count < 2:
                raise InputError(f"formula uses {name!r}, which is the same in every row; drop it.")
            if count > _MOST_LEVELS and name not in self.terms.random:
                raise InputError(
                    f"formula uses {name!r}, which has {count:,} different words. If they are "
                    f"numbers, convert them; if they are units, write (1 | {name})."
                )

    def _column(self, name: str, values: Floats) -> Any:
        """Return a coded column as a formula's terms should see it."""
        if (levels := self.kinds[name].levels) is None:
            return values
        if self.kinds[name].numbered and all(term.by != name for term in self.terms.smooths):
            return np.array(levels)[values.astype(np.intp)]
        return pd.Categorical.from_codes(values.astype(np.intp), pd.Index(levels))

    def _evaluate(self, key: str, coded: Coded, argument: str) -> Floats:
        """Return the (columns, rows) of a part of the formula; the first call fixes its state."""
        frame = pd.DataFrame({name: self._column(name, values) for name, values in coded.items()})
        if not coded:  # all rows are alike, and one stands for them
            frame = pd.DataFrame(index=[0])
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings():
                # formulaic only warns of a level that C(x) has not seen.
                warnings.filterwarnings("error", module="formulaic", message=".*categories outside")
                found = self._specs[key].get_model_matrix(frame, context={}, na_action="ignore")
                columns = np.array(np.asarray(found).T, dtype=np.float64, order="C")
        except (FormulaicError, ValueError, TypeError, Warning) as error:
            reason = str(error).splitlines()[0].split(". They are")[0].rstrip(".")
            raise InputError(f"formula cannot be applied to {argument}: {reason}.") from None
        self._specs[key] = found.model_spec
        for name, column in zip(found.model_spec.column_names, columns, strict=True):
            if lacking := int((~np.isfinite(column)).sum()):
                raise InputError(
                    f"formula has {key or name}, which is not finite in {plural(lacking, 'row')} "
                    f"of {argument}; change the term, or leave those rows out."
                )
        return columns

    def _argument(self, term: Smooth, coded: Coded, argument: str) -> Floats:
        """Return the values of which a smooth is a function."""
        name = term.expression.strip("`")
        if name in coded and self.kinds[name].levels is None:
            return coded[name]
        if name in coded and not self.kinds[name].numbered:
            raise InputError(f"formula has {term.name}, but {name!r} holds words, not numbers.")
        spec = ModelSpec(f"0 + I({term.expression})", output="numpy")
        self._specs.setdefault(term.expression, spec)
        return self._evaluate(term.expression, coded, argument)[0]

    def _add_curves(self, term: Smooth, coded: Coded, weight: Floats, first: int) -> None:
        values = self._argument(term, coded, "covariates")
        levels = dict(enumerate(self.kinds[term.by].levels or ())) if term.by else {None: None}
        for level, label in levels.items():
            rows = slice(None) if term.by is None else coded[term.by] == level
            name = term.name + f":{term.by}[{label}]" * bool(term.by)
            if len(np.unique(values[rows])) < 3:
                raise InputError(f"formula has {name}, with under 3 values; use a plain term.")
            spline = PenalisedSpline.of(values[rows], weight[rows], term.size)
            columns = first + np.arange(spline.transform.shape[1])
            self.curves.append(FittedSmooth(term, name, level, spline, columns))
            first += len(columns)

    @property
    def lines(self) -> dict[int, str]:
        """The columns without a learnt penalty, and their names."""
        return dict(enumerate(self.names)) | {int(c.columns[0]): c.name for c in self.curves}

    @property
    def blocks(self) -> list[Ints]:
        """Sets of columns whose coefficients have one unknown variance: curves, then levels."""
        return [curve.columns[1:] for curve in self.curves] + list(self.random.values())

    def _prior_precision(self, weight: Floats) -> Floats:
        """Return the prior precision of each column of `lines`, and refuse collinear ones.

        Correlated columns, such as x and x², need large coefficients for a modest effect. So each
        prior is widened by the column's variance inflation factor.
        """
        places, names = list(self.lines), list(self.lines.values())
        columns = self.fitted.dense[places]
        gram = (columns * weight) @ columns.T
        size = np.sqrt(np.diag(gram))
        for j, name in enumerate(names):
            if size[j] < 1e-9 or (name != "Intercept" and not np.ptp(columns[j]) > 0):
                raise InputError(
                    f"formula has {name}, which no row has or every row has alike; merge levels, "
                    "or drop the term."
                )
        gram /= np.outer(size, size)
        left = gram.copy()
        for j, name in enumerate(names):
            if left[j, j] < _COLLINEAR:
                parts = np.abs(np.linalg.solve(gram[:j, :j], gram[:j, j])) > 1e-4
                raise InputError(
                    f"formula has collinear terms: {name!r} follows from "
                    f"{listed(np.array(names[:j])[parts].tolist())}; drop one of them."
                )
            left -= np.outer(left[j], left[j]) / left[j, j]
        precision = np.zeros(self.fitted.width)
        precision[places] = constants.COEFFICIENT_SCALE**-2 / np.diag(np.linalg.inv(gram))
        precision[np.flatnonzero(self._is_intercept)] = constants.INTERCEPT_SCALE**-2
        return precision

    def matrix(self, coded: Coded, argument: str, linear: Floats | None = None) -> ModelMatrix:
        """Return the model matrix. Random intercepts whose column is absent are left out."""
        linear = self._evaluate("", coded, argument) if linear is None else linear
        parts = [(linear - self._centre[:, None]) / self._scale[:, None]]
        for curve in self.curves:
            columns = curve.spline.columns(self._argument(curve.term, coded, argument)).T
            parts.append(columns * (coded[by] == curve.level) if (by := curve.term.by) else columns)
        dense = np.ascontiguousarray(np.vstack(parts))
        codes = [coded[k] + c[0] - len(dense) for k, c in self.random.items() if k in coded]
        levels = sum(map(len, self.random.values()))
        places = np.array(codes, dtype=np.intp).reshape(-1, dense.shape[1])
        return ModelMatrix(dense, places, levels)

    def beyond(self, coded: Coded, argument: str) -> list[str]:
        """Return sentences on rows that lie beyond the ends of a smooth."""
        notes = []
        for curve in self.curves:
            values, knots = self._argument(curve.term, coded, argument), curve.spline.knots
            values = values[coded[curve.term.by] == curve.level] if curve.term.by else values
            if count := int(((values < knots[0]) | (values > knots[-1])).sum()):
                notes.append(
                    f"{curve.name} is held at its last value for {plural(count, 'row')} of "
                    f"{argument} beyond the mixed rows' range."
                )
        return notes

    def in_users_units(self, coefficients: Floats) -> Floats:
        """Turn (..., columns) coefficients into those of `names`, as the formula writes them."""
        found = coefficients[..., : len(self.names)] / self._scale
        return found - (found @ self._centre)[..., None] * self._is_intercept
