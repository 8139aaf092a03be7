"""Pieces in plain powers: the form in which any estimate is integrated, inverted and searched."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import chebyshev

from unmix._checks import Floats, Ints
from unmix._compiled import read_only
from unmix.numerics.piecewise import _powers
from unmix.numerics.quadrature import gauss_rule

TERMS = _powers.TERMS


@dataclass(frozen=True)
class Pieces:
    """A function that is 0 except on disjoint, ascending pieces.

    Piece k is ``sum_p coef[k, p] * u**p`` at ``anchor[k] + width[k] * u``, for u from `start[k]` to
    `stop[k]`, both within [-1/2, 1/2]. Cutting a piece changes only those two numbers.
    """

    anchor: Floats
    width: Floats
    start: Floats
    stop: Floats
    coef: Floats

    @classmethod
    def whole(cls, anchor: Floats, width: Floats, coef: Floats) -> Pieces:
        """Return uncut pieces."""
        stop = np.full(anchor.size, 0.5)
        return cls(anchor, width, -stop, stop, coef)

    @cached_property
    def left(self) -> Floats:
        """Where each piece begins."""
        return self.anchor + self.width * self.start

    @cached_property
    def right(self) -> Floats:
        """Where each piece ends."""
        return self.anchor + self.width * self.stop

    def locate(self, t: Floats) -> tuple[Floats, Ints]:
        """Return the values at `t`, and the last piece that begins at or before each point."""
        return _powers.evaluate(
            read_only(t), self.anchor, self.width, self.start, self.stop, self.coef
        )

    def __call__(self, t: Floats) -> Floats:
        """Return the values at `t`."""
        return self.locate(t)[0]

    def at(self, u: Floats) -> Floats:
        """Return each piece's values at its own row of local coordinates."""
        return _powers.at(self.coef, np.ascontiguousarray(u))

    def derivative(self) -> Pieces:
        """Return the slope within the pieces."""
        powers = np.arange(self.coef.shape[1])
        return replace(self, coef=np.roll(self.coef * powers, -1, axis=1) / self.width[:, None])

    def cut(self, which: Ints, start: Floats, stop: Floats) -> Pieces:
        """Return the chosen pieces between new local ends."""
        return Pieces(self.anchor[which], self.width[which], start, stop, self.coef[which])

    def within(self, low: float, high: float) -> Pieces:
        """Return the parts between two places."""
        start = np.maximum(self.start, (low - self.anchor) / self.width)
        stop = np.minimum(self.stop, (high - self.anchor) / self.width)
        kept = np.flatnonzero(stop > start)
        return self.cut(kept, start[kept], stop[kept])

    def above(self, level: float) -> Pieces:
        """Return the parts where the function exceeds `level`."""
        return self.cut(*_powers.above(self.coef, self.start, self.stop, float(level)))

    @cached_property
    def _integral(self) -> tuple[Floats, Floats]:
        return _powers.integrate(self.coef, self.width, self.start, self.stop)

    @cached_property
    def primitive(self) -> Pieces:
        """The integral of a non-negative function from the far left, within the pieces."""
        return replace(self, coef=self._integral[0])

    @property
    def cumulative(self) -> Floats:
        """The integral of a non-negative function up to the end of each piece."""
        return self._integral[1]

    @property
    def mass(self) -> float:
        """The whole integral of a non-negative function."""
        return float(self.cumulative[-1]) if self.anchor.size else 0.0

    def cdf(self, t: Floats) -> Floats:
        """Return the share of the mass up to `t`."""
        values, piece = self.primitive.locate(t)
        values = np.where(t >= self.right[piece], self.cumulative[piece], values)
        return np.clip(values / self.mass, 0.0, 1.0)

    def ppf(self, shares: Floats) -> Floats:
        """Invert `cdf`."""
        piece, u = _powers.invert(*self._integral, self.start, self.stop, shares * self.mass)
        return self.anchor[piece] + self.width[piece] * u

    def quadrature(self) -> tuple[Floats, Floats]:
        """Return places and weights, summing to 1, that integrate smooth functions against this."""
        nodes, weights, _ = gauss_rule(self.coef.shape[1] // 2 + 4)
        half = (self.stop - self.start)[:, None] / 2
        u = self.start[:, None] + half * (nodes + 1)
        mass = self.at(u) * weights * half * self.width[:, None]
        return (self.anchor[:, None] + self.width[:, None] * u).ravel(), mass.ravel() / mass.sum()


def join(*parts: Pieces) -> Pieces:
    """Return the pieces of functions that do not overlap, as one function."""
    terms = max(part.coef.shape[1] for part in parts)
    columns = [
        (p.anchor, p.width, p.start, p.stop, p.coef @ np.eye(p.coef.shape[1], terms)) for p in parts
    ]
    order = np.concatenate([part.left for part in parts]).argsort(kind="stable")
    return Pieces(*(np.concatenate(column)[order] for column in zip(*columns, strict=True)))


@cache
def interpolation(terms: int) -> tuple[Floats, Floats, Floats]:
    """Return Chebyshev nodes on [-1/2, 1/2] and matrices from values there to coefficients.

    The first matrix gives the coefficients of Chebyshev polynomials, and the second turns those
    into coefficients of powers.
    """
    nodes = chebyshev.chebpts1(terms)
    to_powers = np.zeros((terms, terms))
    for degree in range(terms):
        to_powers[degree, : degree + 1] = chebyshev.cheb2poly([0] * degree + [1])
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, terms - 1)).T.astype(np.float64)
    return nodes / 2, to_series, to_powers * 2.0 ** np.arange(terms)


def fit(
    function: Callable[[Floats], Floats],
    left: Floats,
    right: Floats,
    *,
    terms: int = TERMS,
    halvings: int = 0,
    tolerance: float = 1e-9,
) -> Pieces:
    """Interpolate a function between each `left` and `right`.

    A piece whose error exceeds `tolerance` times the peak is halved, at most `halvings` times.
    """
    nodes, to_series, to_powers = interpolation(terms)
    if halvings:
        # The nodes would miss a kink or jump close to an end, so look there as well.
        nodes = np.append(nodes, [-0.5 + 1e-9, 0.5 - 1e-9])
    found, peak, budget = [], 0.0, 2**14 + 4 * left.size
    for remaining in range(halvings, -1, -1):
        centre, width = left + (right - left) / 2, right - left
        values = function((centre[:, None] + width[:, None] * nodes).ravel())
        values = values.reshape(-1, nodes.size)
        series = values[:, :terms] @ to_series
        coef = series @ to_powers
        rough = np.zeros(centre.size, bool)
        if remaining:
            peak = max(peak, np.abs(values).max())
            ends = coef @ np.vander(nodes[terms:], terms, increasing=True).T - values[:, terms:]
            rough = np.abs(ends).max(axis=1) > tolerance * peak
            rough &= width > 1e3 * np.spacing(np.abs(centre))
            budget -= rough.sum()
            rough &= budget > 0  # noise stays rough however short the pieces
        found.append((centre[~rough], width[~rough], coef[~rough]))
        if not rough.any():
            break
        left, right = np.append(left[rough], centre[rough]), np.append(centre[rough], right[rough])
    centre, width, coef = (np.concatenate(part) for part in zip(*found, strict=True))
    order = centre.argsort(kind="stable")
    return Pieces.whole(centre[order], width[order], coef[order])
