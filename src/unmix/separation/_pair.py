"""Two groups reduced to what every measure of separation needs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmix._checks import Floats

# Weighted densities this close, as a ratio, are tied. A tie goes to the first group.
TIE = 1e-13
_BLOCK = 2**20


class Curves(NamedTuple):
    """What a picture of two groups shows.

    Attributes
    ----------
    x, first, second : ndarray
        Both densities along the marker, or along the score if there are several markers.
    values, first_mass, second_mass : ndarray
        Single values or categories that have a probability of their own, and those probabilities.

    Examples
    --------
    >>> import unmix
    >>> unmix.compare([0, 0, 0, 1], [0, 1, 1, 1]).curves().first_mass
    array([0.75, 0.25])
    """

    x: Floats
    first: Floats
    second: Floats
    values: NDArray[Any]
    first_mass: Floats
    second_mass: Floats


class Pair(ABC):
    """Two distributions. `mass` has a row for each, and a column for each small piece of space."""

    mass: Floats
    precision = 1e-10  # how closely an average over shares is worth computing

    @abstractmethod
    def swapped(self) -> Pair:
        """Return the same two distributions in the other order."""

    @abstractmethod
    def error_rates(self, shares: Floats) -> tuple[Floats, Floats]:
        """Return each group's chance of the wrong label under the best rule at each share."""

    @abstractmethod
    def boundaries(self, share: float) -> tuple[Floats, bool]:
        """Return where the label changes, and whether the first group has the far left."""

    @abstractmethod
    def tipping_range(self) -> tuple[float, float]:
        """Return the least and greatest share at which some place changes its label."""

    @abstractmethod
    def curves(self) -> Curves:
        """Return both distributions for drawing."""

    def power_sums(self, shares: Floats, r: float) -> Floats:
        """Return S_r = ∫|p f1 − (1−p) f2|^r (p f1 + (1−p) f2)^(1−r) at each share p."""
        return in_blocks(
            lambda p: power_terms(p[:, None], self.mass[0], self.mass[1], r).sum(axis=1),
            shares,
            self.mass.shape[1],
        )


def power_terms(share: Floats, first: Floats, second: Floats, r: float) -> Floats:
    """Return the integrand of S_r."""
    first, second = share * first, (1 - share) * second
    total = first + second
    return total * (np.abs(first - second) / np.where(total > 0, total, 1)) ** r


def in_blocks(work: Callable[[Floats], Floats], shares: Floats, width: int) -> Floats:
    """Apply `work`, which builds `width` numbers a share, in bounded memory."""
    step = max(1, _BLOCK // width)
    starts = range(0, max(shares.size, 1), step)
    return np.concatenate([work(shares[i : i + step]) for i in starts], axis=-1)


@dataclass(frozen=True, eq=False)
class PairCells(Pair):
    """Both groups' probabilities of the same cells, in order. A single value has no width."""

    mass: Floats
    left: Floats
    right: Floats

    @classmethod
    def around(cls, mass: Floats, edges: Floats) -> PairCells:
        """Lay cells below, between and above edges. Two adjacent floats hold a single value."""
        sides = np.empty(edges.size + 2)
        sides[1:-1] = edges
        sides[0], sides[-1] = 2 * edges[0] - edges[1], 2 * edges[-1] - edges[-2]
        left, right = sides[:-1], sides[1:]
        return cls(mass, left, np.where(right == np.nextafter(left, np.inf), left, right))

    def swapped(self) -> PairCells:
        return PairCells(self.mass[::-1], self.left, self.right)

    @cached_property
    def _tipping(self) -> tuple[NDArray[np.intp], Floats]:
        """The cells in use, and for each the share from which it goes to the first group."""
        total = self.mass[0] + self.mass[1]
        used = total.nonzero()[0]
        return used, self.mass[1, used] / total[used]

    @cached_property
    def _ladder(self) -> tuple[Floats, Floats]:
        """The tipping shares in order, and the error rates below, between and above them."""
        used, tipping = self._tipping
        order = tipping.argsort()
        rates = np.zeros((2, used.size + 1))
        rates[0, -2::-1] = self.mass[0, used[order[::-1]]].cumsum()
        rates[1, 1:] = self.mass[1, used[order]].cumsum()
        return tipping[order], np.minimum(rates, 1)

    def error_rates(self, shares: Floats) -> tuple[Floats, Floats]:
        tipping, rates = self._ladder
        steps = tipping.searchsorted(shares * (1 + TIE), side="right")
        return rates[0, steps], rates[1, steps]

    def boundaries(self, share: float) -> tuple[Floats, bool]:
        used, tipping = self._tipping
        first = tipping <= share * (1 + TIE)
        changes = (first[1:] != first[:-1]).nonzero()[0]
        before, after = used[changes], used[changes + 1]
        cuts = self.right[before] / 2 + self.left[after] / 2
        # Between two touching cells, go by where the line through their tipping shares crosses.
        widths = self.right - self.left
        smooth = (after == before + 1) & (widths[before] > 0) & (widths[after] > 0)
        offset = (share - tipping[changes]) / (tipping[changes + 1] - tipping[changes]) - 0.5
        cuts += np.where(smooth, offset * np.minimum(widths[before], widths[after]), 0)
        # A row at a cut belongs to the left, so the cut before a single value lies below it.
        below = np.where(widths[after] == 0, np.nextafter(self.left[after], -np.inf), np.inf)
        return np.minimum(cuts, below), bool(first[0])

    def tipping_range(self) -> tuple[float, float]:
        tipping = self._tipping[1]
        return float(tipping.min()), float(tipping.max())

    def curves(self) -> Curves:
        widths = self.right - self.left
        single = (widths == 0) & self.mass.any(axis=0)
        wide = widths > 0
        shown = bulk(self.mass[:, wide]) if self.mass[:, wide].any() else slice(0)
        x, heights = (self.left + widths / 2)[wide], self.mass[:, wide] / widths[wide]
        first, second = heights[:, shown]
        return Curves(x[shown], first, second, self.left[single], *self.mass[:, single])


def bulk(mass: Floats) -> slice:
    """Return the run of cells that leaves out at most a thousandth of each group at either end."""
    below = mass.cumsum(axis=1)
    start = (below > 1e-3).any(axis=0).argmax()
    return slice(start, (below < below[:, -1:] - 1e-3).any(axis=0).sum() + 1)
