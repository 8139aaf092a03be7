"""Coverage and interval score where groups lack references, against two normals fitted by EM.

    python benchmarks/mixture_coverage.py [--runs N] [--data FOLDER] [PART ...]

The parts are shapes, drifted, ages, stocks, covariates and real. The last needs a folder with
varicella.csv, stockholm_donors.csv and pike.txt. The interval score is the width plus 40 times any
miss. EM is given, for each pair of shapes, whichever of the raw and log scales scores better.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from mixture_tasks import HELD_OUT, age_classes, held_out, judge, two_normals

import unmix

FIRST_SEED = 10_000  # the constants were chosen on seeds below it


def _found(truth, share):
    return truth, share.mean(), *share.hpd(0.95)


def _cell(found):
    return "{:.0%} | {:.3f} | {:.3f}".format(*judge(found)[:3])


def _by_em(studies, with_negatives):
    scales = []
    for scale in (np.asarray, lambda x: np.log(x.clip(1e-3))):
        rng, found = np.random.default_rng(0), []
        for study in studies:
            negatives = study.negatives[: None if with_negatives else 0]
            found.append((study.share, *two_normals(scale(study.mixed), scale(negatives), rng)))
        scales.append(found)
    return min(scales, key=lambda found: judge(found)[2])


def _against_em(arguments, title, with_negatives, drift):
    print(f"{title}: coverage, width and score of unmix, then of EM")
    pooled = [], []
    for name in HELD_OUT:
        studies = [held_out(name, FIRST_SEED + i, drift) for i in range(arguments.runs)]
        ours = []
        for study in studies:
            groups = {"negative": study.negatives if with_negatives else None, "positive": None}
            shares = unmix.estimate(study.mixed, groups, limits=study.limits).shares
            ours.append(_found(study.share, shares["positive"]))
        theirs = _by_em(studies, with_negatives)
        pooled[0].extend(ours)
        pooled[1].extend(theirs)
        print(f"| {name} | {_cell(ours)} | {_cell(theirs)} |", flush=True)
    print(f"| all | {_cell(pooled[0])} | {_cell(pooled[1])} |")


def shapes(arguments):
    _against_em(arguments, "No references", False, 0)
    _against_em(arguments, "Negatives only", True, 0)


def drifted(arguments):
    _against_em(arguments, "Negatives that have drifted by 0.35 sd", True, 0.35)


def ages(arguments):
    found = []
    for seed in range(arguments.runs):
        lengths, truth = age_classes(FIRST_SEED + seed)
        shares = unmix.estimate(lengths, dict.fromkeys(range(len(truth)))).shares
        found += map(_found, truth, shares.values())
    print(f"| 3 to 6 age classes | {_cell(found)} |")


def _markers(rng, shares):
    means = np.linalg.qr(rng.normal(size=(4, 4)))[0] * rng.uniform(2, 5) / 2**0.5
    groups = rng.choice(len(shares), 1500, p=shares)
    references = [mean + rng.normal(size=(300, 4)) for mean in means[: len(shares) - 1]]
    return means[groups] + rng.normal(size=(1500, 4)), references


def _categories(rng, shares):
    names = np.array(list("abcdefghijklmnop"))[: rng.integers(5, 16)]
    frequencies = rng.dirichlet(np.full(len(names), rng.choice([0.1, 0.5, 3])), len(shares))
    references = [rng.choice(names, 200, p=each) for each in frequencies[:-1]]
    return rng.choice(names, 800, p=shares @ frequencies), references


def stocks(arguments):
    print("The share of the group without references")
    for name, make in (("four markers", _markers), ("one categorical marker", _categories)):
        for sampled in (1, 3):
            found = []
            for seed in range(arguments.runs):
                rng = np.random.default_rng(FIRST_SEED + seed)
                truth = rng.dirichlet(np.full(sampled + 1, 1.5))
                mixed, references = make(rng, truth)
                result = unmix.estimate(mixed, dict(enumerate([*references, None])))
                found.append(_found(truth[-1], result.shares[sampled]))
            print(f"| {name}, {sampled} with references | {_cell(found)} |", flush=True)


def covariates(arguments):
    print("The log odds ratio of a risk factor, which is truly log 3")
    for title, with_negatives in (("no references", False), ("negatives only", True)):
        found = []
        for seed in range(arguments.runs):
            rng = np.random.default_rng(FIRST_SEED + seed)
            low, high, *_ = list(HELD_OUT.values())[seed % len(HELD_OUT)]
            exposed = np.arange(2000) % 2
            positive = rng.random(2000) < np.where(exposed, 0.5, 0.25)
            mixed = np.where(positive, *(law.rvs(2000, random_state=rng) for law in (high, low)))
            groups = {"-": low.rvs(300, random_state=rng) if with_negatives else None, "+": None}
            result = unmix.estimate(mixed, groups, covariates={"x": exposed}, formula="x")
            found.append(_found(-np.log(3), result.coefficients["-"]["x"]))
        print(f"| {title} | {_cell(found)} |", flush=True)


def real(arguments):
    titres = pd.read_csv(arguments.data / "varicella.csv").titre
    print("varicella:", unmix.estimate(titres, {"-": None, "+": None}).shares["-"].describe())
    table = pd.read_csv(arguments.data / "stockholm_donors.csv")
    for markers in (["spike"], ["rbd"], ["spike", "rbd"]):
        groups = {"-": table[table.status == "negative"][markers], "+": None}
        share = unmix.estimate(table[table.status.isna()][markers], groups).shares["+"]
        print(f"Stockholm, {' and '.join(markers)}:", share.describe())
    pike = pd.read_csv(arguments.data / "pike.txt", sep=r"\s+")
    for age, share in unmix.estimate(pike.length, dict.fromkeys(range(1, 6))).shares.items():
        print(f"pike of age {age}, truly {(pike.age == age).mean():.1%}:", share.describe())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shapes, drifted, ages, stocks, covariates, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--data", type=Path)
    given = parser.parse_args()
    for name in given.parts or list(parts)[: None if given.data else -1]:
        parts[name](given)
