"""The largest inputs that are read."""

from __future__ import annotations

from unmix._checks import InputError

# Cells held in memory at once: rows times the columns in use.
CELLS = 100_000_000
COLUMNS = 20_000
GROUPS = 100
# Distinct values of a categorical marker, or of a column of samples, strata or batches.
CATEGORIES = 10_000
FILES = 10_000
WORKBOOK_BYTES = 500_000_000
# The rectangles around all that the sheets hold, which the reader fills in whole.
WORKBOOK_CELLS = 25_000_000
# Input that must be copied before it is scanned: a pipe, gzip, or text that is not plain UTF-8.
COPY_BYTES = 2_000_000_000


def require_within(count: float, limit: int, subject: str, noun: str, way_out: str) -> None:
    """Refuse a count above its limit."""
    if count > limit:
        raise InputError(f"{subject} has more than the limit of {limit:,} {noun}; {way_out}.")
