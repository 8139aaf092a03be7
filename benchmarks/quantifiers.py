"""Error and coverage on labelled data with the labels hidden, beside QuaPy's quantifiers.

python benchmarks/quantifiers.py [FILE ...]

Uses scikit-learn's wine and digits, and any files of numbers with the label last. Half of each
group serves as references; mixed samples with uniformly random shares come from the other half.
The peers get standardised markers and a logistic regression. Nothing drifts here, and unmix is
told so.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from quapy.method.aggregative import EMQ, PACC, KDEyML
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import unmix

PEERS = (KDEyML, EMQ, PACC)


def read(path):
    table = np.genfromtxt(path, delimiter="," if path.suffix == ".csv" else None)
    table = table[~np.isnan(table).any(axis=1)]
    return table[:, :-1], np.unique(table[:, -1], return_inverse=True)[1]


def trial(x, y, rng, rows, samples=5):
    """Yield our error, each peer's, and our coverage, for several mixed samples on one split."""
    halves = [np.array_split(rng.permutation(np.flatnonzero(y == k)), 2) for k in np.unique(y)]
    known = np.concatenate([half for half, _ in halves])
    z = StandardScaler().fit(x[known]).transform(x)
    peers = [peer(LogisticRegression(max_iter=1000)).fit(z[known], y[known]) for peer in PEERS]
    for _ in range(samples):
        shares = rng.dirichlet(np.ones(len(halves)))
        counts = rng.multinomial(rows, shares)
        mixed = np.concatenate([rng.choice(h[1], c) for h, c in zip(halves, counts, strict=True)])
        ours = unmix.estimate(
            x[mixed], {k: x[half] for k, (half, _) in enumerate(halves)}, drift=0
        ).table()
        answers = [ours["estimate"], *(peer.predict(z[mixed]) for peer in peers)]
        held = (ours["low"] <= shares) & (shares <= ours["high"])
        yield [*np.abs(np.array(answers) - shares).mean(axis=1), held.mean()]


def line(name, row):
    print(f"| {name} | {' | '.join(f'{e:.4f}' for e in row[:-1])} | {row[-1]:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--splits", type=int, default=30)
    parser.add_argument("--rows", type=int, default=200, help="of a mixed sample")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sets = {path.stem: read(path) for path in options.files}
    sets |= {"wine": load_wine(return_X_y=True), "digits": load_digits(return_X_y=True)}
    print(f"| Data | unmix | {' | '.join(p.__name__ for p in PEERS)} | Coverage |")
    print("|---|---|---|---|---|---|")
    rng, means = np.random.default_rng(0), []
    for name, data in sets.items():
        found = [row for _ in range(options.splits) for row in trial(*data, rng, options.rows)]
        means.append(np.mean(found, axis=0))
        line(name, means[-1])
    line("Mean", np.mean(means, axis=0))
