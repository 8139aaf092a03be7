import matplotlib
import numpy as np
import pytest
from scipy import stats
from sklearn import neighbors
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import unmix
from unmix.integrations import KernelClassifier, KernelDensity, Quantifier


@parametrize_with_checks([KernelDensity(), KernelClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_density_is_the_kernel_sum_and_serves_a_grid_search():
    x = np.random.default_rng(0).normal(size=(300, 1))
    model = KernelDensity(bandwidth=0.4).fit(x)
    assert np.exp(model.score_samples([[0.5]])) == pytest.approx(stats.norm(x, 0.4).pdf(0.5).mean())
    assert model.sample(5, random_state=0).shape == (5, 1)
    search = GridSearchCV(KernelDensity(), {"bandwidth": [0.01, 0.4, 5]}).fit(x)
    assert search.best_params_ == {"bandwidth": 0.4}


def test_classifier_applies_bayes_rule():
    x, y = np.array([[0.0], [1.0], [3.0], [4.0], [5.0]]), np.array([0, 0, 1, 1, 1])
    weights = np.array([0.9, 0.1]) * [stats.norm(x[y == k]).pdf(2.2).mean() for k in (0, 1)]
    model = KernelClassifier(bandwidth=1, priors=[9, 1]).fit(x, y)
    assert model.predict_proba([[2.2]])[0] == pytest.approx(weights / weights.sum())
    compact = KernelClassifier(kernel="epanechnikov", bandwidth=1).fit(x, y)
    assert compact.predict_proba([[50.0]])[0] == pytest.approx([0.4, 0.6])


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_classifier_on_real_data_with_flat_columns(load):
    assert cross_val_score(KernelClassifier(), *load(return_X_y=True), cv=3).mean() > 0.9


def test_quantifier_returns_the_estimate_in_the_order_of_the_classes():
    x, y = load_iris(return_X_y=True)
    model = Quantifier().fit(x[::2], np.array(["c", "b", "a"])[y[::2]])
    references = {label: x[::2][y[::2] == k] for k, label in enumerate("cba")}
    expected = unmix.estimate(x[1:90:2], references).shares
    assert model.predict(x[1:90:2]) == pytest.approx([expected[k].mean() for k in "abc"])


def test_quapy_evaluates_the_quantifier():
    with matplotlib.rc_context():  # importing QuaPy changes the global font size
        qp = pytest.importorskip("quapy")
    x, y = load_iris(return_X_y=True)
    test = qp.data.LabelledCollection(x[1::2], y[1::2])
    protocol = qp.protocol.UPP(test, sample_size=100, repeats=10, random_state=0)
    assert qp.evaluation.evaluate(Quantifier().fit(x[::2], y[::2]), protocol, "mae") < 0.06


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("kernel", ["gaussian", "tophat", "linear", "cosine", "exponential"])
@pytest.mark.parametrize("bandwidth", ["scott", "silverman"])
def test_names_that_scikit_learn_has_mean_the_same(bandwidth, kernel, columns):
    rng = np.random.default_rng(0)
    x, weights = 3 * rng.normal(size=(200, columns)), rng.random(200)
    ours, theirs = (
        make(kernel=kernel, bandwidth=bandwidth).fit(x, sample_weight=weights)
        for make in (KernelDensity, neighbors.KernelDensity)
    )
    assert ours.bandwidth_ == pytest.approx(theirs.bandwidth_)
    assert ours.score_samples(x[:9] + 0.01) == pytest.approx(theirs.score_samples(x[:9] + 0.01))


def test_a_class_may_have_fewer_rows_than_features():
    y = np.arange(120) < 20
    x = np.random.default_rng(0).normal(size=(120, 30)) + 2 * y[:, None]
    assert KernelClassifier().fit(x[::2], y[::2]).score(x[1::2], y[1::2]) > 0.9
