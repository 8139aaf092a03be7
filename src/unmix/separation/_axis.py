"""How a row finds its place on the line along which two groups are compared."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from unmix._checks import Floats, as_number
from unmix.data.markers import Schema
from unmix.data.times import TimeAxis
from unmix.density.circle import wrap

ONE_NUMBER = Schema((0,))


@dataclass(frozen=True, eq=False)
class Axis:
    """One marker, whose number is its place. With `turn`, the ends of that range are joined."""

    schema: Schema = ONE_NUMBER
    turn: tuple[float, float] | None = None
    is_score: ClassVar[bool] = False

    @property
    def categories(self) -> tuple[Hashable, ...]:
        """The labels of places 0, 1, ..., if the marker is unordered."""
        return () if self.is_score else tuple(self.schema.categories.get(0, ()))

    @property
    def is_marker(self) -> bool:
        """Whether a place is a value that the user would know."""
        return not self.is_score and not self.categories

    @property
    def is_ordered(self) -> bool:
        """Whether one place can be said to lie above another."""
        return not self.categories and self.turn is None

    @property
    def times(self) -> TimeAxis | None:
        """The kind of times that the places stand for, if any."""
        return self.schema.times.get(0) if self.is_marker else None

    def place(self, values: Any) -> Floats:
        """Return each row's place, or NaN if it has none."""
        places = self.schema.encode(values, "values").astype(np.float64)
        places = places[:, 0] if places.shape[1:] == (1,) else places
        if self.categories:
            return np.where(places < len(self.categories), places, np.nan)
        return places if self.turn is None else wrap(places, self.turn)

    def encode(self, value: Any, name: str) -> float:
        """Return one place, such as a cut-off, from the user's terms."""
        return self.schema.encode_one(value, name) if self.times else as_number(value, name)

    def decode(self, places: Any) -> Any:
        """Return places in the user's terms."""
        return self.times.decode(places) if self.times else places

    def write(self, value: Any, digits: int = 5) -> str:
        """Write one value that is in the user's terms."""
        if self.times:
            return self.times.text(float(self.times.encode(value, "value")))
        return f"{value:.{digits}g}"
