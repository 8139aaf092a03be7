"""Two continuous distributions: crossings by root finding, and masses from their own cdfs."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from unmix._checks import Floats, Ints
from unmix.posterior.panels import gauss
from unmix.separation._law import LineLaw, between
from unmix.separation._mesh import build_mesh
from unmix.separation._pair import TIE, Curves, Pair, bulk, in_blocks, power_terms

_HUGE = 1e300  # stands for an infinite log ratio, so that differences are defined
_UNDERFLOW = -700.0
_EVEN = np.linspace(0, 1, 17)
_NEAR = np.array([sign * 10.0**-power for power in (2, 3, 5, 8, 13) for sign in (-1, 1)])


def _crowded_rule() -> tuple[Floats, Floats]:
    """Gauss's rule on [0, 1] with nodes drawn to the ends, where the integrand may be a root."""
    u, weights = gauss(32)
    return u**3 * (10 - 15 * u + 6 * u**2), 30 * weights * (u * (1 - u)) ** 2


_CROWDED_NODES, _CROWDED_WEIGHTS = _crowded_rule()


class Continuous(Pair):
    """Holds log(f1/f2) at points between which it is monotone, so no crossing is missed."""

    @np.errstate(all="ignore")
    def __init__(self, first: LineLaw, second: LineLaw) -> None:
        self._laws = (first, second)
        self._mesh = build_mesh(self._laws, self._knots())
        self._supports = (first.support(), second.support())
        if math.isfinite(min(first.size, second.size)):
            self.precision = 1e-6
        self.mass = self._mesh.mass.reshape(2, -1)
        points = self._mesh.nodes.ravel()
        ratios = self._subtract(points, *self._mesh.log_density.reshape(2, -1))
        # Far out, a ratio that has settled to its limit differs from it only by rounding.
        for way in (slice(None), slice(None, None, -1)):
            tail, far = ratios[way], self.mass.sum(axis=0)[way].cumsum() < 1e-8
            if (known := tail[far & ~np.isnan(tail)]).size and abs(known[0]) < _HUGE:
                settled = np.logical_and.accumulate(far & ~(np.abs(tail - known[0]) > 1e-9))
                tail[settled] = np.nan
        self._points, self._ratios = self._with_turns(points, ratios)

    def swapped(self) -> Continuous:
        return Continuous(*self._laws[::-1])

    def _knots(self) -> Floats:
        knots = np.concatenate([law.knots() for law in self._laws])
        if any(math.isfinite(law.size) for law in self._laws):
            return knots
        # Known densities may cross again far beyond any mass that could be measured.
        low, high = knots.min(), knots.max()
        reach = (high - low) * 4.0 ** np.arange(-2, 6)
        knots = np.concatenate([knots, low - reach, high + reach])
        return knots[np.isfinite(knots)]

    def _subtract(self, x: Floats, first: Floats, second: Floats) -> Floats:
        """Return the log ratio, or NaN where neither density can be told from 0."""
        ratio = first - second
        ratio += np.where(np.isfinite(ratio), TIE * (1 + np.abs(first) + np.abs(second)), 0)
        faint = np.maximum(first, second) < _UNDERFLOW
        for logs, (low, high) in zip((first, second), self._supports, strict=True):
            ratio[faint & (logs < _UNDERFLOW) & np.isinf(logs) & (low < x) & (x < high)] = np.nan
        return np.clip(ratio, -_HUGE, _HUGE)

    def _log_ratio(self, x: Floats) -> Floats:
        return self._subtract(x, *(law.logpdf(x) for law in self._laws))

    def _with_turns(self, points: Floats, ratios: Floats) -> tuple[Floats, Floats]:
        """Add the exact peaks and troughs of the log ratio to the points where it is known."""
        points, ratios = points[~np.isnan(ratios)], ratios[~np.isnan(ratios)]
        step = np.diff(ratios)
        size = np.abs(step[:-1]) + np.abs(step[1:])
        turns = np.flatnonzero((step[:-1] * step[1:] < 0) & (size > 1e-9) & (size < _HUGE))
        if turns.size == 0:
            return points, ratios
        sign, rows = np.sign(step[turns])[:, None], np.arange(turns.size)
        low, high = points[turns], points[turns + 2]
        for _ in range(7):
            trial = low[:, None] + (high - low)[:, None] * _EVEN
            found = self._log_ratio(trial)
            best = np.nan_to_num(sign * found, nan=-_HUGE).argmax(axis=1)
            low, high = trial[rows, np.maximum(best - 1, 0)], trial[rows, np.minimum(best + 1, 16)]
        points, index = np.unique(np.append(points, trial[rows, best]), return_index=True)
        return points, np.append(ratios, found[rows, best])[index]

    def _roots(self, shares: Floats) -> tuple[Ints, Floats, NDArray[np.bool_]]:
        """Return each crossing's share and place, and for each share who has the far left."""
        levels = np.clip(-logit(shares), -_HUGE / 2, _HUGE / 2)
        first = self._ratios >= levels[:, None]
        owner, cell = np.nonzero(first[:, 1:] != first[:, :-1])
        ends = np.stack([cell, cell + 1], axis=1)
        roots = self._narrow(self._points[ends], self._ratios[ends], levels[owner, None])
        return owner, roots, first[:, 0]

    def _narrow(self, ends: Floats, ratios: Floats, levels: Floats) -> Floats:
        """Shrink every bracket at once: fast about the secant's root, and surely at a jump."""
        middle, outer = ends.mean(axis=1, keepdims=True), ratios.copy()
        enough = np.maximum(1e-13 * np.diff(ends)[:, 0], 2 * np.spacing(np.abs(ends).max(axis=1)))
        while (live := np.flatnonzero(ends[:, 1] - ends[:, 0] > enough)).size:
            (low, high), (at_low, at_high) = ends[live].T[..., None], ratios[live].T[..., None]
            secant = np.clip((levels[live] - at_low) / (at_high - at_low) + _NEAR, 0, 1)
            steps = np.sort(np.hstack([secant, np.tile(_EVEN[2:-1:2], (live.size, 1))]))
            trial = low + (high - low) * steps
            found = self._log_ratio(trial)
            # A gap where neither group has mass is cut in the middle.
            nearer = np.where(trial < middle[live], outer[live, :1], outer[live, 1:])
            found = np.hstack([at_low, np.where(np.isnan(found), nearer, found), at_high])
            crossed = ((found >= levels[live]) != (at_low >= levels[live])).argmax(axis=1)
            rows, kept = np.arange(live.size)[:, None], crossed[:, None] + np.array([-1, 0])
            ends[live], ratios[live] = np.hstack([low, trial, high])[rows, kept], found[rows, kept]
        return ends.mean(axis=1)

    @np.errstate(all="ignore")
    def boundaries(self, share: float) -> tuple[Floats, bool]:
        _, roots, first = self._roots(np.array([share]))
        return roots, bool(first[0])

    @np.errstate(all="ignore")
    def error_rates(self, shares: Floats) -> tuple[Floats, Floats]:
        rates = in_blocks(self._error_rates, shares, self._points.size // 8)
        return rates[0], rates[1]

    def _error_rates(self, shares: Floats) -> Floats:
        owner, roots, first = self._roots(shares)
        # Lay the regions of all shares end to end: each share has one more than it has roots.
        regions = np.bincount(owner, minlength=shares.size) + 1
        region_owner = np.repeat(np.arange(shares.size), regions)
        rank = np.arange(region_owner.size) - (regions.cumsum() - regions)[region_owner]
        is_first = first[region_owner] ^ (rank % 2 == 1)
        ending = np.arange(roots.size) + owner
        rates = []
        for law, wrong in zip(self._laws, (~is_first, is_first), strict=True):
            left = np.tile([[0.0], [1.0]], region_owner.size)
            right = 1 - left
            if roots.size:
                left[:, ending + 1] = right[:, ending] = law.tails(roots)
            rates.append(np.bincount(region_owner, between(left, right) * wrong))
        return np.minimum(rates, 1)

    @np.errstate(all="ignore")
    def power_sums(self, shares: Floats, r: float) -> Floats:
        sums = super().power_sums(shares, r)
        if r % 2 == 0:
            return sums
        return sums + in_blocks(lambda p: self._kinks(p, r), shares, self._points.size)

    def _kinks(self, shares: Floats, r: float) -> Floats:
        """Return what is gained by integrating anew, cut at the crossings, the panels near them."""
        owner, roots, _ = self._roots(shares)
        if roots.size == 0:
            return np.zeros(shares.size)
        mesh, count = self._mesh, self._mesh.left.size
        home = np.clip(mesh.left.searchsorted(roots, side="right") - 1, 0, count - 1)
        near = np.clip(home[:, None] + np.arange(-2, 3), 0, count - 1)
        keys = np.unique(owner[:, None] * count + near)
        before = mesh.mass[:, keys % count]
        old = power_terms(shares[keys // count, None], before[0], before[1], r).sum(axis=1)

        key, left = np.append(keys, owner * count + home), np.append(mesh.left[keys % count], roots)
        order = np.lexsort((left, key))
        key, left = key[order], left[order]
        right = np.where(np.diff(key, append=-1) == 0, np.roll(left, -1), mesh.right[key % count])
        width = (right - left)[:, None]
        slot = keys.searchsorted(key)
        masses = []
        for law, known in zip(self._laws, before.sum(axis=2), strict=True):
            density = np.exp(law.logpdf(left[:, None] + width * _CROWDED_NODES))
            mass = np.nan_to_num(density, posinf=0) * width * _CROWDED_WEIGHTS
            found = np.bincount(slot, mass.sum(axis=1))
            masses.append(mass * np.where(found > 1e-300, known / found, 0)[slot, None])
        new = power_terms(shares[key // count, None], masses[0], masses[1], r).sum(axis=1)
        gains = np.bincount(slot, new) - old
        return np.bincount(keys // count, gains, shares.size).astype(np.float64)

    def tipping_range(self) -> tuple[float, float]:
        return float(expit(-self._ratios.max())), float(expit(-self._ratios.min()))

    def curves(self) -> Curves:
        shown = bulk(self.mass)
        heights = np.exp(self._mesh.log_density.reshape(2, -1)[:, shown])
        none = np.empty(0)
        return Curves(self._mesh.nodes.ravel()[shown], heights[0], heights[1], none, none, none)
