"""Shares from summaries and lazy input agree with those from rows in memory."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import unmix

RNG = np.random.default_rng(1)


def draw(rows, share):
    member = RNG.random(rows) < share
    x = RNG.normal(size=rows) + 2 * member
    y = RNG.standard_t(3, rows) + member
    columns = {
        "x": x,
        "y": y,
        "gappy": np.where(RNG.random(rows) < 0.3, np.nan, y),
        "weaker": x - 0.3 * member * (0 < share < 1),
        "kind": np.where(RNG.random(rows) < 0.3 + 0.4 * member, "u", "v"),
        "w": np.exp(RNG.normal(size=rows) / 3 + member) * (RNG.random(rows) > 0.01),
        "n": RNG.integers(0, 4, rows),
        "week": RNG.choice(["a", "b", "c"], rows),
        "age": RNG.integers(0, 3, rows),
        "plate": RNG.integers(0, 2, rows),
        "home": RNG.integers(0, rows // 3, rows),
    }
    return pd.DataFrame(columns)


MIXED, GROUPS = draw(80_000, 0.2), {"yes": draw(600, 1), "no": draw(600, 0)}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("unmix._chunks.CHUNK_VALUES", 90_000)
    monkeypatch.setattr("unmix.shares.likelihoods.entries.PILOT_ROWS", 5000)


def assert_agree(streamed, truth):
    ours, theirs = streamed.table(), truth.table()
    assert (np.abs(np.subtract(ours["estimate"], theirs["estimate"])) / theirs["std"]).max() < 0.1
    assert ours["std"] == pytest.approx(theirs["std"], rel=0.03)
    assert (streamed.rows, ours.get("rows")) == (truth.rows, theirs.get("rows"))
    assert (streamed.notes, streamed.design) == (truth.notes, truth.design)
    assert streamed.effective_size == pytest.approx(truth.effective_size, rel=0.03)


DESIGNS = [
    ("x", {}),
    ("x n", {"counts": "n"}),
    ("x week", {"by": "week", "limits": (-1, 3)}),
    ("x plate w", {"batches": "plate", "weights": "w"}),
    ("kind", {}),
    ("x y", {}),
    ("weaker y", {}),
    ("x gappy", {}),
    ("x y n plate", {"counts": "n", "batches": "plate"}),
    (
        "x kind w week age",
        {"weights": "w", "by": "week", "strata": "age", "totals": {0: 1, 1: 2, 2: 5}},
    ),
    ("x home", {"clusters": "home"}),
    ("x", {"sampling": "random"}),
]


@pytest.mark.parametrize(("names", "options"), DESIGNS)
def test_designs_agree(names, options):
    mixed = MIXED[names.split()].sort_values(names.split()[0], ignore_index=True)
    references = {label: rows[names.split()] for label, rows in GROUPS.items()}
    truth = unmix.estimate(mixed, references, **options)
    lazy = (
        pl.from_pandas(mixed).lazy() if len(options) % 2 else dd.from_pandas(mixed, npartitions=3)
    )
    streamed = pickle.loads(pickle.dumps(unmix.estimate(lazy, references, **options)))
    assert_agree(streamed, truth)
    marker = truth.markers[0]
    means = [np.dot(*result.column(marker)) for result in (streamed, truth)]
    assert means[0] == pytest.approx(means[1], abs=0.1)


def test_a_weighted_summary_knows_where_the_heavy_rows_are():
    x, w = MIXED["x"].to_numpy(), np.exp(MIXED["x"].to_numpy() / 2)
    laws = {"yes": stats.norm(2.5), "no": stats.norm(0.5)}
    order = x.argsort()
    summary = unmix.Summary()
    for part in np.array_split(order, 3):
        summary = summary.add(x[part], weights=w[part] * 1e200)
    truth = unmix.estimate(x, laws, weights=w)
    assert truth.effective_size < 0.8 * summary.effective_size
    assert_agree(unmix.estimate(summary, laws), truth)


@pytest.mark.parametrize("rows", [500, 150_000])
def test_references_may_be_summaries_or_lazy(rows):
    mixed = RNG.standard_cauchy(100_000) + 3 * (RNG.random(100_000) < 0.3)
    yes, no = RNG.standard_cauchy(rows) + 3, RNG.standard_cauchy(rows)
    references = {"yes": unmix.Summary(yes), "no": da.from_array(no, chunks=rows // 3)}
    truth = unmix.estimate(mixed, {"yes": yes, "no": no})
    assert_agree(unmix.estimate(unmix.Summary(mixed), references), truth)


@pytest.mark.parametrize("chunks", [2, 40])
def test_a_summary_resolves_a_pole(chunks):
    x = RNG.chisquare(1, 1_000_000) + 2 * (RNG.random(1_000_000) < 0.2)
    summary = unmix.Summary().merge(*map(unmix.Summary, np.array_split(x, chunks)))
    values, counts = summary.representatives()
    cuts = 2 + np.logspace(-9, 0, 50)
    below = np.cumsum(counts)[values.searchsorted(cuts) - 1]
    assert np.abs(below - np.sort(x).searchsorted(cuts)).max() < 2e-4 * x.size
    assert summary.cell_count <= summary.max_cells


def test_known_distributions_take_a_summary():
    laws = {"yes": stats.norm(2), "no": stats.norm(0)}
    x = MIXED["x"].to_numpy()
    assert_agree(unmix.estimate(unmix.Summary(x), laws), unmix.estimate(x, laws))


def test_a_pattern_that_the_pilot_misses_is_not_dropped(monkeypatch):
    monkeypatch.setattr("unmix.shares.likelihoods.entries.PILOT_ROWS", 200)
    mixed = MIXED[["x", "y"]].copy()
    mixed.loc[7, "x"] = np.nan
    references = {label: rows[["x", "y"]] for label, rows in GROUPS.items()}
    lazy = pl.from_pandas(mixed).lazy()
    assert_agree(unmix.estimate(lazy, references), unmix.estimate(mixed, references))
    monkeypatch.setattr("unmix._chunks.MOST_LOADED", 1000)
    with pytest.raises(unmix.InputError, match="missing markers cannot be streamed"):
        unmix.estimate(lazy, references)


def test_answers_for_each_row_are_refused():
    references = {label: rows[["x"]] for label, rows in GROUPS.items()}
    summary = unmix.Summary(MIXED["x"])
    result = unmix.estimate(summary, references)
    assert result.classical(1.0).counted["yes"] == pytest.approx((MIXED["x"] >= 1).mean(), abs=1e-4)
    for call in (result.membership, result.classify):
        with pytest.raises(unmix.InputError, match="mixed was summarised"):
            call()
    weekly = unmix.estimate(pl.from_pandas(MIXED[["x", "week"]]).lazy(), references, by="week")
    with pytest.raises(unmix.InputError, match="only summed"):
        weekly.classical(1.0)
    with pytest.raises(unmix.InputError, match="by cannot be put on mixed"):
        unmix.estimate(summary, references, by=MIXED["week"])
    with pytest.raises(unmix.InputError, match="empty Summary"):
        unmix.estimate(unmix.Summary(), references)
