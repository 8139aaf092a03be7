"""Refit the constants of drift on real studies, and judge the fit on studies that it left out.

python benchmarks/refit_drift.py FOLDER [--candidates N]

FOLDER holds tasks.csv (study, references, mixed) and, for each study, a table STUDY.csv.gz (period,
label, markers...). A task takes its references from one period and hides the labels of another.
Candidates are the present constants and random ones around them. Of those that keep the promises
made in simulation, the best has the least interval score: the width plus 40 times any miss
(Gneiting and Raftery 2007), with every study counted equally.
"""

import argparse
from pathlib import Path
from unittest import mock

import drift_coverage
import numpy as np
import pandas as pd

import unmix
from unmix.shares import constants

RANGES = {
    "USUAL_DRIFT": (0.25, 0.6),
    "DRIFT_LOG_SCALE": (0.3, 0.8),
    "DRIFT_FREEDOM": (3, 12),
    "LONE_GROUP": (0.3, 1.0),
    "COMMON_SHIFT": (0.1, 0.8),
    "STRETCH": (0.3, 0.8),
    "ROUGHNESS": (0.002, 0.05),
    "SCATTER": (0.003, 0.05),
    "SLIDE": (1.5, 3.5),
    "LONGEST_SLIDE": (0.5, 0.9),
}
# The most that the default interval may cost where nothing has drifted, by distance of the groups.
PRICES = {3: 1.9, 5: 1.25}
LEAST_COVERAGE = 0.87  # over the simulated drifts that are hardest to see
HARDEST = [
    (apart, share, rows, drift)
    for apart, rows in ((2, 10_000), (3, 1000))
    for share in (0.1, 0.3)
    for drift in [*list(drift_coverage.DRIFTS)[:4], *drift_coverage.COMMON]
]


def real_tasks(folder):
    for study, tasks in pd.read_csv(folder / "tasks.csv", dtype=str).groupby("study"):
        table = pd.read_csv(folder / f"{study}.csv.gz", dtype={"period": str, "label": str})
        for task in tasks.itertuples():
            known, mixed = (table[table.period == each] for each in (task.references, task.mixed))
            groups = {k: rows.iloc[:, 2:].to_numpy(float) for k, rows in known.groupby("label")}
            result = unmix.estimate(mixed.iloc[:, 2:].to_numpy(float), groups, drift=0)
            yield study, result, {label: (mixed.label == label).mean() for label in groups}


def simulated_tasks(runs):
    rng, layout = np.random.default_rng(1), drift_coverage.LAYOUTS[0]
    settings = [(apart, share, 1000, None) for apart in PRICES for share in (0.1, 0.5)] + HARDEST
    for setting in settings:
        for _ in range(runs if setting[3] else runs // 2):
            study = drift_coverage.drifted(rng, layout, *setting)
            yield setting, unmix.estimate(*study, drift=0), {0: setting[1]}


def measure(tasks, candidate):
    """Return the mean figures of each study or setting. The scores are not learnt again."""
    rows = []
    with mock.patch.multiple(constants, **candidate):
        for key, exact, truths in tasks:
            shares = exact._analysis.with_drift(constants.USUAL_DRIFT).shares
            for label, truth in truths.items():
                (low, high), plain = shares[label].hpd(), exact.shares[label].hpd().width
                miss, error = max(low - truth, truth - high, 0), abs(shares[label].mean() - truth)
                rows.append((key, miss < 1e-9, high - low, high - low + 40 * miss, error, plain))
    names = ["key", "coverage", "width", "score", "error", "plain"]
    return pd.DataFrame(rows, columns=names).groupby("key", sort=False).mean()


def keeps_promises(found):
    prices = [row.width / row.plain / PRICES[key[0]] for key, row in found.iterrows() if not key[3]]
    hardest = found.coverage[[bool(key[3]) for key in found.index]]
    return max(prices) <= 1 and hardest.mean() >= LEAST_COVERAGE


def candidates(count):
    rng = np.random.default_rng(0)
    yield {name: getattr(constants, name) for name in RANGES}
    for _ in range(count):
        yield {name: float(f"{np.exp(rng.uniform(*np.log(r))):.2g}") for name, r in RANGES.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--candidates", type=int, default=100)
    options = parser.parse_args()
    real, simulated = list(real_tasks(options.folder)), list(simulated_tasks(12))
    present, *others = candidates(options.candidates)
    kept = [present, *(each for each in others if keeps_promises(measure(simulated, each)))]
    tables = [measure(real, each).drop(columns="plain") for each in kept]
    print("Present constants:", tables[0].round(3), tables[0].mean().round(3), sep="\n")
    scores = np.array([table.score for table in tables])
    print(f"Best of {len(kept)} admissible:", kept[scores.mean(axis=1).argmin()])
    print("Their scores:", np.sort(scores.mean(axis=1)).round(2))
    chosen = (scores.sum(axis=1, keepdims=True) - scores).argmin(axis=0)
    left_out = pd.DataFrame([tables[c].iloc[study] for study, c in enumerate(chosen)])
    print("Each study under the constants that the others choose:", left_out.round(3), sep="\n")
    print(left_out.mean().round(3))
