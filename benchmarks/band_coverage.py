"""How often the 95% band holds the whole true density: python benchmarks/band_coverage.py"""

import numpy as np
from scipy import stats

import unmix
from unmix.risk import marron_wand

RUNS, SIZES = 200, (100, 1_000, 10_000)
CIRCLE = {"bounds": (-np.pi, np.pi), "periodic": True}
SETTINGS = {
    "normal": (stats.norm(), {}),
    "Student, 3": (stats.t(3), {}),
    "two humps": (marron_wand(6), {}),
    "strongly skewed": (marron_wand(3), {}),
    "claw": (marron_wand(10), {}),
    "exponential, bounded": (stats.expon(), {"bounds": (0, None)}),
    "von Mises, periodic": (stats.vonmises(2), CIRCLE),
}


def holds(truth, x, **options):
    t, low, high = unmix.kde(x, **options).band(size=256)
    return ((low <= truth.pdf(t)) & (truth.pdf(t) <= high)).all()


def main():
    rng = np.random.default_rng(0)
    print("| Density | " + " | ".join(f"n = {n:,}" for n in SIZES) + " |\n|---|---|---|---|")
    for name, (truth, options) in SETTINGS.items():
        shares = [
            np.mean([holds(truth, draw(truth, n, rng), **options) for _ in range(RUNS)])
            for n in SIZES
        ]
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)
    shares = []
    for n in SIZES:
        draws = rng.normal(0.7, 1.3, (RUNS, n))
        weights = stats.norm.pdf(draws) / stats.norm.pdf(draws, 0.7, 1.3)
        pairs = zip(draws, weights, strict=True)
        shares.append(np.mean([holds(stats.norm, x, weights=w) for x, w in pairs]))
    print("| normal, importance weights | " + " | ".join(f"{s:.1%}" for s in shares) + " |")
    for chain in (True, False):
        shares = [
            np.mean([holds(stats.norm, x, chain=chain) for x in metropolis(n, rng)]) for n in SIZES
        ]
        print(
            f"| normal, Metropolis, chain={chain} | "
            + " | ".join(f"{s:.1%}" for s in shares)
            + " |"
        )


def metropolis(n, rng):
    """Return well-tuned random-walk chains on the normal density, one a row."""
    chains = [rng.normal(size=RUNS)]
    for _ in range(n - 1):
        trial = chains[-1] + 2.4 * rng.normal(size=RUNS)
        accept = np.log(rng.random(RUNS)) < (chains[-1] ** 2 - trial**2) / 2
        chains.append(np.where(accept, trial, chains[-1]))
    return np.transpose(chains)


def draw(truth, n, rng):
    return truth.rvs(n, random_state=rng) if hasattr(truth, "dist") else truth.rvs(n, rng=rng)


if __name__ == "__main__":
    main()
