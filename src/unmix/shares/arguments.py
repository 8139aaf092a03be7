"""Check the arguments of `estimate` that name its groups and say how they may drift."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from unmix._checks import InputError, as_number, plural
from unmix._chunks import is_summary
from unmix.data.dataset import MOST_GROUPS
from unmix.data.sample import Known, Sample
from unmix.shares import constants

_QUANTILES = 1 << 15  # that stand for a known distribution wherever rows are needed
_DRIFTS = (1e-6, 10.0)  # below these drift is none, and above them it leaves nothing to learn


def as_drift(drift: float | str, may_drift: bool) -> float:
    """Return the typical shift of a group, in its standard deviations; 0 for none."""
    if isinstance(drift, str) and drift.lower() == "usual":
        return constants.USUAL_DRIFT * may_drift
    if isinstance(drift, str | bool) or not 0 <= (size := as_number(drift, "drift")) <= _DRIFTS[1]:
        raise InputError(
            f"drift must be 'usual', or a group's typical shift from 0 to {_DRIFTS[1]:g} standard "
            f"deviations; not {drift!r}."
        )
    if size and not may_drift:
        raise InputError(
            "drift applies to references that were sampled group by group; known distributions, "
            "labelled subsets and groups without references do not drift, so leave it out."
        )
    return size * (size >= _DRIFTS[0])


def group_labels(references: Any) -> list[Hashable]:
    """Return the groups' labels, in the user's order."""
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


def is_known(reference: Any, label: Hashable) -> bool:
    """Tell whether a reference is a distribution, and so known exactly."""
    if hasattr(reference, "bandwidth") and not is_summary(reference):
        raise InputError(
            f"references[{label!r}] is a kernel estimate, whose own error could not be counted; "
            "pass the rows instead."
        )
    return any(callable(getattr(reference, name, None)) for name in ("ppf", "icdf"))


def as_sample(rows: Any, known: bool = False) -> Sample:
    """Return rows as a `Sample`, and a `known` distribution as its quantiles."""
    if known:
        quantiles = (getattr(rows, "ppf", None) or rows.icdf)(
            (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        )
        return Known(quantiles, counts=np.full(_QUANTILES, 1e8))
    return rows if isinstance(rows, Sample) else Sample(rows)


def as_categorical(categorical: Any) -> bool | list[Hashable]:
    """Return whether all markers are declared categorical, or else those that are."""
    if categorical is None or isinstance(categorical, bool | np.bool_):
        return bool(categorical)
    several = isinstance(categorical, Iterable) and not isinstance(categorical, str)
    return list(categorical) if several else [categorical]
