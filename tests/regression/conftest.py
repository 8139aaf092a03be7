import numpy as np
import pytest
from scipy.special import expit


def simulate(rows=3000, apart=3.0, seed=0, waning=0.0, logit=None):
    """Return markers, references, covariates and the true labels. Men have three times the odds."""
    rng = np.random.default_rng(seed)
    frame = {"sex": rng.choice(["female", "male"], rows), "age": rng.uniform(0, 60, rows)}
    logit = logit or (lambda age: -2 + age / 30)
    truth = rng.random(rows) < expit(logit(frame["age"]) + np.log(3) * (frame["sex"] == "male"))
    x = rng.normal(size=rows) + truth * (apart - waning * (frame["age"] / 60 - 0.5))
    return x, {"pos": rng.normal(apart, 1, 600), "neg": rng.normal(0, 1, 600)}, frame, truth


@pytest.fixture(scope="session")
def survey():
    return simulate
