"""`Shares`, the joint posterior of several groups' shares."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Seed, as_weights, as_whole
from unmix._result import Result, printable
from unmix.posterior import Posterior, summarise_draws
from unmix.posterior.distribution import each_from_draws
from unmix.posterior.priors import beta
from unmix.posterior.sampled import as_rows
from unmix.shares.priors import describe_dirichlet

# Two groups count as confused when the split of their joint share keeps this much of its prior
# variance. For a uniform prior that is a 95% interval over about 70% of the range.
_CONFUSED = 0.4
# A prior with less variance outweighs even good data, which says nothing about the groups.
_NARROW = 0.005


def table_of(laws: Mapping[Any, Posterior], level: float) -> dict[str, Any]:
    """Return each group's mean, standard deviation and shortest interval as columns."""
    low, high = zip(*(law.hpd(level) for law in laws.values()), strict=True)
    return {
        "group": [str(group) for group in laws],
        "estimate": [law.mean() for law in laws.values()],
        "std": [law.std() for law in laws.values()],
        "low": list(low),
        "high": list(high),
    }


class Shares(Result, Mapping[Any, Posterior]):
    """The joint posterior of the groups' shares: a read-only mapping from label to `Posterior`.

    Attributes
    ----------
    labels : tuple
        The groups, in the order of `mean`, `cov` and the columns of `rvs`.
    notes : tuple of str
        Sentences that the summary adds.

    Examples
    --------
    >>> import unmix
    >>> shares = unmix.from_counts(
    ...     {"x": 520, "y": 290, "z": 190},
    ...     confusion={"a": {"x": 90, "y": 10}, "b": {"y": 95, "z": 5}, "c": {"x": 5, "z": 95}},
    ... )
    >>> round(shares["a"].mean(), 1), round(shares.sum(["b", "c"]).mean(), 1)
    (0.6, 0.4)
    """

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(
        self,
        labels: Sequence[Hashable],
        marginals: dict[int, Posterior],
        draws: Floats | None,
        weights: Floats | None,
        concentrations: Floats | None,
        notes: Iterable[str],
        description: str | None = None,
        rows: float = np.inf,
    ) -> None:
        if len(set(labels)) != len(labels):
            raise InputError("labels holds a repeat; give each group its own.")
        self.labels, self._marginals, self.notes = tuple(labels), marginals, tuple(notes)
        self._draws, self._weights = draws, weights
        self._description, self._rows = description, rows
        self._alpha = np.ones(len(labels)) if concentrations is None else np.array(concentrations)

    @classmethod
    def from_draws(
        cls,
        labels: Sequence[Hashable],
        draws: Any,
        *,
        weights: Any = None,
        concentrations: Floats | None = None,
        notes: Iterable[str] = (),
        description: str | None = None,
        rows: float = np.inf,
    ) -> Shares:
        """Build it from draws of shape (draws, groups), made under a Dirichlet prior.

        `description` names any other prior, and `rows` is the size of the sample behind them.
        """
        table = as_rows(draws, "draws")
        if table.shape[1] != len(labels):
            raise InputError(f"draws has {table.shape[1]} columns for {len(labels)} groups.")
        if weights is not None:
            weights = as_weights(weights, len(table))
            weights = weights / weights.sum()
        table = table / table.sum(axis=1)[:, None]
        return cls(labels, {}, table, weights, concentrations, notes, description, rows)

    @classmethod
    def from_posterior(
        cls,
        labels: Sequence[Hashable],
        posterior: Posterior,
        *,
        index: int = 0,
        notes: Iterable[str] = (),
        rows: float = np.inf,
    ) -> Shares:
        """Build it for two groups from the posterior of the share of ``labels[index]``."""
        if len(labels) != 2:
            raise InputError(f"labels must name two groups, not {len(labels)}.")
        marginal = posterior.labelled(f"share of {labels[index]}")
        return cls(labels, {index: marginal}, None, None, None, notes, None, rows)

    @property
    def prior_description(self) -> str:
        """The prior in a few words."""
        if self._draws is not None:
            return self._description or describe_dirichlet(self._alpha)
        index, given = next(iter(self._marginals.items()))
        name = "uniform" if given.prior is None else given.prior.name
        return name if name == "uniform" else f"{name} for {printable(self.labels[index])}"

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def __contains__(self, label: object) -> bool:
        return label in self.labels

    def __getitem__(self, label: Any) -> Posterior:
        if label not in self.labels:
            raise KeyError(f"{label!r} is not among the groups {list(self.labels)}")
        index = self.labels.index(label)
        if index not in self._marginals:
            if self._draws is None:
                other = self._marginals[1 - index].affine(1, -1)
                prior = other.prior and other.prior.labelled(self.prior_description)
                self._marginals[index] = other.labelled(f"share of {label}", prior=prior)
            else:
                found = each_from_draws(self._draws.T, self._weights)
                self._marginals.update({k: self._named(each, [k]) for k, each in enumerate(found)})
        return self._marginals[index]

    def _named(self, total: Posterior, chosen: list[int]) -> Posterior:
        """Give the posterior of some groups' total share its name and its prior."""
        inside = float(self._alpha[chosen].sum())
        name = "share of " + " + ".join(str(self.labels[index]) for index in chosen)
        return total.labelled(name, prior=beta(inside, self._alpha.sum() - inside).law)

    def sum(self, labels: Iterable[Hashable] | Hashable) -> Posterior:
        """Return the posterior of the total share of some groups, or of one."""
        wanted = (
            [labels] if isinstance(labels, str) or not isinstance(labels, Iterable) else [*labels]
        )
        for label in wanted:
            if label not in self.labels:
                raise InputError(f"labels names {label!r}; the groups are {list(self.labels)}.")
        chosen = [index for index, label in enumerate(self.labels) if label in wanted]
        if len(chosen) in (0, len(self)):
            return Posterior.certain(len(chosen) / len(self))
        if self._draws is None or len(chosen) == 1:
            return self[wanted[0]]
        total = self._draws[:, chosen].sum(axis=1)
        return self._named(Posterior.from_draws(total, weights=self._weights), chosen)

    def mean(self) -> Floats:
        """Return the estimated shares, which sum to 1."""
        if self._draws is None:
            return np.array([share.mean() for share in self.values()])
        return np.average(self._draws, axis=0, weights=self._weights)

    def cov(self) -> Floats:
        """Return the covariance matrix of the shares."""
        if self._draws is None:
            return self[self.labels[0]].var() * np.array([[1.0, -1.0], [-1.0, 1.0]])
        return np.cov(self._draws.T, aweights=self._weights, bias=True)

    def rvs(self, size: int = 1, *, rng: Seed = None) -> Floats:
        """Return joint draws of shape (size, groups)."""
        size = as_whole(size, "size")
        if self._draws is None:
            first = self[self.labels[0]].rvs(size, rng=rng)
            return np.column_stack([first, 1 - first])
        rows = np.random.default_rng(rng).choice(len(self._draws), size, p=self._weights)
        return self._draws[rows]

    @cached_property
    def indistinguishable(self) -> tuple[tuple[Hashable, ...], ...]:
        """Sets of groups that the data cannot tell apart; `sum` gives each set's total.

        Groups are joined, the most entangled first, while the split of their total keeps 40% of the
        prior variance that knowing every row's group would remove. Groups that are merely both
        rare are not joined.
        """
        if self._draws is None:
            given = next(iter(self._marginals.values()))
            before = 1 / 12 if given.prior is None else given.prior.var()
            unmoved = abs(given.mean() - (given.prior.mean() if given.prior else 0.5)) ** 2
            kept = _confused(1 / (4 * before) - 1, self._rows) if before > 8 * _NARROW else 0.999
            return (self.labels,) if given.var() > kept * before > unmoved else ()
        sets = [[index] for index in range(len(self))]
        totals, alpha = self._draws.T.copy(), self._alpha.copy()
        while len(sets) > 1 and (pair := _most_confused(totals, alpha, self._weights, self._rows)):
            i, j = pair
            sets[i] += sets.pop(j)
            totals[i], alpha[i] = totals[i] + totals[j], alpha[i] + alpha[j]
            totals, alpha = np.delete(totals, j, axis=0), np.delete(alpha, j)
        return tuple(tuple(self.labels[i] for i in sorted(each)) for each in sets if len(each) > 1)

    def table(self, level: float = 0.95) -> dict[str, Any]:
        """Return one row a group: its mean, standard deviation and shortest interval."""
        if self._draws is None:
            return table_of(self, level)
        found = summarise_draws(self._draws.T, weights=self._weights, level=level)
        columns = zip(("estimate", "std", "low", "high"), found, strict=True)
        return {"group": list(map(str, self.labels)), **{k: v.tolist() for k, v in columns}}

    def lines(self, level: float = 0.95) -> list[str]:
        """Return a line for each share, and one for each set that cannot be told apart."""
        return self.share_lines(level) + self.confusions(level)

    def share_lines(self, level: float = 0.95) -> list[str]:
        """Return a line for each share."""
        names = [printable(label) for label in self.labels]
        pad = max(map(len, names))
        return [
            f"{name:<{pad}}  {share.describe(level)}"
            for name, share in zip(names, self.values(), strict=True)
        ]

    def confusions(
        self, level: float = 0.95, sets: Iterable[tuple[Hashable, ...]] | None = None
    ) -> list[str]:
        """Return a sentence for each set of groups that cannot be told apart."""
        lines = []
        for labels in self.indistinguishable if sets is None else sets:
            *first, last = map(printable, labels)
            line = f"The data can hardly tell {', '.join(first)} and {last} apart"
            together = f"; together: {self.sum(labels).describe(level)}"
            lines.append(line + ("" if len(labels) == len(self) else together) + ".")
        return lines

    def __str__(self) -> str:
        method = "Estimates are means and intervals the shortest."
        return "\n".join([*self.lines(), *self.notes, f"{method} Prior: {self.prior_description}."])


