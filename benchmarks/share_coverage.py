"""Coverage and width of `estimate` for two groups on one marker, with exact references.

python benchmarks/share_coverage.py [--runs N] [--seed S] [--every]
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

import unmix


def two_humps(first, second):
    return stats.Mixture([stats.Normal(mu=first, sigma=0.6), stats.Normal(mu=second, sigma=0.6)])


def scored(*probabilities):
    return stats.rv_discrete(values=(range(len(probabilities)), probabilities))


# Each pair is (negative, positive).
SHAPES = {
    "normal, 1 apart": (stats.norm(), stats.norm(1)),
    "normal, 1.5 apart": (stats.norm(), stats.norm(1.5)),
    "normal, 2 apart": (stats.norm(), stats.norm(2)),
    "normal, 4 apart": (stats.norm(), stats.norm(4)),
    "skewed": (stats.lognorm(0.6), stats.lognorm(0.8, scale=4)),
    "heavy-tailed": (stats.t(2), stats.t(2, 3)),
    "two-humped": (two_humps(0, 3), two_humps(1.5, 4.5)),
    "unequal spread": (stats.norm(), stats.norm(1, 4)),
    "five-point": (scored(0.5, 0.3, 0.12, 0.06, 0.02), scored(0.03, 0.07, 0.15, 0.3, 0.45)),
    "binary": (scored(0.95, 0.05), scored(0.15, 0.85)),
}
SHARES = (0.01, 0.1, 0.3, 0.5, 0.9)
REFERENCES = (30, 100, 1000)
MIXED = (100, 1000, 10_000)


def least_coverage(runs):
    """The pass mark that intervals which hold 95% of the time miss in one study of 70 at most."""
    return stats.binom.ppf(0.014, runs, 0.95) / runs


def draw(law, size, rng):
    if isinstance(law, stats.Mixture):
        return np.ravel(law.sample(size, rng=rng))
    return law.rvs(size=size, random_state=rng)


def masses(shape):
    """Both groups' masses on a fine partition of the line."""
    edges = np.concatenate([[-np.inf], np.sinh(np.linspace(-8, 8, 8000)), [np.inf]])
    return [np.diff(law.cdf(edges)) for law in SHAPES[shape]]


def limit(shape, p, n, m):
    """3.92 standard errors of the best score, given the true densities."""
    f0, f1 = masses(shape)
    w1, w0 = p / m + p**2 / n, (1 - p) / m + (1 - p) ** 2 / n
    integral = (f1 * f0 / (w1 * f1 + w0 * f0 + 1e-300)).sum()
    return 3.92 * np.sqrt(p * (1 - p) / m + w0 * w1 * integral / (1 - (w0 + w1) * integral))


def simulate(job):
    """Return the coverage, the mean width and the share of fit tests that fail."""
    (shape, p, n, m), runs, seed = job
    rng = np.random.default_rng(seed)
    negative, positive = SHAPES[shape]
    found = []
    for _ in range(runs):
        count = rng.binomial(m, p)
        cases = draw(positive, count, rng)
        mixed = np.concatenate([cases, draw(negative, m - count, rng)])
        r = unmix.estimate(
            mixed,
            {"yes": draw(positive, n, rng), "no": draw(negative, n, rng)},
            drift=0,
        )
        low, high = r.shares["yes"].hpd(0.95)
        found.append((low <= p <= high, high - low, not r.fit.ok))
    return np.mean(found, axis=0)


def run(settings, options):
    jobs = [(setting, options.runs, [options.seed, i]) for i, setting in enumerate(settings)]
    with ProcessPoolExecutor(options.workers) as pool:
        results = dict(zip(settings, pool.map(simulate, jobs), strict=True))
    if options.every:
        for setting, result in results.items():
            print(setting, result.round(3))
    return results


def width_ratios(results, shape, n):
    """Mean width over the mean limit, by mixed size, where each group expects 10 rows or more."""
    for m in MIXED:
        shares = [p for p in SHARES if min(p, 1 - p) * m >= 10 - 1e-9]
        widths = [results[shape, p, n, m][1] for p in shares]
        yield sum(widths) / sum(limit(shape, p, n, m) for p in shares)


def fit_study(options):
    results = run(list(itertools.product(SHAPES, SHARES, REFERENCES, MIXED)), options)
    print(
        "| Shapes | Overlap | Coverage: mean | least | False alarms | Width, n = 100 | n = 1,000 |"
    )
    print("|---|---|---|---|---|---|---|")
    for shape in SHAPES:
        coverage, _, alarms = np.array([v for k, v in results.items() if k[0] == shape]).T
        ratios = [
            " ".join(f"{x:.2f}" for x in width_ratios(results, shape, n)) for n in (100, 1000)
        ]
        print(
            f"| {shape} | {np.minimum(*masses(shape)).sum():.2f} | {coverage.mean():.1%} "
            f"| {coverage.min():.1%} | {alarms.mean():.1%} | {ratios[0]} | {ratios[1]} |"
        )
    floor = 0.93 - 2 * np.sqrt(0.93 * 0.07 / options.runs)
    under = {k: round(v[0], 3) for k, v in results.items() if v[0] < floor}
    print(
        f"\nOf {len(results)} settings, more than two standard errors under 93%: {under or 'none'}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="simulations a setting")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=None)
    parser.add_argument("--every", action="store_true", help="print every setting")
    options = parser.parse_args()
    fit_study(options)
