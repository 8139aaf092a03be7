"""Rows that only a classifier can read: text, frames for a pipeline, and sparse or wide matrices.

They are never coded or made dense. A cross-fitted classifier turns them into columns of
probabilities, which then stand in for the markers.
"""

from __future__ import annotations

import zlib
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints, as_array, plural, require_finite
from unmix._chunks import is_lazy, is_summary
from unmix._terms import item
from unmix.data.columns import MOST_MARKERS, NamedColumns, named_columns
from unmix.data.design import DesignColumns, cluster_codes, options_of, split_designs
from unmix.data.markers import Schema
from unmix.data.sample import SPLITS, Sample
from unmix.scores.classifier import Classifier, check_classifier
from unmix.scores.folds import CrossFitted
from unmix.scores.reading import softmax
from unmix.scores.stacking import Stack
from unmix.scores.training import Training

# scikit-learn's modules whose transformers need numbers, for which categories are coded first.
_NUMERIC_STEPS = tuple(
    f"sklearn.{name}"
    for name in ("preprocessing._data", "preprocessing._poly", "decomposition", "feature_selection")
)
_RIDGE = 0.25  # of the default logistic regression, on rows of mean squared length 1
_BLOCK = 2**22  # values
_SENTENCE_WORDS = 3
_MOST_PHRASES = 200  # that can pass for categories
_LEAST_PHRASES = 10


