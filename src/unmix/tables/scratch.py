"""Temporary copies of input that cannot be scanned where it is."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Iterable
from pathlib import Path

from unmix.tables import limits


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    # It is removed when the process ends.
    return tempfile.TemporaryDirectory(prefix="unmix-", ignore_cleanup_errors=True)


def copy(chunks: Iterable[bytes], name: str) -> Path:
    """Write the chunks of the input `name` to a temporary file, and return its path."""
    with tempfile.NamedTemporaryFile(dir=_folder().name, delete=False) as file:
        for chunk in chunks:
            file.write(chunk)
            way_out = "pass an uncompressed UTF-8 CSV file or a Parquet file by its name"
            limits.require_within(file.tell(), limits.COPY_BYTES, name, "bytes to copy", way_out)
    return Path(file.name)
