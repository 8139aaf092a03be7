"""Read two groups together, each a sample, a summary or a distribution."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import InputError, plural, require_finite
from unmix._chunks import Stream, is_lazy, is_summary
from unmix.data.design import cluster_codes, options_of
from unmix.data.markers import Schema
from unmix.data.reading import Measurements, read_samples
from unmix.data.sample import Reduced, Sample
from unmix.scores.untouched import refuse_free_text
from unmix.separation._axis import ONE_NUMBER
from unmix.separation._law import LineLaw, is_law
from unmix.separation._rows import Observed


class JointLaw(NamedTuple):
    """A distribution of several markers. `size` is the number of rows behind it, if any."""

    source: Any
    name: str
    size: float


Group = Observed | LineLaw | JointLaw


@dataclass(eq=False)
class Given:
    """One group as the user passed it, and what messages call it."""

    data: Sample | LineLaw | JointLaw
    name: str
    schema: Schema | None = None  # of a summary or a density, which was read when it was made
    rows: int | None = None  # how many count; None for a known distribution
    observed: Observed | None = None  # our own copy, which all of its pairs share

    @classmethod
    def of(cls, data: Any, weights: Any, counts: Any, name: str) -> Given:
        """Tell the kinds apart. A lazy group of one number is summarised, and any other loaded."""
        options = options_of(data) if isinstance(data, Sample) else {}
        options |= {k: v for k, v in (("weights", weights), ("counts", counts)) if v is not None}
        data = data.values if isinstance(data, Sample) else data
        if is_lazy(data):
            data, options = _read_stream(Stream(data, name, options))
        joint = callable(getattr(data, "rvs", None)) and (
            hasattr(data, "dimensions") or not hasattr(data, "ppf")
        )
        if not (joint or is_summary(data) or is_law(data)):
            return cls(Sample(data, **options), name)
        if options:
            raise InputError(
                f"{name} has no rows to take {' or '.join(options)}; pass None for it."
            )
        schema, rows = getattr(data, "schema", None), getattr(data, "rows", None)
        if is_summary(data):
            return cls(_stand_ins(data), name, schema, rows)
        size = getattr(data, "effective_size", math.inf)
        return cls(
            (JointLaw if joint else LineLaw)(data.numeric if schema else data, name, size),
            name,
            schema,
            rows,
        )


def _read_stream(stream: Stream) -> tuple[Any, dict[str, Any]]:
    from unmix.density.summary import summarise

    if stream.is_one_number and set(stream.options) <= {"weights", "counts"}:
        return summarise(stream), {}
    return stream.load("a comparison of several markers, of categories or of clusters")


def _stand_ins(summary: Any) -> Sample:
    from unmix.density.summary import stand_ins

    values, counts, _, unevenness = stand_ins(summary)
    # Rows of uneven weights are worth fewer, heavier rows of equal weight.
    repeats = counts if unevenness is None else counts / unevenness
    return Reduced(
        summary.schema.decode(values), weights=unevenness, counts=repeats, unevenness=unevenness
    )


def read_pair(first: Given, second: Given) -> tuple[Group, Group, Schema]:
    """Return both groups, with samples coded alike and brought to one precision."""
    sampled = [each for each in (first, second) if isinstance(each.data, Sample)]
    read = []
    if sampled:
        read = read_samples([each.data for each in sampled], [each.name for each in sampled])
    known = [each.schema for each in (first, second) if each.schema is not None]
    schema = read[0].schema if read else known[0] if known else ONE_NUMBER
    if any(other.times != schema.times for other in known):
        raise InputError(
            f"{first.name} and {second.name} must both hold numbers, or times of one kind."
        )
    rows = sum(len(m.values) if m.counts is None else m.counts.sum() for m in read)
    refuse_free_text(schema, rows, "Pass a model's scores or embeddings of it.")
    for each, sample in zip(sampled, read, strict=True):
        coded_by_pair = len(schema.names) > 1 or schema.categories or schema.precisions
        if each.observed is None or coded_by_pair:
            own = each.observed = _observed(sample)
            if each.rows is None:
                each.rows = len(own.values) if own.counts is None else round(own.counts.sum())
    a, b = (each.observed or each.data for each in (first, second))
    if schema.precisions:
        first.observed = second.observed = None
    assert not isinstance(a, Sample) and not isinstance(b, Sample)
    for group, other in ((a, b), (b, a)):
        lone = isinstance(group, LineLaw) or (
            isinstance(group, Observed) and group.values.ndim == 1
        )
        if lone and (isinstance(other, JointLaw) or len(schema.names) > 1):
            name = first.name if group is a else second.name
            raise InputError(f"{name} has one marker, but several are compared; pass the same.")
        if isinstance(group, LineLaw) and schema.categories:
            raise InputError(
                f"{group.name} is a distribution of numbers, but the other holds text."
            )
    return a, b, schema


def _observed(sample: Measurements) -> Observed:
    sample.only("weights", "counts", "clusters", "individuals")
    values, name, design = np.array(sample.values), sample.name, sample.design
    for j in range(values.shape[1]) if values.ndim > 1 else ():
        require_finite(values[:, j], f"Column {sample.schema.names[j]!r} of {name}")
    weights, counts, cluster = sample.weights, sample.counts, None
    for key in (key for key in ("individuals", "clusters") if key in design):
        (cluster,), _ = cluster_codes([design[key]], [f"{key} of {name}"])
        if missing := int((cluster < 0).sum()):
            raise InputError(f"{key} of {name} holds {plural(missing, 'missing label')}.")
        if key == "individuals":
            weights = (1 if weights is None else weights) / np.bincount(cluster, counts)[cluster]
    rows = Observed.of(values, weights, None if counts is None else counts.copy(), name, cluster)
    if rows.cluster is not None and len(np.unique(rows.cluster)) < 2:
        raise InputError(f"{name} has only one cluster; a group needs at least 2.")
    return rows
