"""Check what the user passed, and put it in one form."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_number, as_positive, as_weights, plural
from unmix.shares.measured.columns import Markers, Table, common_codes, factorise, match_markers
from unmix.shares.measured.rows import Rows
from unmix.shares.measured.scores.members import FOLDS

MOST_GROUPS = 50
MOST_SAMPLES = 100_000
DESIGN = ("weights", "counts", "clusters", "individuals", "batches")


@dataclass(frozen=True, eq=False)
class Sample:
    """Measurements together with how they were sampled, for use as a group's references.

    Each option holds one entry a row, or names a column of `values`.

    Parameters
    ----------
    values : array_like, data frame or mapping of columns
        The markers.
    weights : array_like or str, optional
        Relative weights, such as survey weights.
    counts : array_like or str, optional
        How many independent rows each row stands for.
    clusters : array_like or str, optional
        Labels of rows that are not independent. Each row keeps its weight.
    individuals : array_like or str, optional
        Labels of repeated measurements. Each individual counts once.
    batches : array_like or str, optional
        Labels that match these rows to the mixed rows of the same batch.

    Examples
    --------
    >>> import unmix
    >>> twice = unmix.Sample([0.1, 0.2, 0.4, 0.3, 0.2, 0.2], individuals=[1, 1, 2, 2, 3, 3])
    >>> r = unmix.estimate([0.2, 1.9, 0.3], {"no": twice, "yes": [1.8, 2.0, 2.3]})
    >>> r.rows["no"]
    6
    """

    values: Any
    _: KW_ONLY
    weights: Any = None
    counts: Any = None
    clusters: Any = None
    individuals: Any = None
    batches: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Reduced(Sample):
    """Entries that stand for rows which are not kept. `weights` are means over an entry's rows.

    `unevenness` is their mean squared weight over the square of that mean.
    """

    unevenness: Any = None


@dataclass(frozen=True)
class Plan:
    """All that `estimate` was given to read a mixed sample by."""

    references: dict[Hashable, Sample]
    totals: Any
    limits: Any
    categorical: Any
    classifier: Any
    sampling: str

    def declaring(self, markers: list[Hashable]) -> Plan:
        """Return the plan with further markers taken as categorical."""
        given = self.categorical
        if given is True or not markers:
            return self
        named = [given] if type(given) in (str, int) else list(given or ())
        return replace(self, categorical=[*named, *markers])


@dataclass(frozen=True)
class Study:
    """Checked input. Groups are sorted by label, so that their order cannot change a result."""

    labels: list[Hashable]
    markers: list[Hashable]
    categories: dict[int, list[Any]]
    references: list[Rows]  # with the user's weights
    mixed: Rows  # weighted as one sample
    source: Ints | slice  # the user's row behind each mixed row
    length: int  # of the user's mixed sample
    batches: list[Any]
    samples: list[Any]  # the labels of `by`
    sample: Ints | None  # of each mixed row
    by_sample: Rows | None  # the mixed rows, with weights that sum to 1 in each sample
    has_missing: bool
    options: set[str]  # the parts of a design that any sample has
    rows: dict[Hashable, int]  # used, by group; the mixed sample is under None
    sample_rows: Ints | None  # used, in each sample of `by`
    limits: dict[int, tuple[float, float]]
    reduced: bool  # whether the mixed rows only stand for the user's
    notes: list[str]

    @property
    def categorical(self) -> Any:
        """Whether each marker is categorical."""
        return np.array([j in self.categories for j in range(len(self.markers))])


def make_study(mixed: Sample, splits: dict[str, Any], plan: Plan) -> Study:
    """Check the samples. `splits` may hold the strata and the by of the mixed one."""
    labels = sorted(plan.references, key=str)
    samples = [mixed, *(plan.references[label] for label in labels)]
    names = ["mixed", *(f"references[{label!r}]" for label in labels)]
    tables, designs = _tables_and_designs(samples, names, splits)
    markers = match_markers(tables, plan.categorical)
    limits, notes = _as_limits(markers, plan.limits), list[str]()
    batch_codes, batches = _batch_codes(designs, names)

    kept, every, repeats = [], [], []
    for values, design, name, batch, given in zip(
        markers.values, designs, names, batch_codes, samples, strict=True
    ):
        rows, keep, counts = _rows(values, design, name, getattr(given, "unevenness", None), notes)
        every.append(replace(rows, batch=batch).take(keep))
        kept.append(keep)
        repeats.append(counts if "counts" in design else None)
    notes[:0] = _apply_limits(markers.names, every, repeats, limits)
    used = [len(r) if c is None else round(c.sum()) for r, c in zip(every, repeats, strict=True)]
    source, design = kept[0], designs[0]
    people = [_codes(d, "individuals", n, k) for d, n, k in zip(designs, names, kept, strict=True)]
    groups = [_once_each(rows, who) for rows, who in zip(every[1:], people[1:], strict=True)]
    rows, who = every[0], people[0]
    stratum, stratum_labels = _labelled(design, "strata", source)
    rows = replace(rows, stratum=stratum)
    sample, sample_labels = _labelled(design, "by", source)
    if len(sample_labels) > MOST_SAMPLES:
        raise InputError(f"by has {len(sample_labels):,} labels; at most {MOST_SAMPLES:,} may be.")
    sample_rows = None if sample is None else np.rint(np.bincount(sample, repeats[0])).astype(int)

    if plan.classifier is not None or markers.categories or len(markers.names) > 1:
        # Repeats of a row must reach every fold, as that many separate rows would.
        groups = [
            g.split_repeats(FOLDS)[0] if "counts" in d else g
            for g, d in zip(groups, designs[1:], strict=True)
        ]
        # Entries of several markers come with their scores.
        if "counts" in design and not (isinstance(mixed, Reduced) and len(markers.names) > 1):
            rows, origin = rows.split_repeats(FOLDS)
            source = np.arange(len(tables[0]))[source][origin]
            sample, who = (None if codes is None else codes[origin] for codes in (sample, who))
    sizes = _totals(plan.totals, stratum_labels)
    pooled = _post_stratified(_once_each(rows, who), sizes, stratum_labels, None, [])
    by_sample = None
    if sample is not None:
        within = _once_each(rows, None if who is None else who * len(sample_labels) + sample)
        by_sample = _post_stratified(within, sizes, stratum_labels, sample, sample_labels)
        by_sample = by_sample.scaled(1 / np.bincount(sample, by_sample.weight)[sample])
    notes += _unseen_categories(markers)
    return Study(
        labels=labels,
        markers=markers.names,
        categories=markers.categories,
        references=groups,
        mixed=pooled,
        source=source,
        length=len(tables[0]),
        batches=batches,
        samples=sample_labels,
        sample=sample,
        by_sample=by_sample,
        has_missing=len(markers.names) > 1 and any(np.isnan(r.values).any() for r in every),
        options={key for each in designs for key in each},
        rows=dict(zip([None, *labels], used, strict=True)),
        sample_rows=sample_rows,
        limits=limits,
        reduced=isinstance(mixed, Reduced),
        notes=notes,
    )


def _tables_and_designs(
    samples: list[Sample], names: list[str], splits: dict[str, Any]
) -> tuple[list[Table], list[dict[str, Any]]]:
    """Part each sample's markers from its design. `splits` are for the first, the mixed one."""
    named = {key: value for key in DESIGN if isinstance(value := getattr(samples[0], key), str)}
    found = []
    for place, (sample, name) in enumerate(zip(samples, names, strict=True)):
        table = Table.of(sample.values, name)
        given = {key: getattr(sample, key) for key in DESIGN} | (splits if place == 0 else {})
        design = {key: column for key, column in named.items() if column in table.columns}
        found.append(
            _take_design(table, design | {k: v for k, v in given.items() if v is not None})
        )
    return [table for table, _ in found], [design for _, design in found]


