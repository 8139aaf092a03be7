"""What allowing for drift buys and costs, in simulation.

python benchmarks/drift_coverage.py [{coverage,price,unsampled,absent} ...] [--runs N] [--seed S]

The test suite runs the same functions on fewer settings.
"""

import argparse
import itertools

import numpy as np

import unmix

# What becomes of a standard normal member of a group. The last has mean 0 and sd 1.
DRIFTS = {
    "weaker by 0.5 sd": lambda z: z - 0.5,
    "stronger by 0.5 sd": lambda z: z + 0.5,
    "spread x 1.5": lambda z: 1.5 * z,
    "spread / 1.5": lambda z: z / 1.5,
    "skewness -0.95": lambda z: (np.exp(0.045) - np.exp(-0.3 * z)) / 0.32100,
}
COMMON = {"all higher by 0.5 sd": 0.5, "all lower by 0.5 sd": -0.5}
LAYOUTS = ("2 groups, 1 marker", "2 groups, 4 markers", "3 groups, 1 marker", "3 groups, 4 markers")


def centres(layout, apart):
    """The groups' means. The first drifts along the first marker, where the second is below it."""
    groups, markers = (int(word) for word in layout.split()[::2])
    third = [-apart] if markers == 1 else [apart / 2, apart * 0.75**0.5]
    return np.array([np.pad(c, (0, markers - len(c))) for c in ([apart], [0.0], third)][:groups])


def drifted(rng, layout, apart, share, rows, drift=None, references=1000):
    means = centres(layout, apart)
    group = rng.choice(
        len(means), rows, p=[share, *[(1 - share) / len(means[1:])] * len(means[1:])]
    )
    noise = rng.normal(size=(rows, means.shape[1]))
    if drift in COMMON:
        noise[:, 0] += COMMON[drift]
    elif drift:
        noise[group == 0, 0] = DRIFTS[drift](noise[group == 0, 0])
    known = {k: rng.normal(mean, 1, (references, len(mean))) for k, mean in enumerate(means)}
    return means[group] + noise, known


def holds(share, truth):
    low, high = share.hpd(0.95)
    return low - 1e-3 <= truth <= high if truth == 0 else low <= truth <= high


def coverage(rng, runs, layout, apart, share, rows, drift):
    studies = (drifted(rng, layout, apart, share, rows, drift) for _ in range(runs))
    return np.mean([holds(unmix.estimate(*study).shares[0], share) for study in studies])


def price(rng, runs, apart, share, sources=0, layout=LAYOUTS[0]):
    """The default interval's mean width over that without drift, when nothing has drifted."""
    widths = []
    for _ in range(runs):
        mixed, references = drifted(rng, layout, apart, share, 1000)
        if sources:
            labels = np.arange(1000) % sources
            references = {k: unmix.Sample(x, sources=labels) for k, x in references.items()}
        r = unmix.estimate(mixed, references)
        widths.append([each.shares[0].hpd().width for each in (r, r.without_drift)])
    return np.divide(*np.mean(widths, axis=0))


def unsampled(rng, runs, layout, references, rows, strangers=0.2):
    """How often misfit is seen and the first group's 20% held, with strangers 2 sd beside it."""
    found = []
    for _ in range(runs):
        share = 0.2 + strangers
        mixed, known = drifted(rng, layout, 3, 0, rng.binomial(rows, 1 - share), None, references)
        beside = rng.normal(centres(layout, 3)[0], 1, (rows - len(mixed), mixed.shape[1]))
        beside[:, -1] += 2 * (rng.random(len(beside)) < strangers / share)
        r = unmix.estimate(np.vstack([mixed, beside]), known)
        found.append((not r.fit.ok, holds(r.shares[0], 0.2)))
    return np.mean(found, axis=0)


def absent(rng, runs, present, drift, apart=3.0, prior=None):
    """How often the largest share, and any share, is held among ten groups of 30 references."""
    shares = np.pad([0.7, 0.3], (0, 8)) if present == 2 else np.array([0.19, *[0.09] * 9])
    means, found = apart / 2**0.5 * np.eye(10), []
    for _ in range(runs):
        mixed = rng.normal(means[rng.choice(10, 500, p=shares)], 1)
        known = {k: rng.normal(mean, 1, (30, 10)) for k, mean in enumerate(means)}
        r = unmix.estimate(mixed, known, drift=drift, prior=prior)
        held = [holds(r.shares[k], shares[k]) for k in range(10)]
        found.append((held[0], np.mean(held)))
    return np.mean(found, axis=0)


def coverage_table(rng, runs):
    shares = (0.1, 0.3, 0.6)
    print(f"| Layout | Drift | Coverage at shares {shares}: 2 apart | 3 apart |\n|---|---|---|---|")
    for layout, drift in itertools.product(LAYOUTS, DRIFTS | COMMON):
        for rows in (1000, 10_000)[: 2 if layout == LAYOUTS[0] else 1]:
            cells = [
                " ".join(
                    f"{coverage(rng, runs, layout, apart, p, rows, drift):.0%}" for p in shares
                )
                for apart in (2, 3)
            ]
            print(f"| {layout}, {rows:,} rows | {drift} | {cells[0]} | {cells[1]} |", flush=True)


def price_table(rng, runs):
    shares = (0.1, 0.3, 0.5)
    print(f"| Apart | References | Ratio of widths at shares {shares} |\n|---|---|---|")
    for apart, sources in ((2, 0), (3, 0), (5, 0), (3, 10)):
        ratios = " ".join(f"{price(rng, runs, apart, p, sources):.2f}" for p in shares)
        print(f"| {apart} | {f'{sources} sources' if sources else 'one source'} | {ratios} |")


def unsampled_table(rng, runs):
    print(
        "| Layout | References, rows | Misfit seen | Held | False alarms |\n|---|---|---|---|---|"
    )
    for layout, sizes in itertools.product(LAYOUTS[1::2], ((60, 200), (300, 1000))):
        seen, held = unsampled(rng, runs, layout, *sizes)
        alarms = unsampled(rng, runs, layout, *sizes, strangers=0)[0]
        print(f"| {layout} | {sizes[0]}, {sizes[1]:,} | {seen:.0%} | {held:.0%} | {alarms:.0%} |")


def absent_table(rng, runs):
    print("| Present | Apart | Drift | Largest held | All held |\n|---|---|---|---|---|")
    for present, apart, drift in itertools.product((2, 10), (3, 5), ("usual", 0)):
        largest, every = absent(rng, runs, present, drift, apart)
        print(f"| {present} | {apart} | {drift} | {largest:.0%} | {every:.0%} |", flush=True)


TABLES = {
    "coverage": coverage_table,
    "price": price_table,
    "unsampled": unsampled_table,
    "absent": absent_table,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--runs", type=int, default=200, help="simulations a setting")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.tables:
        TABLES[name](np.random.default_rng(options.seed), options.runs)
        print()
