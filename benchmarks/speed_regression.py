"""A regression's CPU time beside a plain estimate and NumPyro's, and how their posteriors agree.

python benchmarks/speed_regression.py [numpyro] [scaling]

The NumPyro model is what one would write by hand: two normal groups, which these are, learnt from
the references and the mixed rows together, and the same terms and priors. It has no drift.
"""

import sys
import time

import numpy as np
from scipy.special import expit

import unmix
from unmix.shares.structure.regression import constants
from unmix.shares.structure.regression.smooths import USUAL_SIZE, PenalisedSpline

TERMS = [f"x{j}" for j in range(10)]
FORMULA = " + ".join([*TERMS, "s(age)"])
AGES = np.linspace(5, 75, 8)


def survey(rows, seed=0):
    rng = np.random.default_rng(seed)
    frame = {name: rng.normal(size=rows) for name in TERMS} | {"age": rng.uniform(0, 80, rows)}
    logit = -1.2 + 0.6 * frame["x0"] - 0.3 * frame["x1"] + np.sin(frame["age"] / 20)
    x = rng.normal(2.5 * (rng.random(rows) < expit(logit)))
    return x, {"pos": rng.normal(2.5, 1, 300), "neg": rng.normal(0, 1, 300)}, frame


def seconds(call, repeats):
    """Return the least time of a call after a first one."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def plain(x, references, _):
    return unmix.estimate(x, references).shares["pos"].hpd()


def regress(x, references, frame):
    return unmix.estimate(x, references, covariates=frame, formula=FORMULA).coefficients.table()


def by_numpyro(x, references, frame):
    """Return draws of the coefficients and of the curve: 4 chains of 500 + 500, in turn."""
    import jax
    import numpyro
    import numpyro.distributions as dist
    from numpyro.infer import MCMC, NUTS, init_to_median

    spline = PenalisedSpline.of(frame["age"], np.ones(len(x)), USUAL_SIZE)
    curve = spline.columns(frame["age"])
    linear = np.column_stack([*(frame[name] for name in TERMS), curve[:, 0]])

    def model():
        mean = numpyro.sample("mean", dist.Normal(np.array([2.0, 0.0]), 3))
        spread = numpyro.sample("spread", dist.LogNormal(np.zeros(2), 1))
        groups = [dist.Normal(mean[k], spread[k]) for k in range(2)]
        for (label, rows), law in zip(references.items(), groups, strict=True):
            numpyro.sample(label, law, obs=rows)
        intercept = numpyro.sample("intercept", dist.Normal(0, constants.INTERCEPT_SCALE))
        beta = numpyro.sample("beta", dist.Normal(np.zeros(11), constants.COEFFICIENT_SCALE))
        scale = numpyro.sample("scale", dist.Exponential(1 / constants.PENALISED_SCALE))
        bends = scale * numpyro.sample("bends", dist.Normal(np.zeros(curve.shape[1] - 1), 1))
        logit = intercept + linear @ beta + curve[:, 1:] @ bends
        either = jax.numpy.logaddexp(logit + groups[0].log_prob(x), groups[1].log_prob(x))
        numpyro.factor("mixed", (either - jax.nn.softplus(logit)).sum())
        at = spline.columns(AGES)
        shares = jax.nn.sigmoid(intercept + at[:, 0] * beta[-1] + at[:, 1:] @ bends)
        numpyro.deterministic("shares", shares)

    chains = {"num_chains": 4, "chain_method": "sequential", "progress_bar": False}
    kernel = NUTS(model, init_strategy=init_to_median)
    sampler = MCMC(kernel, num_warmup=500, num_samples=500, **chains)
    sampler.run(jax.random.key(0))
    draws = sampler.get_samples()
    return np.asarray(draws["beta"])[:, :10], np.asarray(draws["shares"])


def main(options):
    data = survey(5000)
    base, ours = seconds(lambda: plain(*data), 9), seconds(lambda: regress(*data), 9)
    print(f"plain {base:.4f} s, regression {ours:.3f} s: {ours / base:.1f} times", flush=True)
    if "numpyro" in options:
        start = time.process_time()
        theirs = by_numpyro(*data)
        spent = time.process_time() - start
        print(f"NumPyro {spent:.1f} s: {spent / ours:.0f} times as long")
        result = unmix.estimate(*data[:2], covariates=data[2], formula=FORMULA, drift=0)
        table = result.coefficients.table()
        curve = result.predict(dict.fromkeys(TERMS, 0.0) | {"age": AGES}).summaries[:2, :, 0]
        found = {"coefficients": np.array([table["estimate"], table["std"]])[:, 1:], "curve": curve}
        for (name, (mean, std)), draws in zip(found.items(), theirs, strict=True):
            gaps, ratios = abs(mean - draws.mean(0)) / draws.std(0), std / draws.std(0)
            print(
                f"{name}: means differ by {gaps.mean():.2f} sd on average and {gaps.max():.2f} at "
                f"most; our sd is {ratios.min():.2f} to {ratios.max():.2f} times theirs"
            )
    for rows in (10**4, 10**5, 10**6) if "scaling" in options else ():
        data, start = survey(rows), time.process_time()
        regress(*data)
        print(f"{rows:>9,} rows: {time.process_time() - start:.2f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
