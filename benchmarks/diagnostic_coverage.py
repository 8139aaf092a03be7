"""Coverage of `estimate` on yes-or-no results: published rates under designs, and latent classes.

python benchmarks/diagnostic_coverage.py [RUNS]
"""

import sys

import numpy as np

import unmix

UNKNOWN = {"positive": None, "negative": None}


def holds(law, truth):
    low, high = law.hpd(0.95)
    return low <= truth <= high


def survey(rng, share, clusters, size, correlation=0.0, spread=0.0):
    """Draw each row's status, cluster and weight. Weights fall with the cluster's own share."""
    shares = np.full(clusters, share)
    if correlation:
        shares = rng.beta(
            share * (1 / correlation - 1), (1 - share) * (1 / correlation - 1), clusters
        )
    cluster = np.repeat(np.arange(clusters), size)
    status = rng.random(len(cluster)) < shares[cluster]
    # Members are twice as likely to be kept, which the weights undo.
    chance = np.where(status, 1.0, 0.5) if spread else np.ones(len(status))
    kept = rng.random(len(status)) < chance
    weights = np.exp(spread * rng.normal(size=len(status))) / chance
    design = {"clusters": cluster[kept]} if correlation else {}
    return status[kept], design | ({"weights": weights[kept]} if spread else {})


def results_of(rng, status, sensitivity, specificity):
    chances = np.where(status[:, None], sensitivity, 1 - np.asarray(specificity))
    return (rng.random(chances.shape) < chances).astype(float)


def validated(rng):
    return {
        "sensitivity": unmix.Validation(rng.binomial(120, 0.85), 120),
        "specificity": unmix.Validation(rng.binomial(400, 0.98), 400),
    }


def published(rng, share, *design, exact=False):
    status, options = survey(rng, share, *design)
    rates = {"sensitivity": 0.85, "specificity": 0.98} if exact else validated(rng)
    r = unmix.estimate(results_of(rng, status, [0.85], [0.98]), **rates, **options)
    return {"share": holds(r.shares["positive"], share)}


def perfect(rng, share, *design):
    status, options = survey(rng, share, *design)
    r = unmix.estimate(status, sensitivity=1, specificity=1, **options)
    return {"share": holds(r.shares["positive"], share)}


def by_sample(shares, r):
    table = r.table()
    low, high = (np.array(table[end][::2]) for end in ("low", "high"))
    return np.mean((low <= shares) & (shares <= high))


def published_by(rng, samples, size):
    shares = rng.beta(1, 6, samples)
    by = np.repeat(np.arange(samples), size)
    results = results_of(rng, rng.random(len(by)) < shares[by], [0.85], [0.98])
    r = unmix.estimate(results, **validated(rng), by=by)
    return {"share": holds(r.shares["positive"], shares.mean()), "samples": by_sample(shares, r)}


def latent(rng, tests, rows, shares, missing=0.0, design=None, dependence=0.0):
    """Draw rates and fit them. `shares` are the populations', or a function that draws them."""
    sensitivity, specificity = rng.uniform(0.65, 0.97, tests), rng.uniform(0.8, 0.99, tests)
    shares = np.array(shares(rng) if callable(shares) else shares)
    by = rng.integers(len(shares), size=rows)
    status, options = rng.random(rows) < shares[by], {"by": by} if len(shares) > 1 else {}
    if design:
        status, options = survey(rng, shares[0], *design)
    results = results_of(rng, status, sensitivity, specificity)
    results[:, 1] = np.where(rng.random(len(results)) < dependence, *results.T[:2])
    results[rng.random(results.shape) < missing] = np.nan
    r = unmix.estimate(results, UNKNOWN, **options)
    truths = zip(r.rates.values(), sensitivity, specificity, strict=True)
    found = {
        "share": holds(r.shares["positive"], shares.mean()),
        "rates": np.mean([(holds(a, s), holds(b, c)) for (a, b), s, c in truths]),
        "samples": by_sample(shares, r) if len(shares) > 1 else np.nan,
        "rejected": np.nan if r.fit.pvalue is None else not r.fit.ok,
        "unidentified": any("cannot identify" in note for note in r.notes),
        "slow": any("mixed slowly" in note for note in r.notes),
    }
    return found


CASES = {
    "Weights, 5%": lambda rng: published(rng, 0.05, 1000, 1, 0, 1.0),
    "Weights, exact rates, 2%": lambda rng: published(rng, 0.02, 1000, 1, 0, 1.0, exact=True),
    "30 clusters of 30, 20%": lambda rng: published(rng, 0.2, 30, 30, 0.1),
    "Both, 30 clusters, 5%": lambda rng: published(rng, 0.05, 30, 60, 0.1, 0.7),
    "Both, 10 clusters, 30%": lambda rng: published(rng, 0.3, 10, 100, 0.2, 0.7),
    "Both, exact rates, 10%": lambda rng: published(rng, 0.1, 20, 60, 0.2, 0.7, exact=True),
    "30 clusters of 30, perfect test, 1%": lambda rng: perfect(rng, 0.01, 30, 30, 0.2),
    "4 samples of 500": lambda rng: published_by(rng, 4, 500),
    "50 samples of 10": lambda rng: published_by(rng, 50, 10),
    "3 tests, 100 rows, 30%": lambda rng: latent(rng, 3, 100, [0.3]),
    "3 tests, 1,000 rows, 10%": lambda rng: latent(rng, 3, 1000, [0.1]),
    "4 tests, 100 rows, 45%": lambda rng: latent(rng, 4, 100, [0.45]),
    "4 tests, 100,000 rows, 5%": lambda rng: latent(rng, 4, 100_000, [0.05]),
    "8 tests, a fifth missing": lambda rng: latent(rng, 8, 500, [0.3], missing=0.2),
    "4 tests, weights and clusters": lambda rng: latent(
        rng, 4, 1, [0.2], design=(30, 40, 0.1, 0.7)
    ),
    "2 tests, 2 populations": lambda rng: latent(rng, 2, 1000, [0.1, 0.5]),
    "3 tests, 10 populations": lambda rng: latent(rng, 3, 300, lambda rng: rng.beta(1, 5, 10)),
    "3 tests, 50 populations": lambda rng: latent(rng, 3, 1000, lambda rng: rng.beta(1, 5, 50)),
    "2 tests, 1 population": lambda rng: latent(rng, 2, 1000, [0.3]),
    "4 tests, one copies another half the time": lambda rng: latent(
        rng, 4, 1000, [0.3], dependence=0.5
    ),
}


def run(name, runs):
    """Return the mean of each outcome."""
    rng = np.random.default_rng(0)
    found = [CASES[name](rng) for _ in range(runs)]
    return {key: float(np.mean([each[key] for each in found])) for key in found[0]}


if __name__ == "__main__":
    for name in list(CASES)[slice(*map(int, sys.argv[2:4])) if sys.argv[2:] else slice(None)]:
        means = run(name, int(sys.argv[1]) if sys.argv[1:] else 400)
        print(name, *(f"{k} {v:.1%}" for k, v in means.items() if v == v), sep=" | ", flush=True)
