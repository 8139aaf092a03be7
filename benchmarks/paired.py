"""Coverage and width of `paired_difference`, beside ppi_py's PPI++.

python benchmarks/paired.py [--runs N]

Two systems pass or fail 5,000 items of shared difficulty. The judge sees each outcome through
noise, favours the first system, and gives a verdict or a probability.
"""

import argparse
from itertools import product

import numpy as np
from ppi_py import ppi_mean_ci
from scipy.special import expit, ndtri

import unmix

RATES = ((0.7, 0.6), (0.55, 0.35), (0.92, 0.85))
CORRELATIONS = (0.4, 0.9)
SKILLS = (0.5, 1.0, 1.6)  # the judge is right about 69%, 84% and 94% of the time
ITEMS = 5000


def trial(rates, correlation, skill, verdicts, labels, rng):
    z = rng.normal(size=(5, ITEMS))
    passed = correlation**0.5 * z[0] + (1 - correlation) ** 0.5 * z[1:3] < ndtri(rates)[:, None]
    seen = skill * (2 * passed - 1) + z[3:] + [[0.3], [0]]
    judged = 1.0 * (seen > 0) if verdicts else expit(2 * seen)
    human = np.where(np.arange(ITEMS) < labels, passed, np.nan)
    gaps, guesses = (human[0] - human[1])[:labels], judged[0] - judged[1]
    with np.errstate(all="ignore"):
        peer = np.ravel(ppi_mean_ci(gaps, guesses[:labels], guesses[labels:], alpha=0.05))
    truth = rates[0] - rates[1]
    ends = unmix.paired_difference(judged, human).hpd(), peer
    return [[low <= truth <= high, high - low] for low, high in ends]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs, rng = parser.parse_args().runs, np.random.default_rng(1)
    print("| Labels | Coverage | least | PPI++ | least | Width ratio | most | Over 1.03 |")
    print("|---" * 8 + "|")
    for labels in (50, 150, 500):
        found = np.array(
            [
                np.nanmean([trial(*setting, labels, rng) for _ in range(runs)], axis=0)
                for setting in product(RATES, CORRELATIONS, SKILLS, (True, False))
            ]
        )
        ours, peer = found[..., 0].T
        ratios = (found[:, 0, 1] / found[:, 1, 1])[peer >= 0.93]
        print(
            f"| {labels} | {ours.mean():.1%} | {ours.min():.1%} | {peer.mean():.1%} "
            f"| {peer.min():.1%} | {ratios.mean():.3f} | {ratios.max():.3f} "
            f"| {(ratios > 1.03).sum()} of {len(ratios)} |",
            flush=True,
        )
