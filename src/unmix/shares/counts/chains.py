"""A Markov chain for the shares behind a confusion matrix that is too large for quadrature."""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled
from unmix.numerics.sampling import slide


@compiled
def _deal(count: float, odds: Floats, out: Floats, rng: np.random.Generator) -> None:
    """Fill `out` with a multinomial draw. A binomial is split at the median of its uniforms."""
    mass = 0.0
    for k in range(odds.size - 1, -1, -1):
        mass += odds[k]
        out[k] = odds[k] / mass if mass > 0 else 0.0
    for k in range(odds.size):
        left, chance, taken = count, out[k], 0.0
        while left > 0 and 0 < chance < 1:
            if left > 24:
                rank = (left + 1) // 2
                below = rng.standard_gamma(rank)
                median = below / (below + rng.standard_gamma(left + 1 - rank))
                if median < chance:
                    taken, left, chance = (
                        taken + rank,
                        left - rank,
                        (chance - median) / (1 - median),
                    )
                else:
                    left, chance = rank - 1, chance / median
            else:
                taken, left = taken + (rng.random() < chance), left - 1
        out[k] = taken + (left if chance >= 1 else 0.0)
        count -= out[k]


@compiled
def _trade(
    w: Floats, g: Floats, a: Floats, powers: Floats, alpha: Floats, rng: np.random.Generator
) -> None:
    """Redraw the false alarms in each group's own class, and let w keep that class's total.

    This is the way in which a rare group's share is uncertain. The columns of g sum to 1.
    """
    groups, classes = g.shape
    m, fresh = np.zeros(classes), np.empty(groups)
    for k in range(groups):
        for c in range(classes):
            m[c] += w[k] * g[k, c]
    for k in range(groups):
        own = 0
        for c in range(classes):
            if a[k, c] ** 2 / powers[1, c] > a[k, own] ** 2 / powers[1, own]:
                own = c
        size = rng.standard_gamma(powers[0, own] + powers[1, own]) / (1 + m[own])
        left, total = size * m[own], 0.0
        for other in range(groups):
            drawn = max(rng.standard_gamma(a[other, own]), 1e-100)
            fresh[other] = size * g[k, own] if other == k else drawn
            left -= 0.0 if other == k else w[other] * drawn
            total += fresh[other]
        if left <= 0:
            continue
        proposed = left / fresh[k]
        gain = (alpha[k] - 1) * math.log(proposed / w[k])
        for c in range(classes):
            step = 0.0 if c == own else (proposed - w[k]) * g[k, c]
            if powers[0, c] > 0:
                gain += powers[0, c] * math.log1p(step / (m[c] * (1 + m[c] + step)))
            gain -= powers[1, c] * math.log1p(step / (1 + m[c]))
        if math.log(1 - rng.random()) < gain:
            for c in range(classes):
                m[c] = m[c] * size / total if c == own else m[c] + (proposed - w[k]) * g[k, c]
            w[k] = proposed
            for other in range(groups):
                g[other, own] = fresh[other] / total


@compiled
def confusion_chain(
    w: Floats,
    g: Floats,
    directions: Floats,
    shapes: Floats,
    counts: Floats,
    alpha: Floats,
    sweeps: int,
    rng: np.random.Generator,
) -> Floats:
    """Draw w and w times the row sums of g, which is proportional to the shares; both move.

    The model is written as g[k, c] ~ Gamma(shapes[k, c]), w[k] with density w^(alpha[k] - 1), and
    counts[c] ~ Poisson(w @ g[:, c]), which has the posterior of the multinomial model. Gibbs steps
    alone crawl when the mixed rows far outnumber the references, or when groups are alike. So each
    sweep also integrates out the sum of each column of g, renews the column's proportions, and
    slides w along the given directions.
    """
    groups, classes = g.shape
    draws, sums = np.empty((2, sweeps, groups)), np.empty((2, classes))
    powers, a, members = np.empty((2, classes)), np.empty(g.shape), np.empty(groups)
    odds, dealt, extra = np.empty(groups), np.empty(groups), np.empty(classes)
    for sweep in range(sweeps):
        for k in range(groups):
            # A prior that outweighs the references would leave w improper. Imagined references,
            # drawn from the current rates, change only the law of the row's sum.
            _deal(max(np.ceil(alpha[k] - shapes[k].sum() / 2), 0.0), g[k], extra, rng)
            members[k] = 0
            for c in range(classes):
                a[k, c] = shapes[k, c] + extra[c]
        for c in range(classes):
            for k in range(groups):
                odds[k] = w[k] * g[k, c]
            _deal(counts[c], odds, dealt, rng)
            for k in range(groups):
                g[k, c] = max(rng.standard_gamma(a[k, c] + dealt[k]) / (1 + w[k]), 1e-100)
                members[k] += dealt[k]
        for k in range(groups):
            w[k] = max(rng.standard_gamma(alpha[k] + members[k]) / g[k].sum(), 1e-200)

        for c in range(classes):
            powers[0, c], powers[1, c] = counts[c], 0.0
            old, new, old_sum, new_sum = 0.0, 0.0, 0.0, 0.0
            for k in range(groups):
                odds[k] = max(rng.standard_gamma(a[k, c]), 1e-100)
                powers[1, c] += a[k, c]
                old, old_sum = old + w[k] * g[k, c], old_sum + g[k, c]
                new, new_sum = new + w[k] * odds[k], new_sum + odds[k]
            old, new = old / old_sum, new / new_sum
            gain = counts[c] * (math.log1p(1 / old) - math.log1p(1 / new))
            gain += powers[1, c] * (math.log1p(old) - math.log1p(new))
            accepted = math.log(1 - rng.random()) < gain
            for k in range(groups):
                g[k, c] = odds[k] / new_sum if accepted else g[k, c] / old_sum
        _trade(w, g, a, powers, alpha, rng)
        for d in range(len(directions)):
            slide(w, directions[d], (0.0, 0.0), alpha, math.inf, g, powers, sums, rng)
        for c in range(classes):
            rate = 1.0
            for k in range(groups):
                rate += w[k] * g[k, c]
            size = rng.standard_gamma(counts[c] + powers[1, c]) / rate
            for k in range(groups):
                g[k, c] = max(g[k, c] * size, 1e-100)
        for k in range(groups):
            draws[0, sweep, k], draws[1, sweep, k] = w[k], w[k] * g[k].sum()
    return draws
