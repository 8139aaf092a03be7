"""Samples that come as summaries or lazy data, reduced to a few entries that stand for the rows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from unmix._checks import InputError
from unmix._chunks import Stream, is_lazy
from unmix._terms import item, setting
from unmix.data.columns import NamedColumns
from unmix.data.dataset import make_dataset
from unmix.data.design import options_of
from unmix.data.sample import DESIGN, SPLITS, Reduced, Sample, Study
from unmix.density.summary import MAX_CELLS, Summary, stand_ins, summarise
from unmix.shares.likelihoods.entries import CannotStream, read_entries
from unmix.shares.likelihoods.parts import Prepared

_MOST_REPEATED = 2**20  # rows that are written out again from a summary that holds them exactly
# With more references than this, shares are so precise that the usual cells would blur them.
_MANY_REFERENCES, _FINE_CELLS = 100_000, 2**19


def prepare(mixed: Sample, splits: dict[str, Any], study: Study, exact: bool) -> Prepared:
    """Check a study in which some sample is not in memory.

    `splits` holds the mixed sample's strata and by; `exact` says that every group is a known law.
    """
    mixed = replace(mixed, **{key: value for key, value in splits.items() if value is not None})
    options = options_of(mixed)
    references = {
        label: _reference(sample, item("references", label), options, study)
        for label, sample in study.references.items()
    }
    study = replace(study, references=references)
    sampled = [sample for sample in references.values() if sample.values is not None]
    if isinstance(mixed.values, Summary):
        return Prepared(
            make_dataset(_from_summary(mixed.values, "mixed", options, study), {}, study)
        )
    if not is_lazy(mixed.values):
        return Prepared(make_dataset(mixed, {}, study))
    stream, several = _stream(mixed, "mixed")
    if _fits_summary(stream, study) and not several:
        fine = max(map(_size, sampled), default=0) > _MANY_REFERENCES
        return Prepared(
            make_dataset(_summarised(stream, _FINE_CELLS if fine else MAX_CELLS), {}, study)
        )
    if whole := {"clusters", "individuals"} & set(options):
        cause = " and ".join(sorted(whole))
    elif several:
        cause = f"{min(several)} of several columns"
    elif len(sampled) < len(references):
        cause = "a group without references, with these markers or this design,"
    elif study.sampling == "by_score":
        cause = f"{setting('sampling', 'by_score')} with these markers or strata"
    elif study.sampling == "random" and ("by" in options or study.totals is not None):
        cause = "sampling='random' with by or totals"
    elif exact:
        cause = "known distributions with by, strata or batches"
    else:
        try:
            return read_entries(stream, study)
        except CannotStream as error:
            cause = str(error)
    values, design = stream.load(cause)
    loaded = Sample(values, **design, **several)
    return Prepared(make_dataset(loaded, {}, study.declaring(stream.categorical)))


def _stream(sample: Sample, name: str) -> tuple[Stream, dict[str, Any]]:
    """Return the stream, and the options of several columns, which must wait until it is loaded."""
    options = options_of(sample)
    several = {
        key: value
        for key, value in options.items()
        if (not isinstance(value, str) and _names(value, sample.values))
        or isinstance(value, Mapping)
        or getattr(value, "shape", ())[1:] > (1,)
    }
    return Stream(
        sample.values, name, {k: options[k] for k in options if k not in several}
    ), several


def _names(option: Any, data: Any) -> list[str]:
    """Return the columns of some data that an option names, if it names only those."""
    columns, names = _column_names(data), [option] if isinstance(option, str) else option
    if not isinstance(names, list | tuple) or len(names) > len(columns):
        return []
    return list(names) if all(isinstance(name, str) and name in columns for name in names) else []


def _size(sample: Sample) -> float:
    """Return about how many rows a sample in memory has."""
    if isinstance(sample.counts, np.ndarray) and sample.counts.dtype.kind in "fiu":
        return float(sample.counts.sum())
    return len(NamedColumns.of(sample.values, "references"))


def _reference(sample: Sample, name: str, mixed: dict[str, Any], study: Study) -> Sample:
    """Bring references into memory. The `mixed` options that name their columns apply to them."""
    shared = {
        k: v for k, v in mixed.items() if getattr(sample, k) is None and _names(v, sample.values)
    }
    if study.sampling == "by_group":
        shared = {key: value for key, value in shared.items() if key not in SPLITS}
    sample = replace(sample, **shared)
    if isinstance(sample.values, Summary):
        return _written_out(_from_summary(sample.values, name, options_of(sample), study))
    if not is_lazy(sample.values):
        return sample
    stream, several = _stream(sample, name)
    if _fits_summary(stream, study) and not several:
        return _written_out(_summarised(stream))
    values, design = stream.load("references with several markers, categories or a design")
    return Sample(values, **design, **several)


def _column_names(data: Any) -> list[Hashable]:
    if hasattr(type(data), "collect_schema"):
        return list(data.collect_schema())
    return list(data if isinstance(data, Mapping) else getattr(data, "columns", ()))


def _fits_summary(stream: Stream, study: Study) -> bool:
    plain = set(stream.options) <= {"weights", "counts"}
    return plain and stream.is_one_number and study.categorical in (None, False, [], ())


def _summarised(stream: Stream, max_cells: int = MAX_CELLS) -> Reduced:
    sample = _reduced(summarise(stream, max_cells))
    return (
        replace(sample, values=dict.fromkeys(stream.types, sample.values))
        if stream.named
        else sample
    )


def _from_summary(summary: Summary, name: str, options: dict[str, Any], study: Study) -> Reduced:
    for key, given in options.items():
        if given is not None:
            way_out = (
                "pass them to its add" if key in DESIGN[:2] else "pass the rows, lazily if need be"
            )
            raise InputError(f"{key} cannot be put on {name}, which is a Summary; {way_out}.")
    if not summary.rows:
        raise InputError(f"{name} is an empty Summary; keep what add returns.")
    if study.categorical and not summary.exact:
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
