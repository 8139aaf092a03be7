"""Text for a terminal: the account of rows, and what is shown during a wait."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from unmix._checks import plural
from unmix._result import printable

if TYPE_CHECKING:
    from unmix.tables.account import Account

_MOST_LABELS = 30
# Work that ends sooner shows no bar, and does not pay for importing one.
_PATIENCE = 1.0


def account_text(account: Account) -> str:
    """Say what each label was used for, which rows were skipped, and how the files were read."""
    files = account.files[0] if len(account.files) == 1 else plural(len(account.files), "file")
    lines = [f"Read {', '.join(account.values)} from {files}."]
    shown: list[tuple[str, str, str]] = [
        (f"{row.rows:,}" if row.rows else "", row.role, row.label)
        for index, row in enumerate(account.labels)
        if row.role != "ignored" or index < _MOST_LABELS
    ]
    if rest := len(account.labels) - len(shown):
        rows = sum(row.rows for row in account.labels[_MOST_LABELS:] if row.role == "ignored")
        shown.append((f"{rows:,}", "ignored", plural(rest, "other label")))
    shown += [(f"{row.rows:,}", "skipped", row.reason) for row in account.skipped]
    width = max((len(count) for count, _, _ in shown), default=0)
    lines += [f"  {count:>{width}}  {role:<9}  {what}" for count, role, what in shown]
    return "\n".join(map(printable, [*lines, *account.notes]))


def say_compiling() -> None:
    """Explain the wait for Numba."""
    notice = "unmix: compiling loops, which takes some seconds; later runs load them from a cache."
    print(notice, file=sys.stderr, flush=True)


@contextmanager
def progress(task: str) -> Iterator[Callable[[int], None]]:
    """Show a bar during long work, on a terminal only. Yield a function that counts rows."""
    rows = 0
    bars: list[Any] = []

    def count(more: int) -> None:
        nonlocal rows
        rows += more
        for bar in bars:
            bar.update(bar.task_ids[0], description=f"{task}: {rows:,} rows")

    def show() -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        columns = "{task.description}", BarColumn(), TimeElapsedColumn()
        bar = Progress(*columns, console=Console(stderr=True), transient=True)
        bar.add_task(task, total=None)
        bar.start()
        bars.append(bar)

    if not sys.stderr.isatty():
        yield count
        return
    timer = threading.Timer(_PATIENCE, show)
    timer.start()
    try:
        yield count
    finally:
        timer.cancel()
        timer.join()
        for bar in bars:
            bar.stop()
