"""Shares of sentiment in one domain, from labelled sentences of another.

python benchmarks/embeddings.py SENTENCES.csv [--embeddings FILE.npy]

The table has the columns domain, label and text. Embeddings are those of all-MiniLM-L6-v2; they are
computed with sentence-transformers, which must then be installed, unless the file exists.
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import unmix

SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
ROWS = 400


def embedded(text, path):
    if not path.exists():
        from sentence_transformers import SentenceTransformer

        np.save(path, SentenceTransformer("all-MiniLM-L6-v2").encode(list(text)))
    return np.load(path).astype(float)


def inputs(text, vectors, known, labels):
    """Yield each way's name, all rows, the references' rows and the classifier."""
    yield "Embeddings", vectors, vectors[known], None
    model = LogisticRegression()
    held_out = cross_val_predict(model, vectors[known], labels, method="predict_proba")[:, 1]
    chances = model.fit(vectors[known], labels).predict_proba(vectors)[:, 1]
    yield "A logistic regression's probabilities from them", chances, held_out, None
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=4))
    yield "Text, with a TF-IDF pipeline", text, text[known], pipeline


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--embeddings", type=Path, default=Path("embeddings.npy"))
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    table = pd.read_csv(options.sentences)
    text, label = table.text.to_numpy(object), table.label.to_numpy()
    vectors, rng, found = embedded(text, options.embeddings), np.random.default_rng(0), {}

    def draw(domain, counts):
        pools = (np.flatnonzero((table.domain == domain) & (label == k)) for k in (0, 1))
        return np.concatenate([rng.permutation(p)[:n] for p, n in zip(pools, counts, strict=True)])

    for source, target in list(permutations(table.domain.unique(), 2)) * options.repeats:
        for size in (100, 500):
            known = draw(source, (size, size))
            samples = [draw(target, (ROWS - round(ROWS * p), round(ROWS * p))) for p in SHARES]
            for name, rows, own, model in inputs(text, vectors, known, label[known]):
                references = {k: own[label[known] == k] for k in (0, 1)}
                for mixed, truth in zip(samples, SHARES, strict=True):
                    share = unmix.estimate(rows[mixed], references, classifier=model).shares[1]
                    low, high = share.hpd()
                    row = abs(share.mean() - truth), low <= truth <= high, high - low
                    found.setdefault((size, name), []).append(row)
    print("| References a group | Passed | Error | Coverage | Width |\n|---|---|---|---|---|")
    for (size, name), rows in found.items():
        error, coverage, width = np.mean(rows, axis=0)
        print(f"| {size} | {name} | {error:.3f} | {coverage:.0%} | {width:.2f} |")
