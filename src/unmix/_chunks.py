"""Data that are not in memory, as aligned chunks of rows.

Dask collections, Polars lazy frames and long memory-mapped arrays all become a `Stream`. Neither
library is imported until one of its objects is seen.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from unmix._checks import InputError, require_same_index

Part = TypeVar("Part")

CHUNK_VALUES = 2**21
MAPPED_VALUES = 2**22  # a memory-mapped array up to this size is read like any other
MOST_LOADED = 100_000_000  # values of lazy input that are loaded for work that cannot stream
_FAN_IN = 8


def _is_dask(data: Any) -> bool:
    return hasattr(type(data), "to_delayed")


def _is_polars(data: Any) -> bool:
    return hasattr(type(data), "collect_batches")


def is_summary(data: Any) -> bool:
    """Tell a `Summary` without importing the density engine."""
    return hasattr(type(data), "representatives")


def is_lazy(data: Any) -> bool:
    """Tell whether data, or any column in a mapping of them, must be read chunk by chunk."""
    if isinstance(data, np.ndarray):
        return isinstance(data, np.memmap) and data.size > MAPPED_VALUES
    if isinstance(data, dict):
        return any(map(is_lazy, data.values()))
    return _is_dask(data) or _is_polars(data)


class Chunk(NamedTuple):
    """Some rows in memory: their markers by name or place, and their options, such as weights."""

    columns: dict[Hashable, Any]
    options: dict[str, Any]
    number: int

    @property
    def rows(self) -> int:
        """How many there are."""
        return len(next(iter(self.columns.values())))

    def take(self, places: Any) -> Chunk:
        """Return a copy of some rows, as NumPy arrays."""
        columns = {key: np.asarray(each)[places] for key, each in self.columns.items()}
        options = {key: np.asarray(each)[places] for key, each in self.options.items()}
        return Chunk(columns, options, self.number)


def join(chunks: Sequence[Chunk]) -> Chunk:
    """Stack chunks, as NumPy arrays."""
    first, chunks = chunks[0], [chunk for chunk in chunks if chunk.rows] or chunks
    columns = {key: np.concatenate([c.columns[key] for c in chunks]) for key in first.columns}
    options = {key: np.concatenate([c.options[key] for c in chunks]) for key in first.options}
    return Chunk(columns, options, first.number)


class _Layout(NamedTuple):
    """For each marker and option, its source and its column there; None for a source's only one."""

    name: str
    columns: dict[Hashable, tuple[int, Any]]
    options: dict[str, tuple[int, Any]]

    def chunk(self, number: int, pieces: Sequence[Any]) -> Chunk:
        for key, (source, _) in (self.columns | self.options).items():
            if len(pieces[source]) != len(pieces[0]):
                raise self.uneven(key)
        if len(pieces) > 1:
            require_same_index(self.titled(pieces))

        def column(source: int, key: Any) -> Any:
            piece = pieces[source]
            if np.ndim(piece) == 1:
                return piece
            if hasattr(piece, "columns"):
                return piece[piece.columns[0] if key is None else key]
            return piece[:, key or 0]

        columns = {key: column(*place) for key, place in self.columns.items()}
        return Chunk(columns, {key: column(*place) for key, place in self.options.items()}, number)

    def titled(self, sources: Sequence[Any]) -> dict[str, Any]:
        """Return the sources, or pieces of them, by what messages call them."""
        markers = {f"column {k!r} of {self.name}": sources[i] for k, (i, _) in self.columns.items()}
        return markers | {key: sources[i] for key, (i, _) in self.options.items()}

    def uneven(self, key: Hashable) -> InputError:
        return InputError(
            f"{key} does not line up with {self.name}; pass one entry a row, in the same "
            "partitions, or put it in the same frame and pass the name of its column."
        )


