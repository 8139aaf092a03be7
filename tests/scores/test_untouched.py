"""Text, frames, and sparse and wide matrices in `estimate`, with known shares."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import unmix
from unmix.integrations import Quantifier

RNG = np.random.default_rng(0)
GROUP = np.repeat([0, 1, 0, 1], [150, 150, 300, 100])  # references, then a sample with 25%
WORDS = np.array(["good", "fine", "the", "film", "was", "so", "dull", "poor"])
TEXT = np.array([" ".join(RNG.choice(WORDS[2 * k : 6 + 2 * k], 7)) for k in GROUP], dtype=object)
READER = make_pipeline(TfidfVectorizer(), LogisticRegression())


def split(rows):
    return rows[300:], {"no": rows[:150], "yes": rows[150:300]}


def holds(result, width=0.15):
    low, high = result.shares["yes"].hpd()
    return low < 0.25 < high < low + width


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pl.Series])
def test_text_reaches_the_pipeline(kind):
    r = unmix.estimate(*split(kind(TEXT.tolist())), classifier=READER, drift=0)
    assert holds(r)
    again = pickle.loads(pickle.dumps(r))
    assert again.membership(["good fine film", "so poor"]).argmax(axis=1).tolist() == [0, 1]
    assert r.membership(TEXT[300:]) == pytest.approx(r.membership())


def test_no_order_matters():
    mixed, references = split(TEXT)
    turned = {k: RNG.permutation(rows) for k, rows in reversed(references.items())}
    first = unmix.estimate(mixed, references, classifier=READER).shares["yes"].mean()
    other = unmix.estimate(mixed[::-1], turned, classifier=READER).shares["yes"].mean()
    assert other == pytest.approx(first, abs=1e-9)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_reaches_the_pipeline_less_its_design(library):
    site = np.where(np.arange(700) % 2, "north", "south")
    frame = library.DataFrame({"review": TEXT.tolist(), "site": site, "tone": site[::-1]})
    coder = make_column_transformer((TfidfVectorizer(), "review"), (OneHotEncoder(), ["tone"]))
    model = make_pipeline(coder, LogisticRegression())
    mixed, references = split(frame)
    references["no"] = references["no"][["tone", "review"]]
    r = unmix.estimate(mixed, references, classifier=model, by="site", drift=0)
    assert holds(r)
    assert list(r.samples) == ["north", "south"]
    assert r.membership(frame[:3]).shape == (3, 2)


def test_a_scaler_still_gets_indicators_for_categories():
    frame = pd.DataFrame({"x": RNG.normal(4 * GROUP), "kind": RNG.choice(["u", "v"], 700)})
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    r = unmix.estimate(*split(frame), classifier=model, drift=0)
    assert holds(r)
    assert r.markers == ("x", "kind")


def test_repeats_of_a_text_share_a_fold():
    # Each text has words of its own, which would give its group away to a fit that saw a repeat.
    texts = np.array([f"w{i} v{i} u{i}" for i in range(200)], dtype=object)
    who = np.arange(50).repeat(4)
    references = {k: unmix.Sample(texts[50 * k + who], clusters=who) for k in (0, 1)}
    assert unmix.estimate(texts[100:], references, classifier=READER).overlap > 0.7


def test_a_sparse_matrix_is_never_made_dense():
    group = np.repeat([0, 1, 0, 1], [1000, 1000, 6000, 2000])
    columns = RNG.integers(0, 100_000, (len(group), 12))
    columns[:, :4] = RNG.integers(0, 30, (len(group), 4)) + 15 * group[:, None]
    places = np.arange(len(group)).repeat(12), columns.ravel()
    x = sparse.csr_matrix((np.ones(columns.size), places), (len(group), 100_000))
    tracemalloc.start()
    r = unmix.estimate(x[2000:].tocoo(), {"no": x[:1000], "yes": x[1000:2000]}, drift=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert holds(r, 0.05)
    assert peak < 200e6  # the references alone would take 1,600 MB


def test_wide_embeddings_in_any_order_of_columns():
    x = RNG.normal(0.16 * GROUP[:, None], 1, (700, 2000)).astype(np.float32)
    r = unmix.estimate(*split(x), drift=0)
    assert holds(r)
    turned = unmix.estimate(*split(1e-3 * x[:, ::-1].astype(float)), drift=0)
    assert turned.shares.mean() == pytest.approx(r.shares.mean(), abs=1e-3)


def test_the_quantifier_passes_rows_on():
    counts = TfidfVectorizer().fit_transform(TEXT)
    for model, rows in ((READER, TEXT.tolist()), (None, counts)):
        found = Quantifier(model).fit(rows[:300], GROUP[:300]).predict(rows[300:])
        assert found == pytest.approx([0.75, 0.25], abs=0.05)


def test_long_names_of_categories_are_no_free_text():
    answers = np.array([f"I agree with statement {i}" for i in range(12)])
    assert holds(unmix.estimate(*split(answers[RNG.integers(0, 7, 700) + 5 * GROUP]), drift=0))


WIDE = np.zeros((700, 600))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (split(TEXT), {}, "free text"),
        (split(TEXT), {"classifier": LogisticRegression()}, "free text"),
        (
            split(pd.DataFrame({"x": 1.0 * GROUP, "note": TEXT[np.arange(700) % 600]})),
            {},
            "'note' holds free text",
        ),
        (split(1.0 * GROUP), {"classifier": LogisticRegression}, "pass an instance"),
        (split(WIDE), {"classifier": LinearRegression()}, "no probabilities"),
        (split(WIDE), {"limits": (0, 1)}, "leave them out"),
        ((WIDE, split(WIDE[:, 1:])[1]), {}, "600 columns"),
        ((WIDE * np.nan, split(WIDE)[1]), {}, "mixed holds .* NaN"),
        ((sparse.csr_array(WIDE), split(WIDE)[1]), {}, "same kind"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(unmix.InputError, match=message):
        unmix.estimate(*rows, **options)


def test_compare_refuses_free_text():
    with pytest.raises(unmix.InputError, match="free text"):
        unmix.compare(TEXT[:150], TEXT[150:300])
