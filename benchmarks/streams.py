"""Long runs on more rows than memory: time, peak memory, agreement, and the bytes that travel.

    python benchmarks/streams.py [summary] [files] [csv] [cluster] [agreement] [--scale 0.1]

Each measured run is a process of its own. Files go to a temporary folder, which needs 2 GB.
"""

import argparse
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import unmix

SHARE, CHUNK = 0.2, 2_000_000


def mixed_rows(number, rows=CHUNK):
    rng = np.random.default_rng([1, number])
    return rng.standard_normal(rows) + 2 * (rng.random(rows) < SHARE)


def references(rows=5000):
    z = np.random.default_rng(0).standard_normal((2, rows))
    return {"yes": z[0] + 2, "no": z[1]}


def measured(*words):
    """Run Python; return what it prints, its seconds and its peak resident megabytes."""
    # A child's peak starts from its parent's size, so a small process stands in between.
    between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", between, sys.executable, *map(str, words)]
    *lines, last = subprocess.check_output(command, text=True).splitlines()
    seconds, peak = map(float, last.split())
    return "\n".join(lines), seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    return lambda *cells: print(f"| {' | '.join(cells)} |", flush=True)


def gaps(x, lazy, groups):
    """Return how far streamed results are from those in memory, in the units of the promises."""
    whole, streamed = unmix.kde(x, adaptive=False), unmix.kde(lazy, adaptive=False)
    points, heights = whole.grid(2048)
    fixed = unmix.kde(lazy, bandwidth=whole.bandwidth)
    truth, share = (unmix.estimate(each, groups).shares["yes"] for each in (x, lazy))
    return (
        np.abs(fixed.pdf(points) - heights).max() / heights.max(),
        abs(streamed.bandwidth / whole.bandwidth - 1),
        abs(share.mean() - truth.mean()) / truth.std(),
    )


def summarise_generated(chunks):
    """Summarise generated rows, and count the same rows exactly in the bins of the score."""
    groups = references(1_000_000)
    edges = unmix.estimate(mixed_rows(0, 1000), groups)._analysis.readings.mixed.edges
    summary, counts, spent = unmix.Summary(), np.zeros(len(edges) + 1), 0.0
    for number in range(chunks):
        x = mixed_rows(number)
        start = time.perf_counter()
        summary = summary.add(x)
        spent += time.perf_counter() - start
        counts += np.diff(np.sort(x).searchsorted(edges, "right"), prepend=0, append=x.size)
    exact = unmix.estimate(np.append(edges, edges[-1] + 1), groups, counts=counts).shares["yes"]
    gap = abs(unmix.estimate(summary, groups).shares["yes"].mean() - exact.mean()) / exact.std()
    print(json.dumps([spent, len(pickle.dumps(summary)), summary.bandwidth(), gap]))


def summary(scale):
    row = table("Rows", "Seconds in add", "Peak MB", "Pickled MB", "Bandwidth", "Share off, in sd")
    for size in (1e7, 1e8, 1e9):
        chunks = max(round(size * scale / CHUNK), 1)
        printed, _, peak = measured(__file__, "--generate", chunks)
        spent, size, h, gap = json.loads(printed)
        cells = f"{spent:.2f}", f"{peak:.0f}", f"{size / 1e6:.1f}", f"{h:.3g}", f"{gap:.0e}"
        row(f"{chunks * CHUNK:,}", *cells)


def labelled(x, label=None, week=None):
    import polars as pl

    return pl.DataFrame({"x": x}).with_columns(
        label=pl.lit(label, pl.String), week=pl.lit(week, pl.Int32)
    )


def reference_rows():
    import polars as pl

    return pl.concat([labelled(x, label) for label, x in references().items()])


def commands(path):
    estimate = ["-m", "unmix", "estimate", path, "--value", "x", "--label", "label", "--json"]
    return {
        "density": ["-m", "unmix", "density", path, "--value", "x", "--json"],
        "estimate": estimate,
        "estimate --by": [*estimate, "--by", "week"],
    }


def files(scale):
    import polars as pl

    row = table("Parquet rows", "Command", "Seconds", "Peak MB", "Share of yes")
    with tempfile.TemporaryDirectory() as folder:
        reference_rows().write_parquet(Path(folder, "references.parquet"))
        written = 0
        for size in (2e7, 6e7, 2e8):
            while written * 5 * CHUNK < size * scale:
                parts = [labelled(mixed_rows(5 * written + i), week=i) for i in range(5)]
                pl.concat(parts).write_parquet(Path(folder, f"part{written}.parquet"))
                written += 1
            for name, words in commands(Path(folder, "*.parquet")).items():
                printed, seconds, peak = measured(*words)
                share = json.loads(printed).get("shares", {}).get("yes")
                found = "{estimate:.4f} ({low:.4f} to {high:.4f})".format(**share) if share else ""
                row(f"{written * 5 * CHUNK:,}", name, f"{seconds:.2f}", f"{peak:.0f}", found)


