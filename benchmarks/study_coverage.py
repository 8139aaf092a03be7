"""Coverage of `estimate` in studies where ignoring one feature of the design would fail.

python benchmarks/study_coverage.py [--runs N] [-k TEXT]

Each scenario returns the truth, the posterior that uses the feature, and one that ignores it.
The test suite runs the same scenarios a few times each.
"""

import argparse
from functools import partial

import numpy as np
from scipy.special import expit

import unmix
from unmix import Sample

# Every study is run with exact references, but for those about drift.
estimate = partial(unmix.estimate, drift=0)


def members(rng, p, m):
    return rng.random(m) < p


def pair(rng, n=300, apart=2.5):
    return {"yes": rng.normal(apart, 1, n), "no": rng.normal(0, 1, n)}


def marker(rng, positive, apart=2.5):
    return rng.normal(apart * positive, 1)


def yes(mixed, references, **options):
    return estimate(mixed, references, **options).shares["yes"]


def four_groups(rng):
    shares, centres = np.array([0.5, 0.3, 0.17, 0.03]), np.array([[0, 0], [2, 0], [0, 2], [2, 2]])
    references = {k: rng.normal(centre, 1, (150, 2)) for k, centre in enumerate(centres)}
    mixed = rng.normal(centres[rng.choice(4, 600, p=shares)], 1)
    k = rng.integers(4)
    two = {"yes": references[k], "no": references[(k + 1) % 4]}
    return shares[k], estimate(mixed, references).shares[k], lambda: yes(mixed, two)


def curved_boundary(rng):
    def rings(positive):
        angle, radius = rng.uniform(0, 2 * np.pi, len(positive)), rng.normal(2 + positive, 0.35)
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])

    references = {"yes": rings(np.ones(300)), "no": rings(np.zeros(300))}
    mixed = rings(members(rng, 0.2, 1000))
    first = {group: rows[:, 0] for group, rows in references.items()}
    return 0.2, yes(mixed, references), lambda: yes(mixed[:, 0], first)


def categorical_markers(rng):
    def rows(positive):
        colour = np.where(members(rng, 0.2 + 0.5 * positive, len(positive)), "red", "blue")
        return {"colour": colour, "size": marker(rng, positive, 1.0)}

    references = {"yes": rows(np.ones(200)), "no": rows(np.zeros(200))}
    mixed = rows(members(rng, 0.3, 1000))
    sizes = {group: columns["size"] for group, columns in references.items()}
    return 0.3, yes(mixed, references), lambda: yes(mixed["size"], sizes)


def missing_values(rng):
    def rows(positive, missing):
        values = rng.normal(np.outer(positive, [2.5, 1.5, 1.5]), 1)
        values[members(rng, missing, len(positive)), 0] = np.nan
        values[members(rng, 0.1, len(positive)), 1] = np.nan
        return values

    references = {"yes": rows(np.ones(300), 0.05), "no": rows(np.zeros(300), 0.05)}
    positive = members(rng, 0.3, 1000)
    mixed = rows(positive, 0.1 + 0.5 * positive)
    whole = {group: x[~np.isnan(x).any(axis=1)] for group, x in references.items()}
    return 0.3, yes(mixed, references), lambda: yes(mixed[~np.isnan(mixed).any(axis=1)], whole)


def survey_weights(rng):
    # A tenth of the population is at high risk, and makes up half of the sample.
    risky = members(rng, 0.5, 600)
    mixed, references = marker(rng, members(rng, np.where(risky, 0.6, 0.1), 600)), pair(rng)
    weights = np.where(risky, 1, 9)
    return 0.15, yes(mixed, references, weights=weights), lambda: yes(mixed, references)


def mixed_clusters(rng):
    village = np.repeat(np.arange(30), 30)
    mixed = marker(rng, members(rng, rng.beta(0.6, 1.4, 30)[village], 900))
    references = pair(rng)
    return 0.3, yes(mixed, references, clusters=village), lambda: yes(mixed, references)


def repeated_individuals(rng):
    positive = members(rng, 0.2, 300)
    person = np.repeat(np.arange(300), np.where(positive, 4, 2))
    mixed, references = marker(rng, positive)[person], pair(rng)
    return 0.2, yes(mixed, references, individuals=person), lambda: yes(mixed, references)


def repeated_references(rng):
    person = np.repeat(np.arange(50), 10)
    rows = {k: rng.normal(x[person], 0.2) for k, x in pair(rng, 50, 2).items()}
    mixed = rng.normal(marker(rng, members(rng, 0.3, 3000), 2), 0.2)
    linked = {group: Sample(x, clusters=person) for group, x in rows.items()}
    return 0.3, yes(mixed, linked), lambda: yes(mixed, rows)


def post_stratification(rng):
    age = np.repeat([0, 1, 2], [60, 200, 400])
    mixed, references = marker(rng, members(rng, np.array([0.05, 0.2, 0.6])[age], 660)), pair(rng)
    adjusted = yes(mixed, references, strata=age, totals={0: 5000, 1: 3000, 2: 2000})
    return 0.205, adjusted, lambda: yes(mixed, references)


