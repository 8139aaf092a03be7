"""Odds ratios, and shares along a covariate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from unmix._checks import Floats, InputError
from unmix.report.plots import canvas, forest, posteriors, ranges, ticks

if TYPE_CHECKING:
    from unmix.shares import Coefficients, Estimate, ForceOfInfection, Predictions

_LEAST_POINTS = 4  # that are joined into a curve
_LARGEST_RATIO = 1e4  # on the axis


def coefficients(result: Coefficients, ax: Axes, *, level: float) -> str:
    """Draw each term's odds ratio on a logarithmic axis."""
    from unmix.shares.structure.regression.results import figure

    terms = [term for term in result.terms if term != "Intercept"][: forest.MOST_NAMES]
    if not terms:
        raise InputError("The formula has no linear term, and so no odds ratio to draw.")
    groups = list(result)[: len(canvas.COLOURS)]
    logs = [[(result[g][t].mean(), *result[g][t].hpd(level)) for t in terms] for g in groups]
    ratios = np.exp(np.clip(logs, -300, 300)).swapaxes(1, 2)
    shown = ratios.clip(1 / _LARGEST_RATIO, _LARGEST_RATIO)
    for k, group in enumerate(groups):
        places = np.arange(len(terms)) + (k - (len(groups) - 1) / 2) * 0.6 / len(groups)
        forest.intervals(ax, places, shown[k], k, canvas.short(group) if len(groups) > 1 else None)
    ax.axvline(1, color=canvas.ink(ax), linewidth=0.8)
    ax.set_xscale("log")
    ax.set_xlim(
        *np.exp(ranges.padded(np.log(min(shown.min(), 0.9)), np.log(max(shown.max(), 1.1))))
    )
    canvas.plain_log(ax.xaxis)
    if isinstance(locator := ax.xaxis.get_major_locator(), MaxNLocator):
        locator.set_params(nbins=8, steps=[1, 2, 5, 10])  # so that 1 has a tick
    whose = f" of {canvas.short(groups[0], 14)}" * (len(result) == 1)
    name = f"Odds ratio{whose} against {canvas.short(result.baseline, 14)}"
    forest.lines(ax, terms, name, "Term", max(0.8, 0.4 * len(groups)))
    if len(groups) == 1:
        forest.beside(ax, ["{} ({} to {})".format(*map(figure, row)) for row in ratios[0].T])
    else:
        forest.key_above(ax, len(terms))
    return (
        f"Odds ratios with {100 * level:g}% intervals, each adjusted for the other terms. That of "
        "a number is for a rise of 1."
    )


def _places(values: Sequence[Any]) -> Any:
    """Return numbers or dates that can make a curve, or None."""
    places = np.array(values)
    return places if places.dtype.kind in "fM" and len(set(values)) >= _LEAST_POINTS else None


def _band(ax: Axes, places: Any, rows: Floats, index: int, label: str | None) -> None:
    order = np.argsort(places)
    x, (mean, low, high) = places[order], rows[:, order]
    ax.fill_between(x, low, high, color=canvas.colour(index), alpha=0.2, linewidth=0)
    ax.plot(x, mean, label=label, **canvas.stroke(index))
    ax.set_xlim(x[0], x[-1])
    if x.dtype.kind == "M":
        canvas.date_ticks(ax.xaxis)
    else:
        ticks.space(ax)
    ax.grid(axis="y", color=canvas.PALE, linewidth=0.5)
    ax.set_axisbelow(True)


def predictions(result: Predictions, ax: Axes, *, level: float, group: Any = None) -> str:
    """Draw shares as a curve if one number or date varies, or else one row a line."""
    groups, figures = list(result.groups), result.summaries[[0, 2, 3]]
    if level != result.level:
        tables = [shares.table(level) for shares in result]
        figures = np.array([[t[key] for t in tables] for key in ("estimate", "low", "high")])
    if group is not None or len(groups) == 2:
        shown = [groups.index(posteriors.pick(result[0], group))]
    else:
        shown = sorted(np.argsort(-figures[0].mean(axis=0), kind="stable")[: len(canvas.COLOURS)])
    what = f"Share of {canvas.short(groups[shown[0]], 22)}" if len(shown) == 1 else "Share"
    names = [canvas.short(groups[k]) if len(shown) > 1 else None for k in shown]
    limits = forest.share_range(figures[1][:, shown], figures[2][:, shown])
    varied = [name for name, values in result.covariates.items() if len(set(values)) > 1]
    varied = varied or list(result.covariates)
    caption = f"{result.title}, with {100 * level:g}% intervals"
    if len(varied) == 1 and (places := _places(result.covariates[varied[0]])) is not None:
        for k, name in zip(shown, names, strict=True):
            _band(ax, places, figures[:, :, k], k, name)
        canvas.in_percent(ax.yaxis)
        canvas.label_axes(ax, varied[0], what)
        canvas.legend_above(ax, *limits)
        return f"{caption} for each point."
    from unmix.shares.structure.regression.results import cell

    rows = np.arange(min(len(result), forest.MOST_NAMES))
    for place, (k, name) in enumerate(zip(shown, names, strict=True)):
        offset = (place - (len(shown) - 1) / 2) * 0.6 / len(shown)
        forest.intervals(ax, rows + offset, figures[:, rows, k], k, name)
    ax.set_xlim(*limits)
    canvas.in_percent(ax.xaxis)
    labels = [", ".join(cell(result.covariates[name][j]) for name in varied) for j in rows.tolist()]
    forest.lines(ax, labels, what, ", ".join(varied), max(0.7, 0.4 * len(shown)))
    if len(shown) == 1:
        forest.figures(ax, figures[:, rows, shown[0]])
    else:
        forest.key_above(ax, len(rows))
    canvas.footnote(ax, f"The first {len(rows)} of {len(result):,}" * (len(rows) < len(result)))
    return f"{caption}."


def force(result: ForceOfInfection, ax: Axes, *, level: float) -> str:
    """Draw the rate by age."""
    rows = np.transpose([(law.mean(), *law.hpd(level)) for law in result])
    places = np.array(result.at)
    if len(places) < _LEAST_POINTS:
        ax.vlines(places, *rows[1:], color=canvas.BLUE)
        ax.plot(places, rows[0], "o", color=canvas.BLUE)
    else:
        _band(ax, places if places.dtype.kind in "fM" else np.arange(len(places)), rows, 0, None)
    ax.axhline(0, color=canvas.ink(ax), linewidth=0.8)
    canvas.label_axes(ax, result.covariate, "Force of infection")
    return f"{result.title}, with {100 * level:g}% intervals for each point."


def margins(
    result: Estimate, ax: Axes, *, level: float, covariate: str | None = None, group: Any = None
) -> str:
    """Draw the shares along a covariate: by default the first that has a smooth, or the first."""
    found = result.findings().regression
    assert found is not None
    name = covariate or [*found.curves, *result.covariates][0]
    return predictions(result.margins(name, at=found.grids.get(name)), ax, level=level, group=group)


def odds_ratios(result: Estimate, ax: Axes, *, level: float) -> str:
    """Draw an estimate's coefficients."""
    return coefficients(result.coefficients, ax, level=level)
