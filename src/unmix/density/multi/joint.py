"""The fitted density of two or more columns."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from unmix import density
from unmix._checks import (
    Floats,
    InputError,
    Seed,
    as_fraction,
    as_level,
    as_numbers,
    as_whole,
    plural,
    require_finite,
)
from unmix._result import Result, printable
from unmix.density._face import as_shape, refuse_nan, worth
from unmix.density.fitted import Density
from unmix.density.grid import LARGEST
from unmix.density.multi.field import Field
from unmix.density.multi.layout import Layout
from unmix.density.multi.positive import Positive
from unmix.kernels import Kernel


@Density.register
@dataclass(frozen=True, eq=False, repr=False)
class JointDensity(Result):
    """A kernel density estimate of several columns, made by `unmix.kde` from (n, d) input.

    It counts as a `Density`. Methods take points as an array whose last axis has length d, and
    return one value a point.

    Attributes
    ----------
    bandwidth : ndarray
        One h a column, or the (d, d) covariance of a Gaussian kernel. `kde` takes either back.
    rule : str or None
        The name of the rule that chose the bandwidth; None if numbers were given.
    kernel : unmix.kernels.Kernel
    rows : int
        How many rows count, repeats included.
    effective_size : float
        ``sum(w)**2 / sum(w**2)`` over those rows.
    bounds : ndarray
        The low and high end of each column; infinite on an open side.

    Examples
    --------
    >>> import unmix
    >>> d = unmix.kde([[0, 0], [1, 2], [3, 1]], bandwidth=[1, 0.5])
    >>> d.pdf([[0, 0], [1, 1]]).round(4), d.dimensions
    (array([0.1063, 0.0374]), 2)
    """

    bandwidth: Floats
    kernel: Kernel
    rows: int
    effective_size: float
    bounds: Floats
    _field: Field
    # A lower triangular matrix that maps the kernel of bandwidth 1 onto this one.
    _root: Floats
    # Some rows and their masses, which show where a grid needs its points.
    _sample: tuple[Floats, Floats]
    rule: str | None = None

    periodic = adaptive = False
    atoms = ()

    @property
    def dimensions(self) -> int:
        """The number of columns."""
        return len(self._root)

    @cached_property
    def _widths(self) -> Floats:
        return np.hypot.reduce(self._root, axis=1)

    def signed(self, t: Any) -> Any:
        """Return the kernel sum itself, boundary correction included. It may be negative.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([[0, 0]], kernel="sinc", bandwidth=1).signed([0, 4]).round(4))
        -0.0192
        """
        return self._map(self._field.signed, t, 0.0)

    def pdf(self, t: Any) -> Any:
        """Return the density: the positive part of `signed`, scaled to mass 1.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0]], kernel="triangular", bandwidth=1).pdf([[0, 0.5], [2, 0]])
        array([0.5, 0. ])
        """
        return self._map(self._positive.pdf, t, 0.0)

    def logpdf(self, t: Any) -> Any:
        """Return the logarithm of `pdf`. With the Gaussian kernel it is finite in far tails.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([[0, 0]], bandwidth=1).logpdf([30, 40]).round(3))
        -1251.838
        """
        return self._map(self._positive.log, t, -np.inf)

    def cdf(self, t: Any) -> Any:
        """Return the mass at or below a point in every column.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([[0, 0]], bandwidth=[[1, 0.5], [0.5, 1]]).cdf([0, 0]).round(6))
        0.333333
        """
        return np.clip(self._map(self._positive.cdf, t, None), 0.0, 1.0)

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = None) -> Floats:
        """Draw from `pdf`. The result has the shape `size`, and then one axis for the columns.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0], [1, 2]], bandwidth=1).rvs(10, rng=0).shape
        (10, 2)
        """
        shape = as_shape(size)
        draws = self._positive.draw(math.prod(shape), np.random.default_rng(rng))
        return draws.reshape(*shape, self.dimensions)

    def grid(
        self, size: Any = None, *, low: Any = None, high: Any = None
    ) -> tuple[tuple[Floats, ...], Floats]:
        """Return ascending values for each column, and `pdf` at every combination of them.

        ``values[i, j]`` belongs to ``axes[0][i]`` and ``axes[1][j]``. An axis is equally spaced,
        unless outliers or long tails would leave the bulk unresolved.

        Parameters
        ----------
        size : int or sequence of int, optional
            Points along each axis. By default 256 in two dimensions, 64 in three, and fewer beyond;
            more if a thin ridge needs them, and an error if that is not enough.
        low, high : float or sequence of float, optional
            The ends. With either, the axes are always equally spaced.

        Examples
        --------
        >>> import numpy as np, unmix
        >>> (xs, ys), values = unmix.kde([[0, 0], [1, 2]], bandwidth=1).grid((100, 50))
        >>> print(values.shape, np.trapezoid(np.trapezoid(values, ys), xs).round(4))
        (100, 50) 1.0
        """
        usual = min(max(round(2 ** (18 / self.dimensions)), 2), 256)
        may_grow, size = size is None, usual if size is None else size
        sizes = [as_whole(each, "size", least=2) for each in self._each(size, "size").tolist()]
        if math.prod(sizes) > LARGEST:
            raise InputError(
                f"size asks for {' x '.join(f'{each:,}' for each in sizes)} points, a grid too "
                f"large for memory; ask for at most {LARGEST:,} in all, or for a marginal."
            )
        if low is None and high is None:
            axes = self._layout.axes(sizes)
            if may_grow:
                return self._positive.refined(axes)
            return tuple(axes), self._positive.on_grid(axes)
        first, last = self._layout.span()
        first = first if low is None else self._each(low, "low")
        last = last if high is None else self._each(high, "high")
        if not (first < last).all():
            raise InputError(f"low must be below high, but they are {first} and {last}.")
        axes = [np.linspace(*each) for each in zip(first, last, sizes, strict=True)]
        return tuple(axes), self._positive.on_grid(axes)

    def marginal(self, columns: Any) -> Any:
        """Return the estimate of one column, or of a list of them, with the others integrated out.

        With bounds, or a kernel that goes negative, the positive part is taken afterwards.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0], [1, 2]], bandwidth=[1, 0.5]).marginal(1).bandwidth
        0.5
        """
        asked = np.atleast_1d(as_numbers(columns, "columns"))
        known = asked.dtype.kind in "iu" and asked.ndim == 1 and asked.size
        known = known and -self.dimensions <= asked.min() <= asked.max() < self.dimensions
        if not known or np.unique(asked % self.dimensions).size < asked.size:
            raise InputError(
                f"columns must be distinct positions, 0 to {self.dimensions - 1}; not {columns!r}."
            )
        x, mass = self._field.rows
        bandwidth, bounds = self._widths[asked], self.bounds[asked]
        if self.bandwidth.ndim == 2 and asked.size > 1:
            bandwidth = self.bandwidth[np.ix_(asked, asked)]
        part = density.kde(
            x[:, asked],
            kernel=self.kernel,
            bandwidth=bandwidth if asked.size > 1 else float(bandwidth[0]),
            weights=mass,
            bounds=bounds if asked.size > 1 else tuple(bounds[0].tolist()),
        )
        return replace(part, rows=self.rows, effective_size=self.effective_size, rule=self.rule)

    def mean(self) -> Floats:
        """Return the mean of each column under `pdf`.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0], [2, 4]], bandwidth=1).mean()
        array([1., 2.])
        """
        return self._positive.moments[0].copy()

    def cov(self) -> Floats:
        """Return the covariance matrix of `pdf`, the kernel's included.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[-1, -1], [1, 1]], bandwidth=1).cov()
        array([[2., 1.],
               [1., 2.]])
        """
        return self._positive.moments[1].copy()

    def var(self) -> Floats:
        """Return the diagonal of `cov`.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0], [2, 4]], bandwidth=1).var()
        array([2., 5.])
        """
        return self.cov().diagonal().copy()

    def std(self) -> Floats:
        """Return the square root of `var`.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0], [2, 4]], bandwidth=1).std().round(4)
        array([1.4142, 2.2361])
        """
        return np.sqrt(self.var())

    def modes(self, *, height: float = 0.01) -> Floats:
        """Return the local maxima of `pdf` as rows, highest first; up to three dimensions.

        Maxima within a Gaussian bandwidth of a higher one count as that one.

        Parameters
        ----------
        height : float
            Leave out those lower than this share of the highest.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[1, 1], [9, 5], [9, 5]], bandwidth=1).modes().round(3)
        array([[9., 5.],
               [1., 1.]])
        """
        least = max(as_fraction(height, "height"), 1e-6)
        if self.dimensions > 3:
            raise InputError("modes are found in up to three dimensions; take a marginal first.")
        return self._positive.modes(least)

    def hdr_height(self, level: Any = 0.95) -> Any:
        """Return the height at which `pdf` bounds the smallest region with `level` of the mass.

        The highest-density region is where ``pdf(t) >= hdr_height(level)``. Several levels give
        several heights, as for a contour plot.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0]], bandwidth=1).hdr_height([0.5, 0.95]).round(3)
        array([0.08 , 0.008])
        """
        asked = as_numbers(level, "level")
        levels = np.array([as_level(each) for each in asked.ravel().tolist()])
        return self._positive.heights(levels).reshape(asked.shape)[()]

    def _needs_one_column(self, *_: Any, **__: Any) -> NoReturn:
        """Refuse: this is defined for one column."""
        raise InputError(
            f"this needs a density of one column, not {self.dimensions}; call it on "
            "marginal(column). For a joint highest-density region, use hdr_height."
        )

    ppf = median = moment = derivative = band = hdr = _needs_one_column

    def table(self) -> dict[str, Any]:
        """Return `grid` as the columns ``x0``, ``x1``, ... and ``density``."""
        axes, values = self.grid()
        columns = np.meshgrid(*axes, indexing="ij")
        named = {f"x{k}": column.ravel() for k, column in enumerate(columns)}
        return named | {"density": values.ravel()}

    def __str__(self) -> str:
        size = f"{plural(self.rows, 'row')} of {self.dimensions} columns"
        size += worth(self.rows, self.effective_size)
        lines = [
            f"Density of {size}: {printable(self.kernel.name)} kernel, bandwidths "
            + ", ".join(f"{width:.4g}" for width in self._widths)
            + (", with a full matrix." if self.bandwidth.ndim == 2 else ".")
        ]
        for column in np.flatnonzero(np.isfinite(self.bounds).any(axis=1)):
            lines.append(
                "Column {} lies between {:g} and {:g}.".format(column, *self.bounds[column])
            )
        return "\n".join(lines)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.kernel, self._widths, self._field.extent, self.bounds, self._sample)

    @cached_property
    def _positive(self) -> Positive:
        return Positive(self._field, self._root, self._layout)

    def _each(self, values: Any, name: str) -> Floats:
        array = as_numbers(values, name)
        if array.shape not in ((), (self.dimensions,)):
            raise InputError(f"{name} must be one number, or {self.dimensions}: one a column.")
        require_finite(array, name)
        return np.full(self.dimensions, array, dtype=np.float64)

    def _map(self, function: Callable[[Floats], Floats], t: Any, at_infinity: float | None) -> Any:
        array = as_numbers(t, "t")
        if array.shape[-1:] != (self.dimensions,):
            turned = array.ndim == 2 and len(array) == self.dimensions
            raise InputError(
                f"t must hold points of {self.dimensions} values along its last axis, but has "
                f"shape {array.shape}{'; for the (d, m) layout of scipy, pass t.T' * turned}."
            )
        points = np.array(array, dtype=np.float64, order="C").reshape(-1, self.dimensions)
        values, usable = np.full(len(points), at_infinity or 0.0), slice(None)
        if not np.isfinite(points).all():
            refuse_nan(points)
            if at_infinity is not None:
                usable = np.isfinite(points).all(axis=1)  # type: ignore[assignment]
                points = points[usable]
        if len(points):
            values[usable] = function(points)
        return values.reshape(array.shape[:-1])[()]
