"""`unmix estimate`: each group's share of an unlabelled sample, from measurements."""

from pathlib import Path
from typing import Annotated, Any

from unmix.cli.command import Option
from unmix.cli.options import (
    Design,
    Extras,
    Files,
    Grouped,
    Known,
    Level,
    Measured,
    Mixed,
    Outputs,
    Prior,
    Saved,
    Texts,
)

# Past so many rows, a summary gives the same shares sooner.
_EXACT_ROWS = 1 << 20
_SAMPLINGS = ("by-group", "random", "by-score")
_CLASSIFIERS = ("logistic", "forest", "boosting")


def estimate(
    words: list[str],
    files: Files,
    *,
    measured: Measured,
    grouped: Grouped,
    mixed: Mixed = None,
    references: Annotated[
        Texts,
        Option(
            "--references", "FILE", "References kept apart; FILE is then all mixed. Repeatable."
        ),
    ] = None,
    known: Known = None,
    prior: Prior = None,
    level: Level = 0.95,
    design: Design,
    extras: Extras,
    out: Outputs,
    saved: Saved,
) -> None:
    """Estimate each group's share of a sample from measurements.

    Rows with a label are references, and rows without one are the mixed sample.

    Examples
    --------
      unmix estimate penguins.csv --value body_mass_g --label species
      unmix estimate elisa.xlsx --value spike --label status --by week --report elisa.html
    """
    import unmix
    from unmix._checks import InputError, as_choice
    from unmix.cli import answers, parsing
    from unmix.cli.job import Job
    from unmix.tables.reading import read_sample, read_study

    totals_file = [design.totals] if design.totals and _is_file(design.totals) else []
    inputs = [*files, *(references or ()), *totals_file]
    job = Job(words, out, level, inputs, {"--membership": extras.membership})
    sampling = as_choice(design.sampling.replace("_", "-"), _SAMPLINGS, "--sampling")
    if design.totals and not design.stratum:
        raise InputError("--totals needs --stratum, the column of each mixed row's stratum.")
    columns = {
        "clusters": design.cluster,
        "individuals": design.individual,
        "batches": design.batch,
        "strata": design.stratum,
    }
    request = parsing.request(
        files,
        measured,
        grouped,
        saved,
        columns,
        references=references or (),
        mixed=mixed or (),
        by=design.by or (),
        known=len(known or ()),
        exact_rows=None if extras.membership else _EXACT_ROWS,
    )
    labelled = references or grouped.label or grouped.wide or grouped.tally
    data = job.read(read_study if labelled or not known else read_sample, request)
    sample = data.mixed
    assert sample is not None
    groups = {label: _sample(group) for label, group in data.groups.items()}
    groups = parsing.positive_first(groups | parsing.known(known, groups), grouped.positive, saved)
    options = {
        "prior": parsing.group_prior(prior, list(groups), grouped.positive, saved),
        "level": level,
        "totals": _totals(design.totals, sample.design.get("strata"), request, saved),
        "limits": data.limits or None,
        "sampling": sampling.replace("-", "_"),
        "categorical": data.categorical,
        "classifier": _classifier(design.classifier),
        "strata": sample.design.get("strata"),
    }
    splits: list[Any] = list(sample.by.values())
    with job.working("Estimating"):
        results = [
            unmix.estimate(_sample(sample), groups, by=by, **options) for by in splits or [None]
        ]
        split = dict(zip(sample.by, results, strict=False))
        found = answers.gather(results[0], split, extras, saved)
    tables = {
        "--output": lambda: answers.shares_table(results[0], split),
        "--membership": lambda: answers.membership_table(results[0], data, found),
    }
    more = [*results[1:], *(section for answer in found for section in answer.sections)]
    job.deliver(
        results[0],
        lambda: answers.paragraphs(results[0], split, found),
        lambda: answers.record(results[0], split, found),
        tables,
        more,
        list(split),
    )


def _sample(group: Any) -> Any:
    from unmix.data.sample import Reduced, Sample

    design = {part: column for part, column in group.design.items() if part != "strata"}
    if group.summarised:
        return Reduced(group.values, **design, unevenness=group.unevenness)
    return Sample(group.values, **design)


def _is_file(totals: str) -> bool:
    return "=" not in totals or Path(totals).exists()


def _totals(text: str | None, strata: Any, request: Any, saved: Saved) -> dict[str, float] | None:
    """Read the strata's sizes, under the strata's own spellings."""
    from unmix.cli import parsing
    from unmix.tables.reading import read_totals
    from unmix.tables.spelling import label_keys

    if text is None:
        return None
    given = read_totals(text, request) if _is_file(text) else parsing.settings(text, "--totals")
    labels = list(set(strata))
    own = dict(zip(label_keys(map(str, labels), saved.match_case), labels, strict=True))
    keys = label_keys(given, saved.match_case)
    return {own.get(key, name): given[name] for key, name in zip(keys, given, strict=True)}


def _classifier(name: str | None) -> Any:
    from unmix._checks import as_choice

    if name is None:
        return None
    as_choice(name, _CLASSIFIERS, "--classifier")
    from sklearn import ensemble, impute, linear_model, pipeline, preprocessing

    if name == "forest":
        return ensemble.RandomForestClassifier(min_samples_leaf=3, random_state=0)
    if name == "boosting":
        return ensemble.HistGradientBoostingClassifier(random_state=0)
    steps = impute.SimpleImputer(), preprocessing.StandardScaler()
    return pipeline.make_pipeline(*steps, linear_model.LogisticRegression(max_iter=1000))
