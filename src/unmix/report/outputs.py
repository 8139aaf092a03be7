"""Output files, written whole or not at all, and never over an input."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from unmix._checks import InputError

Writer: TypeAlias = Callable[[BinaryIO], object]

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet")
# Text that a spreadsheet would run. A number such as -1 is not text to it.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[-+]?[0-9]+\.?[0-9]*$"


def check_targets(
    targets: Mapping[str, tuple[Path, Collection[str]]], inputs: Iterable[str]
) -> None:
    """Refuse, before any work is done, a file that could not or must not be written.

    `targets` maps each option to its path and the suffixes that it allows. Among the `inputs`,
    "-" is standard input.
    """
    taken: dict[Path, str] = {}
    for option, (path, suffixes) in targets.items():
        real = path.resolve()
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{option} must end in {' or '.join(suffixes)}, but is {path}.")
        if not real.parent.is_dir():
            raise InputError(f"{option}: there is no folder {path.parent}.")
        if real.exists() and not real.is_file():
            raise InputError(f"{option}: {path} is not a regular file; pass another name.")
        if not os.access(real if real.exists() else real.parent, os.W_OK):
            raise InputError(f"{option}: {path} may not be written; pass another place.")
        if taken.setdefault(real, option) != option:
            raise InputError(f"{taken[real]} and {option} both name {path}; rename one.")
    existing = {path: option for path, option in taken.items() if path.exists()}
    for file in inputs if existing else ():
        status = os.stat(0 if file == "-" else file)
        for path, option in existing.items():
            if os.path.samestat(status, path.stat()):
                raise InputError(f"{option} would overwrite the input {path}; pass another name.")


def write_all(writers: Mapping[Path, Writer]) -> None:
    """Write each file under a temporary name, and rename them once all are complete."""
    drafts: dict[Path, Path] = {}
    try:
        for path, write in writers.items():
            real = path.resolve()
            drafts[real] = draft = real.with_name(f".unmix-{os.urandom(6).hex()}.part")
            try:
                with draft.open("xb") as stream:
                    write(stream)
                    stream.flush()
                    os.fsync(stream.fileno())
            except OSError as error:
                cause = error.strerror or error
                raise InputError(f"{path} could not be written: {cause}.") from None
        _replace_all(drafts)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _replace_all(drafts: Mapping[Path, Path]) -> None:
    """Put each draft in its place or, if one cannot be, put back what was there."""
    backups = {path: draft.with_suffix(".old") for path, draft in drafts.items()}
    with contextlib.ExitStack() as undo:
        for path, draft in drafts.items():
            try:
                if path.exists():
                    with contextlib.suppress(OSError):
                        shutil.copymode(path, draft)
                    path.replace(backups[path])
                    undo.callback(backups[path].replace, path)
                    draft.replace(path)
                else:
                    undo.callback(draft.replace(path).unlink)
            except OSError as error:
                cause = error.strerror or error
                raise InputError(
                    f"{path} could not be replaced: {cause}. No file was changed."
                ) from None
        undo.pop_all()
    for backup in backups.values():
        backup.unlink(missing_ok=True)


def write_table(columns: Mapping[str, Any], suffix: str, stream: BinaryIO) -> None:
    """Write columns as Parquet, or as text that a spreadsheet will not take for formulas."""
    import polars as pl

    def series(name: str, cells: Any) -> pl.Series:
        cells = cells.tolist() if getattr(cells, "dtype", None) == "O" else cells
        return pl.Series(name, cells, strict=False, nan_to_null=True)

    def harmless(text: Any) -> Any:
        runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
        return pl.when(runs).then("'" + text).otherwise(text)

    frame = pl.DataFrame([series(name, cells) for name, cells in columns.items()])
    try:
        if suffix.lower() == ".parquet":
            frame.write_parquet(stream)
            return
        words = [name for name, kind in frame.schema.items() if kind == pl.String]
        frame = frame.with_columns(harmless(pl.lit(frame[name])).alias(name) for name in words)
        frame.columns = pl.select(harmless(pl.lit(pl.Series(frame.columns)))).to_series().to_list()
        frame.write_csv(stream, separator="\t" if suffix.lower() == ".tsv" else ",")
    except pl.exceptions.ComputeError as error:
        # Polars reports a failed write of Parquet as an error of its own.
        raise OSError(str(error)) from None
