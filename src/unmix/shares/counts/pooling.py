"""The sizes of pools, and the chance that a pool has a member of the group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_vector, require_same_index
from unmix.data.results import as_results
from unmix.shares.counts.rates import as_counts

MOST_POOLS, MOST_SIZE, MOST_SIZES = 10**10, 10**6, 1000
NEARLY_ALL = 1 - 1e-13  # of the pools: the most that floats tell from all


@dataclass(frozen=True, eq=False)
class Pooling:
    """The distinct sizes of the pools, ascending, and the fraction of the pools that has each."""

    sizes: Floats
    fractions: Floats

    @classmethod
    def of(cls, pool_size: Any, pools: Floats | None = None) -> tuple[Pooling, Ints]:
        """Check sizes, which `pools` pools have or else equally many; also return their codes."""
        given = as_vector(pool_size if np.ndim(pool_size) else [pool_size], "pool_size")
        if len(bad := given[(given < 1) | (given > MOST_SIZE) | (given % 1 > 0)]):
            raise InputError(
                f"pool_size must be a whole number from 1 to {MOST_SIZE:,}, not {bad[0]:g}."
            )
        if pools is not None and len(given) not in (1, len(pools)):
            raise InputError(f"pool_size has {len(given):,} sizes for {len(pools):,} results.")
        sizes, codes = np.unique(given, return_inverse=True)
        if len(sizes) > MOST_SIZES:
            raise InputError(
                f"pool_size has {len(sizes):,} sizes; at most {MOST_SIZES:,} may differ."
            )
        codes = codes if pools is None else np.broadcast_to(codes, len(pools))
        mass = np.bincount(codes, pools if pools is not None and pools.any() else None)
        return cls(sizes, mass / mass.sum()), codes

    def __str__(self) -> str:
        ends = dict.fromkeys(f"{size:,.0f}" for size in self.sizes[[0, -1]])
        return "pools of " + " to ".join(ends)

    @property
    def mean_size(self) -> float:
        """The members of an average pool."""
        return float(self.fractions @ self.sizes)

    def log_clean(self, share: Any) -> Floats:
        """Return the log probability that a pool has no member, with a last axis for its size."""
        with np.errstate(divide="ignore"):
            return np.log1p(-np.asarray(share))[..., None] * self.sizes

    def infected(self, share: Any) -> Any:
        """Return the mean probability that a pool has a member."""
        return -np.expm1(self.log_clean(share)) @ self.fractions

    def share_at(self, infected: Any) -> Any:
        """Invert `infected`. It is concave, so Newton's method climbs to the root from below."""
        wanted = np.minimum(infected, NEARLY_ALL)
        rate = -np.log1p(-wanted) / self.mean_size  # -log(1 - p)
        for _ in range(50):
            clean = np.exp(-rate[..., None] * self.sizes) * self.fractions
            mass = clean.sum(axis=-1)
            step = (np.log(mass) - np.log1p(-wanted)) * mass / (clean @ self.sizes)
            rate = rate + step
            if np.all(np.abs(step) <= 1e-12 * np.abs(rate) + 1e-15):
                break
        return np.where(np.asarray(infected) >= 1, 1.0, -np.expm1(-rate))


def as_pools(positives: Any, total: Any, pool_size: Any) -> tuple[Pooling, Floats, int]:
    """Return the pooling, the positive pools of each size, and the number of pools."""
    require_same_index({"positives": positives, "total": total, "pool_size": pool_size})
    if total is None and np.ndim(positives) == 1:
        found = as_results(positives, "positives")
        if np.isnan(found).any():
            raise InputError("positives lacks the result of some pools; leave those pools out.")
        made = np.ones(len(found))
    elif total is None:
        raise InputError("total is missing; pass the number of pools, or each pool's result.")
    elif np.shape(total) not in ((), np.shape(positives)) or np.ndim(positives) > 1:
        raise InputError("positives and total must hold one count for each pool_size.")
    else:
        columns = (np.ravel(column).tolist() for column in np.broadcast_arrays(positives, total))
        pairs = [as_counts(count, n, "positives") for count, n in zip(*columns, strict=True)]
        found, made = np.array(pairs, dtype=np.float64).reshape(-1, 2).T
    if not len(made) or made.sum() > MOST_POOLS:
        raise InputError(f"positives must describe from 1 to {MOST_POOLS:,} pools.")
    pooling, codes = Pooling.of(pool_size, made)
    return pooling, np.bincount(codes, found).astype(np.float64), int(made.sum())
