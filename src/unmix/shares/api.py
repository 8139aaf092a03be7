"""`estimate`: check the call, choose the likelihood, and fit it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from unmix._checks import InputError, Seed, as_choice, as_level
from unmix._chunks import is_lazy, is_summary
from unmix._terms import setting
from unmix.data.dataset import make_dataset
from unmix.data.sample import Study
from unmix.posterior.priors import is_random
from unmix.scores.untouched import ClassifierScores, needs_classifier, refuse_free_text
from unmix.shares import priors
from unmix.shares.analysis import Analysis, Settings
from unmix.shares.arguments import as_categorical, as_drift, as_sample, group_labels, is_known
from unmix.shares.diagnostic.dispatch import analyse_results
from unmix.shares.likelihoods.parts import Prepared
from unmix.shares.quotas import refuse_quotas
from unmix.shares.result import Estimate

_SAMPLINGS = ("by_group", "random", "by_score")
_TEXT_ADVICE = (
    "Pass a model's scores or embeddings of it or, in Python, a classifier that reads text, such "
    "as make_pipeline(TfidfVectorizer(), LogisticRegression())."
)


def estimate(
    mixed: Any,
    references: Mapping[Any, Any] | None = None,
    *,
    sensitivity: Any = None,
    specificity: Any = None,
    prior: Any = None,
    level: float = 0.95,
    drift: float | Literal["usual"] = "usual",
    weights: Any = None,
    counts: Any = None,
    clusters: Any = None,
    individuals: Any = None,
    strata: Any = None,
    totals: Any = None,
    by: Any = None,
    covariates: Any = None,
    formula: str | None = None,
    batches: Any = None,
    limits: Any = None,
    sampling: str | None = None,
    categorical: Any = None,
    classifier: Any = None,
    rng: Seed = 0,
) -> Estimate:
    """Estimate each group's share of an unlabelled sample.

    The intervals count the error of the references as well as that of the mixed rows, and allow
    for the groups having drifted from references that come from another year, site or domain.

    Parameters
    ----------
    mixed : array_like, data frame or mapping of columns
        The unlabelled rows, of shape (rows,) or (rows, markers). Columns with names are matched by
        name. Columns of words are categorical. With several markers, values may be NaN or None.
        A `Summary`, Dask collection, Polars lazy frame or memory-mapped array may stand here and
        in `references`; it is reduced piece by piece. A sparse matrix, or over 500 columns, is
        reduced to the probabilities of a classifier, by default a logistic regression.
    references : mapping
        Maps each group's label to rows of known members, to a `Sample` of them, or to a frozen
        scipy.stats distribution that is known exactly. None stands for a group without references;
        several such groups are listed from lowest to highest on the one marker.
    sensitivity, specificity : float, Validation or frozen scipy.stats distribution, optional
        In place of `references`, the rates of the test whose yes-or-no results `mixed` holds. The
        groups are then "positive" and "negative". With several tests, mappings from column to
        rate, of which any may be left out; with no rate at all, pass
        ``{"positive": None, "negative": None}`` as `references`.
    prior : mapping or scipy.stats.dirichlet, optional
        For two groups, ``{label: distribution}``. For any number, a Dirichlet distribution or
        ``{label: concentration}``. By default uniform for two groups; with more, the data choose
        between that and priors under which most groups are absent.
    level : float
        The level of the reported intervals.
    drift : "usual" or float
        The typical shift of a group from its references, in its standard deviations. "usual" is
        0.35, as found in real studies; 0 takes the references as exact. Known distributions and
        labelled subsets do not drift.
    weights, counts, clusters, individuals, batches : array_like or str, optional
        The design of the mixed rows, as in `Sample`. A column's name also applies to the
        references that have such a column.
    strata : array_like, str or several of them, optional
        The stratum of each mixed row. Several columns are crossed.
    totals : mapping, optional
        Each stratum's size in the population, to which the rows are weighted.
    by : array_like or str, optional
        Splits the mixed rows into samples, such as weeks or sites, each with its own shares.
        Unless a prior is given, they borrow strength from each other.
    covariates : data frame, mapping of columns or list of str, optional
        What the shares may depend on, one row a mixed row; or the names of such columns of `mixed`.
        The result then has `coefficients`, `predict`, `margins` and `standardise`.
    formula : str, optional
        The terms of the logistic or multinomial regression, as in ``"sex + s(age) + (1 | town)"``,
        in formulaic's language; by default every covariate. ``s(age, rising="positive")`` is
        monotone. Without `covariates` it names columns of `mixed`. Terms are run as Python code.
    limits : (low, high) or mapping from marker to such a pair, optional
        Detection limits; None for no limit. Values beyond are pooled there, in every sample.
    sampling : {"by_group", "random", "by_score"}, optional
        How the references were chosen: group by group; as a random subset of the population,
        whose label counts are then evidence; or from that population according to their markers.
        By default the first, but references that plainly fill quotas of their marker are refused.
    categorical : bool or list of markers, optional
        Markers whose numbers are only codes.
    classifier : scikit-learn classifier, optional
        Used in place of the built-in score. Copies are fitted; it is left unchanged. A pipeline
        that codes its own input gets text and data frames untouched.
    rng : int or numpy.random.Generator
        Seeds the draws that more than two groups, or several samples, need.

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
    level, stated = as_level(level), sampling is not None
    sampling = as_choice(sampling, _SAMPLINGS, "sampling") if stated else "by_group"
    categorical = as_categorical(categorical)
    rated = sensitivity is not None or specificity is not None
    if references is None and rated:
        references = {"positive": None, "negative": None}
        prior = {"positive": prior} if is_random(prior) else prior
    labels = group_labels(references)
    assert references is not None
    (priors.as_pair_prior if len(labels) == 2 else priors.as_concentrations)(prior, labels)
    known = {label: law for label, law in references.items() if is_known(law, label)}
    if known and sampling != "by_group":
        raise InputError(f"{setting('sampling', sampling)} needs labelled rows, not distributions.")
    exact = len(known) == len(labels)
    sampled = any(rows is not None and label not in known for label, rows in references.items())
    drift = as_drift(drift, may_drift=sampling == "by_group" and sampled)
    design = {
        "weights": weights,
        "counts": counts,
        "clusters": clusters,
        "individuals": individuals,
        "batches": batches,
    }
    sample = replace(as_sample(mixed), **{k: v for k, v in design.items() if v is not None})
    groups = {label: as_sample(rows, label in known) for label, rows in references.items()}
    request = None
    if covariates is not None or formula is not None:
        from unmix.shares.structure.regression import model as regression

        request, sample, groups = regression.split_request(
            covariates, formula, sample, groups, [strata, by]
        )
    splits = {"strata": strata, "by": by}
    others = {"totals": totals, "limits": limits, "classifier": classifier}
    scorer = None
    as_markers = limits is not None or categorical or known
    if needs_classifier(sample.values, None if as_markers else classifier):
        if as_markers:
            raise InputError(
                "limits, categorical and known distributions apply to markers, and these rows are "
                "read by a classifier; leave them out."
            )
        given = {key: value for key, value in splits.items() if value is not None}
        subset = sampling != "by_group"
        scorer = ClassifierScores(replace(sample, **given), groups, classifier, subset=subset)
        sample, groups, classifier = scorer.mixed, scorer.references, None
        splits = {key: getattr(sample, key) for key in splits}
    study = Study(groups, totals, limits, categorical, classifier, sampling)
    if any(is_summary(each.values) or is_lazy(each.values) for each in (sample, *groups.values())):
        from unmix.shares.likelihoods.streamed import prepare

        prepared = prepare(sample, splits, study, exact)
    else:
        prepared = Prepared(make_dataset(sample, splits, study))
    dataset = prepared.dataset
    if not stated and not known:
        refuse_quotas(dataset)
    if not categorical:
        refuse_free_text(dataset.schema, sum(dataset.rows.values()), _TEXT_ADVICE)
    used = sorted(dataset.options - {"counts", "by"}) + [k for k in others if others[k] is not None]
    settings = Settings(
        labels=labels,
        groups=[*dataset.labels, *dataset.unsampled],
        prior=prior,
        level=level,
        sampling=sampling,
        drift=drift,
        seed=int(np.random.default_rng(rng).integers(2**63)),
        classifier=classifier,
        scorer=scorer,
        known=known,
        design=tuple(used),
    )
    terms = None if request is None else regression.RegressionDesign.of(request, dataset, sampling)
    results = analyse_results(dataset, settings, sensitivity, specificity)
    return Estimate(results or _analyse(prepared, settings), terms=terms)


def _analyse(prepared: Prepared, settings: Settings) -> Analysis:
    """Choose the likelihood that suits the references."""
    dataset, readings, pilot = prepared
    if dataset.unsampled:
        from unmix.shares.mixtures.analysis import MixtureAnalysis

        return MixtureAnalysis(dataset, settings)
    if settings.sampling == "by_score":
        from unmix.shares.likelihoods.by_score import ByScore

        return ByScore(dataset, settings, readings, pilot)
    if settings.sampling == "random":
        from unmix.shares.likelihoods.random_subset import RandomSubset

        return RandomSubset(dataset, settings, readings, pilot)
    if len(settings.known) == len(settings.labels):
        from unmix.shares.likelihoods.known_laws import KnownLaws

        return KnownLaws(dataset, settings, readings, pilot)
    from unmix.shares.likelihoods.references import ReferenceAnalysis

    return ReferenceAnalysis(dataset, settings, readings, pilot)
