"""Check a distribution that a user passes for a share or a rate, and cut it to [0, 1]."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, is_distribution
from unmix.posterior.adaptive import first_edges, fit
from unmix.posterior.distribution import Posterior
from unmix.posterior.panels import Panels

# Families whose log density is -z^k / k inside the support: far quicker here than in scipy.stats.
_POWERS = {"expon": 1, "truncexpon": 1, "norm": 2, "truncnorm": 2}
_MASSES = np.array([1e-12, 1e-6, 1e-3, 0.05, 0.5, 0.95, 1 - 1e-3, 1 - 1e-6, 1 - 1e-12])


@dataclass(frozen=True, eq=False)
class Prior:
    """A distribution cut to [0, 1]: a prior of a share, or the law of a test's rate."""

    log_density: Callable[[Floats], Floats]  # up to a constant, inside the support
    support: tuple[float, float]
    hints: Floats
    description: str
    beta: tuple[float, float] | None = None  # the shapes, if it is a beta on all of [0, 1]
    piecewise: bool = False  # whether it is a polynomial between hints, and bends at each
    earlier: Posterior | None = None  # the result that it stands for, if any

    @cached_property
    def _fitted(self) -> tuple[Panels, Floats, float]:
        return fit(self.log_density, first_edges(*self.support, self.hints), 1e-9)

    @cached_property
    def law(self) -> Posterior:
        """The prior itself, with mass 1 and named by its description."""
        return Posterior(*self._fitted[:2], name=self.description)

    @cached_property
    def log_mass(self) -> float:
        """What to subtract from `log_density` for a mass of 1."""
        return -log_beta_peak(*self.beta) if self.beta else self._fitted[2]

    @cached_property
    def breaks(self) -> Floats:
        """Points between which the density is smooth."""
        return self.hints if self.beta else self.law.breaks()

    def update(
        self,
        log_likelihood: Callable[[Floats], Floats],
        *,
        peaks: Iterable[tuple[float, float]] = (),
        breaks: Any = (),
        rtol: float = 1e-9,
    ) -> Posterior:
        """Return the posterior, which carries this prior. See `Posterior.from_log_density`."""
        return self.weigh(log_likelihood, peaks=peaks, breaks=breaks, rtol=rtol)[0]

    def weigh(
        self,
        log_likelihood: Callable[[Floats], Floats],
        *,
        peaks: Iterable[tuple[float, float]] = (),
        breaks: Any = (),
        rtol: float = 1e-9,
    ) -> tuple[Posterior, float]:
        """Return the posterior and the log of the likelihood's mean under the prior."""
        panels, logs, log_mass = fit(
            log_likelihood
            if self.beta == (1, 1)
            else lambda p: self.log_density(p) + log_likelihood(p),
            first_edges(*self.support, np.concatenate([self.breaks, breaks]), peaks),
            rtol,
        )
        return Posterior(panels, logs, prior=self.law), log_mass - self.log_mass


def log_beta_peak(a: float, b: float) -> float:
    """Return the log density of Beta(a, b) at its mean, without cancellation for large shapes."""

    def excess(x: float) -> float:
        # The error of Stirling's formula for log Γ(x).
        if x > 100:
            return (1 / 12 - 1 / (360 * x * x)) / x
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - math.log(2 * math.pi) / 2

    return (
        math.log((a + b) ** 3 / (2 * math.pi * a * b)) / 2 + excess(a + b) - excess(a) - excess(b)
    )


def _log_beta(a: float, b: float, low: float, high: float, p: Floats) -> Floats:
    """Return the log density of a beta on [low, high], near 0 at its mean."""
    unit = (high - low) / (a + b)
    logs = np.zeros(np.shape(p))
    with np.errstate(divide="ignore"):
        for shape, end, reach in ((a, low, a * unit), (b, high, -b * unit)):
            if shape > 1e5:
                # So high a power would magnify the rounding of a ratio near 1.
                logs += (shape - 1) * np.log1p(np.maximum((p - low - a * unit) / reach, -1))
            elif shape != 1:
                logs += (shape - 1) * np.log((p - end) * (1 / reach))
    return logs


@lru_cache(maxsize=256)
def beta(a: float, b: float, low: float = 0.0, high: float = 1.0) -> Prior:
    """Return the beta distribution on [low, high], cut to [0, 1]."""
    whole = (low, high) == (0, 1)
    description = "uniform" if a == b == 1 else f"Beta({a:g}, {b:g})"
    description += "" if whole else f" on [{low:g}, {high:g}]"
    mean = a / (a + b)
    spread = math.sqrt(mean * (1 - mean) / (a + b + 1))
    steps = np.array([-8.0, -4, 0, 4, 8, 16] if spread < 0.05 else [])
    hints = low + (high - low) * (mean + spread * steps)
    support = max(low, 0.0), min(high, 1.0)
    log_density = partial(_log_beta, a, b, low, high)
    return Prior(log_density, support, hints, description, (a, b) if whole else None)


