"""Read samples in memory: markers as numbers, options as columns beside them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unmix._checks import InputError, Ints, as_weights
from unmix.data.columns import NamedColumns
from unmix.data.design import DesignColumns, options_of, sort_keys, split_designs, take_design
from unmix.data.markers import Schema, match_markers, require_usable
from unmix.data.precision import at_precision, common_precision
from unmix.data.sample import Reduced, Sample


class Measurements(NamedTuple):
    """One sample as numbers. Its arrays may be the caller's own: neither change nor keep them."""

    values: NDArray[Any]  # real, of shape (rows,) for one marker and otherwise (rows, markers)
    schema: Schema
    design: DesignColumns
    name: str
    origin: Ints | slice = slice(None)  # the given row behind each, if rounding has split some

    @property
    def weights(self) -> Any:
        """The weights, or None."""
        return self.design.get("weights")

    @property
    def counts(self) -> Any:
        """How often each row occurs, or None."""
        return self.design.get("counts")

    @property
    def matrix(self) -> NDArray[Any]:
        """The values, of shape (rows, markers) even for one marker."""
        return self.values[:, None] if self.values.ndim == 1 else self.values

    @property
    def notes(self) -> list[str]:
        """What was done to the values that a user should know."""
        return self.schema.rounding_notes()

    def only(self, *options: str) -> Measurements:
        """Refuse any option but these, since ignoring it would give a wrong answer."""
        for key in self.design:
            if key not in options:
                raise InputError(
                    f"{self.name} has {key}, which cannot be allowed for here; only "
                    f"{' and '.join(options)} can. Leave it out."
                )
        return self


def read_sample(data: Any, name: str, *, empty: bool = False, **options: Any) -> Measurements:
    """Read one sample of numbers or times. Neither its values nor its weights are checked.

    Each option is None, a column or the name of one, and overrides that of a `Sample`.
    """
    given = {key: value for key, value in options.items() if value is not None}
    plain = type(data) is np.ndarray and data.dtype.kind in "fiu" and data.size
    if plain and (data.ndim == 1 or (data.ndim == 2 and data.shape[1] > 1)):
        beside = (len(data),)
        if not given or all(type(c) is np.ndarray and c.shape == beside for c in given.values()):
            return Measurements(data, _unnamed(data.size // len(data)), given, name)
    if isinstance(data, Sample):
        data, given = data.values, options_of(data) | given
    tables, (design,) = split_designs([NamedColumns.of(data, name, empty=empty)], [given])
    schema, (values,) = match_markers(tables, False, repeated="counts" in design)
    return _measurements(values, _titled(schema, [data]), design, name)


def read_samples(
    samples: Sequence[Any],
    names: Sequence[str],
    *,
    categorical: Any = None,
    empty: bool = False,
) -> list[Measurements]:
    """Read samples of the same markers, with one schema and checked values, weights and counts.

    They are brought to one precision. With `empty`, all but the first may have no rows.
    With several markers, values may be NaN.
    """
    given = [each if isinstance(each, Sample) else Sample(each) for each in samples]
    tables = [
        NamedColumns.of(sample.values, name, empty=empty and place > 0)
        for place, (sample, name) in enumerate(zip(given, names, strict=True))
    ]
    tables, designs = split_designs(tables, list(map(options_of, given)))
    repeated = any("counts" in design for design in designs)
    schema, values = match_markers(tables, categorical or None, repeated=repeated)
    for sample, rows, design, name in zip(given, values, designs, names, strict=True):
        require_usable(rows, schema, name)
        for key in {"weights", "counts"} & design.keys():
            whole = key == "counts" and not (isinstance(sample, Reduced) and sample.is_uneven)
            design[key] = as_weights(design[key], len(rows), f"{key} of {name}", whole=whole)
    schema = _titled(schema, [sample.values for sample in given])
    numeric = [j for j in range(len(schema.names)) if j not in schema.categories]
    if found := common_precision(values, list(map(_counted, designs)), numeric):
        schema = replace(schema, precisions=found)
    read = []
    for place, (rows, design, name) in enumerate(zip(values, designs, names, strict=True)):
        origin: Ints | slice = slice(None)
        if schema.precisions:
            rows, counts, origin = at_precision(
                schema.precisions, place, rows, design.get("counts"), sort_keys(design)
            )
            design = take_design(design, origin) | ({} if counts is None else {"counts": counts})
        read.append(_measurements(rows, schema, design, name, origin))
    return read


def _counted(design: Mapping[str, Any]) -> Any:
    """Return how many rows that count each row stands for, or None if it is always one."""
    if "weights" not in design or design["weights"].all():
        return design.get("counts")
    return design.get("counts", 1.0) * (design["weights"] > 0)


def _measurements(
    values: NDArray[Any],
    schema: Schema,
    design: DesignColumns,
    name: str,
    origin: Any = slice(None),
) -> Measurements:
    return Measurements(
        values[:, 0] if values.shape[1] == 1 else values, schema, design, name, origin
    )


def _titled(schema: Schema, samples: list[Any]) -> Schema:
    """Call a lone marker by the name that all of its Series have."""
    if schema.named or len(schema.names) > 1:
        return schema
    title, *others = {getattr(sample, "name", None) for sample in samples}
    return replace(schema, names=(title,)) if title and not others else schema


@cache
def _unnamed(markers: int) -> Schema:
    return Schema(tuple(range(markers)))
