"""Posteriors from counts and from known densities, and the planning of studies.

QuaPy's BayesianCC is the peer where quapy[bayes] is installed. Elsewhere, and where no peer
exists, a yardstick sets the scale: one draw of 100,000 shares and rates, or one pass over the data.
"""

from functools import partial

import numpy as np
from harness import Case
from quapy.method import _bayesian
from scipy import stats

import unmix
from unmix.posterior import summarise_draws, summarise_grids
from unmix.shares import beta_mixture, predictive
from unmix.shares.likelihoods.known import known_shares

KNOWN = {"sensitivity": 0.85, "specificity": 0.995}
VALIDATED = {"sensitivity": unmix.Validation(103, 122), "specificity": unmix.Validation(399, 401)}
GENERAL = {"sensitivity": stats.triang(0.5, 0.7, 0.3), "specificity": stats.norm(0.99, 0.002)}
TESTS = {"known": KNOWN, "validated": VALIDATED}


def draw():
    return np.random.default_rng(0).beta([1, 104, 400], [1, 20, 3], (100_000, 3))


def beside_draws(name, call):
    return Case(name, call, {"100,000 draws": draw}, yardstick=True)


def beside_bayesian_cc(name, call, counts, table, target=None):
    if not _bayesian.DEPENDENCIES_INSTALLED:
        return beside_draws(name, call)
    # NumPyro's own check of the counts fails on traced arrays, and would only slow the peer.
    _bayesian.numpyro.enable_validation(False)

    def peer():
        samples = _bayesian.sample_posterior_bayesianCC(
            n_c_unlabeled=np.array(counts, dtype=float),
            n_y_and_c_labeled=np.array(table, dtype=float),
            num_warmup=500,
            num_samples=1000,
            alpha=np.ones(len(table)),
            temperature=1.0,
            seed=0,
        )
        return [np.asarray(values) for values in samples.values()]

    return Case(name, call, {"QuaPy BayesianCC": peer}, target=target)


def interval(positives, total, **options):
    return unmix.from_counts(positives, total, **options).hpd()


def count_cases():
    for total in (100, 3330, 10**7):
        j = round(total * 0.015)
        for kind, target in (("known", 1000), ("validated", 100)):
            yield beside_bayesian_cc(
                f"from_counts and hpd, {kind} rates, n = {total:,}",
                partial(interval, j, total, **TESTS[kind]),
                [j, total - j],
                [[103, 19], [2, 399]],
                target,
            )
    yield beside_draws("from_counts, other rate laws", partial(interval, 50, 3330, **GENERAL))
    prior = stats.gamma(2, scale=0.05)
    yield beside_draws(
        "from_counts, gamma prior", partial(interval, 50, 3330, prior=prior, **KNOWN)
    )
    for name in ("sensitivity", "positive_predictive_value"):
        yield beside_draws(
            name, lambda name=name: getattr(unmix.from_counts(50, 3330, **VALIDATED), name).hpd()
        )
    rng = np.random.default_rng(0)
    for groups, total in ((3, 1000), (3, 10**7), (10, 1000)):
        rates = 0.8 * np.eye(groups) + 0.2 / groups
        counts, table = rng.multinomial(total, rates.mean(axis=0)), rng.multinomial(100, rates)
        yield beside_bayesian_cc(
            f"confusion matrix, {groups} groups, n = {total:,}",
            lambda c=counts, t=table: unmix.from_counts(c, confusion=t).table(),
            counts,
            table,
        )


def planning_cases():
    yield beside_draws("beta_prior", partial(unmix.beta_prior, mode=0.1, below=0.3))
    yield beside_draws("beta_mixture, n = 1,000", partial(beta_mixture, 250, 1000, **KNOWN))
    for kind, test in TESTS.items():
        for total in (20, 10**5):
            yield beside_draws(
                f"expected interval, {kind} rates, n = {total:,}",
                lambda n=total, t=test: predictive(n, **t).expected_interval(),
            )
        yield beside_draws(
            f"plan and its summary, {kind} rates", lambda t=test: str(unmix.plan(0.006, **t))
        )


def posterior_cases():
    law, points = stats.beta(4, 16), np.linspace(0, 1, 200)
    ours, masses = unmix.from_counts(3, 18), np.random.default_rng(0).random(100_000)
    for method in ("pdf", "cdf", "ppf"):
        yield Case(
            f"Posterior.{method}, 100,000 points",
            partial(getattr(ours, method), masses),
            {"scipy.stats.beta": partial(getattr(law, method), masses)},
            error=lambda found, m=method: np.abs(found - getattr(law, m)(masses)).max(),
        )
    grids = np.tile(law.pdf(points), (1000, 1))
    draws = np.random.default_rng(0).beta(4, 16, (1000, 1000))
    for name, call, data in (
        ("summarise_grids, 1,000 x 200", partial(summarise_grids, points, grids), grids),
        ("summarise_draws, 1,000 x 1,000", partial(summarise_draws, draws), draws),
    ):
        yield Case(name, call, {"one pass": data.sum}, yardstick=True)


def known_density_cases():
    rng = np.random.default_rng(0)
    for groups in (2, 3):
        laws = {k: stats.norm(2 * k) for k in range(groups)}
        for rows in (100, 10**5, 10**6):
            x = rng.normal(2 * rng.integers(groups, size=rows))
            yield Case(
                f"known densities, {groups} groups, n = {rows:,}",
                lambda x=x, laws=laws: known_shares(x, laws).table(),
                {"logpdf alone": lambda x=x, laws=laws: [law.logpdf(x) for law in laws.values()]},
                yardstick=True,
            )


def cases():
    yield from count_cases()
    yield from planning_cases()
    yield from posterior_cases()
    yield from known_density_cases()
