import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import unmix
from unmix import InputError
from unmix.density.bandwidth import like

X = np.random.default_rng(0).normal(size=(1000, 3)) @ [[1, 0.8, 0], [0, 0.6, 0.3], [0, 0, 1]]
XY = X[:, :2]


def integrate(axes, values):
    for axis in reversed(axes):
        values = np.trapezoid(values, axis)
    return values


CASES = {
    "gaussian": (XY[:200], {}),
    "weighted": (XY[:200], {"weights": np.exp(XY[:200, 0] / 2)}),
    "biweight": (XY[:200], {"kernel": "biweight"}),
    "silverman": (XY[:50], {"kernel": "silverman"}),
    "legendre": (XY[:50], {"kernel": unmix.kernels.gegenbauer(2)}),
    "bounded": (np.abs(XY[:200]), {"bounds": [(0, None), (0, 9)]}),
    "solid": (X[:50], {}),
}


@pytest.mark.parametrize("case", CASES)
def test_every_method_describes_one_density(case):
    x, options = CASES[case]
    density = unmix.kde(x, adaptive=False, **options)
    assert isinstance(density, unmix.density.BaseDensity)
    low = np.maximum(x.min(axis=0) - 5, density.bounds[:, 0])
    axes, values = density.grid(500 if x.shape[1] == 2 else 80, low=low, high=x.max(axis=0) + 5)
    assert values.min() >= 0
    assert integrate(axes, values) == pytest.approx(1, abs=3e-4)
    mesh = np.ix_(*axes)
    mean = np.array([integrate(axes, values * axis) for axis in mesh])
    offsets = [axis - centre for axis, centre in zip(mesh, mean, strict=True)]
    cov = [[integrate(axes, values * a * b) for a in offsets] for b in offsets]
    assert_allclose(density.mean(), mean, atol=2e-3)
    assert_allclose(density.cov(), cov, atol=5e-3)
    assert_allclose(density.std() ** 2, np.diag(cov), atol=5e-3)

    corner = mean + 0.3
    below = density.grid(200 if x.shape[1] == 2 else 80, low=low, high=corner)
    share = density.cdf(corner)
    assert share == pytest.approx(integrate(*below), abs=1e-3)
    assert density.cdf(np.full(x.shape[1], np.inf)) == pytest.approx(1)
    draws = density.rvs(10_000, rng=1)
    assert (draws <= corner).all(axis=1).mean() == pytest.approx(share, abs=0.02)
    assert (density.pdf(draws) >= density.hdr_height(0.8)).mean() == pytest.approx(0.8, abs=0.016)
    assert density.pdf(density.modes()[0]) >= values.max() * (1 - 1e-7)
    assert_allclose(np.exp(density.logpdf(draws[:50])), density.pdf(draws[:50]))


def test_sinc_has_a_proper_positive_part():
    density = unmix.kde(XY[:30], kernel="sinc", bandwidth=0.5)
    assert integrate(*density.grid(400, low=-18, high=18)) == pytest.approx(1, abs=2e-3)


def test_cdf_against_scipy():
    for d, tolerance in ((2, 1e-9), (3, 1e-4)):
        matrix = np.cov(X[:, :d].T) / 4
        density, t = unmix.kde(X[:5, :d], bandwidth=matrix), np.vstack([X[:2, :d], X[9, :d]])
        each = [stats.multivariate_normal(row, matrix, seed=0).cdf(t) for row in X[:5, :d]]
        assert_allclose(density.cdf(t), np.mean(each, axis=0), atol=tolerance)


@pytest.mark.parametrize(
    ("n", "kernel"), [(500, "gaussian"), (70_000, "gaussian"), (500, "biweight")]
)
def test_marginals_integrate_the_joint_density(n, kernel):
    x = np.random.default_rng(n).standard_t(5, size=(n, 2)) @ [[1, 0.5], [0, 1]]
    density = unmix.kde(x, kernel=kernel, counts=1 + np.arange(n) % 3)
    (xs, ys), values = density.grid((9, 4000), low=[-2, -60], high=[2, 60])
    part = density.marginal(0)
    assert_allclose(part.pdf(xs), np.trapezoid(values, ys), rtol=1e-5)
    assert part.rows == density.rows
    assert_allclose(density.marginal([1, 0]).pdf(x[:5, ::-1]), density.pdf(x[:5]), rtol=1e-6)


