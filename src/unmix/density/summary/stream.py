"""One lazy column of numbers to its `Summary`."""

from __future__ import annotations

from functools import partial

from unmix._checks import InputError, require_finite
from unmix._chunks import Chunk, Stream
from unmix.data.reading import read_sample
from unmix.density.summary.summary import MAX_CELLS, Summary


def summarise(stream: Stream, max_cells: int = MAX_CELLS) -> Summary:
    """Summarise each chunk where it lies, with its weights and counts, and merge the summaries."""
    summary = stream.reduce(partial(_of_chunk, stream.name, max_cells), _merged)
    if not summary.rows:
        raise InputError(f"{stream.name} is empty, or no row counts; pass at least one value.")
    return summary


def _of_chunk(name: str, max_cells: int, chunk: Chunk) -> Summary:
    ((key, column),) = chunk.columns.items()
    try:
        return Summary(
            {key: column} if isinstance(key, str) else column, **chunk.options, max_cells=max_cells
        )
    except InputError:
        require_finite(read_sample(column, name).values, f"{name}, in one of its chunks,")
        raise


def _merged(parts: list[Summary]) -> Summary:
    return parts[0].merge(*parts[1:])
