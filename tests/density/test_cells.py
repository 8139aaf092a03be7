import multiprocessing
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import unmix
from unmix.density.summary.cells import gather, merge

rng = np.random.default_rng(1)
SAMPLES = {
    "few": rng.normal(size=7),
    "normal": rng.normal(size=300_001),
    "sorted": np.sort(rng.normal(size=300_001)),
    "heavy": rng.standard_cauchy(300_001),
    "clusters": rng.normal(size=30_000) + 1e9 * rng.integers(3, size=30_000),
    "sparse": rng.uniform(0, 1e9, 5_000),
    "strided float32": rng.normal(size=(9_000, 2)).astype(np.float32)[:, 0],
}


def slowly(x, width, weights):
    place = x.astype(float) / width
    index, which = np.unique(np.floor(place), return_inverse=True)
    u = place - np.floor(place) - 0.5
    return index, np.column_stack([np.bincount(which, weights * u**p) for p in range(4)])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", SAMPLES)
def test_the_pass_matches_plain_numpy(name, weighted):
    x = SAMPLES[name]
    weights = np.random.default_rng(2).random(x.size) if weighted else None
    cells = gather(x, 2.0**-7, weights)
    index, moments = slowly(x, 2.0**-7, weights if weighted else 1.0)
    assert_array_equal(cells.index, index)
    assert_allclose(cells.moments, moments, atol=1e-10)


def test_cells_merge_and_coarsen_without_loss():
    x = SAMPLES["heavy"][:20_000]
    merged = merge([gather(x[:5_000], 2.0**-9), gather(x[5_000:], 2.0**-4)]).coarsen(0.5)
    index, moments = slowly(x, 0.5, 1.0)
    assert_array_equal(merged.index, index)
    assert_allclose(merged.moments, moments, atol=1e-10)


def test_points_keep_four_moments_and_give_back_pairs():
    x = SAMPLES["normal"][:5_000]
    values, mass = gather(x, 0.25).points()
    assert mass.min() > 0
    assert_allclose([mass @ values**p for p in range(4)], [(x**p).sum() for p in range(4)])
    assert_allclose(gather(np.array([0.1, 0.7, 0.7]), 1.0).points(), [[0.1, 0.7], [1, 2]])


def fit_and_read(kernel="gaussian"):
    d = unmix.kde(SAMPLES["normal"], kernel=kernel, bandwidth=0.1)
    return np.concatenate([d.grid(256)[1], d.pdf(np.linspace(-2, 2, 600))])


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_threads_change_no_digit(kernel):
    unmix.set_threads(1)
    try:
        alone = fit_and_read(kernel)
    finally:
        unmix.set_threads(None)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(fit_and_read, [kernel] * 8):
            assert_array_equal(result, alone)


def test_threads_can_share_a_density_that_sorts_itself():
    t = np.linspace(-2, 2, 50)
    first, shared = (unmix.kde(SAMPLES["normal"], kernel="biweight", bandwidth=0.2) for _ in "ab")
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(shared.pdf, [t] * 8):
            assert_array_equal(result, first.pdf(t))


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_the_same():
    here = fit_and_read("epanechnikov")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit_and_read, ["epanechnikov"]).get(60), here)


def peak_bytes(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_memory_mapped_column_is_not_converted_whole(tmp_path):
    x = np.memmap(tmp_path / "x", np.float32, "w+", shape=10**7)
    x.reshape(100, -1)[:] = SAMPLES["normal"][:100_000]
    unmix.set_threads(2)
    try:
        assert peak_bytes(lambda: unmix.kde(x, bandwidth=0.05).grid(2048)) < 20e6
        assert peak_bytes(lambda: unmix.kde(x).grid(2048)) < 20e6
    finally:
        unmix.set_threads(None)
    d, small = unmix.kde(x, bandwidth=0.05), unmix.kde(x[:100_000], bandwidth=0.05)
    assert_allclose(d.pdf([0, 1]), small.pdf([0, 1]), rtol=1e-10)
    assert len(pickle.dumps(d)) < 1e6


def test_a_very_long_mapped_column_is_summarised_instead_of_copied(tmp_path, monkeypatch):
    monkeypatch.setattr("unmix.density.api._MOST_MAPPED_ROWS", 10**6)
    monkeypatch.setattr("unmix._chunks.MAPPED_VALUES", 10**6)
    x = np.memmap(tmp_path / "x", np.float64, "w+", shape=2 * 10**6)
    x[:] = np.random.default_rng(0).normal(size=x.size)
    d = unmix.kde(x, kernel="epanechnikov", bandwidth=0.2)
    assert len(pickle.dumps(d)) < x.nbytes / 4
    assert d.pdf(0) == pytest.approx(unmix.kernels.epanechnikov(x / 0.2).mean() / 0.2, rel=1e-5)


def test_a_compact_kernel_keeps_one_copy():
    x = np.tile(SAMPLES["normal"], 10)
    peak = peak_bytes(lambda: unmix.kde(x, kernel="epanechnikov", bandwidth=0.1).pdf([0, 1]))
    assert peak < 1.1 * x.nbytes


@given(
    seed=st.integers(0, 99),
    size=st.sampled_from([1, 511, 513, 5_000]),
    far=st.lists(st.floats(-1e18, 1e18), max_size=5),
    zeros=st.floats(0, 0.9),
)
def test_rows_outside_the_window_and_rows_of_no_weight(seed, size, far, zeros):
    rng = np.random.default_rng(seed)
    x = rng.permutation(np.append(rng.normal(size=size), far))
    weights = rng.random(x.size) * (rng.random(x.size) >= zeros)
    cells, (index, moments) = gather(x, 2.0**-5, weights), slowly(x, 2.0**-5, weights)
    assert_array_equal(cells.index, index[moments[:, 0] > 0])
    assert_allclose(cells.moments, moments[moments[:, 0] > 0], atol=1e-10)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", [0, 777, -1])
def test_a_bad_value_is_seen_even_if_it_has_no_weight(bad, place):
    x, weights = SAMPLES["normal"][:9_000].copy(), np.ones(9_000)
    x[place], weights[place] = bad, 0
    with pytest.raises(ValueError, match="x holds"):
        gather(x, 2.0**-5, weights)


@pytest.mark.parametrize("h", [14, 14.99, 20.5, 27.99])
def test_the_worst_place_for_a_row_in_its_cell_and_box(h):
    t = np.linspace(-9 * h, 10 * h, 2_000)
    for x in np.arange(0, h, 0.25):
        found = unmix.kde([x], bandwidth=h).pdf(t) * h * np.sqrt(2 * np.pi)
        assert_allclose(found, np.exp(-(((t - x) / h) ** 2) / 2), rtol=0, atol=6e-8)
        assert_allclose(found, np.exp(-(((t - x) / h) ** 2) / 2), rtol=1e-4)
