"""How often the 95% intervals of `unmix.compare` hold the truth, and how wide they are.

`python benchmarks/overlap_coverage.py [--runs N] [--rows N ...] [--share P] [-k TEXT]`
The width allowed is 3/n plus 1.3 times that of an interval at a known cut-off.
"""

import argparse
import math

import numpy as np
from scipy import stats

import unmix


def normal(mean, correlation=0.0, scale=1.0):
    return stats.multivariate_normal(mean, scale**2 * (correlation + (1 - correlation) * np.eye(3)))


def five_point(*chances):
    return stats.rv_discrete(values=(range(1, 6), chances))


def humps(*centres):
    parts = [stats.Normal(mu=centre, sigma=0.5) for centre in centres]
    return stats.Mixture(parts)


PAIRS = {
    **{
        f"normal, {d:g} apart": (stats.norm(), stats.norm(d))
        for d in (0, 0.2, 0.5, 1, 2, 3, 4, 5, 6)
    },
    "unequal spread": (stats.norm(5, 9), stats.norm(18, 6)),
    "same mean, twice the spread": (stats.norm(), stats.norm(0, 2)),
    "log-normal": (stats.lognorm(1.5), stats.lognorm(1.5, scale=10)),
    "Cauchy": (stats.cauchy(), stats.cauchy(3)),
    "exponential, shifted": (stats.expon(), stats.expon(1)),
    "uniform, shifted": (stats.uniform(), stats.uniform(0.5)),
    "two humps": (humps(0, 4), humps(1.5, 5.5)),
    "three close humps": (humps(0, 3, 6), humps(0.7, 3.7, 6.7)),
    "binary": (stats.bernoulli(0.2), stats.bernoulli(0.85)),
    "five points": (five_point(0.4, 0.3, 0.15, 0.1, 0.05), five_point(0.05, 0.1, 0.25, 0.3, 0.3)),
    "five points, identical": (stats.randint(1, 6), stats.randint(1, 6)),
    "Poisson, identical": (stats.poisson(5), stats.poisson(5)),
    "3 markers, identical": (normal([0, 0, 0]), normal([0, 0, 0])),
    "3 markers, correlated": (normal([0, 0, 0], 0.5), normal([1.5, 0, 0], 0.5)),
    "3 markers, unequal spread": (normal([0, 0, 0]), normal([1, 0, 0], scale=2)),
}


def draw(law, n, rng):
    return law.sample(n, rng=rng) if hasattr(law, "sample") else law.rvs(size=n, random_state=rng)


def study(first, second, n, share, runs, rng):
    """Return the truth, the bias, the coverage, the mean width and the width allowed.

    All are for twice the Bayes error, which at equal shares is the overlap.
    """
    exact = unmix.compare(first, second)
    truth = 2 * exact.bayes_error(share)
    # Between identical groups every cut-off is as good as another; take the median.
    d1, d2 = (0.5, 0.5) if exact.overlap > 1 - 1e-9 else exact.rule(share).error_rates
    variance = 4 * (share**2 * d1 * (1 - d1) + (1 - share) ** 2 * d2 * (1 - d2)) / n
    results = [unmix.compare(draw(first, n, rng), draw(second, n, rng)) for _ in range(runs)]
    low, high = 2 * np.array([result.bayes_error_interval(share) for result in results]).T
    bias = 2 * np.mean([result.bayes_error(share) for result in results]) - truth
    held = np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high))
    return truth, bias, held, np.mean(high - low), 3 / n + 1.3 * 3.92 * math.sqrt(variance)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--rows", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--share", type=float, default=0.5)
    parser.add_argument("-k", default="", help="only the pairs whose name holds this text")
    options = parser.parse_args()
    print("| Groups | Rows a group | Truth | Bias | Coverage | Mean width | Allowed |")
    print("|---|---|---|---|---|---|---|")
    for name, pair in PAIRS.items():
        for n in options.rows if options.k in name else ():
            runs = options.runs // (5 if "markers" in name else 1)
            rng = np.random.default_rng([n, *name.encode()])
            truth, bias, held, width, allowed = study(*pair, n, options.share, runs, rng)
            print(
                f"| {name} | {n} | {truth:.3f} | {bias:+.3f} | {held:.1%} | {width:.3f} "
                f"| {allowed:.3f}{' (missed)' if width > allowed else ''} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
