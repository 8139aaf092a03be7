"""What each constant of `estimate` is worth: one figure with it, and with it switched off.

python benchmarks/ablation.py [--times N] [--seed S] [-k TEXT]

The test suite runs the same studies, and requires each figure to pass its mark only with the
constant. `--times` multiplies their runs.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import numpy as np
import share_coverage
from drift_coverage import LAYOUTS, coverage, drifted, holds, unsampled
from study_coverage import marker, members, pair

import unmix
from unmix.shares import constants


class Ablation(NamedTuple):
    off: float
    figure: str  # higher is better
    mark: float
    runs: int
    study: Callable


def mean_of(one):
    return lambda rng, runs: np.mean([one(rng) for _ in range(runs)])


def exact(*setting):
    return lambda rng, runs: share_coverage.simulate((setting, runs, rng))[0]


def drifting(*setting):
    return lambda rng, runs: coverage(rng, runs, LAYOUTS[0], *setting)


def changed(change, apart=3, rows=5000, references=1000):
    """The first group's share, which is 30%, after a change to all mixed rows."""

    def share(rng):
        mixed, known = drifted(rng, LAYOUTS[0], apart, 0.3, rows, None, references)
        return unmix.estimate(change(mixed), known).shares[0]

    return share


def astray(x):
    """Move the higher group down by 2, and a tenth of it on to the lower."""
    return x - (x > 5) * np.where(np.arange(len(x))[:, None] % 10, 2, 10)


def slid(rng):
    references = {0: rng.normal(1, 1, 1000), 1: rng.normal(0, 1, 1000)}
    return holds(unmix.estimate(rng.normal(-0.2, 1, 3000), references).shares[0], 0.4)


def absent_stays_low(rng, runs):
    studies = (drifted(rng, LAYOUTS[0], 2, 0, 30_000, None, 200) for _ in range(runs))
    return 1 - max(unmix.estimate(*study).shares[0].hpd().high for study in studies)


def unlike_sources(rng):
    mixed, known = drifted(rng, LAYOUTS[0], 2, 0.3, 1000, "weaker by 0.5 sd", 4000)
    known = {k: unmix.Sample(x, sources=np.arange(4000) % 20) for k, x in known.items()}
    return holds(unmix.estimate(mixed, known).shares[0], 0.3)


def noise_is_not_information(rng):
    known = {k: rng.normal(size=(40, 10)) for k in range(6)}
    r = unmix.estimate(rng.normal(size=(5000, 10)), known, drift=0, prior=dict.fromkeys(known, 1))
    return 1 - 6 * np.abs(r.shares.mean() - 1 / 6).mean()


def small_plates(rng):
    plate, control = np.arange(6000) % 60, np.arange(240) % 60
    known = {k: unmix.Sample(x, batches=control) for k, x in pair(rng, 240, 3).items()}
    r = unmix.estimate(marker(rng, members(rng, 0.1, 6000), 3), known, batches=plate, drift=0)
    return holds(r.shares["yes"], 0.1)


def not_random(rng):
    mixed = marker(rng, members(rng, 0.1, 3000), 2)
    return holds(unmix.estimate(mixed, pair(rng, 150, 2), sampling="random").shares["yes"], 0.1)


def lone_sample(share, apart, rows):
    """Whether the first of 40 samples is held, when it alone has this share and distance."""

    def held(rng):
        sample = np.repeat(np.arange(40), rows)
        positive = members(rng, np.where(sample, 0.3, share), len(sample))
        mixed = marker(rng, positive, np.where(sample, 3, apart))
        r = unmix.estimate(mixed, pair(rng, 2000, 3), by=sample)
        return holds(r.samples[0].shares["yes"], share)

    return mean_of(held)


def held_after(change, **options):
    return mean_of(lambda rng: holds(changed(change, **options)(rng), 0.3))