def _confused(concentration: float, rows: float) -> float:
    """Return the part of its prior variance above which a split counts as left open."""
    inevitable = concentration / (concentration + rows + 1e-300)
    return inevitable + _CONFUSED * (1 - inevitable)


def _most_confused(
    totals: Floats, alpha: Floats, weights: Floats | None, rows: float
) -> tuple[int, int] | None:
    """Return the most anticorrelated two rows of draws whose split the data leave open."""
    cov = np.cov(totals, aweights=weights, bias=True)
    variance = np.diag(cov) + 1e-300
    correlation = cov / np.outer(np.sqrt(variance), np.sqrt(variance))
    # Among many alike groups no two are much correlated, but each keeps its prior spread.
    vague = variance > _beta_variance(alpha, alpha.sum() - alpha) / 4
    pairs = np.argwhere(np.triu((correlation < -0.25) | np.outer(vague, vague), 1))
    for i, j in pairs[correlation[tuple(pairs.T)].argsort()].tolist():
        split = totals[i] / np.maximum(totals[i] + totals[j], 1e-300)
        before = _beta_variance(alpha[i], alpha[j])
        kept = _confused(alpha[i] + alpha[j], rows * (totals[i] + totals[j] + 1e-9).mean())
        if before > _NARROW and np.cov(split, aweights=weights, bias=True) > kept * before:
            return i, j
    return None


def _beta_variance(a: Any, b: Any) -> Any:
    return a * b / ((a + b) ** 2 * (a + b + 1))
