"""Shares of several groups from the counts of a test's classes and a confusion matrix."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from scipy.special import gammaln

from unmix._checks import Floats, InputError, Seed, as_numbers, require_finite
from unmix.numerics.sampling import ENOUGH_DRAWS, NOT_CONVERGED, effective_draws, until_converged
from unmix.posterior.priors import beta
from unmix.shares.counts.chains import axes, confusion_chain
from unmix.shares.counts.model import CountModel
from unmix.shares.counts.rates import as_total
from unmix.shares.counts.result import remarks
from unmix.shares.joint import Shares
from unmix.shares.priors import as_concentrations, as_pair_prior

_MOST_GROUPS, _MOST_CELLS = 200, 40_000
_MOST_THINNED_CELLS = 2000  # for more, a chain twenty times as long would take minutes

Names = list[Hashable] | None


def from_confusion(counts: Any, confusion: Any, prior: Any, rng: Seed) -> Shares:
    """Return the joint posterior of the shares.

    Each group's class probabilities have a symmetric Dirichlet prior over the classes that were
    seen. With two classes that is the uniform prior of `Validation`.
    """
    labels, seen, table = _aligned(counts, confusion)
    total = as_total(seen.sum())
    notes = [f"From {total:,} independent tests and {table.sum():,.0f} references."]
    if table.shape == (2, 2):
        index, law = as_pair_prior(prior, labels)
        own, other = table[index] + 1, table[1 - index] + 1
        # The class that points to this group counts as the positive result.
        c = 0 if own[0] / own.sum() >= other[0] / other.sum() else 1
        if own[0] * other[1] == own[1] * other[0]:
            return Shares.from_posterior(
                labels,
                law.law.labelled(prior=law.law),
                index=index,
                notes=[
                    *notes,
                    "The groups' references are alike: the data say nothing; this is the prior.",
                ],
            )
        model = CountModel(law, beta(*own[[c, 1 - c]].tolist()), beta(*other[[1 - c, c]].tolist()))
        posterior = model.fit(float(seen[c]), total).posterior
        return Shares.from_posterior(labels, posterior, index=index, notes=notes + remarks(model))
    alpha = as_concentrations(prior, labels)
    unseen = seen[table.sum(axis=0) == 0].sum()
    if unseen:
        notes.append(
            f"Tests in classes that no reference gave: {unseen:,.0f}. They are counted, but may "
            "belong to a group that is missing."
        )
    used = (seen > 0) | table.any(axis=0)
    if used.sum() < len(labels):
        notes.append("There are more groups than classes, so the shares rest partly on the prior.")
    seen, shapes = seen[used], table[:, used] + _pseudo_count(table[:, used])
    # A fixed order makes the draws independent of the order in which things were given.
    rows = np.array(
        sorted(range(len(labels)), key=lambda k: _key(shapes[k], seen, alpha[k], labels[k]))
    )
    columns = np.lexsort([*shapes[rows], seen])
    draws, converged = _draw(shapes[np.ix_(rows, columns)], seen[columns], alpha[rows], rng)
    notes += [NOT_CONVERGED] * (not converged)
    return Shares.from_draws(labels, draws[:, rows.argsort()], concentrations=alpha, notes=notes)


def _pseudo_count(table: Floats) -> float:
    """Return the concentration, from 2 / classes to 1, under which the table is likeliest.

    One a class would swamp the references of a test with many classes and few errors. Much less
    than one would rule out classes that a spread-out group missed only by chance.
    """
    classes = table.shape[1]
    cells, repeats = np.unique(table, return_counts=True)

    def log_likelihood(a: float) -> float:
        return float(repeats @ (gammaln(cells + a) - gammaln(a))) - math.fsum(
            gammaln(table.sum(axis=1) + classes * a) - gammaln(classes * a)
        )

    return max(np.geomspace(min(2 / classes, 1), 1, 25).tolist(), key=log_likelihood)


def _key(shapes: Floats, seen: Floats, alpha: Any, label: Hashable) -> Any:
    return sorted(zip(seen.tolist(), shapes.tolist(), strict=True)), alpha, str(label)


def _draw(shapes: Floats, counts: Floats, alpha: Floats, seed: Seed) -> tuple[Floats, bool]:
    """Return draws of the shares, and whether they converged. Warm-ups tune the directions."""
    rng = np.random.default_rng(seed)
    if (counts == 0).sum() > 1:
        # Classes that no mixed row fell in matter only through their sum.
        shapes = np.column_stack([shapes[:, counts > 0], shapes[:, counts == 0].sum(axis=1)])
        counts = np.append(counts[counts > 0], 0.0)
    shapes = np.ascontiguousarray(shapes)
    columns = shapes.sum(axis=0)
    most = (counts.sum() + alpha.sum()) / shapes.sum(axis=1)
    w, g = most * alpha / alpha.sum(), shapes.copy()
    for _ in range(30):
        w = (alpha + w * (g @ (counts / (w @ g)))) / g.sum(axis=1)
    # The information in w's expected counts, whose noise comes from both samples.
    scaled = most[:, None] * g / (w @ g) / np.sqrt(1 / (counts + 1) + 1 / columns)
    cov = np.linalg.inv(scaled @ scaled.T + np.eye(len(w)) * 12) * np.outer(most, most)
    sweeps = int(np.clip(4e6 // shapes.size, 2000, 10_000))
    for length in (sweeps // 50, sweeps // 25, sweeps // 10):
        warm = confusion_chain(w, g, axes(cov), shapes, counts, alpha, length, rng)[0]
        # Odd draws of w can be huge when references are few; they must not set the directions.
        warm = warm[warm.sum(axis=1) <= np.quantile(warm.sum(axis=1), 0.95)]
        trust = length / (length + 5 * len(w))
        cov = trust * np.cov(warm.T) + (1 - trust) * cov

    def run(thinning: int) -> Floats:
        chain = confusion_chain(w, g, axes(cov), shapes, counts, alpha, thinning * sweeps, rng)
        return chain[1, ::thinning] / chain[1, ::thinning].sum(axis=1, keepdims=True)

    if shapes.size <= _MOST_THINNED_CELLS:
        return until_converged(run, slice(None))
    draws = run(1)
    return draws, effective_draws(draws) >= ENOUGH_DRAWS


def _aligned(counts: Any, confusion: Any) -> tuple[list[Hashable], Floats, Floats]:
    """Return the groups, the mixed counts, and the validation counts with the same classes."""
    groups, classes, table = _read_table(confusion)
    names, seen = _read_row(counts, "positives")
    if table.ndim != 2 or len(table) < 2:
        raise InputError(
            f"confusion needs a row for each of two or more groups, but has shape {table.shape}."
        )
    if names is not None and classes is None:
        classes = list(range(table.shape[1]))
        if unknown := [name for name in names if name not in classes]:
            raise InputError(
                f"positives counts a class {unknown[0]!r}, but the columns of confusion have no "
                f"names, only places from 0 to {classes[-1]}. Pass confusion as a frame or as "
                "{group: {class: count}}, or the counts as a list in the order of its columns."
            )
    by_place = names is None and classes is not None and isinstance(confusion, Mapping)
    if by_place and any(_read_row(row, "confusion")[0] != classes for row in confusion.values()):
        raise InputError(
            "positives has no names, and the groups of confusion list their classes in "
            "different ways; pass a mapping from class to count."
        )
    if names is not None and classes is not None:
        if not set(names) & set(classes):
            raise InputError(
                f"The counts' classes {names[:5]} match none of confusion's, {classes[:5]}. Its "
                "rows are the true groups and its columns the classes; transpose it if need be."
            )
        table, seen = np.vsplit(
            _stack([*((classes, row) for row in table), (names, seen)])[1], [-1]
        )
        seen = seen[0]
    elif len(seen) != table.shape[1]:
        raise InputError(
            f"There are {len(seen)} counts for the {table.shape[1]} columns of confusion. Its rows "
            "are the true groups and its columns the classes; transpose it if need be."
        )
    if len(table) > _MOST_GROUPS or table.size > _MOST_CELLS:
        raise InputError(
            f"confusion has shape {table.shape}, above the limit of {_MOST_GROUPS} groups or "
            f"{_MOST_CELLS:,} cells; merge groups or rare classes."
        )
    labels = groups or list(range(len(table)))
    for label, row in zip(labels, table, strict=True):
        if not row.any():
            raise InputError(
                f"confusion has no references for group {label!r}; add some or drop it."
            )
    return labels, seen, table


def _as_counts(values: Any, name: str) -> Floats:
    array = as_numbers(values, name).astype(np.float64)
    require_finite(array, name)
    if (array < 0).any() or (array != np.rint(array)).any():
        raise InputError(f"{name} must hold counts, whole numbers of 0 or more; not rates.")
    return array


def _unique(names: Any, name: str) -> list[Hashable]:
    listed = list(names)
    if len(set(listed)) < len(listed):
        raise InputError(f"{name} repeats a label; add up the repeats.")
    return listed


def _read_row(row: Any, name: str) -> tuple[Names, Floats]:
    """Read a mapping, a pandas series, a frame of one row or of labels and counts, or a list."""
    names = None
    if hasattr(row, "columns"):
        if len(row.columns) == 2 and row.columns[1] in ("count", "counts", "len", "n"):
            # As value_counts() of Polars gives it, whatever the type of the labels.
            return _unique(row[row.columns[0]], name), _as_counts(row[row.columns[1]], name)
        labels, columns, table = _read_frame(row, name)
        if 1 not in table.shape:
            raise InputError(f"{name} must hold one count a class, but has shape {table.shape}.")
        names, row = (labels if table.shape[1] == 1 else columns), table.ravel()
    elif hasattr(row, "keys"):
        # The value_counts() of a pandas frame of one column has tuples of one label.
        names = _unique((k[0] if type(k) is tuple and len(k) == 1 else k for k in row.keys()), name)  # noqa: SIM118
        row = list(row.values()) if isinstance(row, Mapping) else row
    values = _as_counts(row, name)
    if values.ndim != 1:
        raise InputError(f"{name} must hold one count a class, but has shape {values.shape}.")
    return names, values


def _read_frame(frame: Any, name: str) -> tuple[Names, Names, Floats]:
    """Take the rows' labels from a first column of text, or else from a pandas index."""
    columns = _unique(frame.columns, name)
    labels = _unique(frame.index, name) if hasattr(frame, "index") else None
    if columns and all(isinstance(cell, str) for cell in frame[columns[0]]):
        labels, columns = _unique(frame[columns[0]], name), columns[1:]
    return labels, columns, _as_counts(frame[columns], name)


def _read_table(confusion: Any) -> tuple[Names, Names, Floats]:
    if hasattr(confusion, "columns"):
        return _read_frame(confusion, "confusion")
    if not isinstance(confusion, Mapping):
        return None, None, _as_counts(confusion, "confusion")
    rows = [_read_row(row, f"confusion[{label!r}]") for label, row in confusion.items()]
    named = [(names, values) for names, values in rows if names is not None]
    if not named:
        return list(confusion), None, _as_counts([values for _, values in rows], "confusion")
    if len(named) < len(rows):
        raise InputError("confusion names the classes of some groups only; name them in all.")
    return list(confusion), *_stack(named)


def _stack(rows: list[tuple[list[Hashable], Floats]]) -> tuple[list[Hashable], Floats]:
    """Put named rows under each other; a class that a row lacks counts 0."""
    place = {name: i for i, name in enumerate(dict.fromkeys(n for names, _ in rows for n in names))}
    table = np.zeros((len(rows), len(place)))
    for out, (names, values) in zip(table, rows, strict=True):
        out[[place[name] for name in names]] = values
    return list(place), table