def _take_design(table: Table, design: dict[str, Any]) -> tuple[Table, dict[str, Any]]:
    """Replace the names of columns by the columns, which then are no longer markers."""
    found, length = {}, len(table)
    for key, value in design.items():
        if isinstance(value, str) and value not in table.columns:
            raise InputError(f"{key} names the column {value!r}, which {table.name} does not have.")
        found[key] = table.columns[value] if isinstance(value, str) else value
        if np.ndim(found[key]) == 0 or len(found[key]) != length:
            raise InputError(
                f"{key} of {table.name} must hold one entry for each of {plural(length, 'row')}."
            )
    taken = {value for value in design.values() if isinstance(value, str)}
    columns = {name: column for name, column in table.columns.items() if name not in taken}
    return replace(table, columns=columns), found


def _rows(
    values: Floats, design: dict[str, Any], name: str, unevenness: Any, notes: list[str]
) -> tuple[Rows, Any, Floats]:
    """Return the rows, those of them that can be used, and the repeats of those."""
    length = len(values)
    weight = square = counts = np.broadcast_to(1.0, length)
    if "weights" in design:
        weight = as_weights(design["weights"], length, f"weights of {name}")
        weight = weight / weight[weight > 0].mean() if name == "mixed" else weight.copy()
        square = weight**2 if unevenness is None else weight**2 * unevenness
    if "counts" in design:
        counts = as_weights(design["counts"], length, f"counts of {name}", whole=unevenness is None)
        weight, square = weight * counts, square * counts
    cluster = _codes(design, "clusters" if "clusters" in design else "individuals", name)
    unusable = {}
    if "weights" in design:
        unusable["weight 0"] = (square == 0) & (counts > 0)
    if values.shape[1] > 1:
        unusable["no value of any marker"] = np.isnan(values).all(axis=1) & (square > 0)
    keep: Any = square > 0 if "counts" in design else slice(None)
    for reason, mask in unusable.items():
        if mask.any():
            notes.append(f"Left out {plural(counts[mask].sum(), 'row')} of {name} with {reason}.")
            keep = ~mask if isinstance(keep, slice) else keep & ~mask
    if not isinstance(keep, slice) and not len(keep := np.flatnonzero(keep)):
        raise InputError(f"{name} has no usable row: each has weight 0 or no value.")
    return Rows(values, weight, square, cluster), keep, counts[keep]