def refuse_free_text(schema: Schema, rows: float, way_out: str) -> None:
    """Refuse a marker whose categories are sentences, too many or too seldom repeated to count."""
    for j, labels in schema.categories.items():
        if len(labels) < _LEAST_PHRASES or len(labels) <= min(rows / 2, _MOST_PHRASES):
            continue
        some = [str(label) for label in labels[:: len(labels) // 100 + 1]]
        # Some scripts put no spaces between words.
        words = [max(len(text.split()), len(text.encode()) // 12) for text in some]
        if np.median(words) >= _SENTENCE_WORDS:
            which = f"The marker {schema.names[j]!r}" if schema.named else "The marker"
            raise InputError(f"{which} holds free text, such as {some[0][:40]!r}. {way_out}")


def needs_classifier(data: Any, classifier: Any) -> bool:
    """Tell whether a sample is too wide to be markers, or is for a pipeline that codes it."""
    shape: Any = getattr(data, "shape", ())
    if is_summary(data) or is_lazy(data):
        return False
    if _is_sparse(data) or (len(shape) == 2 and shape[1] > MOST_MARKERS):
        return True
    first = getattr(classifier, "estimator", classifier)  # within a search or a calibration
    if not hasattr(first, "steps"):
        return False
    if isinstance(data, np.ndarray) and data.dtype.kind in "fiub" and not np.isnan(data).any():
        return False  # as markers, these reach it unchanged
    while hasattr(first, "steps"):
        steps = [step for _, step in first.steps]
        first = next(s for s in steps if not type(s).__module__.startswith("sklearn.impute"))
    return not type(first).__module__.startswith(_NUMERIC_STEPS)


def _is_sparse(data: Any) -> bool:
    return hasattr(data, "tocsr")


class ClassifierScores:
    """Turns samples into the probabilities of a classifier that is cross-fitted to the references.

    Attributes
    ----------
    mixed : Sample
        With probabilities for its values, and columns for its options.
    references : dict
        Likewise, with each row read by a fit that did not see it.
    """

    def __init__(
        self, mixed: Sample, references: Mapping[Hashable, Sample], classifier: Any, *, subset: bool
    ) -> None:
        """`subset` says that the references share the mixed rows' strata and segments."""
        given = [label for label, sample in references.items() if sample.values is not None]
        names = ["mixed", *(item("references", label) for label in given)]
        samples = [mixed, *(references[label] for label in given)]
        data = [_checked(sample.values, name) for sample, name in zip(samples, names, strict=True)]
        tables, designs = split_designs(
            list(map(_table, data, names)), list(map(options_of, samples))
        )
        for sample, design in zip(samples[1:], designs[1:], strict=True):
            for key in () if subset else (design.keys() - options_of(sample).keys()) & set(SPLITS):
                del design[key]
        self._columns = list(tables[0].columns) if tables[0].named else None
        self._like = _take(data[0], np.arange(0))
        data = list(map(self._matched, data, names))
        # The user's order of the groups must not reach the classifier.
        filled = [i for i in range(1, len(data)) if data[i].shape[0]]
        filled.sort(key=lambda i: str(given[i - 1]))
        if len(filled) < 2:
            raise InputError(
                "references must have rows of two groups or more to fit a classifier to."
            )
        self._labels = [given[i - 1] for i in filled]
        train = _training([designs[i] for i in filled], [data[i].shape[0] for i in filled])
        pooled = _joined([data[i] for i in filled])
        keys = _Projection(pooled) if _is_numeric(pooled) else _checksums
        if classifier is None:
            classifier = _logistic_regression(pooled)
            for rows, name in zip(data, names, strict=True):
                require_finite(rows.data if _is_sparse(rows) else np.asarray(rows), name)
        else:
            check_classifier(classifier)
        fits = CrossFitted(partial(Classifier, classifier), pooled, train, _take, keys)
        self._stack = Stack(fits, train)
        held_out = dict(zip(filled, (self._stack.held_out[s] for s in train.spans), strict=True))
        held_out[0] = self._stack(data[0])
        none = np.empty((0, len(filled)))
        scored = [
            Sample(self._named(held_out.get(i, none)), **_as_options(design))
            for i, design in enumerate(designs)
        ]
        self.mixed, self.references = (
            scored[0],
            {**references, **dict(zip(given, scored[1:], strict=True))},
        )

    def __call__(self, rows: Any) -> dict[str, Floats]:
        """Return the columns of probabilities for new rows."""
        return self._named(self._stack(self._matched(_checked(rows, "rows"), "rows")))

    def _named(self, logits: Floats) -> dict[str, Floats]:
        chances = softmax(logits).T
        kept = slice(1, None) if len(chances) == 2 else slice(None)
        return {
            f"P({label!r})": p for label, p in zip(self._labels[kept], chances[kept], strict=True)
        }

    def _matched(self, data: Any, name: str) -> Any:
        """Return a sample with the mixed sample's markers, in their order."""
        if not data.shape[0]:
            return data
        if _kind(data) != _kind(self._like):
            raise InputError(
                f"{name} is {_kind(data)} but mixed is {_kind(self._like)}; pass the same kind."
            )
        if self._columns is not None:
            if lacking := [key for key in self._columns if key not in data.columns]:
                raise InputError(f"{name} has no column {lacking[0]!r}, which mixed has.")
            return data[self._columns]
        if data.shape[1:] != self._like.shape[1:]:
            raise InputError(
                f"{name} has shape {data.shape}, but mixed has "
                f"{plural(np.prod(self._like.shape[1:]), 'column')}; pass the same for both."
            )
        return data


def _checked(data: Any, name: str) -> Any:
    """Return a sparse matrix by rows, a pandas or Polars frame, or an array."""
    if _is_sparse(data):
        return data.tocsr()
    if hasattr(data, "ppf") or is_summary(data) or is_lazy(data):
        raise InputError(f"{name} must be rows in memory, for the classifier to read.")
    if (columns := named_columns(data, name)) is None:
        array = as_array(data, name)
        if array.ndim == 0:
            raise InputError(f"{name} must hold one item a row; put a single one in a list.")
        return array
    if hasattr(data, "iloc") or hasattr(data, "get_column"):
        return data
    import polars as pl

    return pl.DataFrame({str(key): list(column) for key, column in columns.items()})


def _kind(data: Any) -> str:
    if _is_sparse(data):
        return "a sparse matrix"
    if isinstance(data, np.ndarray):
        return "an array"
    return "a pandas frame" if hasattr(data, "iloc") else "a Polars frame"


def _table(data: Any, name: str) -> NamedColumns:
    """Return the columns that options may name or, without names, one of the right length."""
    if hasattr(data, "columns"):
        return NamedColumns.of(data, name, empty=name != "mixed")
    return NamedColumns.of(np.broadcast_to(0.0, data.shape[0]), name, empty=name != "mixed")


def _as_options(design: DesignColumns) -> dict[str, Any]:
    return {
        key: each.columns if isinstance(each, NamedColumns) else each
        for key, each in design.items()
    }


def _training(designs: list[DesignColumns], sizes: list[int]) -> Training:
    """Return the references' groups and clusters. A classifier is fitted without weights."""
    group = np.arange(len(sizes)).repeat(sizes)
    share = 1 / np.array(sizes)[group]
    train = Training(group, share, share)
    units = [design.get("clusters", design.get("individuals")) for design in designs]
    if all(unit is None for unit in units):
        return train
    codes = np.concatenate(
        [
            np.full(size, -1) if unit is None else cluster_codes([unit], ["clusters"])[0][0]
            for unit, size in zip(units, sizes, strict=True)
        ]
    )
    codes = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
    return replace(train, cluster=codes * len(sizes) + group)


def _take(data: Any, places: Ints) -> Any:
    return getattr(data, "iloc", data)[places]


def _joined(parts: list[Any]) -> Any:
    if _is_sparse(parts[0]):
        from scipy import sparse

        return sparse.vstack(parts, format="csr")
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    if hasattr(parts[0], "iloc"):
        import pandas as pd

        return pd.concat(parts, ignore_index=True)
    import polars as pl

    return pl.concat(parts, how="vertical_relaxed")


def _is_numeric(data: Any) -> bool:
    if hasattr(data, "columns"):
        return data.shape[1] > MOST_MARKERS and np.asarray(data[:1]).dtype.kind in "fiub"
    return data.ndim == 2 and data.dtype.kind in "fiub"


def _blocks(data: Any) -> list[Any]:
    """Return a sparse matrix whole, or slices of a dense one, which `_floats` can afford."""
    step = data.shape[0] if _is_sparse(data) else _BLOCK // data.shape[1] + 1
    return [data[start : start + step] for start in range(0, data.shape[0], max(step, 1))]


def _floats(block: Any) -> Any:
    if _is_sparse(block):
        from scipy import sparse

        return sparse.csr_array(block, dtype=np.float64)
    return np.nan_to_num(np.asarray(block, dtype=np.float64), posinf=0, neginf=0)


class _Projection:
    """Keys of numeric rows: their place along a direction that no order of the columns changes."""

    def __init__(self, references: Any) -> None:
        sums = np.zeros((2, references.shape[1]))
        for block in map(_floats, _blocks(references)):
            sums += [block.sum(axis=0), (block * block).sum(axis=0)]
        size = np.sqrt(np.where(sums[1] > 0, sums[1], np.inf))
        self._direction = np.cos(997 * sums[0] / size) / size * references.shape[0] ** 0.5

    def __call__(self, data: Any) -> Floats:
        keys = [_floats(block) @ self._direction for block in _blocks(data)]
        return np.concatenate([np.empty(0), *keys]).round(8)


def _checksums(data: Any) -> Floats:
    """Return keys of any rows: the sum of their items' checksums."""
    columns = named_columns(data, "rows")
    total = np.zeros(data.shape[0])
    for column in data.reshape(len(data), -1).T if columns is None else columns.values():
        items = np.asarray(column, dtype=object).tolist()
        total += [zlib.crc32(str(each).encode(errors="replace")) for each in items]
    return total / 2**32


def _logistic_regression(references: Any) -> Any:
    """Return the default for sparse or wide rows, penalised alike whatever their unit."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer, StandardScaler

    if not _is_numeric(references):
        raise InputError(
            f"references has over {MOST_MARKERS} columns, not all of numbers; pass as classifier a "
            "scikit-learn pipeline that codes them."
        )
    sparse = _is_sparse(references)
    # Standardising would make a sparse matrix dense, and give rare columns the most weight.
    scaler, length = (Normalizer(), 1) if sparse else (StandardScaler(), references.shape[1])
    return make_pipeline(scaler, LogisticRegression(C=1 / (_RIDGE * length), max_iter=1000))
