"""Fit a smoothing spline to the logarithm of binned counts, with a penalty that varies with place.

The counts are Poisson with mean ``exposure * exp(g)``. The third derivative of g is white noise of
intensity q(u), which is the penalty ``∫ g'''² / q`` of Silverman (1982): a normal density costs
nothing. Each Newton step is one pass of the Kalman smoother (Wecker and Ansley 1983; Durbin and
Koopman 2012, section 4.5), which also gives the fitted roughness of each interval and the degrees
of freedom spent there. The marginal likelihood is greatest where the two agree, so q is multiplied
by their ratio (Wood and Fasiolo 2017), taken over a few neighbouring degrees of freedom.
"""

from __future__ import annotations

import math

import numpy as np

from unmix._checks import Floats
from unmix._compiled import compiled

_UPDATES = 7  # of q; one Newton step comes before them, and after them as many as it takes
_MOST_STEPS, _CONVERGED = 40, 0.1
_VAGUE = 1e4  # the prior variance of g and its two derivatives, for data of unit spread
_NEIGHBOURLY = 0.7  # the decay across half a bin, in the first rough estimate
_LONGEST_STEP = 2.0  # in the log of the ratio that updates q
_HEADROOM = 6.0  # by which log q may rise: a bandwidth 1/e times the first


@compiled
def fit_log_density(
    centres: Floats,
    widths: Floats,
    counts: Floats,
    exposure: Floats,
    start: float,
    window: float,
    pooling: float,
    step: float,
    strictness: float,
) -> Floats:
    """Return g and its first two derivatives at each centre, one centre a row."""
    size = centres.size
    g, ceiling, log_q, roughest = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    q, decay, weight, score = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    states, filtered = np.empty((size, 3)), np.empty((size, 8))
    terms, sums = np.empty((size, 4)), np.empty((size, 4))
    for k in range(size):
        terms[k, 0], terms[k, 1] = counts[k] + 0.02, math.log(exposure[k])
        terms[k, 2], terms[k, 3], decay[k] = math.log(widths[k]), 1.0, _NEIGHBOURLY
    _sum_nearby(terms, decay, sums)
    for k in range(size):
        g[k] = math.log(sums[k, 0] / sums[k, 3]) - sums[k, 1] / sums[k, 3]
        ceiling[k] = math.log((2 * counts[k] + 5) / exposure[k])
        # A spline of this order smooths like a kernel of bandwidth (q exp(g))^(-1/6).
        log_q[k] = -g[k] - 6 * (math.log(start) + sums[k, 2] / sums[k, 3])
    for k in range(size):
        log_q[k] = (log_q[k] + log_q[min(k + 1, size - 1)]) / 2
        q[k], roughest[k] = math.exp(log_q[k]), log_q[k] + _HEADROOM
    for turn in range(_UPDATES + _MOST_STEPS):
        for k in range(size):
            rate = math.exp(g[k])
            # Where the fit is far too low, Newton's step would overshoot; more weight shortens it.
            score[k] = counts[k] - exposure[k] * rate
            weight[k] = max(exposure[k] * rate, score[k] / 3)
        _smooth(centres, q, g, weight, score, filtered, states, terms)
        moved = 0.0
        for k in range(size):
            # Where the fit is near 0 nothing holds a step back, so it climbs only so far at once.
            if not states[k, 0] <= max(ceiling[k], g[k] + 1):
                states[k, 0], states[k, 1], states[k, 2] = max(ceiling[k], g[k] + 1), 0.0, 0.0
            near_ceiling = states[k, 0] > max(ceiling[k] - 3, g[k] + 0.5)
            moved += max(weight[k], 1.0 if near_ceiling else 0.0) * (states[k, 0] - g[k]) ** 2
            g[k] = states[k, 0]
        if turn > _UPDATES and moved < _CONVERGED:
            break
        if not 0 < turn <= _UPDATES:
            continue
        rough = freedom = 0.0
        for k in range(size):
            rough, freedom = rough + terms[k, 0], freedom + terms[k, 1]
            terms[k, 2] = terms[k, 1] * log_q[k]
            decay[k] = window / (window + terms[k, 1] / 2)
        _sum_nearby(terms, decay, sums)
        for k in range(size):
            ratio = (sums[k, 0] + pooling * rough / freedom) / (strictness * (sums[k, 1] + pooling))
            change = min(max(math.log(ratio + 1e-9), -_LONGEST_STEP), _LONGEST_STEP)
            log_q[k] = min(sums[k, 2] / sums[k, 1] + step * change, roughest[k])
            q[k] = math.exp(log_q[k])
    return states


