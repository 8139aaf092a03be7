"""Coverage of a regression's odds ratios, curve and standardised share.

python benchmarks/regression_coverage.py [shapes|designs|NAME] [repeats] [first seed]
"""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import stats
from scipy.special import expit, ndtr, softmax

import unmix

# (negative, positive)
SHAPES = {
    "normal": (stats.norm(), stats.norm(3.92)),
    "lognormal": (stats.lognorm(0.5), stats.lognorm(0.8, scale=7)),
    "heavy tails": (stats.t(3), stats.t(3, 3.3)),
    "gamma": (stats.gamma(2), stats.gamma(7, scale=0.95)),
    "skewed apart": (stats.skewnorm(4), stats.skewnorm(-3, 3.42, 1.6)),
}
AGES = np.array([5.0, 15, 30, 50, 70])
CENSUS = {"age": np.repeat(AGES, 4), "male": np.tile([0, 0, 1, 1], 5), "urban": np.tile([0, 1], 10)}
PEOPLE = np.repeat([3.0, 3, 2, 2, 1], 4) * np.tile([1, 3], 10)
EFFECTS = {"male": np.log(3), "urban": -0.5}
CLUSTERS = 40


@dataclass(frozen=True)
class Study:
    shape: str = "lognormal"
    rows: int = 2000
    references: int = 250
    drift: float = 0.0  # the sd of each group's true shift, in normal scores
    clusters: bool = False
    default_drift: bool = False
    base: float = -2.2
    waning: float = 0.0  # of the positives' normal scores, over the ages
    weights: bool = False
    strata: bool = False
    batches: bool = False
    subset: bool = False
    units: float = 0.0  # the sd of random intercepts
    third: bool = False
    smooth: str = "s(age)"


DESIGNS = {
    "300 rows, 40 references": Study(rows=300, references=40),
    "20,000 rows": Study(rows=20_000),
    "20,000 rows, drift": Study(rows=20_000, drift=0.35),
    "no drift, default allowance": Study(default_drift=True),
    "rare": Study(base=-5),
    "monotone": Study(smooth="s(age, rising='pos')"),
    "weights": Study(weights=True),
    "strata and clusters": Study(strata=True, clusters=True),
    "batches": Study(batches=True),
    "random subset": Study(subset=True),
    "random intercepts": Study(units=0.7),
    "three groups": Study(third=True, shape="normal"),
    "waning": Study(waning=1.5, default_drift=True),
    "waning, 10,000 rows": Study(waning=1.5, rows=10_000, default_drift=True),
}


def shares_at(study, frame, unit=0.0):
    """Return the (rows, groups) shares: pos, perhaps a third group, and neg."""
    logit = study.base + unit + 2.2 * -np.expm1(-frame["age"] / 15)
    logit = logit + sum(effect * frame[name] for name, effect in EFFECTS.items())
    third = [-0.5 - 0.5 * frame["male"]] * study.third
    return softmax(np.column_stack([logit, *third, 0 * logit]), axis=1)