class Stream:
    """Lazy data with options that hold one entry a row, or name a column. None means no option.

    Attributes
    ----------
    name : str
        What messages call the data.
    named : bool
        Whether the markers have names, and not only places.
    types : dict
        The name of each marker's type, in lower case.
    """

    def __init__(self, data: Any, name: str, options: Mapping[str, Any]) -> None:
        self.name = name
        places: dict[Hashable, tuple[int, Any]]
        if isinstance(data, Mapping):
            self._sources = [_source(column, name, single=True) for column in data.values()]
            self.named, places = True, {key: (i, None) for i, key in enumerate(data)}
            types = {key: _types(self._sources[i]).popitem()[1] for key, (i, _) in places.items()}
        else:
            self._sources = [_source(data, name)]
            self.named, types = _is_polars(data) or hasattr(type(data), "columns"), _types(data)
            places = {key: (0, key) for key in types}
        found = {}
        for option, given in options.items():
            if isinstance(given, str):
                if given not in places:
                    raise InputError(
                        f"{option} names the column {given!r}, which {name} does not have."
                    )
                found[option] = places[given]
                types.pop(given, None)
            elif given is not None:
                found[option] = len(self._sources), None
                self._sources.append(_source(given, option, single=True))
        if not types:
            raise InputError(f"{name} has no column of values; pass at least one.")
        self.types, self.options = types, tuple(found)
        self._layout = _Layout(name, {key: places[key] for key in types}, found)
        in_memory = [None if is_lazy(source) else source for source in self._sources]
        require_same_index(self._layout.titled(in_memory))

    @property
    def categorical(self) -> list[Hashable]:
        """The markers whose type is made for categories."""
        return [key for key, kind in self.types.items() if kind.startswith(("categor", "enum"))]

    @property
    def is_one_number(self) -> bool:
        """Whether there is one marker, of a numeric type."""
        numeric = ("float", "double", "int", "uint", "bool", "decimal")
        return len(self.types) == 1 and next(iter(self.types.values())).startswith(numeric)

    def reduce(self, work: Callable[[Chunk], Part], merge: Callable[[list[Part]], Part]) -> Part:
        """Merge the results of `work` on each chunk, in an order that only the chunks decide.

        With Dask this is a tree on the current scheduler, so both functions must pickle.
        """
        if not any(map(_is_dask, self._sources)):
            parts: list[Part] = []
            for chunk in self._chunks():
                parts = [merge([*parts, work(chunk)])]
            if not parts:
                raise InputError(f"{self.name} is empty; pass at least one row.")
            return parts[0]
        from dask import config, delayed, optimize

        leaf = delayed(partial(_on_chunk, work, self._layout), traverse=False)
        node = delayed(merge, traverse=False)
        level = [leaf(i, *pieces) for i, pieces in enumerate(zip(*self._blocks(), strict=True))]
        while len(level) > 1:
            level = [node(level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        # Making a chunk and reducing it become one task, so that no scheduler moves the rows.
        with config.set({"optimization.fuse.delayed": True}):
            (root,) = optimize(level[0])
        return root.compute()

    @property
    def _most_rows(self) -> int:
        return MOST_LOADED // (len(self.types) + len(self.options))

    def fits(self) -> bool:
        """Tell whether the rows are few enough to load."""
        return _length(self._sources[0], self._most_rows) <= self._most_rows

    def load(self, cause: str) -> tuple[Any, dict[str, Any]]:
        """Return the values and the options in memory. `cause` says what needs them there."""
        if not self.fits():
            raise InputError(
                f"{self.name} has over {self._most_rows:,} rows, too many to load, and {cause} "
                "cannot be streamed; pass a random sample of the rows."
            )
        whole = join(self.reduce(_listed, _chained))
        return self.values(whole), whole.options

    def values(self, chunk: Chunk) -> Any:
        """Return the markers of some rows as a mapping if they have names, or else as an array."""
        if self.named:
            return chunk.columns
        columns = list(chunk.columns.values())
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def _chunks(self) -> Iterator[Chunk]:
        rows = max(CHUNK_VALUES // (len(self.types) + len(self.options)), 1)
        leader, *others = (_Reader(source, rows) for source in self._sources)
        number = 0
        while (piece := leader.take()) is not None:
            yield self._layout.chunk(number, [piece, *(o.take(len(piece)) for o in others)])
            number += 1
        for key, (source, _) in (self._layout.columns | self._layout.options).items():
            if source and others[source - 1].take() is not None:
                raise self._layout.uneven(key)

    def _blocks(self) -> list[list[Any]]:
        """Return each source's delayed pieces, cut where those of the first Dask source are."""
        import dask.array as da

        if any(map(_is_polars, self._sources)):
            raise InputError(f"{self.name} mixes Dask with Polars lazy frames; use one of them.")
        leader = next(filter(_is_dask, self._sources))
        pieces, sizes, blocks = _delayed(leader), _known_sizes(leader), []
        keys = {
            place[0]: key for key, place in (self._layout.columns | self._layout.options).items()
        }
        for index, source in enumerate(self._sources):
            if _is_dask(source):
                own, lengths = _delayed(source), _known_sizes(source)
                if len(own) == len(pieces) and (not (sizes and lengths) or sizes == lengths):
                    blocks.append(own)
                    continue
                if hasattr(source, "to_dask_array"):
                    source = source.to_dask_array(lengths=True)
                elif not lengths:
                    source = source.copy().compute_chunk_sizes()
            sizes = sizes or _counted_sizes(pieces)
            if len(source) != sum(sizes):
                raise self._layout.uneven(keys[index])
            if _is_dask(source):
                blocks.append(_delayed(da.rechunk(source, {0: sizes})))
            else:
                rows = getattr(source, "iloc", source)
                blocks.append([rows[a:b] for a, b in pairwise(np.cumsum([0, *sizes]))])
        return blocks


class _Reader:
    """Hands out the rows of an array or a Polars lazy frame in order."""

    def __init__(self, source: Any, rows: int) -> None:
        self._rest: Any = None
        if _is_polars(source):
            self._pieces = iter(source.collect_batches(chunk_size=rows))
        else:
            source = np.asarray(source)
            self._pieces = (source[i : i + rows] for i in range(0, len(source), rows))

    def take(self, rows: int | None = None) -> Any:
        """Return the next piece, or None; or, given `rows`, that many if so many are left."""
        held, self._rest = self._rest, None
        if held is None or not len(held):
            held = next((piece for piece in self._pieces if len(piece)), None)
        if rows is None:
            return held
        if held is None:
            return ()
        while len(held) < rows and (more := next(self._pieces, None)) is not None:
            held = (
                np.concatenate([held, more]) if isinstance(more, np.ndarray) else held.vstack(more)
            )
        self._rest = held[rows:]
        return held[:rows]


def _source(data: Any, name: str, single: bool = False) -> Any:
    if not (_is_dask(data) or _is_polars(data) or (hasattr(data, "iloc") and data.ndim == 1)):
        data = np.asarray(data.filled(np.nan) if np.ma.is_masked(data) else data)
    if not _is_polars(data) and getattr(data, "ndim", 0) not in (1, 2):
        raise InputError(f"{name} must be an array, a column or a frame, with one entry a row.")
    if single and len(_types(data)) != 1:
        raise InputError(f"{name} must be one column, but has {len(_types(data)):,}; select one.")
    return data


def _types(source: Any) -> dict[Hashable, str]:
    if _is_polars(source):
        types = source.collect_schema()
    elif hasattr(type(source), "columns") and source.ndim == 2:
        types = source.dtypes
    else:
        types = dict.fromkeys(range(1 if source.ndim == 1 else source.shape[1]), source.dtype)
    return {key: str(kind).lower() for key, kind in types.items()}


def _length(source: Any, most: int) -> int:
    """Count the rows, at least as far as one past `most`."""
    if _is_polars(source):
        import polars as pl

        return int(source.head(most + 1).select(pl.len()).collect(engine="streaming").item())
    if _is_dask(source) and hasattr(source, "chunks"):
        return sum(_known_sizes(source) or _counted_sizes(_delayed(source)))
    return len(source)


def _delayed(source: Any) -> list[Any]:
    if not hasattr(type(source), "rechunk"):
        return list(source.to_delayed())
    if source.ndim == 2 and source.numblocks[1] > 1:
        source = source.rechunk({1: -1})
    return list(source.to_delayed().ravel())


def _known_sizes(source: Any) -> tuple[int, ...]:
    known = hasattr(type(source), "rechunk") and not np.isnan(source.shape[0])
    return source.chunks[0] if known else ()


def _counted_sizes(pieces: list[Any]) -> tuple[int, ...]:
    import dask

    return dask.compute(*map(dask.delayed(len), pieces))


def _on_chunk(work: Callable[[Chunk], Part], layout: _Layout, number: int, *pieces: Any) -> Part:
    return work(layout.chunk(number, pieces))


def _listed(chunk: Chunk) -> list[Chunk]:
    return [chunk]


def _chained(lists: list[list[Chunk]]) -> list[Chunk]:
    return [chunk for each in lists for chunk in each]
