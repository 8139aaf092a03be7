"""The fit, against logistic regression on the true labels and against known effects."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import unmix
from unmix.shares.structure.regression.response import _equivalent_test
from unmix.shares.structure.regression.smooths import PenalisedSpline

MALE = "sex[T.male]"


def holds(law, truth):
    low, high = law.hpd(0.99)
    return low < truth < high


def logistic(frame, truth, weights=None, clusters=None):
    """Return the maximum likelihood coefficients and their standard errors, plain or sandwich."""
    x = np.column_stack([np.ones(len(truth)), frame["sex"] == "male", frame["age"]])
    w, beta = np.ones(len(x)) if weights is None else weights, np.zeros(3)
    for _ in range(20):
        p = expit(x @ beta)
        covariance = np.linalg.inv(x.T * (w * p * (1 - p)) @ x)
        beta += covariance @ x.T @ (w * (truth - p))
    if weights is not None or clusters is not None:
        terms = x * (w * (truth - p))[:, None]
        if clusters is not None:
            terms = np.array([terms[clusters == c].sum(axis=0) for c in set(clusters)])
        covariance = covariance @ terms.T @ terms @ covariance
    return beta, np.sqrt(np.diag(covariance))


@pytest.mark.parametrize("weighted", [False, True])
def test_groups_apart_give_logistic_regression(survey, weighted):
    x, references, frame, truth = survey(apart=14)
    weights = np.exp(frame["age"] / 30 - truth) if weighted else None
    r = unmix.estimate(x, references, covariates=frame, weights=weights)
    beta, errors = logistic(frame, truth, weights)
    for result in (r, r.without_drift):
        table = result.coefficients.table()
        assert table["term"] == ["Intercept", MALE, "age"]
        assert (np.abs(table["estimate"] - beta) < 0.1 * errors).all()
    assert table["std"] == pytest.approx(errors, rel=0.15)
    assert table["odds_ratio"] == pytest.approx(np.exp(table["estimate"]))


def test_copies_in_a_cluster_count_once(survey):
    x, references, frame, truth = survey(rows=600, apart=14)
    copies = np.repeat(np.arange(600), 5)
    many = {name: column[copies] for name, column in frame.items()}
    r = unmix.estimate(x[copies], references, covariates=many, clusters=copies, drift=0)
    assert r.coefficients.table()["std"] == pytest.approx(logistic(frame, truth)[1], rel=0.12)


def test_counts_are_repeats(survey):
    x, references, frame, _ = survey(rows=400)
    counts = np.arange(400) % 4
    copies = np.repeat(np.arange(400), counts)
    many = {name: column[copies] for name, column in frame.items()}
    a = unmix.estimate(x, references, covariates=frame, counts=counts, drift=0).coefficients
    b = unmix.estimate(x[copies], references, covariates=many, drift=0).coefficients
    assert a.table()["estimate"] == pytest.approx(b.table()["estimate"], rel=0.02)
    assert a.table()["std"] == pytest.approx(b.table()["std"], rel=0.08)


def test_strata_that_explain_the_group_narrow_the_intercept(survey):
    x, references, frame, truth = survey(apart=14)
    strata = truth ^ (np.arange(len(x)) % 10 == 0)
    plain, layered = (
        unmix.estimate(x, references, covariates=frame, strata=each, drift=0).standardise(frame)
        for each in (None, strata)
    )
    assert 0.5 < layered["pos"].std() / plain["pos"].std() < 0.8


def test_overlap_does_not_shrink_an_odds_ratio(survey):
    x, references, frame, _ = survey(rows=20_000, apart=1.8)
    r = unmix.estimate(x, references, covariates=frame)
    exact = r.without_drift.coefficients["pos"][MALE]
    assert holds(exact, np.log(3)) and exact.hpd().low > np.log(2.3)
    assert r.coefficients["pos"][MALE].std() > exact.std()


def test_known_laws(survey):
    x, _, frame, _ = survey()
    r = unmix.estimate(x, {"pos": stats.norm(3), "neg": stats.norm()}, covariates=frame)
    assert holds(r.coefficients["pos"][MALE], np.log(3)) and r.without_drift is r


def test_three_groups_give_multinomial_regression_in_any_order():
    rng = np.random.default_rng(1)
    dose = rng.normal(size=3000)
    shares = softmax(np.outer(dose, [1, -0.5, 0]) + np.array([0, 0.5, 0]), axis=1)
    group = (rng.random(3000)[:, None] > shares.cumsum(axis=1)).sum(axis=1)
    x = rng.normal(12 * group)
    references = {label: rng.normal(12 * k, 1, 300) for k, label in enumerate("abc")}
    found = unmix.estimate(x, references, covariates={"dose": dose}, drift=0).coefficients
    slopes = LogisticRegression(C=1e9).fit(dose[:, None], group).coef_[:, 0]
    assert [found[g]["dose"].mean() for g in "ab"] == pytest.approx(
        slopes[:2] - slopes[2], abs=0.01
    )
    turned = {label: references[label] for label in "cba"}
    other = unmix.estimate(x, turned, covariates={"dose": dose}, drift=0).coefficients
    assert other["b"]["dose"].mean() == pytest.approx(found.against("a")["b"]["dose"].mean())


def test_order_and_units_of_rows_change_nothing(survey):
    x, references, frame, _ = survey()
    a = unmix.estimate(x, references, covariates=frame).coefficients["pos"]
    turned = {"sex": frame["sex"][::-1], "age": 1e6 + 365 * frame["age"][::-1]}
    b = unmix.estimate(x[::-1], references, covariates=turned).coefficients["pos"]
    assert 365 * b["age"].mean() == pytest.approx(a["age"].mean(), rel=0.005)
    assert b[MALE].hpd() == pytest.approx(a[MALE].hpd(), abs=0.02)


def test_a_level_without_positives_has_a_small_share(survey):
    x, references, _, truth = survey(apart=14)
    site = np.where(~truth & (np.arange(len(x)) < 150), "clean", "other")
    r = unmix.estimate(x, references, covariates={"site": site}, drift=0)
    rule_of_three = 3 / (site == "clean").sum()
    assert 0.5 < r.predict({"site": "clean"})[0]["pos"].ppf(0.95) / rule_of_three < 1.5


def test_waning_does_not_pass_for_a_falling_share(survey):
    x, references, frame, _ = survey(rows=8000, apart=2.5, waning=1.5, logit=lambda age: 0 * age)
    r = unmix.estimate(x, references, covariates=frame)
    assert abs(60 * r.coefficients["pos"]["age"].mean()) < 0.4  # about -0.8 if it is ignored
    assert holds(r.coefficients["pos"]["age"], 0)
    assert "in pos it falls by 1." in str(r)
    young, old = r.membership([1.2, 1.2], covariates={"sex": "male", "age": [1, 59]})[:, 0]
    assert old > young + 0.15


def test_skewed_groups_show_no_shift_that_is_not_there(survey):
    for seed in range(6):
        _, _, frame, truth = survey(rows=2000, seed=seed)
        rng = np.random.default_rng(seed)
        references = {"pos": rng.gamma(7, 1, 250), "neg": rng.gamma(2, 1, 250)}
        r = unmix.estimate(rng.gamma(2 + 5 * truth), references, covariates=frame, drift=0)
        assert "No group's marker was seen to change" in r.findings().regression.notes[0]


def test_labelled_rows_count_with_their_covariates(survey):
    x, _, frame, truth = survey(rows=2000, apart=1)
    frame = {"x": x, **frame}
    mixed = {name: column[:500] for name, column in frame.items()}
    parts = {"pos": truth[500:], "neg": ~truth[500:]}
    labelled = {g: {k: c[500:][rows] for k, c in frame.items()} for g, rows in parts.items()}
    bare = {group: {"x": rows["x"]} for group, rows in labelled.items()}
    full, less = (
        unmix.estimate(mixed, each, covariates=["sex", "age"], sampling="random")
        for each in (labelled, bare)
    )
    assert holds(full.coefficients["pos"][MALE], np.log(3))
    assert full.coefficients["pos"][MALE].std() < 0.4 * less.coefficients["pos"][MALE].std()
    assert "count only towards" in str(less) and "count only towards" not in str(full)


def test_random_intercepts_borrow_strength():
    rng = np.random.default_rng(2)
    effects, town = rng.normal(0, 0.8, 60), np.repeat(np.arange(60), 40)
    truth = rng.random(2400) < expit(effects[town] - 1)
    references = {"pos": rng.normal(4, 1, 400), "neg": rng.normal(0, 1, 400)}
    mixed = {"x": rng.normal(4 * truth), "town": town, "z": rng.normal(size=2400)}
    r = unmix.estimate(mixed, references, formula="z + (1 | town)", drift=0)
    assert r.findings().regression.unit_scales["town"] == pytest.approx(0.8, abs=0.2)
    found = r.predict({"town": np.arange(60), "z": 0}).summaries[0, :, 0]
    counted = truth.reshape(60, 40).mean(axis=1)
    assert np.std(found - expit(effects - 1)) < np.std(counted - expit(effects - 1))
    assert r.predict({"z": 0})[0]["pos"].mean() == pytest.approx(truth.mean(), abs=0.015)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0, 0.45), st.floats(0, 0.45))
def test_a_real_test_is_its_own_equivalent(first, second):
    variances = np.array([first * (1 - first), second * (1 - second)]) / (1 - first - second) ** 2
    found = _equivalent_test(np.column_stack([variances, variances]))
    assert found == pytest.approx(np.array([[1 - first, first], [second, 1 - second]]), abs=1e-9)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(3, 200), st.integers(4, 20))
def test_projected_splines_rise_and_keep_mean_zero(count, size):
    rng = np.random.default_rng(count)
    values = np.sort(rng.lognormal(size=count))
    spline = PenalisedSpline.of(values, np.ones(count), size)
    columns = spline.columns(values)
    assert np.corrcoef(columns[:, 0], values)[0, 1] == pytest.approx(1)
    curves = spline.rising(rng.normal(size=(5, columns.shape[1]))) @ columns.T
    assert np.diff(curves).min() > -1e-8 and np.abs(curves.mean(axis=1)).max() < 1e-6
