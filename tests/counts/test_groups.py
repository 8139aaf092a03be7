import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import integrate, stats

from unmix import InputError, Validation, from_counts
from unmix.shares.likelihoods.known import known_shares

TABLE = {"a": {"x": 8, "y": 1, "z": 1}, "b": {"x": 2, "y": 7}, "c": {"y": 1, "z": 9}}
COUNTS = {"x": 30, "y": 15, "z": 5}


def assert_matches(shares, points, logs):
    """Compare with weighted points, to a tenth of a standard deviation."""
    weights = np.exp(logs - logs.max())
    mean = np.average(points, axis=0, weights=weights)
    spread = np.sqrt(np.average((points - mean) ** 2, axis=0, weights=weights))
    assert (np.abs(shares.mean() - mean) < 0.1 * spread).all()
    assert np.sqrt(np.diag(shares.cov())) == pytest.approx(spread, rel=0.08)
    assert sum(share.mean() for share in shares.values()) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    ("counts", "table", "alpha"),
    [
        ([30, 15, 5], [[8, 1, 1], [2, 7, 0], [0, 1, 9]], [1, 1, 1]),
        ([300, 150, 50], [[2, 0, 0], [0, 1, 1], [0, 1, 3]], [9, 0.5, 2]),
        ([70, 30], [[90, 10], [50, 50], [5, 95]], [1, 1, 1]),
        ([9, 4, 1, 0, 0], [[20, 3, 0, 1, 0], [2, 9, 0, 4, 4]], [1, 1]),
    ],
)
def test_confusion_against_importance_sampling(counts, table, alpha):
    rng = np.random.default_rng(0)
    p = rng.dirichlet(alpha, 300_000)
    rows = max(
        (np.array(table) + a for a in np.geomspace(2 / len(counts), 1, 25)),
        key=lambda rows: stats.dirichlet_multinomial.logpmf(
            table, rows - table, np.sum(table, axis=1)
        ).sum(),
    )
    t = sum(
        share[:, None] * rng.dirichlet(row, len(p)) for share, row in zip(p.T, rows, strict=True)
    )
    shares = from_counts(counts, confusion=table, prior=stats.dirichlet(alpha))
    assert_matches(shares, p, np.log(t) @ counts)


def test_endless_rows_invert_the_uncertain_matrix():
    table, t = np.array([[80, 15, 5], [10, 85, 5], [5, 5, 90]]), np.array([0.4, 0.35, 0.25])
    rng = np.random.default_rng(0)
    rates = np.stack([rng.dirichlet(row + 2 / 3, 40_000) for row in table], axis=2)
    shares = from_counts(np.rint(t * 10**9), confusion=table)
    assert_matches(shares, np.linalg.inv(rates) @ t, -np.linalg.slogdet(rates)[1])


def test_confusion_intervals_cover():
    rng, rates = np.random.default_rng(1), 0.7 * np.eye(3) + 0.1
    held = []
    for p in rng.dirichlet(np.ones(3), 30):
        shares = from_counts(rng.multinomial(5000, p @ rates), confusion=rng.multinomial(60, rates))
        held += [shares[k].hpd().low <= p[k] <= shares[k].hpd().high for k in range(3)]
    assert np.mean(held) > 0.92 - 2 * np.sqrt(0.92 * 0.08 / 30)


def test_two_by_two_is_the_exact_posterior():
    shares = from_counts([3280, 50], confusion={"ill": [19, 103], "well": [399, 2]})
    test = {"sensitivity": Validation(103, 122), "specificity": Validation(399, 401)}
    low, high = from_counts(50, 3330, **test).hpd()
    assert shares["ill"].hpd() == pytest.approx((low, high), abs=1e-12)
    assert shares["well"].hpd() == pytest.approx((1 - high, 1 - low), abs=1e-9)
    assert shares.rvs(5, rng=0).sum(axis=1) == pytest.approx(1)
    assert shares.indistinguishable == ()


def test_forms_and_order_do_not_matter():
    frame = pd.DataFrame(TABLE).T.fillna(0)
    expected = from_counts(COUNTS, confusion=TABLE)
    for counts, table in [
        (pd.Series(COUNTS)[::-1], frame.iloc[::-1, [1, 2, 0]]),
        (pl.DataFrame([COUNTS]), pl.DataFrame({"group": list("abc"), **frame.to_dict("list")})),
        ([30, 15, 5], frame),
    ]:
        shares = pickle.loads(pickle.dumps(from_counts(counts, confusion=table)))
        assert [shares[k].hpd() for k in "abc"] == [pytest.approx(expected[k].hpd()) for k in "abc"]


