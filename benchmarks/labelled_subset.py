"""Coverage and width with a random labelled subset, beside the labels alone and PPI++.

python benchmarks/labelled_subset.py [--runs N]
"""

import argparse
import itertools

import numpy as np
from ppi_py import ppi_mean_ci
from scipy import stats
from scipy.special import expit

import unmix

SCORES = {
    "continuous": lambda z: expit(z - 1),
    "binary": lambda z: 1.0 * (z > 1),
}


def intervals(rng, score, share, labels, apart, rows=20_000):
    positive = rng.random(rows) < share
    x = score(rng.normal(apart * positive, 1))
    y, seen, mixed = positive[:labels], x[:labels], x[labels:]
    r = unmix.estimate(mixed, {"yes": seen[y], "no": seen[~y]}, sampling="random")
    alone = stats.binomtest(int(y.sum()), labels).proportion_ci(method="wilson")
    peer = ppi_mean_ci(1.0 * y, seen, mixed, alpha=0.05)
    return r.shares["yes"].hpd(0.95), alone, np.ravel(peer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print("| Score | Apart | Share | Labels | unmix | Labels alone | PPI++ |")
    print("|---|---|---|---|---|---|---|")
    for name, apart, (share, labels) in itertools.product(
        SCORES, (1, 2.5), [(0.1, 300), (0.4, 300), (0.1, 1000)]
    ):
        ends = np.array(
            [intervals(rng, SCORES[name], share, labels, apart) for _ in range(options.runs)]
        )
        held = ((ends[..., 0] <= share) & (share <= ends[..., 1])).mean(axis=0)
        widths = np.diff(ends).mean(axis=0).ravel()
        cells = " | ".join(f"{w:.4f} ({c:.1%})" for w, c in zip(widths, held, strict=True))
        print(f"| {name} | {apart} | {share} | {labels} | {cells} |", flush=True)
