"""`estimate` on yes-or-no results: published rates, and latent classes."""

import json

import diagnostic_coverage
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import unmix
from unmix import InputError, Validation
from unmix.cli import run

RATES = {"sensitivity": Validation(103, 122), "specificity": Validation(399, 401)}
UNKNOWN = {"positive": None, "negative": None}
TRUE, SPECIFIC = np.array([0.9, 0.8, 0.7, 0.85]), np.array([0.95, 0.9, 0.98, 0.85])


def tested(shares, tests=4, seed=0):
    rng = np.random.default_rng(seed)
    status = rng.random(len(shares)) < shares
    results = diagnostic_coverage.results_of(rng, status, TRUE[:tests], SPECIFIC[:tests])
    return pd.DataFrame(results.astype(int), columns=list("abcd")[:tests])


tested.__test__ = False


def numbers(law):
    return law.mean(), law.std(), *law.hpd()


@pytest.mark.parametrize("prior", [None, stats.beta(2, 30)])
@pytest.mark.parametrize("positives", [0, 50, 3330])
@pytest.mark.parametrize(
    "rates",
    [
        RATES,
        {"sensitivity": 0.8, "specificity": 1},
        RATES | {"sensitivity": stats.triang(0.5, 0.7, 0.3)},
    ],
)
def test_without_a_design_it_is_from_counts(rates, positives, prior):
    right = unmix.from_counts(positives, 3330, **rates, prior=prior)
    r = unmix.estimate(np.arange(3330) < positives, **rates, prior=prior)
    assert numbers(r.shares["positive"]) == pytest.approx(numbers(right), abs=1e-9)
    assert r.rates[0].specificity.mean() == right.specificity.mean()
    assert (r.drift, r.without_drift) == (0, r)


@pytest.mark.parametrize(
    ("results", "options"),
    [
        (["Pos", "neg", "NEG"], {"counts": [50, 3000, 280]}),
        (pl.LazyFrame({"x": [1, 0], "n": [50, 3280]}), {"counts": "n"}),
        (pl.LazyFrame({"x": ["yes", "no"], "n": [50, 3280]}), {"counts": "n"}),
        (unmix.Summary([1, 0], counts=[50, 3280]), {}),
        (np.arange(3330) < 50, {"weights": np.full(3330, 7.0)}),
    ],
)
def test_results_in_any_form(results, options):
    found = unmix.estimate(results, **RATES, **options).shares["positive"]
    assert numbers(found) == pytest.approx(numbers(unmix.from_counts(50, 3330, **RATES)), abs=1e-9)


def test_a_prior_of_the_other_group_is_turned_round():
    r = unmix.estimate([1, 0, 0], **RATES, prior={"negative": stats.beta(9, 2)})
    right = unmix.from_counts(1, 3, **RATES, prior=stats.beta(2, 9))
    assert r.shares["positive"].mean() == pytest.approx(right.mean())


def test_totals_and_membership():
    results, strata = np.repeat([1, 0, 1, 0], [400, 600, 100, 900]), np.repeat(["a", "b"], 1000)
    exact = {"sensitivity": 0.9, "specificity": 0.95}
    r = unmix.estimate(results, **exact, strata=strata, totals={"a": 1, "b": 3}, by=strata)
    p, variance = r.shares["positive"].mean(), (0.24 / 16 + 0.09 * 9 / 16) / 1000
    assert p == pytest.approx((0.175 - 0.05) / 0.85, abs=1e-3)
    assert r.shares["positive"].std() == pytest.approx(variance**0.5 / 0.85, rel=0.02)
    assert r.difference("a", "b")["positive"].mean() == pytest.approx(0.3 / 0.85, abs=0.005)
    assert r.membership(["positive"])[0, 0] == pytest.approx(0.9 * p / (0.9 * p + 0.05 * (1 - p)))
    assert r.overlap == pytest.approx(0.15)


