"""Calibration and coverage of `from_counts`: python benchmarks/coverage_counts.py [RUNS]."""

import sys

import numpy as np
from scipy import stats

import unmix

SETTINGS = [  # groups, classes, chance of a clean call, references a group, mixed rows
    (3, 3, 0.7, 30, 300),
    (3, 3, 0.7, 100, 10**6),
    (3, 3, 1.0, 50, 5000),
    (4, 3, 0.5, 200, 2000),
    (3, 12, 0.0, 50, 1000),
    (6, 6, 0.6, 100, 2000),
    (4, 30, 0.0, 50, 1000),
]


def calibration(runs, rng):
    """Draw share and rates from their priors; the true share's rank should be uniform."""
    print("| Rates | Tests | 95% interval holds | Kolmogorov-Smirnov p |\n|---|---|---|---|")
    tests = {
        "known": (0.8, 0.9),
        "validated": (stats.beta(104, 20), stats.beta(400, 3)),
        "uniform": (stats.uniform(), stats.uniform()),
        "triangular and known": (stats.triang(0.5, 0.6, 0.4), 0.95),
    }
    prior = stats.beta(2, 6)
    for name, (sensitivity, specificity) in tests.items():
        s, c = (
            np.full(3 * runs, rate) if isinstance(rate, float) else rate.rvs(3 * runs, rng)
            for rate in (sensitivity, specificity)
        )
        s, c = s[s + c >= 1][:runs], c[s + c >= 1][:runs]
        for total in (20, 10**7):
            p = prior.rvs(len(s), rng)
            ranks, held = [], []
            for share, j in zip(p, rng.binomial(total, p * s + (1 - p) * (1 - c)), strict=True):
                found = unmix.from_counts(
                    j, total, sensitivity=sensitivity, specificity=specificity, prior=prior
                )
                ranks.append(found.cdf(share))
                held.append(found.hpd().low <= share <= found.hpd().high)
            fit = stats.kstest(ranks, "uniform").pvalue
            print(f"| {name} | {total:,} | {np.mean(held):.1%} | {fit:.2f} |", flush=True)


def confusion(runs, rng):
    """Fix the test, draw the shares and both samples, and count the intervals that hold."""
    print("\n| Groups x classes | Clean calls | References | Mixed | Holds | Rates as known |")
    print("|---|---|---|---|---|---|")
    for groups, classes, clean, references, total in SETTINGS:
        noise = rng.dirichlet(np.ones(classes), groups)
        rates = clean * np.eye(groups, classes) + (1 - clean) * noise
        rates /= rates.sum(axis=1, keepdims=True)
        held = []
        for p in rng.dirichlet(np.ones(groups), runs):
            counts, table = rng.multinomial(total, p @ rates), rng.multinomial(references, rates)
            found = [unmix.from_counts(counts, confusion=t).table() for t in (table, table * 10**6)]
            held.append([np.mean((row["low"] <= p) & (p <= row["high"])) for row in found])
        ours, naive = np.mean(held, axis=0)
        print(
            f"| {groups} x {classes} | {clean:.0%} | {references} | {total:,} "
            f"| {ours:.1%} | {naive:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    calibration(count, np.random.default_rng(0))
    confusion(count // 8, np.random.default_rng(1))