def test_alike_groups_are_named_and_their_sum_is_sharp():
    table = {"a": [900, 100, 0], "b": [895, 105, 0], "c": [50, 900, 50], "d": [0, 50, 950]}
    shares = from_counts([5550, 3200, 1250], confusion=table)
    assert shares.indistinguishable == (("a", "b"),)
    assert shares.sum(["a", "b"]).std() < shares["a"].std() / 10
    assert "tell a and b apart" in str(shares)
    assert shares.sum("a") is shares["a"]
    assert shares.sum(list(shares)).hpd() == (1, 1)
    assert from_counts([900, 0, 0], confusion=500 * np.eye(3)).indistinguishable == ()
    assert from_counts([5, 9], confusion=[[3, 4], [3, 4]]).indistinguishable == ((0, 1),)


def test_class_without_references_is_counted():
    assert "no reference gave: 4" in str(from_counts(COUNTS | {"w": 4}, confusion=TABLE))


@pytest.mark.parametrize(
    ("counts", "options", "words"),
    [
        ([1, 2], {"confusion": [[0.9, 0.1], [0.2, 0.8]]}, "not rates"),
        ([1, 2, 3], {"confusion": [[9, 1], [2, 8]]}, "3 counts"),
        ([1, 2], {"confusion": [[9, 1], [0, 0]]}, "no references for group 1"),
        ({"a": 1, "b": 2}, {"confusion": TABLE}, "transpose"),
        (COUNTS, {"confusion": TABLE, "sensitivity": 0.9}, "not both"),
        (COUNTS, {"confusion": TABLE, "prior": {"q": 2}}, "not among the groups"),
        (COUNTS, {"confusion": TABLE, "prior": stats.beta(2, 2)}, "dirichlet"),
        (np.ones(300), {"confusion": np.eye(300)}, "limit"),
    ],
)
def test_bad_confusion(counts, options, words):
    with pytest.raises(InputError, match=words):
        from_counts(counts, **options)


@pytest.mark.parametrize(("rows", "share"), [(30, 0.3), (3000, 0.3), (3000, 0.0)])
def test_two_known_densities_against_the_direct_likelihood(rows, share):
    rng, laws = np.random.default_rng(rows), {"a": stats.norm(), "b": stats.norm(2, 1.5)}
    x = np.where(rng.random(rows) < share, rng.normal(2, 1.5, rows), rng.normal(size=rows))
    ours = known_shares(x, laws, prior={"b": stats.beta(2, 3)})["b"]
    p = np.linspace(
        max(ours.mean() - 20 * ours.std(), 0), min(ours.mean() + 20 * ours.std(), 1), 801
    )
    logs = np.log(np.outer(p, laws["b"].pdf(x)) + np.outer(1 - p, laws["a"].pdf(x))).sum(axis=1)
    density = np.exp(logs - logs.max()) * p * (1 - p) ** 2
    mean = integrate.simpson(p * density) / integrate.simpson(density)
    assert ours.mean() == pytest.approx(mean, abs=1e-5 * ours.std())


def test_known_densities_with_counts():
    laws = {"a": stats.bernoulli(0.8), "b": stats.bernoulli(0.1)}
    ours = known_shares(np.array([1.0, 0, 7]), laws, counts=[30_000, 70_000, 0])["a"]
    exact = from_counts(30_000, 10**5, sensitivity=0.8, specificity=0.9)
    assert ours.hpd() == pytest.approx(exact.hpd(), abs=1e-9)
    with pytest.raises(InputError, match="1 value that no reference"):
        known_shares(np.array([1.0, 7]), laws)


@pytest.mark.parametrize(("rows", "p"), [(25, [0.5, 0.3, 0.2]), (1000, [0.7, 0.3, 0])])
def test_three_known_densities_against_a_grid(rows, p):
    rng, laws = np.random.default_rng(rows), {k: stats.norm(1.5 * k) for k in range(3)}
    x = rng.normal(1.5 * rng.choice(3, rows, p=p))
    shares = known_shares(x, laws)
    u, v = np.meshgrid((np.arange(100) + 0.5) / 100, (np.arange(60) + 0.5) / 60)
    third = v.ravel() ** 3
    points = np.column_stack([u.ravel() * (1 - third), (1 - u.ravel()) * (1 - third), third])
    logs = np.log(points @ np.array([law.pdf(x) for law in laws.values()])).sum(axis=1)
    assert_matches(shares, points, logs + np.log((1 - third) * v.ravel() ** 2))
    assert known_shares(x, dict(reversed(laws.items())))[0].hpd() == pytest.approx(shares[0].hpd())
