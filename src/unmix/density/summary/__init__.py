"""The data as the engine reads them: rows in memory, cells of moments, and `Summary`."""

from unmix.density.summary.stream import summarise
from unmix.density.summary.summary import (
    FEWEST_CELLS,
    MAX_CELLS,
    StandIns,
    Summarised,
    Summary,
    clipped,
    stand_ins,
)

__all__ = [
    "FEWEST_CELLS",
    "MAX_CELLS",
    "StandIns",
    "Summarised",
    "Summary",
    "clipped",
    "stand_ins",
    "summarise",
]
