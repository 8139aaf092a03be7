"""How far a density from a Summary is from that of the rows: python benchmarks/summary_accuracy.py

Errors are the largest gap between the two `signed` sums over the peak, on a grid and at extreme
quantiles, at the automatic bandwidth; the worse of shuffled and sorted chunks.
"""

import functools

import numpy as np

import unmix

ROWS, CHUNKS = 2_000_000, 20
KERNELS = ["gaussian", "sinc", "silverman", "biweight", "epanechnikov", "triangular", "rectangular"]


def main():
    rng = np.random.default_rng(0)
    samples = {
        "normal": rng.normal(size=ROWS),
        "lognormal": rng.lognormal(size=ROWS),
        "Student, 3": rng.standard_t(3, ROWS),
        "Cauchy": rng.standard_cauchy(ROWS),
    }
    print(
        "| Data | Bandwidth | " + " | ".join(KERNELS) + " |\n" + "|---" * (len(KERNELS) + 2) + "|"
    )
    for name, x in samples.items():
        summaries = [
            functools.reduce(unmix.Summary.add, np.array_split(rows, CHUNKS), unmix.Summary())
            for rows in (x, np.sort(x))
        ]
        whole = unmix.kde(x, adaptive=False)
        t = np.append(whole.grid(1024)[0], np.quantile(x, [0, 1e-5, 1e-4, 1 - 1e-4, 1 - 1e-5, 1]))
        row = [f"{max(abs(s.bandwidth() / whole.bandwidth - 1) for s in summaries):.0e}"]
        for kernel in map(unmix.kernels.as_kernel, KERNELS):
            options = {"kernel": kernel, "bandwidth": whole.bandwidth * kernel.scale}
            truth = unmix.kde(x, **options).signed(t)
            gap = max(np.abs(s.density(**options).signed(t) - truth).max() for s in summaries)
            row.append(f"{gap / truth.max():.0e}")
        print(f"| {name} | " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