def _codes(design: dict[str, Any], key: str, name: str, keep: Any = slice(None)) -> Ints | None:
    """Return the codes of clusters or individuals. A row without a label stands alone."""
    if key not in design:
        return None
    codes, labels = factorise(design[key], f"{key} of {name}")
    return np.where(codes < 0, len(labels) + np.cumsum(codes < 0) - 1, codes)[keep]


def _labelled(design: dict[str, Any], key: str, keep: Any) -> tuple[Ints | None, list[Any]]:
    """Return the codes and labels of strata or samples, which every used row must have."""
    if key not in design:
        return None, []
    codes, labels = factorise(design[key], key)
    present, codes = np.unique(codes[keep], return_inverse=True)
    if present[0] < 0:
        counts = np.asarray(design["counts"])[keep] if "counts" in design else None
        lacking = plural(np.bincount(codes, counts)[0], "mixed row")
        raise InputError(f"{key} has no label for {lacking}; label them or leave them out.")
    return codes, [labels[code] for code in present]


def _batch_codes(designs: list[dict[str, Any]], names: list[str]) -> tuple[list[Any], list[Any]]:
    given = ["batches" in design for design in designs]
    if not any(given):
        return [None] * len(designs), []
    if not all(given):
        raise InputError(
            f"{names[given.index(False)]} has no batches; the mixed sample and every group need "
            "them, so that each batch meets its own controls. Use unmix.Sample(..., batches=)."
        )
    codes, labels = common_codes(
        [d["batches"] for d in designs], [f"batches of {n}" for n in names]
    )
    for code, name in zip(codes, names, strict=True):
        if code.min() < 0:
            raise InputError(
                f"batches has no label for {plural((code < 0).sum(), 'row')} of {name}."
            )
    return codes, labels


