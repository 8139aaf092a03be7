"""Two worker processes on this machine give the answers of one, and send each other no rows."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

import unmix

# By its path, because this folder has the same name.
LONG_RUNS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "streams.py"))
CHUNKS, ROWS = 10, 100_000


def test_a_cluster_agrees_and_outlives_a_worker():
    lazy_rows, gaps, groups = LONG_RUNS["lazy_rows"], LONG_RUNS["gaps"], LONG_RUNS["references"]()
    lazy = lazy_rows(CHUNKS, ROWS)
    x = lazy.compute(scheduler="synchronous")
    promised = (1e-7, 0.01, 0.1)
    with LONG_RUNS["local_cluster"]() as workers, Client(workers) as client:
        assert np.less(gaps(x, lazy, groups), promised).all()

        def two_markers(x):  # local, so that it is sent to the workers by value
            return np.stack([x, x + np.cos(1000 * x)], axis=1)

        pairs = {label: two_markers(rows) for label, rows in groups.items()}
        truth = unmix.estimate(two_markers(x), pairs).shares["yes"]
        wide = lazy.map_blocks(two_markers, chunks=(ROWS, 2), new_axis=1)
        share = unmix.estimate(wide, pairs).shares["yes"]
        assert share.mean() == pytest.approx(truth.mean(), abs=truth.std() / 10)
        moved = [name for name, _ in LONG_RUNS["transfers"](client)]
        assert moved
        assert all(
            "_on_chunk" in name or "merge" in name or "_add" in name or "_lowest" in name
            for name in moved
        )

        paused = lazy_rows(CHUNKS, ROWS, pause_at=CHUNKS // 2)
        summary = LONG_RUNS["with_a_worker_stopped"](client, lambda: unmix.Summary(paused))
    assert summary.rows == x.size
    assert np.less(gaps(x, summary, groups), promised).all()
