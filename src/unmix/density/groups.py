"""One density for each group of rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from unmix._checks import InputError, Ints, plural
from unmix._result import Result, printable
from unmix.data.columns import factorise

_LISTED = 20


class Densities(Result, Mapping[Hashable, Any]):
    """The density of each group, by its label, made by ``unmix.kde(x, by=groups)``.

    ``plot()`` overlays a few groups and stacks many; `kind` chooses "overlay" or "ridges".

    Examples
    --------
    >>> import unmix
    >>> found = unmix.kde([1, 2, 4, 11, 12, 14], by=list("aaabbb"), bandwidth=1)
    >>> {group: round(density.mean(), 2) for group, density in found.items()}
    {'a': 2.33, 'b': 12.33}
    """

    def __init__(self, densities: Mapping[Hashable, Any]) -> None:
        self._densities = dict(densities)
        if not self._densities:
            raise InputError("densities is empty; pass at least one, by its label.")

    def __getitem__(self, group: Hashable) -> Any:
        return self._densities[group]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._densities)

    def __len__(self) -> int:
        return len(self._densities)

    @property
    def rows(self) -> dict[Hashable, int]:
        """The rows used, by label."""
        return {label: density.rows for label, density in self.items()}

    def table(self) -> dict[str, Any]:
        """Return the groups' tables one below another, after a column ``group``."""
        return stacked({label: density.table() for label, density in self.items()})

    def __str__(self) -> str:
        shown = [(label, self[label]) for label in list(self)[:_LISTED]]
        lines = [f"{printable(label)}: {' '.join(str(each).splitlines())}" for label, each in shown]
        more = [f"And {len(self) - _LISTED:,} more."] * (len(self) > _LISTED)
        return "\n".join([f"Densities of {plural(len(self), 'group')}.", *lines, *more])


def rows_by_group(by: Any) -> dict[Hashable, Ints]:
    """Return the positions of each group's rows, in their order."""
    codes, labels = factorise(by, "by")
    if missing := int((codes < 0).sum()):
        raise InputError(f"by has no label in {plural(missing, 'row')}; label or remove them.")
    # NumPy sorts integers of 16 bits by counting, which is several times as fast.
    order = (codes.astype(np.uint16) if len(labels) < 2**16 else codes).argsort(kind="stable")
    stops = np.bincount(codes).cumsum().tolist()
    return {k: order[a:b] for k, a, b in zip(labels, [0, *stops], stops, strict=False)}


def stacked(tables: Mapping[Hashable, dict[str, Any]]) -> dict[str, Any]:
    """Put groups' tables one below another, after a column of their labels."""
    names = next(iter(tables.values()))
    labels = [label for label, table in tables.items() for _ in table["density"]]
    columns = {name: np.concatenate([table[name] for table in tables.values()]) for name in names}
    return {"group (label)" if "group" in names else "group": labels} | columns
