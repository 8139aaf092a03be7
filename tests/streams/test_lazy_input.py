"""Densities and comparisons from lazy input agree with those from rows in memory."""

import pickle
import subprocess
import sys
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import unmix
from unmix._chunks import Stream

RNG = np.random.default_rng(0)
X = RNG.lognormal(size=200_000)
W = np.exp(RNG.normal(size=X.size) / 2) * (1 + X)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("unmix._chunks.CHUNK_VALUES", 70_000)
    monkeypatch.setattr("unmix._chunks.MAPPED_VALUES", 1000)


def mapped(x, folder, name="x"):
    np.save(folder / f"{name}.npy", x)
    return np.load(folder / f"{name}.npy", mmap_mode="r")


FORMS = {
    "dask array": lambda x: da.from_array(x, chunks=45_000),
    "dask column": lambda x: dd.from_pandas(pd.Series(x, name="x"), npartitions=3),
    "dask frame": lambda x: dd.from_pandas(pd.DataFrame({"x": x}), npartitions=4),
    "polars": lambda x: pl.LazyFrame({"x": x}),
}


def gap(first, second):
    points, heights = first.grid(512)
    return np.abs(second.pdf(points) - heights).max() / heights.max()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("x", [X, np.sort(X)], ids=["shuffled", "sorted"])
def test_densities_agree(form, x):
    lazy = FORMS[form](x)
    assert gap(unmix.kde(x, bandwidth=0.03), unmix.kde(lazy, bandwidth=0.03)) < 1e-7
    density = pickle.loads(pickle.dumps(unmix.kde(lazy)))
    assert gap(unmix.kde(x), density) < 0.01
    plain = [unmix.kde(each, adaptive=False).bandwidth for each in (x, lazy)]
    assert plain[0] == pytest.approx(plain[1], rel=0.01)
    assert density.rows == x.size


def test_weights_line_up_however_they_are_cut(tmp_path):
    frame = pd.DataFrame({"x": X, "w": W})
    parts = dd.from_pandas(frame, npartitions=3)
    pairs = [
        (da.from_array(X, chunks=50_000), da.from_array(W, chunks=61_000)),
        (da.from_array(X, chunks=50_000), parts.w),
        (parts.x, parts.w),
        (parts.x, W),
        (parts, "w"),
        (pl.LazyFrame({"x": X, "w": W}), "w"),
        (pl.LazyFrame({"x": X}), pl.LazyFrame({"w": W})),
        (pl.LazyFrame({"x": X}), W),
        (mapped(X, tmp_path), mapped(W, tmp_path, "w")),
    ]
    truth = unmix.kde(X, weights=W, bandwidth=0.05)
    for x, weights in pairs:
        density = unmix.kde(x, weights=weights, bandwidth=0.05)
        assert gap(truth, density) < 1e-7
        assert density.effective_size == pytest.approx(truth.effective_size)


@settings(max_examples=15, deadline=None)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=12).filter(sum), st.integers(1, 9))
def test_every_row_meets_its_own_option_once_and_in_order(sizes, step):
    rows = np.arange(sum(sizes))
    x, other = da.from_array(rows, chunks=(tuple(sizes),)), da.from_array(-rows, chunks=step)
    values, options = Stream(x, "x", {"weights": other}).load("this test")
    assert values.tolist() == rows.tolist() == (-options["weights"]).tolist()


def test_a_bandwidth_too_fine_for_a_summary_is_still_found():
    pole = RNG.chisquare(1, 300_000)
    truth = unmix.kde(pole, adaptive=False).bandwidth
    assert unmix.Summary(pole).bandwidth() > 2 * truth
    assert unmix.kde(FORMS["polars"](pole), adaptive=False).bandwidth == pytest.approx(
        truth, rel=0.01
    )


