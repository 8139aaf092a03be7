"""Curves, standardisation, membership, and what is refused."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

import unmix
from unmix import InputError


def catalytic(age):
    """Return the log odds of women under a constant force of infection of 0.03."""
    return np.log(np.expm1(0.03 * (age + 2)))


@pytest.fixture(scope="module")
def fitted(survey):
    x, references, frame, truth = survey(rows=6000, logit=catalytic)
    formula = "sex + s(age, rising='pos')"
    return unmix.estimate(x, references, covariates=frame, formula=formula, drift=0), frame, truth


def test_a_monotone_curve_follows_the_truth(fitted):
    ages = np.arange(5.0, 60, 5)
    curve = fitted[0].predict({"sex": "female", "age": ages})
    assert curve.summaries[0, :, 0] == pytest.approx(expit(catalytic(ages)), abs=0.045)
    assert all(curve.difference(j + 1, j)["pos"].ppf(0.001) > -1e-6 for j in range(10))
    assert curve[3]["pos"].hpd() == pytest.approx(curve.summaries[2:, 3, 0])
    assert curve.to_frame().columns[:3] == ["sex", "age", "group"]


def test_ratio_and_difference_use_joint_draws(fitted):
    rows = fitted[0].predict({"sex": ["male", "female"], "age": 20})
    men, women = expit(catalytic(20) + np.log([3, 1]))
    assert rows.ratio(0, 1)["pos"].mean() == pytest.approx(men / women, rel=0.08)
    assert rows.difference(0, 1)["pos"].std() < np.hypot(*rows.summaries[1, :, 0])


def test_standardising_is_a_weighted_mean_of_predictions(fitted):
    r, census = fitted[0], {"sex": ["male", "female", "male"], "age": [10, 30, 50], "n": [5, 3, 2]}
    means = r.predict(census).summaries[0, :, 0]
    found = r.standardise(pl.DataFrame(census), weights="n")["pos"]
    assert found.mean() == pytest.approx(means @ [0.5, 0.3, 0.2])
    assert r.standardise(fitted[1])["pos"].mean() == pytest.approx(r.shares["pos"].mean(), abs=0.01)
    everyone = r.standardise({"sex": "male", "age": fitted[1]["age"]})["pos"]
    assert r.margins("sex")[1]["pos"].mean() == pytest.approx(everyone.mean(), abs=0.001)


def test_force_of_infection_is_the_hazard(fitted):
    r, ages = fitted[0], np.array([15.0, 30])
    left = 1 - expit(catalytic(np.add.outer([-0.01, 0.01], ages))[..., None] + np.log([1, 3]))
    hazard = -np.diff(np.log(left.mean(axis=2)), axis=0)[0] / 0.02
    for law, truth in zip(r.force_of_infection("pos", "age", at=ages), hazard, strict=True):
        assert abs(law.mean() - truth) < 3 * law.std() < truth


def test_membership_uses_the_covariates(survey):
    x, references, frame, truth = survey(apart=1.5, logit=lambda age: age / 10 - 3)
    r = unmix.estimate(x, references, covariates=frame, drift=0)
    own, pooled = r.membership(), unmix.estimate(x, references, drift=0).membership()
    assert np.mean((own[:, 0] - truth) ** 2) < 0.7 * np.mean((pooled[:, 0] - truth) ** 2)
    assert r.membership(x, covariates=frame) == pytest.approx(own, abs=0.02)


def test_columns_of_mixed_dates_and_curves_by_level(survey):
    x, references, frame, _ = survey(rows=1500)
    day = np.datetime64("2020-01-01") + frame["age"].astype(int)
    mixed = pd.DataFrame({"x": x, "the day": day, "sex": frame["sex"]})
    r = unmix.estimate(mixed, references, formula="s(`the day`, by=sex, k=6)", drift=0)
    assert r.markers == ("x",) and r.coefficients.terms == ("Intercept", "sex[T.male]")
    rows = r.predict({"the day": np.array(["2020-01-31", "2021-01-01"], "M8[D]"), "sex": "female"})
    assert rows[0]["pos"].mean() == pytest.approx(expit(-1), abs=0.06)
    assert "held at its last value for 1 row" in rows.notes[0]


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("C(band)", ["C(band)[T.1]", "C(band)[T.2]"]),
        ("scale(age) + `a.b`", ["scale(age)", "a.b"]),
        ("week + (1 | week)", ["week"]),
        ("s(week) + (1 | week)", []),
        ("s(age, by=band)", ["band[T.1]", "band[T.2]"]),
    ],
)
def test_kinds_of_term(survey, formula, terms):
    x, references, frame, _ = survey(rows=400)
    frame |= {"band": frame["age"] // 20, "week": np.arange(400) % 9, "a.b": x[::-1]}
    r = unmix.estimate(x, references, covariates=frame, formula=formula, drift=0)
    assert list(r.coefficients.terms[1:]) == terms
    again = pickle.loads(pickle.dumps(r.predict(frame)))
    assert again.summaries[0, :, 0].mean() == pytest.approx(r.shares["pos"].mean(), abs=0.02)


def test_a_column_may_be_both_a_covariate_and_a_stratum(survey):
    x, references, frame, _ = survey(rows=400)
    r = unmix.estimate({"x": x, **frame}, references, formula="sex + age", strata="sex", by="sex")
    assert r.markers == ("x",) and list(r.samples) == ["female", "male"]


def test_a_census_cell_without_rows_is_named(survey):
    x, references, frame, _ = survey(rows=600)
    frame = {**frame, "town": np.where((frame["sex"] == "male") & (frame["age"] > 30), "a", "b")}
    r = unmix.estimate(x, references, covariates=frame, formula="sex + town", drift=0)
    (note,) = r.standardise({"sex": "female", "town": ["a", "b"]}, weights=[1, 3]).notes
    assert "sex female, town a" in note and "25.0%" in note
    with pytest.raises(InputError, match="'c' in column 'town', for which there are no mixed"):
        r.standardise({"sex": "female", "town": ["c"]})
    with pytest.raises(InputError, match="census has no column 'town'"):
        r.standardise({"sex": "female"})
    with pytest.raises(InputError, match=r"sex\[T.male\]:town\[T.b\]"):
        unmix.estimate(x, references, covariates=frame, formula="sex * town")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("sex + height", "names 'height', which is not among"),
        ("age + months", "'months' follows from 'age'"),
        ("age + s(age)", r"'s\(age\)' follows from 'age'"),
        ("gaps", "no usable value of 'gaps' in 2 rows"),
        ("words", "no usable value of 'words' in 1 row"),
        ("one", "one, which no row has or every row has alike"),
        ("y ~ age", "only a right-hand side"),
        ("(age | sex)", "formula"),
        ("age +* sex", "cannot be read"),
        ("s(sex)", "holds words"),
        ("s(age):sex", "by=sex"),
        ("s(age, df=4)", "takes one covariate"),
        ("s(age, rising='yes')", "one of 'pos', 'neg'"),
        ("log(age - 30)", "not finite in"),
        ("1", "names no covariate"),
    ],
)
def test_a_bad_formula_is_refused_by_name(survey, formula, message):
    x, references, frame, _ = survey(rows=200)
    frame |= {"months": 12 * frame["age"], "one": np.ones(200)}
    frame |= {"gaps": [np.nan, np.nan, *range(198)], "words": [None, *frame["sex"][1:]]}
    with pytest.raises(InputError, match=message):
        unmix.estimate(x, references, covariates=frame, formula=formula)


def test_rows_must_pair_up(survey):
    x, references, frame, _ = survey(rows=200)
    with pytest.raises(InputError, match="200 rows, and mixed 199"):
        unmix.estimate(x[1:], references, covariates=frame)
    with pytest.raises(InputError, match="index"):
        unmix.estimate(pd.Series(x), references, covariates=pd.DataFrame(frame).sort_values("age"))
    with pytest.raises(InputError, match="needs a regression"):
        unmix.estimate(x, references).predict(frame)


def test_random_intercepts_alone_average_over_all_units():
    rng = np.random.default_rng(0)
    village, z = np.arange(1200) % 30, rng.normal(size=(3, 1200))
    yes = rng.random(1200) < rng.beta(3, 7, 30)[village]
    references, covariates = {"yes": z[1] + 6, "no": z[2]}, {"village": village}
    result = unmix.estimate(
        z[0] + 6 * yes, references, covariates=covariates, formula="(1 | village)"
    )
    census = {"size": [10, 30]}
    overall, rows = result.standardise(census, weights="size")["yes"], result.predict(census)
    assert overall.mean() == pytest.approx(yes.mean(), abs=0.02)
    assert overall.std() > result.shares["yes"].std()
    assert rows.table()["estimate"][::2] == pytest.approx([overall.mean()] * 2, abs=1e-3)