def simulate(study, rng):
    rows = study.rows + 2 * study.references * study.subset
    town = rng.integers(CLUSTERS, size=rows)
    frame = {"age": rng.uniform(1, 80, rows), "male": rng.integers(2, size=rows), "urban": town % 2}

    def normal(correlation):
        shared = np.sqrt(correlation) * rng.normal(size=CLUSTERS)[town]
        return shared + np.sqrt(1 - correlation) * rng.normal(size=rows)

    shares = shares_at(study, frame, study.units * rng.normal(size=CLUSTERS)[town])
    group = (ndtr(normal(0.1 * study.clusters))[:, None] > shares.cumsum(axis=1)).sum(axis=1)
    low, high = SHAPES[study.shape]
    laws = {"pos": high, **({"mid": stats.norm(2, 0.7)} if study.third else {}), "neg": low}
    z = normal(0.03 * study.clusters) * np.exp(0.3 * study.drift * rng.normal(size=3))[group]
    z += study.drift * rng.normal(size=3)[group]
    z -= study.waning * (frame["age"] - 45) / 80 * (group == 0)
    x = np.choose(group, [law.ppf(ndtr(z.clip(-7, 7))) for law in laws.values()])
    references = {label: law.rvs(study.references, random_state=rng) for label, law in laws.items()}
    options = {"clusters": town} if study.clusters else {}
    if study.strata:
        options["strata"] = town % 4
    if study.weights:  # positives are likelier to take part
        chance = expit(group * -1.0 + frame["age"] / 40)
        options["weights"] = (rng.random(rows) < chance) / chance
    if study.batches:  # each plate has its own gain, and holds only urban or only rural rows
        gain, plate = np.exp(rng.normal(0, 0.3, 4)), np.arange(study.references) % 4
        x, options["batches"] = x * gain[town % 4], town % 4
        references = {
            k: unmix.Sample(v * gain[plate], batches=plate) for k, v in references.items()
        }
    mixed = {"x": x, **frame} | ({"town": town} if study.units else {})
    if study.subset:
        labelled = np.arange(rows) >= study.rows
        references = {
            label: {name: column[labelled & (group == k)] for name, column in mixed.items()}
            for k, label in enumerate(laws)
        }
        mixed = {name: column[~labelled] for name, column in mixed.items()}
        options["sampling"] = "random"
    elif not study.drift and not study.default_drift:
        options["drift"] = 0
    formula = f"male + urban + {study.smooth}" + " + (1 | town)" * bool(study.units)
    return unmix.estimate(mixed, references, formula=formula, **options)


@cache
def overall(study):
    """Return the share in the surveyed population, which needs no regression."""
    grid = np.meshgrid(np.linspace(1, 80, 201)[1::2], [0, 1], [0, 1], np.arange(0.01, 1, 0.02))
    *columns, unit = (each.ravel() for each in grid)
    frame = dict(zip(CENSUS, columns, strict=True))
    return shares_at(study, frame, study.units * stats.norm.ppf(unit))[:, 0].mean()


def judge(study, result):
    """Return whether each interval holds the truth, and its width, for each kind."""
    units = study.units * stats.norm.ppf((np.arange(200) + 0.5) / 200)
    truth = np.mean([shares_at(study, CENSUS, unit)[:, 0] for unit in units], axis=0)
    curve = result.predict({name: column[2::4] for name, column in CENSUS.items()})
    found = [
        [(result.coefficients["pos"][name].hpd(), effect) for name, effect in EFFECTS.items()],
        list(zip(curve.summaries[2:, :, 0].T, truth[2::4], strict=True)),
        [(result.standardise(CENSUS, weights=PEOPLE)["pos"].hpd(), truth @ PEOPLE / PEOPLE.sum())],
        [(result.shares["pos"].hpd(), overall(study))],
    ]
    return [np.mean([(a <= t <= b, b - a) for (a, b), t in kind], axis=0) for kind in found]


def overlap(shape):
    low, high = SHAPES[shape]
    x = np.linspace(-60, 100, 200_001)
    return np.trapezoid(np.minimum(low.pdf(x), high.pdf(x)), x)


def main(which="shapes", repeats=100, first=0):
    studies = {
        f"{shape} ({overlap(shape):.0%})"
        + ", clusters" * clusters
        + ", drift" * bool(drift): Study(shape, clusters=clusters, drift=drift)
        for shape in SHAPES
        for clusters in (False, True)
        for drift in (0.0, 0.35)
    }
    chosen, studies = list(studies), studies | DESIGNS
    if which != "shapes":
        chosen = DESIGNS if which == "designs" else which.split("|")
    print("| Study | Odds ratios | Curve | Census | Overall | Widths | Shift |\n|" + "---|" * 7)
    for name in chosen:
        place, study = list(studies).index(name), studies[name]
        found, shifted = [], 0
        for seed in range(int(first), int(first) + int(repeats)):
            result = simulate(study, np.random.default_rng([place, seed]))
            found.append(judge(study, result))
            shifted += "changes within" in " ".join(result.findings().regression.notes)
        held, widths = np.mean(found, axis=0).T
        cells = [name, *(f"{each:.1%}" for each in held), ", ".join(f"{w:.2f}" for w in widths[:3])]
        print("|", " | ".join(cells), f"| {shifted / len(found):.0%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
