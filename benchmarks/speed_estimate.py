"""`estimate`, its intervals included, beside fitting and predicting with QuaPy's KDEyML."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
from harness import Case
from quapy.method.aggregative import KDEyML
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KernelDensity as SklearnDensity

import unmix
from unmix.integrations import KernelClassifier, KernelDensity, Quantifier

warnings.simplefilter("ignore")
NOISES = {
    "smooth": lambda rng, shape: rng.normal(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(2, size=shape),
    "tied": lambda rng, shape: rng.normal(size=shape).round(),
}


def study(groups=2, markers=1, n=1000, m=1000, noise="smooth", weaker=0.0):
    """Return mixed rows sorted by group, the references and the true shares."""
    rng = np.random.default_rng(0)
    centres = 2.0 * np.eye(2, 1) if markers == 1 else 1.2 * rng.normal(size=(groups, markers))
    shares = rng.dirichlet(np.full(groups, 5))
    group = np.repeat(np.arange(groups), rng.multinomial(m, shares))
    mixed = (1 - weaker) * centres[group] + NOISES[noise](rng, (m, markers))
    return mixed, {k: c + NOISES[noise](rng, (n, markers)) for k, c in enumerate(centres)}, shares


def stacked(references):
    rows = list(references.values())
    return np.vstack(rows), np.repeat(list(references), len(rows[0]))


def beside_kdey(name, target, convert=np.asarray, **shape):
    mixed, references, shares = study(**shape)
    x, y = stacked(references)
    ours = convert(mixed), {k: convert(rows) for k, rows in references.items()}
    return Case(
        f"estimate, {name}",
        lambda: unmix.estimate(*ours).table()["estimate"],
        {"KDEyML": lambda: KDEyML(LogisticRegression()).fit(x, y).predict(mixed)},
        lambda found: np.abs(found - shares).mean(),
        target,
    )


def beside(name, ours, label, yardstick, target=None):
    return Case(name, ours, {label: yardstick}, target=target, yardstick=True)


def many_samples(groups):
    mixed, references, _ = study(groups, 5, m=100_000)
    mixed = np.random.default_rng(1).permutation(mixed)
    by = np.arange(100_000) // 100
    return beside(
        f"estimate, 1,000 samples of 100 rows, {groups} groups, 5 markers",
        lambda: unmix.estimate(mixed, references, by=by).table(),
        "one such sample",
        lambda: unmix.estimate(mixed[:100], references).table(),
        1 / 50,
    )


def large(name, **shape):
    mixed, references, _ = study(**shape)
    return beside(
        f"estimate, {name}",
        lambda: unmix.estimate(mixed, references).table(),
        "sorting the values",
        lambda: np.sort(mixed, axis=None),
    )


def options():
    mixed, references, _ = study(m=10_000)
    rng = np.random.default_rng(1)
    codes = rng.integers(0, 10, 10_000)
    plates = {k: unmix.Sample(x, batches=np.arange(1000) % 10) for k, x in references.items()}
    calls = {
        "weights, clusters and strata": lambda: unmix.estimate(
            mixed, references, weights=codes + 1, clusters=np.arange(10_000) // 4, strata=codes
        ).table(),
        "10 batches": lambda: unmix.estimate(mixed, plates, batches=codes).table(),
        "random subset": lambda: unmix.estimate(mixed, references, sampling="random").table(),
        "subset by score": lambda: unmix.estimate(mixed, references, sampling="by_score").table(),
        "known densities": lambda: unmix.estimate(
            mixed, {0: stats.norm(2), 1: stats.norm()}
        ).table(),
        "difference of samples": lambda: unmix.estimate(mixed, references, by=codes).difference(
            0, 1
        ),
        "summary in words": lambda: str(unmix.estimate(mixed, references)),
        "membership": lambda: unmix.estimate(mixed, references).membership(),
        "classify": lambda: unmix.estimate(mixed, references).classify(),
        "classical": lambda: unmix.estimate(mixed, references).classical(),
        "row_shares": lambda: unmix.estimate(mixed, references).row_shares.table(),
    }
    for name, call in calls.items():
        plain = "plain estimate", lambda: unmix.estimate(mixed, references).table()
        yield beside(f"estimate, 10,000 rows, {name}", call, *plain)


def adapters():
    mixed, references, _ = study(n=2500, m=5000)
    x, y = stacked(references)
    yield Case(
        "KernelDensity, fit and score 5,000 rows",
        lambda: KernelDensity(bandwidth=0.2).fit(x).score_samples(mixed),
        {
            "scikit-learn": lambda: (
                SklearnDensity(bandwidth=0.2, rtol=1e-7).fit(x).score_samples(mixed)
            )
        },
        target=4,
    )
    yield beside(
        "KernelClassifier, 5-fold predictions of 5,000 rows",
        lambda: cross_val_predict(KernelClassifier(), x, y),
        "logistic regression",
        lambda: cross_val_predict(LogisticRegression(), x, y),
    )
    yield Case(
        "Quantifier, fit and predict 5,000 rows",
        lambda: Quantifier().fit(x, y).predict(mixed),
        {"KDEyML": lambda: KDEyML(LogisticRegression()).fit(x, y).predict(mixed)},
        target=4,
    )


def cases():
    yield beside_kdey("100 references a group, 100 rows", 4, n=100, m=100)
    for noise in NOISES:
        yield beside_kdey(f"1,000 references a group, 1,000 rows, {noise}", 10, noise=noise)
    yield beside_kdey("the same, with drift", 10, weaker=0.3)
    yield beside_kdey("the same, pandas", 10, pd.DataFrame)
    yield beside_kdey("the same, Polars", 10, pl.DataFrame)
    yield beside_kdey("10,000 references a group, 10,000 rows", 10, n=10_000, m=10_000)
    for groups in (2, 3, 10):
        for n in (100, 1000):
            name = f"{groups} groups, 5 markers, {n:,} references a group and rows"
            yield beside_kdey(name, 4, groups=groups, markers=5, n=n, m=n)
    yield from map(many_samples, (2, 3, 10))
    for m in (10**5, 10**6, 10**7):
        yield large(f"{m:,} rows", m=m)
    yield large("1,000,000 rows, 3 groups, 10 markers", groups=3, markers=10, m=10**6)
    yield from options()
    yield from adapters()
