"""Latent classes, published rates under a design, and pools.

The peer is the same latent class model in NumPyro, where that is installed: the classes summed out,
counts of patterns, and NUTS with 500 warm-up steps and 2,000 draws, called as a user would.
"""

from functools import partial

import numpy as np
from diagnostic_coverage import UNKNOWN, results_of, survey
from harness import Case

import unmix

RATES = {"sensitivity": unmix.Validation(103, 122), "specificity": unmix.Validation(399, 401)}


def latent(results, by):
    r = unmix.estimate(results, UNKNOWN, by=by if by.any() else None)
    return r.shares["positive"].mean(), r.shares.table(), r.rates


def numpyro_sampler():
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions, infer

    def model(patterns, population, counts, populations):
        tests = patterns.shape[1]
        share = numpyro.sample("share", distributions.Uniform().expand([populations]))[population]
        false = numpyro.sample("false", distributions.Beta(1, 2).expand([tests]))
        true = numpyro.sample("true", distributions.Uniform(false, 1))
        yes, no = (jnp.where(patterns == 1, r, 1 - r).prod(axis=1) for r in (true, false))
        numpyro.factor("counts", counts @ jnp.log(share * yes + (1 - share) * no))

    return infer.MCMC(infer.NUTS(model), num_warmup=500, num_samples=2000, progress_bar=False)


def with_numpyro(results, by):
    import jax

    table, counts = np.unique(np.column_stack([by, results]), axis=0, return_counts=True)
    sampler, sizes = numpyro_sampler(), np.bincount(by)
    sampler.run(jax.random.key(0), table[:, 1:], table[:, 0].astype(int), counts, len(sizes))
    return (float(np.average(sampler.get_samples()["share"].mean(axis=0), weights=sizes)),)


def latent_cases():
    try:
        import numpyro  # noqa: F401
    except ImportError:
        return
    rng = np.random.default_rng(0)
    for tests, rows, shares in (
        (4, 100, [0.45]),
        (4, 10**5, [0.1]),
        (2, 1000, [0.1, 0.5]),
        (8, 1000, [0.3]),
    ):
        by = np.arange(rows) % len(shares)
        rates = rng.uniform(0.7, 0.95, tests), rng.uniform(0.85, 0.99, tests)
        results = results_of(rng, rng.random(rows) < np.array(shares)[by], *rates)
        yield Case(
            f"latent classes, {tests} tests, {len(shares)} x {rows // len(shares):,} rows",
            partial(latent, results, by),
            {"NumPyro": partial(with_numpyro, results, by)},
            error=lambda found, truth=shares: abs(found[0] - np.mean(truth)),
            target=20,
        )


def cases():
    yield from latent_cases()
    single = {"from_counts": lambda: unmix.from_counts(50, 3330, **RATES).hpd()}
    rng = np.random.default_rng(0)
    for clusters in (30, 30_000):
        status, design = survey(rng, 0.1, clusters, 60, 0.1, 0.7)
        yield Case(
            f"published rates, weights and clusters, n = {len(status):,}",
            lambda s=status, d=design: unmix.estimate(s, **RATES, **d).table(),
            single,
            yardstick=True,
        )
    for name, counts, sizes in (
        ("equal", (31, 86), 5),
        ("unequal", ([3, 20, 31], 50), [2, 10, 25]),
    ):
        yield Case(
            f"pools of {name} size, validated rates",
            lambda c=counts, m=sizes: unmix.from_counts(*c, pool_size=m, **RATES).hpd(),
            single,
            yardstick=True,
        )
