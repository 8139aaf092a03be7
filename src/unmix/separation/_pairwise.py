"""Every pair of several groups."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from unmix._checks import Floats
from unmix._result import Result, printable
from unmix.separation._comparison import Comparison


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Result, Mapping[tuple[Hashable, Hashable], Comparison]):
    """A mapping from each pair of labels to its `Comparison`, made by `unmix.compare`.

    Each pair is listed once, in the order of the groups, and can be looked up in either order.

    Attributes
    ----------
    labels : tuple
        The groups, in the order of the rows and columns of `overlaps`.

    Examples
    --------
    >>> import unmix
    >>> from scipy.stats import norm
    >>> pairs = unmix.compare({"x": norm(0), "y": norm(1), "z": norm(3)})
    >>> round(pairs["z", "y"].overlap, 4)
    0.3173
    >>> pairs.overlaps.round(2)
    array([[1.  , 0.62, 0.13],
           [0.62, 1.  , 0.32],
           [0.13, 0.32, 1.  ]])
    """

    labels: tuple[Hashable, ...]
    _pairs: dict[tuple[Hashable, Hashable], Comparison]

    def __getitem__(self, labels: tuple[Hashable, Hashable]) -> Comparison:
        if labels in self._pairs:
            return self._pairs[labels]
        if isinstance(labels, tuple) and labels[::-1] in self._pairs:
            return self._pairs[labels[::-1]].swapped()
        raise KeyError(labels)

    def __iter__(self) -> Iterator[tuple[Hashable, Hashable]]:
        return iter(self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    @property
    def rows(self) -> dict[Hashable, int]:
        """The rows used, by label. A known distribution has no entry."""
        return {label: count for pair in self.values() for label, count in pair.rows.items()}

    @property
    def overlap(self) -> float:
        """The overlap of the two groups that overlap most."""
        return max(pair.overlap for pair in self.values())

    @property
    def overlaps(self) -> Floats:
        """The symmetric matrix of overlaps."""
        matrix = np.zeros((len(self.labels),) * 2)
        matrix[np.triu_indices_from(matrix, 1)] = [pair.overlap for pair in self.values()]
        return matrix + matrix.T + np.eye(len(matrix))

    def table(self, level: float = 0.95) -> dict[str, Any]:
        """Return a row for each pair."""
        rows = [pair.table(level) for pair in self.values()]
        return {name: [row[name][0] for row in rows] for name in rows[0]}

    def __str__(self) -> str:
        return self.summary()

    def summary(self, level: float = 0.95) -> str:
        """Write the overlaps in words, with intervals of this level."""
        if len(self) == 1:
            return next(iter(self.values())).summary(level)
        lines = [
            f"{printable(pair.labels[0])} and {printable(pair.labels[1])}: {pair.describe(level)}"
            for pair in sorted(self.values(), key=lambda pair: -pair.overlap)
        ]
        return "\n".join(["Overlap of each pair, from the hardest to tell apart:", *lines])
