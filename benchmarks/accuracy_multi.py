"""Bandwidth rules in several dimensions, on normal mixtures whose MISE is known exactly.

Prints each rule's mean MISE over that of the best bandwidth matrix.
"""

import numpy as np
from scipy.optimize import minimize

import unmix

REPEATS = 12
RULES = ("auto", "cv", "scott")


def plane(*parts):
    """Each part is a weight, two means, two standard deviations and a correlation."""
    return [
        (w, np.array([x, y]), np.array([[a * a, r * a * b], [r * a * b, b * b]]))
        for w, x, y, a, b, r in parts
    ]


def humps(d, gap):
    return [(0.5, side * gap / 2 * np.eye(d)[0], np.eye(d) + 0.5) for side in (-1, 1)]


MIXTURES = {
    "normal": plane((1, 0, 0, 1, 1, 0.7)),
    "skewed": plane(
        (0.2, 0, 0, 1, 1, 0), (0.2, 0.5, 0.5, 0.67, 0.67, 0), (0.6, 1.1, 1.1, 0.55, 0.55, 0)
    ),
    "peaked": plane((2 / 3, 0, 0, 1, 2, 0.5), (1 / 3, 0, 0, 0.3, 0.2, -0.5)),
    "two humps": plane((0.5, -1, 0, 0.67, 0.67, 0), (0.5, 1, 0, 0.67, 0.67, 0)),
    "tilted humps": plane((0.5, 1, -1, 0.67, 0.67, 0.7), (0.5, -1, 1, 0.67, 0.67, 0.7)),
    "cross": plane((0.5, 0, 0, 1, 1, 0.9), (0.5, 0, 0, 1, 1, -0.9)),
    "far clusters": plane(*((1 / 3, x, y, 1, 1, 0) for x, y in ((0, 0), (40, 10), (10, 60)))),
    "nine humps": plane(*((1 / 9, x, y, 0.2, 0.2, 0) for x in range(3) for y in range(3))),
    "normal, d = 3": humps(3, 0),
    "two humps, d = 3": humps(3, 6),
    "normal, d = 6": humps(6, 0),
    "two humps, d = 6": humps(6, 6),
}


def mise(mixture, n, matrix):
    weights, means, covariances = map(np.array, zip(*mixture, strict=True))
    gaps = (means[:, None] - means)[..., None]

    def overlap(blur):
        total = covariances[:, None] + covariances + blur
        exponent = (gaps * np.linalg.solve(total, gaps)).sum(axis=(2, 3))
        return weights @ (np.exp(-exponent / 2) / np.linalg.det(2 * np.pi * total) ** 0.5) @ weights

    noise = np.linalg.det(4 * np.pi * matrix) ** -0.5 / n
    return noise + (1 - 1 / n) * overlap(2 * matrix) - 2 * overlap(matrix) + overlap(0)


def least_mise(mixture, n):
    start = np.linalg.cholesky(mixture[0][2]) * n ** (-1 / (len(mixture[0][1]) + 4))
    lower = np.tril_indices_from(start)

    def objective(entries):
        root = np.zeros_like(start)
        root[lower] = entries
        return np.log(mise(mixture, n, start @ root @ root.T @ start.T))

    return np.exp(minimize(objective, np.eye(len(start))[lower] / 2).fun)


def draw(mixture, n, rng):
    sizes = rng.multinomial(n, [weight for weight, _, _ in mixture])
    parts = [rng.multivariate_normal(m, c, k) for (_, m, c), k in zip(mixture, sizes, strict=True)]
    return rng.permutation(np.vstack(parts))


def main():
    rng, sizes, table = np.random.default_rng(1), (100, 1000, 20_000), []
    print("| Density | " + " | ".join(f"n = {n:,}: {', '.join(RULES)}" for n in sizes) + " |")
    print("|---" * (len(sizes) + 1) + "|")

    def show(name, row):
        cells = (", ".join(f"{ratio:.2f}" for ratio in cell) for cell in row)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    for name, mixture in MIXTURES.items():
        row = []
        for n in sizes:
            samples = [draw(mixture, n, rng) for _ in range(REPEATS)]
            risks = [
                np.mean([mise(mixture, n, unmix.kde(x, bandwidth=rule).bandwidth) for x in samples])
                for rule in RULES
            ]
            row.append(np.array(risks) / least_mise(mixture, n))
        table.append(row)
        show(name, row)
    show("geometric mean", np.exp(np.log(table).mean(axis=0)))


if __name__ == "__main__":
    main()
