"""Under a beta prior the posterior is a mixture of betas, one for each true number of members."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainc, betaincc, betaln, gammaln, logsumexp, xlog1py, xlogy

from unmix._checks import Floats, InputError, as_numbers, as_whole
from unmix._result import Result, percent
from unmix.shares.counts import rates
from unmix.shares.counts.model import CountModel

# The sums have about total² terms, and uncertain rates add an integral to each.
_MOST_KNOWN, _MOST_UNCERTAIN = 10_000, 200


@dataclass(frozen=True, eq=False, repr=False)
class BetaMixture(Result):
    """The closed form of a posterior: component m is Beta(a[m], b[m]), with weight `weights[m]`.

    Attributes
    ----------
    weights : array
        The probability that m of the tested rows are members, for m from 0 to the total.
    a, b : array
        The shapes of the components.
    log_probability : float
        The log of the count's predictive probability.

    Examples
    --------
    >>> beta_mixture(1, 2, sensitivity=0.9, specificity=0.9).weights.round(3)
    array([0.153, 0.695, 0.153])
    """

    weights: Floats
    a: Floats
    b: Floats
    log_probability: float
    _positives: int
    _model: CountModel

    def mean(self) -> float:
        """Return the posterior mean, which is μ P₁ / P₀ for the prior mean μ."""
        return float(self.weights @ (self.a / (self.a + self.b)))

    def var(self) -> float:
        """Return the posterior variance, summed from positive terms."""
        size = self.a + self.b
        means = self.a / size
        return float(self.weights @ (means * (1 - means) / (size + 1) + (means - self.mean()) ** 2))

    def std(self) -> float:
        """Return the posterior standard deviation."""
        return math.sqrt(self.var())

    def modes(self, *, prominence: float = 1e-6) -> Floats:
        """Return the places of the local maxima of `pdf`; see `Posterior.modes`."""
        posterior = self._model.fit(self._positives, len(self.a) - 1).posterior
        return posterior.modes(prominence=prominence)

    def pdf(self, t: Any) -> Any:
        """Return the posterior density."""
        points = as_numbers(t, "t")
        x = np.clip(points, 0, 1)
        inside = sum(
            np.exp(math.log(w) + xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b))
            for w, a, b in self._components()
        )
        return np.where((points < 0) | (points > 1), 0, inside)[()]

    def cdf(self, t: Any) -> Any:
        """Return the posterior probability of a share of at most t."""
        x = np.clip(as_numbers(t, "t"), 0, 1)
        return sum(w * betainc(a, b, x) for w, a, b in self._components())

    def sf(self, t: Any) -> Any:
        """Return the posterior probability of a share above t."""
        x = np.clip(as_numbers(t, "t"), 0, 1)
        return sum(w * betaincc(a, b, x) for w, a, b in self._components())

    def _components(self) -> Floats:
        return np.column_stack([self.weights, self.a, self.b])[self.weights > 0]

    @property
    def arguments(self) -> tuple[float, float]:
        """A = -M / f and B = M / (1 - f), for the false-positive rate f and Youden's index M."""
        false = self._model.false.mean
        if not self._model.known or not 0 < false < 1:
            raise InputError(
                "The Appell form needs known rates and a specificity strictly between 0 and 1; "
                "use the weights, which hold for any rates."
            )
        return -self._model.gain / false, self._model.gain / (1 - false)

    def appell(self, k: int = 0, *, log: bool = False) -> float:
        """Return P_k = F1(a + k; -j, j - n; a + b + k; A, B), or its log.

        The prior is Beta(a, b) and j of n tests are positive. The polynomial's own series
        alternates; this value comes from the mixture, whose terms are all positive.
        """
        k, (A, B) = as_whole(k, "k"), self.arguments
        j, n, false = self._positives, len(self.a) - 1, self._model.false.mean
        a, b = self.a[0], self.b[-1]
        moment = logsumexp(betaln(self.a + k, self.b) - betaln(self.a, self.b), b=self.weights)
        found = self.log_probability - _log_binomial(j, n, false)
        found += moment + betaln(a, b) - betaln(a + k, b)
        if not log and found > 709:
            raise InputError(f"P_{k} at A = {A:g}, B = {B:g} overflows; pass log=True.")
        return float(found) if log else math.exp(found)

    def table(self) -> dict[str, Any]:
        """Return one row a component."""
        return {"members": np.arange(len(self.a)), "weight": self.weights, "a": self.a, "b": self.b}

    def __str__(self) -> str:
        spread = self.std()
        return (
            f"A mixture of {len(self.a):,} beta distributions, with mean "
            f"{percent(self.mean(), spread)} and standard deviation {percent(spread, spread)}."
        )


