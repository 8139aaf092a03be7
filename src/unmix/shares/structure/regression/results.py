"""What a regression returns: `Coefficients`, `Predictions` and `ForceOfInfection`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from unmix._checks import Floats, InputError, Ints
from unmix._result import Result, aligned, percent, printable
from unmix.posterior import Posterior, summarise_draws
from unmix.shares.difference import Difference
from unmix.shares.joint import Shares

PRIOR = "wide normal priors on the coefficients"
_FIGURES = ("estimate", "std", "low", "high")
_CHUNK = 256
_LARGEST_LOG = 300


def _support(draws: Floats, least: float = -np.inf) -> tuple[float, float]:
    """Return a range that is wide enough not to bind."""
    room = np.ptp(draws) + 1e-12 * (1 + np.abs(draws).max())
    return max(draws.min() - room, least), draws.max() + room


def _law(draws: Floats, name: str, least: float = -np.inf) -> Posterior:
    found = Posterior.from_draws(draws, support=_support(draws, least))
    return found.labelled(name, is_fraction=False)


def figure(value: float) -> str:
    """Write a number to three significant digits."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{round(value, 12) + 0:#.3g}"


def cell(value: Any) -> str:
    """Write a covariate's value."""
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value.astype("M8[s]"), "auto"))
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e3 else printable(value)


class Coefficients(Result, Mapping[Any, Mapping[str, Posterior]]):
    """The coefficients of a regression, as log odds of each group against the last.

    It maps each other group to a mapping from term to `Posterior`. Smooth terms and random
    intercepts have no coefficients to read; `Estimate.margins` shows them.

    Attributes
    ----------
    baseline : hashable
        The last group.
    terms : tuple of str
        The columns of the linear terms, as formulaic names them.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 1000))
    >>> sex, yes = np.tile(["female", "male"], 500), np.tile([1, 1, 0, 1] + [0] * 4, 125)
    >>> r = unmix.estimate(z[0] + 6 * yes, {"yes": z[1] + 6, "no": z[2]}, covariates={"sex": sex})
    >>> round(r.coefficients.odds_ratio("yes", "sex[T.male]").median())
    3
    """

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(
        self, groups: Sequence[Hashable], terms: Sequence[str], draws: Floats, level: float
    ) -> None:
        """`draws` is (groups, terms, draws), against any baseline."""
        self.baseline, self.terms, self.level = groups[-1], tuple(terms), level
        self._groups, self._draws = list(groups), draws
        self._laws: dict[Hashable, dict[str, Posterior]] = {}

    def against(self, baseline: Hashable) -> Coefficients:
        """Return the coefficients against another group."""
        if baseline not in self._groups:
            raise InputError(f"baseline is {baseline!r}, but the groups are {self._groups}.")
        order = sorted(range(len(self._groups)), key=lambda k: self._groups[k] == baseline)
        groups = [self._groups[k] for k in order]
        return Coefficients(groups, self.terms, self._draws[order], self.level)

    def draws(self, group: Hashable) -> dict[str, Floats]:
        """Return joint draws of a group's coefficients, from which any contrast follows."""
        if group not in self._groups[:-1]:
            raise KeyError(
                f"{group!r} is not among {self._groups[:-1]}, whose odds against "
                f"{self.baseline!r} these are; against() picks another baseline"
            )
        draws = self._draws[self._groups.index(group)] - self._draws[-1]
        return dict(zip(self.terms, draws, strict=True))

    def __getitem__(self, group: Any) -> Mapping[str, Posterior]:
        if group not in self._laws:
            pairs = self.draws(group).items()
            self._laws[group] = {term: _law(d, f"coefficient of {term}") for term, d in pairs}
        return dict(self._laws[group])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._groups[:-1])

    def __len__(self) -> int:
        return len(self._groups) - 1

    def odds_ratio(self, group: Hashable, term: str) -> Posterior:
        """Return the posterior of the exponential of a coefficient."""
        draws = np.exp(self.draws(group)[term].clip(-_LARGEST_LOG, _LARGEST_LOG))
        return _law(draws, f"odds ratio of {term}", 0)

    def table(self) -> dict[str, Any]:
        """Return one row a group and term. The odds ratios are the figures' exponentials."""
        laws = [law for group in self for law in self[group].values()]
        rows = np.reshape([(law.mean(), law.std(), *law.hpd(self.level)) for law in laws], (-1, 4))
        ratios = np.exp(rows[:, [0, 2, 3]].clip(-_LARGEST_LOG, _LARGEST_LOG))
        names = (*_FIGURES, "odds_ratio", "odds_ratio_low", "odds_ratio_high")
        return {
            "group": [str(group) for group in self for _ in self.terms],
            "term": list(self.terms) * len(self),
            **dict(zip(names, np.hstack([rows, ratios]).T.tolist(), strict=True)),
        }

    @property
    def has_ratios(self) -> bool:
        """Whether there is any term but the intercept."""
        return bool(set(self.terms) - {"Intercept"})

    @property
    def title(self) -> str:
        """What the odds are of."""
        whose = printable(self._groups[0]) if len(self) == 1 else "each group"
        return f"Odds of {whose} against {printable(self.baseline)}"

    def cells(self) -> list[list[str]]:
        """Return the table in words, under a head."""
        rows = [["Term", "Odds ratio", f"{100 * self.level:g}% interval", "Log odds (sd)"]]
        for group, term, mean, std, _, _, ratio, low, high in zip(
            *self.table().values(), strict=True
        ):
            name = printable(term if len(self) == 1 else f"{group}: {term}")
            ratios = [figure(ratio), f"{figure(low)} to {figure(high)}"]
            logs = f"{figure(mean)} ({std:#.2g})"
            rows.append([name, *(["", ""] if term == "Intercept" else ratios), logs])
        return rows

    def __str__(self) -> str:
        return "\n".join([f"{self.title}:", *aligned(self.cells())])


