"""Integrals of the joint density of share and rates, with one variable held."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from unmix._checks import Floats, Ints
from unmix.posterior.panels import gauss
from unmix.shares.counts.factors import CountFactor
from unmix.shares.counts.nodes import F, S, lay_out, place_nodes, rules

# Nodes in one batch: enough to hide the cost of a call, and few enough to stay in the cache.
_BATCH = 40_000
# Refinement stops at this many nodes for one value of the held variable, or at this order.
_MOST_NODES, _MOST_ORDER = 60_000, 400
# Focused windows hold every node whose log mass is within this of the greatest.
_FOCUS = 27.0


class _Nodes(NamedTuple):
    """Rows of nodes. The variables broadcast to the shape of the weights."""

    owner: Ints  # the point of each row
    variables: list[Floats]
    weights: Floats
    logs: Floats  # of the three free factors


class Surface:
    """The four factors, in the order F, T, S, P, and their windows.

    It is `steep` if the mass may lie in a thin layer along f = s.
    """

    def __init__(
        self,
        factors: Sequence[CountFactor],
        windows: Sequence[tuple[float, float]],
        centre: Sequence[float],
        held: int,
        steep: bool = False,
    ) -> None:
        self.factors, self.held, self.steep = factors, held, steep
        self.windows, self.centre = np.array(windows), np.array(centre)
        self.kinds = np.zeros((4, 2), np.intp)
        self.crowded, self.pieces = steep, 1
        exponents = [0.0]
        knots: list[list[float]] = [[], [], [], []]
        for k, (factor, window) in enumerate(zip(factors, windows, strict=True)):
            if k == held or factor.known:
                continue
            knots[k] = [x for x in factor.knots if window[0] < x < window[1]]
            self.pieces = max(self.pieces, 1 + len(knots[k]))
            for side, exponent in enumerate(factor.exponents):
                if window[side] == factor.support[side]:
                    knots[k].append(window[side])
                    self.crowded |= exponent != 0
                    if exponent < 0:
                        self.kinds[k, side] = len(exponents)
                        exponents.append(exponent)
        most = max(map(len, knots))
        self.knots = np.array([each + [np.nan] * (most - len(each)) for each in knots])
        self.exponents = tuple(exponents)

    def _held_values(self, points: Floats) -> Floats:
        """Return a copy of the points, as values of the held variable."""
        return np.array(points)

    def _log_density(self, points: Floats, v: list[Floats]) -> Floats:
        """Return the log of the three free factors at nodes, given each row's point."""
        logs = [factor.log_density(v[k]) for k, factor in enumerate(self.factors) if k != self.held]
        outer, inner, third = sorted(logs, key=np.size)
        third += inner
        third += outer
        return third

    def _batches(self, points: Floats, order: int) -> Iterator[_Nodes]:
        rule = rules(order, self.exponents, self.crowded)
        pieces = self.pieces * order
        step = max(_BATCH // (pieces if any(f.known for f in self.factors) else pieces**2), 1)
        layout = self.centre, self.windows, self.knots, self.kinds
        for start in range(0, len(points), step):
            batch = self._held_values(points[start : start + step])
            roles, spans = lay_out(self.held, batch, *layout, rule)
            if not spans.size:
                continue
            # Rows with the same roles are placed together. A batch has few sets of roles.
            kind = 4 * roles[1] + roles[2]
            kinds = np.flatnonzero(np.bincount(kind))
            for run in (
                [slice(None)] if len(kinds) == 1 else map(np.flatnonzero, kind == kinds[:, None])
            ):
                owner = roles[0, run] + start
                with np.errstate(all="ignore"):
                    v, weights = place_nodes(
                        self.held, batch, self.windows, rule, roles[:, run], spans[:, run]
                    )
                    logs = self._log_density(points[owner, None], v)
                if not logs.max() < np.inf:
                    # A node that rounding has put on a pole stands for next to no mass.
                    logs[~(logs < np.inf)] = -np.inf
                yield _Nodes(owner, v, weights, logs)

    def log_integral(self, points: Floats, order: int) -> Floats:
        """Return the log of the integral of the other three factors at each held value."""
        out = np.full(len(points), -np.inf)
        for owner, _, weights, logs in self._batches(points, order):
            starts = np.concatenate([[0], np.flatnonzero(owner[1:] != owner[:-1]) + 1])
            which = owner[starts]
            out[which] = np.maximum(np.maximum.reduceat(logs.ravel(), starts * order), -1e300)
            logs -= out[owner, None]
            sums = np.einsum("ij,ij->i", np.exp(logs, out=logs), weights)
            with np.errstate(divide="ignore"):
                out[which] += np.log(np.add.reduceat(sums, starts))
        return out

    def nodes(self, points: Floats, order: int) -> tuple[Ints, Floats, Floats]:
        """Return each node's point, its four variables as rows, and the log of its mass."""
        owners, variables, masses = [], [], []
        for owner, v, weights, logs in self._batches(points, order):
            v[self.held] = points[owner, None]
            owners.append(owner.repeat(order))
            variables.append(np.array(np.broadcast_arrays(*v)).reshape(4, -1))
            with np.errstate(divide="ignore"):
                masses.append((logs + np.log(weights)).ravel())
        return np.concatenate(owners), np.concatenate(variables, axis=1), np.concatenate(masses)

    def first_order(self, order: float) -> int:
        """Return the nodes a piece that stand in for `order` nodes on an uncut Gauss rule."""
        return min(max(round(order * (1.3 if self.crowded else 1) / self.pieces**0.3), 10), 120)

    def settle(self, points: Floats, weights: Floats, order: int, rtol: float) -> tuple[int, float]:
        """Raise the order until the integrals at these points agree; return it and their error."""
        logs = self.log_integral(points, order)
        layout = self.centre, self.windows, self.knots, self.kinds
        rule = rules(2, self.exponents, self.crowded)
        # The pieces that one point takes; with a known rate, each has a single row of nodes.
        roles = lay_out(self.held, self._held_values(points), *layout, rule)[0]
        pieces = roles.shape[1] / (2 * len(points))
        power = 1 if any(factor.known for factor in self.factors) else 2
        while True:
            higher = order + max(order // 4, 2)
            finer = self.log_integral(points, higher)
            with np.errstate(invalid="ignore"):
                error = float(np.max(weights * np.where(finer == logs, 0, np.abs(finer - logs))))
            if error <= rtol:
                return order, error
            if higher > _MOST_ORDER or pieces * higher**power > _MOST_NODES:
                return higher, error
            order, logs = higher, finer

    def focused(self, span: tuple[float, float]) -> Surface:
        """Return the surface with windows round the joint mass, given a rough one for `held`.

        When the factors contradict each other, that mass is a speck far out in all their tails.
        Each round shrinks a window to the nodes that matter, or widens it where they reach its end.
        """
        supports = np.array([factor.support for factor in self.factors])
        surface, windows = self, self.windows.copy()
        windows[self.held] = span
        u, weights = gauss(24)
        for _ in range(100):
            low, width = windows[:, 0], windows[:, 1] - windows[:, 0]
            points = low[self.held] + width[self.held] * u
            owner, values, logs = surface.nodes(points, surface.first_order(32))
            with np.errstate(all="ignore"):
                logs += (self.factors[self.held].log_density(points) + np.log(weights))[owner]
            kept = values[:, logs >= logs.max() - _FOCUS]
            slack = np.array([kept.min(axis=1) - low, windows[:, 1] - kept.max(axis=1)]).T
            slack /= np.where(width > 0, width, 1)[:, None]
            cut = (slack < 0.01) & (windows != supports)
            if not cut.any() and slack.sum(axis=1).max() < 0.45:
                break
            # Nodes that are too coarse can miss part of the mass, so no end moves far in one round.
            inwards = np.where(cut, -0.25, np.clip(slack - 0.12, 0, 0.5))
            windows = windows + inwards * width[:, None] * [1, -1]
            windows = np.clip(windows, supports[:, :1], supports[:, 1:])
            surface = self._with(windows, values[:, logs.argmax()])
        return self._with(windows, values[:, logs.argmax()])

    def _with(self, windows: Floats, centre: Floats) -> Surface:
        steep = bool(windows[S, 0] < windows[F, 1])
        return Surface(self.factors, windows.tolist(), centre.tolist(), self.held, steep)
