"""The difference between two systems that a model judged on many items, and people on a few.

References
----------
Angelopoulos, Duchi and Zrnic (2023), PPI++: efficient prediction-powered inference,
arXiv:2311.01453. It is the regression estimator of two-phase sampling.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, plural, require_finite, require_same_index
from unmix.data.reading import read_sample
from unmix.posterior import Posterior

LEAST_LABELS = 10
# A few labels may by chance show few of the judge's errors, or only those of one sign. These are
# in squared steps of the rating scale; benchmarks/paired.py falls under 93% without them.
_LEAST_ERRORS = 2.0
_ONE_SIDED_ERRORS = 7.0
_MANY_ERRORS = 6.0  # beyond which the allowance for one-sided errors fades


def paired_difference(judged: Any, human: Any) -> Posterior:
    """Estimate how much better people would rate one system than another on the same items.

    The judge's bias, even towards one system, does not enter: it is measured on the labelled
    items, which must be a random subset. A judge that knows nothing costs next to nothing.

    Parameters
    ----------
    judged : (array_like, array_like)
        The judge's verdict, probability or rating of the first and the second system, on every
        item.
    human : (array_like, array_like)
        People's labels of the same items, such as 1 for a pass and 0 for a fail. An item without
        labels has NaN or None in both.

    Returns
    -------
    Posterior
        Of the first system's mean label less the second's, in the population of items. It is
        normal; ``sf(0)`` is the probability that the first is the better.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> rng = np.random.default_rng(0)
    >>> passed = rng.random((2, 5000)) < [[0.8], [0.6]]
    >>> judged = passed ^ (rng.random((2, 5000)) < 0.1)
    >>> human = np.where(np.arange(5000) < 300, passed, np.nan)
    >>> low, high = unmix.paired_difference(judged, human).hpd(0.95)
    >>> 0.1 < low < 0.2 < high < 0.3
    True
    """
    columns = _columns(judged, "judged") | _columns(human, "human")
    require_same_index(columns)
    verdicts, labels = np.split(_as_table(columns), 2)
    require_finite(verdicts, "judged")
    known = ~np.isnan(labels)
    if halves := int((known[0] != known[1]).sum()):
        raise InputError(
            f"human has {plural(halves, 'item')} with a label for only one system; label both, "
            "or set both to NaN."
        )
    labels, count = labels[:, known[0]], int(known[0].sum())
    require_finite(labels, "human")
    if count < LEAST_LABELS:
        raise InputError(
            f"human labels {plural(count, 'item')}; at least {LEAST_LABELS} are needed."
        )

    scale = np.unique(labels)
    step = float(np.diff(scale).min()) if len(scale) > 1 else 1.0
    mean, deviation = _regress(labels[0] - labels[1], verdicts[0] - verdicts[1], known[0], step)
    passes = bool(scale[0] >= 0 and scale[-1] <= 1)
    reach = mean - 10 * deviation, mean + 10 * deviation
    law = Posterior.from_log_density(
        lambda x: -0.5 * ((x - mean) / deviation) ** 2,
        support=(max(reach[0], min(mean, 0) - 1), min(reach[1], max(mean, 0) + 1))
        if passes
        else reach,
        peaks=[(mean, deviation)],
    )
    note = (
        f"From {plural(verdicts.shape[1], 'judged item')}, of which {count:,} have human labels "
        "and are taken to be a random subset."
    )
    return law.labelled("first system less second", notes=[note], is_fraction=passes)


def _columns(pair: Any, name: str) -> dict[str, Any]:
    if not isinstance(pair, list | tuple | np.ndarray) or len(pair) != 2:
        raise InputError(f"{name} must be a pair of columns: the first system's and the second's.")
    return {f"{name}[{place}]": column for place, column in enumerate(pair)}


def _as_table(columns: dict[str, Any]) -> Floats:
    read = [read_sample(column, name).values for name, column in columns.items()]
    if len({values.shape for values in read}) > 1 or read[0].ndim != 1:
        shapes = ", ".join(f"{name} {v.shape}" for name, v in zip(columns, read, strict=True))
        raise InputError(
            f"judged and human must each have one value an item, with NaN where there is no label; "
            f"the shapes are {shapes}."
        )
    return np.array(read, dtype=np.float64)


def _regress(gaps: Floats, judged: Floats, known: Any, step: float) -> tuple[float, float]:
    """Return the estimate of the mean of `gaps`, which are seen where `known`, and its error."""
    count, seen = len(gaps), judged[known] - judged[known].mean()
    slope = max(seen @ gaps / (seen @ seen), 0) if np.ptp(seen) else 0.0
    residuals = (gaps - gaps.mean() - slope * seen) / step
    errors = residuals @ residuals
    lean = (residuals**3).sum() / (errors + 1)
    errors += _ONE_SIDED_ERRORS * lean**2 / (1 + (errors / _MANY_ERRORS) ** 2)
    variance = max(errors, _LEAST_ERRORS) * step**2 / (count - 1) / count
    variance += slope**2 * judged.var() / len(judged)
    return float(gaps.mean() + slope * (judged.mean() - judged[known].mean())), float(variance**0.5)