def test_rows_are_loaded_when_no_summary_resolves_the_bandwidth(monkeypatch):
    monkeypatch.setattr("unmix.density.api._FINE_CELLS", 70_000)
    lazy = FORMS["polars"](X)
    assert gap(unmix.kde(X, bandwidth=1e-4), unmix.kde(lazy, bandwidth=1e-4)) < 1e-7
    monkeypatch.setattr("unmix._chunks.MOST_LOADED", 1000)
    with pytest.raises(unmix.InputError, match="finer than the cells"):
        unmix.kde(lazy, bandwidth=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_comparisons_agree(weighted):
    other = RNG.lognormal(1, size=150_000)
    weights = (W if weighted else None, None)
    truth = unmix.compare(X, other, weights=weights)
    lazy = unmix.compare(FORMS["dask array"](X), FORMS["polars"](other), weights=weights)
    width = truth.overlap_interval(0.95).width
    assert lazy.overlap == pytest.approx(truth.overlap, abs=width / 40)
    # Shuffling the rows in memory moves this width by up to 4% too.
    assert lazy.overlap_interval(0.95).width == pytest.approx(width, rel=0.1)
    assert lazy.sizes == pytest.approx(truth.sizes, rel=1e-3)


def test_what_cannot_stream_is_loaded_up_to_a_limit(monkeypatch):
    xy = RNG.normal(size=(600, 2))
    for lazy in (da.from_array(xy, chunks=(250, 1)), pl.LazyFrame(xy, ["x", "y"], orient="row")):
        assert unmix.kde(lazy).pdf([0, 0]) == pytest.approx(unmix.kde(xy).pdf([0, 0]))
        assert unmix.compare(lazy, xy + 1).overlap == pytest.approx(
            unmix.compare(xy, xy + 1).overlap
        )
    words = ["a", "b", "b", "c"] * 10
    assert unmix.compare(pl.LazyFrame({"x": words}), words).overlap > 0.9
    with pytest.raises(unmix.InputError, match="cannot be streamed"):
        unmix.kde(da.zeros((10**10, 2), chunks=(10**8, 2)))
    monkeypatch.setattr("unmix._chunks.MOST_LOADED", 1000)
    with pytest.raises(unmix.InputError, match="over 500 rows"):
        unmix.compare(lazy, xy)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (da.from_array(np.array([1, np.nan, 2, 3]), chunks=2), {}, "1 NaN value"),
        (pl.LazyFrame({"x": [1.0, None]}), {}, "1 NaN value"),
        (pl.LazyFrame({"x": ["a", "b"]}), {}, "holds text"),
        (pl.LazyFrame({"x": [1.0]}).head(0), {}, "empty"),
        (da.zeros(0), {}, "empty"),
        (da.zeros((2, 2, 2)), {}, "one entry a row"),
        (da.arange(6, chunks=2), {"weights": np.ones(5)}, "weights does not line up"),
        (da.arange(6, chunks=2), {"weights": da.zeros(6)}, "no row counts"),
        (da.arange(6, chunks=2), {"weights": -da.ones(6)}, "negative"),
        (pl.LazyFrame({"x": [1, 2]}), {"counts": [1, 1, 1]}, "counts does not line up"),
        (pl.LazyFrame({"x": [1, 2]}), {"counts": [1]}, "counts does not line up"),
        (pl.LazyFrame({"x": [1, 2]}), {"weights": "w"}, "names the column 'w'"),
        (pl.LazyFrame({"x": [1, 2]}), {"weights": da.ones(2)}, "mixes Dask with Polars"),
    ],
)
def test_bad_lazy_input_is_named(x, options, message):
    with pytest.raises(unmix.InputError, match=message):
        unmix.kde(x, **options)


def test_a_mapped_array_is_never_converted_whole(tmp_path):
    x = mapped(RNG.normal(size=4_000_000).astype(np.float32), tmp_path)
    references = {"a": RNG.normal(size=300), "b": RNG.normal(2, size=300)}
    calls = [lambda x: unmix.estimate(x, references), lambda x: unmix.compare(x, references["b"])]
    for call in calls:
        call(x[:200_000])
        tracemalloc.start()
        call(x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 8 * x.size


def test_arrays_in_memory_import_neither_library():
    code = (
        "import sys, unmix; x = [0.0, 1, 2, 4]; unmix.Summary(x); import unmix.separation, "
        "unmix.shares.likelihoods.streamed; "
        "sys.exit('dask' in sys.modules or 'polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
