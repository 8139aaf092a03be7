"""One pool of threads for the loops that release the GIL."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from unmix._checks import Floats, InputError, as_whole

Job = TypeVar("Job")
Out = TypeVar("Out")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_cap: int | None = None
_pool = ThreadPoolExecutor(_CORES, thread_name_prefix="unmix")


def _renew_pool() -> None:
    # A forked child inherits the pool but none of its threads.
    global _pool
    _pool = ThreadPoolExecutor(_CORES, thread_name_prefix="unmix")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_pool)


def set_threads(count: int | None) -> None:
    """Cap the threads that one call of unmix uses. Results do not depend on the cap.

    Parameters
    ----------
    count : int or None
        The most threads, the caller's included. None restores the default: the environment
        variable ``UNMIX_NUM_THREADS`` if it is set, or else one a core.

    Examples
    --------
    >>> import unmix
    >>> unmix.set_threads(1)
    >>> unmix.set_threads(None)
    """
    global _cap
    _cap = None if count is None else as_whole(count, "count", least=1)


def thread_count() -> int:
    """Return how many threads a call may use."""
    if _cap is not None:
        return min(_cap, _CORES)
    setting = os.environ.get("UNMIX_NUM_THREADS") or str(_CORES)
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"UNMIX_NUM_THREADS must be a whole number, 1 or more, not {setting!r}.")
    return min(int(setting), _CORES)


def map_threads(work: Callable[[Job], Out], jobs: Sequence[Job]) -> list[Out]:
    """Return ``[work(job) for job in jobs]``, computed by the caller and the pool together.

    Split work by the size of the input, never by `thread_count`, so that sums are rounded the same
    way on every machine. The caller never waits for a job that has not begun, so calls may nest.
    """
    helpers = min(thread_count(), len(jobs)) - 1 if len(jobs) > 1 else 0
    if helpers < 1:
        return [work(job) for job in jobs]
    results: dict[int, Out] = {}
    waiting = list(reversed(range(len(jobs))))
    lock = threading.Lock()

    def drain() -> None:
        while True:
            with lock:
                if not waiting:
                    return
                index = waiting.pop()
            results[index] = work(jobs[index])

    futures = [_pool.submit(drain) for _ in range(helpers)]
    try:
        drain()
    finally:
        with lock:
            waiting.clear()
        for future in futures:
            if not future.cancel():
                future.result()
    return [results[index] for index in range(len(jobs))]


def in_batches(function: Callable[[Floats], Floats], t: Floats, least: int = 256) -> Floats:
    """Apply a function that releases the GIL to parts of `t`, each of `least` points or more."""
    if t.size <= 2 * least:
        return function(t)
    return np.concatenate(map_threads(function, np.array_split(t, min(t.size // least, 16))), -1)
