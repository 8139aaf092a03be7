"""`compare` beside what its users write today: two density estimates and a sum, or `quad`."""

import numpy as np
from harness import Case
from KDEpy import FFTKDE
from scipy import integrate, stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import unmix
from unmix.separation import l1_law

OVERLAP = 2 * stats.norm.sf(1)  # of two normals 2 apart, on any increasing scale


def grid_for(a, b):
    low, high = min(a.min(), b.min()), max(a.max(), b.max())
    return np.linspace(low - (high - low) / 5, high + (high - low) / 5, 1024)


def by_kdepy(a, b):
    grid = grid_for(a, b)
    first, second = (FFTKDE(bw="silverman").fit(rows).evaluate(grid) for rows in (a, b))
    return np.trapezoid(np.minimum(first, second), grid)


def by_scipy(a, b):
    grid = grid_for(a, b)
    return np.trapezoid(np.minimum(stats.gaussian_kde(a)(grid), stats.gaussian_kde(b)(grid)), grid)


def by_classifier(classifier, a, b):
    labels = np.repeat([0, 1], len(a))
    return 2 * np.mean(cross_val_predict(classifier, np.vstack([a, b]), labels) != labels)


def sample_case(name, a, b, truth):
    peers = {"KDEpy": lambda: by_kdepy(a, b)}
    if a.size <= 10_000:
        peers["scipy"] = lambda: by_scipy(a, b)
    return Case(name, lambda: unmix.compare(a, b).overlap, peers, lambda v: abs(v - truth), 2)


def samples(rng):
    for n in (100, 10_000, 1_000_000, 10_000_000):
        a, b = rng.normal(0, 1, n), rng.normal(2, 1, n)
        yield sample_case(f"compare, normal, n = {n:,}", a, b, OVERLAP)
        if n in (100, 1_000_000):
            yield sample_case(f"compare, sorted, n = {n:,}", np.sort(a), np.sort(b), OVERLAP)
            yield sample_case(f"compare, tied, n = {n:,}", a.round(1), b.round(1), OVERLAP)
            yield sample_case(
                f"compare, heavy tail, n = {n:,}", np.exp(2 * a), np.exp(2 * b), OVERLAP
            )

    a, b, c = rng.normal([[0], [2], [4]], 1, (3, 1_000_000))
    one_pass = {"a histogram of each": lambda: [np.histogram(rows, 1024) for rows in (a, b)]}
    summaries, densities = [unmix.Summary(a), unmix.Summary(b)], [unmix.kde(a), unmix.kde(b)]
    calls = {
        "with its interval": lambda: unmix.compare(a, b).overlap_interval(),
        "two summaries": lambda: unmix.compare(*summaries).overlap,
        "two densities": lambda: unmix.compare(*densities).overlap,
        "three groups": lambda: unmix.compare({"a": a, "b": b, "c": c}).overlaps,
    }
    for name, call in calls.items():
        yield Case(f"compare, {name}, n = 1,000,000", call, one_pass, yardstick=True)


def markers_case(a, b):
    classifiers = {
        "neighbours": KNeighborsClassifier(15),
        "boosting": HistGradientBoostingClassifier(),
    }
    return Case(
        f"compare, 5 markers, n = {len(a):,}",
        lambda: unmix.compare(a, b).overlap,
        {
            f"scikit-learn's {name}": lambda c=c: by_classifier(c, a, b)
            for name, c in classifiers.items()
        },
        lambda value: abs(value - OVERLAP),
        2,
    )


def areas(rng):
    for n in (1_000, 1_000_000):
        a, b = rng.normal([[1], [0]], 1, (2, n // 2))
        for name, rows in (("", (a, b)), (", tied", (a.round(2), b.round(2)))):
            labels, scores = np.arange(n) < n // 2, np.concatenate(rows)

            def ours(rows=rows):
                c = unmix.compare(*rows)
                c.auc_interval()
                return c.auc

            def peer(labels=labels, scores=scores):
                return roc_auc_score(labels, scores)

            yield Case(
                f"AUC with its interval, {n:,} rows{name}",
                ours,
                {"scikit-learn": peer},
                lambda value, truth=peer(): abs(value - truth),  # noqa: B008
                2,
            )


def known():
    first, second, prior = stats.norm(5, 9), stats.norm(18, 6), stats.beta(4, 16)
    groups = unmix.compare(first, second)

    def quad(function, p):
        weighted = lambda x: function(p * first.pdf(x), (1 - p) * second.pdf(x))  # noqa: E731
        return integrate.quad(weighted, -70, 90, limit=200)[0]

    def gauss(function):
        return integrate.fixed_quad(lambda p: prior.pdf(p) * np.vectorize(function)(p), 0, 1, n=20)[
            0
        ]

    yield Case(
        "compare, two distributions",
        lambda: unmix.compare(first, second).overlap,
        {"quad": lambda: 2 * quad(min, 0.5)},
        target=2,
    )
    yield Case(
        "Lissack-Fu distance, r = 0.5",
        lambda: groups.lissack_fu(0.2, 0.5),
        {"quad": lambda: quad(lambda f, g: abs(f * f - g * g) ** 0.5, 0.2)},
        target=2,
    )
    yield Case(
        "random share, every average",
        lambda: groups.random_share(prior).table(),
        {"quad, the Bayes error alone": lambda: gauss(lambda p: quad(min, p))},
        target=2,
    )
    errors = stats.beta(5, 22), stats.beta(3, 18)

    def simulate():
        distance = 2 * (1 - errors[0].rvs(10**6) - errors[1].rvs(10**6))
        return np.quantile(distance[distance >= 0], [0.05, 0.95])

    yield Case("l1_law", lambda: l1_law(*errors).interval(0.9), {"10^6 draws": simulate}, target=2)


def cases():
    rng = np.random.default_rng(0)
    yield from samples(rng)
    for n in (100, 1_000, 10_000):
        yield markers_case(rng.normal(size=(n, 5)), rng.normal(2 / 5**0.5, 1, (n, 5)))
    yield from areas(rng)
    yield from known()