def csv(scale):
    import polars as pl

    row = table("Command", "Seconds", "Of which start-up", "The rest over Polars' read", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.csv")
        for path, rows in ((small, 1000), (large, round(1e7 * scale))):
            pl.concat([reference_rows(), labelled(mixed_rows(0, rows), week=1)]).write_csv(path)
        timed = "import polars, sys, time; t = time.perf_counter(); polars.read_csv(sys.argv[1]);"
        timed += "print(time.perf_counter() - t)"
        read = min(float(measured("-c", timed, large)[0]) for _ in range(3))
        row("polars.read_csv", f"{read:.2f}", "", "", "")
        for name in commands(large):
            start = min(measured(*commands(small)[name])[1] for _ in range(3))
            seconds, peak = min(measured(*commands(large)[name])[1:] for _ in range(3))
            ratio = (seconds - start) / read
            row(name, f"{seconds:.2f}", f"{start:.2f}", f"{ratio:.2f}", f"{peak:.0f}")


def agreement(scale):
    import dask.array as da

    row = table("Data", "Order", "Density, over the peak", "Bandwidth", "Share, in sd")
    rng, rows = np.random.default_rng(0), round(1e7 * scale)
    shapes = {
        "normal": rng.standard_normal,
        "lognormal": lambda size: rng.lognormal(size=size),
        "Cauchy": rng.standard_cauchy,
        "rounded": lambda size: rng.standard_normal(size).round(2),
        "chi-square, 1": lambda size: rng.chisquare(1, size),
    }
    for name, draw in shapes.items():
        x = draw(rows) + 2 * (rng.random(rows) < SHARE)
        groups = {"yes": draw(rows // 10) + 2, "no": draw(rows // 10)}
        for order, values in (("shuffled", x), ("sorted", np.sort(x))):
            lazy = da.from_array(values, chunks=rows // 10)
            row(name, order, *(f"{gap:.0e}" for gap in gaps(values, lazy, groups)))


def local_cluster():
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


def lazy_rows(chunks, rows, pause_at=None):
    """Return rows that the workers generate. Chunk `pause_at` reports its process, and waits."""
    import dask.array as da

    def block(block_id=None):
        if block_id[0] == pause_at:
            from distributed import Event, Variable

            Variable("paused").set(os.getpid())
            Event("stopped").wait(120)
        rng = np.random.default_rng([1, block_id[0]])
        return rng.standard_normal(rows) + 2 * (rng.random(rows) < 0.2)

    return da.map_blocks(block, chunks=((rows,) * chunks,), meta=np.empty(0))


def with_a_worker_stopped(client, call):
    """Run a call on paused `lazy_rows`, and end the worker that is at the pause."""
    from distributed import Event, Variable

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(call)
        try:
            pid = Variable("paused", client).get(timeout=120)
            assert pid in [nanny.pid for nanny in client.cluster.workers.values()]
            os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        finally:
            Event("stopped", client).set()
        return running.result()


def transfers(client):
    """Return the name and the bytes of each result that went from one worker to another."""
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_outgoing_log))
    return [(str(k), n) for log in logs.values() for sent in log for k, n in sent["keys"].items()]


def cluster(scale):
    from distributed import Client

    chunks = max(round(50 * scale), 4)
    x, groups = np.concatenate([mixed_rows(i) for i in range(chunks)]), references()
    lazy = lazy_rows(chunks, CHUNK)
    with local_cluster() as workers, Client(workers) as client:
        start = time.perf_counter()
        whole = unmix.Summary(lazy)
        seconds, moved = time.perf_counter() - start, transfers(client)
        row = table("Rows", "Their MB", "Seconds", "Results moved", "Their MB", "Largest MB")
        sizes = [size / 1e6 for _, size in moved]
        cells = f"{seconds:.2f}", f"{len(sizes)}", f"{sum(sizes):.1f}", f"{max(sizes):.1f}"
        row(f"{x.size:,}", f"{x.nbytes / 1e6:.0f}", *cells)
        print(f"\nOne summary pickles to {len(pickle.dumps(whole)) / 1e6:.1f} MB.")
        row = table("Run", "Density, over the peak", "Bandwidth", "Share, in sd")
        row("two workers", *(f"{gap:.0e}" for gap in gaps(x, lazy, groups)))
        paused = lazy_rows(chunks, CHUNK, pause_at=chunks // 2)
        found = with_a_worker_stopped(client, lambda: gaps(x, paused, groups))
        row("one stopped midway", *(f"{gap:.0e}" for gap in found))


if __name__ == "__main__":
    runs = {run.__name__: run for run in (summary, files, csv, cluster, agreement)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(runs))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--generate", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.generate:
        summarise_generated(arguments.generate)
    for name in () if arguments.generate else arguments.runs or runs:
        runs[name](arguments.scale)