def test_an_outlier_leaves_the_bulk_resolved():
    x = np.vstack([XY[:999], [1e5, 1e5]])
    axes, values = unmix.kde(x, bandwidth=0.25).grid(256)
    assert integrate(axes, values) == pytest.approx(1, abs=1e-4)
    assert values.max() == pytest.approx(unmix.kde(XY, bandwidth=0.25).grid()[1].max(), rel=0.02)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_bounds_leave_no_bias_on_a_slope(kernel):
    # Rows at even steps, weighted by a density that is linear in each column.
    steps = (np.arange(200) + 0.5) / 200
    x = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)

    def truth(t):
        return (0.5 + t[:, 0]) * (1.5 - t[:, 1])

    density = unmix.kde(x, kernel=kernel, bandwidth=0.2, weights=truth(x), bounds=[(0, 1)] * 2)
    t = np.array([[0, 0], [1, 0], [0.5, 1], [0.05, 0.5], [0.5, 0.5]])
    assert_allclose(density.pdf(t), truth(t), rtol=2e-3)
    assert_allclose(density.pdf([[-0.01, 0.5], [0.5, 1.01]]), 0)
    values = density.grid(21)[1]
    assert_allclose(values[[0, 20, 10, 1, 10], [0, 0, 20, 10, 10]], density.pdf(t), rtol=1e-7)


def test_bounded_logpdf_is_finite_far_from_the_rows():
    density = unmix.kde(np.abs(XY), bandwidth=0.2, bounds=[(0, None)] * 2)
    expected = unmix.kde(np.abs(XY), bandwidth=0.2).logpdf([15, 15])
    assert_allclose(density.logpdf([[15, 15], [-1, 15]]), [expected, -np.inf], rtol=1e-4)


def test_memory_stays_under_one_copy_and_the_grid():
    x = np.random.default_rng(0).normal(size=(10**6, 2))
    unmix.kde(x[:70_000], bandwidth=0.1).grid(256)
    tracemalloc.start()
    values = unmix.kde(x, bandwidth=0.1).grid(256)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= x.nbytes + values.nbytes


def test_summary_and_table():
    density = unmix.kde(XY, bandwidth=[0.5, 0.25], bounds=[None, (-9, 9)])
    assert str(density) == (
        "Density of 1,000 rows of 2 columns: gaussian kernel, bandwidths 0.5, 0.25.\n"
        "Column 1 lies between -9 and 9."
    )
    assert density.to_frame().shape == (256**2, 3)


@pytest.mark.parametrize("rule", ["scott", "silverman"])
def test_named_rules_are_those_of_scipy(rule):
    weights = np.exp(X[:, 0] / 3)
    peer = stats.gaussian_kde(X.T, rule, weights=weights)
    density = unmix.kde(X, bandwidth=rule, weights=weights)
    assert_allclose(density.bandwidth, peer.covariance)
    assert_allclose(density.pdf(X[:9]), peer(X[:9].T), rtol=1e-7)


def widths(x, **options):
    return np.sqrt(np.diag(unmix.kde(x, adaptive=False, **options).bandwidth))


def test_cross_validation_minimises_its_criterion():
    x = XY[:150]
    matrix, gaps = unmix.kde(x, bandwidth="cv").bandwidth, x[:, None] - x

    def criterion(factor):
        wide, own = (
            stats.multivariate_normal(cov=k * factor**2 * matrix).pdf(gaps) for k in (2, 1)
        )
        return wide.mean() - 2 * (own.sum() - own.trace()) / (150 * 149)

    assert criterion(1) < min(criterion(0.95), criterion(1.05))


@pytest.mark.parametrize(("n", "d"), [(200, 2), (20_000, 2), (100_000, 2), (3000, 3), (1000, 6)])
def test_auto_is_near_the_best_for_normal_data(n, d):
    mix = np.triu(np.ones((d, d)))
    x = np.random.default_rng(d).normal(size=(n, d)) @ mix
    best = (4 / ((d + 2) * n)) ** (1 / (d + 4)) * np.sqrt(np.diag(mix.T @ mix))
    assert_allclose(widths(x), best, rtol=0.25)


def test_auto_withstands_hard_inputs():
    clean = widths(XY)
    assert_allclose(widths(np.vstack([XY, [1e5, 1e5]])), clean, rtol=0.05)
    assert_allclose(widths(np.vstack([XY, [1e30, -1e9]])), clean, rtol=0.05)
    assert_allclose(widths(XY + 1.7e12), clean, rtol=0.01)
    assert_allclose(widths(XY.round(1)), clean, rtol=0.25)
    assert_allclose(widths(np.repeat(XY, 3, axis=0)), clean, rtol=1e-9)
    assert_allclose(widths(XY + 1e4 * (np.arange(1000) % 2)[:, None]), clean, rtol=0.3)
    assert_allclose(widths(XY * (np.arange(1000) < 150)[:, None]), widths(XY[:150]), rtol=0.3)
    assert (widths(np.column_stack([XY[:, 0], np.maximum(XY[:, 1], 0)])) > clean / 5).all()
    assert (widths(XY.round()) > 0.25).all()


def test_auto_on_a_large_rounded_sample():
    x = np.random.default_rng(0).normal(size=(200_000, 2)).round(1)
    assert_allclose(widths(x), 200_000 ** (-1 / 6), rtol=0.15)


def test_auto_does_not_take_a_bound_for_an_edge():
    x = np.random.default_rng(0).random((5000, 2))
    assert (unmix.kde(x, bounds=[(0, 1)] * 2, adaptive=False).bandwidth > 1.5 * widths(x)).all()


