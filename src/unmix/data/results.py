"""The results of a yes-or-no test."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError
from unmix.data.columns import factorise

RESULTS = ["negative", "positive"]  # the categories of a marker that holds results
_YES = ("1", "1.0", "positive", "pos", "+", "yes", "y", "true", "t", "detected", "reactive")
_NO = ("0", "0.0", "negative", "neg", "-", "no", "n", "false", "f", "not detected", "non-reactive")
_MEANINGS = dict.fromkeys(_YES, 1.0) | dict.fromkeys((*_NO, "nonreactive"), 0.0)


def as_results(values: Any, name: str) -> Floats:
    """Return 1 for each positive result, 0 for each negative one and NaN where there is none."""
    codes, labels = factorise(values, name)
    return np.append(meanings(labels, name), np.nan)[codes]


def meanings(labels: Sequence[Any], name: str) -> Floats:
    """Return 1 or 0 for each label: a number, a truth value, or a word such as pos or no."""
    words = [str(label).strip().lower() for label in labels]
    for label, word in zip(labels, words, strict=True):
        if word not in _MEANINGS:
            shown = label[:40] if isinstance(label, str) else label
            raise InputError(
                f"{name} must hold yes-or-no results, such as 1 and 0 or positive and negative, "
                f"but holds {shown!r}. Recode it, or leave its rows out."
            )
    return np.array([_MEANINGS[word] for word in words])