class Predictions(Result, Sequence[Shares]):
    """The `Shares` at each of several values of the covariates, with their joint error.

    Attributes
    ----------
    covariates : dict
        The columns of values that tell the rows apart.
    title : str
        What the shares are.
    notes : tuple of str
        Sentences on rows that the data do not reach.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> z = np.random.default_rng(0).normal(size=(3, 1000))
    >>> sex, yes = np.tile(["female", "male"], 500), np.tile([1, 1, 0, 1] + [0] * 4, 125)
    >>> r = unmix.estimate(z[0] + 6 * yes, {"yes": z[1] + 6, "no": z[2]}, covariates={"sex": sex})
    >>> p = r.predict({"sex": ["male", "female"]})
    >>> round(p[0]["yes"].mean(), 1), round(p.ratio(0, 1)["yes"].median())
    (0.5, 2)
    """

    def __init__(
        self,
        title: str,
        covariates: Mapping[str, Sequence[Any]],
        groups: Sequence[Hashable],
        draws: Callable[[Ints], Floats],
        level: float,
        notes: Sequence[str] = (),
    ) -> None:
        """`draws` gives the (rows, draws, groups) shares of some rows."""
        self.title, self.covariates, self.groups = title, dict(covariates), tuple(groups)
        self.level, self.notes, self._draws = level, tuple(notes), draws

    def __len__(self) -> int:
        return len(next(iter(self.covariates.values())))

    def _row(self, index: int) -> Floats:
        return self._draws(np.array([range(len(self))[index]]))[0]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        return Shares.from_draws(self.groups, self._row(index), description=PRIOR, notes=self.notes)

    def name(self, index: int) -> str:
        """Return a row's covariates in words."""
        return ", ".join(
            f"{name} {cell(values[index])}" for name, values in self.covariates.items()
        )

    def difference(self, first: int, second: int) -> Difference:
        """Return each group's share in one row less that in another: the risk difference."""
        names, draws = (self.name(first), self.name(second)), self._row(first) - self._row(second)
        return Difference(names, self.groups, draws, self.level)

    def ratio(self, first: int, second: int) -> dict[Hashable, Posterior]:
        """Return each group's share in one row over that in another: the risk ratio."""
        draws = self._row(first) / (self._row(second) + 1e-100)
        pairs = zip(self.groups, draws.T, strict=True)
        return {group: _law(each, f"risk ratio of {group}", 0) for group, each in pairs}

    @cached_property
    def summaries(self) -> Floats:
        """The (mean, sd, low, high) x rows x groups."""
        pieces = []
        for start in range(0, len(self), _CHUNK):
            draws = self._draws(np.arange(start, min(start + _CHUNK, len(self)))).swapaxes(1, 2)
            found = summarise_draws(draws.reshape(-1, draws.shape[2]), level=self.level)
            pieces.append(np.reshape(found, (4, len(draws), -1)))
        return np.concatenate(pieces, axis=1)

    def table(self) -> dict[str, Any]:
        """Return one row for each row and group."""
        figures: dict[str, Any] = {"group": [str(group) for group in self.groups] * len(self)}
        figures |= zip(_FIGURES, self.summaries.reshape(4, -1).tolist(), strict=True)
        return {
            name + " (covariate)" * (name in figures): [v for v in values for _ in self.groups]
            for name, values in self.covariates.items()
        } | figures

    def cells(self, most: int | None = None) -> list[list[str]]:
        """Return the first rows in words, under a head. Of two groups the first is shown."""
        shown = self.groups[: 1 if len(self.groups) == 2 else None]
        rows = [[*map(printable, self.covariates), *map(printable, shown)]]
        for j in range(len(self))[:most]:
            rows.append([cell(values[j]) for values in self.covariates.values()])
            for mean, _, low, high in self.summaries[:, j, : len(shown)].T:
                texts = [percent(value, high - low) for value in (mean, low, high)]
                rows[-1].append("{} ({} to {})".format(*texts))
        return rows

    def __str__(self) -> str:
        title = f"{printable(self.title)}, with {100 * self.level:g}% intervals:"
        return "\n".join([title, *aligned(self.cells()), *map(printable, self.notes)])


