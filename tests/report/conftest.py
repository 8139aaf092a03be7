from functools import cache

import numpy as np
import pytest
from scipy import stats

import unmix
from unmix import risk, shares
from unmix.density.bandwidth import cross_validate

Z = np.random.default_rng(0).normal(size=(4, 400))
RATES = {"sensitivity": unmix.Validation(103, 122), "specificity": unmix.Validation(399, 401)}
AWKWARD = ["<script>alert(1)</script>", "[bold]", "$x$", "$\\frac$", "=1+1", "_a", "Việt Nam"]


def estimate(shift=3.0, **options):
    mixed = Z[0] + shift * (np.arange(400) % 4 == 0)
    return unmix.estimate(mixed, {"ill": Z[1] + 3, "well": Z[2]}, **options)


def awkward():
    groups = {label: Z[1, :60] + 3 * k for k, label in enumerate(AWKWARD)}
    return unmix.estimate(Z[0] + np.arange(400) % 7 * 3, groups, by=np.resize(AWKWARD[:3], 400))


def letters(row, cuts):
    return np.array(list("ABC"))[np.searchsorted(cuts, Z[row])]


MAKERS = {
    "estimate": estimate,
    "misfit": lambda: estimate(shift=-4),
    "weeks": lambda: estimate(by=np.arange(400) // 80 + 10),
    "awkward": awkward,
    "categories": lambda: unmix.estimate(
        letters(0, [-0.5, 0.5]), {"a": letters(1, [0.5, 1]), "b": letters(2, [-1, -0.5])}
    ),
    "shares": lambda: made("estimate").shares,
    "classical": lambda: made("estimate").classical(),
    "classification": lambda: made("estimate").classify(0.02),
    "difference": lambda: made("weeks").difference(10, 11),
    "regression": lambda: estimate(
        covariates={"age": np.arange(400) / 5, "site": np.resize(AWKWARD[:3], 400)},
        formula="site + s(age)",
    ),
    "coefficients": lambda: made("regression").coefficients,
    "predictions": lambda: made("regression").margins("site"),
    "force": lambda: made("regression").force_of_infection("ill", "age"),
    "counts": lambda: unmix.from_counts(50, 3330, **RATES),
    "l1": lambda: unmix.separation.l1_law(stats.beta(5, 22), stats.beta(3, 18)),
    "betas": lambda: shares.beta_mixture(5, 20, sensitivity=0.9, specificity=0.9),
    "predictive": lambda: shares.predictive(20, sensitivity=0.8, specificity=0.9),
    "threshold": lambda: unmix.plan(below=0.05, sensitivity=0.9, specificity=0.99),
    "plan": lambda: unmix.plan(0.05, share=0.2, sensitivity=0.9, specificity=0.95),
    "density": lambda: unmix.kde(Z[0]),
    "joint": lambda: unmix.kde(Z[:2].T),
    "groups": lambda: unmix.kde(Z[0], by=np.resize(AWKWARD[:3], 400)),
    "joint groups": lambda: unmix.kde(Z[:2].T, by=np.resize(AWKWARD[:2], 400)),
    "summary": lambda: unmix.Summary(Z[0]),
    "cv": lambda: cross_validate(Z[0]),
    "comparison": lambda: unmix.compare(stats.norm(5, 9), stats.norm(18, 6)),
    "pairs": lambda: unmix.compare({"x": Z[0], "y": Z[1] + 1, "z": Z[2] + 3}),
    "roc": lambda: made("pairs")["x", "y"].roc(lower=True),
    "rule": lambda: made("comparison").rule(0.2),
    "random": lambda: made("comparison").random_share(unmix.from_counts(5, 20)),
    "priors": lambda: made("comparison").compare_priors([stats.beta(4, 16), stats.beta(2, 18)]),
    "experiments": lambda: risk.experiments(kernels=["gaussian"], sizes=(30, 60), repeats=3),
    "bound": lambda: risk.fourier_bound("sinc", beta=2, constant=0.5),
    "pointwise": lambda: risk.pointwise(stats.norm(), np.linspace(-3, 3, 15), 100, 0.5),
}


@cache
def made(name):
    return MAKERS[name]()


def pytest_generate_tests(metafunc):
    if "example_name" in metafunc.fixturenames:
        metafunc.parametrize("example_name", MAKERS)


@pytest.fixture(scope="session")
def example():
    """Return a function that gives an example result by name."""
    return made


@pytest.fixture
def every_example():
    return [made(name) for name in MAKERS]


@pytest.fixture(scope="session")
def awkward_labels():
    return AWKWARD
