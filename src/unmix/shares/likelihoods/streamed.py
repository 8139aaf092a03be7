"""Samples that come as summaries or lazy data, reduced to a few entries that stand for the rows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unmix._checks import InputError
from unmix._chunks import Stream, is_lazy
from unmix.data.columns import Table
from unmix.data.dataset import make_dataset
from unmix.data.sample import DESIGN, Plan, Reduced, Sample
from unmix.density.stream import summarise
from unmix.density.summary import MAX_CELLS, Summary, stand_ins
from unmix.shares.likelihoods.entries import CannotStream, read_entries
from unmix.shares.likelihoods.parts import Prepared

_MOST_REPEATED = 2**20  # rows that are written out again from a summary that holds them exactly
# With more references than this, shares are so precise that the usual cells would blur them.
_MANY_REFERENCES, _FINE_CELLS = 100_000, 2**19


def prepare(mixed: Sample, splits: dict[str, Any], plan: Plan, exact: bool) -> Prepared:
    """Check a study in which some sample is not in memory.

    `splits` holds the mixed sample's strata and by; `exact` says that every group is a known law.
    """
    named = {key: name for key in DESIGN if isinstance(name := getattr(mixed, key), str)}
    references = {
        label: _reference(sample, f"references[{label!r}]", named, plan)
        for label, sample in plan.references.items()
    }
    plan = replace(plan, references=references)
    options = _options(mixed) | splits
    if isinstance(mixed.values, Summary):
        return Prepared(make_dataset(_from_summary(mixed.values, "mixed", options, plan), {}, plan))
    if not is_lazy(mixed.values):
        return Prepared(make_dataset(mixed, splits, plan))
    stream = Stream(mixed.values, "mixed", options)
    if _fits_summary(stream, plan):
        fine = max(map(_size, references.values())) > _MANY_REFERENCES
        return Prepared(
            make_dataset(_summarised(stream, _FINE_CELLS if fine else MAX_CELLS), {}, plan)
        )
    if whole := {"clusters", "individuals"} & set(stream.options):
        cause = " and ".join(sorted(whole))
    elif plan.sampling == "by_score":
        cause = "sampling='by_score' with these markers or strata"
    elif plan.sampling == "random" and "by" in stream.options:
        cause = "sampling='random' with by"
    elif exact:
        cause = "known distributions with by, strata or batches"
    else:
        try:
            return read_entries(stream, plan)
        except CannotStream as error:
            cause = str(error)
    values, design = stream.load(cause)
    splits = {key: design.pop(key) for key in splits if key in design}
    return Prepared(
        make_dataset(Sample(values, **design), splits, plan.declaring(stream.categorical))
    )


def _options(sample: Sample) -> dict[str, Any]:
    return {key: getattr(sample, key) for key in DESIGN}


def _size(sample: Sample) -> float:
    """Return about how many rows a sample in memory has."""
    if isinstance(sample.counts, np.ndarray) and sample.counts.dtype.kind in "fiu":
        return float(sample.counts.sum())
    return len(Table.of(sample.values, "references"))


def _reference(sample: Sample, name: str, named: dict[str, Any], plan: Plan) -> Sample:
    """Bring a group's references into memory. `named` columns apply if it has them."""
    columns = _column_names(sample.values)
    shared = {k: c for k, c in named.items() if c in columns and getattr(sample, k) is None}
    sample = replace(sample, **shared)
    if isinstance(sample.values, Summary):
        return _written_out(_from_summary(sample.values, name, _options(sample), plan))
    if not is_lazy(sample.values):
        return sample
    stream = Stream(sample.values, name, _options(sample))
    if _fits_summary(stream, plan):
        return _written_out(_summarised(stream))
    values, design = stream.load("references with several markers, categories or a design")
    return Sample(values, **design)


def _column_names(data: Any) -> list[Hashable]:
    if hasattr(type(data), "collect_schema"):
        return list(data.collect_schema())
    return list(data if isinstance(data, Mapping) else getattr(data, "columns", ()))


def _fits_summary(stream: Stream, plan: Plan) -> bool:
    plain = set(stream.options) <= {"weights", "counts"}
    return plain and stream.is_one_number and plan.categorical in (None, False, [], ())


def _summarised(stream: Stream, max_cells: int = MAX_CELLS) -> Reduced:
    sample = _reduced(summarise(stream, max_cells))
    return (
        replace(sample, values=dict.fromkeys(stream.types, sample.values))
        if stream.named
        else sample
    )


def _from_summary(summary: Summary, name: str, options: dict[str, Any], plan: Plan) -> Reduced:
    for key, given in options.items():
        if given is not None:
            way_out = (
                "pass them to its add" if key in DESIGN[:2] else "pass the rows, lazily if need be"
            )
            raise InputError(f"{key} cannot be put on {name}, which is a Summary; {way_out}.")
    if not summary.rows:
        raise InputError(f"{name} is an empty Summary; keep what add returns.")
    if plan.categorical and not summary.exact:
        raise InputError(f"{name} is a Summary of too many distinct values to be categorical.")
    return _reduced(summary)


def _reduced(summary: Summary) -> Reduced:
    return Reduced(**stand_ins(summary)._asdict())


def _written_out(sample: Reduced) -> Sample:
    """Give references back their rows, if they are few, so that the score is the same as theirs."""
    if sample.weights is not None or sample.counts.sum() > _MOST_REPEATED:
        return sample
    times = sample.counts.astype(np.intp)
    if isinstance(sample.values, Mapping):
        return Sample({name: column.repeat(times) for name, column in sample.values.items()})
    return Sample(sample.values.repeat(times))
