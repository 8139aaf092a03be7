"""The fitted density of two or more columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from unmix import density
from unmix._checks import (
    Floats,
    InputError,
    Seed,
    as_fraction,
    as_level,
    as_numbers,
    as_vector,
    as_whole,
    require_finite,
)
from unmix._result import printable
from unmix._terms import either
from unmix.data.markers import Schema
from unmix.density.base import BaseDensity, as_shape, refuse_nan
from unmix.density.curves.grid import LARGEST
from unmix.density.multi.adaptive import MOST_ADAPTIVE
from unmix.density.multi.law import Law


@dataclass(frozen=True, eq=False, repr=False)
class JointDensity(BaseDensity):
    """A density estimate of several columns, made by `unmix.kde` from (n, d) input.

    Methods take points as a frame, whose columns are matched by name, or as an array whose last
    axis has length d, and return one value a point. `BaseDensity` has further attributes.

    Attributes
    ----------
    bandwidth : ndarray
        One h a column, or the (d, d) covariance of a Gaussian kernel, on the columns' scales. For
        an adaptive estimate it is that of a typical row.
    bounds : ndarray
        The low and high end of each column; infinite on an open side.
    scale : tuple of str
        The scale on which each column was smoothed.

    Examples
    --------
    >>> import unmix
    >>> d = unmix.kde([[0, 0], [1, 2], [3, 1]], bandwidth=[1, 0.5])
    >>> d.pdf([[0, 0], [1, 1]]).round(4), d.dimensions
    (array([0.1063, 0.0374]), 2)
    """

    bandwidth: Floats
    bounds: Floats
    scale: tuple[str, ...]
    _law: Law

    @property
    def dimensions(self) -> int:
        """The number of columns."""
        return len(self.bounds)

    @cached_property
    def _widths(self) -> Floats:
        return np.hypot.reduce(self._law.root, axis=1)

    def signed(self, t: Any) -> Any:
        """Return the kernel sum itself, boundary correction included. It may be negative.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([[0, 0]], kernel="sinc", bandwidth=1).signed([0, 4]).round(4))
        -0.0192
        """
        return self._map(self._law.signed, t, 0.0)

    def pdf(self, t: Any) -> Any:
        """Return the density: the positive part of `signed`, scaled to mass 1.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0]], kernel="triangular", bandwidth=1).pdf([[0, 0.5], [2, 0]])
        array([0.5, 0. ])
        """
        return self._map(self._law.pdf, t, 0.0)

    def logpdf(self, t: Any) -> Any:
        """Return the logarithm of `pdf`. With the Gaussian kernel it is finite in far tails.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([[0, 0]], bandwidth=1).logpdf([30, 40]).round(3))
        -1251.838
        """
        return self._map(self._law.log, t, -np.inf)

    def cdf(self, t: Any) -> Any:
        """Return the mass at or below a point in every column.

        Examples
        --------
        >>> import unmix
        >>> print(unmix.kde([[0, 0]], bandwidth=[[1, 0.5], [0.5, 1]]).cdf([0, 0]).round(6))
        0.333333
        """
        return np.clip(self._map(self._law.cdf, t, None), 0.0, 1.0)

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = None) -> Floats:
        """Draw from `pdf`. The result has the shape `size`, and then one axis for the columns.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0], [1, 2]], bandwidth=1).rvs(10, rng=0).shape
        (10, 2)
        """
        shape = as_shape(size)
        draws = self._law.draw(math.prod(shape), np.random.default_rng(rng))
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
        axes, values = self._grid(size, low, high)
        return tuple(self.schema.decode(axis, k) for k, axis in enumerate(axes)), values

    def _grid(self, size: Any, low: Any, high: Any) -> tuple[tuple[Floats, ...], Floats]:
        usual = min(max(round(2 ** (18 / self.dimensions)), 2), 256)
        may_grow, size = size is None, usual if size is None else size
        sizes = [as_whole(each, "size", least=2) for each in self._each(size, "size").tolist()]
        if math.prod(sizes) > LARGEST:
            raise InputError(
                f"size asks for {' x '.join(f'{each:,}' for each in sizes)} points, a grid too "
                f"large for memory; ask for at most {LARGEST:,} in all, or for a marginal."
            )
        if low is None and high is None:
            axes = self._law.axes(sizes)
            if may_grow:
                return self._law.refined(axes)
            return tuple(axes), self._law.on_grid(axes)
        first, last = self._law.span()
        first = first if low is None else self._each(low, "low")
        last = last if high is None else self._each(high, "high")
        if not (first < last).all():
            raise InputError(f"low must be below high, but they are {first} and {last}.")
        axes = [np.linspace(*each) for each in zip(first, last, sizes, strict=True)]
        return tuple(axes), self._law.on_grid(axes)

    def on_grid(self, axes: Sequence[Any]) -> Floats:
        """Return `pdf` at every combination of your own ascending values, one array a column.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0]], bandwidth=1).on_grid([[0, 1], [0]]).round(3)
        array([[0.159],
               [0.097]])
        """
        times = self.schema.times
        coded = [times[k].encode(t, "axes") if k in times else t for k, t in enumerate(axes)]
        checked = [as_vector(t, "axes") for t in coded]
        if len(checked) != self.dimensions or any((np.diff(t) < 0).any() for t in checked):
            raise InputError(f"axes must be {self.dimensions} arrays of ascending values.")
        if math.prod(t.size for t in checked) > LARGEST:
            raise InputError(
                f"axes make a grid too large for memory; pass at most {LARGEST:,} points."
            )
        return self._law.on_grid(checked)

    def marginal(self, columns: Any) -> Any:
        """Return the estimate of one column, or of a list of them, with the others integrated out.

        Columns are names or positions. With bounds, or a kernel that goes negative, the positive
        part is taken afterwards. The default estimate is fitted afresh to those columns' rows.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0], [1, 2]], bandwidth=[1, 0.5]).marginal(1).bandwidth
        0.5
        """
        listed = list(columns) if isinstance(columns, list | tuple | np.ndarray) else [columns]
        places = [
            self.names.index(c) if isinstance(c, str) and c in self.names else c for c in listed
        ]
        asked = np.array(places)
        known = asked.dtype.kind in "iu" and asked.ndim == 1 and asked.size
        known = known and -self.dimensions <= asked.min() <= asked.max() < self.dimensions
        if not known or np.unique(asked % self.dimensions).size < asked.size:
            raise InputError(
                f"columns must be distinct names or positions, 0 to {self.dimensions - 1}; "
                f"not {columns!r}."
            )
        (x, mass), asked, one = self._law.rows, asked % self.dimensions, asked.size == 1
        bounds = self.bounds[asked]
        options: dict[str, Any] = {"bounds": tuple(bounds[0].tolist()) if one else bounds}
        if not self.adaptive:
            bandwidth = self._widths[asked]
            if self.bandwidth.ndim == 2 and not one:
                bandwidth = self.bandwidth[np.ix_(asked, asked)]
            options["bandwidth"] = float(bandwidth[0]) if one else bandwidth
            options |= {"kernel": self.kernel, "scale": [self.scale[k] for k in asked]}
        elif self.dimensions > MOST_ADAPTIVE and not self.schema.times:
            del options["bounds"]
        part = density.kde(x[:, asked], weights=mass, **options)
        times = {new: self.schema.times[k] for new, k in enumerate(asked) if k in self.schema.times}
        schema = Schema(tuple(self.names[k] for k in asked), self.schema.named, times=times)
        sizes = {"rows": self.rows, "effective_size": self.effective_size}
        return replace(part, **sizes, rule=self.rule, schema=schema)

    def mean(self) -> Floats:
        """Return the mean of each column under `pdf`.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[0, 0], [2, 4]], bandwidth=1).mean()
        array([1., 2.])
        """
        return self._law.moments[0].copy()

    def cov(self) -> Floats:
        """Return the covariance matrix of `pdf`, the kernel's included.

        Examples
        --------
        >>> import unmix
        >>> unmix.kde([[-1, -1], [1, 1]], bandwidth=1).cov()
        array([[2., 1.],
               [1., 2.]])
        """
        return self._law.moments[1].copy()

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
        return self._law.modes(least)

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
        return self._law.heights(levels).reshape(asked.shape)[()]

    def table(self, size: Any = None) -> dict[str, Any]:
        """Return `grid` as the named columns, or else ``x0``, ``x1``, ..., and ``density``."""
        axes, values = self.grid(size)
        names = [str(name) if self.schema.named else f"x{name}" for name in self.names]
        names = [f"{name} (input)" if name == "density" else name for name in names]
        columns = (column.ravel() for column in np.meshgrid(*axes, indexing="ij"))
        return dict(zip(names, columns, strict=True)) | {"density": values.ravel()}

    def __str__(self) -> str:
        widths = ", ".join(f"{width:.4g}" for width in self._widths)
        how = f"{printable(self.kernel.name)} kernel, bandwidths {widths}"
        how += ", with a full matrix" * (self.bandwidth.ndim == 2)
        varies = self.adaptive and self.dimensions <= MOST_ADAPTIVE
        lines = [f"{self._opening(f' of {self.dimensions} columns')}: "]
        lines[0] += f"{'smoothing varies with place' if varies else how}."
        if self.adaptive and not varies and self.rule == "auto":
            lines.append(
                "The kernel is wide, to rank rows by how unusual they are; for draws or moments, "
                f"pass {either('adaptive=False', '--bandwidth auto')}."
            )
        for name, scale, (low, high) in zip(self.names, self.scale, self.bounds, strict=True):
            facts = [f"is smoothed on the {scale} scale"] * (scale != "linear")
            facts += [f"lies between {low:g} and {high:g}"] * bool(np.isfinite([low, high]).any())
            lines += [f"Column {printable(name)} {' and '.join(facts)}."] * bool(facts)
        return "\n".join(lines)

    def _each(self, values: Any, name: str) -> Floats:
        timed = self.schema.times and name != "size"
        array = self.schema.encode(values, name) if timed else as_numbers(values, name)
        if array.shape not in ((), (self.dimensions,)):
            raise InputError(f"{name} must be one number, or {self.dimensions}: one a column.")
        require_finite(array, name)
        return np.full(self.dimensions, array, dtype=np.float64)

    def _map(self, function: Callable[[Floats], Floats], t: Any, at_infinity: float | None) -> Any:
        array = self.schema.encode(t, "t")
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
