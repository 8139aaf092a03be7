"""The default density on real columns: fitted to half of the rows, and judged on the others.

    python benchmarks/real_densities.py COLUMNS.npz

The file holds one shuffled array a name, of one column or of two. The constants were fitted on the
even-numbered arrays of each kind, so the odd-numbered are reported apart.
"""

import sys

import numpy as np
from scipy import stats

import unmix

FLOOR = 0.001  # the share of a Cauchy law in each density, so that one far row does not decide


class Column:
    def __init__(self, x):
        self.train, self.test = x[::2], x[1::2]
        wide = stats.cauchy(np.median(self.train, axis=0), stats.iqr(self.train, axis=0))
        self.floor = FLOOR * wide.pdf(self.test).reshape(len(self.test), -1).prod(axis=1)
        self.scipy = self.score(stats.gaussian_kde(self.train.T)(self.test.T))
        levels = np.linspace(0, 1, 201)
        between = np.interp(
            np.linspace(0.005, 0.995, 2000), levels, np.quantile(self.train, levels)
        )
        self.central = np.unique(between)

    def score(self, heights):
        return np.log((1 - FLOOR) * heights + self.floor).mean()

    def gain(self, density):
        """Mean log density of the new rows less that of SciPy's default, within ±1."""
        return np.clip(self.score(density.pdf(self.test)) - self.scipy, -1, 1)

    def peaks(self, density):
        """Local maxima within the central 99% of the rows."""
        f = np.pad(density.pdf(self.central), 1)
        return np.sum((f[1:-1] > f[:-2]) & (f[1:-1] >= f[2:]))

    def held(self, density):
        """The share of the new rows in the densest 95%."""
        if self.test.ndim == 2:
            return np.mean(density.pdf(self.test) >= density.hdr_height(0.95))
        low, high = density.hdr(0.95).T[:, :, None]
        return ((low <= self.test) & (self.test <= high)).any(axis=0).mean()


def figures(arrays, **options):
    fits = [(column, unmix.kde(column.train, **options)) for column in map(Column, arrays)]
    gains = np.array([column.gain(density) for column, density in fits])
    found = {
        "mean gain": gains.mean(),
        "over 0.02 behind SciPy": np.mean(gains < -0.02),
        "95% region holds under 90%": np.mean([c.held(density) < 0.9 for c, density in fits]),
    }
    if arrays[0].ndim == 1:
        peaks = np.array([column.peaks(density) for column, density in fits])
        leaks = [
            x.min() >= 0 and d.cdf(-1e-9 * x.std()) > 0.005
            for x, (_, d) in zip(arrays, fits, strict=True)
        ]
        found |= {"median peaks": np.median(peaks), "over 10 peaks": np.mean(peaks > 10)}
        found["over 0.5% below 0"] = np.mean(leaks)
    return {name: round(float(value), 3) for name, value in found.items()}


def main():
    every = list(np.load(sys.argv[1]).values())
    for dimensions, name in ((1, "columns"), (2, "pairs")):
        arrays = [x for x in every if x.ndim == dimensions]
        print(len(arrays), name)
        print("  fitted on", figures(arrays[::2]))
        print("  held out ", figures(arrays[1::2]))
        print("  one bandwidth", figures(arrays, adaptive=False))


if __name__ == "__main__":
    main()
