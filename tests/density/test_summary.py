import functools
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import unmix
from unmix import Summary

rng, N = np.random.default_rng(14), 300_000
SAMPLES = {
    "normal": rng.normal(size=N),
    "heavy": rng.standard_cauchy(N),
    "offset": 1.7e12 + 50 * rng.normal(size=N),
    "clusters": rng.normal(size=N) + 1e8 * rng.integers(2, size=N),
    "floor": np.maximum(rng.lognormal(size=N), 0.3),
}


def stream(x, chunks=7, **options):
    return functools.reduce(Summary.add, np.array_split(x, chunks), Summary(**options))


@pytest.mark.parametrize("arrange", [np.asarray, np.sort], ids=["shuffled", "sorted"])
@pytest.mark.parametrize("name", SAMPLES)
def test_streams_agree_with_memory(name, arrange):
    x = arrange(SAMPLES[name])
    summary = stream(x, chunks=3 if name == "normal" else 7)
    assert summary.cell_count <= summary.max_cells
    assert (summary.rows, summary.extent) == (N, (x.min(), x.max()))
    shares = np.linspace(0.01, 0.99, 50)
    assert_allclose(summary.density().cdf(unmix.kde(x).ppf(shares)), shares, atol=0.004)
    whole = unmix.kde(x, adaptive=False)
    assert summary.bandwidth() == pytest.approx(whole.bandwidth, rel=0.01)
    t, y = whole.grid(2048)
    streamed = unmix.kde(summary, bandwidth=whole.bandwidth)
    assert_allclose(streamed.pdf(t), y, rtol=0, atol=1e-7 * y.max())
    values, counts = summary.representatives()
    assert counts.sum() == N
    assert_array_equal(counts, counts.round())
    assert np.diff(values).min() >= 0
    if name == "floor":
        assert (values[0], counts[0]) == (0.3, np.count_nonzero(x == 0.3))
        assert [atom.value for atom in summary.density().atoms] == [0.3]


@pytest.mark.parametrize(
    ("kernel", "tolerance"),
    [("sinc", 1e-7), ("silverman", 1e-7), ("epanechnikov", 1e-5), ("rectangular", 3e-3)],
)
def test_other_kernels(kernel, tolerance):
    x, t = SAMPLES["normal"], np.linspace(-4, 4, 50)
    truth = unmix.kde(x, kernel=kernel, bandwidth=0.15).signed(t)
    streamed = stream(x, 3).density(kernel=kernel, bandwidth=0.15)
    assert_allclose(streamed.signed(t), truth, rtol=0, atol=tolerance * truth.max())


@pytest.mark.parametrize(
    "options",
    [{"bounds": (0.3, None)}, {"bounds": (0, 2), "periodic": True}, {"adaptive": True}],
    ids=str,
)
def test_options_of_kde(options):
    x, t = SAMPLES["floor"][:100_000], np.linspace(0.5, 1.9, 15)
    truth = unmix.kde(x, bandwidth=0.1, **options).pdf(t)
    assert_allclose(Summary(x).density(bandwidth=0.1, **options).pdf(t), truth, rtol=1e-3)


def test_few_distinct_values_stay_exact():
    x = SAMPLES["normal"].round(2)
    summary = stream(x, chunks=2)
    assert summary.exact
    assert_array_equal(summary.representatives(), np.unique(x, return_counts=True))


@given(st.integers(0, 2**32 - 1), st.integers(1, 12), st.booleans())
def test_any_order_of_merging_keeps_the_moments_and_the_bound(seed, chunks, weighted):
    rng = np.random.default_rng(seed)
    xs = [
        rng.normal(rng.normal(0, 9), 10 ** rng.uniform(-4, 1), rng.integers(1, 900))
        for _ in range(chunks)
    ]
    ws = [rng.exponential(size=x.size) if weighted else None for x in xs]
    parts = [Summary(x, weights=w, max_cells=256) for x, w in zip(xs, ws, strict=True)]
    x = np.concatenate(xs)
    w = np.concatenate(ws) if weighted else np.ones(x.size)
    truth = unmix.kde(x, bandwidth=20, weights=w).pdf([-20, 0, 20])
    for summary in (parts[0].merge(*parts[1:]), functools.reduce(operator.add, parts[::-1])):
        assert summary.cell_count <= 256
        assert summary.effective_size == pytest.approx(w.sum() ** 2 / (w @ w))
        assert_allclose(summary.density(bandwidth=20).pdf([-20, 0, 20]), truth, rtol=1e-6)


def test_many_small_chunks_do_not_sink_into_wide_cells():
    x = SAMPLES["normal"][:60_000]
    t, y = unmix.kde(x, bandwidth=0.15).grid(200)
    streamed = stream(x, chunks=150, max_cells=1024).density(bandwidth=0.15)
    assert_allclose(streamed.pdf(t), y, rtol=0, atol=1e-6 * y.max())


def test_a_rule_stops_at_the_width_of_the_cells():
    d = Summary(SAMPLES["normal"] ** 2, max_cells=1024).density()
    assert d.cdf(1) == pytest.approx(0.6827, abs=0.005)
    assert d.pdf(2) == pytest.approx(np.exp(-1) / np.sqrt(4 * np.pi), rel=0.1)


def test_weights_keep_their_scale_across_chunks():
    summary = Summary([0], weights=[3e200]).add([10], weights=[1e200]).add([5], weights=[0]).add([])
    assert summary.rows == 2
    assert summary.density(bandwidth=1e-1).cdf(5) == pytest.approx(0.75)


def test_a_summary_is_its_own_and_pickles():
    x = np.array([3.0, 1.0, 3.0])
    summary = Summary(x)
    x[:] = 0
    summary.add([9])
    summary.representatives()[0][:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(summary)).representatives(), [[1, 3], [1, 2]])
    assert str(summary) == "Summary of 3 rows from 1 to 3, in 2 exact values."


def test_refusals():
    with pytest.raises(unmix.InputError, match="larger max_cells"):
        Summary(SAMPLES["normal"], max_cells=256).density(bandwidth=1e-3)
    with pytest.raises(unmix.InputError, match="1 NaN value"):
        Summary([1, np.nan])
    with pytest.raises(unmix.InputError, match="pass rows to add"):
        Summary().merge([1, 2])
    with pytest.raises(unmix.InputError, match="max_cells"):
        Summary(max_cells=3)
