"""References that are all known distributions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from unmix._checks import Floats, Ints
from unmix.scores.reading import Reading
from unmix.shares.joint import Shares
from unmix.shares.likelihoods.known import known_shares, log_densities
from unmix.shares.likelihoods.references import ReferenceAnalysis


class KnownLaws(ReferenceAnalysis):
    """Every group is a distribution, which cannot drift.

    With a design, and for the samples of `by`, the mean scores of the laws' quantiles serve.
    """

    @cached_property
    def shares(self) -> Shares:
        """The posterior for all mixed rows together, in the user's order."""
        settings, mixed = self.settings, self.dataset.mixed
        if settings.design:
            return super().shares
        counts = None if mixed.weight.strides == (0,) else mixed.repeats()
        rng = settings.generator("chain")
        return known_shares(
            mixed.values[:, 0], settings.known, counts=counts, prior=settings.prior, rng=rng
        )

    @property
    def reading(self) -> Reading:
        """The groups' log densities at the mixed rows."""
        if self.dataset.limits or self.dataset.reduced:
            return super().reading
        return Reading(self.logits(self.dataset.mixed.values, None))

    def logits(self, values: Floats, batch: Ints | None) -> Floats:
        """Return the same at further (rows, markers)."""
        if self.dataset.limits:
            return super().logits(values, batch)
        laws = [self.settings.known[label] for label in self.settings.groups]
        return log_densities(laws, values[:, 0]).T.clip(-1e300, 1e300)

    def assumption(self) -> str:
        """Name what the answer rests on."""
        return "the groups' distributions known exactly"

    def methods(self, markers: Sequence[str]) -> list[str]:
        """Describe the likelihood for a paper."""
        return ["The groups' distributions were taken as known exactly."]
