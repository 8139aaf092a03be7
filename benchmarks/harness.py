"""Time unmix and its peers in turns, in one run, and print ratio, error and peak memory.

A module `speed_<area>.py` beside this one has a function `cases()` that yields `Case`s.
`python benchmarks/speed.py [AREA ...] [-k TEXT]` runs them.
"""

import contextlib
import gc
import io
import logging
import os
import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

os.environ["UNMIX_ALWAYS_COMPILE"] = "1"  # so that one call warms a case up

BUDGET = 0.5  # seconds of repeats a contender


@dataclass
class Case:
    name: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]]
    # Maps a contender's output to its error against independent truth.
    error: Callable[[object], float] | None = None
    # The least ratio of the fastest peer's time to ours that we promise.
    target: float | None = None
    # Whether the peers only set a scale, as one pass over the data does, and give no answer.
    yardstick: bool = False


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_megabytes(call):
    """Peak of the memory that Python, NumPy and Numba allocate during the call."""
    gc.collect()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(case):
    """Return each contender's median time and error. A first call warms it up."""
    calls = {"unmix": case.ours, **case.peers}
    times, errors = {}, {}
    for name, call in calls.items():
        output, times[name] = call(), []
        if case.error and (name == "unmix" or not case.yardstick):
            errors[name] = case.error(output)
    for _ in range(5):
        for name, call in calls.items():
            if sum(times[name]) > 3 * BUDGET:
                continue  # one timed call is enough for a peer that takes seconds
            turn = [seconds(call)]
            while sum(turn) < BUDGET / 10:
                turn.append(seconds(call))
            times[name] += turn
    return {name: statistics.median(runs) for name, runs in times.items()}, errors


def duration(value):
    return f"{value:.2f} s" if value >= 0.9995 else f"{1e3 * value:.3g} ms"


def run(cases):
    """Print a Markdown table with one row a case."""
    logging.disable(logging.WARNING)
    print("| Case | unmix | Fastest peer | Ratio | Target | Error: ours, peer | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    for case in cases:
        # Some peers print and log on every call.
        with contextlib.redirect_stdout(io.StringIO()):
            times, errors = measure(case)
        peer = min(case.peers, key=times.get)
        ratio = times[peer] / times["unmix"]
        verdict = ""
        if case.target is not None:
            verdict = f"{float(f'{case.target:.3g}'):,g}" + (
                " (missed)" if ratio < case.target else ""
            )
        error = ", ".join(f"{errors[name]:.0e}" for name in ("unmix", peer) if name in errors)
        print(
            f"| {case.name} | {duration(times['unmix'])} | {peer}, {duration(times[peer])} "
            f"| {ratio:.3g} | {verdict} | {error} | {peak_megabytes(case.ours):.1f} |",
            flush=True,
        )