@compiled
def _sum_nearby(terms: Floats, decay: Floats, sums: Floats) -> None:
    """Sum four columns about each row, with weights that fall by `decay` across half a row."""
    a = b = c = d = 0.0
    for k in range(decay.size):
        f = decay[k]
        a, b = a * f + terms[k, 0], b * f + terms[k, 1]
        c, d = c * f + terms[k, 2], d * f + terms[k, 3]
        sums[k, 0], sums[k, 1], sums[k, 2], sums[k, 3] = a, b, c, d
        a, b, c, d = a * f, b * f, c * f, d * f
    a = b = c = d = 0.0
    for k in range(decay.size - 1, -1, -1):
        f = decay[k]
        sums[k, 0] += a * f
        sums[k, 1] += b * f
        sums[k, 2] += c * f
        sums[k, 3] += d * f
        a, b = (a * f + terms[k, 0]) * f, (b * f + terms[k, 1]) * f
        c, d = (c * f + terms[k, 2]) * f, (d * f + terms[k, 3]) * f


@compiled
def _smooth(
    centres: Floats,
    q: Floats,
    g: Floats,
    weight: Floats,
    score: Floats,
    filtered: Floats,
    states: Floats,
    terms: Floats,
) -> None:
    """Take one Newton step in `g`: smooth ``g + score / weight``, of variance ``1 / weight``.

    It fills `states`, and two columns of `terms` for the interval after each centre: ``r'Qr``, the
    fitted roughness, and ``tr(NQ)``, the degrees of freedom. Names are Durbin and Koopman's, with
    the symmetric 3 × 3 matrices P and N written out. Over a distance t, with ``h = t²/2``, the
    state moves by ``T = [[1, t, h], [0, 1, t], [0, 0, 1]]``.
    """
    last = centres.size - 1
    a0, a1, a2 = g[0], 0.0, 0.0
    p00 = p11 = p22 = _VAGUE
    p01 = p02 = p12 = 0.0
    for k in range(last + 1):
        kept = 1 / (1 + weight[k] * p00)
        error, precision = (score[k] + weight[k] * (g[k] - a0)) * kept, weight[k] * kept
        states[k, 0], states[k, 1], states[k, 2] = a0, a1, a2
        filtered[k, 0], filtered[k, 1], filtered[k, 2], filtered[k, 3] = p00, p01, p02, p11
        filtered[k, 4], filtered[k, 5], filtered[k, 6], filtered[k, 7] = p12, p22, error, precision
        a0, a1, a2 = a0 + p00 * error, a1 + p01 * error, a2 + p02 * error
        p11 -= p01 * p01 * precision
        p12 -= p01 * p02 * precision
        p22 -= p02 * p02 * precision
        p00, p01, p02 = p00 * kept, p01 * kept, p02 * kept
        t = centres[min(k + 1, last)] - centres[k]
        h, v = t * t / 2, q[k] * t
        a0, a1 = a0 + t * a1 + h * a2, a1 + t * a2
        # P becomes T P T' + Q.
        m0, m1, m2 = p00 + t * p01 + h * p02, p01 + t * p11 + h * p12, p02 + t * p12 + h * p22
        l1, l2 = p11 + t * p12, p12 + t * p22
        p00, p01 = m0 + t * m1 + h * m2 + v * h * h * 0.2, m1 + t * m2 + v * h * t / 4
        p02, p11 = m2 + v * h * (1 / 3), l1 + t * l2 + v * h * (2 / 3)
        p12, p22 = l2 + v * t / 2, p22 + v
    r0 = r1 = r2 = n00 = n01 = n02 = n11 = n12 = n22 = 0.0
    for k in range(last, -1, -1):
        t = centres[min(k + 1, last)] - centres[k]
        h, v = t * t / 2, q[k] * t
        q00, q01, q11 = h * h * 0.2, h * t / 2, h * (2 / 3)
        rough = r0 * (r0 * q00 + r1 * q01) + (r0 * r2 + r1 * r1) * q11 + r2 * (r1 * t + r2)
        terms[k, 0] = max(v * rough, 0.0)
        terms[k, 1] = max(v * (n00 * q00 + n01 * q01 + (n02 + n11) * q11 + n12 * t + n22), 1e-30)
        # r becomes T' r and N becomes T' N T; then the observation at k enters both.
        r1, r2 = r1 + t * r0, r2 + t * r1 + h * r0
        m1, m2 = t * n00 + n01, h * n00 + t * n01 + n02
        l1, l2 = t * n01 + n11, h * n01 + t * n11 + n12
        n22 += h * (m2 + n02) + t * (l2 + n12)
        n01, n02, n11, n12 = m1, m2, t * m1 + l1, t * m2 + l2
        p00, p01, p02, precision = filtered[k, 0], filtered[k, 1], filtered[k, 2], filtered[k, 7]
        k0, k1, k2 = 1 - p00 * precision, -p01 * precision, -p02 * precision
        r0 = filtered[k, 6] + k0 * r0 + k1 * r1 + k2 * r2
        m0 = k0 * n00 + k1 * n01 + k2 * n02
        n01, n02 = k0 * n01 + k1 * n11 + k2 * n12, k0 * n02 + k1 * n12 + k2 * n22
        n00 = k0 * m0 + k1 * n01 + k2 * n02 + precision
        states[k, 0] += p00 * r0 + p01 * r1 + p02 * r2
        states[k, 1] += p01 * r0 + filtered[k, 3] * r1 + filtered[k, 4] * r2
        states[k, 2] += p02 * r0 + filtered[k, 4] * r1 + filtered[k, 5] * r2
