"""Coverage of the intervals of a ROC curve, against laws with a known answer.

python benchmarks/roc_coverage.py [--runs N]
"""

import argparse
from itertools import product

import numpy as np
from scipy import optimize, stats

import unmix

AREAS = (0.5, 0.7, 0.9, 0.95, 0.98)
SIZES = ((20, 20), (20, 200), (200, 20), (50, 50), (300, 300))
NORMAL = stats.norm()
# The positives' and the negatives' laws, further apart as the parameter grows.
SHAPES = {
    "normal": lambda d: (stats.norm(d), NORMAL),
    "twice the spread": lambda d: (stats.norm(d, 2), NORMAL),
    "exponential": lambda d: (stats.expon(scale=np.exp(d)), stats.expon()),
    "heavy tails": lambda d: (stats.t(3, d), stats.t(3)),
    "ratings": lambda d: (stats.binom(4, NORMAL.cdf(d / 8)), stats.binom(4, NORMAL.cdf(-d / 8))),
}


def laws(shape, area):
    def excess(d):
        return unmix.compare(*SHAPES[shape](d)).auc - area

    return SHAPES[shape](optimize.brentq(excess, -0.1, 12, xtol=1e-7))


def holds(interval, truth):
    return interval.low <= truth <= interval.high


def samples(pair, sizes, runs, rng):
    rows = (law.rvs((runs, n), random_state=rng) for law, n in zip(pair, sizes, strict=True))
    return map(unmix.compare, *rows)


def line(name, table):
    cells = (f"{column.mean():.1%} ({column.min():.1%})" for column in np.transpose(table))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def areas(runs, rng):
    print(f"| Groups | {' | '.join(f'AUC {a}' for a in AREAS)} | DeLong at {AREAS[-1]} |")
    print("|---" * (len(AREAS) + 2) + "|")
    for shape in SHAPES:
        table = np.zeros((len(SIZES), len(AREAS) + 1))
        for j, area in enumerate(AREAS):
            pair = laws(shape, area)
            for i, sizes in enumerate(SIZES):
                found = [
                    [holds(c.auc_interval(method=method), area) for method in ("score", "delong")]
                    for c in samples(pair, sizes, runs, rng)
                ]
                table[i, [j, -1]] = np.mean(found, axis=0)
        line(shape, table)


def cutoffs(runs, rng):
    print(
        "\n| Groups | Best: cut-off | sensitivity | specificity | At 90%: cut-off | sensitivity |"
    )
    print("|---" * 6 + "|")
    for shape in list(SHAPES)[:4]:
        table = []
        for area, sizes in product((0.7, 0.95), SIZES):
            pair, found = laws(shape, area), []
            exact = unmix.compare(*pair)
            best, fixed = exact.best_cutoff(), exact.at_specificity(0.9)
            for c in samples(pair, sizes, runs // 4, rng):
                chosen, required = c.best_cutoff(), c.at_specificity(0.9)
                found.append(
                    [
                        holds(chosen.cutoff_interval, best.cutoff),
                        holds(chosen.sensitivity_interval, pair[0].sf(chosen.cutoff)),
                        holds(chosen.specificity_interval, pair[1].cdf(chosen.cutoff)),
                        holds(required.cutoff_interval, fixed.cutoff),
                        holds(required.sensitivity_interval, fixed.sensitivity),
                    ]
                )
            table.append(np.mean(found, axis=0))
        line(shape, table)


def differences(runs, rng):
    print("\n| Correlation | Difference of two AUCs | DeLong |\n|---|---|---|")
    for rho in (0, 0.5, 0.9):
        table, covariance = [], [[1, rho], [rho, 1]]
        for pair, n in product(((0.7, 0.7), (0.9, 0.75), (0.98, 0.9)), (20, 100)):
            shift, found = 2**0.5 * NORMAL.ppf(pair), []
            for _ in range(runs // 4):
                a, b = rng.multivariate_normal([0, 0], covariance, (2, n))
                c = unmix.compare(a + shift, b)
                intervals = (c.auc_difference(0, 1, method=m).interval for m in ("score", "delong"))
                found.append([holds(ends, pair[0] - pair[1]) for ends in intervals])
            table.append(np.mean(found, axis=0))
        line(rho, table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    for study in (areas, cutoffs, differences):
        study(options.runs, np.random.default_rng(0))