def weeks(rng, shares, size, n, weaker=0.0):
    week = np.repeat(np.arange(len(shares)), size)
    mixed = marker(rng, members(rng, np.array(shares)[week], len(week)), 2.5 - weaker)
    return week, mixed, pair(rng, n)


def difference_of_samples(rng):
    week, mixed, references = weeks(rng, [0.3, 0.35], 4000, 60)
    r = estimate(mixed, references, by=week)
    first, second = (r.samples[j].shares["yes"].rvs(4000, rng=rng) for j in (0, 1))
    apart = unmix.Posterior.from_draws(second - first, support=(-1, 1))
    return 0.05, r.difference(1, 0)["yes"], lambda: apart


def drift_shared_by_samples(rng, weaker=0.5):
    week, mixed, references = weeks(rng, np.linspace(0.1, 0.6, 20), 400, 1000, weaker)
    together = unmix.estimate(mixed, references, by=week).samples[4].shares["yes"]
    return 0.1 + 0.5 * 4 / 19, together, lambda: yes(mixed[week == 4], references, drift="usual")


def larger_drift_shared_by_samples(rng):
    return drift_shared_by_samples(rng, 0.8)


def batches(rng):
    offsets = rng.normal(0, 1.5, 12)
    plate, control = np.repeat(np.arange(12), np.arange(12) ** 2 + 20), np.repeat(np.arange(12), 12)
    shares = np.linspace(0.5, 0.1, 12)[plate]
    mixed = marker(rng, members(rng, shares, len(plate))) + offsets[plate]
    rows = {group: x + offsets[control] for group, x in pair(rng, 144).items()}
    matched = {group: Sample(x, batches=control) for group, x in rows.items()}
    return shares.mean(), yes(mixed, matched, batches=plate), lambda: yes(mixed, rows)


def labelled(rng, chance, size=20_000):
    """Label rows of a population with a chance that depends on their score."""
    positive = members(rng, 0.15, size)
    score = expit(marker(rng, positive, 2) - 1.5)
    checked = members(rng, chance(score), size)
    references = {"yes": score[checked & positive], "no": score[checked & ~positive]}
    return positive, score[~checked], references


def random_subset(rng):
    _, mixed, references = labelled(rng, lambda score: 0.015)
    return 0.15, yes(mixed, references, sampling="random"), lambda: yes(mixed, references)


def subset_chosen_by_score(rng):
    _, mixed, references = labelled(rng, lambda score: 0.004 + 0.08 * score**2)
    return 0.15, yes(mixed, references, sampling="by_score"), lambda: yes(mixed, references)


def these_very_rows(rng):
    positive = members(rng, 0.3, 200)
    r = estimate(marker(rng, positive, 3.5), pair(rng, 500, 3.5))
    return positive.mean(), r.row_shares["yes"], lambda: r.shares["yes"]


def detection_limit(rng):
    # The mixed sample's laboratory reports everything under 1.5 as 1.5.
    mixed, references = np.maximum(marker(rng, members(rng, 0.2, 2000)), 1.5), pair(rng)
    return 0.2, yes(mixed, references, limits=(1.5, None)), lambda: yes(mixed, references)


def atom_at_floor(rng):
    mixed = np.maximum(marker(rng, members(rng, 0.05, 2000)), 1.645)
    references = {group: np.maximum(x, 1.645) for group, x in pair(rng).items()}
    above = {group: x[x > 1.645] for group, x in references.items()}
    return 0.05, yes(mixed, references), lambda: yes(mixed[mixed > 1.645], above)


SCENARIOS = [
    four_groups,
    curved_boundary,
    categorical_markers,
    missing_values,
    survey_weights,
    mixed_clusters,
    repeated_individuals,
    repeated_references,
    post_stratification,
    difference_of_samples,
    drift_shared_by_samples,
    larger_drift_shared_by_samples,
    batches,
    random_subset,
    subset_chosen_by_score,
    these_very_rows,
    detection_limit,
    atom_at_floor,
]


def held_and_width(truth, posterior):
    low, high = posterior.hpd(0.95)
    return low <= truth <= high, high - low


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-k", default="", help="only the scenarios whose name holds this text")
    options = parser.parse_args()
    print("| Study | Coverage | Width | Feature ignored: coverage | Width |\n|---|---|---|---|---|")
    for scenario in SCENARIOS:
        if options.k in scenario.__name__:
            rng = np.random.default_rng(options.seed)
            runs = (scenario(rng) for _ in range(options.runs))
            found = [held_and_width(t, p) + held_and_width(t, naive()) for t, p, naive in runs]
            a, b, c, d = np.mean(found, axis=0)
            name = scenario.__name__.replace("_", " ")
            print(f"| {name} | {a:.1%} | {b:.3f} | {c:.1%} | {d:.3f} |", flush=True)