def _log_binomial(k: Any, n: int, chance: Any) -> Any:
    return _log_choose(n, k) + xlogy(k, chance) + xlog1py(n - k, -chance)


def _log_choose(n: int, k: Any) -> Any:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _log_coefficients(model: CountModel, j: int, n: int) -> Floats:
    """Return log c_m: the sum, over the r positive and m - r negative members, of their chance."""
    r, rest = np.arange(j + 1), np.arange(n - j + 1)
    logs = np.full(n + 1, -np.inf)
    if model.known:
        f, s = model.false.mean, model.true.mean
        first = _log_choose(j, r) + xlogy(r, s) + xlogy(j - r, f)
        second = _log_choose(n - j, rest) + xlog1py(rest, -s) + xlog1py(n - j - rest, -f)
        short, long = sorted((first, second), key=len)
        rows: Any = (value + long for value in short)
    else:
        table = np.zeros((j + 1, n - j + 1))
        for (f,), s_row, weights in zip(*model.pairs(64 + n // 2, depth=40.0 + 3 * n), strict=True):
            inner = (s_row ** r[:, None] * weights) @ (1 - s_row[:, None]) ** rest
            table += inner * np.outer(f ** (j - r), (1 - f) ** (n - j - rest))
        with np.errstate(divide="ignore"):
            rows = np.log(table) + _log_choose(j, r)[:, None] + _log_choose(n - j, rest)
    for start, row in enumerate(rows):
        part = logs[start : start + len(row)]
        np.logaddexp(part, row, out=part)
    return logs


def beta_mixture(
    positives: int, total: int, *, sensitivity: Any = 1.0, specificity: Any = 1.0, prior: Any = None
) -> BetaMixture:
    """Return the posterior under a beta prior in closed form, with its moments and Appell's F1.

    The arguments are those of `from_counts`. The total is at most 10,000 with known rates and 200
    with uncertain ones; `from_counts` gives the same posterior for any total.

    Examples
    --------
    >>> from scipy.stats import beta
    >>> form = beta_mixture(5, 20, sensitivity=0.7545, specificity=0.8715, prior=beta(4, 16))
    >>> round(form.appell(0), 4), round(form.mean(), 4)
    (2.5593, 0.1954)
    """
    j, n = rates.as_counts(positives, total, "positives")
    model = CountModel.checked(prior, sensitivity, specificity)
    if model.prior.beta is None:
        raise InputError("prior must be a beta on all of [0, 1]; from_counts takes any other.")
    most = _MOST_KNOWN if model.known else _MOST_UNCERTAIN
    if n > most:
        raise InputError(f"total is {n:,}, above this form's limit of {most:,}; use from_counts.")
    members = np.arange(n + 1, dtype=np.float64)
    a, b = model.prior.beta[0] + members, model.prior.beta[1] + (n - members)
    logs = _log_coefficients(model, j, n) + betaln(a, b) - betaln(*model.prior.beta)
    if logs.max() == -np.inf:
        raise InputError(f"{j:,} positives of {n:,} cannot happen with these rates; check them.")
    log_mass = logsumexp(logs)
    weights = np.exp(logs - log_mass)
    for array in (weights, a, b):
        array.flags.writeable = False
    return BetaMixture(weights, a, b, float(log_mass + _log_choose(n, j)), j, model)
