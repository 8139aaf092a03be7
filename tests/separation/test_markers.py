"""Several markers, against problems that reduce to one."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import unmix

COVARIANCE = 0.5 + 0.5 * np.eye(3)
LAWS = [stats.multivariate_normal(mean, COVARIANCE) for mean in ([0, 0, 0], [1.5, 0, 0])]
APART = 1.5 * np.sqrt(np.linalg.inv(COVARIANCE)[0, 0])
OVERLAP = 2 * stats.norm.sf(APART / 2)
A, B = (law.rvs(3000, random_state=seed) for seed, law in enumerate(LAWS))


def test_known_joint_laws():
    result, line = unmix.compare(*LAWS), unmix.compare(stats.norm(), stats.norm(APART))
    assert result.overlap == pytest.approx(OVERLAP, abs=1e-4)
    assert result.bhattacharyya == pytest.approx(np.exp(-(APART**2) / 8), abs=1e-4)
    assert result.bayes_error(0.2) == pytest.approx(line.bayes_error(0.2), abs=1e-4)
    assert result.rule().classify([[0, 0, 0], [2, 0, 0]]).tolist() == ["a", "b"]
    cauchy = [stats.multivariate_t(centre, df=1) for centre in ([0, 0], [2, 0])]
    assert unmix.compare(*cauchy).overlap == pytest.approx(0.5, abs=0.004)


def test_fitted_joint_densities():
    # One kernel each, so the densities are normal.
    first, second = (unmix.kde([point] * 9, bandwidth=1) for point in ([0.0, 0.0], [2.0, 0.0]))
    assert unmix.compare(first, second).overlap == pytest.approx(2 * stats.norm.sf(1), abs=0.004)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows,
        lambda rows: np.exp(3 * rows),
        lambda rows: rows * [1e-6, 1, 1e6] + [0, 1.7e9, 0],
        lambda rows: np.column_stack([rows, 2 * rows[:, 0], np.ones(len(rows))]),
        lambda rows: np.vstack([rows, [1e9, 1e9, 0]]),
    ],
    ids=["plain", "skewed", "units", "collinear", "outlier"],
)
def test_samples(change):
    assert unmix.compare(change(A), change(B)).overlap == pytest.approx(OVERLAP, abs=0.03)


def test_a_sample_beside_a_law():
    assert unmix.compare(A, LAWS[1]).overlap == pytest.approx(OVERLAP, abs=0.03)


def test_a_curved_boundary():
    rng = np.random.default_rng(0)
    radii = rng.normal([np.tile([1, 3], 1000), np.full(2000, 2)], 0.25)
    points = radii * np.exp(2j * np.pi * rng.random((2, 2000)))
    result = unmix.compare(*np.stack([points.real, points.imag], axis=2))
    assert result.overlap == pytest.approx(0.063, abs=0.03)  # that of the radii
    assert result.rule().classify([[1, 0], [0, 2], [-3, 0]]).tolist() == ["a", "b", "a"]


def test_an_intricate_boundary():
    # The groups hold the two colours of a chessboard, so the truth is 0.
    points = np.random.default_rng(3).uniform(0, 10, (16_000, 2))
    black = points.astype(int).sum(axis=1) % 2 == 0
    result = pickle.loads(pickle.dumps(unmix.compare(points[black], points[~black])))
    assert result.overlap < 0.12
    assert result.rule().classify([[4.5, 4.5], [4.5, 5.5]]).tolist() == ["a", "b"]


def test_frames_are_matched_by_name():
    first = pd.DataFrame(A[:300], columns=["u", "v", "w"])
    second = pl.DataFrame(B[:300], schema=["u", "v", "w"])
    result = unmix.compare(first, second.select("w", "u", "v"))
    assert result.overlap == pytest.approx(unmix.compare(A[299::-1], B[:300]).overlap)
    rule = pickle.loads(pickle.dumps(result)).rule()
    assert rule.classify({"w": [0, 0], "v": [0, 0], "u": [-1, 3]}).tolist() == ["a", "b"]
    with pytest.raises(unmix.InputError, match="no column 'w'"):
        unmix.compare(first, second.rename({"w": "z"}))


def test_few_combinations_are_counted():
    table = {"sex": ["f", "f", "m", "m"], "test": [0, 1, 0, 1]}
    result = unmix.compare(table, table, counts=([40, 10, 10, 40], [10, 40, 40, 10]))
    assert result.overlap == pytest.approx(0.4)


@pytest.mark.parametrize("rows", [(300, 300), (3000, 12_000)])
def test_tied_rows_are_not_taken_for_separation(rows):
    rng = np.random.default_rng(2)
    first, second = (rng.integers(5, size=(n, 3)) for n in rows)
    result = unmix.compare(first, second)
    assert result.overlap > 0.85
    assert result.overlap_interval().high == 1


def test_weights_pick_rows():
    weights = np.repeat([1, 0], 3000)
    found = unmix.compare(np.vstack([A, B]), B, weights=(weights, None))
    assert found.overlap == pytest.approx(unmix.compare(A, B).overlap)


def test_noise_is_not_taken_for_separation():
    draws = np.random.default_rng(1).normal(size=(50, 2, 60, 8))
    assert np.mean([unmix.compare(*pair).overlap_interval().high == 1 for pair in draws]) >= 0.92


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (A, B[:, :2], "2 markers but a has 3"),
        (A, B[:, 0], "1 marker but"),
        (A.T, B.T, "rows first"),
        (A[:4], B, "at least 5"),
        (A, np.vstack([B, [0, np.nan, 0]]), "Column 1 of b holds 1 NaN"),
        (A, stats.norm(), "b has one marker"),
        (LAWS[0], B[:, 0], "b has one marker"),
        (LAWS[0], stats.multivariate_normal([0, 0]), "same markers"),
    ],
)
def test_refusals(a, b, message):
    with pytest.raises(unmix.InputError, match=message):
        unmix.compare(a, b)
