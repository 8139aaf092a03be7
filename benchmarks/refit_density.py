"""Refit the constants of the default density of one column: `unmix.density.adaptive.tuning`.

    python benchmarks/refit_density.py [COLUMNS.npz] [--rounds 20]

The loss is the integrated squared error on the Marron-Wand mixtures, with penalties for false or
missed peaks. With a file of real columns, it also rewards their held-out likelihood. An evolution
strategy fits on one set of samples and the even-numbered columns. Fresh samples and the
odd-numbered columns are reported beside them. `--rounds 0` only judges today's constants.
"""

import argparse

import numpy as np
from accuracy import MIXTURES, NODES, floor
from real_densities import Column
from scipy import stats

import unmix
from unmix.density.adaptive import estimate
from unmix.density.adaptive.tuning import TUNING, Tuning
from unmix.risk import marron_wand

ONE_PEAK = (stats.lognorm(1), stats.gamma(2), stats.pareto(1.5), stats.t(3), stats.norm())
# More bins always help a little, and cost time, so their number is not fitted.
STEPS = np.array(Tuning(0, 0.1, 0.25, 0.3, 0.2, 0.3, 0.5, 0.1, 0.06))


def peaks(values):
    f = np.pad(values, 1)
    return np.sum((f[1:-1] > f[:-2]) & (f[1:-1] >= f[2:]))


class Trial:
    """Fixed samples, on which any constants can be judged."""

    def __init__(self, seed, columns):
        rng = np.random.default_rng(seed)
        edges, step = np.linspace(-6, 6, NODES + 1, retstep=True)
        self.mixtures = {200: [], 10_000: []}
        for rows, runs, points in ((200, 40, 400), (10_000, 4, 1600)):
            t = np.linspace(-4, 4, points)
            for _, truth, _, _ in MIXTURES:
                least = floor(np.diff(truth.cdf(edges)) / step, step, rows)
                samples = [truth.rvs(rows, rng=rng) for _ in range(runs)]
                self.mixtures[rows].append((t, truth.pdf(t), least, samples))
        sizes = [200] * 40 + [2000] * 15 + [15_000] * 3
        self.humps = [law.rvs(rows, random_state=rng) for law in ONE_PEAK for rows in sizes]
        self.claws = [marron_wand("claw").rvs(2000, rng=rng) for _ in range(150)]
        self.columns = [Column(x) for x in columns]

    def judge(self, constants):
        estimate.SETTINGS[:] = constants
        found = {}
        for rows, shapes in self.mixtures.items():
            errors = [
                np.mean([((unmix.kde(x).pdf(t) - f) ** 2).sum() for x in xs])
                * (t[1] - t[0])
                / least
                for t, f, least, xs in shapes
            ]
            found[f"error at {rows}"] = stats.gmean(errors)
        counts = [peaks(unmix.kde(x).grid()[1]) for x in self.humps + self.claws]
        found["one peak"] = np.mean(np.equal(counts[: len(self.humps)], 1))
        found["claw"] = np.mean(np.equal(counts[len(self.humps) :], 5))
        if self.columns:
            fits = [(column, unmix.kde(column.train)) for column in self.columns]
            found["gain"] = np.mean([column.gain(density) for column, density in fits])
            counts = np.array([column.peaks(density) for column, density in fits])
            found["over 2 peaks"], found["over 10 peaks"] = (
                (counts > 2).mean(),
                (counts > 10).mean(),
            )
        return found

    def loss(self, constants):
        found = self.judge(constants)
        return (
            np.log(found["error at 200"])
            + 0.15 * np.log(found["error at 10000"])
            + 3 * max(0.985 - found["one peak"], 0)
            + 0.8 * max(0.95 - found["claw"], 0)
            - 3 * found.get("gain", 0)
            + max(found.get("over 2 peaks", 0) - 0.4, 0)
            + max(found.get("over 10 peaks", 0) - 0.04, 0)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("columns", nargs="?")
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    columns = (
        [x for x in np.load(options.columns).values() if x.ndim == 1] if options.columns else []
    )
    fitted, fresh = Trial(0, columns[::2]), Trial(1, columns[1::2])
    best, rng = np.array(TUNING), np.random.default_rng(0)
    for turn in range(options.rounds):
        moves = rng.normal(size=(6, best.size)) * STEPS * 0.96**turn
        moves = np.vstack([moves, -moves])
        order = np.argsort([fitted.loss(best * np.exp(move)) for move in moves])
        best *= np.exp(np.array([0.4, 0.3, 0.2, 0.1]) @ moves[order[:4]])
    print(Tuning(*best.round(2).tolist()))
    for name, trial in (("fitted", fitted), ("held out", fresh)):
        print(name, {key: round(float(value), 3) for key, value in trial.judge(best).items()})


if __name__ == "__main__":
    main()
