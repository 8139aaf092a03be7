"""From a fitted mixture to the groups' shares.

The model says only how the rows of each cell divide among the groups. How many rows a cell has is
taken from the sample, with the error of its design. So where groups lie apart their shapes do not
matter, and the share is as precise as a count.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from unmix._checks import Floats, Ints
from unmix.numerics.smc import Singles
from unmix.shares.mixtures import constants


@dataclass(frozen=True)
class Division:
    """Posterior draws of how the mixed rows divide among the groups."""

    proportions: Floats  # (cells,): of the mixed sample
    memberships: Singles  # (groups, cells, draws), which sum to 1 over the groups
    bounded: Floats  # (draws,): from 0 where the share is identified to 1 where only a bound is

    @classmethod
    def of(
        cls,
        proportions: Floats,
        shares: Singles,
        masses: Singles,
        sampled_groups: int,
        rng: np.random.Generator,
    ) -> Division:
        """Divide the cells as the draws of a model do, and allow for the model being wrong.

        Each group's odds get an error. And a group without references that overlaps much with one
        of the first `sampled_groups`, which have them, cannot be told from it by shape: any part
        of the rows that seem to be that group's may then be its own.
        """
        errors = rng.standard_normal(shares.shape, np.float32) * (constants.ODDS_SD / 2**0.5)
        joint = (shares * np.exp(errors))[:, None] * masses
        bounded = np.zeros(shares.shape[1])
        for sampled, other in product(range(sampled_groups), range(sampled_groups, len(shares))):
            overlap = np.minimum(masses[sampled], masses[other]).sum(axis=0)
            doubt = np.interp(overlap, constants.BOUND_OVERLAPS, [0, 1])
            rise = constants.HIDDEN * doubt * rng.exponential(size=len(doubt))
            gain = shares[other] * np.expm1(rise)
            part = gain / (gain + shares[other] + shares[sampled])
            moved = joint[sampled] * part.astype(np.float32)
            joint[sampled] -= moved
            joint[other] += moved
            bounded = np.maximum(bounded, doubt)
        return cls(proportions, joint / joint.sum(axis=0), bounded)

    def with_unread(self, share: float) -> Division:
        """Add a last cell for rows that tell nothing, and so divide as the others do."""
        totals = self.totals.T[:, None].astype(np.float32)
        memberships = np.concatenate([self.memberships, totals], axis=1)
        return Division(np.append((1 - share) * self.proportions, share), memberships, self.bounded)

    @cached_property
    def totals(self) -> Floats:
        """The groups' shares of the mixed rows, of shape (draws, groups)."""
        return np.asarray(self.proportions @ self.memberships).T

    def frequencies(self, draws: Ints) -> Floats:
        """Return each group's distribution over the cells, of shape (draws, groups, cells)."""
        joint = self.memberships[:, :, draws].transpose(2, 0, 1) * self.proportions + 1e-300
        return np.asarray(joint / joint.sum(axis=2, keepdims=True))