class ForceOfInfection(Result, Sequence[Posterior]):
    """The rate p'/(1 - p) at which those outside a group join it, at each of some ages.

    It is a rate for each unit of the covariate, and a `Posterior` at each age. It assumes that
    nobody leaves the group, and that the rate at an age has not changed over time.

    Examples
    --------
    >>> import numpy as np, unmix
    >>> rng = np.random.default_rng(0)
    >>> z, age = rng.normal(size=(3, 3000)), rng.uniform(0, 20, 3000)
    >>> x, references = z[0] + 6 * (rng.exponential(10, 3000) < age), {"yes": z[1] + 6, "no": z[2]}
    >>> r = unmix.estimate(x, references, covariates={"age": age}, formula="s(log(age))")
    >>> round(r.force_of_infection("yes", "age", at=[5])[0].mean(), 1)
    0.1
    """

    def __init__(
        self, group: Hashable, covariate: str, at: Sequence[Any], draws: Floats, level: float
    ) -> None:
        """`draws` has a row for each of `at`."""
        self.group, self.covariate, self.at, self.level = group, covariate, tuple(at), level
        self.title = f"Force of infection: the rate of becoming {group}, by {covariate}"
        least = 0 if draws.min() >= 0 else -np.inf
        self._laws = [_law(each, "force of infection", least) for each in draws]

    def __len__(self) -> int:
        return len(self._laws)

    def __getitem__(self, index: Any) -> Any:
        return self._laws[index]

    def table(self) -> dict[str, Any]:
        """Return one row an age."""
        rows = [(law.mean(), law.std(), *law.hpd(self.level)) for law in self._laws]
        figures = dict(zip(_FIGURES, np.transpose(rows).tolist(), strict=True))
        name = self.covariate + " (covariate)" * (self.covariate in figures)
        return {name: list(self.at), **figures}

    def cells(self) -> list[list[str]]:
        """Return the table in words, under a head."""
        rows = [[printable(self.covariate), "Rate", f"{100 * self.level:g}% interval"]]
        error = np.median([law.std() for law in self._laws]) + 1e-12
        text = f"{{:.{max(1 - int(np.floor(np.log10(error))), 0)}f}}".format
        for at, mean, _, low, high in zip(*self.table().values(), strict=True):
            rows.append([cell(at), text(mean), f"{text(low)} to {text(high)}"])
        return rows

    def __str__(self) -> str:
        return "\n".join([f"{printable(self.title)}:", *aligned(self.cells())])
