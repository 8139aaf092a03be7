"""`estimate`: check the call, then run each step."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unmix._checks import InputError, as_choice, as_level, plural
from unmix._chunks import is_lazy, is_summary
from unmix._result import percent, printable
from unmix.data.dataset import MOST_GROUPS, Dataset
from unmix.data.sample import Known, Plan, Sample
from unmix.shares import priors
from unmix.shares.measured import subset
from unmix.shares.measured.analysis import Analysis, analyse
from unmix.shares.measured.model import Model
from unmix.shares.measured.parts import Parts, Prepared
from unmix.shares.measured.posteriors import Integrator
from unmix.shares.measured.result import Estimate
from unmix.shares.measured.wording import FAR_BEYOND, SAMPLINGS

_QUANTILES = 1 << 15  # that stand for a known distribution wherever rows are needed


def estimate(
    mixed: Any,
    references: Mapping[Any, Any],
    *,
    prior: Any = None,
    level: float = 0.95,
    weights: Any = None,
    counts: Any = None,
    clusters: Any = None,
    individuals: Any = None,
    strata: Any = None,
    totals: Any = None,
    by: Any = None,
    batches: Any = None,
    limits: Any = None,
    sampling: str = "by_group",
    categorical: Any = None,
    classifier: Any = None,
) -> Estimate:
    """Estimate each group's share of an unlabelled sample.

    The intervals count the error of the references as well as that of the mixed rows. Where the
    references do not fit the mixed sample, the answer allows for the groups having drifted.

    Parameters
    ----------
    mixed : array_like, data frame or mapping of columns
        The unlabelled rows, of shape (rows,) or (rows, markers). Columns with names are matched by
        name. Columns of words are categorical. With several markers, values may be NaN or None.
        A `Summary`, Dask collection, Polars lazy frame or memory-mapped array may stand here and
        in `references`; it is reduced piece by piece.
    references : mapping
        Maps each group's label to rows of known members, to a `Sample` of them, or to a frozen
        scipy.stats distribution that is known exactly.
    prior : mapping or scipy.stats.dirichlet, optional
        For two groups, ``{label: distribution}``. For any number, a Dirichlet distribution or
        ``{label: concentration}``. Uniform by default.
    level : float
        The level of the reported intervals.
    weights, counts, clusters, individuals, batches : array_like or str, optional
        The design of the mixed rows, as in `Sample`. A column's name also applies to the
        references that have such a column.
    strata : array_like or str, optional
        The stratum of each mixed row.
    totals : mapping, optional
        Each stratum's size in the population, to which the rows are weighted.
    by : array_like or str, optional
        Splits the mixed rows into samples, such as weeks or sites, each with its own shares.
    limits : (low, high) or mapping from marker to such a pair, optional
        Detection limits; None for no limit. Values beyond are pooled there, in every sample.
    sampling : {"by_group", "random", "by_score"}
        How the references were chosen: group by group; as a random subset of the population,
        whose label counts are then evidence; or from that population according to their markers.
    categorical : bool or list of markers, optional
        Markers whose numbers are only codes.
    classifier : scikit-learn classifier, optional
        Used in place of the built-in score. Copies are fitted; it is left unchanged.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> import numpy as np, unmix
    >>> rng = np.random.default_rng(1)
    >>> infected, control = rng.normal(3, 1, 500), rng.normal(0, 1, 500)
    >>> mixed = np.concatenate([rng.normal(3, 1, 300), rng.normal(0, 1, 700)])
    >>> r = unmix.estimate(mixed, {"infected": infected, "control": control})
    >>> round(r.shares["infected"].mean(), 1)
    0.3
    """
    level, sampling = as_level(level), as_choice(sampling, SAMPLINGS, "sampling")
    labels = _labels(references)
    (priors.as_pair_prior if len(labels) == 2 else priors.as_concentrations)(prior, labels)
    known = {label: law for label, law in references.items() if _is_known(law, label)}
    if known and sampling != "by_group":
        raise InputError(f"sampling={sampling!r} needs labelled rows, not distributions.")
    design = {
        "weights": weights,
        "counts": counts,
        "clusters": clusters,
        "individuals": individuals,
        "batches": batches,
    }
    sample = replace(_as_sample(mixed), **{k: v for k, v in design.items() if v is not None})
    groups = {label: _as_sample(rows, label in known) for label, rows in references.items()}
    plan = Plan(groups, totals, limits, categorical, classifier, sampling)
    splits, exact = {"strata": strata, "by": by}, len(known) == len(labels)
    if any(is_summary(each.values) or is_lazy(each.values) for each in (sample, *groups.values())):
        from unmix.shares.measured.streamed import prepare

        study, parts, pilot = prepare(sample, splits, plan, exact)
    else:
        study, parts, pilot = Prepared.of(sample, splits, plan)
    if sampling == "by_score":
        analysis = subset.analyse_by_score(study, parts)
    else:
        analysis = analyse(study, parts, may_drift=sampling == "by_group" and not exact)
    seen = subset.label_counts(study) if sampling == "random" else np.zeros(len(labels))
    order = np.array([study.labels.index(label) for label in labels])
    notes = [*study.notes, *_unused_references(study, parts), *_warnings(study, analysis)]
    if not analysis.pooled.observed.size:
        rest = "the label counts and the prior" if seen.any() else "the prior"
        notes.append(f"The references show no difference, so the data say nothing: this is {rest}.")
    integrator = Integrator(labels, order, prior, seen)
    others = {"totals": totals, "limits": limits, "classifier": classifier}
    used = sorted(study.options - {"counts", "by"}) + [k for k in others if others[k] is not None]
    model = Model(
        study, parts, analysis, integrator, level, sampling, known, tuple(used), tuple(notes), pilot
    )

    if exact and not used:
        from unmix.shares.known import known_shares

        repeats = None if study.mixed.weight.strides == (0,) else study.mixed.repeats()
        shares = known_shares(study.mixed.values[:, 0], known, counts=repeats, prior=prior)
        return Estimate(model, shares=shares)
    return Estimate(model)


def _labels(references: Any) -> list[Hashable]:
    if not isinstance(references, Mapping):
        raise InputError(
            "references must map each group's label to its rows, as in "
            f"{{'infected': x1, 'control': x0}}; not a {type(references).__name__}."
        )
    if not 2 <= len(references) <= MOST_GROUPS:
        raise InputError(
            f"references has {plural(len(references), 'group')}; pass from 2 to {MOST_GROUPS}."
        )
    if None in references:
        raise InputError("references has a group labelled None; give it a name.")
    return list(references)


def _is_known(reference: Any, label: Hashable) -> bool:
    if hasattr(reference, "bandwidth") and not is_summary(reference):
        raise InputError(
            f"references[{label!r}] is a kernel estimate, whose own error could not be counted; "
            "pass the rows instead."
        )
    return any(callable(getattr(reference, name, None)) for name in ("ppf", "icdf"))


def _as_sample(rows: Any, known: bool = False) -> Sample:
    if known:
        quantiles = (getattr(rows, "ppf", None) or rows.icdf)(
            (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        )
        return Known(quantiles, counts=np.full(_QUANTILES, 1e8))
    return rows if isinstance(rows, Sample) else Sample(rows)


def _warnings(study: Dataset, analysis: Analysis) -> list[str]:
    notes = []
    if analysis.strangers:
        notes.append(
            f"{percent(analysis.strangers)} of the mixed rows lie {FAR_BEYOND}. They "
            "may be a missing group, or codes such as 999; the intervals allow for that."
        )
    if analysis.apart:
        names = ", ".join(printable(study.samples[index]) for index in sorted(analysis.apart))
        notes.append(
            f"The references fit some samples far worse than the rest, and each of these has its "
            f"own allowance for drift: {names}."
        )
    return notes


def _unused_references(study: Dataset, parts: Parts) -> list[str]:
    if parts.count == 1 and not study.has_missing and not study.batches:
        return []
    notes = []
    for label, rows, scored in zip(study.labels, study.references, parts.references, strict=True):
        unused = np.ones(len(rows), dtype=bool)
        unused[scored.origin] = False
        if unused.any():
            count = plural(rows.repeats()[unused].sum(), "reference row")
            notes.append(f"No mixed row matches the batch or the markers of {count} of {label!r}.")
    return notes
