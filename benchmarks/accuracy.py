"""Mean integrated squared error of the automatic estimates, over the oracle floor.

The floor is the least error of any kernel with any one bandwidth, so only smoothing that varies
with place can go under 1. Each row is a geometric mean over a set of shapes.

    python benchmarks/accuracy.py [--rows 200 10000] [--runs 300 100] [--peers] [--each]
"""

import argparse
import warnings

import numpy as np
from scipy import stats

import unmix
from unmix.risk import marron_wand

NODES = 2**13
# Each shape with the range over which errors are summed, and the bounds that a user would pass.
MIXTURES = [(marron_wand(k).name, marron_wand(k), (-6, 6), None) for k in range(1, 16)]
OTHERS = [
    ("lognormal", stats.lognorm(1), (-3, 37), None),
    ("gamma(3)", stats.gamma(3), (-5, 25), None),
    ("t(3)", stats.t(3), (-30, 30), None),
    ("Cauchy", stats.cauchy(), (-80, 80), None),
    ("Laplace", stats.laplace(), (-15, 15), None),
    ("logistic", stats.logistic(), (-16, 16), None),
    ("Gumbel", stats.gumbel_r(), (-6, 14), None),
    ("triangular", stats.triang(0.3), (-0.5, 1.5), None),
    ("uniform", stats.uniform(), (-0.5, 1.5), None),
    ("exponential", stats.expon(), (-4, 12), None),
]
BOUNDED = [
    ("exponential", stats.expon(), (-4, 12), (0, None)),
    ("half-normal", stats.halfnorm(), (-2, 6), (0, None)),
    ("gamma(2)", stats.gamma(2), (-4, 12), (0, None)),
    ("beta(1, 3)", stats.beta(1, 3), (-0.5, 1.5), (0, 1)),
    ("beta(2, 2)", stats.beta(2, 2), (-0.5, 1.5), (0, 1)),
]
SETS = {"Marron-Wand": MIXTURES, "Other shapes": OTHERS, "With bounds": BOUNDED}


def ours(**options):
    return lambda x, t, bounds: unmix.kde(x, bounds=bounds, **options).pdf(t)


def peers():
    from getdist import MCSamples, chains
    from KDEpy.bw_selection import improved_sheather_jones

    chains.print_load_details = False

    def at_bandwidth(rule):
        return lambda x, t, bounds: unmix.kde(x, bandwidth=rule(x)).pdf(t)

    def getdist(x, t, bounds):
        ranges = {"x": bounds} if bounds else None
        found = MCSamples(samples=x, names=["x"], ranges=ranges).get1DDensity("x")
        return np.interp(t, found.x, found.P, left=0, right=0) / np.trapezoid(found.P, found.x)

    # SciPy's and KDEpy's estimates are plain Gaussian sums, so only their bandwidths are needed.
    return {
        "SciPy": at_bandwidth(lambda x: stats.gaussian_kde(x).covariance.item() ** 0.5),
        "KDEpy ISJ": at_bandwidth(lambda x: improved_sheather_jones(x[:, None])),
        "getdist": getdist,
    }


def floor(density, step, rows):
    power = np.abs(np.fft.rfft(density, 4 * NODES) * step) ** 2
    terms = power * (1 - power) / (1 + (rows - 1) * power)
    return (2 * terms.sum() - terms[0]) / (4 * NODES * step)


def ratios(shape, methods, rows, runs, rng):
    """Return each method's squared error over the floor, one row a sample."""
    _, truth, ends, bounds = shape
    edges, step = np.linspace(*ends, NODES + 1, retstep=True)
    t, density = edges[:-1] + step / 2, np.diff(truth.cdf(edges)) / step
    errors = np.empty((runs, len(methods)))
    for run in range(runs):
        x = truth.ppf(rng.random(rows)) if hasattr(truth, "dist") else truth.rvs(rows, rng=rng)
        errors[run] = [((method(x, t, bounds) - density) ** 2).sum() for method in methods.values()]
    return errors * step / floor(density, step, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 10_000])
    parser.add_argument("--runs", type=int, nargs="+", default=[300, 100])
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--rules", nargs="+", default=["auto", "sj", "isj", "cv"])
    parser.add_argument("--peers", action="store_true", help="add SciPy, KDEpy and getdist")
    parser.add_argument("--each", action="store_true", help="print every shape")
    options = parser.parse_args()
    methods = {"default": ours()} | {r: ours(bandwidth=r) for r in options.rules}
    if options.peers:
        warnings.simplefilter("ignore")
        methods |= peers()
    print("| Shapes | Rows | " + " | ".join(methods) + " |\n" + "|---" * (len(methods) + 2) + "|")
    for rows, runs in zip(options.rows, options.runs, strict=True):
        for number, (title, shapes) in enumerate(SETS.items()):
            rng = np.random.default_rng([options.seed, rows, number])
            found = np.array([ratios(shape, methods, rows, runs, rng) for shape in shapes])
            means = found.mean(axis=1)
            for shape, row in zip(shapes, means, strict=True) if options.each else ():
                print(f"| {shape[0]} | {rows:,} | " + " | ".join(f"{v:.2f}" for v in row) + " |")
            centre = np.exp(np.log(means).mean(axis=0))
            error = np.sqrt((found.var(axis=1) / means**2).sum(axis=0) / runs) / len(shapes)
            cells = (f"{c:.2f} ± {c * e:.2f}" for c, e in zip(centre, error, strict=True))
            print(f"| **{title}** | {rows:,} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
