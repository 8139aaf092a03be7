"""Gauss-Legendre rules, and two small tools for laying out and searching intervals."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from unmix._checks import Floats

TERMS = 20


@cache
def gauss_rule(terms: int) -> tuple[Floats, Floats, Floats]:
    """Return Gauss-Legendre nodes and weights, and the matrix from values there to a series."""
    nodes, weights = legendre.leggauss(terms)
    return nodes, weights, np.linalg.inv(legendre.legvander(nodes, terms - 1)).T.astype(np.float64)


def gauss_nodes(low: Floats, high: Floats, terms: int = TERMS) -> tuple[Floats, Floats]:
    """Return the nodes and weights of each interval, along a new last axis."""
    nodes, weights, _ = gauss_rule(terms)
    half = (high - low)[..., None] / 2
    return low[..., None] + half * (nodes + 1), half * weights


def bisect(test: Callable[[Floats], Any], yes: Floats, no: Floats) -> Floats:
    """Find where a test that holds at `yes` and fails at `no` last holds."""
    for _ in range(60):
        middle = (yes + no) / 2
        holds = test(middle)
        yes, no = np.where(holds, middle, yes), np.where(holds, no, middle)
    return yes


def doublings(first: float, last: float) -> Floats:
    """Return edges from 0 to `last`: `first`, twice that, and so on."""
    steps = max(int(np.ceil(np.log2(last / first))), 0)
    return np.concatenate([[0.0], first * 2.0 ** np.arange(steps), [last]])
