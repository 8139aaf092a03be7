"""The questions that an estimate with covariates can answer."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from unmix._checks import InputError
from unmix._terms import either
from unmix.shares.joint import Shares
from unmix.shares.structure.regression import averages
from unmix.shares.structure.regression.results import (
    Coefficients,
    ForceOfInfection,
    Predictions,
)

if TYPE_CHECKING:
    from unmix.shares.structure.regression.fitted import FittedRegression


class RegressionAnswers:
    """The part of `Estimate` that needs covariates."""

    _regression: FittedRegression | None

    def _fitted(self, what: str) -> FittedRegression:
        if self._regression is None:
            how = either("pass covariates=, and ask the estimate of all rows", "add --formula")
            raise InputError(f"{what} needs a regression; {how}.")
        return self._regression

    @property
    def formula(self) -> str | None:
        """The formula of the regression, if there is one."""
        return None if self._regression is None else self._regression.basis.terms.text

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns that the formula uses."""
        return () if self._regression is None else tuple(self._regression.basis.kinds)

    @cached_property
    def coefficients(self) -> Coefficients:
        """The linear terms' log odds against the last group, and their odds ratios."""
        return averages.coefficients(self._fitted("coefficients"))

    def predict(self, frame: Any) -> Predictions:
        """Return the shares at each row of covariates, and so differences and risk ratios.

        Parameters
        ----------
        frame : data frame or mapping of columns
            The covariates. In a mapping a single value stands for every row. Without the column of
            a random intercept, the shares are averaged over all possible units.

        See `unmix.shares.Predictions` for an example.
        """
        return averages.predict(self._fitted("predict"), frame)

    def standardise(self, census: Any, *, weights: Any = None) -> Shares:
        """Return the shares in a population whose covariates are known.

        Parameters
        ----------
        census : data frame or mapping of columns
            The covariates of each cell, or of each member.
        weights : array_like or str, optional
            The size of each cell, or the name of its column.

        Examples
        --------
        >>> import numpy as np, unmix
        >>> z = np.random.default_rng(0).normal(size=(3, 1000))
        >>> sex, yes = np.tile(["f", "m"], 500), np.tile([1, 1, 0, 1] + [0] * 4, 125)
        >>> references = {"yes": z[1] + 6, "no": z[2]}
        >>> r = unmix.estimate(z[0] + 6 * yes, references, covariates={"sex": sex})
        >>> round(r.standardise({"sex": ["f", "m"], "n": [80, 20]}, weights="n")["yes"].mean(), 1)
        0.3
        """
        return averages.standardise(self._fitted("standardise"), census, weights)

    def margins(
        self, covariate: str, *, at: Any = None, census: Any = None, weights: Any = None
    ) -> Predictions:
        """Return the shares if every row had a given value of one covariate: predictive margins.

        This is a curve by age, or each level's share, adjusted for the other covariates.

        Parameters
        ----------
        covariate : str
            One of `covariates`.
        at : array_like, optional
            Its values. By default every level, or round numbers over its range.
        census, weights : optional
            Whose other covariates to average over, as in `standardise`; by default the mixed rows'.

        Examples
        --------
        >>> import numpy as np, unmix
        >>> z = np.random.default_rng(0).normal(size=(3, 1000))
        >>> sex, yes = np.tile(["f", "m"], 500), np.tile([1, 1, 0, 1] + [0] * 4, 125)
        >>> references = {"yes": z[1] + 6, "no": z[2]}
        >>> r = unmix.estimate(z[0] + 6 * yes, references, covariates={"sex": sex})
        >>> round(r.margins("sex").ratio(1, 0)["yes"].median())
        2
        """
        return averages.margins(self._fitted("margins"), covariate, at, census, weights)

    def force_of_infection(
        self, group: Hashable, covariate: str, *, at: Any = None
    ) -> ForceOfInfection:
        """Return the slope of a group's `margins` over the share that is not yet in the group.

        Parameters
        ----------
        group : hashable
            The group that people join, such as "positive".
        covariate : str
            The column of ages or times. For dates the rate is for one day.
        at : array_like, optional
            The ages. By default, round numbers over their range.

        See `unmix.shares.ForceOfInfection` for an example.
        """
        return averages.force_of_infection(self._fitted("force_of_infection"), group, covariate, at)
