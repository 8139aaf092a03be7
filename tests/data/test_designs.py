"""Designs as `make_dataset` codes and weights them."""

import numpy as np
import pandas as pd
import pytest

from unmix import InputError, Sample
from unmix.data.dataset import make_dataset
from unmix.data.sample import Study

rng = np.random.default_rng(0)
X = rng.normal(size=120)
FRAME = pd.DataFrame(
    {
        "x": X,
        "village": np.arange(120) // 20,
        "household": np.arange(120) // 4,
        "sex": rng.choice(["f", "m"], 120),
        "age": rng.choice(["old", "young"], 120, p=[0.7, 0.3]),
    }
)
TOTALS = {("f", "old"): 10, ("f", "young"): 30, ("m", "old"): 20, ("m", "young"): 40}


def dataset(mixed=X, references=None, sampling="by_group", totals=None, **design):
    groups = {"a": X[:9], "b": X[9:20]} if references is None else references
    groups = {k: g if isinstance(g, Sample) else Sample(g) for k, g in groups.items()}
    return make_dataset(
        Sample(mixed, **design), {}, Study(groups, totals, None, None, None, sampling)
    )


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


@pytest.mark.parametrize("names", [["village", "household"], ["household", "village"]])
@pytest.mark.parametrize(
    "form", [list, FRAME.get, lambda n: dict(FRAME[n]), lambda n: FRAME[n].values]
)
def test_nested_clusters_are_the_outermost(names, form):
    mixed = FRAME[["x", *names]] if form is list else X
    assert same_partition(dataset(mixed, clusters=form(names)).mixed.cluster, FRAME.village)


def test_a_row_without_the_outer_label_stays_with_its_inner_cluster():
    clusters = {"village": [1, None, 1, None, None, None], "home": [1, 1, 2, 3, 3, None]}
    assert same_partition(dataset(X[:6], clusters=clusters).mixed.cluster, [0, 0, 0, 1, 1, 2])


def test_crossed_clusters_are_refused():
    with pytest.raises(InputError, match=r"'village' and 'sex' .* are crossed"):
        dataset(clusters=FRAME[["village", "sex"]])


def test_crossed_strata_get_their_totals():
    found = dataset(FRAME[["x", "sex", "age"]], strata=["sex", "age"], totals=TOTALS)
    shares = FRAME.assign(w=found.mixed.normalised().weight).groupby(["sex", "age"]).w.sum()
    assert found.strata == list(TOTALS)
    assert dict(shares) == pytest.approx({key: n / 100 for key, n in TOTALS.items()})


@pytest.mark.parametrize(
    ("by", "young"), [("sex", [30 / 40, 40 / 60]), ("age", [0, 1]), ("half", [0.7, 0.7])]
)
def test_subgroups_are_weighted_to_their_own_strata(by, young):
    labels = FRAME.assign(half=np.arange(120) // 60)[by]
    found = dataset(strata=FRAME[["sex", "age"]], totals=TOTALS, by=labels)
    weight = found.by_sample.weight * (FRAME.age == "young")
    assert np.bincount(found.sample, weight) == pytest.approx(young)


def test_a_sample_that_lacks_a_stratum_by_chance_is_refused():
    with pytest.raises(InputError, match="'b' has no mixed rows in sample 2"):
        dataset(X[:3], strata=list("aba"), by=[1, 1, 2], totals={"a": 1, "b": 1})


def test_labelled_rows_are_weighted_with_the_mixed_ones():
    frame, totals = FRAME[["x", "age"]], {"old": 1, "young": 3}
    references = {"a": frame[:20], "b": frame[20:50], "c": []}
    found = dataset(frame[50:], references, "random", totals, strata="age")
    weight = np.concatenate([rows.weight for rows in (*found.references, found.mixed)])
    assert weight[frame.age == "young"].sum() / weight.sum() == pytest.approx(0.75)
    assert len(np.unique(weight.round(9))) == 2
    assert (found.rows["c"], found.references[2].values.shape) == (0, (0, 1))
    with pytest.raises(InputError, match=r"references\['a'\] has no strata"):
        dataset(frame, None, "random", totals, strata="age")


def test_labelled_rows_keep_their_segment():
    named = pd.DataFrame({"x": X[:3], "site": ["west", "north", "east"]})
    references = {"a": named, "b": Sample(X[:2], by=["west", "west"])}
    mixed = {"x": X[:4], "site": ["west", "east", "east", "west"]}
    found = dataset(mixed, references, "by_score", by="site")
    assert found.samples == ["east", "west"]
    assert [list(rows.sample) for rows in found.references] == [[1, -1, 0], [1, 1]]
    assert dataset(mixed, {"a": named, "b": named}, by="site").references[0].sample is None


def test_sources_share_one_coding():
    frame = pd.DataFrame({"x": X[:3], "year": [2021, 2019, 2021]})
    references = {"a": Sample(frame, sources="year"), "b": Sample(X[:2], sources=[2020, 2021])}
    found = dataset(frame, references)
    assert (found.sources, found.markers) == ([2019, 2020, 2021], ["x"])
    assert [list(rows.source) for rows in found.references] == [[2, 0, 2], [1, 2]]


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ([1, 1, 1], "only one source"),
        ([1, 2], "one entry for each of 3 rows"),
        ([1, 2, None], r"no label for 1 row of references\['a'\]"),
    ],
)
def test_bad_sources_are_refused(sources, cause):
    with pytest.raises(InputError, match=cause):
        dataset(X, {"a": Sample(X[:3], sources=sources), "b": X})


def test_options_on_the_wrong_sample_are_refused():
    with pytest.raises(InputError, match="mixed has sources"):
        dataset(sources=FRAME.village)
    with pytest.raises(InputError, match=r"references\['a'\] has by"):
        dataset(X, {"a": Sample(X, by=FRAME.sex), "b": X}, by=FRAME.sex)
    with pytest.raises(InputError, match=r"references\['a'\] is empty"):
        dataset(X, {"a": [], "b": X})


def test_groups_without_references_are_listed_as_given():
    found = dataset(X, {"z": None, "a": X, "m": None})
    assert (found.labels, found.unsampled, len(found.references)) == (["a"], ["z", "m"], 1)
    assert dataset(FRAME[["x", "sex"]], {"z": None, "m": None}).references == []
