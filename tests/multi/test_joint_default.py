"""The default estimate of several columns."""

from functools import reduce

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KernelDensity

import unmix

RNG = np.random.default_rng(0)
Z = RNG.normal(size=(1200, 3)) @ np.array([[1, 0.6, 0], [0, 0.8, 0.5], [0, 0, 0.9]])
CASES = {
    "normal": (Z[:300, :2], {}),
    "skewed": (np.exp(Z[:300, :2]), {}),
    "walls": (np.column_stack([np.abs(Z[:300, 0]), stats.norm.cdf(Z[:300, 1])]), {}),
    "weighted": (Z[:300, :2], {"weights": np.exp(Z[:300, 0] / 2)}),
    "sum on scales": (np.exp(Z[:300, :2]), {"scale": ["log", "linear"], "bandwidth": 0.4}),
    "solid": (np.column_stack([Z[:100, :2], np.abs(Z[:100, 2])]), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_every_method_describes_one_density(case):
    x, options = CASES[case]
    density = unmix.kde(x, **options)
    axes, values = density.grid()
    assert reduce(np.trapezoid, axes[::-1], values) == pytest.approx(1, abs=0.01)
    picks = tuple(RNG.integers(len(axis), size=50) for axis in axes)
    points = np.column_stack([axis[k] for axis, k in zip(axes, picks, strict=True)])
    assert_allclose(density.pdf(points), values[picks], atol=1e-6 * values.max())
    corner, draws = np.median(x, axis=0), density.rvs(20_000, rng=1)
    below = [np.append(axis[axis < end], end) for axis, end in zip(axes, corner, strict=True)]
    share = density.cdf(corner)
    assert share == pytest.approx(
        reduce(np.trapezoid, below[::-1], density.on_grid(below)), abs=5e-3
    )
    assert share == pytest.approx((draws <= corner).all(axis=1).mean(), abs=0.012)
    assert density.cdf(np.full(x.shape[1], np.inf)) == pytest.approx(1, abs=1e-3)
    assert (np.abs(draws.mean(axis=0) - density.mean()) < 0.03 * density.std()).all()
    assert ((draws >= density.bounds[:, 0]) & (draws <= density.bounds[:, 1])).all()
    assert density.pdf(density.modes()[0]) >= density.pdf(x).max()


@pytest.mark.parametrize("rows", [600, 70_000])
def test_skewed_columns_are_close_to_the_truth_and_do_not_leak(rows):
    law = stats.multivariate_normal([0, 0], [[2, 1], [1, 2]])
    fresh = law.rvs(2000, random_state=1)
    density = unmix.kde(np.exp(law.rvs(rows, random_state=0)))
    assert density.scale == ("log", "log")
    loss = law.logpdf(fresh) - fresh.sum(axis=1) - density.logpdf(np.exp(fresh))
    assert loss.mean() < (0.08 if rows < 1000 else 0.01)
    assert density.pdf([-0.01, 1]) == 0
    assert density.cdf([0, 9]) < 1e-15


def test_the_densest_region_of_a_map_holds_new_points():
    r = np.random.default_rng(3)
    centres, widths = r.uniform([-180, -60], [180, 70], (40, 2)), 10 ** r.uniform(-1.3, 1, 40)
    which = r.choice(40, 3400, p=r.dirichlet(np.full(40, 0.3)))
    x = centres[which] + widths[which, None] * r.standard_t(3, (3400, 2))
    density = unmix.kde(x[:1700])
    assert 0.9 < np.mean(density.pdf(x[1700:]) >= density.hdr_height(0.95)) < 0.99


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"x": Z[:200, 0], "y": 3 + Z[:200, 1] / 5})
    density = unmix.kde(frame)
    assert_allclose(density.pdf(frame[["y", "x"]]), density.pdf(frame.to_numpy()))
    assert density.marginal("y").names == ("y",)
    assert list(density.table(8)) == ["x", "y", "density"]
    with pytest.raises(unmix.InputError, match="index"):
        unmix.kde(frame.reset_index())


def test_scales_do_not_hide_collinear_columns():
    x = np.exp(Z[:200, 0])
    with pytest.raises(unmix.InputError, match="collinear"):
        unmix.kde(np.column_stack([x, 5 - 3 * x]))


def test_many_columns_rank_outliers_as_well_as_scikit_learn():
    mixing, labels = RNG.normal(size=(8, 8)) * np.geomspace(0.01, 100, 8), np.arange(630) >= 600
    usual = RNG.normal(size=(600, 8)) @ mixing
    for odd in (RNG.normal(size=(30, 8)) * usual.std(axis=0), RNG.normal(1.2, 1, (30, 8)) @ mixing):
        x = np.vstack([usual, odd])
        theirs = KernelDensity().fit(stats.zscore(x)).score_samples(stats.zscore(x))
        assert roc_auc_score(labels, -unmix.kde(x).logpdf(x)) > roc_auc_score(labels, -theirs)