def test_weights_and_clusters_keep_the_coverage():
    assert diagnostic_coverage.run("Both, exact rates, 10%", 400)["share"] >= 0.93


def test_clusters_without_a_positive_count_for_less_than_their_rows():
    r = unmix.estimate(np.zeros(900), sensitivity=1, specificity=1, clusters=np.arange(900) // 30)
    assert 30 < r.effective_size < 150


@pytest.mark.parametrize(
    ("results", "options", "cause"),
    [
        ([0, 1, 2], RATES, "yes-or-no results.* holds 2"),
        (["pos", "borderline"], RATES, "holds 'borderline'"),
        ([0, 1], {"sensitivity": 0.9}, "specificity is missing"),
        ([0, 1], RATES | {"drift": 0.3}, "do not drift"),
        ([0, 1], RATES | {"batches": [1, 2]}, "batches needs references"),
        ([0, 1], RATES | {"references": {"a": [0, 1], "b": [1, 1]}}, "stand in for references"),
        (np.eye(2), {"sensitivity": {"pcr": 0.9}}, "names 'pcr'"),
        (np.eye(2), {"sensitivity": 0.3, "specificity": 0.4}, "no better than chance"),
        (np.eye(21), {"references": UNKNOWN}, "at most 20"),
    ],
)
def test_bad_input_is_refused(results, options, cause):
    with pytest.raises(InputError, match=cause):
        unmix.estimate(results, **options)


def test_latent_classes_match_sampling_from_the_prior():
    frame = tested(np.full(25, 0.4), 3).astype(float)
    frame.iloc[:5, 0] = np.nan
    rng, draws = np.random.default_rng(1), 400_000
    p, (f, s) = rng.beta(2, 3, draws), rng.random((2, 3, draws))
    s[0], f[1] = rng.beta(9, 3, draws), 0.1
    f[2], s[2] = np.minimum(f[2], s[2]), np.maximum(f[2], s[2])
    weights = (s >= f).all(axis=0).astype(float)
    for row, count in frame.value_counts(dropna=False).items():
        y = np.array(row)[:, None]
        yes, no = (np.where(y == 1, r, np.where(y == 0, 1 - r, 1)).prod(axis=0) for r in (s, f))
        weights *= (p * yes + (1 - p) * no) ** count
    given = {"sensitivity": {"a": Validation(8, 10)}, "specificity": {"b": 0.9}}
    r = unmix.estimate(frame, **given, prior=stats.beta(2, 3))
    laws = (
        r.shares["positive"],
        r.rates["a"].sensitivity,
        r.rates["b"].sensitivity,
        r.rates["c"].specificity,
    )
    for law, values in zip(laws, (p, s[0], s[1], 1 - f[2]), strict=True):
        std = np.cov(values, aweights=weights) ** 0.5
        assert law.mean() == pytest.approx(np.average(values, weights=weights), abs=0.15 * std)
        assert law.std() == pytest.approx(std, rel=0.1)
    assert r.rates["b"].specificity.std() == 0


def test_two_tests_in_two_populations_give_the_solution_of_hui_and_walter():
    rows = [
        (
            a,
            b,
            site,
            round(
                1e6
                * (p * np.prod(abs(1 - y - TRUE[:2])) + (1 - p) * np.prod(abs(y - SPECIFIC[:2])))
            ),
        )
        for site, p in (("low", 0.1), ("high", 0.6))
        for a, b in np.ndindex(2, 2)
        for y in [np.array([a, b])]
    ]
    frame = pd.DataFrame(rows, columns=["a", "b", "site", "n"])
    r = unmix.estimate(frame, UNKNOWN, by="site", counts="n")
    found = [[law.mean() for law in rates] for rates in r.rates.values()]
    assert np.transpose(found) == pytest.approx(np.array([TRUE[:2], SPECIFIC[:2]]), abs=1e-3)
    assert r.table()["estimate"][::2] == pytest.approx([0.6, 0.1], abs=1e-3)
    assert r.samples["low"].row_shares["positive"].mean() == pytest.approx(0.1, abs=1e-3)
    assert not r.notes


def test_order_and_spelling_change_nothing():
    frame = tested(np.full(200, 0.3))
    right = unmix.estimate(frame, UNKNOWN)
    other = unmix.estimate(
        frame.iloc[::-1, ::-1].map(["no", "yes"].__getitem__), {"well": None, "ill": None}
    )
    assert numbers(other.shares["ill"]) == pytest.approx(numbers(right.shares["positive"]))
    assert numbers(other.rates["b"].specificity) == pytest.approx(
        numbers(right.rates["b"].specificity)
    )
    assert other.membership()[::-1, 1] == pytest.approx(right.membership()[:, 0])


@pytest.mark.parametrize(
    ("tests", "shares", "options", "cause"),
    [
        (1, 0.3, {}, "more than one test"),
        (2, 0.3, {}, "five unknowns"),
        (2, 0.3, {"by": np.arange(600) % 2}, "do not clearly differ"),
        (3, 0.0, {}, "only one group"),
        (2, 0.3, {"sensitivity": {"a": 0.9}, "specificity": {"a": Validation(95, 100)}}, None),
        (3, 0.3, {}, None),
    ],
)
def test_a_model_that_is_not_identified_says_so(tests, shares, options, cause):
    text = str(unmix.estimate(tested(np.full(600, shares), tests), UNKNOWN, **options))
    assert cause in text if cause else "identify" not in text


def test_dependent_and_reversed_tests_are_named():
    frame = tested(np.full(3000, 0.3))
    assert unmix.estimate(frame, UNKNOWN).fit.ok
    copied = frame.assign(
        e=np.where(
            np.arange(3000) % 2,
            frame.d,
            tested(np.full(3000, 0.3), seed=0).sample(frac=1, random_state=0).d,
        )
    )
    assert "d and e agree most" in str(unmix.estimate(copied, UNKNOWN))
    assert "c is positive when the others" in str(
        unmix.estimate(frame.assign(c=1 - frame.c), UNKNOWN)
    )


def test_many_small_populations_are_not_drawn_to_a_half():
    for herds in (12, 100):
        r = unmix.estimate(tested(np.full(600, 0.08)), UNKNOWN, by=np.arange(600) % herds)
        assert r.shares["positive"].mean() == pytest.approx(0.08, abs=0.025)
        assert np.mean(r.table()["estimate"][::2]) == pytest.approx(0.08, abs=0.035)


def test_latent_intervals_cover():
    found = diagnostic_coverage.run("4 tests, 100 rows, 45%", 50)
    assert found["rates"] >= 0.92 and found["share"] >= 0.88 and found["rejected"] <= 0.12


def test_the_command(tmp_path, capsys):
    frame, file = tested(np.full(200, 0.3), 3), str(tmp_path / "tests.csv")
    frame.replace({"a": {0: "neg", 1: "POS"}}).to_csv(file, index=False)
    lines = {
        "--value a --sensitivity 0.9 --specificity 95/100": unmix.estimate(
            frame.a, sensitivity=0.9, specificity=Validation(95, 100)
        ),
        "--value a --value b --value c --latent": unmix.estimate(frame, UNKNOWN),
        "--value a --value b --specificity B=0.9": unmix.estimate(
            frame[["a", "b"]], specificity={"b": 0.9}
        ),
    }
    for line, right in lines.items():
        assert run(["estimate", file, *line.split(), "--json"]) == 0
        record = json.loads(capsys.readouterr().out)
        assert record["shares"]["positive"]["estimate"] == pytest.approx(right.shares.mean()[0])
        specificity = next(iter(right.rates.values())).specificity.mean()
        assert record["rates"]["a"]["specificity"]["estimate"] == pytest.approx(specificity)
