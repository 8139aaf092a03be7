"""What densities of one column and of several share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Seed, as_whole, plural
from unmix._result import Result
from unmix.data.markers import Schema
from unmix.kernels import Kernel


@dataclass(frozen=True, eq=False, repr=False)
class BaseDensity(Result):
    """The base of `Density` and `JointDensity`: an estimate made by `unmix.kde`.

    Attributes
    ----------
    kernel : unmix.kernels.Kernel
        The K of a kernel sum.
    rule : str or None
        The name of the rule behind `bandwidth`; None if that was given.
    adaptive : bool
        Whether the smoothing varies with place.
    rows : int
        How many rows count, repeats included.
    effective_size : float
        How many independent rows of equal weight would be as informative.
    schema : unmix.data.markers.Schema
        How the columns were named, and coded as numbers.

    Examples
    --------
    >>> import unmix
    >>> isinstance(unmix.kde([[0, 0], [1, 2]], bandwidth=1), unmix.density.BaseDensity)
    True
    """

    kernel: Kernel
    rule: str | None
    adaptive: bool
    rows: int
    effective_size: float
    schema: Schema

    @property
    def names(self) -> tuple[Hashable, ...]:
        """The names of the columns; their places, if they had none."""
        return self.schema.names

    @property
    def numeric(self) -> Any:
        """The same density with times as numbers: days since 1970, seconds, or hours."""
        return replace(self, schema=replace(self.schema, times={})) if self.schema.times else self

    @abstractmethod
    def pdf(self, t: Any) -> Any:
        """Return the density."""

    @abstractmethod
    def logpdf(self, t: Any) -> Any:
        """Return the logarithm of `pdf`."""

    @abstractmethod
    def cdf(self, t: Any) -> Any:
        """Return the mass at or below points."""

    @abstractmethod
    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = None) -> Any:
        """Draw from `pdf`."""

    @abstractmethod
    def mean(self) -> Any:
        """Return the mean of `pdf`."""

    def _opening(self, columns: str = "", kind: str = "of equal weight") -> str:
        """Begin the summary, with what the rows are worth if that is not their number."""
        size = f"Density of {plural(self.rows, 'row')}{columns}"
        if round(self.effective_size) == self.rows:
            return size
        return f"{size} (as informative as {self.effective_size:,.0f} {kind})"


def as_shape(size: int | tuple[int, ...] | None) -> tuple[int, ...]:
    """Return the shape that the `size` of random draws asks for."""
    lengths = () if size is None else size if isinstance(size, tuple) else (size,)
    return tuple(as_whole(length, "size") for length in lengths)


def refuse_nan(points: Floats) -> None:
    """Refuse points that are NaN. Infinite ones are fine."""
    if missing := np.isnan(points).sum():
        raise InputError(f"t holds {plural(missing, 'NaN value')}; remove or replace them.")
