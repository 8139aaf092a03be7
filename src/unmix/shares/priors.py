"""Priors of several groups' shares."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from unmix._checks import Floats, InputError, as_positive, as_vector
from unmix._result import printable
from unmix.posterior.priors import Prior, as_prior, beta, is_random


def _is_dirichlet(prior: Any) -> bool:
    return type(prior).__name__ == "dirichlet_frozen"


def as_concentrations(prior: Any, labels: Sequence[Hashable]) -> Floats:
    """Return a Dirichlet prior's concentrations in the order of `labels`.

    It is None (uniform), a frozen scipy.stats.dirichlet in that order, or a mapping from label to
    concentration, in which a label left out has 1.
    """
    if prior is None:
        return np.ones(len(labels))
    if _is_dirichlet(prior):
        alpha = as_vector(prior.alpha, "prior").copy()
        if alpha.size != len(labels):
            raise InputError(f"prior has {alpha.size} concentrations for {len(labels)} groups.")
        return alpha
    if not isinstance(prior, Mapping) or any(map(is_random, prior.values())):
        raise InputError(
            f"With {len(labels)} groups, prior must be a scipy.stats.dirichlet or a mapping from "
            f"group to concentration, such as {{{labels[0]!r}: 2}}."
        )
    _require_labels(prior, labels)
    return np.array([as_positive(prior.get(label, 1), f"prior[{label!r}]") for label in labels])


class DirichletMixture(NamedTuple):
    """A prior of the shares: (parts, groups) concentrations, with the parts' weights."""

    alphas: Floats
    weights: Floats
    description: str


def dirichlet_mixture(prior: Any, labels: Sequence[Hashable]) -> DirichletMixture:
    """Return the user's Dirichlet prior or else the default.

    With K > 2 groups the uniform prior expects all of them to be present, and lets each absent one
    take a little from the rest. So the default learns the concentration, between 1 and 1/K².
    """
    alpha = as_concentrations(prior, labels)
    if prior is not None or len(labels) == 2:
        return DirichletMixture(alpha[None], np.ones(1), describe_dirichlet(alpha))
    alphas = alpha / len(labels) ** np.array([[0], [0.5], [1], [2]])
    return DirichletMixture(alphas, np.array([3, 1, 1, 3]) / 8, "uniform to sparse Dirichlet")


def _require_labels(prior: Mapping[Any, Any], labels: Sequence[Hashable]) -> None:
    for label in prior:
        if label not in labels:
            known = ", ".join(map(printable, labels))
            raise InputError(f"prior names {label!r}, which is not among the groups: {known}.")


def as_pair_prior(prior: Any, labels: Sequence[Hashable]) -> tuple[int, Prior]:
    """Return which of two groups the prior is about, and the prior of that group's share.

    It is ``{label: distribution}``, or anything that `as_concentrations` takes.
    """
    if is_random(prior):
        raise InputError(f"prior must name its group, as in prior={{{labels[0]!r}: distribution}}.")
    if isinstance(prior, Mapping) and any(map(is_random, prior.values())):
        if len(prior) != 1:
            raise InputError("prior must name one of the two groups; the other's share follows.")
        _require_labels(prior, labels)
        ((label, distribution),) = prior.items()
        return list(labels).index(label), as_prior(distribution)
    return 0, beta(*as_concentrations(prior, labels).tolist())


def describe_dirichlet(alpha: Floats) -> str:
    """Write a Dirichlet prior in a few words."""
    return "uniform" if (alpha == 1).all() else f"Dirichlet({', '.join(f'{a:g}' for a in alpha)})"
