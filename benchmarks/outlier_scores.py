"""How well `logpdf` ranks labelled anomalies, beside scikit-learn on standardised columns.

    python benchmarks/outlier_scores.py

Each figure is the area under the ROC curve, with every row fitted and scored, averaged over five
draws of the anomalies. Real sets come with scikit-learn: a few rows of one class among the others.
"""

import numpy as np
from scipy import stats
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KernelDensity

import unmix


def sets(rng):
    """Yield a name, the usual rows and the anomalies."""
    x, y = datasets.load_breast_cancer(return_X_y=True)
    yield "breast cancer, 10", x[y == 1, :10], rng.permutation(x[y == 0, :10])[:20]
    yield "breast cancer, 20", x[y == 1, 10:], rng.permutation(x[y == 0, 10:])[:20]
    x, y = datasets.load_wine(return_X_y=True)
    for k in range(3):
        yield f"wine {k}, 13", x[y != k], rng.permutation(x[y == k])[:8]
    x, y = datasets.load_digits(return_X_y=True)
    x = PCA(16, random_state=0).fit_transform(x)
    for k in (3, 5):
        yield f"digit {k}, 16", x[y != k][:700], rng.permutation(x[y == k])[:20]
    x, y = datasets.load_diabetes(return_X_y=True)
    yield "diabetes, 10", x[y < 200], rng.permutation(x[y > 260])[:20]
    mixing = rng.normal(size=(8, 8))
    x = rng.normal(size=(700, 8)) @ mixing
    yield "broken correlations, 8", x, rng.normal(size=(25, 8)) * x.std(axis=0)
    yield "shifted, 8", x, rng.normal(1.2, 1, (25, 8)) @ mixing
    yield "skewed, 6", rng.lognormal(size=(700, 6)), rng.lognormal(1, size=(25, 6))
    yield "Student, 5", rng.standard_t(3, (700, 5)), rng.uniform(-6, 6, (25, 5))


def main():
    found = {}
    for seed in range(10, 15):
        for name, usual, odd in sets(np.random.default_rng(seed)):
            x = np.vstack([usual, odd])
            z, labels = stats.zscore(x), np.arange(len(x)) >= len(usual)
            scores = unmix.kde(x).logpdf(x), KernelDensity().fit(z).score_samples(z)
            found.setdefault(name, []).append([roc_auc_score(labels, -s) for s in scores])
    means = {name: np.mean(areas, axis=0) for name, areas in found.items()}
    means["mean"] = np.mean(list(means.values()), axis=0)
    print("| Set, columns | unmix | scikit-learn |\n|---|---|---|")
    for name, (ours, theirs) in means.items():
        print(f"| {name} | {ours:.3f} | {theirs:.3f} |")


if __name__ == "__main__":
    main()
