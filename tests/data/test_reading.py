"""Every function reads samples, options and times in one way."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmix
from unmix import InputError, Sample
from unmix._chunks import Stream
from unmix.data.reading import read_sample, read_samples
from unmix.data.times import CLOCK, DATE, DURATION

rng = np.random.default_rng(0)
COLUMNS = {"x": rng.normal(size=40), "w": rng.random(40), "y": rng.normal(size=40)}
FRAME = pd.DataFrame(COLUMNS)


def arrow(columns):
    return pytest.importorskip("pyarrow").table(columns)


def records(columns):
    return pd.DataFrame(columns).to_records(index=False)


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, arrow, records])
def test_any_frame_gives_the_same_columns(form):
    for read in (
        read_sample(form(COLUMNS), "x", weights="w"),
        read_sample(Sample(form(COLUMNS), weights="w"), "x"),
    ):
        assert read.schema.names == ("x", "y")
        np.testing.assert_array_equal(read.values, FRAME[["x", "y"]])
        np.testing.assert_array_equal(read.weights, COLUMNS["w"])


@pytest.mark.parametrize("shape", [(9,), (9, 3)])
def test_a_plain_array_is_not_copied(shape):
    x = np.ones(shape, dtype=np.float32)
    assert read_sample(x, "x", weights=np.ones(9)).values is x
    assert np.shares_memory(read_samples([x, x], "ab")[1].values, x)


def test_new_rows_are_matched_by_name():
    schema = pickle.loads(pickle.dumps(read_sample(FRAME[["x", "y"]], "x").schema))
    right = FRAME[["x", "y"]].to_numpy()
    np.testing.assert_array_equal(schema.encode(FRAME[["y", "w", "x"]], "points"), right)
    np.testing.assert_array_equal(schema.encode(FRAME[["y", "x"]].iloc[3], "points"), right[3])
    with pytest.raises(InputError, match="points has no column 'y'"):
        schema.encode(FRAME[["x", "w"]], "points")


def test_words_get_the_same_codes_in_every_sample():
    a, b = read_samples([{"k": ["u", "v"], "x": [1, 2]}, {"x": [3, 4], "k": ["v", None]}], "ab")
    np.testing.assert_array_equal(b.values, [[1, 3], [np.nan, 4]])
    np.testing.assert_array_equal(a.schema.encode([["v", 5], ["new", 6]], "rows"), [[1, 5], [2, 6]])


@pytest.mark.parametrize(
    ("x", "weights"),
    [
        (FRAME.x.sort_values(), FRAME.w),
        (FRAME.x, FRAME.w[::-1]),
        (FRAME.x[5:25], FRAME.w[10:30]),
        ({"x": FRAME.x, "y": FRAME.y.sort_values()}, None),
    ],
)
def test_indexes_that_disagree_are_refused(x, weights):
    with pytest.raises(InputError, match="matched by position"):
        read_sample(x, "x", weights=weights)


def test_a_column_made_without_an_index_pairs_by_position():
    assert len(read_sample(FRAME.x[20:], "x", weights=pd.Series(np.ones(20))).weights) == 20


def test_dask_columns_in_another_order_are_refused():
    lazy = pytest.importorskip("dask.dataframe").from_pandas(FRAME, npartitions=2)
    shuffled = lazy.x.map_partitions(lambda part: part.sort_values())
    for x, weights in ((shuffled, lazy.w), (lazy.x, FRAME.w.sort_values())):
        with pytest.raises(InputError, match="matched by position"):
            Stream(x, "x", {"weights": weights}).load("a test")
    np.testing.assert_array_equal(
        Stream(lazy.x, "x", {"weights": FRAME.w}).load("")[1]["weights"], FRAME.w
    )


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("index", np.arange(40) * 3),
        ("Unnamed: 0", np.arange(40.0)),
        ("patientID", rng.integers(10**6, size=40)),
        ("animal", rng.permutation(40) + 100),
        ("tube", [f"T{i}" for i in range(40)]),
    ],
)
def test_an_identifier_among_the_markers_is_refused_by_name(name, column):
    frame = FRAME.assign(**{name: column})
    with pytest.raises(InputError, match=f"Column '{name}' of a holds row numbers or IDs"):
        read_samples([frame[:20], frame[20:]], "ab")


@pytest.mark.parametrize(
    ("name", "column"),
    [("index", rng.random(40)), ("acid", rng.integers(999, size=40)), ("rank", np.arange(40.0))],
)
def test_measurements_are_not_taken_for_identifiers(name, column):
    assert name in read_sample(FRAME.assign(**{name: column}), "x").schema.names


def test_an_option_that_cannot_be_honoured_is_refused():
    with pytest.raises(InputError, match="x has clusters"):
        read_sample(Sample([1, 2], clusters=[1, 1]), "x").only("weights", "counts")


NOON, HOURS = dt.datetime(1970, 1, 3, 12), dt.timedelta(hours=2)
TIMES = [
    ([NOON, None], 2.5),
    ([NOON.date(), None], 2),
    ([NOON.replace(tzinfo=dt.timezone(3 * HOURS)).astimezone(dt.UTC), None], 2.25),
    ([HOURS, None], 7200),
    ([dt.time(22, 30), None], 22.5),
]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
@pytest.mark.parametrize(("items", "number"), TIMES)
def test_times_are_the_same_numbers_from_any_library(form, items, number):
    read = read_sample(form(items), "x")
    np.testing.assert_array_equal(read.values, [number, np.nan])
    assert read.schema.encode_one(items[0], "bound") == number
    np.testing.assert_array_equal(
        read.schema.encode(read.schema.decode(read.values), "x"), read.values
    )


@given(st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1)))
def test_times_come_back(moment):
    assert abs(DATE.decode(DATE.encode(moment, "x")).item() - moment).total_seconds() < 2e-6
    assert CLOCK.decode(CLOCK.encode(moment.time(), "x")) == moment.time()


def test_times_in_words():
    assert [DATE.text(2), DATE.text(2.5), CLOCK.text(25.5)] == [
        "1970-01-03",
        "1970-01-03 12:00",
        "01:30",
    ]
    assert [DURATION.text(0.25), DURATION.text(-90)] == ["0.25 s", "-0:01:30"]
    assert (DATE.span(3 * HOURS, "bandwidth"), CLOCK.span(HOURS, "bandwidth")) == (0.25, 2)


@pytest.mark.parametrize(
    "samples",
    [[[NOON, 3.0]], [[3.0, NOON]], [[NOON], [3.0]], [[HOURS], [NOON]], [[NOON], TIMES[2][0][:1]]],
)
def test_times_mixed_with_anything_else_are_refused(samples):
    with pytest.raises(InputError, match="date"):
        read_samples(samples, "ab"[: len(samples)])


def test_results_are_immutable():
    r = unmix.estimate([0.2, 1.9, 0.3], {"no": [0.1, 0.2, 0.4], "yes": [1.8, 2.0, 2.3]})
    for result in (r, r.shares, r.shares["no"], pickle.loads(pickle.dumps(unmix.Summary([1, 2])))):
        with pytest.raises(AttributeError):
            result.level = 0.5
        with pytest.raises(AttributeError):
            del result.level