ABLATIONS = {
    "LONE_GROUP": Ablation(
        0,
        "Held: a tenth of the rows stronger",
        0.9,
        50,
        drifting(2, 0.1, 10_000, "stronger by 0.5 sd"),
    ),
    "STRETCH": Ablation(
        0, "Held: a narrower group", 0.8, 20, drifting(2, 0.3, 10_000, "spread / 1.5")
    ),
    "COMMON_SHIFT": Ablation(
        0, "Held: both groups shifted by 0.5 sd", 0.5, 30, held_after(lambda x: x + 0.5, apart=2)
    ),
    "ROUGHNESS": Ablation(
        0,
        "1 - width: values slightly heaped",
        0.73,
        5,
        mean_of(
            lambda rng: (
                1 - changed(lambda x: x - 0.05 * np.sin(4 * x), 3, 100_000, 20_000)(rng).hpd().width
            )
        ),
    ),
    "SCATTER": Ablation(
        0,
        "Held: distant groups, one 2 sd weaker and a tenth of it astray",
        0.8,
        10,
        held_after(astray, apart=10),
    ),
    "USELESS_POWER": Ablation(
        np.inf,
        "Width: all rows far above the references",
        0.85,
        2,
        mean_of(lambda rng: changed(lambda x: x + 20)(rng).hpd().width),
    ),
    "SLIDE": Ablation(1e-9, "Held: one group slid onto the other", 0.8, 10, mean_of(slid)),
    "LONGEST_SLIDE": Ablation(
        np.inf, "1 - highest bound of an absent group", 0.5, 60, absent_stays_low
    ),
    "SOURCE_TAIL": Ablation(
        0, "Held: drift that 20 sources lack", 0.7, 30, mean_of(unlike_sources)
    ),
    "UNSAMPLED_CHANCE": Ablation(
        1e-30,
        "Held: beside an unsampled group",
        0.8,
        15,
        lambda rng, runs: unsampled(rng, runs, LAYOUTS[1], 300, 1000)[1],
    ),
    "UNSEEN_ROW": Ablation(
        0, "Held: 1%, 30 references, 4 apart", 0.9, 100, exact("normal, 4 apart", 0.01, 30, 10_000)
    ),
    "SKEW": Ablation(
        0, "Held: 1%, 30 references, binary", 0.9, 100, exact("binary", 0.01, 30, 10_000)
    ),
    "TAIL_REFERENCES": Ablation(
        0,
        "Held: 1%, 100 references, heavy tails",
        0.88,
        200,
        exact("heavy-tailed", 0.01, 100, 10_000),
    ),
    "NOISE_MARGIN": Ablation(
        9, "Nearness to the prior: six groups alike", 0.895, 20, mean_of(noise_is_not_information)
    ),
    "PART_BIAS": Ablation(
        0, "Held: 60 plates of 4 controls a group", 0.9, 10, mean_of(small_plates)
    ),
    "NOT_RANDOM_CHANCE": Ablation(
        1e-300, "Held: labels drawn 150 and 150", 0.8, 10, mean_of(not_random)
    ),
    "LONE_SHARE_CHANCE": Ablation(
        1e-300, "Held: one share unlike 39", 0.8, 20, lone_sample(0.6, 3, 60)
    ),
    "LONE_DRIFT_CHANCE": Ablation(
        1e-300, "Held: one sample weaker", 0.8, 10, lone_sample(0.3, 2.3, 4000)
    ),
}


def figures(name, times=1, seed=0):
    """Return the figure with the constant and without it, on the same samples."""
    off, _, _, runs, study = ABLATIONS[name]
    on = study(np.random.default_rng(seed), runs * times)
    with mock.patch.object(constants, name, off):
        return on, study(np.random.default_rng(seed), runs * times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("-k", default="", help="only the constants whose name holds this text")
    options = parser.parse_args()
    print("| Constant | Figure | With | Without |\n|---|---|---|---|")
    for name, ablation in ABLATIONS.items():
        if options.k in name:
            on, off = figures(name, options.times, options.seed)
            print(f"| `{name}` | {ablation.figure} | {on:.2f} | {off:.2f} |", flush=True)
