"""References that were sampled group by group, and may have drifted."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from unmix._checks import Floats, plural
from unmix._result import percent
from unmix.data.rows import Rows, totals_by
from unmix.density import Density
from unmix.shares import constants
from unmix.shares.analysis import Analysis, Calibration, Members
from unmix.shares.drift.features import drift_model
from unmix.shares.drift.model import DriftModel
from unmix.shares.drift.prior import DriftPrior, drift_prior
from unmix.shares.drift.sources import learn_from_sources
from unmix.shares.drift.unsampled import (
    Territory,
    Unsampled,
    compare_territories,
    weigh_unsampled,
)
from unmix.shares.fit import Fit
from unmix.shares.inference.model import Model
from unmix.shares.likelihoods.cell_counts import CellCounts
from unmix.shares.likelihoods.moment_analysis import MomentAnalysis
from unmix.shares.likelihoods.scoring import Scores, is_compact, score
from unmix.shares.structure.samples import SampleShares


class ReferenceAnalysis(MomentAnalysis):
    """The mixed rows' mean scores are a mixture of the references', moved by drift."""

    @cached_property
    def scores(self) -> Scores:
        """The scored rows."""
        return score(self.dataset.mixed, self.readings)

    @cached_property
    def counts(self) -> CellCounts:
        """The rows counted in cells."""
        return CellCounts.of(self.scores.references, self.scores.mixed)

    @cached_property
    def territories(self) -> list[Territory]:
        """How several markers differ from the references in the directions that scores ignore."""
        examined = self.readings.examined
        return [] if examined is None else compare_territories(examined, self.scores.shares)

    @cached_property
    def model(self) -> Model:
        """The model of all mixed rows together."""
        likelihood, settings = self.scores.likelihood, self.settings
        exact = Model.exact(likelihood)
        if not settings.drift or not likelihood.observed.size:
            return exact
        prior = drift_prior(settings.drift)
        if sources := len(self.dataset.sources):
            prior = learn_from_sources(prior, self.scores.references, sources)
        drifts = np.array([float(label not in settings.known) for label in settings.groups])
        drift = drift_model(prior, self.scores, self.counts, self.readings, drifts)
        return Model(likelihood, drift, exact.labels, self._unsampled(prior), self._useless(drift))

    def _useless(self, drift: DriftModel) -> float:
        """Return a probability that rises to 1 as the rows come to fit no mixture at all."""
        counts = self.counts.by_cell
        expected = self.scores.shares @ counts.groups
        unexplained = (counts.mixed - expected).clip(0).sum() / (1 - 1 / len(expected) + 1e-9)
        real = 1 - (len(drift.residual) + 1) / (drift.residual @ drift.residual + 1e-9)
        chance = min(unexplained * max(real, 0), 1) ** constants.USELESS_POWER
        return float(np.clip(chance - 1e-3, 0, 1))  # what is negligible costs no time

    def _unsampled(self, prior: DriftPrior) -> Unsampled | None:
        groups = len(self.settings.groups)
        if self.territories:
            return weigh_unsampled(self.territories, prior, groups)
        beyond = self._strays
        return Unsampled.of(1.0, np.ones(1), beyond[None]) if beyond.sum() > 1e-5 else None

    @cached_property
    def _strays(self) -> Floats:
        """The share of rows where one marker has no references, by likeliest group."""
        reading, weight = self.readings.mixed, self.scores.mixed.rows.weight
        found = np.zeros(len(self.settings.groups))
        if reading.index is None:
            return found
        if not is_compact(self.dataset.mixed, self.readings):
            weight = totals_by(reading.index, weight, len(reading.logits))
        # Any gap between references holds a few rows by chance, and so few count for less.
        empty, counts = self.readings.parts[0].cells.empty, self.counts
        gap, weight = np.cumsum(~empty, dtype=np.intp), weight * empty
        by_chance = (self.scores.shares / counts.sizes).max() + 1 / counts.size
        weight = weight * -np.expm1(-((totals_by(gap, weight)[gap] / (6 * by_chance)) ** 4))
        return totals_by(reading.logits.argmax(axis=1), weight, len(found))

    @cached_property
    def without_drift(self) -> Analysis:
        """The analysis if the references are exact: this one, if it allows no drift."""
        return self.with_drift(0.0) if self.settings.drift else self

    def with_drift(self, drift: float) -> Analysis:
        """Return the analysis of the same scores under another typical drift."""
        other = type(self)(
            self.dataset, replace(self.settings, drift=drift), self.readings, self.pilot
        )
        other.scores, other.counts, other.territories = self.scores, self.counts, self.territories
        return other

    @cached_property
    def fit(self) -> Fit:
        """Whether the references explain the mixed rows."""
        fit, edges = self.counts.by_cell.test(self.scores.shares), None
        if (bins := self.readings.mixed.edges) is not None:
            cells = self.readings.parts[0].cells
            edges = bins[cells.cuts().astype(np.intp)]
        excess = self.model.drift.excess[self.model.drift.common_levels].max(axis=1)
        return replace(
            fit,
            statistic=fit.statistic + sum(each.statistic for each in self.territories),
            dof=fit.dof + sum(each.directions for each in self.territories),
            drift_probability=float(self.posterior.regime_weights() @ excess),
            edges=edges,
        )

    @cached_property
    def calibration(self) -> Calibration:
        """What `by` and a regression need."""
        scores, readings = self.scores, self.readings
        rows = scores.mixed.scores
        if is_compact(self.dataset.mixed, readings):
            rows = rows[readings.mixed.index]
        found = Calibration(rows, *self.joint_draws, scores.likelihood.spread[0])
        if len(readings.parts) == 1:
            return found
        return replace(found, part=readings.part, moments=scores.moments, blend=scores.blend)

    @cached_property
    def samples(self) -> SampleShares:
        """The shares in each sample of `by`."""
        from unmix.shares.structure.hierarchical import Hierarchical
        from unmix.shares.structure.lone_drift import WithLoneDrift

        together = Hierarchical(self)
        return together if self.model.drift.is_none else WithLoneDrift(self, together)

    @property
    def effective_size(self) -> float:
        """How many independent, equally weighted mixed rows would be as precise."""
        return float(self.scores.likelihood.size[0])

    def members(self) -> list[Members]:
        """Return each group's references, with their held-out logits."""
        pairs = zip(self.scores.references, self.readings.references, strict=True)
        return [Members(scored.rows, read.scores) for scored, read in pairs]

    def rows_of(self, group: Hashable) -> Rows:
        """Return a group's references."""
        return self.dataset.references[self.settings.groups.index(group)]

    def density(self, group: Hashable) -> Density:
        """Return a group's density over the numeric markers, or the distribution given for it."""
        return self.settings.known.get(group) or super().density(group)

    def overlaps(self) -> dict[tuple[Hashable, Hashable], float]:
        """Return each pair's overlap; for two groups on one number, as `compare` finds it."""
        dataset, known, (part, *others) = self.dataset, self.settings.known, self.readings.parts
        simple = len(dataset.markers) == 1 and not dataset.categories and not others
        if not simple or len(dataset.labels) > 2 or not part.learnt.all():
            return super().overlaps()
        from unmix.separation import compare

        pairs = list(zip(dataset.labels, dataset.references, strict=True))
        options = [{} if label in known else rows.as_options() for label, rows in pairs]
        both = {key: tuple(o.get(key) for o in options) for each in options for key in each}
        found = compare(*(known.get(label, rows.values[:, 0]) for label, rows in pairs), **both)
        return {(self.settings.labels[0], self.settings.labels[1]): found.overlap}

    @property
    def notes(self) -> list[str]:
        """Sentences on rows left out, and on what the data cannot say."""
        notes, dataset = list(self.dataset.notes), self.dataset
        for label, rows, read in zip(
            dataset.labels, dataset.references, self.readings.references, strict=True
        ):
            if (dataset.has_missing or dataset.batches) and self.settings.sampling == "by_group":
                assert read.origin is not None
                unused = np.delete(rows.repeats(), read.origin).sum()
                lost = f"{plural(unused, 'reference row')} of {label!r}"
                notes += [f"No mixed row matches the batch or the markers of {lost}."] * bool(
                    unused
                )
        if not self.scores.likelihood.observed.size:
            rest = "the label counts and the prior" if self.model.labels.any() else "the prior"
            notes.append(
                f"The references show no difference, so the data say nothing: this is {rest}."
            )
        return notes

    @property
    def cautions(self) -> list[str]:
        """Sentences on rows that seem to be of no known group."""
        if (beyond := self._strays.sum()) > 0.005:
            found = f"{percent(beyond)} of the mixed rows lie far beyond or between the references"
        elif (
            (other := self.model.unsampled) is not None
            and other.probability > 0.5
            and other.share > 0.02
        ):
            found = f"About {other.share:.0%} of the mixed rows are unlike the references"
        else:
            return []
        allowed = "; the intervals let them count towards any one group" * bool(self.settings.drift)
        return [f"{found}. They may be a group without references, or codes such as 999{allowed}."]

    def fit_sentence(self) -> str:
        """Say whether the references explain the sample, and what follows."""
        fit = self.fit
        if fit.pvalue is None:
            return "The fit cannot be checked: the marker has too few distinct values."
        verdict = repr(fit).removesuffix(".")
        if not self.settings.drift:
            return f"{verdict}." + " The answer makes no allowance for this." * (not fit.ok)
        if fit.ok:
            return f"{verdict}, which does not rule out drift."
        chance = min(max(fit.drift_probability, 0.01), 0.99)
        return f"{verdict}. More drift than usual has probability {chance:.0%}, and is allowed for."

    def assumption(self) -> str:
        """Name what the answer rests on."""
        drift, sources = self.settings.drift, len(self.dataset.sources)
        size = f"typical drift {drift:g} sd" if drift else "no drift"
        if drift and sources:
            size = f"drift learnt from {sources:,} sources"
        return f"references sampled group by group; {size}"

    def methods(self, markers: Sequence[str]) -> list[str]:
        """Describe the likelihood for a paper."""
        drift, sources = self.settings.drift, len(self.dataset.sources)
        sentences = [
            self.learner_sentence(markers),
            "The posterior of the shares was computed from the mean scores, and counts the "
            "sampling error of the references as well as that of the unlabelled rows.",
            "References were taken to be sampled group by group, so their numbers were not used as "
            "evidence about the shares.",
        ]
        if not drift:
            return [*sentences, "They were taken to represent their groups exactly."]
        learnt = f", updated by the differences among {sources:,} sources of references"
        return [
            *sentences,
            "Each group was allowed to have drifted from its references in location, spread and "
            f"shape, with a heavy-tailed prior whose typical shift was {drift:g} standard "
            f"deviations{learnt * bool(sources)}.",
        ]