def test_long_tails_do_not_upset_the_scaling_to_mass_one():
    x = np.exp(1.5 * np.random.default_rng(0).normal(size=(20_000, 2)))
    # Bounds far from every row change nothing.
    bounded = unmix.kde(x, bandwidth=0.05, bounds=[(-1, None)] * 2)
    assert_allclose(bounded.pdf(x[:9]), unmix.kde(x, bandwidth=0.05).pdf(x[:9]), rtol=1e-5)


def test_a_column_that_is_nearly_all_zero():
    x = np.column_stack([X[:, 0], X[:, 2] > 2.7]).repeat(3, axis=0)
    density = unmix.kde(x, kernel="silverman", bandwidth=[0.15, 0.01])
    (xs, ys), values = density.grid(512, low=[-3, -0.05], high=[3, 0.05])
    assert values[256, 256] == pytest.approx(density.pdf([xs[256], ys[256]]))


def test_rules_smooth_alike_with_every_kernel():
    x = np.random.default_rng(1).normal(size=(500, 2))
    peak = unmix.kde(x).pdf([0, 0])
    for kernel in unmix.kernels.NAMES:
        assert unmix.kde(x, kernel=kernel).signed([0, 0]) == pytest.approx(peak, rel=0.25)


@pytest.mark.parametrize("rule", ["auto", "cv", "scott", "silverman"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_collinear_columns_always_get_the_same_answer(rule, dtype):
    rng = np.random.default_rng(0)
    for n in (5, 50, 500, 5000):
        z, slope, offset = rng.normal(size=n), *(rng.normal(size=2) * [3, 100])
        x = np.column_stack([z, rng.normal(size=n), slope * z + offset]).astype(dtype)
        with pytest.raises(InputError, match="columns 0, 2 of x are collinear"):
            unmix.kde(x, bandwidth=rule)
        assert unmix.kde(x, bandwidth=0.5).pdf(x[0]) > 0


def spoiled(n):
    x = np.random.default_rng(0).normal(size=(n, 2))
    x[7, 1], x[11, 0] = np.nan, np.inf
    return x


@pytest.mark.parametrize("n", [50, 100_000])
@pytest.mark.parametrize("bandwidth", [0.3, "auto", "scott"])
@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_nan_is_counted(n, bandwidth, kernel):
    with pytest.raises(InputError, match="1 NaN value and 1 infinite value"):
        unmix.kde(spoiled(n), bandwidth=bandwidth, kernel=kernel)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: unmix.kde(XY.T), r"x\.T"),
        (lambda: unmix.kde(XY).pdf(XY.T), r"t\.T"),
        (lambda: unmix.kde(XY).pdf([np.nan, 0]), "1 NaN"),
        (lambda: unmix.kde(XY).grid(10**5), "too large for memory"),
        (lambda: unmix.kde(XY).grid(8, low=1, high=[2, 0]), "below high"),
        (lambda: unmix.kde(XY).marginal([0, 0]), "distinct"),
        (lambda: unmix.kde(XY, bandwidth=[[1, 2], [2, 4]]), "singular"),
        (lambda: unmix.kde(XY, bandwidth=[[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: unmix.kde(XY, bandwidth=[1, 0]), "above 0"),
        (lambda: unmix.kde(XY, bandwidth=[1, 1, 1]), "2 numbers"),
        (lambda: unmix.kde(XY, bandwidth=np.eye(2), kernel="biweight"), "only with the gaussian"),
        (lambda: unmix.kde(XY, bandwidth="isj"), "one column"),
        (lambda: unmix.kde(XY, bandwidth=like("scipy", 0.3)), "one column"),
        (lambda: unmix.kde(XY, bandwidth="scott", kernel="sinc"), "not defined"),
        (lambda: unmix.kde(XY * [1, 0]), "column 1 of x holds one repeated value"),
        (lambda: unmix.kde(np.ones((9, 2))), "one repeated value"),
        (lambda: unmix.kde(XY, weights=np.arange(1000) == 0), "only 1 row"),
        (lambda: unmix.kde(XY, weights=XY[:, 0]), "negative"),
        (lambda: unmix.kde(XY, bounds=(0, 1)), "one .low, high. for each"),
        (lambda: unmix.kde(XY, bounds=[(0, None), None]), "outside bounds"),
        (lambda: unmix.kde(XY, bounds=[(-9, 9)] * 2, kernel="sinc"), "non-negative"),
        (lambda: unmix.kde(XY, periodic=True), "one column"),
        (lambda: unmix.kde(np.empty((0, 2))), "empty"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_weight_that_underflows_drops_its_row():
    d = unmix.kde(XY, weights=np.r_[1e-300, np.full(999, 1e300)], bandwidth=0.3)
    assert_allclose(d.pdf(XY[:5]), unmix.kde(XY[1:], bandwidth=0.3).pdf(XY[:5]), rtol=1e-7)
