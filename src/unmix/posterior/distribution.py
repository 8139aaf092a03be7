"""`Posterior`, the distribution of one bounded quantity."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legval

from unmix._checks import (
    Floats,
    InputError,
    Seed,
    as_fraction,
    as_level,
    as_number,
    as_numbers,
    as_positive,
    as_vector,
    as_whole,
)
from unmix._result import Result, percent, printable, with_interval
from unmix._terms import capital
from unmix._threads import in_batches
from unmix.posterior import adaptive, loops
from unmix.posterior.modes import density_modes, draw_modes
from unmix.posterior.panels import TO_SERIES, WEIGHTS, Panels, normalised
from unmix.posterior.sampled import as_support, draw_panels, grid_panels

_QUARTERS = np.linspace(0, 1, 5)


class Interval(NamedTuple):
    """The two ends of an interval.

    Examples
    --------
    >>> Interval(0.25, 0.75).width
    0.5
    """

    low: float
    high: float

    @property
    def width(self) -> float:
        """The distance between the ends."""
        return self.high - self.low


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Result):
    """The distribution of a share or another bounded quantity, with scipy.stats' method names.

    Attributes
    ----------
    name : str
        What the quantity is.
    prior : Posterior or None
        Its distribution before the data; the prior's `name` describes it.
    notes : tuple of str
        Sentences that the summary adds.
    is_fraction : bool
        Whether the summary writes values as percentages.

    Examples
    --------
    >>> import unmix
    >>> p = unmix.from_counts(7, 10)
    >>> round(p.mean(), 4), round(p.std(), 4), round(p.median(), 4), round(p.cdf(0.5), 4)
    (0.6667, 0.1307, 0.6762, 0.1133)
    >>> p.hpd(0.95)
    Interval(low=0.4120..., high=0.9066...)
    """

    _panels: Panels
    _logs: Floats | None = None  # the log of the panels' values, which keeps the far tails
    _exact: tuple[float, float] | None = None  # the mean and variance of draws, or of a known value
    name: str = "share"
    prior: Posterior | None = None
    notes: tuple[str, ...] = ()
    is_fraction: bool = True
    _formula: Callable[[Floats], Floats] | None = None  # the log density, where it is cheap

    @staticmethod
    def from_log_density(
        log_density: Callable[[Floats], Any],
        *,
        support: Any = (0.0, 1.0),
        breaks: Any = (),
        peaks: Iterable[tuple[float, float]] = (),
        rtol: float = 1e-9,
    ) -> Posterior:
        """Build a distribution from its log density, known up to a constant.

        Parameters
        ----------
        log_density : callable
            Takes and returns a vector. The density may be unbounded at the support's ends.
        support : (float, float)
            The range of possible values.
        breaks : array, optional
            Points where the density has a jump or a kink.
        peaks : list of (centre, standard deviation), optional
            Rough hints. They save time, and show a narrow peak that a broad one would hide.
        rtol : float
            The error allowed in any piece, as a fraction of the total mass.

        Examples
        --------
        >>> round(Posterior.from_log_density(lambda p: 2 * np.log(p)).mean(), 9)
        0.75
        """
        start = adaptive.first_edges(*as_support(support), as_numbers(breaks, "breaks"), peaks)
        return Posterior(*adaptive.fit(log_density, start, as_positive(rtol, "rtol"))[:2])

    @staticmethod
    def from_grid(points: Any, density: Any) -> Posterior:
        """Build a distribution from its density, on any scale, at increasing points.

        Examples
        --------
        >>> round(Posterior.from_grid([0, 1, 2], [0, 1, 2]).mean(), 4)
        1.3333
        """
        rows = grid_panels(as_vector(points, "points"), as_vector(density, "density"))
        return Posterior(Panels(rows.edges[0], rows.series[0], rows.below[0]))

    @staticmethod
    def from_draws(draws: Any, *, weights: Any = None, support: Any = (0.0, 1.0)) -> Posterior:
        """Build a smooth distribution through the quantiles of draws, with their exact moments.

        Examples
        --------
        >>> Posterior.from_draws([0.25, 0.5, 0.75], weights=[1, 1, 2]).mean()
        0.5625
        """
        return each_from_draws(as_vector(draws, "draws"), weights, support)[0]

    @staticmethod
    def certain(value: float) -> Posterior:
        """Build the distribution of a known value.

        Examples
        --------
        >>> Posterior.certain(0.9).hpd()
        Interval(low=0.9, high=0.9)
        """
        value = as_number(value, "value")
        return Posterior(normalised(np.full(2, value), np.ones((1, 1))), None, (value, 0.0))

    def labelled(
        self,
        name: str | None = None,
        *,
        prior: Posterior | None = None,
        notes: Iterable[str] | None = None,
        is_fraction: bool | None = None,
    ) -> Posterior:
        """Return the same distribution with the given attributes replaced."""
        return Posterior(
            self._panels,
            self._logs,
            self._exact,
            self.name if name is None else name,
            self.prior if prior is None else prior,
            self.notes if notes is None else tuple(notes),
            self.is_fraction if is_fraction is None else is_fraction,
            self._formula,
        )

    def affine(self, shift: float, scale: float) -> Posterior:
        """Return the distribution of ``shift + scale * X``; the prior is carried along.

        Examples
        --------
        >>> Posterior.certain(0.25).affine(1, -1).mean()
        0.75
        """
        shift, scale = as_number(shift, "shift"), as_number(scale, "scale")
        return Posterior(
            self._panels.affine(shift, scale),
            self._logs if self._logs is None or scale >= 0 else self._logs[::-1, ::-1],
            self._exact and (shift + scale * self._exact[0], scale**2 * self._exact[1]),
            self.name,
            self.prior and self.prior.affine(shift, scale),
            self.notes,
            self.is_fraction,
            partial(_moved, self._formula, shift, scale) if self._formula and scale else None,
        )

    @cached_property
    def _moments(self) -> tuple[float, float]:
        if self._exact:
            return self._exact
        nodes, weights = self.quadrature()
        mean = float(weights @ nodes)
        return mean, float(weights @ (nodes - mean) ** 2)

    def mean(self) -> float:
        """Return the mean, which is the reported estimate."""
        return self._moments[0]

    def var(self) -> float:
        """Return the variance."""
        return self._moments[1]

    def std(self) -> float:
        """Return the standard deviation."""
        return math.sqrt(self._moments[1])

    def median(self) -> float:
        """Return the value with half of the mass below it."""
        return self.ppf(0.5)

    def modes(self, *, prominence: float = 1e-6) -> Floats:
        """Return the places of the local maxima of `pdf`, in ascending order; an end may be one.

        Parameters
        ----------
        prominence : float
            Leave out bumps that rise less than this share of the highest peak or, if that is
            unbounded, of the density at the median. A posterior made from draws has rough modes,
            and none that rises by less than 0.3, which could be their noise.

        Examples
        --------
        >>> import unmix
        >>> unmix.from_counts(7, 10).modes().round(6)
        array([0.7])
        """
        least = max(as_fraction(prominence, "prominence"), 1e-8)
        if self._exact:
            return draw_modes(self.ppf, least)
        points = np.union1d(self.breaks(), self.quadrature()[0])
        return density_modes(self.pdf, points, self.median(), least)

    def support(self) -> Interval:
        """Return the range outside which there is no mass."""
        return Interval(float(self._panels.edges[0]), float(self._panels.edges[-1]))

    def breaks(self) -> Floats:
        """Return increasing points, the support's ends included, between which `pdf` is smooth."""
        return np.unique(self._panels.edges)

    def _each(self, loop: Callable[..., Floats], values: Any) -> Floats:
        return in_batches(partial(loop, *self._panels), values.astype(np.float64).ravel(), 2**13)

    def _evaluate(self, t: Any) -> Floats:
        points = as_numbers(t, "t")
        rows = self._each(loops.evaluate, points)
        return rows.reshape(3, *points.shape)

    def pdf(self, t: Any) -> Any:
        """Return the density at a number or an array."""
        return _plain(self._evaluate(t)[0])

    def logpdf(self, t: Any) -> Any:
        """Return the log density, which reaches further into the tails than `pdf`.

        For a count with known rates it is exact throughout. Otherwise, where the density is under
        a millionth of its peak, take it as rough.
        """
        points = as_numbers(t, "t")
        flat = points.ravel()
        density, _, place = self._evaluate(flat)
        edges, series, _, powers = self._panels
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(density)
            if self._formula:
                exact = self._formula(flat.astype(np.float64))
                logs = np.where((flat > edges[0]) & (flat < edges[-1]), exact, logs)
            elif self._logs is not None:
                # Where the density is tiny, a polynomial through its logs has the smaller error.
                index = np.minimum(place.astype(np.intp), len(series) - 1)
                log_series, width = self._logs @ TO_SERIES, np.diff(edges)[index]
                log_error = np.abs(log_series[:, -2:]).sum(axis=1)
                log_error[[0, -1]] += np.where(np.equal(powers, 1), 0, np.inf)
                error = np.abs(series[:, -2:]).sum(axis=1)[index] + 1e-300
                better = (log_error[index] + 1e-10) * density * width < error
                better &= (flat >= edges[0]) & (flat <= edges[-1]) & (width > 0)
                u = (place - index)[better]
                found = legval(2 * u - 1, log_series[index[better]].T, tensor=False)
                logs[better] = found - np.log(width[better])
        return _plain(logs.reshape(points.shape))

    def cdf(self, t: Any) -> Any:
        """Return the probability of a value of at most t."""
        return _plain(self._evaluate(t)[1])

    def sf(self, t: Any) -> Any:
        """Return the probability of a value above t."""
        return 1 - self.cdf(t)

    def ppf(self, q: Any) -> Any:
        """Return the value with mass q below it."""
        masses = as_numbers(q, "q")
        if not ((masses >= 0) & (masses <= 1)).all():
            raise InputError("q must be between 0 and 1; pass fractions, not percentages.")
        found = self._each(loops.quantiles, masses)
        return _plain(found.reshape(masses.shape))

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = None) -> Any:
        """Return random draws; `rng` is a seed or a NumPy generator."""
        shape = None if size is None else [as_whole(n, "size") for n in np.ravel(size)]
        return self.ppf(np.random.default_rng(rng).random(shape))

    def interval(self, level: float = 0.95) -> Interval:
        """Return the equal-tailed interval, as scipy.stats does."""
        tail = (1 - as_level(level)) / 2
        return Interval(*loops.quantiles(*self._panels, np.array([tail, 1 - tail])).tolist())

    def hpd(self, level: float = 0.95) -> Interval:
        """Return the shortest single interval, which is the one that summaries report."""
        return Interval(*loops.shortest(*self._panels, as_level(level)))

    def normal_interval(self, level: float = 0.95) -> Interval:
        """Return the mean ± z standard deviations. It may leave the support."""
        reach = NormalDist().inv_cdf((1 + as_level(level)) / 2) * self.std()
        return Interval(self.mean() - reach, self.mean() + reach)

    def _cuts(self, breaks: Any) -> Floats:
        return np.union1d(np.arange(len(self._panels.edges)), self._evaluate(breaks)[2].ravel())

    def quadrature(self, breaks: Any = None) -> tuple[Floats, Floats]:
        """Return nodes and weights such that ``weights @ f(nodes)`` is the mean of a smooth f.

        `breaks` are points where f has a kink or a jump.
        """
        nodes, weights = self._panels.rule(None if breaks is None else self._cuts(breaks))
        return nodes.ravel(), weights.ravel()

    def expect(self, f: Callable[[Floats], Any], *, breaks: Any = (), rtol: float = 1e-10) -> Any:
        """Return the mean of f(X), refining wherever f is not smooth.

        `f` takes a vector of n points and returns shape (n,), or (k, n) for k means at once.
        Naming its kinks and jumps in `breaks` saves time.

        Examples
        --------
        >>> round(Posterior.from_grid([0, 1], [1, 1]).expect(np.sqrt), 9)
        0.666666667
        """
        cuts = self._cuts(breaks)
        while True:
            nodes, weights = self._panels.rule(cuts)
            values = np.asarray(f(nodes.ravel()), dtype=np.float64)
            terms = values.reshape(*values.shape[:-1], *nodes.shape) * weights
            errors = np.abs((terms / WEIGHTS) @ TO_SERIES[:, -2:]).sum(axis=-1) / 32
            failed = errors > rtol * np.abs(terms).sum(axis=(-2, -1))[..., None]
            width = np.diff(cuts)
            failed = failed.reshape(-1, len(nodes)).any(axis=0) & (width > 1e-11)
            if not failed.any() or len(cuts) > 20_000:
                return _plain(terms.sum(axis=(-2, -1)))
            cuts = np.union1d(cuts, cuts[:-1][failed, None] + width[failed, None] * _QUARTERS[1:-1])

    def grid(self, size: int = 512) -> tuple[Floats, Floats]:
        """Return evenly spaced points over all but 0.02% of the mass, and the density at each."""
        low, high = self.interval(0.9998)
        first, last = self.support()
        margin = (high - low) / 10
        ends = max(low - margin, first), min(high + margin, last)
        points = np.linspace(*ends, as_whole(size, "size", least=2))
        return points, self.pdf(points)

    def table(self, level: float = 0.95) -> dict[str, Any]:
        """Return one row: the mean, the standard deviation and the shortest interval."""
        low, high = self.hpd(level)
        row = {"estimate": self.mean(), "std": self.std(), "low": low, "high": high, "level": level}
        return {"name": [self.name]} | {key: [value] for key, value in row.items()}

    def describe(self, level: float = 0.95) -> str:
        """Write the mean and the shortest interval, as in '1.0% (95% interval 0.1% to 1.8%)'."""
        ends = self.hpd(level)
        write = partial(percent, width=ends.width) if self.is_fraction else "{:.4g}".format
        return with_interval(self.mean(), ends, level, write)

    def __str__(self) -> str:
        name = printable(self.name)
        method = "The estimate is the mean and the interval the shortest."
        if self.prior is not None:
            method += f" Prior: {printable(self.prior.name)}."
        return "\n".join([f"{capital(name)}: {self.describe()}", *self.notes, method])


def _moved(formula: Callable[[Floats], Floats], shift: float, scale: float, t: Floats) -> Floats:
    return formula((t - shift) / scale) - math.log(abs(scale))


def _plain(values: Any) -> Any:
    return float(values) if np.ndim(values) == 0 else values


def each_from_draws(draws: Floats, weights: Any, support: Any = (0.0, 1.0)) -> list[Posterior]:
    """Return `Posterior.from_draws` of each row, for little more than the cost of one."""
    rows, means, variances = draw_panels(draws, weights, support)
    return [
        Posterior(Panels(*panels), None, (float(mean), float(variance)))
        for *panels, mean, variance in zip(*rows[:3], means, variances, strict=True)
    ]