def is_discrete(law: Any) -> bool:
    """Tell whether a scipy.stats distribution of either style has all its mass on single values."""
    if hasattr(law, "icdf"):
        return any(kind.__name__ == "DiscreteDistribution" for kind in type(law).mro())
    return hasattr(law, "pmf")


def is_random(value: Any) -> bool:
    """Tell a scipy.stats distribution of either style, or a `Posterior`, from a number."""
    return is_distribution(value) or hasattr(value, "icdf")


class _Frozen:
    """A random variable such as ``scipy.stats.Normal()``, with a frozen distribution's names."""

    def __init__(self, variable: Any) -> None:
        self.logpdf, self.cdf, self.ppf = variable.logpdf, variable.cdf, variable.icdf
        self.support, self.description = variable.support, " ".join(str(variable).split())


def as_prior(prior: Any, name: str = "prior") -> Prior:
    """Check a frozen scipy.stats distribution or a `Posterior`. None is the uniform prior."""
    if prior is None:
        return beta(1.0, 1.0)
    if isinstance(prior, Prior):
        return prior
    if not is_random(prior) or isinstance(prior, type) or is_discrete(prior):
        raise InputError(
            f"{name} must be a frozen continuous distribution, such as scipy.stats.beta(4, 16), "
            f"not {type(prior).__name__}."
        )
    if getattr(prior, "numargs", 0):
        raise InputError(f"{name} lacks its parameters; call it, as in scipy.stats.beta(4, 16).")
    modern = hasattr(prior, "icdf")
    family, values = _parameters(prior)
    if any(map(np.ndim, prior.support() if modern else values.values())):
        raise InputError(f"{name} has arrays for parameters; pass a single distribution.")
    if family in ("beta", "uniform") and (values.get("loc", 0), values.get("scale", 1)) == (0, 1):
        a, b = float(values.get("a", 1)), float(values.get("b", 1))
        if 0 < a < math.inf and 0 < b < math.inf:
            return beta(a, b)
    # Frozen distributions and posteriors do not change, so the work on each is done once.
    fixed = family or isinstance(prior, Posterior)
    return (_remembered if fixed else _general)(_Frozen(prior) if modern else prior, name)


def _general(prior: Any, name: str) -> Prior:
    family, values = _parameters(prior)
    with np.errstate(all="ignore"):
        low, high = map(float, prior.support() if hasattr(prior, "support") else prior.ppf([0, 1]))
        if math.isnan(low) or math.isnan(high):
            raise InputError(f"{name} has parameters that its family does not allow.")
        _require_mass(low, high, name)
        if low < 0 or high > 1:
            lower, upper = np.diff(prior.cdf(np.array([0, 0.5, 1])))
            if lower + upper < 1e-12:
                _require_mass(prior.ppf(0.05), prior.ppf(0.95), name)
            if lower + upper < 0.02 and upper > 1.05 * lower and 1.5 < prior.ppf(0.5) <= 100:
                raise InputError(
                    f"{name} has almost no mass on [0, 1]: its median is {prior.ppf(0.5):.3g}. "
                    "If it is in percent, divide by 100."
                )
    if family in ("beta", "uniform"):
        return beta(float(values.get("a", 1)), float(values.get("b", 1)), low, high)
    if isinstance(prior, Posterior):
        hints, description = prior.breaks(), f"an earlier result, {prior.describe()}"
    else:
        hints = np.asarray(prior.ppf(_MASSES), dtype=np.float64)
        listed = ", ".join(f"{key}={value:g}" for key, value in values.items())
        description = f"{family}({listed})" if family else type(prior).__name__
        description = prior.description if isinstance(prior, _Frozen) else description
    description += " cut to [0, 1]" if low < 0 or high > 1 else ""
    log_density = prior.logpdf
    if family in _POWERS:
        log_density = partial(_log_power, values.get("loc", 0), values.get("scale", 1), family)
    earlier = prior if isinstance(prior, Posterior) else None
    piecewise = earlier is not None and earlier._logs is None
    support = max(low, 0.0), min(high, 1.0)
    return Prior(log_density, support, hints, description, None, piecewise, earlier)


_remembered = lru_cache(maxsize=32)(_general)


def _log_power(loc: float, scale: float, family: str, p: Floats) -> Floats:
    return ((p - loc) / scale) ** _POWERS[family] / -_POWERS[family]


def _parameters(prior: Any) -> tuple[str, dict[str, Any]]:
    """Return the family of a frozen scipy.stats distribution and its parameters by name."""
    if not hasattr(prior, "dist") or not hasattr(prior, "kwds"):
        return "", {}
    names = [*(prior.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    return prior.dist.name, dict(zip(names, prior.args, strict=False)) | prior.kwds


def _require_mass(low: float, high: float, name: str) -> None:
    if low == high:
        raise InputError(f"{name} has all its mass at {low:g}; give it some spread.")
    if low >= 1 or high <= 0:
        hint = " If it is in percent, divide by 100." if 1 <= low < 100 else ""
        raise InputError(
            f"{name} has no mass on [0, 1]: it lies between {low:.3g} and {high:.3g}.{hint}"
        )