def _once_each(rows: Rows, individual: Ints | None) -> Rows:
    """Share each individual's weight among its rows."""
    if individual is None:
        return rows
    individual = np.unique(individual, return_inverse=True)[1]
    return rows.scaled(1 / np.bincount(individual, rows.repeats())[individual])


def _totals(totals: Any, strata: list[Any]) -> Floats | None:
    if totals is None:
        return None
    if not strata or not hasattr(totals, "items"):
        raise InputError("totals must map each label of strata to its size in the population.")
    known = dict(totals.items())
    for label in strata:
        if label not in known:
            raise InputError(f"totals has no entry for the stratum {label!r}.")
    for label in known.keys() - set(strata):
        if as_number(known[label], f"totals[{label!r}]") != 0:
            raise InputError(
                f"The stratum {label!r} has a total but no mixed rows; merge it with another."
            )
    return np.array([as_positive(known[label], f"totals[{label!r}]") for label in strata])


def _post_stratified(
    rows: Rows, totals: Floats | None, strata: list[Any], sample: Ints | None, samples: list[Any]
) -> Rows:
    """Scale weights so that each stratum has its known share of each sample."""
    if totals is None or rows.stratum is None:
        return rows
    key = rows.stratum if sample is None else sample * len(totals) + rows.stratum
    mass = np.bincount(key, rows.weight, max(len(samples), 1) * len(totals))
    if not mass.all():
        where, stratum = divmod(int(mass.argmin()), len(totals))
        raise InputError(
            f"The stratum {strata[stratum]!r} has no mixed rows in sample {samples[where]!r}; "
            "merge it with another."
        )
    return rows.scaled(totals[rows.stratum] / totals.sum() * len(rows) / mass[key])


def _as_limits(markers: Markers, limits: Any) -> dict[int, tuple[float, float]]:
    """Return the detection limits of each column that has any."""
    if limits is None:
        return {}
    numeric = [name for j, name in enumerate(markers.names) if j not in markers.categories]
    found = {}
    for name, pair in (
        limits if isinstance(limits, Mapping) else dict.fromkeys(numeric, limits)
    ).items():
        if name not in numeric:
            raise InputError(f"limits names {name!r}, but the numeric markers are {numeric}.")
        if np.ndim(pair) != 1 or len(pair) != 2:
            raise InputError(f"limits must be (low, high), with None for no limit; not {pair!r}.")
        low, high = (
            end if limit is None or limit == end else as_number(limit, "limits")
            for limit, end in zip(pair, (-np.inf, np.inf), strict=True)
        )
        if low >= high:
            raise InputError(f"limits must have low < high, not {low:g} and {high:g}.")
        found[markers.names.index(name)] = low, high
    return found


def _apply_limits(
    names: list[Hashable], samples: list[Rows], repeats: list[Any], limits: dict[int, Any]
) -> list[str]:
    """Pool values beyond a detection limit at the limit, in every sample alike."""
    notes = []
    for j, (low, high) in limits.items():
        beyond = 0.0
        for rows, counts in zip(samples, repeats, strict=True):
            column = rows.values[:, j]
            outside = (column <= low) | (column >= high)
            beyond += outside.sum() if counts is None else counts @ outside
            np.clip(column, low, high, out=column)
        which = f" of {names[j]!r}" if len(names) > 1 else ""
        notes.append(f"Pooled {plural(beyond, 'value')}{which} at or beyond the detection limits.")
    return notes


def _unseen_categories(markers: Markers) -> list[str]:
    notes = []
    for j, labels in markers.categories.items():
        column = markers.values[0][:, j]
        known = np.concatenate([values[:, j] for values in markers.values[1:]])
        unseen = np.setdiff1d(column[~np.isnan(column)], known).astype(int)
        if len(unseen):
            names = ", ".join(repr(labels[code]) for code in unseen[:8])
            notes.append(
                f"No reference has the categories {names}{', ...' * (len(unseen) > 8)}; "
                "mixed rows with them are kept, and the category favours no group."
            )
    return notes
